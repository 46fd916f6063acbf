"""`vkConvertCooperativeVectorMatrixNV`, which is newer than the package's headers."""

from __future__ import annotations

import ctypes
from ctypes import c_int32, c_size_t, c_uint32, c_uint64, c_void_p

import numpy as np

from glslcoop.runtime.errors import RunError
from glslcoop.runtime.host.packing import listed
from glslcoop.runtime.launch import Bytes
from glslcoop.runtime.resident.matrices import DTYPES, MatrixForm
from glslcoop.runtime.vulkan.api import check, ffi, lib
from glslcoop.runtime.vulkan.device import LogicalDevice
from glslcoop.spec.cooperative import COMPONENT_VALUES, ROW_MAJOR

STRUCTURE_TYPE = 1000491004


class _Info(ctypes.Structure):
    """VkConvertCooperativeVectorMatrixInfoNV"""

    _fields_ = [
        ("sType", c_uint32),
        ("pNext", c_void_p),
        ("srcSize", c_size_t),
        ("srcData", c_uint64),
        ("pDstSize", ctypes.POINTER(c_size_t)),
        ("dstData", c_uint64),
        ("srcComponentType", c_uint32),
        ("dstComponentType", c_uint32),
        ("numRows", c_uint32),
        ("numColumns", c_uint32),
        ("srcLayout", c_uint32),
        ("srcStride", c_size_t),
        ("dstLayout", c_uint32),
        ("dstStride", c_size_t),
    ]


_Function = ctypes.CFUNCTYPE(c_int32, c_void_p, ctypes.POINTER(_Info))


def size_of(device: LogicalDevice, form: MatrixForm) -> int:
    if form.layout == ROW_MAJOR:
        return form.dense_size
    offered = {each.matrix for each in device.profile.vector_combinations} | {"f32"}
    if form.component not in offered:
        types = listed(sorted(str(DTYPES[name]) for name in offered & DTYPES.keys()))
        raise RunError(f"`{device.profile.name}` has no matrices of `{form.dtype}`; it has {types}")
    return _call(device, form.plain, form)


def convert(device: LogicalDevice, data: Bytes, source: MatrixForm, target: MatrixForm) -> Bytes:
    result = np.zeros(size_of(device, target), np.uint8)
    _call(device, source, target, data, result)
    return result


def _call(
    device: LogicalDevice, source: MatrixForm, target: MatrixForm, data: Bytes | None = None, into: Bytes | None = None
) -> int:
    """Without arrays it only gives the size of the target."""
    size = c_size_t(0 if into is None else into.size)
    info = _Info(
        sType=STRUCTURE_TYPE,
        srcSize=source.dense_size if data is None else data.size,
        srcData=0 if data is None else data.ctypes.data,
        pDstSize=ctypes.pointer(size),
        dstData=0 if into is None else into.ctypes.data,
        srcComponentType=COMPONENT_VALUES[source.component],
        dstComponentType=COMPONENT_VALUES[target.component],
        numRows=source.rows,
        numColumns=source.columns,
        srcLayout=source.layout,
        srcStride=source.columns * source.dtype.itemsize,  # an optimal layout ignores its stride
        dstLayout=target.layout,
        dstStride=target.columns * target.dtype.itemsize,
    )
    address = lib.vkGetDeviceProcAddr(device.handle, b"vkConvertCooperativeVectorMatrixNV")
    result = _Function(int(ffi.cast("uintptr_t", address)))(int(ffi.cast("uintptr_t", device.handle)), info)
    check(result, "converting a matrix")
    if result:  # VK_INCOMPLETE
        raise RunError(f"`{device.profile.name}` did not convert the matrix: it wants more room than it asked for")
    return size.value
