"""Which stages can form a pipeline, and then all the rules between them."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations, pairwise

from glslcoop.diagnostics.messages import Diagnostic
from glslcoop.ir.stages import BY_SUFFIX, RAY_STAGES
from glslcoop.pipelines.interfaces import check_interface
from glslcoop.pipelines.modes import check_modes
from glslcoop.pipelines.payloads import check_ray_data, check_task_payload
from glslcoop.pipelines.resources import check_aliases, check_resources
from glslcoop.pipelines.stage import Stage, report

# The stages of each kind of pipeline, in the order in which they run.
PIPELINES = ("vert tesc tese geom frag", "task mesh frag", RAY_STAGES, "comp")
PARTNERS = {"tesc": "tese", "tese": "tesc", "task": "mesh"}


def check_stages(stages: list[Stage]) -> list[Diagnostic]:
    """The stages may come in any order, and may be a pipeline's start or end alone, as a pipeline library is."""
    found = list(_check_set(stages))
    if not found:
        stages = in_order(stages)
        found += check_modes(stages)
        for producer, consumer in neighbours(stages):
            found += check_interface(producer, consumer)
        found += check_task_payload(stages)
        found += check_ray_data(stages)
        for stage in stages:
            found += check_aliases(stage)
        for first, second in combinations(stages, 2):
            found += check_resources(first, second)
    return [each for each in dict.fromkeys(found) if not any(stage.locations.silences(each) for stage in stages)]


def in_order(stages: list[Stage]) -> list[Stage]:
    order = [suffix for suffix in " ".join(PIPELINES).split() if suffix != "frag"] + ["frag"]
    return sorted(stages, key=lambda stage: order.index(stage.suffix))


def neighbours(stages: list[Stage]) -> list[tuple[Stage, Stage]]:
    """Of stages in order, each one that has outputs with the one that takes them."""
    return list(pairwise(stage for stage in stages if {"in", "out"} & set(stage.row.storage)))


def _check_set(stages: list[Stage]) -> Iterator[Diagnostic]:
    for first, second in combinations(stages, 2):
        if first.suffix == second.suffix and not first.row.is_among(RAY_STAGES):
            message = f"a pipeline can have only one {first.noun.removeprefix('the ')}"
            advice = "check each pipeline by itself"
        elif not any(first.row.is_among(kind) and second.row.is_among(kind) for kind in PIPELINES):
            message = f"{second.row.noun} cannot be in one pipeline with {first.row.noun}"
            advice = "check each pipeline by itself"
        elif {first.row.capability, second.row.capability} == {"MeshShadingEXT", "MeshShadingNV"}:
            message = "a pipeline cannot mix `GL_EXT_mesh_shader` and `GL_NV_mesh_shader`"
            advice = ""
        else:
            continue
        yield report(
            "stages", second.at_entry_point(message), first.at_entry_point(f"{first.noun} is here"), help=advice
        )
        return
    suffixes = {stage.suffix for stage in stages}
    for stage in stages:
        if stage.suffix in PARTNERS and PARTNERS[stage.suffix] not in suffixes:
            partner = BY_SUFFIX[PARTNERS[stage.suffix]]
            yield report("stages", stage.at_entry_point(f"a pipeline with {stage.row.noun} needs {partner.noun}"))
