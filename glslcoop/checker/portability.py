"""What compiles here although glslc or a specification refuses it. Each rule gives a `portability` warning.

What glslc refuses is always reported. What only a specification forbids is reported with the hazards, so that a project
which glslc builds with `-Werror` builds here too.
"""

from __future__ import annotations

from glslcoop.base.hints import TYPE_CHECKING, Final
from glslcoop.base.source import Span
from glslcoop.builtins.catalog import VALUES, builtin_named
from glslcoop.builtins.signatures import Overload
from glslcoop.checker.context import Context
from glslcoop.ir import tree
from glslcoop.ir.tree import INPUT, OUTPUT, Constant, Element, Expr, Function, Place, Spec, Swizzle, Variable
from glslcoop.ir.types import (
    BOOL,
    DOUBLE,
    FLOAT,
    FLOATING,
    HAS_BLOCK,
    HAS_OPAQUE,
    INT,
    LONG_VECTOR,
    UINT,
    Array,
    Struct,
    Type,
    innermost,
)
from glslcoop.spec import op
from glslcoop.syntax import nodes

if TYPE_CHECKING:
    from glslcoop.checker.qualifiers import Qualifiers

_EXPLICIT_TYPES: Final = "GL_EXT_shader_explicit_arithmetic_types"
_ALL_FORMS_SINCE: Final = 450  # from this version on, a function has all its overloads
_LARGEST: Final = {"set": 62, "binding": 65534}  # that glslang has bits for
# How the names start of the built-in functions whose parameters are declared `highp`.
_WITH_HIGHP: Final = ("floatBitsTo", "intBitsTo", "uintBitsTo", "unpack", "ldexp", "findMSB", "bitfieldReverse")
_INTERPOLATIONS: Final = ("flat", "smooth", "noperspective")
# The order of qualifiers before version 420. Those that are not listed may stand anywhere.
_ORDER: Final = """
precise | invariant | flat smooth noperspective | centroid sample patch | const | in out inout uniform buffer
| highp mediump lowp"""
_REDECLARABLE: Final = (
    "gl_FragCoord gl_FragDepth gl_ClipDistance gl_CullDistance gl_FragStencilRefARB gl_PrimitiveIndicesNV "
    "gl_PrimitivePointIndicesEXT gl_PrimitiveLineIndicesEXT gl_PrimitiveTriangleIndicesEXT gl_ShadingRateEXT "
    "gl_PrimitiveShadingRateEXT"
)
# The constants that glslang knows without an extension, by their prefix, with a part of their extensions' names.
_CONSTANTS: Final = {
    **dict.fromkeys(["gl_CooperativeMatrix", "gl_Matrix"], "_cooperative_matrix"),
    **dict.fromkeys(["gl_CooperativeVector", "gl_ComponentType"], "_cooperative_vector"),
    **dict.fromkeys(["gl_Ray", "gl_HitKind"], "_ray_"),
}


# Qualifiers


def check_qualifiers(c: Context, written: list[nodes.Qualifier], given: Qualifiers) -> None:
    for word, span in given.spans.items():
        c.require_named(word, span)
        if word in _LARGEST and given.settings[word] > _LARGEST[word]:
            c.nonportable(span, f"a `{word}` above {_LARGEST[word]}")
        elif word in _INTERPOLATIONS and "patch" in given.spans:
            c.nonportable(span, f"`{word}` with `patch`, which is never interpolated", "remove it")
        elif word == "nonuniformEXT" and given.access & tree.CONST:
            c.nonportable(span, "`nonuniformEXT` with `const`")
    if "layout-expression" in c.newer:
        for qualifier in written:
            for setting in qualifier.settings if qualifier.first_text == "layout" else []:
                is_literal = isinstance(setting.value, nodes.Literal) and setting.value.end == setting.end
                if setting.name is not None and not is_literal:
                    c.require_version("layout-expression", setting.value, "an expression in `layout(...)`")
    if "qualifier-order" in c.newer:
        _check_order(c, written)


