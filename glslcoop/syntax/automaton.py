"""The generated tables, unpacked into the form that is quickest to run."""

from __future__ import annotations

from glslcoop.hints import Final
from glslcoop.syntax import tables


class Rule:
    def __init__(self, number: int) -> None:
        self.head = tables.HEADS[number]
        self.length = tables.LENGTHS[number]
        self.action = tables.ACTIONS[number]
        self.nests = tables.NESTS[number]


def _unpack() -> list[int]:
    moves: list[int] = []
    for state, default in enumerate(tables.DEFAULTS):
        moves += [default] * tables.SYMBOLS
        row = tables.ROWS[tables.ROW_OF[state]]
        for index in range(0, len(row), 2):
            moves[state * tables.SYMBOLS + row[index]] = row[index + 1]
    return moves


MOVES: Final = _unpack()  # at `state * SYMBOLS + symbol`
RULES: Final = [Rule(number) for number in range(len(tables.HEADS))]


class Stack:
    """The parser's states without its values. Stacks share their lower parts, so going back to one costs nothing."""

    def __init__(self, state: int, below: Stack | None) -> None:
        self.state = state
        self.below: Stack = self if below is None else below

    def after(self, kind: int) -> Stack | None:
        """The stack once a token of this kind is read, or nothing if it cannot come here."""
        stack = self
        while (move := MOVES[stack.state * tables.SYMBOLS + kind]) < 0:
            rule = RULES[-move]
            for _ in range(rule.length):
                stack = stack.below
            stack = Stack(MOVES[stack.state * tables.SYMBOLS + rule.head], stack)
        return Stack(move, stack) if move else None

    def takes(self, kind: int) -> bool:
        return self.after(kind) is not None
