"""Measure how many errors one mistake gives, on one-token mutants of the shaders in some job files.

A mutant has one token of a shader, or of a file that it includes, dropped, replaced, or preceded by another token of
the same file. Only text that the preprocessor reads is changed. Mutants that still compile are not counted.

Few errors are easy to get by hiding some. So each mutation that gave one error is also made together with another, some
lines away in the same job, and both must be reported.
"""

from __future__ import annotations

import argparse
import os
import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from glslcoop.arguments.requests import request_for
from glslcoop.base.recorder import Recorder
from glslcoop.base.source import SourceFile, Token
from glslcoop.diagnostics.messages import Diagnostic
from glslcoop.diagnostics.reporter import Reporter
from glslcoop.driver import passes
from glslcoop.jobs.job_files import read_jobs, split
from glslcoop.syntax.files import FileCache
from glslcoop.syntax.outline import Piece

MUTANTS_OF_A_JOB = 10
LINES_APART = 3  # two mutations that are nearer may be taken for one


class Mutation(NamedTuple):
    token: Token
    kind: str
    text: str  # in the token's place

    @property
    def line(self) -> int:
        return self.token.file.line_at(self.token.offset)

    def __str__(self) -> str:
        file = self.token.file
        line = self.made_in(file.text).split("\n")[self.line - 1].strip()
        return f"{file.name}:{self.line}: `{self.token.text}` -> `{self.text.strip()}` in: {line}"

    def made_in(self, text: str) -> str:
        return text[: self.token.offset] + self.text + text[self.token.offset + len(self.token.text) :]


class Subject:
    """One job, and the tokens that it reads."""

    def __init__(self, arguments: list[str]) -> None:
        request = request_for(arguments)
        self.path, stage = request.inputs[0]
        self.options = request.options_for(self.path, stage)
        recorder = Recorder()
        self.is_clean = not self._compile(FileCache(), recorder)
        self.tokens: dict[SourceFile, list[Token]] = {}
        for piece in dict.fromkeys(recorder.pieces):
            assert isinstance(piece, Piece)
            self.tokens.setdefault(piece.lexer.file, []).extend(piece.tokens())

    def mutation(self, chance: random.Random) -> Mutation:
        tokens = chance.choice(list(self.tokens.values()))
        token, other = chance.choice(tokens), chance.choice(tokens).text
        changes = {"dropped": " ", "replaced": f" {other} ", "inserted": f" {other} {token.text}"}
        return Mutation(token, *chance.choice(list(changes.items())))

    def errors(self, *mutations: Mutation) -> list[Diagnostic]:
        texts = {file: file.text for file in self.tokens}
        for mutation in sorted(mutations, key=lambda mutation: -mutation.token.offset):
            texts[mutation.token.file] = mutation.made_in(texts[mutation.token.file])
        files = FileCache()
        files.unsaved = {os.path.realpath(file.name): text for file, text in texts.items()}
        errors = self._compile(files, None)
        for error in errors:
            if error.name == "internal":
                raise SystemExit(f"{error.message}\n" + "\n".join(map(str, mutations)))
        return errors

    def _compile(self, files: FileCache, recorder: Recorder | None) -> list[Diagnostic]:
        reporter = Reporter()
        reporter.recorder = recorder
        passes.translate(files.read(self.path), self.options, files, reporter)
        return [each for each in reporter.diagnostics(self.options) if each.severity == "error"]


def subjects(job_files: list[Path], chance: random.Random) -> Iterator[Subject]:
    """Without end. Each job file is as likely as another, and within it each shader, however many variants it has."""
    projects = []
    for path in job_files:
        variants: dict[str, list[list[str]]] = {}
        for arguments in filter(None, [split(line) for _, line in read_jobs(path)]):
            variants.setdefault(request_for(arguments).inputs[0][0], []).append(arguments)
        projects.append(list(variants.values()))
    while True:
        subject = Subject(chance.choice(chance.choice(chance.choice(projects))))
        if subject.is_clean:
            yield subject


class Tally:
    def __init__(self, show_from: int) -> None:
        self.show_from = show_from
        self.counts: Counter[int] = Counter()  # mutants, by their number of errors
        self.pairs: Counter[bool] = Counter()  # by whether both mutations were reported

    def add(self, subject: Subject, mutations: list[Mutation]) -> None:
        single: list[tuple[Mutation, Diagnostic]] = []
        for mutation in mutations:
            errors = subject.errors(mutation)
            if errors:
                self.counts[len(errors)] += 1
            if len(errors) == 1:
                single.append((mutation, errors[0]))
            if len(errors) >= self.show_from:
                show(f"{len(errors)} errors from {mutation}", errors)
        for (first, one), (second, other) in zip(single[::2], single[1::2], strict=False):
            if first.token.file is not second.token.file or abs(first.line - second.line) >= LINES_APART:
                errors = subject.errors(first, second)
                both = {(one.file, one.line), (other.file, other.line)} <= {(each.file, each.line) for each in errors}
                self.pairs[both] += 1
                if not both and self.show_from <= 2:
                    show(f"one of two mutations is hidden: {first}\n  and {second}", errors)

    def __str__(self) -> str:
        total = self.counts.total()
        lines = [f"{count:3} errors: {self.counts[count]:5} mutants" for count in sorted(self.counts)]
        lines.append(f"{self.counts[1] / total:.1%} of {total} gave one error, and none more than {max(self.counts)}")
        lines.append(f"both mutations were reported for {self.pairs[True]} of {self.pairs.total()} pairs")
        return "\n".join(lines)


def show(heading: str, errors: list[Diagnostic]) -> None:
    print(heading)
    for error in errors[:4]:
        print(f"    {os.path.basename(error.file)}:{error.line}:{error.column}: {error.message}")


def measure(job_files: list[Path], count: int, seed: int, show_from: int) -> Tally:
    chance = random.Random(seed)
    tally = Tally(show_from)
    for subject in subjects(job_files, chance):
        room = count - tally.counts.total()
        if room == 0:
            break
        tally.add(subject, [subject.mutation(chance) for _ in range(min(MUTANTS_OF_A_JOB, room))])
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job_files", type=Path, nargs="+", metavar="JOBS", help="as `glslcoop build` takes them")
    parser.add_argument("--count", type=int, default=2000, metavar="N", help="of refused mutants")
    parser.add_argument("--seed", type=int, default=0, metavar="N")
    parser.add_argument("--show", type=int, default=6, metavar="N", help="list the mutants with N errors or more")
    options = parser.parse_args()
    print(measure(options.job_files, options.count, options.seed, options.show))


if __name__ == "__main__":
    main()
