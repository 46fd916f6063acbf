"""What every compilation needs of `os` and `importlib`. Importing those would add a fifteenth to a stand-in's time.

`calls` has the system calls of `os` and their flags. What is seldom needed comes from an `import os` where it is used.
The runtime of the compiled build takes `dirname` and the names from `importlib`: see `imports.h`.
"""

import sys
from _frozen_importlib import ModuleSpec, _DeadlockError, _get_module_lock  # type: ignore[attr-defined]
from _frozen_importlib_external import ExtensionFileLoader

if sys.platform == "win32":
    import os as calls
    from os.path import basename, dirname, isabs, join, splitdrive, splitext
else:
    import posix as calls

    def isabs(path: str) -> bool:
        return path.startswith("/")

    def join(folder: str, name: str) -> str:
        if isabs(name) or not folder:
            return name
        return folder + name if folder.endswith("/") else f"{folder}/{name}"

    def basename(path: str) -> str:
        return path[path.rfind("/") + 1 :]

    def dirname(path: str) -> str:
        folder = path[: path.rfind("/") + 1]
        return folder.rstrip("/") or folder

    def splitdrive(path: str) -> tuple[str, str]:
        return "", path

    def splitext(path: str) -> tuple[str, str]:
        dot = path.rfind(".") if "." in basename(path).lstrip(".") else len(path)
        return path[:dot], path[dot:]


def realpath(path: str) -> str:
    import os

    return os.path.realpath(path)


__all__ = ["basename", "calls", "dirname", "isabs", "join", "realpath", "splitdrive", "splitext"]
__all__ += ["ExtensionFileLoader", "ModuleSpec", "_DeadlockError", "_get_module_lock"]
