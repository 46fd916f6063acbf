"""GL_NV_cooperative_matrix and GL_NV_integer_cooperative_matrix."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.versions import SPIRV_1_3
from glslcoop.builtins.extension import Extension
from glslcoop.builtins.extensions.atomics import SCOPE_SEMANTICS
from glslcoop.builtins.extensions.cooperative_matrix import SHAPE_SLOTS, check_tile
from glslcoop.builtins.recipes import BuiltinCall
from glslcoop.ir.tree import Expr
from glslcoop.ir.types import FLOAT_TYPES, FLOATING, SIGNED, SIGNED_TYPES, UNSIGNED, UNSIGNED_TYPES, Family, Type


def _transfer(call: BuiltinCall) -> Expr:
    check_tile(call)
    element, matrix = call.place("buf").type.element, call.generic("m")
    kind, scalars, vectors = SIGNED, "integers", "`ivec2`, `ivec4`, `uvec2` or `uvec4`"
    if matrix.kind == FLOATING:
        kind, scalars, vectors = FLOATING, "floats, unsigned integers", "`uvec2` or `uvec4`"
    if element.kind not in (kind, UNSIGNED) or (element.lanes > 1 and (element.bits != 32 or not element.is_integer())):
        message = f"`{matrix.family.name}` is kept in an array of {scalars}, {vectors}, not of `{element.name}`"
        raise call.refuse("buf", message)
    return call.lower()


def _extension(name: str, builds_on: str, components: dict[str, dict[int, Type]]) -> Extension:
    families = []
    rows = ""
    for matrix, by_width in components.items():
        family = Family(matrix, "TypeCooperativeMatrixNV", "matrix", SHAPE_SLOTS, "+ - /")
        family.by_width = by_width
        family.length_instruction = "CooperativeMatrixLengthNV"
        family.length_is_constant = True
        families.append(family)
        rows += f"""
coopMatLoadNV(out {matrix} m, read numbers buf, uint element, uint stride, const bool columnMajor) -> void:
    @transfer m := CooperativeMatrixLoadNV &buf[element] stride columnMajor memory
    together:matrix tile(buf,element)
coopMatStoreNV({matrix} m, write numbers buf, uint element, uint stride, const bool columnMajor) -> void:
    @transfer CooperativeMatrixStoreNV &buf[element] m stride columnMajor memory
    together:matrix tile(buf,element)
coopMatMulAddNV({matrix}<EA,S,M,K> a, {matrix}<EB,S,K,N> b, {matrix}<EC,S,M,N> c) -> c:
    CooperativeMatrixMulAddNV together:matrix
"""
    return Extension(
        name, builds_on=builds_on, spirv=SPIRV_1_3, families=families, rows=rows, hooks={"transfer": _transfer}
    )


EXTENSIONS: Final[list[Extension]] = [
    _extension("GL_NV_cooperative_matrix", SCOPE_SEMANTICS, {"fcoopmatNV": FLOAT_TYPES}),
    _extension(
        "GL_NV_integer_cooperative_matrix",
        "GL_NV_cooperative_matrix",
        {"icoopmatNV": SIGNED_TYPES, "ucoopmatNV": UNSIGNED_TYPES},
    ),
]
