"""What the caller gives a kernel (arrays, textures, dicts and settings), checked against the shader."""
