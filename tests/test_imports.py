"""The layers stay apart, and compiling loads nothing slow."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import glslcoop

ROOT = Path(__file__).parent.parent
GEMM = str(ROOT / "examples" / "gemm.comp")


def imports_of(package):
    for path in (ROOT / "glslcoop" / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not getattr(node, "level", 0), f"{path} has a relative import"
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from (prefix + alias.name for alias in node.names)


def loaded_by(code, folder):
    """The modules that `code` adds to a bare interpreter."""
    home = str(Path(glslcoop.__file__).parent.parent)
    script = f"import os, sys; sys.path += {[home, *sys.path]!r}; old = set(sys.modules)\n{code}\n"
    command = [sys.executable, "-ISc", script + "print(*set(sys.modules) - old)"]
    return set(subprocess.check_output(command, text=True, cwd=folder).split())


@pytest.mark.parametrize(("package", "banned"), [("emitter", "syntax"), ("emitter", "checker"), ("checker", "emitter")])
def test_passes_meet_only_in_the_model(package, banned):
    names = list(imports_of(package))
    assert names
    assert [name for name in names if name.split(".")[:2] == ["glslcoop", banned]] == []


def test_the_package_alone_loads_nothing(tmp_path):
    assert loaded_by("import glslcoop", tmp_path) == {"glslcoop"}


def test_the_library_compiles_without_dependencies(tmp_path):
    assert not loaded_by(f"import glslcoop; glslcoop.compile_file({GEMM!r})", tmp_path) & {"numpy", "ply", "click"}


def test_the_command_compiles_without_numpy(tmp_path):
    code = f"from glslcoop.cli.main import main; main(['compile', {GEMM!r}], standalone_mode=False)"
    assert not loaded_by(code, tmp_path) & {"numpy", "ply"}


def test_the_drop_in_starts_bare(tmp_path):
    code = f"from glslcoop.cli.glslc import run; assert run([{GEMM!r}, '--target-env=vulkan1.3', '-MD']) == 0"
    slow = {"click", "collections", "dataclasses", "enum", "numpy", "pathlib", "ply", "re", "shlex", "typing"}
    assert not loaded_by(code, tmp_path) & slow
