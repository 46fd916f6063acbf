"""The pipeline of a kernel: a compute one, or one that draws a fragment shader over a rectangle."""

from __future__ import annotations

import math
from contextlib import ExitStack
from functools import cache
from itertools import accumulate
from typing import Any

from glslcoop.devices.subgroups import keeps_default_size, partial_subgroups, requirable_sizes
from glslcoop.runtime.errors import RunError
from glslcoop.runtime.host.specialized import Specialized
from glslcoop.runtime.vulkan.api import ffi, vk
from glslcoop.runtime.vulkan.device import LogicalDevice
from glslcoop.runtime.vulkan.structures import Chained, Members, create_pipeline

COMPUTE, FRAGMENT = vk.VK_SHADER_STAGE_COMPUTE_BIT, vk.VK_SHADER_STAGE_FRAGMENT_BIT
REQUIRE_FULL_SUBGROUPS = 0x2  # the package has no value for this bit
ROBUST_BUFFER_ACCESS_2 = ROBUST_IMAGE_ACCESS_2 = 3
COVERING_TRIANGLE = """#version 450
void main() { gl_Position = vec4(4 * (gl_VertexIndex & 1) - 1, 2 * (gl_VertexIndex & 2) - 1, 0, 1); }
"""


def build_pipeline(device: LogicalDevice, shader: Specialized, layout: Any, cleanup: ExitStack, flags: int = 0) -> Any:
    constants, pixels = shader.constants, shader.settings.pixels
    places = zip(constants.items(), accumulate(map(len, constants.values()), initial=0), strict=False)
    entries = [{"constantID": id, "offset": offset, "size": len(value)} for (id, value), offset in places]
    data = b"".join(constants.values())
    stage = stage_of(device, cleanup, FRAGMENT if pixels else COMPUTE, shader.binary, shader.reflection.entry_point)
    stage["pSpecializationInfo"] = {"pMapEntries": entries, "dataSize": len(data), "pData": data}
    info = {"pNext": _robustness(device, shader), "flags": flags, "layout": layout}
    if pixels:
        _require_framebuffer(device, shader)
        vertex = stage_of(device, cleanup, vk.VK_SHADER_STAGE_VERTEX_BIT, _covering_triangle())
        return graphics_pipeline(device, cleanup, pixels, pStages=[vertex, stage], **info)
    size, stage["flags"] = subgroups_for(device, shader)
    if size:
        stage["pNext"] = Chained("PipelineShaderStageRequiredSubgroupSizeCreateInfo", {"requiredSubgroupSize": size})
    return create_pipeline(device, cleanup, "CreateComputePipelines", ffi.NULL, 1, {"stage": stage, **info})


def stage_of(device: LogicalDevice, cleanup: ExitStack, bit: int, binary: bytes, entry_point: str = "main") -> Members:
    module = device.create("ShaderModule", cleanup, codeSize=len(binary), pCode=binary)
    return {"stage": bit, "module": module, "pName": entry_point.encode() + b"\0"}


def graphics_pipeline(device: LogicalDevice, cleanup: ExitStack, size: tuple[int, int], **members: Any) -> Any:
    """Unless `members` say otherwise, it draws triangles from no vertex buffer into no attachment."""
    viewport = {"width": size[0], "height": size[1], "maxDepth": 1.0}
    plain = {
        "pVertexInputState": {},
        "pInputAssemblyState": {"topology": vk.VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST},
        "pViewportState": {"pViewports": [viewport], "pScissors": [{"extent": size}]},
        "pRasterizationState": {"lineWidth": 1.0, "frontFace": vk.VK_FRONT_FACE_CLOCKWISE},
        "pMultisampleState": {"rasterizationSamples": 1},
    }
    return create_pipeline(device, cleanup, "CreateGraphicsPipelines", ffi.NULL, 1, plain | members)


@cache
def _covering_triangle() -> bytes:
    from glslcoop.api import compile

    return compile(COVERING_TRIANGLE, stage="vert").spirv


