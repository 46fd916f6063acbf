"""Qualifiers and `layout` settings: what they say, and which declarations may have them."""

from __future__ import annotations

from glslcoop.base.hints import TYPE_CHECKING, Final
from glslcoop.base.source import Span
from glslcoop.checker import expressions, portability, raw
from glslcoop.checker.context import Context
from glslcoop.checker.names import nearest, suggest
from glslcoop.ir import layout, tree
from glslcoop.ir.tree import Constant, Raw
from glslcoop.ir.types import BOOL, DOUBLE, ERROR, VOID, Struct, Type, innermost
from glslcoop.spec.layout import SCALAR, STD140, STD430
from glslcoop.syntax import nodes

if TYPE_CHECKING:
    from glslcoop.builtins.stage_qualifiers import StageQualifier

# The kinds of declaration.
LOCAL: Final = 1
GLOBAL: Final = 1 << 1
WORKGROUP_MEMORY: Final = 1 << 2
TEXTURE: Final = 1 << 3
IMAGE: Final = 1 << 4
UNIFORM_BLOCK: Final = 1 << 5
BUFFER_BLOCK: Final = 1 << 6
PUSH_BLOCK: Final = 1 << 7
SHARED_BLOCK: Final = 1 << 8
MEMBER: Final = 1 << 9
BUFFER_MEMBER: Final = 1 << 10
FIELD: Final = 1 << 11
PARAMETER: Final = 1 << 12
RESULT: Final = 1 << 13
INPUT_DEFAULTS: Final = 1 << 14
DEFAULTS: Final = 1 << 15
OUTPUT_DEFAULTS: Final = 1 << 16
INPUT: Final = 1 << 17
OUTPUT: Final = 1 << 18
PAYLOAD: Final = 1 << 19
RECORD_BLOCK: Final = 1 << 20
SUBPASS: Final = 1 << 21
HEAP_BLOCK: Final = 1 << 22
HEAP_MEMBER: Final = 1 << 23
POINTER: Final = 1 << 24  # added to another kind if the type is a buffer reference, or for a parameter an image

_NOUNS: Final = {
    LOCAL: "a local variable",
    GLOBAL: "a global variable",
    WORKGROUP_MEMORY: "a shared variable",
    TEXTURE: "a texture or sampler",
    IMAGE: "an image",
    UNIFORM_BLOCK: "a uniform block",
    BUFFER_BLOCK: "a buffer block",
    PUSH_BLOCK: "a push-constant block",
    SHARED_BLOCK: "a shared block",
    MEMBER: "a member of this block",
    BUFFER_MEMBER: "a member of a block",
    FIELD: "a member of a struct",
    PARAMETER: "this parameter",
    RESULT: "a function's result",
    INPUT_DEFAULTS: "`in` without a variable",
    OUTPUT_DEFAULTS: "`out` without a variable",
    DEFAULTS: "a declaration of defaults",
    INPUT: "an input",
    OUTPUT: "an output",
    PAYLOAD: "a payload or attribute",
    RECORD_BLOCK: "a shader record",
    HEAP_BLOCK: "a heap block",
    HEAP_MEMBER: "a member of a heap block",
    SUBPASS: "a subpass input",
}
_BLOCKS: Final = UNIFORM_BLOCK | BUFFER_BLOCK | PUSH_BLOCK | SHARED_BLOCK | RECORD_BLOCK
_PASSED: Final = INPUT | OUTPUT | PAYLOAD
_MEMBERS: Final = MEMBER | BUFFER_MEMBER | HEAP_MEMBER
_RESOURCES: Final = TEXTURE | IMAGE | UNIFORM_BLOCK | BUFFER_BLOCK
_MEMORY: Final = IMAGE | BUFFER_BLOCK | RECORD_BLOCK | BUFFER_MEMBER | POINTER
# GLSL has no memory qualifiers on these, but glslang lets them pass, they do no harm, and so shaders have them.
_TOLERATED: Final = UNIFORM_BLOCK | PUSH_BLOCK | MEMBER | LOCAL | PARAMETER
_COHERENCE: Final = _MEMORY | _TOLERATED | WORKGROUP_MEMORY | SHARED_BLOCK
_TYPED: Final = LOCAL | GLOBAL | WORKGROUP_MEMORY | TEXTURE | IMAGE | _MEMBERS | FIELD | PARAMETER | RESULT | _PASSED
_SCOPES: Final = "GL_KHR_memory_scope_semantics"
_INTRINSICS: Final = "GL_EXT_spirv_intrinsics"
_DECORATED: Final = GLOBAL | LOCAL | PARAMETER | WORKGROUP_MEMORY | _PASSED | _RESOURCES | _BLOCKS
_PAYLOADS: Final = """rayPayloadEXT rayPayloadInEXT callableDataEXT callableDataInEXT hitAttributeEXT
hitObjectAttributeEXT hitObjectAttributeNV taskPayloadSharedEXT tileImageEXT""".split()
_HEAPS: Final = ["resourceheap", "samplerheap"]  # keywords only with their extension
_SYNONYMS: Final = {"attribute": "in", **{word.replace("EXT", "NV"): word for word in _PAYLOADS[:5]}}

