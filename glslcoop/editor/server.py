"""The protocol: which request goes to which module, and when a file is checked again."""

from __future__ import annotations

import asyncio
import os
import traceback
from collections.abc import Callable
from functools import partial
from typing import Any

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from glslcoop import __version__
from glslcoop.editor import completion, navigation
from glslcoop.editor.capabilities import Client
from glslcoop.editor.cursor import Cursor
from glslcoop.editor.findings import Findings
from glslcoop.editor.index import Index
from glslcoop.editor.positions import Positions
from glslcoop.editor.workspace import Workspace
from glslcoop.syntax.files import source_file

DEBOUNCE_MILLISECONDS = 150


class Server(LanguageServer):
    def __init__(self) -> None:
        super().__init__("glslcoop", __version__, text_document_sync_kind=lsp.TextDocumentSyncKind.Full)
        self.files = Workspace()
        self.debounce = DEBOUNCE_MILLISECONDS
        self.client = Client(lsp.ClientCapabilities())
        self.paths: dict[str, str] = {}  # the real path of each open document; links give several the same one
        # These go by real path.
        self.uris: dict[str, str] = {}  # of the document whose text counts: the one that was last used
        self.timers: dict[str, asyncio.TimerHandle] = {}
        self.findings: dict[str, Findings] = {}
        self.indexes: dict[str, Index] = {}  # made when a request needs one, and dropped at any change
        self.last_parsed: dict[str, Index] = {}  # for completion while an `#if` or a comment is not closed yet

    @property
    def positions(self) -> Positions:
        return Positions(self.workspace.position_codec, self.uris)

    def changed(self, uri: str) -> None:
        """Checks the file again, and then the open files that have read it."""
        path = self.paths.setdefault(uri, path_of(uri))
        self.uris[path] = uri
        self.files.texts[path] = self.workspace.get_text_document(uri).source
        self.check_soon([path, *[other for other, found in self.findings.items() if path in found.files]])

    def use(self, uri: str) -> str:
        """The real path of an open document, whose text counts from now on."""
        path = self.paths[uri]
        if self.uris[path] != uri:
            self.changed(uri)
        return path

    def check_all_soon(self) -> None:
        self.files.forget_includers()
        self.check_soon(list(self.uris))

    def check_soon(self, paths: list[str]) -> None:
        self.indexes.clear()
        for path in dict.fromkeys(paths):
            if path in self.timers:
                self.timers[path].cancel()
            self.timers[path] = asyncio.get_running_loop().call_later(self.debounce / 1000, self.check, path)

    def check(self, path: str) -> None:
        self.timers.pop(path).cancel()
        try:
            found = Findings(self.files.view(path), self.files.texts, self.positions, self.findings.get(path))
        except Exception:  # no request is waiting that could carry it to the client
            self.window_log_message(lsp.LogMessageParams(lsp.MessageType.Error, traceback.format_exc()))
            return
        self.findings[path] = found
        diagnostics = self.client.diagnostics([finding.diagnostic for finding in found.all])
        for uri in self._documents(path):
            document = self.workspace.get_text_document(uri)
            if document.source == self.files.texts[path]:
                self.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(uri, diagnostics, document.version))

    def _documents(self, path: str) -> list[str]:
        return [uri for uri in self.paths if self.paths[uri] == path]

    def close(self, uri: str) -> None:
        path = self.paths.pop(uri)
        if others := self._documents(path):
            self.changed(others[-1])
        else:
            if path in self.timers:
                self.timers[path].cancel()
            for table in (self.uris, self.timers, self.findings, self.last_parsed, self.files.texts):
                table.pop(path, None)
        self.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(uri, []))
        self.check_all_soon()

    def index(self, path: str) -> Index:
        if path not in self.indexes:
            self.indexes[path] = self._index(path, self.files.texts[path])
        return self.indexes[path]

    def index_with(self, path: str, text: str) -> Index:
        """As if the file had another text. If that stops the preprocessor, the last index that got further."""
        index = self._index(path, text)
        if not index.recorder.items and path not in self.last_parsed and os.path.isfile(path):
            with open(path, encoding="utf-8", errors="replace") as saved:
                self._index(path, saved.read())
        return self.last_parsed.get(path, index)

    def _index(self, path: str, text: str) -> Index:
        index = Index(self.files.view(path).record(self.files.texts | {path: text}))
        if index.recorder.items:
            self.last_parsed[path] = index
        return index

    def cursor(self, uri: str, position: lsp.Position) -> tuple[str, Cursor]:
        path = self.use(uri)
        file = source_file(path, self.files.texts[path])
        return path, Cursor(file, self.positions.offset(file, position))


def path_of(uri: str) -> str:
    """A buffer that has never been saved gets a name in the current folder."""
    return os.path.realpath((to_fs_path(uri) if uri.startswith("file:") else None) or uri.replace("/", "_"))


