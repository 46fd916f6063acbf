"""What `glslcoop emulate` asks of the driver, and the way back. Each message leaves at once, so a crash loses none."""

from __future__ import annotations

import json
import os
import socket
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from glslcoop.devices.profile import load_profile
from glslcoop.diagnostics.messages import Diagnostic

FOLDER_VARIABLE = "GLSLCOOP_EMULATOR"
REQUEST, PROFILE, SOCKET = "request.json", "profile.json", "socket"  # in that folder
FAILURE = "emulator"  # the name of what is no finding about a kernel, and cannot be turned off


@dataclass(frozen=True, kw_only=True)
class Request:
    thorough: bool
    disabled: list[str]
    step_limit: int
    save: str | None  # a folder
    match: list[str]  # patterns for the names of pipelines


class Channel:
    def __init__(self, folder: Path) -> None:
        self.request = Request(**json.loads((folder / REQUEST).read_bytes()))
        self.profile = load_profile(folder / PROFILE)
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as connection:
            connection.connect(os.fspath(folder / SOCKET))
            self.descriptor = connection.detach()  # it stays open until the program ends
        self.places: set[str] = set()

    def send(self, **message: Any) -> None:
        os.write(self.descriptor, json.dumps(message).encode())

    def is_new(self, finding: Diagnostic, origin: str) -> bool:
        return _place(finding, origin) not in self.places

    def report(self, finding: Diagnostic, origin: str, count: int = 1) -> None:
        """`origin` tells apart the findings that have no line."""
        if finding.name not in self.request.disabled:
            whole = finding.to_dict() if self.is_new(finding, origin) else None
            self.send(kind="finding", place=_place(finding, origin), count=count, diagnostic=whole)
            self.places.add(_place(finding, origin))

    def fail(self, message: str, help: str = "") -> None:
        self.report(Diagnostic("error", message, FAILURE, help=help.rstrip()), message)


def _place(finding: Diagnostic, origin: str) -> str:
    return f"{finding.name} {finding.file}:{finding.line}" if finding.line else f"{finding.name} {origin}"


@cache
def channel() -> Channel:
    return Channel(Path(os.environ[FOLDER_VARIABLE]))
