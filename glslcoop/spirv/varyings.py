"""A stage's own inputs and outputs, taken apart into the pieces to which Vulkan assigns locations and components."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from glslcoop.base.records import Record
from glslcoop.spirv.accesses import Path
from glslcoop.spirv.declarations import Declarations, Variable
from glslcoop.spirv.interface import location_count
from glslcoop.spirv.reader import Operand
from glslcoop.spirv.types import ARRAYS, Type

COMPONENTS = 4  # of 32 bits, in a location
COMPONENT_BYTES = 4
MOST_LOCATIONS = 1024  # that are followed in one variable; no device has a tenth as many
ARRAYED = {  # the interfaces whose variables have an element for each vertex or primitive
    ("TessellationControl", "Input"),
    ("TessellationControl", "Output"),
    ("TessellationEvaluation", "Input"),
    ("Geometry", "Input"),
    ("MeshEXT", "Output"),
    ("MeshNV", "Output"),
}

Slot = tuple[int, int]  # a location and a component
Target = int | tuple[int, int]  # of a decoration: a variable, or a struct and one of its members


class Varying(Record):
    """A scalar, vector or matrix, or an array of them: a whole variable, or a member at any depth."""

    variable: Variable
    path: Path
    name: str  # as the source would select it; empty in a stripped module
    type: Type
    decorations: dict[str, list[int]]  # its own, and those of all that hold it
    location: int | None  # None for a built-in

    __eq__, __hash__ = object.__eq__, object.__hash__  # it holds a dict

    @property
    def component(self) -> int:
        return self.decorations.get("Component", [0])[0]

    @property
    def builtin(self) -> str:
        """SPIR-V's name, or nothing."""
        return Operand("BuiltIn", self.decorations["BuiltIn"][0]).name if "BuiltIn" in self.decorations else ""

    @property
    def components(self) -> int:
        """How many it takes."""
        return len(self.slots) or self.type.size // COMPONENT_BYTES

    @property
    def slots(self) -> list[Slot]:
        """Each element or column starts a location, and a 64-bit number takes two components."""
        if self.location is None:
            return []
        vector = self.type.innermost
        vector = vector.inner if vector.kind == "matrix" else vector
        length = max(vector.count, 1) * (2 if vector.width == 64 or vector.kind == "pointer" else 1)
        end = self.location + min(location_count(self.type, {}), MOST_LOCATIONS)
        offsets = [divmod(self.component + index, COMPONENTS) for index in range(min(length, 2 * COMPONENTS))]
        starts = range(self.location, end, location_count(vector, {}))
        return [(start + extra, component) for start in starts for extra, component in offsets]


def interface_variables(declared: Declarations, storage: str) -> list[Variable]:
    """Those of a storage class that the entry point lists."""
    listed = [declared.variables.get(id) for id in dict.fromkeys(declared.entry_point.values[3:])]
    return [variable for variable in listed if variable is not None and variable.storage == storage]


def is_arrayed(declared: Declarations, variable: Variable) -> bool:
    """Whether its outermost dimension counts vertices or primitives, and so takes no locations."""
    block = variable.type.innermost.id
    if variable.type.kind not in ARRAYS or declared.has(variable.id, "Patch") or declared.has((block, 0), "Patch"):
        return False
    return (declared.stage, variable.storage) in ARRAYED or declared.has(variable.id, "PerVertexKHR")


def varyings(declared: Declarations, storage: str) -> list[Varying]:
    """The pieces of all inputs or outputs, built-in ones too."""
    found: list[Varying] = []
    for variable in interface_variables(declared, storage):
        walk = _Walk(declared, variable)
        if is_arrayed(declared, variable):
            pieces = walk.pieces(variable.id, variable.type.inner, (None,), variable.name, {})
        else:
            pieces = walk.pieces(variable.id, variable.type, (), variable.name, {})
        found += islice(pieces, MOST_LOCATIONS)
    return found


class _Walk:
    def __init__(self, declared: Declarations, variable: Variable) -> None:
        self.declared = declared
        self.variable = variable
        self.location: int | None = None  # the next free one

    def pieces(
        self, target: Target | None, type: Type, path: Path, name: str, outer: dict[str, list[int]]
    ) -> Iterator[Varying]:
        own = {} if target is None else self.declared.decorations.get(target, {})
        decorations = outer | own
        if "Location" in own:
            self.location = own["Location"][0]
        if "PerViewNV" in own and type.kind in ARRAYS:
            type, path = type.inner, (*path, None)
        if type.kind == "struct":
            for index, field in enumerate(type.fields):
                selected = ".".join(filter(None, (name, field.name)))
                yield from self.pieces((type.id, index), field.type, (*path, index), selected, decorations)
        elif type.innermost.kind == "struct":
            for index in range(min(type.count, MOST_LOCATIONS)):
                yield from self.pieces(None, type.inner, (*path, index), name and f"{name}[{index}]", decorations)
        else:
            yield Varying(self.variable, path, name, type, decorations, self.location)
            if self.location is not None:
                self.location += location_count(type, {})
