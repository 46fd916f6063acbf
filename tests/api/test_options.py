"""The library and all three commands reach the same options."""

import shlex

import pytest
from click.testing import CliRunner

import glslcoop
from glslcoop.arguments import glslang as glslang_arguments
from glslcoop.arguments import glslc as glslc_arguments
from glslcoop.arguments.keywords import CompileOptions
from glslcoop.arguments.options import OPTIONS, make_options
from glslcoop.base.options import Options
from glslcoop.cli import compile as compile_module
from glslcoop.cli.main import main
from glslcoop.devices.profile import load_profile
from support.samples import GOOD, HEAD

SPECIALIZED = GOOD + "layout(constant_id = 3) const int M = 1;\nlayout(constant_id = 4) const bool N = false;\n"
# The fields that change; then the keywords, and the flags of `glslcoop compile`, glslc and glslang, where they exist.
ROWS = [
    ({"lower": {"vectors", "matrices"}}, {"lower": ["vectors", "matrices"]}, "--lower vectors,matrices",
     "-flower=vectors -flower=matrices", "-flower=vectors,matrices"),
    ({"lower_for": load_profile("intel-xe2")}, {"lower_for": "intel-xe2"}, "--lower-for intel-xe2",
     *["-flower-for=intel-xe2"] * 2),
    ({"subgroup_size": 8}, {"subgroup_size": 8}, "--subgroup-size 8", "--subgroup-size=8", "--subgroup-size 8"),
    ({"stage": "vertex", "force_stage": True}, {"stage": "vert"}, "--stage vertex", "-fshader-stage=vert", "-S vert"),
    ({"version": 310, "es": True}, {"glsl_version": "310 es"}, "--glsl-version 310es", "-std=310es",
     "--glsl-version 310es"),
    ({"debug_info": True, "debug_info_source": True, "strip": False}, {"debug_info": True, "strip": True}, "-gVS -O",
     "-gVS -O", "-gVS -g0"),
    ({"debug_info": True, "debug_info_source": False}, {"debug_info": "no-source"}, "-gV", "-gV", "-gV"),
    ({"binding_bases": {("", "ubo"): 4}}, {"binding_bases": {"ubo": 4}}, "--binding-base ubo=4",
     "-fubo-binding-base 4", "--sub 4"),
    ({"limits": {"MaxLights": 2}}, {"limits": {"MaxLights": 2}}, "--limit MaxLights=2", "'-flimit=MaxLights 2'", ""),
    ({"entry_point": "a", "source_entry_point": "b"}, {"entry_point": "a", "source_entry_point": "b"},
     "--entry-point a --source-entry-point b", "", "-e a --sep b"),
    ({"preamble": "int x;\n"}, {"preamble": "int x;\n"}, "--preamble 'int x;\n'", "", "'-Pint x;'"),
    ({"auto_map_locations": True}, {"auto_map_locations": True}, "--auto-map-locations",
     "-fauto-map-locations", "--aml"),
    ({"keep_unused": True}, {"keep_unused": True}, "--keep-unused", "-O -fpreserve-bindings", "-Os -Od"),
    ({"combine_samplers": True}, {"combine_samplers": True}, "--combine-samplers", "-fauto-combined-image-sampler",
     "--auto-sampled-textures"),
    ({"invert_y": True}, {"invert_y": True}, "--invert-y", "-finvert-y", "--iy"),
    ({"discard_is_terminate": True}, {"discard_is_terminate": True}, *["--discard-is-terminate"] * 3),
    ({"nan_clamp": True}, {"nan_clamp": True}, "--nan-clamp", "-fnan-clamp", "--nan-clamp"),
    ({"spec": {3: 8, "N": True}}, {}, "--spec 3=8 --spec N=true", "--spec=3=8 --spec N=true",
     "--spec 3=8 --spec N=true"),
]  # fmt: skip


@pytest.mark.parametrize(("fields", "keywords", "own", "glslc", "glslang"), ROWS, ids=lambda row: str(row)[:20])
def test_every_way_to_an_option(fields, keywords, own, glslc, glslang, monkeypatch):
    found = [make_options("a.comp", keywords)] if keywords else []
    for module, flags in ((glslc_arguments, glslc), (glslang_arguments, glslang)):
        if flags:
            request = module.Request([*shlex.split(flags), "a.comp"])
            found.append(request.options_for(*request.inputs[0]))
    compilation = compile_module.Compilation

    def watched(file, options, *rest, **named):
        found.append(options)
        return compilation(file, Options(), *rest, **named)

    monkeypatch.setattr(compile_module, "Compilation", watched)
    assert CliRunner().invoke(main, ["compile", "-", *shlex.split(own)], input=SPECIALIZED).exit_code == 0
    assert [{name: getattr(options, name) for name in fields} for options in found] == [fields] * len(found)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"stage": "pixel"}, "fragment"),
        ({"lower": ["tensors"]}, "vectors, matrices"),
        ({"subgroup_size": 24}, "16, 32"),
        ({"glsl_version": 120}, "140"),
        ({"limits": {"MaxNothing": 1}}, "no limit"),
        ({"binding_bases": {"ubo": -1}}, "whole number"),
        ({"debug_info": "all"}, "no-source"),
    ],
)
def test_wrong_values_are_named(keywords, message):
    with pytest.raises(ValueError, match=message):
        glslcoop.compile(GOOD, **keywords)


def test_a_copy_of_the_options_is_whole():
    options = make_options("a.frag", {"includer": lambda *_: None, "nan_clamp": True, "defines": {"A": 1}})
    copy = options.copy()
    assert (copy.includer, copy.nan_clamp, copy.defines, copy.stage) == (options.includer, True, {"A": "1"}, "fragment")


def test_spec_reaches_the_hazards_without_a_device():
    source = (
        HEAD + "layout(constant_id = 0) const uint N = 32;\nvoid main() { if (gl_LocalInvocationID.x < N) barrier(); }"
    )
    for given in (source, glslcoop.compile(source, strip=True)):
        assert glslcoop.check(given) == glslcoop.check(given, spec={"N": 64}) == []
        assert [each.name for each in glslcoop.check(given, spec={0: 5})] == ["divergence"]


def test_each_option_has_a_type():
    assert CompileOptions.__optional_keys__ == set(OPTIONS)
