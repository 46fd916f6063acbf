"""Which of the candidates' outputs is right.

Agreement alone proves little: tiles that do not divide a size all drop the same tail. So an output that is a part of
another loses whatever its votes, and a majority that seems to leave terms out decides nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from glslcoop.runtime.tuning.comparison import Arrays, difference
from glslcoop.runtime.tuning.results import Status

MOST_OUTPUTS = 8  # each is a copy of arrays that may be large
ADVICE = "give `expected` (`--expect`) to decide"
# From the numbers of the candidates that gave the most common output, and of one for each other: why it may be wrong.
Objection = Callable[[tuple[int, ...], tuple[int, ...]], str]


class Verdict(NamedTuple):
    status: Status
    reason: str


@dataclass(eq=False)
class _Output:
    values: Arrays
    # For the arrays that it has changed or only writes: which values. Where it also reads, only a change shows a write.
    written: Arrays
    voters: list[int]

    @property
    def reaches_the_end(self) -> bool:
        return all(each[-1] for each in self.written.values())


class Vote:
    def __init__(self, tolerance: float | None, is_verified: bool) -> None:
        """If the outputs are verified already, a candidate loses only by leaving out what another one stores."""
        self.tolerance = tolerance
        self.is_verified = is_verified
        self.outputs: list[_Output] = []
        self.dropped: list[int] = []

    def cast(self, number: int, values: Arrays, written: Arrays, targets: Collection[Hashable]) -> None:
        """For `targets`, `written` is exact."""
        new = _Output(values, written, [number])
        for output in self.outputs:
            alike = (np.array_equal(written[key], output.written.get(key, ())) for key in written if key in targets)
            if all(alike) and not self._difference(new, output):
                output.voters.append(number)
                return
        if len(self.outputs) == MOST_OUTPUTS:
            least = min(self.outputs, key=lambda each: (each.reaches_the_end, len(each.voters)))
            self.outputs.remove(least)
            self.dropped += least.voters
        self.outputs.append(new)

    def withdraw(self, number: int) -> None:
        for output in self.outputs:
            output.voters = [each for each in output.voters if each != number]
        self.outputs = [each for each in self.outputs if each.voters]

    def _difference(self, one: _Output, other: _Output) -> str:
        if one.values.keys() != other.values.keys():
            return "it has other arrays"
        changed = {key: each for key, each in other.values.items() if key in one.written or key in other.written}
        return difference(one.values, changed, self.tolerance)

    def _lack(self, part: _Output, whole: _Output) -> str:
        """What one output leaves out, if it is the other but for that."""
        if not part.written or not part.written.keys() <= whole.written.keys():  # to change nothing may be right
            return ""
        lacks = []
        for key, theirs in whole.written.items():
            ours = part.written.get(key, np.zeros_like(theirs))
            if ours.shape != theirs.shape or (ours & ~theirs).sum() >= (missing := int((theirs & ~ours).sum())) > 0:
                return ""
            if missing:
                lacks.append(f"it leaves {missing:,} of the {ours.size:,} values of `{key}` unwritten")
        if not lacks:
            return ""
        found, right = (
            {key: each.values[key].ravel()[part.written[key]] for key in part.written} for each in (part, whole)
        )
        return "" if difference(found, right, self.tolerance) else lacks[0]

    def verdicts(self, objection: Objection) -> dict[int, Verdict]:
        """By their numbers, for the candidates that are not right."""
        verdicts: dict[_Output, Verdict] = {}
        doubt = ""
        for part in self.outputs:
            wholes = [
                (whole, lack) for whole in self.outputs if whole is not part and (lack := self._lack(part, whole))
            ]
            if wholes:
                whole, lack = max(wholes, key=lambda pair: (pair[0].reaches_the_end, len(pair[0].voters)))
                verdicts[part] = _outvoted(lack, whole)
                if not whole.reaches_the_end:
                    doubt = "the candidates write different parts of the output, and none writes it to the end"
        rivals = sorted((each for each in self.outputs if each not in verdicts), key=lambda each: -len(each.voters))
        dropped = dict.fromkeys(self.dropped, Verdict("wrong", "no other candidate gave its output"))
        if self.is_verified:
            dropped = {}
        elif doubt := doubt or _doubt_about(rivals, objection):
            verdicts |= dict.fromkeys(rivals, Verdict("undecided", f"{doubt}; {ADVICE}"))
        else:
            verdicts |= {each: _outvoted(self._difference(each, rivals[0]), rivals[0]) for each in rivals[1:]}
        return dropped | {number: verdict for output, verdict in verdicts.items() for number in output.voters}


def _outvoted(reason: str, winner: _Output) -> Verdict:
    return Verdict(
        "wrong", f"{reason}, so its output differs from the one that {len(winner.voters)} of the candidates gave"
    )


def _doubt_about(rivals: list[_Output], objection: Objection) -> str:
    """Why the first, which has the most votes, cannot be trusted."""
    if not rivals:
        return ""
    leader, *others = rivals
    if others and len(leader.voters) == len(others[0].voters):
        return "the outputs differ, and none has more votes than every other"
    if others and not leader.written:
        return "most candidates change nothing, but some do"
    return objection(tuple(leader.voters), tuple(each.voters[0] for each in others))
