// The capability implies that of matrices, and so their memory model.
// expect: OpMemoryModel Logical Vulkan
// expect: OpExtractSubArrayQCOM
// expect: OpBitCastArrayQCOM
#version 460
#extension GL_QCOM_cooperative_matrix_conversion : require
layout(binding = 0) buffer Data { float source[16]; uint result[8]; };
void main() {
    float part[8];
    extractSubArrayQCOM(source, 8, part);
    bitcastQCOM(part, result);
}
