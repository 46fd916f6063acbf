"""`open_device`: a device that keeps arrays and kernels between calls."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from glslcoop.runtime.backend import Backend
from glslcoop.runtime.errors import RunError
from glslcoop.runtime.host.arrays import DeviceArray, host_values
from glslcoop.runtime.host.specialized import STEP_LIMIT, Settings, Specialized, lowered_for
from glslcoop.runtime.resident.kernels import Kernel

if TYPE_CHECKING:
    from glslcoop.api import Shader
    from glslcoop.devices.profile import DeviceProfile

DeviceChoice: TypeAlias = "str | int | DeviceProfile"
Layout: TypeAlias = Literal["inferencing", "training"]


def open_device(device: DeviceChoice = "cpu") -> Device:
    """Open `cpu`, the NumPy executor; `vulkan`, the first of `list_devices()`; or another of that list, by its
    profile, its index or a part of its name."""
    if isinstance(device, str) and device == "cpu":
        from glslcoop.runtime.cpu import CpuBackend

        return Device(CpuBackend())
    from glslcoop.runtime.vulkan.backend import VulkanBackend
    from glslcoop.runtime.vulkan.instance import choose_adapter

    return Device(VulkanBackend(choose_adapter(device)))


class Device:
    """From `open_device`. Its work is done in the order of the calls. Closing it frees its arrays and kernels."""

    def __init__(self, backend: Backend) -> None:
        if not isinstance(backend, Backend):
            raise RunError(f"a `Device` comes from `open_device`, as in `glslcoop.open_device({backend!r})`")
        self._backend = backend

    @property
    def name(self) -> str:
        return self._backend.name

    @property
    def profile(self) -> DeviceProfile | None:
        """None for the executor, which has every feature and shape."""
        return self._backend.profile

    def array(self, values: object, dtype: DTypeLike | None = None) -> DeviceArray:
        """A copy on the device of a NumPy array, of anything that NumPy takes through DLPack, or of a sequence."""
        host = host_values(values, dtype)
        array = DeviceArray(self._backend, host.shape, host.dtype)
        array.write(host)
        return array

    def zeros(self, shape: int | Sequence[int], dtype: DTypeLike = np.float32) -> DeviceArray:
        """An array that is made and cleared on the device."""
        sides = tuple(shape) if isinstance(shape, Iterable) else (shape,)
        if not all(isinstance(side, int | np.integer) and side >= 0 for side in sides):
            raise RunError(f"`shape` must be whole numbers that are not negative, not {shape!r}")
        array = DeviceArray(self._backend, tuple(map(int, sides)), np.dtype(dtype))
        array.write(np.zeros((), dtype))
        return array

    def kernel(
        self,
        shader: Shader | bytes,
        *,
        spec: Mapping[Any, Any] | None = None,
        subgroup_size: int | None = None,
        step_limit: int = STEP_LIMIT,
        checks: bool = True,
        strict: bool = False,
        lower: bool = False,
        robust: bool = False,
        outputs: Iterable[Any] = (),
    ) -> Kernel:
        """Check a compute shader against the device and build its pipeline. The arguments are those of `run`."""
        settings = Settings(
            spec=spec,
            subgroup_size=subgroup_size,
            step_limit=step_limit,
            checks=checks,
            strict=strict,
            robust=robust,
            outputs=outputs,
        )
        if lower and self.profile:
            shader = lowered_for(self.profile, shader, settings)
        return load_kernel(self, shader, settings)

    def to_optimal(
        self, matrix: object, *, layout: Layout = "inferencing", dtype: DTypeLike | None = None
    ) -> NDArray[np.uint8]:
        """The bytes of a matrix (outputs × inputs) in one of this device's optimal layouts for cooperative vectors.

        dtype: the type of its elements there, by default the matrix's own.
        """
        from glslcoop.runtime.resident.matrices import to_optimal

        with self._backend.lock:
            self._backend.require_open()
            return to_optimal(self._backend, matrix, layout, dtype)

    def from_optimal(
        self, data: object, shape: Sequence[int], dtype: DTypeLike, *, layout: Layout = "inferencing"
    ) -> NDArray[Any]:
        """The matrix of this shape and type that lies at the start of an array, in an optimal layout."""
        from glslcoop.runtime.resident.matrices import from_optimal, optimal_form

        host = host_values(data)
        with self._backend.lock:
            self._backend.require_open()
            return from_optimal(self._backend, host, optimal_form(shape, dtype, layout))

    def wait(self) -> None:
        """Return when all queued calls have finished."""
        with self._backend.lock:
            self._backend.require_open()
            self._backend.wait()

    def close(self) -> None:
        with self._backend.lock:
            self._backend.close()

    def __enter__(self) -> Device:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<glslcoop.Device {self.name!r}{', closed' if self._backend.closed else ''}>"


def load_kernel(device: Device, shader: Shader | bytes, settings: Settings) -> Kernel:
    return Kernel(device._backend, Specialized(shader, settings))


@contextmanager
def opened(device: Device | DeviceChoice) -> Iterator[Device]:
    """The caller's own device stays open afterwards."""
    if isinstance(device, Device):
        yield device
    else:
        with open_device(device) as new:
            yield new
