"""Constants as they are once the host has specialized the shader."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.ir import folding
from glslcoop.ir.tree import Constant, Expr, Program, Spec, Static, operands_first
from glslcoop.ir.types import BOOL, FLOATING
from glslcoop.spec import op

_TOO_LARGE: Final = 1e300
_MOST_BITS: Final = 1000


class Specialization:
    """With no values given, a specialization constant is unknown. With any, or `with_defaults`, it has its default."""

    def __init__(self, program: Program, given: list[tuple[object, object]], with_defaults: bool) -> None:
        """`given` has ids or names, each with whatever the caller passed for it."""
        self.is_given = bool(given) or with_defaults
        self.took_defaults = False
        self.values: dict[Spec, Static] = {}  # one that cannot be worked out stands for itself
        self.by_id: dict[int, object] = {}
        if given:
            texts = {str(key): value for key, value in given}
            named = [(constant.name, constant) for constant in program.spec_constants]
            for axis, size in enumerate(program.workgroup_size):
                if isinstance(size, Spec):
                    named.append(("local_size_" + "xyz"[axis], size))
            for name, constant in named:
                for key in (name, str(constant.spec_id)):
                    if key in texts:
                        self.by_id[constant.spec_id] = texts[key]

    def known(self, value: Expr) -> int | None:
        return folding.known(self.of(value)) if isinstance(value, Static) else None

    def integer(self, value: Expr, otherwise: int) -> int:
        known = self.known(value)
        return otherwise if known is None else known

    def of(self, value: Static) -> Static:
        if not self.is_given or not isinstance(value, Spec):
            return value
        if value not in self.values:
            for spec in operands_first(value, self.values):
                self.values[spec] = self._folded(spec) or spec
        return self.values[value]

    def _folded(self, spec: Spec) -> Static | None:
        type = spec.type
        if spec.spec_id >= 0:
            return self._chosen(spec)
        operands: list[Static] = []
        for each in spec.operands:
            operand = self.values[each] if isinstance(each, Spec) else each
            if not isinstance(operand, Constant):
                return None
            operands.append(operand)
        if spec.opcode == op.SpecConstantComposite:
            return Constant(type, 0, 0.0, operands)
        if type.lanes != 1:
            return None
        if spec.opcode == op.Select:
            return operands[1] if operands[0].integer else operands[2]
        if len(operands) == 1:
            return folding.unary(spec.opcode, type, operands[0])
        return folding.binary(spec.opcode, type, operands[0], operands[1]) if len(operands) == 2 else None

    def _chosen(self, spec: Spec) -> Static | None:
        if spec.spec_id not in self.by_id:
            self.took_defaults = True
            return Constant(spec.type, spec.integer, spec.real, spec.items)
        number = self.by_id[spec.spec_id]
        if getattr(number, "shape", None) == ():
            number = getattr(number, "item")()  # a NumPy scalar  # noqa: B009
        # Compiled, comparing an `int` with a `float` would convert it, and a huge one overflows.
        if isinstance(number, int) and number.bit_length() > _MOST_BITS:
            return None
        if not isinstance(number, (int, float)) or not abs(float(number)) < _TOO_LARGE:
            return None  # reflection refuses it, with a message
        if spec.type.kind >= FLOATING:
            return folding.real(spec.type, float(number))
        return folding.boolean(bool(number)) if spec.type is BOOL else folding.integer(spec.type, int(number))
