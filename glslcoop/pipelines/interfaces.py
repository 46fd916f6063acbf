"""Vulkan's "Interface Matching" between the outputs of one stage and the inputs of the next."""

from __future__ import annotations

import re
from collections.abc import Iterator

from glslcoop.diagnostics.messages import Diagnostic, Note
from glslcoop.pipelines.stage import Stage, quoted, report
from glslcoop.spirv.declarations import Variable
from glslcoop.spirv.interface import QUALIFIERS
from glslcoop.spirv.varyings import Slot, Varying, varyings

MUST_AGREE = ("Patch", "PerPrimitiveEXT")  # interpolation and precision may differ
DIRECTION = re.compile(r"^(?:in|out)(?:_|(?=[A-Z]))")  # as in `outColour` and `in_colour`


def check_interface(producer: Stage, consumer: Stage) -> Iterator[Diagnostic]:
    """At most one report for each input variable."""
    link = Link(producer, consumer)
    reported: set[int] = set()
    for input in link.inputs:
        if input.variable.id not in reported:
            found = link.check_builtin(input) if input.location is None else link.check_input(input)
            if found:
                reported.add(input.variable.id)
                yield found


class Link:
    def __init__(self, producer: Stage, consumer: Stage) -> None:
        self.producer = producer
        self.consumer = consumer
        self.inputs = varyings(consumer.declared, "Input")
        self.outputs = varyings(producer.declared, "Output")
        self.outputs += [each for each in varyings(producer.declared, "Input") if "PassthroughNV" in each.decorations]
        self.by_slot: dict[Slot, list[Varying]] = {}  # a patch's variable may share a slot with a vertex's
        for output in self.outputs:
            for slot in output.slots:
                self.by_slot.setdefault(slot, []).append(output)

    def sources(self, input: Varying) -> list[Varying | None]:
        """The output in each slot of the input."""
        sharing = [self.by_slot.get(slot, []) for slot in input.slots]
        return [min(each, key=lambda output: bool(_differences(input, output)), default=None) for each in sharing]

    def check_input(self, input: Varying) -> Diagnostic | None:
        sources = self.sources(input)
        outputs = list(dict.fromkeys(filter(None, sources)))
        if not outputs:
            return self._missing(input)
        for output in outputs:
            if output.type.scalar != input.type.scalar:
                return self._mismatch("interface-mismatch", input, output, "has another type than")
            for decoration in _differences(input, output):
                advice = f"both or neither must be `{QUALIFIERS[decoration]}`"
                return self._mismatch("interface-mismatch", input, output, "is qualified unlike", advice)
        if None in sources:
            return self._mismatch("interface-mismatch", input, outputs[0], "is only partly covered by")
        if self.consumer.accesses.reads(input.variable, input.path) and not any(map(self._is_written, outputs)):
            return self._unwritten(input, outputs[0])
        return self._check_shape(input, outputs[0]) or self._check_name(input, outputs[0])

    def _is_written(self, output: Varying) -> bool:
        return "PassthroughNV" in output.decorations or self.producer.accesses.writes(output.variable, output.path)

    def _missing(self, input: Varying) -> Diagnostic:
        message = f"{self.producer.noun} has no output for {_described('input', input)}"
        advice = "" if self.consumer.uses(input.variable) else "it is never read, so remove it"
        if namesake := self._namesake(input):
            note = self._at_output(namesake, f"it has {_described('output', namesake)}")
        else:
            note = self.producer.here()
        return report("interface-mismatch", self._at_input(input, message), note, help=advice)

    def _unwritten(self, input: Varying, output: Varying) -> Diagnostic:
        at = self._at_input(input, f"{self.producer.noun} never writes what {_described('input', input)} reads")
        return report("interface-mismatch", at, self._at_output(output, "its output is declared here"))

    def _check_shape(self, input: Varying, output: Varying) -> Diagnostic | None:
        """Every component is there, so drivers cope, but the types must be the same."""
        has_same_start = input.slots[0] == output.slots[0]
        if has_same_start and str(input.type) == str(output.type):
            return None
        if has_same_start and input.type.kind == output.type.kind == "vector" and input.type.count < output.type.count:
            advice = "that is allowed only if the host enables the feature `maintenance4`"
            return self._mismatch("interface", input, output, "is shorter than", advice)
        return self._mismatch("interface", input, output, "has another shape than", "Vulkan asks for equal types")

    def _check_name(self, input: Varying, output: Varying) -> Diagnostic | None:
        namesake = self._namesake(input)
        if namesake is None or _stem(output.name) == _stem(input.name):
            return None
        found = self._mismatch("interface", input, output, "gets its value from", "stages are linked by location")
        found.notes += (self._at_output(namesake, f"by its name, it belongs to {_described('output', namesake)}"),)
        return found

    def _namesake(self, input: Varying) -> Varying | None:
        named = [each for each in self.outputs if each.location is not None and _stem(each.name) == _stem(input.name)]
        return named[0] if input.name and len(named) == 1 else None

    def check_builtin(self, input: Varying) -> Diagnostic | None:
        """Most built-in inputs come from the device, and not from the stage before."""
        builtin = input.builtin
        output = next((each for each in self.outputs if each.builtin == builtin), None)
        if self.consumer.suffix == "frag":
            is_handed_on = builtin == "PrimitiveId" and self.producer.suffix in ("geom", "mesh")
        else:
            is_handed_on = builtin in ("Position", "PointSize", "ClipDistance", "CullDistance")
            if is_handed_on and (found := self._check_builtin_blocks(input, output)):
                return found
        if not is_handed_on or not self.consumer.accesses.reads(input.variable, input.path):
            return None
        if output and self._is_written(output):
            return None
        name = input.name.rpartition(".")[2] or builtin
        at = self.consumer.at(input.variable, f"`{name}` is read here, but {self.producer.noun} never writes it")
        return report("interface-mismatch", at, self.producer.here())

    def _check_builtin_blocks(self, input: Varying, output: Varying | None) -> Diagnostic | None:
        output = output or next((each for each in self.outputs if each.builtin and each.variable.type.fields), None)
        if output is None:
            return None
        taken, given = _block_members(self.inputs, input.variable), _block_members(self.outputs, output.variable)
        if not taken or not given or taken == given:
            return None
        message = f"the built-in block `gl_PerVertex` has other members than in {self.producer.noun}"
        return report(
            "interface-mismatch",
            self.consumer.at(input.variable, f"{message}: {', '.join(taken)}"),
            self.producer.at(output.variable, f"there it has {', '.join(given)}"),
            help="redeclare it alike in both stages, or in neither",
        )

    def _mismatch(self, name: str, input: Varying, output: Varying, relation: str, advice: str = "") -> Diagnostic:
        given = _described("output", output).removesuffix(f" at {_place(input)}")
        at = self._at_input(input, f"{_described('input', input)} {relation} {given} of {self.producer.noun}")
        return report(name, at, self._at_output(output, "the output is declared here"), help=advice)

    def _at_input(self, input: Varying, message: str) -> Note:
        return self.consumer.at(input.variable, message, input.name)

    def _at_output(self, output: Varying, message: str) -> Note:
        return self.producer.at(output.variable, message, output.name)


def _differences(input: Varying, output: Varying) -> list[str]:
    return [each for each in MUST_AGREE if (each in input.decorations) != (each in output.decorations)]


def _described(noun: str, varying: Varying) -> str:
    return f"the {noun} {quoted(varying.type, varying.name)} at {_place(varying)}"


def _place(varying: Varying) -> str:
    return f"location {varying.location}" + (f", component {varying.component}" if varying.component else "")


def _stem(name: str) -> str:
    return DIRECTION.sub("", name.rpartition(".")[2]).lower()


def _block_members(pieces: list[Varying], variable: Variable) -> list[str]:
    """None if the built-in is a variable by itself, as compilers of HLSL make it."""
    is_block = variable.type.innermost.kind == "struct"
    return [each.builtin for each in pieces if is_block and each.variable is variable]
