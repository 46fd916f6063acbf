"""Source-level debug information, as NonSemantic.Shader.DebugInfo.100. It adds to a module, and changes no code.

While a function is written, each statement leaves only a mark in it. `annotate` then turns the marks into scopes,
lines and declarations. Those last no longer than a block, and may not stand before a phi or after a merge
instruction, so it is simplest to place them in finished code.
"""

from __future__ import annotations

import struct

from glslcoop.base.hints import Final
from glslcoop.base.source import Span, Token, written_first, written_last
from glslcoop.emitter import constants
from glslcoop.emitter.debug_scopes import LexicalBlock, LexicalBlocks
from glslcoop.emitter.debug_types import Descriptions
from glslcoop.emitter.module import Module
from glslcoop.emitter.words import Section
from glslcoop.ir.tree import LOCAL, Function, Static, Variable
from glslcoop.spec import debug_info as debug
from glslcoop.spec import op

_MARK: Final = op.Line  # with one operand, the number of a `Mark`
_BARE: Final = (op.Label, op.Phi, op.FunctionEnd)  # nothing may stand before these
_MERGES: Final = (op.SelectionMerge, op.LoopMerge)


class Mark:
    """Code for `span` follows. Or else `variable`, which is not in memory, has just got its `value`."""

    def __init__(self, span: Span, variable: Variable | None = None, value: int = 0) -> None:
        self.span = span
        self.variable = variable
        self.value = value


class DebugInfo:
    def __init__(self, m: Module, with_text: bool) -> None:
        self.m = m
        main = m.main_file()
        self.described = Descriptions(m, main, with_text)
        self.blocks = LexicalBlocks(m.reporter, main)
        self.marks: list[Mark] = []
        # The first token that names a symbol declares it. Variables that the compiler made have no token.
        firsts: dict[int, Token] = {}
        if m.reporter.recorder is not None:
            for token, meaning in m.reporter.recorder.meanings:
                firsts.setdefault(id(meaning), token)
        self.declarations = dict.fromkeys(firsts.values())

    def line(self, span: Span) -> None:
        self._mark(Mark(span))

    def name_value(self, variable: Variable) -> None:
        """After the declaration of a variable that is only a name for a value."""
        m = self.m
        value, constant = m.ids.get(variable, 0), m.deferred.get(variable)
        if isinstance(constant, Static) and constant.type.lanes and constant.type.bits == 32:  # needs no capability
            value = constants.constant_id(m, constant)
        if value and variable.span.first in self.declarations:
            self._mark(Mark(variable.span, variable, value))

    def _mark(self, mark: Mark) -> None:
        self.m.code.write(_MARK, [len(self.marks)])
        self.marks.append(mark)

    def annotate(self, function: Function, code: bytes) -> Section:
        """`code` is the function that has just been written, from its first instruction after the variables."""
        return Annotation(self, function).run(list(struct.unpack(f"<{len(code) // 4}I", code)))

    def finish(self) -> None:
        m = self.m
        for place, result in m.global_ids.items():
            if isinstance(place, Variable):
                self._global(place.name, self.described.type(place.type), place.span.first, result)
        outermost = {token.text: token for token in reversed(self.declarations) if self.blocks.around(token) is None}
        for constant in m.program.spec_constants:
            token = outermost.get(constant.name, self.described.start)
            self._global(constant.name, self.described.type(constant.type), token, constants.constant_id(m, constant))

    def _global(self, name: str, type: int, token: Token, result: int) -> None:
        d, text = self.described, self.m.string(name)
        tail = [d.unit, text, result, d.number(debug.IS_DEFINITION)]
        d.declare(debug.GLOBAL_VARIABLE, [text, type, *d.place(token), *tail])


