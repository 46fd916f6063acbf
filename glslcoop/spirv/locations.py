"""Where in the source an instruction comes from, by `OpLine` or by the source-level debug information."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property

from glslcoop.base.records import Record
from glslcoop.diagnostics.allowances import is_allowed
from glslcoop.diagnostics.messages import Diagnostic, Note
from glslcoop.spec import debug_info as debug
from glslcoop.spec import op
from glslcoop.spirv.reader import Instruction, Module

LINE_DIRECTIVE = re.compile(r'\s*#\s*line\s+([0-9]{1,10})\b(?:\s+"([^"]*)")?')
WORD = re.compile(r"\w+|\S")
NOT_DEBUG = -1
LONGEST_BLOCK = 200  # lines

Point = tuple[str, int, int]  # a file, a line and a column


class Location(Record):
    file: str
    line: int
    column: int  # from 1; 0 if the compiler gave none
    text: str  # of the line; empty if the module does not carry its source

    def note(self, message: str) -> Note:
        """It marks the word at the column, or without a column the whole line."""
        text, column = self.text, self.column
        if word := column and WORD.match(text, column - 1):
            start, end = word.span()
        elif text.strip():
            start, end = len(text) - len(text.lstrip()), len(text.rstrip())
        else:
            start = max(column - 1, 0)
            end = start + 1
        return Note(message, self.file, self.line, start + 1, self.line, end + 1, text)


class Locations:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._strings = {each.result: each.operands[0].text for each in module.having(op.String)}

    @cached_property
    def _points(self) -> dict[int, Point]:
        """By the identity of the instruction that each applies to."""
        return self._read_lines() | self._read_variables()

    def __contains__(self, instruction: Instruction) -> bool:
        return id(instruction) in self._points

    def of(self, instruction: Instruction) -> Location | None:
        if instruction not in self:
            return None
        file, line, column = self._points[id(instruction)]
        return Location(file, line, column, self.texts.get((file, line), ""))

    def allows(self, name: str, file: str, line: int) -> bool:
        """Whether a comment in the source turns this warning off at that line."""
        return is_allowed(name, self.texts.get((file, line), ""), self.texts.get((file, line - 1), ""))

    def silences(self, found: Diagnostic) -> bool:
        return found.severity == "warning" and self.allows(found.name, found.file, found.line)

    def only_match(self, pattern: str) -> Location | None:
        """Where the pattern's first group matches in the source, if it does so on exactly one line."""
        found = [
            Location(file, line, match.start(1) + 1, text)
            for (file, line), text in self.texts.items()
            if (match := re.search(pattern, text.partition("//")[0]))
        ]
        return found[0] if len(found) == 1 else None

    def member_of(self, block: Location, name: str) -> Location | None:
        """Where a member is declared, if that is between the braces that follow `block`. A module does not say."""
        depth = 0
        for line in range(block.line, block.line + LONGEST_BLOCK):
            text = self.texts.get((block.file, line), "")
            start = max(block.column - 1, 0) if line == block.line else 0
            for word in WORD.finditer(text.partition("//")[0], start):
                depth += {"{": 1, "}": -1}.get(word[0], 0)
                if word[0] == name and depth > 0:
                    return Location(block.file, line, word.start() + 1, text)
                if word[0] == ";" and depth <= 0:
                    return None
        return None

    def _read_lines(self) -> dict[int, Point]:
        """An `OpLine` formally covers all that follows it. But compilers hoist types and variables away from the code
        that they belong to, so a type has no line here, and a variable only one that stands right before it."""
        points = {}
        point: Point | None = None
        follows_line = False
        for each in self._module.instructions:
            kind, ids = self._debug(each)
            if each.opcode == op.Line:
                string, line, column = each.values
                point = (self._strings.get(string, ""), line, column) if line else None
            elif kind == debug.LINE and len(ids) > 3:
                point = self._point(ids[0], ids[1], ids[3])
            elif each.opcode in (op.NoLine, op.FunctionEnd) or kind == debug.NO_LINE:
                point = None
            elif each.name.startswith("Type") or kind != NOT_DEBUG:
                continue
            elif point and (each.opcode != op.Variable or follows_line):
                points[id(each)] = point
            if each.opcode == op.Variable:
                point = None
            follows_line = each.opcode == op.Line
        return points

    def _read_variables(self) -> dict[int, Point]:
        """The debug information describes a variable apart from its instruction."""
        definitions, points = self._module.definitions, {}
        for each in self._module.having(op.ExtInst):
            kind, ids = self._debug(each)
            if kind == debug.GLOBAL_VARIABLE and len(ids) > 7:
                description, variable = ids, ids[7]
            elif kind == debug.DECLARE and len(ids) > 1:
                description, variable = self._operands_of(ids[0]), ids[1]
            else:
                continue
            if variable in definitions and len(description) > 4 and (point := self._point(*description[2:5])):
                points[id(definitions[variable])] = point
        return points

    @cached_property
    def texts(self) -> dict[tuple[str, int], str]:
        sources: list[tuple[str, bool, list[str]]] = []  # the name, whether `#line` counts, and the pieces of text
        for each in self._module.having(op.Source, op.SourceContinued, op.ExtInst):
            kind, ids = self._debug(each)
            if each.opcode == op.Source and len(each.operands) == 4:
                sources.append((self._strings.get(each.operands[2].value, ""), True, [each.operands[3].text]))
            elif each.opcode == op.SourceContinued and sources:
                sources[-1][2].append(each.operands[0].text)
            elif kind == debug.SOURCE and len(ids) > 1:
                sources.append((self._strings.get(ids[0], ""), False, [self._strings.get(ids[1], "")]))
            elif kind == debug.SOURCE_CONTINUED and ids and sources:
                sources[-1][2].append(self._strings.get(ids[0], ""))
        return {place: text for source in sources for place, text in _numbered(*source)}

    def _debug(self, instruction: Instruction) -> tuple[int, list[int]]:
        """Which debug instruction it is, if any, and its operands."""
        if instruction.opcode == op.ExtInst and self._module.extended_set(instruction).startswith(debug.FAMILY):
            return instruction.values[1], instruction.values[2:]
        return NOT_DEBUG, []

    def _operands_of(self, result: int) -> list[int]:
        instruction = self._module.definitions.get(result)
        return [] if instruction is None else self._debug(instruction)[1]

    def _point(self, source: int, line: int, column: int) -> Point | None:
        """From the ids of a `DebugSource` and of two constants."""
        names = self._operands_of(source)
        if not names or not self._number(line):
            return None
        return self._strings.get(names[0], ""), self._number(line), self._number(column)

    def _number(self, result: int) -> int:
        constant = self._module.definitions.get(result)
        return constant.operands[0].value if constant and constant.opcode == op.Constant else 0


def _numbered(file: str, is_renumbered: bool, pieces: list[str]) -> Iterator[tuple[tuple[str, int], str]]:
    # A piece may end in the middle of a character.
    source = "".join(pieces).encode("utf-8", "surrogateescape").decode("utf-8-sig", "surrogateescape")
    number = 1
    for text in re.split(r"\r\n|\r|\n", source):
        yield (file, number), text
        number += 1
        if is_renumbered and "#" in text and (directive := LINE_DIRECTIVE.match(text)):
            number, file = int(directive[1]), directive[2] or file
