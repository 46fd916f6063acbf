"""Instructions as words, and words as bytes."""

from __future__ import annotations

from librt.strings import BytesWriter, read_u32_le, write_u32_le

from glslcoop.base.hints import Final, i64, u32

MAX_WORDS: Final = 0xFFFF  # of one instruction
_ENDINGS: Final = [bytes(4 - length) for length in range(4)]  # the zeros that end a string and fill its last word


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
        if word >> 32:  # compiled, `u32` would drop the high bits in silence
            raise ValueError("a word is negative or has over 32 bits")
        write_u32_le(self._writer, u32(word))

    def write(self, opcode: int, operands: list[int]) -> None:
        self.begin(opcode, len(operands))
        for word in operands:
            self.add(word)

    def write_text(self, opcode: int, operands: list[int], text: str) -> None:
        """An instruction that ends in a string."""
        data = _encoded(text)
        self.begin(opcode, len(operands) + len(data) // 4 + 1)
        for word in operands:
            self.add(word)
        self._writer.write(data)
        self._writer.write(_ENDINGS[len(data) % 4])

    def data(self) -> bytes:
        return self._writer.getvalue()


def _encoded(text: str) -> bytes:
    text = text.replace("\0", " ")
    return text.encode() if text.isascii() else text.encode("utf-8", "replace")  # compiled, the first is far quicker


def string_words(text: str) -> list[int]:
    data = _encoded(text)
    data += _ENDINGS[len(data) % 4]
    return [read_u32_le(data, at) for at in range(0, len(data), 4)]
