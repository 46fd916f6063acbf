"""The rules of a stage that concern the program as a whole."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.source import Span
from glslcoop.checker import feedback, locations, modes, stage_builtins
from glslcoop.checker.context import Context
from glslcoop.ir import tree
from glslcoop.ir.stages import FRAGMENT, RAY_STAGES
from glslcoop.ir.tree import OUTPUT
from glslcoop.ir.types import Opaque, innermost
from glslcoop.ir.uses import expressions_in, used_globals
from glslcoop.spec import grammar, op

# A shader may declare several of these, but use only one.
_INCOMING: Final = {
    tree.INCOMING_RAY_PAYLOAD: "rayPayloadInEXT",
    tree.INCOMING_CALLABLE_DATA: "callableDataInEXT",
    tree.HIT_ATTRIBUTE: "hitAttributeEXT",
}
# After these, an invocation may go on in another subgroup.
_REPACKING: Final = (
    op.TraceRayKHR,
    op.TraceRayMotionNV,
    op.ExecuteCallableKHR,
    op.ReportIntersectionKHR,
    op.ReorderThreadWithHintNV,
    op.ReorderThreadWithHintEXT,
    op.ReorderThreadWithHitObjectNV,
    op.ReorderThreadWithHitObjectEXT,
    op.HitObjectTraceRayEXT,
    op.HitObjectTraceRayMotionEXT,
    op.HitObjectReorderExecuteShaderEXT,
    op.HitObjectTraceReorderExecuteEXT,
    op.HitObjectTraceMotionReorderExecuteEXT,
)


def finish(c: Context, start: Span) -> None:
    modes.finish(c, start)
    locations.place_all(c)
    feedback.finish(c)
    _check_tile_images(c)
    stage_builtins.finish(c)
    for storage, keyword in _INCOMING.items():
        _keep_one(c, storage, keyword)
    if c.stage.suffix == "rahit":
        _drop_outgoing_payloads(c)
    if c.program.execution_modes and c.stage.is_among(RAY_STAGES):
        _check_reconvergence(c)
    if c.io.all_invariant:
        _make_outputs_invariant(c)
    if any("Stream" in output.decorations for output in _outputs(c)):
        for output in _outputs(c):
            output.decorations.setdefault("Stream", [0])
    if c.stage is FRAGMENT:
        _note_static_uses(c)


def _keep_one(c: Context, storage: int, keyword: str) -> None:
    declared = [variable for variable in c.program.stage_variables if variable.storage == storage]
    if len(declared) < 2:
        return
    used = used_globals(c.program)
    kept = [variable for variable in declared if variable in used] or declared[:1]
    if len(kept) > 1:
        report = c.reporter.error(kept[1].span, "conflict", f"a shader can use only one `{keyword}` variable")
        report.note(kept[0].span, "it also uses this one").help("put them into one struct")
    c.program.stage_variables = [each for each in c.program.stage_variables if each.storage != storage or each in kept]


def _check_tile_images(c: Context) -> None:
    """One stands for the colour attachment at its location, and takes the place of subpass inputs."""
    tiles = [variable for variable in c.program.stage_variables if variable.storage == tree.TILE_IMAGE]
    for tile in tiles:
        type = innermost(tile.type)
        if not isinstance(type, Opaque) or tile.interface is None or "Location" not in tile.interface.decorations:
            continue
        first = tile.interface.decorations["Location"][0]
        for location in range(first, min(first + locations.count(tile.type), locations.MAX_LOCATIONS)):
            for output in c.io.occupants.get((OUTPUT, 0, location), []):
                if output.type.kind != type.texel.kind:
                    message = f"`{tile.name}` must hold the same kind of number as the output at location {location}"
                    c.reporter.error(tile.span, "conflict", message).note(output.span, "that is declared here")
    for resource in c.program.resources:
        type = innermost(resource.type)
        if not isinstance(type, Opaque) or type.role != "subpass":
            continue
        if tiles:
            c.error(resource.span, "conflict", "a shader with tile images cannot have subpass inputs")
        elif c.enabled.has("GL_EXT_shader_tile_image"):
            c.nonportable(resource.span, "a subpass input while GL_EXT_shader_tile_image is enabled")


def _drop_outgoing_payloads(c: Context) -> None:
    """An any-hit shader traces no rays, but may share its declarations with a shader that does."""
    used = used_globals(c.program)
    for variable in c.program.stage_variables:
        if variable.storage == tree.RAY_PAYLOAD and variable in used:
            message = "an any-hit shader cannot use a `rayPayloadEXT` variable"
            c.error(variable.span, "wrong-stage", message, "use `rayPayloadInEXT`")
    c.program.stage_variables = [each for each in c.program.stage_variables if each.storage != tree.RAY_PAYLOAD]


def _check_reconvergence(c: Context) -> None:
    mode = grammar.by_name("ExecutionMode", "MaximallyReconvergesKHR").value
    if any(raw.number == mode for raw in c.program.execution_modes):
        for call in expressions_in(c.program):
            if isinstance(call, tree.Intrinsic) and call.opcode in _REPACKING:
                message = f"`{call.name}` may regroup the invocations, which `maximally_reconverges` forbids"
                c.error(call.span, "conflict", message)


def _outputs(c: Context) -> list[tree.Interface]:
    variables = c.program.stage_variables + list(c.io.variables.values())
    return [each.interface for each in variables if each.storage == OUTPUT and each.interface is not None]


def _make_outputs_invariant(c: Context) -> None:
    for output in _outputs(c):
        for part in output.members or [output]:
            part.decorations["Invariant"] = []


def _note_static_uses(c: Context) -> None:
    """Naming some variables decides how a fragment shader runs, even in a branch that is never taken."""
    for function in c.program.functions:
        for variable in c.io.named.get(function, {}):
            interface = variable.interface
            if interface is None:
                continue
            if c.program.es and interface.builtin == "FragDepth" and "EarlyFragmentTests" in c.program.modes:
                c.nonportable(variable.span, "`gl_FragDepth` with `early_fragment_tests` in GLSL ES")
            is_builtin_output = variable.storage == OUTPUT and interface.builtin != ""
            is_per_sample = any("Sample" in part.decorations for part in [interface, *interface.members])
            if is_builtin_output or is_per_sample or interface.builtin in ("SampleId", "SamplePosition"):
                c.program.statically_used.append(variable)
