"""The words that are keywords in some versions only, or only with an extension."""

from __future__ import annotations

from librt.strings import BytesWriter, read_i64_le, write_i64_le

from glslcoop.base.hints import Final
from glslcoop.syntax import kinds
from glslcoop.syntax.nodes import Directive
from glslcoop.syntax.tokens import KIND, SIZE, Stream, with_kind

# Each keyword: the desktop version that brought it, and the extensions that bring it earlier.
_SINCE: Final = {
    "patch": (400, "GL_ARB_tessellation_shader"),
    "precise": (400, "GL_ARB_gpu_shader5 GL_NV_gpu_shader5"),
    "sample": (400, "GL_ARB_gpu_shader5 GL_NV_gpu_shader5"),
    "subroutine": (400, ""),
    "resource": (420, ""),
    "buffer": (430, "GL_ARB_shader_storage_buffer_object"),
    **dict.fromkeys(["coherent", "restrict", "readonly", "writeonly"], (420, "GL_ARB_shader_image_load_store")),
}
_ALL_PRESENT: Final = 430
_OLD_STORAGE_REMOVED: Final = 420
_LONG_VECTORS: Final = "GL_EXT_long_vector"


def keyword_changes(version: int, es: bool, directives: list[Directive]) -> dict[str, int]:
    enabled = [each.words[0].text for each in directives if each.first.text == "extension"]
    changes: dict[str, int] = {}
    if not es and version < _ALL_PRESENT:
        for word, (since, extensions) in _SINCE.items():
            if version < since and not any(name in enabled for name in extensions.split()):
                changes[word] = kinds.NAME
        if version < _OLD_STORAGE_REMOVED:
            changes["attribute"] = changes["varying"] = kinds.QUALIFIER
    if _LONG_VECTORS in enabled:
        changes["vector"] = kinds.FAMILY
    if "GL_EXT_function_control_attributes" in enabled:
        changes["inline"] = changes["noinline"] = kinds.NAME
    if "GL_EXT_structured_descriptor_heap" in enabled:
        changes["resourceheap"] = changes["samplerheap"] = kinds.QUALIFIER
    return changes


def adjust_keywords(stream: Stream, changes: dict[str, int]) -> None:
    if changes:
        adjusted = BytesWriter()
        for at in range(0, len(stream.data), SIZE):
            token = read_i64_le(stream.data, at)
            kind = changes.get(stream.text_of(token)) if token & KIND <= kinds.LAST_WORD else None
            write_i64_le(adjusted, token if kind is None else with_kind(token, kind))
        stream.data = adjusted.getvalue()
