"""Constants, specialization constants, and the constant operands of GL_EXT_spirv_intrinsics."""

from __future__ import annotations

from glslcoop.emitter import places, types
from glslcoop.emitter.module import Module
from glslcoop.emitter.words import string_words
from glslcoop.ir.folding import bits_of
from glslcoop.ir.tree import Address, Constant, Expr, Raw, Spec, Static, Text, TypeOperand, Word, operands_first
from glslcoop.ir.types import BOOL, UINT, FamilyType
from glslcoop.spec import op


def constant_id(m: Module, value: Static) -> int:
    result = m.constant_ids.get(value, 0)
    if result:
        return result
    if isinstance(value, Spec):
        _declare_specs(m, value)
        return m.constant_ids[value]
    result = m.constant_ids[value] = _constant(m, value)
    if value.integer < 0:
        m.negatives.add(result)
    return result


def _constant(m: Module, value: Static) -> int:
    """Finds it by its contents."""
    if value.type.lanes > 1:
        items = _item_ids(m, value)
        return m.vector(types.type_id(m, value.type), items)
    if value.items:
        return _composite(m, value, op.ConstantComposite, op.ConstantCompositeReplicateEXT)
    if value.type is BOOL:
        return m.intern(op.ConstantTrue if value.integer else op.ConstantFalse, types.type_id(m, BOOL), [])
    if value.type.bits < 64:
        return m.scalar(types.type_id(m, value.type), _bits(value) & 0xFFFFFFFF)
    return m.intern(op.Constant, types.type_id(m, value.type), _literal(value))


def uint_id(m: Module, value: int) -> int:
    return constant_id(m, m.build.literal_size(value))


def _bits(value: Static) -> int:
    return value.integer if value.type.is_integer() else bits_of(value)  # a narrow signed literal is sign-extended


def _literal(value: Static) -> list[int]:
    bits = _bits(value)
    return [bits & 0xFFFFFFFF, (bits >> 32) & 0xFFFFFFFF] if value.type.bits == 64 else [bits & 0xFFFFFFFF]


def _composite(m: Module, value: Static, opcode: int, replicate: int) -> int:
    type = value.type
    items = _item_ids(m, value)
    if isinstance(type, FamilyType) and type.family.shape == "vector" and len(items) == 1:
        if isinstance(type.arguments[0], Spec):
            m.require("ReplicatedCompositesEXT")
            opcode = replicate
        else:
            items *= type.count
    return m.intern(opcode, types.type_id(m, type), items)


def _item_ids(m: Module, composite: Static) -> list[int]:
    """The numbers of a table are many, and seldom met again."""
    element = composite.type.element
    if not isinstance(composite, Constant) or element.lanes == 0:
        return [constant_id(m, item) for item in composite.items]
    if element.lanes > 1 or element is BOOL or element.bits == 64:
        return [_constant(m, item) for item in composite.items]
    type = types.type_id(m, element)
    return [m.scalar(type, _bits(item) & 0xFFFFFFFF) for item in composite.items]


def _declare_specs(m: Module, last: Spec) -> None:
    for spec in operands_first(last, m.constant_ids):
        if spec not in m.constant_ids:  # the type of an earlier one may have needed it
            m.constant_ids[spec] = _declare_spec(m, spec)
            if spec.name:
                m.name(m.constant_ids[spec], spec.name)


def _declare_spec(m: Module, spec: Spec) -> int:
    sizes = m.program.workgroup_size
    if m.size_vector and spec.type is UINT.shapes[3] and spec.items == sizes:
        return m.size_vector
    if m.size_vector and spec in sizes:  # SPIRV-Cross declares only the vector, and not its components
        operands = [op.CompositeExtract, m.size_vector, sizes.index(spec)]
        return m.intern(op.SpecConstantOp, types.type_id(m, spec.type), operands)
    if spec.opcode == op.SpecConstantComposite:
        return _composite(m, spec, spec.opcode, op.SpecConstantCompositeReplicateEXT)
    if spec.opcode != op.SpecConstant:
        return m.intern(op.SpecConstantOp, types.type_id(m, spec.type), [spec.opcode, *_operands(m, spec.operands)])
    return declare_settable(m, spec)


def declare_settable(m: Module, spec: Spec) -> int:
    """A constant that the host sets by its `SpecId`."""
    type, result = types.type_id(m, spec.type), m.new_id()
    if spec.type is BOOL:
        m.globals.write(op.SpecConstantTrue if spec.integer else op.SpecConstantFalse, [type, result])
    else:
        m.globals.write(op.SpecConstant, [type, result, *_literal(spec)])
    m.decorate(result, "SpecId", [spec.spec_id])
    return result


def _operands(m: Module, operands: list[Expr]) -> list[int]:
    words: list[int] = []
    for operand in operands:
        if isinstance(operand, Static):
            words.append(constant_id(m, operand))
        elif isinstance(operand, TypeOperand):
            words.append(types.type_id(m, operand.operand))
        elif isinstance(operand, Address):
            words.append(places.pointer(m, operand.place))
        elif isinstance(operand, Text):
            words += string_words(operand.text)
        elif isinstance(operand, Word):
            words.append(operand.word)
    return words


def raw_operands(m: Module, raw: Raw) -> list[int]:
    m.require_raw(raw)
    return _operands(m, raw.operands)


def takes_ids(raw: Raw) -> bool:
    return any(isinstance(operand, (Static, Address)) for operand in raw.operands)


def decorate_raw(m: Module, target: int, raw: Raw, member: int = -1) -> None:
    words = [raw.number, *raw_operands(m, raw)]
    textual = any(isinstance(operand, Text) for operand in raw.operands)
    if member >= 0:
        m.decorations.write(op.MemberDecorateString if textual else op.MemberDecorate, [target, member, *words])
    elif textual:
        m.decorations.write(op.DecorateString, [target, *words])
    else:
        m.decorations.write(op.DecorateId if takes_ids(raw) else op.Decorate, [target, *words])
