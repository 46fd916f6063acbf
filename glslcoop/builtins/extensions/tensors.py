"""GL_ARM_tensors."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.builtins.extension import Extension
from glslcoop.builtins.recipes import BuiltinCall, Refused
from glslcoop.ir.folding import known
from glslcoop.ir.tree import Expr, Static, Word
from glslcoop.ir.types import BFLOAT16, E4M3, E5M2, HAS_MICROSCALING, UINT, Array, Family, Slot, Tensor

_NAME: Final = "GL_ARM_tensors"
_ELEMENT_EXTENSIONS: Final = {BFLOAT16: _NAME + "_bfloat16", E4M3: _NAME + "_float_e4m3", E5M2: _NAME + "_float_e5m2"}
_NONTEMPORAL: Final = 1
_OUT_OF_BOUNDS_VALUE: Final = 2
TENSOR: Final = Family("tensorARM", "TypeTensorARM", "tensor", [Slot("rank")])
TENSOR.component_extensions = _ELEMENT_EXTENSIONS


def _tensor(call: BuiltinCall) -> Tensor:
    type = call.get("t").type
    assert isinstance(type, Tensor)
    return type


def _size(call: BuiltinCall) -> Expr:
    rank, dimension = known(_tensor(call).rank), call.known("dimension")
    if rank is not None and dimension is not None and dimension >= rank:
        raise call.refuse("dimension", f"`t` has rank {rank}, so `dimension` must be less, but is {dimension}")
    return call.lower()


def _check_shapes(call: BuiltinCall) -> None:
    tensor, coordinates, data = _tensor(call), call.get("coordinates").type, call.get("data").type
    if coordinates is not call.build.array(UINT, tensor.rank):
        wanted = call.build.array(UINT, tensor.rank).name
        raise call.refuse("coordinates", f"a `{tensor.name}` needs a `{wanted}` here, but this is `{coordinates.name}`")
    if (data.element if isinstance(data, Array) and data.size is not None else data) is not tensor.texel:
        message = f"`t` holds `{tensor.texel.name}`, so `data` must be one or an array of them, but is `{data.name}`"
        raise call.refuse("data", message)
    if tensor.texel.contents & HAS_MICROSCALING:
        raise call.refuse("t", f"a tensor of `{tensor.texel.name}` cannot be read or written")


def _access(call: BuiltinCall) -> Expr:
    writes = call.name == "tensorWriteARM"
    _check_shapes(call)
    call.check_access("t", "tensor", reads=not writes, writes=writes)
    flags, extra = call.known("flags") or 0, call.rest()
    if flags & ~(_NONTEMPORAL | _OUT_OF_BOUNDS_VALUE):
        raise call.refuse("flags", "this must be a combination of `gl_TensorOperands` values")
    if flags & _OUT_OF_BOUNDS_VALUE and writes:
        raise call.refuse("flags", "only a read can have `gl_TensorOperandsOutOfBoundsValueARM`")
    texel = _tensor(call).texel
    if [value.type for value in extra] != ([texel] if flags & _OUT_OF_BOUNDS_VALUE else []):
        message = f"one `{texel.name}` follows `gl_TensorOperandsOutOfBoundsValueARM`, and nothing follows without it"
        raise Refused(call.reporter.error(call.spans[-1], "invalid-argument", message))
    if extra and not isinstance(extra[0], Static):
        call.reporter.nonportable(call.spans[-1], "a value for reads out of bounds that is not constant")
    return call.lower([Word(flags), *extra] if flags else [])


EXTENSIONS: Final[list[Extension]] = [
    Extension(
        _NAME,
        families=[TENSOR],
        unsigned_constants={
            "gl_TensorOperandsNonTemporalARM": _NONTEMPORAL,
            "gl_TensorOperandsOutOfBoundsValueARM": _OUT_OF_BOUNDS_VALUE,
        },
        hooks={"size": _size, "access": _access},
        rows="""
tensorSizeARM(tensor t, const uint dimension) -> uint: @size TensorQuerySizeARM
tensorReadARM(tensor t, array coordinates, out any data, literal uint flags = 0, any ...) -> void:
    @access data := TensorReadARM t coordinates
tensorWriteARM(tensor t, array coordinates, any data, literal uint flags = 0, any ...) -> void:
    @access TensorWriteARM t coordinates data
""",
    ),
    *[Extension(name) for name in _ELEMENT_EXTENSIONS.values()],
]
