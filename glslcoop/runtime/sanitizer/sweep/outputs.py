"""What a run of the sweep leaves in the buffers, and whether two runs agree.

Correct kernels differ too: a float sum is rounded in another order, and atomics hand out slots in another order. How
much that matters to each store is measured, by runs in which only those two things change.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from glslcoop.runtime.executor.arena import REGION_ALIGNMENT, Memory, Region
from glslcoop.runtime.executor.faults import Fault
from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.runtime.executor.numerics import UNSIGNED, Array, DType, unsigned
from glslcoop.runtime.executor.program import Program
from glslcoop.runtime.executor.watching import Watcher
from glslcoop.runtime.sanitizer.findings import shown
from glslcoop.runtime.sanitizer.sites import Site, is_read_only
from glslcoop.runtime.sanitizer.values.spreading import MULTIPLY_ADDS, value_operands
from glslcoop.spec import op
from glslcoop.spec.floats import FLOATS
from glslcoop.spec.layout import round_up
from glslcoop.spirv.reader import Instruction

NOISE_MARGIN = 6  # a difference counts if it is this many times the largest that the noisy runs show
ROUNDING_STEPS = 2  # or this many steps of the narrowest float in the kernel
NEGLIGIBLE = 1e-5  # relative to the value; no run is spent on explaining this little
LARGEST = np.finfo(np.float64).max
_SUMS = (op.FAdd, op.FSub, op.FmaKHR, op.Dot, *MULTIPLY_ADDS)
_REDUCTIONS = (op.GroupNonUniformFAdd, op.GroupNonUniformFMul)
_LOW_BITS, _NOISY_BITS = 0b1111, 0b11


class Noise(Watcher):
    """Changes the last bits of the sums that look rounded. Small whole numbers add up exactly in any order."""

    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng(seed)

    def _shaken(self, value: Array, lanes: int) -> Array:
        bits = unsigned(value)
        noise = self.random.integers(0, _NOISY_BITS + 1, (lanes, *value.shape[1:]), bits.dtype)
        looks_rounded = ((bits & _LOW_BITS) != 0) & np.isfinite(value)
        shaken: Array = bits ^ (noise * looks_rounded)
        return shaken.view(value.dtype)

    def watch_step(self, program: Program, instruction: Instruction, step: Step | None) -> Step | None:
        is_fma = instruction.opcode == op.ExtInst and program.declared.module.extended_name(instruction) == "Fma"
        if step is None or not (is_fma or instruction.opcode in _SUMS + _REDUCTIONS):
            return step
        if program.form(instruction.type).dtype.kind in "iu":
            return step
        result, term = instruction.result, value_operands(program, instruction)[0]

        def shake_result(machine: Machine) -> None:
            step(machine)
            machine.values[result] = self._shaken(machine.values[result], 1)  # the same for all, as it may have to be

        def shake_terms(machine: Machine) -> None:
            held = machine.values[term]
            machine.values[term] = self._shaken(held, machine.size)
            shake_result(machine)
            machine.values[term] = held

        return shake_terms if instruction.opcode in _REDUCTIONS else shake_result

    def fault(self, fault: Fault) -> None:
        pass


class Layout:
    """The buffers that a kernel may write, one after the other. Unlike their places in an arena, that never varies."""

    def __init__(self, program: Program, memory: Memory) -> None:
        self.parts: list[tuple[int, int, int]] = []  # the number of a region, where it goes, and its size with aliases
        self.regions = memory.regions
        self.size = 0
        for number, region in enumerate(memory.regions):
            if region.source is None or region is not region.aliases[0]:
                continue
            if not all(is_read_only(program, each) for each in region.aliases):
                size = max(each.start + each.size for each in region.aliases) - region.start
                self.parts.append((number, self.size, size))
                self.size += round_up(size, REGION_ALIGNMENT)

    def packed(self, memory: Memory) -> Array:
        """The memory may be that of another run of the launch, or a shadow."""
        data = np.zeros(self.size, np.uint8)
        for number, offset, size in self.parts:
            region = memory.regions[number]
            memory.load_pages(region, region.start, region.start + size)
            data[offset : offset + size] = memory.arena[region.start : region.start + size]
        return data

    def region_at(self, offset: int, variable: int) -> tuple[Region, int]:
        """And the offset in it. Of aliases, that of the variable."""
        number, start, _ = [each for each in self.parts if each[1] <= offset][-1]
        place = self.regions[number].start + offset - start
        holding = [each for each in self.regions[number].aliases if 0 <= place - each.start < each.size]
        region = max(holding, key=lambda each: each.variable == variable)
        return region, place - region.start


@dataclass(slots=True)
class Output:
    data: Array  # from `Layout.packed`
    writers: Array  # for each byte, the place in `sites` of the store that last wrote it; 0 for none
    sites: list[Site | None]  # in the order in which they first ran
    layout: Layout


@dataclass(slots=True)
class Difference:
    site: Site
    output: Output  # the one in which the site stored there
    offset: int
    values: tuple[str, str]
    count: int


class NoiseLevels:
    """For each store, the most that a noisy run has changed one of its results."""

    def __init__(self) -> None:
        self.levels: dict[int, float] = {}  # by the instruction's identity

    def measure(self, output: Output, noisy: Array) -> None:
        for site, places in _changed(output, noisy):
            dtype, key = _scalar_dtype(site.dtype), id(site.instruction)
            distance = _distance(output.data.view(dtype)[places], noisy.view(dtype)[places])
            self.levels[key] = max(self.levels.get(key, 0.0), float(distance.max()))


def _changed(output: Output, data: Array, allowed: float = 0.0) -> Iterator[tuple[Site, Array]]:
    """For each store, where the scalars that it left are not those in `data`, in units of their size.

    It leaves out most floats that differ by less than the `allowed` fraction.
    """
    for dtype in dict.fromkeys(_scalar_dtype(site.dtype) for site in output.sites if site):
        steps = int(allowed / float(np.finfo(dtype).eps)) if dtype in (np.float16, np.float32) else 0
        bits = UNSIGNED[dtype.itemsize]
        changed = np.flatnonzero(output.data.view(bits) - data.view(bits) + bits.type(steps) > 2 * steps)
        writers = output.writers[changed * dtype.itemsize]
        for number in np.flatnonzero(np.bincount(writers)).tolist():
            site = output.sites[number]
            if site is not None and _scalar_dtype(site.dtype) == dtype:
                yield site, changed[writers == number]


def differences(one: Output, other: Output, noise: NoiseLevels, step: float) -> Iterator[Difference]:
    """One for each store whose results differ by more than rounding and the order of atomics explain."""
    allowed = max(ROUNDING_STEPS * step, NEGLIGIBLE)
    for output, rival in (one, other), (other, one):
        for site, places in _changed(output, rival.data, allowed):
            dtype, level = _scalar_dtype(site.dtype), noise.levels.get(id(site.instruction))
            if output is other:  # the first round has seen the rest
                places = places[one.writers[places * dtype.itemsize] == 0]
            a, b = one.data.view(dtype)[places], other.data.view(dtype)[places]
            if dtype.kind in "iu":
                beyond = np.full(len(a), level is None)
            else:
                size = np.fmin(np.maximum(abs(a.astype(np.float64)), abs(b.astype(np.float64))), LARGEST)
                beyond = _distance(a, b) > NOISE_MARGIN * (level or 0.0) + allowed * size
            if beyond.any():
                at = int(beyond.argmax())
                values = shown(a[at]), shown(b[at])
                yield Difference(site, output, int(places[at]) * dtype.itemsize, values, int(beyond.sum()))


def _scalar_dtype(dtype: DType) -> DType:
    """A struct is compared as its first float, or else as bytes."""
    if dtype.names is None:
        return UNSIGNED[1] if dtype.kind == "b" else dtype
    members = [_scalar_dtype(dtype[name].base) for name in dtype.names]
    return next((each for each in members if each.kind not in "iu"), UNSIGNED[1])


def _distance(a: Array, b: Array) -> Array:
    with np.errstate(all="ignore"):
        a, b = a.astype(np.float64), b.astype(np.float64)
        distance: Array = abs(a - b)
    odd = np.flatnonzero(np.isnan(distance))
    distance[odd] = np.where((a[odd] == b[odd]) | (np.isnan(a[odd]) & np.isnan(b[odd])), 0, np.inf)
    return distance


def rounding_step(program: Program) -> float:
    """Relative to a value, for the narrowest float of 16 bits or more that the module has."""
    formats = [
        FLOATS[each.scalar] for each in program.declared.types.values() if each.scalar in FLOATS and each.width > 8
    ]
    return max((2.0**-each.fraction_bits for each in formats), default=0.0)
