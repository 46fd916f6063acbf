"""A few of the programs of tools/compare_images.py."""

import pytest
from compare_images import differences

import glslcoop
from glslcoop.runtime.executor.images import sampling

SEEDS = range(12)


@pytest.fixture
def devices(lavapipe):
    with glslcoop.open_device(lavapipe) as real, glslcoop.open_device("cpu") as cpu:
        yield real, cpu


@pytest.mark.parametrize("seed", SEEDS)
def test_the_executor_agrees_with_lavapipe(devices, seed):
    assert differences(seed, *devices) == []


def test_a_wrong_address_mode_is_noticed(devices, monkeypatch):
    monkeypatch.setitem(sampling.WRAPS, "mirrored_repeat", sampling.WRAPS["repeat"])
    assert any(differences(seed, *devices) for seed in SEEDS)
