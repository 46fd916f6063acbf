"""`bench`: how long a kernel takes, measured so that two results can be compared."""

from __future__ import annotations

import math
import numbers
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from statistics import quantiles
from time import perf_counter
from typing import TYPE_CHECKING, Any

from glslcoop.runtime.backend import Call
from glslcoop.runtime.errors import RunError
from glslcoop.runtime.resident import Device, DeviceChoice, opened
from glslcoop.runtime.resident.kernels import Kernel, bound, warn
from glslcoop.runtime.statistics import Statistics

if TYPE_CHECKING:
    from glslcoop.api import Shader

WARM_UP = 0.5  # an idle H100 runs at a sixth of its clock, and takes up to 0.3 s of work to leave that state
DURATION = 0.5
SAMPLE_SECONDS = 2e-3  # long enough for the timestamps' own cost and grain not to matter
MOST_DISPATCHES = 1000  # in one sample
FEWEST_SAMPLES = 5
TIME_UNITS = (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6))


@dataclass(frozen=True, kw_only=True)
class Timing:
    """The time of one dispatch. `str()` gives it in a line."""

    device: str
    seconds: float  # the median of the samples
    spread: float  # the distance between their quartiles, as a fraction of the median
    samples: tuple[float, ...]  # each is the mean of `dispatches` in a row
    dispatches: int
    tflops: float | None = None  # if `flops` was given
    gbps: float | None = None  # gigabytes (10⁹) a second, if `bytes` was given
    statistics: Statistics | None = None  # the kernel's, if its driver tells

    def to_dict(self) -> dict[str, Any]:
        """Plain data, ready for `json.dumps`."""
        figures = self.statistics and self.statistics.to_dict()
        return {**vars(self), "samples": list(self.samples), "statistics": figures}

    def __str__(self) -> str:
        rates = [f", {rate:.4g} {unit}" for rate, unit in ((self.tflops, "TFLOPS"), (self.gbps, "GB/s")) if rate]
        detail = f"spread {self.spread:.1%} over {len(self.samples)} samples"
        return f"{duration_text(self.seconds)}{''.join(rates)} on {self.device} ({detail})"


def duration_text(seconds: float) -> str:
    unit, size = next((each for each in TIME_UNITS if seconds >= each[1]), TIME_UNITS[-1])
    return f"{seconds / size:.4g} {unit}"


def bench(
    kernel: Kernel | Shader | bytes,
    buffers: Mapping[Any, Any] | None = None,
    *,
    groups: int | Sequence[int] = 1,
    push: Mapping[Any, Any] | bytes | None = None,
    flops: float | None = None,
    bytes: float | None = None,
    warm_up: float = WARM_UP,
    duration: float = DURATION,
    device: Device | DeviceChoice | None = None,
    **settings: Any,
) -> Timing:
    """Time a kernel by dispatching it many times, with the device's timestamps.

    kernel: a `Kernel`; or a shader, which is built for `device` (by default `vulkan`) with the other keywords of
        `Device.kernel`, such as `spec`.
    buffers, groups, push: as for `run`. Arrays on the host stay as they are; resident ones get every dispatch.
    flops, bytes: the operations that one dispatch does and the bytes that it moves, for `tflops` and `gbps`.
    warm_up: the seconds to run before measuring, in which the device's clock rises.
    duration: the seconds to measure. There are at least five samples, however long they take.
    """
    method = Method(flops=flops, bytes=bytes, warm_up=warm_up, duration=duration)
    with ExitStack() as cleanup:
        if not isinstance(kernel, Kernel):
            where = cleanup.enter_context(opened("vulkan" if device is None else device))
            kernel = cleanup.enter_context(closing(where.kernel(kernel, **settings)))
        elif device is not None or settings:
            raise RunError(f"a `Kernel` is already built, so `bench` takes no `{next(iter(settings), 'device')}`")
        call, _ = cleanup.enter_context(bound(kernel, buffers, groups, push))
        timing = method.measure(call, kernel)
    if timing.statistics and timing.statistics.spilled:
        warn([timing.statistics.spill_warning()])
    return timing


@dataclass(frozen=True, kw_only=True)
class Method:
    """The arguments of `bench` that say how to measure."""

    flops: float | None
    bytes: float | None
    warm_up: float
    duration: float

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None or name in ("warm_up", "duration"):
                require_amount(name, value)

    def measure(self, call: Call, kernel: Kernel) -> Timing:
        count = self._warm_up(call)
        samples: list[float] = []
        end = perf_counter() + self.duration
        while len(samples) < FEWEST_SAMPLES or perf_counter() < end:
            samples.append(call.time(count) / count)
        low, median, high = quantiles(samples, method="inclusive")
        return Timing(
            device=kernel.device,
            statistics=kernel.statistics,
            seconds=median,
            spread=(high - low) / median if median else 0.0,
            samples=tuple(samples),
            dispatches=count,
            tflops=float(self.flops) / median / 1e12 if self.flops and median else None,
            gbps=float(self.bytes) / median / 1e9 if self.bytes and median else None,
        )

    def _warm_up(self, call: Call) -> int:
        """Gives the number of dispatches for a sample."""
        call.time(1)  # the first may include the driver's compilation
        count, end = 1, perf_counter() + self.warm_up
        while True:
            each = call.time(count) / count
            count = math.ceil(SAMPLE_SECONDS / max(each, SAMPLE_SECONDS / MOST_DISPATCHES))
            if perf_counter() >= end:
                return count


def require_amount(name: str, value: object) -> None:
    if not (isinstance(value, numbers.Real) and 0 <= float(value) < math.inf):
        raise RunError(f"`{name}` must be a number that is not negative, not {value!r}")
