"""The generated tables, unpacked into the form that is quickest to run."""

from __future__ import annotations

import codecs

from librt.strings import read_i16_be

from glslcoop.base.hints import Final, i64
from glslcoop.syntax import tables


class Rule:
    def __init__(self, head: str, length: str, action: str, nests: str) -> None:
        self.head: i64 = ord(head)
        self.length: i64 = ord(length)
        self.action: i64 = ord(action)
        self.nests: i64 = ord(nests)


def _numbers(table: str) -> str:
    """Each as the character with that code."""
    return codecs.utf_16_be_decode(bytes.fromhex(table))[0]


def _moves() -> bytes:
    rows = []
    for runs in _numbers(tables.ROWS).split("\uffff"):
        row = "".join([runs[index] * ord(runs[index + 1]) for index in range(0, len(runs), 2)])
        rows.append(codecs.utf_16_be_encode(row)[0])
    return b"".join([rows[ord(number)] for number in _numbers(tables.STATES)])


def _rules() -> list[Rule]:
    columns = [_numbers(column) for column in (tables.HEADS, tables.LENGTHS, tables.ACTIONS, tables.NESTS)]
    return [Rule(head, length, action, nests) for head, length, action, nests in zip(*columns, strict=True)]


_MOVES: Final = _moves()
RULES: Final = _rules()


def move_of(state: i64, symbol: i64) -> i64:
    return i64(read_i16_be(_MOVES, 2 * (state * tables.SYMBOLS + symbol)))


class Stack:
    """The parser's states without its values. Stacks share their lower parts, so going back to one costs nothing."""

    def __init__(self, state: int, below: Stack | None) -> None:
        self.state = state
        self.below: Stack = self if below is None else below

    def after(self, kind: int) -> Stack | None:
        """The stack once a token of this kind is read, or nothing if it cannot come here."""
        stack = self
        while (move := move_of(stack.state, kind)) > tables.ACCEPT:
            rule = RULES[move - tables.ACCEPT]
            for _ in range(rule.length):
                stack = stack.below
            stack = Stack(move_of(stack.state, rule.head), stack)
        return Stack(move, stack) if move else None

    def takes(self, kind: int) -> bool:
        return self.after(kind) is not None
