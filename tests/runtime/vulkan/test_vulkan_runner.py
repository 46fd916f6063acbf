"""The runner's use of Vulkan: what it enables, what it frees, and what it does when the driver fails."""

import os
import signal
from collections import Counter

import numpy as np
import pytest

import glslcoop
from glslcoop import RunError
from glslcoop.devices.profile import load_profile
from glslcoop.devices.structures import flatten
from glslcoop.spec.vulkan import CAPABILITIES

COUNT = glslcoop.compile("""#version 450
layout(binding = 0) buffer Data { uint data[]; };
void main() { atomicAdd(data[0], 1); }
""")
MATRIX = """#version 450
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
layout(local_size_x = 64) in;
layout(constant_id = 0) const uint M = 16;
layout(constant_id = 1) const uint N = 16;
layout(binding = 0) buffer Data { float data[]; };
void main() {
    if (gl_WorkGroupID.x == 0) return;
    coopMatStore(coopmat<float, SCOPE, M, N, gl_MatrixUseAccumulator>(1.0), data, 0, N, 0);
}
"""
KINDS = "Buffer ShaderModule PipelineLayout DescriptorSetLayout DescriptorPool CommandPool QueryPool Fence".split()
LIFETIMES = {f"vkCreate{kind}": f"vkDestroy{kind}" for kind in KINDS}
LIFETIMES |= {"vkAllocateMemory": "vkFreeMemory", "vkCreateComputePipelines": "vkDestroyPipeline"}


@pytest.fixture
def vk(vulkan_device):
    from glslcoop.runtime.vulkan.api import vk

    return vk


@pytest.fixture
def device(vulkan_device):
    with glslcoop.open_device("vulkan") as opened:
        yield opened


@pytest.fixture
def alive(vk, monkeypatch):
    """The numbers of Vulkan's objects that were made during the test and not yet destroyed."""
    counts = Counter()

    def counted(name, kind, change):
        function = getattr(vk, name)
        monkeypatch.setattr(vk, name, lambda *given: (function(*given), counts.update({kind: change}))[0])

    for create, destroy in LIFETIMES.items():
        counted(create, create, 1)
        counted(destroy, create, -1)
    return counts


class Library:
    """The driver's functions, with some replaced."""

    def __init__(self, real, **replaced):
        self.real = real
        vars(self).update(replaced)

    def __getattr__(self, name):
        return getattr(self.real, name)


def failing(error):
    def fail(*arguments):
        raise error

    return fail


def test_a_kernel_with_more_features_leaves_arrays_and_plain_kernels_working(device):
    data, count = device.zeros(1024, np.uint32), device.kernel(COUNT)
    count({0: data})
    shape = next((each for each in device.profile.matrix_combinations if each.c == "f32"), None)
    if shape is None:
        pytest.skip("the device has no cooperative matrices")
    shader = glslcoop.compile(MATRIX, defines={"SCOPE": "gl_ScopeSubgroup"}, target_env="vulkan1.1")
    device.kernel(shader, spec={"M": shape.m, "N": shape.n})({0: data})
    device.kernel(COUNT)({0: data})  # an atomic at device scope, which needs a feature beside the memory model
    assert data.numpy()[0] == 2
    assert {"vulkanMemoryModel", "vulkanMemoryModelDeviceScope"} <= device._backend.device.features


def test_flexible_dimensions_need_no_matrix2_in_the_shader(device):
    if "cooperativeMatrixFlexibleDimensions" not in device.profile.features:
        pytest.skip("the device has no flexible dimensions")
    data = device.zeros((32, 48))
    shader = glslcoop.compile(MATRIX, defines={"SCOPE": "gl_ScopeSubgroup"})
    device.kernel(shader, spec={"M": 32, "N": 48})({0: data}, groups=2)
    assert "cooperativeMatrixFlexibleDimensions" in device._backend.device.features
    assert data.numpy().all()


