"""The first Python that `entry.c` runs. The interpreter may be the program's own, which need not know of glslcoop."""

from __future__ import annotations

import importlib.util
import sys


def start(library: str, package: str, path: list[str], version: tuple[int, int]) -> None:
    if sys.version_info[:2] == version:  # another version could not load our NumPy, and must have its own
        sys.path += [folder for folder in path if folder not in sys.path]
    if "glslcoop" not in sys.modules and (spec := importlib.util.spec_from_file_location("glslcoop", package)):
        assert spec.loader is not None
        sys.modules["glslcoop"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["glslcoop"])
    try:
        from glslcoop.emulator.loader import attach
    except ImportError as error:
        own = "{}.{}".format(*sys.version_info)
        advice = "it needs Python 3.11 or later, with `numpy` and `ml_dtypes`"
        print(f"glslcoop: the emulator cannot start in the program's Python {own} ({error}): {advice}", file=sys.stderr)
    else:
        attach(library)
