"""What drivers say of a kernel. The figures are those that real drivers gave."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

import glslcoop
from glslcoop import FindingWarning, Statistics
from glslcoop.cli.main import main
from glslcoop.runtime.cpu import CpuExecutable

SOURCE = """#version 450
layout(constant_id = 0) const uint N = 1;
layout(binding = 0) buffer Data { uint data[]; };
void main() { data[0] = min(N, 1); }
"""
RADV = {"VGPRs": 256, "Spilled SGPRs": 3, "Spilled VGPRs": 550, "LDS size": 1024, "Scratch size": 114432}
NVIDIA = {"Register Count": 32, "Local Memory Size": 1 << 36, "Shared Memory Size": 1024, "Binary Size": 1280}
QUICK = {"device": "cpu", "warm_up": 0, "duration": 0}


@pytest.fixture
def spilling(monkeypatch):
    """The executor tells what RADV would, and spills unless N is 1."""

    def statistics(kernel):
        spills = kernel.shader.reflection.spec_constants[0].value > 1
        return Statistics.of(
            RADV if spills else RADV | {"Spilled VGPRs": 0, "Scratch size": 0}, {"Assembly": "s_endpgm"}
        )

    monkeypatch.setattr(CpuExecutable, "statistics", statistics)


def test_each_vendors_names_are_understood():
    assert str(Statistics.of(RADV | {"Subgroups per SIMD": 4}, {})) == (
        "256 registers, 550 spills, 114432 bytes of scratch memory, 1024 bytes of shared memory, occupancy 4"
    )
    nvidia = Statistics.of(NVIDIA, {})
    assert (nvidia.registers, nvidia.scratch_bytes, nvidia.spills, nvidia.spilled) == (32, 0, None, False)
    assert nvidia.reported == NVIDIA and Statistics.of(NVIDIA | {"Local Memory Size": (1 << 36) + 8}, {}).spilled


def test_a_device_gives_them_if_it_has_the_extension(vulkan_device):
    with glslcoop.open_device(vulkan_device) as device, glslcoop.open_device("cpu") as cpu:
        tells = "VK_KHR_pipeline_executable_properties" in device.profile.extensions
        assert (device.kernel(glslcoop.compile(SOURCE)).statistics is not None) == tells
        assert cpu.kernel(glslcoop.compile(SOURCE)).statistics is None


def test_bench_warns_of_a_spill(spilling):
    shader, buffers = glslcoop.compile(SOURCE), {0: np.zeros(1, np.uint32)}
    with pytest.warns(FindingWarning, match="in memory, not in registers: 256 registers, 550 spills") as caught:
        assert not glslcoop.bench(shader, buffers, **QUICK).statistics.spilled
        timing = glslcoop.bench(shader, buffers, spec={"N": 2}, **QUICK)
    assert len(caught) == 1 and json.loads(json.dumps(timing.to_dict()))["statistics"]["spills"] == 550


def test_tune_has_a_column_for_each(spilling):
    tuning = glslcoop.tune(SOURCE, {0: np.zeros(1, np.uint32)}, spec={"N": [1, 2]}, **QUICK)
    head, *rows, _ = (line.split() for line in str(tuning).splitlines())
    assert head[-4:] == ["registers", "spills", "scratch", "shared"]
    assert sorted(row[-3] for row in rows) == ["0", "550"]


def test_the_command_prints_them_and_writes_the_code(spilling, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "k.comp").write_text(SOURCE)
    np.save("data.npy", np.zeros(1, np.uint32))
    line = "bench k.comp -b 0=data.npy --spec N=2 --device cpu --warm-up 0 --duration 0 --code"
    result = CliRunner().invoke(main, [*line.split(), "k.s"])
    assert result.exit_code == 0 and "256 registers" in result.stdout and "s_endpgm" in (tmp_path / "k.s").read_text()
    assert "would overwrite" in CliRunner().invoke(main, [*line.split(), "k.comp"]).output
