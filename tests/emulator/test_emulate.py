"""`glslcoop emulate`, on programs that know nothing of it."""

import json
import os
import re
import signal
import subprocess
import sys
from functools import partial

import pytest

import glslcoop
from glslcoop.devices.importing import import_profiles
from glslcoop.devices.profile import load_profile
from support.paths import TESTS

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the emulator runs only on Linux")
HERE = TESTS / "emulator"
GLSLCOOP = [sys.executable, "-m", "glslcoop"]
RUN = partial(subprocess.run, timeout=600)
CLEAN = """
    huge_allocation atomics barrier barrier2 chained_barriers event event_from_the_host host_writes_beside_the_device
    image_copies indirect inline_block interleaved many_threads no_destructor_runs_in_a_command partly_bound queries
    robust robust_images rounding_mode second_entry_point secondary_buffers signal_from_a_thread
    submit2_and_binary_semaphore template_and_dynamic_offsets transfers wait_before_signal
""".split()
FAULTY = {
    "no_barrier": ("race", "reads 32 bytes that a dispatch of `no_barrier-first.comp` wrote before, with no barrier"),
    "execution_barrier": ("race", "no barrier between them covers"),
    "barrier_for_transfers": ("race", "with no barrier"),
    "two_queues": ("race", "on another queue"),
    "uninitialised": ("uninitialised", ""),
    "barrier2_for_writes": ("race", "no barrier between them covers"),
    "never_cleared": ("uninitialised", "is stored in a buffer"),
    "unwritten_counts": ("uninitialised", "vkCmdDispatchIndirect"),
    "unbound_element": ("bounds", ""),
    "outside_the_image": ("bounds", "texel"),
    "past_the_end": ("bounds", ""),
    "racy": ("race", "times"),
}


@pytest.fixture(scope="module")
def emulate(tool, vulkan_device, tmp_path_factory):
    tool("cc")
    folder = tmp_path_factory.mktemp("emulate")

    def run(*words, like="amd-rdna3", start=RUN, layers=False):
        """Most programs here are faulty on purpose, and ncnn calls the layers at exit, when they have ended."""
        environment = {name: value for name, value in os.environ.items() if layers or name != "VK_INSTANCE_LAYERS"}
        environment.pop("PYTHONSAFEPATH", None)  # the programs import their neighbour
        command = [*GLSLCOOP, "emulate", "--like", like, *map(str, words)]
        return start(
            command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8"
        )

    return run


def programs(*names):
    return ["--", sys.executable, HERE / "programs.py", *names]


@pytest.fixture(scope="module", params=["amd-rdna3", "apple-m1"])
def findings(emulate, request):
    """Of all the programs, by the name of the pipeline."""
    done = emulate("--format", "json", *programs(*CLEAN, *FAULTY), like=request.param)
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    found = {}
    for each in json.loads(done.stdout):
        found.setdefault(re.match(r"in the pipeline `(.*)\.comp`", each["notes"][-1]["message"])[1], []).append(each)
    return found


def test_correct_programs_get_no_finding(findings):
    assert findings.keys() == FAULTY.keys()


@pytest.mark.parametrize("program", FAULTY)
def test_faulty_program(findings, program):
    (finding,) = findings[program]
    name, words = FAULTY[program]
    assert finding["name"] == name and words in finding["message"]


def test_a_finding_is_printed_once_with_its_line_and_counted_in_the_summary(emulate):
    done = emulate(*programs("racy"))
    assert done.returncode == 1 and done.stderr.count("racy.comp:6:1: error:") == 1
    assert re.search(r"3 dispatches as AMD .*: 1 finding\n  race: racy.comp:6 \(\d+ times\)\n$", done.stderr)


def test_findings_without_lines_that_read_the_same_are_one(emulate):
    done = emulate("-Wno-race", *programs("without_lines"))
    assert re.search(r"2 findings\n  bounds: .*36 to 39.*\(8 times\)\n  bounds: .*\(4 times\)\n$", done.stderr)


def test_a_check_can_be_turned_off(emulate):
    done = emulate("-Wno-race", "--thorough", *programs("racy", "no_barrier"))
    assert done.returncode == 0, done.stderr


def test_what_is_not_implemented_fails_by_name(emulate):
    done = emulate(*programs("drawing"))
    assert (
        done.returncode == 1 and "`vkCreateRenderPass` failed: the emulator does not implement drawing" in done.stderr
    )


