"""The rules that concern the program as a whole, once every declaration is known."""

from __future__ import annotations

from glslcoop.base.source import Span
from glslcoop.checker import blocks, portability
from glslcoop.checker.context import BAD, Context
from glslcoop.checker.names import workgroup_size
from glslcoop.checker.precise import mark_precise
from glslcoop.ir.stages import COMPUTE
from glslcoop.ir.tree import Address, Call, Function, Variable, root
from glslcoop.ir.types import UINT, Member, Reference, Struct
from glslcoop.spec.layout import STD430


def link(c: Context, start: Span) -> None:
    program = c.program
    if c.stage.has_workgroups:
        workgroup_size(c)
    portability.check_unit(c, start)
    _finish_blocks(c)
    program.storage_only = c.build.storage_only
    if c.pending.handle_arguments or c.usage.atomic_images:
        from glslcoop.checker import handle_arguments

        handle_arguments.spread_nonuniform(c)
        handle_arguments.check_formats(c)
    if program.shared_blocks and c.pending.plain_shared is not None:
        c.error(c.pending.plain_shared, "conflict", "a shader with shared blocks cannot have other shared variables")
    symbol = c.scopes.names.get(c.options.source_entry_point)
    if symbol is None or symbol.functions is None or symbol.functions[0].body is None:
        if not c.reporter.errors:
            c.error(start, "missing-entry-point", f"the shader has no `{c.options.source_entry_point}` function")
        return
    program.main = main = symbol.functions[0]
    main.body = c.pending.prologue + (main.body or [])
    main.calls.update(c.body.function.calls)
    c.io.named.setdefault(main, {}).update(c.io.named.get(c.body.function, {}))
    main.tangled += c.body.function.tangled
    main.widened += c.body.function.widened
    main.indexes_descriptors |= c.body.function.indexes_descriptors
    open_calls: dict[Function, bool] = {}  # False once a function is finished
    program.functions = _reached(c, main, open_calls)
    for overloads in c.declarations.overloads.values():
        for function in overloads:
            if function not in open_calls:
                _reached(c, function, open_calls)
    if c.uses_precise and not c.reporter.errors:
        mark_precise(program.functions)
    _check_callbacks(c)
    if c.stage is not COMPUTE or c.io.settings:
        from glslcoop.checker import stage_linking

        stage_linking.finish(c, start)
    if c.program.has_heaps:
        from glslcoop.checker import heaps

        heaps.check_loads(c)
    if c.pending.unpassable:
        _check_unpassable(c)


def _finish_blocks(c: Context) -> None:
    for block, starts, alignments in c.pending.placements:
        blocks.place(c, block, starts, alignments)
    for span in c.declarations.block_names.values():
        symbol = c.scopes.names.get(span.first_text)
        if symbol is not None and symbol.value is not BAD and not isinstance(symbol.type, Reference):
            message = f"`{span.first_text}` is also the name of a block"
            report = c.reporter.error(symbol.token, "redeclaration", message)
            report.note(span, "the block is declared here")
    for reference, span in c.pending.references:
        if reference.block is None:  # it can be copied and converted, and SPIR-V needs something to point to
            filler = Member("", UINT, span)
            filler.layout = STD430
            reference.block = Struct(reference.name, [filler], True)


def _reached(c: Context, start: Function, open_calls: dict[Function, bool]) -> list[Function]:
    """Callees first. Reports recursion, and calls from `main` on of functions that have no body."""
    order: list[Function] = []
    open_calls[start] = True
    stack = [(start, list(start.calls))]
    while stack:
        caller, callees = stack[-1]
        if not callees:
            open_calls[caller] = False
            order.append(stack.pop()[0])
            continue
        callee = callees.pop()
        if callee not in open_calls:
            if callee.body is None and start is c.program.main:
                message = f"`{callee.name}` is never defined"
                report = c.reporter.error(caller.calls[callee], "undefined-function", message).about(callee.name)
                report.note(callee.span, "it is declared here")
            open_calls[callee] = True
            stack.append((callee, list(callee.calls)))
        elif open_calls[callee]:
            message = f"this call of `{callee.name}` is recursive, which GLSL does not allow"
            c.error(caller.calls[callee], "recursion", message)
    return order


def _check_callbacks(c: Context) -> None:
    """A matrix calls a function for any elements on any invocations, so the function cannot rely on the others."""
    seen: set[Function] = set()
    for callback, span in c.pending.callbacks.items():
        pending = [callback]
        while pending:
            function = pending.pop()
            if function not in seen:
                seen.add(function)
                pending += function.calls
                tangled = [(node.span, f"`{node.name}`") for node in function.tangled]
                if function in c.pending.matrix_work:
                    tangled.append((c.pending.matrix_work[function], "making a cooperative matrix"))
                for where, what in tangled:
                    message = f"{what} involves other invocations, which a function called for each element cannot"
                    c.reporter.error(where, "misplaced", message).note(span, f"`{callback.name}` is passed here")


def _check_unpassable(c: Context) -> None:
    from glslcoop.ir.uses import expressions_in

    for call in expressions_in(c.program):
        if isinstance(call, Call):
            for argument in call.arguments:
                variable = root(argument.place) if isinstance(argument, Address) else None
                if isinstance(variable, Variable) and variable in c.pending.unpassable:
                    message = f"passing part of `{variable.name}` to a function is not supported"
                    c.error(call.span, "unsupported", message, "pass its index, or use it in the function by its name")
