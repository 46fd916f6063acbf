"""Devices, arrays and kernels that live between calls: the same on the executor and on Vulkan."""

import copy
import functools
import gc
import struct
import warnings
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest

import glslcoop
from glslcoop import RunError

HEAD = """#version 450
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 4) in;
#define I gl_GlobalInvocationID.x
"""
STEP = """
layout(constant_id = 0) const uint FACTOR = 3;
layout(binding = 0) buffer Data { uint data[]; };
layout(push_constant) uniform Push { uint n; };
void main() { data[I] = data[I] * FACTOR + n; }
"""
COPY = """
layout(binding = 0) readonly buffer In { uint source[]; };
layout(binding = 1) writeonly buffer Out { uint sink[]; };
void main() { sink[I] = source[I]; }
"""
REFERENCES = """
layout(buffer_reference) buffer Words { uint v[4]; };
layout(binding = 0) uniform Table { uint64_t raw; uint bias; };
layout(push_constant) uniform Push { Words source; Words sink; };
void main() { sink.v[I] = source.v[I] + Words(raw).v[I] + bias; }
"""
SCALARS = """
layout(binding = 0) buffer Out { float o[6]; };
layout(push_constant) uniform Push { int8_t a; float16_t b; double c; bool d; uint16_t e;
                                     layout(offset = 32) float f; };
void main() { if (I == 0) o = float[](a, b, float(c), float(d), e, f); }
"""
RACE = "layout(binding = 0) buffer Data { uint data[]; }; void main() { data[0] = I; }"


@functools.cache
def build(body):
    return glslcoop.compile(HEAD + body)


@pytest.fixture(params=["cpu", "vulkan"])
def name(request):
    return "cpu" if request.param == "cpu" else request.getfixturevalue("vulkan_device")


@pytest.fixture
def device(name):
    with glslcoop.open_device(name) as opened:
        yield opened


def words(*values):
    return np.array(values, np.uint32)


