"""Every row of the stages' tables gives a valid module, and the options that shape an interface do so."""

import re
import subprocess
import sys

import pytest

import glslcoop
from glslcoop.builtins import stage_qualifiers, stage_variables
from glslcoop.cli import glslc
from glslcoop.ir.stages import BY_SUFFIX, RAY_STAGES, VENDOR_STAGES

LAYOUTS = {
    "tesc": "layout(vertices = 3) out;",
    "tese": "layout(triangles) in;",
    "geom": "layout(triangles) in; layout(points, max_vertices = 1) out;",
    "mesh": "layout(triangles, max_vertices = 3, max_primitives = 1) out;",
}


def source(suffix, extensions, text, layouts=LAYOUTS):
    return "\n".join(
        ["#version 460", *[f"#extension {name} : require" for name in extensions], layouts.get(suffix, ""), text]
    )


def access(row, suffix):
    """An expression for the variable, down to a scalar, vector or matrix."""
    blocks = [b for b in stage_variables.BLOCKS if (b.name, b.direction) == (row.block, row.direction)]
    instance = "".join(block.instance for block in blocks if suffix in block.stages)
    index = "gl_InvocationID" if suffix == "tesc" else "0"
    return (f"{instance}[{index}]." if instance else "") + row.name + "[0]" * len(row.sizes)


@pytest.mark.parametrize(
    ("suffix", "is_vendor"),
    [(suffix, False) for suffix in BY_SUFFIX]
    + [(suffix, True) for stages in VENDOR_STAGES.values() for suffix in stages],
)
def test_every_built_in_variable_is_valid_in_its_stages(suffix, is_vendor, validate):
    rows = [row for name in stage_variables.NAMES for row in stage_variables.variables_named(name)]
    rows = [
        row for row in rows if BY_SUFFIX[suffix].is_among(row.stages) and not re.search("(Point|Line)Indices", row.name)
    ]
    if is_vendor:
        rows = [row for row in rows if row.extensions and row.extensions[0] in VENDOR_STAGES]
    else:
        rows = [row for row in rows if not set(row.extensions[:1]) & set(VENDOR_STAGES)]
    uses = [access(row, suffix) + (f" = {row.type}(1);" if row.direction == "out" else ";") for row in rows]
    text = source(suffix, {row.extensions[0] for row in rows if row.extensions}, f"void main() {{ {' '.join(uses)} }}")
    shader = glslcoop.compile(text, stage=suffix, hazards=False)
    validate(shader.spirv)
    assert glslcoop.disassemble(shader.spirv).count(" BuiltIn ") >= len({(row.builtin, row.direction) for row in rows})


MODES = [row for rows in stage_qualifiers.SETTINGS.values() for row in rows if row.on_defaults and row.mode]


@pytest.mark.parametrize("row", [row for row in MODES if "frag" in row.inputs], ids=lambda row: row.name)
def test_a_fragment_mode_reaches_the_module(row, validate):
    text = f"layout({row.name}) in; void main() {{}}"
    if row.mode.startswith("StencilRef"):
        text += " layout(early_and_late_fragment_tests_amd) in;"
    shader = glslcoop.compile(source("frag", row.extensions[:1], text), stage="fragment")
    validate(shader.spirv)
    assert re.search(rf"OpExecutionMode %\w+ {row.mode}\b", glslcoop.disassemble(shader.spirv))


@pytest.mark.parametrize("suffix", [suffix for suffix in BY_SUFFIX if suffix not in RAY_STAGES + " task mesh"])
def test_the_classic_stages_compile_for_vulkan_1_0_with_their_macro(suffix, validate):
    text = f"#ifdef {BY_SUFFIX[suffix].macro}\nvoid main() {{}}\n#endif"
    validate(glslcoop.compile(source(suffix, [], text), stage=suffix, target_env="vulkan1.0").spirv, "vulkan1.0")


def test_a_ray_stage_names_the_target_that_it_needs():
    with pytest.raises(glslcoop.CompileError, match="a miss shader needs SPIR-V 1.4"):
        glslcoop.compile("#version 460\nvoid main() {}", stage="miss", target_env="vulkan1.1")


@pytest.mark.parametrize("name", ["GL_KHR_shader_subgroup_basic", "all"])
def test_an_extension_that_only_warns_still_needs_its_version_of_spirv(name):
    with pytest.raises(glslcoop.CompileError, match=r"needs SPIR-V 1\.3"):
        glslcoop.compile(
            f"#version 460\n#extension {name} : warn\nvoid main() {{ subgroupElect(); }}", target_env="vulkan1.0"
        )


