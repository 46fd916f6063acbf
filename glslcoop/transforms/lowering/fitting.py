"""Lowering for a known device: shapes are fixed, and matrices become its tiles if the shared memory allows."""

from __future__ import annotations

from glslcoop.diagnostics.reporter import Reporter
from glslcoop.ir.tree import Program
from glslcoop.transforms.lowering.constants import shape_constants, with_constants
from glslcoop.transforms.lowering.program import Lowering
from glslcoop.transforms.lowering.target import Target
from glslcoop.transforms.lowering.templates import NoSharedMemory
from glslcoop.transforms.lowering.tiles.operations import TileOperations
from glslcoop.transforms.lowering.tiles.plan import Plan

_ATTEMPTS = 3  # to fit tiles into the shared memory, before ordinary code takes their place


def lower_for_device(program: Program, target: Target, reporter: Reporter) -> Program:
    """Raises `Abort` after reporting an error."""
    ids = sorted(shape_constants(program, with_workgroup=target.invocations > 0))
    if not target.kinds and not target.requires_subgroup_size and target.given.isdisjoint(ids):
        return program
    values = {id: target.constants[id] for id in ids}

    def start() -> Lowering:
        return Lowering(with_constants(program, values, target.spirv_version), target, reporter, ids)

    # The ordinary operations among the tiles may need shared memory too, which then leaves less for staging.
    room = target.shared_bytes
    for _ in range(_ATTEMPTS if target.tiles and "matrices" in target.kinds else 0):
        lowering = start()
        plan = Plan(lowering.original, target, room)
        if not plan.products:
            break
        try:
            result = lowering.run(TileOperations(lowering.cx, plan, lowering.ordinary_operation))
        except NoSharedMemory:
            break
        excess = lowering.cx.shapes.scratch_bytes(plan.subgroups) - max(target.shared_bytes, 0)
        if excess <= 0:
            return result
        room = min(room - excess, room * 3 // 4)
    return start().run()
