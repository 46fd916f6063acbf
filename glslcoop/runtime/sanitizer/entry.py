"""`sanitize`, and the checks of `run`."""

from __future__ import annotations

import math
import numbers
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from glslcoop.diagnostics.messages import Diagnostic
from glslcoop.diagnostics.rendering import series
from glslcoop.runtime.errors import RunError
from glslcoop.runtime.executor import faults
from glslcoop.runtime.executor.grid import sample_of
from glslcoop.runtime.host.specialized import STEP_LIMIT, SUBGROUP_SIZES, module_errors
from glslcoop.runtime.launch import Launch
from glslcoop.runtime.sanitizer.checked import run_once
from glslcoop.runtime.sanitizer.findings import (
    COHERENCE,
    DEVICE_LIMIT,
    LAYOUT,
    NONFINITE,
    OVERFLOW,
    RACE,
    SUBGROUP_SIZE,
    UNDEFINED,
    UNINITIALISED,
    UNWRITTEN_OUTPUT,
    Finding,
    Report,
)
from glslcoop.runtime.sanitizer.values.shadows import output_shadows

if TYPE_CHECKING:
    from glslcoop.api import Shader
    from glslcoop.devices.profile import DeviceProfile

ONE_PASS_CHECKS = (RACE, COHERENCE, UNINITIALISED, UNDEFINED, OVERFLOW, UNWRITTEN_OUTPUT, *faults.KINDS)
CHECKS = (*ONE_PASS_CHECKS, NONFINITE, SUBGROUP_SIZE, LAYOUT, "dtype", DEVICE_LIMIT)
SWEPT_SIZES = (32, 8, 16, 64)


def checked_run(launch: Launch, strict: bool = False, outputs: Iterable[Any] = ()) -> list[Diagnostic]:
    """Like `execute`. If `strict`, a finding raises and nothing is written."""
    launch.shadows += output_shadows(launch, outputs)
    run = run_once(launch, frozenset(ONE_PASS_CHECKS), lambda found: not (strict and (found or launch.warnings)))
    found = list(map(run.source.diagnostic, run.findings))
    if run.error:
        run.error.findings = tuple(found)
        raise run.error
    if strict and (every := [*launch.warnings, *found]):
        raise RunError("\n".join(map(str, every)), kind=every[0].name, line=every[0].line, findings=every)
    return found


def inspect(
    launch: Launch, checks: Collection[str] = ONE_PASS_CHECKS, preview: Callable[[bool], None] = lambda found: None
) -> list[Report]:
    """Runs a launch for a program that makes many, and updates its memory and its shadows.

    It goes on after a fault where a GPU would. The checks that need more than one pass keep to the launch's subgroup
    size, since the program has chosen its kernel for that. `preview` learns whether there is a finding while the
    memory is still as it was.
    """
    from glslcoop.runtime.sanitizer.sweep.comparison import Sweep

    def counts(finding: Finding) -> bool:
        return finding.name in checks or finding.is_fatal

    def accept(found: list[Finding]) -> bool:
        preview(any(map(counts, [*swept, *found])))
        return True

    swept = []
    if not set(checks) <= set(ONE_PASS_CHECKS):
        swept = Sweep(launch, checks, [launch.subgroup_size or SWEPT_SIZES[0]]).findings()
    run = run_once(launch, frozenset(checks) & frozenset(ONE_PASS_CHECKS), accept, goes_on=True)
    if run.error:
        preview(True)
    reports = map(run.source.report, filter(counts, [*swept, *run.findings]))
    return list({each.key: each for each in reports}.values())


