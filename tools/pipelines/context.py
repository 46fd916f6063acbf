"""A device with the extensions of every stage."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glslcoop.runtime.vulkan import structures
from glslcoop.runtime.vulkan.api import ffi, vk
from glslcoop.runtime.vulkan.buffers import FOR_KERNELS, Memory, Region
from glslcoop.runtime.vulkan.device import KERNEL_EXTENSIONS, LogicalDevice
from glslcoop.runtime.vulkan.instance import choose_adapter
from glslcoop.runtime.vulkan.pipeline import stage_of
from glslcoop.runtime.vulkan.stream import Stream

Array = NDArray[Any]
Members = dict[str, Any]

STAGE_EXTENSIONS = {"VK_EXT_mesh_shader", "VK_KHR_ray_query", "VK_KHR_ray_tracing_pipeline"}
# The package has no values for the bits of extensions.
STAGE_BITS = {
    suffix: 1 << bit
    for bit, suffix in enumerate("vert tesc tese geom frag comp task mesh rgen rahit rchit rmiss rint rcall".split())
}
USAGES = {"VK_KHR_acceleration_structure": 0x80000 | 0x100000, "VK_KHR_ray_tracing_pipeline": 0x400}


class Context:
    """An open device. All that is made within `job()` lives until that ends."""

    def __init__(self, device: str, cleanup: ExitStack) -> None:
        self.adapter = choose_adapter(device)
        self.device = LogicalDevice(self.adapter, KERNEL_EXTENSIONS | STAGE_EXTENSIONS)
        cleanup.callback(self.device.destroy)
        self.stream = Stream(self.device, self.device.graphics_queue or self.device.compute_queue, cleanup)
        usage = FOR_KERNELS | vk.VK_BUFFER_USAGE_VERTEX_BUFFER_BIT
        usage |= sum(bits for extension, bits in USAGES.items() if extension in self.device.extensions)
        self.memory = Memory(self.stream, usage)
        cleanup.callback(self.memory.close)
        cleanup.callback(self.stream.close)
        self.cleanup = ExitStack()
        self._alive: list[Any] = []

    @contextmanager
    def job(self) -> Iterator[None]:
        with self.cleanup:
            try:
                yield
            finally:
                self.stream.wait()
                self._alive.clear()

    def call(self, name: str, *arguments: Any) -> Any:
        return structures.call(self.device, name, *arguments)

    def create(self, kind: str, **members: Any) -> Any:
        handle = ffi.new(f"Vk{kind}*")
        self.call(f"Create{kind}", self.device.handle, members, None, handle)
        self.cleanup.callback(self.call, f"Destroy{kind}", self.device.handle, handle[0], None)
        return handle[0]

    def structure(self, name: str, **members: Any) -> Any:
        """One that a call is to fill in."""
        return structures.convert(None, structures.Chained(name, members), self._alive)

    def stage(self, suffix: str, spirv: bytes) -> Members:
        return stage_of(self.device, self.cleanup, STAGE_BITS[suffix], spirv)

    def allocate(self, size: int) -> Region:
        region = self.memory.allocate(size)
        self.cleanup.callback(self.memory.free, region)
        return region

    def upload(self, array: Array) -> Region:
        region = self.allocate(array.nbytes)
        self.memory.write(region, np.frombuffer(array.tobytes(), np.uint8))
        return region

    def download(self, region: Region, array: Array) -> None:
        self.memory.read(region, np.frombuffer(array.data, np.uint8))
