// For --target-env=vulkan1.1 or 1.0, gl_WorkGroupSize.x must be read from the composite: `spirv-cross -V` never declares the bare constant.
// flags: --target-env=vulkan1.1
// expect: OpSpecConstantOp %uint CompositeExtract %\S+ 0
#version 450
layout(local_size_x_id = 0) in;
layout(binding = 0) buffer Out { uint o[]; };
const uint TWICE = gl_WorkGroupSize.x * 2u;
void main() { o[gl_LocalInvocationIndex] = TWICE; }
