"""Small edits that may undo a syntax error: those for well-known mistakes, with their own words, and plain guesses."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.source import Between, Token
from glslcoop.syntax import kinds
from glslcoop.syntax.recovery.progress import BOUNDARIES, CLOSERS, OPERANDS, Edit, Progress

_WINDOW: Final = 12  # how many tokens before an error a guess may be made
_HEADER_LINES: Final = 4  # that may come before a missing `{`
# What a guess may put in. The name is one that no shader can declare, and is not known as a type or as a value.
_GUESSES: Final = [
    (kinds.NAME, ""),
    *[(kind, kinds.SPELLINGS[kind].split()[0]) for kind in range(kinds.LEFT_PAREN, kinds.COMPOUND_ASSIGN)],
    (kinds.ADDITIVE, "+"),
    (kinds.LESS, "<"),
    (kinds.GREATER, ">"),
    (kinds.QUALIFIER, "uniform"),
    (kinds.LAYOUT, "layout"),
    (kinds.STRUCT, "struct"),
    (kinds.IF, "if"),
    (kinds.FOR, "for"),
    (kinds.CASE, "case"),
    (kinds.FAMILY, "coopmat"),
]
_UNSIGNED: Final = {"int": "uint", "char": "uint8_t", "short": "uint16_t", "long": "uint64_t"}


def known_mistakes(p: Progress, at: int, start: int) -> list[Edit]:
    """For an error at `at`, in the statement from `start`. The likeliest come first."""
    return _unsigned(p, at) + _by_indentation(p, at, start) + _near(p, at, start)


def guesses(p: Progress, at: int) -> list[Edit]:
    """Every way to drop, change or add one token near the error, or where the brackets look wrong."""
    places = list(range(at, max(at - _WINDOW, -1), -1))
    if p.unclosed_braces():
        places += _stray_braces(p, at) + _dedented(p, at)
    opener = p.openers[at]
    if opener >= 0:  # one that ends a line, with nothing indented after it, is the first suspect
        is_idle = p.starts_line(opener + 1) and p.indent(opener + 1) <= p.indent(opener)
        places.insert(0 if is_idle and p.tokens[opener].kind != kinds.LEFT_BRACE else len(places), opener)
    edits = []
    for index in places:
        token, stack = p.tokens[index], p.stacks[index]
        fitting = [Token(kind, text, token.origin, token.offset) for kind, text in _GUESSES if stack.takes(kind)]
        if index > 0 and p.unclosed_braces():
            brace = kinds.RIGHT_BRACE if p.unclosed_braces() > 0 else kinds.LEFT_BRACE
            edits.append(_expected_after(p, index, brace))
        if token.kind != kinds.END:
            edits.append(Edit(index, index + 1, []))
            edits += [Edit(index, index + 1, [each]) for each in fitting if each.kind != token.kind]
        edits += [Edit(index, index, [each]) for each in fitting]
    return edits


def _unsigned(p: Progress, at: int) -> list[Edit]:
    """The type that a C programmer means, so that the uses of what is declared are judged by it."""
    token = p.tokens[at]
    if token.text != "unsigned":
        return []
    end = at + 2 if p.tokens[at + 1].text in _UNSIGNED else at + 1
    meant = _UNSIGNED.get(p.tokens[end - 1].text, "uint")
    edit = Edit(at, end, [Token(kinds.NAME, meant, token.origin, token.offset)])
    report = edit.saying(token, "`unsigned` is a reserved word").report
    assert report is not None
    report.help(f"the unsigned integer is `{meant}`").fix(Between(token, p.tokens[end - 1]), meant)
    return [edit]


def _near(p: Progress, at: int, start: int) -> list[Edit]:
    token, stack = p.tokens[at], p.stacks[at]
    following = p.tokens[min(at + 1, len(p.tokens) - 1)]
    edits: list[Edit] = []
    if token.kind in (kinds.INVALID, kinds.HASH, kinds.PASTE, kinds.BAD_EXPRESSION):
        splits_name = at > start and p.tokens[at - 1].kind == following.kind == kinds.NAME
        return [] if splits_name else [p.retag(at, kinds.BAD_EXPRESSION), Edit(at, at + 1, [])]
    if token.kind <= kinds.LAST_WORD and not stack.takes(kinds.NUMBER) and not stack.takes(kinds.STRUCT):
        what = "a reserved word" if token.kind == kinds.RESERVED else "a keyword"
        edits.append(p.retag(at, kinds.NAME).saying(token, f"`{token.text}` is {what}, and cannot be a name"))
    if at > start:
        # `float sample;` declares a name, but a keyword that starts a line starts a statement.
        semicolons = _missing_semicolons(p, at)
        edits = semicolons + edits if p.starts_line(at) else edits + semicolons
    edits += _missing_closers(p, at, start)
    if token.kind == kinds.RESERVED:
        if following.kind <= kinds.LAST_WORD and p.tokens[at + 2].kind <= kinds.LAST_WORD:
            edits.append(Edit(at, at + 1, []))  # `static int a`
    elif token.kind in CLOSERS or token.kind in (kinds.COMMA, kinds.SEMICOLON, kinds.LEFT_BRACE, kinds.ELSE):
        if at > start:
            edits.append(p.insert(at, [kinds.BAD_EXPRESSION]))
        edits.append(Edit(at, at + 1, []))
        if token.kind in CLOSERS and p.innermost_closer(at) != token.kind:
            opener = p.openers[at]
            if opener < 0 or token.kind != kinds.RIGHT_BRACE:
                edits[-1].saying(token, f"this `{token.text}` closes nothing")
    if at > start:
        edits.append(_expected_after(p, at, kinds.COLON))
        if p.openers[at] < 0:
            edits.append(_expected_after(p, at, kinds.LEFT_BRACE))
    return edits


def _missing_semicolons(p: Progress, at: int) -> list[Edit]:
    edits = []
    # After `struct S {...}`, the type that starts the next line is first taken for a variable.
    if at > 1 and p.starts_line(at - 1) and not p.starts_line(at):
        edits.append(_expected_after(p, at - 1, kinds.SEMICOLON))
    # Within a line, `int a b` and `(float) a` are other mistakes.
    doubtful = p.tokens[at].kind in OPERANDS and (p.tokens[at - 1].kind == kinds.NAME or p.is_cast(at))
    if p.starts_line(at) or not doubtful:
        edits.append(_expected_after(p, at, kinds.SEMICOLON))
    return edits


def _missing_closers(p: Progress, at: int, start: int) -> list[Edit]:
    edits: list[Edit] = []
    if p.openers[at] < 0:
        return edits
    if p.tokens[at].kind in (kinds.RIGHT_PAREN, kinds.RIGHT_BRACKET) and p.openers[at] >= start:
        edits.append(_unclosed(p, p.retag(at, p.innermost_closer(at)), at))
    closers = p.closers(at, start - 1 if p.tokens[start - 1].kind == kinds.LEFT_PAREN else start)
    for count in sorted({1, len(closers)}) if closers else []:
        edits.insert(0, _unclosed(p, p.insert(at, closers[:count]), at))
    if closers and p.starts_line(at):
        edits.append(_unclosed(p, p.insert(at, [*closers, kinds.SEMICOLON]), at))
    if p.tokens[at].kind == kinds.SEMICOLON and at == start and p.unclosed_braces() > 0:  # after the last member
        edits.append(_unclosed(p, p.insert(at, [kinds.RIGHT_BRACE]), at))
    # The file ends, or a function's definition starts, where braces are still open.
    kind, before = p.tokens[at].kind, p.tokens[at - 1].kind
    defines = kind == kinds.LEFT_PAREN or (kind == kinds.LEFT_BRACE and before == kinds.RIGHT_PAREN)
    if (defines or kind == kinds.END) and p.openers[start] >= 0:
        braces = p.closers(start, 0)
        edits.append(_unclosed(p, p.insert(start, braces), start))
        edits.append(_unclosed(p, p.insert(start, [*braces, kinds.SEMICOLON]), start))
    return edits


def _unclosed(p: Progress, edit: Edit, at: int) -> Edit:
    opener, previous = p.tokens[_likely_unclosed(p, at)], p.tokens[at - 1]
    message = f"expected `{kinds.SPELLINGS[p.innermost_closer(at)]}` after `{previous.text}`"
    return edit.saying(previous, message, opener, f"to close this `{opener.text}`")


def _likely_unclosed(p: Progress, at: int) -> int:
    """The innermost open bracket, unless indentation shows that a later brace took its `}`."""
    opener = p.openers[at]
    if p.tokens[opener].kind == kinds.LEFT_BRACE:
        for index in range(opener, at):
            if p.tokens[index].kind == kinds.RIGHT_BRACE and p.starts_line(index):
                if p.indent(index) < p.indent(p.openers[index]):
                    return p.openers[index]
    return opener


def _expected_after(p: Progress, at: int, kind: int) -> Edit:
    previous, missing = p.tokens[at - 1], kinds.SPELLINGS[kind]
    edit = p.insert(at, [kind]).saying(previous, f"expected `{missing}` after `{previous.text}`")
    edit.is_sure = kind == kinds.SEMICOLON and p.starts_line(at)
    if edit.is_sure and edit.report is not None:
        edit.report.fix(previous, previous.text + missing)
    return edit


# The parser notices a wrong brace far from where it is, but the indentation shows the place.


def _by_indentation(p: Progress, at: int, start: int) -> list[Edit]:
    edits: list[Edit] = []
    if p.unclosed_braces() == 0 or p.effort_left < 0:
        return edits
    for index in range(_item_start(p, at), at + 1):
        opener = p.openers[index]
        if p.tokens[index].kind != kinds.RIGHT_BRACE or opener < 0:
            continue
        if not p.starts_line(index):
            continue
        if p.unclosed_braces() < 0 and p.indent(index) > _header_indent(p, opener):
            edits += _missing_opener(p, index)
        elif p.unclosed_braces() > 0 and p.indent(index) < _header_indent(p, opener):
            edits += _missing_closer(p, opener, index)
        if edits:
            break
    for index in _dedented(p, at):
        opener = p.openers[index]
        if p.tokens[index - 1].kind in BOUNDARIES and p.indent(opener + 1) > p.indent(index):
            edits.append(_closing_brace(p, opener, index))
    if p.unclosed_braces() < 0 and p.openers[start] < 0 and start > 0 and p.tokens[start - 1].kind == kinds.RIGHT_BRACE:
        edit = Edit(start - 1, start, [])
        message = "this statement is outside any function"
        if p.tokens[start].kind != kinds.RIGHT_BRACE:
            edits.append(edit.saying(p.tokens[start], message, p.tokens[start - 1], "this `}` ended one"))
    return edits


def _item_start(p: Progress, at: int) -> int:
    """The first `{` of the function or block that holds `at`, or else of the last one before it."""
    while at > 0 and (p.tokens[at].kind != kinds.LEFT_BRACE or p.openers[at] >= 0):
        p.effort_left -= 1
        at -= 1
    return at


def _header_indent(p: Progress, opener: int) -> int:
    """That of a brace's line, or of the first line of the condition or parameters before it."""
    after_parenthesis = opener > 0 and p.tokens[opener - 1].kind == kinds.RIGHT_PAREN and not p.starts_line(opener)
    return p.indent(p.openers[opener - 1] if after_parenthesis else opener)