@pytest.fixture
def compiled(tmp_path, validate):
    def build(name, text, *flags):
        (tmp_path / name).write_text("#version 460\n" + text)
        assert glslc.run([*flags, str(tmp_path / name), "-o", str(tmp_path / "a.spv")]) == 0
        spirv = (tmp_path / "a.spv").read_bytes()
        validate(spirv)
        return glslcoop.disassemble(spirv)

    return build


def numbers(listing, decoration):
    return {name: int(number) for name, number in re.findall(rf"OpDecorate %(\w+) {decoration} (\d+)", listing)}


def test_the_flag_for_the_stage_beats_the_pragma_which_beats_the_suffix(compiled):
    text = "#pragma shader_stage(fragment)\n#ifndef GL_COMPUTE_SHADER\nvoid main() {}\n#endif"
    assert "OpEntryPoint Fragment" in compiled("a.comp", text)
    assert "OpEntryPoint Vertex" in compiled("a.comp", text, "-fshader-stage=vert")


def test_locations_are_chosen_in_order_around_those_that_are_written(compiled):
    text = (
        "in vec4 a; in mat2 b; layout(location = 2) in float c; in vec4 d; out float e[2]; out float f; void main() {}"
    )
    found = numbers(compiled("a.vert", text, "-fauto-map-locations"), "Location")
    assert found == {"a": 0, "b": 3, "c": 2, "d": 5, "e": 0, "f": 2}


RESOURCES = """
uniform texture2D unused; uniform texture2D picture; uniform sampler filtering;
layout(binding = 1) buffer B { vec4 v; } b;
void main() { b.v = textureLod(sampler2D(picture, filtering), vec2(0), 0.0); }
"""


def test_bindings_start_at_their_bases_and_skip_what_is_unused(compiled):
    flags = ["-fauto-bind-uniforms", "-ftexture-binding-base", "10", "-fssbo-binding-base", "20"]
    assert numbers(compiled("a.comp", RESOURCES, *flags), "Binding") == {
        "unused": 0,
        "picture": 10,
        "filtering": 0,
        "b": 21,
    }


def test_textures_can_take_the_place_of_their_samplers(compiled):
    listing = compiled("a.comp", RESOURCES, "-fauto-bind-uniforms", "-fauto-combined-image-sampler")
    assert "OpTypeSampledImage" in listing
    assert "OpTypeSampler\n" not in listing


def test_an_unused_output_stays_and_an_unused_input_stays_on_request():
    text = "#version 460\nlayout(location = 1) in float a; layout(location = 2) out float b; void main() {}"
    assert numbers(glslcoop.disassemble(glslcoop.compile(text, stage="vertex").spirv), "Location") == {"b": 2}
    assert numbers(
        glslcoop.disassemble(glslcoop.compile(text, stage="vertex", keep_unused=True).spirv), "Location"
    ) == {"a": 1, "b": 2}


def test_y_is_inverted_once_however_the_position_is_written(compiled):
    text = "void main() { gl_Position.xy = vec2(1); if (gl_VertexIndex > 0) return; gl_Position.y += 1.0; }"
    assert compiled("a.vert", text, "-finvert-y").count("OpFNegate") == 1
    assert "OpFNegate" not in compiled("a.vert", text)


def test_limits_replace_the_constants_and_what_is_enforced(compiled):
    text = "layout(local_size_z = gl_MaxComputeWorkGroupSize.z, local_size_x = gl_MaxDrawBuffers) in; void main() {}"
    assert "LocalSize 3 1 99" in compiled("a.comp", text, "-flimit=MaxComputeWorkGroupSizeZ 99 MaxDrawBuffers 3")


def test_the_entry_point_can_have_another_name():
    assert '"start"' in glslcoop.disassemble(
        glslcoop.compile("#version 460\nvoid main() {}", entry_point="start").spirv
    )


def test_the_source_can_start_at_another_function(validate):
    shader = glslcoop.compile("#version 460\nvoid start() {}", source_entry_point="start", entry_point="main")
    validate(shader.spirv)
    assert '%start "main"' in glslcoop.disassemble(shader.spirv)


def test_a_compute_shader_loads_nothing_of_the_other_stages():
    text = "#version 460\\nlayout(local_size_x = 8) in; void main() { gl_WorkGroupSize.x + gl_LocalInvocationIndex; }"
    program = f"import sys, glslcoop; glslcoop.compile('{text}'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert "glslcoop.checker.unit" in loaded
    assert not re.findall(r"glslcoop\S*\.(?:stage_\w+|feedback|modes|extents|heaps)", loaded)
