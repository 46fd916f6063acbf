"""Fragment shaders over a rectangle. `interface` turns their inputs and outputs into buffers, so that every back end
and watcher can treat them as kernels."""

from glslcoop.runtime.drawing.entry import draw

__all__ = ["draw"]