# Each keyword: where it may stand, the access that it gives, and the extension that it needs.
_KEYWORDS: Final[dict[str, tuple[int, int, str]]] = {
    "const": (LOCAL | GLOBAL | PARAMETER, tree.CONST, ""),
    "in": (PARAMETER | INPUT_DEFAULTS | INPUT, 0, ""),
    "out": (PARAMETER | OUTPUT_DEFAULTS | OUTPUT, 0, ""),
    "inout": (PARAMETER, 0, ""),
    "uniform": (TEXTURE | IMAGE | UNIFORM_BLOCK | PUSH_BLOCK | DEFAULTS | MEMBER | HEAP_MEMBER, 0, ""),
    "buffer": (BUFFER_BLOCK | RECORD_BLOCK | DEFAULTS | BUFFER_MEMBER | HEAP_MEMBER, 0, ""),
    "shared": (WORKGROUP_MEMORY | SHARED_BLOCK | DEFAULTS, 0, ""),
    "readonly": (_MEMORY | (_TOLERATED & ~PARAMETER) | TEXTURE, tree.READONLY, ""),
    "writeonly": (_MEMORY, tree.WRITEONLY, ""),
    "restrict": (_MEMORY | _TOLERATED, tree.RESTRICT, ""),
    "volatile": (_COHERENCE, tree.VOLATILE | tree.QUEUE_COHERENT, ""),
    "coherent": (_COHERENCE, tree.QUEUE_COHERENT, ""),
    "devicecoherent": (_COHERENCE, tree.DEVICE_COHERENT, _SCOPES),
    "queuefamilycoherent": (_COHERENCE, tree.QUEUE_COHERENT, _SCOPES),
    "workgroupcoherent": (_COHERENCE, tree.WORKGROUP_COHERENT, _SCOPES),
    "subgroupcoherent": (_COHERENCE, tree.SUBGROUP_COHERENT, _SCOPES),
    "shadercallcoherent": (_COHERENCE, tree.SHADER_CALL_COHERENT, "GL_EXT_ray_tracing"),
    "nontemporal": (_MEMORY | _TOLERATED | TEXTURE, tree.NONTEMPORAL, "GL_EXT_nontemporal_keyword"),
    "nonprivate": (_COHERENCE | TEXTURE, tree.NONPRIVATE, _SCOPES),
    "precise": (_TYPED | _BLOCKS, tree.PRECISE, ""),
    "highp": (_TYPED | _BLOCKS, tree.HIGHP, ""),
    "mediump": (_TYPED | _BLOCKS, tree.RELAXED, ""),
    "lowp": (_TYPED | _BLOCKS, tree.RELAXED, ""),
    "nonuniformEXT": (LOCAL | GLOBAL | PARAMETER | RESULT | INPUT, tree.NONUNIFORM, "GL_EXT_nonuniform_qualifier"),
    **dict.fromkeys(_PAYLOADS, (PAYLOAD, 0, "")),
    **dict.fromkeys(_HEAPS, (HEAP_BLOCK, 0, "")),
    "layout": (-1, 0, ""),
    "spirv_instruction": (RESULT, 0, _INTRINSICS),
    "spirv_by_reference": (PARAMETER, 0, _INTRINSICS),
    "spirv_literal": (PARAMETER, 0, _INTRINSICS),
    "spirv_storage_class": (GLOBAL, 0, _INTRINSICS),
    "spirv_execution_mode": (DEFAULTS, 0, _INTRINSICS),
    "spirv_execution_mode_id": (DEFAULTS, 0, _INTRINSICS),
    "spirv_decorate": (_DECORATED | _MEMBERS, 0, _INTRINSICS),
    "spirv_decorate_id": (_DECORATED, 0, _INTRINSICS),
    "spirv_decorate_string": (_DECORATED | _MEMBERS, 0, _INTRINSICS),
}
# Of two storage qualifiers that clash, the one of higher rank is kept: it allows more, so fewer errors follow.
_STORAGE: Final = {
    "in": 0,
    "out": 1,
    "inout": 2,
    "shared": 3,
    "uniform": 4,
    "buffer": 5,
    **dict.fromkeys(_PAYLOADS + _HEAPS, 6),
}
_PRECISIONS: Final = frozenset(["highp", "mediump", "lowp"])

