"""`run`: one dispatch on NumPy arrays, on a device that is opened for it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from glslcoop.runtime.host.specialized import STEP_LIMIT, Settings, Specialized
from glslcoop.runtime.launch import Launch
from glslcoop.runtime.resident import Device, DeviceChoice, opened
from glslcoop.runtime.resident.kernels import run_once, warn

if TYPE_CHECKING:
    from glslcoop.api import Shader
    from glslcoop.diagnostics.messages import Diagnostic


@dataclass(frozen=True, kw_only=True)
class RunResult:
    """Facts about a finished run. The kernel's own results are in the arrays."""

    device: str  # `cpu`, or the Vulkan device's name
    seconds: float | None  # of the kernel alone, by the device's timestamps; None on the CPU, or if it has none
    findings: list[Diagnostic] = field(default_factory=list, hash=False)  # of the checks


def run(
    shader: Shader | bytes,
    buffers: Mapping[Any, Any] | None = None,
    *,
    groups: int | Sequence[int] = 1,
    spec: Mapping[Any, Any] | None = None,
    push: Mapping[Any, Any] | bytes | None = None,
    device: Device | DeviceChoice = "cpu",
    subgroup_size: int | None = None,
    step_limit: int = STEP_LIMIT,
    checks: bool = True,
    strict: bool = False,
    lower: bool = False,
    robust: bool = False,
    outputs: Iterable[Any] = (),
) -> RunResult:
    """Run a compute shader, or any compiler's SPIR-V, once. The arrays are updated in place.

    buffers: NumPy arrays by binding, (set, binding) or name. An array of descriptors takes a list of them, and a
        block that is only read may be a dict of its members. An image is an array or a `Texture`.
    groups: the number of workgroups in up to three dimensions.
    spec: specialization constants by id or name.
    push: the push constants, as a dict of members or as bytes. A buffer reference takes an array.
    device: `cpu` for the NumPy executor, `vulkan` for the first of `list_devices()`, or another of that list: its
        profile, its index or a part of its name, the last two perhaps after `vulkan:`. Or an open `Device`.
    subgroup_size: by default 32 on the CPU, and the driver's choice on Vulkan.
    step_limit: the iterations after which the NumPy executor takes a loop to be endless.
    checks: on the CPU, look for races and for uses of uninitialised or undefined values. Each finding is a Python
        warning, and is in the result.
    strict: raise an error for findings instead.
    lower: compile the cooperative vectors or matrices to ordinary code, if the device cannot run them as they are.
    robust: outside a buffer or an image, reads give zero and writes are dropped.
    outputs: for the checks, the keys of the arrays that the kernel must store to whole before it reads them.

    Raises `RunError`, and then leaves the arrays as they were.
    """
    with opened(device) as where:
        kernel = where.kernel(
            shader,
            spec=spec,
            subgroup_size=subgroup_size,
            step_limit=step_limit,
            checks=checks,
            strict=strict,
            lower=lower,
            robust=robust,
            outputs=outputs,
        )
        seconds, findings = run_once(kernel, buffers, groups, push)
    warn(findings)
    return RunResult(device=where.name, seconds=seconds, findings=findings)


def prepare(
    shader: Shader | bytes,
    buffers: Mapping[Any, Any] | None = None,
    *,
    groups: int | Sequence[int] = 1,
    spec: Mapping[Any, Any] | None = None,
    push: Mapping[Any, Any] | bytes | None = None,
    subgroup_size: int | None = None,
    step_limit: int = STEP_LIMIT,
    robust: bool = False,
    size: Sequence[int] | None = None,
    inputs: Mapping[Any, Any] | None = None,
    caller: str = "a kernel",
) -> Launch:
    """The arguments of `run`, or with a `size` those of `draw`, checked, as the executor takes them."""
    from glslcoop.runtime.cpu import launch_of
    from glslcoop.runtime.drawing.entry import Picture, pixel_counts

    pixels = None if size is None else pixel_counts(size)
    settings = Settings(spec=spec, subgroup_size=subgroup_size, step_limit=step_limit, robust=robust, pixels=pixels)
    if pixels:
        picture = Picture.of(shader, buffers, inputs, settings)
        shader, buffers, groups = picture.binary, picture.buffers, picture.groups
    specialized = Specialized(shader, settings, caller)
    return launch_of(specialized, specialized.arguments(buffers, groups, push, None))
