"""Memory as real hosts use it: parts of resident arrays, addresses in buffers, and PyTorch's narrow floats."""

import sys
import types

import ml_dtypes
import numpy as np
import pytest

import glslcoop
from glslcoop import FindingWarning, RunError

HEAD = """#version 450
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_debug_printf : require
layout(local_size_x = 4) in;
#define I gl_LocalInvocationIndex
layout(buffer_reference) buffer Words { uint v[4]; };
"""
TABLE = "layout(binding = 0) buffer Table { Words rows[]; }; void main() { rows[gl_WorkGroupID.x].v[I] += I; }"
ADD = "layout(binding = 0) buffer Data { uint data[]; }; void main() { data[I] += data.length(); }"


@pytest.fixture(params=["cpu", "vulkan"])
def device(request):
    with glslcoop.open_device("cpu" if request.param == "cpu" else request.getfixturevalue("vulkan_device")) as opened:
        yield opened


def build(text):
    return glslcoop.compile(HEAD + text)


def test_a_slice_shares_its_arrays_memory(device):
    whole, add = device.zeros((3, 128), np.uint32), device.kernel(build(ADD))
    for _ in range(2):
        add({0: whole[1]})
        add({0: whole[2, 64:]})
    whole.view(np.uint8)[0, 1:3].write([1, 2])
    whole.reshape(-1)[-1].write(9)
    expected = np.zeros((3, 128), np.uint32)
    expected[1, :4], expected[2, 64:68], expected[0, 0], expected[2, -1] = 256, 128, 0x20100, 9
    np.testing.assert_array_equal(whole.numpy(), expected)
    whole.view(np.uint8)[0, 1].write(0)
    assert whole[0, :2].numpy().tolist() == [0x20000, 0] and whole[1:][1:].shape == (1, 128)


def test_a_slice_keeps_its_array_alive_and_closes_with_it(device):
    assert device.array([1, 2, 3], np.uint32)[1:].numpy().tolist() == [2, 3]
    whole, add = device.zeros(128, np.uint32), device.kernel(build(ADD))
    part = whole[64:]
    whole[:64].close()
    add({0: part})
    whole.close()
    with pytest.raises(RunError, match="is closed"):
        add({0: part})


@pytest.mark.parametrize("index", [np.s_[::2], np.s_[:, 1], np.s_[::-1], [0, 1], None])
def test_a_part_must_lie_in_one_piece(index):
    with glslcoop.open_device() as device, pytest.raises(RunError, match="one piece|whole numbers and slices"):
        device.zeros((4, 4))[index]


def test_a_device_needs_an_aligned_slice(vulkan_device):
    with glslcoop.open_device(vulkan_device) as device, pytest.raises(RunError, match="begins 1 bytes into another"):
        device.kernel(build(ADD))({0: device.zeros(64, np.uint8)[1:]})


def test_addresses_can_be_stored_in_a_buffer(device):
    rows, other = device.zeros((3, 4), np.uint32), device.zeros(4, np.uint32)
    table = device.array([rows[2].address, other.address, rows.address], np.uint64)
    kernel = device.kernel(build(TABLE))
    for _ in range(2):
        kernel({0: table}, groups=3)
    assert rows.numpy().tolist() == [[0, 2, 4, 6], [0] * 4, [0, 2, 4, 6]] and other.numpy().tolist() == [0, 2, 4, 6]


def test_the_address_of_a_closed_array_is_out_of_bounds():
    with glslcoop.open_device() as device:
        table = np.uint64([device.zeros(4, np.uint32).address])
        with pytest.raises(RunError, match="is in no array"):
            glslcoop.run(build(TABLE), {0: table}, device=device)


def test_a_storage_block_of_references_can_be_a_dict(device):
    host, resident = np.ones(4, np.uint32), device.zeros(4, np.uint32)
    glslcoop.run(build(TABLE), {0: {"rows": [host, resident]}}, groups=2, device=device)
    assert host.tolist() == [1, 2, 3, 4] and resident.numpy().tolist() == [0, 1, 2, 3]
    with pytest.raises(RunError, match="since the shader may write to it"):
        glslcoop.run(build(ADD), {0: {"data": [1, 2, 3, 4]}}, device=device)


def test_a_reference_to_references(device):
    shader = build("""layout(buffer_reference) readonly buffer Table { Words rows[]; };
        layout(push_constant) uniform Push { Table table; }; void main() { table.rows[1].v[I] = I; }""")
    row = np.zeros(4, np.uint32)
    glslcoop.run(shader, push={"table": {"rows": [None, row]}}, device=device)
    assert row.tolist() == [0, 1, 2, 3]


def test_printf_on_vulkan_says_that_it_prints_nothing(vulkan_device):
    with pytest.warns(FindingWarning, match="prints nothing on a Vulkan device"):
        result = glslcoop.run(build('void main() { debugPrintfEXT("%u", I); }'), device=vulkan_device)
    assert [each.name for each in result.findings] == ["printf"]


class Tensor:
    """Like PyTorch's, whose narrow floats NumPy does not take through DLPack."""

    def __init__(self, array):
        self.array, self.dtype = array, f"torch.{array.dtype.name}"

    def view(self, dtype):
        return Tensor(self.array.view(dtype))

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2])
def test_narrow_floats_of_pytorch(monkeypatch, dtype):
    monkeypatch.setitem(sys.modules, "torch", types.SimpleNamespace(int8=np.int8, int16=np.int16))
    values = np.array([1, -2, 0.5], dtype)
    with glslcoop.open_device() as device:
        copy = device.array(Tensor(values)).numpy()
    assert copy.dtype == dtype and (copy == values).all()
