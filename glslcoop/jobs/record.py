"""The record of a build: what each job read and wrote, so that the next build can skip those that would do the same.

Inputs are known by their contents, so no clock can make a stale output look fresh. Outputs are many and large, so one
whose size and times are as they were is not read again, except on Windows, whose times can hide a change.

The file has a heading line, with the format's version and a digest of the compiler and of the rest, and then JSON. A
record with any other heading is ignored.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from hashlib import blake2b
from typing import Any, NamedTuple

import glslcoop
from glslcoop.base.writing import read_start, write_file
from glslcoop.diagnostics.messages import Diagnostic
from glslcoop.syntax.files import DATES_EVERY_CHANGE, source_file

FORMAT = "glslcoop build record 1"
ABSENT = ""  # the digest of a path where an include was looked for in vain
LEADS_TO = "->"  # with a real path, in place of a digest: `#pragma once` goes by that
PACKAGE = glslcoop.__path__[0]
CODE_SUFFIXES = (".py", ".so", ".pyd", ".glsl")

Inputs = tuple[tuple[str, str], ...]  # paths and digests


class Output(NamedTuple):
    path: str
    digest: str
    size: int
    modified: int
    changed: int  # unlike `modified`, no program can set this back


class Entry(NamedTuple):
    """Of a job that succeeded."""

    inputs: Inputs
    outputs: tuple[Output, ...]
    diagnostics: tuple[Diagnostic, ...]


class Record:
    def __init__(self, path: str, *, force: bool) -> None:
        self.path = path
        self.compiler = digest("\n".join(sorted(_code_files(PACKAGE))).encode(errors="replace"))
        self.written_at = 0
        self.old = {} if force else self._load()
        self.new: dict[str, Entry] = {}
        self._digests: dict[str, str | None] = {}
        self._verdicts: dict[int, bool] = {}  # by the identity of `Entry.inputs`, which the variants of a file share

    def find(self, job: str) -> Entry | None:
        """The job's entry, if compiling it again would change nothing."""
        entry = self.old.get(job)
        if entry is None or not self._inputs_hold(entry.inputs) or not all(map(self._output_holds, entry.outputs)):
            return None
        return entry

    def save(self) -> None:
        if self.new != self.old:
            body = json.dumps(_packed(self.new), separators=(",", ":")).encode()
            with suppress(OSError):  # the next build then only takes longer
                write_file(self.path, self._heading(body) + b"\n" + body)

    def _heading(self, body: bytes) -> bytes:
        return f"{FORMAT} {glslcoop.__version__} {self.compiler} {digest(body)}".encode()

    def _load(self) -> dict[str, Entry]:
        try:
            with open(self.path, "rb") as stream:
                heading, body = stream.readline(), stream.read()
                self.written_at = os.fstat(stream.fileno()).st_mtime_ns
        except OSError:
            return {}
        return _unpacked(json.loads(body)) if heading == self._heading(body) + b"\n" else {}

    def _inputs_hold(self, inputs: Inputs) -> bool:
        if id(inputs) not in self._verdicts:
            self._verdicts[id(inputs)] = all(self._input_holds(path, then) for path, then in inputs)
        return self._verdicts[id(inputs)]

    def _input_holds(self, path: str, then: str) -> bool:
        if then.startswith(LEADS_TO):
            return LEADS_TO + os.path.realpath(path) == then
        return self._digest_now(path) == then

    def _digest_now(self, path: str) -> str | None:
        if path not in self._digests:
            self._digests[path] = ABSENT
            if os.path.isfile(path):
                try:
                    with open(path, "rb", buffering=0) as stream:
                        self._digests[path] = text_digest(source_file(path, stream.read()).text)
                except OSError:
                    self._digests[path] = None
        return self._digests[path]

    def _output_holds(self, output: Output) -> bool:
        try:
            status = os.stat(output.path)
        except OSError:
            return False
        # A change within the clock tick of the last one would not show, so that tick must be over before the record.
        is_dated = DATES_EVERY_CHANGE and output.changed < self.written_at
        if is_dated and (status.st_size, status.st_mtime_ns, status.st_ctime_ns) == output[2:]:
            return True
        return digest(read_start(output.path, output.size + 1) or b"") == output.digest


def default_path(job_file: str) -> str:
    """In the current folder, where relative outputs go. Job files of one name in two folders get a record each."""
    return f".{os.path.basename(job_file)}.{digest(os.fsencode(os.path.abspath(job_file)))[:8]}.record"


def digest(data: bytes) -> str:
    return blake2b(data, digest_size=16).hexdigest()


@lru_cache(maxsize=128)  # neighbouring jobs share their files
def text_digest(text: str) -> str:
    return digest(text.encode())


def written_output(path: str, data: bytes) -> Output:
    status = os.stat(path)
    return Output(path, digest(data), len(data), status.st_mtime_ns, status.st_ctime_ns)


def _code_files(folder: str) -> Iterator[str]:
    """A version number alone would not notice a reinstall from another commit, or an edit."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.endswith(CODE_SUFFIXES):
                status = entry.stat()
                yield f"{entry.path} {status.st_size} {status.st_mtime_ns}"
            elif entry.name != "__pycache__" and entry.is_dir():
                yield from _code_files(entry.path)


def _packed(entries: dict[str, Entry]) -> dict[str, Any]:
    """Jobs refer by number to the lists of inputs and the diagnostics that they share."""
    inputs: dict[Inputs, int] = {}
    diagnostics: dict[Diagnostic, int] = {}
    jobs = {
        job: (
            inputs.setdefault(entry.inputs, len(inputs)),
            entry.outputs,
            [diagnostics.setdefault(each, len(diagnostics)) for each in entry.diagnostics],
        )
        for job, entry in entries.items()
    }
    return {"inputs": list(inputs), "diagnostics": [each.to_dict() for each in diagnostics], "jobs": jobs}


def _unpacked(packed: dict[str, Any]) -> dict[str, Entry]:
    inputs = [tuple(map(tuple, each)) for each in packed["inputs"]]
    diagnostics = [Diagnostic.from_dict(fields) for fields in packed["diagnostics"]]
    return {
        job: Entry(inputs[index], tuple(map(Output._make, outputs)), tuple([diagnostics[each] for each in reported]))
        for job, (index, outputs, reported) in packed["jobs"].items()
    }
