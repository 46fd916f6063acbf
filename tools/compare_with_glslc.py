"""Compiles the jobs of a job file with glslcoop-glslc and with glslc, and finds where our module would serve worse.

    python tools/compare_with_glslc.py JOBS [--reference FOLDER] [--every N] [--checks NAME...]

Each line of the file has glslc's arguments. Wherever glslc makes a valid module, ours must be valid, and:

    requirements  ask for no capability or extension that glslc's lacks, unless a VUID requires it
    interface     agree in its modes, and in the types and decorations of its inputs, outputs and resources
    opt           stay valid through `spirv-opt -O`
    opt-debug     the same, when it is built with `-gVS`
    cross-glsl    become GLSL that glslc compiles, through SPIRV-Cross
    cross-msl     become MSL through SPIRV-Cross

A tool's failure counts only if glslc's module gets through. Needs glslc, spirv-val, spirv-opt and spirv-cross.
"""

from __future__ import annotations

import argparse
import contextlib
import io
import re
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from module_interface import Interface

from glslcoop.cli import glslc
from glslcoop.jobs.job_files import read_jobs, split
from glslcoop.spec import grammar

# What Vulkan requires although glslc leaves it out.
REQUIRED_BY_VUID = {
    r"\w+ArrayDynamicIndexing": "VUID-StandaloneSpirv-UniformBufferArrayDynamicIndexing-10127 and those after it",
    r"\w+ArrayNonUniformIndexing": "VUID-RuntimeSpirv-UniformBufferArrayNonUniformIndexing-10134 and those after it",
}
LAYOUTS = ["--scalar-block-layout", "--workgroup-scalar-block-layout"]
# The first Vulkan that takes each minor version of SPIR-V.
ENVIRONMENTS = ["vulkan1.0", "vulkan1.1", "vulkan1.1", "vulkan1.1", "vulkan1.1spv1.4", "vulkan1.2", "vulkan1.3"]
STAGES = {
    "Vertex": "vert",
    "TessellationControl": "tesc",
    "TessellationEvaluation": "tese",
    "Geometry": "geom",
    "Fragment": "frag",
    "GLCompute": "comp",
    "TaskNV": "task",
    "TaskEXT": "task",
    "MeshNV": "mesh",
    "MeshEXT": "mesh",
    "RayGenerationKHR": "rgen",
    "IntersectionKHR": "rint",
    "AnyHitKHR": "rahit",
    "ClosestHitKHR": "rchit",
    "MissKHR": "rmiss",
    "CallableKHR": "rcall",
}


class Failure(Exception):
    """A tool refused its input. The argument is what it said."""


def call(*command: str, given: bytes = b"") -> bytes:
    done = subprocess.run(command, input=given, capture_output=True, check=False)
    if done.returncode:
        raise Failure(f"{command[0]}: {done.stderr.decode(errors='replace').strip() or f'status {done.returncode}'}")
    return done.stdout


def minor_version(module: bytes) -> int:
    return int(struct.unpack_from("<I", module, 4)[0] >> 8) & 0xFF


def validate(module: bytes) -> None:
    call("spirv-val", "--target-env", ENVIRONMENTS[minor_version(module)], *LAYOUTS, "-", given=module)


def optimize(module: bytes) -> None:
    environment = f"--target-env={ENVIRONMENTS[minor_version(module)]}"
    validate(call("spirv-opt", environment, *LAYOUTS, "-O", "-", "-o", "-", given=module))


def cross_to_glsl(module: bytes) -> None:
    source = call("spirv-cross", "-", "--vulkan-semantics", given=module)
    target = ["--target-env=vulkan1.3", f"--target-spv=spv1.{minor_version(module)}"]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "cross." + STAGES[Interface(module).model])
        path.write_bytes(source)
        call("glslc", *target, str(path), "-o", "-")


def cross_to_msl(module: bytes) -> None:
    call("spirv-cross", "-", "--msl", "--msl-version", "30000", given=module)


TOOLS: dict[str, Callable[[bytes], None]] = {
    "opt": optimize,
    "opt-debug": optimize,
    "cross-glsl": cross_to_glsl,
    "cross-msl": cross_to_msl,
}
CHECKS = ["requirements", "interface", *TOOLS]


def failure_of(tool: Callable[[bytes], None], module: bytes) -> str:
    try:
        tool(module)
    except Failure as failure:
        return str(failure)
    return ""