def _check_order(c: Context, written: list[nodes.Qualifier]) -> None:
    ranks = {word: rank for rank, group in enumerate(_ORDER.split("|")) for word in group.split()}
    ordered = [qualifier for qualifier in written if qualifier.first_text in ranks]
    for index in range(1, len(ordered)):
        before, word = ordered[index - 1].first_text, ordered[index].first_text
        if ranks[word] < ranks[before]:
            c.require_version("qualifier-order", ordered[index], f"`{word}` after `{before}`")


def check_added_qualifier(c: Context, variable: Variable, word: str, span: Span) -> None:
    """`invariant x;` or `precise x;`"""
    if variable.storage == INPUT and word == "invariant":
        _check_invariant_input(c, span)
    elif variable.storage in (INPUT, OUTPUT) and is_used(c, variable):
        c.nonportable(span, f"`{word}` for a variable that has been used", "move this line ahead of the first use")


def _check_invariant_input(c: Context, span: Span) -> None:
    if c.program.es or c.program.version >= 420:
        c.nonportable(span, "`invariant` on an input", "remove it: only the output needs it")


def is_used(c: Context, variable: Variable) -> bool:
    return any(variable in named for named in c.io.named.values())


def check_offset(c: Context, offset: int, earlier: list[int], span: Span) -> None:
    if c.options.hazards and offset < max(earlier[-1:] or [0]):
        message = "GLSL allows an offset below that of the member before it only when it is compiled to SPIR-V"
        c.reporter.warning(span, "portability", message).help("declare the members in the order of their offsets")


# Inputs and outputs


def check_interface(c: Context, storage: int, type: Type, given: Qualifiers, name: Span) -> None:
    """`type` is that of one vertex."""
    inner, suffix = innermost(type), c.stage.suffix
    is_block = isinstance(inner, Struct) and inner.block
    is_outer = suffix == ("vert" if storage == INPUT else "frag")
    if "location" in given.settings:
        feature = "outer-location" if is_outer else "inner-location"
        c.require_version("block-location" if is_block else feature, given.spans["location"], "this `location`")
        if is_outer and storage == OUTPUT and given.settings["location"] >= c.limit("MaxDrawBuffers"):
            c.nonportable(given.spans["location"], f"a fragment output past location {c.limit('MaxDrawBuffers') - 1}")
    if not is_block:
        check_storage_only(c, type, name, "an input or output of type")
    if storage == INPUT and "invariant" in given.spans:
        _check_invariant_input(c, given.spans["invariant"])
    if is_block:
        c.require_version("interface-block", name, "a block of inputs or outputs")
    elif is_outer and storage == INPUT:
        if inner.component is DOUBLE:
            c.require_version("double-input", name, "a vertex input of doubles")
        if isinstance(type, Array):
            c.require_version("array-input", name, "an array as a vertex input")
    elif suffix == ("frag" if storage == INPUT else "vert") or is_outer:
        if isinstance(inner, Struct):
            c.require_version("struct-interface", name, "a struct as an input or output")
        if type.depth > 1:
            c.require_version("nested-interface", name, "an input or output with nested arrays or structs")


def check_member(c: Context, given: Qualifiers, outer: Qualifiers) -> None:
    """Of an input or output block."""
    for word, span in given.spans.items():
        if word == "location":
            c.require_version("block-location", span, "a `location` on a member")
        elif word == "nonuniformEXT":
            c.nonportable(span, "`nonuniformEXT` on a member")
        elif word in _INTERPOLATIONS and "patch" in outer.spans:
            c.against_specification(span, f"`{word}` in a `patch` block")


