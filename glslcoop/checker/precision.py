"""Precision qualifiers and their defaults. `lowp` counts as `mediump`, since SPIR-V has just one lower precision."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.source import Span
from glslcoop.checker.context import Context
from glslcoop.ir.tree import HIGHP, RELAXED, Constant, Expr
from glslcoop.ir.types import ERROR, FLOAT, INT, UINT, Opaque, Type, innermost
from glslcoop.syntax import nodes

_LOW_IN_ES: Final = ("sampler2D", "samplerCube", "texture2D", "textureCube")


def es_defaults(is_fragment: bool) -> dict[str, int]:
    defaults = dict.fromkeys(_LOW_IN_ES, RELAXED)
    defaults.update({"int": RELAXED} if is_fragment else {"int": HIGHP, "float": HIGHP})
    return defaults


def set_default(c: Context, node: nodes.Precision, type: Type) -> None:
    if type is INT or type is FLOAT or isinstance(type, Opaque):
        c.scopes.set_precision(type.name, HIGHP if node.precision.text == "highp" else RELAXED)
    elif type is not ERROR:
        c.error(node.type, "precision", "a default precision is for `int`, `float`, or an image or sampler type")


def applied(c: Context, access: int, type: Type, span: Span) -> int:
    """The access of a declaration, with the precision that holds for it."""
    if not c.scopes.precisions and not access & RELAXED:
        return access
    inner = innermost(type)
    if isinstance(inner, Opaque) and inner.texel.bits == 32:
        name = inner.name
    elif inner.component is FLOAT or inner.component is INT or inner.component is UINT:
        name = "float" if inner.component is FLOAT else "int"
    else:
        return access & ~RELAXED
    if not access & (RELAXED | HIGHP):
        if name not in c.scopes.precisions and c.program.es:
            message = f"in GLSL ES, `{name}` has no default precision here"
            c.error(span, "precision", message, f"add `precision highp {name};`")
            c.scopes.precisions[name] = HIGHP
        access |= c.scopes.precisions.get(name, 0)
    if access & RELAXED:
        c.program.has_relaxed = True
    return access


def highp_constant(c: Context, value: Expr | None) -> Expr | None:
    """A `highp` constant raises the precision of what it is used in, which a literal does not."""
    if not isinstance(value, Constant):
        return value
    own = Constant(value.type, value.integer, value.real, value.items)
    c.program.highp_constants.add(own)
    return own
