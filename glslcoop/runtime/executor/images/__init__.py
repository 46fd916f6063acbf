"""Images and samplers. `descriptors` says what their values are, `texels` reaches memory, and `sampling` filters."""
