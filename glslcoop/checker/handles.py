"""Uniforms of opaque types: images, textures, samplers, subpass inputs and their relatives."""

from __future__ import annotations

from glslcoop.base.source import Span
from glslcoop.checker import blocks, qualifiers
from glslcoop.checker.context import Context
from glslcoop.checker.qualifiers import Qualifiers
from glslcoop.ir.tree import READONLY, TILE_ATTACHMENT, WRITEONLY, Interface, Raw, Variable
from glslcoop.ir.types import FLOATING, SIGNED, UNSIGNED, Opaque, innermost


def declare(c: Context, variable: Variable, given: Qualifiers, name: Span) -> None:
    type = innermost(variable.type)
    assert isinstance(type, Opaque) and variable.interface is not None
    blocks.bind(c, variable, given, name)
    if "tile_attachmentqcom" in given.settings and c.require_stage("frag comp", name, "a tile attachment"):
        variable.interface.raw_storage = storage = Raw()
        storage.number = TILE_ATTACHMENT
        variable.interface.capabilities.append("TileShadingQCOM")
        c.pending.unpassable.append(variable)
        if type.dim != "2D" and type.role != "sampler":
            c.error(name, "invalid-type", f"a tile attachment must have two dimensions, which rules out `{type.name}`")
    image_format(c, type, variable.interface, given, name)
    if type.role == "subpass":
        _subpass_input(c, variable.interface, variable.type is not type, given, name)
    elif type.role == "attachment":
        c.error(name, "qualifier", "an `attachmentEXT` must be `tileImageEXT`, and not `uniform`")
    if not c.program.es:
        return
    if type.dim == "1D" or (type.multisampled and type.role == "image"):
        c.forbid_in_es(name, f"`{type.name}`")
    is_wide = given.format and qualifiers.FORMATS[given.format] not in ("r32f", "r32i", "r32ui")
    if is_wide and not given.access & (READONLY | WRITEONLY):
        c.error(name, "language-version", "in GLSL ES, an image of this format must be `readonly` or `writeonly`")


def image_format(c: Context, type: Opaque, interface: Interface, given: Qualifiers, name: Span) -> None:
    if given.format and type.role == "image":
        interface.format = given.format
        word = qualifiers.FORMATS[given.format]
        kind = SIGNED if word.endswith("i") else FLOATING
        if word.endswith("ui"):
            kind = UNSIGNED
        if type.texel.kind != kind or (type.texel.bits == 64) != word.startswith("r64"):
            c.error(given.spans[word], "layout-qualifier", f"the format `{word}` does not suit a `{type.name}`")
    elif type.role == "image" and "writeonly" not in given.spans and not given.has_error:
        c.enabled.require("GL_EXT_shader_image_load_formatted", name, "an image with no format that is not `writeonly`")


def _subpass_input(c: Context, interface: Interface, is_array: bool, given: Qualifiers, name: Span) -> None:
    c.require_stage("frag", name, "a subpass input")
    if "input_attachment_index" in given.settings:
        index = [given.settings["input_attachment_index"]]
        others = [each.interface for each in c.program.resources if each.interface is not None]
        if any(other.decorations.get("InputAttachmentIndex") == index for other in others):
            c.against_specification(name, f"two subpass inputs with the `input_attachment_index` {index[0]}")
        interface.decorations["InputAttachmentIndex"] = index
    elif (is_array or not c.enabled.has("GL_EXT_optional_input_attachment_index")) and not given.has_error:
        message = f"`{name.first_text}` needs an attachment"
        c.error(name, "missing-layout", message, "add `layout(input_attachment_index = N)`")
