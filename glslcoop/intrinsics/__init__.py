"""The built-in names, as data: one module for each GLSL extension or close group of them."""
