"""A Vulkan driver for compute that presents a device profile, and runs each dispatch through the sanitizer.

`session.py` is the side of `glslcoop emulate`: it starts the program, and collects what is found. The other modules
run inside the program, where the loader opens `entry.c`, which starts Python and `loader.py`.
"""
