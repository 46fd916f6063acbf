// Instructions, types, decorations, storage classes and execution modes, all by number.
// expect: OpExecutionMode %main RoundingModeRTE 32
// expect: OpDecorateString %\w+ UserSemantic "AA\?"
// expect: OpTypeRayQueryKHR
// expect: OpVariable %\w+ Workgroup
// expect: OpLoad %float %\w+ Volatile
// expect: OpExtInst %float %\w+ Sin
#version 460
#extension GL_EXT_spirv_intrinsics : require
#define RayQuery spirv_type(extensions = ["SPV_KHR_ray_query"], capabilities = [4472], id = 4472)
spirv_execution_mode(capabilities = [4467], 4462, 32);
spirv_decorate_string(5635, "\x41\101\?") layout(binding = 0) buffer Data { float data; };
spirv_storage_class(4) float scratch;
spirv_instruction(id = 61) float load(spirv_by_reference float x, spirv_literal int operands);
spirv_instruction(set = "GLSL.std.450", id = 13) float sine(float x);
spirv_instruction(id = 4477) bool proceed(spirv_by_reference RayQuery query);
void main() {
    RayQuery query;
    scratch = float(proceed(query));
    data = sine(load(scratch, 1));
}
