"""From a direction to a face of a cube, and from one face over its edge to the next."""

from __future__ import annotations

import numpy as np

from glslcoop.runtime.executor.numerics import Array

FACES = 6
# For each face, from +X to -Z: the directions in which s and t grow, and its own.
BASES = np.array(
    [
        [(0, 0, -1), (0, -1, 0), (1, 0, 0)],
        [(0, 0, 1), (0, -1, 0), (-1, 0, 0)],
        [(1, 0, 0), (0, 0, 1), (0, 1, 0)],
        [(1, 0, 0), (0, 0, -1), (0, -1, 0)],
        [(1, 0, 0), (0, -1, 0), (0, 0, 1)],
        [(-1, 0, 0), (0, -1, 0), (0, 0, -1)],
    ]
)


def face_of(direction: Array) -> Array:
    """In a tie z wins over y, and y over x."""
    axis = 2 - abs(direction)[..., ::-1].argmax(-1)
    face: Array = 2 * axis + (np.take_along_axis(direction, axis[..., None], -1)[..., 0] < 0)
    return face


def _in_basis(face: Array, vector: Array) -> Array:
    components: Array = (BASES[face] * vector[..., None, :]).sum(-1)
    return components


def on_face(face: Array, direction: Array) -> Array:
    """s and t, from 0 to 1."""
    local = _in_basis(face, direction)
    position: Array = 0.5 * local[..., :2] / local[..., 2:] + 0.5
    return position


def gradient_on_face(face: Array, direction: Array, gradient: Array) -> Array:
    """The derivative of `on_face`, from that of the direction."""
    local, change = _in_basis(face, direction), _in_basis(face, gradient)
    major = local[..., 2:]
    derivative: Array = 0.5 * (major * change[..., :2] - local[..., :2] * change[..., 2:]) / major**2
    return derivative


def over_edge(face: Array, x: Array, y: Array, size: Array) -> tuple[Array, Array, Array]:
    """The face, x and y of the texel that lies one past an edge, in x or in y but not both."""
    # In half texels from the cube's centre. Folding the texel over the edge takes it half a texel below its own face.
    s, t = 2 * x + 1 - size, 2 * y + 1 - size
    local = np.stack([np.clip(s, -size, size), np.clip(t, -size, size), size - 1], -1)
    point = (BASES[face] * local[..., None]).sum(-2)
    other = face_of(point)
    folded = (_in_basis(other, point) + (size - 1)[..., None]) // 2
    return other, folded[..., 0], folded[..., 1]
