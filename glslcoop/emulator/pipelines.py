"""Shader modules, and the pipelines that are made of them. Each pipeline goes through the device check."""

from __future__ import annotations

import hashlib
import struct
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import PureWindowsPath
from typing import Any

import numpy as np

from glslcoop.devices.check import check_module
from glslcoop.devices.declarations import PipelineRobustnessBufferBehavior
from glslcoop.diagnostics.messages import Diagnostic, Note
from glslcoop.emulator.channel import channel
from glslcoop.emulator.device import Device
from glslcoop.emulator.marshalling import Record, bytes_at, command
from glslcoop.emulator.objects import Failure, Object, misuse
from glslcoop.emulator.physical import UUID
from glslcoop.runtime.errors import RunError
from glslcoop.runtime.executor.execution import KEPT_KERNELS
from glslcoop.runtime.executor.numerics import scalar_dtype
from glslcoop.runtime.host.specialized import Settings, Specialized, read_module
from glslcoop.spec import op
from glslcoop.spirv.editing import Editor
from glslcoop.spirv.reader import Module, SpirvError
from glslcoop.spirv.reflection import SpecConstant

CACHE_HEADER = struct.Struct("<4I16s")  # its size and version, the vendor, the device, and a UUID
DIGEST_LENGTH = 8
FEEDBACK_BYTES = 16
ROBUST_BUFFERS = ("storageBuffers", "uniformBuffers")


@dataclass(eq=False)
class ShaderModule(Object):
    binary: bytes


class Pipeline(Object):
    def __init__(self, device: Device, info: Record) -> None:
        stage = info.stage
        required = stage.find("VkPipelineShaderStageRequiredSubgroupSizeCreateInfo")
        self.device = device
        self.has_robust_buffers = any(_is_robust(device, [stage, info], kind) for kind in ROBUST_BUFFERS)
        self.has_robust_images = _is_robust(device, [stage, info], "images")
        try:
            self.binary = binary = _with_entry_point(stage.module.binary, stage.pName)
            self.settings = Settings(
                spec=_constants(binary, stage.pSpecializationInfo),
                subgroup_size=required.requiredSubgroupSize if required else device.profile.subgroup_size or None,
                step_limit=channel().request.step_limit,
            )
            source = _source_name(self.shader.module)
        except (RunError, SpirvError) as error:
            raise Failure(str(error)) from None
        self.digest = hashlib.sha256(binary).hexdigest()[:DIGEST_LENGTH]
        self.name = stage.module.name or source or f"module {self.digest}"
        if stage.pName != "main":
            self.name += f":{stage.pName}"
        self.saved: Counter[str] = Counter()  # launches, by the reason

    @property
    def shader(self) -> Specialized:
        return _specialized(self)

    def check(self) -> None:
        profile = self.device.profile.replace(subgroup_size=self.shader.subgroup_size)
        is_flexible = "cooperativeMatrixFlexibleDimensions" in self.device.features
        for finding in check_module(self.shader.binary, profile, self.shader.settings.spec):
            if not (is_flexible and finding.name == "flexible-dimensions"):
                self.report(finding)

    def report(self, finding: Diagnostic, key: object = "", count: int = 1, notes: Sequence[Note] = ()) -> None:
        """`key` tells apart its findings that have no line."""
        finding.notes = (*finding.notes, self._note(), *notes)
        channel().report(finding, str(key or finding.message), count, self.digest)

    def _note(self) -> Note:
        given = [each for each in self.shader.reflection.spec_constants if each.specified]
        constants = "".join(f", {each.name or each.id}={str(each.value).lower()}" for each in given)
        return Note(f"in the pipeline `{self.name}`, with subgroups of {self.shader.subgroup_size}{constants}")


@lru_cache(KEPT_KERNELS)
def _specialized(pipeline: Pipeline) -> Specialized:
    """A module that has been read takes a hundred times its size, and programs keep hundreds of pipelines."""
    return Specialized(pipeline.binary, pipeline.settings)


def _constants(binary: bytes, info: Record | None) -> dict[int, bool | int | float]:
    if info is None:
        return {}
    data = info.pData.tobytes()
    given = {each.constantID: data[each.offset : each.offset + each.size] for each in info.pMapEntries}
    declared = [each for each in read_module(binary, None)[1].spec_constants if each.id in given]
    for each in declared:
        if len(given[each.id]) != each.size:
            raise misuse(f"specialization constant {each.id} takes {each.size} bytes, not {len(given[each.id])}")
    return {each.id: _decode(each, given[each.id]) for each in declared}


def _decode(constant: SpecConstant, data: bytes) -> Any:
    return any(data) if constant.type == "bool" else np.frombuffer(data, scalar_dtype(constant.scalar))[0].item()


def _is_robust(device: Device, infos: list[Record], kind: str) -> bool:
    """The first that says so decides. The behaviours of images have the same numbers as those of buffers."""
    for chosen in filter(None, [info.find("VkPipelineRobustnessCreateInfo") for info in infos]):
        if getattr(chosen, kind) != PipelineRobustnessBufferBehavior.DEVICE_DEFAULT:
            return bool(getattr(chosen, kind) != PipelineRobustnessBufferBehavior.DISABLED)
    features = ["robustBufferAccess"] if kind in ROBUST_BUFFERS else ["robustImageAccess", "robustImageAccess2"]
    return not device.features.isdisjoint(features)


def _with_entry_point(binary: bytes, name: str) -> bytes:
    """The module without its other entry points, since the runtime takes the first."""
    declared = read_module(binary, None)[0]
    entries = declared.module.having(op.EntryPoint)
    named = [each for each in entries if (each.operands[0].name, each.operands[2].text) == ("GLCompute", name)]
    if not named:
        raise misuse(f"the module has no compute shader named `{name}`")
    if len(entries) == 1:
        return binary
    editor = Editor(binary, declared)
    for each, written in editor.instructions("entry"):
        is_its_mode = each.opcode != op.EntryPoint and each.operands[0].value == named[0].operands[1].value
        if each is not named[0] and not is_its_mode:
            written.clear()
    return editor.binary()


def _source_name(module: Module) -> str:
    for each in module.instructions:
        if each.opcode == op.Source and len(each.operands) > 2:
            path = module.definitions[each.operands[2].value].operands[0].text
            return PureWindowsPath(path).name  # which takes either kind of slash
    return ""


@command("vkCreateShaderModule")
def create_module(device: Device, info: Record) -> ShaderModule:
    return ShaderModule(info.pCode.tobytes())


@command("vkCreateComputePipelines")
def create_pipelines(device: Device, cache: Object | None, infos: list[Record]) -> list[Pipeline]:
    pipelines = [Pipeline(device, info) for info in infos]
    for pipeline, info in zip(pipelines, infos, strict=True):
        pipeline.check()
        if feedback := info.find("VkPipelineCreationFeedbackCreateInfo"):  # zeros say that there is none
            bytes_at(feedback.pPipelineCreationFeedback, FEEDBACK_BYTES)[:] = 0
            feedback.pPipelineStageCreationFeedbacks[:] = 0
    return pipelines


@command("vkGetPipelineCacheData")
def cache_data(device: Device, cache: Object) -> bytes:
    return CACHE_HEADER.pack(CACHE_HEADER.size, 1, device.profile.vendor_id, device.profile.device_id, UUID)
