#version 460
// expect: SpecId 1
// expect-not: OpVariable .* Private
layout(local_size_x_id = 2) in;
layout(constant_id = 0) const int MODE = 1;
layout(constant_id = 1) gl_MaxImageUnits;
layout(binding = 0) buffer Data { float results[]; };
struct Tile { uint rows; vec2 scale; };
const Tile TILES[3] = {{4u, vec2(1)}, {8u, vec2(2)}, {16u, vec2(3)}};
const Tile TILE = TILES[MODE];
const int STEPS[2] = MODE > 0 ? int[](1, 2) : int[](3, 4);
shared float tile[TILE.rows * gl_WorkGroupSize.x + ivec2(STEPS[1], gl_MaxImageUnits)[MODE]];
void main() {
    tile[0] = TILE.scale.y;
    results[tile.length()] = tile[0];
}
