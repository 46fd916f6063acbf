"""GL_KHR_cooperative_matrix, and the memory layouts of GL_ARM_cooperative_matrix_layouts."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.versions import SPIRV_1_3
from glslcoop.builtins.constants import ARM_LAYOUTS, MATRIX_LAYOUTS, MATRIX_USES
from glslcoop.builtins.extension import Extension
from glslcoop.builtins.extensions.atomics import SCOPE_SEMANTICS
from glslcoop.builtins.recipes import BuiltinCall
from glslcoop.ir import layout
from glslcoop.ir.folding import known
from glslcoop.ir.tree import SUBGROUP, WORKGROUP, Constant, Expr, Static, Word
from glslcoop.ir.types import SIGNED, Family, Slot
from glslcoop.spec.cooperative import A_SIGNED, B_SIGNED, C_SIGNED, RESULT_SIGNED, SATURATING
from glslcoop.spec.layout import SCALAR

_ARM_ROWS: Final = ARM_LAYOUTS["gl_CooperativeMatrixLayoutRowBlockedInterleavedARM"]

SHAPE_SLOTS: Final = [
    Slot("scope", {SUBGROUP: "gl_ScopeSubgroup", WORKGROUP: "gl_ScopeWorkgroup"}),
    Slot("rows"),
    Slot("columns"),
]
COOPMAT: Final = Family(
    "coopmat",
    "TypeCooperativeMatrixKHR",
    "matrix",
    [*SHAPE_SLOTS, Slot("use", {value: name for name, value in MATRIX_USES.items()})],
    "+ - * /",
)
COOPMAT.length_instruction = "CooperativeMatrixLengthKHR"


def check_tile(call: BuiltinCall) -> None:
    """A tile's rows lie in tightly packed elements, whatever the array's own stride."""
    array = call.place("buf")
    size = layout.size(array.type.element, SCALAR)
    if array.type.element.lanes == 3:
        raise call.refuse("buf", "a matrix cannot be kept in an array of three-component vectors")
    if array.layout and layout.stride(array.type, array.layout) != size:
        message = f"a matrix is kept in packed elements, but those of `{array.type.name}` are padded here"
        raise call.refuse("buf", message, "use the `std430` or `scalar` layout")


def _transfer(call: BuiltinCall) -> Expr:
    check_tile(call)
    memory_layout = call.get("layout")
    assert isinstance(memory_layout, Static)
    if memory_layout.integer not in ARM_LAYOUTS.values():
        call.check_among("layout", "a matrix layout", MATRIX_LAYOUTS)
        return call.lower()
    if isinstance(memory_layout, Constant):
        _check_blocks(call, memory_layout.integer == _ARM_ROWS)
    return call.lower(capabilities=["CooperativeMatrixLayoutsARM"])


def _check_blocks(call: BuiltinCall, by_rows: bool) -> None:
    stride, matrix = call.known("stride"), call.generic("m")
    if not isinstance(call.get("stride"), Static) or stride not in (None, 1, 2, 4):
        raise call.refuse("stride", "with a blocked layout, the stride must be the constant 1, 2 or 4")
    group = stride or 1
    rows, columns = 4 * (1 if by_rows else group), 128 // matrix.bits * (group if by_rows else 1)
    if (known(matrix.arguments[1]) or 0) % rows or (known(matrix.arguments[2]) or 0) % columns:
        raise call.refuse("m", f"with this layout and stride, the matrix must be a multiple of {rows}×{columns}")


def _multiply_add(call: BuiltinCall) -> Expr:
    flags = call.known("flags") or 0
    if flags & ~SATURATING:
        raise call.refuse("flags", "the only flag is `gl_MatrixOperandsSaturatingAccumulation`")
    if flags and not all(call.get(name).type.is_integer() for name in "abc"):
        raise call.refuse("flags", "only integer matrices can saturate")
    for name, bits in (("a", A_SIGNED), ("b", B_SIGNED), ("c", C_SIGNED | RESULT_SIGNED)):
        if call.get(name).type.kind == SIGNED:
            flags |= bits
    return call.lower([Word(flags)] if flags else [])


EXTENSIONS: Final[list[Extension]] = [
    Extension(
        "GL_KHR_cooperative_matrix",
        builds_on=SCOPE_SEMANTICS,
        spirv=SPIRV_1_3,
        families=[COOPMAT],
        hooks={"transfer": _transfer, "multiply_add": _multiply_add},
        rows="""
coopMatLoad(out coopmat m, read numbers buf, offset element, uint stride, const int layout) -> void:
    @transfer m := CooperativeMatrixLoadKHR &buf[element] layout stride memory together:matrix tile(buf,element)
coopMatStore(coopmat m, write numbers buf, offset element, uint stride, const int layout) -> void:
    @transfer CooperativeMatrixStoreKHR &buf[element] m layout stride memory together:matrix tile(buf,element)
coopMatMulAdd(coopmat<EA,S,M,K,0> a, coopmat<EB,S,K,N,1> b, coopmat<EC,S,M,N,2> c, literal int flags = 0) -> c:
    @multiply_add CooperativeMatrixMulAddKHR a b c together:matrix
""",
    ),
    Extension("GL_ARM_cooperative_matrix_layouts"),  # its specification asks for no `#extension` line
]
