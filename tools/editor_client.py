"""A small client of `glslcoop lsp`, for its tests and its benchmark. It shares no code with the server."""

from __future__ import annotations

import json
import queue
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

PATIENCE_SECONDS = 60
ERROR = 1  # the type of a logged message
CAPABILITIES = {  # those of a current editor
    "textDocument": {
        "publishDiagnostics": {"relatedInformation": True, "tagSupport": {"valueSet": [1, 2]}},
        "hover": {"contentFormat": ["markdown", "plaintext"]},
        "completion": {"completionItemKind": {"valueSet": list(range(1, 26))}},
        "signatureHelp": {
            "signatureInformation": {
                "documentationFormat": ["markdown"],
                "parameterInformation": {"labelOffsetSupport": True},
                "activeParameterSupport": True,
            }
        },
        "documentSymbol": {"symbolKind": {"valueSet": list(range(1, 27))}, "hierarchicalDocumentSymbolSupport": True},
        "codeAction": {
            "codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix"]}},
            "isPreferredSupport": True,
        },
    }
}


class ServerError(Exception):
    pass


def position(text: str, offset: int) -> dict[str, int]:
    """With the column in UTF-16 units."""
    lines = text[:offset].split("\n")
    return {"line": len(lines) - 1, "character": len(lines[-1].encode("utf-16-le")) // 2}


class Client:
    def __init__(self, debounce: int = 0, capabilities: object = CAPABILITIES) -> None:
        command = [sys.executable, "-m", "glslcoop", "lsp"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.messages: queue.Queue[Any] = queue.Queue()
        self.number = 0  # of the last request or version
        self.versions: dict[Path, int] = {}
        self.published: dict[str, Any] = {}
        threading.Thread(target=self._listen, daemon=True).start()
        options = {"debounce": debounce}
        self.request("initialize", processId=None, capabilities=capabilities, initializationOptions=options)
        self.notify("initialized")

    def _listen(self) -> None:
        assert self.process.stdout is not None
        length = 0
        with self.process.stdout as stream:
            for line in stream:
                if line.lower().startswith(b"content-length:"):
                    length = int(line.partition(b":")[2])
                elif line == b"\r\n":
                    self.messages.put(json.loads(stream.read(length)))
        self.messages.put({"error": "the server has ended"})

    def _send(self, **message: object) -> None:
        assert self.process.stdin is not None
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def receive(self) -> Any:
        message = self.messages.get(timeout=PATIENCE_SECONDS)
        method = message.get("method", "")
        if "error" in message or (method.startswith("window/") and message["params"]["type"] == ERROR):
            raise ServerError(message)
        if method == "textDocument/publishDiagnostics":
            self.published[message["params"]["uri"]] = message["params"]
        return message

    def notify(self, method: str, **params: object) -> None:
        self._send(method=method, params=params)

    def request(self, method: str, **params: object) -> Any:
        self.number += 1
        self._send(id=self.number, method=method, params=params or None)
        while (message := self.receive()).get("id") != self.number:
            pass
        return message["result"]

    def ask(self, feature: str, path: Path, **params: object) -> Any:
        return self.request(f"textDocument/{feature}", textDocument={"uri": path.as_uri()}, **params)

    def write(self, path: Path, text: str) -> None:
        """Opens the file with this text, or changes it."""
        self.number += 1
        document = {"uri": path.as_uri(), "version": self.number}
        if path in self.versions:
            self.notify("textDocument/didChange", textDocument=document, contentChanges=[{"text": text}])
        else:
            self.notify("textDocument/didOpen", textDocument=document | {"languageId": "glsl", "text": text})
        self.versions[path] = self.number

    def diagnostics(self, path: Path) -> Any:
        """Waits for those of the latest text."""
        while self.published.get(path.as_uri(), {}).get("version") != self.versions[path]:
            self.receive()
        return self.published[path.as_uri()]["diagnostics"]

    def close_file(self, path: Path) -> None:
        del self.versions[path]
        self.notify("textDocument/didClose", textDocument={"uri": path.as_uri()})

    def stop(self) -> int:
        assert self.process.stdin is not None
        try:
            self.request("shutdown")
            self.notify("exit")
        finally:
            self.process.stdin.close()
        return self.process.wait(PATIENCE_SECONDS)
