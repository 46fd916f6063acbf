"""Job files that are a build's own list of commands."""

import subprocess
import sys
from pathlib import Path

import pytest

import glslcoop
from glslcoop.devices.profile import load_profile
from glslcoop.driver.refusal import BuildError
from glslcoop.jobs.job_files import jobs_among, read_jobs, split
from support.samples import NEEDS_VALUE, write


@pytest.mark.parametrize(
    ("line", "jobs"),
    [
        ("a.comp -o a.spv", ["a.comp -o a.spv"]),
        ("kernel.txt -fshader-stage=comp", ["kernel.txt -fshader-stage=comp"]),
        ("/opt/sdk/bin/glslc a.comp", ["/opt/sdk/bin/glslc a.comp"]),
        ("# a comment", []),
        ("/usr/bin/c++ -DA='\"b\"' -o a.o -c a.cpp", []),
        (": && /usr/bin/cc a.o -o app && :", []),
        ("python3.11 gen.py --glslc /usr/bin/glslc", []),
        ("echo it's built", []),
        ("glslcoop build shaders.jobs", []),
        ("cd /b && cmake -E make_directory x && glslc a.comp && cmake -E touch x", ["cd /b && glslc a.comp"]),
        ("cd b && glslc a.comp && cd /c && glslang -V b.comp", ["cd b && glslc a.comp", "cd /c && glslang -V b.comp"]),
        ("/usr/bin/cmake -E env A=1 glslc -DB=2 a.comp", ["glslc -DB=2 a.comp"]),
        ("meson --internal exe --capture log -- glslang -V a.comp", ["glslang -V a.comp"]),
        (
            r'C:\WINDOWS\system32\cmd.exe /C "cd /D C:\b && C:\sdk\glslc.exe a.comp"',
            ["cd C:/b && C:/sdk/glslc.exe a.comp"],
        ),
    ],
)
def test_the_jobs_in_a_line(line, jobs):
    assert [" ".join(split(text)) for _, text in jobs_among([(1, line)])] == jobs


def test_a_list_without_a_shader_is_refused(tmp_path):
    write(tmp_path, {"jobs": "cc -c a.c\n"})
    with pytest.raises(BuildError, match="no line of .* calls glslc or glslang"):
        read_jobs(tmp_path / "jobs")


def test_each_job_of_a_line_runs_in_its_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    included = '#version 460\n#include "size.h"\nvoid main() {}\n'
    write(tmp_path, {"b/a.comp": included, "b/inc/size.h": "", "b/c/v.comp": NEEDS_VALUE})
    jobs = ["cc -c x.c", "cd b && glslc -Iinc -c a.comp -MD && cd c && glslang -V -DVALUE=1 v.comp"]
    for workers in (1, 2):
        result = glslcoop.build(jobs, workers=workers)
        assert [(job.line, Path(job.output), job.failed) for job in result.jobs] == [
            (2, Path("b/a.comp.spv"), False),
            (2, Path("b/c/comp.spv"), False),
        ]
    assert Path("b/a.comp.spv.d").is_file() and Path("b/c/comp.spv").is_file()


def test_a_job_finds_its_limits_and_its_profile_in_its_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = "#version 460\nint fits[gl_MaxDrawBuffers == 3 ? 1 : -1];\nvoid main() {}\n"
    write(tmp_path, {"b/a.comp": source, "b/limits": "MaxDrawBuffers 3", "limits": "MaxDrawBuffers 4"})
    load_profile("lavapipe").save("b/card.json")
    assert glslcoop.build(["cd b && glslc -flimit-file limits -flower-for=card.json a.comp -o a.spv"]).ok


LISTS = """
cmake_minimum_required(VERSION 3.20)
project(shaders NONE)
add_custom_command(
  OUTPUT out/v.spv
  COMMAND ${CMAKE_COMMAND} -E make_directory out
  COMMAND /sdk/bin/glslc -DVALUE=oops -MD -MF v.d "${CMAKE_CURRENT_SOURCE_DIR}/v.comp" -o out/v.spv
  DEPFILE v.d
  VERBATIM)
add_custom_target(shaders ALL DEPENDS out/v.spv)
"""


def test_check_takes_what_cmake_and_ninja_list(tool, tmp_path):
    source = tmp_path / "my project"
    write(source, {"CMakeLists.txt": LISTS, "v.comp": NEEDS_VALUE})
    subprocess.run([tool("cmake"), "-G", "Ninja", "-S", source, "-B", source / "b"], check=True, capture_output=True)
    listed = subprocess.run([tool("ninja"), "-C", source / "b", "-t", "commands"], check=True, capture_output=True)
    command = [sys.executable, "-m", "glslcoop", "check", "--jobs", "-"]
    done = subprocess.run(command, input=listed.stdout, capture_output=True)
    assert done.returncode == 1 and done.stderr.count(b"error: ") == 1 and b"`oops`" in done.stderr
