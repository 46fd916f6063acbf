"""The sizes of arrays with an element for each vertex or primitive, which a `layout` elsewhere in the shader gives.

An extent is one of: the vertices of the input `primitive`, of the input `patch` or of a fragment's `triangle`; the
`vertices` or `primitives` that the shader puts out, or all their `indices`.
"""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.source import Span
from glslcoop.checker.context import Context
from glslcoop.ir.tree import Constant, Variable
from glslcoop.ir.types import Array, Type

_REASONS: Final = {
    "primitive": "one for each vertex of the input primitive",
    "patch": "which is `gl_MaxPatchVertices`",
    "triangle": "one for each vertex of a triangle",
    "vertices": "one for each vertex that the shader puts out",
    "primitives": "one for each primitive that the shader puts out",
    "indices": "one for each vertex of each primitive",
}


def growing_array(c: Context, element: Type) -> Type:
    """An array whose length follows the constant indices that are used on it."""
    array = c.build.array(element, None)
    array.count = 1
    return array


def fit(c: Context, variable: Variable, extent: str, span: Span) -> None:
    """Gives an array the size of the extent, now or once that is declared."""
    count = {"triangle": 3, "patch": c.limit("MaxPatchVertices"), **c.io.extents}.get(extent, -1)
    type = variable.type
    if count < 0:
        c.io.unfitted.append((variable, extent, span))
    elif not isinstance(type, Array):
        return
    elif type.size is None and type.count <= max(count, 1):
        variable.type = c.build.array(type.element, c.build.literal_size(max(count, 1)))
    elif type.size is None:
        message = f"`{variable.name}` has {count} elements, but is used with the index {type.count - 1}"
        c.error(span, "invalid-index", message)
    elif not isinstance(type.size, Constant) or type.count > count or (type.count < count and extent != "triangle"):
        message = f"`{variable.name}` must have {count} elements, {_REASONS[extent]}"
        c.error(span, "array-size", message, "leave the size out")


def settle(c: Context, extent: str, count: int) -> None:
    c.io.extents[extent] = count
    waiting, c.io.unfitted = c.io.unfitted, []
    for variable, awaited, span in waiting:
        fit(c, variable, awaited, span)