_FORMAT_NAMES: Final = """
- rgba32f rgba16f r32f rgba8 rgba8_snorm rg32f rg16f r11f_g11f_b10f r16f rgba16 rgb10_a2 rg16 rg8 r16 r8 rgba16_snorm
rg16_snorm rg8_snorm r16_snorm r8_snorm rgba32i rgba16i rgba8i r32i rg32i rg16i rg8i r16i r8i rgba32ui rgba16ui
rgba8ui r32ui rgb10_a2ui rg32ui rg16ui rg8ui r16ui r8ui r64ui r64i
"""
FORMATS: Final = _FORMAT_NAMES.split()  # by their numbers in SPIR-V
_FORMAT_NUMBERS: Final = {name: number for number, name in enumerate(FORMATS)}
_RULES: Final = {"std140": STD140, "std430": STD430, "scalar": SCALAR}

# Each setting of `layout`: where it may stand, and its least value, or -1 if it takes none.
_SETTINGS: Final[dict[str, tuple[int, int]]] = {
    **dict.fromkeys(_RULES, (_BLOCKS | DEFAULTS, -1)),
    **dict.fromkeys(["row_major", "column_major"], (_BLOCKS | _MEMBERS | DEFAULTS | HEAP_BLOCK, -1)),
    **dict.fromkeys(FORMATS[1:], (IMAGE | POINTER, -1)),
    **dict.fromkeys(["local_size_x", "local_size_y", "local_size_z"], (INPUT_DEFAULTS, 1)),
    **dict.fromkeys(["local_size_x_id", "local_size_y_id", "local_size_z_id"], (INPUT_DEFAULTS, 0)),
    **dict.fromkeys(["shaderrecordext", "shaderrecordnv"], (RECORD_BLOCK, -1)),
    **dict.fromkeys(["hitobjectshaderrecordext", "hitobjectshaderrecordnv"], (BUFFER_BLOCK, -1)),
    "location": (_PASSED, 0),
    "input_attachment_index": (SUBPASS, 0),
    "descriptor_heap": (_RESOURCES, -1),
    "descriptor_stride": (_RESOURCES, 1),
    "buffer_type": (UNIFORM_BLOCK | BUFFER_BLOCK, -1),
    "heap_offset": (HEAP_BLOCK, 0),
    "descriptor_size": (HEAP_MEMBER, 1),
    "tile_attachmentqcom": (TEXTURE | IMAGE, -1),
    "bank": (PUSH_BLOCK, 0),
    "member_offset": (PUSH_BLOCK, 0),
    "set": (_RESOURCES, 0),
    "binding": (_RESOURCES, 0),
    "push_constant": (PUSH_BLOCK, -1),
    "constant_id": (GLOBAL, 0),
    "offset": (_MEMBERS, 0),
    "align": (_BLOCKS | MEMBER | BUFFER_MEMBER, 1),
    "buffer_reference": (BUFFER_BLOCK, -1),
    "buffer_reference_align": (BUFFER_BLOCK, 1),
}
_POWERS_OF_TWO: Final = ("align", "buffer_reference_align", "descriptor_stride")
_SETTING_EXTENSIONS: Final = {
    "scalar": "GL_EXT_scalar_block_layout",
    "buffer_reference": "GL_EXT_buffer_reference",
    "descriptor_heap": "GL_EXT_descriptor_heap",
    "buffer_type": "GL_EXT_structured_descriptor_heap",
    "tile_attachmentqcom": "GL_QCOM_tile_shading",
    "bank": "GL_NV_push_constant_bank",
    "member_offset": "GL_NV_push_constant_bank",
}


