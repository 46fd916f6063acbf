# ruff: noqa: F811
import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support.executor_kernels import integers, kernel, run  # noqa: F401

KHR = "GL_KHR_cooperative_matrix"
MATRIX2 = f"{KHR} GL_NV_cooperative_matrix2 GL_EXT_buffer_reference"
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
    source = """
        layout(binding = 0) buffer A { uvec4 a[]; };
        layout(binding = 1) buffer O { int o[]; };
        shared uvec4 staged[32];
        #define Matrix(T) coopmat<T, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator>
        void main() {
            staged[gl_LocalInvocationIndex] = a[I];
            barrier();
            Matrix(float16_t) m[2];
            coopMatLoad(m[1], staged, 0, 2, gl_CooperativeMatrixLayoutRowMajor);
            m[0] = -m[1] * float16_t(2) + Matrix(float16_t)(1);
            for (int i = 0; i < m[0].length(); i++) if (m[0][i] < float16_t(0)) m[0][i] = m[1][i];
            coopMatStore(Matrix(int)(m[0]) * 3, o, gl_WorkGroupID.x * 256, 16, gl_CooperativeMatrixLayoutColumnMajor);
        }"""
    a = integers((3, 16, 16), "f2")
    found = run(kernel(source, 32, KHR), a, np.zeros((3, 16, 16), "i4"), groups=3)
    assert_array_equal(found.swapaxes(1, 2), np.where(a > 0, a, 1 - 2 * a) * 3)


def test_nv_matrices(kernel):
    source = """
        layout(binding = 0) buffer A { int8_t a[]; };
        layout(binding = 1) buffer O { int o[]; };
        void main() {
            icoopmatNV<8, gl_ScopeSubgroup, 16, 16> x, y;
            icoopmatNV<32, gl_ScopeSubgroup, 16, 16> z = icoopmatNV<32, gl_ScopeSubgroup, 16, 16>(-1);
            coopMatLoadNV(x, a, 0, 16, false);
            coopMatLoadNV(y, a, 256, 16, true);
            coopMatStoreNV(coopMatMulAddNV(x, y, z), o, 0, 16, false);
        }"""
    a = integers((2, 16, 16), "i1", -128, 127)
    shader = kernel(source, 32, "GL_NV_cooperative_matrix GL_NV_integer_cooperative_matrix")
    assert_array_equal(run(shader, a, np.zeros((16, 16), "i4")), a[0].astype(int) @ a[1].T - 1)


def test_arm_and_qcom(kernel):
    source = """
        #extension GL_ARM_cooperative_matrix_layouts : enable
        layout(binding = 0) buffer A { float a[][8]; };
        layout(binding = 1) buffer Rows { float rows[][8]; };
        layout(binding = 2) buffer O { float o[]; };
        void main() {
            float line[8] = a[I], back[8];
            coopmat<float, gl_ScopeSubgroup, 8, 8, gl_MatrixUseB> m;
            coopmat<float, gl_ScopeSubgroup, 8, 8, gl_MatrixUseA> n;
            vectorToCoopmatQCOM(line, m);
            coopMatStore(m, o, 0, 2, gl_CooperativeMatrixLayoutRowBlockedInterleavedARM);
            coopMatLoad(n, o, 0, 2, gl_CooperativeMatrixLayoutRowBlockedInterleavedARM);
            coopmatToVectorQCOM(n, back);
            rows[I] = back;
        }"""
    a, rows = np.arange(64, dtype="f4").reshape(8, 8), np.zeros((8, 8), "f4")
    shader = kernel(source, 8, f"{KHR} GL_QCOM_cooperative_matrix_conversion")
    found = run(shader, a, rows, np.zeros(64, "f4"), subgroup_size=8)
    assert_array_equal(rows, a.T)
    assert_array_equal(found, a.T.reshape(2, 4, 2, 4).transpose(0, 1, 3, 2).ravel())


