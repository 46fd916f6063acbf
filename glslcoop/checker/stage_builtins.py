"""The built-in variables and blocks of the stages. Each is made when the shader first names or redeclares it."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.source import Span
from glslcoop.base.versions import SPIRV_1_6
from glslcoop.builtins import stage_variables
from glslcoop.builtins.stage_variables import BLOCKS, BuiltinBlock, BuiltinVariable
from glslcoop.checker import blocks, extents, interfaces, locations, modes, portability, variables
from glslcoop.checker.context import BAD, Context
from glslcoop.checker.qualifiers import Qualifiers
from glslcoop.ir.stages import RAY_STAGES
from glslcoop.ir.tree import INPUT, OUTPUT, VOLATILE, Expr, Interface, Load, Operation, Variable
from glslcoop.ir.types import ERROR, NUMERIC, UINT64, Array, Member, Struct, Type, innermost
from glslcoop.spec import op
from glslcoop.syntax import nodes

_DISTANCES: Final = {"ClipDistance": "MaxClipDistances", "CullDistance": "MaxCullDistances"}
_KNOWN: Final = {*stage_variables.NAMES, *stage_variables.RENAMED, *stage_variables.OLD_COLOURS}
_OLD_COLOURS_REMOVED: Final = 420
_INDICES: Final = {"PrimitivePointIndicesEXT": 1, "PrimitiveLineIndicesEXT": 2, "PrimitiveTriangleIndicesEXT": 3}


def _storage(direction: str) -> int:
    return INPUT if direction == "in" else OUTPUT


def _block(c: Context, name: str, direction: str) -> BuiltinBlock | None:
    for block in BLOCKS:
        if block.name == name and block.direction == direction and c.stage.is_among(block.stages):
            return block
    return None


def _row(c: Context, name: str) -> BuiltinVariable | None:
    """The one that this name stands for by itself, which a member of `gl_in` does not."""
    for row in stage_variables.variables_named(name):
        block = _block(c, row.block, row.direction)
        if c.stage.is_among(row.stages) and (block is None or not block.instance):
            return row
    return None


def is_known(name: str) -> bool:
    return name in _KNOWN


def value(c: Context, name: Span) -> Expr:
    variable, member = find(c, name)
    if not isinstance(variable, Variable):
        return BAD
    c.note_io(variable)
    require_version(c, name)
    if member >= 0 and isinstance(variable.type, Struct):
        return c.build.member(variable, variable.type, member)
    form = c.io.forms.get(name.first_text)
    if form == "transposed":
        return Operation(NUMERIC["mat3x4"], op.Transpose, [Load(variable, name)])
    if form == "packed":
        return Operation(UINT64, op.Bitcast, [c.build.swizzle(Load(variable, name), [0, 1])])
    return variable


def require_version(c: Context, name: Span) -> None:
    text = name.last.text
    c.require_named(text, name)
    c.require_version(f"{text}@{c.stage.suffix}", name, f"`{text}` in {c.stage.noun}")


def find(c: Context, name: Span) -> tuple[Expr, int]:
    """The variable, and which of its members the name stands for, or -1."""
    text = name.first_text
    if text not in c.io.names:
        c.io.names[text] = _make(c, text, name)
    return c.io.names[text]


def _make(c: Context, text: str, span: Span) -> tuple[Expr, int]:
    for block in BLOCKS:
        if block.instance == text and c.stage.is_among(block.stages):
            return _whole_block(c, block, span), -1
    if text in stage_variables.OLD_COLOURS and c.stage.suffix == "frag":
        return _old_colour(c, text, span), -1
    row = _row(c, text)
    if row is None:
        renamed = stage_variables.RENAMED.get(text, "") if c.stage.suffix == "vert" else ""
        if renamed:
            return c.error(span, "not-in-vulkan", f"Vulkan has no `{text}`", f"use `{renamed}`"), -1
        return c.error(span, "wrong-stage", f"`{text}` is not available in {c.stage.noun}"), -1
    if row.extensions:
        c.enabled.require_one(row.extensions, span, f"`{text}`")
        c.require_named(row.extensions[0], span)
    owner = _block(c, row.block, row.direction)
    if owner is not None:
        whole = _whole_block(c, owner, span)
        assert isinstance(whole.type, Struct)
        if text not in whole.type.indices:
            return c.error(span, "builtin-declaration", f"the declaration of `{owner.name}` leaves `{text}` out"), -1
        return whole, whole.type.indices[text]
    c.io.forms[text] = row.form
    variable = c.io.variables.get((_storage(row.direction), row.builtin))
    if variable is None:
        variable = Variable(text, _type(c, row), _storage(row.direction), 0, span)
        variable.interface = _interface(row)
        if row.sizes and row.sizes[0].isalpha():
            extents.fit(c, variable, row.sizes[0], span)
        adopt(c, variable)
    return variable, -1


def _old_colour(c: Context, text: str, span: Span) -> Expr:
    """Vulkan has no such outputs, but glslang makes them the one at location 0."""
    advice = "declare an output, such as `layout(location = 0) out vec4 colour;`"
    if c.program.es or c.program.version >= _OLD_COLOURS_REMOVED:
        return c.error(span, "language-version", f"this version of GLSL has no `{text}`", advice)
    c.reporter.warning(span, "version", f"`{text}` is not part of GLSL for Vulkan").help(advice)
    type = NUMERIC["vec4"]
    if text == "gl_FragData":
        type = c.build.array(type, c.build.literal_size(max(c.limit("MaxDrawBuffers"), 1)))
    variable = Variable(text, type, OUTPUT, 0, span)
    variable.interface = interface = Interface()
    interface.decorations["Location"] = [0]
    locations.occupy(c, OUTPUT, type, 0, interface, span)
    return variable


def adopt(c: Context, variable: Variable) -> Variable:
    """The one variable for this built-in, with what the stage adds to it."""
    interface = variable.interface
    assert interface is not None
    builtin, suffix = interface.builtin, c.stage.suffix
    variable.access |= interfaces.access_of(c, variable.storage)
    if suffix == "frag" and variable.storage == INPUT and innermost(variable.type).is_integer():
        interface.decorations["Flat"] = []
    if builtin == "HelperInvocation":
        is_volatile = c.options.spirv_version >= SPIRV_1_6 or c.enabled.has("GL_EXT_demote_to_helper_invocation")
    elif builtin == "RayTmaxKHR":
        is_volatile = suffix == "rint"  # reporting a hit changes it
    else:
        is_volatile = suffix in RAY_STAGES and builtin in stage_variables.VOLATILE_IN_RAYS
    variable.access |= VOLATILE if is_volatile else 0
    return c.io.variables.setdefault((variable.storage, builtin), variable)


def _type(c: Context, row: BuiltinVariable) -> Type:
    type = NUMERIC[row.type]
    if row.builtin == "SampleMask":
        return c.build.array(type, c.build.literal_size((c.limit("MaxSamples") + 31) // 32 or 1))
    for size in reversed(row.sizes):
        type = (
            c.build.array(type, c.build.literal_size(int(size))) if size.isdigit() else extents.growing_array(c, type)
        )
    return type


def _interface(row: BuiltinVariable) -> Interface:
    interface = Interface()
    interface.builtin = row.builtin
    interface.decorations = {decoration: [] for decoration in row.decorations}
    interface.capabilities = list(row.capabilities)
    return interface


def _member_rows(c: Context, block: BuiltinBlock) -> list[BuiltinVariable]:
    return [row for row in stage_variables.members_of(block) if c.stage.is_among(row.stages)]


def _is_implicit(c: Context, row: BuiltinVariable) -> bool:
    """Whether a block that is not redeclared has this member. Two stages match only if their blocks do."""
    if row.builtin in _DISTANCES and not c.stage.has_workgroups:
        if c.program.es:
            return c.enabled.has("GL_EXT_clip_cull_distance")
        return row.builtin == "ClipDistance" or c.program.version >= 450 or c.enabled.has("GL_ARB_cull_distance")
    return _is_enabled(c, row)


def _is_enabled(c: Context, row: BuiltinVariable) -> bool:
    return not row.extensions or any(c.enabled.has(name) for name in row.extensions)


def _whole_block(c: Context, block: BuiltinBlock, span: Span) -> Variable:
    variable = c.io.variables.get((_storage(block.direction), block.name))
    if variable is None:
        c.enabled.require(block.extension, span, f"`{block.instance}`")
        rows = [row for row in _member_rows(c, block) if _is_implicit(c, row)]
        struct = Struct(block.name, [Member(row.name, _type(c, row), span) for row in rows], True)
        variable = _new_block(c, block, extents.growing_array(c, struct) if block.instance else struct, rows, span)
    return variable


def _new_block(c: Context, block: BuiltinBlock, type: Type, rows: list[BuiltinVariable], span: Span) -> Variable:
    storage = _storage(block.direction)
    variable = Variable(block.instance, type, storage, interfaces.access_of(c, storage), span)
    variable.interface = interface = Interface()
    interface.members = [_interface(row) for row in rows]
    if block.extent == "primitives":
        interface.decorations["PerPrimitiveEXT"] = []
    if block.extent and isinstance(type, Array):
        extents.fit(c, variable, block.extent, span)
    c.io.variables[storage, block.name] = variable
    if storage == INPUT:
        c.program.stage_variables.append(variable)
    return variable


def _suits(type: Type, row: BuiltinVariable) -> bool:
    return type is ERROR or (
        innermost(type) is NUMERIC[row.type] and type.depth == len(row.sizes) and _has_size(type, row)
    )


def _has_size(type: Type, row: BuiltinVariable) -> bool:
    fixed = row.sizes[0] if row.sizes and "PerViewNV" not in row.decorations else ""
    return not fixed.isdigit() or not isinstance(type, Array) or type.size is None or type.count == int(fixed)


def _wrong_type(c: Context, span: Span, row: BuiltinVariable) -> None:
    sizes = "".join([f"[{size if size.isdigit() else ''}]" for size in row.sizes])
    c.error(span, "builtin-declaration", f"`{row.name}` must be declared as `{row.type}{sizes}`")


def _refuse_placing(c: Context, given: Qualifiers) -> None:
    for setting in ("location", "component", "index"):
        if setting in given.settings:
            c.error(given.spans[setting], "builtin-declaration", f"a built-in variable has no `{setting}`")


def redeclare_block(
    c: Context, node: nodes.InterfaceBlock, given: Qualifiers, members: list[Member], written: list[Qualifiers]
) -> None:
    name = node.name
    block = _block(c, node.name.text, given.storage)
    instance = "" if node.instance is None else node.instance.first_text
    if block is None:
        c.error(name, "builtin-declaration", f"{c.stage.noun} has no `{given.storage}` block `{node.name.text}`")
        return blocks.poison(c, node)
    if instance != ("" if "passthrough" in given.settings and not instance else block.instance) or (
        node.instance is not None and len(node.instance.sizes) != 1
    ):
        message = f"this block must end with `}}{f' {block.instance}[]' if block.instance else ''};`"
        c.error(name, "builtin-declaration", message)
        return None
    if (_storage(block.direction), block.name) in c.io.variables:
        c.error(name, "builtin-declaration", f"`{block.name}` must be declared before anything in it is used")
        return None
    c.enabled.require(block.extension, name, f"`{block.name}`")
    c.require_version(block.name, name, f"a declaration of `{block.name}`")
    known = {row.name: row for row in _member_rows(c, block)}
    for member in members:
        row = known.get(member.name)
        if row is None:
            if member.type is not ERROR:
                c.error(member.span, "builtin-declaration", f"`{block.name}` has no member `{member.name}`")
            return None
        if not _suits(member.type, row):
            _wrong_type(c, member.span, row)
        elif "PerViewNV" in row.decorations and isinstance(member.type, Array) and member.type.size is None:
            member.type = c.build.array(member.type.element, c.build.literal_size(int(row.sizes[0])))
    for own in [given, *written]:
        _refuse_placing(c, own)
    # Shaders copy whole declarations from a specification. A member that they cannot use must not cost a feature.
    usable = [index for index, member in enumerate(members) if _is_enabled(c, known[member.name])]
    if usable:
        members, written = [members[index] for index in usable], [written[index] for index in usable]
    # Two stages match only if their members are in the same order, whatever the source's is.
    names = list(known)
    order = [index for _, index in sorted([(names.index(member.name), index) for index, member in enumerate(members)])]
    struct = blocks.checked_block(c, node, [members[index] for index in order])
    rows = [known[member.name] for member in struct.members]
    variable = _new_block(c, block, blocks.instance_type(c, node, struct), rows, name)
    interfaces.decorate_members(c, variable, given, [written[index] for index in order])
    interfaces.route_members(c, variable, struct, given, members, written)
    if variable.storage == OUTPUT:
        c.program.stage_variables.append(variable)
    return None


def redeclare(c: Context, declarator: nodes.Declarator, type: Type, given: Qualifiers) -> None:
    """`layout(depth_less) out float gl_FragDepth;` or `out float gl_ClipDistance[2];`"""
    name = declarator.first
    variable, member = find(c, name)
    row = _row(c, name.first_text)
    if not isinstance(variable, Variable) or variable.interface is None or type is ERROR:
        return
    if row is None or row.form or declarator.initializer is not None or given.storage not in (row.direction, ""):
        c.error(name, "builtin-declaration", f"`{name.first_text}` cannot be declared in this way")
    elif not _suits(type, row):
        _wrong_type(c, name, row)
    else:
        _refuse_placing(c, given)
        portability.check_redeclaration(c, variable, given, name)
        interfaces.decorate(
            c, given, variable.interface.members[member] if member >= 0 else variable.interface, row.name
        )
        modes.declare(c, given)
        if isinstance(type, Array) and type.size is not None:
            _resize(c, variable, member, type, name)
        variables.make_precise(variable, member, given.access)
        if member < 0:
            interfaces.route(c, variable, given)
            if variable not in c.program.stage_variables:
                c.program.stage_variables.append(variable)


def _resize(c: Context, variable: Variable, member: int, type: Array, name: Span) -> None:
    holder = variable.type.members[member] if member >= 0 and isinstance(variable.type, Struct) else None
    before = variable.type if holder is None else holder.type
    assert isinstance(before, Array)
    if before.size is not None and before.count != type.count:
        c.error(name, "builtin-declaration", f"`{name.first_text}` has {before.count} elements")
    elif before.count > type.count:
        message = f"`{name.first_text}` has already been used with the index {before.count - 1}"
        c.error(name, "builtin-declaration", message)
    elif holder is None:
        variable.type = type
    else:
        holder.type = type


def finish(c: Context) -> None:
    for variable in c.io.variables.values():
        interface, inner = variable.interface, innermost(variable.type)
        assert interface is not None
        parts = [(interface.builtin, variable.type, variable.span)]
        if isinstance(inner, Struct):
            parts = [(part.builtin, m.type, m.span) for part, m in zip(interface.members, inner.members, strict=True)]
        for builtin, type, span in parts:
            if builtin in _DISTANCES and type.count > c.limit(_DISTANCES[builtin]):
                c.error(span, "limit", f"`gl_{builtin}` may have at most {c.limit(_DISTANCES[builtin])} elements")
            elif builtin in _INDICES and c.io.extents.get("corners", _INDICES[builtin]) != _INDICES[builtin]:
                message = f"`{variable.name}` does not suit {c.io.settings['output primitive'][0]}"
                c.error(span, "builtin-declaration", message)
