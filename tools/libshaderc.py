"""libshaderc through ctypes, and its race against the glslcoop of whichever Python runs this file.

`benchmark.py` gives it the jobs as JSON on standard input, and reads the two CPU times.
"""

from __future__ import annotations

import ctypes
import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import glslcoop

# By their numbers in `shaderc_shader_kind`.
KINDS = {
    **{name: at for at, name in enumerate("vertex fragment compute geometry tesscontrol tesseval".split())},
    **{name: at for at, name in enumerate("raygen anyhit closest miss intersect callable".split(), 14)},
    "task": 26,
    "mesh": 27,
}
VULKAN = 0
TURN = 20  # jobs; taking turns evens out the machine's drift
Pointer = ctypes.c_void_p
Size = ctypes.c_size_t
Text = ctypes.c_char_p
Resolve = ctypes.CFUNCTYPE(Pointer, Pointer, Text, ctypes.c_int, Text, Size)
Release = ctypes.CFUNCTYPE(None, Pointer, Pointer)


class Job(NamedTuple):
    """A job as the libraries take it."""

    path: str  # empty for text without a file
    text: str
    stage: str
    target_env: str
    defines: dict[str, str]
    include_dirs: list[str]

    def compile(self) -> None:
        if not self.path:
            glslcoop.compile(self.text, stage=self.stage, target_env=self.target_env, auto_bind=True)
            return
        glslcoop.compile_file(
            self.path,
            stage=self.stage,
            target_env=self.target_env,
            defines=self.defines,
            include_dirs=self.include_dirs,
            auto_bind=True,
        )


class Included(ctypes.Structure):
    _fields_ = [("name", Text), ("name_length", Size), ("text", Text), ("text_length", Size), ("user", Pointer)]


class Shaderc:
    """Included files come from memory, once they have been asked for the first time."""

    def __init__(self, path: Path) -> None:
        self.library = ctypes.CDLL(str(path))
        self.compiler = self.call("compiler_initialize")
        self.included: dict[tuple[bytes, bytes], Included] = {}
        self.include_dirs: list[str] = []
        self.callbacks = Resolve(self.resolve), Release(lambda user, included: None)

    def call(self, name: str, *arguments: object, returns: type | None = Pointer) -> Pointer:
        function = getattr(self.library, f"shaderc_{name}")
        function.restype = returns
        return Pointer(function(*arguments))

    def resolve(self, user: int, name: bytes, kind: int, parent: bytes, depth: int) -> int:
        if (name, parent) not in self.included:
            folders = [os.path.dirname(parent), *map(os.fsencode, self.include_dirs)]
            path = next(filter(os.path.isfile, [os.path.join(folder, name) for folder in folders]))
            text = Path(os.fsdecode(path)).read_bytes()
            self.included[name, parent] = Included(path, len(path), text, len(text))
        return ctypes.addressof(self.included[name, parent])

    def compile(self, job: Job) -> None:
        self.call("result_release", self.start("compile_into_spv", job), returns=None)

    def preprocess(self, job: Job) -> str:
        result = self.start("compile_into_preprocessed_text", job)
        text = ctypes.string_at(
            self.call("result_get_bytes", result), self.call("result_get_length", result).value or 0
        )
        self.call("result_release", result, returns=None)
        return text.decode()

    def start(self, function: str, job: Job) -> Pointer:
        options = self.call("compile_options_initialize")
        version = 1 << 22 | int(job.target_env[-1]) << 12
        self.call("compile_options_set_target_env", options, VULKAN, version, returns=None)
        self.call("compile_options_set_auto_bind_uniforms", options, True, returns=None)
        self.call("compile_options_set_include_callbacks", options, *self.callbacks, None, returns=None)
        self.include_dirs = job.include_dirs
        for name, value in job.defines.items():
            definition = name.encode(), Size(len(name)), value.encode(), Size(len(value.encode()))
            self.call("compile_options_add_macro_definition", options, *definition, returns=None)
        text, path = job.text.encode(), os.fsencode(job.path or "text")
        result = self.call(function, self.compiler, text, Size(len(text)), KINDS[job.stage], path, b"main", options)
        if self.call("result_get_compilation_status", result, returns=ctypes.c_int).value:
            sys.exit(f"libshaderc failed: {ctypes.string_at(self.call('result_get_error_message', result)).decode()}")
        self.call("compile_options_release", options, returns=None)
        return result


def cpu_time(compile: Callable[[Job], None], jobs: list[Job]) -> float:
    start = time.process_time()
    for job in jobs:
        compile(job)
    return time.process_time() - start


def race(shaderc: Shaderc, warm_up: list[Job], jobs: list[Job]) -> tuple[float, float]:
    """Our seconds and theirs, with each job compiled once."""
    cpu_time(shaderc.compile, warm_up)
    cpu_time(Job.compile, warm_up)
    ours = theirs = 0.0
    for start in range(0, len(jobs), TURN):
        theirs += cpu_time(shaderc.compile, jobs[start : start + TURN])
        ours += cpu_time(Job.compile, jobs[start : start + TURN])
    return ours, theirs


if __name__ == "__main__":
    print(*race(Shaderc(Path(sys.argv[1])), *[[Job(*job) for job in jobs] for jobs in json.load(sys.stdin)]))