def without_outputs(arguments: Sequence[str]) -> tuple[list[str], str]:
    """The arguments that shape the module, and the name that the job gives it."""
    kept, output = [], ""
    words = iter(arguments)
    for word in words:
        if word == "-o":
            output = next(words)
        elif word in ("-MF", "-MT"):
            next(words)
        elif word != "-MD" and not word.startswith("-mfmt="):
            kept.append(word)
    return kept, output


def build_ours(arguments: list[str]) -> bytes:
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()) as messages:
        path = Path(folder, "ours.spv")
        if glslc.run([*arguments, "-o", str(path)]):
            raise Failure(messages.getvalue())
        return path.read_bytes()


def build_theirs(arguments: list[str], kept: Path | None) -> bytes:
    if kept is not None and kept.is_file():
        return kept.read_bytes()
    module = call("glslc", *arguments, "-o", "-")
    if kept is not None:
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_bytes(module)
    return module


def implied(capabilities: set[str]) -> set[str]:
    """These and all that declaring them declares."""
    found = [name for name in capabilities if not name.startswith("SPV_")]
    for name in found:  # it grows as it is walked
        found += grammar.by_name("Capability", name).capabilities
    return set(found)


def excess(ours: set[str], theirs: set[str]) -> set[str]:
    required = {name for name in ours if any(re.fullmatch(pattern, name) for pattern in REQUIRED_BY_VUID)}
    extensions = {extension for name in required for extension in grammar.by_name("Capability", name).extensions}
    return ours - theirs - implied(theirs | required) - extensions


def differences(ours: Interface, theirs: Interface) -> list[str]:
    """Optimizers leave different dead code, but a host notices no second view of a descriptor and no unread input."""
    extra, missing = ours.facts - theirs.facts, theirs.facts - ours.facts
    views = {fact for fact, descriptor in ours.descriptors.items() if descriptor in theirs.descriptors.values()}
    unread = {fact for fact in missing if fact.startswith("Input (BuiltIn") and "BuiltIn Sample" not in fact}
    if (extra <= views and not missing) or (missing <= unread and not extra):
        return []
    return [f"ours:  {fact}" for fact in sorted(extra)] + [f"glslc: {fact}" for fact in sorted(missing)]


def findings(arguments: list[str], theirs: bytes, checks: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each check that fails, with the details. `theirs` is glslc's module, which is valid."""
    try:
        ours = build_ours(arguments)
        validate(ours)
    except Failure as failure:
        yield "module", str(failure)
        return
    seen, expected = Interface(ours), Interface(theirs)
    if "requirements" in checks and (names := excess(seen.requirements, expected.requirements)):
        yield "requirements", " ".join(sorted(names))
    if "interface" in checks and (lines := differences(seen, expected)):
        yield "interface", "\n".join(lines)
    for check, tool in TOOLS.items():
        if check in checks:
            said = failure_of(tool, build_ours([*arguments, "-gVS"]) if check == "opt-debug" else ours)
            if said and not failure_of(tool, theirs):
                yield check, said


def compare(job: Sequence[str], checks: Sequence[str], reference: Path | None = None) -> list[tuple[str, str]] | None:
    """The job's findings, or None if glslc has no valid module to compare with."""
    arguments, output = without_outputs(job)
    try:
        theirs = build_theirs(arguments, reference / output.lstrip("/") if reference and output else None)
        validate(theirs)
    except Failure:
        return None
    return list(findings(arguments, theirs, checks))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("jobs", type=Path)
    parser.add_argument("--reference", type=Path, help="keeps glslc's modules between runs, under the jobs' -o names")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth job")
    parser.add_argument("--checks", nargs="+", choices=CHECKS, default=CHECKS, metavar="NAME")
    parser.add_argument("--lines", type=int, default=6, help="of details, for each finding")
    options = parser.parse_args()
    counts: Counter[str] = Counter()
    has_failed = False
    for line, text in read_jobs(options.jobs)[:: options.every]:
        if not (job := split(text)):
            continue
        found = compare(job, options.checks, options.reference)
        if not found:
            counts["without a valid module from glslc" if found is None else "agree"] += 1
        for check, details in found or []:
            has_failed = True
            counts[f"fail {check}"] += 1
            heading = f"{options.jobs}:{line}: {check}: {without_outputs(job)[1] or text}"
            print(heading, *details.splitlines()[: options.lines], sep="\n    ", flush=True)
    print(", ".join(f"{count} {verdict}" for verdict, count in counts.most_common()))
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
