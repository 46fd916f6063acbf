"""From the bytes of a module to its instructions, with each operand told apart by the grammar."""

from __future__ import annotations

import struct

from glslcoop.base.hints import Container, Final, i64
from glslcoop.spec import grammar, op
from glslcoop.spec.tables import MASKS, TABLES

MAGIC: Final = 0x07230203
_HEADER_WORDS: Final = 5
_PAIRS: Final = {
    "PairLiteralIntegerIdRef": ["LiteralContextDependentNumber", "IdRef"],
    "PairIdRefLiteralInteger": ["IdRef", "LiteralInteger"],
    "PairIdRefIdRef": ["IdRef", "IdRef"],
}


class SpirvError(ValueError):
    """The bytes are not a well-formed SPIR-V module."""


class Operand:
    """Instructions share operands, so one never changes."""

    def __init__(self, kind: str, value: int, text: str = "") -> None:
        self.kind = kind  # as the grammar names it: IdRef, LiteralString, StorageClass...
        self.value = value  # a number that takes two words is one value
        self.text = text  # of a LiteralString
        self.is_id = kind.startswith("Id")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Operand) and (self.kind, self.value, self.text) == (
            other.kind,
            other.value,
            other.text,
        )

    def __hash__(self) -> int:
        return hash(self.value)

    def __repr__(self) -> str:
        return f"Operand({self.kind!r}, {self.value}, {self.text!r})"

    @property
    def name(self) -> str:
        """Of the enumerant that the operand is."""
        entry = grammar.by_value(self.kind, self.value)
        return entry.name if entry else str(self.value)

    @property
    def bits(self) -> list[Operand]:
        """The enumerants in a mask."""
        return [Operand(self.kind, 1 << bit) for bit in range(32) if (self.value >> bit) & 1]


class Instruction:
    def __init__(self, opcode: int, name: str, type: int, result: int, operands: list[Operand]) -> None:
        self.opcode = opcode
        self.name = name  # without `Op`
        self.type = type  # 0 if it has no result type
        self.result = result  # 0 if it has no result
        self.operands = operands

    def __repr__(self) -> str:
        return f"Instruction({self.opcode}, {self.name!r}, {self.type}, {self.result}, {self.operands})"

    @property
    def values(self) -> list[int]:
        return [operand.value for operand in self.operands]


def ids(instruction: Instruction) -> list[int]:
    """The ids among the operands."""
    return [operand.value for operand in instruction.operands if operand.is_id]


def ids_among(instructions: list[Instruction], known: Container[int]) -> set[int]:
    """Those of `known` that are operands of the instructions."""
    return {
        each.value
        for instruction in instructions
        for each in instruction.operands
        if each.is_id and each.value in known
    }


class Module:
    def __init__(self, version: int, generator: int, bound: int) -> None:
        self.version = version
        self.generator = generator
        self.bound = bound
        self.instructions: list[Instruction] = []
        self.definitions: dict[int, Instruction] = {}  # by result id

    def having(self, *opcodes: int) -> list[Instruction]:
        wanted = set(opcodes)
        return [instruction for instruction in self.instructions if instruction.opcode in wanted]

    def extended_set(self, instruction: Instruction) -> str:
        """The name of the set that an `OpExtInst` draws on."""
        imported = self.definitions.get(instruction.operands[0].value)
        return imported.operands[0].text if imported and imported.opcode == op.ExtInstImport else ""

    def extended_name(self, instruction: Instruction) -> str:
        """The name of an `OpExtInst`'s operation; empty if its set is not in the grammar."""
        name = self.extended_set(instruction)
        entry = grammar.by_value(name, instruction.operands[1].value) if "." in name and name in TABLES else None
        return entry.name if entry else ""


def read(binary: object) -> Module:
    try:
        data = memoryview(binary).tobytes()  # type: ignore[arg-type]  # also from an array of words
    except TypeError:
        advice = "a `Shader` has them in `spirv`, and a file must be read first"
        raise SpirvError(f"a module is given as bytes, not as a `{type(binary).__name__}`: {advice}") from None
    if len(data) < 4 * _HEADER_WORDS or len(data) % 4:
        raise SpirvError(f"not a SPIR-V module: {len(data)} bytes are not a header and whole words")
    if data.startswith(MAGIC.to_bytes(4, "big")):
        data = struct.pack(f"<{len(data) // 4}I", *struct.unpack(f">{len(data) // 4}I", data))
    if not data.startswith(MAGIC.to_bytes(4, "little")):
        raise SpirvError("not a SPIR-V module: it does not begin with the magic number")
    decoder = _Decoder(data)
    while decoder.end < len(data) // 4:
        start = decoder.end
        try:
            decoder.instruction()
        except SpirvError as error:
            raise SpirvError(f"damaged SPIR-V: the instruction at word {start} {error}") from None
    return decoder.module


# The ways in which an operand is read.
_WORD: Final = 0
_ID: Final = 1
_RESULT_TYPE: Final = 2
_RESULT: Final = 3
_STRING: Final = 4
_NUMBER: Final = 5
_OPCODE: Final = 6
_ENUMERANT: Final = 7
_MASK: Final = 8
_PAIR: Final = 9
_WAYS: Final = {
    "IdRef": _ID,
    "IdResultType": _RESULT_TYPE,
    "IdResult": _RESULT,
    "LiteralString": _STRING,
    "LiteralContextDependentNumber": _NUMBER,
    "LiteralSpecConstantOpInteger": _OPCODE,
    **dict.fromkeys(TABLES, _ENUMERANT),
    **dict.fromkeys(MASKS, _MASK),
    **dict.fromkeys(_PAIRS, _PAIR),
}


