"""What the client has said it understands. Answers are made in their richest form, and reduced here."""

from __future__ import annotations

import os
from collections.abc import Iterator
from copy import copy
from functools import reduce
from typing import Any

from lsprotocol import types as lsp

# A client that lists no kinds knows those of the protocol's first version, which has none of these.
OLDER_SYMBOL_KINDS = {lsp.SymbolKind.Struct: lsp.SymbolKind.Class}
OLDER_COMPLETION_KINDS: dict[int | None, lsp.CompletionItemKind] = {
    lsp.CompletionItemKind.Struct: lsp.CompletionItemKind.Class,
    lsp.CompletionItemKind.Constant: lsp.CompletionItemKind.Value,
}


class Client:
    def __init__(self, capabilities: lsp.ClientCapabilities) -> None:
        self._capabilities = capabilities

    def _supports(self, path: str) -> Any:
        """None if the client has left out any step of the path."""
        return reduce(lambda part, name: getattr(part, name, None), path.split("."), self._capabilities.text_document)

    def diagnostics(self, diagnostics: list[lsp.Diagnostic]) -> list[lsp.Diagnostic]:
        """A tagged one only fades text, and would be an underlined message to a client without tags."""
        tags = self._supports("publish_diagnostics.tag_support.value_set") or ()
        return [self._diagnostic(each) for each in diagnostics if set(each.tags or ()) <= set(tags)]

    def _diagnostic(self, diagnostic: lsp.Diagnostic) -> lsp.Diagnostic:
        if self._supports("publish_diagnostics.related_information"):
            return diagnostic
        plain = copy(diagnostic)
        plain.related_information = None
        for note in diagnostic.related_information or ():
            place = f"{os.path.basename(note.location.uri)}:{note.location.range.start.line + 1}"
            plain.message += f"\nnote: {place}: {note.message}"
        return plain

    def hover(self, hover: lsp.Hover | None) -> lsp.Hover | None:
        if hover is not None and isinstance(hover.contents, lsp.MarkupContent):
            if not _prefers_markdown(self._supports("hover.content_format")):
                hover.contents = lsp.MarkupContent(lsp.MarkupKind.PlainText, _plain_text(hover.contents.value))
        return hover

    def completions(self, items: list[lsp.CompletionItem]) -> list[lsp.CompletionItem]:
        if not self._supports("completion.completion_item_kind.value_set"):
            for item in items:
                item.kind = OLDER_COMPLETION_KINDS.get(item.kind, item.kind)
        return items

    def signature_help(self, help: lsp.SignatureHelp | None) -> lsp.SignatureHelp | None:
        prefix = "signature_help.signature_information"
        for signature in help.signatures if help else ():
            if isinstance(signature.documentation, lsp.MarkupContent):
                if not _prefers_markdown(self._supports(f"{prefix}.documentation_format")):
                    signature.documentation = _plain_text(signature.documentation.value)
            if not self._supports(f"{prefix}.parameter_information.label_offset_support"):
                for parameter in signature.parameters or ():
                    parameter.label = signature.label[slice(*parameter.label)]
        return help

    def outline(
        self, uri: str, symbols: list[lsp.DocumentSymbol]
    ) -> list[lsp.DocumentSymbol] | list[lsp.SymbolInformation]:
        if not self._supports("document_symbol.symbol_kind.value_set"):
            for symbol in symbols:
                symbol.kind = OLDER_SYMBOL_KINDS.get(symbol.kind, symbol.kind)
        if self._supports("document_symbol.hierarchical_document_symbol_support"):
            return symbols
        return list(_flattened(uri, symbols, None))

    def code_actions(self, actions: list[lsp.CodeAction]) -> list[lsp.CodeAction]:
        """A client without literals takes only commands, and the server has none."""
        if not self._supports("code_action.code_action_literal_support"):
            return []
        for action in actions:
            action.diagnostics = self.diagnostics(list(action.diagnostics or ()))
            if not self._supports("code_action.is_preferred_support"):
                action.is_preferred = None
        return actions


def _prefers_markdown(formats: list[lsp.MarkupKind] | None) -> bool:
    return formats is not None and lsp.MarkupKind.Markdown in formats[:1]


def _plain_text(markdown: str) -> str:
    """Our own Markdown has only fenced code, quoted words and rules. A fence is longer than any in its code."""
    lines, fence = [], ""
    for line in markdown.split("\n"):
        if fence and line == fence:
            fence = ""
        elif fence:
            lines.append(line)
        elif line.startswith("```"):
            fence = line.removesuffix("glsl")
        else:
            lines.append(line.replace("`", ""))
    return "\n".join(lines)


def _flattened(uri: str, symbols: list[lsp.DocumentSymbol], container: str | None) -> Iterator[lsp.SymbolInformation]:
    for symbol in symbols:
        location = lsp.Location(uri, symbol.range)
        yield lsp.SymbolInformation(location=location, name=symbol.name, kind=symbol.kind, container_name=container)
        yield from _flattened(uri, list(symbol.children or ()), symbol.name)
