"""From a fault in a module to the place in the source that a user should look at."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property

from glslcoop.diagnostics.messages import Diagnostic, Note
from glslcoop.diagnostics.rendering import series
from glslcoop.spec import grammar, op
from glslcoop.spec.tables import MASKS, TABLES
from glslcoop.spirv.declarations import Declarations, ids
from glslcoop.spirv.locations import Locations
from glslcoop.spirv.reader import Instruction, Operand
from glslcoop.spirv.reflection import Reflection
from glslcoop.spirv.types import Type

# Capabilities that the grammar ties to no instruction: those for types, by kind and scalars...
TYPE_CAPABILITIES = {
    "Int8": ("int", ("s8", "u8")),
    "Int16": ("int", ("s16", "u16")),
    "Int64": ("int", ("s64", "u64")),
    "Float16": ("float", ("f16",)),
    "Float64": ("float", ("f64",)),
    "BFloat16CooperativeMatrixKHR": ("coopmat", ("bf16",)),
    "Float8CooperativeMatrixEXT": ("coopmat", ("e4m3", "e5m2")),
}
# ...and those for variables, by storage class and the width of something in them.
STORAGE_CAPABILITIES = {
    "StorageBuffer8BitAccess": ("StorageBuffer", 8),
    "StorageBuffer16BitAccess": ("StorageBuffer", 16),
    "UniformAndStorageBuffer8BitAccess": ("Uniform", 8),
    "UniformAndStorageBuffer16BitAccess": ("Uniform", 16),
    "StoragePushConstant8": ("PushConstant", 8),
    "StoragePushConstant16": ("PushConstant", 16),
    "WorkgroupMemoryExplicitLayout8BitAccessKHR": ("Workgroup", 8),
    "WorkgroupMemoryExplicitLayout16BitAccessKHR": ("Workgroup", 16),
    "WorkgroupMemoryExplicitLayoutKHR": ("Workgroup", 0),
}
MODE_WORDS = {
    "OutputVertices": "max_vertices",
    "OutputPrimitivesEXT": "max_primitives",
    "Invocations": "invocations",
    "DerivativeGroupQuadsKHR": "derivative_group_quads",
    "DerivativeGroupLinearKHR": "derivative_group_linear",
}


class Blame:
    def __init__(self, declared: Declarations, reflection: Reflection, subgroup_size: int) -> None:
        self.subgroup_size = subgroup_size  # the device's
        self.cures: set[str] = set()  # what must be lowered, by the reports so far
        self.declared = declared
        self.reflection = reflection
        self.locations = Locations(declared.module)

    def report(
        self,
        cause: Instruction | None,
        message: str,
        *,
        depends_on: Iterable[int] = (),
        notes: Iterable[Note] = (),
        help: str = "",
        cure: str = "",
        name: str = "device",
        warning: str = "",
    ) -> Diagnostic:
        """The error called `name`, or else the `warning` of that name.

        `depends_on` are the types and constants that decide the matter: a note names the defaults among them.
        `cure` is what to lower, if that would help.
        """
        if cure:
            self.cures.add(cure)
            size = f" --subgroup-size {self.subgroup_size or 'N'}" if cure == "matrices" else ""
            lowering = f"`--lower {cure}{size}` compiles the shader to ordinary code that does not need this"
            if cure == "matrices":
                lowering += ", and `--lower-for` to the device's own matrices where it has some"
            help = f"{help}; {lowering}" if help else lowering
        at = self.note(cause, message)
        severity = "warning" if warning else "error"
        place = at.file, at.line, at.column, at.end_line, at.end_column, at.source_line
        return Diagnostic(severity, message, warning or name, *place, (*notes, *self._defaults(depends_on)), help)

    def note(self, cause: Instruction | None, message: str) -> Note:
        site = next((each for each in self._sites(cause) if each in self.locations), None) if cause else None
        location = site and self.locations.of(site)
        if not location and cause and (word := self._mode_word(cause)):
            # An execution mode can have no line: look in the text, or else settle for the entry point.
            main = self.declared.functions[self.declared.entry_point.operands[1].value][0]
            location = self.locations.only_match(rf"(?:^|[(,])\s*({word})\s*[=,)]") or self.locations.of(main)
        return location.note(message) if location else Note(message)

    def _mode_word(self, cause: Instruction) -> str:
        """A pattern for the layout qualifier that gives an execution mode."""
        if cause is self.declared.workgroup_size_source:
            return r"local_size_[xyz](?:_id)?"
        word = MODE_WORDS.get(cause.operands[1].name, "") if cause.opcode == op.ExecutionMode else ""
        return word and rf"(?:max_)?{word.removeprefix('max_')}(?:NV|KHR)?"

    def _sites(self, cause: Instruction) -> Iterator[Instruction]:
        """The instruction itself, or those that stand for it where it is of a kind that has no line."""
        declared = self.declared
        if cause.opcode == op.Capability:
            for each in self._needing(cause.operands[0].name):
                yield from self._sites(each)
        elif cause.opcode == op.Extension:
            yield from (each for each in declared.code if cause.operands[0].text in _entries(each)[0].extensions)
        elif cause is declared.entry_point:
            yield declared.functions[cause.operands[1].value][0]
        elif cause.result in declared.types:
            if declared.types[cause.result] in self._first_uses:
                yield self._first_uses[declared.types[cause.result]]
        else:
            yield cause
            if cause.result in declared.variables:
                yield from (each for each in declared.code if cause.result in ids(each))
            elif cause is declared.workgroup_size_source or cause is declared.modes.get("LocalSizeId"):
                yield from (declared.module.definitions[id] for id in declared.workgroup_size_ids)

    def _needing(self, capability: str) -> Iterator[Instruction]:
        declared = self.declared
        definitions = declared.module.definitions
        if capability in TYPE_CAPABILITIES:
            kind, scalars = TYPE_CAPABILITIES[capability]
            yield from (definitions[t.id] for t in self._first_uses if t.kind == kind and t.scalar in scalars)
        elif capability in STORAGE_CAPABILITIES:
            storage, width = STORAGE_CAPABILITIES[capability]
            for variable in declared.variables.values():
                if variable.storage == storage and any(part.width == width for part in variable.type.parts()):
                    yield definitions[variable.id]
        else:
            for each in declared.module.instructions:
                if each.opcode != op.Capability and any(capability in entry.capabilities for entry in _entries(each)):
                    decorated = each.opcode == op.Decorate and definitions.get(each.operands[0].value)
                    yield decorated or each

    @cached_property
    def _first_uses(self) -> dict[Type, Instruction]:
        """For each type, the first instruction with a line that handles a value of it, or declares memory for one."""
        declared, definitions = self.declared, self.declared.module.definitions
        uses: dict[Type, Instruction] = {}
        local = [definitions[v.id] for v in declared.variables.values() if v.storage in ("Workgroup", "Private")]
        for each in (*local, *declared.code):
            if each not in self.locations:
                continue
            for id in (each.type, *(definitions[id].type for id in ids(each) if id in definitions)):
                type = declared.types.get(id)
                if type and type.element and type.storage in ("Function", "Workgroup", "Private"):
                    type = type.inner
                if type and type not in uses:
                    for part in type.parts():
                        uses.setdefault(part, each)
        return uses

    def _defaults(self, roots: Iterable[int]) -> list[Note]:
        declared = self.declared
        pending = list(roots)
        seen = set(pending)
        while pending:
            id = pending.pop()
            if (id in declared.types or id in declared.constants) and id in declared.module.definitions:
                found = set(ids(declared.module.definitions[id])) - seen
                pending += found
                seen |= found
        spec_ids = {each.spec_id for each in declared.spec_scalars if each.id in seen and not each.specified}
        defaults = [
            f"`{each.name or each.id}={str(each.default).lower()}`"
            for each in self.reflection.spec_constants
            if each.id in spec_ids
        ]
        if not defaults:
            return []
        noun = "the default" if len(defaults) == 1 else "the defaults"
        return [Note(f"this assumes {noun} {series(defaults)}; give specialization values with `--spec`")]


def _entries(instruction: Instruction) -> list[grammar.Entry]:
    """The grammar's rows for the instruction and for the enumerants among its operands."""
    parts = [Operand("Op", instruction.opcode)]
    for operand in instruction.operands:
        if operand.kind in TABLES:
            parts += operand.bits if operand.kind in MASKS else [operand]
    return [entry for part in parts if (entry := grammar.by_value(part.kind, part.value))]
