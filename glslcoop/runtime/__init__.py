"""Running a module: on the NumPy executor or on a Vulkan driver."""
