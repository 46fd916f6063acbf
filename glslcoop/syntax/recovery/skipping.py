"""The last resort after a syntax error: the smallest construct around it gives way to a token that stands for it."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.source import Token
from glslcoop.syntax import kinds
from glslcoop.syntax.actions import Skipped
from glslcoop.syntax.recovery.progress import BOUNDARIES, CLOSER_OF, CLOSERS, Edit, Progress

_BEFORE_DECLARED: Final = (kinds.GREATER, kinds.RIGHT_BRACKET, kinds.RIGHT_BRACE, kinds.COMMA, kinds.INVALID)


def skip(p: Progress, at: int, start: int, again: bool) -> Edit:
    """`start` is where the statement starts. `again` says that giving up a part of it was not enough."""
    if p.tokens[at].kind == kinds.END:
        while p.openers[start] >= 0:
            start = p.openers[start]
        return _skip(p, p.statement_start(start), at)
    opener = p.openers[at]
    if not again and opener >= start and p.tokens[opener].kind != kinds.LEFT_BRACE:
        edit = Edit(opener + 1, _closing(p, at), [p.tokens[at].with_kind(kinds.BAD_EXPRESSION)])
        if p.reach(edit, edit.end + 1) > edit.end:
            return edit
    return _skip(p, start, _statement_end(p, start, at))


def _closing(p: Progress, at: int) -> int:
    """Where the parenthesis or square bracket that is open at `at` closes, or where it surely should have."""
    depth = 0
    in_header = p.tokens[p.openers[at] - 1].kind == kinds.FOR
    while True:
        kind = p.tokens[at].kind
        if kind in BOUNDARIES and not (in_header and kind == kinds.SEMICOLON):
            return at
        depth += int(kind in CLOSER_OF) - int(kind in CLOSERS)
        if depth < 0:
            return at
        at += 1


def _statement_end(p: Progress, start: int, at: int) -> int:
    tokens = p.tokens
    outer = p.openers[start]
    if outer >= 0 and tokens[outer].kind == kinds.LEFT_PAREN:
        return _closing(p, start)
    lists = p.closers(at, start).count(
        kinds.RIGHT_BRACE
    )  # the open initializer lists: a `;` ends the statement even within them
    depth = lists
    semicolons = 3 if tokens[start].kind == kinds.FOR and tokens[start + 1].kind != kinds.LEFT_PAREN else 1
    while tokens[at].kind != kinds.END:
        kind, following = tokens[at].kind, tokens[at + 1].kind
        if kind == kinds.RIGHT_BRACE and depth == 0:
            return at if outer >= 0 else at + 1
        at += 1
        depth += int(kind == kinds.LEFT_BRACE) - int(kind == kinds.RIGHT_BRACE)
        if kind == kinds.SEMICOLON and depth <= lists:
            semicolons -= 1
            if semicolons <= 0 and following != kinds.ELSE:
                break
        elif kind == kinds.RIGHT_BRACE and depth == 0:
            instance = outer < 0 and following == kinds.NAME and not p.starts_line(at)
            if not instance and following not in (kinds.SEMICOLON, kinds.COMMA, kinds.RIGHT_PAREN, kinds.ELSE):
                break
    return at


def _skip(p: Progress, start: int, end: int) -> Edit:
    names = declared_names(p.tokens[start : end + 1], p.openers[start] < 0)
    return Edit(start, end, [Skipped(p.tokens[start], p.tokens[max(start, end - 1)], names)])


def declared_names(tokens: list[Token], top_level: bool) -> list[Token]:
    """The names that broken text may have meant to declare. The last token is the one that follows it."""
    names: list[Token] = []
    visible = [True]  # for each open bracket, whether its names are seen outside, as the members of a block are
    in_value = False
    before = kinds.COMMA if top_level and tokens[1:2] and tokens[1].kind == kinds.LEFT_PAREN else kinds.END
    for index, token in enumerate(tokens[:-1]):
        if token.kind in CLOSER_OF:
            visible.append(visible[-1] and token.kind == kinds.LEFT_BRACE and before == kinds.NAME)
        elif token.kind in CLOSERS and len(visible) > 1:
            visible.pop()
        elif not visible[-1]:
            pass
        elif isinstance(token, Skipped):
            names += token.names
        elif token.kind in (kinds.EQUALS, kinds.COMMA, kinds.SEMICOLON):
            in_value = token.kind == kinds.EQUALS
        elif token.kind == kinds.NAME and not in_value and tokens[index + 1].kind > kinds.LAST_WORD:
            if before <= kinds.STRUCT or before == kinds.RESERVED or before in _BEFORE_DECLARED:
                names.append(token)
        before = token.kind
    return list({name.text: name for name in names}.values())
