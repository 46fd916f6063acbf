"""Both styles of disassembly, against the tools that define them."""

import random
import subprocess

import pytest

from glslcoop.spirv.disassembler import disassemble

KERNEL = r"""#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_debug_printf : require
#extension GL_EXT_buffer_reference : require
#extension GL_KHR_shader_subgroup_clustered : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_NV_cooperative_matrix2 : require
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const int64_t BIG = -5000000000l;
layout(constant_id = 2) const int N = 3;
const int SECOND = ivec2(N, N + 1).yx.y;
layout(buffer_reference) buffer Link { f16vec2 pair; };
layout(binding = 0) coherent buffer Data { Link link; mat2x3 m; double d; uint u; int8_t bytes[]; } data;
layout(binding = 1, rgba8) uniform image2DArray picture;
layout(binding = 2) uniform sampler2D colours;
float twice(const in float a, const in float b) { return a * 2.5 + b; }
void main() {
    coopmat<int8_t, gl_ScopeSubgroup, 16, 16, gl_MatrixUseA> a;
    coopmat<int8_t, gl_ScopeSubgroup, 16, 16, gl_MatrixUseB> b;
    coopmat<int, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator> c;
    coopMatLoad(a, data.bytes, 0, 16, gl_CooperativeMatrixLayoutRowMajor);
    coopMatLoadTensorNV(b, data.bytes, 0, createTensorLayoutNV(2), createTensorViewNV(2));
    coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator> sums;
    coopMatReduceNV(sums, sums, gl_CooperativeMatrixReduceRowNV, twice);
    [[unroll]] for (int i = 0; i < SECOND; i++) {
        switch (i) {
        case -1: continue;
        case 2: c = coopMatMulAdd(a, b, c);
        default: if (data.u > gl_GlobalInvocationID.x) data.d += 0.1lf * double(BIG);
        }
    }
    Link link = data.link;
    link.pair = f16vec2(subgroupClusteredAdd(sqrt(data.m[0].x), 2), 1.5hf);
    imageStore(picture, ivec3(-1), textureLodOffset(colours, vec2(0.1), 0, ivec2(1)));
    debugPrintfEXT("a \"quoted\" \\ %d\n", N);
}
"""
NUMBERS = {
    "Float 16": 16,
    "Float 16 BFloat16KHR": 16,
    "Float 8 Float8E4M3EXT": 8,
    "Float 8 Float8E5M2EXT": 8,
    "Float 8 Float8UnsignedE8M0EXT": 8,
    "Float 8 MXInt8EXT": 8,
    "Float 4 Float4E2M1EXT": 4,
    "Float 6 Float6E2M3EXT": 6,
    "Float 32": 32,
    "Float 64": 64,
    "Int 32 1": 32,
    "Int 64 0": 64,
    "Int 64 1": 64,
}


@pytest.fixture
def call(tool):
    def run(name, data, *flags):
        result = subprocess.run([tool(name), *flags, "-", "-o", "-"], input=data, capture_output=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


def assert_round_trip(call, module):
    def assemble(text, *flags):
        return call("spirv-as", text.encode("utf-8", "surrogateescape"), *flags)

    exact = assemble(disassemble(module, raw_ids=True), "--preserve-numeric-ids")
    assert (exact[:8], exact[20:]) == (module[:8], module[20:])
    # Without that flag the assembler numbers ids in their order of appearance, however they are spelt.
    assert assemble(disassemble(module)) == assemble(disassemble(module, raw_ids=True))


@pytest.mark.parametrize("flags", [(), ("-g",), ("-gVS",)])
def test_assembles_back(glslang_compile, call, flags):
    assert_round_trip(call, glslang_compile(KERNEL, *flags))


def test_matches_spirv_dis(glslang_compile, call):
    module = glslang_compile(KERNEL.replace("coherent ", ""))  # spirv-as cannot read what spirv-dis makes of that
    assert disassemble(module).splitlines()[5:] == call("spirv-dis", module).decode().splitlines()[5:]


def test_every_kind_of_number_assembles_back(call):
    generator, lines = random.Random(1), []
    for index, (type, width) in enumerate(NUMBERS.items()):
        lines.append(f"%t{index} = OpType{type}")
        high_runs = [((1 << ones) - 1) << width - ones - gap for gap in (0, 1) for ones in range(min(width, 13))]
        for bits in {1, (1 << width) - 1, *high_runs, *(generator.getrandbits(width) for _ in range(200))}:
            words = f"!{bits & 0xFFFFFFFF}" + (f" !{bits >> 32}" if width == 64 else "")
            lines.append(f"%c{index}_{bits} = OpConstant %t{index} {words}")
    assert_round_trip(call, call("spirv-as", "\n".join(lines).encode()))


def test_awkward_names_and_strings_assemble_back(call):
    source = b"""
        %s = OpString "caf\xe9 \\" \\\\ ; \n \xc3\xa9"
        OpName %a "4"  OpName %b "x"  OpName %c "x"  OpName %d "x_0"  OpName %e ""
        %a = OpTypeBool  %b = OpUndef %a  %c = OpUndef %a  %d = OpUndef %a  %e = OpUndef %a  %f = OpUndef %a
    """
    assert_round_trip(call, call("spirv-as", source))


def test_big_endian_modules_read_alike(glslang_compile):
    module = glslang_compile(KERNEL)
    swapped = b"".join(module[at : at + 4][::-1] for at in range(0, len(module), 4))
    assert disassemble(swapped) == disassemble(module)


def test_matches_glslang_listing(tool, tmp_path):
    (tmp_path / "k.comp").write_text(KERNEL)
    command = [tool("glslang"), "-H", "--target-env", "vulkan1.3", "k.comp", "-o", "k.spv"]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert disassemble((tmp_path / "k.spv").read_bytes(), style="glslang") == printed[printed.index("// Module") :]


def test_unknown_style():
    with pytest.raises(ValueError, match="'spirv' or 'glslang'"):
        disassemble(b"", style="intel")
