"""No command overwrites an input, writes half of its results, or ends in a traceback for the sake of a stream."""

import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import librt
import pytest
from click.testing import CliRunner

import glslcoop
from glslcoop.cli import glslc
from glslcoop.cli.main import main
from support.paths import ROOT
from support.samples import GOOD, HAZARD, INCLUDES, write

FILES = {"a.comp": INCLUDES, "value.glsl": "#define VALUE 7u\n", "b.comp": GOOD, "hazard.comp": HAZARD}
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs a shell and /dev/full")
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals, links and a shell")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, FILES)


def is_untouched():
    return {path.name: path.read_text() for path in Path().iterdir()} == FILES


@pytest.mark.parametrize(
    "line",
    [
        "a.comp -o value.glsl",
        "a.comp -MD -MF ./value.glsl",
        "a.comp -MD -MF x.spv -o ./x.spv",
        "a.comp -MD -MF absent/x.d -o x.spv",
        "a.comp -MD -MF . -o x.spv",
    ],
)
def test_a_refused_line_writes_nothing(line):
    assert glslc.run(line.split()) == 1
    assert glslcoop.build([line]).jobs[0].error
    assert is_untouched()


def test_compile_spares_an_include():
    assert CliRunner().invoke(main, ["compile", "a.comp", "-o", "value.glsl"]).exit_code == 2
    assert is_untouched()


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("victim", ["a.comp", "value.glsl"])
def test_a_job_spares_the_inputs_of_a_later_one(victim, workers):
    first, second = glslcoop.build([f"b.comp -o {victim}", f"a.comp -o {os.devnull}"], workers=workers).jobs
    assert "would overwrite an input" in first.error and not second.failed
    assert is_untouched()


def test_a_job_spares_the_job_file_but_replaces_other_text():
    write(Path(), {"jobs": "b.comp -o jobs\n-E b.comp -o old.txt\n", "old.txt": "old"})
    assert [job.failed for job in glslcoop.build("jobs", workers=1).jobs] == [True, False]
    assert Path("jobs").read_text().startswith("b.comp") and Path("old.txt").read_text().startswith("#version")


@posix
def test_a_linked_folder_hides_no_shared_output():
    os.symlink(".", "here")
    assert "already the output" in glslcoop.build(["b.comp -o x.spv", "a.comp -o here/x.spv"]).jobs[1].error


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_jobs_from_an_open_file_and_continued_lines(ending):
    text = '# not continued \\\nb.comp \\\n  -o x\\\n.spv\n\nb.comp -o "y\\\n.spv"\nb.comp -o z.spv\n'
    Path("jobs").write_bytes(text.replace("\n", ending).encode())
    with open("jobs", newline="") as stream:
        results = glslcoop.build(stream, workers=1), glslcoop.build("jobs", workers=1)
    for result in results:
        assert [(job.line, job.output) for job in result.jobs] == [(2, "x.spv"), (6, "y.spv"), (8, "z.spv")]
        assert result.ok


def shell(module, rest):
    return subprocess.run(
        f"{shlex.quote(sys.executable)} -m {module} {rest}", shell=True, capture_output=True, text=True
    )


@linux
@pytest.mark.parametrize(
    ("module", "rest"),
    [
        ("glslcoop", "compile -S b.comp >/dev/full"),
        ("glslcoop", "reflect b.comp >/dev/full"),
        ("glslcoop.cli.glslc", "-E b.comp >/dev/full"),
        ("glslcoop.cli.glslang", "-E b.comp >&-"),
    ],
)
def test_a_failing_standard_output_is_one_message(module, rest):
    done = shell(module, rest)
    assert done.returncode == 1
    assert "cannot write to standard output" in done.stderr and len(done.stderr.splitlines()) == 1


@linux
@pytest.mark.parametrize(
    ("module", "rest"),
    [
        ("glslcoop", "compile hazard.comp -o x.spv 2>&-"),
        ("glslcoop", "compile hazard.comp -o x.spv 2>/dev/full"),
        ("glslcoop.cli.glslc", "-Wall hazard.comp -o x.spv 2>&-"),
        ("glslcoop.cli.glslang", "-V -Wall hazard.comp -o x.spv 2>/dev/full"),
    ],
)
def test_a_failing_standard_error_changes_nothing(module, rest):
    assert shell(module, rest).returncode == 0
    assert Path("x.spv").read_bytes().startswith(b"\x03\x02\x23\x07")


@posix
def test_a_signal_in_a_write_waits_for_its_end():
    script = """import os, signal
from glslcoop.base.writing import write_files_undisturbed
replace = os.replace
os.replace = lambda *names: (os.kill(os.getpid(), signal.SIGTERM), replace(*names))
write_files_undisturbed([("x", b"1"), ("y", b"2")])"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGTERM
    assert {path.name for path in Path().iterdir()} == {*FILES, "x", "y"}


@posix
def test_sigterm_stops_the_workers_with_the_build():
    os.mkfifo("slow.comp")
    Path("jobs").write_text("slow.comp -o slow.spv\n" + "".join(f"b.comp -o {each}.spv\n" for each in range(99)))
    with subprocess.Popen([sys.executable, "-m", "glslcoop", "build", "jobs", "-j2"]) as build:
        with open("slow.comp", "wb", buffering=0) as source:  # opens once a worker reads it
            build.terminate()
            try:
                assert build.wait(30) == 143
            finally:
                build.kill()
            with pytest.raises(BrokenPipeError):  # that worker is gone
                source.write(GOOD.encode())
    assert list(Path().glob(".*")) == []


@posix
def test_the_launcher_works_under_a_path_with_spaces_and_a_foreign_python(tmp_path):
    name = f"python{sys.version_info[0]}.{sys.version_info[1]}"
    prefix = tmp_path / "my env"
    write(prefix, {"bin/glslcoop-glslang": (ROOT / "scripts/glslcoop").read_text()})
    (prefix / "bin/glslcoop-glslang").chmod(0o755)
    (prefix / "bin" / name).symlink_to(os.path.realpath(sys.executable))
    packages = prefix / "lib" / name / "site-packages"
    packages.mkdir(parents=True)
    for installed in [*Path(glslcoop.__path__[0]).parent.glob("glslcoop*"), Path(librt.__path__[0])]:
        (packages / installed.name).symlink_to(installed)
    os.symlink(prefix / "bin/glslcoop-glslang", "validator")
    foreign = {**os.environ, "PYTHONPATH": str(tmp_path), "PYTHONHOME": str(tmp_path)}
    subprocess.run(["./validator", "-V", "b.comp", "-o", "two words"], check=True, env=foreign)
    assert glslcoop.reflect(Path("two words").read_bytes()).workgroup_size == (32, 1, 1)


@posix
@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1", "link"])
def test_a_name_of_standard_output_reaches_the_open_file(name):
    os.symlink("/dev/stdout", "link")
    with open("captured", "w+b", buffering=0) as captured:
        captured.write(b"before")
        subprocess.run([sys.executable, "-m", "glslcoop", "compile", "b.comp", "-o", name], stdout=captured, check=True)
        captured.seek(0)
        assert captured.read() == b"before" + glslcoop.compile(GOOD).spirv
