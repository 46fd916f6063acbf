"""GL_EXT_debug_printf and GL_EXT_abort, which send the host a format and some values."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.builtins.extension import Extension
from glslcoop.builtins.recipes import BuiltinCall, Refused
from glslcoop.ir import types
from glslcoop.ir.tree import Expr, Text, TypeOperand, Word
from glslcoop.ir.types import BOOL, CHARACTER, FLOAT, FLOATING, INT, SIGNED, UINT, VOID, Type, is_numeric
from glslcoop.spec import op
from glslcoop.spec.layout import round_up

_INTEGER_LETTERS: Final = "diouxX"
_FLOAT_LETTERS: Final = "aAeEfFgG"
_UNSENDABLE: Final = (
    types.HAS_BOOL
    | types.HAS_OPAQUE
    | types.HAS_FAMILY
    | types.HAS_RAW
    | types.HAS_FLOAT4
    | types.HAS_SPECIALIZED_ARRAY
)


class Specifier:
    """The part of a format that prints one value, such as `%1.2v3f`. `rest` follows its percent sign."""

    def __init__(self, rest: str) -> None:
        body = rest.lstrip("-+ #0123456789.")
        self.lanes = 1
        if body[:2] in ("v2", "v3", "v4"):
            self.lanes, body = int(body[1]), body[2:]
        if body.startswith("ul"):  # an older spelling of `lu`
            body = "lu" + body[2:]
        self.is_long = body.startswith(("l", "p"))
        body = body.removeprefix("l")
        self.letter = body[:1]
        self.text = "%" + rest[: len(rest) - len(body) + 1]

    def is_known(self) -> bool:
        return self.letter != "" and self.letter in _INTEGER_LETTERS + _FLOAT_LETTERS + "p"

    def suits(self, type: Type) -> bool:
        if self.lanes != type.lanes or (self.letter in _FLOAT_LETTERS) != (type.kind >= FLOATING):
            return False
        return type.kind >= FLOATING or self.is_long == (type.bits == 64)


def _printed_as(type: Type) -> Type:
    """The 32-bit scalar of its kind."""
    if type.kind >= FLOATING:
        return FLOAT
    return INT if type.kind == SIGNED else UINT


def _specifier_for(type: Type) -> str:
    lanes = f"v{type.lanes}" if type.lanes > 1 else ""
    letter = {FLOAT: "f", INT: "d", UINT: "u"}[_printed_as(type)]
    return f"%{lanes}l{letter}" if type.bits == 64 else f"%{lanes}{letter}"


def _check_format(call: BuiltinCall, format: str) -> None:
    specifiers = [Specifier(rest) for run in format.split("%%") for rest in run.split("%")[1:]]
    values = call.rest()
    for specifier in specifiers:
        if not specifier.is_known():
            call.reporter.warning(call.spans[0], "format", f"`{call.name}` does not know `{specifier.text}`")
            return
    if len(specifiers) != len(values):
        noun = "value" if len(specifiers) == 1 else "values"
        message = f"this format prints {len(specifiers)} {noun}, but `{call.name}` gets {len(values)}"
        call.reporter.warning(call.spans[0], "format", message)
        return
    for position, specifier in enumerate(specifiers):
        type = values[position].type
        if not specifier.suits(type):
            report = call.reporter.warning(
                call.spans[position + 1], "format", f"`{specifier.text}` does not print a `{type.name}`"
            )
            report.help(f"write `{_specifier_for(type)}`")


def _printf(call: BuiltinCall) -> Expr:
    format = call.get("format")
    assert isinstance(format, Text)
    operands = [Word(1), format]
    for position, value in enumerate(call.rest(), 1):
        type = value.type
        if type.lanes == 0:
            message = f"`debugPrintfEXT` cannot print a `{type.name}`"
            raise Refused(call.reporter.error(call.spans[position], "argument-type", message))
        if type.bits < 32:
            value = call.build.convert(value, _printed_as(type))
        operands.append(value)
    if call.options.hazards:
        _check_format(call, format.text)
    node = call.intrinsic(op.ExtInst, VOID, operands)
    node.instruction_set = "NonSemantic.DebugPrintf"
    return node


def _abort(call: BuiltinCall) -> Expr:
    """The message is a struct of the format's bytes and the values."""
    format = call.get("format") if call.has("format") else Text("")
    assert isinstance(format, Text)
    values: list[Expr] = []
    for position, value in enumerate(call.arguments[1:], 1):
        if is_numeric(value.type) and value.type.component is BOOL:
            value = call.build.convert(value, UINT)
        if value.type.contents & _UNSENDABLE or isinstance(value, Text) or value.type is types.FUNCTION:
            problem = f"`abortEXT` cannot send a `{value.type.name}`"
            raise Refused(call.reporter.error(call.spans[position], "argument-type", problem))
        values.append(value)
    characters = call.build.array(CHARACTER, call.build.literal_size(round_up(len(format.text.encode()) + 1, 4)))
    message = call.results([characters, *[value.type for value in values]])
    return call.intrinsic(op.AbortKHR, VOID, [TypeOperand(message), format, *values])


EXTENSIONS: Final[list[Extension]] = [
    Extension(
        "GL_EXT_debug_printf", rows="debugPrintfEXT(string format, any ...) -> void: @printf", hooks={"printf": _printf}
    ),
    Extension(
        "GL_EXT_abort",
        hooks={"abort": _abort},
        rows="""
abortEXT() -> void: @abort terminates
abortEXT(string format, any ...) -> void: @abort terminates
""",
    ),
]
