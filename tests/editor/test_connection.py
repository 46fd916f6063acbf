"""The framing of messages, and the rules for `initialize`, `shutdown` and `exit`."""

import io
import json

import pytest

pytest.importorskip("pygls")

from glslcoop.editor.connection import Connection, read_message
from glslcoop.editor.server import make_server

INITIALIZE = {"id": 1, "method": "initialize", "params": {"processId": None, "capabilities": {}}}
SHUTDOWN = {"id": 2, "method": "shutdown"}
EXIT = {"method": "exit"}
DOCUMENT = {"uri": "untitled:a", "languageId": "glsl", "version": 1, "text": "#version 460\nint g;\n"}
OPEN = {"method": "textDocument/didOpen", "params": {"textDocument": DOCUMENT}}
OUTLINE = {"id": 3, "method": "textDocument/documentSymbol", "params": {"textDocument": {"uri": "untitled:a"}}}


def framed(message, header=b"Content-Length: %d\r\n"):
    body = message if isinstance(message, bytes) else json.dumps({"jsonrpc": "2.0", **message}).encode()
    return header % len(body) + b"\r\n" + body


def session(*messages, **framing):
    """The exit status, and for each response its id with its error's code or whether it has a result."""
    output = io.BytesIO()
    input = io.BytesIO(b"".join(framed(message, **framing) for message in messages))
    status = Connection(make_server(), input, output).serve()
    output.seek(0)
    answers = [each for each in map(json.loads, iter(lambda: read_message(output), None)) if "id" in each]
    return status, [
        (each["id"], each["error"]["code"] if "error" in each else bool(each["result"])) for each in answers
    ]


@pytest.mark.parametrize(
    ("messages", "status"),
    [([INITIALIZE, SHUTDOWN, EXIT], 0), ([INITIALIZE, EXIT, SHUTDOWN], 1), ([EXIT], 1), ([INITIALIZE], 1)],
)
def test_the_exit_status_is_0_only_after_shutdown(messages, status):
    assert session(*messages)[0] == status


def test_before_initialize_requests_are_refused_and_notifications_dropped():
    assert session(OPEN, OUTLINE, SHUTDOWN, INITIALIZE, OUTLINE) == (
        1,
        [(3, -32002), (2, -32002), (1, True), (3, False)],
    )


def test_requests_after_shutdown_and_a_second_initialize_are_refused():
    answers = [(1, True), (1, -32600), (2, False), (3, -32600)]
    assert session(INITIALIZE, INITIALIZE, OPEN, SHUTDOWN, OUTLINE, EXIT) == (0, answers)


@pytest.mark.parametrize(
    "header", [b"content-length: %d\r\n", b"Content-Type: application/vscode-jsonrpc\r\nCONTENT-LENGTH:%d \r\n"]
)
def test_header_names_have_no_case(header):
    assert session(INITIALIZE, OPEN, OUTLINE, header=header)[1] == [(1, True), (3, True)]


@pytest.mark.parametrize(
    ("message", "answer"),
    [
        (b"{", (None, -32700)),
        (b"[]", (None, -32600)),
        ({"id": 4, "method": "textDocument/hover", "params": {}}, (4, -32602)),
        ({"id": 4, "method": "unheard/of"}, (4, -32601)),
    ],
)
def test_a_wrong_message_is_answered_and_the_session_goes_on(message, answer):
    assert session(INITIALIZE, message, OPEN, OUTLINE)[1] == [(1, True), answer, (3, True)]
