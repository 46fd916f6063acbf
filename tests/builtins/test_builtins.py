"""Every row of the built-in functions, called with each of its types, validated, and compared with glslang."""

import re
from collections import Counter

import pytest
from generate_builtin_index import PACKAGE, index_text

import glslcoop
from glslcoop.base.source import SourceFile, Token
from glslcoop.builtins.catalog import EXTENSIONS, FUNCTIONS, VALUES, builtin_named, extension_named
from glslcoop.builtins.opaque_types import opaque_type
from glslcoop.builtins.signatures import Match
from glslcoop.ir.builder import Builder
from glslcoop.ir.stages import BY_SUFFIX
from glslcoop.ir.tree import Program
from glslcoop.ir.types import HAS_FLOAT4, NUMERIC
from glslcoop.spirv.disassembler import disassemble

START = Token(0, "", SourceFile("rows", ""), 0)
SHAPES = "1D 2D 3D Cube Buffer 1DArray 2DArray CubeArray 2DMS 2DMSArray".split()
FORMATS = {"image": "r32f", "iimage": "r32i", "uimage": "r32ui", "u64image": "r64ui"}
OPAQUE = [stem + shape for stem in [*FORMATS, "sampler", "isampler", "utexture"] for shape in SHAPES]
OPAQUE += [f"sampler{shape}Shadow" for shape in "1D 2D Cube 1DArray 2DArray CubeArray".split()]
ATTACHMENTS = ["subpassInput", "usubpassInputMS", "attachmentEXT"]
TILE_IMAGES, SUBPASS_INPUTS = "tile_image|tileImage|AttachmentRead", "subpassInput"  # a shader cannot have both
VALUE_TYPES = [type for name, type in NUMERIC.items() if name == type.name]

DECLARATIONS = """
layout(buffer_reference) buffer Block { float16_t x; };
buffer Memory { uint words[]; };
uniform accelerationStructureEXT the_accelerationStructureEXT;
uniform tensorARM<uint, 8> the_tensor;
layout(rg16f) uniform image2D halves2; layout(rgba16f) uniform image2D halves4;
uniform sampler2D processed_sampler2D;
uniform sampler1DArray processed_sampler1DArray; uniform sampler2DArray processed_sampler2DArray;
#define MATRIX(T, use) coopmat<T, gl_ScopeSubgroup, 16, 16, use>
float16_t combine(const in float16_t a, const in float16_t b) { return a + b; }
float16_t operation(const in uint row, const in uint column, const in float16_t x, const in uint y) { return x; }
float16_t decode(const in Block b, const in uint block[1], const in uint place[1]) { return b.x; }
f16vec2 decodeVector(const in Block b, const in uint block[1], const in uint place[1]) { return f16vec2(b.x); }
"""
LOCALS = {
    "matrix0": "MATRIX(float16_t, 0)",
    "matrix1": "MATRIX(float16_t, 1)",
    "matrix2": "MATRIX(float16_t, 2)",
    "small": "MATRIX(floate4m3_t, 2)",
    "the_fcoopmatNV": "fcoopmatNV<16, 3, 16, 16>",
    "the_icoopmatNV": "icoopmatNV<8, 3, 16, 16>",
    "the_ucoopmatNV": "ucoopmatNV<8, 3, 16, 16>",
    "the_coopvecNV": "coopvecNV<float16_t, 4>",
    "the_tensorLayoutNV": "tensorLayoutNV<1>",
    "the_tensorViewNV": "tensorViewNV<1>",
    "the_array": "uint[8]",
    "the_vec3_2": "vec3[2]",
    "the_vec3_3": "vec3[3]",
    "the_float_2": "float[2]",
    **{f"the_{name}": name for name in ("rayQueryEXT", "hitObjectEXT", "hitObjectNV")},
    **{f"the_gl_TextureFootprint{axes}DNV": f"gl_TextureFootprint{axes}DNV" for axes in (2, 3)},
    **{f"the_{type.name}": type.name for type in VALUE_TYPES if type.contents & HAS_FLOAT4},
    **{f"the_vector_float{f}_t_{n}": f"vector<float{f}_t, {n}>" for f in ("e2m1", "e2m3", "e3m2") for n in (8, 16)},
}
# Each row is called in the first of these stages that has it.
STAGES = {
    "comp": "layout(local_size_x = 32, derivative_group_linearKHR) in;",
    "frag": """layout(location = 0) in vec4 varied; layout(location = 1) __explicitInterpAMD in vec4 explicit;
        layout(input_attachment_index = 0) uniform subpassInput the_subpassInput;
        layout(input_attachment_index = 1) uniform usubpassInputMS the_usubpassInputMS;
        layout(location = 0) tileImageEXT attachmentEXT the_attachmentEXT;""",
    "geom": "layout(points) in; layout(points, max_vertices = 1) out;",
    "task": "layout(local_size_x = 1) in;",
    "mesh": "layout(local_size_x = 1) in; layout(points, max_vertices = 1, max_primitives = 1) out;",
    "rgen": """layout(location = 0) rayPayloadEXT vec4 load; layout(location = 0) callableDataEXT vec4 data;
        layout(location = 0) hitObjectAttributeEXT vec4 hitEXT;
        layout(location = 1) hitObjectAttributeNV vec4 hitNV;""",
    "rint": "",
    "rahit": "",
}

