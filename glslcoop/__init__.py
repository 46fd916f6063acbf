"""A GLSL-to-SPIR-V compiler for cooperative matrix and vector kernels."""
