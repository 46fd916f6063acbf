"""glslang's link, for its stand-in. As OpenGL does and Vulkan does not, it matches declarations by their names."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import combinations, islice

from glslcoop.base.records import Record
from glslcoop.diagnostics.messages import Diagnostic
from glslcoop.pipelines.check import in_order, neighbours
from glslcoop.pipelines.layouts import MOST_MEMBERS
from glslcoop.pipelines.resources import image_name
from glslcoop.pipelines.stage import Stage, report
from glslcoop.spirv.declarations import Variable
from glslcoop.spirv.types import ARRAYS, Type
from glslcoop.spirv.varyings import Target, interface_variables, is_arrayed, varyings

# The decorations that must be equal, with GLSL's words.
OF_VARIABLES = {"Location": "location", "Component": "component", "Binding": "binding"}
OF_MEMBERS = {"Location": "location", "Component": "component", "Offset": "offset", "RowMajor": "row_major"}
MEMORY = {
    "NonWritable": "readonly",
    "NonReadable": "writeonly",
    "Coherent": "coherent",
    "Volatile": "volatile",
    "Restrict": "restrict",
}
UNIFORMS = ("Uniform", "UniformConstant", "PushConstant")


class Trait(Record):
    words: str  # as they would follow "it has"
    is_array: bool = False


UNSIZED = Trait("an array without a size", is_array=True)  # it matches an array of any size


class Declaration(Record):
    stage: Stage
    variable: Variable

    @property
    def block(self) -> Type | None:
        type = self.variable.type.innermost
        is_block = any(self.stage.declared.has(type.id, each) for each in ("Block", "BufferBlock"))
        return type if is_block else None

    @property
    def name(self) -> str:
        return self.block.name if self.block else self.variable.name

    @property
    def key(self) -> tuple[str, bool, bool]:
        """Declarations with the same one are linked."""
        declared, id = self.stage.declared, self.variable.id
        return self.name, self.variable.storage == "StorageBuffer", declared.has(id, "Patch")

    def traits(self) -> Iterator[Trait]:
        """All that must be equal."""
        variable = self.variable
        type = variable.type
        if is_arrayed(self.stage.declared, variable):
            type = type.inner
        elif type.kind in ARRAYS and self._is_sized_by_use:
            yield UNSIZED
            type = type.inner
        yield from self._type(type)
        yield from self._qualifiers(variable.id, OF_VARIABLES | MEMORY, "")
        if self.block and variable.storage not in ("Input", "Output"):
            yield Trait("an instance name" if variable.name else "no instance name")

    @property
    def _is_sized_by_use(self) -> bool:
        """An array that is declared with `[]` has a size in the module if its indices are constants."""
        line = self.stage.at(self.variable, "").source_line
        return re.search(rf"\b{re.escape(self.variable.name)}\s*\[\s*\]", line) is not None

    def _type(self, type: Type) -> Iterator[Trait]:
        while type.kind in ARRAYS:
            yield Trait(f"an array of {type.count}", is_array=True) if type.count else UNSIZED
            if type.stride:
                yield Trait(f"an array stride of {type.stride}")
            type = type.inner
        yield Trait(f"the type `{image_name(type) or type}`")
        for index, field in enumerate(type.fields):
            yield Trait(f"the member `{field.name}`")
            if not self.stage.declared.has((type.id, index), "BuiltIn"):
                yield from self._type(field.type)
                yield from self._qualifiers((type.id, index), OF_MEMBERS, f" on `{field.name}`")
        if type.kind == "struct":
            yield Trait(f"no more members in `{type}`")

    def _qualifiers(self, target: Target, words: dict[str, str], where: str) -> Iterator[Trait]:
        decorations = self.stage.declared.decorations.get(target, {})
        for decoration, word in words.items():
            qualifier = " = ".join([word, *map(str, decorations.get(decoration, ()))])
            yield Trait(f"`{qualifier}`{where}" if decoration in decorations else f"no `{word}`{where}")


def link_by_name(stages: list[Stage], *, validate_io: bool) -> list[Diagnostic]:
    """`validate_io` also refuses an input that is read, if no output has its name or its location."""
    stages = in_order(stages)
    found: list[Diagnostic] = []
    for first, second in combinations(stages, 2):
        earlier, later = _resources(first), _resources(second)
        found += _compare([(one, other) for one in earlier for other in later])
        found += _shared_members(earlier, later)
    for producer, consumer in neighbours([stage for stage in stages if stage.suffix not in ("task", "mesh")]):
        outputs, inputs = _interface(producer, "Output"), _interface(consumer, "Input")
        found += _compare([(output, input) for output in outputs for input in inputs])
        if validate_io:
            found += _unmatched(producer, consumer, {each.name for each in outputs})
    return found


def _resources(stage: Stage) -> list[Declaration]:
    return [Declaration(stage, variable) for variable in stage.variables(*UNIFORMS, "StorageBuffer")]


def _interface(stage: Stage, storage: str) -> list[Declaration]:
    variables = interface_variables(stage.declared, storage)
    return [Declaration(stage, each) for each in variables if not stage.declared.has(each.id, "BuiltIn")]


def _compare(pairs: list[tuple[Declaration, Declaration]]) -> Iterator[Diagnostic]:
    for one, other in pairs:
        if not one.name or one.key != other.key:
            continue
        for there, here in islice(zip(one.traits(), other.traits(), strict=False), 8 * MOST_MEMBERS):
            if here != there and not (here.is_array and there.is_array and UNSIZED in (here, there)):
                yield _error(one, other, f"`{other.name}` has {here.words} here, but {there.words} in {one.stage.noun}")
                break


def _shared_members(earlier: list[Declaration], later: list[Declaration]) -> Iterator[Diagnostic]:
    """The members of a block without an instance name are global names, in all stages together."""
    owners = {name: one for one in earlier for name in _global_names(one)}
    for other in later:
        for name in _global_names(other):
            if name in owners and owners[name].name != other.name:
                message = f"`{name}` names something else in {owners[name].stage.noun}"
                yield _error(owners[name], other, message)
                break


def _global_names(declaration: Declaration) -> list[str]:
    if declaration.block is None:
        return [declaration.name]
    return [] if declaration.variable.name else [field.name for field in declaration.block.fields]


def _unmatched(producer: Stage, consumer: Stage, names: set[str]) -> Iterator[Diagnostic]:
    locations = {location for output in varyings(producer.declared, "Output") for location, _ in output.slots}
    inputs = varyings(consumer.declared, "Input")
    for input in _interface(consumer, "Input"):
        own = {location for each in inputs if each.variable is input.variable for location, _ in each.slots}
        if own and consumer.uses(input.variable) and input.name not in names and own.isdisjoint(locations):
            message = f"{producer.noun} has no output for the input `{input.name}`"
            yield report("interface-mismatch", consumer.at(input.variable, message))


def _error(one: Declaration, other: Declaration, message: str) -> Diagnostic:
    note = one.stage.at(one.variable, "that is declared here")
    advice = "glslang links by name; `glslcoop check --link` applies Vulkan's rules instead"
    return report("name-mismatch", other.stage.at(other.variable, message), note, help=advice)
