"""`costs`, from its arguments to its result."""

from __future__ import annotations

import math
import numbers
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from glslcoop.runtime.costs.advice import Adviser
from glslcoop.runtime.costs.counter import Counter
from glslcoop.runtime.costs.model import IDLE, model_of
from glslcoop.runtime.costs.requests import Kind
from glslcoop.runtime.costs.results import COUNTED, Costs, Counts, Line, Request
from glslcoop.runtime.dispatch import prepare
from glslcoop.runtime.errors import RunError
from glslcoop.runtime.executor.execution import reused
from glslcoop.runtime.executor.grid import sample_of
from glslcoop.runtime.executor.watching import Choices
from glslcoop.runtime.host.specialized import STEP_LIMIT, module_errors
from glslcoop.runtime.lines import NOWHERE
from glslcoop.spirv.declarations import TYPICAL_SUBGROUP_SIZE
from glslcoop.spirv.locations import Location

if TYPE_CHECKING:
    from glslcoop.api import Shader
    from glslcoop.devices.profile import DeviceProfile

SAMPLE = 8
# About what a GPU's core does in the time of one pass or transaction. They only decide which waste is worth a finding.
SCALAR_RATE, MATRIX_RATE = 256, 2048


def costs(
    shader: Shader | bytes,
    buffers: Mapping[Any, Any] | None = None,
    *,
    groups: int | Sequence[int] = 1,
    spec: Mapping[Any, Any] | None = None,
    push: Mapping[Any, Any] | bytes | None = None,
    like: DeviceProfile | str | os.PathLike[str] | None = None,
    sample: int | None = SAMPLE,
    subgroup_size: int | None = None,
    step_limit: int = STEP_LIMIT,
    robust: bool = False,
) -> Costs:
    """Run a compute shader on the CPU, and count what each line does: executions, bytes, bank conflicts and operations.

    The arguments that `run` has mean the same here, but the arrays are left as they are.

    like: a device profile, or the name or path of one, which gives the subgroup size and the model of memory.
    sample: how many workgroups run: the corners of the grid, their neighbours, and seeded others. None runs all.

    Raises `RunError`.
    """
    from glslcoop.devices.profile import DeviceProfile, load_profile

    if sample is not None and not (isinstance(sample, numbers.Integral) and sample > 0):
        raise RunError(f"`sample` must be a positive whole number or None, not {sample!r}")
    profile = like if like is None or isinstance(like, DeviceProfile) else load_profile(like)

    launch = prepare(
        shader,
        buffers,
        groups=groups,
        spec=spec,
        push=push,
        subgroup_size=subgroup_size,
        step_limit=step_limit,
        robust=robust,
        caller="costs",
    )
    if profile and not (subgroup_size or launch.reflection.required_subgroup_size):
        launch.subgroup_size = profile.subgroup_size or launch.subgroup_size
    model = model_of(profile, launch.subgroup_size or TYPICAL_SUBGROUP_SIZE)
    choices = Choices(workgroups=None if sample is None else sample_of(launch.groups, sample))
    with module_errors(), reused(launch, partial(Counter, model), model, choices) as kernel:
        kernel.run(launch, silent=True)
        assert isinstance(kernel.watcher, Counter)
        kernel.watcher.end_run()
        return _result(kernel.watcher)


def _lines(counter: Counter) -> list[Line]:
    places, model = counter.places, counter.model
    sums: dict[Location, dict[str, float]] = {place: defaultdict(float) for place in places}
    for (place, label), share in counter.shares.items():
        counts, executions, lanes = sums[place], counter.executions[label], counter.lanes[label]
        counts["executions"] = max(counts["executions"], executions)
        counts["lanes"] += lanes * share.instructions
        counts["lane_slots"] += executions * share.instructions * model.subgroup_size
        counts["barriers"] += executions * share.barriers
        counts["float_operations"] += lanes * share.floating
        counts["integer_operations"] += lanes * share.integer
        counts["matrix_operations"] += lanes * share.matrix
    requests: dict[Location, list[Request]] = defaultdict(list)
    for traffic in counter.log.traffic.values():
        site, region = traffic.site, traffic.region
        place = counter.line_of(site.instruction) or NOWHERE
        counts = sums[place]
        counts["shared_bytes" if region.shared else "buffer_bytes"] += traffic.bytes
        counts["transactions"] += traffic.transactions
        counts["transaction_bytes"] += traffic.transactions * model.transaction_bytes
        counts["shared_passes"] += traffic.passes
        counts["bank_conflicts"] += traffic.passes - traffic.phases
        if traffic.worst:
            _, row, size = traffic.worst
            offsets = [None if each == IDLE else each for each in row.tolist()]
            is_matrix = site.kind is Kind.MATRIX
            request = Request(
                access=site.noun,
                memory=region.name,
                shared=region.shared,
                is_matrix=is_matrix,
                size=size,
                offsets=offsets,
            )
            requests[place] += [request] * (request not in requests[place])
    files = list(dict.fromkeys(place.file for place in places if place.line))
    lines = []
    for place in sorted(places, key=lambda each: (files.index(each.file) if each.line else len(files), each.line)):
        if place.line or not files:
            whole = {name: round(count) for name, count in sums[place].items()}
            lines.append(Line(file=place.file, line=place.line, text=place.text, requests=requests[place], **whole))
    return lines


def _result(counter: Counter) -> Costs:
    lines, grid = _lines(counter), counter.program.grid
    totals = Counts(**{name: sum(getattr(line, name) for line in lines) for name in COUNTED})
    arithmetic = totals.float_operations / SCALAR_RATE + totals.matrix_operations / MATRIX_RATE
    adviser = Adviser(counter.program, counter.model, totals.shared_passes + totals.transactions + arithmetic)
    adviser.review(counter.log.traffic.values())
    sources: dict[str, dict[int, str]] = {line.file: {} for line in lines}
    for (file, number), text in counter.lines.locations.texts.items():
        if file in sources:
            sources[file][number] = text
    return Costs(
        lines=lines,
        totals=totals,
        findings=[counter.source.diagnostic(each) for each in adviser.findings if not counter.source.is_allowed(each)],
        paddings=adviser.paddings,
        model=counter.model,
        workgroups=grid.count,
        total_workgroups=math.prod(grid.groups),
        sources=sources,
    )
