"""Types. They are interned, the numeric ones here and the rest by each compilation's `Builder`: compare with `is`."""

from __future__ import annotations

from glslcoop.base.hints import TYPE_CHECKING, Final
from glslcoop.base.limits import MAX_CONSTITUENTS

if TYPE_CHECKING:
    from glslcoop.base.source import Span
    from glslcoop.ir.tree import Raw, Static

# What a type's components are. A STORED float, such as bfloat16, converts but has no arithmetic.
OTHER: Final = 0
BOOLEAN: Final = 1
SIGNED: Final = 2
UNSIGNED: Final = 3
FLOATING: Final = 4
STORED: Final = 5

# What a type holds at any depth.
HAS_INT8: Final = 1
HAS_INT16: Final = 2
HAS_HALF: Final = 4
NARROW: Final = 7  # the three above, which a device may be able to store but not to compute with
HAS_FLOAT8: Final = 1 << 3
HAS_BFLOAT16: Final = 1 << 4
HAS_FLOAT4: Final = 1 << 5  # or a float of 6 bits: no memory but an invocation's own can hold them
HAS_BOOL: Final = 1 << 6
HAS_OPAQUE: Final = 1 << 7
HAS_FAMILY: Final = 1 << 8  # of any family but long vectors
HAS_REFERENCE: Final = 1 << 9
HAS_SPECIALIZED_ARRAY: Final = 1 << 10
HAS_UNSIZED_ARRAY: Final = 1 << 11
HAS_BLOCK: Final = 1 << 12
HAS_RAW: Final = 1 << 13
HAS_STATE: Final = 1 << 14
HAS_LONG_VECTOR: Final = 1 << 15
HAS_SPECIALIZED_VECTOR: Final = 1 << 16  # a long one, which no block can hold
HAS_MICROSCALING: Final = 1 << 17  # Vulkan converts from these floats, but not to them

# Types and members are many, so those that have none share these.
_NO_SHAPES: Final[list[Type]] = []
_NO_DECORATIONS: Final[list[Raw]] = []


class Type:
    def __init__(self, name: str, kind: int = OTHER, bits: int = 0, contents: int = 0) -> None:
        self.name = name
        self.kind = kind  # of `component`, as is `bits`
        self.bits = bits
        self.contents = contents
        self.lanes = 0  # 1 for a scalar, 2 to 4 for a vector
        self.count = 0  # how many elements indexing finds
        self.depth = 0
        self.shapes = _NO_SHAPES  # of a scalar: itself and its vectors, by lanes
        self.component: Type = self
        self.element: Type = self

    def is_indexable(self) -> bool:
        return self.element is not self and self.element is not VOID

    def is_integer(self) -> bool:
        return self.kind == SIGNED or self.kind == UNSIGNED


class Matrix(Type):
    def __init__(self, name: str, column: Type, columns: int) -> None:
        super().__init__(name, column.kind, column.bits, column.contents)
        self.component = column.component
        self.element = column
        self.count = columns


class Array(Type):
    """With no `size`, it is a run-time array, or else takes its `count` from the constant indices used on it."""

    def __init__(self, element: Type, size: Static | None, size_text: str, contents: int) -> None:
        inner = element.name.find("[") if isinstance(element, Array) else len(element.name)
        name = f"{element.name[:inner]}[{size_text}]{element.name[inner:]}"
        super().__init__(name, OTHER, 0, element.contents | contents)
        self.component = VOID  # not `self`: a type in no cycle is freed without the garbage collector
        self.element = element
        self.size = size
        self.count = 0 if size is None else max(size.integer, 1)
        self.depth = element.depth + 1


class Member:
    def __init__(self, name: str, type: Type, declared: Span) -> None:
        self.name = name
        self.type = type
        self.declared = declared  # starts with the name
        self.access = 0
        # These three belong to the members of blocks only.
        self.layout = 0
        self.offset = 0
        self.raw_decorations = _NO_DECORATIONS

    @property
    def span(self) -> Span:
        return self.declared.first


