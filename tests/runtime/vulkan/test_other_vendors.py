"""What the runner asks of devices that this machine may not have, by their profiles."""

import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import glslcoop
from glslcoop import RunError
from glslcoop.devices.profile import load_profile
from glslcoop.runtime.host.specialized import Settings, Specialized, lowered_for
from support.paths import ROOT

GEMM = glslcoop.compile_file(ROOT / "examples/gemm.comp")


@pytest.fixture
def request_for(vulkan_device):
    """The subgroup size that the runner asks for; 0 for none."""
    from glslcoop.runtime.vulkan.pipeline import subgroups_for

    def ask(name, shader, **settings):
        profile = load_profile(name)
        device = SimpleNamespace(profile=profile, limit=profile.limit)
        return subgroups_for(device, Specialized(shader, Settings(**settings)))[0]

    return ask


@pytest.mark.parametrize(
    ("name", "invocations", "size"), [("amd-rdna3", 32, 32), ("amd-rdna3", 64, 0), ("intel-xe2", 16, 16)]
)
def test_a_subgroup_that_fits_is_asked_for(request_for, name, invocations, size):
    assert request_for(name, GEMM, spec={"local_size_x": invocations}) == size


def test_where_none_fits_the_default_is_named(request_for):
    with pytest.raises(RunError, match="`local_size_x` is 16 and a subgroup on .* has 64"):
        request_for("amd-rdna3", GEMM, spec={"local_size_x": 16})


def test_a_device_that_cannot_be_asked_gets_spirv_that_keeps_its_own_size(request_for, moltenvk):
    lowered = lowered_for(load_profile(moltenvk), GEMM, Settings())
    assert (lowered.reflection.spirv_version, lowered.reflection.required_subgroup_size) == ((1, 5), 32)
    assert request_for(moltenvk, lowered) == 0
    with pytest.raises(RunError, match="does not let a kernel choose its subgroup size; it has subgroups of 32"):
        request_for(moltenvk, GEMM, subgroup_size=16)


@pytest.fixture
def moltenvk(tmp_path):
    """A profile with its subgroups: from 4 to 32, of which none can be required."""
    profile = load_profile("apple-m1")
    limits = {**profile.limits, "requiredSubgroupSizeStages": 0}
    path = tmp_path / "moltenvk.json"
    profile.replace(min_subgroup_size=4, max_subgroup_size=32, subgroup_size=32, limits=limits).save(path)
    return path


HIDDEN = """
import sys, importlib.util, types

# As on a system that does not find the loader by its name.
folder = importlib.util.find_spec("vulkan").submodule_search_locations[0]
declarations = sys.modules["vulkan._vulkancache"] = types.ModuleType("declarations")
exec(open(folder + "/_vulkancache.py").read(), vars(declarations))


class ByPathOnly:
    def __init__(self, ffi):
        self.ffi = ffi

    def __getattr__(self, name):
        return getattr(self.ffi, name)

    def dlopen(self, name):
        return self.ffi.dlopen(name if "/" in name else "/nowhere")


declarations.ffi = ByPathOnly(declarations.ffi)
import glslcoop

print(glslcoop.list_devices()[0].name)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it finds the loader's path in /proc")
def test_the_loader_is_found_under_homebrews_prefix(vulkan_device, tmp_path):
    loader = next(each for each in Path("/proc/self/maps").read_text().split() if "/libvulkan.so" in each)
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/libvulkan.so.1").symlink_to(loader)
    environment = os.environ | {"HOMEBREW_PREFIX": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", HIDDEN], env=environment, capture_output=True, text=True)
    assert vulkan_device in done.stdout, done.stderr
