"""GL_EXT_cooperative_matrix_maintenance1. Its changes of use are in `builtins/conversions.py`."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.versions import SPIRV_1_3
from glslcoop.builtins.constants import ACCUMULATOR
from glslcoop.builtins.conversions import MAINTENANCE, conversion
from glslcoop.builtins.extension import Extension
from glslcoop.builtins.extensions.cooperative_matrix2 import per_element, reduce
from glslcoop.builtins.recipes import BuiltinCall
from glslcoop.ir.folding import known
from glslcoop.ir.tree import Expr


def _transpose(call: BuiltinCall) -> Expr:
    result = call.generic("result")
    if known(result.arguments[3]) in (ACCUMULATOR, None):
        raise call.refuse(
            "result", "`result` of `coopMatTransposeEXT` needs the use `gl_MatrixUseA` or `gl_MatrixUseB`"
        )
    opcode, value = conversion(call.build, call.get("m"), result.component, changes_use=True)
    node = call.intrinsic(opcode, result, [value])
    node.decoration = "CooperativeMatrixTransposeEXT"
    return call.assign("result", node)


EXTENSIONS: Final[list[Extension]] = [
    Extension(
        MAINTENANCE,
        builds_on="GL_KHR_cooperative_matrix",
        spirv=SPIRV_1_3,
        hooks={"reduce": reduce, "per_element": per_element, "transpose": _transpose},
        rows="""
coopMatReduceEXT(out coopmat<E,S,R,C,2> result, coopmat<E,S,M,N,2> m, literal int mask, function combine) -> void:
    @reduce result := CooperativeMatrixReduceEXT m +SPV_EXT_cooperative_matrix_maintenance1 together:matrix
coopMatPerElementEXT(out coopmat<E,S,M,N,U> result, coopmat<E,S,M,N,U> m, function operation, any ...) -> void:
    @per_element result := CooperativeMatrixPerElementOpEXT m operation +SPV_EXT_cooperative_matrix_maintenance1
    together:matrix
coopMatTransposeEXT(out coopmat<ER,S,N,M,U> result, coopmat<E,S,M,N,2> m) -> void:
    @transpose +CooperativeMatrixConversionsEXT together:matrix
coopMatGetCoordinateEXT(coopmat m, uint index) -> uvec2: CooperativeMatrixGetCoordinateEXT
""",
    )
]