class Struct(Type):
    """A struct, or the members of a block."""

    def __init__(self, name: str, members: list[Member], block: bool = False) -> None:
        super().__init__(name, OTHER, 0, HAS_BLOCK if block else 0)
        self.component = self.element = VOID
        self.members = members
        self.block = block
        self.is_written = False  # through a reference, though it is `readonly`
        self.count = len(members)
        self.indices = {member.name: index for index, member in enumerate(members)}
        self.placements: dict[int, tuple[list[int], int, int]] = {}  # `layout` keeps its results here
        for member in members:
            self.contents |= member.type.contents
            self.depth = max(self.depth, member.type.depth + 1)


class BufferType(Struct):
    """What `buffer_type` declares. In a heap it is a descriptor, and its members are those of the buffer behind it."""

    def __init__(self, name: str, members: list[Member], storage: int) -> None:
        super().__init__(name, members, True)
        self.storage = storage
        self.contents = (self.contents & ~HAS_UNSIZED_ARRAY) | HAS_OPAQUE


class Reference(Type):
    """A `buffer_reference` type. It has no `block` between its forward declaration and its definition."""

    def __init__(self, name: str) -> None:
        super().__init__(name, OTHER, 0, HAS_REFERENCE)
        self.component = self.element = VOID
        self.block: Struct | None = None
        self.alignment = 16


class Slot:
    """One constant parameter of a family: what messages call it, and which values it takes."""

    def __init__(self, noun: str, names: dict[int, str] | None = None, least: int = 1, most: int = 0x7FFFFFFF) -> None:
        self.noun = noun
        self.names = names or {}  # if there are any, the only values allowed
        self.least = least
        self.most = most

    def is_flag(self) -> bool:
        return self.names.get(1) == "true"


class Family:
    """A parameterised type such as `coopmat`. Its SPIR-V type takes the component, if any, and then the slots."""

    def __init__(self, name: str, instruction: str, shape: str, slots: list[Slot], operators: str = "") -> None:
        self.name = name
        self.instruction = instruction
        self.shape = shape  # a "matrix", a "vector" or a "tensor" has components; "" has none
        self.slots = slots
        self.operators = operators.split()  # those that apply to two values of the type
        self.component_extensions: dict[Type, str] = {}  # what some components need besides
        self.by_width: dict[int, Type] = {}  # if set, the first argument is a bit width and not a type
        self.length_instruction = ""
        self.length_is_constant = False

    def defaults(self, given: list[int]) -> list[int]:
        """Values for the slots that may be left out after `given`."""
        return []

    def arity(self, values: list[int]) -> int:
        return len(self.slots)

    def objection(self, values: list[int]) -> str:
        """What is wrong with these values taken together, if anything."""
        return ""


# With 2, 3 or 4 components, `vector` names an ordinary vector.
LONG_VECTOR: Final = Family("vector", "TypeVectorIdEXT", "vector", [Slot("components", most=MAX_CONSTITUENTS)])


class FamilyType(Type):
    def __init__(self, name: str, family: Family, component: Type, arguments: list[Static]) -> None:
        contents = HAS_LONG_VECTOR if family is LONG_VECTOR else HAS_FAMILY
        super().__init__(name, component.kind, component.bits, component.contents | contents)
        self.family = family
        self.arguments = arguments
        self.component = self.element = component
        if family.shape == "vector":
            self.count = arguments[0].integer


class Opaque(Type):
    """What a descriptor stands for. Its role is `image`, `texture`, a texture `combined` with its sampler, a `subpass`
    input, a tile's `attachment`, or, with no `texel`, a `sampler` or an acceleration `structure`.
    """

    def __init__(self, name: str, role: str, texel: Type, shape: str) -> None:
        super().__init__(name, OTHER, 0, HAS_OPAQUE)
        self.role = role
        self.texel = texel
        self.shadow = "Shadow" in shape
        self.arrayed = "Array" in shape
        self.multisampled = "MS" in shape
        self.shape = shape.removesuffix("Shadow")
        self.dim = self.shape.removesuffix("Array").removesuffix("MS").replace("2DRect", "Rect")


