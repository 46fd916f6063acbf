"""The lexical scopes of a shader. The typed tree has no blocks, so a statement's scope is found from its place."""

from __future__ import annotations

from glslcoop.base.source import SourceFile, Token, written_first, written_last
from glslcoop.diagnostics.reporter import Reporter


class LexicalBlock:
    """Places are `Reporter.rank`s, so a block may hold an `#include`."""

    def __init__(self, first: Token, start: list[int], end: list[int], parent: LexicalBlock | None) -> None:
        self.first = first
        self.start = start
        self.end = end
        self.parent = parent


class LexicalBlocks:
    def __init__(self, reporter: Reporter, main: SourceFile) -> None:
        self.reporter = reporter
        self.main = main
        self.blocks: list[LexicalBlock] = []  # by their starts
        spans = [] if reporter.recorder is None else reporter.recorder.scopes
        for start, index in sorted([(reporter.rank(span.first), index) for index, span in enumerate(spans)]):
            # The blocks of one macro use are all in one place, and so are those of a file that is included twice.
            if not self.blocks or self.blocks[-1].start != start:
                end = reporter.rank(written_last(spans[index].last))
                self.blocks.append(LexicalBlock(spans[index].first, start, end, self._innermost(start)))

    def around(self, token: Token) -> LexicalBlock | None:
        file = written_first(token).file
        is_written = file is self.main or file in self.reporter.sources.included_at  # and not made by the compiler
        return self._innermost(self.reporter.rank(token)) if is_written else None

    def _innermost(self, place: list[int]) -> LexicalBlock | None:
        low, high = 0, len(self.blocks)
        while low < high:
            middle = (low + high) >> 1
            if self.blocks[middle].start <= place:
                low = middle + 1
            else:
                high = middle
        block = self.blocks[low - 1] if low else None
        while block is not None and block.end < place:
            block = block.parent
        return block
