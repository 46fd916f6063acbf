"""A module's types with their sizes resolved, and how they lie in memory."""

from __future__ import annotations

from collections.abc import Iterator

from glslcoop.base.records import Record
from glslcoop.spec.layout import (
    POINTER_BYTES,
    STD140,
    STD430,
    aggregate_alignment,
    round_up,
    straddles,
    vector_alignment,
)
from glslcoop.spirv.reader import SpirvError
from glslcoop.spirv.scalars import glsl_name

ARRAYS = ("array", "runtime_array")
BUFFER_DIM, SUBPASS_DIM, TILE_DIM = 5, 6, 4173
ATTACHMENT_DIMS = (SUBPASS_DIM, TILE_DIM)
NOT_SAMPLED = 2
VECTOR_PREFIXES = {"f32": "", "f64": "d", "s32": "i", "u32": "u", "bool": "b", "e4m3": "fe4m3", "e5m2": "fe5m2"}


class Field(Record):
    """A member of a struct. `offset` is None outside explicit layouts."""

    name: str
    type: Type
    offset: int | None = None
    matrix_stride: int = 0  # of the matrix, or the matrices in the array, that the member is
    row_major: bool = False
    readonly: bool = False
    writeonly: bool = False

    @property
    def size(self) -> int:
        """Bytes from the member's offset to its last byte's end; nothing for a run-time array."""
        type, before = self.type, 0
        while type.kind in ARRAYS:
            if not type.count:
                return 0
            before += (type.count - 1) * type.step
            type = type.inner
        if type.kind != "matrix" or not self.matrix_stride:
            return before + type.size
        lines, length = (type.inner.count, type.count) if self.row_major else (type.count, type.inner.count)
        return before + (lines - 1) * self.matrix_stride + length * type.inner.inner.size


class Type:
    """One `OpType...`, compared by identity.

    `kind` is void, bool, int, float, vector, matrix, array, runtime_array, struct, pointer, coopmat, coopmat_nv,
    coopvec, tensor_layout, tensor_view, image, sampler, sampled_image, or else the instruction's name without `OpType`.
    """

    def __init__(self, id: int, kind: str) -> None:
        self.id = id
        self.kind = kind
        self.name = ""  # from OpName
        self.scalar = ""  # bool, s8, u32, f16, bf16, e4m3...: the type's own or its innermost element's; else empty
        self.width = 0  # bits of that scalar; 32 for bool
        self.element: Type | None = None  # component, column, array element, pointee or sampled type
        self.count = 0  # of components, columns or elements; 0 for a run-time array
        self.fields: list[Field] = []
        self.stride = 0  # the ArrayStride decoration
        self.storage = ""  # a pointer's storage class, by name
        self.parameters: tuple[int, ...] = ()  # the other operands' values: for matrices scope, rows, columns and use
        self.size = 0  # bytes, by the layout decorations where there are any and otherwise by std430
        self.alignment = 1  # by std430
        self.depth = 0  # of nesting, which pointers end

    @property
    def inner(self) -> Type:
        """`element`, for a type that must have one."""
        if self.element is None:
            raise SpirvError(f"damaged SPIR-V: type %{self.id} is used as if it had elements")
        return self.element

    @property
    def step(self) -> int:
        """Bytes from one element to the next."""
        if self.kind in ("vector", "coopvec"):
            return self.inner.size
        return self.stride or round_up(self.inner.size, self.inner.alignment)

    @property
    def innermost(self) -> Type:
        """The type without its array dimensions."""
        return self.inner.innermost if self.kind in ARRAYS else self

    @property
    def is_storage_image(self) -> bool:
        """Or a storage texel buffer."""
        return self.kind == "image" and self.parameters[4] == NOT_SAMPLED and self.parameters[0] not in ATTACHMENT_DIMS

    @property
    def is_reference(self) -> bool:
        return self.kind == "pointer" and self.storage == "PhysicalStorageBuffer"

    def parts(self) -> Iterator[Type]:
        """This type and, once each, those that it contains, without following pointers."""
        seen, pending = {self}, [self]
        while pending:
            type = pending.pop()
            yield type
            for part in (type.element, *(member.type for member in type.fields)):
                if part is not None and type.kind != "pointer" and part not in seen:
                    seen.add(part)
                    pending.append(part)

    def measure(self) -> None:
        """Fill in `size` and `alignment` from the parts' own."""
        if self.kind in ("bool", "int", "float"):
            self.size = self.alignment = (self.width + 7) // 8
        elif self.kind == "pointer":
            self.size = self.alignment = POINTER_BYTES
        elif self.kind in ("vector", "coopvec"):
            self.size = self.count * self.inner.size
            self.alignment = vector_alignment(self.inner.alignment, self.count, STD430)
        elif self.kind in ("matrix", *ARRAYS):
            self.size, self.alignment = self.count * self.step, self.inner.alignment
        for member in self.fields:
            alignment = member.type.alignment
            self.alignment = max(self.alignment, alignment)
            if member.offset is None:
                self.size = round_up(self.size, alignment) + member.type.size
            else:
                self.size = max(self.size, member.offset + member.size)

    def __repr__(self) -> str:
        """The type as GLSL spells it."""
        if self.kind in ARRAYS:
            type, dimensions = self, ""
            while type.kind in ARRAYS:
                dimensions += f"[{type.count}]" if type.kind == "array" else "[]"
                type = type.inner
            return f"{type}{dimensions}"
        prefix = VECTOR_PREFIXES.get(self.scalar, self.scalar.replace("s", "i"))
        if self.kind == "vector":
            return f"{prefix}vec{self.count}"
        if self.kind == "coopvec":
            return f"vector<{glsl_name(self.scalar)}, {self.count}>"
        if self.kind == "matrix":
            return f"{prefix}mat{self.count}" + (f"x{self.inner.count}" if self.inner.count != self.count else "")
        if self.kind == "pointer":
            return self.element and self.element.name or "pointer"
        return glsl_name(self.scalar) if self.kind in ("bool", "int", "float") else self.name or self.kind


def obeys_standard_layout(block: Type, *, extended: bool = False) -> bool:
    """Whether offsets and strides meet Vulkan's relaxed std430 rules, or with `extended` the std140 ones."""
    rule = STD140 if extended else STD430
    alignments: dict[Type, int] = {}

    def alignment(member: Field) -> int:
        type = member.type.innermost
        if type.kind == "struct":
            if type not in alignments:
                alignments[type] = aggregate_alignment(max(map(alignment, type.fields), default=1), rule)
            return alignments[type]
        if type.kind == "matrix" and member.row_major:
            return aggregate_alignment(vector_alignment(type.inner.inner.alignment, type.count, rule), rule)
        return aggregate_alignment(type.alignment, rule) if member.type.kind in ("matrix", *ARRAYS) else type.alignment

    for struct in block.parts():
        free = 0
        for offset, member in sorted(((m.offset or 0, m) for m in struct.fields), key=lambda pair: pair[0]):
            type, needed, end = member.type, alignment(member), offset + member.size
            fits = not straddles(offset, type.size) if type.kind == "vector" else offset % needed == 0
            if not fits or offset < free or member.matrix_stride % needed:
                return False
            free = round_up(end, needed) if type.kind in ("struct", "matrix", *ARRAYS) else end
            while type.kind in ARRAYS:
                if type.stride % needed:
                    return False
                type = type.inner
    return True