class Tensor(Opaque):
    def __init__(self, name: str, element: Type, rank: Static) -> None:
        super().__init__(name, "tensor", element, "")
        self.rank = rank


class Stateful(Type):
    """A ray query or a hit object: a variable that only built-in functions can look into, and nothing can copy."""

    def __init__(self, name: str, instruction: str) -> None:
        super().__init__(name, OTHER, 0, HAS_STATE)
        self.instruction = instruction


class TexelPointer(Type):
    """What image atomics work on."""

    def __init__(self, texel: Type) -> None:
        super().__init__("texel pointer")
        self.texel = texel


class RawType(Type):
    """What `spirv_type` declares."""

    def __init__(self, raw: Raw) -> None:
        super().__init__(f"spirv_type(id = {raw.number})", OTHER, 0, HAS_RAW)
        self.raw = raw


NUMERIC: Final[dict[str, Type]] = {}


def _scalar(name: str, prefix: str, kind: int, bits: int, contents: int = 0) -> Type:
    scalar = NUMERIC[name] = Type(name, kind, bits, contents)
    scalar.lanes = 1
    scalar.shapes = [scalar, scalar]
    for lanes in (2, 3, 4):
        column = Type(f"{prefix}vec{lanes}", kind, bits, contents)
        column.component = column.element = scalar
        column.lanes = column.count = lanes
        scalar.shapes.append(column)
        NUMERIC[column.name] = column
        if kind == FLOATING:
            for columns in (2, 3, 4):
                full = f"{prefix}mat{columns}x{lanes}"
                matrix = Matrix(full[:-2] if columns == lanes else full, column, columns)
                NUMERIC[full] = NUMERIC[matrix.name] = matrix
    return scalar


ERROR: Final = Type("an erroneous type")  # accepted everywhere in silence, so that one mistake gives one report
VOID: Final = Type("void")
STRING: Final = Type("string")
FUNCTION: Final = Type("function")
BOOL: Final = _scalar("bool", "b", BOOLEAN, 32, HAS_BOOL)
INT8: Final = _scalar("int8_t", "i8", SIGNED, 8, HAS_INT8)
UINT8: Final = _scalar("uint8_t", "u8", UNSIGNED, 8, HAS_INT8)
INT16: Final = _scalar("int16_t", "i16", SIGNED, 16, HAS_INT16)
UINT16: Final = _scalar("uint16_t", "u16", UNSIGNED, 16, HAS_INT16)
INT: Final = _scalar("int", "i", SIGNED, 32)
UINT: Final = _scalar("uint", "u", UNSIGNED, 32)
INT64: Final = _scalar("int64_t", "i64", SIGNED, 64)
UINT64: Final = _scalar("uint64_t", "u64", UNSIGNED, 64)
HALF: Final = _scalar("float16_t", "f16", FLOATING, 16, HAS_HALF)
FLOAT: Final = _scalar("float", "", FLOATING, 32)
DOUBLE: Final = _scalar("double", "d", FLOATING, 64)
BFLOAT16: Final = _scalar("bfloat16_t", "bf16", STORED, 16, HAS_BFLOAT16)
E4M3: Final = _scalar("floate4m3_t", "fe4m3", STORED, 8, HAS_FLOAT8)
E5M2: Final = _scalar("floate5m2_t", "fe5m2", STORED, 8, HAS_FLOAT8)
E2M1: Final = _scalar("floate2m1_t", "fe2m1", STORED, 4, HAS_FLOAT4 | HAS_MICROSCALING)
E2M3: Final = _scalar("floate2m3_t", "fe2m3", STORED, 6, HAS_FLOAT4 | HAS_MICROSCALING)
E3M2: Final = _scalar("floate3m2_t", "fe3m2", STORED, 6, HAS_FLOAT4 | HAS_MICROSCALING)
UE8M0: Final = _scalar("floatue8m0_t", "fue8m0", STORED, 8, HAS_FLOAT8 | HAS_MICROSCALING)
MXINT8: Final = _scalar("floatmxint8_t", "fmxint8", STORED, 8, HAS_FLOAT8 | HAS_MICROSCALING)
CHARACTER: Final = Type("char", SIGNED, 8, HAS_INT8)  # no shader can name it; an abort's message has an array of them
CHARACTER.lanes = 1

