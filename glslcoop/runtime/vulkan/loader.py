"""Importing the `vulkan` package, which asks the system for the loader only by its bare name."""

from __future__ import annotations

import importlib
import os
import sys
from pathlib import Path
from typing import Any

# Where installers put a loader that the system does not find by itself: Homebrew's three, and LunarG's.
PREFIXES = ("/opt/homebrew", "/usr/local", "/home/linuxbrew/.linuxbrew")
PREFIX_VARIABLES = ("VULKAN_SDK", "HOMEBREW_PREFIX")
FILE_NAME = "libvulkan.1.dylib" if sys.platform == "darwin" else "libvulkan.so.1"


def import_package() -> Any:
    """Raises `ImportError` without the package, and `OSError` without a loader."""
    try:
        return importlib.import_module("vulkan")
    except OSError:
        prefixes = [*filter(None, map(os.environ.get, PREFIX_VARIABLES)), *PREFIXES]
        found = [path for prefix in prefixes if (path := Path(prefix, "lib", FILE_NAME)).is_file()]
        if not found:
            raise
    return _import_with(found[0])


class _Redirected:
    """cffi's interface, which opens one library whatever it is asked for."""

    def __init__(self, ffi: Any, path: Path) -> None:
        self._ffi, self._path = ffi, path

    def dlopen(self, name: str) -> Any:
        return self._ffi.dlopen(str(self._path))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._ffi, name)


def _import_with(loader: Path) -> Any:
    """The package has no way to be told a path, but the import that failed has left its declarations behind."""
    declarations: Any = sys.modules["vulkan._vulkancache"]
    ffi = declarations.ffi
    declarations.ffi = _Redirected(ffi, loader)
    try:
        package: Any = importlib.import_module("vulkan")
    finally:
        declarations.ffi = ffi
    package.ffi = package._vulkan.ffi = ffi
    return package
