"""What a module says besides its results: nothing unused, and all that the memory model and the driver must know."""

import re

import pytest
from differential import unused_declarations

import glslcoop
from glslcoop.base.options import Options
from glslcoop.builtins.registry import EXTENSION_NAMES
from glslcoop.checker.unit import check_unit
from glslcoop.diagnostics.reporter import Reporter
from glslcoop.emitter.program import emit
from glslcoop.spirv.reader import read
from glslcoop.syntax.files import FileCache
from glslcoop.syntax.parser import parse
from glslcoop.syntax.preprocessor import preprocess
from support.paths import TESTS

SHADERS = sorted([*TESTS.glob("semantics/*.comp"), *TESTS.parent.glob("examples/*.comp")])
EXTENSIONS = "GL_EXT_buffer_reference GL_EXT_nonuniform_qualifier GL_KHR_memory_scope_semantics".split()


@pytest.fixture
def listing(validate):
    def build(body, target_env="vulkan1.3"):
        lines = ["#version 460", *(f"#extension {name} : require" for name in EXTENSIONS)]
        source = "\n".join([*lines, "#define I gl_LocalInvocationIndex", body])
        shader = glslcoop.compile(source, target_env=target_env)
        validate(shader.spirv, target_env)
        assert unused_declarations(shader.spirv) == []
        return shader.disassemble()

    return build


def decorated(text, decoration):
    """The instructions whose results have it."""
    targets = re.findall(rf"OpDecorate (%\w+) {decoration}\n", text)
    return sorted(re.search(rf"{target} = Op(\w+)", text)[1] for target in targets)


def instructions(spirv):
    return [(each.name, each.type, each.result, [x.value for x in each.operands]) for each in read(spirv).instructions]


@pytest.mark.parametrize("path", SHADERS, ids=lambda path: path.stem)
def test_output_is_tight_and_stripping_takes_only_names(path):
    named, stripped = (glslcoop.compile_file(path, strip=strip).spirv for strip in (False, True))
    assert unused_declarations(named) == []
    assert instructions(stripped) == [each for each in instructions(named) if each[0] not in ("Name", "MemberName")]


def test_debug_information_changes_no_code():
    def code(debug):
        names = [each.name for each in read(glslcoop.compile_file(path, debug=debug).spirv).instructions]
        return [name for name in names[names.index("Function") :] if name != "Line"]

    path = TESTS / "semantics" / "control-flow.comp"
    assert code(True) == code(False)


def test_an_initializer_has_its_own_line():
    source = "#version 460\nvoid main() { int a[];\nint a[2] = {1, 2}; }"
    assert re.findall(r"OpLine \S+ (\d+)", glslcoop.compile(source, debug=True).disassemble())[-1] == "3"


def test_narrow_storage_needs_no_narrow_arithmetic():
    text = glslcoop.compile_file(TESTS / "semantics" / "narrow-storage.comp").disassemble()
    assert set(re.findall(r"OpCapability (\w+)", text)) == {"Shader", *(f"StorageBuffer{n}BitAccess" for n in (8, 16))}


def test_stripping_keeps_specialization_constants():
    source = "#version 460\nlayout(constant_id = 3) const int UNUSED = 1; void main() {}"
    assert "SpecId 3" in glslcoop.compile(source, strip=True).disassemble()


def test_what_nothing_uses_is_left_out(listing):
    text = listing("""
        struct Spare { double d; }; Spare spare; shared int idle[7]; const float TABLE[] = {1, 2};
        layout(binding = 0) buffer Out { uint o; }; layout(binding = 1) buffer Other { float f; };
        void called_by_dead_code() { f = sin(TABLE[I]); }
        void uncalled() { called_by_dead_code(); idle[0] = 1; }
        void main() {
            float constant = 2.5, alias = constant;
            if (false) called_by_dead_code();
            o = 1u;
            return;
            called_by_dead_code();
        }""")
    assert text.count("OpFunction ") == text.count("OpVariable") == 1
    assert "float" not in text and "GLSL.std.450" not in text


