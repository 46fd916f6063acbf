"""Kernels of cooperative vectors, compared with NumPy. `kernel` builds one from its body."""

import ml_dtypes
import numpy as np
from numpy.testing import assert_array_equal

from support.executor_kernels import integers, run

VECTOR = "GL_NV_cooperative_vector"


def check_float_layers(kernel):
    source = """
        layout(binding = 0) buffer X { float16_t x[]; };
        layout(binding = 1) buffer W { float16_t w[]; };
        layout(binding = 2) buffer Small { uint8_t small[]; };
        layout(binding = 3) buffer O { float16_t o[]; };
        #define F16 gl_ComponentTypeFloat16NV
        #define E4M3 gl_ComponentTypeFloatE4M3NV
        #define LAYOUT(name) gl_CooperativeVectorMatrixLayout##name##NV
        #define SAVE(n) coopVecStoreNV(r, o, (I * 4 + n) * 16);
        void main() {
            if (I == 2) return;
            coopvecNV<float16_t, 16> v;
            coopvecNV<float16_t, 8> r;
            coopVecLoadNV(v, x, I * 32);
            coopVecMatMulAddNV(r, v, F16, w, 0, F16, x, 16, F16, 8, 16, LAYOUT(RowMajor), false, 32);
            r = max(r, coopvecNV<float16_t, 8>(0)); SAVE(0)
            coopVecMatMulNV(r, v, F16, w, I % 2 * 256, F16, 8, 16, LAYOUT(ColumnMajor), false, 16); SAVE(1)
            coopVecMatMulNV(r, v, F16, w, 0, F16, 8, 16, LAYOUT(TrainingOptimal), true, 0); SAVE(2)
            v[I] = float16_t(17);
            coopVecMatMulNV(r, v, E4M3, small, 0, E4M3, 8, 16, LAYOUT(InferencingOptimal), false, 0); SAVE(3)
        }"""
    x, w = integers((5, 16), "f2"), integers((2, 8, 16), "f2", seed=1)
    found = run(kernel(source, 5, VECTOR), x, w, w[0].astype(ml_dtypes.float8_e4m3fn), np.zeros((5, 4, 8), "f2"))
    assert not found[2].any()
    for i in 0, 1, 3, 4:
        rounded = np.where(np.arange(16) == i, 16, x[i])
        layer = np.maximum(w[0] @ x[i] + x[0, 8:], 0)
        assert_array_equal(
            found[i], [layer, x[i] @ w[i % 2].reshape(16, 8), x[i] @ w[0].reshape(16, 8), w[0] @ rounded]
        )


def check_integer_layers(kernel):
    source = """
        layout(binding = 0) buffer X { uint x[]; };
        layout(binding = 1) buffer W { int8_t w[]; };
        layout(binding = 2) buffer O { int o[]; };
        #define REST w, 0, gl_ComponentTypeSignedInt8NV, 4, 16, gl_CooperativeVectorMatrixLayoutRowMajorNV, false, 16
        void main() {
            coopvecNV<uint, 4> packed;
            coopvecNV<int, 4> r;
            coopVecLoadNV(packed, x, I * 16);
            coopVecMatMulNV(r, packed, gl_ComponentTypeSignedInt8PackedNV, REST);
            coopVecStoreNV(r, o, I * 32);
            coopVecMatMulNV(r, coopvecNV<float, 16>(I * 100 + 2.5), gl_ComponentTypeSignedInt8NV, REST);
            coopVecStoreNV(r, o, I * 32 + 16);
        }"""
    x, w = integers((3, 16), "i1", -128, 127), integers((4, 16), "i1", -128, 127, seed=1)
    found = run(kernel(source, 3, VECTOR), x, w, np.zeros((3, 2, 4), "i4"))
    assert_array_equal(found[:, 0], x.astype(int) @ w.T)
    assert_array_equal(found[:, 1], np.outer([2, 102, 127], w.sum(1)))


def check_accumulation(kernel):
    source = """
        layout(binding = 0) buffer X { float16_t x[]; };
        layout(binding = 1) buffer Sums { float16_t sums[]; };
        layout(binding = 2) buffer O { float o[]; };
        #define HOW gl_CooperativeVectorMatrixLayoutTrainingOptimalNV, gl_ComponentTypeFloat32NV
        void main() {
            coopvecNV<float16_t, 4> a;
            coopvecNV<float16_t, 8> b;
            coopVecLoadNV(a, x, I * 32);
            coopVecLoadNV(b, x, I * 32 + 16);
            coopVecOuterProductAccumulateNV(a, b, o, 0, 0, HOW);
            coopVecOuterProductAccumulateNV(a, b, o, 128 + I % 2 * 128, 0, HOW);
            if (I > 0) coopVecReduceSumAccumulateNV(b, sums, I % 2 * 16);
        }"""
    x, sums = integers((20, 16), "f2"), np.ones((2, 8), "f2")
    found = run(kernel(source, 10, VECTOR), x, sums, np.ones((3, 4, 8), "f4"), groups=2)
    assert_array_equal(found - 1, [part[:, :4].T @ part[:, 8:] for part in (x, x[::2], x[1::2])])
    assert_array_equal(sums - 1, [x[2::2, 8:].sum(0), x[1::2, 8:].sum(0)])
