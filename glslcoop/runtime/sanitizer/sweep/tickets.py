"""What a kernel does with the results of its atomics, which come in any order.

An append list holds the same elements on every device, but in another order. The counter of a work queue ends past the
last job by as many as there are workers. Neither is a difference between devices.
"""

from __future__ import annotations

import numpy as np

from glslcoop.runtime.executor.arena import Memory
from glslcoop.runtime.executor.program import Program
from glslcoop.runtime.sanitizer.sites import Site
from glslcoop.runtime.sanitizer.sweep.written import Output, matched, scalars
from glslcoop.spec import op

_COUNTING = (op.AtomicIAdd, op.AtomicISub, op.AtomicIIncrement, op.AtomicIDecrement)


class Tickets:
    def __init__(self, program: Program) -> None:
        self.are_used = False
        self.dependent: set[int] = set()  # the values that are computed from them
        self.queues: set[int] = set()  # the results of the counters that decide a branch
        code = program.declared.code
        if atomics := [each for each in code if each.name.startswith("Atomic") and each.result]:
            dependences = program.dependences
            self.dependent = dependences.descendants(each.result for each in atomics)
            self.queues = {each.result for each in atomics if each.opcode in _COUNTING} & dependences.deciding(code)
            self.are_used = any(each.result in program.used for each in atomics)

    def is_queue(self, site: Site) -> bool:
        return site.instruction.result in self.queues

    def appends(self, site: Site) -> bool:
        """Whether the place that it stores to depends on a ticket."""
        operands = (each.value for each in site.instruction.operands if each.kind == "IdRef")
        return site.atomic is None and any(id in self.dependent for id in operands if id not in site.stored)

    def sort_lists(self, output: Output, memory: Memory) -> None:
        """Sorts, in the memory of any run, the scalars at the places to which each store of that run has appended."""
        for site, buffer in output.stores:
            if self.appends(site):
                matched(output.memory, memory, buffer)
                dtype = np.dtype(np.uint8) if site.dtype.names else site.dtype
                data, places = scalars(memory, buffer, dtype), output.places_of(site, buffer, dtype.itemsize)
                keys = data[places] if dtype.kind in "iub" else data[places].astype(np.float64)
                data[places] = data[places[np.argsort(keys)]]
