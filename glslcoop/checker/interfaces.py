"""What passes between stages: inputs, outputs and their blocks, payloads and hit attributes."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.source import Span
from glslcoop.checker import (
    blocks,
    extents,
    feedback,
    locations,
    modes,
    portability,
    precision,
    qualifiers,
    stage_builtins,
    type_names,
)
from glslcoop.checker.context import Context
from glslcoop.checker.qualifiers import Qualifiers
from glslcoop.checker.state import Placing
from glslcoop.ir import tree, types
from glslcoop.ir.tree import INPUT, OUTPUT, Element, Interface, Load, Place, Variable
from glslcoop.ir.types import ERROR, Array, Matrix, Member, Opaque, Struct, Type, innermost
from glslcoop.syntax import nodes

_RAYS: Final = ["GL_EXT_ray_tracing", "GL_NV_ray_tracing"]
# Each keyword: its storage class, and the extensions that have it.
_STORAGE: Final[dict[str, tuple[int, list[str]]]] = {
    "in": (INPUT, [""]),
    "out": (OUTPUT, [""]),
    "rayPayloadEXT": (tree.RAY_PAYLOAD, _RAYS),
    "rayPayloadInEXT": (tree.INCOMING_RAY_PAYLOAD, _RAYS),
    "callableDataEXT": (tree.CALLABLE_DATA, _RAYS),
    "callableDataInEXT": (tree.INCOMING_CALLABLE_DATA, _RAYS),
    "hitAttributeEXT": (tree.HIT_ATTRIBUTE, _RAYS),
    "hitObjectAttributeEXT": (tree.HIT_OBJECT_ATTRIBUTE, ["GL_EXT_shader_invocation_reorder"]),
    "hitObjectAttributeNV": (tree.HIT_OBJECT_ATTRIBUTE_NV, ["GL_NV_shader_invocation_reorder"]),
    "taskPayloadSharedEXT": (tree.TASK_PAYLOAD, ["GL_EXT_mesh_shader"]),
    "tileImageEXT": (tree.TILE_IMAGE, ["GL_EXT_shader_tile_image"]),
}
_KINDS: Final = {INPUT: qualifiers.INPUT, OUTPUT: qualifiers.OUTPUT}
_OUTERMOST: Final = {INPUT: "vert", OUTPUT: "frag"}  # the stages where no other shader is at the far end
# The storage classes that a call names by location. An incoming one shares its locations with the outgoing one.
_LOCATED: Final = {
    tree.RAY_PAYLOAD: tree.RAY_PAYLOAD,
    tree.INCOMING_RAY_PAYLOAD: tree.RAY_PAYLOAD,
    tree.CALLABLE_DATA: tree.CALLABLE_DATA,
    tree.INCOMING_CALLABLE_DATA: tree.CALLABLE_DATA,
    tree.HIT_OBJECT_ATTRIBUTE: tree.HIT_OBJECT_ATTRIBUTE,
    tree.HIT_OBJECT_ATTRIBUTE_NV: tree.HIT_OBJECT_ATTRIBUTE_NV,
}
_CAPABILITIES: Final = {
    tree.HIT_OBJECT_ATTRIBUTE: "ShaderInvocationReorderEXT",
    tree.HIT_OBJECT_ATTRIBUTE_NV: "ShaderInvocationReorderNV",
    tree.TILE_IMAGE: "TileImageColorReadAccessEXT",
}
_NEVER_PASSED: Final = types.HAS_FAMILY | types.HAS_OPAQUE | types.HAS_STATE | types.HAS_LONG_VECTOR | types.HAS_FLOAT4
_NEVER_INTERPOLATED: Final = (
    types.HAS_BOOL | types.HAS_INT8 | types.HAS_FLOAT8 | types.HAS_BFLOAT16 | types.HAS_REFERENCE
)
_MEMBERS_ONLY: Final = (
    "Flat",
    "NoPerspective",
    "Centroid",
    "Sample",
    "Invariant",
)  # on a block, they go to its members


def storage_of(c: Context, given: Qualifiers) -> tuple[int, int]:
    """The storage class and the kind of declaration, which is 0 after an error."""
    word = given.storage
    if word == "inout":
        c.error(given.spans.get(word) or given.spans["in"], "qualifier", "only a parameter can be both `in` and `out`")
        return tree.PRIVATE, 0
    span = given.spans[word]
    if word not in _STORAGE:
        c.error(span, "qualifier", f"only a block can be `{word}`")
        return tree.PRIVATE, 0
    storage, extensions = _STORAGE[word]
    if word.replace("NV", "EXT") not in c.stage.storage:
        if storage != INPUT and storage != OUTPUT:
            c.error(span, "wrong-stage", f"`{span.first_text}` is not available in {c.stage.noun}")
        elif not given.has_error:
            advice = "use a buffer block" if c.stage.suffix == "comp" else ""
            message = f"{c.stage.noun} has no {'inputs' if storage == INPUT else 'outputs'} of its own"
            c.error(span, "wrong-stage", message, advice)
        return tree.PRIVATE, 0
    c.enabled.require_one(extensions, span, f"`{span.first_text}`")
    return storage, _KINDS.get(storage, qualifiers.PAYLOAD)


def decorate(c: Context, given: Qualifiers, interface: Interface, name: str = "") -> Interface:
    """Adds what the qualifiers of the variable `name` say about it."""
    for row in given.stage_rows:
        if row.builtin and row.builtin != name:
            c.error(given.spans[row.name], "layout-qualifier", f"`{row.name}` applies only to `{row.builtin}`")
        elif row.decoration:
            interface.decorations[row.decoration] = [] if row.least == -1 else [given.settings[row.name] & 0xFFFFFFFF]
            interface.capabilities += [row.capability] if row.capability else []
    c.io.passes_through = c.io.passes_through or "passthrough" in given.settings
    return interface


def defaults(c: Context, given: Qualifiers) -> None:
    """`layout(...) in;` or `layout(...) out;`"""
    c.io.has_error = c.io.has_error or given.has_error
    modes.declare(c, given)
    if given.storage == "out":
        c.io.feedback_buffer = feedback.buffer_of(c, given, c.io.feedback_buffer)
        c.io.stream = given.settings.get("stream", c.io.stream)


def access_of(c: Context, storage: int) -> int:
    """`CONST` and not `READONLY`, which on a reference would describe the memory that it points to."""
    if storage == OUTPUT:
        return tree.WRITEONLY if c.stage.model == "MeshEXT" else 0
    if storage == tree.TASK_PAYLOAD:
        return tree.CONST if c.stage.suffix == "mesh" else tree.WORKGROUP_COHERENT
    return tree.CONST if storage == tree.HIT_ATTRIBUTE and c.stage.suffix != "rint" else 0


def variable(c: Context, declared: Variable, given: Qualifiers, name: Span) -> None:
    assert declared.interface is not None
    interface = decorate(c, given, declared.interface)
    declared.access |= access_of(c, declared.storage)
    c.program.stage_variables.append(declared)
    if declared.storage != INPUT and declared.storage != OUTPUT:
        return _payload(c, declared, given, name)
    if (
        "PerTaskNV" in interface.decorations
        or (c.stage.has_workgroups and declared.storage == INPUT)
        or c.stage.suffix == "task"
    ):
        c.error(name, "qualifier", "what a task shader hands to a mesh shader must be a `taskNV` block")
        return None
    type = _per_vertex(c, declared, name)
    if type is not ERROR and _is_passable(c, declared.storage, type, interface, name):
        portability.check_interface(c, declared.storage, type, given, name)
        if locations.check_component(c, type, given):
            c.io.placings.append(Placing(declared, type, given, [], name))
        route(c, declared, given)
    return None


def _extent(c: Context, storage: int, decorations: dict[str, list[int]]) -> str:
    if "PerVertexKHR" in decorations:
        return "triangle"
    if ("in" if storage == INPUT else "out") not in c.stage.arrayed or "Patch" in decorations:
        return ""
    if storage == INPUT:
        return "primitive" if c.stage.suffix == "geom" else "patch"
    return "primitives" if "PerPrimitiveEXT" in decorations else "vertices"


def _per_vertex(c: Context, declared: Variable, name: Span) -> Type:
    """Sizes an array that has an element for each vertex. Returns the type that one vertex has."""
    assert declared.interface is not None
    decorations, type = declared.interface.decorations, declared.type
    extent = _extent(c, declared.storage, decorations)
    if not extent:
        return type
    if not isinstance(type, Array):
        if "PassthroughNV" in decorations:
            return type
        each = "primitive" if extent == "primitives" else "vertex"
        message = f"`{name.first_text}` must be an array, with an element for each {each}"
        return c.error(name, "array-size", message, "add `[]`").type
    extents.fit(c, declared, extent, name)
    return _per_view(c, type.element, decorations, name)


def _per_view(c: Context, type: Type, decorations: dict[str, list[int]], name: Span) -> Type:
    if "PerViewNV" not in decorations or (isinstance(type, Struct) and type.block):
        return type
    if not isinstance(type, Array):
        message = f"`{name.first_text}` needs one more `[]`, with an element for each view"
        return c.error(name, "array-size", message).type
    if type.size is None:
        type.size = c.build.literal_size(c.limit("MaxMeshViewCountNV"))
        type.count = type.size.integer
    return type.element


def _is_passable(c: Context, storage: int, type: Type, interface: Interface, name: Span) -> bool:
    inner, suffix = innermost(type), c.stage.suffix
    noun = "an input" if storage == INPUT else "an output"
    if type.contents & (_NEVER_PASSED | _NEVER_INTERPOLATED):
        advice = "pass its components in vectors" if type.contents & types.HAS_FAMILY else ""
        c.error(name, "invalid-type", f"{noun} cannot be `{type.name}`", advice)
    elif suffix == _OUTERMOST[storage] and isinstance(inner, Struct):
        c.error(name, "invalid-type", f"{noun} of {c.stage.noun} cannot be a struct")
    elif suffix == "frag" and storage == OUTPUT and (isinstance(inner, Matrix) or inner.bits == 64):
        c.error(name, "invalid-type", f"an output of a fragment shader cannot be `{type.name}`")
    elif suffix == "frag" and storage == INPUT and not _is_interpolable(inner) and not _settle_flat(interface):
        message = f"`{name.first_text}` holds integers or doubles, which cannot be interpolated"
        c.error(name, "qualifier", message, "add `flat`")
    else:
        return True
    return False


def _make_flat(c: Context, member: Interface, name: Span) -> None:
    """glslang lets the integers in a block go without `flat`, and real shaders rely on that."""
    if _settle_flat(member):
        return
    if "PerPrimitiveEXT" not in member.decorations:
        message = f"`{name.first_text}` holds integers or doubles, which cannot be interpolated, so it is made `flat`"
        c.reporter.warning(name, "interpolation", message).help("add `flat`")
    member.decorations.pop("NoPerspective", [])
    member.decorations["Flat"] = []


def _settle_flat(interface: Interface) -> bool:
    """Whether an input of integers or doubles says that it is not interpolated."""
    if "ExplicitInterpAMD" in interface.decorations:  # Vulkan wants `Flat` even so
        interface.decorations["Flat"] = []
    return "Flat" in interface.decorations or "PerVertexKHR" in interface.decorations


def _is_interpolable(type: Type) -> bool:
    if isinstance(type, Struct):
        return all(_is_interpolable(innermost(member.type)) for member in type.members)
    return not type.is_integer() and type.bits != 64


def route(c: Context, declared: Variable, given: Qualifiers) -> int:
    """Sends an output to its stream, and to transform feedback unless it is a block. Returns its buffer."""
    interface = declared.interface
    if declared.storage != OUTPUT or interface is None:
        return 0
    stream = given.settings.get("stream", c.io.stream)
    if stream:
        interface.decorations["Stream"] = [stream]
        interface.capabilities.append("GeometryStreams")
    buffer = feedback.buffer_of(c, given, c.io.feedback_buffer)
    if "xfb_offset" in given.settings and not interface.members:
        feedback.capture(c, declared, interface, declared.type, buffer, given.settings["xfb_offset"], declared.span)
    return buffer


def _payload(c: Context, declared: Variable, given: Qualifiers, name: Span) -> None:
    assert declared.interface is not None
    storage, type, location = declared.storage, declared.type, given.settings.get("location", -1)
    inner = innermost(type)
    if storage in _CAPABILITIES:
        declared.interface.capabilities.append(_CAPABILITIES[storage])
    if storage == tree.TILE_IMAGE:
        if not isinstance(inner, Opaque) or inner.role != "attachment":
            c.error(name, "invalid-type", "a `tileImageEXT` variable must be an `attachmentEXT`")
        else:
            c.io.placings.append(Placing(declared, type, given, [], name))
            c.pending.unpassable.append(declared)
    elif type.contents & _NEVER_PASSED:
        c.error(name, "invalid-type", f"`{type.name}` cannot be kept in `{given.storage}`", blocks.storage_advice(type))
    elif location >= 0 and storage not in _LOCATED:
        c.error(given.spans["location"], "layout-qualifier", f"`location` does not apply to `{given.storage}`")
    elif location >= 0:
        other = c.usage.located.setdefault((_LOCATED[storage], location), declared)
        if other is not declared:
            message = f"location {location} is already taken"
            c.reporter.error(name, "location", message).note(other.span, "it is taken here")
        if c.stage.capability == "RayTracingNV":  # whose instructions name the location, and not the variable
            declared.interface.decorations["Location"] = [location]
    elif storage == tree.TASK_PAYLOAD:
        if c.program.task_payload is not None:
            report = c.reporter.error(name, "conflict", "a shader can have only one `taskPayloadSharedEXT` variable")
            report.note(c.program.task_payload.span, "the first one is here").help("put them into one struct")
        c.program.task_payload = declared


# Blocks


def block(c: Context, node: nodes.InterfaceBlock, given: Qualifiers) -> None:
    name = node.name
    storage, kind = storage_of(c, given)
    if kind and c.stage.suffix == _OUTERMOST.get(storage):
        message = f"the {'inputs' if storage == INPUT else 'outputs'} of {c.stage.noun} cannot be in a block"
        c.error(name, "wrong-stage", message)
        kind = 0
    if kind == 0:
        return blocks.poison(c, node)
    given.check(c, kind)
    if "component" in given.settings:
        c.error(given.spans["component"], "layout-qualifier", "`component` does not apply to a block")
    blocks.claim_name(c, f"the {given.storage} block `{node.name.text}`", name)
    is_builtin = node.name.text.startswith("gl_") and not given.raws
    c.io.redeclares = is_builtin
    members, written = _members(c, node, given, kind)
    c.io.redeclares = False
    if is_builtin:
        return stage_builtins.redeclare_block(c, node, given, members, written)
    c.check_name(node.name.text, node.name)
    struct = blocks.checked_block(c, node, members)
    declared = blocks.instance(c, node, struct, storage, given)
    declared.access |= access_of(c, storage)
    c.program.stage_variables.append(declared)
    if kind == qualifiers.PAYLOAD:
        return _payload(c, declared, given, name)
    decorate_members(c, declared, given, written)
    if declared.type is not ERROR:
        type = _per_vertex(c, declared, name if node.instance is None else node.instance.first)
        if type is not ERROR:
            for member, part in zip(members, parts_of(declared), strict=True):
                inner = _per_view(c, member.type, part.decorations, member.span)
                if storage == INPUT and c.stage.suffix == "frag" and not _is_interpolable(innermost(inner)):
                    _make_flat(c, part, member.span)
                if inner is ERROR or not _is_passable(c, storage, inner, part, member.span):
                    return None
            portability.check_interface(c, storage, type, given, name)
            c.io.placings.append(Placing(declared, type, given, written, name))
            route_members(c, declared, struct, given, members, written)
    return None


def _members(
    c: Context, node: nodes.InterfaceBlock, outer: Qualifiers, kind: int
) -> tuple[list[Member], list[Qualifiers]]:
    members: list[Member] = []
    written: list[Qualifiers] = []
    for declaration in node.members:
        given = qualifiers.parse(c, declaration.qualifiers)
        given.check(c, kind)
        portability.check_member(c, given, outer)
        if given.storage not in ("", outer.storage):
            c.error(declaration, "qualifier", f"a member of this block cannot be `{given.storage}`")
        for member in type_names.declared_members(c, declaration):
            given.check_precision(c, member.type)
            member.access = (outer.access & tree.PRECISE) | precision.applied(c, given.access, member.type, member.span)
            member.type = blocks.growing(c, member.type, OUTPUT if kind == qualifiers.OUTPUT else INPUT, member.span)
            members.append(member)
            written.append(given)
    return members, written


def parts_of(declared: Variable) -> list[Interface]:
    return [] if declared.interface is None else declared.interface.members


def decorate_members(c: Context, declared: Variable, given: Qualifiers, written: list[Qualifiers]) -> None:
    interface = declared.interface
    assert interface is not None
    inherited = decorate(c, given, Interface())
    interface.capabilities += inherited.capabilities
    interface.decorations.update(
        {decoration: words for decoration, words in inherited.decorations.items() if decoration not in _MEMBERS_ONLY}
    )
    for index, own in enumerate(written):
        if index == len(interface.members):
            interface.members.append(Interface())
        part = interface.members[index]
        part.decorations.update(
            {decoration: words for decoration, words in inherited.decorations.items() if decoration != "PassthroughNV"}
        )
        part.raw_decorations = own.raw("spirv_decorate")
        decorate(c, own, part)
    for decoration in ("Patch", "PerPrimitiveEXT"):  # the whole block has it, if its members do
        if all(decoration in part.decorations for part in interface.members):
            interface.decorations[decoration] = []


def route_members(
    c: Context, declared: Variable, struct: Struct, given: Qualifiers, members: list[Member], written: list[Qualifiers]
) -> None:
    """`members` are in the order in which they were written."""
    assert declared.interface is not None
    buffer = route(c, declared, given)
    end = given.settings.get("xfb_offset", -1)
    if end >= 0:
        feedback.check_block(c, declared, members, given, buffer)
    for member, own in zip(members, written, strict=True):
        part = declared.interface.members[struct.indices[member.name]]
        if feedback.buffer_of(c, own, buffer) != buffer:
            message = "a member must go to the same `xfb_buffer` as its block"
            c.error(own.spans["xfb_buffer"], "transform-feedback", message)
        if own.settings.get("stream", -1) not in (-1, given.settings.get("stream", c.io.stream)):
            c.error(own.spans["stream"], "layout-qualifier", "a member must go to the same `stream` as its block")
        if "xfb_offset" in own.settings or "xfb_offset" in given.settings:
            offset = own.settings.get("xfb_offset", feedback.next_offset(end, member.type))
            end = feedback.capture(c, declared, part, member.type, buffer, offset, member.span)


# Uses


def check_write(c: Context, place: Place, span: Span) -> None:
    """A tessellation control shader writes only its own vertex."""
    while isinstance(place, (Element, tree.Swizzle)) and not isinstance(place.base, Variable):
        place = place.base
    if not isinstance(place, Element) or not isinstance(place.base, Variable) or place.base.interface is None:
        return
    if "Patch" in place.base.interface.decorations:
        return
    index = place.index.place if isinstance(place.index, Load) else None
    if not isinstance(index, Variable) or index.interface is None or index.interface.builtin != "InvocationId":
        c.error(span, "not-writable", "a tessellation control shader can write only the vertex at `[gl_InvocationID]`")
