import multiprocessing
import os
import random
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import glslcoop
from glslcoop.cli import glslc
from glslcoop.cli.main import main
from glslcoop.jobs.job_files import split
from support.samples import BAD, NEEDS_VALUE, write


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, {"a.comp": NEEDS_VALUE, "bad.comp": BAD})


def variants(count):
    return [f"a.comp -DVALUE={value} -o {value}.spv" for value in range(count)]


def command(jobs):
    Path("jobs").write_bytes(jobs if isinstance(jobs, bytes) else "\n".join(jobs).encode())
    return CliRunner().invoke(main, ["build", "jobs", "-j1"], catch_exceptions=False)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (r"""a\ b 'c "d' "e\"\\\n" '' f\(1\)""", ["a b", 'c "d', 'e"\\\\n', "", "f(1)"]),
        ("-DX=a##b\t$HOME * # it's a comment", ["-DX=a##b", "$HOME", "*"]),
        ("  # a comment", []),
    ],
)
def test_lines_are_split_as_in_a_shell(line, words):
    assert split(line) == words


def test_splitting_undoes_quoting():
    generator = random.Random(1)
    for _ in range(500):
        words = ["".join(generator.choices("a é\t'\"\\#$", k=generator.randrange(6))) for _ in range(3)]
        assert split(shlex.join(words)) == words


@pytest.mark.parametrize("workers", [1, 3])
def test_outputs_equal_single_compiles(workers):
    steps = []
    result = glslcoop.build([*variants(20), ["bad.comp"]], workers=workers, progress=lambda *step: steps.append(step))
    assert [job.line for job in result.jobs] == list(range(1, 22))
    assert [(job.line, job.diagnostics[0].file) for job in result.failures] == [(21, "bad.comp")]
    assert steps == [(done, 21) for done in range(1, 22)]
    for value in range(20):
        assert glslc.run(["a.comp", f"-DVALUE={value}"]) == 0
        assert Path(f"{value}.spv").read_bytes() == Path("a.spv").read_bytes()
    assert multiprocessing.active_children() == []


def test_workers_can_be_spawned():
    Path("jobs").write_text("\n".join([*variants(4), "bad.comp"]))
    script = "import multiprocessing as m, glslcoop.cli.main as c; m.set_start_method('spawn'); c.main()"
    done = subprocess.run([sys.executable, "-c", script, "build", "jobs", "-j2"], capture_output=True, text=True)
    assert done.stdout.endswith("4 written, 0 unchanged, 1 failed\n")
    assert done.stderr.startswith("bad.comp:4:27: error")


def test_a_worker_that_cannot_start_ends_the_build():
    lines = ["import glslcoop, multiprocessing", "multiprocessing.set_start_method('spawn', force=True)"]
    Path("unguarded.py").write_text("\n".join([*lines, f"glslcoop.build({variants(4)!r}, workers=2)"]))
    done = subprocess.run([sys.executable, "unguarded.py"], capture_output=True, timeout=120)
    assert done.returncode == 1 and b"as it started" in done.stderr


def test_unchanged_outputs_are_untouched():
    assert command(variants(2)).exit_code == 0
    os.utime("0.spv", (1, 1))
    assert command([*variants(1), "a.comp -DVALUE=9 -o 1.spv"]).stdout.endswith("1 written, 1 unchanged, 0 failed\n")
    assert os.stat("0.spv").st_mtime == 1


def test_a_shared_error_is_printed_once():
    result = command([f"bad.comp -o bad{number}.spv" for number in range(5)] + variants(1))
    assert result.exit_code == 1
    assert result.stderr.count("error:") == 1
    assert "in 5 jobs: bad0.spv (line 1), bad1.spv (line 2), bad2.spv (line 3) and 2 more" in result.stderr
    assert [path.name for path in Path().glob("*.spv")] == ["0.spv"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a.comp 'open", "never closed"),
        ("a.comp \\", "ends in a backslash"),
        ("a.comp --nothing", "unknown argument"),
        ("b.comp a.comp -c", "names `b.comp` and `a.comp`"),
        ("a.comp -o -", "standard input or output"),
        ("a.comp -o ./0.spv", "already the output of line 1"),
        ("absent.comp", "cannot read `absent.comp`"),
        ("a.comp -DVALUE=1 -o absent/a.spv", "does not exist"),
    ],
)
def test_a_wrong_line_fails_alone(line, message):
    result = command([*variants(1), "", line])
    assert result.stderr.startswith("jobs:3: error: ")
    assert message in result.stderr
    assert result.stdout.endswith("1 written, 0 unchanged, 1 failed\n")


def test_job_files_as_people_save_them():
    assert command(b"\xef\xbb\xbf# caf\xe9\r\n" + variants(1)[0].encode() + b"\r\n").exit_code == 0
    assert Path("0.spv").exists()
    assert "must be UTF-8" in command(variants(1)[0].encode("utf-16")).stderr
    assert command([]).stdout.startswith("0 jobs")


def test_a_dead_worker_ends_the_build():
    def kill_a_worker(done, total):
        if done == 1:
            multiprocessing.active_children()[0].kill()

    with pytest.raises(glslcoop.BuildError, match="a worker died .* (while building line|as it started)"):
        glslcoop.build(variants(2000), workers=2, progress=kill_a_worker)
    assert multiprocessing.active_children() == []


@pytest.mark.skipif(os.name != "posix", reason="needs process groups and named pipes")
@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_ends_the_build(workers):
    os.mkfifo("slow.comp")
    os.mkfifo("endless.comp")
    Path("jobs").write_text("\n".join([*variants(3), "slow.comp", "endless.comp"]))
    script = "import signal as s, glslcoop.cli.main as c; s.signal(s.SIGINT, s.default_int_handler); c.main()"
    arguments = [sys.executable, "-c", script, "build", "jobs", f"-j{workers}"]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, start_new_session=True) as build:
        # The pipe opens only once a job opens it. It must close too: a signal just before a read waits for its end.
        with open("slow.comp", "w"):
            os.killpg(build.pid, signal.SIGINT)
        try:
            assert build.communicate(timeout=60)[1].strip() == b"interrupted"
        finally:
            build.kill()
    assert build.returncode == 130
    assert list(Path().glob(".*")) == []


def test_one_worker_writes_a_text_before_the_next_job_reads_it():
    result = glslcoop.build(["-E -DVALUE=1 a.comp -o flat.comp", "flat.comp -o flat.spv"], workers=1)
    assert result.ok and Path("flat.spv").exists()


def test_one_worker_writes_a_module_as_numbers_before_the_next_job_includes_them():
    Path("holder.comp").write_text('#version 450\nconst uint words[] = {\n#include "words.inc"\n};\nvoid main() {}')
    result = glslcoop.build(["-mfmt=num -DVALUE=1 a.comp -o words.inc", "holder.comp -o holder.spv"], workers=1)
    assert result.ok and Path("holder.spv").exists()
