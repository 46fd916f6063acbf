"""Whether the outputs of two runs agree.

Correct kernels differ too: a float sum is rounded in another order, and atomics hand out slots in another order. How
much that matters to each store is measured, by runs in which only those two things change.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from glslcoop.runtime.executor.arena import Memory
from glslcoop.runtime.executor.faults import Fault
from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.runtime.executor.numerics import UNSIGNED, Array, DType, unsigned
from glslcoop.runtime.executor.program import Program
from glslcoop.runtime.executor.watching import Watcher
from glslcoop.runtime.sanitizer.findings import shown
from glslcoop.runtime.sanitizer.sites import Site
from glslcoop.runtime.sanitizer.sweep.written import Output, matched, scalars
from glslcoop.runtime.sanitizer.values.spreading import MULTIPLY_ADDS, value_operands
from glslcoop.spec import op
from glslcoop.spec.floats import FLOATS
from glslcoop.spirv.reader import Instruction

NOISE_MARGIN = 6  # a difference counts if it is this many times the largest that the noisy runs show
ROUNDING_STEPS = 2  # or this many steps of the narrowest float in the kernel
NEGLIGIBLE = 1e-5  # relative to the value; no run is spent on explaining this little
CHUNK_BYTES = 1 << 18  # that are compared at once, so that they stay in the cache
LARGEST = np.finfo(np.float64).max
_SUMS = (op.FAdd, op.FSub, op.FmaKHR, op.Dot, *MULTIPLY_ADDS)
_REDUCTIONS = (op.GroupNonUniformFAdd, op.GroupNonUniformFMul)
_LOW_BITS, _NOISY_BITS = 0b1111, 0b11


class Noise(Watcher):
    """Changes the last bits of the sums that look rounded. Small whole numbers add up exactly in any order."""

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def begin_run(self, program: Program, memory: Memory) -> None:
        self.random = np.random.default_rng(self.seed)

    def _shaken(self, value: Array, lanes: int) -> Array:
        bits = unsigned(value)
        noise = self.random.integers(0, _NOISY_BITS + 1, (lanes, *value.shape[1:]), bits.dtype)
        looks_rounded = ((bits & _LOW_BITS) != 0) & np.isfinite(value)
        shaken: Array = bits ^ (noise * looks_rounded)
        return shaken.view(value.dtype)

    def needs_step(self, program: Program, instruction: Instruction) -> bool:
        is_fma = instruction.opcode == op.ExtInst and program.declared.module.extended_name(instruction) == "Fma"
        is_sum = is_fma or instruction.opcode in _SUMS + _REDUCTIONS
        return is_sum and program.form(instruction.type).dtype.kind not in "iu"

    def watch_step(self, program: Program, instruction: Instruction, step: Step | None) -> Step | None:
        if step is None or not self.needs_step(program, instruction):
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
class Difference:
    site: Site
    buffer: int
    offset: int
    values: tuple[str, str]
    count: int


class Changes(NamedTuple):
    """Where two runs have left different scalars in a buffer."""

    buffer: int
    offsets: Array  # in bytes
    ours: Array
    theirs: Array

    def only(self, chosen: Array) -> Changes:
        return Changes(self.buffer, self.offsets[chosen], self.ours[chosen], self.theirs[chosen])


class NoiseLevels:
    """For each store, the most that a noisy run has changed one of its results."""

    def __init__(self) -> None:
        self.levels: dict[int, float] = {}  # by the instruction's identity

    def measure(self, output: Output, noisy: Memory) -> None:
        for site, changes in _by_site(output, _changes([output], noisy)):
            key, distance = id(site.instruction), _distance(changes.ours, changes.theirs)
            self.levels[key] = max(self.levels.get(key, 0.0), float(distance.max()))


def _changes(outputs: list[Output], theirs: Memory, allowed: float = 0.0) -> list[Changes]:
    """From the first of the outputs, as each type of scalar that any of them has stored.

    It leaves out most floats that differ by less than the `allowed` fraction.
    """
    ours, found = outputs[0].memory, []
    stored = [(buffer, _scalar_dtype(site.dtype)) for each in outputs for site, buffer in each.stores]
    for buffer, dtype in dict.fromkeys(stored):
        steps = int(allowed / float(np.finfo(dtype).eps)) if dtype in (np.float16, np.float32) else 0
        size, parts = dtype.itemsize, []
        a, b = (scalars(memory, buffer, UNSIGNED[size]) for memory in (ours, theirs))
        for low, high in matched(ours, theirs, buffer):
            for start in range(low, high, CHUNK_BYTES):
                chunk = slice(start // size, min(start + CHUNK_BYTES, high) // size)
                distances = a[chunk] - b[chunk]
                distances += a.dtype.type(steps)
                if distances.max() > 2 * steps:
                    parts.append(np.flatnonzero(distances > 2 * steps) + chunk.start)
        if parts:
            places = np.concatenate(parts)
            found.append(Changes(buffer, places * size, a[places].view(dtype), b[places].view(dtype)))
    return found


def _by_site(output: Output, found: list[Changes]) -> list[tuple[Site, Changes]]:
    """With the stores that have written there last, in the order in which those first ran."""
    parts = []
    for changes in found:
        writers = output.writers(changes.buffer)[changes.offsets]
        for number in np.flatnonzero(np.bincount(writers)).tolist():
            site = output.sites[number]
            if site is not None and _scalar_dtype(site.dtype) == changes.ours.dtype:
                parts.append((number, site, changes.only(writers == number)))
    return [(site, changes) for _, site, changes in sorted(parts, key=lambda part: part[0])]


class Comparison:
    def __init__(self, one: Output, other: Output, step: float) -> None:
        self.allowed = max(ROUNDING_STEPS * step, NEGLIGIBLE)
        found = _changes([one, other], other.memory, self.allowed)
        left_alone = [each.only(one.writers(each.buffer)[each.offsets] == 0) for each in found]
        self.changes = _by_site(one, found) + _by_site(other, [each for each in left_alone if len(each.offsets)])

    def differences(self, noise: NoiseLevels) -> Iterator[Difference]:
        """One for each store whose results differ by more than rounding and the order of atomics explain."""
        for site, (buffer, offsets, a, b) in self.changes:
            level = noise.levels.get(id(site.instruction))
            if a.dtype.kind in "iu":
                beyond = np.full(len(a), level is None)
            else:
                size = np.fmin(np.maximum(abs(a.astype(np.float64)), abs(b.astype(np.float64))), LARGEST)
                beyond = _distance(a, b) > NOISE_MARGIN * (level or 0.0) + self.allowed * size
            if beyond.any():
                at = int(beyond.argmax())
                yield Difference(site, buffer, int(offsets[at]), (shown(a[at]), shown(b[at])), int(beyond.sum()))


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
