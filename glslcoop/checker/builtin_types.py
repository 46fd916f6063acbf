"""The types that the language and its extensions name, and the extensions that using them needs."""

from __future__ import annotations

from glslcoop.base.hints import TYPE_CHECKING, Final
from glslcoop.base.source import Span
from glslcoop.builtins.catalog import FAMILIES
from glslcoop.builtins.opaque_types import SPECIAL_NAMES, special_type
from glslcoop.ir import types
from glslcoop.ir.types import (
    DOUBLE,
    ERROR,
    FLOAT,
    HAS_HALF,
    HAS_INT8,
    HAS_INT16,
    NUMERIC,
    UINT,
    VOID,
    Matrix,
    Member,
    Opaque,
    Struct,
    Type,
)

if TYPE_CHECKING:
    from glslcoop.builtins.registry import Enabled
    from glslcoop.checker.context import Context

_EXPLICIT: Final = "GL_EXT_shader_explicit_arithmetic_types"
_TYPE_EXTENSIONS: Final = {
    types.INT8: _EXPLICIT + "_int8",
    types.UINT8: _EXPLICIT + "_int8",
    types.INT16: _EXPLICIT + "_int16",
    types.UINT16: _EXPLICIT + "_int16",
    types.HALF: _EXPLICIT + "_float16",
    types.INT64: _EXPLICIT + "_int64",
    types.UINT64: _EXPLICIT + "_int64",
    types.BFLOAT16: "GL_EXT_bfloat16",
    types.E4M3: "GL_EXT_float_e4m3",
    types.E5M2: "GL_EXT_float_e5m2",
    types.E2M1: "GL_EXT_float_e2m1",
    types.E2M3: "GL_EXT_float_e2m3",
    types.E3M2: "GL_EXT_float_e3m2",
    types.UE8M0: "GL_EXT_float_ue8m0",
    types.MXINT8: "GL_EXT_float_mxint8",
}
_ARITHMETIC_EXTENSIONS: Final = {
    HAS_INT8: _EXPLICIT + "_int8",
    HAS_INT16: _EXPLICIT + "_int16",
    HAS_HALF: _EXPLICIT + "_float16",
}
# The sized spellings of the core types: the start of the name, what it stands for, and the extension's ending.
_SIZED_STARTS: Final = [
    ("int32_t", "int", "_int32"),
    ("uint32_t", "uint", "_int32"),
    ("float32_t", "float", "_float32"),
    ("float64_t", "double", "_float64"),
    ("i32vec", "ivec", "_int32"),
    ("u32vec", "uvec", "_int32"),
    ("f32vec", "vec", "_float32"),
    ("f32mat", "mat", "_float32"),
    ("f64vec", "dvec", "_float64"),
    ("f64mat", "dmat", "_float64"),
]
_DIMENSIONS: Final = ["", *"234", *[f"{columns}x{rows}" for columns in "234" for rows in "234"]]
_ALIASES: Final = {
    start + rest: (NUMERIC[meaning + rest], _EXPLICIT + ending)
    for start, meaning, ending in _SIZED_STARTS
    for rest in _DIMENSIONS
    if meaning + rest in NUMERIC
}
_FOOTPRINTS: Final = ("gl_TextureFootprint2DNV", "gl_TextureFootprint3DNV")
# All that can name a built-in type, with the right extensions.
TYPE_NAMES: Final = {"void", "atomic_uint", *NUMERIC, *_ALIASES, *FAMILIES, *SPECIAL_NAMES, *_FOOTPRINTS}


def is_type_name(enabled: Enabled, name: str) -> bool:
    """An extension's types, such as `f16vec2`, are free names without it."""
    if name in NUMERIC:
        return enabled.has(_TYPE_EXTENSIONS.get(NUMERIC[name].component, ""))
    if name in FAMILIES:
        return enabled.has(FAMILIES[name])
    special = special_type(name)
    if special is not None:
        return any(enabled.has(extension) for extension in special[1].split(" "))
    return name in ("void", "atomic_uint")


def builtin_type(c: Context, name: str, span: Span) -> Type | None:
    type = c.meanings.types.get(name)
    if type is None and name in TYPE_NAMES:
        type = _checked_type(c, name, span)
        if type is not None:
            c.meanings.types[name] = type
    return type


def _checked_type(c: Context, name: str, span: Span) -> Type | None:
    type = VOID if name == "void" else NUMERIC.get(name)
    if type is not None:
        require_type(c, type, span, f"`{name}`")
        return type
    if name in _ALIASES:
        type, extension = _ALIASES[name]
        c.enabled.require(extension, span, f"`{name}`")
        return type
    if name in _FOOTPRINTS:
        return _footprint(c, name, span)
    special = special_type(name.replace("texture", "sampler") if c.options.combine_samplers else name)
    type = None if special is None else special[0]
    if name == "atomic_uint" or (isinstance(type, Opaque) and type.dim == "Rect"):
        c.error(span, "not-in-vulkan", f"Vulkan has no `{name}`")
        return ERROR
    if isinstance(type, Opaque):
        c.require_named(name if type.texel is FLOAT else name[1:], span)
    if special is not None:
        c.enabled.require_one(special[1].split(" "), span, f"`{name}`")
    return type


def _footprint(c: Context, name: str, span: Span) -> Type:
    c.enabled.require("GL_NV_shader_texture_footprint", span, f"`{name}`")
    point = UINT.shapes[2 if "2D" in name else 3]
    fields = {"anchor": point, "offset": point, "mask": UINT.shapes[2], "lod": UINT, "granularity": UINT}
    key: tuple[object, ...] = (name,)
    return c.build.types.setdefault(key, Struct(name, [Member(field, type, span) for field, type in fields.items()]))


def require_type(c: Context, type: Type, span: Span, what: str) -> None:
    extension = _TYPE_EXTENSIONS.get(type.component)
    if type.bits == 64 and type.is_integer():
        c.require_version("int64_t", span, what)
    storable = type.contents & c.build.storage_only and not isinstance(type, Matrix)
    if extension is not None and not (storable and c.enabled.has(f"GL_EXT_shader_{type.bits}bit_storage")):
        c.enabled.require(extension, span, what)
        update_storage_only(c)
    elif type.component is DOUBLE and c.program.es:
        c.enabled.require(_EXPLICIT + "_float64", span, what)
    elif type.component is DOUBLE:
        c.require_version("double", span, what)


def update_storage_only(c: Context) -> None:
    c.build.storage_only = sum([bit for bit, name in _ARITHMETIC_EXTENSIONS.items() if not c.enabled.has(name)])


def require_arithmetic(c: Context, type: Type, span: Span, what: str) -> None:
    """The storage extensions allow narrow types in blocks and in conversions only."""
    if type.contents & c.build.storage_only:
        for bit, name in _ARITHMETIC_EXTENSIONS.items():
            if type.contents & bit:
                c.enabled.require(name, span, f"{what} `{type.name}`")
        update_storage_only(c)
