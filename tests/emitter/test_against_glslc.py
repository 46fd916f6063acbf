"""tools/compare_with_glslc.py on the corpus: a sample of it, or under GLSLCOOP_THOROUGH=1 all of it."""

import os
import re
import shlex

import compare_with_glslc
import pytest
from compare_with_glslc import CHECKS, compare

from glslcoop.jobs.corpus import Corpus
from support.paths import TESTS

CORPUS = Corpus(TESTS / "shaders")
SHADERS = CORPUS.shaders()
SAMPLE = [name for name in SHADERS if name.startswith(("downstream/", "optimized/"))] + SHADERS[::40]
FRAGMENT = """#version 460
layout(binding = BINDING) uniform sampler2D image;
layout(location = 0) out vec4 colour;
void main() { colour = texture(image, vec2(TYPE(gl_FragCoord.x))); }
"""
# The checks that fail on purpose.
EXPECTED = {
    # The SPIR-V extension requires Vulkan's memory model, and glslc leaves it out.
    "builtins/indexing-pragmas.comp": "requirements",
    "matrix-qcom/arrays-alone.comp": "requirements",
    "rays/narrow-shader-record.rmiss": "requirements",  # by VUID-RuntimeSpirv-storageBuffer8BitAccess-06328
    # docs/language.md lists these two.
    "fragments/cube-array-shadow-bias.frag": "cross-glsl",
    "primitives/no-vertices.geom": "interface",
    "spirv-intrinsics/decorated-local-and-parameter.comp": "cross-glsl",  # SPIRV-Cross mishandles it
    "optimized/effects-stay.comp": "interface",  # glslc's optimizer drops a volatile read, and a loop that waits
}


@pytest.fixture(autouse=True)
def tools(tool):
    for name in ("glslc", "spirv-val", "spirv-opt", "spirv-cross"):
        tool(name)


@pytest.mark.parametrize("name", SHADERS if os.environ.get("GLSLCOOP_THOROUGH") else sorted(set(SAMPLE)))
def test_our_module_serves_wherever_glslcs_does(name):
    path = CORPUS.folder / name
    text = path.read_text(encoding="utf-8")
    if re.search(r"// *error\b", text):
        pytest.skip("it has errors")
    flags = shlex.split(" ".join(re.findall(r"(?m)^// flags: (.*)", text)))
    found = compare(["--target-env=vulkan1.3", *flags, str(path)], CHECKS)
    if found is None:
        pytest.skip("glslc makes no valid module of it")
    assert [(check, details) for check, details in found if check != EXPECTED.get(name)] == []


@pytest.mark.parametrize(
    ("ours", "checks"),
    [(["-DBINDING=0", "-DTYPE=float"], []), (["-DBINDING=1", "-DTYPE=double"], ["requirements", "interface"])],
)
def test_differences_are_noticed(ours, checks, tmp_path):
    (tmp_path / "a.frag").write_text(FRAGMENT)
    job = [str(tmp_path / "a.frag"), "-o", "a.spv"]
    assert compare([*job, "-DBINDING=0", "-DTYPE=float"], [], tmp_path) == []  # which keeps glslc's module
    assert [check for check, _ in compare([*job, *ours], CHECKS[:2], tmp_path)] == checks


def test_a_module_that_the_next_tool_refuses_is_noticed(monkeypatch):
    build = compare_with_glslc.build_ours
    source, older = bytes.fromhex("03000300 02000000 cc010000"), bytes.fromhex("03000300 02000000 c2010000")  # 460, 450
    monkeypatch.setattr(compare_with_glslc, "build_ours", lambda arguments: build(arguments).replace(source, older))
    job = ["--target-env=vulkan1.3", str(CORPUS.folder / "downstream/source-version.comp")]
    assert [check for check, _ in compare(job, ["cross-glsl"])] == ["cross-glsl"]
