"""Fixtures for the outside tools. A missing one skips its tests, or fails them under GLSLCOOP_REQUIRE_TOOLS=1."""

import importlib.util
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

MISSING = "missing tool: "


def missing(reason):
    if os.environ.get("GLSLCOOP_REQUIRE_TOOLS"):
        pytest.fail(reason)
    pytest.skip(MISSING + reason)


def pytest_configure():
    """A shell starts a background job with Ctrl-C ignored, and some tests send it."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_terminal_summary(terminalreporter):
    count = sum(MISSING in str(report.longrepr) for report in terminalreporter.stats.get("skipped", []))
    if count:
        terminalreporter.write_line(f"{count} tests were skipped for want of tools that environment.yml installs.")


@pytest.fixture(scope="session")
def tool():
    return lambda name: shutil.which(name) or missing(f"{name} is not on PATH")


@pytest.fixture(scope="session")
def package():
    return lambda name: importlib.util.find_spec(name) or missing(f"the package {name} is not installed")


@pytest.fixture(scope="session")
def validate(tool):
    def check(spirv, target_env="vulkan1.3"):
        layouts = ["--scalar-block-layout", "--workgroup-scalar-block-layout"]
        command = [tool("spirv-val"), "--target-env", target_env, *layouts, "-"]
        result = subprocess.run(command, input=spirv, capture_output=True)
        assert result.returncode == 0, result.stderr.decode()

    return check


@pytest.fixture
def glslang_compile(tool, tmp_path):
    def build(source, *flags):
        if not isinstance(source, Path):
            (tmp_path / "peer.comp").write_text(source, encoding="utf-8")
            source = tmp_path / "peer.comp"
        output = tmp_path / "peer.spv"
        command = [tool("glslang"), "--target-env", "vulkan1.3", *flags, source, "-o", output]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout
        return output.read_bytes()

    return build


@pytest.fixture(scope="session")
def vulkan_device():
    import glslcoop

    try:
        return glslcoop.list_devices()[0].name
    except glslcoop.RunError as error:
        return missing(f"no Vulkan device: {error}")


@pytest.fixture(scope="session")
def lavapipe(vulkan_device):
    """For kernels written for its 8×8 matrices and subgroups of 8."""
    import glslcoop

    names = [device.name for device in glslcoop.list_devices() if "llvmpipe" in device.name]
    return names[0] if names else missing("lavapipe is not among the Vulkan devices")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """Vulkan's validation layers print their errors and let the program go on. Here the test fails."""
    report = yield
    printed = "".join(text for title, text in report.sections if title == f"Captured stdout {call.when}")
    if report.passed and "Validation Error" in printed:
        report.outcome, report.longrepr = "failed", "Vulkan's validation layers reported an error"
    return report