def _missing_opener(p: Progress, closer: int) -> list[Edit]:
    """A `{` after the last line before `closer` that is indented as it is, or after one that continues that line."""
    starts = [index for index in range(p.openers[closer] + 1, closer + 1) if p.starts_line(index)]
    level = p.indent(closer)
    for line in range(len(starts) - 2, -1, -1):
        if p.indent(starts[line]) <= level:
            ends = starts[line + 1 : line + 1 + _HEADER_LINES]
            headers = [end for end in ends if p.tokens[end - 1].kind in (kinds.RIGHT_PAREN, kinds.ELSE, kinds.DO)]
            return [_expected_after(p, end, kinds.LEFT_BRACE) for end in headers]
    return []


def _missing_closer(p: Progress, opener: int, closer: int) -> list[Edit]:
    """A `}` before the first line after `opener` that is indented no further than its header."""
    if not p.starts_line(opener + 1):
        return []
    level = _header_indent(p, opener)
    for index in range(opener + 2, closer + 1):
        if p.openers[index] == opener and p.starts_line(index) and p.indent(index) <= level:
            return [_closing_brace(p, opener, index)]
    return []


def _closing_brace(p: Progress, opener: int, at: int) -> Edit:
    previous, edit = p.tokens[at - 1], p.insert(at, [kinds.RIGHT_BRACE])
    return edit.saying(previous, f"expected `}}` after `{previous.text}`", p.tokens[opener], "to close this `{`")


def _stray_braces(p: Progress, at: int) -> list[int]:
    """Those of the kind that is in surplus, where they stand within a line and do not pair up within it."""
    strays = []
    for index in range(at - 1, _item_start(p, at) - 1, -1):
        kind = p.tokens[index].kind
        if p.unclosed_braces() > 0:
            if kind == kinds.LEFT_BRACE and not p.starts_line(index + 1):
                strays.append(index)
        elif kind == kinds.RIGHT_BRACE and (not p.starts_line(index) or p.indent(index) != p.indent(p.openers[index])):
            strays.append(index)
    return strays[:_WINDOW]


def _dedented(p: Progress, at: int) -> list[int]:
    """For each open brace, the first line within it that is not indented: its `}` may belong there."""
    found = []
    opener = p.openers[at]
    while opener >= 0 and p.unclosed_braces() > 0:
        level = _header_indent(p, opener)
        for index in range(opener + 1, at):
            if p.openers[index] == opener and p.starts_line(index) and p.indent(index) <= level:
                found.append(index)
                break
        opener = p.openers[opener]
    return found
