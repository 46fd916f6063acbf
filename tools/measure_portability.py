"""Measure how many of the lines that glslc refuses get an error or a `portability` warning from glslcoop.

Each refused line of a shader is tried alone: the shader's other refused lines are blanked, and glslc must still refuse
this one. It is missed if glslcoop then compiles the shader without a word. It is hidden if glslcoop has other reports
for the shader, such as an unsupported `#version`, and adds none for the line. The tool lists both, and also the
`portability` warnings in text that glslc accepts.
"""

from __future__ import annotations

import argparse
import ctypes
import json
import re
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from pathlib import Path
from typing import NamedTuple

from libshaderc import KINDS, VULKAN, Shaderc, Size

from glslcoop.arguments.requests import request_for
from glslcoop.base.options import Options
from glslcoop.driver.compilation import Compilation
from glslcoop.jobs.job_files import read_jobs, split
from glslcoop.syntax.files import FileCache, source_file

MOST_ROUNDS = 40  # a syntax error hides the later ones, so glslc is asked again without the lines refused so far
ES_PROFILE = 3


class Verdict(NamedTuple):
    """What glslc says of one job."""

    blanked: list[int]  # the numbers of all the lines that it refuses
    is_clean: bool  # whether it accepts the rest
    alone: list[tuple[int, str]]  # those that it also refuses alone, with its message


class Subject:
    def __init__(self, job: str) -> None:
        request = request_for(split(job))
        self.path, stage = request.inputs[0]
        self.options: Options = request.options_for(self.path, stage)
        self.lines = Path(self.path).read_text("utf-8", "replace").split("\n")

    def text(self, blanked: list[int], kept: int = 0) -> str:
        gone = set(blanked) - {kept}
        return "\n".join("" if number in gone else line for number, line in enumerate(self.lines, 1))

    def ours(self, text: str) -> dict[tuple[int, str], str]:
        """The messages, by line and name."""
        found = Compilation(source_file(self.path, text), self.options, FileCache()).diagnostics
        return {(d.line, d.name): d.message for d in found if d.severity == "error" or d.name == "portability"}

    def theirs(self, shaderc: Shaderc, text: str) -> dict[int, str]:
        """The first error of each line. One that has no line is at 0."""
        ours, options = self.options, shaderc.call("compile_options_initialize")
        settings: dict[str, tuple[object, ...]] = {
            "target_env": (VULKAN, (1 << 22) | (int(ours.target_env[-1]) << 12)),
            "auto_bind_uniforms": (ours.auto_bind,),
            "auto_map_locations": (ours.auto_map_locations,),
            "include_callbacks": (*shaderc.callbacks, None),
        }
        if ours.version:
            settings["forced_version_profile"] = ours.version, ES_PROFILE if ours.es else 0
        for name, values in settings.items():
            shaderc.call(f"compile_options_set_{name}", options, *values, returns=None)
        for name, value in ours.defines.items():
            definition = name.encode(), Size(len(name)), value.encode(), Size(len(value.encode()))
            shaderc.call("compile_options_add_macro_definition", options, *definition, returns=None)
        shaderc.include_dirs = ours.include_dirs
        source = text.encode(), Size(len(text.encode())), KINDS[ours.stage], self.path.encode(), b"main"
        result = shaderc.call("compile_into_spv", shaderc.compiler, *source, options)
        failed = shaderc.call("result_get_compilation_status", result, returns=ctypes.c_int).value
        said = ctypes.string_at(shaderc.call("result_get_error_message", result)).decode(errors="replace")
        shaderc.call("result_release", result, returns=None)
        shaderc.call("compile_options_release", options, returns=None)
        errors = re.findall(rf"^{re.escape(self.path)}:(\d+): error: (.*)", said, re.MULTILINE)
        return {int(line): message for line, message in reversed(errors)} or ({0: said} if failed else {})


@cache
def library(path: Path) -> Shaderc:
    return Shaderc(path)


def ask_glslc(path: Path, job: str) -> Verdict:
    subject, shaderc = Subject(job), library(path)
    blanked: list[int] = []
    for _ in range(MOST_ROUNDS):
        errors = subject.theirs(shaderc, subject.text(blanked))
        fresh = [line for line in errors if 0 < line <= len(subject.lines) and line not in blanked]
        fresh = [line for line in fresh if subject.lines[line - 1].strip()]
        if not fresh:
            break
        blanked += fresh
    alone = [(line, subject.theirs(shaderc, subject.text(blanked, line)).get(line, "")) for line in sorted(blanked)]
    return Verdict(blanked, not errors, [(line, message) for line, message in alone if message])


def verdicts(jobs: list[str], path: Path) -> dict[str, Verdict]:
    """In another process, since the library may crash. Such a job is left out."""
    found = {}
    pool = ProcessPoolExecutor(1)
    for job in jobs:
        try:
            found[job] = pool.submit(ask_glslc, path, job).result()
        except BrokenProcessPool:
            print(f"left out, as libshaderc crashed: {job}")
            pool = ProcessPoolExecutor(1)
    pool.shutdown()
    return found


def judge(job: str, verdict: Verdict, tally: Counter[str]) -> None:
    subject = Subject(job)
    without = subject.ours(subject.text(verdict.blanked))
    for (line, name), message in without.items():
        if verdict.is_clean and name == "portability":
            tally["warned"] += 1
            print(f"accepted by glslc: {subject.path}:{line}: {message}")
    for line, message in verdict.alone:
        found = subject.ours(subject.text(verdict.blanked, line))
        tally["refused"] += 1
        if not any(key[0] == line or key not in without for key in found):
            outcome = "hidden" if found else "missed"
            tally[outcome] += 1
            print(f"{outcome}: {subject.path}:{line}: {message}")
            print(f"    {subject.lines[line - 1].strip()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job_files", type=Path, nargs="+", metavar="JOBS", help="as `glslcoop build` takes them")
    parser.add_argument("--libshaderc", type=Path, required=True, metavar="PATH", help="glslc's shared library")
    parser.add_argument("--keep", type=Path, metavar="FILE", help="keep glslc's verdicts in this file, for later runs")
    options = parser.parse_args()
    jobs = [line for path in options.job_files for _, line in read_jobs(path) if split(line)]
    known = json.loads(options.keep.read_text()) if options.keep and options.keep.exists() else {}
    known |= verdicts([job for job in jobs if job not in known], options.libshaderc)
    if options.keep:
        options.keep.write_text(json.dumps(known))
    tally: Counter[str] = Counter()
    for job in filter(known.__contains__, jobs):
        judge(job, Verdict(*known[job]), tally)
    total, reported = tally["refused"], tally["refused"] - tally["missed"]
    print(f"{reported} of {total} refused lines get an error or `portability` ({reported / max(total, 1):.2%})")
    print(f"{tally['hidden']} of those are hidden behind other reports")
    print(f"{tally['warned']} `portability` warnings are in text that glslc accepts")


if __name__ == "__main__":
    main()
