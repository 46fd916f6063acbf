"""`// glslcoop: allow(NAME)` on the sanitizer's findings."""

import numpy as np
import pytest

import glslcoop
from glslcoop.diagnostics.names import FINDING_NAMES, WARNING_NAMES
from glslcoop.runtime.costs.advice import BANK_CONFLICT, UNCOALESCED
from glslcoop.runtime.executor import faults
from glslcoop.runtime.sanitizer import CHECKS

KERNEL = """#version 460
layout(local_size_x = 4) in;
layout(binding = 0) buffer Data {{ uint data[]; }};
shared uint cells[4];
void main() {{
    cells[gl_LocalInvocationIndex] = 1; {store}
    {before}
    data[gl_LocalInvocationIndex + {offset}] = cells[3 - gl_LocalInvocationIndex]; {load}
}}
"""


def names(store="", before="", load="", offset=0):
    shader = glslcoop.compile(KERNEL.format(store=store, before=before, load=load, offset=offset))
    return [each.name for each in glslcoop.sanitize(shader, {0: np.zeros(4, np.uint32)})]


@pytest.mark.parametrize("place", ["store", "before", "load"])
def test_a_race_is_allowed_at_either_access(place):
    assert names(**{place: "// glslcoop: allow(race)"}) == []
    assert names(**{place: "// glslcoop: allow(undefined)"}) == ["race"]


def test_a_fault_that_stops_the_run_is_still_reported():
    assert "bounds" in names(load="// glslcoop: allow(race, bounds)", offset=4)


def test_every_finding_at_a_line_can_be_named():
    assert {*CHECKS, BANK_CONFLICT, UNCOALESCED} - {*faults.KINDS, "dtype", "device"} - WARNING_NAMES == FINDING_NAMES
