"""Compare glslcoop with glslc on job files: one line of glslc arguments for each shader. Needs a POSIX system.

Run it with the Python that has glslcoop installed. Times are CPU time, user plus system, with both sides measured in
the same run. Each run shuffles the jobs anew. `-O` and depfile flags are dropped from the jobs, hazard warnings are on,
and outputs go to a scratch folder.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import libshaderc
from libshaderc import Job, Shaderc

from glslcoop.arguments.glslc import Request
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
LOWERING = ("-flower=vectors,matrices", "--subgroup-size=32")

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
    refused: bool


def measure(*command: str | Path, may_refuse: bool = False) -> Cost:
    done = subprocess.run([sys.executable, "-ISc", LAUNCHER, *command], capture_output=True, text=True)
    status, cpu, wall, peak = map(float, done.stdout.split())
    if os.waitstatus_to_exitcode(int(status)) not in (0, int(may_refuse)):
        sys.exit(f"this failed: {shlex.join(map(str, command))}\n{done.stderr}")
    return Cost(cpu, wall, peak / RSS_PER_MIB, bool(status))


def time_afresh(warm_up: str, text: str) -> float:
    return float(subprocess.check_output([sys.executable, "-Pc", ONE_CALL], input=f"{warm_up}\0{text}".encode()))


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


def library_job(arguments: list[str]) -> Job:
    request = Request(arguments)
    (path, stage), options = request.inputs[0], request.options
    return Job(path, Path(path).read_text("utf-8"), stage, options.target_env, options.defines, options.include_dirs)


def own_arguments(arguments: list[str]) -> list[str]:
    """The job as the `glslcoop` command spells it."""
    job = library_job(arguments)
    defines = [f"-D{name}={value}" for name, value in job.defines.items()]
    folders = [f"-I{folder}" for folder in job.include_dirs]
    return [job.path, f"--stage={job.stage}", f"--target-env={job.target_env}", "--keep-unused", *defines, *folders]


class Table:
    """For each row and each installation, our time and the peer's in each run."""

    def __init__(self) -> None:
        self.rows: dict[str, dict[Path, list[tuple[float, float]]]] = {}

    def add(self, row: str, scripts: Path, ours: float, theirs: float) -> None:
        self.rows.setdefault(row, {}).setdefault(scripts, []).append((ours, theirs))

    def show(self) -> None:
        """Medians, and the range of the ratio."""
        print(f"{'per shader':40}{'ms':>8}{'peer':>8}{'ratio':>8}{'':22}{'baseline':>8}{'ratio':>8}")
        for row, installations in self.rows.items():
            cells: list[str] = []
            for runs in installations.values():
                ours, theirs = (1000 * statistics.median(times) for times in zip(*runs, strict=True))
                ratios = [peer / own for own, peer in runs]
                peer = "" if cells else f"{theirs:8.2f}"
                spread = f"({min(ratios):.2f} to {max(ratios):.2f})"
                cells.append(f"{ours:8.2f}{peer}{statistics.median(ratios):8.2f} {spread:21}")
            print(f"{row:40}{''.join(cells)}".rstrip(), flush=True)
        self.rows.clear()


