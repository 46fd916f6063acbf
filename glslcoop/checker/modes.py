"""Execution modes: `layout(...) in;` and `layout(...) out;`, and what each stage must have declared in the end."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.numbers import product
from glslcoop.base.source import Span
from glslcoop.builtins.stage_qualifiers import IMPLIED, LIMITS, REQUIRED, StageQualifier
from glslcoop.checker import extents
from glslcoop.checker.context import Context
from glslcoop.checker.qualifiers import Qualifiers
from glslcoop.ir.tree import Constant

_SHADING_RATE_AXES: Final = {"shading_rate_xqcom": 0, "shading_rate_yqcom": 1, "shading_rate_zqcom": 2}
# By the vertices of the input primitive, with any adjacent ones: the output primitive and its vertices.
_PASSED_THROUGH: Final = {
    1: ("OutputPoints", 1),
    **dict.fromkeys([2, 4], ("OutputLineStrip", 2)),
    **dict.fromkeys([3, 6], ("OutputTriangleStrip", 3)),
}


def declare(c: Context, given: Qualifiers) -> None:
    """Takes up the settings of a declaration that concern the whole shader."""
    for row in given.stage_rows:
        if row.on_defaults and (row.mode or row.capability or row.group):
            _set(c, row, given.settings[row.name], given.spans[row.name])


def _set(c: Context, row: StageQualifier, value: int, span: Span) -> None:
    text = f"`{row.name}`" if row.least < 0 else f"`{row.name} = {value}`"
    before = c.io.settings.setdefault(row.group or row.name, (text, span))
    if before[0] != text:
        message = f"{text} contradicts {before[0]}"
        c.reporter.error(span, "execution-mode", message).note(before[1], "that is declared here")
        return
    limit = LIMITS.get((c.stage.model, row.name))
    if limit is not None and value > c.limit(limit):
        c.error(span, "limit", f"`{row.name}` may be at most {c.limit(limit)}, but is {value}")
    if row.capability:
        c.program.capabilities.append(row.capability)
    if row.mode:
        if row.least == 0 and value == 0:
            message = f"Vulkan has no `{row.name} = 0`, so this is taken as 1, where glslc keeps the 0"
            c.reporter.warning(span, "compatibility", message)
        c.program.modes[row.mode] = [] if row.least < 0 else [max(value, 1)]
    elif row.name in _SHADING_RATE_AXES:
        if value.bit_count() != 1 and row.name != "shading_rate_zqcom":
            c.error(span, "execution-mode", f"`{row.name}` must be a power of two")
        c.program.modes.setdefault("TileShadingRateQCOM", [1, 1, 1])[_SHADING_RATE_AXES[row.name]] = value
    if row.mode == "OutputVertices":
        extents.settle(c, "vertices", value)
    elif row.mode == "OutputPrimitivesEXT":
        extents.settle(c, "primitives", value)
    elif row.vertices:
        extents.settle(c, "primitive" if row.group == "input primitive" else "corners", row.vertices)
    if "primitives" in c.io.extents and "corners" in c.io.extents:
        extents.settle(c, "indices", product(c.io.extents["primitives"], c.io.extents["corners"]))


def finish(c: Context, start: Span) -> None:
    modes, settings = c.program.modes, c.io.settings
    if c.io.passes_through and "primitive" in c.io.extents:
        _pass_through(c, start)
    for needed, example in REQUIRED.get(c.stage.suffix, []):
        if needed not in settings and not c.io.has_error:
            what = f"its {needed}" if " " in needed else f"`{needed}`"
            report = c.reporter.error(start, "missing-mode", f"{c.stage.noun} must declare {what}")
            report.about(needed).help(f"add, for example, `{example}`")
    for unless, mode, operands in IMPLIED.get(c.stage.suffix, []):
        if unless not in settings:
            modes[mode] = list(operands)
    if "post_depth_coverage" in settings:
        if c.enabled.has("GL_ARB_post_depth_coverage"):
            modes["EarlyFragmentTests"] = []
        elif "EarlyFragmentTests" not in modes:
            message = "`post_depth_coverage` needs `early_fragment_tests` too"
            c.error(settings["post_depth_coverage"][1], "missing-mode", message)
    if "derivative group" in settings:
        _check_derivative_group(c, settings["derivative group"][1])
    if "TileShadingRateQCOM" in modes:  # the device chooses the size
        c.program.workgroup_size = []
        if c.pending.workgroup_scope is not None:
            message = "a matrix of workgroup scope needs a workgroup size, which a shading rate leaves to the device"
            c.error(c.pending.workgroup_scope, "conflict", message, "use `gl_ScopeSubgroup`")


def _pass_through(c: Context, start: Span) -> None:
    """Such a geometry shader puts out the primitive that it was given."""
    mode, vertices = _PASSED_THROUGH[c.io.extents["primitive"]]
    if "output primitive" not in c.io.settings:
        c.program.modes[mode] = []
    c.program.modes.setdefault("OutputVertices", [vertices])
    for settled in ("output primitive", "max_vertices"):
        c.io.settings.setdefault(settled, ("", start))


def _check_derivative_group(c: Context, span: Span) -> None:
    sizes = c.program.workgroup_size
    if c.stage.model.endswith("NV"):
        c.error(span, "unsupported", "derivatives are not supported with GL_NV_mesh_shader", "use GL_EXT_mesh_shader")
    elif "DerivativeGroupQuadsKHR" in c.program.modes:
        if any(isinstance(size, Constant) and size.integer % 2 for size in sizes[:2]):
            c.error(span, "execution-mode", "derivatives in quads need a workgroup whose width and height are even")
    elif (
        all(isinstance(size, Constant) for size in sizes)
        and product(product(sizes[0].integer, sizes[1].integer), sizes[2].integer) % 4
    ):
        c.error(span, "execution-mode", "derivatives in linear groups need a workgroup whose size is a multiple of 4")
