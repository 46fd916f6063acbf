"""The inputs and outputs of an entry point."""

from __future__ import annotations

from glslcoop.base.records import Record
from glslcoop.spirv.declarations import Declarations
from glslcoop.spirv.reader import Operand
from glslcoop.spirv.types import ARRAYS, Type

LOCATION_BITS = 128
QUALIFIERS = {  # GLSL's word for each decoration
    "Flat": "flat",
    "NoPerspective": "noperspective",
    "Centroid": "centroid",
    "Sample": "sample",
    "Patch": "patch",
    "Invariant": "invariant",
    "PerPrimitiveEXT": "perprimitiveEXT",
    "PerVertexKHR": "pervertexEXT",
}


class StageVariable(Record):
    """An input or output, or a member of a block of them."""

    name: str
    type: str  # as GLSL spells it, with the array of vertices in a stage that has one
    location: int | None  # None for a built-in
    component: int
    index: int  # of a fragment output, for dual-source blending
    builtin: str  # SPIR-V's name: Position, FragCoord...
    qualifiers: tuple[str, ...]
    members: tuple[StageVariable, ...]


def stage_variables(declared: Declarations, storage: str) -> tuple[StageVariable, ...]:
    """Those of the storage class `Input` or `Output`: by location, and then the built-ins."""
    found = []
    for id in dict.fromkeys(declared.entry_point.values[3:]):
        variable = declared.variables.get(id)
        if variable is not None and variable.storage == storage:
            location, block = declared.decoration(id, "Location"), variable.type.innermost
            members = _members(declared, block, location) if declared.has(block.id, "Block") else ()
            if location is None and members:
                location = members[0].location
            found.append(_describe(declared, id, variable.name, variable.type, location, members))
    return tuple(sorted(found, key=lambda each: (each.location is None, each.location, each.component, each.index)))


def _members(declared: Declarations, block: Type, location: int | None) -> tuple[StageVariable, ...]:
    members, sizes = [], dict[Type, int]()
    for index, field in enumerate(block.fields):
        own = declared.decoration((block.id, index), "Location")
        location = location if own is None else own
        members.append(_describe(declared, (block.id, index), field.name, field.type, location, ()))
        if location is not None:
            location += location_count(field.type, sizes)
    return tuple(members)


def _describe(
    declared: Declarations,
    target: int | tuple[int, int],
    name: str,
    type: Type,
    location: int | None,
    members: tuple[StageVariable, ...],
) -> StageVariable:
    builtin = declared.decoration(target, "BuiltIn")
    return StageVariable(
        name=name,
        type=str(type),
        location=location,
        component=declared.decoration(target, "Component") or 0,
        index=declared.decoration(target, "Index") or 0,
        builtin="" if builtin is None else Operand("BuiltIn", builtin).name,
        qualifiers=tuple(word for decoration, word in QUALIFIERS.items() if declared.has(target, decoration)),
        members=members,
    )


def location_count(type: Type, known: dict[Type, int]) -> int:
    """How many it takes."""
    if type not in known:
        if type.kind == "struct":
            known[type] = sum(location_count(field.type, known) for field in type.fields)
        elif type.kind in ("matrix", *ARRAYS):
            known[type] = type.count * location_count(type.inner, known)
        else:
            known[type] = 2 if type.count * type.width > LOCATION_BITS else 1
    return known[type]
