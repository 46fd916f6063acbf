"""Hover, definitions, references and the outline."""

from __future__ import annotations

from collections.abc import Iterator

from lsprotocol import types as lsp

from glslcoop.base.source import Between, Span, Token, written_first
from glslcoop.builtins.catalog import FUNCTIONS
from glslcoop.editor.cursor import Cursor
from glslcoop.editor.descriptions import builtin_text, describe, hover_text
from glslcoop.editor.index import Index, Key, declarations
from glslcoop.editor.positions import Positions
from glslcoop.syntax import nodes
from glslcoop.syntax.macros import Macro

Kind = lsp.SymbolKind
MOST_MEANINGS = 4  # that a hover shows for a word in a macro's definition


def hover(index: Index, cursor: Cursor, positions: Positions) -> lsp.Hover | None:
    texts = list(dict.fromkeys(filter(None, map(hover_text, index.at(cursor.offset)))))
    word = cursor.file.text[cursor.start : cursor.end]
    if not texts and word in FUNCTIONS and not cursor.is_in_comment:  # its call is wrong, or is in a skipped branch
        texts = [builtin_text(word, [])]
    if not any(texts):
        return None
    contents = lsp.MarkupContent(lsp.MarkupKind.Markdown, "\n\n---\n\n".join(texts[:MOST_MEANINGS]))
    return lsp.Hover(contents, positions.range(cursor.file, cursor.start, cursor.end))


def definitions(index: Index, offset: int, positions: Positions) -> list[lsp.Location]:
    return _locations(_declared_at(index, offset), positions)


def references(
    index: Index, offset: int, others: list[Index], with_declaration: bool, positions: Positions
) -> list[lsp.Location]:
    """In the compilation of `index`, and in those of `others`, which may include the same files."""
    declared = _declared_at(index, offset)
    names = {mention.token.text for mention in index.at(offset)}
    found = dict(declared)
    for each in [index, *others]:
        for token, meaning in each.mentions():
            if token.text in names and any(each.key(place) in declared for place in declarations(meaning)):
                found[each.key(token)] = token
    return _locations({key: found[key] for key in found if with_declaration or key not in declared}, positions)


def _declared_at(index: Index, offset: int) -> dict[Key, Token]:
    return {index.key(token): token for mention in index.at(offset) for token in declarations(mention.meaning)}


def _locations(tokens: dict[Key, Token], positions: Positions) -> list[lsp.Location]:
    return [location for key in sorted(tokens) if (location := positions.location(tokens[key]))]


class Outliner:
    """The declarations and macros of the file being looked at."""

    def __init__(self, index: Index, positions: Positions) -> None:
        self.index = index
        self.positions = positions
        self.meanings = {token: meaning for token, meaning in index.mentions() if token.file is index.run.file}

    def symbols(self) -> list[lsp.DocumentSymbol]:
        found = [symbol for item in self.index.recorder.items for symbol in self._item(item)]
        for token, meaning in self.meanings.items():
            if isinstance(meaning, Macro) and meaning.name is token:
                body = meaning.body.tokens()
                found += self._symbol(token, Kind.Constant, Between(token, body[-1] if body else token))
        unique = {(each.range.start.line, each.selection_range.start.character, each.name): each for each in found}
        return [unique[key] for key in sorted(unique)]

    def _item(self, item: Span) -> Iterator[lsp.DocumentSymbol]:
        if isinstance(item, nodes.Function):
            yield from self._symbol(item.name.first, Kind.Function, item)
        elif isinstance(item, nodes.InterfaceBlock):
            yield from self._symbol(item.name.first, Kind.Interface, item, item.members)
            if item.instance is not None:
                yield from self._symbol(item.instance.first, Kind.Variable, item.instance)
        elif isinstance(item, nodes.Variables):
            if isinstance(item.type, nodes.StructType) and item.type.name is not None:
                yield from self._symbol(item.type.name.first, Kind.Struct, item.type, item.type.members)
            is_constant = any(qualifier.first.text == "const" for qualifier in item.qualifiers)
            for declarator in item.declarators:
                yield from self._symbol(declarator.first, Kind.Constant if is_constant else Kind.Variable, declarator)

    def _symbol(
        self, name: Token, kind: Kind, whole: Span, members: list[nodes.Variables] | None = None
    ) -> Iterator[lsp.DocumentSymbol]:
        """None if it is written in another file."""
        file = self.index.run.file
        if not name.text or written_first(name).file is not file:
            return
        selection = self.positions.span(name)
        extent = self.positions.span(whole) if written_first(whole.first).file is file else selection
        fields = [field for member in members or [] for field in member.declarators]
        yield lsp.DocumentSymbol(
            name=name.text,
            kind=kind,
            range=lsp.Range(min(extent.start, selection.start), max(extent.end, selection.end)),
            selection_range=selection,
            detail=None if members else describe(name.text, self.meanings.get(name))[0] or None,
            children=[symbol for field in fields for symbol in self._symbol(field.first, Kind.Field, field)] or None,
        )
