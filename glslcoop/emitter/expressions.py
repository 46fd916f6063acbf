"""Expressions."""

from __future__ import annotations

from glslcoop.emitter import constants, functions, intrinsics, places, types
from glslcoop.emitter.module import Module, Target
from glslcoop.ir import tree
from glslcoop.ir.tree import (
    Address,
    Call,
    Callback,
    Conditional,
    Expr,
    Intrinsic,
    Load,
    Null,
    Operation,
    Scope,
    Sequence,
    Shared,
    Spec,
    Static,
    Store,
    Text,
    TypeOperand,
    Variable,
    VolatileSemantics,
    Word,
    is_constructed,
    is_declared,
)
from glslcoop.ir.types import HAS_OPAQUE, VOID
from glslcoop.spec import op, semantics
from glslcoop.spec.layout import STD430


def value(m: Module, expr: Expr) -> int:
    """The word that stands for `expr` as an operand: mostly an id, and 0 for `void`."""
    if isinstance(expr, Load):
        return places.load(m, expr.place, expr.span)
    if isinstance(expr, Operation):
        return _operation(m, expr)
    if isinstance(expr, Static):
        return _constructed(m, expr, {}) if is_constructed(expr) else constants.constant_id(m, expr)
    if isinstance(expr, Store):
        address = places.pointer(m, expr.place)
        result = value(m, expr.value)
        places.store(m, expr.place, address, result)
        return result
    if isinstance(expr, Shared):
        result = m.ids.get(expr, 0)
        if result == 0:
            result = m.ids[expr] = value(m, expr.value) or -1
        return result
    if isinstance(expr, Word):
        return expr.word
    if isinstance(expr, Sequence):
        return value(m, last_step(m, expr))
    if isinstance(expr, Intrinsic):
        return intrinsics.intrinsic(m, expr)
    if isinstance(expr, Conditional):
        return _conditional(m, expr)
    if isinstance(expr, Call):
        return functions.call(m, expr)
    return _other_operand(m, expr)


def _constructed(m: Module, constant: Static, done: dict[Static, int]) -> int:
    if not is_constructed(constant):
        return constants.constant_id(m, constant)
    if isinstance(constant, Spec) and not constant.items:
        return m.emit(constant.opcode, types.type_id(m, constant.type), [value(m, each) for each in constant.operands])
    if constant not in done:
        items = [_constructed(m, item, done) for item in constant.items]
        done[constant] = m.emit(op.CompositeConstruct, types.type_id(m, constant.type), items)
    return done[constant]


def last_step(m: Module, expr: Expr) -> Expr:
    """Evaluates all of `expr` but the part that gives its value, which is returned."""
    while isinstance(expr, Sequence):
        for position in range(len(expr.steps) - 1):
            perform(m, expr.steps[position])
        expr = expr.steps[-1]
    return expr


def needs_code(expr: Expr) -> bool:
    """Not for a constant, or a name for some value. Asking for its id would declare a constant that may go unused."""
    if isinstance(expr, Load):
        return not isinstance(expr.place, Variable) or expr.place.in_memory
    return not isinstance(expr, (Static, Null))


def perform(m: Module, expr: Expr) -> None:
    """Evaluates `expr`, whose value is not wanted here."""
    last = last_step(m, expr)
    if isinstance(last, Store) and last.type.contents & m.program.storage_only and isinstance(last.value, Load):
        places.copy_narrow(m, last.value.place, last.place, last.value.span)
    elif needs_code(last):
        value(m, last)


def _other_operand(m: Module, expr: Expr) -> int:
    if isinstance(expr, Address):
        return places.pointer(m, expr.place)
    if isinstance(expr, Scope):
        return places.scope_id(m, expr.scope)
    if isinstance(expr, VolatileSemantics):
        volatile = semantics.VOLATILE if m.vulkan_memory_model else 0
        return constants.uint_id(m, expr.semantics | volatile)
    if isinstance(expr, Callback):
        return functions.function_id(m, expr.function)
    if isinstance(expr, TypeOperand):
        return types.type_id(m, expr.operand)
    if isinstance(expr, Text):
        return m.string(expr.text)
    if isinstance(expr, Null):
        return m.intern(op.ConstantNull, types.type_id(m, expr.type), [])
    assert expr.type is VOID, expr.type.name
    return 0


def _operation(m: Module, node: Operation) -> int:
    opcode, operands = node.opcode, node.operands
    first = value(m, operands[0])
    is_resizing = opcode == op.UConvert or opcode == op.SConvert or opcode == op.FConvert
    if is_resizing and node.type.lanes != 0:  # which the storage capabilities allow, so it asks for no arithmetic
        return m.emit1(opcode, types.type_id(m, node.type, STD430), first)
    if node.type.contents & HAS_OPAQUE:
        return _handle(m, node, first)
    m.narrow_computed |= operands[0].type.contents | operands[-1].type.contents
    if len(operands) > 2 or opcode > tree.EXTENDED:
        words = [first]
        for position in range(1, len(operands)):
            words.append(value(m, operands[position]))
        result = instruction(m, opcode, types.type_id(m, node.type), words)
    elif len(operands) == 1:
        result = m.emit1(opcode, types.type_id(m, node.type), first)
    else:
        second = value(m, operands[1])
        result = m.emit2(opcode, types.type_id(m, node.type), first, second)
    if m.relaxes:
        m.relax(node, result)
    if node.precise:
        m.decorate(result, "NoContraction")
    return result


def _handle(m: Module, node: Operation, first: int) -> int:
    """A texture joined to a sampler, or parted from it."""
    if node.opcode == op.CopyObject:  # a change of type in GLSL alone. Some instructions must see the load itself.
        return first
    words = [first, *[value(m, operand) for operand in node.operands[1:]]]
    result = m.emit(node.opcode, types.type_id(m, node.type), words)
    if first in m.nonuniform or words[-1] in m.nonuniform:
        places.mark_nonuniform(m, result)
    return result


def instruction(m: Module, opcode: int, type: int, words: list[int]) -> int:
    if opcode > tree.EXTENDED:
        return m.emit(op.ExtInst, type, [m.instruction_set("GLSL.std.450"), opcode - tree.EXTENDED] + words)
    return m.emit(opcode, type, words)


def _conditional(m: Module, node: Conditional) -> int:
    condition = value(m, node.condition)
    merge, start = Target(m.new_id()), m.block
    sides = [node.then, node.otherwise]
    # One side that is a constant needs no block of its own.
    if is_declared(node.otherwise):
        labels = [m.new_id(), merge.label]
    elif is_declared(node.then):
        labels = [merge.label, m.new_id()]
    else:
        labels = [m.new_id(), m.new_id()]
    m.code.write(op.SelectionMerge, [merge.label, 0])
    m.end_block(op.BranchConditional, [condition, *labels])
    incoming: list[int] = []
    for side, label in zip(sides, labels, strict=True):
        if label != merge.label:
            m.label(label)
            m.resume_line()
        incoming += [value(m, side), start if label == merge.label else m.block]
        m.jump(merge)
    m.land(merge)
    result = 0 if node.type is VOID else m.emit(op.Phi, types.type_id(m, node.type), incoming)
    m.resume_line()
    return result
