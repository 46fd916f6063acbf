"""Saved launches, through the library and the commands. The emulator's tests save real ones."""

import io
import json

import numpy as np
import pytest
from click.testing import CliRunner

import glslcoop
from glslcoop.cli.main import main
from glslcoop.runtime.dispatch import prepare
from glslcoop.runtime.launch import Allocation
from glslcoop.runtime.launch.value import ALLOCATION_BITS, ALLOCATION_NUMBERS
from glslcoop.runtime.saved.writing import Snapshot

REVERSE = """#version 450
layout(local_size_x = 8) in;
layout(constant_id = 3) const float SCALE = 1;
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) writeonly buffer B { float b[]; };
layout(push_constant) uniform Push { float bias; };
shared float tile[8];
void main() {
    tile[gl_LocalInvocationIndex] = a[gl_GlobalInvocationID.x];
    barrier();
    b[gl_GlobalInvocationID.x] = tile[7 - gl_LocalInvocationIndex] * SCALE + bias;
}
"""
ADDRESS = ALLOCATION_NUMBERS[5] << ALLOCATION_BITS


def save(path, source, buffers, allocation=None, **arguments):
    launch = prepare(glslcoop.compile(source, filename="kernel.comp"), buffers, **arguments)
    launch.allocations = [] if allocation is None else [Allocation("it", ADDRESS, allocation.view(np.uint8))]
    Snapshot(launch, "kernel").write(str(path))
    return glslcoop.load_launch(path)


@pytest.fixture
def racy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mended.comp").write_text(REVERSE)
    buffers = {0: np.arange(16, dtype=np.float32), 1: np.zeros(16, np.float32)}
    return save("racy.launch", REVERSE.replace("barrier();", ""), buffers, groups=2, spec={3: 2.0}, push={"bias": 1})


def test_the_library_repeats_the_finding_and_takes_the_mended_source(racy):
    assert [each.name for each in glslcoop.sanitize(racy.spirv, **racy.arguments)] == ["race"]
    glslcoop.run(glslcoop.compile(REVERSE), strict=True, **racy.arguments)
    assert racy.arguments["buffers"][0, 1].tolist() == [2 * (index ^ 7) + 1 for index in range(16)]


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("sanitize racy.launch", 1, "kernel.comp:11"),
        ("run racy.launch --strict", 1, "races"),
        ("sanitize mended.comp --launch racy.launch", 0, ""),
        ("sanitize mended.comp --launch racy.launch --groups 3", 1, "out-of-bounds"),
        ("bench racy.launch --device cpu --duration 0 --warm-up 0", 0, "cpu"),
        ("tune mended.comp --launch racy.launch --device cpu --duration 0 --warm-up 0 -D UNUSED=1,2", 0, "UNUSED"),
        ("costs racy.launch", 0, "Counted in 2 workgroups"),
        ("watch racy.launch --at 11:tile --workgroup 1", 0, "[ 8.  9. 10."),
        ("watch mended.comp --launch racy.launch --element b[9]", 0, "invocation (9, 0, 0)"),
        ("run racy.launch --launch racy.launch", 2, "twice"),
        ("run missing.launch", 1, "cannot read `missing.launch`"),
    ],
)
def test_commands(racy, tmp_path, line, status, words):
    before = (tmp_path / "racy.launch").read_bytes()
    result = CliRunner().invoke(main, line.split())
    assert result.exit_code == status and words in result.output, result.output
    assert (tmp_path / "racy.launch").read_bytes() == before


def test_views_still_overlap_and_undefined_bytes_stay_so(tmp_path):
    memory = np.ma.MaskedArray(np.zeros(12, np.float32), np.arange(12) >= 10)
    source = REVERSE.replace("barrier();", "barrier(); if (a[gl_GlobalInvocationID.x] > 0) return;")
    launch = save(tmp_path / "a.launch", source, {0: memory[4:], 1: memory.data[:8]}, push={"bias": 0})
    assert np.shares_memory(*map(np.asarray, launch.arguments["buffers"].values()))
    assert {each.name for each in glslcoop.sanitize(launch.spirv, **launch.arguments)} == {"race", "uninitialised"}


@pytest.mark.parametrize("device", ["cpu", "vulkan"])
def test_addresses_and_textures(tmp_path, device, request):
    if device == "vulkan":
        request.getfixturevalue("vulkan_device")
    source = """#version 450
    #extension GL_EXT_buffer_reference : require
    layout(buffer_reference) buffer Numbers { float x[]; };
    layout(push_constant) uniform Push { uint unused; Numbers pushed; };
    layout(binding = 0) readonly buffer Table { Numbers stored; };
    layout(binding = 1) uniform sampler2D picture;
    layout(binding = 2) buffer Out { float sum; };
    void main() { sum = pushed.x[1] + stored.x[0] + textureLod(picture, vec2(1.5, 0.25), 0).r; }
    """
    picture = glslcoop.Texture(np.array([[100, 200], [0, 0]], np.float32), "nearest", "clamp_to_edge")
    buffers = {0: np.array([ADDRESS + 32], np.uint64), 1: picture, 2: np.zeros(1, np.float32)}
    push = {"unused": 0, "pushed": ADDRESS + 16}
    launch = save(tmp_path / "a.launch", source, buffers, np.arange(12, dtype=np.float32), push=push)
    glslcoop.run(launch.spirv, device=device, **launch.arguments | {"subgroup_size": None})
    assert launch.arguments["buffers"][0, 2][0] == 5 + 8 + 200


def rewritten(path, **changes):
    with np.load(path) as archive, io.BytesIO() as file:
        np.savez(file, **{**archive, **changes})
        return file.getvalue()


def test_a_damaged_file_is_refused_by_name(racy, tmp_path):
    good, described = (tmp_path / "racy.launch").read_bytes(), json.loads(np.load("racy.launch")["launch"].tobytes())
    newer = np.frombuffer(json.dumps(described | {"version": 2}).encode(), np.uint8)
    damaged = [
        b"",
        good[:-30],
        good[:200] + bytes(40) + good[240:],
        rewritten("racy.launch", memory0=np.zeros(3, np.uint8)),
    ]
    damaged.append(rewritten("racy.launch", memory0=np.array([print], object)))
    for data, words in [*[(each, "damaged") for each in damaged], (rewritten("racy.launch", launch=newer), "newer")]:
        (tmp_path / "bad.launch").write_bytes(data)
        with pytest.raises(glslcoop.RunError, match=f"bad.launch: .*{words}"):
            glslcoop.load_launch("bad.launch")