class Qualifiers:
    def __init__(self) -> None:
        self.access = 0
        self.storage = ""
        self.format = 0
        self.has_error = False  # one had an error, so none is reported as missing or out of place
        self.settings: dict[str, int] = {}
        self.spans: dict[str, Span] = {}  # of each keyword and setting
        self.raws: list[tuple[str, Raw]] = []
        self.heap_offset: nodes.Expr | None = None  # the one setting that need not be constant
        self.stage_rows: list[StageQualifier] = []

    def check(self, c: Context, kind: int) -> None:
        """Reports and drops what this kind of declaration cannot have. Messages name the lowest bit of `kind`."""
        if self.stage_rows:
            self.stage_rows = [row for row in self.stage_rows if _kinds(c, row) & kind]
        for word, span in self.spans.items():
            if word in self.settings:
                allowed = _SETTINGS[word][0] if word in _SETTINGS else 0
            else:
                allowed = _KEYWORDS[word][0] if word in _KEYWORDS else 0
            if not allowed & kind and not any(row.name == word for row in self.stage_rows):
                if not self.has_error:
                    noun = _NOUNS[kind & -kind]
                    where = f" of {c.stage.noun}" if allowed == 0 and kind & (INPUT | OUTPUT) else ""
                    c.error(span, "qualifier", f"`{span.first_text}` does not apply to {noun}{where}")
                if word in _KEYWORDS and word not in self.settings:
                    self.access &= ~_KEYWORDS[word][1]

    def check_precision(self, c: Context, type: Type) -> None:
        inner = innermost(type)
        if inner.component in (BOOL, DOUBLE) or inner is VOID or isinstance(inner, Struct):
            for word, span in self.spans.items():
                if word in _PRECISIONS:
                    c.error(span, "precision", f"`{type.name}` has no precision")

    def has_precision(self) -> bool:
        return not _PRECISIONS.isdisjoint(self.spans)

    def has_packing(self) -> bool:
        return any(name in _RULES for name in self.settings)

    def layout(self, inherited: int) -> int:
        for name in self.settings:
            if name in _RULES:
                inherited = (inherited & ~layout.RULE) | _RULES[name]
            elif name.endswith("_major"):
                inherited = (inherited & layout.RULE) | (layout.ROW_MAJOR if name == "row_major" else 0)
        return inherited

    def raw(self, prefix: str) -> list[Raw]:
        return [value for word, value in self.raws if word.startswith(prefix)]


NONE: Final = Qualifiers()
CONST_ONLY: Final = Qualifiers()
CONST_ONLY.access = tree.CONST


def parse_variable(c: Context, written: list[nodes.Qualifier]) -> Qualifiers:
    """`parse`, for declarations that may be `const`. Most have just that, or nothing."""
    return CONST_ONLY if len(written) == 1 and written[0].first_text == "const" else parse(c, written)


def parse(c: Context, written: list[nodes.Qualifier]) -> Qualifiers:
    if not written:
        return NONE
    result = Qualifiers()
    for qualifier in written:
        word = qualifier.first_text
        if word == "varying":
            word = "out" if c.stage.suffix == "vert" else "in"
        word = _SYNONYMS.get(word, word)
        if word not in _KEYWORDS:
            _stage_keyword(c, result, qualifier)
            continue
        _, access, extension = _KEYWORDS[word]
        if extension:
            c.enabled.require(extension, qualifier.first, f"`{word}`")
        if word == "layout":
            for setting in qualifier.settings:
                _setting(c, result, setting)
            continue
        if word in _STORAGE:
            both = (result.storage, word) in (("in", "out"), ("out", "in"))
            if result.storage and not both:
                c.error(qualifier, "qualifier", f"`{word}` cannot follow `{result.storage}`")
                result.has_error = True
                if _STORAGE[word] < _STORAGE[result.storage]:
                    continue
            result.storage = "inout" if both else word
        elif word in _PRECISIONS and result.has_precision():
            c.error(qualifier, "qualifier", "a declaration can have only one precision")
        elif word.endswith("coherent") and any(other.endswith("coherent") for other in result.spans):
            c.error(qualifier, "qualifier", "a declaration can have only one kind of coherence")
        elif extension == _INTRINSICS and qualifier.settings:
            result.raws.append((word, raw.parse(c, qualifier, word, qualifier.settings)))
        elif word in result.spans:
            c.error(qualifier, "qualifier", f"`{word}` is given twice")
        result.access |= access
        result.spans[word] = qualifier
    portability.check_qualifiers(c, written, result)
    c.uses_precise = c.uses_precise or result.access & tree.PRECISE != 0
    return result