@pytest.mark.parametrize("scope", ["gl_ScopeSubgroup", "gl_ScopeWorkgroup"])
@pytest.mark.parametrize(("target", "flags"), [("vulkan1.2", 2), ("vulkan1.3", 0)])
def test_matrices_get_full_subgroups(device, scope, target, flags):
    from glslcoop.runtime.host.specialized import Settings, Specialized
    from glslcoop.runtime.vulkan.pipeline import subgroups_for

    text = MATRIX.replace("layout(local", "#extension GL_NV_cooperative_matrix2 : require\nlayout(local")
    shader = Specialized(glslcoop.compile(text, defines={"SCOPE": scope}, target_env=target), Settings())
    assert subgroups_for(device._backend.device, shader)[1] == flags


def test_every_feature_that_a_capability_needs_is_queried(vk, monkeypatch):
    from glslcoop.runtime.vulkan import features

    def follow(physical, head):
        while head:
            head = vk.ffi.cast("VkBaseOutStructure*", head)
            linked.append(head.sType)
            head = head.pNext

    linked, ways = [], [way for ways in CAPABILITIES.values() for way in ways]
    monkeypatch.setattr(features, "lib", Library(None, vkGetPhysicalDeviceFeatures2=follow))
    chain = features.FeatureChain(None, {extension for extension, _, _ in ways})
    asked = {name for part in chain.parts for name in flatten(part)}
    assert {feature for _, _, feature in ways} - {""} <= asked
    assert len(linked) == len(set(linked)) == len(chain.parts)


def test_the_shipped_profile_of_lavapipe_has_what_a_query_gives(lavapipe):
    queried = next(each for each in glslcoop.list_devices() if each.name == lavapipe)
    shipped = load_profile("lavapipe")
    assert queried.records_all_features and shipped.records_all_features
    assert shipped.limits.keys() <= queried.limits.keys()
    assert queried.limits["cooperativeMatrixSupportedStages"] & 0x20  # compute


def test_the_loader_is_asked_for_portability_drivers(vk, monkeypatch):
    from glslcoop.runtime.vulkan import instance

    def record(info, allocator):
        return info.flags, [vk.ffi.string(info.ppEnabledExtensionNames[i]) for i in range(info.enabledExtensionCount)]

    monkeypatch.setattr(vk, "vkCreateInstance", record)
    for offered, expected in ([instance.PORTABILITY], (1, [instance.PORTABILITY.encode()])), ([], (0, [])):
        listed = [type("Extension", (), {"extensionName": name}) for name in offered]
        monkeypatch.setattr(vk, "vkEnumerateInstanceExtensionProperties", lambda layer, listed=listed: listed)
        assert instance._create_instance() == expected


def test_a_profile_chooses_its_device(vulkan_device):
    data = np.zeros(1, np.uint32)
    assert glslcoop.run(COUNT, {0: data}, device=glslcoop.list_devices()[0]).device == vulkan_device
    absent = next(each for each in map(load_profile, ("nvidia-h200", "lavapipe")) if each.name != vulkan_device)
    with pytest.raises(RunError, match="there is no device `") as error:
        glslcoop.run(COUNT, {0: data}, device=absent)
    assert len(str(error.value)) < 300


def test_a_driver_that_compiles_late_does_so_before_the_first_timestamp(vk, monkeypatch):
    from glslcoop.runtime.vulkan import calls, stream

    def logged(name):
        def call(*given):
            log.append(given[1:] if name == "vkCmdDispatch" else "time")
            getattr(vk.lib, name)(*given)

        return call

    log = []
    monkeypatch.setattr(calls, "lib", Library(vk.lib, vkCmdDispatch=logged("vkCmdDispatch")))
    monkeypatch.setattr(stream, "lib", Library(vk.lib, vkCmdWriteTimestamp=logged("vkCmdWriteTimestamp")))
    data = np.zeros(1, np.uint32)
    glslcoop.run(COUNT, {0: data}, groups=3, device="vulkan")
    assert log[log.index((0, 0, 0)) :][:4] == [(0, 0, 0), "time", (3, 1, 1), "time"] and data[0] == 3


