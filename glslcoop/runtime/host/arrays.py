"""Arrays that stay on a device, and the host arrays that fill them."""

from __future__ import annotations

import math
import sys
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike, NDArray

from glslcoop.runtime.backend import Backend, Storage
from glslcoop.runtime.errors import RunError
from glslcoop.runtime.launch import Bytes
from glslcoop.runtime.launch.scalars import SMALL_FLOATS


class DeviceArray:
    """A C-contiguous array in a device's memory, from `Device.array` or `Device.zeros`.

    Its memory is freed by `close`, with its device, or when nothing refers to it any more. A slice, `reshape` and
    `view` give arrays that share it.
    """

    _storage: Storage | None = None  # None once it is closed
    _identity: object = None  # equal for arrays that a kernel cannot tell apart; None once it is closed

    def __init__(self, backend: Backend, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        _require_numbers(dtype)
        self._backend = backend
        self._shape = shape
        self._dtype = dtype
        with backend.lock:
            backend.require_open()
            self._storage = self._identity = backend.allocate(self.nbytes)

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

    @property
    def address(self) -> int:
        """Where kernels of its device find it: a buffer reference, which may be stored anywhere."""
        with self._backend.lock:
            return storage_of(self, self._backend).address()

    def __getitem__(self, index: object) -> DeviceArray:
        """A part that lies in one piece, such as `a[2]`, `a[16:32]` or `a[1, 8:]`."""
        indices = index if isinstance(index, tuple) else (index,)
        if not all(isinstance(each, int | np.integer | slice) or each is Ellipsis for each in indices):
            raise RunError(f"an array on a device is indexed by whole numbers and slices, not by {index!r}")
        # NumPy works out the shape, on an array of this layout that has no memory and is never read.
        strides = [math.prod(self._shape[axis + 1 :]) for axis in range(self.ndim)]
        whole = np.lib.stride_tricks.as_strided(np.empty(0, np.uint8), self._shape, strides)
        part = whole[indices if Ellipsis in indices else (*indices, ...)]
        if not part.flags.c_contiguous:
            raise RunError(f"the part {index!r} of an array on a device does not lie in one piece")
        start = part.ctypes.data - whole.ctypes.data if part.size else 0
        return _Part(self, start * self._dtype.itemsize, part.shape, self._dtype)

    def reshape(self, *shape: Any) -> DeviceArray:
        """The same memory in another shape."""
        return _Part(self, 0, np.broadcast_to(np.uint8(), self._shape).reshape(*shape).shape, self._dtype)

    def view(self, dtype: DTypeLike) -> DeviceArray:
        """The same bytes as another type. The last axis changes its length to suit."""
        other, shape = np.dtype(dtype), self._shape
        if other.itemsize != self._dtype.itemsize:
            row = shape[-1] * self._dtype.itemsize if shape else 0
            if not row or not other.itemsize or row % other.itemsize:
                raise RunError(f"an array of {self._dtype} of shape {shape} cannot be seen as `{other}`")
            shape = (*shape[:-1], row // other.itemsize)
        return _Part(self, 0, shape, other)

    def write(self, values: object) -> None:
        """Replace the contents, after the calls queued so far: by an array of this shape and type, or by one number."""
        host = host_values(values)
        if host.ndim == 0 or not (hasattr(values, "shape") or is_foreign(values)):  # numbers have no type to keep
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
        storage, self._storage, self._identity = self._storage, None, None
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


class _Part(DeviceArray):
    """Some of another array's memory, which it keeps alive. Closing it leaves that array open."""

    _offset: int

    def __init__(self, base: DeviceArray, offset: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self._base: DeviceArray | None = None
        _require_numbers(dtype)
        storage_of(base, base._backend)
        if isinstance(base, _Part) and base._base is not None:
            offset += base._offset
            base = base._base
        self._backend, self._shape, self._dtype = base._backend, shape, dtype
        self._base = base
        self._offset = offset

    @property
    def _storage(self) -> Storage | None:  # type: ignore[override]
        whole = None if self._base is None else self._base._storage
        return whole and whole.part(self._offset, self.nbytes)

    @property
    def _identity(self) -> object:  # type: ignore[override]
        whole = None if self._base is None else self._base._identity
        return whole and (whole, self._offset, self._shape, self._dtype)

    def _release(self) -> None:
        self._base = None

    __del__ = _release


def _require_numbers(dtype: np.dtype[Any]) -> None:
    if dtype.hasobject or not dtype.isnative:
        raise RunError(f"an array on a device holds numbers in this machine's byte order, not `{dtype}`")


def storage_of(array: DeviceArray, backend: Backend | None, name: str = "the array") -> Storage:
    """The array's memory, if it is still there and belongs to `backend`."""
    array._backend.require_open()
    if array._backend is not backend:
        raise RunError(
            f"{name} belongs to another device (`{array._backend.name}`): "
            "only kernels from the same call of `open_device` can use it"
        )
    if (storage := array._storage) is None:
        raise RunError(f"{name} is closed")
    return storage


def flat_bytes(array: NDArray[Any]) -> Bytes:
    return np.asarray(array).reshape(-1).view(np.uint8)


def is_foreign(value: object) -> bool:
    """Whether it is another library's array, such as a PyTorch tensor."""
    return hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray)


def _shared_view(value: Any) -> NDArray[Any]:
    """NumPy 1 makes all that comes through DLPack read-only. The array's own view knows if it can be written."""
    view = np.from_dlpack(value)
    if view.flags.writeable or not hasattr(value, "__array__"):
        return view
    own = np.asarray(value)
    return own if np.may_share_memory(own, view) else view


def from_dlpack(value: Any, name: str) -> NDArray[Any]:
    """A view of the same memory."""
    library, _, type_name = str(getattr(value, "dtype", "")).partition(".")
    try:
        if library == "torch" and type_name in SMALL_FLOATS.values():  # NumPy takes these only as integers
            import ml_dtypes

            dtype = np.dtype(getattr(ml_dtypes, type_name))
            integer = getattr(sys.modules[library], f"int{8 * dtype.itemsize}")
            return np.asarray(_shared_view(value.view(integer)).view(dtype))
        return _shared_view(value)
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
