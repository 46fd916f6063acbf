"""Runs command lines through a stand-in and through the tool that it stands in for, and reports where they differ.

    python tools/compare_command_lines.py glslc tests/command_lines/glslc.txt tests/command_lines/files

Each line runs in a fresh copy of the folder, and may end in `< FILE`. The two must agree in exit status and in the
names of the files that they write. After a success they must also agree in which streams they use, and in what the
files and standard output mean: a module's interface, in whatever form it is written, or the tokens of any other text.
"""

from __future__ import annotations

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import glslcoop
from glslcoop.jobs.job_files import read_jobs, split

MAGIC = b"\x03\x02\x23\x07"
INTERFACE = """entry_point stage spirv_version workgroup_size bindings push_constants spec_constants inputs
outputs""".split()
# Instructions that flags add or remove, and that reflection does not show.
TRACES = ("OpName", "OpLine|DebugInfo", "DebugInfo", "NClamp", "OpFNegate")
# Which of a block's accesses a compiler repeats on the variable, and whether it names built-ins, is its own choice.
IGNORED_FIELDS = ("readonly", "writeonly")
NO_TOKENS = re.compile(r"^#(line|extension GL_GOOGLE_).*", re.MULTILINE)


def observe(command: Sequence[str], line: str, folder: Path) -> dict[str, Any]:
    words = split(line)
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(shutil.copytree(folder, Path(scratch, "copy")))
        given = b""
        if words[-2:-1] == ["<"]:
            given, words = (copy / words[-1]).read_bytes(), words[:-2]
        before = set(copy.rglob("*"))
        done = subprocess.run([*command, *words], cwd=copy, input=given, capture_output=True)
        written = {path.relative_to(copy).as_posix(): path.read_bytes() for path in set(copy.rglob("*")) - before}
    seen: dict[str, Any] = {"status": done.returncode, "files": sorted(written)}
    if done.returncode == 0:
        seen["uses standard error"] = bool(done.stderr)
        for name, data in {**written, "standard output": done.stdout}.items():
            seen |= {f"{name}: {aspect}": value for aspect, value in meaning(data).items()}
    return seen


def meaning(data: bytes) -> dict[str, Any]:
    if data.startswith(MAGIC):
        return interface(data)
    text = data.decode()
    if "0x07230203" in text:
        module = b"".join(int(word, 16).to_bytes(4, "little") for word in re.findall(r"0x[0-9a-f]{8}", text))
        return {**interface(module), "frame": re.sub(r"//.*|0x[0-9a-f]{8}|[,\s]", "", text)}
    if text.startswith("; SPIR-V"):
        version = re.findall(r"; Version: (\S+)", text)[0]
        command = ["spirv-as", "--target-env", f"spv{version}", "-", "-o", "-"]
        return interface(subprocess.check_output(command, input=data))
    if text.startswith("// Module Version"):
        return {"listing": text.partition("\n")[0]}
    return {"tokens": re.findall(r"\w+|\S", NO_TOKENS.sub("", text))}


def interface(module: bytes) -> dict[str, Any]:
    reflection = glslcoop.reflect(module).to_dict()
    listing = glslcoop.disassemble(module)
    found = {field: comparable(reflection[field]) for field in INTERFACE if field in reflection}
    return {**found, "traces": [trace for trace in TRACES if re.search(trace, listing)]}


def comparable(value: Any) -> Any:
    """Lists of things have no order."""
    if isinstance(value, dict):
        return {key: comparable(item) for key, item in value.items() if key not in IGNORED_FIELDS}
    if isinstance(value, list | tuple) and value and isinstance(value[0], dict):
        return sorted(map(comparable, value), key=repr)
    return value


def differences(tool: str, line: str, folder: Path) -> list[str]:
    theirs = observe([tool], line, folder)
    ours = observe([sys.executable, "-m", f"glslcoop.cli.{tool}"], line, folder)
    aspects = {**theirs, **ours} if theirs["status"] == ours["status"] else ["status"]
    return [
        f"{aspect}\n    {tool}: {theirs.get(aspect)}\n    ours: {ours.get(aspect)}"
        for aspect in aspects
        if theirs.get(aspect) != ours.get(aspect)
    ]


def read_command_lines(path: Path) -> list[str]:
    return [line for _, line in read_jobs(path) if split(line)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tool", choices=["glslc", "glslang"])
    parser.add_argument("lines", type=Path, help="a file of command lines, without the program's name")
    parser.add_argument("folder", type=Path, help="the files that they name")
    arguments = parser.parse_args()
    lines = read_command_lines(arguments.lines)
    agreeing = 0
    for line in lines:
        found = differences(arguments.tool, line, arguments.folder)
        agreeing += not found
        if found:
            print(line, *found, sep="\n  ", flush=True)
    print(f"{agreeing} of {len(lines)} lines agree")
    sys.exit(agreeing != len(lines))


if __name__ == "__main__":
    main()
