"""Reports syntax errors."""

from __future__ import annotations

from glslcoop.diagnostics import Reporter
from glslcoop.source import Span
from glslcoop.syntax import tables
from glslcoop.syntax.automaton import MOVES, RULES
from glslcoop.syntax.preprocessor import Preprocessed


def repair(source: Preprocessed, reporter: Reporter) -> None:
    states = [0]
    for token in source.tokens:
        while (move := MOVES[states[-1] * tables.SYMBOLS + token.kind]) < 0:
            del states[len(states) - RULES[-move].length :]
            states.append(MOVES[states[-1] * tables.SYMBOLS + RULES[-move].head])
        if not move:
            raise reporter.fatal(Span(token, token), f"unexpected `{token.text}`")
        states.append(move)
