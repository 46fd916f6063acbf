// As in glslang, constants are folded as doubles. A conversion that narrows does round.
#version 450
// expect: OpConstant %double 1e-50
// expect: OpConstant %double -6\.28318530717958
// expect: OpConstant %double 0\.6999999999999999
// expect: OpConstant %double 1\.41421356237309
// expect: OpConstant %float -8\.74\d+e-08
layout(binding = 0) buffer Data { double d[4]; float low; };
const float PI = 3.14159265358979323846;
const vec2 PAIR = vec2(0.7, 0.3);
void main() {
    d[0] = 1e-50;
    d[1] = -2.0 * PI;
    d[2] = PAIR.x;
    d[3] = sqrt(2.0);
    low = float(double(PI) - float(double(PI)));
}