# The arguments that a type does not settle, by `function.parameter` or by `parameter`.
ARGUMENTS = {
    **dict.fromkeys(["buf", "matrix", "coopVecMatMulAddNV.bias"], "words"),
    **dict.fromkeys(["M", "K", "clusterSize"], "4"),
    **dict.fromkeys(["storage", "storageUnequal"], "gl_StorageSemanticsBuffer"),
    **dict.fromkeys(["semantics", "semanticsUnequal"], "gl_SemanticsAcquire"),
    **{f"{name}.semantics": "gl_SemanticsRelease" for name in ("atomicStore", "imageAtomicStore")},
    "controlBarrierArrive.semantics": "gl_SemanticsRelease",
    **dict.fromkeys(["scope", "execution"], "gl_ScopeWorkgroup"),
    **dict.fromkeys(["dimensions", "coopMatReduceNV.mask", "coopMatReduceEXT.mask", "id", "attributeNV"], "1"),
    **dict.fromkeys(["tensorReadARM.data", "tensorWriteARM.data"], "the_uint"),
    **dict.fromkeys(["tensorReadARM.flags"], "2u"),
    "...": "0u",
    "tensorWriteARM....": "",
    "sliceTensorLayoutNV....": "0, 16",
    "coopMatTransposeEXT.result": "matrix0",
    "saturatedConvertEXT.result": None,
    "extractSubArrayQCOM.start": "0",
    "format": '"%u"',
    "offsets": "ivec2[](ivec2(0), ivec2(1), ivec2(2), ivec2(3))",
    "swizzleInvocationsAMD.offsets": "uvec4(1)",
    "interpolateAtVertexAMD.interpolant": "explicit",
}

# glslang 16.6 gives invalid code or other instructions for these, or refuses them, or crashes.
UNLIKE_GLSLANG = re.compile(
    r"@bits|@widened|@scalar_dot|Double2x32|saturatedConvertEXT|MatQCOM|ArrayQCOM|coopMatTransposeNV"
    r"|(min|max|add)Invocations"  # it takes vectors apart
    r"|compare, float bias"  # it drops the bias
)
SIGNIFICANT = re.compile(
    r"OpExtInst \S+ \S+ (\w+)"
    r"|Op((?:Atomic|Group|Subgroup|Coop|Tensor|Ray|Hit|Trace|Reorder|Emit|End|DPd|Fwidth|Execute|Report|Fragment)\w*)"
    r"| Op(\w*(?:Dot|Barrier|INTEL|Attachment|Interlock|Helper|Mesh|MicroTriangle)\w*)"
    r"|Op(Image\w+)(?: %\w+)* ?((?:\|?(?:Bias|Lod|Grad|Const\w+|Offset|Sample|MinLod)\b)*)(?:\|?\w+Extend)?(?: %\w+)*$",
    re.MULTILINE,
)


