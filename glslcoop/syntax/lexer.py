"""From a file's text to tokens, a stretch at a time, so that what `#if` skips is never scanned."""

from __future__ import annotations

import sys

from librt.strings import BytesWriter, write_i64_le

from glslcoop.base.hints import Final, i64
from glslcoop.base.limits import MAX_TOKEN_LENGTH
from glslcoop.base.source import SourceFile, Token, count_up_to
from glslcoop.syntax import kinds
from glslcoop.syntax.tokens import Scan, pack


class Spelling:
    """A kind and a string that the tokens spelt so share, which makes them quick to hash and compare."""

    def __init__(self, kind: i64, text: str, packed: i64 = 0) -> None:
        self.kind = kind
        self.text = text
        self.packed = packed  # of a short word: the classes of its characters, in six bits each


_FIXED: Final = {
    text: Spelling(kind, sys.intern(text)) for kind, texts in kinds.SPELLINGS.items() for text in texts.split()
}
_SINGLES: Final = [_FIXED.get(chr(code)) or Spelling(kinds.INVALID, chr(code)) for code in range(128)]

# The classes of characters. Each digit and each letter has its own, from 1, so those of a word identify it.
_WORD_CHARACTERS: Final = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
_LAST_DIGIT: Final = 10
_LAST_LETTER: Final = 63
_SPACE: Final = 64
_SINGLE: Final = 65
_JOINER: Final = 66  # may be the second character of an operator
_STARTER: Final = 67  # may only be the first
_DOT: Final = 68
_OTHER: Final = 69

# A short word that was met lately is found by its packed number, without making and hashing a string.
_LONGEST_PACKED: Final = 10
_ALL_BUT_ONE_PACKED: Final = (1 << 54) - 1
_RECENT_COUNT: Final = 4093  # a prime
_RECENT: Final = [Spelling(kinds.INVALID, "")] * _RECENT_COUNT


def _character_classes() -> bytes:
    classes = bytearray([_OTHER]) * 256
    for group, members in (
        (_SPACE, b" \t\n\v\f"),
        (_SINGLE, b"()[]{},;:~"),
        (_JOINER, b"=<>+-&|^#"),
        (_STARTER, b"*/%!"),
        (_DOT, b"."),
    ):
        for member in members:
            classes[member] = group
    for number, member in enumerate(_WORD_CHARACTERS, 1):
        classes[member] = number
    return bytes(classes)


_CLASSES: Final = _character_classes()


def _word_kind(text: str) -> i64:
    keyword = _FIXED.get(text)
    if keyword is not None:
        return keyword.kind
    return kinds.NAME if len(text) <= MAX_TOKEN_LENGTH else kinds.INVALID


