"""Source files, tokens and spans, and the map from them to the lines that a user sees."""

from __future__ import annotations

from glslcoop.base.hints import i32


class SourceFile:
    """Text whose lines end in `\\n`. Compilations share files and their tokens, so neither ever changes."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = text
        self._line_starts: list[int] = []
        self._contains: dict[str, bool] = {}

    def contains(self, part: str) -> bool:
        if part not in self._contains:
            self._contains[part] = part in self.text
        return self._contains[part]

    def line_starts(self) -> list[int]:
        if not self._line_starts:
            starts = [0]
            while (end := self.text.find("\n", starts[-1])) >= 0:
                starts.append(end + 1)
            self._line_starts = starts
        return self._line_starts

    def line_at(self, offset: int) -> int:
        """The number of the line that holds `offset`, from 1 and whatever `#line` says."""
        return count_up_to(self.line_starts(), offset)

    def line_text(self, line: int) -> str:
        starts = self.line_starts()
        return self.text[starts[line - 1] : starts[line] - 1 if line < len(starts) else len(self.text)]


class Span:
    """The tokens from `first` to `last`, both included. Most spans make those objects only when they are asked."""

    @property
    def first(self) -> Token:
        raise NotImplementedError

    @property
    def last(self) -> Token:
        raise NotImplementedError

    @property
    def first_text(self) -> str:
        return self.first.text


class Token(Span):
    def __init__(self, kind: int, text: str, origin: SourceFile | Expansion, offset: int) -> None:
        self.kind: i32 = kind
        self.offset: i32 = offset
        self.text = text
        self.origin = origin  # its file, or the macro use that copied it out of a definition

    @property
    def first(self) -> Token:
        return self

    @property
    def last(self) -> Token:
        return self

    @property
    def file(self) -> SourceFile:
        return self.origin.file if isinstance(self.origin, Expansion) else self.origin

    def with_kind(self, kind: int) -> Token:
        return Token(kind, self.text, self.origin, self.offset)


class Between(Span):
    def __init__(self, opening: Token, closing: Token) -> None:
        self.opening = opening
        self.closing = closing

    @property
    def first(self) -> Token:
        return self.opening

    @property
    def last(self) -> Token:
        return self.closing


class Expansion(Between):
    """One use of a macro, from its name to its closing parenthesis."""

    def __init__(self, name: Token, file: SourceFile) -> None:
        super().__init__(name, name)
        self.file = file  # that defines the macro


class Numbering:
    """The `#line` directives of one file: at each of the offsets `starts`, a line has a new number and file name."""

    def __init__(self, name: str) -> None:
        self.starts = [0]
        self.numbers = [1]
        self.names = [name]


class SourceMap:
    """What one compilation knows about its files: who included them, and how `#line` renumbered them."""

    def __init__(self) -> None:
        self.included_at: dict[SourceFile, Span] = {}
        self.numberings: dict[SourceFile, Numbering] = {}

    def renumber(self, file: SourceFile, start: int, number: int, name: str | None) -> None:
        """Give `number` to the line that starts at the offset `start`."""
        if file not in self.numberings:
            self.numberings[file] = Numbering(file.name)
        numbering = self.numberings[file]
        if start > numbering.starts[-1]:  # a file included twice keeps its first numbering
            numbering.starts.append(start)
            numbering.numbers.append(number)
            numbering.names.append(numbering.names[-1] if name is None else name)

    def locate(self, token: Token) -> tuple[str, int, int]:
        """The file name, line and column where the user wrote `token`, or the macro that it came from."""
        token = written_first(token)
        return self.position(token.file, token.offset)

    def position(self, file: SourceFile, offset: int) -> tuple[str, int, int]:
        line = file.line_at(offset)
        column = offset - file.line_starts()[line - 1] + 1
        numbering = self.numberings.get(file)
        if numbering is None:
            return file.name, line, column
        entry = count_up_to(numbering.starts, offset) - 1
        return numbering.names[entry], numbering.numbers[entry] + line - file.line_at(numbering.starts[entry]), column


def written_first(token: Token) -> Token:
    """`token`, or the name of the outermost macro use that gave it."""
    while isinstance(token.origin, Expansion):
        token = token.origin.first
    return token


def written_last(token: Token) -> Token:
    """`token`, or the end of the outermost macro use that gave it."""
    while isinstance(token.origin, Expansion):
        token = token.origin.last
    return token


def count_up_to(ascending: list[int], bound: int) -> int:
    """How many items are at most `bound`: `bisect_right`, without the time that its import takes."""
    low, high = 0, len(ascending)
    while low < high:
        middle = (low + high) >> 1
        if ascending[middle] <= bound:
            low = middle + 1
        else:
            high = middle
    return low
