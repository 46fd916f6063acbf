"""The framing of messages, and the life of a session from `initialize` to `exit`. pygls enforces neither."""

from __future__ import annotations

import asyncio
import json
from email.parser import BytesHeaderParser
from typing import Any, BinaryIO

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.io_ import StdoutWriter
from pygls.lsp.server import LanguageServer


class Connection:
    def __init__(self, server: LanguageServer, input: BinaryIO, output: BinaryIO) -> None:
        self.protocol = server.protocol
        self.input = input
        self.writer = StdoutWriter(output)
        self.protocol.set_writer(self.writer)
        self.is_initialized = False
        self.is_shut_down = False

    def serve(self) -> int:
        """Until `exit` or the end of the input. Gives the exit status: 0 only after `shutdown`."""
        asyncio.run(self._serve())
        return 0 if self.is_shut_down else 1

    async def _serve(self) -> None:
        while (body := await asyncio.to_thread(read_message, self.input)) is not None:
            try:
                message = json.loads(body)
            except (ValueError, RecursionError):
                self._refuse(None, lsp.ErrorCodes.ParseError, "the message is not JSON")
                continue
            if not isinstance(message, dict) or "jsonrpc" not in message:
                self._refuse(None, lsp.ErrorCodes.InvalidRequest, "the message is not a JSON-RPC object")
            elif message.get("method") == lsp.EXIT:
                return
            elif (refusal := self._dispatch(message)) and "id" in message and "method" in message:
                self._refuse(message["id"], *refusal)

    def _dispatch(self, message: dict[str, Any]) -> tuple[lsp.ErrorCodes, str] | None:
        """Hands the message to the server, or else says why not."""
        method = message.get("method")
        if self.is_shut_down:
            return lsp.ErrorCodes.InvalidRequest, "the server has been shut down"
        if not self.is_initialized and method != lsp.INITIALIZE:
            return lsp.ErrorCodes.ServerNotInitialized, "the first request must be `initialize`"
        if self.is_initialized and method == lsp.INITIALIZE:
            return lsp.ErrorCodes.InvalidRequest, "the server is already initialized"
        try:
            typed = self.protocol.structure_message({"params": None} | message)
        except JsonRpcException:
            return lsp.ErrorCodes.InvalidParams, "the parameters do not fit the method"
        self.protocol.handle_message(typed)
        self.is_initialized = True
        self.is_shut_down = method == lsp.SHUTDOWN
        return None

    def _refuse(self, id: object, code: lsp.ErrorCodes, reason: str) -> None:
        body = json.dumps({"jsonrpc": "2.0", "id": id, "error": {"code": code.value, "message": reason}}).encode()
        self.writer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))


def read_message(stream: BinaryIO) -> bytes | None:
    """The next body, or None at the end of the input. It is empty if the header gives no length."""
    header = b""
    while line := stream.readline():
        if line.strip():
            header += line
        elif header:
            length = str(BytesHeaderParser().parsebytes(header).get("Content-Length", "")).strip()
            return stream.read(int(length) if length.isdecimal() else 0)
    return None
