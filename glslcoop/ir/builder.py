"""Makes types and expressions, folding what is constant and interning what is specialized. It checks nothing."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.numbers import product
from glslcoop.base.source import Span
from glslcoop.base.versions import SPIRV_1_4
from glslcoop.ir import folding, layout
from glslcoop.ir.folding import boolean, integer, number
from glslcoop.ir.opcodes import INTEGER_COMPARISONS, LOGICAL, is_extended
from glslcoop.ir.tree import (
    PHYSICAL,
    Address,
    Constant,
    Element,
    Expr,
    Intrinsic,
    Load,
    Operation,
    Place,
    Program,
    Sequence,
    Shared,
    Spec,
    Static,
    Store,
    Swizzle,
    Word,
)
from glslcoop.ir.types import (
    BOOL,
    BOOLEAN,
    FLOAT,
    FLOATING,
    HAS_MICROSCALING,
    HAS_SPECIALIZED_ARRAY,
    HAS_SPECIALIZED_VECTOR,
    HAS_UNSIZED_ARRAY,
    INT,
    LONG_VECTOR,
    NARROW,
    SIGNED,
    STORED,
    UINT,
    UINT64,
    Array,
    BufferType,
    Family,
    FamilyType,
    Matrix,
    Struct,
    Tensor,
    Type,
    have_one_length,
    is_long_vector,
    matrix_type,
    member_type,
    with_width,
)
from glslcoop.spec import op

# What OpSpecConstantOp may do in a shader, and how a message writes it.
_SPECIALIZABLE: Final = {
    **dict.fromkeys(LOGICAL | INTEGER_COMPARISONS, ""),
    **dict.fromkeys([op.Select, op.SConvert, op.UConvert, op.FConvert, op.SNegate, op.Not], ""),
    op.IAdd: "+",
    op.ISub: "-",
    op.IMul: "*",
    op.UDiv: "/",
    op.SDiv: "/",
    op.UMod: "%",
    op.SMod: "%",
    op.ShiftLeftLogical: "<<",
    op.ShiftRightLogical: ">>",
    op.ShiftRightArithmetic: ">>",
    op.BitwiseOr: "|",
    op.BitwiseXor: "^",
    op.BitwiseAnd: "&",
}


def spelling(value: Expr, depth: int = 0) -> str:
    """A size as its author might have written it."""
    if not isinstance(value, Spec):
        return str(value.integer) if isinstance(value, Static) else "..."
    if value.name or depth == 3 or not _SPECIALIZABLE.get(value.opcode):
        return value.name or "..."
    left, right = [spelling(_without_sign_change(operand), depth + 1) for operand in value.operands]
    text = f"{left} {_SPECIALIZABLE[value.opcode]} {right}"
    return f"({text})" if depth else text


def _without_sign_change(value: Expr) -> Expr:
    while isinstance(value, Spec) and value.opcode == op.IAdd and value.operands[0].type is not value.type:
        value = value.operands[0]
    return value


def _identity(operand: Expr) -> object:
    return (operand.type, folding.bits_of(operand)) if isinstance(operand, Constant) and not operand.items else operand


def shared(value: Expr) -> Expr:
    """`value`, fit to be used more than once."""
    return value if isinstance(value, (Static, Shared)) else Shared(value)


class Builder:
    def __init__(self, program: Program, spirv_version: int) -> None:
        self.program = program
        self.spirv_version = spirv_version
        self.storage_only = NARROW  # the narrow types that the source may store and convert, but not compute with
        self.specs: dict[tuple[object, ...], Spec] = {}
        self.sizes: dict[int, Static] = {}
        self.indices: dict[int, Constant] = {}
        self.type_operands: dict[Type, Expr] = {}
        self.types: dict[tuple[object, ...], Type] = {}

    # Types

    def size(self, value: Static) -> Static:
        """The one object that stands for this size in types."""
        if isinstance(value, Spec):
            inner = _without_sign_change(value)
            assert isinstance(inner, Static)
            return inner
        return self.literal_size(value.integer)

    def literal_size(self, value: int) -> Static:
        size = self.sizes.get(value)
        if size is None:
            size = self.sizes[value] = integer(UINT, value)
        return size

    def array(self, element: Type, size: Static | None) -> Type:
        if size is None:  # never interned, because it may get a length later
            return Array(element, None, "", HAS_UNSIZED_ARRAY)
        key: tuple[object, ...] = (element, size)
        type = self.types.get(key)
        if type is None:
            contents = HAS_SPECIALIZED_ARRAY if isinstance(size, Spec) else 0
            type = self.types[key] = Array(element, size, spelling(size), contents)
        return type

    def generic(self, family: Family, component: Type, arguments: list[Static]) -> Type:
        if family is LONG_VECTOR and isinstance(arguments[0], Constant) and 2 <= arguments[0].integer <= 4:
            return component.shapes[arguments[0].integer]
        key: tuple[object, ...] = (family, component, *arguments)
        if key not in self.types:
            if family.shape == "vector" and family is not LONG_VECTOR:
                self.program.has_vectors = True
            first = str(component.bits) if family.by_width else component.name
            words = [first] if family.shape else []
            for index, argument in enumerate(arguments):
                names = family.slots[index].names if isinstance(argument, Constant) else {}
                words.append(names.get(argument.integer) or spelling(argument))
            name = f"{family.name}<{', '.join(words)}>"
            if family.shape == "tensor":
                self.types[key] = Tensor(name, component, arguments[0])
            else:
                self.types[key] = FamilyType(name, family, component, arguments)
                if family is LONG_VECTOR and isinstance(arguments[0], Spec):
                    self.types[key].contents |= HAS_SPECIALIZED_VECTOR
        return self.types[key]

    def reshaped(self, type: Type, component: Type) -> Type:
        """`type` with other components."""
        if type.lanes != 0:
            return component.shapes[type.lanes]
        if isinstance(type, FamilyType):
            return self.generic(type.family, component, type.arguments)
        return matrix_type(component, type.count, type.element.lanes)

    # Values

    def index(self, value: int) -> Constant:
        constant = self.indices.get(value)
        if constant is None:
            constant = self.indices[value] = integer(INT, value)
        return constant

    def spec(self, default: Static, opcode: int, operands: list[Expr]) -> Spec:
        key: tuple[object, ...] = (opcode, default.type, *[_identity(operand) for operand in operands])
        spec = self.specs.get(key)
        if spec is None:
            spec = self.specs[key] = Spec(default, opcode, operands)
        return spec

    def operation(self, opcode: int, type: Type, operands: list[Expr]) -> Expr:
        first, last = operands[0], operands[-1]
        if isinstance(first, Constant) and isinstance(last, Constant) and len(operands) <= 2:
            if type.lanes == 1 and first.type.lanes == 1 and last.type.lanes == 1:  # sizes and tables are full of these
                unary = len(operands) == 1
                folded = folding.unary(opcode, type, first) if unary else folding.binary(opcode, type, first, last)
                if folded is not None:
                    return folded
        for operand in operands:
            if not isinstance(operand, Static):
                return Operation(type, opcode, operands)
        statics = [operand for operand in operands if isinstance(operand, Static)]
        if isinstance(type, FamilyType) or any(isinstance(operand.type, FamilyType) for operand in statics):
            return self._evaluated_long(opcode, type, statics) or Operation(type, opcode, operands)
        return self._evaluated(opcode, type, statics) or Operation(type, opcode, operands)

    def _evaluated_long(self, opcode: int, type: Type, operands: list[Static]) -> Expr | None:
        """A long vector, one component at a time."""
        if not isinstance(type, FamilyType) or type.family is not LONG_VECTOR or is_extended(opcode):
            return None
        if not any(have_one_length(type, operand.type) for operand in operands):
            return None
        items: list[Expr] = []
        for lane in range(max([len(operand.items) for operand in operands])):
            scalars = [x.items[lane % len(x.items)] if x.items else x for x in operands]
            item = self._evaluated_scalar(opcode, type.component, scalars)
            if item is None:
                return None
            items.append(item)
        return self.construct(type, items)

    def _evaluated(self, opcode: int, type: Type, operands: list[Static]) -> Expr | None:
        lanes = type.lanes
        if lanes != 0 and operands[0].type.lanes == lanes and operands[-1].type.lanes != 0:
            items: list[Expr] = []
            for lane in range(lanes):
                scalars = [x.items[lane] if x.items else x for x in operands]
                item = self._evaluated_scalar(opcode, type.component, scalars)
                if item is None:
                    break
                items.append(item)
            else:
                return items[0] if lanes == 1 else self.construct(type, items)
        if any(isinstance(operand, Spec) for operand in operands):
            return None
        from glslcoop.ir.builtin_folding import fold

        return fold(opcode, type, operands)

    def _evaluated_scalar(self, opcode: int, type: Type, operands: list[Static]) -> Static | None:
        first = operands[0]
        result: Static | None = None
        if len(operands) == 1:
            result = folding.unary(opcode, type, first)
        elif len(operands) == 2:
            result = folding.binary(opcode, type, first, operands[1])
        elif opcode == op.Select:
            result = operands[1] if first.integer else operands[2]
            if isinstance(first, Constant):
                return result
        if result is None or (isinstance(first, Constant) and isinstance(operands[-1], Constant)):
            return result
        if opcode == op.Bitcast and type.is_integer() and first.type.is_integer():
            return self.spec(result, op.IAdd, [first, integer(type, 0)])
        if opcode == op.UConvert and self.spirv_version < SPIRV_1_4:
            extended = self.spec(integer(type, first.integer), op.SConvert, [first])
            return self.spec(result, op.BitwiseAnd, [extended, integer(type, (1 << first.type.bits) - 1)])
        if opcode not in _SPECIALIZABLE or type.kind == STORED:
            return None
        return self.spec(result, opcode, [*operands])

    def construct(self, type: Type, parts: list[Expr]) -> Expr:
        """A composite from its elements. A vector may also be given smaller vectors."""
        items: list[Static] = []
        specialized = False
        for part in parts:
            if not isinstance(part, Static):
                return Operation(type, op.CompositeConstruct, parts)
            specialized = specialized or isinstance(part, Spec)
            if type.lanes != 0 and part.items:
                items.extend(part.items)
            else:
                items.append(part)
        constant = Constant(type, 0, 0.0, items)
        return self.spec(constant, op.SpecConstantComposite, [*items]) if specialized else constant

    def splat(self, type: Type, scalar: Expr) -> Expr:
        """A scalar, vector or cooperative value with `scalar` in every component."""
        if type.lanes == 1:
            return scalar
        if isinstance(type, FamilyType):
            if type.family.shape == "matrix" or isinstance(scalar, Static):
                return self.construct(type, [scalar])
            if isinstance(type.arguments[0], Spec):
                return Intrinsic(type, op.CompositeConstructReplicateEXT, [scalar], self.program.main.span)
        return self.construct(type, [shared(scalar)] * type.count)

    def filled(self, type: Type, value: int) -> Expr:
        return self.splat(type, boolean(value != 0) if type.kind == BOOLEAN else number(type.component, value))

    def extract(self, composite: Expr, index: int) -> Expr:
        if isinstance(composite, Static):
            return composite.items[index if len(composite.items) > 1 else 0]
        return Operation(member_type(composite.type, index), op.CompositeExtract, [composite, Word(index)])

    def swizzle(self, vector: Expr, lanes: list[int]) -> Expr:
        type = vector.type.component.shapes[len(lanes)]
        if vector.type.lanes == 1:
            return self.splat(type, vector)
        if len(lanes) == 1:
            return self.extract(vector, lanes[0])
        if isinstance(vector, Static):
            return self.construct(type, [vector.items[lane] for lane in lanes])
        if type is vector.type and lanes == [0, 1, 2, 3][: len(lanes)]:
            return vector
        both = shared(vector)
        return Operation(type, op.VectorShuffle, [both, both, *[Word(lane) for lane in lanes]])

    def by_columns(self, opcode: int, type: Type, operands: list[Expr]) -> Expr:
        """An operation on matrices that SPIR-V has only for vectors. Operands that are vectors serve each column."""
        values = [shared(operand) for operand in operands]
        columns: list[Expr] = []
        for column in range(type.count):
            parts = [self.extract(value, column) if isinstance(value.type, Matrix) else value for value in values]
            columns.append(self.operation(opcode, type.element, parts))
        return self.construct(type, columns)

    def convert(self, value: Expr, component: Type) -> Expr:
        """`value` with each component converted."""
        source = value.type.component
        if source is component:
            return value
        type = self.reshaped(value.type, component)
        if isinstance(type, Matrix):
            return self.by_columns(op.FConvert, type, [value])
        step = self.stepping_stone(source, component, type.lanes != 0)
        if step is not None:
            return self.convert(self.convert(value, step), component)
        if source is BOOL:
            return self.operation(op.Select, type, [value, self.filled(type, 1), self.filled(type, 0)])
        if component is BOOL:
            opcode = op.FUnordNotEqual if source.kind == FLOATING else op.INotEqual
            return self.operation(opcode, type, [value, self.filled(value.type, 0)])
        if type.lanes != 0 and component.contents & self.storage_only:
            # Folding would give a narrow constant, which only a device with narrow arithmetic takes.
            return Operation(type, conversion_opcode(source, component), [value])
        return self.operation(conversion_opcode(source, component), type, [value])

    def stepping_stone(self, source: Type, target: Type, plain: bool) -> Type | None:
        """The type to convert through, where no one instruction will do."""
        if plain and source.contents & self.storage_only and target is not with_width(source, 32):
            return with_width(source, 32)
        if plain and target.contents & self.storage_only and source is not with_width(target, 32):
            return with_width(target, 32)
        if source.is_integer() and target.is_integer():
            return (
                with_width(source, target.bits) if source.kind != target.kind and source.bits != target.bits else None
            )
        if source.kind >= FLOATING and target.kind >= FLOATING:
            return FLOAT if source.bits == target.bits else None
        if (source.contents | target.contents) & HAS_MICROSCALING:  # only `OpFConvert` may touch them
            return FLOAT
        return FLOAT if STORED in (source.kind, target.kind) and BOOLEAN in (source.kind, target.kind) else None

    def address_in(self, reference: Expr) -> Expr:
        """It is constant if the reference is made from one, as in the size of a block: `uint64_t(T(0ul) + 1)`."""
        made = reference
        while isinstance(made, Operation) and made.opcode == op.Bitcast:
            made = made.operands[0]
        if isinstance(made, Operation) and made.opcode == op.ConvertUToPtr and isinstance(made.operands[0], Static):
            return made.operands[0]
        return Operation(UINT64, op.ConvertPtrToU, [reference])

    # Places

    def element(self, base: Place, index: Expr) -> Element:
        type = base.type
        element = Element(type.element, base, index)
        if base.storage == PHYSICAL:
            step = type.bits // 8 if type.lanes or is_long_vector(type) else layout.stride(type, base.layout)
            if base.layout & layout.ROW_MAJOR and not isinstance(type, Array):
                step = type.bits // 8
            offsets = base.alignment | (product(step, index.integer) if isinstance(index, Constant) else step)
            element.alignment = offsets & -offsets
        return element

    def member(self, base: Place, struct: Struct, index: int) -> Place:
        member = struct.members[index]
        element = Element(member.type, base, self.index(index))
        element.access |= member.access
        if struct.block:
            element.layout = member.layout
            if isinstance(struct, BufferType):
                element.storage = struct.storage
        if base.storage == PHYSICAL:
            offsets = base.alignment | layout.placement(struct, base.layout)[0][index]
            element.alignment = offsets & -offsets
        return element

    def load(self, place: Place, span: Span) -> Expr:
        if isinstance(place, Swizzle):
            return self.swizzle(Load(place.base, span), place.lanes)
        return Load(place, span)

    def store(self, place: Place, value: Expr) -> Expr:
        if not isinstance(place, Swizzle):
            return Store(place, value)
        # One store for each component: the others may belong to other invocations.
        value = shared(value)
        steps: list[Expr] = [Address(place.base)]
        for position, lane in enumerate(place.lanes):
            steps.append(Store(self.element(place.base, self.index(lane)), self.extract(value, position)))
        return Sequence([*steps, value])

    def address(self, place: Place) -> Expr:
        """A step that settles which memory `place` is, for later steps to use."""
        return Address(place.base if isinstance(place, Swizzle) else place)


def conversion_opcode(source: Type, target: Type) -> int:
    if source.kind >= FLOATING:
        if target.kind >= FLOATING:
            return op.FConvert
        return op.ConvertFToS if target.kind == SIGNED else op.ConvertFToU
    if target.kind >= FLOATING:
        return op.ConvertSToF if source.kind == SIGNED else op.ConvertUToF
    if source.bits == target.bits:
        return op.Bitcast
    return op.SConvert if source.kind == SIGNED else op.UConvert