def test_only_what_is_reassigned_is_a_variable(listing):
    text = listing("""
        layout(binding = 0) buffer Out { vec4 o; };
        struct Pair { vec4 v; mat2 m; };
        float pick(Pair pair, const uint i, float scaled) { scaled *= 2; return pair.v[i] + pair.m[1].x + scaled; }
        void main() {
            Pair pair = Pair(o, mat2(o));
            for (uint counter = 0u; counter < 3u; ++counter) {
                float twice[2] = {o.x, pick(pair, counter, 1)};
                switch (counter) { case 1u: { vec2 both = vec2(twice[0], twice[1]); o.xy = both.yx; } }
            }
        }""")
    assert sorted(re.findall(r"%(\w+) = OpVariable \S+ Function", text)) == ["counter", "scaled"]


def test_references_state_the_alignment_that_is_certain(listing):
    text = listing("""
        layout(buffer_reference, std430, buffer_reference_align = 32) buffer R {
            vec4 first; vec2 pair; float list[6]; layout(row_major) mat4 m;
        };
        layout(push_constant) uniform Push { R r; };
        void main() {
            r.first = vec4(0); r.first.y = 0; r.pair = vec2(0); r.list[0] = 0; r.list[2] = 0; r.list[I] = 0;
            r.m = mat4(0); r.m[1] = vec4(0);
        }""")
    assert re.findall(r"Aligned (\d+)", text) == "32 4 16 8 8 4 16 4".split()


def test_arrays_of_references_are_parameters(listing):
    text = listing("""
        layout(buffer_reference) buffer R { uint x; };
        layout(push_constant) uniform Push { R both[2]; };
        void f(R list[2], restrict R one, out R copy[2]) { copy = list; one.x = 1u; }
        void main() { R copy[2]; f(both, both[0], copy); }""")
    assert decorated(text, "Restrict") == ["FunctionParameter"]


@pytest.mark.parametrize(
    ("qualifier", "operands", "scope"),
    [
        ("", "", ""),
        ("nonprivate", " NonPrivatePointer", ""),
        ("coherent", " MakePointer{}|NonPrivatePointer", " %uint_5"),
        ("devicecoherent", " MakePointer{}|NonPrivatePointer", " %uint_1"),
        ("subgroupcoherent", " MakePointer{}|NonPrivatePointer", " %uint_3"),
        ("volatile", " Volatile|MakePointer{}|NonPrivatePointer", " %uint_5"),
    ],
)
@pytest.mark.parametrize("target_env", ["vulkan1.1", "vulkan1.3"])
def test_every_access_has_its_memory_operands(listing, qualifier, operands, scope, target_env):
    text = listing(
        f"""#pragma use_vulkan_memory_model
        struct S {{ bool flag; vec3 v; }};
        layout(binding = 0) {qualifier} buffer B {{ S first, second; }};
        void main() {{ first = second; first.v.zx += 1; }}""",
        target_env,
    )
    pointers = "|".join(re.findall(r"(%\w+) = OpAccessChain %_ptr_StorageBuffer", text))
    loads, stores = (
        re.findall(rf"Op{form.format(pointers)}(.*)", text) for form in (r"Load \S+ (?:{})\b", r"Store (?:{}) \S+")
    )
    assert loads == [operands.format("Visible") + scope] * 3
    assert stores == [operands.format("Available") + scope] * 4


def test_copies_between_layouts_have_a_limit():
    structs = "".join(f"struct S{n + 1} {{ S{n} a, b; }};" for n in range(24))
    source = f"struct S0 {{ bool b; }}; {structs} layout(binding = 0) buffer B {{ S24 s; }}; void main() {{ s = s; }}"
    with pytest.raises(glslcoop.CompileError, match="members to copy one by one"):
        glslcoop.compile("#version 460\n" + source)