def test_a_crash_keeps_the_findings(emulate):
    done = emulate(*programs("racy", "crash"))
    assert done.returncode == 128 + signal.SIGABRT and "1 finding" in done.stderr


def test_a_wait_returns_before_the_programs_python_ends(emulate):
    assert emulate(*programs("wait_past_the_end")).stdout == "returned"


def test_ctrl_c_keeps_the_findings(emulate):
    def start(*arguments, **options):
        return subprocess.Popen(*arguments, **options, start_new_session=True)

    with emulate(*programs("racy", "sleep"), start=start) as process:
        assert process.stdout.readline() == "asleep\n"
        process.send_signal(signal.SIGINT)
        assert "1 finding" in process.communicate()[1] and process.returncode == 128 + signal.SIGINT


def test_a_program_that_never_opens_vulkan_does_not_pass(emulate):
    done = emulate(sys.executable, "-c", "")
    assert done.returncode == 1 and "nothing was checked" in done.stderr
    assert emulate(sys.executable, "-c", "exit(3)").returncode == 3
    assert "cannot start `no-such-program`" in emulate("no-such-program").stderr


@pytest.mark.parametrize("name", ["nvidia-h100", "apple-m1"])
def test_a_query_gives_the_profile_back(emulate, name, tmp_path):
    done = emulate(*GLSLCOOP, "devices", "-o", tmp_path / "seen.json", like=name)
    assert done.returncode == 0, done.stderr
    seen, given = load_profile(tmp_path / "seen.json"), load_profile(name)
    for field in ("name", "vendor_id", "subgroup_size", "matrix_combinations", "flexible_combinations"):
        assert getattr(seen, field) == getattr(given, field)
    shared = seen.limits.keys() & given.limits.keys()
    assert len(shared) > 200 and all(seen.limits[key] == pytest.approx(given.limits[key]) for key in shared)
    assert seen.features < given.features and "geometryShader" not in seen.features


def test_vulkaninfo_shows_the_profile_and_its_text_can_be_imported(emulate, tool, tmp_path):
    done = emulate(tool("vulkaninfo"), "--show-all", like="intel-xe2")
    assert done.returncode == 0, done.stderr
    (tmp_path / "report.txt").write_text(done.stdout, encoding="utf-8")
    ((seen, _),), given = import_profiles(tmp_path / "report.txt"), load_profile("intel-xe2")
    assert (seen.name, seen.device_id, seen.min_subgroup_size) == (given.name, given.device_id, 16)
    assert seen.matrix_combinations == given.matrix_combinations and "cooperativeMatrix" in seen.features
    assert seen.limits["maxComputeWorkGroupCount"] == given.limits["maxComputeWorkGroupCount"]


def test_a_network_in_ncnn_gives_the_result_of_the_cpu(emulate, package):
    package("ncnn")
    done = emulate(sys.executable, HERE / "network.py")
    assert done.returncode == 0 and float(done.stdout) < 2e-3, done.stderr
    assert int(re.search(r"(\d+) dispatches", done.stderr)[1]) > 8


def test_a_saved_launch_repeats_its_finding(emulate, tmp_path):
    done = emulate("--save", tmp_path, "--match", "barrier", *programs("racy", "barrier", "uninitialised", "event"))
    assert "6 launches saved" in done.stderr and f"saved as `{tmp_path / 'racy-1.launch'}`" in done.stderr
    for name, expected in {"racy-3": ["race"], "uninitialised-1": ["uninitialised"], "barrier-1": []}.items():
        launch = glslcoop.load_launch(tmp_path / f"{name}.launch")
        assert [each.name for each in glslcoop.sanitize(launch.spirv, **launch.arguments)] == expected


def test_our_own_vulkan_tests_pass_on_it(emulate, monkeypatch):
    monkeypatch.delenv("GLSLCOOP_REQUIRE_TOOLS", raising=False)  # some are for lavapipe alone
    files = [TESTS / "runtime" / f"test_{name}.py" for name in ("addresses", "images", "optimal_layouts")]
    # The layers do not know that VK_NV_cooperative_vector brings the 8-bit floats.
    options = ["-q", "-p", "no:cacheprovider", "-k", "not (cpu or float8 or eight_bits or sparse)"]
    done = emulate(sys.executable, "-m", "pytest", *options, *files, like="nvidia-h100", layers=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(re.search(r"(\d+) dispatches", done.stderr)[1]) > 30
