"""A launch as a plain value. Nothing here knows where one came from, or what will run it."""

from glslcoop.runtime.launch.formats import FORMATS, Format
from glslcoop.runtime.launch.images import Bytes, ImageView, Sampler
from glslcoop.runtime.launch.value import Allocation, Launch, Reference, Shadow, Touch

__all__ = ["FORMATS", "Allocation", "Bytes", "Format", "ImageView", "Launch", "Reference", "Sampler", "Shadow", "Touch"]
