"""Functions. Each is written once something refers to it."""

from __future__ import annotations

from glslcoop.emitter import places, statements, types
from glslcoop.emitter.module import Module
from glslcoop.emitter.words import Section
from glslcoop.ir.tree import HANDLE, NONUNIFORM, Function, Parameter
from glslcoop.ir.types import VOID
from glslcoop.spec import op


def function_id(m: Module, function: Function) -> int:
    if function not in m.function_ids:
        m.function_ids[function] = m.new_id()
        m.pending_functions.append(function)
    return m.function_ids[function]


def _parameter_type(m: Module, parameter: Parameter) -> int:
    type = places.pointee_id(m, parameter.variable)
    return types.pointer_id(m, parameter.variable.storage, type) if parameter.by_reference else type


def define(m: Module, function: Function) -> None:
    result = types.type_id(m, function.result)
    signature = [_parameter_type(m, parameter) for parameter in function.parameters]
    m.name(function_id(m, function), function.name)
    if function.relaxed:
        m.decorate(function_id(m, function), "RelaxedPrecision")
    head = Section()
    m.line(head, function.span)
    head.write(
        op.Function,
        [result, function_id(m, function), function.control, m.intern(op.TypeFunction, 0, [result, *signature])],
    )
    m.code, m.locals, m.tables = Section(), Section(), {}
    m.ids, m.deferred = {}, {}
    for parameter, type in zip(function.parameters, signature, strict=True):
        variable, given = parameter.variable, m.new_id()
        head.write(op.FunctionParameter, [type, given])
        places.decorate_aliasing(m, given, variable.type, variable.access, "Pointer" if parameter.by_reference else "")
        if variable.storage == HANDLE and variable.access & NONUNIFORM:
            places.mark_nonuniform(m, given)
        if variable.in_memory and not parameter.by_reference:
            places.store(m, variable, places.pointer(m, variable), given)
        else:
            m.ids[variable] = given
            places.decorate_variable(m, given, variable)
            if variable.name:
                m.name(given, variable.name)
    m.block = m.new_id()
    head.write(op.Label, [m.block])
    for parameter in function.parameters:
        if parameter.writes and not parameter.reads:
            statements.forget(m, parameter.variable)
    statements.sequence(m, function.body or [])
    if m.block and function.result is VOID:
        m.end_block(op.Return, [])
    elif m.block:  # GLSL leaves the result undefined, but not the return
        m.end_block(op.ReturnValue, [m.emit(op.Undef, result, [])])
    m.code.write(op.FunctionEnd, [])
    code = m.code if m.debug_info is None else m.debug_info.annotate(function, b"".join(m.code.parts()))
    m.functions += [head, m.locals, code]