class Benchmark:
    def __init__(self, path: Path, options: argparse.Namespace, scratch: Path) -> None:
        self.options = options
        self.scratch = scratch
        self.jobs = [[*without_outputs(words), "-Wall"] for words in map(split, read_lines(path)) if words]
        self.installations = [Path(sysconfig.get_path("scripts")), *filter(None, [options.baseline])]
        self.table = Table()

    def runs(self) -> list[list[list[str]]]:
        return [random.Random(run).sample(self.jobs, len(self.jobs)) for run in range(self.options.runs)]

    @cached_property
    def shaderc_path(self) -> Path:
        prefix = Path(self.options.glslc).resolve().parent.parent
        found = sorted(each for name in ("shaderc", "shaderc_shared") for each in prefix.glob(f"lib*/**/lib{name}.*"))
        path = self.options.libshaderc or next((each for each in found if each.suffix != ".a"), None)
        return path or sys.exit("libshaderc is not beside glslc; name it with --libshaderc")

    @cached_property
    def shaderc(self) -> Shaderc:
        return Shaderc(self.shaderc_path)

    @cached_property
    def cooperative(self) -> list[list[str]]:
        """The jobs that give lowering work."""
        texts = [self.shaderc.preprocess(library_job(job)) for job in self.jobs]
        return [job for job, text in zip(self.jobs, texts, strict=True) if re.search(r"coop(mat|vecNV) ?<", text)]

    def preprocessed(self, jobs: Sequence[list[str]]) -> list[Job]:
        """The distinct texts, as libshaderc preprocesses them."""
        texts = {(self.shaderc.preprocess(job), job.stage, job.target_env): None for job in map(library_job, jobs)}
        return [Job("", *key, {}, []) for key in texts]

    def builds(
        self, jobs: Sequence[list[str]], workers: int, times: int = 1, scripts: Path | None = None
    ) -> list[Cost]:
        """The first starts from an empty folder."""
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            lines = [shlex.join([*job, "-o", f"{folder}/{index}.spv"]) for index, job in enumerate(jobs)]
            Path(folder, "jobs").write_text("\n".join(lines), "utf-8")
            command = (scripts or self.installations[0]) / "glslcoop", "build", f"{folder}/jobs", f"-j{workers}"
            costs = [measure(*command) for _ in range(times)]
            os.remove(default_path(f"{folder}/jobs"))
            return costs

    def commands(self) -> None:
        self.processes(self.jobs[:1], self.jobs[:1])  # brings the programs into the system's cache
        self.table.rows.clear()
        for run, jobs in enumerate(self.runs()):
            cooperative = random.Random(run).sample(self.cooperative, len(self.cooperative))
            glslc = self.processes(jobs[: self.options.sample], cooperative[: self.options.sample // 3])
            for scripts in self.installations:
                first, second = (cost.cpu / len(jobs) for cost in self.builds(jobs, 1, 2, scripts))
                self.table.add("build -j 1 / a glslc process each", scripts, first, glslc)
                self.table.add("a second build / the first", scripts, second, first)
        self.table.show()

    def processes(self, jobs: list[list[str]], cooperative: list[list[str]]) -> float:
        """Adds a run to the rows of single processes, and gives glslc's mean time."""
        times: dict[tuple[str, Path], list[tuple[float, float]]] = {}
        module, output = self.scratch / "peer.spv", ("-o", self.scratch / "out")

        def against(peer: Cost, row: str, program: str, *arguments: str | Path, may_refuse: bool = False) -> None:
            if peer.refused:  # its disassembler may not know the newest extensions
                return
            for scripts in self.installations:
                cost = measure(scripts / program, *arguments, may_refuse=may_refuse)
                times.setdefault((row, scripts), []).append((cost.cpu, peer.cpu))

        for job in jobs:
            own = own_arguments(job)
            peer = measure(self.options.glslc, *job[:-1], "-o", module)
            against(peer, "glslcoop-glslc / glslc", "glslcoop-glslc", *job, *output)
            against(peer, "glslcoop compile / glslc", "glslcoop", "compile", *own, *output)
            device = "--device", self.options.device
            against(peer, "glslcoop check --device / glslc", "glslcoop", "check", *own, *device, may_refuse=True)
            against(peer, "-flower / glslc", "glslcoop-glslc", *job, *LOWERING, *output, may_refuse=True)
            peer = measure(self.options.glslc, *job[:-1], "-S", *output, may_refuse=True)
            against(peer, "-S / glslc -S", "glslcoop-glslc", *job, "-S", *output)
            peer = measure(self.options.spirv_dis, module, *output, may_refuse=True)
            against(peer, "glslcoop dis / spirv-dis", "glslcoop", "dis", module, *output)
        for job in cooperative:
            peer = measure(self.options.glslc, *job[:-1], *output)
            against(
                peer, "-flower, cooperative jobs / glslc", "glslcoop-glslc", *job, *LOWERING, *output, may_refuse=True
            )
        means = {key: [statistics.mean(side) for side in zip(*pairs, strict=True)] for key, pairs in times.items()}
        for (row, scripts), (ours, theirs) in means.items():
            self.table.add(row, scripts, ours, theirs)
        return float(next(iter(means.values()))[1])

    def library(self) -> None:
        for jobs in self.runs():
            jobs = jobs[: self.options.calls]
            self.race("library on files / libshaderc", [library_job(job) for job in jobs])
            self.race("library on preprocessed text / the same", self.preprocessed(jobs))
        self.table.show()

    def race(self, row: str, jobs: list[Job]) -> None:
        """In a fresh process. Both libraries load their built-ins on first use, for each version, stage and target."""
        warm_up = {(job.text.partition("#version")[2][:7], job.stage, job.target_env): job for job in jobs}
        given = json.dumps([list(warm_up.values()), jobs])
        for scripts in self.installations:
            command = [scripts / "python", libshaderc.__file__, self.shaderc_path]
            ours, theirs = map(float, subprocess.check_output(command, input=given, text=True).split())
            self.table.add(row, scripts, ours / len(jobs), theirs / len(jobs))

    def parallel(self) -> None:
        rounds = [[self.builds(self.jobs, workers)[0].wall for workers in (1, 2)] for _ in range(ROUNDS)]
        one, two = median_pair(rounds)
        print(f"build, wall time: {one:.2f} s with -j 1, {two:.2f} s with -j 2: {one / two:.2f}x")

    def memory(self) -> None:
        once, twice = (self.builds(self.jobs * times, 1)[0].peak_mib for times in (1, 2))
        print(f"build, peak memory: {once:.1f} MiB for all jobs, {twice:.1f} MiB for all jobs twice")
        paths = []
        for index, job in enumerate(self.preprocessed(self.runs()[0][: self.options.calls])):
            paths.append(self.scratch / f"{index}-{job.stage}-{job.target_env}")
            paths[-1].write_text(job.text, "utf-8")
        few, many = (measure(sys.executable, "-Pc", LIBRARY_CALLS, n, *paths).peak_mib for n in ("2500", "10000"))
        print(f"library, peak memory: {few:.1f} MiB over 2,500 distinct shaders, {many:.1f} MiB over 10,000")

    def scaling(self) -> None:
        few = self.options.items
        for name, make in SCALED.items():
            warm_up, *texts = [HEAD + make(range(count)) for count in (2, few, 10 * few)]
            small, large = median_pair([[time_afresh(warm_up, text) for text in texts] for _ in range(ROUNDS)])
            print(
                f"{few:,} {name}: {1000 * small:.1f} ms, ten times as many {1000 * large:.1f} ms: {large / small:.1f}x"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", type=Path, nargs="+", help="one for each project")
    parser.add_argument("--runs", type=int, default=5, metavar="N")
    parser.add_argument("--sample", type=int, default=24, metavar="N", help="jobs in a run, for single processes")
    parser.add_argument("--calls", type=int, default=500, metavar="N", help="jobs in a run, for the libraries")
    parser.add_argument("--baseline", type=Path, metavar="BIN", help="of another installation, to measure side by side")
    parser.add_argument("--device", default="nvidia-h100", help="the profile for `check`")
    parser.add_argument("--spirv-dis", default="spirv-dis")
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
    options.spirv_dis = shutil.which(options.spirv_dis) or parser.error(f"cannot find {options.spirv_dis}")
    print(f"{version()}, {os.cpu_count()} cores")
    for path in options.jobs:
        with tempfile.TemporaryDirectory() as scratch:
            benchmark = Benchmark(path, options, Path(scratch))
            if not benchmark.jobs:
                parser.error(f"{path} holds no job")
            print(f"\n{path.name}: {len(benchmark.jobs)} jobs")
            for name in options.measure:
                getattr(benchmark, name)()


if __name__ == "__main__":
    main()
