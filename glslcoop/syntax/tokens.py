"""Tokens as integers in arrays, because an object for each would take a fifth of a compilation's time.

An array is `bytes`, with `SIZE` of them for each token. A token's low half has its kind, and its index in the `Scan`
that read it. In that scan the high half is its offset in the file. In a `Stream`, and on its way there, the high half
is the number of its *origin*: the scan together with the file or the macro use that gave it. A `Token` object is made
only where somebody asks for one, as a message does.
"""

from __future__ import annotations

from librt.strings import BytesWriter, read_i64_le, write_i64_le

from glslcoop.base.hints import Final, i32, i64
from glslcoop.base.source import Expansion, SourceFile, Span, Token

SIZE: Final = 8
KIND: Final = 0x3F
SPENT: Final = 0x40  # a name that was met while its macro was being expanded, and so stays as it is for good
_INDEX_SHIFT: Final = 7
_HIGH_SHIFT: Final = 32
_LOW_HALF: Final = 0xFFFFFFFF

NOWHERE: Final = SourceFile("<built-in>", "")


def pack(kind: i64, index: i64, offset: i64) -> i64:
    """A token of a scan."""
    return kind | (index << _INDEX_SHIFT) | (offset << _HIGH_SHIFT)


def from_origin(token: i64, origin: i64) -> i64:
    """A token of a scan, as it stands in a stream."""
    return (token & _LOW_HALF) | (origin << _HIGH_SHIFT)


def with_kind(token: i64, kind: i64) -> i64:
    return (token & ~KIND) | kind


class Scan:
    """The tokens of a stretch of one file. Compilations share scans, so they never change."""

    def __init__(self, file: SourceFile, data: bytes, texts: list[str], given: list[Token] | None = None) -> None:
        self.file = file
        self.data = data
        self.texts = texts
        self.given = given  # if the scan was made from objects

    def kind(self, index: i64) -> i64:
        return read_i64_le(self.data, index * SIZE) & KIND

    def token(self, index: i64, origin: SourceFile | Expansion | None = None) -> Token:
        if self.given is not None:
            return self.given[index]
        token = read_i64_le(self.data, index * SIZE)
        return Token(token & KIND, self.texts[index], origin or self.file, token >> _HIGH_SHIFT)

    def tokens(self) -> list[Token]:
        return [self.token(index) for index in range(len(self.texts))]


def scan_of(tokens: list[Token]) -> Scan:
    data = BytesWriter()
    for index, token in enumerate(tokens):
        write_i64_le(data, pack(i64(token.kind), index, 0))
    return Scan(NOWHERE, data.getvalue(), [token.text for token in tokens], tokens)


class Stream:
    """The tokens of one compilation, and the origins that they and those in its macros refer to."""

    def __init__(self) -> None:
        self.data = b""
        self._scans: list[Scan] = []
        self._origins: list[SourceFile | Expansion] = []
        self._made: dict[int, Token] = {}

    def add_origin(self, scan: Scan, origin: SourceFile | Expansion) -> i64:
        self._scans.append(scan)
        self._origins.append(origin)
        return len(self._scans) - 1

    def adopt(self, token: Token) -> i64:
        """The integer for a token that no file has."""
        return from_origin(i64(token.kind), self.add_origin(scan_of([token]), NOWHERE))

    def put_aside(self, token: Token) -> i32:
        """A position past the end, for a token that a repair has taken out."""
        position = i32(len(self.data) // SIZE + len(self._made))
        self._made[position] = token
        return position

    def text_of(self, token: i64) -> str:
        return self._scans[token >> _HIGH_SHIFT].texts[(token & _LOW_HALF) >> _INDEX_SHIFT]

    def unpack(self, token: i64) -> Token:
        origin = token >> _HIGH_SHIFT
        made = self._scans[origin].token((token & _LOW_HALF) >> _INDEX_SHIFT, self._origins[origin])
        return made if i64(made.kind) == token & KIND else made.with_kind(token & KIND)

    def unpack_all(self, data: bytes) -> list[Token]:
        return [self.unpack(read_i64_le(data, at)) for at in range(0, len(data), SIZE)]

    def tokens(self) -> list[Token]:
        return self.unpack_all(self.data)

    def kind_at(self, position: i32) -> i64:
        return read_i64_le(self.data, i64(position) * SIZE) & KIND

    def text_at(self, position: i32) -> str:
        at = i64(position) * SIZE
        return self.text_of(read_i64_le(self.data, at)) if at < len(self.data) else self._made[position].text

    def token_at(self, position: i32) -> Token:
        """The same object each time."""
        token = self._made.get(position)
        if token is None:
            token = self._made[position] = self.unpack(read_i64_le(self.data, i64(position) * SIZE))
        return token


def stream_of(tokens: list[Token]) -> Stream:
    stream, scan = Stream(), scan_of(tokens)
    stream.add_origin(scan, NOWHERE)
    stream.data = scan.data
    return stream


class Range(Span):
    """The tokens of a stream from the position `start` to `end`, both included."""

    def __init__(self, stream: Stream, start: i32, end: i32) -> None:
        self.stream = stream
        self.start = start
        self.end = end

    @property
    def first(self) -> Token:
        return self.stream.token_at(self.start)

    @property
    def last(self) -> Token:
        return self.stream.token_at(self.end)

    @property
    def first_text(self) -> str:
        return self.stream.text_at(self.start)
