"""Whether a stage's inputs, outputs, payloads and modes are within a device's limits."""

from __future__ import annotations

import math
from collections.abc import Iterator

from glslcoop.devices.blame import MODE_WORDS, Blame
from glslcoop.devices.profile import STAGE_BITS, DeviceProfile
from glslcoop.diagnostics.messages import Diagnostic
from glslcoop.spec import op
from glslcoop.spec.layout import round_up
from glslcoop.spirv.accesses import Accesses
from glslcoop.spirv.declarations import Variable
from glslcoop.spirv.reader import Instruction
from glslcoop.spirv.varyings import COMPONENT_BYTES, COMPONENTS, Varying, varyings

# The limit on each interface, in components. A patch's variables have a limit of their own.
INTERFACES = {
    ("Vertex", "Output"): "maxVertexOutputComponents",
    ("TessellationControl", "Input"): "maxTessellationControlPerVertexInputComponents",
    ("TessellationControl", "Output"): "maxTessellationControlPerVertexOutputComponents",
    ("TessellationEvaluation", "Input"): "maxTessellationEvaluationInputComponents",
    ("TessellationEvaluation", "Output"): "maxTessellationEvaluationOutputComponents",
    ("Geometry", "Input"): "maxGeometryInputComponents",
    ("Geometry", "Output"): "maxGeometryOutputComponents",
    ("MeshEXT", "Output"): "maxMeshOutputComponents",
    ("MeshNV", "Output"): "maxFragmentInputComponents",
    ("Fragment", "Input"): "maxFragmentInputComponents",
}
IN_LOCATIONS = {("Vertex", "Input"): "maxVertexInputAttributes", ("Fragment", "Output"): "maxFragmentOutputAttachments"}
# The limit on an execution mode's number.
MODES = {
    ("TessellationControl", "OutputVertices"): "maxTessellationPatchSize",
    ("Geometry", "OutputVertices"): "maxGeometryOutputVertices",
    ("Geometry", "Invocations"): "maxGeometryShaderInvocations",
    ("MeshEXT", "OutputVertices"): "maxMeshOutputVertices",
    ("MeshEXT", "OutputPrimitivesEXT"): "maxMeshOutputPrimitives",
    ("MeshNV", "OutputVertices"): "maxMeshOutputVerticesNV",
    ("MeshNV", "OutputPrimitivesEXT"): "maxMeshOutputPrimitivesNV",
}
# The kinds of memory whose sum has a limit. Shared memory alone is checked as it is in a compute shader.
MEMORY: dict[str, dict[str, tuple[str, ...]]] = {
    "TaskEXT": {"maxTaskPayloadSize": ("payload",), "maxTaskPayloadAndSharedMemorySize": ("payload", "shared memory")},
    "MeshEXT": {
        "maxMeshOutputMemorySize": ("outputs",),
        "maxMeshPayloadAndSharedMemorySize": ("payload", "shared memory"),
        "maxMeshPayloadAndOutputMemorySize": ("payload", "outputs"),
    },
    "IntersectionKHR": {"maxRayHitAttributeSize": ("hit attribute",)},
}
INDEX_BUILTINS = ("PrimitivePointIndicesEXT", "PrimitiveLineIndicesEXT", "PrimitiveTriangleIndicesEXT")


