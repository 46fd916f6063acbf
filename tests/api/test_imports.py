"""Compiling loads nothing slow."""

import subprocess
import sys
from pathlib import Path

import pytest

import glslcoop
from support.paths import ROOT

GEMM = str(ROOT / "examples" / "gemm.comp")
SLOW = set("click collections dataclasses enum numpy pathlib ply re shlex typing".split())


def loaded_by(code, folder):
    """The modules that `code` adds to a bare interpreter."""
    home = str(Path(glslcoop.__file__).parent.parent)
    script = f"import sys; sys.path += {[home, *sys.path]!r}; old = set(sys.modules)\n{code}\n"
    command = [sys.executable, "-ISc", script + "print(*set(sys.modules) - old)"]
    return set(subprocess.check_output(command, text=True, cwd=folder).split())


def test_the_package_alone_loads_nothing(tmp_path):
    assert loaded_by("import glslcoop", tmp_path) == {"glslcoop"}


def test_the_library_compiles_without_dependencies(tmp_path):
    assert not loaded_by(f"import glslcoop; glslcoop.compile_file({GEMM!r})", tmp_path) & {"numpy", "ply", "click"}


def test_the_command_compiles_without_numpy(tmp_path):
    code = f"from glslcoop.cli.main import main; main(['compile', {GEMM!r}], standalone_mode=False)"
    assert not loaded_by(code, tmp_path) & {"numpy", "ply"}


def test_the_drop_in_starts_bare(tmp_path):
    code = f"from glslcoop.cli.glslc import run; assert run([{GEMM!r}, '--target-env=vulkan1.3', '-MD']) == 0"
    assert not loaded_by(code, tmp_path) & SLOW


def test_both_stand_ins_load_the_same(tmp_path):
    glslc = loaded_by(f"from glslcoop.cli.glslc import run; run([{GEMM!r}, '--target-env=vulkan1.3'])", tmp_path)
    code = f"from glslcoop.cli.glslang import run; assert run([{GEMM!r}, '--target-env', 'vulkan1.3']) == 0"
    assert all(name.startswith("glslcoop.") for name in loaded_by(code, tmp_path) - glslc)


def test_plain_commands_start_bare(tmp_path):
    code = f"""from glslcoop.cli.entry import run_plain
assert run_plain("compile", [{GEMM!r}, "-o", "a.spv"]) == run_plain("dis", ["a.spv", "-o", "a.txt"]) == 0"""
    assert not loaded_by(code, tmp_path) & SLOW


@pytest.mark.parametrize(
    ("command", "options"),
    [("check", ["--device", "nvidia-h100"]), ("check", ["--link"]), ("compile", ["--lower-for", "amd-rdna3"])],
)
def test_devices_and_links_load_only_what_json_needs(tmp_path, command, options):
    code = f"from glslcoop.cli.entry import run_plain; assert run_plain({command!r}, {[GEMM, *options]!r}) == 0"
    assert not loaded_by(code, tmp_path) & SLOW - loaded_by("import json", tmp_path)


def test_lowering_to_ordinary_code_starts_bare(tmp_path):
    flags = ["--target-env=vulkan1.3", "-flower=matrices", "--subgroup-size=32"]
    code = f"from glslcoop.cli.glslc import run; assert run({[GEMM, *flags]!r}) == 0"
    assert not loaded_by(code, tmp_path) & SLOW
