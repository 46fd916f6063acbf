"""One entry point of a pipeline: what it reads and writes, and where its declarations are in the source."""

from __future__ import annotations

from glslcoop.diagnostics.messages import Diagnostic, Note
from glslcoop.diagnostics.names import WARNING_NAMES
from glslcoop.ir.stages import STAGES, VENDOR_STAGES
from glslcoop.spec import op
from glslcoop.spirv.accesses import Accesses
from glslcoop.spirv.constants import Spec
from glslcoop.spirv.declarations import Declarations, Variable, ids
from glslcoop.spirv.locations import Location, Locations
from glslcoop.spirv.reader import SpirvError, read

BY_MODEL = {row.model: row for rows in (STAGES, *VENDOR_STAGES.values()) for row in rows.values()}


class Stage:
    def __init__(self, file: str, declared: Declarations, locations: Locations) -> None:
        if declared.stage not in BY_MODEL:
            raise SpirvError(f"the execution model `{declared.stage}` is no stage of a Vulkan pipeline")
        self.file = file
        self.declared = declared
        self.locations = locations
        self.accesses = Accesses(declared)
        self.row = BY_MODEL[declared.stage]
        self.suffix = self.row.suffix
        self.noun = "the " + self.row.noun.partition(" ")[2]

    def variables(self, *storages: str) -> list[Variable]:
        return [variable for variable in self.declared.variables.values() if variable.storage in storages]

    def uses(self, variable: Variable) -> bool:
        return variable.id in self.declared.used_variables

    def at(self, variable: Variable, message: str, selected: str = "") -> Note:
        """At its declaration, or at that of the member that `selected` ends with, or failing both at its first use."""
        declaration = self.declared.module.definitions[variable.id]
        location = self.locations.of(declaration)
        if location is None:
            uses = (each for each in self.declared.code if variable.id in ids(each) and each in self.locations)
            return self._note(self.locations.of(next(uses, declaration)), message)
        member = selected.rpartition(".")[2].partition("[")[0]
        if member and selected != variable.name:
            location = self.locations.member_of(location, member) or location
        return self._note(location, message)

    def at_word(self, words: str, message: str) -> Note:
        """At a word of a layout qualifier, for which a module has no line. `words` is a regular expression."""
        return self._note(self.locations.only_match(rf"\blayout\b.*\b({words})\b"), message)

    def at_entry_point(self, message: str) -> Note:
        function = self.declared.functions[self.declared.entry_point.operands[1].value]
        return self._note(self.locations.of(function[0]), message)

    def here(self) -> Note:
        """For a stage that lacks a declaration to show."""
        return self.at_entry_point(f"{self.noun} is here")

    def _note(self, location: Location | None, message: str) -> Note:
        return location.note(message) if location else Note(message, self.file)


def read_stages(file: str, binary: bytes, spec: Spec) -> list[Stage]:
    """One for each entry point. Each takes those of the specialization values that it has. Raises `SpirvError`."""
    module = read(binary)
    locations, own = Locations(module), Declarations(module).own_part(spec)
    entries = [each for each in module.instructions if each.opcode == op.EntryPoint]
    return [Stage(file, Declarations(module, own, entry_point=each), locations) for each in entries]


def report(name: str, at: Note, *notes: Note, help: str = "") -> Diagnostic:
    """The name says whether it is an error or a warning."""
    severity = "warning" if name in WARNING_NAMES else "error"
    place = at.file, at.line, at.column, at.end_line, at.end_column, at.source_line
    return Diagnostic(severity, at.message, name, *place, notes, help)


def quoted(type: object, name: str) -> str:
    """A declaration. A stripped module has no names."""
    return f"`{type} {name}`" if name else f"`{type}`"
