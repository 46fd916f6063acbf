"""GL_EXT_spirv_intrinsics: SPIR-V that the shader spells out itself."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.source import Span
from glslcoop.checker import expressions, qualifiers, type_names
from glslcoop.checker.context import Context
from glslcoop.checker.literals import string
from glslcoop.ir.folding import bits_of
from glslcoop.ir.tree import LOCAL, Address, Constant, Expr, Raw, Text, TypeOperand, Variable, Word
from glslcoop.ir.types import ERROR, FLOAT_TYPES, SIGNED_TYPES, UNSIGNED_TYPES, RawType, Type
from glslcoop.spec import op
from glslcoop.syntax import nodes

EXTENSION: Final = "GL_EXT_spirv_intrinsics"


def parse(c: Context, span: Span, keyword: str, settings: list[nodes.Setting]) -> Raw:
    raw = Raw()
    named_id = keyword in ("spirv_instruction", "spirv_type")
    for setting in settings:
        name = "" if setting.name is None else setting.name.text
        items = setting.value.items if isinstance(setting.value, nodes.InitList) else [setting.value]
        if name == "extensions":
            raw.extensions += [_required_string(c, item) for item in items]
        elif name == "capabilities":
            raw.capabilities += [qualifiers.whole_number(c, item, "a capability", 0) for item in items]
        elif name == "set" and keyword == "spirv_instruction":
            raw.instruction_set = _required_string(c, setting.value)
        elif name == ("id" if named_id else "") and raw.number < 0:
            raw.number = qualifiers.whole_number(c, setting.value, f"the number in `{keyword}`", 0)
        elif name == "" and keyword == "spirv_decorate_string":
            raw.operands.append(Text(_required_string(c, setting.value)))
        elif keyword in ("spirv_decorate", "spirv_decorate_id") and setting.value.first_text.startswith('"'):
            c.error(setting, "invalid-argument", f"`{keyword}` takes no string", "use `spirv_decorate_string`")
        elif name in ("", "spirv_id") and keyword not in ("spirv_instruction", "spirv_storage_class"):
            by_id = name == "spirv_id" or keyword.endswith("_id")
            raw.operands += _operand(c, setting.value, by_id, keyword == "spirv_decorate_id")
        else:
            c.error(setting, "invalid-argument", f"`{keyword}` does not take this argument")
    if raw.number < 0 or (named_id and not raw.instruction_set and raw.number > 0xFFFF):
        message = f"`{keyword}` needs {'`id = ` and an opcode' if named_id else 'a number'}"
        c.error(span.first, "argument-count", message)
    return raw


def _required_string(c: Context, node: nodes.Expr) -> str:
    text = string(c, node)
    if text is None:
        c.error(node, "invalid-argument", "a string is needed here")
    return text or ""


def _operand(c: Context, node: nodes.Expr, by_id: bool, takes_variables: bool) -> list[Expr]:
    text = string(c, node)
    if text is not None:
        return [Text(text)]
    type = type_names.named_type(c, node)
    if type is not None:
        return [TypeOperand(type)]
    named = expressions.expression(c, node)
    if takes_variables and isinstance(named, Variable) and named.interface is not None and named.storage != LOCAL:
        return [Address(named)]
    value = c.static_value(expressions.loaded(c, named, node), node, "this operand")
    if value is None:
        return []
    return [value] if by_id else literal_words(c, value, node)


def literal_words(c: Context, value: Expr, span: Span) -> list[Expr]:
    if isinstance(value, Constant) and value.type.lanes == 1 and value.type.bits <= 32:
        return [Word(bits_of(value))]
    if value.type is not ERROR:
        message = "a literal operand must be a constant scalar of at most 32 bits that is not specialized"
        c.error(span, "not-constant", message)
    return []


def raw_type(c: Context, node: nodes.SpirvType) -> Type:
    c.enabled.require(EXTENSION, node.first, "`spirv_type`")
    errors = c.reporter.errors
    raw = parse(c, node, "spirv_type", node.settings)
    if c.reporter.errors > errors:
        return ERROR
    words = [operand.word for operand in raw.operands if isinstance(operand, Word)]
    if raw.number == op.TypeFloat and len(raw.operands) == len(words) == 1 and words[0] in FLOAT_TYPES:
        return FLOAT_TYPES[words[0]]
    if raw.number == op.TypeInt and len(raw.operands) == len(words) == 2 and words[0] in SIGNED_TYPES:
        return (SIGNED_TYPES if words[1] else UNSIGNED_TYPES)[words[0]]
    key: tuple[object, ...] = (raw.number, *[_identity(operand) for operand in raw.operands])
    return c.build.types.setdefault(key, RawType(raw))


def _identity(operand: Expr) -> object:
    if isinstance(operand, Word):
        return operand.word
    if isinstance(operand, Constant):
        return operand.type, operand.integer
    return operand.operand if isinstance(operand, TypeOperand) else operand