def test_reductions_and_per_element_operations(kernel):
    source = """
        layout(binding = 0) buffer A { float a[]; };
        layout(binding = 1) buffer O { float o[]; };
        #define Matrix(R, C) coopmat<float, gl_ScopeWorkgroup, R, C, gl_MatrixUseAccumulator>
        #define SAVE(m, n) coopMatStore(m, o, (gl_WorkGroupID.x * 6 + n) * 144, 12, gl_CooperativeMatrixLayoutRowMajor)
        float bias;
        float add(const in float x, const in float y) { return x + y; }
        float larger(const in float x, const in float y) { if (x > y) return x; return y; }
        float mark(const in uint r, const in uint c, const in float x, const in float y, const in float scale) {
            return r > c ? x * scale + bias : y;
        }
        void main() {
            bias = gl_WorkGroupID.x;
            Matrix(12, 8) m, r;
            Matrix(6, 4) pooled;
            coopmat<float, gl_ScopeWorkgroup, 8, 12, gl_MatrixUseB> t;
            coopMatLoad(m, a, gl_WorkGroupID.x * 96, 8, gl_CooperativeMatrixLayoutRowMajor);
            coopMatReduceNV(r, m, gl_CooperativeMatrixReduceRowAndColumnNV, add); SAVE(r, 0);
            coopMatReduceNV(r, m, gl_CooperativeMatrixReduceColumnNV, add); SAVE(r, 1);
            coopMatReduceNV(r, m, gl_CooperativeMatrixReduceRowNV, larger); SAVE(r, 2);
            coopMatPerElementNV(r, m, mark, r, 10.0); SAVE(r, 3);
            coopMatReduceNV(pooled, m, gl_CooperativeMatrixReduce2x2NV, larger); SAVE(pooled, 4);
            coopMatTransposeNV(t, m); SAVE(t, 5);
        }"""
    a = integers((2, 12, 8), "f4", -50, 50)
    found = run(kernel(source, 40, MATRIX2), a, np.zeros((2, 6, 12, 12), "f4"), groups=2)
    for group, (m, results) in enumerate(zip(a, found, strict=True)):
        largest = m.max(1, keepdims=True)
        marked = np.where(np.tri(12, 8, -1), m * 10 + group, largest)
        for result, expected in zip(results, (m.sum(), m.sum(0), largest, marked), strict=False):
            assert_array_equal(result[:, :8], np.broadcast_to(expected, m.shape))
        assert_array_equal(results[4, :6, :4], m.reshape(6, 2, 4, 2).max((1, 3)))
        assert_array_equal(results[5, :8], m.T)


def test_tensor_addressing(kernel):
    modes = {"Constant": "constant", "ClampToEdge": "edge", "Repeat": "wrap", "MirrorRepeat": "reflect"}
    source = f"""
        layout(binding = 0) buffer A {{ int a[]; }};
        layout(binding = 1) buffer O {{ int o[]; }};
        #define SAVE(n) coopMatStore(m, o, n * 64, 8, gl_CooperativeMatrixLayoutRowMajor);
        #define SIZED(mode) setTensorLayoutDimensionNV(createTensorLayoutNV(2, mode), 5, 6)
        #define PADDED(n, mode) coopMatLoadTensorNV(m, a, 0, \\
            sliceTensorLayoutNV(setTensorLayoutClampValueNV(SIZED(mode), 99), -2, 8, -1, 8)); SAVE(n)
        void main() {{
            coopmat<int, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator> m;
            {" ".join(f"PADDED({n}, gl_CooperativeMatrixClampMode{mode}NV)" for n, mode in enumerate(modes))}
            m = coopmat<int, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator>(-1);
            coopMatLoadTensorNV(m, a, 0, SIZED(0), setTensorViewClipNV(createTensorViewNV(2, false, 1, 0), 1, 6, 2, 5));
            SAVE(4)
            tensorViewNV<3, true, 1, 0, 2> view = createTensorViewNV(3, true, 1, 0, 2);
            view = setTensorViewDimensionsNV(view, 4, 8, 2);
            coopMatLoadTensorNV(m, a, 0, setTensorLayoutDimensionNV(createTensorLayoutNV(1), 64), view);
            SAVE(5)
            coopMatStoreTensorNV(m, o, 384, sliceTensorLayoutNV(setTensorLayoutStrideNV(SIZED(2), 8, 1), 1, 8, 0, 8));
        }}"""
    a = np.arange(64, dtype="i4")
    found, tensor = run(kernel(source, 32, MATRIX2), a, np.zeros((7, 8, 8), "i4")), a[:30].reshape(5, 6)
    for result, mode in zip(found, modes.values(), strict=False):
        extra = {"constant_values": 99} if mode == "constant" else {}
        assert_array_equal(result, np.pad(tensor, ((2, 1), (1, 1)), mode, **extra), mode)
    assert_array_equal(found[4], np.pad(tensor.T, ((1, 1), (2, 1)), constant_values=-1))
    assert_array_equal(found[5], a.reshape(4, 8, 2).swapaxes(0, 1).reshape(8, 8))
    assert_array_equal(found[6], np.pad(found[5, :4, :6], ((1, 3), (0, 2))))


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
