#version 460
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_KHR_shader_subgroup_ballot : require
layout(binding = 0) uniform sampler2D maps[];
layout(binding = 1) uniform texture2D grid[4];
layout(binding = 2) uniform sampler linear;
layout(binding = 3) readonly buffer Lights { vec4 tint; } lights[8];
layout(binding = 4) readonly buffer Table { uint entries[]; };
layout(push_constant) uniform Push { uint chosen; };
layout(location = 0) in vec2 at;
layout(location = 1) flat in uint material;
layout(location = 2) in Block { vec2 uv; flat float level; } block;
layout(binding = 5) uniform usampler2D ids;
layout(location = 0) out vec4 colour;
vec4 sampled(uint index) { return textureLod(maps[index], at, 0.0); } // warning: nonuniform
vec4 marked(nonuniformEXT sampler2D map) { return textureLod(map, at, 0.0); }
void main() {
    uint tile = uint(gl_FragCoord.x) / 64u;
    colour = textureLod(maps[int(gl_FragCoord.x) & 1], at, 0.0); // warning: nonuniform
    colour += sampled(chosen) + sampled(tile);
    colour += lights[entries[gl_PrimitiveID]].tint; // warning: nonuniform
    colour += textureLod(maps[clamp(int(at.x * 4.0), 0, 3)], at, 0.0); // warning: nonuniform
    colour += textureLod(sampler2D(grid[tile], linear), at, 0.0); // warning: nonuniform
    uint side = 0u;
    if (gl_FragCoord.y > 100.0) side = 1u;
    colour += lights[side].tint; // warning: nonuniform
    colour += lights[int(block.uv.y)].tint; // warning: nonuniform
    colour += lights[texelFetch(ids, ivec2(gl_FragCoord.xy), 0).x].tint; // warning: nonuniform

    // These are marked, or are not known to differ.
    colour += textureLod(maps[nonuniformEXT(tile)], at, 0.0) + marked(maps[tile]);
    colour += textureLod(nonuniformEXT(sampler2D(grid[tile], linear)), at, 0.0);
    colour += textureLod(maps[material], at, 0.0) + lights[entries[chosen]].tint;
    colour += lights[int(block.level)].tint + lights[texelFetch(ids, ivec2(chosen), 0).x].tint;
    nonuniformEXT uint own = tile;
    colour += lights[own].tint;
    if (gl_FragCoord.x < 8.0) {
        uint same = 0u;
        if (chosen > 1u) same = 1u;
        for (int i = 0; i < 4; i++) colour += lights[i + same].tint;
    }
    if (tile == 3u) colour += lights[tile].tint;
    for (;;) {
        if (tile == subgroupBroadcastFirst(tile)) {
            colour += lights[tile].tint;
            break;
        }
    }
}
