#version 460
layout(local_size_x = 8) in;
layout(local_size_x = 4) in; // error: already 8
layout(local_size_y = 0) in; // error: at least 1
layout(local_size_z = 65) in; // error: at most 64
layout(local_size_x = 8) out; // error: does not apply
layout(binding = 0) buffer; // error: does not apply
const uvec3 SIZE = gl_WorkGroupSize;
layout(local_size_x_id = 1) in; // error: after `gl_WorkGroupSize` is used
layout(location = 0) in vec4 colour; // error: no inputs
out vec4 target; // error: no outputs
uniform float loose; // error: must be in a block
buffer float stray; // error: must be in a block
flat int interpolated; // error: not available in a compute shader
shared int preset = 1; // error: cannot have this initializer
readonly shared int guarded; // error: does not apply
shared uniform int confused; // error: cannot follow
coherent int plain; // error: does not apply
const int unset; // error: needs a value
const const int repeated = 1; // error: given twice
const int varies = plain; // error: constant expression
highp lowp float undecided; // error: only one precision
highp bool flag; // error: no precision
precision highp vec2; // error: a default precision is for
shared plain; // error: cannot be added
sampler2D unbound; // error: must be a uniform
uniform sampler2D nowhere; // error: needs a binding
layout(binding = 0) const uniform sampler2D constant; // error: does not apply
layout(binding = 0) uniform sampler2D grid[2][2]; // error: arrays of arrays
layout(binding = 0, rgba8) uniform sampler2D formatted; // error: does not apply
layout(binding = 0, r32f) uniform iimage2D mismatched; // error: does not suit
layout(binding = 0) uniform image2D formless; // error: no format
layout(binding = 0) uniform atomic_uint counter; // error: Vulkan has no
layout(binding = -1) uniform sampler negative; // error: at least 0
layout(binding) uniform sampler valueless; // error: needs a value
layout(binding = 0.0) uniform sampler fraction; // error: constant integer
layout(binding = 0, sett = 1) uniform sampler slip; // error: unknown layout setting
layout(binding = 0, r32f) readonly uniform image2D guarded_image;
void take(layout(r32f) image2D image) {}
void main() {
    shared int local; // error: does not apply
    layout(binding = 0) int bound; // error: does not apply
    take(guarded_image); // error: memory qualifiers
}
// flags: -Wno-portability
