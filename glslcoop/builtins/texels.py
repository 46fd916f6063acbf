"""What the functions on textures and on images share: coordinates, image operands and sparse results."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.builtins.opaque_types import without_sampler
from glslcoop.builtins.recipes import BuiltinCall
from glslcoop.ir.builder import shared
from glslcoop.ir.handles import handles_in
from glslcoop.ir.tree import (
    TILE_ATTACHMENT,
    Constant,
    Expr,
    ImageOperands,
    Operation,
    Place,
    Sequence,
    Static,
    Variable,
    root,
)
from glslcoop.ir.types import INT, NUMERIC, Opaque
from glslcoop.spec import images, op
from glslcoop.spec.resources import DEFAULT_LIMITS

AXES: Final = {"1D": 1, "Buffer": 1, "2D": 2, "3D": 3, "Cube": 3, "SubpassData": 2}
# The parameters that become image operands, in SPIR-V's order.
_OPERANDS: Final = {
    "bias": images.BIAS,
    "lod": images.LOD,
    "dPdx": images.GRAD,
    "dPdy": images.GRAD,
    "offset": images.CONST_OFFSET,
    "offsets": images.CONST_OFFSETS,
    "sample": images.SAMPLE,
    "lodClamp": images.MIN_LOD,
}


def vector(scalar: str, lanes: int) -> str:
    return NUMERIC[scalar].shapes[lanes].name


def has_levels(type: Opaque) -> bool:
    return not type.multisampled and type.dim != "Buffer"


def can_be_sparse(type: Opaque) -> bool:
    return type.dim != "1D" and type.dim != "Buffer"


def texel_parameters(type: Opaque) -> list[str]:
    """Those that name one texel of one level."""
    parameters = ["opaque image", f"{vector('int', min(AXES[type.dim] + type.arrayed, 3))} P"]
    return [*parameters, "int sample"] if type.multisampled else parameters


def size_of(type: Opaque) -> str:
    return vector("int", (2 if type.dim == "Cube" else AXES[type.dim]) + type.arrayed)


def row(name: str, parameters: list[str], result: str, recipe: str) -> list[str]:
    return [f"{name}({', '.join(parameters)}) -> {result}: {recipe}"]


def image_type(call: BuiltinCall) -> Opaque:
    type = call.get("image").type
    assert isinstance(type, Opaque)
    return type


def origin(call: BuiltinCall) -> Expr:
    """The coordinates with which a subpass input is read."""
    return call.build.filled(INT.shapes[2], 0)


def evaluate_first(call: BuiltinCall) -> list[Expr]:
    """A sampled image must be made in the block that uses it, so the other arguments, which may branch, come first."""
    if call.has("image"):
        note_use(call, "image", is_processed=False)
    steps: list[Expr] = []
    for position, argument in enumerate(call.arguments):
        if isinstance(argument, Place):
            steps.append(call.build.address(argument))
        elif not isinstance(argument.type, Opaque):
            call.arguments[position] = shared(argument)
            steps.append(call.arguments[position])
    return steps


def note_use(call: BuiltinCall, name: str, *, is_processed: bool) -> None:
    """A texture that Qualcomm's image processing takes as weights or as blocks serves nothing else."""
    if not call.enabled.has("GL_QCOM_image_processing") and not call.enabled.has("GL_QCOM_image_processing2"):
        return
    handles = handles_in(call.get(name))
    if handles and call.usage.processed.setdefault(root(handles[0]), is_processed) != is_processed:
        raise call.refuse(name, "a texture that serves as weights or as blocks to match cannot be used otherwise")


def bare_image(call: BuiltinCall) -> Expr:
    note_use(call, "image", is_processed=False)
    image, type = call.get("image"), image_type(call)
    if "texture" in type.name and not (type.dim == "Buffer" and call.name == "texelFetch"):
        call.enabled.require("GL_EXT_samplerless_texture_functions", call.span, f"`{call.name}` on a `{type.name}`")
    return Operation(without_sampler(type), op.Image, [image]) if type.role == "combined" else image


def refuse_tile_attachment(call: BuiltinCall) -> None:
    for variable in map(root, handles_in(call.get("image"))):
        storage = variable.interface.raw_storage if isinstance(variable, Variable) and variable.interface else None
        if storage is not None and storage.number == TILE_ATTACHMENT:
            raise call.refuse("image", f"`{call.name}` cannot query a tile attachment")


def query(call: BuiltinCall) -> Expr:
    refuse_tile_attachment(call)
    return call.intrinsic(call.opcode(call.row.recipe[1]), call.result, [bare_image(call), *call.arguments[1:]])


def image_operands(call: BuiltinCall, *, writes: bool = False) -> ImageOperands:
    mask = 0
    values: list[Expr] = []
    for name, bit in _OPERANDS.items():
        if call.has(name):
            mask |= _offset_operand(call) if name == "offset" else bit
            values.append(call.get(name))
    handles = handles_in(call.get("image"))
    return ImageOperands(mask, values, handles[0] if handles else None, writes)


def _offset_operand(call: BuiltinCall) -> int:
    offset, gathers = call.get("offset"), "Gather" in call.name
    if not isinstance(offset, Static):
        if not gathers:
            call.enabled.require(
                "GL_EXT_texture_offset_non_const", call.span_of("offset"), "an offset that is not constant"
            )
        return images.OFFSET
    if isinstance(offset, Constant) and not gathers:
        limits = DEFAULT_LIMITS | call.options.limits
        least, most = limits["MinProgramTexelOffset"], limits["MaxProgramTexelOffset"]
        for part in offset.items or [offset]:
            if not least <= part.integer <= most:
                raise call.refuse("offset", f"a texel offset must be from {least} to {most}, but is {part.integer}")
    return images.CONST_OFFSET


def lookup(call: BuiltinCall, instruction: str, operands: list[Expr], capabilities: list[str]) -> Expr:
    """`instruction` lacks its `Image`. A sparse look-up has the parameter `texel`, and returns a residency code."""
    if not call.has("texel"):
        node = call.intrinsic(call.opcode("Image" + instruction), call.result, operands)
        node.capabilities += capabilities
        return node
    type = call.results([call.result, call.parameter_type("texel")])
    node = call.intrinsic(call.opcode("ImageSparse" + instruction), type, operands)
    node.capabilities += capabilities
    both = shared(node)
    return Sequence([both, call.assign("texel", call.build.extract(both, 1)), call.build.extract(both, 0)])