class _Slot:
    """An operand as the grammar describes it, such as `IdRef*`."""

    def __init__(self, text: str) -> None:
        self.kind = text.rstrip("?*")
        self.is_optional = text != self.kind
        self.repeats = text.endswith("*")
        self.way: i64 = _WAYS.get(self.kind, _WORD)
        self.parts = [_Slot(part) for part in _PAIRS.get(self.kind, [])]


class _Form:
    """An opcode or an enumerant, and the operands that follow it."""

    def __init__(self, entry: grammar.Entry) -> None:
        self.name = entry.name
        self.slots = [_Slot(text) for text in entry.operands]


_FORMS: Final[dict[str, dict[int, _Form]]] = {kind: {} for kind in TABLES}


def _form(kind: str, value: int) -> _Form:
    forms = _FORMS[kind]
    form = forms.get(value)
    if form is None:
        entry = grammar.by_value(kind, value)
        if entry is None:
            raise SpirvError(f"has an unknown {'opcode' if kind == 'Op' else kind} {value}")
        form = forms[value] = _Form(entry)
    return form


class _Decoder:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.words: tuple[int, ...] = struct.unpack(f"<{len(data) // 4}I", data)
        self.module = Module(self.words[1], self.words[2], self.words[3])
        self.at: i64 = _HEADER_WORDS
        self.end: i64 = _HEADER_WORDS  # of the instruction
        self.ids: dict[int, Operand] = {}

    def instruction(self) -> None:
        first = self.words[self.at]
        self.end += first >> 16
        if self.end == self.at or self.end > len(self.words):
            raise SpirvError("has an impossible length")
        self.at += 1
        form = _form("Op", first & 0xFFFF)
        decoded = Instruction(first & 0xFFFF, form.name, 0, 0, [])
        self.operands(decoded, form.slots)
        if self.at != self.end:
            raise SpirvError("has too many operands")
        self.module.instructions.append(decoded)
        if decoded.result and self.module.definitions.setdefault(decoded.result, decoded) is not decoded:
            raise SpirvError(f"defines %{decoded.result} again")

    def operands(self, decoded: Instruction, slots: list[_Slot]) -> None:
        for slot in slots:
            if self.at < self.end or not slot.is_optional:
                self.operand(decoded, slot)
                while slot.repeats and self.at < self.end:
                    self.operand(decoded, slot)

    def operand(self, decoded: Instruction, slot: _Slot) -> None:
        way = slot.way
        if way == _ID:
            value = self.word()
            operand = self.ids.get(value)
            if operand is None:
                operand = self.ids[value] = Operand(slot.kind, value)
            decoded.operands.append(operand)
        elif way == _RESULT_TYPE:
            decoded.type = self.id()
        elif way == _RESULT:
            decoded.result = self.id()
        elif way == _STRING:
            decoded.operands.append(Operand(slot.kind, 0, self.string()))
        elif way == _PAIR:
            self.operands(decoded, slot.parts)
        else:
            value = self.word()
            if way == _NUMBER and self.literal_width(decoded) > 32:
                value |= self.word() << 32
            operand = Operand(slot.kind, value)
            decoded.operands.append(operand)
            self.parameters(decoded, operand, way)

    def parameters(self, decoded: Instruction, operand: Operand, way: i64) -> None:
        """The operands that one brings with it."""
        if way == _ENUMERANT:
            self.operands(decoded, _form(operand.kind, operand.value).slots)
        elif way == _MASK and operand.value:
            for bit in operand.bits:
                self.operands(decoded, _form(operand.kind, bit.value).slots)
        elif way == _OPCODE:
            if operand.value == op.SpecConstantOp:
                raise SpirvError("nests OpSpecConstantOp")
            slots = _form("Op", operand.value).slots
            self.operands(decoded, [slot for slot in slots if slot.way != _RESULT_TYPE and slot.way != _RESULT])

    def word(self) -> int:
        if self.at == self.end:
            raise SpirvError("has too few operands")
        self.at += 1
        return self.words[self.at - 1]

    def id(self) -> int:
        id = self.word()
        if id == 0:
            raise SpirvError("has the id 0")
        return id

    def string(self) -> str:
        start = 4 * self.at
        stop = self.data.find(b"\0", start, 4 * self.end)
        if stop < 0:
            raise SpirvError("has a string without an end")
        self.at = stop // 4 + 1
        return self.data[start:stop].decode("utf-8", "surrogateescape")

    def literal_width(self, decoded: Instruction) -> int:
        """The width of the constant's own type, or of a switch's selector."""
        definitions = self.module.definitions
        selector = definitions.get(decoded.operands[0].value) if decoded.opcode == op.Switch else decoded
        number = definitions.get(selector.type) if selector else None
        if number is None or number.opcode not in (op.TypeInt, op.TypeFloat):
            raise SpirvError("has a number of no numeric type")
        return number.operands[0].value