SIGNED_TYPES: Final = {8: INT8, 16: INT16, 32: INT, 64: INT64}
UNSIGNED_TYPES: Final = {8: UINT8, 16: UINT16, 32: UINT, 64: UINT64}
FLOAT_TYPES: Final = {16: HALF, 32: FLOAT, 64: DOUBLE}
_MATRIX_PREFIXES: Final = {16: "f16", 32: "", 64: "d"}


def with_width(scalar: Type, bits: int) -> Type:
    if not scalar.is_integer():
        return FLOAT_TYPES[bits]
    return SIGNED_TYPES[bits] if scalar.kind == SIGNED else UNSIGNED_TYPES[bits]


def matrix_type(component: Type, columns: int, rows: int) -> Type:
    return NUMERIC[f"{_MATRIX_PREFIXES[component.bits]}mat{columns}x{rows}"]


def is_numeric(type: Type) -> bool:
    """A scalar, a vector or a plain matrix, of numbers or of `bool`."""
    return type.lanes != 0 or isinstance(type, Matrix)


def is_long_vector(type: Type) -> bool:
    return isinstance(type, FamilyType) and type.family is LONG_VECTOR


def have_one_length(a: Type, b: Type) -> bool:
    """Whether both are long vectors, and no specialization can make their lengths differ."""
    if isinstance(a, FamilyType) and isinstance(b, FamilyType):
        return a.family is LONG_VECTOR and b.family is LONG_VECTOR and a.arguments[0] is b.arguments[0]
    return False


def innermost(type: Type) -> Type:
    while isinstance(type, Array):
        type = type.element
    return type


def member_type(type: Type, index: int) -> Type:
    return type.members[index].type if isinstance(type, Struct) else type.element


# The costs of implicit conversions. Overload resolution prefers the lower.
_PROMOTION: Final = 20  # to `int` or `float`, from a narrower type of its kind
_TO_DOUBLE: Final = 21
_WIDENING: Final = 22  # any other within a kind; a wider target and a change of signedness or format cost more
_CHANGE_OF_KIND: Final = 40  # GLSL ranks neither of int to uint and int to float above the other
_INTEGER_TO_FLOAT: Final = {FLOAT: _CHANGE_OF_KIND, HALF: _CHANGE_OF_KIND + 1, DOUBLE: _CHANGE_OF_KIND + 2}
_FLOAT_TO_FLOAT: Final = {FLOAT: _PROMOTION, DOUBLE: _TO_DOUBLE}
IMPOSSIBLE: Final = 1000


def scalar_conversion_cost(source: Type, target: Type) -> int:
    if source is target:
        return 0
    if source.is_integer():
        if target.is_integer():
            if target.bits < source.bits or (target.bits == source.bits and target.kind == SIGNED):
                return IMPOSSIBLE
            if target is INT:
                return _PROMOTION
            if source is INT and target is UINT:
                return _CHANGE_OF_KIND
            return _WIDENING + target.bits // 8 + int(target.kind != source.kind)
        if target.kind == FLOATING and target.bits >= source.bits:
            return _INTEGER_TO_FLOAT[target]
    elif source.kind >= FLOATING and target.kind >= FLOATING and target.bits > max(source.bits, 8):
        if source is not UE8M0:  # a scale factor, which converts only explicitly
            return _FLOAT_TO_FLOAT.get(target, _WIDENING + int(target.kind == STORED))
    return IMPOSSIBLE


def conversion_cost(source: Type, target: Type) -> int:
    if source is target:
        return 0
    if source.lanes != 0:
        same_shape = source.lanes == target.lanes
    elif isinstance(source, Matrix) and isinstance(target, Matrix):
        same_shape = source.count == target.count and source.element.lanes == target.element.lanes
    else:
        same_shape = have_one_length(source, target)
    return scalar_conversion_cost(source.component, target.component) if same_shape else IMPOSSIBLE
