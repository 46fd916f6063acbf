"""Under `VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation`, a misuse of Vulkan must fail the test that commits it."""

import os
import shutil
import subprocess
import sys

import pytest

from support.paths import TESTS

MISUSE = """
import glslcoop

def test_misuse():
    from glslcoop.runtime.vulkan.api import vk

    with glslcoop.open_device("vulkan") as device:
        buffer = device.zeros(4)._storage.region.buffer
        vk.lib.vkCmdFillBuffer(device._backend.stream.next(), buffer.handle, 2, 4, 0)  # misaligned
"""


def test_an_error_of_the_layers_fails_its_test(vulkan_device, tmp_path):
    """The loader drops a layer that it cannot load without a word, and then every test would pass."""
    if "validation" not in os.environ.get("VK_INSTANCE_LAYERS", ""):
        pytest.skip("the validation layers are not enabled")
    shutil.copy(TESTS / "conftest.py", tmp_path)
    (tmp_path / "test_misuse.py").write_text(MISUSE)
    done = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, capture_output=True, text=True)
    assert "1 failed" in done.stdout and "VUID-vkCmdFillBuffer-dstOffset" in done.stdout
