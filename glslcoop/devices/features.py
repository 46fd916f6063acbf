"""Whether a device has the version, extensions and features that a module needs, and has them in the module's stage."""

from __future__ import annotations

import math
from collections.abc import Iterator

from glslcoop.devices.blame import Blame
from glslcoop.devices.profile import STAGE_BITS, DeviceProfile
from glslcoop.diagnostics.messages import Diagnostic
from glslcoop.diagnostics.rendering import dotted, series
from glslcoop.spec import grammar, op
from glslcoop.spirv.reader import Instruction
from glslcoop.spirv.requirements import Requirement, Way, requirements

MOST_TRIED = 16  # of the requirements that one extension would meet, to find one with a line
QUAD_OPERATIONS = (op.GroupNonUniformQuadBroadcast, op.GroupNonUniformQuadSwap)
# For a capability: what it is called, the limit that lists the stages that have it, and what lowering removes it.
BY_STAGE = {
    "CooperativeMatrixKHR": ("cooperative matrices", "cooperativeMatrixSupportedStages", "matrices"),
    "CooperativeMatrixNV": ("NV cooperative matrices", "cooperativeMatrixSupportedStagesNV", "matrices"),
    "CooperativeVectorNV": ("cooperative vectors", "cooperativeVectorSupportedStages", "vectors"),
    "GroupNonUniform": ("subgroup operations", "subgroupSupportedStages", ""),
}
# Lowering removes the need for the extensions, features and properties that have one of these in their names.
CURES = {
    "cooperativevector": "vectors",
    "longvector": "vectors",
    "cooperativematrix": "matrices",
}


def check_features(blame: Blame, device: DeviceProfile) -> Iterator[Diagnostic]:
    yield from _version(blame, device)
    lacking: dict[str, list[Requirement]] = {}
    for each in requirements(blame.declared):
        if what := _lack(device, each):
            lacking.setdefault(what, []).append(each)
    for what, needs in lacking.items():
        first = min(needs[:MOST_TRIED], key=lambda each: blame.note(each.cause, "").line or math.inf)
        feature = first.ways[0].feature if first.ways else ""
        cure = next((cure for word, cure in CURES.items() if word in what.replace("_", "").lower()), "")
        if feature and feature not in what:
            what += f" (feature `{feature}`)"
        yield blame.report(first.cause, f"{device.name} lacks {what}, needed for {first.purpose}", cure=cure)
    yield from _stages(blame, device, [each.cause for needs in lacking.values() for each in needs])
    yield from _quads(blame, device)


def _version(blame: Blame, device: DeviceProfile) -> Iterator[Diagnostic]:
    has, needs, spirv = device.api_version[:2], blame.reflection.vulkan_version, blame.reflection.spirv_version
    if has < needs and not (spirv == (1, 4) and "VK_KHR_spirv_1_4" in device.extensions):
        message = f"SPIR-V {dotted(spirv)} needs Vulkan {dotted(needs)}, but {device.name} has {dotted(has)}"
        yield blame.report(None, message, help=f"compile with `--target-env vulkan{dotted(has)}`")


def _lack(device: DeviceProfile, need: Requirement) -> str:
    lacks = [_lack_for(device, way) for way in need.ways]
    if lacks and all(lacks):
        return lacks[0]
    if need.cause.opcode == op.Capability and not need.ways:
        # Vulkan's registry lacks it, but a driver may have it under the name of its SPIR-V extension.
        extensions = grammar.by_name("Capability", need.cause.operands[0].name).extensions
        if not any(each.replace("SPV_", "VK_") in device.extensions for each in extensions):
            return f"a Vulkan extension for `{extensions[0] if extensions else need.cause.operands[0].name}`"
    if need.subgroup_operation and need.subgroup_operation not in device.subgroup_operations:
        return f"{need.subgroup_operation.replace('_', ' ')} subgroup operations"
    return f"`{need.property}`" if need.property and not device.limit(need.property) else ""


def _lack_for(device: DeviceProfile, way: Way) -> str:
    if way.extension not in device.extensions and not way.is_core_in(device.api_version):
        return f"the extension `{way.extension}`" if way.extension else f"Vulkan {dotted(way.core)}"
    if way.feature and way.feature not in device.features and device.records_features_of(way.extension):
        return f"the feature `{way.feature}`"
    return ""


def _stages(blame: Blame, device: DeviceProfile, reported: list[Instruction]) -> Iterator[Diagnostic]:
    declared = blame.declared
    for capability, (noun, limit, cure) in BY_STAGE.items():
        cause = declared.capabilities.get(capability)
        if capability == "GroupNonUniform":  # its built-in variables may be read in any stage
            cause = next((each for each in declared.code if each.name.startswith("GroupNonUniform")), None)
        if cause and cause not in reported and not device.offers_in(limit, declared.stage):
            stages = device.stages_of(limit)
            message = f"{device.name} has no {noun} in {STAGE_BITS[declared.stage][1]} shaders"
            help = f"it has them in {series(stages)} shaders" if stages else ""
            yield blame.report(cause, message, help=help, cure=cure)


def _quads(blame: Blame, device: DeviceProfile) -> Iterator[Diagnostic]:
    """Every device that has quads has them in fragment and compute shaders."""
    declared = blame.declared
    if declared.stage in ("Fragment", "GLCompute"):
        return
    noun = STAGE_BITS.get(declared.stage, (0, declared.stage))[1]
    operation = next((each for each in declared.code if each.opcode in QUAD_OPERATIONS), None)
    has_any = "quad" in device.subgroup_operations and device.offers_in("subgroupSupportedStages", declared.stage)
    if operation and has_any and not device.limit("subgroupQuadOperationsInAllStages"):
        message = f"{device.name} has no quad operations in {noun} shaders (`subgroupQuadOperationsInAllStages`)"
        yield blame.report(operation, message, help="it has them in fragment and compute shaders")
    mode = declared.modes.get("DerivativeGroupQuadsKHR") or declared.modes.get("DerivativeGroupLinearKHR")
    if mode and not device.limit("meshAndTaskShaderDerivatives"):
        yield blame.report(mode, f"{device.name} has no derivatives in {noun} shaders (`meshAndTaskShaderDerivatives`)")
