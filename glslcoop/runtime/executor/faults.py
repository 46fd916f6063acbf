"""The two ways in which the executor gives up. `execute` turns each into a `RunError`."""

from typing import SupportsInt

from glslcoop.spirv.reader import Instruction

BOUNDS = "bounds"
ALIGNMENT = "alignment"
DIVERGENCE = "divergence"  # not all of a scope reach an operation
VARYING = "varying-argument"  # they all do, but with different operands
INVALID = "invalid"  # any other rule of an operation
STEP_LIMIT = "step-limit"
DEADLOCK = "deadlock"
KINDS = (BOUNDS, ALIGNMENT, DIVERGENCE, VARYING, INVALID, STEP_LIMIT, DEADLOCK)


class Fault(Exception):
    """A lane did something undefined. On its way out it collects the instructions that led there, innermost first."""

    def __init__(self, kind: str, lane: SupportsInt, message: str, culprit: str = "in", count: SupportsInt = 1) -> None:
        super().__init__(message)
        self.kind = kind
        self.lane = int(lane)
        self.culprit = culprit  # the words before the invocation in the report
        self.count = int(count)  # of the lanes, or teams of them, that made the mistake together
        self.trace: list[Instruction] = []


class Unsupported(Exception):
    """Names something that the executor cannot run."""
