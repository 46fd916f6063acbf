#version 450
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_NV_cooperative_matrix2 : require
layout(local_size_x = 64) in;
layout(binding = 0) buffer Words { float f[]; };
void main() {
    coopmat<float, gl_ScopeWorkgroup, 16, 16, gl_MatrixUseAccumulator> tile;
    tensorLayoutNV<2> rows = createTensorLayoutNV(2);
    rows = setTensorLayoutStrideNV(rows, 24, 1); // warning: tensor-reset
    rows = setTensorLayoutClampValueNV(rows, 0);
    rows = setTensorLayoutDimensionNV(rows, 16, 16);
    tensorLayoutNV<2> sliced = sliceTensorLayoutNV(rows, 8, 16, 0, 16); // warning: tensor-reset
    tensorLayoutNV<2> whole = setTensorLayoutDimensionNV(sliced, 32, 16);
    tensorViewNV<2, true> view = createTensorViewNV(2, true);
    view = setTensorViewDimensionsNV(setTensorViewStrideNV(view, 1, 16), 16, 16); // warning: tensor-reset
    coopMatLoadTensorNV(tile, f, 0, whole, view);

    // These strides are used before they are reset, or live on in another variable.
    rows = setTensorLayoutStrideNV(rows, 24, 1);
    coopMatLoadTensorNV(tile, f, 4096, rows);
    rows = setTensorLayoutDimensionNV(rows, 16, 32);
    tensorLayoutNV<2> padded = setTensorLayoutStrideNV(rows, 48, 1);
    tensorLayoutNV<2> dense = setTensorLayoutDimensionNV(padded, 16, 16);
    coopMatStoreTensorNV(tile, f, 0, padded);
    coopMatStoreTensorNV(tile, f, 8192, dense);
}
