"""GL_EXT_opacity_micromap_ray_query_mode, whose one constant a shader declares again to set an execution mode."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.source import Span
from glslcoop.checker.context import Context
from glslcoop.ir.tree import Expr, Raw, Static
from glslcoop.ir.types import BOOL, ERROR
from glslcoop.spec import grammar

SWITCH: Final = "gl_EnableOpacityMicromapEXT"


def set_switch(c: Context, value: Expr | None, span: Span) -> None:
    c.enabled.require("GL_EXT_opacity_micromap_ray_query_mode", span, f"`{SWITCH}`")
    if not isinstance(value, Static) or value.type is not BOOL:
        if value is None or value.type is not ERROR:
            c.error(span, "builtin-declaration", f"`{SWITCH}` must be a constant `bool`")
        return
    mode = grammar.by_name("ExecutionMode", "OpacityMicromapIdKHR")
    if any(raw.number == mode.value for raw in c.program.execution_modes):
        c.error(span, "redeclaration", f"`{SWITCH}` is already declared")
    capability = grammar.by_name("Capability", mode.capabilities[0])
    raw = Raw()
    raw.number, raw.operands = mode.value, [value]
    raw.capabilities, raw.extensions = [capability.value], capability.extensions
    c.program.execution_modes.append(raw)
    c.meanings.values[SWITCH] = value
