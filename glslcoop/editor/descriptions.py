"""What a name means, in words and in GLSL, for hovers and for the lists of completions and signatures."""

from __future__ import annotations

import re
from typing import NamedTuple

from glslcoop.base.source import SourceFile
from glslcoop.builtins.catalog import builtin_named
from glslcoop.builtins.opaque_types import opaque_type
from glslcoop.builtins.signatures import CLASSES, Overload, Row
from glslcoop.checker.state import Symbol
from glslcoop.editor.index import Mention, Selection, members_of
from glslcoop.ir import tree
from glslcoop.ir.builder import spelling
from glslcoop.ir.tree import Expr, Function, Spec, Static, Variable
from glslcoop.ir.types import BOOL, ERROR, FLOATING, FamilyType, Member, Reference, Struct, Type, innermost
from glslcoop.syntax.lexer import spell
from glslcoop.syntax.macros import Macro

STORAGE_WORDS = {
    tree.HANDLE: "uniform",
    tree.INPUT: "in",
    tree.UNIFORM: "uniform",
    tree.OUTPUT: "out",
    tree.WORKGROUP_MEMORY: "shared",
    tree.PUSH: "layout(push_constant) uniform",
    tree.BUFFER: "buffer",
}
ACCESS_WORDS = {tree.CONST: "const", tree.READONLY: "readonly", tree.WRITEONLY: "writeonly", tree.PRECISE: "precise"}
PARAMETER_MODES = {(True, True): "inout ", (False, True): "out "}  # by whether it is read, and written
USUAL_OPAQUE_TYPES = (
    "sampler2D image2D sampler2DShadow uimage2D subpassInput sampler2DMS image2DMS attachmentEXT".split()
)
MOST_LINES = 24  # of a struct's members, or of a function's signatures
LONGEST_MACRO = 400


class Signature(NamedTuple):
    head: str  # up to the opening parenthesis
    parameters: list[str]
    remark: str = ""
    is_variadic: bool = False

    def __str__(self) -> str:
        return f"{self.head}({', '.join(self.parameters)})"


def hover_text(mention: Mention) -> str:
    """Markdown."""
    code, remarks = describe(mention.token.text, mention.meaning)
    if not code:
        return ""
    fence = "`" * max(3, *[len(run) + 1 for run in re.findall("`*", code)])  # a macro may hold anything
    return "\n\n".join([f"{fence}glsl\n{code}\n{fence}", *filter(None, remarks)])


def describe(name: str, meaning: object) -> tuple[str, list[str]]:
    """Some GLSL, which is empty if nothing is known, and remarks."""
    if isinstance(meaning, Symbol):
        return _symbol(name, meaning)
    if isinstance(meaning, Expr):
        return _value(name, meaning)
    if isinstance(meaning, Member):
        offset = f"At offset {meaning.offset} of its block." if meaning.layout else ""
        return _typed(meaning.type, name), [offset, _shape(meaning.type)]
    if isinstance(meaning, Selection):
        is_swizzle = meaning.base.lanes and len(name) < len(meaning.base.component.shapes)
        return (_typed(meaning.base.component.shapes[len(name)], name) if is_swizzle else ""), []
    if isinstance(meaning, Type):
        return _type(meaning)
    if isinstance(meaning, Function):
        return str(function_signature(meaning)), []
    if isinstance(meaning, Overload):
        return _overload(name, meaning)
    if isinstance(meaning, Macro):
        head = name if meaning.parameters is None else f"{name}({', '.join(meaning.parameters)})"
        body = spell(meaning.body.tokens())
        return f"#define {head} {body[:LONGEST_MACRO]}{' ...' if len(body) > LONGEST_MACRO else ''}".rstrip(), []
    return (f'#include "{meaning.name}"' if isinstance(meaning, SourceFile) else ""), []


def _symbol(name: str, symbol: Symbol) -> tuple[str, list[str]]:
    if symbol.functions:
        return _lines([str(function_signature(function)) for function in symbol.functions]), []
    if symbol.value is not None and symbol.member >= 0 and isinstance(symbol.value.type, Struct):
        return describe(name, symbol.value.type.members[symbol.member])
    return describe(name, symbol.type or symbol.value)


def _typed(type: Type, name: str) -> str:
    return "" if type is ERROR else f"{type.name} {name}"


def _value(name: str, value: Expr) -> tuple[str, list[str]]:
    code, remarks = _typed(value.type, name), [_shape(value.type)]
    if code and isinstance(value, Static):
        code = f"const {code}" + (f" = {_number(value)}" if value.type.lanes else "")
        if isinstance(value, Spec) and value.spec_id >= 0:
            code = f"layout(constant_id = {value.spec_id}) {code}"
        elif isinstance(value, Spec):
            remarks.append("It depends on specialization constants; this is its value with their defaults.")
    elif code and isinstance(value, Variable):
        words = [word for bit, word in ACCESS_WORDS.items() if value.access & bit]
        code = " ".join(filter(None, [*words, STORAGE_WORDS.get(value.storage), code]))
        if value.interface is not None and value.interface.binding >= 0:
            remarks.append(f"Set {value.interface.set}, binding {value.interface.binding}.")
    return code, remarks


