"""`glslcoop emulate`'s own side: it sets the driver up, starts the program, and adds up what the driver sends."""

from __future__ import annotations

import json
import os
import select
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import glslcoop
from glslcoop.devices.profile import DeviceProfile
from glslcoop.diagnostics.messages import Diagnostic
from glslcoop.emulator.channel import FOLDER_VARIABLE, PROFILE, REQUEST, SOCKET, Request
from glslcoop.emulator.offers import NEWEST_VERSION

LARGEST_MESSAGE = 1 << 18
POLL_SECONDS = 0.05
# The variables with which the loader would find other drivers, or skip ours.
OTHER_DRIVERS = ("VK_ADD_DRIVER_FILES", "VK_LOADER_DRIVERS_SELECT", "VK_LOADER_DRIVERS_DISABLE")


class EmulatorError(Exception):
    """The program could not be started."""


@dataclass
class Outcome:
    status: int = 0  # the program's; 128 and the number of a signal that ended it
    was_used: bool = False
    dispatches: int = 0
    findings: dict[str, Diagnostic] = field(default_factory=dict)  # the first for each place
    counts: Counter[str] = field(default_factory=Counter)
    saved: int = 0

    def add(self, message: dict[str, Any]) -> Diagnostic | None:
        """Gives the finding in it, if its place is new."""
        kind = message["kind"]
        self.was_used = True
        self.dispatches += kind == "dispatch"
        self.saved += kind == "saved"
        if kind != "finding":
            return None
        place = message["place"]
        self.counts[place] += message["count"]
        if place in self.findings:
            return None
        self.findings[place] = Diagnostic.from_dict(message["diagnostic"])
        return self.findings[place]


def emulate(
    command: Sequence[str], profile: DeviceProfile, request: Request, show: Callable[[Diagnostic], None], stdout: Any
) -> Outcome:
    """`show` gets each new finding at once."""
    if sys.platform != "linux":
        raise EmulatorError("the emulator runs only on Linux")
    with tempfile.TemporaryDirectory() as name, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as inbox:
        folder = Path(name)
        inbox.bind(os.fspath(folder / SOCKET))
        profile.save(folder / PROFILE)
        (folder / REQUEST).write_text(json.dumps(asdict(request)), "utf-8")
        environment = _install_driver(folder)
        try:
            program = subprocess.Popen(command, env=environment, stdout=stdout)
        except OSError as error:
            raise EmulatorError(f"cannot start `{command[0]}`: {error.strerror}") from None
        outcome = Outcome()
        with _signals_left_to(program):
            for message in _messages(inbox, program):
                if finding := outcome.add(message):
                    show(finding)
    outcome.status = program.returncode if program.returncode >= 0 else 128 - program.returncode
    return outcome


def _messages(inbox: socket.socket, program: subprocess.Popen[bytes]) -> Iterator[dict[str, Any]]:
    while True:
        has_ended = program.poll() is not None
        if select.select([inbox], [], [], 0 if has_ended else POLL_SECONDS)[0]:
            yield json.loads(inbox.recv(LARGEST_MESSAGE))
        elif has_ended:
            return


@contextmanager
def _signals_left_to(program: subprocess.Popen[bytes]) -> Iterator[None]:
    """The program decides when to end, and the summary follows. A terminal sends it Ctrl-C too, but `kill` does not."""

    def forward(number: int, frame: object) -> None:
        if number != signal.SIGINT or not _is_in_foreground():
            program.send_signal(number)

    before = {number: signal.signal(number, forward) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _is_in_foreground() -> bool:
    try:
        with open(os.ctermid(), "rb") as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def _install_driver(folder: Path) -> dict[str, str]:
    """Gives the program's environment."""
    try:
        from find_libpython import find_libpython
    except ImportError:
        raise EmulatorError("the emulator needs the `find_libpython` package: install `glslcoop[emulate]`") from None
    library, manifest = folder / "libglslcoop_emulator.so", folder / "icd.json"
    _compile(Path(__file__).with_name("entry.c"), library)
    driver = {"library_path": os.fspath(library), "api_version": "{}.{}.0".format(*NEWEST_VERSION)}
    manifest.write_text(json.dumps({"file_format_version": "1.0.0", "ICD": driver}), "utf-8")
    start = (os.fspath(library), glslcoop.__file__, sys.path, sys.version_info[:2])
    script = os.fspath(Path(__file__).with_name("start.py"))
    return {
        "VK_LOADER_DEBUG": "error",  # or else it refuses an extension without naming it
        **{name: value for name, value in os.environ.items() if name not in OTHER_DRIVERS},
        "VK_DRIVER_FILES": os.fspath(manifest),
        "VK_ICD_FILENAMES": os.fspath(manifest),  # for loaders older than 1.3.207
        FOLDER_VARIABLE: os.fspath(folder),
        "GLSLCOOP_LIBPYTHON": find_libpython() or "libpython{}.{}.so".format(*sys.version_info),
        "GLSLCOOP_PYTHON": sys.executable,
        "GLSLCOOP_START": f"__import__('runpy').run_path({script!a})['start'](*{start!a})",
    }


def _compile(source: Path, library: Path) -> None:
    """It takes a moment and needs no header of Python's or Vulkan's, so no binary is shipped."""
    compiler = shlex.split(os.environ.get("CC") or "cc")
    # The loader closes a driver with its last instance, but Python cannot be unloaded.
    command = [
        *compiler,
        "-shared",
        "-fPIC",
        "-Wl,-z,nodelete",
        os.fspath(source),
        "-o",
        os.fspath(library),
        "-ldl",
        "-lm",
    ]
    try:
        result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    except OSError:
        raise EmulatorError(f"the emulator's entry point needs a C compiler, and there is no `{compiler[0]}`") from None
    if result.returncode:
        raise EmulatorError(f"`{compiler[0]}` cannot compile the emulator's entry point: {result.stderr.strip()}")
