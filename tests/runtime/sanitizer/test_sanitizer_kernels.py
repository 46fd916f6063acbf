"""Each faulty kernel gives its finding at its line, and its corrected twin and the clean ones give none."""

import re

import numpy as np
import pytest

import glslcoop
from support.paths import TESTS
from support.sanitizer_cases import CLEAN, FAULTY, source

FILES = sorted((TESTS / "sanitized").glob("*.comp"))


def findings(shader, groups=2, **options):
    return glslcoop.sanitize(shader, {0: np.zeros(16384, "u4")}, groups=groups, **options)


def groups_of(text):
    stated = re.search(r"^// groups: (\d+)", text, re.M)
    return int(stated[1]) if stated else 2


def assert_found(kind, text, found, exactly=True):
    marked = {number for number, line in enumerate(text.splitlines(), 1) if line.endswith("// fault")}
    lines = {item.line for each in found if each.name == kind or not exactly for item in (each, *each.notes)}
    assert marked & lines, "\n".join(map(str, found))


def assert_clean(shader, **options):
    assert "\n".join(map(str, findings(shader, **options))) == ""


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_whole_kernels(path):
    text = path.read_text()
    kind = re.search(r"// kind: (\S+)", text)[1]
    assert_clean(glslcoop.compile(text, defines={"FIXED": 1}), groups=groups_of(text))
    if kind != "clean":
        # A kernel that counts on one subgroup size may fail in any way with another.
        assert_found(kind, text, findings(glslcoop.compile(text), groups_of(text)), exactly=kind != "subgroup-size")


@pytest.mark.parametrize(("kind", "name"), [(kind, name) for kind in FAULTY for name in FAULTY[kind]])
def test_faults(kind, name):
    sizes = None if kind == "subgroup-size" else 32
    assert_clean(glslcoop.compile(source(FAULTY[kind][name], fixed=True)), subgroup_sizes=sizes)
    text = source(FAULTY[kind][name], fixed=False)
    assert_found(kind, text, findings(glslcoop.compile(text), subgroup_sizes=sizes))


@pytest.mark.parametrize("name", CLEAN)
def test_kernels_that_tempt_a_false_finding(name):
    assert_clean(glslcoop.compile(source(CLEAN[name], fixed=True)))


@pytest.mark.parametrize(
    "path", [path for path in FILES if path.stem.startswith(("race-s", "uninit", "coh", "over"))][::2]
)
def test_modules_of_glslang(glslang_compile, path):
    text = path.read_text()
    assert_clean(glslang_compile(text, "-g", "-DFIXED"), groups=groups_of(text))
    assert_found(path.stem.partition("-")[0], text, findings(glslang_compile(text, "-g"), groups_of(text)))


@pytest.mark.parametrize(("ending", "others"), [("", []), ("u[1 << 28] = 0;", ["bounds"])])
def test_each_load_of_a_loop_is_counted(ending, others):
    loop = "u[T] = T; uint x = 0; if (T == 0) for (uint i = 1; i < 41; i++) x += u[i];"
    found = glslcoop.sanitize(glslcoop.compile(source(loop + ending, True)), {0: np.zeros(64, "u4")})
    assert sorted(each.name for each in found) == [*others, "race"]
    assert any("(40 times)" in each.message for each in found)
