"""The executor as a back end. Nothing is queued here: a call has finished when it returns."""

from __future__ import annotations

import time
from dataclasses import replace

import numpy as np

from glslcoop.diagnostics.messages import Diagnostic
from glslcoop.runtime.backend import Backend, Call, Executable, Groups, Operand, Storage
from glslcoop.runtime.errors import RunError
from glslcoop.runtime.executor import execute
from glslcoop.runtime.host.specialized import Arguments, Specialized, module_errors
from glslcoop.runtime.launch import Bytes, Launch, Reference
from glslcoop.runtime.sanitizer import checked_run

SUBGROUP_SIZE = 32


class CpuStorage(Storage):
    def __init__(self, size: int) -> None:
        self.size = size
        try:
            self.data: Bytes = np.zeros(size, np.uint8)
        except (MemoryError, ValueError):
            raise RunError(f"the host is out of memory: it cannot allocate {size:,} bytes") from None

    def write(self, data: Bytes) -> None:
        self.data[:] = data

    def clear(self) -> None:
        self.data[:] = 0

    def read(self, into: Bytes) -> None:
        into[:] = self.data

    def release(self) -> None:
        self.data = np.empty(0, np.uint8)  # a kernel may remember this object for a long time


def _bytes_of(operand: Operand) -> Bytes:
    if isinstance(operand, CpuStorage):
        return operand.data
    assert isinstance(operand, np.ndarray)
    return operand


def launch_of(shader: Specialized, arguments: Arguments) -> Launch:
    return Launch(
        binary=shader.described,
        module=shader.module,
        reflection=shader.reflection,
        groups=arguments.groups,
        spec=shader.constants,
        buffers={key: list(map(_bytes_of, operands)) for key, operands in arguments.buffers.items()},
        push=arguments.push,
        references=[Reference(p.name, _bytes_of(p.target), p.holder, p.offset) for p in arguments.pointers],
        subgroup_size=shader.subgroup_size or SUBGROUP_SIZE,
        step_limit=int(shader.settings.step_limit),
        warnings=arguments.warnings,
    )


class CpuCall(Call):
    def __init__(self, shader: Specialized, arguments: Arguments) -> None:
        self.shader = shader
        self.arguments = arguments

    def dispatch(self, groups: Groups, push: bytes) -> list[Diagnostic]:
        return self._execute(replace(self.arguments, groups=groups, push=np.frombuffer(push, np.uint8)))

    def run(self, timed: bool) -> tuple[None, list[Diagnostic]]:
        return None, self._execute(self.arguments)

    def _execute(self, arguments: Arguments) -> list[Diagnostic]:
        launch, settings = launch_of(self.shader, arguments), self.shader.settings
        with module_errors():
            if settings.checks:
                return checked_run(launch, settings.strict)
            execute(launch)
        return []

    def time(self, count: int) -> float:
        launch = launch_of(self.shader, self.arguments)
        given = [each for operands in self.arguments.buffers.values() for each in operands]
        given += [each.target for each in self.arguments.pointers]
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
    def __init__(self, shader: Specialized) -> None:
        self.shader = shader

    def bind(self, arguments: Arguments) -> Call:
        return CpuCall(self.shader, arguments)


class CpuBackend(Backend):
    def __init__(self) -> None:
        super().__init__("cpu", None)

    def allocate(self, size: int) -> Storage:
        return CpuStorage(size)

    def load(self, shader: Specialized) -> Executable:
        return CpuExecutable(shader)
