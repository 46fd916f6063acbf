"""Runs graphics and ray-tracing pipelines once, for tests and tools. The product has no rasteriser.

Importing a submodule raises `RunError` without the `vulkan` package.
"""
