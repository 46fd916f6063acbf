"""Compare glslcoop with glslc on job files: one line of glslc arguments for each shader. Needs a POSIX system.

Run it with the Python that has glslcoop installed. Times are CPU time, user plus system, with both sides measured in
the same run. `-O` and depfile flags are dropped from the jobs, hazard warnings are on, and outputs go to a scratch
folder.
"""

from __future__ import annotations

import argparse
import os
import random
import shlex
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from libshaderc import Job, Shaderc

import glslcoop
from glslcoop.base.memo import MEMO
from glslcoop.driver.version import version
from glslcoop.jobs.job_files import read_lines, split
from glslcoop.jobs.record import default_path

# A child's peak memory starts from that of the process that forked it, so a bare interpreter does the forking.
# It is smaller than either compiler.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, 2, 1)])
_, status, used = os.wait4(child, 0)
print(status, used.ru_utime + used.ru_stime, time.perf_counter() - start, used.ru_maxrss)
"""
LIBRARY_CALLS = """
import glslcoop, pathlib, sys
count, *paths = sys.argv[1:]
texts = [(pathlib.Path(path).read_text("utf-8"), *path.split("-")[-2:]) for path in paths]
for call in range(int(count)):
    text, stage, target_env = texts[call % len(texts)]
    text = text.replace("void main()", f"void unused{call}() {{}} void main()")
    glslcoop.compile(text, filename=f"{call}.glsl", stage=stage, target_env=target_env, auto_bind=True)