class Lexer:
    """Works on `code`: the text with its continued lines joined, its comments blanked out, and a final newline."""

    def __init__(self, file: SourceFile) -> None:
        self.file = file
        self.joins: list[int] = []  # where in `code` a backslash and a newline were taken out
        self.open_comment: Token | None = None
        self.code = self._blank_comments(self._join_lines(file.text) + "\n")
        self.classes = self.code.encode("ascii", "replace").translate(_CLASSES)

    def scan(self, start: i64, end: i64) -> Scan:
        """The tokens of `code[start:end]`, which ends where a token or a line does."""
        code, classes, recent, has_joins = self.code, self.classes, _RECENT, len(self.joins) > 0
        data = BytesWriter()
        texts: list[str] = []
        while start < end:
            group: i64 = classes[start]
            stop = start + 1
            if group == _SPACE:
                start = stop
                continue
            if _LAST_DIGIT < group <= _LAST_LETTER:
                packed = group
                following: i64 = classes[stop]
                while following <= _LAST_LETTER:
                    packed = ((packed & _ALL_BUT_ONE_PACKED) << 6) | following
                    stop += 1
                    following = classes[stop]
                if stop - start > _LONGEST_PACKED:
                    text = code[start:stop]
                    kind = _word_kind(text)
                else:
                    spelling = recent[packed % _RECENT_COUNT]
                    if spelling.packed != packed:
                        text = code[start:stop]
                        spelling = recent[packed % _RECENT_COUNT] = Spelling(_word_kind(text), text, packed)
                    kind, text = spelling.kind, spelling.text
            elif group <= _LAST_DIGIT or (group == _DOT and classes[stop] <= _LAST_DIGIT):
                stop = self._number_end(start)
                kind = kinds.NUMBER if stop - start <= MAX_TOKEN_LENGTH else kinds.INVALID
                text = code[start:stop]
            else:
                if group == _SINGLE or (group != _OTHER and classes[stop] != _JOINER):
                    spelling = _SINGLES[ord(code[start])]
                else:
                    spelling = self._irregular(start)
                    stop = start + len(spelling.text)
                kind, text = spelling.kind, spelling.text
            offset = i64(self.offset(start)) if has_joins else start
            write_i64_le(data, pack(kind, len(texts), offset))
            texts.append(text)
            start = stop
        return Scan(self.file, data.getvalue(), texts)

    def skip_space(self, start: i64, end: i64) -> i64:
        classes = self.classes
        while start < end and classes[start] == _SPACE:
            start += 1
        return start

    def word_after(self, position: int) -> str:
        """The word that comes next on the line, if one does."""
        start = stop = self.skip_space(position + 1, self.code.find("\n", position))
        while self.classes[stop] <= _LAST_LETTER:
            stop += 1
        return self.code[start:stop]

    def macro_body_start(self, start: i64, end: i64) -> i64:
        """Past the name and the parameters of the `#define` at `start`."""
        name = self.skip_space(self.skip_space(start + 1, end) + len("define"), end)
        position = name
        while self.classes[position] <= _LAST_LETTER:
            position += 1
        if position == name or self.classes[name] <= _LAST_DIGIT:  # there is no name, which the whole line shows best
            return end
        if self.code[position] != "(":
            return position
        closing = self.code.find(")", position, end)
        return end if closing < 0 else closing + 1

    def offset(self, position: int) -> int:
        """Where in the file's text a position in `code` is."""
        return position + 2 * count_up_to(self.joins, position)

    def _irregular(self, start: i64) -> Spelling:
        """A string, an operator that may be long, or a character that GLSL does not have."""
        code, classes = self.code, self.classes
        character = ord(code[start])
        if character == ord('"'):
            stop = _string_end(code, start)
            if code[stop] == '"':
                return Spelling(kinds.STRING, code[start : stop + 1])
            return Spelling(kinds.INVALID, code[start:stop])
        if character > 127:
            stop = start + 1
            while ord(code[stop]) > 127:
                stop += 1
            return Spelling(kinds.INVALID, code[start:stop])
        spelling = _SINGLES[character]
        stop = start + 1
        while classes[stop] == _JOINER:  # every start of an operator is an operator
            stop += 1
            longer = _FIXED.get(code[start:stop])
            if longer is None:
                break
            spelling = longer
        return spelling

    def _number_end(self, start: i64) -> i64:
        """Letters run on, for the checker to judge, but `1.0.xx` is a swizzle and `0xe+1` a sum."""
        code, classes = self.code, self.classes
        stop = start
        while classes[stop] <= _LAST_DIGIT:
            stop += 1
        if classes[stop] == _DOT:
            stop += 1
        while classes[stop] <= _LAST_LETTER:
            stop += 1
        if classes[stop] == _JOINER and code[stop - 1 : stop + 1] in ("e+", "e-", "E+", "E-"):
            if code[start + 1] not in "xX" and classes[stop + 1] <= _LAST_DIGIT:
                stop += 1
                while classes[stop] <= _LAST_LETTER:
                    stop += 1
        return stop

    def _join_lines(self, text: str) -> str:
        if "\\" not in text:
            return text
        # In GBK and its relatives a backslash can be the second byte of a character.
        double_byte = "\ufffd" in text
        parts = text.split("\\\n")
        length = 0
        for index in range(len(parts) - 1):
            if double_byte and not parts[index][-1:].isascii():
                parts[index] += " \n"
                length += len(parts[index])
            else:
                length += len(parts[index])
                self.joins.append(length)
        return "".join(parts)

    def _blank_comments(self, text: str) -> str:
        """A comment is white space, even where it spans lines, so it neither ends a directive nor holds one."""
        parts = []
        copied = 0
        quote = text.find('"')
        slash = text.find("/")
        while slash >= 0:
            if 0 <= quote < slash:
                stop = _string_end(text, quote) + 1
            elif text[slash + 1] in "/*":
                stop = text.find("\n", slash) if text[slash + 1] == "/" else text.find("*/", slash + 2) + 2
                if stop < slash + 2:
                    self.open_comment = Token(kinds.INVALID, "/*", self.file, self.offset(slash))
                    stop = len(text) - 1
                parts.append(text[copied:slash])
                parts.append(" " * (stop - slash))
                copied = stop
            else:
                stop = slash + 1
            if 0 <= quote < stop:
                quote = text.find('"', stop)
            if slash < stop:
                slash = text.find("/", stop)
        parts.append(text[copied:])
        return "".join(parts)


def _string_end(code: str, start: int) -> int:
    """Where the closing quote is, or else the end of the line."""
    stop = start + 1
    while (character := ord(code[stop])) != ord('"') and character != ord("\n"):
        stop += 2 if character == ord("\\") and code[stop + 1] != "\n" else 1
    return stop


def adjacent(left: Token, right: Token) -> bool:
    """Whether two tokens were written with no space between them."""
    if left.file is not right.file or right.offset < left.offset:
        return False
    gap = right.offset - left.offset - len(left.text)
    return gap == 0 or (0 < gap <= 16 and left.file.text[left.offset : right.offset].replace("\\\n", "") == left.text)


def spell(tokens: list[Token]) -> str:
    """The tokens on one line, with a space wherever one was written."""
    parts: list[str] = []
    for index, token in enumerate(tokens):
        parts.append(" " + token.text if index and not adjacent(tokens[index - 1], token) else token.text)
    return "".join(parts)


def kind_of(text: str) -> int:
    """The kind of the token that `text` spells, or `INVALID` if it is not exactly one."""
    if text in _FIXED:
        return _FIXED[text].kind
    if text.isascii() and text.isidentifier():
        return kinds.NAME
    lexer = Lexer(SourceFile("", text))
    scan = lexer.scan(0, len(lexer.code))
    return scan.kind(0) if scan.texts[:1] == [text] else kinds.INVALID
