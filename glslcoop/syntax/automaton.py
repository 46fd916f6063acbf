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