class Annotation:
    """One function's code, as it is copied."""

    def __init__(self, info: DebugInfo, function: Function) -> None:
        self.info = info
        self.m = info.m
        self.described = info.described
        self.function = function
        self.out = Section()
        self.own_scope = self._describe_function()
        self.scopes: dict[LexicalBlock, int] = {}
        # What is in force in the block being written.
        self.scope = 0
        self.line: list[int] = []
        self.undeclared = self._variables_in_memory()

    def _describe_function(self) -> int:
        d, function = self.described, self.function
        signature = [d.type(function.result), *[d.type(each.variable.type) for each in function.parameters]]
        name, public, place = self.m.string(function.name), d.number(debug.IS_PUBLIC), d.place(function.span.first)
        type = d.declare(debug.TYPE_FUNCTION, [public, *signature])
        described = self._define(self.m.globals, debug.FUNCTION, [name, type, *place, d.unit, name, public, place[1]])
        if function is self.m.program.main:
            d.declare(debug.ENTRY_POINT, [described, d.unit, self.m.string("glslcoop"), self.m.string("")])
        return described

    def _variables_in_memory(self) -> list[Variable]:
        """The last in the source comes first."""
        parameters = [parameter.variable for parameter in self.function.parameters]
        found = []
        for each in self.m.ids:
            if isinstance(each, Variable) and each.storage == LOCAL and each.in_memory and each not in parameters:
                if each.span.first in self.info.declarations:
                    found.append(each)
        order = sorted([(self.m.reporter.rank(each.span.first), index) for index, each in enumerate(found)])
        return [found[index] for _, index in reversed(order)]

    def run(self, words: list[int]) -> Section:
        current = self.function.span
        self._begin()
        is_placed = True
        previous = at = 0
        while at < len(words):
            opcode, end = words[at] & 0xFFFF, at + (words[at] >> 16)
            if opcode == _MARK:
                mark = self.info.marks[words[at + 1]]
                if mark.variable is None:
                    current, is_placed = mark.span, False
                else:
                    self._declare(mark.variable, debug.VALUE, mark.value, 0)
            else:
                if opcode == op.Label:
                    self.scope, self.line, is_placed = 0, [], False
                elif not is_placed and opcode not in _BARE and previous not in _MERGES:
                    self._declare_up_to(current)
                    self._go_to(current)
                    is_placed = True
                self.out.write(opcode, words[at + 1 : end])
                previous = opcode
            at = end
        return self.out

    def _begin(self) -> None:
        self._go_to(self.function.span)
        self._define(self.out, debug.FUNCTION_DEFINITION, [self.own_scope, self.m.variant.id])
        for number, parameter in enumerate(self.function.parameters, 1):
            variable = parameter.variable
            if variable.name and parameter not in self.m.dead and variable not in self.m.parts:
                instruction = debug.DECLARE if variable.in_memory else debug.VALUE
                self._declare(variable, instruction, self.m.variant.given.get(variable) or self.m.ids[variable], number)

    def _declare_up_to(self, span: Span) -> None:
        rank = self.m.reporter.rank
        while self.undeclared and rank(self.undeclared[-1].span.first) <= rank(span.first):
            variable = self.undeclared.pop()
            self._declare(variable, debug.DECLARE, self.m.ids[variable], 0)

    def _declare(self, variable: Variable, instruction: int, holder: int, argument_number: int) -> None:
        d = self.described
        span = self.function.span if argument_number else variable.span
        self._go_to(span)
        operands = [self.m.string(variable.name), d.type(variable.type), *d.place(span.first), self.scope]
        operands.append(d.number(debug.IS_LOCAL))
        if argument_number:
            operands.append(d.number(argument_number))
        described = self._define(self.m.globals, debug.LOCAL_VARIABLE, operands)
        self._define(self.out, instruction, [described, holder, d.declare(debug.EXPRESSION, [])])

    def _go_to(self, span: Span) -> None:
        scope = self._scope_of(self.info.blocks.around(span.first))
        if scope != self.scope:
            self.scope = scope
            self._define(self.out, debug.SCOPE, [scope])
        source, line, column = self.described.place(span.first)
        operands = [source, line, line, column, self.described.number(_last_column(span))]
        if operands != self.line:
            self.line = operands
            self._define(self.out, debug.LINE, operands)

    def _scope_of(self, block: LexicalBlock | None) -> int:
        if block is None:
            return self.own_scope
        if block not in self.scopes:
            operands = [*self.described.place(block.first), self._scope_of(block.parent)]
            self.scopes[block] = self._define(self.m.globals, debug.LEXICAL_BLOCK, operands)
        return self.scopes[block]

    def _define(self, section: Section, instruction: int, operands: list[int]) -> int:
        result = self.m.new_id()
        section.write(op.ExtInst, [self.described.void, result, self.described.instruction_set, instruction, *operands])
        return result


def _last_column(span: Span) -> int:
    """Within the span's first line, so that a debugger does not highlight the whole of an `if`."""
    first, last = written_first(span.first), written_last(span.last)
    line = first.file.line_at(first.offset)
    start, length = first.file.line_starts()[line - 1], len(first.file.line_text(line))
    if last.file is first.file and last.offset >= first.offset:
        length = min(length, last.offset + len(last.text) - start)
    return max(length, first.offset - start + 1)
