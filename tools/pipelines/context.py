"""A device with the extensions of every stage, and Vulkan calls that take their structures as dictionaries."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glslcoop.runtime.vulkan.api import check, ffi, lib, vk
from glslcoop.runtime.vulkan.buffers import FOR_KERNELS, Memory, Region
from glslcoop.runtime.vulkan.device import KERNEL_EXTENSIONS, LogicalDevice
from glslcoop.runtime.vulkan.instance import choose_adapter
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
        """`vk<name>`. Where it takes a pointer, give a dictionary or a list."""
        address = lib.vkGetDeviceProcAddr(self.device.handle, f"vk{name}".encode())
        assert address != ffi.NULL, f"`{self.device.profile.name}` lacks vk{name}"
        function = ffi.cast(f"PFN_vk{name}", address)
        signature = ffi.typeof(function)
        result = function(*(self._convert(*pair) for pair in zip(signature.args, arguments, strict=True)))
        if signature.result == ffi.typeof("VkResult"):
            check(result, f"calling vk{name}")
        return result

    def create(self, kind: str, **members: Any) -> Any:
        handle = ffi.new(f"Vk{kind}*")
        self.call(f"Create{kind}", self.device.handle, members, None, handle)
        self.cleanup.callback(self.call, f"Destroy{kind}", self.device.handle, handle[0], None)
        return handle[0]

    def create_pipeline(self, function: str, *arguments: Any) -> Any:
        handle = ffi.new("VkPipeline*")
        self.call(function, self.device.handle, *arguments, None, handle)
        self.cleanup.callback(self.call, "DestroyPipeline", self.device.handle, handle[0], None)
        return handle[0]

    def structure(self, name: str, **members: Any) -> Any:
        """For `pNext`, whose type does not say what it points to, and for results."""
        return self._convert(ffi.typeof(f"Vk{name}*"), members)

    def stage(self, suffix: str, spirv: bytes) -> Members:
        code = np.frombuffer(spirv, np.uint32)
        module = self.create("ShaderModule", codeSize=code.nbytes, pCode=code)
        return {"stage": STAGE_BITS[suffix], "module": module, "pName": np.frombuffer(b"main\0", np.uint8)}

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

    def _convert(self, type: Any, value: Any) -> Any:
        """What cffi takes for a `type`. It fills in each `sType`, and the count that precedes a list."""
        if value is None:
            return ffi.NULL
        if isinstance(value, np.ndarray):
            self._alive.append(ffi.from_buffer(value))
            return ffi.cast(type, self._alive[-1])
        if isinstance(value, dict | list) and type.kind == "pointer":
            items = [self._convert(type.item, each) for each in (value if isinstance(value, list) else [value])]
            self._alive.append(ffi.new(ffi.getctype(type.item, "[]"), items))
            return self._alive[-1]
        if not isinstance(value, dict):
            return value
        fields = dict(type.fields)
        members = {name: self._convert(fields[name].type, each) for name, each in value.items()}
        for count, name in zip(fields, list(fields)[1:], strict=False):
            if count.endswith("Count") and isinstance(value.get(name), list):
                members[count] = len(value[name])
        if "sType" in fields:
            members.setdefault("sType", getattr(vk, type.cname.removeprefix("struct "))().sType)
        return members
