"""Building many shaders in one run."""
