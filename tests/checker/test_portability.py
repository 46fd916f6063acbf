"""The `portability` warning says what glslc does. The corpus in shaders/portability has its rules."""

import subprocess

import pytest

import glslcoop
from glslcoop.builtins import catalog, stage_qualifiers, stage_variables
from glslcoop.builtins.opaque_types import special_type
from glslcoop.builtins.versions import newer_than
from glslcoop.checker.qualifiers import layout_names
from glslcoop.cli import glslc
from support.paths import ROOT, TESTS

FOLDER = TESTS / "shaders" / "portability"


@pytest.mark.parametrize("path", sorted(FOLDER.iterdir()), ids=lambda path: path.name)
def test_glslc_refuses_the_shaders_that_it_is_said_to(path, tool, tmp_path):
    is_warned = any(each.name == "portability" for each in glslcoop.check(path, hazards=False))
    command = [tool("glslc"), "--target-env=vulkan1.3", path, "-o", tmp_path / "out.spv"]
    assert (subprocess.run(command, capture_output=True).returncode != 0) == is_warned


def test_what_glslc_takes_fails_no_build(tmp_path):
    arguments = [
        "--target-env=vulkan1.3",
        "-Werror",
        str(FOLDER / "specification-only.geom"),
        "-o",
        str(tmp_path / "a"),
    ]
    assert (glslc.run(arguments), glslc.run([*arguments, "-Wall"])) == (0, 1)
    assert glslc.run([*arguments, "-Wall", "-Wno-portability"]) == 0


def test_every_feature_in_the_table_is_one_that_the_checker_asks_for():
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "glslcoop" / "checker").glob("*.py"))
    known = {*catalog.FUNCTIONS, *catalog.VALUES, *catalog.EXTENSIONS, *stage_variables.NAMES, *layout_names()}
    known |= {"", "gl_PerVertex", *stage_qualifiers.KEYWORDS}
    features = newer_than(140, False) | newer_than(310, True)
    names = {name.partition("@")[0] for name in features}
    assert {name for name in names - known if not special_type(name) and f'"{name}"' not in source} == set()
    assert {name for feature in features.values() for name in feature.extensions} <= catalog.EXTENSIONS.keys()
