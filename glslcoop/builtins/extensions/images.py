"""Storage images, subpass inputs and tile images. A function's rows follow from the type of its first argument."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.builtins import texels
from glslcoop.builtins.extension import Extension
from glslcoop.builtins.extensions.atomics import HALF_VECTORS, OPERATIONS, atomic, atomic_rows
from glslcoop.builtins.recipes import BuiltinCall
from glslcoop.builtins.texels import row
from glslcoop.ir.tree import Address, Expr, Variable, root
from glslcoop.ir.types import FLOAT, FLOATING, SIGNED, VOID, Opaque, TexelPointer, Type
from glslcoop.spec import grammar, op


def _image_rows(name: str, type: Opaque) -> list[str]:
    if type.role != "image" or (name.startswith("sparse") and not texels.can_be_sparse(type)):
        return []
    if name == "imageSize":
        return row(name, ["opaque image"], texels.size_of(type), "@query ImageQuerySize +ImageQuery")
    if name == "imageSamples":
        return row(name, ["opaque image"], "int", "@query ImageQuerySamples +ImageQuery") if type.multisampled else []
    parameters, texel = texels.texel_parameters(type), type.texel.shapes[4].name
    if name.startswith("imageAtomic"):
        return _atomic_rows(name.removeprefix("imageAtomic"), ", ".join(parameters), type)
    recipe = "@texel"
    if name.endswith("LodAMD"):
        if not texels.has_levels(type):
            return []
        parameters.append("int lod")
        recipe += " +ImageReadWriteLodAMD"
    elif name.startswith("sparse"):
        recipe += " needs:GL_ARB_sparse_texture2"
    if "Store" in name:
        return row(name, [*parameters, f"{texel} data"], "void", recipe)
    if name.startswith("sparse"):
        return row(name, [*parameters, f"out {texel} texel"], "int", recipe)
    return row(name, parameters, texel, recipe)


def _atomic_rows(operation: str, target: str, type: Opaque) -> list[str]:
    if type.texel is FLOAT and operation in ("And", "Or", "Xor", "CompSwap"):
        return []
    rows = atomic_rows("imageAtomic", operation, target, type.texel.name)
    if type.texel is FLOAT and operation not in ("Load", "Store") and texels.has_levels(type):
        rows += [atomic_rows("imageAtomic", operation, target, data)[0] for data in ("f16vec2", "f16vec4")]
    return rows


def _attachment_rows(name: str, type: Opaque) -> list[str]:
    if type.texel is VOID:  # a sampler or an acceleration structure
        return []
    texel = type.texel.shapes[4].name
    if name == "colorAttachmentReadEXT":
        parameters = ["opaque image", "int sample = 0"]
        return row(name, parameters, texel, "ColorAttachmentReadEXT in:frag") if type.role == "attachment" else []
    if name == "subpassLoad":
        parameters = ["opaque image", "int sample"] if type.multisampled else ["opaque image"]
        return row(name, parameters, texel, "@subpass in:frag") if type.role == "subpass" else []
    if not type.multisampled or type.role not in ("subpass", "combined"):
        return []
    parameters = ["opaque image"] if type.role == "subpass" else texels.texel_parameters(type)[:2]
    if name == "fragmentMaskFetchAMD":
        return row(name, parameters, "uint", "@fragment FragmentMaskFetchAMD")
    return row(name, [*parameters, "uint fragment"], texel, "@fragment FragmentFetchAMD")


def _texel(call: BuiltinCall) -> Expr:
    writes = call.has("data")
    call.check_access("image", "image", reads=not writes, writes=writes)
    operands = [call.get("image"), call.get("P"), call.get("data")] if writes else [call.get("image"), call.get("P")]
    operands.append(texels.image_operands(call, writes=writes))
    return texels.lookup(call, "Write" if writes else "Read", operands, [])


def _subpass(call: BuiltinCall) -> Expr:
    return texels.lookup(call, "Read", [call.get("image"), texels.origin(call), texels.image_operands(call)], [])


def _fragment(call: BuiltinCall) -> Expr:
    operands = [texels.bare_image(call), call.get("P") if call.has("P") else texels.origin(call)]
    if call.has("fragment"):
        operands.append(call.get("fragment"))
    return call.intrinsic(call.opcode(call.row.recipe[1]), call.result, operands)


def _check_half_format(call: BuiltinCall, texel: Type) -> None:
    variable = root(call.place("image"))
    wanted = "Rg16f" if texel.lanes == 2 else "Rgba16f"
    interface = variable.interface if isinstance(variable, Variable) else None
    if interface is None or interface.format != grammar.by_name("ImageFormat", wanted).value:
        raise call.refuse("image", f"`{call.name}` on `{texel.name}` needs an image with the format `{wanted.lower()}`")


def _atomic(call: BuiltinCall) -> Expr:
    place = call.place("image")
    texel = call.get("data").type if call.has("data") else call.result
    call.check_access("image", "image", reads=not call.name.endswith("Store"), writes=not call.name.endswith("Load"))
    if texel.lanes > 1:
        call.enabled.require(HALF_VECTORS, call.span, f"`{call.name}` on `{texel.name}`")
        _check_half_format(call, texel)
    elif texel is FLOAT and not call.name.endswith("Exchange"):
        orders = call.name.endswith(("Min", "Max"))
        extension = "GL_EXT_shader_atomic_float2" if orders else "GL_EXT_shader_atomic_float"
        call.enabled.require(extension, call.span, f"`{call.name}` on floats")
    if texel.lanes == 1:
        call.usage.atomic_images.append((place, call.span_of("image")))
    sample = call.get("sample") if call.has("sample") else call.build.index(0)
    pointer = call.intrinsic(op.ImageTexelPointer, TexelPointer(texel), [Address(place), call.get("P"), sample])
    choices = call.row.recipe[1].split("/")
    choice = {FLOATING: 0, SIGNED: 1}.get(texel.kind, 2)
    return atomic(call, place, pointer, texel, call.opcode(choices[choice % len(choices)]))


def _on_images(name: str, functions: str) -> Extension:
    hooks = {"query": texels.query, "texel": _texel, "atomic": _atomic}
    return Extension(name, opaque_functions=functions, opaque_rows=_image_rows, hooks=hooks)


def _on_attachments(name: str, functions: str, rows: str = "") -> Extension:
    hooks = {"subpass": _subpass, "fragment": _fragment}
    return Extension(name, rows=rows, opaque_functions=functions, opaque_rows=_attachment_rows, hooks=hooks)


EXTENSIONS: Final[list[Extension]] = [
    _on_images("", "imageSize imageSamples imageLoad imageStore sparseImageLoadARB"),
    _on_images("", " ".join(["imageAtomic" + operation for operation in OPERATIONS])),
    _on_images("GL_AMD_shader_image_load_store_lod", "imageLoadLodAMD imageStoreLodAMD sparseImageLoadLodAMD"),
    _on_attachments("", "subpassLoad"),
    _on_attachments("GL_AMD_shader_fragment_mask", "fragmentMaskFetchAMD fragmentFetchAMD"),
    _on_attachments(
        "GL_EXT_shader_tile_image",
        "colorAttachmentReadEXT",
        """
depthAttachmentReadEXT(int sample = 0) -> float: DepthAttachmentReadEXT in:frag
stencilAttachmentReadEXT(int sample = 0) -> uint: StencilAttachmentReadEXT in:frag
""",
    ),
    Extension("GL_EXT_shader_image_int64"),
    Extension("GL_EXT_shader_image_load_formatted"),
]
