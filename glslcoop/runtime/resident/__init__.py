"""Devices, and the kernels that stay on them between calls."""

from glslcoop.runtime.resident.device import Device, DeviceChoice, open_device, opened

__all__ = ["Device", "DeviceChoice", "open_device", "opened"]
