"""The decorations and capabilities of inputs, outputs and the other variables that stages exchange."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.versions import SPIRV_1_5
from glslcoop.emitter import constants, types
from glslcoop.emitter.module import Module
from glslcoop.ir import tree
from glslcoop.ir.tree import Constant, Element, Interface, Variable
from glslcoop.ir.types import HAS_HALF, HAS_INT16, Struct, innermost
from glslcoop.spec import grammar

# A block may declare these built-ins on any device. Only their use needs a capability.
_ON_USE: Final = {
    ("ClipDistance", ""): "ClipDistance",
    ("CullDistance", ""): "CullDistance",
    ("PointSize", "geom"): "GeometryPointSize",
    ("PointSize", "tesc"): "TessellationPointSize",
    ("PointSize", "tese"): "TessellationPointSize",
}
_REPLACING: Final = {"FragDepth": "DepthReplacing", "FragStencilRefEXT": "StencilRefReplacingEXT"}
# Of a block, SPIR-V wants some decorations on the members and some on the variable.
_ON_MEMBERS: Final = ("Patch", "PerPrimitiveEXT", "PerViewNV")
_ON_BLOCKS: Final = ("PerVertexKHR",)
_SINCE_1_5: Final = ("ShaderLayer", "ShaderViewportIndex")


def describe(m: Module, variable: Variable, result: int) -> None:
    interface, inner = variable.interface, innermost(variable.type)
    assert interface is not None
    _decorate(m, interface, result, -1)
    if isinstance(inner, Struct):
        for index, part in enumerate(interface.members):
            _decorate(m, part, types.type_id(m, inner), index)
    if interface.builtin:
        _use(m, interface.builtin)
    if variable.access & tree.VOLATILE and variable.storage == tree.INPUT and not m.vulkan_memory_model:
        m.decorate(result, "Volatile")
    if variable.storage in (tree.INPUT, tree.OUTPUT) and variable.type.contents & (HAS_INT16 | HAS_HALF):
        m.require("StorageInputOutput16")
        m.narrow_stored |= HAS_INT16 | HAS_HALF


def _decorate(m: Module, interface: Interface, target: int, member: int) -> None:
    if interface.builtin:
        builtin = grammar.by_name("BuiltIn", interface.builtin)
        m.decorate(target, "BuiltIn", [builtin.value], member)
        if not builtin.capabilities:
            m.require_extension(builtin)
        elif not interface.capabilities:
            for capability in builtin.capabilities:
                if capability.startswith("GroupNonUniform"):
                    m.require(capability)
    for decoration, operands in interface.decorations.items():
        if (interface.members and decoration in _ON_MEMBERS) or (member >= 0 and decoration in _ON_BLOCKS):
            continue
        m.decorate(target, decoration, operands, member)
        if not grammar.by_name("Decoration", decoration).capabilities:
            m.require_extension(grammar.by_name("Decoration", decoration))
    enabling = grammar.by_name("BuiltIn", interface.builtin).capabilities if interface.builtin else []
    for capability in interface.capabilities:
        if capability in _SINCE_1_5 and m.version < SPIRV_1_5:
            m.require("ShaderViewportIndexLayerEXT")
        elif capability in enabling and len(enabling) > 1:
            m.unless_enabled.append((capability, enabling))
        else:
            m.require(capability)
    if member >= 0:
        for raw in interface.raw_decorations:
            constants.decorate_raw(m, target, raw, member)


def _use(m: Module, builtin: str) -> None:
    capability = _ON_USE.get((builtin, "")) or _ON_USE.get((builtin, m.program.stage.suffix))
    if capability is not None:
        m.require(capability)
    if builtin in _REPLACING and not m.keeps_unused:
        m.used_modes.append(_REPLACING[builtin])


def use_part(m: Module, place: Element) -> None:
    """For an access to part of an input or output, which may be a member of a built-in block."""
    while isinstance(place.base, Element) and not isinstance(place.base.type, Struct):
        place = place.base
    variable = tree.root(place)
    if isinstance(variable, Variable) and variable.interface is not None and isinstance(place.index, Constant):
        if isinstance(place.base.type, Struct) and place.base.type.block and variable.interface.members:
            _use(m, variable.interface.members[place.index.integer].builtin)
