"""Arrays that stay on a device, and the host arrays that fill them."""

from __future__ import annotations

import math
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike, NDArray

from glslcoop.runtime.backend import Backend, Storage
from glslcoop.runtime.errors import RunError
from glslcoop.runtime.launch import Bytes


class DeviceArray:
    """A C-contiguous array in a device's memory, from `Device.array` or `Device.zeros`.

    Its memory is freed by `close`, with its device, or when nothing refers to it any more.
    """

    _storage: Storage | None = None  # None once it is closed

    def __init__(self, backend: Backend, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        if dtype.hasobject or not dtype.isnative:
            raise RunError(f"an array on a device holds numbers in this machine's byte order, not `{dtype}`")
        self._backend = backend
        self._shape = shape
        self._dtype = dtype
        with backend.lock:
            backend.require_open()
            self._storage = backend.allocate(self.nbytes)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def size(self) -> int:
        return math.prod(self._shape)

    @property
    def nbytes(self) -> int:
        return self.size * self._dtype.itemsize

    def __len__(self) -> int:
        if not self._shape:
            raise TypeError("an array of no dimensions has no length")
        return self._shape[0]

    def write(self, values: object) -> None:
        """Replace the contents, after the calls queued so far: by an array of this shape and type, or by one number."""
        host = host_values(values)
        if not hasattr(values, "shape") and not is_foreign(values) or host.ndim == 0:  # numbers have no type to keep
            given, host = host, host_values(values, self._dtype)
            if self._dtype.kind in "iu" and not np.array_equal(host, given):
                raise RunError(f"an array of {self._dtype} cannot hold these numbers")
        if host.dtype != self._dtype or host.shape not in (self._shape, ()):
            raise RunError(
                f"cannot write {host.dtype} of shape {host.shape} to an array of {self._dtype} of shape {self._shape}"
            )
        with self._backend.lock:
            storage = storage_of(self, self._backend)
            if host.ndim == 0 and not any(host.tobytes()):
                storage.clear()
            else:
                storage.write(flat_bytes(np.ascontiguousarray(np.broadcast_to(host, self._shape))))

    def numpy(self) -> NDArray[Any]:
        """A copy of the contents, once the calls queued so far have finished."""
        with self._backend.lock:
            storage = storage_of(self, self._backend)
            copy = np.empty(self._shape, self._dtype)
            storage.read(flat_bytes(copy))
        return copy

    def close(self) -> None:
        """Free the memory. Calls that are already queued still see it."""
        with self._backend.lock:
            self._release()
            self._backend.collect()

    def _release(self) -> None:
        storage, self._storage = self._storage, None
        if storage:
            storage.release()

    __del__ = _release

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("an array on a device cannot be read without a copy")
        return np.asarray(self.numpy(), dtype)

    def __reduce__(self) -> NoReturn:
        raise TypeError("an array on a device cannot be copied or pickled; its `numpy()` can")

    def __repr__(self) -> str:
        return f"<glslcoop.DeviceArray {self._dtype} {self._shape} on {self._backend.name!r}>"


def storage_of(array: DeviceArray, backend: Backend | None, name: str = "the array") -> Storage:
    """The array's memory, if it is still there and belongs to `backend`."""
    array._backend.require_open()
    if array._backend is not backend:
        raise RunError(
            f"{name} belongs to another device (`{array._backend.name}`): "
            "only kernels from the same call of `open_device` can use it"
        )
    if array._storage is None:
        raise RunError(f"{name} is closed")
    return array._storage


def flat_bytes(array: NDArray[Any]) -> Bytes:
    return np.asarray(array).reshape(-1).view(np.uint8)


def is_foreign(value: object) -> bool:
    """Whether it is another library's array, such as a PyTorch tensor."""
    return hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray)


def from_dlpack(value: Any, name: str) -> NDArray[Any]:
    """A view of the same memory."""
    try:
        return np.from_dlpack(value)
    except (BufferError, RuntimeError, TypeError) as error:
        raise RunError(f"NumPy cannot take {name}, a `{type(value).__name__}`, through DLPack: {error}") from None


def host_values(values: object, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """Any array, number or nested sequence as a NumPy array."""
    if is_foreign(values):
        values = from_dlpack(values, "the array")
    try:
        host = np.asarray(values, dtype)
    except (OverflowError, TypeError, ValueError) as error:
        raise RunError(f"cannot make an array of this `{type(values).__name__}`: {error}") from None
    if host.dtype.kind in "OSU":
        raise RunError(f"an array must hold numbers, and this `{type(values).__name__}` does not")
    return host
