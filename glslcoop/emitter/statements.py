"""Statements, as structured control flow."""

from __future__ import annotations

from glslcoop.base.source import Span
from glslcoop.emitter import expressions, places, types
from glslcoop.emitter.module import Module, Target
from glslcoop.ir.tree import (
    Break,
    Continue,
    Declare,
    Evaluate,
    If,
    Load,
    Loop,
    Return,
    Stmt,
    Store,
    Switch,
    Terminate,
    Variable,
)
from glslcoop.ir.types import HAS_OPAQUE, HAS_RAW, HAS_STATE
from glslcoop.spec import grammar, op


def sequence(m: Module, body: list[Stmt]) -> None:
    for statement in body:
        if not m.block:
            return
        if m.dead and statement in m.dead:
            continue
        if isinstance(statement, Declare) and statement.variable.initializer is None:
            forget(m, statement.variable)
            continue
        _go_to_line(m, statement.span)
        if isinstance(statement, Declare):
            _declare(m, statement.variable)
        elif isinstance(statement, Evaluate):
            expressions.perform(m, statement.expression)
        elif isinstance(statement, If):
            _if(m, statement)
        elif isinstance(statement, Loop):
            _loop(m, statement)
        elif isinstance(statement, Return):
            if statement.value is None:
                m.end_block(op.Return, [])
            else:
                m.end_block(op.ReturnValue, [expressions.value(m, statement.value)])
        elif isinstance(statement, Switch):
            _switch(m, statement)
        elif isinstance(statement, Break):
            m.jump(m.breaks[-1])
        elif isinstance(statement, Continue):
            m.jump(m.continues[-1])
        elif isinstance(statement, Terminate):
            _terminate(m, statement.opcode)


def _terminate(m: Module, opcode: int) -> None:
    instruction = grammar.by_value("Op", opcode)
    assert instruction is not None
    m.require_extension(instruction)
    m.end_block(opcode, [])


def _go_to_line(m: Module, span: Span) -> None:
    m.reporter.current = span
    m.resume_line()


def forget(m: Module, variable: Variable) -> None:
    """A debug build says where a variable has no value, so that the sanitizer can tell a stale one from a new one."""
    if m.debug and variable.in_memory and not variable.type.contents & (HAS_OPAQUE | HAS_STATE | HAS_RAW):
        _go_to_line(m, variable.span)
        m.code.write(op.Store, [places.pointer(m, variable), m.intern(op.Undef, places.pointee_id(m, variable), [])])


def _declare(m: Module, variable: Variable) -> None:
    initializer = variable.initializer
    assert initializer is not None
    if variable.in_memory:
        value = expressions.value(m, initializer)
        places.store(m, variable, places.pointer(m, variable), value)
    else:
        last = expressions.last_step(m, initializer)
        if expressions.needs_code(last):
            m.ids[variable] = expressions.value(m, last)
            if m.debug and not m.name_values and not isinstance(last, Store):  # the value of an assignment is another's
                m.name(m.ids[variable], variable.name)
        elif not isinstance(last, Load) or not isinstance(last.place, Variable):
            m.deferred[variable] = last
        elif last.place in m.ids:
            m.ids[variable] = m.ids[last.place]
        else:
            m.deferred[variable] = m.deferred.get(last.place) or last.place.initializer or last.place
        if m.debug_info is not None:
            m.debug_info.name_value(variable)
            m.narrow_computed |= variable.type.contents  # the storage capabilities do not cover `DebugValue`
        if m.name_values and not variable.type.contents & (HAS_OPAQUE | HAS_STATE | HAS_RAW):
            value = expressions.value(m, last) if variable in m.deferred else m.ids[variable]
            m.name(m.emit1(op.CopyObject, types.type_id(m, variable.type), value), variable.name)


def _if(m: Module, node: If) -> None:
    merges: list[Target] = []
    for branch in node.branches:
        if merges:
            _go_to_line(m, branch.span)
        condition = expressions.value(m, branch.condition)
        then, merge = m.new_id(), Target(m.new_id())
        merge.reached = branch is node.branches[-1] and not node.otherwise
        otherwise = merge.label if merge.reached else m.new_id()
        m.code.write(op.SelectionMerge, [merge.label, branch.control])
        m.end_block(op.BranchConditional, [condition, then, otherwise])
        m.label(then)
        sequence(m, branch.body)
        m.jump(merge)
        merges.append(merge)
        if otherwise != merge.label:
            m.label(otherwise)
    sequence(m, node.otherwise)
    while merges:
        m.jump(merges[-1])
        m.land(merges.pop())


def _loop(m: Module, node: Loop) -> None:
    header, first, latch, merge = Target(m.new_id()), Target(m.new_id()), Target(m.new_id()), Target(m.new_id())
    m.jump(header)
    m.label(header.label)
    m.code.write(op.LoopMerge, [merge.label, latch.label, *node.control])
    m.jump(first)
    m.label(first.label)
    sequence(m, node.prelude)
    if node.tests_first and node.condition is not None:
        _go_to_line(m, node.span)
        condition, body = expressions.value(m, node.condition), m.new_id()
        m.end_block(op.BranchConditional, [condition, body, merge.label])
        merge.reached = True
        m.label(body)
    m.breaks.append(merge)
    m.continues.append(latch)
    sequence(m, node.body)
    m.breaks.pop()
    m.jump(m.continues.pop())
    m.label(latch.label)
    if latch.reached:
        _go_to_line(m, node.span)
        if node.step is not None:
            expressions.perform(m, node.step)
        if not node.tests_first and node.condition is not None:
            m.end_block(op.BranchConditional, [expressions.value(m, node.condition), header.label, merge.label])
            merge.reached = True
    m.jump(header)
    m.land(merge)


def _switch(m: Module, node: Switch) -> None:
    selector = expressions.value(m, node.selector)
    merge = Target(m.new_id())
    targets = [Target(m.new_id()) for _ in node.cases]
    words = [selector, merge.label]
    for case, target in zip(node.cases, targets, strict=True):
        for value in case.values:
            words += [value, target.label]
        if case.default:
            words[1] = target.label
    merge.reached = words[1] == merge.label
    m.code.write(op.SelectionMerge, [merge.label, node.control])
    m.end_block(op.Switch, words)
    m.breaks.append(merge)
    for case, target in zip(node.cases, targets, strict=True):
        m.jump(target)
        m.label(target.label)
        sequence(m, case.body)
    m.jump(m.breaks.pop())
    m.land(merge)
