"""Which parts of its global variables an entry point reads and writes."""

from __future__ import annotations

from collections.abc import Iterable

from glslcoop.spec import op
from glslcoop.spirv.declarations import Declarations, Variable, ids

ACCESS_CHAINS = (op.AccessChain, op.InBoundsAccessChain, op.CopyObject)

Path = tuple[int | None, ...]  # the indices of an access chain; None stands for any


class Accesses:
    """A pointer that goes anywhere but to a load or a store counts as both read and written."""

    def __init__(self, declared: Declarations) -> None:
        self._declared = declared
        self._reads: dict[int, set[Path]] = {}  # by the variable's id
        self._writes: dict[int, set[Path]] = {}
        pointers: dict[int, tuple[int, Path]] = {id: (id, ()) for id in declared.variables}
        for each in declared.code:
            operands = ids(each)
            if each.opcode in ACCESS_CHAINS and operands[0] in pointers:
                variable, path = pointers[operands[0]]
                pointers[each.result] = variable, (*path, *map(self._index, operands[1:]))
                continue
            for variable, path in (pointers[id] for id in operands if id in pointers):
                if each.opcode != op.Store:
                    self._reads.setdefault(variable, set()).add(path)
                if each.opcode not in (op.Load, op.ArrayLength):
                    self._writes.setdefault(variable, set()).add(path)

    def _index(self, id: int) -> int | None:
        declared = self._declared
        is_literal = id in declared.constants and declared.module.definitions[id].opcode == op.Constant
        return declared.integer(id) if is_literal else None

    def reads(self, variable: Variable, path: Path) -> bool:
        return _overlaps(self._reads.get(variable.id, ()), path)

    def writes(self, variable: Variable, path: Path) -> bool:
        return bool(variable.initializer) or _overlaps(self._writes.get(variable.id, ()), path)


def _overlaps(paths: Iterable[Path], other: Path) -> bool:
    return any(all(a is None or b is None or a == b for a, b in zip(path, other, strict=False)) for path in paths)
