"""The names of the types that have no components: images, samplers, ray queries and their relatives."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.ir.types import FLOAT, INT, INT64, UINT, UINT64, VOID, Opaque, Stateful, Type

SHAPES: Final = "1D 2D 3D Cube 2DRect Buffer 1DArray 2DArray CubeArray 2DMS 2DMSArray".split()
SHADOW_SHAPES: Final = "1D 2D Cube 2DRect 1DArray 2DArray CubeArray".split()
_SHADOWED: Final = [shape + "Shadow" for shape in SHADOW_SHAPES]
_STEMS: Final = {"sampler": "combined", "texture": "texture", "image": "image", "subpassInput": "subpass"}
_TEXELS: Final = {"": FLOAT, "i": INT, "u": UINT, "i64": INT64, "u64": UINT64}
_TEXEL_EXTENSIONS: Final = {
    "i64": "GL_EXT_shader_image_int64",
    "u64": "GL_EXT_shader_image_int64",
}
_RAYS: Final = "GL_EXT_ray_query GL_EXT_ray_tracing GL_NV_ray_tracing GL_NV_displacement_micromap"
_TILES: Final = "GL_EXT_shader_tile_image"
_STRUCTURE: Final = Opaque("accelerationStructureEXT", "structure", VOID, "")

# Each with the extensions that have it, of which any one will do.
_TYPES: Final[dict[str, tuple[Type, str]]] = {
    "sampler": (Opaque("sampler", "sampler", VOID, ""), ""),
    "samplerShadow": (Opaque("samplerShadow", "sampler", VOID, ""), ""),
    "accelerationStructureEXT": (_STRUCTURE, _RAYS),
    "accelerationStructureNV": (_STRUCTURE, "GL_NV_ray_tracing"),
    "rayQueryEXT": (Stateful("rayQueryEXT", "TypeRayQueryKHR"), "GL_EXT_ray_query"),
    "hitObjectEXT": (Stateful("hitObjectEXT", "TypeHitObjectEXT"), "GL_EXT_shader_invocation_reorder"),
    "hitObjectNV": (Stateful("hitObjectNV", "TypeHitObjectNV"), "GL_NV_shader_invocation_reorder"),
    "attachmentEXT": (Opaque("attachmentEXT", "attachment", FLOAT, "TileImageDataEXT"), _TILES),
    "iattachmentEXT": (Opaque("iattachmentEXT", "attachment", INT, "TileImageDataEXT"), _TILES),
    "uattachmentEXT": (Opaque("uattachmentEXT", "attachment", UINT, "TileImageDataEXT"), _TILES),
}
_IMAGES: Final[dict[str, Opaque]] = {}


def _shapes(role: str, texel: Type) -> list[str]:
    if texel.bits == 64 and role != "image":
        return []
    if role == "subpass":
        return ["", "MS"]
    return SHAPES + _SHADOWED if role == "combined" and not texel.is_integer() else SHAPES


# Each with its prefix, stem and shape. Its type is made on first use.
_IMAGE_NAMES: Final = {
    prefix + stem + shape: (prefix, stem, shape)
    for prefix, texel in _TEXELS.items()
    for stem, role in _STEMS.items()
    for shape in _shapes(role, texel)
}
SPECIAL_NAMES: Final = [*_TYPES, *_IMAGE_NAMES]


def special_type(name: str) -> tuple[Type, str] | None:
    """The type of this name, and its extensions."""
    if name not in _TYPES and name in _IMAGE_NAMES:
        prefix, stem, shape = _IMAGE_NAMES[name]
        type = _image_type(name, _STEMS[stem], _TEXELS[prefix], shape)
        _TYPES.setdefault(name, (type, _TEXEL_EXTENSIONS.get(prefix, "")))
    return _TYPES.get(name)


def _image_type(name: str, role: str, texel: Type, shape: str) -> Opaque:
    if role == "subpass":
        return Opaque(name, role, texel, "SubpassData" + shape)
    # A texel buffer has no sampler, and SPIR-V 1.6 forbids giving it one.
    return Opaque(name, "texture" if role == "combined" and shape == "Buffer" else role, texel, shape)


def opaque_type(name: str) -> Opaque | None:
    found = special_type(name)
    type = None if found is None else found[0]
    return type if isinstance(type, Opaque) else None


def without_sampler(combined: Opaque) -> Opaque:
    """The image in a combined sampler. For a shadow sampler, no shader can name it."""
    name = combined.name.replace("sampler", "texture")
    shape = combined.shape + "Shadow" if combined.shadow else combined.shape
    return _IMAGES.setdefault(name, Opaque(name, "texture", combined.texel, shape))
