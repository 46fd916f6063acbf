"""The CMake and Ninja files in docs/cmake.md build, and rebuild only what an edit touches."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import glslcoop
from support.paths import ROOT
from support.samples import GOOD, INCLUDES, write

PAGE = (ROOT / "docs" / "cmake.md").read_text(encoding="utf-8")
MODULES = {"glslcoop": "glslcoop", "glslcoop-glslc": "glslcoop.cli.glslc", "glslcoop-glslang": "glslcoop.cli.glslang"}
pytestmark = pytest.mark.skipif(os.name != "posix", reason="the commands here are shell scripts")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name, module in MODULES.items():
        write(tmp_path, {f"bin/{name}": f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m {module} "$@"\n'})
        (tmp_path / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    folder = tmp_path / "my project"
    write(folder / "examples", {"gemm.comp": INCLUDES, "gemm_int8.comp": GOOD, "value.glsl": "#define VALUE 1u\n"})
    monkeypatch.chdir(folder)
    return folder


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def assert_rebuilds_only_the_includer(ninja, folder):
    def times():
        run(ninja, "-C", folder)
        return [os.stat(Path(folder, name)).st_mtime_ns for name in ("gemm.spv", "gemm_int8.spv")]

    first = times()
    assert times() == first
    Path("examples/value.glsl").write_text("#define VALUE 4242u\n")
    assert [now == then for now, then in zip(times(), first, strict=True)] == [False, True]
    assert " 4242\n" in glslcoop.disassemble(Path(folder, "gemm.spv").read_bytes())


@pytest.mark.parametrize("text", blocks("cmake"), ids=["glslangValidator", "glslc", "build"])
def test_cmake(text, project, tool, tmp_path):
    Path("CMakeLists.txt").write_text(text)
    # FindVulkan insists on a loader and headers, which compiling shaders does not need.
    vulkan = [f"-DVulkan_INCLUDE_DIR={project}", f"-DVulkan_LIBRARY={project / 'CMakeLists.txt'}"]
    vulkan.append(f"-DVulkan_GLSLANG_VALIDATOR_EXECUTABLE={tmp_path / 'bin/glslcoop-glslang'}")
    run(tool("cmake"), "-B", "build", "-GNinja", f"-DCMAKE_MAKE_PROGRAM={tool('ninja')}", *vulkan)
    assert_rebuilds_only_the_includer(tool("ninja"), "build")


def test_ninja(project, tool):
    jobs = "".join(f"examples/{name}.comp -o {name}.spv\n" for name in ("gemm", "gemm_int8"))
    write(project, {"build.ninja": blocks("ninja")[0], "shaders.jobs": jobs})
    assert_rebuilds_only_the_includer(tool("ninja"), ".")
    embedded = os.stat("shaders.bin").st_mtime_ns
    run(tool("ninja"))
    assert os.stat("shaders.bin").st_mtime_ns == embedded
