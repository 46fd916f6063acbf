"""Whether a module's workgroup, subgroups, memory and resources are within a device's limits."""

from __future__ import annotations

import math
from collections.abc import Iterator

from glslcoop.devices.blame import Blame
from glslcoop.devices.profile import DeviceProfile
from glslcoop.devices.subgroups import partial_subgroups, requirable_sizes
from glslcoop.diagnostics.messages import Diagnostic
from glslcoop.diagnostics.rendering import series
from glslcoop.spec import op
from glslcoop.spirv.reflection import shared_variables

LARGEST_SHOWN = 3  # shared variables
SPLIT_BARRIERS = (op.ControlBarrierArriveEXT, op.ControlBarrierWaitEXT)
LIMIT_PREFIXES = {"GLCompute": "maxCompute", "TaskEXT": "maxTask", "MeshEXT": "maxMesh"}


class Limits:
    def __init__(self, blame: Blame, device: DeviceProfile) -> None:
        self.blame = blame
        self.declared = blame.declared
        self.reflection = blame.reflection
        self.device = device
        self.prefix = LIMIT_PREFIXES.get(self.reflection.stage, "")
        self.scopes = {each.scope for each in self.reflection.matrix_types if each.use}
        if "cooperativeMatrixWorkgroupScope" not in device.features:
            self.scopes.discard("workgroup")  # the missing feature is the one fault

    def check(self) -> Iterator[Diagnostic]:
        if size := self.reflection.workgroup_size:
            yield from self._workgroup(size)
            yield from self._shared_memory()
        yield from self._subgroups()
        yield from self._resources()
        yield from self._types()

    def _workgroup(self, size: tuple[int, int, int]) -> Iterator[Diagnostic]:
        device, total = self.device, math.prod(size)
        most = device.limit(f"{self.prefix}WorkGroupInvocations")
        at_scope = device.limit("cooperativeMatrixWorkgroupScopeMaxWorkgroupSize")
        axes = device.limits.get(f"{self.prefix}WorkGroupSize")
        excess = [
            f"its {axis} size is at most {limit} on {device.name}"
            for axis, length, limit in zip("xyz", size, axes if isinstance(axes, tuple) else size, strict=True)
            if length > limit
        ]
        subgroup = self.reflection.required_subgroup_size or device.subgroup_size
        if min(size) < 1:
            yield self._about_workgroup(size, "each size must be at least 1")
        elif total > most:
            yield self._about_workgroup(size, f"{device.name} allows {most} invocations")
        elif excess:
            yield self._about_workgroup(size, excess[0])
        elif "DerivativeGroupQuadsKHR" in self.declared.modes and (size[0] % 2 or size[1] % 2):
            yield self._about_workgroup(size, "derivatives in quads need even x and y sizes")
        elif "DerivativeGroupLinearKHR" in self.declared.modes and total % 4:
            yield self._about_workgroup(size, "derivatives need a multiple of 4 invocations")
        elif "workgroup" in self.scopes and total > at_scope:
            fault = f"{device.name} allows {at_scope} invocations with matrices at workgroup scope"
            yield self._about_workgroup(size, fault)
        elif self.scopes and subgroup and (fault := self._partial_subgroups(subgroup)):
            fitting = [each for each in self._subgroup_sizes() if not self._partial_subgroups(each)]
            offered = sorted({each.invocations for each in device.flexible_combinations} - {0})
            help = ""
            if fitting:
                help = f"the host can ask for a subgroup size that fits: {series(fitting)}"
            elif "workgroup" in self.scopes and offered:
                help = f"it has such matrices for workgroups of {series(offered)} invocations"
            warning = "full-subgroups" if fitting or "workgroup" not in self.scopes else ""
            yield self._about_workgroup(size, fault, help, warning)

    def _partial_subgroups(self, subgroup: int) -> str:
        return partial_subgroups(self.device, self.reflection, subgroup)

    def _about_workgroup(self, size: tuple[int, ...], fault: str, help: str = "", warning: str = "") -> Diagnostic:
        message = f"the workgroup is {'×'.join(map(str, size))} ({math.prod(size)} invocations), but {fault}"
        source, depends_on = self.declared.workgroup_size_source, self.declared.workgroup_size_ids
        return self.blame.report(source, message, depends_on=depends_on, help=help, warning=warning)

    def _subgroup_sizes(self) -> list[int]:
        """Those that the host can have in this stage."""
        return sorted({self.device.subgroup_size, *requirable_sizes(self.device, self.reflection.stage)} - {0})

    def _subgroups(self) -> Iterator[Diagnostic]:
        device, needed, sizes = self.device, self.reflection.required_subgroup_size, self._subgroup_sizes()
        if needed and sizes and needed not in sizes:
            message = f"the module was lowered for subgroups of {needed}, but {device.name} has {series(sizes)}"
            yield self.blame.report(None, message, help=f"lower it with `--subgroup-size {device.subgroup_size}`")
        has_matrices = "VK_KHR_cooperative_matrix" in device.extensions
        if self.reflection.needs_full_subgroups and has_matrices and "computeFullSubgroups" not in device.features:
            message = f"{device.name} lacks the feature `computeFullSubgroups`, needed for matrices below SPIR-V 1.6"
            cause = self.declared.capabilities.get("CooperativeMatrixKHR")
            yield self.blame.report(cause, message, help="compile with `--target-env vulkan1.3`")

    def _shared_memory(self) -> Iterator[Diagnostic]:
        device, needed = self.device, self.reflection.shared_bytes
        reservations = [(what, size) for what, size in self._reservations() if isinstance(size, int) and size]
        purpose, reserved = max(reservations, key=lambda each: each[1], default=("", 0))
        allowed = device.limit(f"{self.prefix}SharedMemorySize") - reserved
        if needed <= max(allowed, 0):
            return
        variables = sorted(shared_variables(self.declared), key=lambda each: -each.type.size)
        causes = [self.declared.module.definitions[each.id] for each in variables]
        notes = [
            self.blame.note(
                cause if cause is not causes[0] else None,
                f"`{f'{each.type} {each.name}'.strip()}` takes {each.type.size} bytes",
            )
            for each, cause in zip(variables[:LARGEST_SHOWN], causes, strict=False)
        ]
        if added := self.reflection.lowered_shared_bytes:
            notes.append(self.blame.note(None, f"lowering added {added} of the bytes"))
        message = f"the shader needs {needed} bytes of shared memory, but {device.name} has {allowed}"
        if reserved:
            message += f" once it reserves {reserved} for {purpose}"
        yield self.blame.report(causes[0], message, depends_on=[each.type.id for each in variables], notes=notes)

    def _reservations(self) -> Iterator[tuple[str, object]]:
        """What the device keeps shared memory for, and how much. Vulkan subtracts each by itself."""
        limits = self.device.limits
        if "workgroup" in self.scopes:
            yield "matrices at workgroup scope", limits.get("cooperativeMatrixWorkgroupScopeReservedSharedMemory")
        if self.reflection.stage == "GLCompute" and any(each.opcode in SPLIT_BARRIERS for each in self.declared.code):
            yield "split barriers", limits.get("splitBarrierReservedSharedMemory")

    def _resources(self) -> Iterator[Diagnostic]:
        declared, name = self.declared, self.device.name
        pushed, sets = self.device.limit("maxPushConstantsSize"), self.device.limit("maxBoundDescriptorSets")
        largest = self.device.limit("maxBufferSize")
        for variable in declared.variables.values():
            if variable.id not in declared.used_variables:
                continue
            cause, block = declared.module.definitions[variable.id], variable.type.innermost
            if variable.storage == "PushConstant" and block.size > pushed:
                message = f"the push constants take {block.size} bytes, but {name} allows {pushed}"
                yield self.blame.report(cause, message, depends_on=[block.id])
            if variable.storage in ("StorageBuffer", "Uniform") and block.size > largest:
                message = f"the block takes {block.size} bytes, but a buffer on {name} has at most {largest}"
                yield self.blame.report(cause, message, depends_on=[block.id])
            if (set := declared.decoration(variable.id, "DescriptorSet") or 0) >= sets:
                yield self.blame.report(cause, f"descriptor set {set} is used, but {name} allows only {sets} sets")

    def _types(self) -> Iterator[Diagnostic]:
        declared, longest = self.declared, self.device.limit("maxVectorComponents")
        has_long_vectors = "LongVectorEXT" in declared.capabilities
        for type in declared.types.values():
            if type.kind == "array" and type.count < 1:
                message = f"specialization makes an array `{type}`, but its size must be at least 1"
                yield self.blame.report(declared.module.definitions[type.id], message, depends_on=[type.id])
            elif has_long_vectors and type.kind in ("vector", "coopvec") and type.count > longest:
                message = f"a vector has {type.count} components, but {self.device.name} allows {longest}"
                cause = declared.module.definitions[type.id]
                yield self.blame.report(cause, message, depends_on=[type.id], cure="vectors")
