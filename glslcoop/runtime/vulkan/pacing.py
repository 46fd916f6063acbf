"""How long dispatches will take, so that no submission runs long enough for a driver's watchdog to reset the device."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import TypeAlias

from glslcoop.runtime.backend import Groups

BATCH_DEVICE_SECONDS = 0.02  # Windows allows 2 s
UNMEASURED_PER_BATCH = 8  # other push constants or arrays can make a quick kernel slow
QUICK_SECONDS = 1e-3  # less than any dispatch is expected to take before it has been measured
REMEMBERED = 1024


class Pace:
    """The times that one kernel's dispatches took."""

    def __init__(self) -> None:
        self.seconds: dict[Dispatch, float] = {}
        self.seconds_per_group = math.inf  # of the latest, so the first dispatch goes alone

    def expect(self, dispatch: Dispatch) -> float:
        seconds = self.seconds.get(dispatch)
        if seconds is None:
            return max(self.seconds_per_group * _group_count(dispatch), BATCH_DEVICE_SECONDS / UNMEASURED_PER_BATCH)
        return seconds


# Its kernel's pace, a number that stands for its arrays, its workgroups and its push constants.
Dispatch: TypeAlias = tuple[Pace, int, Groups, bytes]


def learn(dispatches: Sequence[Dispatch], seconds: float) -> None:
    """A batch is timed as a whole, so each kind of dispatch in it is taken to have used all of that time."""
    for dispatch, count in Counter(dispatches).items():
        pace = dispatch[0]
        if len(pace.seconds) >= REMEMBERED:
            pace.seconds.clear()
        pace.seconds[dispatch] = seconds / count
        pace.seconds_per_group = seconds / count / _group_count(dispatch)


def _group_count(dispatch: Dispatch) -> int:
    return max(math.prod(dispatch[2]), 1)
