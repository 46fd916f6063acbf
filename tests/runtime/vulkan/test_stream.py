"""Batches of commands: how much one submission holds, which queue gets it, and Ctrl-C."""

import sys

import numpy as np
import pytest

import glslcoop

COUNT = glslcoop.compile("""#version 450
layout(binding = 0) buffer Data { uint data[]; };
layout(push_constant) uniform Push { uint step; };
void main() { data[0] += step; }
""")


@pytest.fixture
def device(vulkan_device):
    with glslcoop.open_device("vulkan") as opened:
        yield opened


@pytest.fixture
def batches(device, monkeypatch):
    """The steps of each finished batch. A dispatch seems to take as many milliseconds as its step."""
    from glslcoop.runtime.vulkan import pacing, stream

    def learn(dispatches, seconds):
        found.append([int.from_bytes(each[3], "little") for each in dispatches])
        pacing.learn(dispatches, sum(found[-1]) / 1000)

    found = []
    monkeypatch.setattr(stream, "learn", learn)
    monkeypatch.setattr(stream, "BATCH_SECONDS", 1e9)
    return found


def queue(device, steps):
    data, kernel = device.zeros(1, np.uint32), device.kernel(COUNT)
    for step in steps:
        kernel({0: data}, push={"step": step})
    assert data.numpy()[0] == sum(steps)


def test_slow_dispatches_are_submitted_one_by_one(device, batches):
    queue(device, [500] * 40)
    assert batches == [[500]] * 40


def test_a_batch_is_bounded_by_time(device, batches):
    queue(device, [3] * 200)
    assert max(map(len, batches)) == 7


def test_quick_dispatches_share_a_submission(device, batches):
    queue(device, [0] * 1000)
    assert max(map(len, batches)) == 256


def test_a_quick_kernel_is_not_trusted_with_other_push_constants(device, batches):
    queue(device, [0] * 100 + [500] * 100)
    assert max(batch.count(500) for batch in batches) <= 8 and batches[-1] == [500]


def test_a_queue_that_only_computes_is_preferred_if_it_has_timestamps(vulkan_device):
    from glslcoop.runtime.vulkan.device import choose_families

    everything, copies, computes = 0x7, 0x4, 0x6
    assert choose_families([(everything, 64), (copies, 64), (computes, 64)]) == (2, 0)
    assert choose_families([(everything, 64), (computes, 0)]) == (0, 0)
    assert choose_families([(computes, 0)]) == (0, None)


def test_an_interrupt_at_any_line_of_the_stream_loses_nothing_and_hangs_nothing(device):
    from glslcoop.runtime.vulkan import stream

    def trace(frame, event, argument):
        nonlocal remaining
        if frame.f_code.co_filename != stream.__file__:
            return None
        remaining -= 1
        if remaining == 0:
            raise KeyboardInterrupt
        return trace

    data, kernel, previous = device.zeros(1, np.uint32), device.kernel(COUNT), sys.gettrace()
    for rounds in range(1, 1000):
        kernel({0: data}, push={"step": 1})
        remaining = rounds
        sys.settrace(trace)
        try:
            data.numpy()
            break
        except KeyboardInterrupt:
            pass
        finally:
            sys.settrace(previous)
        assert data.numpy()[0] == rounds
    assert 50 < rounds < 999