class StageLimits:
    def __init__(self, blame: Blame, device: DeviceProfile) -> None:
        self.blame = blame
        self.declared = blame.declared
        self.stage = blame.declared.stage
        self.device = device

    def check(self) -> Iterator[Diagnostic]:
        yield from self._interface("Input")
        yield from self._interface("Output")
        modes = list(self._modes())
        yield from modes or self._memory()  # too many vertices also take too much memory
        yield from self._geometry_outputs()
        yield from self._mesh_counts()

    def _emitted(self) -> list[Varying]:
        """The outputs that take memory. Compilers declare whole blocks of built-ins, of which few are written."""
        accesses, pieces = Accesses(self.declared), varyings(self.declared, "Output")
        return [each for each in pieces if not each.builtin or accesses.writes(each.variable, each.path)]

    def _declaration(self, variable: Variable) -> Instruction:
        return self.declared.module.definitions[variable.id]

    def _interface(self, storage: str) -> Iterator[Diagnostic]:
        key = self.stage, storage
        name = INTERFACES.get(key) or IN_LOCATIONS.get(key)
        if name is None:
            return
        pieces = varyings(self.declared, storage)
        own = [each for each in pieces if each.slots and "Patch" not in each.decorations]
        if not own:
            return
        last = max(own, key=lambda each: each.slots[-1])
        location, component = last.slots[-1]
        limit, noun = self.device.limit(name), f"{STAGE_BITS[self.stage][1]} {storage.lower()}s"
        available = limit if key in IN_LOCATIONS else limit // COMPONENTS
        builtin = sum(each.components for each in pieces if each.builtin and each.variable.type.innermost.fields)
        if location >= available:
            message = f"`{last.name or last.type}` reaches location {location}"
            message += f", but {self.device.name} has {available} for {noun}"
        elif key in INTERFACES and self.stage != "MeshEXT" and location * COMPONENTS + component + builtin >= limit:
            total = location * COMPONENTS + component + 1 + builtin
            message = f"with `gl_PerVertex`, the {noun} take {total} components, but {self.device.name} has {limit}"
        else:
            return
        yield self.blame.report(self._declaration(last.variable), f"{message} (`{name}`)", depends_on=[last.type.id])

    def _mode(self, name: str) -> int:
        return self.declared.modes[name].values[2] if name in self.declared.modes else 0

    def _modes(self) -> Iterator[Diagnostic]:
        for (stage, mode), name in MODES.items():
            if stage == self.stage and self._mode(mode) > self.device.limit(name):
                word = "vertices" if stage == "TessellationControl" else MODE_WORDS[mode]
                message = f"`{word}` is {self._mode(mode)}, but {self.device.name} allows {self.device.limit(name)}"
                yield self.blame.report(self.declared.modes[mode], f"{message} (`{name}`)")

    def _geometry_outputs(self) -> Iterator[Diagnostic]:
        if self.stage != "Geometry":
            return
        each_vertex, vertices = sum(each.components for each in self._emitted()), self._mode("OutputVertices")
        limit = self.device.limit("maxGeometryTotalOutputComponents")
        if each_vertex * vertices > limit and vertices <= self.device.limit("maxGeometryOutputVertices"):
            message = f"{vertices} vertices of {each_vertex} components are more than the {limit} components"
            message += f" that {self.device.name} allows (`maxGeometryTotalOutputComponents`)"
            yield self.blame.report(self.declared.modes["OutputVertices"], message)

    def _memory(self) -> Iterator[Diagnostic]:
        if self.stage not in MEMORY:
            return
        used = [each for each in self.declared.variables.values() if each.id in self.declared.used_variables]
        payloads = [each for each in used if each.storage in ("TaskPayloadWorkgroupEXT", "HitAttributeKHR")]
        payload = max((each.type.size for each in payloads), default=0)
        sizes = {"payload": payload, "hit attribute": payload, "shared memory": self.blame.reflection.shared_bytes}
        sizes["outputs"] = self._output_bytes() if self.stage == "MeshEXT" else 0
        for name, parts in MEMORY[self.stage].items():
            needed, limit = sum(sizes[part] for part in parts), self.device.limit(name)
            if needed > limit and all(sizes[part] for part in parts):
                message = f"the shader needs {needed} bytes for its {' and '.join(parts)}"
                message += f", but {self.device.name} has {limit} (`{name}`)"
                is_outputs = parts == ("outputs",)
                cause = self.declared.modes.get("OutputVertices") if is_outputs else self._declaration(payloads[0])
                yield self.blame.report(cause, message, depends_on=[each.type.id for each in payloads])
                return

    def _output_bytes(self) -> int:
        """By the formula in Vulkan's "Mesh Shader Output", for one view."""
        pieces = [each for each in self._emitted() if each.builtin not in INDEX_BUILTINS]
        total = 0
        for mode, noun in (("OutputVertices", "Vertex"), ("OutputPrimitivesEXT", "Primitive")):
            own = [each for each in pieces if ("PerPrimitiveEXT" in each.decorations) == (noun == "Primitive")]
            locations = len({location for each in own for location, _ in each.slots})
            locations += sum(math.ceil(each.components / COMPONENTS) for each in own if each.builtin)
            granularity = self.device.limits.get(f"meshOutputPer{noun}Granularity")
            count = round_up(self._mode(mode), granularity if isinstance(granularity, int) and granularity else 1)
            total += locations * COMPONENTS * COMPONENT_BYTES * count
        return total

    def _mesh_counts(self) -> Iterator[Diagnostic]:
        """Of a task shader's mesh workgroups, where they are constant."""
        declared, device = self.declared, self.device
        axes, most = device.limits.get("maxMeshWorkGroupCount"), device.limit("maxMeshWorkGroupTotalCount")
        for each in declared.code if self.stage == "TaskEXT" else ():
            if each.opcode == op.EmitMeshTasksEXT and isinstance(axes, tuple):
                counts = [declared.integer(id) if id in declared.constants else 0 for id in each.values[:3]]
                if math.prod(counts) > most or any(count > limit for count, limit in zip(counts, axes, strict=False)):
                    allowed = f"{'×'.join(map(str, axes))}, and {most} in all"
                    message = f"`EmitMeshTasksEXT` asks for more workgroups than {device.name} allows: {allowed}"
                    yield self.blame.report(each, message, depends_on=each.values[:3])