def check_redeclaration(c: Context, variable: Variable, given: Qualifiers, name: Span) -> None:
    """Of a built-in variable."""
    text = name.first_text
    is_for_extension = any(row.extensions and row.name in given.settings for row in given.stage_rows)
    extra = [row.name for row in given.stage_rows if row.name not in given.settings and row.name != "invariant"]
    is_first = variable not in c.program.stage_variables
    if text not in _REDECLARABLE.split() and not is_for_extension:
        if not (c.program.version == 140 and c.enabled.has("GL_ARB_separate_shader_objects")):
            c.nonportable(name, f"a declaration of `{text}`", "remove it: the variable is built in")
    elif text in ("gl_FragCoord", "gl_ClipDistance", "gl_CullDistance") and extra:
        c.nonportable(given.spans[extra[0]], f"`{extra[0]}` on `{text}`")
    elif is_used(c, variable) and (is_first if text == "gl_FragCoord" else "gl_Frag" in text and given.settings):
        c.nonportable(name, f"a declaration of `{text}` after its use", "move it ahead of the first use")
    elif variable.storage == OUTPUT and variable.interface is not None and variable.interface.members:
        if not is_first:
            c.against_specification(name, f"declaring `{text}` apart from its block, which is declared too")
    elif text == "gl_FragDepth":
        c.require_version("depth-declaration", name, "a declaration of `gl_FragDepth`")


# Functions


def check_signature(c: Context, function: Function) -> None:
    """glslang takes it for another declaration of a built-in function, and objects where the precisions differ."""
    builtin, name = builtin_named(function.name), function.name
    if builtin is None or c.program.es or function.instruction is not None or name in c.newer:
        return
    types = [parameter.variable.type for parameter in function.parameters]
    overload = builtin.choose(c.build, types)
    if overload is None or overload.cost or name.startswith(_WITH_HIGHP):
        return
    row = overload.row
    stages = "frag comp" if row.effects.together == "quad" else row.stages
    exists = c.stage.is_among(stages) and (c.program.version >= _ALL_FORMS_SINCE or not row.extensions[0])
    if exists and any(type.component in (FLOAT, INT, UINT) for type in types):
        c.nonportable(function.span, f"a new `{name}` with the parameters of the built-in one", "rename it")


def check_call(c: Context, overload: Overload, arguments: list[Expr], span: Span) -> None:
    """Of a built-in function."""
    row, name = overload.row, overload.row.name
    if row.extensions[0]:
        c.require_named(row.extensions[0], span)
        return
    c.require_named(name, span)
    if c.program.version >= _ALL_FORMS_SINCE:
        return
    if name == "mix" and overload.result.kind != FLOATING and overload.parameters[2].component is BOOL:
        c.require_version("integer-mix", span, f"`mix` of `{overload.result.name}`")
    elif name == "textureGatherOffset" and not isinstance(arguments[row.positions["offset"]], tree.Static):
        c.require_version("variable-gather-offset", span, "a gather whose offset is not constant")
    elif name.startswith("interpolateAt"):
        place = arguments[0]
        if isinstance(place, (Element, Swizzle)) and place.base.type.lanes > 1:
            c.require_version("interpolated-component", span, "interpolating part of a vector")


def check_image_argument(c: Context, parameter: Variable, argument: Place, span: Span) -> None:
    if tree.image_format(argument) > 0 and not parameter.access & tree.WRITEONLY:
        advice = "make the parameter `writeonly`, or use the image in the function by its name"
        c.nonportable(span, "an image with a format as the argument of a function that may read it", advice)


# Expressions


def check_constant(c: Context, name: str, span: Span) -> None:
    c.require_named(name, span)
    if c.options.hazards and VALUES[name] == "":
        for prefix, family in _CONSTANTS.items():
            if name.startswith(prefix) and not any(family in extension for extension in c.enabled.behaviours):
                c.against_specification(span, f"`{name}` without its extension")


def check_conversion(c: Context, source: Type, target: Type, span: Span) -> None:
    """An implicit one."""
    if source.contents & c.build.storage_only:
        if not any(name.startswith(_EXPLICIT_TYPES) for name in c.enabled.behaviours):
            check_storage_only(c, source, span, "an implicit conversion from")
    elif target.component is UINT and source.component is INT and "int-to-uint" in c.newer:
        c.require_version("int-to-uint", span, f"an implicit conversion from `{source.name}` to `{target.name}`")


