"""What reading a whole header did. Under the same macros it need not be read again, even chunk by chunk.

Only a header that includes no other is kept. It is known by those macros of its includer that it has ever looked at,
which are few, however many words it has.
"""

# acyclic
from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.memo import MEMO
from glslcoop.syntax.macros import Macro
from glslcoop.syntax.nodes import Directive
from glslcoop.syntax.preprocessed import Preprocessed
from glslcoop.syntax.runs import Run

Changes = dict[str, Macro | None]  # by name, and None for `#undef`

_BYTES_PER_EFFECT: Final = 1000
_BYTES_PER_ITEM: Final = 40  # of a list, a set or a dict


class Recording:
    """Where a compilation stood as a header began, and what its result will not show afterwards."""

    def __init__(self, key: object, before: Changes, result: Preprocessed, copied: int) -> None:
        self.key = key
        self.before = before.copy()
        self.run_count = len(result.runs)
        self.directive_count = len(result.directives)
        self.length = result.length
        self.copied = copied
        self.conditions: list[Run] = []
        self.changes: Changes = {}
        self.is_once = False

    def keep(self, result: Preprocessed, copied: int) -> None:
        effect = Effect(self, result, copied)
        words = set(effect.changes)
        for run in effect.runs + self.conditions:
            words.update(run.words)
            run.is_held = True
        known = MEMO.get(self.key)
        if not isinstance(known, _Header) or not known.words.issuperset(words):
            header = _Header(words)
            if isinstance(known, _Header):  # its effects rest on fewer words, so they still hold
                words.update(known.words)
                header.effects.update(known.effects)
            MEMO.put(self.key, header, _BYTES_PER_ITEM * len(words))
            known = header
        known.effects[known.bearing(self.before)] = effect
        MEMO.charge(_BYTES_PER_EFFECT + _BYTES_PER_ITEM * (len(effect.runs) + len(effect.changes) + len(self.before)))


class Effect:
    """What reading a header added to a compilation. Its counts are from the start of the header."""

    def __init__(self, start: Recording, result: Preprocessed, copied: int) -> None:
        self.runs: list[Run] = result.runs[start.run_count :]
        self.directives: list[Directive] = result.directives[start.directive_count :]
        self.positions: list[int] = [each - start.length for each in result.positions[start.directive_count :]]
        self.length: int = result.length - start.length
        self.copied: int = copied - start.copied
        self.changes: Changes = start.changes
        self.is_once: bool = start.is_once


class _Header:
    def __init__(self, words: set[str]) -> None:
        self.words = words  # all that any of its effects has looked at or changed
        self.effects: dict[tuple[object, ...], Effect] = {}

    def bearing(self, changes: Changes) -> tuple[object, ...]:
        found: list[object] = []
        for name, macro in changes.items():
            if name in self.words:
                found.append(name)
                found.append(macro)
        return tuple(found)


def known_effect(key: object, changes: Changes) -> Effect | None:
    """`key` has the file and what the predefined macros follow from, and `changes` has all other macros."""
    header = MEMO.get(key)
    return header.effects.get(header.bearing(changes)) if isinstance(header, _Header) else None
