// SPIR-V passes no pointer into a variable, so a function gets the array and the indices.
#version 460
#extension GL_EXT_ray_query : require
// expect: OpFunctionCall %void %advance\S* %queries %int_1
// expect: OpFunctionCall %void %advance\S* %single\n
// expect: OpFunctionCall %void %second\S* %grid %\d+\n
// expect: OpFunctionCall %void %advance\S* %\d+ %\d+ %int_1\n
void advance(rayQueryEXT query) { rayQueryProceedEXT(query); }
void second(rayQueryEXT queries[2]) { advance(queries[1]); }
void main() {
    rayQueryEXT single, queries[2], grid[3][2];
    advance(single);
    advance(queries[1]);
    second(queries);
    second(grid[gl_LocalInvocationIndex]);
}
