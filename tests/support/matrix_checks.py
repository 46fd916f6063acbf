"""Kernels of cooperative matrices, compared with NumPy. `kernel` builds one from its body."""

import numpy as np
from numpy.testing import assert_array_equal

from support.executor_kernels import integers, run

KHR = "GL_KHR_cooperative_matrix"


MATRIX2 = f"{KHR} GL_NV_cooperative_matrix2 GL_EXT_buffer_reference"


def check_elements_and_shared_memory(kernel):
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


def check_nv_matrices(kernel):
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


def check_arm_and_qcom(kernel):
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


def check_reductions_and_per_element_operations(kernel):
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


def check_tensor_addressing(kernel):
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
