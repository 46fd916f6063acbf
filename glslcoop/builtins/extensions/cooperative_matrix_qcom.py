"""GL_QCOM_cooperative_matrix_conversion."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.versions import SPIRV_1_3
from glslcoop.builtins.constants import ACCUMULATOR
from glslcoop.builtins.extension import Extension
from glslcoop.builtins.recipes import BuiltinCall
from glslcoop.ir.folding import known
from glslcoop.ir.tree import SUBGROUP, Expr
from glslcoop.ir.types import FLOAT, HALF, INT, INT8, UINT, UINT8, Array, Type

_WORDS: Final = [INT, UINT, FLOAT, HALF]
_FACTORS: Final = [FLOAT, HALF, INT8, UINT8]
_LARGEST_SUBGROUP: Final = 128  # that Vulkan allows


def _array(call: BuiltinCall, name: str, allowed: list[Type]) -> tuple[Type, int | None]:
    """An argument's element type, and its length unless that is specialized."""
    array = call.get(name).type
    assert isinstance(array, Array)
    if array.size is None or array.element not in allowed:
        choices = " or ".join([f"`{type.name}`" for type in allowed])
        raise call.refuse(name, f"`{name}` must be a sized array of {choices}, but is `{array.name}`")
    return array.element, known(array.size)


def _bitcast(call: BuiltinCall) -> Expr:
    sizes = []
    for name in ("source", "result"):
        element, length = _array(call, name, _WORDS)
        if length is not None:
            sizes.append(length * element.bits // 8)
    if len(set(sizes)) > 1:
        raise call.refuse("result", f"`source` has {sizes[0]} bytes, so `result` must too, but has {sizes[1]}")
    return _lower(call)


def _extract(call: BuiltinCall) -> Expr:
    element, whole = _array(call, "source", _WORDS)
    _, part = _array(call, "result", [element])
    start = call.known("start") or 0
    if start < 0 or (whole is not None and start + (part or 1) > whole):
        raise call.refuse("start", "the part to extract does not lie within `source`")
    return _lower(call)


def _lower(call: BuiltinCall) -> Expr:
    call.build.program.use_vulkan_memory_model()  # the capability implies matrices, even where the shader has none
    return call.lower()


def _convert(call: BuiltinCall) -> Expr:
    matrix = call.generic("m")
    scope, rows, columns, use = [known(argument) for argument in matrix.arguments]
    if scope != SUBGROUP or use is None:
        raise call.refuse("m", f"`{call.name}` needs a matrix with `gl_ScopeSubgroup` and a fixed use")
    if matrix.component not in (_WORDS if use == ACCUMULATOR else _FACTORS):
        raise call.refuse(
            "m", f"`{call.name}` cannot convert a matrix of this use that holds `{matrix.component.name}`"
        )
    element, length = _array(call, "v", [matrix.component] if matrix.component is UINT else [matrix.component, UINT])
    line, noun = (rows, "rows") if use == 1 else (columns, "columns")
    lines = (columns if use == 1 else rows) or 0
    if lines > _LARGEST_SUBGROUP:
        message = f"each {'column' if use == 1 else 'row'} of `m` goes with an invocation, but no subgroup has {lines}"
        raise call.refuse("m", message)
    if use == ACCUMULATOR:
        if line is not None and (line & (line - 1) or line > _LARGEST_SUBGROUP):
            message = f"`m` needs as many columns as a subgroup has invocations, or a half or a quarter, but has {line}"
            raise call.refuse("m", message)
    else:
        if line is not None and line * matrix.bits != 256:
            raise call.refuse("m", f"`m` needs {256 // matrix.bits} {noun}, which make 32 bytes, but has {line}")
        line = 256 // matrix.bits
    if line is not None and length is not None and length * element.bits != line * matrix.bits:
        raise call.refuse("v", f"`v` needs {line * matrix.bits // element.bits} elements, but has {length}")
    if use == ACCUMULATOR and call.name == "coopmatToVectorQCOM" and length not in (None, 8, 16, 32, 64):
        raise call.refuse("v", f"an accumulator's row converts to 8, 16, 32 or 64 elements, not {length}")
    return call.lower()


EXTENSIONS: Final[list[Extension]] = [
    Extension(
        "GL_QCOM_cooperative_matrix_conversion",
        builds_on="GL_KHR_cooperative_matrix",
        spirv=SPIRV_1_3,
        hooks={"bitcast": _bitcast, "extract": _extract, "convert": _convert},
        rows="""
bitcastQCOM(array source, out array result) -> void: @bitcast result := BitCastArrayQCOM
extractSubArrayQCOM(array source, int start, out array result) -> void: @extract result := ExtractSubArrayQCOM
vectorToCoopmatQCOM(array v, out coopmat m) -> void: @convert m := CompositeConstructCoopMatQCOM together:matrix
coopmatToVectorQCOM(coopmat m, out array v) -> void: @convert v := CompositeExtractCoopMatQCOM together:matrix
""",
    )
]
