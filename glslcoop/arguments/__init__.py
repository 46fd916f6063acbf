"""The table of options, and the command lines of glslc and glslang."""
