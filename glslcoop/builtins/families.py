"""From a family and its constant arguments to a type."""

from __future__ import annotations

from glslcoop.base.source import Span
from glslcoop.diagnostics.reporter import Reporter
from glslcoop.ir.builder import Builder
from glslcoop.ir.folding import known
from glslcoop.ir.tree import WORKGROUP, Constant, Static
from glslcoop.ir.types import BOOL, ERROR, LONG_VECTOR, Family, Slot, Type


def instantiate(
    build: Builder, reporter: Reporter, span: Span, family: Family, component: Type, given: list[tuple[Static, Span]]
) -> Type:
    values = [value.integer for value, _ in given]
    defaults = family.defaults(values)
    wanted = family.arity(values)
    is_complete = len(values) + len(defaults) == wanted
    # Where one is missing, the later ones are out of place. The first may be why the count is wrong.
    for slot, (value, where) in zip(family.slots, given if is_complete else given[:1]):  # noqa: B905
        problem = _problem(slot, value)
        if problem:
            reporter.error(where, "type-argument", f"the {slot.noun} of a `{family.name}` {problem}")
            return ERROR
    if not is_complete:
        nouns = (["component"] if family.shape else []) + [slot.noun for slot in family.slots[:wanted]]
        count = len(given) + len(nouns) - wanted
        message = f"`{family.name}` takes {len(nouns)} arguments ({', '.join(nouns)}), but got {count}"
        reporter.error(span, "type-argument", message)
        return ERROR
    # A specialized axis of a view may become any.
    settled = [v.integer if position < 2 or isinstance(v, Constant) else -1 for position, (v, _) in enumerate(given)]
    problem = family.objection(settled + defaults)
    if problem:
        reporter.error(span, "type-argument", problem)
        return ERROR
    scope = given[0][0] if family.shape == "matrix" else None
    if scope is not None and known(scope) == WORKGROUP and not build.program.stage.has_workgroups:
        message = f"{build.program.stage.noun} has no workgroups, so a `{family.name}` cannot have their scope"
        reporter.error(given[0][1], "wrong-stage", message).help("use `gl_ScopeSubgroup`")
        return ERROR
    if family.shape in ("matrix", "vector") and family is not LONG_VECTOR:
        build.program.use_vulkan_memory_model()
    arguments = [build.size(value) for value, _ in given] + [build.literal_size(value) for value in defaults]
    return build.generic(family, component, arguments)


def _problem(slot: Slot, value: Static) -> str:
    type = value.type
    if slot.is_flag():
        return "" if type is BOOL else f"must be a `bool`, but is `{type.name}`"
    if type.lanes != 1 or not type.is_integer() or type.bits != 32:
        return f"must be an `int` or a `uint`, but is `{type.name}`"
    if not isinstance(value, Constant):
        return ""
    if slot.names:
        choices = " or ".join([f"`{name}`" for name in slot.names.values()])
        return "" if value.integer in slot.names else f"must be {choices}, but is {value.integer}"
    if slot.least <= value.integer <= slot.most:
        return ""
    bound = f"at least {slot.least}" if value.integer < slot.least else f"at most {slot.most}"
    return f"must be {bound}, but is {value.integer}"
