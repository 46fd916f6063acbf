"""The executor as a back end. Nothing is queued here: a call has finished when it returns."""

from __future__ import annotations

import itertools
import time
from dataclasses import replace

import numpy as np

from glslcoop.diagnostics.messages import Diagnostic
from glslcoop.runtime.backend import Backend, Call, Executable, Groups, Operand, Storage
from glslcoop.runtime.errors import RunError
from glslcoop.runtime.executor import execute
from glslcoop.runtime.host.specialized import Arguments, Specialized, module_errors
from glslcoop.runtime.launch import Allocation, Bytes, Launch, Reference
from glslcoop.runtime.launch.value import ALLOCATION_BITS, ALLOCATION_NUMBERS
from glslcoop.runtime.sanitizer import checked_run

SUBGROUP_SIZE = 32


class CpuStorage(Storage):
    def __init__(self, data: Bytes, addresses: Addresses, whole: CpuStorage | None = None, offset: int = 0) -> None:
        self.data = data
        self.size = data.size
        self._addresses = addresses
        self._whole = whole  # of which this is a part
        self._offset = offset

    def write(self, data: Bytes) -> None:
        self.data[:] = data

    def clear(self) -> None:
        self.data[:] = 0

    def read(self, into: Bytes) -> None:
        into[:] = self.data

    def part(self, offset: int, size: int) -> Storage:
        return CpuStorage(self.data[offset : offset + size], self._addresses, self, offset)

    def address(self) -> int:
        if self._whole:
            return self._whole.address() + self._offset
        return self._addresses.of(self)

    def release(self) -> None:
        self._addresses.allocations.pop(self, None)
        self.data = self.data[:0].copy()  # a kernel may remember this object for a long time


class Addresses:
    """Of the resident arrays that have been asked for one. Each is used again as late as can be."""

    def __init__(self) -> None:
        self.allocations: dict[CpuStorage, Allocation] = {}
        self._numbers = itertools.cycle(ALLOCATION_NUMBERS)

    def of(self, storage: CpuStorage) -> int:
        if storage not in self.allocations:
            taken = {each.address for each in list(self.allocations.values())}
            if len(taken) == len(ALLOCATION_NUMBERS):
                raise RunError(f"the CPU executor has addresses for at most {len(taken):,} arrays")
            address = next(each for number in self._numbers if (each := number << ALLOCATION_BITS) not in taken)
            self.allocations[storage] = Allocation(f"the array at {address:#x}", address, storage.data)
        return self.allocations[storage].address


def _bytes_of(operand: Operand) -> Bytes:
    if isinstance(operand, CpuStorage):
        return operand.data
    assert isinstance(operand, np.ndarray)
    return operand


def launch_of(shader: Specialized, arguments: Arguments, backend: Backend | None = None) -> Launch:
    """`backend` is that of the resident arrays."""
    resources, allocations = arguments.resources, []
    if isinstance(backend, CpuBackend) and shader.uses_addresses:
        allocations = list(backend.addresses.allocations.values())
    return Launch(
        binary=shader.described,
        module=shader.module,
        declared=shader.declared,
        reflection=shader.reflection,
        groups=arguments.groups,
        spec=shader.constants,
        buffers={key: list(map(_bytes_of, operands)) for key, operands in resources.buffers.items()},
        images={
            key: [replace(view, levels=tuple(map(_bytes_of, levels))) for view, levels in images]
            for key, images in resources.images.items()
        },
        samplers={key: list(samplers) for key, samplers in resources.samplers.items()},
        push=arguments.push,
        references=[Reference(p.name, _bytes_of(p.target), p.holder, p.offset) for p in arguments.pointers],
        allocations=allocations,
        subgroup_size=shader.subgroup_size or SUBGROUP_SIZE,
        step_limit=int(shader.settings.step_limit),
        robust=shader.settings.robust,
        pixels=shader.settings.pixels,
        warnings=arguments.warnings,
        shadows=arguments.shadows,
    )


class CpuCall(Call):
    def __init__(self, shader: Specialized, arguments: Arguments, backend: Backend) -> None:
        self.shader = shader
        self.backend = backend
        self.arguments = arguments

    def dispatch(self, groups: Groups, push: bytes) -> list[Diagnostic]:
        return self._execute(replace(self.arguments, groups=groups, push=np.frombuffer(push, np.uint8)))

    def run(self, timed: bool) -> tuple[None, list[Diagnostic]]:
        return None, self._execute(self.arguments)

    def _execute(self, arguments: Arguments) -> list[Diagnostic]:
        launch, settings = launch_of(self.shader, arguments, self.backend), self.shader.settings
        with module_errors():
            if settings.checks:
                return checked_run(launch, settings.strict, settings.outputs)
            execute(launch)
        return []

    def time(self, count: int) -> float:
        launch = launch_of(self.shader, self.arguments, self.backend)
        given = self.arguments.operands()
        saved = [(each, each.copy()) for each in given if isinstance(each, np.ndarray) and each.flags.writeable]
        start = time.perf_counter()
        try:
            with module_errors():
                for _ in range(count):
                    execute(launch)
            return time.perf_counter() - start
        finally:
            for array, before in saved:
                array[:] = before


class CpuExecutable(Executable):
    def __init__(self, shader: Specialized, backend: Backend) -> None:
        self.shader = shader
        self.backend = backend

    def bind(self, arguments: Arguments) -> Call:
        return CpuCall(self.shader, arguments, self.backend)


class CpuBackend(Backend):
    def __init__(self) -> None:
        super().__init__("cpu", None)
        self.addresses = Addresses()

    def allocate(self, size: int) -> Storage:
        try:
            return CpuStorage(np.zeros(size, np.uint8), self.addresses)
        except (MemoryError, ValueError):
            raise RunError(f"the host is out of memory: it cannot allocate {size:,} bytes") from None

    def load(self, shader: Specialized) -> Executable:
        return CpuExecutable(shader, self)
