"""The one store of what compilations share: files that have been read and scanned.

A key holds everything that its value follows from, so an entry is never stale, and losing one only costs time. Values
do not change, and each step is one operation on a dict, so threads need no lock.
"""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.limits import MAX_KEPT_BYTES


class Memo:
    def __init__(self) -> None:
        self.entries: dict[object, object] = {}
        self.size = 0  # an estimate, in bytes

    def get(self, key: object) -> object:
        return self.entries.get(key)

    def put(self, key: object, value: object, size: int) -> None:
        self.charge(size)
        if size <= MAX_KEPT_BYTES:
            self.entries[key] = value

    def drop(self, key: object, size: int) -> None:
        if self.entries.pop(key, None) is not None:
            self.size -= size

    def charge(self, size: int) -> None:
        """Count memory that the entries keep alive. A full memo starts afresh, and soon learns again what is in use."""
        self.size += size
        if self.size > MAX_KEPT_BYTES:
            self.clear()
            self.size = min(size, MAX_KEPT_BYTES)

    def clear(self) -> None:
        self.entries = {}
        self.size = 0


MEMO: Final = Memo()
