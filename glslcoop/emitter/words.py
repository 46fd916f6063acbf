"""Instructions as words, and words as bytes."""

from __future__ import annotations

from glslcoop.base.hints import Final, i64

MAX_WORDS: Final = 0xFFFF  # of one instruction
_FIRST_BYTES: Final = 256
_LATER_BYTES: Final = 2048


class TooLargeError(Exception):
    """The program passes one of SPIR-V's limits that only its code shows."""


class Section:
    """A run of instructions. Words go straight into bytes, since each `int` in a list would be an allocation."""

    def __init__(self) -> None:
        self._full: list[bytearray] = []  # growing one array would copy it again and again
        self._data = bytearray(_FIRST_BYTES)
        self._room: i64 = _FIRST_BYTES
        self._end: i64 = 0

    def begin(self, opcode: int, length: i64) -> None:
        """Starts an instruction. The caller must `add` its `length` operands."""
        if length >= MAX_WORDS:
            raise TooLargeError(f"this needs an instruction of more than {MAX_WORDS} words, which SPIR-V cannot hold")
        if self._end + 4 * (length + 1) > self._room:
            self._full.append(self._data[: self._end])
            self._room = max(4 * (length + 1), _LATER_BYTES)
            self._data, self._end = bytearray(self._room), 0
        self.add(opcode)
        self._data[self._end - 2] = (length + 1) & 0xFF
        if length >= 0xFF:
            self._data[self._end - 1] = (length + 1) >> 8

    def add(self, word: i64) -> None:
        data, end = self._data, self._end
        self._end = end + 4
        data[end] = word & 0xFF
        if word >> 8:  # most bytes stay zero
            data[end + 1] = (word >> 8) & 0xFF
            if word >> 16:
                data[end + 2] = (word >> 16) & 0xFF
                data[end + 3] = word >> 24  # refused if the word is negative or too large

    def write(self, opcode: int, operands: list[int]) -> None:
        self.begin(opcode, len(operands))
        for word in operands:
            self.add(word)

    def add_name(self, name: str) -> None:
        """An identifier, which is ASCII. It takes `name_length(name)` operands."""
        data, end = self._data, self._end
        for index in range(len(name)):
            data[end + index] = ord(name[index])
        self._end = end + 4 * name_length(name)

    def parts(self) -> list[bytearray]:
        return [*self._full, self._data[: self._end]]


def name_length(name: str) -> i64:
    return len(name) // 4 + 1


def string_words(text: str) -> list[int]:
    data = text.replace("\0", " ").encode("utf-8", "replace") + b"\0\0\0\0"
    return [
        data[i] | (data[i + 1] << 8) | (data[i + 2] << 16) | (data[i + 3] << 24) for i in range(0, len(data) - 3, 4)
    ]
