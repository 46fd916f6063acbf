"""Functions and their calls. Each is written once something refers to it."""

from __future__ import annotations

from glslcoop.emitter import constants, expressions, places, statements, types
from glslcoop.emitter.module import Module, Variant
from glslcoop.emitter.words import Section
from glslcoop.ir.tree import (
    HANDLE,
    NONUNIFORM,
    PRIVATE,
    RELAXED,
    Address,
    Call,
    Constant,
    Element,
    Function,
    Parameter,
    Place,
    Variable,
)
from glslcoop.ir.types import VOID, Struct
from glslcoop.spec import op


def function_id(m: Module, function: Function) -> int:
    """For one that takes only values."""
    return m.function_ids.get(function, 0) or _new_variant(m, function, {})


def _new_variant(m: Module, function: Function, forms: dict[Variable, list[int]]) -> int:
    result = m.new_id()
    m.function_ids.setdefault(function, result)
    m.variants.append(Variant(function, result, forms))
    return result


def call(m: Module, node: Call) -> int:
    """SPIR-V tells apart arguments that are of one type in GLSL, so a function is written for each *form* of them.

    The form of an image is its format. A ray query or a hit object cannot be copied, and a pointer into a variable
    cannot be passed. So part of one is passed as the variable and indices, and its form has their types.
    """
    function = node.function
    operands: list[int] = []
    forms: dict[Variable, list[int]] = {}
    for position, parameter in enumerate(function.parameters):
        argument, variable = node.arguments[position], parameter.variable
        if m.dead and parameter in m.dead:
            continue
        if isinstance(argument, Address) and variable.storage == PRIVATE:
            forms[variable] = _pass_part(m, argument.place, operands)
            continue
        if isinstance(argument, Address) and variable.storage == HANDLE:
            forms[variable] = [places.image_format(m, argument.place)]
        operands.append(expressions.value(m, argument))
    type = types.type_id(m, node.type)
    if not forms:
        return m.emit(op.FunctionCall, type, [function_id(m, function), *operands])
    key: object = (function, tuple([tuple(form) for form in forms.values()]))
    if key not in m.interned:
        m.interned[key] = _new_variant(m, function, forms)
    return m.emit(op.FunctionCall, type, [m.interned[key], *operands])


def _pass_part(m: Module, place: Place, operands: list[int]) -> list[int]:
    """Adds the pointer and the indices to `operands`. In the form, `~n` stands for a struct's member `n`."""
    if isinstance(place, Element):
        form = _pass_part(m, place.base, operands)
        if isinstance(place.base.type, Struct) and isinstance(place.index, Constant):
            return [*form, ~place.index.integer]
        operands.append(places.index_id(m, place.index))
        return [*form, types.type_id(m, place.index.type)]
    if isinstance(place, Variable) and place in m.parts:
        operands += m.parts[place]
        return m.variant.forms[place]
    operands.append(places.pointer(m, place))
    return [types.pointer_id(m, PRIVATE, places.pointee_id(m, place))]


def _parameter_types(m: Module, parameter: Parameter) -> list[int]:
    variable = parameter.variable
    if variable.storage == PRIVATE and variable in m.variant.forms:
        return [type for type in m.variant.forms[variable] if type > 0]
    type = places.pointee_id(m, variable)
    return [types.pointer_id(m, variable.storage, type) if parameter.by_reference else type]


def _receive_part(m: Module, variable: Variable, given: list[int]) -> None:
    m.parts[variable] = given
    words = list(given)
    for position, step in enumerate(m.variant.forms[variable]):
        if step < 0:
            words.insert(position, constants.uint_id(m, ~step))
    m.ids[variable] = m.emit(op.AccessChain, types.pointer_id(m, PRIVATE, places.pointee_id(m, variable)), words)


def _receive(m: Module, parameter: Parameter, given: int) -> None:
    variable = parameter.variable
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
        # SPIRV-Cross writes invalid GLSL where a parameter itself is an operand at another precision.
        if m.relaxes and not parameter.by_reference and variable.type.bits == 32:
            m.variant.given[variable] = given
            m.ids[variable] = m.emit1(op.CopyObject, types.type_id(m, variable.type), given)
            if variable.access & RELAXED:
                m.decorate(m.ids[variable], "RelaxedPrecision")


def define(m: Module, variant: Variant) -> None:
    m.variant, function = variant, variant.function
    result = types.type_id(m, function.result)
    parameters = [parameter for parameter in function.parameters if parameter not in m.dead]
    signature = [_parameter_types(m, parameter) for parameter in parameters]
    m.name(variant.id, function.name)
    if function.relaxed:
        m.decorate(variant.id, "RelaxedPrecision")
    head = Section()
    m.line(head, function.span)
    own_type = m.intern(op.TypeFunction, 0, [result, *[type for each in signature for type in each]])
    head.write(op.Function, [result, variant.id, function.control, own_type])
    m.code, m.locals, m.tables = Section(), Section(), {}
    m.ids, m.deferred, m.parts = {}, {}, {}
    for position, parameter in enumerate(parameters):
        given = [m.define(head, op.FunctionParameter, type, []) for type in signature[position]]
        if parameter.variable in variant.forms and len(variant.forms[parameter.variable]) > 1:
            _receive_part(m, parameter.variable, given)
        else:
            _receive(m, parameter, given[0])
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
    code = m.code if m.debug_info is None else m.debug_info.annotate(function, m.code.data())
    m.functions += [head, m.locals, code]
