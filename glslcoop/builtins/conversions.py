"""From one cooperative matrix or vector to another, for constructors and for the functions that convert."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.source import Span
from glslcoop.builtins.constants import ACCUMULATOR
from glslcoop.builtins.recipes import Refused
from glslcoop.builtins.registry import Enabled
from glslcoop.diagnostics.reporter import Reporter
from glslcoop.ir.builder import Builder, conversion_opcode
from glslcoop.ir.folding import known
from glslcoop.ir.tree import Expr
from glslcoop.ir.types import FamilyType, Type
from glslcoop.spec import op

MAINTENANCE: Final = "GL_EXT_cooperative_matrix_maintenance1"


def check_conversion(
    reporter: Reporter, enabled: Enabled, span: Span, source: FamilyType, target: FamilyType
) -> list[str]:
    """The capabilities that converting one cooperative type to another needs. Raises `Refused` if it cannot be done."""
    problem = "" if source.family.instruction == target.family.instruction else "they are of different families"
    capabilities: list[str] = []
    for slot, old, new in zip(target.family.slots, source.arguments, target.arguments):  # noqa: B905
        if old is new or problem:
            continue
        if slot.noun != "use":
            problem = f"their {slot.noun} {'differs' if slot.names else 'differ'}"
        elif ACCUMULATOR not in (known(old), known(new)) or None in (known(old), known(new)):
            problem = "the use can change only from or to `gl_MatrixUseAccumulator`"
        elif enabled.has(MAINTENANCE):
            enabled.require(MAINTENANCE, span, "changing a matrix's use")
            capabilities = ["CooperativeMatrixConversionsEXT"]
        elif known(new) == ACCUMULATOR:
            problem = f"only an accumulator can change its use without {MAINTENANCE}"
        else:
            enabled.require("GL_NV_cooperative_matrix2", span, "changing a matrix's use")
            capabilities = ["CooperativeMatrixConversionsNV"]
    if problem:
        message = f"cannot convert `{source.name}` to `{target.name}`: {problem}"
        raise Refused(reporter.error(span, "constructor", message))
    return capabilities


def conversion(build: Builder, value: Expr, component: Type, *, changes_use: bool) -> tuple[int, Expr]:
    """The last instruction that converts a cooperative value, and its operand."""
    if value.type.component is component:
        return op.CooperativeMatrixConvertUseEXT, value
    step = build.stepping_stone(value.type.component, component, False)
    if step is not None:
        value = build.convert(value, step)
    if changes_use and conversion_opcode(value.type.component, component) == op.Bitcast:  # which keeps the use
        value = build.convert(value, component)
    if value.type.component is component:
        return op.CooperativeMatrixConvertUseEXT, value
    return conversion_opcode(value.type.component, component), value