def test_precise_reaches_back_to_what_it_is_made_of(listing):
    text = listing("""
        layout(binding = 0) buffer In { float a, b; };
        layout(binding = 1) buffer Out { float o; };
        void main() { float product = a * b, other = a / b; precise float sum = product + a; o = sum - other; }""")
    assert decorated(text, "NoContraction") == ["FAdd", "FMul"]


def test_a_member_can_be_precise(listing):
    text = listing("""
        struct S { precise float exact; };
        layout(binding = 0) buffer B { float a; };
        void main() { S s; s.exact = a * a + 1; }""")
    assert decorated(text, "NoContraction") == ["FAdd", "FMul"]


def test_a_coherent_reference_variable_brings_the_memory_model(listing):
    text = listing("""
        layout(buffer_reference) buffer R { uint x; };
        layout(push_constant) uniform Push { R r; };
        void main() { coherent R seen = r; seen.x = 1u; }""")
    assert "MakePointerAvailable" in text


@pytest.mark.parametrize(
    ("statement", "marked"),
    [
        ("blocks[nonuniformEXT(I)].v.x = 1", ["AccessChain"]),
        ("nonuniformEXT uint i = I; blocks[i + 1u].v = vec4(1)", ["AccessChain"]),
        ("blocks[0].v = fetch(samplers[nonuniformEXT(I)])", ["AccessChain", "FunctionParameter", "Load"]),
        ("nonuniformEXT(blocks[I]).v.x = 1", ["AccessChain"]),
        (
            "blocks[0].v = textureLod(nonuniformEXT(sampler2D(textures[I], nearest)), vec2(0), 0)",
            ["AccessChain", "Load", "SampledImage"],
        ),
        ("blocks[0].v[nonuniformEXT(I)] = 1", []),
    ],
)
def test_nonuniform_reaches_the_descriptor_that_is_used(listing, statement, marked):
    text = listing(f"""
        layout(binding = 0) buffer B {{ vec4 v; }} blocks[4];
        layout(binding = 1) uniform sampler2D samplers[4];
        layout(binding = 2) uniform texture2D textures[4];
        layout(binding = 3) uniform sampler nearest;
        vec4 fetch(nonuniformEXT sampler2D given) {{ return textureLod(given, vec2(0), 0); }}
        void main() {{ {statement}; }}""")
    assert decorated(text, "NonUniform") == marked


def test_shared_variables_have_glslangs_order(glslang_compile):
    source = """#version 450
        shared uint a[2], b[2], c[2], d[2];
        void uncalled() { a[0] = 0; }
        void first() { c[0] = 0; }
        void second() { b[0] = 0; }
        void main() { d[0] = 0; a[0] = 0; second(); first(); }"""
    for module in (glslcoop.compile(source).spirv, glslang_compile(source)):
        assert re.findall(r"%(\w+) = OpVariable", glslcoop.disassemble(module)) == ["c", "b", "d", "a"]


@pytest.mark.parametrize("path", sorted((TESTS / "semantics").glob("*.comp")), ids=lambda path: path.name)
def test_a_tree_can_be_emitted_twice(path):
    options, files, reporter = Options(), FileCache(), Reporter()
    source = preprocess(files.read(str(path)), options, EXTENSION_NAMES, files, reporter)
    program = check_unit(parse(source, reporter), options, reporter)
    assert emit(program, options, reporter) == emit(program, options, reporter) == glslcoop.compile_file(path).spirv


def test_the_first_source_is_the_main_file():
    files = {"body.glsl": "void main() {}\n"}
    source = '#version 460\n#include "body.glsl"\n'
    module = read(glslcoop.compile(source, filename="a.comp", debug=True, includer=lambda name, _: files[name]).spirv)
    names = [
        module.definitions[each.values[2]].operands[0].text for each in module.instructions if each.name == "Source"
    ]
    assert names == ["a.comp", "body.glsl"]
