"""Stretches of text that are known by their characters alone, so that any file which repeats one shares its tokens.

A chunk is a `Piece` of a nameless file of its own. Its tokens say nothing of where the user wrote them.
"""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.memo import MEMO
from glslcoop.base.source import SourceFile
from glslcoop.syntax.lexer import Lexer
from glslcoop.syntax.outline import CODE, Piece

_BYTES_PER_CHUNK: Final = 700


def chunk(text: str, role: int) -> Piece:
    """`text` has no comment and no continued line."""
    piece = MEMO.get(text)
    if not isinstance(piece, Piece):
        piece = Piece(Lexer(SourceFile("", text), is_plain=True), role, 0, len(text))
        MEMO.put(text, piece, _BYTES_PER_CHUNK + 3 * len(text))
    return piece


def chunks_of(piece: Piece) -> tuple[Piece, ...]:
    """A directive is one chunk."""
    chunks = piece.chunks
    if not chunks:
        code = piece.lexer.code
        texts = _declarations(code, piece.start, piece.end) if piece.role == CODE else [code[piece.start : piece.end]]
        chunks = piece.chunks = tuple([chunk(text, piece.role) for text in texts if text])
    return chunks


def _declarations(code: str, start: int, end: int) -> list[str]:
    """Cuts after each line that starts with `}`, and ends there or in `;`.

    Layout is only a guide, since no cut can change a meaning: one within a macro's arguments gives an error, and the
    compiler then starts again without chunks.
    """
    texts = []
    brace = code.find("\n}", start, end)
    while brace >= 0:
        stop = code.find("\n", brace + 1)
        if code[brace:stop].rstrip().endswith(("}", ";")):
            texts.append(code[start:stop].strip(" \n"))
            start = stop
        brace = code.find("\n}", stop, end)
    texts.append(code[start:end].strip(" \n"))
    return texts
