"""Declarations that have only qualifiers: the workgroup size, execution modes and default layouts."""

from __future__ import annotations

from glslcoop.checker import qualifiers
from glslcoop.checker.context import Context
from glslcoop.checker.qualifiers import Qualifiers
from glslcoop.ir import layout
from glslcoop.ir.stages import WORKGROUP_STAGES
from glslcoop.spec.layout import STD430
from glslcoop.syntax import nodes


def declare(c: Context, given: Qualifiers, node: nodes.Variables) -> None:
    if given.storage in ("in", "out") or given.stage_rows:
        _stage_defaults(c, given, node)
    else:
        _block_defaults(c, given, node)


def _stage_defaults(c: Context, given: Qualifiers, node: nodes.Variables) -> None:
    given.check(c, qualifiers.OUTPUT_DEFAULTS if given.storage == "out" else qualifiers.INPUT_DEFAULTS)
    if given.storage == "in":
        _workgroup_size(c, given, node)
    if given.stage_rows or given.has_error:
        from glslcoop.checker import interfaces

        interfaces.defaults(c, given)


def _workgroup_limit(c: Context, axis: str) -> int:
    if c.stage.suffix == "comp":
        return c.limit(f"MaxComputeWorkGroupSize{axis}")
    return c.limit(f"Max{c.stage.model[:4]}WorkGroupSize{axis}_{c.stage.model[4:]}")  # as in `MeshEXT`


def _workgroup_size(c: Context, given: Qualifiers, node: nodes.Variables) -> None:
    if not c.declarations.workgroup_settings and (given.settings or given.has_error):
        c.program.workgroup_span = node
    for name, value in given.settings.items():
        if not name.startswith("local_size_") or not c.require_stage(WORKGROUP_STAGES, given.spans[name], f"`{name}`"):
            continue
        most = 0xFFFFFFFF if name.endswith("id") else _workgroup_limit(c, name[-1].upper())
        before = c.declarations.workgroup_settings.get(name)
        if value > most:
            c.error(given.spans[name], "limit", f"`{name}` may be at most {most}, but is {value}")
        elif before is not None and before != value:
            c.error(given.spans[name], "execution-mode", f"`{name}` is already {before}")
        elif before is None and c.program.workgroup_size and (value != 1 or name.endswith("id")):
            message = "the workgroup size cannot change after `gl_WorkGroupSize` is used"
            c.error(given.spans[name], "execution-mode", message)
        c.declarations.workgroup_settings[name] = value


def _block_defaults(c: Context, given: Qualifiers, node: nodes.Variables) -> None:
    layouts = c.declarations.default_layouts
    if given.storage in layouts:
        is_tight = given.storage == "uniform" and "std430" in given.settings
        if is_tight and not c.enabled.has("GL_EXT_scalar_block_layout"):
            c.nonportable(given.spans["std430"], "`std430` for uniforms without GL_EXT_scalar_block_layout")
        layouts[given.storage] = given.layout(layouts[given.storage])
        # These two take the order of matrices from the default, but keep their own packing.
        layouts["push"] = STD430 | (layouts["uniform"] & ~layout.RULE)
        layouts["record"] = STD430 | (layouts["buffer"] & ~layout.RULE)
    elif given.storage or not given.raws:
        c.error(node, "qualifier", "qualifiers alone must be for `in`, `out`, `uniform`, `buffer` or `shared`")
        return
    given.check(c, qualifiers.DEFAULTS)
    c.program.execution_modes += given.raw("spirv_execution_mode")