"""
# Each text has a process of its own. Otherwise the small one finds its memory ready, and the large one does not.
ONE_CALL = """
import glslcoop, sys, time
warm_up, text = sys.stdin.read().split("\\0")
glslcoop.compile(warm_up)
start = time.process_time()
glslcoop.compile(text)
print(time.process_time() - start)
"""
ROUNDS = 7
RSS_PER_MIB = 1 << 20 if sys.platform == "darwin" else 1 << 10
TURN = 20

HEAD = "#version 450\nlayout(binding = 0) buffer B { uint v[]; };\n"
SCALED: dict[str, Callable[[range], str]] = {
    "statements": lambda items: "void main() {\n" + "".join(f"v[{i}] += v[{i + 1}] * {i}u;\n" for i in items) + "}",
    "functions": lambda items: (
        "".join(f"void f{i}() {{ v[{i}] += 1u; }}\n" for i in items)
        + f"void main() {{ {' '.join(f'f{i}();' for i in items)} }}"
    ),
    "macros": lambda items: (
        "".join(f"#define M{i}(x) v[{i}] = x;\n" for i in items)
        + f"void main() {{ {' '.join(f'M{i}(1u)' for i in items)} }}"
    ),
    "array elements": lambda items: (
        f"const uint t[] = {{ {', '.join(f'{i}u' for i in items)} }};\nvoid main() {{ v[0] = t[v[1]]; }}"
    ),
}


class Cost(NamedTuple):
    cpu: float
    wall: float
    peak_mib: float


def measure(*command: str | Path) -> Cost:
    done = subprocess.run([sys.executable, "-ISc", LAUNCHER, *command], capture_output=True, text=True)
    if done.returncode or not done.stdout.startswith("0 "):
        sys.exit(f"this failed: {shlex.join(map(str, command))}\n{done.stderr}")
    _, cpu, wall, peak = map(float, done.stdout.split())
    return Cost(cpu, wall, peak / RSS_PER_MIB)


def cpu_time(function: Callable[..., object], *arguments: object, **keywords: object) -> float:
    start = time.process_time()
    function(*arguments, **keywords)
    return time.process_time() - start


def time_afresh(warm_up: str, text: str) -> float:
    return float(subprocess.check_output([sys.executable, "-Pc", ONE_CALL], input=f"{warm_up}\0{text}".encode()))


def time_repeated(text: str) -> float:
    times = []
    for _ in range(2):
        MEMO.clear()
        times.append(cpu_time(glslcoop.compile, text))
    return min(times)


def median_pair(rounds: list[list[float]]) -> list[float]:
    """The round with the median ratio. Its two times are close together, so the machine's drift cancels."""
    return sorted(rounds, key=lambda pair: pair[0] / pair[1])[len(rounds) // 2]


def without_outputs(arguments: list[str]) -> list[str]:
    kept, rest = [], iter(arguments)
    for argument in rest:
        if argument in ("-o", "-MF", "-MT"):
            next(rest, None)
        elif argument not in ("-O", "-Os", "-MD") and not argument.startswith(("-o", "-MF", "-MT")):
            kept.append(argument)
    return kept


class Benchmark:
    def __init__(self, path: Path, options: argparse.Namespace, scratch: Path) -> None:
        self.options = options
        self.scratch = scratch
        lines = map(split, read_lines(path))
        self.jobs = [[*without_outputs(words), "-Wall"] for words in lines if words]
        self.sample = random.Random(0).sample(self.jobs, min(options.sample or len(self.jobs), len(self.jobs)))
        self.scripts = Path(sysconfig.get_path("scripts"))

    @cached_property
    def shaderc(self) -> Shaderc:
        prefix = Path(self.options.glslc).resolve().parent.parent
        found = sorted(each for name in ("shaderc", "shaderc_shared") for each in prefix.glob(f"lib*/**/lib{name}.*"))
        path = self.options.libshaderc or next((each for each in found if each.suffix != ".a"), None)
        return Shaderc(path or sys.exit("libshaderc is not beside glslc; name it with --libshaderc"))

    def preprocessed(self, jobs: Sequence[list[str]]) -> list[Job]:
        """The distinct texts, as libshaderc preprocesses them."""
        texts = {(self.shaderc.preprocess(job), job.stage, job.target_env): None for job in map(Job.of, jobs)}
        return [Job("text", *key, {}, []) for key in texts]

    def builds(self, jobs: Sequence[list[str]], workers: int, times: int = 1) -> list[Cost]:
        """The first starts from an empty folder."""
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            lines = [shlex.join([*job, "-o", f"{folder}/{index}.spv"]) for index, job in enumerate(jobs)]
            Path(folder, "jobs").write_text("\n".join(lines), "utf-8")
            command = self.scripts / "glslcoop", "build", f"{folder}/jobs", f"-j{workers}"
            costs = [measure(*command) for _ in range(times)]
            os.remove(default_path(f"{folder}/jobs"))
            return costs

    def commands(self) -> None:
        output = ("-o", self.scratch / "out.spv")

        def both(job: list[str]) -> tuple[Cost, Cost]:
            return measure(self.scripts / "glslcoop-glslc", *job, *output), measure(
                self.options.glslc, *job[:-1], *output
            )

        both(self.sample[0])  # brings their files into the system's cache
        # The builds stand between the thirds of the sample, so that the machine's drift touches both sides alike.
        pairs: list[tuple[Cost, Cost]] = []
        builds = []
        for third in range(3):
            pairs += map(both, self.sample[third::3])
            builds.append(self.builds(self.jobs, 1, times=2))
        ours, theirs = (1000 * statistics.mean(pair[side].cpu for pair in pairs) for side in (0, 1))
        first, second = (1000 * statistics.mean(each[n].cpu for each in builds) / len(self.jobs) for n in (0, 1))
        row("a process each, against glslc", ours, theirs, "ms")
        row("build -j 1, against glslc", first, theirs, "ms")
        row("a second build, against the first", second, first, "ms")
        peaks = [statistics.mean(pair[side].peak_mib for pair in pairs) for side in (0, 1)]
        row("peak memory, against glslc", peaks[0], peaks[1], "MiB")

    def library(self) -> None:
        files = [Job.of(job) for job in self.jobs]
        # libshaderc builds its built-ins once for each version, stage and target, and we load ours on first use.
        for job in {(job.text.partition("#version")[2][:7], job.stage, job.target_env): job for job in files}.values():
            self.shaderc.compile(job)
            job.compile_file()
        texts, few_texts = self.preprocessed(self.jobs), self.preprocessed(self.sample)
        self.race("library, files", files, Job.compile_file)
        self.race("  the sample alone", [Job.of(job) for job in self.sample], Job.compile_file)
        self.race("library, preprocessed text", texts, Job.compile_text)
        self.race("  the sample alone", few_texts, Job.compile_text)
        self.race("  each with nothing to reuse", few_texts, Job.compile_text, forgetting=True)

    def race(self, name: str, jobs: list[Job], ours: Callable[[Job], None], forgetting: bool = False) -> None:
        """Each job is compiled once, and we start with nothing remembered. Turns even out the machine's drift."""
        MEMO.clear()
        our_time = their_time = 0.0
        for start in range(0, len(jobs), TURN):
            their_time += sum(cpu_time(self.shaderc.compile, job) for job in jobs[start : start + TURN])
            for job in jobs[start : start + TURN]:
                our_time += cpu_time(ours, job)
                if forgetting:
                    our_time += cpu_time(MEMO.clear)
        row(name, 1000 * our_time / len(jobs), 1000 * their_time / len(jobs), "ms")

    def parallel(self) -> None:
        rounds = [[self.builds(self.jobs, workers)[0].wall for workers in (1, 2)] for _ in range(ROUNDS)]
        one, two = median_pair(rounds)
        print(f"build, wall time: {one:.2f} s with -j 1, {two:.2f} s with -j 2: {one / two:.2f}x")

    def memory(self) -> None:
        once, twice = (self.builds(self.jobs * times, 1)[0].peak_mib for times in (1, 2))
        print(f"build, peak memory: {once:.1f} MiB for all jobs, {twice:.1f} MiB for all jobs twice")
        paths = []
        for index, job in enumerate(self.preprocessed(self.sample)):
            paths.append(self.scratch / f"{index}-{job.stage}-{job.target_env}")
            paths[-1].write_text(job.text, "utf-8")
        few, many = (measure(sys.executable, "-Pc", LIBRARY_CALLS, n, *paths).peak_mib for n in ("2500", "10000"))
        print(f"library, peak memory: {few:.1f} MiB over 2,500 distinct shaders, {many:.1f} MiB over 10,000")

    def scaling(self) -> None:
        few = self.options.items
        for name, make in SCALED.items():
            warm_up, *texts = [HEAD + make(range(count)) for count in (2, few, 10 * few)]
            for way, timer in (("in a fresh process", partial(time_afresh, warm_up)), ("repeated", time_repeated)):
                small, large = median_pair([[timer(text) for text in texts] for _ in range(ROUNDS)])
                times = f"{1000 * small:.1f} ms, ten times as many {1000 * large:.1f} ms"
                print(f"{few:,} {name}, {way}: {times}: {large / small:.1f}x")


def row(name: str, ours: float, theirs: float, unit: str) -> None:
    print(f"{name:36}{ours:8.2f} {unit:3}{theirs:8.2f} {unit:3}{theirs / ours:11.2f}x", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", type=Path, nargs="+", help="one for each project")
    parser.add_argument("--sample", type=int, default=60, metavar="N", help="for the processes; 0: all")
    parser.add_argument("--items", type=int, default=1000, metavar="N", help="the smaller size for `scaling`")
    parser.add_argument("--glslc", default="glslc")
    parser.add_argument("--libshaderc", type=Path, help="by default the one installed with glslc")
    parser.add_argument(
        "--measure",
        nargs="+",
        choices=["commands", "library", "parallel", "memory", "scaling"],
        default=["commands", "library"],
        help="against the peers (the default two); -j 2 against -j 1; growth of memory; ten times the input",
    )
    options = parser.parse_args()
    options.glslc = shutil.which(options.glslc) or parser.error(f"cannot find {options.glslc}")
    print(f"{version()}, {os.cpu_count()} cores")
    for path in options.jobs:
        with tempfile.TemporaryDirectory() as scratch:
            benchmark = Benchmark(path, options, Path(scratch))
            if not benchmark.jobs:
                parser.error(f"{path} holds no job")
            print(f"\n{path.name}: {len(benchmark.jobs)} jobs, and a sample of {len(benchmark.sample)}")
            print(f"{'per shader':36}{'glslcoop':>12}{'peer':>12}{'peer/ours':>12}")
            for name in options.measure:
                getattr(benchmark, name)()


if __name__ == "__main__":
    main()