def test_a_result_that_the_package_does_not_know_is_named(vk, alive, monkeypatch):
    monkeypatch.setattr(vk, "vkAllocateDescriptorSets", failing(KeyError(-1000069000)))
    with pytest.raises(RunError, match="VK_ERROR_OUT_OF_POOL_MEMORY while allocating descriptors"):
        glslcoop.run(COUNT, {0: np.zeros(1, np.uint32)}, device="vulkan")
    assert alive and not any(alive.values())


def test_exhausted_memory_is_named_and_does_no_harm(vk, device, monkeypatch):
    kept = device.array([1, 2, 3])
    with monkeypatch.context() as patch:
        patch.setattr(vk, "vkAllocateMemory", failing(vk.VkErrorOutOfDeviceMemory))
        with pytest.raises(RunError, match=r"\(the device is out of memory\) while allocating 4,194,304 bytes"):
            device.zeros(1 << 20)
    assert kept.numpy().tolist() == [1, 2, 3] and not device.zeros(1 << 20).numpy().any()


def test_a_lost_device_says_so_and_can_be_opened_again(vk, alive, monkeypatch):
    from glslcoop.runtime.vulkan import stream

    host = np.zeros(1, np.uint32)
    with glslcoop.open_device("vulkan") as device:
        data, kernel = device.array(host), device.kernel(COUNT)
        kernel({0: data})
        device.wait()
        with monkeypatch.context() as patch:
            patch.setattr(stream, "lib", Library(vk.lib, vkWaitForFences=lambda *given: vk.VK_ERROR_DEVICE_LOST))
            with pytest.raises(RunError, match=r"VK_ERROR_DEVICE_LOST \(the device was lost"):
                kernel({0: host})
        assert host[0] == 0
        for action in data.numpy, device.wait, lambda: kernel({0: data}), lambda: device.zeros(1):
            with pytest.raises(RunError, match="was lost, and its arrays and kernels with it; open it again"):
                action()
        glslcoop.run(COUNT, {0: host}, device="vulkan")
    assert host[0] == 1 and not any(alive.values())


def test_an_interrupted_wait_loses_nothing(vk, device, monkeypatch):
    from glslcoop.runtime.vulkan import stream

    data, kernel = device.zeros(1, np.uint32), device.kernel(COUNT)
    kernel({0: data})
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(stream, "lib", Library(vk.lib, vkWaitForFences=failing(KeyboardInterrupt)))
        device.wait()
    kernel({0: data})
    assert data.numpy()[0] == 2


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_is_refused_its_parents_device(device):
    data = device.zeros(1)
    if not (child := os.fork()):
        try:
            signal.alarm(20)
            data.numpy()
        except RunError:
            os._exit(7)
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7 and data.numpy() == 0


def test_long_use_leaves_the_number_of_objects_flat(alive):
    def use(rounds):
        for index in range(rounds):
            data = device.zeros(1 << index % 20, np.uint32)
            for _ in range(4):
                kernel({0: data})
            device.wait()
        device.kernel(COUNT)({0: data})
        del data
        device.wait()
        return dict(alive)

    with glslcoop.open_device("vulkan") as device:
        kernel = device.kernel(COUNT)
        early, late = use(300), use(600)
        assert early | {"vkCreateFence": 0} == late | {"vkCreateFence": 0} and late["vkCreateFence"] <= 4
    assert not any(alive.values())


def test_many_small_arrays_share_few_allocations(alive):
    with glslcoop.open_device("vulkan") as device:
        arrays = [device.array(np.full(600, index, np.uint32)) for index in range(5000)]
        assert alive["vkAllocateMemory"] == 5
        assert all((arrays[index].numpy() == index).all() for index in range(0, 5000, 499))
        arrays.clear()
        device.wait()
        assert alive["vkAllocateMemory"] == 2  # one slab, and the buffer for copies
