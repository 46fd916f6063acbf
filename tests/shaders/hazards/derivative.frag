// Some pixels of a quad take these branches, and others do not.
// flags: --discard-is-terminate
#version 460
#extension GL_KHR_shader_subgroup_basic : require
layout(binding = 0) uniform sampler2D image;
layout(push_constant) uniform Push { float split; int count; };
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;
vec4 fetch() { return texture(image, uv); } // warning: `texture` takes a derivative
void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    if ((pixel.x & 1) == 0) color.x = dFdx(uv.x); // warning
    if (mod(gl_FragCoord.y, 2.0) < 1.0) color.y = fwidth(uv.y); // warning
    if (gl_FragCoord.x < 101.0) color = texture(image, uv, 1.0); // warning
    if (gl_FragCoord.x < split) color = texture(image, uv); // warning
    if (pixel.y < count) color.xy = textureQueryLod(image, uv); // warning
    if (gl_FragCoord.x > gl_FragCoord.y) color = fetch();
    if (subgroupElect()) color.z = dFdy(uv.x); // warning
    for (int i = 0; i < pixel.x % 4; i++) color += texture(image, uv); // warning
    if ((pixel.x + pixel.y) % 2 == 0) discard;
    color += texture(image, uv); // warning
}