def _number(value: Static) -> str:
    if value.items:
        return f"{value.type.name}({', '.join(map(_number, value.items))})"
    if value.type is BOOL:
        return "true" if value.integer else "false"
    if value.type.kind < FLOATING:
        return str(value.integer)
    return repr(value.real if value.type.bits == 64 else float(f"{value.real:.7g}"))


def _type(type: Type) -> tuple[str, list[str]]:
    if not isinstance(type, Struct | Reference):
        return ("" if type is ERROR else type.name), [_shape(type)]
    keyword = "layout(buffer_reference) buffer" if isinstance(type, Reference) else "struct"
    members = _lines([f"    {member.type.name} {member.name};" for member in members_of(type)])
    return f"{keyword} {type.name} {{\n{members}\n}}", []


def _shape(type: Type) -> str:
    """A cooperative type's arguments by name, with the values that specialization constants give by default."""
    type = innermost(type)
    if not isinstance(type, FamilyType):
        return ""
    values = {slot.noun: (slot, value) for slot, value in zip(type.family.slots, type.arguments, strict=False)}
    parts = []
    for noun, (slot, value) in values.items():
        text = slot.names.get(value.integer, str(value.integer))
        parts.append(f"{noun}: {text} (`{spelling(value)}`)" if isinstance(value, Spec) else f"{noun}: {text}")
    if type.family.shape == "matrix":
        size = f"{values['rows'][1].integer}×{values['columns'][1].integer}"
        parts.insert(0, f"{size} matrix of `{type.component.name}`")
    elif type.family.shape:
        parts.insert(0, f"Vector of `{type.component.name}`")
    return "; ".join(parts)


def _overload(name: str, overload: Overload) -> tuple[str, list[str]]:
    """The call as it was resolved, and then all that the name offers."""
    row = overload.row
    parameters = [f"{type.name} {row.parameter(index).name}" for index, type in enumerate(overload.parameters)]
    chosen = Signature(f"{overload.result.name} {name}", parameters)
    offered = builtin_signatures(name, overload.parameters[:1])
    if [str(signature) for signature in offered] == [str(chosen)]:
        return str(chosen), [offered[0].remark]
    return str(chosen), [builtin_text(name, overload.parameters[:1])]


def builtin_text(name: str, first: list[Type]) -> str:
    """Markdown for all the signatures of a built-in function."""
    signatures = builtin_signatures(name, first)
    remarks = dict.fromkeys(part for signature in signatures for part in signature.remark.split("\n"))
    code = _lines([str(signature) for signature in signatures])
    return f"```glsl\n{code}\n```\n\n{' '.join(remarks)}".rstrip() if signatures else ""


def builtin_signatures(name: str, first: list[Type]) -> list[Signature]:
    """`first` holds the type of the first argument, if known. Those of a texture function depend on it."""
    builtin = builtin_named(name)
    if builtin is None:
        return []
    for type in filter(None, map(opaque_type, USUAL_OPAQUE_TYPES)):
        if not builtin.rows(first):
            first = [type]
    signatures = [_row_signature(row, first) for row in builtin.rows(first)]
    return list({str(signature): signature for signature in signatures}.values())


def _row_signature(row: Row, first: list[Type]) -> Signature:
    written, _, result = row.signature.partition("(")[2].partition(") -> ")
    if first and written.startswith("opaque "):
        written = first[0].name + written.removeprefix("opaque")
    if result in row.positions:
        result = row.parameters[row.positions[result]].pattern.text
    patterns = [parameter.pattern for parameter in row.parameters if parameter.pattern.numeric]
    variables = dict.fromkeys(each.arguments[0] for each in patterns if each.arguments[0][0] in CLASSES)
    remarks = [f"`{variable}` is {CLASSES[variable[0]][0]}." for variable in variables]
    if any(pattern.head == "gen" for pattern in patterns):
        remarks.append("`gen<T>` is a scalar or a vector of `T`.")
    if row.extension.name:
        remarks.append(f"From `{row.extension.name}`.")
    parameters = written.split(", ") if written else []
    return Signature(f"{result} {row.name}", parameters, "\n".join(remarks), "..." in row.positions)


def function_signature(function: Function) -> Signature:
    parameters = []
    for parameter in function.parameters:
        mode = PARAMETER_MODES.get((parameter.reads, parameter.writes), "")
        parameters.append(f"{mode}{parameter.variable.type.name} {parameter.variable.name}".rstrip())
    return Signature(f"{function.result.name} {function.name}", parameters)


def _lines(lines: list[str]) -> str:
    more = [f"// and {len(lines) - MOST_LINES} more"] if len(lines) > MOST_LINES else []
    return "\n".join(lines[:MOST_LINES] + more)
