"""Job files: a line of either stand-in's arguments for each shader, quoted as in a POSIX shell."""

from __future__ import annotations

import atexit
import gc
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from glslcoop.diagnostics.messages import Diagnostic
from glslcoop.driver.refusal import BuildError, Refusal
from glslcoop.jobs.commands import compile_steps, for_posix, is_other_tool

# `shlex` is twenty times slower, and takes the `#` of `-DX=a##b` for a comment.
QUOTED = r"""(?s)\\\n|\\(.)|'([^']*+)'|"((?:[^"\\]++|\\.)*+)\""""
WORD = r"""(?s)#[^\n]*|\\\n|((?:[^ \t\n'"\\]++|\\.|'[^']*+'|"(?:[^"\\]++|\\.)*+")++)|([^ \t\n])"""
CONTAINERS_PER_COLLECTION = 200_000  # more than a full memo holds

GivenJob = str | Sequence[str | os.PathLike[str]]


@dataclass(frozen=True, slots=True, kw_only=True)
class JobResult:
    """What became of one job."""

    line: int  # in the job file, or the place in the list of jobs, from 1
    output: str = ""
    failed: bool = False
    written: bool = False  # false too if the output was already up to date
    diagnostics: tuple[Diagnostic, ...] = ()
    error: str = ""  # a failure that is not the shader's, such as an unknown flag or a missing file
    skipped: bool = False  # not compiled, since the record of the last build shows that nothing has changed


def collect_seldom() -> None:
    """For a process that only builds. Jobs leave next to no cycles, so the collector would walk the memo in vain."""
    gc.set_threshold(CONTAINERS_PER_COLLECTION)
    atexit.register(gc.freeze)  # Python collects once more as it ends


def split(line: str) -> list[str]:
    """The words of a line. Nothing is expanded."""
    if line.isascii() and not ("'" in line or '"' in line or "\\" in line or "#" in line):
        return line.split()
    words = []
    for word, stray in re.findall(WORD, line):
        if stray:
            raise Refusal("the line ends in a backslash" if stray == "\\" else f"the quote `{stray}` is never closed")
        if word:
            words.append(re.sub(QUOTED, _unquoted, word))
    return words


def _unquoted(match: re.Match[str]) -> str:
    return match[1] or match[2] or re.sub(r'\\\n|\\([\\"$`])', r"\1", match[3] or "")


def read_lines(path: str | os.PathLike[str]) -> list[str]:
    """`-` is standard input."""
    try:
        with open(
            0 if path == "-" else path, encoding="utf-8-sig", errors="surrogateescape", closefd=path != "-"
        ) as stream:
            text = stream.read()
    except OSError as error:
        raise BuildError(f"cannot read `{path}`: {error.strerror}") from None
    if "\0" in text:
        raise BuildError(f"`{path}` is not a job file: it is binary or UTF-16, and must be UTF-8 text")
    if re.search(r"(?m)^#version \d{3}\b", text):
        raise BuildError(f"`{path}` is a shader, not a job file, which has a compiler's arguments on each line")
    return text.split("\n")


def read_jobs(path: str | os.PathLike[str]) -> list[tuple[int, str]]:
    """Each job's text, with the number of its first line. Several jobs may share a line."""
    lines = numbered(read_lines(path))
    jobs = jobs_among(lines)
    if not jobs and not all(text.lstrip()[:1] in "#" for _, text in lines):
        raise BuildError(f"no line of `{path}` calls glslc or glslang")
    return jobs


def jobs_among(lines: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """Drops comments and the commands of other tools. A line that cannot be read stays, to be refused as a job."""
    jobs = []
    for number, text in lines:
        if text.startswith("-"):
            jobs.append((number, text))
            continue
        text = for_posix(text)
        try:
            words = split(text)
        except Refusal:
            jobs += [] if is_other_tool(text.split()[0]) else [(number, text)]
            continue
        jobs += [(number, text if step == words else _joined(step)) for step in compile_steps(words)]
    return jobs


def numbered(given: Iterable[GivenJob]) -> list[tuple[int, str]]:
    """Joins the lines that a backslash continues, and drops the empty ones. A list of arguments is quoted."""
    jobs: list[tuple[int, str]] = []
    continued = False
    for number, job in enumerate(given, 1):
        text = job.removeprefix("\ufeff").rstrip("\r\n") if isinstance(job, str) else _joined(job)
        if continued:
            jobs[-1] = jobs[-1][0], f"{jobs[-1][1]}\n{text}"
        elif text:
            jobs.append((number, text))
        continued = text.endswith("\\") and _is_continued(jobs[-1][1])
    return jobs


def _joined(arguments: Sequence[str | os.PathLike[str]]) -> str:
    import shlex

    return shlex.join([os.fspath(word) for word in arguments])


def _is_continued(text: str) -> bool:
    """Whether the last backslash stands outside comments and single quotes, and is not itself escaped."""
    strays = [stray for _, stray in re.findall(WORD, text) if stray]
    return strays == ["\\"] or (strays[:1] == ['"'] and (len(text) - len(text.rstrip("\\"))) % 2 == 1)
