"""The execution modes that stages share, or that one stage's output sets for the next one's input."""

from __future__ import annotations

from collections.abc import Iterator

from glslcoop.diagnostics.messages import Diagnostic, Note
from glslcoop.pipelines.stage import Stage, report
from glslcoop.spec import grammar
from glslcoop.spirv.varyings import interface_variables

# Each group maps modes to GLSL's words. Either tessellation stage may give a mode, and if both do they must agree.
SUBDIVISIONS = {"Triangles": "triangles", "Quads": "quads", "Isolines": "isolines"}
SPACINGS = {
    "SpacingEqual": "equal_spacing",
    "SpacingFractionalEven": "fractional_even_spacing",
    "SpacingFractionalOdd": "fractional_odd_spacing",
}
ORDERS = {"VertexOrderCw": "cw", "VertexOrderCcw": "ccw"}
PATCH_SIZE = {"OutputVertices": "vertices"}
REQUIRED = (("a primitive, such as `triangles`", SUBDIVISIONS), ("the number of `vertices` in a patch", PATCH_SIZE))
GEOMETRY_INPUTS = {
    "InputPoints": "points",
    "InputLines": "lines",
    "InputLinesAdjacency": "lines_adjacency",
    "Triangles": "triangles",
    "InputTrianglesAdjacency": "triangles_adjacency",
}
TESSELLATED = {"point_mode": "points", "isolines": "lines", "triangles": "triangles", "quads": "triangles"}


def check_modes(stages: list[Stage]) -> Iterator[Diagnostic]:
    by_suffix = {stage.suffix: stage for stage in stages}
    if "tese" in by_suffix:
        control, evaluation = by_suffix["tesc"], by_suffix["tese"]
        yield from _tessellation(control, evaluation)
        if "geom" in by_suffix:
            yield from _geometry_input([evaluation, control], by_suffix["geom"])
    if "task" in by_suffix and by_suffix["task"].declared.stage == "TaskEXT":
        yield from _draw_index(by_suffix["task"], by_suffix["mesh"])


def _mode(stage: Stage, group: dict[str, str]) -> str:
    """As a layout qualifier, or empty if the stage has none of the group."""
    for name, word in group.items():
        if name in stage.declared.modes:
            return " = ".join([word, *map(str, stage.declared.modes[name].values[2:])])
    return ""


def _at_mode(stage: Stage, mode: str, message: str) -> Note:
    return stage.at_word(mode.partition(" ")[0], message)


def _tessellation(control: Stage, evaluation: Stage) -> Iterator[Diagnostic]:
    for group in (SUBDIVISIONS, SPACINGS, ORDERS, PATCH_SIZE):
        first, second = _mode(control, group), _mode(evaluation, group)
        if first and second and first != second:
            at = _at_mode(evaluation, second, f"{evaluation.noun} has `{second}`, but {control.noun} has `{first}`")
            yield report("mode-mismatch", at, _at_mode(control, first, "that is declared here"))
    for what, group in REQUIRED:
        if not _mode(control, group) and not _mode(evaluation, group):
            at = evaluation.at_entry_point(f"neither tessellation stage gives {what}")
            yield report("mode-mismatch", at, control.here())


def _geometry_input(tessellation: list[Stage], geometry: Stage) -> Iterator[Diagnostic]:
    groups = ({"PointMode": "point_mode"}, SUBDIVISIONS)
    given = [(stage, mode) for group in groups for stage in tessellation if (mode := _mode(stage, group))]
    taken = _mode(geometry, GEOMETRY_INPUTS)
    for stage, mode in given[:1]:
        if taken and taken != TESSELLATED[mode]:
            message = f"{geometry.noun} takes `{taken}`, but tessellation gives {TESSELLATED[mode]}"
            yield report("mode-mismatch", _at_mode(geometry, taken, message), _at_mode(stage, mode, f"it has `{mode}`"))


def _draw_index(task: Stage, mesh: Stage) -> Iterator[Diagnostic]:
    for variable in interface_variables(mesh.declared, "Input"):
        if mesh.declared.decoration(variable.id, "BuiltIn") == grammar.by_name("BuiltIn", "DrawIndex").value:
            at = mesh.at(variable, "a mesh shader that follows a task shader cannot use `gl_DrawID`")
            note = task.here()
            yield report("interface-mismatch", at, note, help="hand it on in the task payload")
