"""`sanitize`, and the checks of `run`."""

from __future__ import annotations

import numbers
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from glslcoop.diagnostics.messages import Diagnostic
from glslcoop.runtime.errors import RunError
from glslcoop.runtime.executor import faults
from glslcoop.runtime.executor.execution import dry_run
from glslcoop.runtime.executor.watching import Choices
from glslcoop.runtime.host.specialized import SUBGROUP_SIZES, module_errors
from glslcoop.runtime.launch import Launch
from glslcoop.runtime.sanitizer.findings import (
    LAYOUT,
    NONFINITE,
    RACE,
    SUBGROUP_SIZE,
    UNDEFINED,
    UNINITIALISED,
    Source,
    listed,
)
from glslcoop.runtime.sanitizer.inspector import Inspector

if TYPE_CHECKING:
    from glslcoop.api import Shader
    from glslcoop.devices.profile import DeviceProfile

ONE_PASS_CHECKS = (RACE, UNINITIALISED, UNDEFINED)
CHECKS = (*ONE_PASS_CHECKS, NONFINITE, SUBGROUP_SIZE, LAYOUT, "dtype", *faults.KINDS)
SWEPT_SIZES = (32, 8, 16, 64)


def checked_run(launch: Launch, strict: bool = False) -> list[Diagnostic]:
    """Like `execute`, with the checks that need one pass. If `strict`, a finding raises and nothing is written."""
    inspector, source = Inspector(ONE_PASS_CHECKS), Source(launch.module)

    def findings() -> list[Diagnostic]:
        return [source.diagnostic(each) for each in source.by_place(inspector.findings.values()).values()]

    try:
        memory = dry_run(launch, inspector, Choices())
    except RunError as error:
        error.findings = tuple(findings())
        raise
    found = findings()
    if strict and (every := [*launch.warnings, *found]):
        raise RunError("\n".join(map(str, every)), kind=every[0].name, line=every[0].line, findings=every)
    memory.commit()
    return found


def sanitize(
    shader: Shader | bytes,
    buffers: Mapping[Any, Any] | None = None,
    *,
    groups: int | Sequence[int] = 1,
    spec: Mapping[Any, Any] | None = None,
    push: Mapping[Any, Any] | bytes | None = None,
    subgroup_sizes: int | Iterable[int] | None = None,
    like: DeviceProfile | str | os.PathLike[str] | None = None,
    disable: str | Iterable[str] = (),
    step_limit: int | None = None,
) -> list[Diagnostic]:
    """Run a compute shader on the CPU as several GPUs would, and return what is wrong with it.

    The arguments that `run` has mean the same here, but the arrays are left as they are.

    subgroup_sizes: those with which the kernel must work; by default 8, 16, 32 and 64.
    like: a device profile, or the name or path of one, whose subgroup sizes are to be used instead.
    disable: the names of the findings not to look for.

    Raises `RunError` if the kernel cannot be started with these arguments.
    """
    from glslcoop.runtime.dispatch import prepare
    from glslcoop.runtime.sanitizer.sweep import Sweep, uses_subgroups

    disabled = [disable] if isinstance(disable, str) else list(disable)
    if unknown := [name for name in disabled if name not in CHECKS]:
        raise RunError(f"there is no check named {unknown[0]!r}; the checks are {listed(CHECKS)}")
    checks = [name for name in CHECKS if name not in disabled]
    limit = {} if step_limit is None else {"step_limit": step_limit}
    launch = prepare(shader, buffers, groups=groups, spec=spec, push=push, caller="sanitize", **limit)
    sizes = _sizes(launch, subgroup_sizes, like)
    by_default = subgroup_sizes is None and like is None
    if (by_default and SUBGROUP_SIZE not in checks) or not uses_subgroups(launch.module):
        sizes = sizes[:1]
    with module_errors():
        sweep = Sweep(launch, checks, sizes)
        found = [*launch.warnings, *map(sweep.source.diagnostic, sweep.findings())]
    return [each for each in found if each.name not in disabled]


def _sizes(
    launch: Launch, given: int | Iterable[int] | None, like: DeviceProfile | str | os.PathLike[str] | None
) -> list[int]:
    """The usual one first."""
    from glslcoop.devices.profile import DeviceProfile, load_profile

    if given is not None and like is not None:
        raise RunError("give `subgroup_sizes` or `like`, not both")
    if required := launch.reflection.required_subgroup_size:  # a lowered module is made for one
        return [required]
    if like is not None:
        profile = like if isinstance(like, DeviceProfile) else load_profile(like)
        low, high = profile.min_subgroup_size, profile.max_subgroup_size
        given = [size for size in SUBGROUP_SIZES if low <= size <= high or size == profile.subgroup_size] or None
    sizes = list(SWEPT_SIZES) if given is None else list(given) if isinstance(given, Iterable) else [given]
    if not sizes or not all(isinstance(size, numbers.Integral) and size in SUBGROUP_SIZES for size in sizes):
        raise RunError(f"`subgroup_sizes` must be powers of two from 1 to 128, not {given!r}")
    return sorted(set(map(int, sizes)), key=lambda size: (size != SWEPT_SIZES[0], size))
