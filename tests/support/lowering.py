"""What the tests of lowering share. A body that follows `HEADER` starts on line 0."""

import glslcoop

HEADER = """#version 460
#extension GL_NV_cooperative_matrix2 : enable
#extension GL_NV_cooperative_matrix : enable
#extension GL_NV_cooperative_matrix_decode_vector : enable
#extension GL_KHR_memory_scope_semantics : enable
#extension GL_KHR_shader_subgroup_basic : enable
#extension GL_NV_cooperative_vector : enable
#extension GL_EXT_cooperative_matrix_maintenance1 : enable
#extension GL_EXT_long_vector : enable
#extension GL_EXT_buffer_reference2 : enable
#extension GL_EXT_bfloat16 : enable
#extension GL_EXT_float_e4m3 : enable
#extension GL_EXT_shader_explicit_arithmetic_types : enable
#define I gl_GlobalInvocationID.x
#define Tile(T, ROWS, COLUMNS, USE) coopmat<T, gl_ScopeSubgroup, ROWS, COLUMNS, USE>
#define Block(T, ROWS, COLUMNS, USE) coopmat<T, gl_ScopeWorkgroup, ROWS, COLUMNS, USE>
#define F16 gl_ComponentTypeFloat16NV
#line 0
"""


def run(shader, *arrays, **options):
    glslcoop.run(shader, dict(enumerate(arrays)), strict=True, **options)
    return arrays[-1]
