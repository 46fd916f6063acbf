"""One launch of a ray-tracing pipeline."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from glslcoop.runtime.vulkan.api import ffi, lib, vk
from glslcoop.runtime.vulkan.structures import create_pipeline
from pipelines.context import Context, Members
from pipelines.resources import Bindings, Resource

# The package has these wrong.
PIPELINE_INFO, GROUP_INFO, BIND_POINT = 1000150015, 1000150016, 1000165000
UNUSED = 0xFFFFFFFF
RECORD_BYTES = 256  # a multiple of every alignment that a device may ask for
HIT_MEMBERS = {"rchit": "closestHitShader", "rahit": "anyHitShader", "rint": "intersectionShader"}
TABLES = ("rgen", "rmiss", "hit", "rcall")  # in the order of vkCmdTraceRaysKHR


class Group(NamedTuple):
    """Shaders count each table's groups from 0, in the order given."""

    modules: Mapping[str, bytes]  # by suffix: those of a hit group, or else one
    record: bytes = b""

    @property
    def table(self) -> str:
        return next((suffix for suffix in self.modules if suffix in TABLES), "hit")


def trace(context: Context, groups: Sequence[Group], size: tuple[int, int], resources: Mapping[int, Resource]) -> None:
    with context.job():
        limits = context.structure("PhysicalDeviceRayTracingPipelinePropertiesKHR")
        properties = context.structure("PhysicalDeviceProperties2", pNext=limits)
        lib.vkGetPhysicalDeviceProperties2(context.adapter.physical, properties)
        bindings = Bindings(context, resources, b"")
        pipeline = _pipeline(context, groups, bindings.layout, min(limits[0].maxRayRecursionDepth, 2))
        handles, device = np.zeros((len(groups), limits[0].shaderGroupHandleSize), np.uint8), context.device.handle
        context.call("GetRayTracingShaderGroupHandlesKHR", device, pipeline, 0, len(groups), handles.nbytes, handles)
        records: dict[str, bytes] = dict.fromkeys(TABLES, b"")
        for group, handle in zip(groups, handles, strict=True):
            records[group.table] += (handle.tobytes() + group.record).ljust(RECORD_BYTES, b"\0")
        tables = [_table(context, each) for each in records.values()]
        commands = bindings.bind(BIND_POINT, pipeline)
        context.call("CmdTraceRaysKHR", commands, *tables, *size, 1)
        bindings.read_back()


def _table(context: Context, records: bytes) -> Members:
    if not records:
        return {}
    region = context.upload(np.frombuffer(records, np.uint8))
    return {"deviceAddress": region.address, "stride": RECORD_BYTES, "size": region.size}


def _pipeline(context: Context, groups: Sequence[Group], layout: Any, recursion: int) -> Any:
    stages: list[Members] = []
    described = []
    for group in groups:
        members = dict.fromkeys(["generalShader", *HIT_MEMBERS.values()], UNUSED)
        for suffix, spirv in group.modules.items():
            members[HIT_MEMBERS.get(suffix, "generalShader")] = len(stages)
            stages.append(context.stage(suffix, spirv))
        kind = "GENERAL"
        if group.table == "hit":
            kind = "PROCEDURAL_HIT_GROUP" if "rint" in group.modules else "TRIANGLES_HIT_GROUP"
        members["type"] = getattr(vk, f"VK_RAY_TRACING_SHADER_GROUP_TYPE_{kind}_KHR")
        described.append({"sType": GROUP_INFO, **members})
    info = {"pStages": stages, "pGroups": described, "maxPipelineRayRecursionDepth": recursion, "layout": layout}
    return create_pipeline(
        context.device,
        context.cleanup,
        "CreateRayTracingPipelinesKHR",
        ffi.NULL,
        ffi.NULL,
        1,
        {"sType": PIPELINE_INFO, **info},
    )
