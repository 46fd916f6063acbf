"""What a host or a neighbouring stage can see of a module, and what the module asks of a device, as lines of text."""

from __future__ import annotations

import struct
from collections import defaultdict

from glslcoop.spec import grammar, op

COMPARED = frozenset(
    """Location Component Index BuiltIn Flat NoPerspective Centroid Sample Patch Invariant PerPrimitiveEXT PerVertexKHR
    PerViewNV PerTaskNV DescriptorSet Binding InputAttachmentIndex Offset ArrayStride MatrixStride RowMajor ColMajor
    Stream XfbBuffer XfbStride RelaxedPrecision""".split()
)
UNSEEN = ("Function", "Private", "Workgroup")


def name_of(kind: str, value: int) -> str:
    entry = grammar.by_value(kind, value)
    return str(value) if entry is None else entry.name


class Interface:
    def __init__(self, module: bytes) -> None:
        self.model = ""
        self.facts: set[str] = set()
        self.descriptors: dict[str, str] = {}  # for each fact about a resource, its class, set and binding
        self.requirements: set[str] = set()  # capabilities and extensions
        self.definitions: dict[int, tuple[int, tuple[int, ...]]] = {}
        self.marks: dict[tuple[int, int], set[str]] = defaultdict(set)
        self.references: set[int] = set()
        self.size_ids: tuple[int, ...] = ()
        words = struct.unpack(f"<{len(module) // 4}I", module)
        position = 5
        while position < len(words) and words[position] & 0xFFFF != op.Function:
            length = words[position] >> 16
            self._read(words[position] & 0xFFFF, words[position + 1 : position + length])
            position += length
        if self.size_ids:
            self.facts.add(" ".join(["mode LocalSize", *map(self._number, self.size_ids)]))

    def _read(self, opcode: int, operands: tuple[int, ...]) -> None:
        name = name_of("Op", opcode)
        if opcode == op.Capability:
            self.requirements.add(name_of("Capability", operands[0]))
        elif opcode == op.Extension:
            self.requirements.add(struct.pack(f"<{len(operands)}I", *operands).rstrip(b"\0").decode())
        elif opcode == op.EntryPoint:
            self.model = name_of("ExecutionModel", operands[0])
            self.facts.add("model " + self.model)
        elif opcode in (op.ExecutionMode, op.ExecutionModeId):
            mode = name_of("ExecutionMode", operands[1])
            if mode == "LocalSizeId":
                self.size_ids = operands[2:]
            else:
                literals = operands[2:] if opcode == op.ExecutionMode else ()
                self.facts.add(" ".join(["mode", mode, *map(str, literals)]))
        elif opcode in (op.Decorate, op.MemberDecorate):
            member, rest = (-1, operands[1:]) if opcode == op.Decorate else (operands[1], operands[2:])
            mark = name_of("Decoration", rest[0])
            if mark in COMPARED and (mark, *rest[1:]) != ("Stream", 0):  # which is the default
                values = [name_of("BuiltIn", rest[1])] if mark == "BuiltIn" else map(str, rest[1:])
                self.marks[operands[0], member].add(" ".join([mark, *values]))
        elif opcode == op.TypeForwardPointer:
            self.references.add(operands[0])
        elif name.startswith("Type"):
            self.definitions[operands[0]] = (opcode, operands[1:])
        elif name.startswith(("Constant", "SpecConstant")):
            self.definitions[operands[1]] = (opcode, operands[2:])
        elif opcode == op.Variable and name_of("StorageClass", operands[2]) not in UNSEEN:
            pointee = self.definitions[operands[0]][1][1]
            storage, type = name_of("StorageClass", operands[2]), self._type(pointee)
            if storage == "Input" and "BuiltIn" in type:  # the primitive says how long `gl_in` is, whatever its type
                type = type[: type.rindex("}") + 1]
            head = f"{storage} {self._marks(operands[1])}"
            self.facts.add(f"{head} {type}")
            if "Binding" in head:
                self.descriptors[f"{head} {type}"] = head

    def _marks(self, target: int, member: int = -1) -> str:
        marks = self.marks[target, member]
        if any(mark.startswith("BuiltIn") for mark in marks):  # nothing has to match a built-in's precision
            marks = marks - {"RelaxedPrecision"}
        return f"({', '.join(sorted(marks))})" if marks else ""

    def _number(self, constant: int) -> str:
        opcode, operands = self.definitions[constant]
        return str(operands[0]) if opcode in (op.Constant, op.SpecConstant) else "specialized"

    def _type(self, type: int) -> str:
        if type in self.references:
            return "reference"
        opcode, operands = self.definitions[type]
        if opcode == op.TypeStruct:
            return "{" + "; ".join(self._type(t) + self._marks(type, i) for i, t in enumerate(operands)) + "}"
        if opcode in (op.TypeArray, op.TypeRuntimeArray):
            return f"{self._type(operands[0])}[{''.join(map(self._number, operands[1:]))}]{self._marks(type)}"
        if opcode in (op.TypeVector, op.TypeMatrix):
            return f"{self._type(operands[0])}x{operands[1]}"
        if opcode == op.TypeSampledImage:
            return "sampled " + self._type(operands[0])
        if opcode == op.TypeImage:  # Vulkan ignores whether it is said to hold depths
            return f"image of {self._type(operands[0])} {[operands[1], *operands[3:]]}"
        return name_of("Op", opcode)[4:] + ".".join(map(str, operands[:2] if opcode < op.TypeVector else []))