def _require_framebuffer(device: LogicalDevice, shader: Specialized) -> None:
    profile, pixels = device.profile, shader.settings.pixels
    most = device.limit("maxFramebufferWidth"), device.limit("maxFramebufferHeight")
    assert pixels
    if pixels[0] > most[0] or pixels[1] > most[1]:
        raise RunError(f"`size` is {pixels}, but `{profile.name}` draws at most {most}")
    if shader.settings.subgroup_size not in (None, profile.subgroup_size):
        raise RunError("on Vulkan a fragment shader cannot choose its subgroup size; leave out `subgroup_size`")


def _robustness(device: LogicalDevice, shader: Specialized) -> Chained | None:
    """Only the kernels that ask for it pay for it."""
    if not shader.settings.robust:
        return None
    needed = ["pipelineRobustness", "robustBufferAccess2"]
    members = dict.fromkeys(["storageBuffers", "uniformBuffers"], ROBUST_BUFFER_ACCESS_2)
    if any(slot.image_types for slot in shader.slots.values()):
        needed.append("robustImageAccess2")
        members["images"] = ROBUST_IMAGE_ACCESS_2
    for feature in needed:
        if feature not in device.profile.features:
            raise RunError(f"`robust` needs the feature `{feature}`, which `{device.profile.name}` lacks")
    return Chained("PipelineRobustnessCreateInfoEXT", members)


def subgroups_for(device: LogicalDevice, shader: Specialized) -> tuple[int, int]:
    """The size to ask the driver for, or 0 if there is no need to; and the flags of the stage."""
    profile, reflection = device.profile, shader.reflection
    size = shader.subgroup_size or _fitting_size(device, shader)
    flags = 0
    # Ordinary code that stands for matrices makes do with a workgroup of any shape.
    is_whole = shader.workgroup_size[0] % (size or profile.subgroup_size) == 0
    if reflection.matrix_types or (reflection.required_subgroup_size and is_whole):
        if not is_whole:
            raise RunError(
                f"cooperative matrices need whole subgroups, but `local_size_x` is {shader.workgroup_size[0]} "
                f"and a subgroup on `{profile.name}` has {size or profile.subgroup_size} invocations"
            )
        # Before SPIR-V 1.6 the host has to ask for full subgroups.
        asks = reflection.needs_full_subgroups or reflection.required_subgroup_size
        flags = REQUIRE_FULL_SUBGROUPS if asks and "computeFullSubgroups" in profile.features else 0
    if not size or (size == profile.subgroup_size and keeps_default_size(profile, reflection)):
        return 0, flags
    _require_size(device, shader, size)
    return size, flags


def _fitting_size(device: LogicalDevice, shader: Specialized) -> int:
    """The widest subgroup that the kernel's matrices can have, if the default will not do; else 0."""
    profile, reflection = device.profile, shader.reflection
    if not reflection.matrix_types or not partial_subgroups(profile, reflection, profile.subgroup_size):
        return 0
    sizes = requirable_sizes(profile, reflection.stage)
    return max((size for size in sizes if not partial_subgroups(profile, reflection, size)), default=0)


def _require_size(device: LogicalDevice, shader: Specialized, size: int) -> None:
    profile = device.profile
    low, high = profile.min_subgroup_size, profile.max_subgroup_size
    if not requirable_sizes(profile, shader.reflection.stage):
        advice = f"it has subgroups of {profile.subgroup_size}"
        if low < high:
            advice += " for SPIR-V up to 1.5"
        raise RunError(f"`{profile.name}` does not let a kernel choose its subgroup size; {advice}")
    if not low <= size <= high:
        offered = f"{low} to {high}" if low < high else low
        raise RunError(f"`{profile.name}` has subgroups of {offered} invocations, not of {size}")
    most = device.limit("maxComputeWorkgroupSubgroups")
    if math.prod(shader.workgroup_size) > size * most:
        raise RunError(f"on `{profile.name}` a workgroup has at most {most} subgroups; with {size} each it needs more")