class Tensor:
    """Another library's array."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __array__(self, dtype=None, copy=None):
        return self.array

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def test_calls_run_in_order(device):
    data, kernel = device.array(words(1, 2, 3, 4)), device.kernel(build(STEP), spec={"FACTOR": 5})
    expected = words(1, 2, 3, 4)
    for n in range(1100 if device.profile else 20):  # more than all command buffers hold
        kernel({"data": data}, push={"n": n})
        expected = expected * np.uint32(5) + np.uint32(n)
    device.wait()
    assert data.numpy().tolist() == expected.tolist()


def test_kernels_and_writes_take_turns(device):
    step, move = device.kernel(build(STEP)), device.kernel(build(COPY))
    data, sinks = device.zeros(8, np.uint32), [device.zeros(8, np.uint32) for _ in range(3)]
    for _ in range(2):  # the second time, the calls are remembered
        for index, sink in enumerate(sinks):
            data.write(np.full(8, index, np.uint32))
            step({0: data}, groups=1 + index % 2, push={"n": 1})
            move({0: data, 1: sink}, groups=[2])
        assert [sink.numpy().tolist() for sink in sinks] == [[1] * 4 + [0] * 4, [4] * 8, [7] * 4 + [2] * 4]


@pytest.mark.parametrize("shape", [(), (0,), (3, 5), (70_001,), (17 << 20,)], ids=str)
def test_an_array_keeps_its_shape_and_contents(device, shape):
    host = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    array = device.array(host)
    assert (array.shape, array.dtype, array.nbytes) == (shape, np.uint8, host.nbytes)
    assert (array.ndim, array.size) == (host.ndim, host.size) and (not shape or len(array) == len(host))
    assert array.numpy().shape == shape and np.array_equal(array, host)
    array.write(0)
    assert not array.numpy().any()


def test_an_array_is_made_of_anything_like_one(device):
    source = np.arange(6, dtype=np.float32).reshape(2, 3)
    for given in source.T, Tensor(source.T), source.T.tolist(), source.T.astype(ml_dtypes.bfloat16):
        assert device.array(given, np.float32).numpy().tolist() == source.T.tolist()
    array = device.array(source)
    source[:] = 9  # it is a copy
    assert array.numpy()[0, 0] == 0
    for given in Tensor(source), 9, [[9] * 3] * 2:
        array.write(0)
        array.write(given)
        assert (array.numpy() == 9).all()


def test_new_memory_is_cleared(device):
    device.array(np.full(99, 7, np.uint8)).close()
    assert not device.zeros(99, np.uint8).numpy().any()


def test_resident_arrays_stand_for_buffer_references(device):
    kernel, arrays = device.kernel(build(REFERENCES)), [device.array(words(n, n, n, n)) for n in (1, 20, 0, 0)]
    for index in 2, 3:
        kernel({0: {"raw": arrays[1], "bias": 300}}, push={"source": arrays[index - 1], "sink": arrays[index]})
    assert [each.numpy()[3] for each in arrays] == [1, 20, 340, 660]


def test_host_arrays_may_be_mixed_in(device):
    sink, resident = words(0, 0, 0, 0), device.array(words(1, 2, 3, 4))
    device.kernel(build(COPY))({0: resident, 1: Tensor(sink)})
    assert sink.tolist() == [1, 2, 3, 4]


def test_push_constants_are_packed_alike_on_the_first_call_and_later(device):
    kernel, out = device.kernel(build(SCALARS)), device.zeros(6)
    values = {"a": -3, "b": 0.5, "c": 7, "d": True, "e": np.uint16(9), "f": np.float32(1.5)}
    raw = struct.pack("<bxe4xdIH10xf", *values.values())
    for push in values, values, values | {"a": -3.0}, raw, raw + b"more":
        out.write(0)
        kernel({0: out}, push=push)
        assert out.numpy().tolist() == [-3, 0.5, 7, 1, 9, 1.5]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"push": {"n": -1}}, "cannot hold -1"),
        ({"push": {"n": 1.5}}, "cannot hold 1.5"),
        ({"push": {"n": 1, "m": 2}}, "no member `m`"),
        ({"push": {"m": 2}}, "no member `m`"),
        ({"push": None}, "no value is given for `n`"),
        ({"push": b"1"}, "`push` is too short"),
        ({"groups": -1}, "`groups` must be"),
        ({"groups": 1.0}, "`groups` must be"),
        ({"buffers": {}}, "no array is given"),
        ({"buffers": [1]}, "must be a dict"),
    ],
)
def test_a_remembered_call_still_refuses_wrong_arguments(device, change, message):
    kernel, good = device.kernel(build(STEP)), {"buffers": {0: device.zeros(4, np.uint32)}, "push": {"n": 1}}
    kernel(**good)
    kernel(**good)
    with pytest.raises(RunError, match=message):
        kernel(**good | change)
    assert good["buffers"][0].numpy().tolist() == [4] * 4


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda d: d.kernel(build(STEP))({0: d.zeros(3, np.uint8)}, push={"n": 1}), "is too short: it has 3 bytes"),
        (lambda d: d.zeros(4).write(np.zeros(5, np.float32)), r"cannot write float32 of shape \(5,\) to .* \(4,\)"),
        (lambda d: d.zeros(4).write(np.zeros(4)), "cannot write float64"),
        (lambda d: d.zeros(4, np.uint8).write(1.5), "uint8 cannot hold these numbers"),
        (lambda d: d.zeros(-1), "`shape` must be"),
        (lambda d: d.array(["text"]), "must hold numbers"),
        (lambda d: d.array([[1], [1, 2]]), "cannot make an array of this `list`"),
        (lambda d: d.array(np.zeros(1, ">u4")), "byte order"),
        (lambda d: d.array(Tensor(np.zeros(1, ">u4"))), "cannot take the array, a `Tensor`, through DLPack"),
        (lambda d: d.zeros(1 << 60, np.uint8), "out of memory"),
    ],
    ids=range(10),
)
def test_a_wrong_array_is_named(device, action, message):
    with pytest.raises(RunError, match=message):
        action(device)


def test_an_array_of_another_device_is_refused(device, name):
    kernel = device.kernel(build(STEP))
    for other in {"cpu", name}:
        with glslcoop.open_device(other) as second:
            with pytest.raises(RunError, match=r"binding 0 \(`Data`\) belongs to another device"):
                kernel({0: second.zeros(4, np.uint32)}, push={"n": 1})
    with pytest.raises(RunError, match="belongs to another device"):
        glslcoop.run(build(STEP), {0: device.zeros(4, np.uint32)}, push={"n": 1}, device=name)


def test_run_takes_an_open_device_and_leaves_it_open(device):
    data = device.zeros(4, np.uint32)
    assert glslcoop.run(build(STEP), {0: data}, push={"n": 7}, device=device).device == device.name
    assert data.numpy().tolist() == [7] * 4


def test_what_is_closed_says_so(device):
    kernel, data, other = device.kernel(build(STEP)), device.zeros(4, np.uint32), device.zeros(4, np.uint32)
    for array in data, other:
        kernel({0: array}, push={"n": 1})
    data.close()
    data.close()
    for action in data.numpy, lambda: data.write(1), lambda: kernel({0: data}, push={"n": 1}):
        with pytest.raises(RunError, match="the array .*is closed"):
            action()
    closed = device.kernel(build(STEP))
    closed({0: other}, push={"n": 1})
    closed.close()
    with pytest.raises(RunError, match="the kernel is closed"):
        closed({0: other}, push={"n": 1})
    assert other.numpy().tolist() == [4] * 4

    device.close()
    actions = [other.numpy, device.wait, lambda: kernel({0: other}, push={"n": 1}), lambda: device.zeros(1)]
    for action in *actions, lambda: device.kernel(build(STEP)), lambda: device.to_optimal([[1.0]]):
        with pytest.raises(RunError, match="the device .* is closed"):
            action()
    other.close()
    kernel.close()


@pytest.mark.parametrize("size", [4, 1 << 18])
def test_queued_work_outlives_its_arrays_and_kernel(device, size):
    sinks = [device.zeros(4, np.uint32) for _ in range(6)]
    for n, sink in enumerate(sinks):
        device.kernel(build(COPY))({0: device.array(np.full(size, n, np.uint32)), 1: sink})
    assert [sink.numpy()[3] for sink in sinks] == list(range(6))


def test_an_array_outlives_the_name_of_its_device(name):
    array = glslcoop.open_device(name).array(words(1, 2))
    gc.collect()
    assert array.numpy().tolist() == [1, 2]
    with pytest.raises(TypeError, match="cannot be copied"):
        copy.copy(array)


def test_threads_share_an_open_device(device):
    def count(n):
        data = device.zeros(4, np.uint32)
        for _ in range(10):
            kernel({0: data}, push={"n": n})
        return data.numpy()[0]

    kernel = device.kernel(build(STEP), spec={"FACTOR": 1})
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(count, range(8))) == list(range(0, 80, 10))


def test_findings_are_warnings_at_the_callers_line():
    data = words(9)
    with pytest.warns(UserWarning, match="race") as caught:
        result = glslcoop.run(build(RACE), {0: data})
        with glslcoop.open_device() as device:
            kernel, resident = device.kernel(build(RACE)), device.array(data)
            kernel({0: resident})
            kernel({0: resident})
    assert [each.name for each in result.findings] == ["race"] and data[0] < 4
    assert [each.filename for each in caught] == [__file__] * 3
    assert caught[0].message.finding == result.findings[0]


def test_checks_can_be_strict_or_off():
    data = words(9)
    with pytest.raises(RunError) as error:
        glslcoop.run(build(RACE), {0: data}, strict=True)
    assert error.value.kind == "race" and data[0] == 9
    with warnings.catch_warnings(action="error"):
        assert glslcoop.run(build(RACE), {0: data}, checks=False).findings == []
    assert data[0] < 4


def test_a_wrong_dtype_is_refused_on_every_device(device):
    shader = build("layout(binding = 0) buffer Data { float16_t data[]; }; void main() { data[I] = 1.0hf; }")
    data, resident = np.zeros(4, np.float32), device.array([0, 0], np.int64)
    with pytest.raises(RunError, match="holds float32, but the shader reads `float16_t`; convert it") as error:
        glslcoop.run(shader, {0: data}, device=device)
    with pytest.raises(RunError, match="holds int64"):
        device.kernel(shader)({0: resident})
    assert error.value.kind == "dtype" and not data.any() and not resident.numpy().any()


def test_other_stages_are_refused_by_name(device):
    with pytest.raises(RunError, match="only compute shaders can run, and this is a fragment shader"):
        device.kernel(glslcoop.compile("#version 450\nvoid main() {}", filename="a.frag"))


def test_a_device_that_is_made_by_its_name_says_how_to_open_one():
    with pytest.raises(RunError, match=r"open_device\('vulkan'\)"):
        glslcoop.Device("vulkan")