def check_operands(c: Context, left: Type, right: Type, component: Type, span: Span) -> None:
    """The two sides of an operator, which meet in `component`."""
    converted = right if left.component is component else left
    if converted.contents & c.build.storage_only and converted.component is not component:
        check_storage_only(c, converted, span, "arithmetic on")
    else:
        check_conversion(c, converted, component, span)


def check_storage_only(c: Context, type: Type, span: Span, what: str) -> None:
    """For a use of a narrow type that needs no arithmetic in SPIR-V, but does in glslang's eyes."""
    if type.contents & c.build.storage_only and not c.enabled.has("GL_EXT_spirv_intrinsics"):  # see `raw_type`
        advice = f"convert it to 32 bits first, or enable {_EXPLICIT_TYPES}"
        c.nonportable(span, f"{what} `{type.name}` with only a storage extension", advice)


def check_index(c: Context, base: Expr, index: Expr, node: nodes.Index) -> None:
    type, span = base.type, node.index or node
    if index.type.bits == 64 and not c.enabled.has("GL_EXT_shader_64bit_indexing"):
        c.nonportable(span, "a 64-bit index without GL_EXT_shader_64bit_indexing", "convert it with `uint(...)`")
    check_storage_only(c, index.type, span, "an index of type")
    if not isinstance(type, Array):
        check_storage_only(c, type, node, "indexing")
    elif isinstance(index, Constant):
        size = type.size
        if isinstance(size, Spec) and size.opcode == op.SpecConstant and index.integer >= size.integer:
            c.nonportable(span, f"index {index.integer}, since `{size.name}` is {size.integer} by default")
    elif isinstance(base, Variable) and not isinstance(index, Spec):
        if base.storage == OUTPUT and c.stage.suffix == "frag" and not base.name.startswith("gl_"):
            c.require_version("variable-output-index", span, "a variable index into fragment outputs")
        elif base.storage == tree.BUFFER and type.contents & HAS_BLOCK:
            c.require_version("variable-buffer-index", span, "a variable index into an array of buffer blocks")
        elif base.storage in (tree.HANDLE, tree.UNIFORM) and type.contents & (HAS_BLOCK | HAS_OPAQUE):
            c.require_version("variable-descriptor-index", span, "a variable index into an array of descriptors")


def check_type_argument(c: Context, node: nodes.Expr) -> None:
    """The syntax tree keeps no parentheses, so the characters around the expression show whether it has them."""
    if isinstance(node, nodes.Binary) and node.first.file is node.last.file:
        text, start, end = node.first.file.text, node.first.offset, node.last.offset + len(node.last.text)
        if node.operator in text[start:end] and not text[max(start - 80, 0) : start].rstrip().endswith("("):
            c.nonportable(node, "an operator in a type's arguments", "put the expression in parentheses")


def check_unit(c: Context, start: Span) -> None:
    """`start` is the `#version` line."""
    c.require_version("@" + c.stage.suffix, start, c.stage.noun)
    if c.program.es and not c.options.version and start.first.file.line_at(start.first.offset) > 1:
        c.nonportable(start, "a comment or an empty line before the `#version` of GLSL ES")


def is_spelt_long(c: Context, node: nodes.Expr) -> bool:
    """Whether glslang takes this value for a `vector<T, N>`, which has no swizzles even where `vec4` is its type."""
    while isinstance(node, nodes.Binary) and not is_spelt_long(c, node.right):
        node = node.left
    if isinstance(node, nodes.Binary):
        return True
    if isinstance(node, nodes.Call) and isinstance(node.callee, nodes.TypeApplication):
        return node.first_text == LONG_VECTOR.name
    name = node.callee if isinstance(node, nodes.Call) else node
    symbol = c.scopes.names.get(name.text) if isinstance(name, nodes.Name) else None
    return symbol is not None and symbol.declared in c.declarations.spelt_long
