"""SPIR-V itself. Everything here works on any compiler's module."""
