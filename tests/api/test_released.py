"""What each release offered and stored keeps working. `released/` has the files of each: never update them."""

import dataclasses
import inspect
import json
import pickle
import shutil
import tomllib
from pathlib import Path

import click
import numpy as np
import pytest
from click.testing import CliRunner

import glslcoop
from glslcoop.base.records import Record
from glslcoop.cli.glslang import run as glslang
from glslcoop.cli.glslc import run as glslc
from glslcoop.cli.main import main
from glslcoop.jobs.project import Project
from support.paths import ROOT, TESTS

RELEASES = [TESTS / "released" / name for name in ("e84443f", "f3307b4", "0.2.0")]
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


REQUIRED = inspect.Parameter.empty


def parameters(function):
    found = inspect.signature(function).parameters.values()
    return {
        each.name: [at if each.kind < each.KEYWORD_ONLY else None, repr(each.default)] for at, each in enumerate(found)
    }


def default_of(record, name):
    default = vars(record).get(name, REQUIRED)
    return "<factory>" if isinstance(default, dict) else repr(default)


def describe(value):
    if not inspect.isclass(value):
        return {"parameters": parameters(value)}
    fields = parameters(value) if dataclasses.is_dataclass(value) else {}
    if issubclass(value, Record):
        fields = {name: [at, default_of(value, name)] for at, name in enumerate(value.field_names)}
    stored = [field.name for field in dataclasses.fields(value)] if dataclasses.is_dataclass(value) else fields
    return {
        "members": sorted({name for name in [*dir(value), *stored] if name[0] != "_"}),
        "bases": [base.__name__ for base in value.__mro__ if base.__module__ == "builtins"],
        "parameters": fields,
    }


def flags(command):
    return sorted(flag for each in main.get_command(click.Context(main), command).params for flag in each.opts)


def stored(release, name):
    return json.loads((release / name).read_text(encoding="utf-8"))


def offered(part):
    """The items of that part of each release's surface."""
    parts = [stored(release, "surface.json").get(part, []) for release in RELEASES]
    return [item for each in parts for item in (each.items() if isinstance(each, dict) else each)]


def is_within(old, new):
    if isinstance(old, dict):
        return all(key in new and is_within(value, new[key]) for key, value in old.items())
    return len(old) == len(new) and all(map(is_within, old, new)) if isinstance(old, list) else old == new


@pytest.mark.parametrize(("name", "old"), offered("names"))
def test_public_name(name, old):
    assert name in glslcoop.__all__
    new = describe(getattr(glslcoop, name))
    for parameter, (position, default) in old["parameters"].items():
        assert new["parameters"][parameter][1] == default
        assert position in (None, new["parameters"][parameter][0])  # a keyword may gain a position
    assert set(old.get("members", ())) <= set(new.get("members", ()))
    assert set(old.get("bases", ())) <= set(new.get("bases", ()))


@pytest.mark.parametrize(("command", "old"), offered("commands"))
def test_command(command, old):
    assert set(old) <= set(flags(command))


@pytest.mark.parametrize("flag", offered("glslc"))
def test_glslc_flag(flag, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("limits").write_text("MaxLights 32\n")
    assert glslc([*flag.split(), str(RELEASES[0] / "scale.comp")]) == 0


@pytest.mark.parametrize("flag", offered("glslang"))
def test_glslang_flag(flag, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert glslang(["-V", *flag.split(), str(RELEASES[0] / "scale.comp")]) == 0


@each_release
def test_compile_keywords(release):
    keywords = stored(release, "surface.json")["keywords"]
    assert glslcoop.compile_file(release / "scale.comp", **keywords).spirv


@each_release
def test_diagnostic_fields(release):
    fields = stored(release, "surface.json")["diagnostic"]
    assert is_within(fields, glslcoop.Diagnostic(**{**fields, "notes": ()}).to_dict() | {"notes": []})
    assert glslcoop.Note("words", "file", 1, 2, 3, 4, "text").end_column == 4


@each_release
def test_profile(release):
    old = stored(release, "profile.json")
    assert is_within(old, json.loads(glslcoop.DeviceProfile.from_dict(old).to_json()))
    assert glslcoop.check(ROOT / "examples/gemm.comp", device=release / "profile.json") == []


def test_profiles_share_no_default_limits():
    one, other = (glslcoop.DeviceProfile(name=name, api_version=(1, 3, 0)) for name in "ab")
    one.limits["maxComputeSharedMemorySize"] = 1
    assert other.limits == {}


@each_release
def test_job_file(release, tmp_path, monkeypatch, validate):
    monkeypatch.chdir(shutil.copytree(release, tmp_path / "copy"))
    assert CliRunner().invoke(main, ["build", "shaders.jobs"]).exit_code == 0
    validate(Path("two words.spv").read_bytes(), "vulkan1.0")
    assert Path("plain.d").read_text() == "plain.spv: scale.comp\n"


@each_release
def test_corpus(release):
    result = CliRunner().invoke(main, ["test", str(release / "corpus" / "shaders")])
    assert result.exit_code == 0, result.output
    assert "3 passed" in result.output


@each_release
def test_pickled_shader(release):
    shader = pickle.loads((release / "shader.pickle").read_bytes())
    assert [(each.name, each.line) for each in shader.warnings] == [("divergence", 7)]
    assert shader.warnings[0].notes and "barrier()" in str(shader.warnings[0])
    assert is_within(stored(release, "reflection.json"), json.loads(json.dumps(shader.reflection.to_dict())))
    assert "OpControlBarrier" in shader.disassemble()
    assert pickle.loads(pickle.dumps(shader)).reflection == shader.reflection
    data = np.arange(4, dtype=np.float32)
    glslcoop.run(shader, {"data": data}, push={"wait": 0})
    assert data.tolist() == [0, 2, 4, 6]


def test_project_file():
    path = RELEASES[1] / "glslcoop.toml"
    project = Project(path, tomllib.loads(path.read_text(encoding="utf-8")))
    [variants] = project.variants.values()
    assert len(variants) == 3 and "-DNAME=a b" in variants[0].words
    assert (project.spec, project.flags, len(project.devices)) == ({"FACTOR": 3.0, 1: 16}, ["-DPLAIN"], 1)


def test_saved_launch():
    launch = glslcoop.load_launch(RELEASES[2] / "racy.launch")
    arguments = launch.arguments
    assert (arguments["groups"], arguments["spec"], arguments["push"]) == ((2, 1, 1), {3: 2.0}, np.float32(1).tobytes())
    assert arguments["buffers"][0, 0].tolist() == list(range(16))
    assert [(each.name, each.line) for each in glslcoop.sanitize(launch.spirv, **arguments)] == [("race", 11)]
