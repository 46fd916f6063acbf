"""Structs that hold images or samplers.

Vulkan has no such type, so a uniform or a parameter that has one becomes one variable for each member.
"""

from __future__ import annotations

from glslcoop.base.source import Span
from glslcoop.checker.context import BAD, Context
from glslcoop.ir.tree import HANDLE, LOCAL, Expr, Interface, Parameter, Place, Variable
from glslcoop.ir.types import ERROR, HAS_OPAQUE, Opaque, Struct, Type, innermost
from glslcoop.syntax import nodes


class Bundle(Place):
    """What the struct's name stands for. Only its members reach the typed tree."""

    def __init__(self, type: Struct, members: list[Place]) -> None:
        super().__init__(type, HANDLE, 0, 0)
        self.members = members

    def variables(self) -> list[Variable]:
        found: list[Variable] = []
        for member in self.members:
            if isinstance(member, Bundle):
                found += member.variables()
            elif isinstance(member, Variable):
                found.append(member)
        return found


class MemberParameter(Parameter):
    def __init__(self, variable: Variable, whole: Bundle) -> None:
        super().__init__(variable, True, False)
        self.whole = whole
        self.by_reference = variable.in_memory = variable.storage == HANDLE
        if self.by_reference:
            variable.interface = interface = Interface()
            interface.format = -1  # the arguments decide


def is_bundled(type: Type) -> bool:
    return type.contents & HAS_OPAQUE != 0 and isinstance(innermost(type), Struct)


def _split(c: Context, name: str, type: Type, access: int, span: Span) -> Place:
    if not is_bundled(type):
        return Variable(name, type, HANDLE if type.contents & HAS_OPAQUE else LOCAL, access, span)
    if not isinstance(type, Struct):
        message = f"`{name}` is an array of structs that hold images or samplers, which is not supported"
        c.error(span, "unsupported", message)
        return Variable(name, ERROR, LOCAL, access, span)
    return Bundle(
        type, [_split(c, f"{name}.{each.name}", each.type, access | each.access, span) for each in type.members]
    )


def uniform(c: Context, type: Type, access: int, declarator: nodes.Declarator) -> list[Variable]:
    """Declares the name, and returns the variables that it stands for."""
    name = declarator.first
    errors = c.reporter.errors
    whole = _split(c, declarator.name, type, access, name)
    variables = whole.variables() if isinstance(whole, Bundle) else []
    loose = [variable.name for variable in variables if not isinstance(innermost(variable.type), Opaque)]
    if loose and c.reporter.errors == errors:
        c.error(name, "not-in-vulkan", f"in Vulkan, `{loose[0]}` must be in a block, because it is no image or sampler")
    is_sound = c.reporter.errors == errors
    c.declare(declarator).value = whole if is_sound else BAD
    return variables if is_sound else []


def spread_parameters(c: Context, parameters: list[Parameter]) -> list[Parameter]:
    spread: list[Parameter] = []
    for parameter in parameters:
        own = parameter.variable
        if not is_bundled(own.type):
            spread.append(parameter)
            continue
        if parameter.writes:
            c.error(own.span, "qualifier", "a struct that holds an image or sampler cannot be `out` or `inout`")
        whole = _split(c, own.name, own.type, own.access, own.span)
        if isinstance(whole, Bundle):
            spread += [MemberParameter(variable, whole) for variable in whole.variables()]
        else:
            own.type = ERROR
            spread.append(parameter)
    return spread


def parameter_values(parameters: list[Parameter]) -> list[Expr]:
    """What each parameter, as it is written, stands for."""
    values: list[Expr] = []
    for parameter in parameters:
        if not isinstance(parameter, MemberParameter):
            values.append(BAD if parameter.variable.type is ERROR else parameter.variable)
        elif not values or values[-1] is not parameter.whole:
            values.append(parameter.whole)
    return values


def spread_arguments(node: nodes.Call, arguments: list[Expr]) -> tuple[nodes.Call, list[Expr]]:
    """The call as if each member had been written as an argument."""
    written: list[nodes.Expr] = []
    spread: list[Expr] = []
    for position, argument in enumerate(arguments):
        parts: list[Expr] = [*argument.variables()] if isinstance(argument, Bundle) else [argument]
        spread += parts
        written += [node.arguments[position]] * len(parts)
    return nodes.Call(node.stream, node.start, node.end, node.callee, written), spread
