"""Typed tree to typed tree: cooperative vectors and matrices become code that a device without them runs.

A value of a cooperative type becomes a struct that holds an array: all of a vector, or one invocation's block of a
matrix (`shapes`). Arithmetic becomes a loop over the array (`elementwise`). Any other operation becomes a call of a
function that is written in GLSL, in `glsl/`, and checked for the types and sizes at hand (`templates`). Sizes stay
constant expressions throughout, so the driver still specializes them, unrolls the loops and keeps the arrays in
registers. `program` has the pass itself, and `target` what it knows of the device.

Where the device has matrices of its own, `fitting` first fixes the shapes (`constants`), and the array of a matrix then
holds the device's `tiles`.

All of it is on the path of a stand-in's start, so it imports nothing slow, such as `dataclasses` or `typing`.
"""
