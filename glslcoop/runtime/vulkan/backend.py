"""A Vulkan device as a back end: its own stream and memory, on the adapter's shared logical device."""

from __future__ import annotations

import os
import sys
import weakref
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING

from glslcoop.devices.check import check_module
from glslcoop.diagnostics.rendering import render
from glslcoop.runtime.backend import Backend, Executable, Storage
from glslcoop.runtime.errors import RunError
from glslcoop.runtime.host.packing import listed
from glslcoop.runtime.host.specialized import Specialized, module_errors
from glslcoop.runtime.launch import Bytes
from glslcoop.runtime.vulkan.calls import VulkanExecutable
from glslcoop.runtime.vulkan.device import CORE_EXTENSIONS, Adapter
from glslcoop.runtime.vulkan.storage import Heap
from glslcoop.runtime.vulkan.stream import Stream

if TYPE_CHECKING:
    from glslcoop.runtime.resident.matrices import MatrixForm


class VulkanBackend(Backend):
    def __init__(self, adapter: Adapter) -> None:
        super().__init__(adapter.profile.name, adapter.profile)
        self._released: deque[Callable[[], object]] = deque()  # finalizers leave their work here
        with ExitStack() as cleanup:  # which runs from the last callback to the first
            self.device = adapter.acquire()
            cleanup.callback(adapter.release, self.device)
            self.stream = Stream(self.device, self.device.compute_queue, cleanup.enter_context(ExitStack()))
            self.heap = Heap(self.stream, self._released.append)
            cleanup.callback(self.heap.close)
            cleanup.callback(self.stream.close)
            self._finalize = weakref.finalize(self, cleanup.pop_all().close)
        self._finalize.atexit = False  # another thread may be using it then
        _all.add(self)

    def abandon(self) -> None:
        self.closed = True
        self._finalize.detach()

    def allocate(self, size: int) -> Storage:
        self.stream.require_device()
        self.collect()
        return self.heap.allocate(size)

    def load(self, shader: Specialized) -> Executable:
        self.stream.require_device()
        self.collect()
        self._require_support(shader)
        cleanup = self.heap.new_stack()
        try:
            return VulkanExecutable(shader, self.heap, cleanup)
        except BaseException:
            self.heap.retire(cleanup)
            raise

    def _require_support(self, shader: Specialized) -> None:
        with module_errors():
            found = check_module(shader.described, self.device.profile, shader.settings.spec)
        if errors := [render(each, False).rstrip("\n") for each in found if each.severity == "error"]:
            raise RunError("\n".join([f"the kernel cannot run on `{self.name}`:", *errors]))
        if "sparse-lookup-crash" in self.device.profile.quirks and "SparseResidency" in shader.reflection.capabilities:
            raise RunError(f"`{self.name}` crashes at a sparse lookup in an image that is not sparse; use the CPU")
        needed = self.device.profile.extensions.intersection(shader.reflection.extensions)
        if unused := sorted(needed - self.device.extensions - CORE_EXTENSIONS):
            raise RunError(f"the kernel needs {listed(unused)}, which glslcoop does not enable")

    def convert(self, data: Bytes, source: MatrixForm, target: MatrixForm) -> Bytes:
        if "cooperativeVector" not in self.device.features:
            return super().convert(data, source, target)
        from glslcoop.runtime.vulkan import conversion

        return conversion.convert(self.device, data, source, target)

    def size_of(self, form: MatrixForm) -> int:
        if "cooperativeVector" not in self.device.features:
            return super().size_of(form)
        from glslcoop.runtime.vulkan import conversion

        return conversion.size_of(self.device, form)

    def wait(self) -> None:
        self.collect()
        self.stream.wait()

    def collect(self) -> None:
        if self.closed:
            return
        while self._released:
            self._released.popleft()()
        self.stream.poll()

    def close(self) -> None:
        super().close()
        self._finalize()


def _abandon_all() -> None:
    """A forked child would wait for ever for its parent's driver threads."""
    for backend in _all:
        backend.abandon()


_all: weakref.WeakSet[VulkanBackend] = weakref.WeakSet()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_abandon_all)
