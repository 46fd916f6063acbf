"""Instructions as words, and words as bytes."""

from __future__ import annotations

from librt.strings import BytesWriter, write_u32_le

from glslcoop.base.hints import Final, i64, u32

MAX_WORDS: Final = 0xFFFF  # of one instruction


class TooLargeError(Exception):
    """The program passes one of SPIR-V's limits that only its code shows."""


class Section:
    """A run of instructions. Words go straight into bytes, since each `int` in a list would be an allocation."""

    def __init__(self) -> None:
        self._writer = BytesWriter()

    def begin(self, opcode: i64, length: i64) -> None:
        """Starts an instruction. The caller must `add` its `length` operands."""
        if length >= MAX_WORDS:
            raise TooLargeError(f"this needs an instruction of more than {MAX_WORDS} words, which SPIR-V cannot hold")
        self.add(((length + 1) << 16) | opcode)

    def add(self, word: i64) -> None:
        write_u32_le(self._writer, u32(word))

    def write(self, opcode: int, operands: list[int]) -> None:
        self.begin(opcode, len(operands))
        for word in operands:
            self.add(word)

    def add_name(self, name: str) -> None:
        """An identifier, which is ASCII. It takes `name_length(name)` operands."""
        self._writer.write(name.encode())
        for _ in range(4 - len(name) % 4):
            self._writer.append(0)

    def data(self) -> bytes:
        return self._writer.getvalue()


def name_length(name: str) -> i64:
    return len(name) // 4 + 1


def string_words(text: str) -> list[int]:
    data = text.replace("\0", " ").encode("utf-8", "replace") + b"\0\0\0\0"
    return [
        data[i] | (data[i + 1] << 8) | (data[i + 2] << 16) | (data[i + 3] << 24) for i in range(0, len(data) - 3, 4)
    ]