def _setting(c: Context, result: Qualifiers, setting: nodes.Setting) -> None:
    if setting.name is None and not isinstance(setting.value, nodes.Name):
        if not isinstance(setting.value, nodes.BadExpr):
            c.error(setting, "layout-qualifier", "a layout setting must be a name, or `name = value`")
        result.has_error = True
        return
    name = setting.first_text.lower()
    least = _SETTINGS[name][1] if name in _SETTINGS else _stage_setting(c, result, name, setting)
    if least is None:
        result.has_error = True
        return
    value = least
    if (setting.name is None) != (least == -1):
        c.error(setting, "layout-qualifier", f"`{name}` takes no value" if least == -1 else f"`{name}` needs a value")
    elif name == "heap_offset":
        result.heap_offset = setting.value
    elif least != -1:
        value = whole_number(c, setting.value, f"`{name}`", least)
        if name in _POWERS_OF_TWO and value.bit_count() != 1:
            value = 1
            c.error(setting.value, "layout-qualifier", f"`{name}` must be a power of two")
    if name in _SETTING_EXTENSIONS:
        c.enabled.require(
            _SETTING_EXTENSIONS[name], setting, "the `scalar` layout" if name == "scalar" else f"`{setting.first_text}`"
        )
    elif name in _FORMAT_NUMBERS:
        result.format = _FORMAT_NUMBERS[name]
    result.settings.pop(name, 0)  # the last of several wins
    result.settings[name] = value
    result.spans[name] = setting


def _kinds(c: Context, row: StageQualifier) -> int:
    kinds = 0
    if c.stage.is_among(row.inputs):
        kinds |= (INPUT if row.on_variables else 0) | (INPUT_DEFAULTS if row.on_defaults else 0)
    if c.stage.is_among(row.outputs):
        kinds |= (OUTPUT if row.on_variables else 0) | (OUTPUT_DEFAULTS if row.on_defaults else 0)
    return kinds


def _take_rows(c: Context, result: Qualifiers, rows: list[StageQualifier], span: Span) -> bool:
    """Keeps those of a word's rows that this stage has, if any."""
    rows = [row for row in rows if _kinds(c, row)]
    if not rows:
        c.error(span, "wrong-stage", f"`{span.first_text}` is not available in {c.stage.noun}")
    elif rows[0].extensions:
        c.enabled.require_one(rows[0].extensions, span, f"`{span.first_text}`")
    result.stage_rows += [row for row in rows if row not in result.stage_rows]
    return len(rows) > 0


def _stage_keyword(c: Context, result: Qualifiers, qualifier: nodes.Qualifier) -> None:
    from glslcoop.builtins.stage_qualifiers import KEYWORDS

    word = qualifier.first_text
    group = KEYWORDS[word][0].group
    rivals = [row.name for row in result.stage_rows if row.name == word or (group and row.group == group)]
    if rivals:
        message = f"`{word}` is given twice" if word in rivals else f"`{word}` contradicts `{rivals[0]}`"
        c.error(qualifier, "qualifier", message)
    elif _take_rows(c, result, KEYWORDS[word], qualifier):
        result.spans[word] = qualifier


def _stage_setting(c: Context, result: Qualifiers, name: str, setting: nodes.Setting) -> int | None:
    """Its least value, or nothing after an error."""
    from glslcoop.builtins.stage_qualifiers import LACKING, SETTINGS

    if name in SETTINGS:
        return SETTINGS[name][0].least if _take_rows(c, result, SETTINGS[name], setting) else None
    if name in LACKING:
        c.error(setting, "not-in-vulkan", f"Vulkan has no `{name}` layout", LACKING[name])
    else:
        report = c.reporter.error(setting.first, "layout-qualifier", f"unknown layout setting `{name}`")
        suggest(report, nearest(name, layout_names()))
    return None


def layout_names() -> list[str]:
    """Every word that may stand in `layout(...)`, in lower case."""
    from glslcoop.builtins.stage_qualifiers import SETTINGS

    return [*_SETTINGS, *SETTINGS]


def whole_number(c: Context, node: nodes.Expr, what: str, least: int) -> int:
    """The value of a constant integer expression, or `least` after an error."""
    value = expressions.value(c, node)
    if not isinstance(value, Constant) or value.type.lanes != 1 or not value.type.is_integer():
        if value.type is not ERROR:
            c.error(node, "not-constant", f"{what} must be a constant integer that is not specialized")
    elif not least <= value.integer <= 0xFFFFFFFF:
        bound = f"at least {least}" if value.integer < least else "below 2³²"
        c.error(node, "layout-qualifier", f"{what} must be {bound}, but is {value.integer}")
    else:
        return value.integer
    return least
