"""One dispatch: from what is bound to a launch, through the sanitizer, and on to the user."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from glslcoop.diagnostics.messages import Diagnostic, Note
from glslcoop.emulator import saving
from glslcoop.emulator.channel import FAILURE, channel
from glslcoop.emulator.descriptors import BUFFERS, INLINE, SAMPLERS, TEXEL_BUFFERS, DescriptorSet
from glslcoop.emulator.device import Queue
from glslcoop.emulator.memory import Span
from glslcoop.emulator.objects import Failure, misuse
from glslcoop.emulator.ordering import COMPUTE, INDIRECT, Access
from glslcoop.emulator.pipelines import Pipeline
from glslcoop.runtime.backend import Groups
from glslcoop.runtime.cpu import launch_of
from glslcoop.runtime.errors import RunError
from glslcoop.runtime.host.bindings import Resources
from glslcoop.runtime.host.specialized import Arguments, module_errors
from glslcoop.runtime.launch import Bytes, Launch, Shadow
from glslcoop.runtime.launch.value import Allocation
from glslcoop.runtime.sanitizer.device import check_arguments
from glslcoop.runtime.sanitizer.entry import CHECKS, ONE_PASS_CHECKS, inspect
from glslcoop.runtime.sanitizer.findings import UNINITIALISED
from glslcoop.spirv.reflection import Binding

NOTHING = np.zeros(0, np.uint8)
MOST_WORKGROUPS = 1 << 30


class BoundSet(NamedTuple):
    set: DescriptorSet
    offsets: dict[int, list[int]]  # of its dynamic buffers, by binding


@dataclass(frozen=True)
class Dispatch:
    """What was bound when the command was recorded. Descriptors are read when it runs."""

    pipeline: Pipeline
    sets: dict[int, BoundSet]
    push: Bytes

    def run(self, queue: Queue, groups: Groups, accesses: Sequence[Access] = ()) -> None:
        """`accesses` are those that the command makes besides the shader's."""
        channel().send(kind="dispatch")
        try:
            with module_errors():
                accesses = [*accesses, *self._execute(groups)]
        except (Failure, RunError) as error:
            self.pipeline.report(Diagnostic("error", f"the dispatch did not run: {error}", FAILURE))
        for commands, race in queue.timeline.execute(accesses).items():
            self.pipeline.report(race, commands)

    def run_indirect(self, queue: Queue, source: Span) -> None:
        if not source.defined.all():
            message = "the numbers of workgroups for `vkCmdDispatchIndirect` are in memory that nothing has written"
            self.pipeline.report(Diagnostic("error", message, UNINITIALISED))
        x, y, z = (source.data * source.defined).view(np.uint32).tolist()
        self.run(queue, (x, y, z), [Access(source, INDIRECT, False, "`vkCmdDispatchIndirect`")])

    def _execute(self, groups: Groups) -> list[Access]:
        request, pipeline = channel().request, self.pipeline
        launch, spans = self._launch(groups)
        for finding in check_arguments(launch, pipeline.device.profile):
            pipeline.report(finding, finding.help)
        if math.prod(groups) > MOST_WORKGROUPS:
            raise misuse(f"the executor would never finish its {math.prod(groups):,} workgroups")
        shadows = {span.memory: Shadow(span.memory.data, span.memory, []) for span in spans}
        launch.shadows = list(shadows.values())
        notes: list[Note] = []
        checks = [name for name in (CHECKS if request.thorough else ONE_PASS_CHECKS) if name not in request.disabled]
        reports = inspect(launch, checks, lambda found: notes.extend(saving.keep(pipeline, launch, found)))
        for report in reports:
            pipeline.report(report.diagnostic, report.key, report.occurrences, notes)
        if any(report.is_fatal for report in reports):
            _forgive(spans)
        name = f"a dispatch of `{pipeline.name}`"
        return [
            Access(Span(memory, each.start, each.end), COMPUTE, each.writes, name, each.mask, each.is_atomic)
            for memory, shadow in shadows.items()
            for each in shadow.touches or ()
        ]

    def _launch(self, groups: Groups) -> tuple[Launch, set[Span]]:
        """With all the memory that it can reach."""
        shader, device = self.pipeline.shader, self.pipeline.device
        launch = launch_of(shader, Arguments(groups, Resources(), self.push[: shader.push_size], [], []))
        launch = replace(launch, robust=self.pipeline.has_robust_buffers)
        spans = {span for each in shader.reflection.bindings if each.used for span in self._bind(launch, each)}
        if shader.uses_addresses:
            for memory in device.addressed.values():
                whole = Span(memory, 0, memory.size)
                name = f"`{memory.name}`" if memory.name else f"the allocation at {memory.address:#x}"
                launch.allocations.append(Allocation(name, memory.address, whole.data))
                spans.add(whole)
        return launch, spans

    def _bind(self, launch: Launch, binding: Binding) -> list[Span]:
        key, bound = (binding.set, binding.binding), self.sets.get(binding.set)
        if bound is None or binding.binding not in bound.set.layout.bindings:
            raise misuse(f"the shader uses set {binding.set}, binding {binding.binding}, but nothing is bound there")
        kind = bound.set.layout.bindings[binding.binding].kind
        if kind == INLINE:
            launch.buffers[key] = [bound.set.block(binding.binding)]
            return []
        descriptors = bound.set.descriptors(binding.binding)
        if kind in BUFFERS:
            spans = [each.span for each in descriptors]
            for index, offset in enumerate(bound.offsets.get(binding.binding, [])[: len(spans)]):
                spans[index] = (span := spans[index]) and span.moved(offset)
            launch.buffers[key] = [NOTHING if span is None else span.data for span in spans]
            return list(filter(None, spans))
        if kind in SAMPLERS:
            launch.samplers[key] = [each.sampler.value if each.sampler else None for each in descriptors]
        robust = self.pipeline.has_robust_images and kind not in TEXEL_BUFFERS
        launch.images[key] = [replace(each.view.value, robust=robust) if each.view else None for each in descriptors]
        return [span for each in descriptors if each.view for span in each.view.levels]


def _forgive(spans: set[Span]) -> None:
    """A dispatch that was stopped has written nothing. That must not make findings of those that read its results."""
    for span in spans:
        span.defined[:] = 1
