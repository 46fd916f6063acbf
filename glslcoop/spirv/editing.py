"""Changing a finished module, word by word."""

from __future__ import annotations

import struct
from collections.abc import Iterator

from glslcoop.spec import grammar, op
from glslcoop.spirv.declarations import Declarations
from glslcoop.spirv.reader import MAGIC, Instruction

HEADER_WORDS = 5
SECTIONS = {  # in the order of a module. Any other instruction before the first function is a global.
    "capabilities": "Capability",
    "extensions": "Extension",
    "imports": "ExtInstImport MemoryModel",
    "entry": "EntryPoint ExecutionMode ExecutionModeId",
    "source": "String Source SourceContinued SourceExtension",
    "names": "Name MemberName",
    "processes": "ModuleProcessed",
    "decorations": "Decorate DecorateId DecorateString MemberDecorate MemberDecorateString DecorationGroup "
    "GroupDecorate GroupMemberDecorate",
    "globals": "",
    "functions": "",
}
_SECTION_OF = {name: section for section, names in SECTIONS.items() for name in names.split()}
Words = list[int]  # an opcode, without the count of words, and the words that follow it


def enumerant(kind: str, name: str) -> int:
    return grammar.by_name(kind, name).value


def string(text: str) -> Words:
    data = text.encode()
    return list(struct.unpack(f"<{len(data) // 4 + 1}I", data + bytes(4 - len(data) % 4)))


class Editor:
    """`declared` is of the same binary, and goes on describing it as it was."""

    def __init__(self, binary: bytes, declared: Declarations) -> None:
        order = "<" if int.from_bytes(binary[:4], "little") == MAGIC else ">"
        words = struct.unpack(f"{order}{len(binary) // 4}I", binary)
        self.declared = declared
        self._header = list(words[:HEADER_WORDS])
        self._bound = declared.module.bound
        self._old: dict[str, list[tuple[Instruction, list[Words]]]] = {section: [] for section in SECTIONS}
        self._new: dict[str, list[Words]] = {section: [] for section in SECTIONS}
        self._interned: dict[tuple[int, ...], int] = {}
        at = HEADER_WORDS
        for instruction in declared.module.instructions:
            section = _SECTION_OF.get(instruction.name, "globals")
            if instruction.opcode == op.Function or self._old["functions"]:
                section = "functions"
            operands = words[at + 1 : at + (words[at] >> 16)]
            self._old[section].append((instruction, [[instruction.opcode, *operands]]))
            if instruction.name.startswith("Type") and instruction.result:
                self._interned.setdefault((instruction.opcode, *operands[1:]), instruction.result)
            at += 1 + len(operands)

    def instructions(self, section: str) -> Iterator[tuple[Instruction, list[Words]]]:
        """Each of the module's own, and a list of what is written in its place, which the caller may change."""
        return iter(self._old[section])

    def new_id(self) -> int:
        self._bound += 1
        return self._bound - 1

    def add(self, section: str, *words: int) -> None:
        self._new[section].append(list(words))

    def define(self, section: str, opcode: int, type: int, *operands: int) -> int:
        """A new instruction with a result; `type` is 0 if it has none."""
        id = self.new_id()
        self.add(section, opcode, *([type] if type else []), id, *operands)
        return id

    def type(self, opcode: int, *operands: int) -> int:
        """One that needs no decoration, and may be the module's own."""
        key = (opcode, *operands)
        if key not in self._interned:
            self._interned[key] = self.define("globals", opcode, 0, *operands)
        return self._interned[key]

    def pointer(self, storage: str, pointee: int) -> int:
        return self.type(op.TypePointer, enumerant("StorageClass", storage), pointee)

    def unsigned(self, value: int) -> int:
        key = (op.Constant, self.type(op.TypeInt, 32, 0), value)
        if key not in self._interned:
            self._interned[key] = self.define("globals", *key)
        return self._interned[key]

    def variable(self, storage: str, type: int) -> int:
        return self.define("globals", op.Variable, self.pointer(storage, type), enumerant("StorageClass", storage))

    def decorate(self, target: int, decoration: str, *operands: int) -> None:
        self.add("decorations", op.Decorate, target, enumerant("Decoration", decoration), *operands)

    def binary(self) -> bytes:
        words = [*self._header[:3], self._bound, self._header[4]]
        for section in SECTIONS:
            kept = [each for _, written in self._old[section] for each in written]
            for opcode, *operands in (*kept, *self._new[section]):
                words += [((1 + len(operands)) << 16) | opcode, *operands]
        return struct.pack(f"<{len(words)}I", *words)
