"""The names of the warnings, for `-Wno-NAME`."""

from glslcoop.hints import Final

WARNING_NAMES: Final = frozenset(["attribute", "extension", "writeonly"])
