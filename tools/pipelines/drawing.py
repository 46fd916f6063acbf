"""One draw call."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from glslcoop.runtime.vulkan.api import vk
from glslcoop.runtime.vulkan.images import GENERAL
from glslcoop.runtime.vulkan.pipeline import graphics_pipeline
from pipelines.context import Array, Context, Members
from pipelines.images import Image, format_of
from pipelines.resources import Bindings, Resource

ALL_CHANNELS = 0xF


@dataclass
class Draw:
    size: tuple[int, int]  # width and height
    count: int = 3  # of vertices, or of the workgroups of a task or mesh shader
    instances: int = 1
    topology: str = "TRIANGLE_LIST"  # with tessellation, patches of three vertices instead
    attributes: Mapping[int, Array] = field(default_factory=dict)  # by location, of shape (count, components)
    resources: Mapping[int, Resource] = field(default_factory=dict)
    push: bytes = b""
    targets: Sequence[DTypeLike] = (np.float32,)  # each with four channels
    layers: int = 1
    samples: int = 1


class Picture(NamedTuple):
    """Colours start as 0, and depth as 1. Nearer fragments win, and so do later ones at the same depth."""

    colours: list[Array]  # of shape (layers, height, width, 4)
    depth: Array  # of shape (layers, height, width)


def draw(context: Context, modules: Mapping[str, bytes], call: Draw) -> Picture:
    """`modules` are by the suffixes of their stages."""
    with context.job():
        bindings = Bindings(context, call.resources, call.push)
        pipeline = _pipeline(context, modules, call, bindings.layout)
        attachments = [_attachment(context, call, dtype, 4) for dtype in call.targets]
        depth, depth_info = _attachment(context, call, np.float32, 1)
        vertices = [context.upload(array) for array in call.attributes.values()]
        commands = bindings.bind(vk.VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline)
        for index, region in enumerate(vertices):
            context.call("CmdBindVertexBuffers", commands, index, 1, [region.buffer.handle], [region.offset])
        rendering = {
            "renderArea": {"extent": call.size},
            "layerCount": call.layers,
            "pColorAttachments": [info for _, info in attachments],
            "pDepthAttachment": depth_info,
        }
        context.call("CmdBeginRendering", commands, rendering)
        if "mesh" in modules:
            context.call("CmdDrawMeshTasksEXT", commands, call.count, 1, 1)
        else:
            context.call("CmdDraw", commands, call.count, call.instances, 0, 0)
        context.call("CmdEndRendering", commands)
        bindings.read_back()
        return Picture([image.read()[:, 0] for image, _ in attachments], depth.read()[:, 0, :, :, 0])


def _attachment(context: Context, call: Draw, dtype: DTypeLike, components: int) -> tuple[Image, Members]:
    """The image that gets the result, and how to render to it."""
    shape, is_depth = (call.layers, 1, call.size[1], call.size[0], components), components == 1
    usage = vk.VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT if is_depth else vk.VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT
    image = Image(context, shape, dtype, usage, "2D_ARRAY")
    info = {"imageView": image.view, "imageLayout": GENERAL, "loadOp": vk.VK_ATTACHMENT_LOAD_OP_CLEAR}
    if is_depth:
        info["clearValue"] = {"depthStencil": {"depth": 1.0}}
    if call.samples > 1:
        averaged = image.dtype.kind == "f" and not is_depth
        info |= {
            "imageView": Image(context, shape, dtype, usage, "2D_ARRAY", samples=call.samples).view,
            "resolveMode": vk.VK_RESOLVE_MODE_AVERAGE_BIT if averaged else vk.VK_RESOLVE_MODE_SAMPLE_ZERO_BIT,
            "resolveImageView": image.view,
            "resolveImageLayout": GENERAL,
        }
    return image, info


def _pipeline(context: Context, modules: Mapping[str, bytes], call: Draw, layout: Any) -> Any:
    topology = "PATCH_LIST" if "tese" in modules else call.topology
    formats = context.structure(
        "PipelineRenderingCreateInfo",
        pColorAttachmentFormats=[format_of(dtype, 4).number for dtype in call.targets],
        depthAttachmentFormat=vk.VK_FORMAT_D32_SFLOAT,
    )
    buffers, attributes = [], []
    for index, (location, array) in enumerate(call.attributes.items()):
        buffers.append({"binding": index, "stride": array[0].nbytes})
        format = format_of(array.dtype, array.shape[1]).number
        attributes.append({"location": location, "binding": index, "format": format})
    depth_test = {"depthTestEnable": 1, "depthWriteEnable": 1, "depthCompareOp": vk.VK_COMPARE_OP_LESS_OR_EQUAL}
    info = {
        "pNext": formats,
        "pStages": [context.stage(suffix, spirv) for suffix, spirv in modules.items()],
        "pVertexInputState": {"pVertexBindingDescriptions": buffers, "pVertexAttributeDescriptions": attributes},
        "pInputAssemblyState": {"topology": getattr(vk, f"VK_PRIMITIVE_TOPOLOGY_{topology}")},
        "pTessellationState": {"patchControlPoints": 3},
        "pRasterizationState": {"lineWidth": 1.0},
        "pMultisampleState": {"rasterizationSamples": call.samples},
        "pDepthStencilState": depth_test,
        "pColorBlendState": {"pAttachments": [{"colorWriteMask": ALL_CHANNELS} for _ in call.targets]},
        "layout": layout,
    }
    return graphics_pipeline(context.device, context.cleanup, call.size, **info)