def variable(name):
    return "the_" + "_".join(re.findall(r"\w+", name))


def argument(row, parameter, type):
    pattern = parameter.pattern
    special = ARGUMENTS.get(f"{row.name}.{parameter.name}", ARGUMENTS.get(parameter.name))
    if special is not None:
        return special
    if row.name.endswith("QCOM") and parameter.name in ("target", "reference", "weights"):
        return f"processed_{pattern.head}"
    if parameter.mode == "input":
        return "varied." + "xyzw"[: type.lanes]
    if type is not None:
        is_constant = parameter.mode in ("const", "literal") or (parameter.name == "offset" and type.name[0] == "i")
        return f"{type.name}(0)" if is_constant else variable(type.name)
    if pattern.head == "coopmat":
        use = pattern.arguments[-1] if pattern.arguments and pattern.arguments[-1].isdigit() else 2
        return "small" if (row.name, parameter.name) == ("saturatedConvertEXT", "result") else f"matrix{use}"
    return parameter.name if pattern.head == "function" else variable(pattern.head)


def calls(row, image=""):
    """One statement for each scalar type of the row. Shapes take turns."""
    least = 2 if re.search(r"\b(vec|mat)<", row.signature) else 1
    match = Match(Builder(Program(START), 0), row, [])
    for turn, scalar in enumerate(row.scalars, len(row.name)):
        match.counts = {"N": least + turn % (5 - least), "C": 2 + turn % 3, "R": 2 + turn // 2 % 3}
        if row.name == "interpolateAtVertexAMD":
            match.counts["N"], scalar = 4, NUMERIC["float"]

        def instance(pattern, scalar=scalar):
            return match.instance(pattern, scalar) if pattern.numeric or pattern.exact else None

        arguments = [argument(row, p, instance(p.pattern)) for p in row.parameters]
        if image:
            halves = re.search(r"f16vec(\d) data", row.signature)
            if halves and image != "image2D":
                return
            arguments[0] = f"halves{halves[1]}" if halves else f"the_{image}"
        like = row.positions.get(row.result.text)
        result = instance(row.result if like is None else row.parameters[like].pattern)
        for count in {len(arguments), row.least} if image else [len(arguments)]:
            call = f"{row.name}({', '.join(filter(None, arguments[:count]))});"
            if row.effects.terminates:
                yield f"if (the_bool) {call}"
            elif result is None:
                yield f"{arguments[like]} = {call}"
            else:
                yield call if result.name == "void" else f"{variable(result.name)} = {call}"


def stage_of(row, image):
    return "frag" if image in ATTACHMENTS else next(s for s in STAGES if BY_SUFFIX[s].is_among(row.stages))


def statements(stage, keep=lambda row: True):
    for builtin in map(builtin_named, FUNCTIONS):
        for image in [""] if builtin.rows([]) else OPAQUE + ATTACHMENTS:
            for row in builtin.rows([opaque_type(image)] if image else []):
                if stage_of(row, image) == stage and keep(row):
                    yield from calls(row, image)


def shader(stage, body):
    """With the extensions that have a type, a function or a constant. glslang refuses some others in some stages."""
    extensions = [name for name in EXTENSIONS if EXTENSIONS[name] != "language" or extension_named(name).rows]
    extensions = [name for name in extensions if "mesh_shader" not in name or stage in ("task", "mesh")]
    extensions += ["GL_EXT_buffer_reference", "GL_EXT_scalar_block_layout"]
    extensions += ["GL_KHR_compute_shader_derivatives"] if stage == "comp" else []
    lines = ["#version 460", *[f"#extension {name} : enable" for name in extensions if name != "GL_NV_mesh_shader"]]
    members = " ".join(f"{type.name} the_{type.name};" for type in VALUE_TYPES if not type.contents & HAS_FLOAT4)
    lines += [STAGES[stage], DECLARATIONS, f"layout(scalar) buffer Values {{ {members} }};"]
    for name in OPAQUE:
        format = FORMATS.get(re.match(r"(u64)?[a-z]+", name)[0])
        lines.append(f"{f'layout({format})' if format else ''} uniform {name} the_{name};")
    used = set(re.findall(r"\w+", " ".join(body)))
    declared = [f"{type} {name};" for name, type in LOCALS.items() if name in used]
    return "\n".join([*lines, "void main() {", *declared, *body, "}"])


def compiled(source, stage, **options):
    return glslcoop.compile(source, stage=BY_SUFFIX[stage].name, auto_bind=True, hazards=False, **options).spirv


def significant(spirv):
    return Counter("".join(match) for match in SIGNIFICANT.findall(disassemble(spirv)))


def is_for_nv_mesh(row):
    return row.extension.name == "GL_NV_mesh_shader"


def test_the_index_is_up_to_date():
    assert (PACKAGE / "index.py").read_text(encoding="utf-8") == index_text()


def test_every_function_has_a_call():
    called = {name for stage in STAGES for line in statements(stage) for name in re.findall(r"(\w+)\(", line)}
    assert called >= set(FUNCTIONS)


@pytest.mark.parametrize("stage", STAGES)
def test_every_row_gives_valid_code(stage, validate):
    body = list(statements(stage, lambda row: not is_for_nv_mesh(row)))
    if stage == "comp":
        body += [f"the_uint += uint({name});" for name in VALUES]
    lines = shader(stage, body).splitlines()
    for left_out in (TILE_IMAGES, SUBPASS_INPUTS) if stage == "frag" else [TILE_IMAGES]:
        validate(compiled("\n".join(line for line in lines if not re.search(left_out, line)), stage))


@pytest.mark.parametrize("length", ["1", "6", "LENGTH"])
def test_rows_for_any_length_take_long_vectors(length, validate):
    body = []
    for row in [row for name in FUNCTIONS for row in builtin_named(name).rows([])]:
        sized = [p for p in row.parameters if p.pattern.head in ("gen", "vec") and p.pattern.arguments[1] == "N"]
        if not sized or row.stages or row.extension.name == "GL_ARB_shader_ballot":
            continue
        for scalar in (row.scalars[0], row.scalars[-1]):
            types = {p: NUMERIC.get(p.pattern.arguments[0], scalar) for p in row.parameters if p.pattern.numeric}
            declared = " ".join(f"vector<{types[p].name}, {length}> long_{p.name};" for p in sized)
            arguments = [
                f"long_{p.name}" if p in sized else argument(row, p, types.get(p, p.pattern.exact))
                for p in row.parameters
            ]
            body.append(f"{{ {declared} {row.name}({', '.join(arguments)}); }}")
    source = shader("comp", body).replace("void main", "layout(constant_id = 0) const int LENGTH = 5;\nvoid main")
    validate(compiled(source, "comp"))


def test_the_rows_of_old_extensions_are_valid_for_an_old_target(validate):
    def is_old(row):
        return row.extension.spirv <= glslcoop.base.versions.SPIRV_1_3 and EXTENSIONS.get(row.extension.name) != "rays"

    source = shader("comp", list(statements("comp", is_old))).replace("uniform accelerationStructureEXT", "//")
    validate(compiled(source, "comp", target_env="vulkan1.1"), "vulkan1.1")


@pytest.mark.parametrize("stage", STAGES)
def test_rows_give_the_instructions_that_glslang_does(stage, glslang_compile, tmp_path):
    def is_alike(row):
        return not is_for_nv_mesh(row) and not UNLIKE_GLSLANG.search(" ".join([row.signature, *row.recipe]))

    path = tmp_path / f"rows.{stage}"
    lines = shader(stage, list(statements(stage, is_alike))).splitlines()
    path.write_text("\n".join(line for line in lines if not re.search(TILE_IMAGES, line)))
    ours, theirs = significant(compiled(path.read_text(), stage)), significant(glslang_compile(path, "--amb"))
    assert (ours - theirs, theirs - ours) == ({}, {})
