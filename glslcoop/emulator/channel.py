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
        self.places: dict[tuple[str, ...], str] = {}  # by what tells a finding apart

    def send(self, **message: Any) -> None:
        os.write(self.descriptor, json.dumps(message).encode())

    def report(self, finding: Diagnostic, key: str, count: int = 1, module: str = "") -> None:
        """`key` tells apart a module's findings that have no line, unless they would read the same."""
        if finding.name in self.request.disabled:
            return
        where = (finding.file, str(finding.line)) if finding.line else (module, key)
        identity, wording = (finding.name, *where), (finding.name, module, finding.message)
        twin = None if finding.line else self.places.get(wording)
        is_new = identity not in self.places and twin is None
        place = self.places.setdefault(identity, twin or " ".join(identity))
        if is_new and not finding.line:
            self.places[wording] = place
        self.send(kind="finding", place=place, count=count, diagnostic=finding.to_dict() if is_new else None)

    def fail(self, message: str, help: str = "") -> None:
        self.report(Diagnostic("error", message, FAILURE, help=help.rstrip()), message)


@cache
def channel() -> Channel:
    return Channel(Path(os.environ[FOLDER_VARIABLE]))