def sanitize(
    shader: Shader | bytes,
    buffers: Mapping[Any, Any] | None = None,
    *,
    groups: int | Sequence[int] = 1,
    spec: Mapping[Any, Any] | None = None,
    push: Mapping[Any, Any] | bytes | None = None,
    subgroup_sizes: int | Iterable[int] | None = None,
    like: DeviceProfile | str | os.PathLike[str] | None = None,
    outputs: Iterable[Any] = (),
    disable: str | Iterable[str] = (),
    step_limit: int | None = None,
    sample: int | None = None,
    subgroup_size: int | None = None,
    robust: bool = False,
    size: Sequence[int] | None = None,
    inputs: Mapping[Any, Any] | None = None,
) -> list[Diagnostic]:
    """Run a compute shader on the CPU as several GPUs would, and return what is wrong with it.

    The arguments that `run` has mean the same here, but the arrays are left as they are. With `size` and
    `inputs`, as for `draw`, it takes a fragment shader.

    subgroup_sizes: those with which the kernel must work; by default `subgroup_size`, or else 8, 16, 32 and 64.
    like: a device profile, or the name or path of one, whose subgroup sizes are to be used instead, and
        whose features and limits the launch must keep to.
    outputs: the keys of the arrays that the kernel must store to whole, and whose first contents it must not use.
    disable: the names of the findings not to look for.
    sample: run only so many workgroups: the corners of the grid, their neighbours, and seeded others. Each finding
        then has a note that says so.

    Raises `RunError` if the kernel cannot be started with these arguments.
    """
    from glslcoop.devices.profile import DeviceProfile, load_profile
    from glslcoop.runtime.dispatch import prepare
    from glslcoop.runtime.sanitizer.device import check_launch
    from glslcoop.runtime.sanitizer.sweep.comparison import Sweep

    disabled = [disable] if isinstance(disable, str) else list(disable)
    if unknown := [name for name in disabled if name not in CHECKS]:
        raise RunError(f"there is no check named {unknown[0]!r}; the checks are {series(CHECKS)}")
    if sample is not None and not (isinstance(sample, numbers.Integral) and sample > 0):
        raise RunError(f"`sample` must be a positive whole number, not {sample!r}")
    checks = [name for name in CHECKS if name not in disabled]
    limit = STEP_LIMIT if step_limit is None else step_limit
    launch = prepare(
        shader,
        buffers,
        groups=groups,
        spec=spec,
        push=push,
        step_limit=limit,
        robust=robust,
        size=size,
        inputs=inputs,
        caller="sanitize",
    )
    launch.shadows += output_shadows(launch, outputs)
    if subgroup_sizes is not None and like is not None:
        raise RunError("give `subgroup_sizes` or `like`, not both")
    profile = like if like is None or isinstance(like, DeviceProfile) else load_profile(like)
    subgroup_sizes = subgroup_size if subgroup_sizes is None else subgroup_sizes
    sizes = _sizes(launch, subgroup_sizes, profile)
    by_default = subgroup_sizes is None and like is None
    if by_default and SUBGROUP_SIZE not in checks:
        sizes = sizes[:1]
    with module_errors():
        sweep = Sweep(launch, checks, sizes, sample_of(launch.groups, sample) if sample else None)
        refusals = check_launch(launch, profile) if profile and DEVICE_LIMIT in checks else []
        findings = sweep.findings()
        if sample and sweep.is_partial:
            for finding in findings:
                finding.notes.append((f"only {sample:,} of the {math.prod(launch.groups):,} workgroups have run", None))
        found = [*refusals, *launch.warnings, *map(sweep.source.diagnostic, findings)]
    return [each for each in found if each.name not in disabled]


def _sizes(launch: Launch, given: int | Iterable[int] | None, profile: DeviceProfile | None) -> list[int]:
    """The usual one first."""
    if required := launch.reflection.required_subgroup_size:  # a lowered module is made for one
        return [required]
    if profile is not None:
        low, high = profile.min_subgroup_size, profile.max_subgroup_size
        given = [size for size in SUBGROUP_SIZES if low <= size <= high or size == profile.subgroup_size] or None
    if given is None:
        return list(SWEPT_SIZES)
    sizes = list(given) if isinstance(given, Iterable) else [given]
    if not sizes or not all(isinstance(size, numbers.Integral) and size in SUBGROUP_SIZES for size in sizes):
        raise RunError(f"`subgroup_sizes` must be powers of two from 1 to 128, not {given!r}")
    return sorted(set(map(int, sizes)), key=lambda size: (size != SWEPT_SIZES[0], size))
