"""One dispatch: from what is bound to a launch, through the sanitizer, and on to the user."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from glslcoop.diagnostics.messages import Diagnostic
from glslcoop.emulator import saving
from glslcoop.emulator.channel import FAILURE, channel
from glslcoop.emulator.descriptors import BUFFERS, INLINE, SAMPLERS, DescriptorSet
from glslcoop.emulator.device import Queue
from glslcoop.emulator.memory import Span
from glslcoop.emulator.objects import Failure, misuse
from glslcoop.emulator.ordering import COMPUTE, Access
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
from glslcoop.spirv.reflection import Binding

NOTHING = np.zeros(0, np.uint8)


class BoundSet(NamedTuple):
    set: DescriptorSet
    offsets: dict[int, list[int]]  # of its dynamic buffers, by binding


@dataclass(frozen=True)
class Dispatch:
    """What was bound when the command was recorded. Descriptors are read when it runs."""

    pipeline: Pipeline
    sets: dict[int, BoundSet]
    push: Bytes

    def run(self, queue: Queue, groups: Groups) -> None:
        channel().send(kind="dispatch")
        try:
            with module_errors():
                self._execute(queue, groups)
        except (Failure, RunError) as error:
            self.pipeline.report(Diagnostic("error", f"the dispatch did not run: {error}", FAILURE))

    def _execute(self, queue: Queue, groups: Groups) -> None:
        request, pipeline = channel().request, self.pipeline
        launch, spans = self._launch(groups)
        for finding in check_arguments(launch, pipeline.device.profile):
            pipeline.report(finding)
        shadows = {span: _shadow(span) for span in spans}
        launch.shadows = list(shadows.values())
        before = saving.snapshot(pipeline, launch)
        checks = [name for name in (CHECKS if request.thorough else ONE_PASS_CHECKS) if name not in request.disabled]
        reports = [each for each in inspect(launch, checks) if each.diagnostic.name not in request.disabled]
        notes = saving.keep(pipeline, before, bool(reports))
        for report in reports:
            pipeline.report(report.diagnostic, report.key, report.occurrences, notes)
        if any(report.is_fatal for report in reports):
            _forgive(spans)
        name = f"a dispatch of `{pipeline.name}`"
        accesses = [access for span, shadow in shadows.items() for access in _take_in(span, shadow, name)]
        for race in queue.timeline.execute(accesses):
            pipeline.report(race, "between commands")

    def _launch(self, groups: Groups) -> tuple[Launch, set[Span]]:
        """With all the memory that it can reach."""
        shader, device = self.pipeline.shader, self.pipeline.device
        launch = launch_of(shader, Arguments(groups, Resources(), self.push[: shader.push_size], [], []))
        launch = replace(launch, robust=self.pipeline.is_robust)
        spans = {span for each in shader.reflection.bindings if each.used for span in self._bind(launch, each)}
        if "PhysicalStorageBufferAddresses" in shader.reflection.capabilities:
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
        launch.images[key] = [each.view.value if each.view else None for each in descriptors]
        return [span for each in descriptors if each.view for span in each.view.levels]


def _forgive(spans: set[Span]) -> None:
    """A dispatch that was stopped has written nothing. That must not make findings of those that read its results."""
    for span in spans:
        span.defined[:] = 1


def _shadow(span: Span) -> Shadow:
    read, written, atomic = np.zeros((3, len(span.data)), bool)
    return Shadow(span.data, span.defined == 0, read, written, atomic)


def _take_in(span: Span, shadow: Shadow, command: str) -> Iterator[Access]:
    """What a dispatch did to the span. Also notes which of its bytes are defined now."""
    for mask in (shadow.written, shadow.atomic, shadow.read):
        if mask is None or not mask.any():
            continue
        start, end = int(mask.argmax()), mask.size - int(mask[::-1].argmax())
        part, touched = span.part(start, end - start), mask[start:end].copy()
        if mask is not shadow.read and shadow.undefined is not None:
            np.copyto(part.defined, ~shadow.undefined[start:end], where=touched)
        yield Access(part, COMPUTE, mask is not shadow.read, command, touched, mask is shadow.atomic)
