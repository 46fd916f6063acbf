# ruff: noqa: F811
import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import glslcoop
from support import matrix_checks
from support.executor_kernels import integers, kernel, run  # noqa: F401
from support.matrix_checks import KHR, MATRIX2

DTYPES = {"float16_t": "f2", "float": "f4", "int8_t": "i1", "uint8_t": "u1", "int": "i4"}
DTYPES |= {"bfloat16_t": ml_dtypes.bfloat16, "floate4m3_t": ml_dtypes.float8_e4m3fn}


@pytest.mark.parametrize(
    ("left", "right", "total", "flags"),
    [
        ("float16_t", "float16_t", "float16_t", "0"),
        ("bfloat16_t", "floate4m3_t", "float", "0"),
        ("int8_t", "uint8_t", "int", "0"),
        ("int8_t", "int8_t", "int", "gl_MatrixOperandsSaturatingAccumulation"),
    ],
)
def test_multiply_add(kernel, left, right, total, flags):
    """The second of each workgroup's three subgroups sits it out, and the third is partial."""
    source = f"""
        layout(binding = 0) buffer A {{ {left} a[]; }};
        layout(binding = 1) buffer B {{ {right} b[]; }};
        layout(binding = 2) buffer C {{ {total} c[]; }};
        void main() {{
            if (gl_SubgroupID == 1) return;
            uint n = gl_WorkGroupID.x * 2 + gl_SubgroupID / 2;
            coopmat<{left}, gl_ScopeSubgroup, 5, 16, gl_MatrixUseA> x;
            coopmat<{right}, gl_ScopeSubgroup, 16, 8, gl_MatrixUseB> y;
            coopmat<{total}, gl_ScopeSubgroup, 5, 8, gl_MatrixUseAccumulator> z;
            coopMatLoad(x, a, n * 80, 16, gl_CooperativeMatrixLayoutRowMajor);
            coopMatLoad(y, b, 0, 16, gl_CooperativeMatrixLayoutColumnMajor);
            coopMatLoad(z, c, n * 40, 8, gl_CooperativeMatrixLayoutRowMajor);
            coopMatStore(coopMatMulAdd(x, y, z, {flags}), c, n * 40, 8, gl_CooperativeMatrixLayoutRowMajor);
        }}"""
    a, b, c = integers((4, 5, 16), DTYPES[left]), integers((8, 16), DTYPES[right], seed=1), integers((4, 5, 8), "i8")
    c += 2**31 - 10 if total == "int" else 0
    expected = a.astype("i8") @ b.astype("i8").T + c
    expected = expected if flags == "0" else expected.clip(max=2**31 - 1)
    shader = kernel(source, 76, f"{KHR} GL_EXT_bfloat16 GL_EXT_float_e4m3")
    assert_array_equal(run(shader, a, b, c.astype(DTYPES[total]), groups=2), expected.astype(DTYPES[total]))


def test_elements_and_shared_memory(kernel):
    matrix_checks.check_elements_and_shared_memory(kernel)


def test_nv_matrices(kernel):
    matrix_checks.check_nv_matrices(kernel)


def test_arm_and_qcom(kernel):
    matrix_checks.check_arm_and_qcom(kernel)


def test_reductions_and_per_element_operations(kernel):
    matrix_checks.check_reductions_and_per_element_operations(kernel)


def test_tensor_addressing(kernel):
    matrix_checks.check_tensor_addressing(kernel)


@pytest.mark.parametrize("decoders", ["one", "one, pair"])
def test_decode_functions(kernel, decoders):
    source = f"""
        struct Quantized {{ float16_t scale; int8_t q[4]; }};
        layout(binding = 0) buffer A {{ Quantized a[]; }};
        layout(binding = 1) buffer O {{ float o[]; }};
        layout(buffer_reference, buffer_reference_align = 4) buffer Block {{ Quantized it; }};
        float one(const in Block b, const in uint block[2], const in uint at[2]) {{
            return float(b.it.scale) * float(b.it.q[at[1]]) + block[0];
        }}
        vec2 pair(const in Block b, const in uint block[2], const in uint at[2]) {{
            return float(b.it.scale) * vec2(b.it.q[at[1]], b.it.q[at[1] + 1]) + block[0];
        }}
        void main() {{
            tensorLayoutNV<2, gl_CooperativeMatrixClampModeConstantNV> t =
                createTensorLayoutNV(2, gl_CooperativeMatrixClampModeConstantNV);
            t = setTensorLayoutDimensionNV(setTensorLayoutBlockSizeNV(t, 1, 4), 7, 7);
            coopmat<float, gl_ScopeWorkgroup, 4, 8, gl_MatrixUseA> m;
            coopMatLoadTensorNV(m, a, 0, sliceTensorLayoutNV(t, gl_WorkGroupID.x * 4, 4, 0, 8), {decoders});
            coopMatStore(m, o, gl_WorkGroupID.x * 32, 8, gl_CooperativeMatrixLayoutRowMajor);
        }}"""
    a = np.zeros((7, 2), [("scale", "f2", (1,)), ("q", "i1", (4,))])
    a["scale"], a["q"] = integers((7, 2, 1), "f2"), integers((7, 2, 4), "i1", seed=1)
    shader = kernel(source, 32, f"{MATRIX2} GL_NV_cooperative_matrix_decode_vector")
    expected = (a["scale"] * a["q"]).reshape(7, 8)[:, :7] + np.arange(7)[:, None]
    assert_array_equal(run(shader, a, np.ones((8, 8), "f4"), groups=2), np.pad(expected, (0, 1)))


def test_a_callback_reads_the_shared_memory_of_its_own_workgroup():
    shader = glslcoop.compile("""#version 460
        #extension GL_KHR_memory_scope_semantics : require
        #extension GL_KHR_cooperative_matrix : require
        #extension GL_NV_cooperative_matrix2 : require
        layout(local_size_x = 32) in;
        layout(binding = 0) buffer D { float d[]; };
        shared float own[16];
        float look_up(const in uint row, const in uint column, const in float old) { return own[row] + own[0]; }
        void main() {
            if (gl_LocalInvocationIndex < 16) own[gl_LocalInvocationIndex] = gl_WorkGroupID.x;
            barrier();
            coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator> m =
                coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator>(0);
            coopMatPerElementNV(m, m, look_up);
            coopMatStore(m, d, gl_WorkGroupID.x * 256, 16, gl_CooperativeMatrixLayoutRowMajor);
        }""")
    result = np.zeros((3, 256), "f4")
    glslcoop.run(shader, {0: result}, groups=3)
    assert (result == [[0], [2], [4]]).all()
