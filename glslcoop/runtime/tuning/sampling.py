"""What the executor can tell about a candidate from a few of its workgroups."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from glslcoop.diagnostics.messages import Diagnostic
from glslcoop.runtime.errors import RunError
from glslcoop.runtime.executor.arena import Memory
from glslcoop.runtime.executor.execution import dry_run
from glslcoop.runtime.executor.faults import STEP_LIMIT
from glslcoop.runtime.executor.grid import sample_of
from glslcoop.runtime.executor.program import Program
from glslcoop.runtime.executor.watching import Choices
from glslcoop.runtime.host.bindings import slots_of
from glslcoop.runtime.launch import Launch, Shadow, Touch
from glslcoop.runtime.sanitizer import ONE_PASS_CHECKS
from glslcoop.runtime.sanitizer.findings import Source
from glslcoop.runtime.sanitizer.inspector import Inspector
from glslcoop.runtime.tuning.comparison import Arrays
from glslcoop.runtime.tuning.doubts import Unread

WORKGROUPS = 8
MOST_INVOCATIONS = 1 << 16  # where the sample waits for other workgroups, the executor runs them all


class Sample(NamedTuple):
    findings: list[Diagnostic]
    benign: list[Diagnostic]  # races that cannot change the output
    failure: str = ""  # why the executor cannot tell


class _Sampler(Inspector):
    def begin_run(self, program: Program, memory: Memory) -> None:
        if program.grid.count > WORKGROUPS and program.grid.count * program.grid.invocations > MOST_INVOCATIONS:
            raise RunError("its workgroups wait for each other, so that no sample of them can run")
        super().begin_run(program, memory)


def _run(launch: Launch, sampler: _Sampler) -> None:
    dry_run(launch, sampler, Choices(silent=True, workgroups=sample_of(launch.groups, WORKGROUPS)))


def sanitized(launch: Launch) -> Sample:
    sampler, source = _Sampler(ONE_PASS_CHECKS), Source(launch.module)
    try:
        _run(launch, sampler)
    except RunError as error:
        if error.kind in ("", STEP_LIMIT):  # the device has shown that the loop ends
            return Sample([], [], str(error))
    found = source.by_place(sampler.findings.values()).values()
    return Sample(
        [source.diagnostic(each) for each in found if not each.stores_agree],
        [source.diagnostic(each) for each in found if each.stores_agree],
    )


def unread_ends(launch: Launch, arrays: Arrays) -> dict[str, Unread]:
    """By name, for those of the launch's arrays that the sample reads. It has the corners of the grid."""
    slots = slots_of(launch.reflection)
    views = {str(slots[key]): views[-1] for key, views in launch.buffers.items()}
    views |= {each.name: each.data for each in launch.references}
    shadows = {name: Shadow(view, touches=[]) for name, view in views.items()}
    launch = replace(launch, shadows=list(shadows.values()))
    sampler = _Sampler((), launch.shadows)
    try:
        _run(launch, sampler)
    except RunError:
        return {}
    sampler.commit()
    return {
        name: Unread(name, key, array, (len(shadow.data) - end) // array.itemsize)
        for name, shadow in shadows.items()
        for key, array in arrays.items()
        if (end := _furthest_read(shadow.touches or [])) and np.may_share_memory(shadow.data, array)
    }


def _furthest_read(touches: list[Touch]) -> int:
    return max((each.end for each in touches if each.is_atomic or not each.writes), default=0)
