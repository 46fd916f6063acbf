"""What release 0.1.0 offered and stored keeps working. The files in `released/` are its own: never update them."""

import dataclasses
import inspect
import json
import pickle
import shutil
from pathlib import Path

import click
import numpy as np
import pytest
from click.testing import CliRunner

import glslcoop
from glslcoop.cli.glslc import run as glslc
from glslcoop.cli.main import main
from support.paths import ROOT, TESTS

RELEASED = TESTS / "released"


def parameters(function):
    found = inspect.signature(function).parameters.values()
    return {
        each.name: [at if each.kind < each.KEYWORD_ONLY else None, repr(each.default)] for at, each in enumerate(found)
    }


def describe(value):
    if not inspect.isclass(value):
        return {"parameters": parameters(value)}
    fields = [field.name for field in dataclasses.fields(value)] if dataclasses.is_dataclass(value) else []
    return {
        "members": sorted({name for name in [*dir(value), *fields] if name[0] != "_"}),
        "bases": [base.__name__ for base in value.__mro__ if base.__module__ == "builtins"],
        "parameters": parameters(value) if fields else {},
    }


def flags(command):
    return sorted(flag for each in main.get_command(click.Context(main), command).params for flag in each.opts)


def stored(name):
    return json.loads((RELEASED / name).read_text(encoding="utf-8"))


def is_within(old, new):
    if isinstance(old, dict):
        return all(key in new and is_within(value, new[key]) for key, value in old.items())
    return len(old) == len(new) and all(map(is_within, old, new)) if isinstance(old, list) else old == new


@pytest.mark.parametrize(("name", "old"), stored("surface.json")["names"].items())
def test_public_name(name, old):
    assert name in glslcoop.__all__
    new = describe(getattr(glslcoop, name))
    assert is_within(old["parameters"], new["parameters"])
    assert set(old.get("members", ())) <= set(new.get("members", ()))
    assert set(old.get("bases", ())) <= set(new.get("bases", ()))


@pytest.mark.parametrize(("command", "old"), stored("surface.json")["commands"].items())
def test_command(command, old):
    assert set(old) <= set(flags(command))


@pytest.mark.parametrize("flag", stored("surface.json")["glslc"])
def test_glslc_flag(flag, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("limits").write_text("MaxLights 32\n")
    assert glslc([*flag.split(), str(RELEASED / "scale.comp")]) == 0


def test_compile_keywords():
    keywords = stored("surface.json")["keywords"]
    assert glslcoop.compile_file(RELEASED / "scale.comp", **keywords).spirv


def test_diagnostic_fields():
    fields = stored("surface.json")["diagnostic"]
    assert is_within(fields, glslcoop.Diagnostic(**{**fields, "notes": ()}).to_dict() | {"notes": []})
    assert glslcoop.Note("words", "file", 1, 2, 3, 4, "text").end_column == 4


def test_profile():
    old = stored("profile.json")
    assert is_within(old, json.loads(glslcoop.DeviceProfile.from_dict(old).to_json()))
    assert glslcoop.check(ROOT / "examples/gemm.comp", device=RELEASED / "profile.json") == []


def test_job_file(tmp_path, monkeypatch, validate):
    monkeypatch.chdir(shutil.copytree(RELEASED, tmp_path / "copy"))
    assert CliRunner().invoke(main, ["build", "shaders.jobs"]).exit_code == 0
    validate(Path("two words.spv").read_bytes(), "vulkan1.0")
    assert Path("plain.d").read_text() == "plain.spv: scale.comp\n"


def test_corpus():
    result = CliRunner().invoke(main, ["test", str(RELEASED / "corpus" / "shaders")])
    assert result.exit_code == 0, result.output
    assert "3 passed" in result.output


def test_pickled_shader():
    shader = pickle.loads((RELEASED / "shader.pickle").read_bytes())
    assert [(each.name, each.line) for each in shader.warnings] == [("divergence", 7)]
    assert shader.warnings[0].notes and "barrier()" in str(shader.warnings[0])
    assert is_within(stored("reflection.json"), json.loads(json.dumps(shader.reflection.to_dict())))
    assert "OpControlBarrier" in shader.disassemble()
    assert pickle.loads(pickle.dumps(shader)).reflection == shader.reflection
    data = np.arange(4, dtype=np.float32)
    glslcoop.run(shader, {"data": data}, push={"wait": 0})
    assert data.tolist() == [0, 2, 4, 6]
