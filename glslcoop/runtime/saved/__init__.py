"""A launch in a file. docs/emulator.md has the format: NumPy's archive of plain bytes, so loading one runs no code."""

FORMAT, VERSION = "glslcoop-launch", 1
SUFFIX = ".launch"