def initialize(server: Server, params: lsp.InitializeParams) -> None:
    server.client = Client(params.capabilities)
    options = params.initialization_options
    if isinstance(options, dict) and isinstance(options.get("debounce"), int):
        server.debounce = options["debounce"]


def did_open(server: Server, params: lsp.DidOpenTextDocumentParams) -> None:
    server.files.forget_includers()
    server.changed(params.text_document.uri)


def did_change(server: Server, params: lsp.DidChangeTextDocumentParams) -> None:
    server.changed(params.text_document.uri)


def did_save(server: Server, params: lsp.DidSaveTextDocumentParams) -> None:
    server.check_all_soon()


def did_close(server: Server, params: lsp.DidCloseTextDocumentParams) -> None:
    server.close(params.text_document.uri)


def hover(server: Server, params: lsp.HoverParams) -> lsp.Hover | None:
    path, cursor = server.cursor(params.text_document.uri, params.position)
    return server.client.hover(navigation.hover(server.index(path), cursor, server.positions))


def definition(server: Server, params: lsp.DefinitionParams) -> list[lsp.Location]:
    path, cursor = server.cursor(params.text_document.uri, params.position)
    return navigation.definitions(server.index(path), cursor.offset, server.positions)


def references(server: Server, params: lsp.ReferenceParams) -> list[lsp.Location]:
    path, cursor = server.cursor(params.text_document.uri, params.position)
    others = [server.index(other) for other in server.uris if other != path]
    with_declaration = params.context.include_declaration
    return navigation.references(server.index(path), cursor.offset, others, with_declaration, server.positions)


def outline(server: Server, params: lsp.DocumentSymbolParams) -> list[lsp.DocumentSymbol] | list[lsp.SymbolInformation]:
    uri = params.text_document.uri
    return server.client.outline(uri, navigation.Outliner(server.index(server.use(uri)), server.positions).symbols())


def complete(server: Server, params: lsp.CompletionParams) -> list[lsp.CompletionItem]:
    path, cursor = server.cursor(params.text_document.uri, params.position)
    return server.client.completions(completion.completions(cursor, partial(server.index_with, path)))


def signatures(server: Server, params: lsp.SignatureHelpParams) -> lsp.SignatureHelp | None:
    path, cursor = server.cursor(params.text_document.uri, params.position)
    return server.client.signature_help(completion.signature_help(cursor, partial(server.index_with, path)))


def quick_fixes(server: Server, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
    """For the findings on the lines that are asked about."""
    uri, kind = params.text_document.uri, lsp.CodeActionKind.QuickFix
    if params.context.only and kind not in params.context.only:
        return []
    path = server.use(uri)
    if path in server.timers:
        server.check(path)  # an edit must fit the text as it is now
    actions = []
    for diagnostic, fixes in server.findings[path].all:
        where = diagnostic.range
        if where.start.line <= params.range.end.line and params.range.start.line <= where.end.line:
            for title, edit, is_preferred in fixes:
                change = lsp.WorkspaceEdit(changes={uri: [edit]})
                actions.append(lsp.CodeAction(title, kind, [diagnostic], is_preferred=is_preferred, edit=change))
    return server.client.code_actions(actions)


def if_open(handler: Callable[[Server, Any], object]) -> Callable[[Server, Any], object]:
    """A message may arrive just after its file was closed. A request's answer is then null."""

    def guarded(server: Server, params: Any) -> object:
        return handler(server, params) if params.text_document.uri in server.paths else None

    return guarded


def make_server() -> Server:
    server = Server()
    server.feature(lsp.INITIALIZE)(initialize)
    server.feature(lsp.TEXT_DOCUMENT_DID_OPEN)(did_open)
    server.feature(lsp.TEXT_DOCUMENT_DID_CHANGE)(did_change)
    server.feature(lsp.TEXT_DOCUMENT_DID_SAVE)(did_save)
    server.feature(lsp.TEXT_DOCUMENT_DID_CLOSE)(if_open(did_close))
    server.feature(lsp.TEXT_DOCUMENT_HOVER)(if_open(hover))
    server.feature(lsp.TEXT_DOCUMENT_DEFINITION)(if_open(definition))
    server.feature(lsp.TEXT_DOCUMENT_REFERENCES)(if_open(references))
    server.feature(lsp.TEXT_DOCUMENT_DOCUMENT_SYMBOL)(if_open(outline))
    triggers = lsp.CompletionOptions(trigger_characters=[".", "#"])
    server.feature(lsp.TEXT_DOCUMENT_COMPLETION, triggers)(if_open(complete))
    server.feature(lsp.TEXT_DOCUMENT_SIGNATURE_HELP, lsp.SignatureHelpOptions(["(", ","]))(if_open(signatures))
    fixes = lsp.CodeActionOptions([lsp.CodeActionKind.QuickFix])
    server.feature(lsp.TEXT_DOCUMENT_CODE_ACTION, fixes)(if_open(quick_fixes))
    return server
