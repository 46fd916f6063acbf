"""What a run of the sweep leaves in the buffers, and whether two runs agree.

Correct kernels differ too: a float sum is rounded in another order, and atomics hand out slots in another order. How
much that matters to each store is measured, by runs in which only those two things change.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from glslcoop.runtime.executor.arena import Memory, Region
from glslcoop.runtime.executor.faults import Fault
from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.runtime.executor.numerics import UNSIGNED, Array, DType, unsigned
from glslcoop.runtime.executor.program import Program
from glslcoop.runtime.executor.watching import Watcher
from glslcoop.runtime.sanitizer.findings import shown
from glslcoop.runtime.sanitizer.sites import Site
from glslcoop.runtime.sanitizer.values.spreading import MULTIPLY_ADDS, value_operands
from glslcoop.spec import op
from glslcoop.spec.floats import FLOATS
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


@dataclass(slots=True)
class Output:
    """The bytes of the buffers, from the first one's start."""

    data: Array
    writers: Array  # for each byte, the place in `sites` of the store that last wrote it; 0 for none
    sites: list[Site | None]  # in the order in which they first ran
    regions: list[Region]
    start: int  # in the arena

    def region_at(self, offset: int, variable: int) -> tuple[Region, int]:
        """And the offset in it. Of aliases, that of the variable."""
        place = self.start + offset
        holding = [each for each in self.regions if not each.shared and 0 <= place - each.start < each.size]
        region = max(holding, key=lambda each: each.variable == variable)
        return region, place - region.start


def buffer_bytes(memory: Memory) -> Array:
    memory.fill()
    return memory.arena[len(memory.shared) : memory.end]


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


def _changed(output: Output, data: Array) -> Iterator[tuple[Site, Array]]:
    """For each store, where the scalars that it left are not those in `data`, in units of their size."""
    for number, site in enumerate(output.sites):
        if site is not None:
            bits = UNSIGNED[_scalar_dtype(site.dtype).itemsize]
            changed = (output.data.view(bits) != data.view(bits)) & (output.writers[:: bits.itemsize] == number)
            if changed.any():
                yield site, np.flatnonzero(changed)


def differences(one: Output, other: Output, noise: NoiseLevels, step: float) -> Iterator[Difference]:
    """One for each store whose results differ by more than rounding and the order of atomics explain."""
    for output, rival in (one, other), (other, one):
        for site, places in _changed(output, rival.data):
            dtype, level = _scalar_dtype(site.dtype), noise.levels.get(id(site.instruction))
            if output is other:  # the first round has seen the rest
                places = places[one.writers[places * dtype.itemsize] == 0]
            a, b = one.data.view(dtype)[places], other.data.view(dtype)[places]
            if dtype.kind in "iu":
                beyond = np.full(len(a), level is None)
            else:
                size = np.fmin(np.maximum(abs(a.astype(np.float64)), abs(b.astype(np.float64))), LARGEST)
                beyond = _distance(a, b) > NOISE_MARGIN * (level or 0.0) + max(ROUNDING_STEPS * step, NEGLIGIBLE) * size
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
