"""The cooperative shapes and type combinations that a module uses, in the terms in which devices list theirs.

Component types go by the short names of `spec.cooperative`: f16, bf16, s8, u32, e4m3, s8packed...
"""

from __future__ import annotations

from glslcoop.base.records import Record
from glslcoop.spec import op
from glslcoop.spec.cooperative import A_SIGNED, B_SIGNED, C_SIGNED, RESULT_SIGNED, SATURATING, component_name
from glslcoop.spirv.declarations import Declarations
from glslcoop.spirv.reader import Instruction, SpirvError
from glslcoop.spirv.types import Type

SCOPES = {1: "device", 2: "workgroup", 3: "subgroup", 5: "queuefamily"}  # SPIR-V's Scope and VkScopeKHR agree
USES = {0: "A", 1: "B", 2: "accumulator"}


class MatrixType(Record):
    component: str
    scope: str
    rows: int
    columns: int
    use: str  # A, B or accumulator; empty for the NV types, which have none

    def __str__(self) -> str:
        return f"{self.rows}×{self.columns} {self.component} {self.use or 'NV'} matrix at {self.scope} scope"


class MatrixCombination(Record):
    """`result = a × b + c`, where `a` is m×k and `b` is k×n. In a device's flexible list, m, n and k are granularities
    and `invocations` is the workgroup size that they hold for at workgroup scope."""

    m: int
    n: int
    k: int
    a: str
    b: str
    c: str
    result: str
    saturating: bool = False
    scope: str = "subgroup"
    invocations: int = 0

    @property
    def shape(self) -> str:
        return f"{self.m}×{self.n}×{self.k}"

    @property
    def signature(self) -> str:
        """All but the shape."""
        return (
            f"{self.a} × {self.b} + {self.c} → {self.result}"
            + (", saturating" if self.saturating else "")
            + (f", {self.scope} scope" if self.scope != "subgroup" else "")
            + (f", {self.invocations} invocations" if self.invocations else "")
        )

    def __str__(self) -> str:
        return f"{self.shape} ({self.signature})"


class VectorType(Record):
    component: str
    length: int

    def __str__(self) -> str:
        return f"{self.length} × {self.component} vector"


class VectorCombination(Record):
    """A matrix-vector product. `bias` is empty for one without; a device's `transpose` means that it is allowed."""

    input: str
    input_interpretation: str
    matrix: str
    bias: str
    result: str
    transpose: bool = False

    def __str__(self) -> str:
        input = self.input + (f" as {self.input_interpretation}" if self.input_interpretation != self.input else "")
        bias = f", {self.bias} bias" if self.bias else ""
        return f"{input} input, {self.matrix} matrix{bias} → {self.result}" + (", transpose" if self.transpose else "")


def matrix_type(type: Type) -> MatrixType:
    if not type.kind.startswith("coopmat"):
        raise SpirvError(f"damaged SPIR-V: type %{type.id} is used as a cooperative matrix, but is not one")
    scope, rows, columns, *use = type.parameters
    return MatrixType(
        type.scalar, SCOPES.get(scope, str(scope)), rows, columns, USES.get(use[0], str(use[0])) if use else ""
    )


def _vector_type(type: Type) -> VectorType:
    return VectorType(type.scalar, type.count)


class Cooperative:
    """Each list pairs a finding with the instruction that declares or computes it."""

    def __init__(self, declared: Declarations) -> None:
        self.declared = declared
        having, types = declared.module.having, declared.types
        matrices = having(op.TypeCooperativeMatrixKHR, op.TypeCooperativeMatrixNV)
        vectors = having(op.TypeVectorIdEXT) if "CooperativeVectorNV" in declared.capabilities else []
        products = having(op.CooperativeVectorMatrixMulNV, op.CooperativeVectorMatrixMulAddNV)
        self.matrix_types = [(matrix_type(types[each.result]), each) for each in matrices]
        self.vector_types = [(_vector_type(types[each.result]), each) for each in vectors]
        self.matrix_products = [(self._matrix_product(each), each) for each in having(op.CooperativeMatrixMulAddKHR)]
        self.nv_matrix_products = [(self._matrix_product(each), each) for each in having(op.CooperativeMatrixMulAddNV)]
        self.vector_products = [(self._vector_product(each), each) for each in products]

    def _matrix_product(self, instruction: Instruction) -> MatrixCombination:
        types = [*map(self.declared.type_of, instruction.values[:3]), self.declared.types[instruction.type]]
        left, right, _, _ = map(matrix_type, types)
        flags = _flags(instruction)
        a, b, c, result = (
            type.scalar if instruction.opcode == op.CooperativeMatrixMulAddNV else _component(type, flags & flag)
            for type, flag in zip(types, (A_SIGNED, B_SIGNED, C_SIGNED, RESULT_SIGNED), strict=True)
        )
        saturating = bool(flags & SATURATING)
        return MatrixCombination(left.rows, right.columns, left.columns, a, b, c, result, saturating, left.scope)

    def _vector_product(self, instruction: Instruction) -> VectorCombination:
        declared, flags = self.declared, _flags(instruction)
        input, matrix, *bias, transpose = vector_choices(instruction)
        return VectorCombination(
            _component(declared.type_of(instruction.values[0]), flags & B_SIGNED),
            interpretation(declared, input),
            interpretation(declared, matrix),
            interpretation(declared, bias[0]) if bias else "",
            _component(declared.types[instruction.type], flags & RESULT_SIGNED),
            bool(declared.integer(transpose)),
        )


def vector_choices(product: Instruction) -> list[int]:
    """The constants that pick a product's combination: the interpretations, then whether it transposes."""
    places = (1, 4, 7, 11) if product.opcode == op.CooperativeVectorMatrixMulAddNV else (1, 4, 8)
    return [product.operands[place].value for place in places]


def vector_layout(product: Instruction) -> int:
    return product.operands[10 if product.opcode == op.CooperativeVectorMatrixMulAddNV else 7].value


def interpretation(declared: Declarations, id: int) -> str:
    value = declared.integer(id)
    return component_name(value, str(value))


def _flags(instruction: Instruction) -> int:
    last = instruction.operands[-1]
    return last.value if last.kind == "CooperativeMatrixOperands" else 0


def _component(type: Type, signed: int) -> str:
    """Signedness is the operation's, not the type's."""
    if type.element is None or type.element.kind != "int":
        return type.scalar
    return f"{'s' if signed else 'u'}{type.width}"
