"""`// glslcoop: allow(NAME, ...)`, which turns warnings off for one line: its own or, if it stands alone, the next.

The compiler and the checks of modules all ask here, with the text of the lines. The lexer knows nothing of it.
"""

from __future__ import annotations

from glslcoop.base.hints import Final

MARK: Final = "glslcoop:"
_OPENERS: Final = ("//", "/*")


def comment_for(name: str) -> str:
    return f"// {MARK} allow({name})"


def is_allowed(name: str, line: str, line_before: str) -> bool:
    names = named_in(line)
    if line_before.lstrip().startswith(_OPENERS):
        names += named_in(line_before)
    return name in [each for each, _ in names]


def named_in(line: str) -> list[tuple[str, int]]:
    """The names in a line's allowances, each with its offset."""
    found = []
    start = line.find(MARK)
    while start >= 0:
        rest = line[start + len(MARK) :].lstrip()
        is_comment = any(opener in line[:start] for opener in _OPENERS)
        if is_comment and rest.startswith("allow") and rest.removeprefix("allow").lstrip().startswith("("):
            offset = line.index("(", start) + 1
            for part in line[offset:].partition(")")[0].split(","):
                found.append((part.strip(), offset + len(part) - len(part.lstrip())))
                offset += len(part) + 1
        start = line.find(MARK, start + 1)
    return found
