"""A folder of shaders that say what the compiler must report for them, with snapshots of its full output."""

from __future__ import annotations

import contextlib
import difflib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from glslcoop.arguments.glslc import Request
from glslcoop.arguments.values import stage_of
from glslcoop.base.options import Options
from glslcoop.base.source import SourceFile
from glslcoop.base.writing import encode, update_file
from glslcoop.diagnostics.messages import Diagnostic
from glslcoop.diagnostics.names import warning_flag
from glslcoop.driver.compilation import Compilation
from glslcoop.driver.refusal import Refusal
from glslcoop.jobs.job_files import split
from glslcoop.spirv.disassembler import disassemble
from glslcoop.syntax.files import FileCache

MARK = re.compile(r"//\s*(error|warning)(?::(.*?))?(?=\s*(?:$|//\s*(?:error|warning)\b))")
DIRECTIVE = re.compile(r"^[ \t]*// *(expect|expect-not|flags): *(.*)$", re.MULTILINE)
SNAPSHOT_SUFFIXES = (".stderr", ".spvasm")
LONGEST_DIFF = 60


class Mark(NamedTuple):
    file: str
    line: int
    severity: str
    text: str

    def fits(self, diagnostic: Diagnostic) -> bool:
        words = [diagnostic.message, diagnostic.help, *(note.message for note in diagnostic.notes)]
        if warning_flag(diagnostic.name):  # its name is part of the text that is printed
            words.append(diagnostic.name)
        is_said = self.text == diagnostic.name or any(self.text in part for part in words)
        return self[:3] == _key(diagnostic) and is_said


@dataclass
class Verdict:
    problems: list[str]
    spirv: bytes = b""  # empty if the shader has errors
    target_env: str = ""


class Corpus:
    def __init__(self, folder: Path, expected: Path | None = None) -> None:
        self.folder = folder.resolve()
        self.expected = expected or (self.folder.parent if self.folder.name == "shaders" else folder) / "expected"
        self.has_snapshots = expected is not None or self.expected.is_dir()

    def shaders(self) -> list[str]:
        paths = [path for path in self.folder.rglob("*") if stage_of(path.name) and path.is_file()]
        return sorted(path.relative_to(self.folder).as_posix() for path in paths)

    def snapshot(self, name: str, suffix: str) -> Path:
        """`a.comp` has `a.stderr`, and a shader of any other stage keeps its suffix, as in `a.frag.stderr`."""
        stem = name.removesuffix(".comp")
        return self.expected / ((name if stage_of(stem) else stem) + suffix)

    def stale_snapshots(self) -> list[Path]:
        wanted = {self.snapshot(name, suffix) for name in self.shaders() for suffix in SNAPSHOT_SUFFIXES}
        snapshots = [path for suffix in SNAPSHOT_SUFFIXES for path in self.expected.rglob(f"*{suffix}")]
        return sorted(path for path in snapshots if path not in wanted)

    def run(self, name: str, *, update: bool = False) -> Verdict:
        """Judge one shader. Its snapshots are compared or updated only once its marks hold."""
        with contextlib.chdir(self.folder):  # so that snapshots name files alike on every machine
            files = FileCache()
            file = files.read(name)
            directives = DIRECTIVE.findall(file.text)
            try:
                options = _options(name, " ".join(text for kind, text in directives if kind == "flags"))
            except Refusal as refusal:
                return Verdict([f"flags: {refusal}"])
            compilation = Compilation(file, options, files)
        spirv = b"" if compilation.failed else compilation.output
        listing = disassemble(spirv) if spirv else ""
        problems = list(_mark_problems([file, *compilation.included], compilation.diagnostics))
        problems = problems or list(_listing_problems(directives, listing))
        if not problems and (update or self.has_snapshots):
            messages = "".join(f"{diagnostic}\n" for diagnostic in compilation.diagnostics)
            for suffix, text in zip(SNAPSHOT_SUFFIXES, (messages, listing), strict=True):
                for included in compilation.included:
                    text = text.replace(included.name, included.name.replace(os.sep, "/"))
                snapshot = self.snapshot(name, suffix)
                if suffix == ".spvasm" and messages and not snapshot.exists():
                    continue  # a shader with warnings is there for them, and its module shows nothing
                if update:
                    _update(snapshot, text)
                else:
                    problems += _differences(snapshot, text)
        return Verdict(problems, spirv, options.target_env)


def _options(name: str, flags: str) -> Options:
    request = Request([*split(flags), name], Options())
    if len(request.inputs) > 1 or request.modes or request.answer or request.output or request.format:
        raise Refusal("only flags that bear on the compilation belong here, not files or kinds of output")
    options = request.options_for(*request.inputs[0])
    options.include_dirs = [os.path.join(os.path.dirname(name), folder) for folder in options.include_dirs]
    return options


def _key(diagnostic: Diagnostic) -> tuple[str, int, str]:
    return diagnostic.file, diagnostic.line, diagnostic.severity


def _mark_problems(files: list[SourceFile], diagnostics: list[Diagnostic]) -> Iterator[str]:
    marks = [
        Mark(file.name, number, severity, text.strip())
        for file in files
        for number, line in enumerate(file.text.split("\n"), 1)
        for severity, text in MARK.findall(line)
    ]
    for mark in dict.fromkeys(marks):
        if not any(map(mark.fits, diagnostics)):
            saying = f" that says `{mark.text}`" if mark.text else ""
            found = "".join(f"\n{diagnostic}" for diagnostic in diagnostics if _key(diagnostic) == mark[:3])
            yield f"{mark.file}:{mark.line}: no {mark.severity}{saying} was reported{found and ', only:'}{found}"
    marked = {mark[:3] for mark in marks}
    for diagnostic in diagnostics:
        if _key(diagnostic) not in marked:
            yield f"unmarked {diagnostic.severity}: {diagnostic.name}\n{diagnostic}"


def _listing_problems(directives: list[tuple[str, str]], listing: str) -> Iterator[str]:
    for kind, pattern in directives:
        if kind == "flags":
            continue
        try:
            found = re.search(pattern, listing)
        except re.error as error:
            yield f"{kind}: `{pattern}` is not a regular expression: {error}"
            continue
        if not listing:
            yield f"{kind}: a shader with errors has no disassembly to match `{pattern}` against"
        elif bool(found) != (kind == "expect"):
            yield f"{kind}: `{pattern}` {'matches' if found else 'does not match'} the disassembly"


def _update(snapshot: Path, text: str) -> None:
    if text:
        snapshot.parent.mkdir(parents=True, exist_ok=True)
        update_file(str(snapshot), encode(text))
    else:
        snapshot.unlink(missing_ok=True)


def _differences(snapshot: Path, text: str) -> list[str]:
    if not snapshot.exists():
        return [f"{snapshot} is missing; --update writes it"] if text else []
    stored = snapshot.read_text(encoding="utf-8-sig", errors="surrogateescape")
    lines = list(difflib.unified_diff(stored.split("\n"), text.split("\n"), str(snapshot), "now", lineterm=""))
    if len(lines) > LONGEST_DIFF:
        lines[LONGEST_DIFF:] = [f"... and {len(lines) - LONGEST_DIFF} more lines"]
    return ["\n".join([*lines, "--update accepts this"])] if lines else []
