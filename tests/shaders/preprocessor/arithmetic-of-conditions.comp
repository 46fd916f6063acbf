// With an unsigned literal, a condition is C++'s. Without one, it has glslang's 32 bits.
#version 460
#if !(-1 > 0u) || 0xFFFFFFFFu + 1 == 0 || ~0u == 0xFFFFFFFFu || 0x80000000 != 0x80000000u || (1u << 32) == 1
#error
#endif
#if 0x80000000u >> 31 != 1 || -2 >> 1u >= 0 || (1u > 0) - 2 > 0 || -4 / 2u < 0 || !1u - 1 > 0
#error
#endif
#if 0x80000000 > 0 // warning: false only because it overflows
#error
#endif
#if (0xFFFFFFFF & 1 << 31) == 0
#error
#endif
void main() {}
