"""The generated tables, unpacked into the form that is quickest to run."""

from __future__ import annotations

from librt.strings import BytesWriter, read_i16_be, write_i16_be

from glslcoop.base.hints import Final, i64
from glslcoop.syntax import tables

_END_OF_ROW: Final = -1
ROW_BYTES: Final = 2 * tables.SYMBOLS


class Rule:
    def __init__(self, head: int, length: int, action: int, nests: int) -> None:
        self.head: i64 = head
        self.length: i64 = length
        self.action: i64 = action
        self.nests: i64 = nests


def _numbers(table: str) -> list[int]:
    data = bytes.fromhex(table)
    return [read_i16_be(data, at) for at in range(0, len(data), 2)]


def _moves() -> bytes:
    runs = bytes.fromhex(tables.ROWS)
    rows: list[bytes] = []
    row = BytesWriter()
    at: i64 = 0
    while at < len(runs):
        move = read_i16_be(runs, at)
        if move == _END_OF_ROW:
            rows.append(row.getvalue())
            row.truncate(0)
            at += 2
        else:
            for _ in range(read_i16_be(runs, at + 2)):
                write_i16_be(row, move)
            at += 4
    return b"".join([rows[number] for number in _numbers(tables.STATES)])


def _rules() -> list[Rule]:
    columns = [_numbers(column) for column in (tables.HEADS, tables.LENGTHS, tables.ACTIONS, tables.NESTS)]
    return [Rule(head, length, action, nests) for head, length, action, nests in zip(*columns, strict=True)]


MOVES: Final = _moves()  # a row for each state, with 16 bits for each symbol
RULES: Final = _rules()


def move_of(state: i64, symbol: i64) -> i64:
    return i64(read_i16_be(MOVES, state * ROW_BYTES + 2 * symbol))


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
