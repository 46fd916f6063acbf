"""`glslcoop.run` and `glslcoop run`: what they accept and refuse, and that both back ends see the same bytes."""

import functools
import os
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from click.testing import CliRunner

import glslcoop
from glslcoop.cli.main import main

HEAD = """#version 450
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_KHR_shader_subgroup_basic : require
"""
SCALE = """
layout(local_size_x = 4) in;
layout(constant_id = 7) const uint BIAS = 0;
layout(binding = 0) readonly buffer In { uint source[]; };
layout(set = 2, binding = 1) buffer Out { uint values[]; } result;
layout(push_constant) uniform Push { uint factor; };
void main() { result.values[gl_GlobalInvocationID.x] = source[gl_GlobalInvocationID.x] * factor + BIAS; }
"""
MEMBERS = """
struct Pair { int16_t small; vec2 v; };
layout(binding = 0) buffer Out { float o[10]; };
layout(%s) uniform Given {
    bool flag; float16_t h; vec3 v; Pair pairs[2]; mat2 m; layout(row_major) mat2 r; uint64_t big; float a[2];
};
void main() {
    o = float[](float(flag), h, v.z, pairs[1].small, pairs[1].v.y, m[1][0], r[1][0], float(big >> 60), a[1], v.x);
}
"""
VALUES = {
    "flag": True,
    "h": 0.5,
    "v": np.float32([1, 2, 3]),
    "pairs": [{"small": 1, "v": (0, 0)}, {"small": -4, "v": (5, 6)}],
    "m": [[7, 8], [9, 10]],
    "r": [[11, 12], [13, 14]],
    "big": 2**64 - 1,
    "a": [16, np.int8(17)],
}
REFERENCES = """
layout(buffer_reference) readonly buffer Source { uint v[]; };
layout(buffer_reference) buffer Sink { uint v[2]; };
layout(binding = 0) uniform Table { Source sources[2]; uint64_t raw; };
layout(push_constant) uniform Push { Sink sink; };
void main() { sink.v[1] = sources[0].v[1] + sources[1].v[0] + Source(raw).v[2]; }
"""
ALIASED = """
layout(binding = 0) coherent buffer A { uint a[]; };
layout(binding = 1) coherent buffer B { uint b[]; };
layout(push_constant) uniform Push { uint at; };
void main() { a[at] = 5; b[1] = 6; }
"""
DESCRIPTOR_ARRAY = """
layout(binding = 0) buffer Parts { uint v; } parts[%s];
layout(constant_id = 0) const uint COUNT = 3;
void main() { for (uint i = 1; i < COUNT; i++) parts[0].v += parts[i].v; }
"""


@functools.cache
def build(body, **options):
    return glslcoop.compile(HEAD + body, **options)


@pytest.fixture(params=["cpu", "vulkan"])
def device(request):
    return "cpu" if request.param == "cpu" else request.getfixturevalue("vulkan_device")


def words(*values):
    return np.array(values, np.uint32)


def frozen(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize("keys", [(0, (2, 1)), ("In", "Out"), ("source", "result"), ((0, 0), "result")])
def test_buffers_go_by_number_or_name(device, keys):
    result = np.zeros((2, 4), np.uint32)
    buffers = dict(zip(keys, (frozen(np.arange(8, dtype=np.uint32)), result), strict=True))
    glslcoop.run(build(SCALE), buffers, groups=2, spec={7: 1}, push={"factor": 3}, device=device)
    assert result.ravel().tolist() == [1, 4, 7, 10, 13, 16, 19, 22]


def test_a_stripped_shader_keeps_its_names(device):
    shader, result = build(SCALE, strip=True), words(0, 0, 0, 0)
    assert b"BIAS" not in shader.spirv
    glslcoop.run(shader, {"In": words(1, 2, 3, 4), "Out": result}, spec={"BIAS": 5}, push={"factor": 2}, device=device)
    assert result.tolist() == [7, 9, 11, 13]


@pytest.mark.parametrize("push", [{0: 2}, struct.pack("<I", 2), words(2, 99)], ids=["position", "bytes", "array"])
def test_a_module_without_names_takes_positions_or_bytes(device, push):
    result = words(0, 0, 0, 0)
    glslcoop.run(build(SCALE, strip=True).spirv, {0: words(1, 2, 3, 4), (2, 1): result}, push=push, device=device)
    assert result.tolist() == [2, 4, 6, 8]


@pytest.mark.parametrize("layout", ["push_constant", "binding = 1"])
def test_a_dict_follows_the_layout_of_its_block(device, layout):
    result = np.zeros(10, np.float32)
    # Binding 1, or the push constants, are ignored by the module that lacks them.
    glslcoop.run(build(MEMBERS % layout), {0: result, 1: VALUES}, push=VALUES, device=device)
    assert result.tolist() == [1, 0.5, 3, -4, 6, 9, 13, 15, 17, 1]


def test_arrays_stand_for_buffer_references(device):
    sink, table = words(8, 8), {"sources": [frozen(words(0, 1)), words(20)], "raw": words(0, 0, 300)}
    glslcoop.run(build(REFERENCES), {"Table": table}, push={"sink": sink}, device=device)
    assert sink.tolist() == [8, 321]


@pytest.mark.parametrize("start", [0, 64])
def test_arrays_that_overlap_keep_both_writes(device, start):
    array = np.zeros(128, np.uint32)
    glslcoop.run(build(ALIASED), {0: array, 1: array[start:]}, push={"at": start}, device=device)
    assert array[start : start + 2].tolist() == [5, 6]
    assert array.sum() == 11


@pytest.mark.parametrize("size", ["3", ""])
def test_an_array_of_descriptors_takes_a_list(device, size):
    parts = [words(1), words(20), words(300)]
    glslcoop.run(build(DESCRIPTOR_ARRAY % size), {"parts": parts}, device=device)
    assert [part[0] for part in parts] == [321, 20, 300]


def test_specialization_constants_of_each_width(device):
    body = """
    layout(constant_id = 0) const int8_t A = int8_t(0);
    layout(constant_id = 1) const double B = 0;
    layout(constant_id = 2) const bool C = false;
    layout(constant_id = 3) const float16_t D = 0.0hf;
    layout(constant_id = 4) const int E = 9;
    layout(binding = 0) buffer Out { float o[5]; };
    void main() { o = float[](float(A), float(B), float(C), float(D), float(E)); }
    """
    result = np.zeros(5, np.float32)
    glslcoop.run(build(body), {0: result}, spec={"A": -3, "B": 2.5, "C": True, "D": 0.25}, device=device)
    assert result.tolist() == [-3, 2.5, 1, 0.25, 9]


def test_no_groups_do_nothing(device):
    array = words(1, 2)
    glslcoop.run(build(ALIASED), {0: array, 1: array}, groups=(1, 0), push={"at": 0}, device=device)
    assert array.tolist() == [1, 2]


GOOD = {"buffers": {0: words(1, 2, 3, 4), "Out": words(0, 0, 0, 0)}, "push": {"factor": 1}}


def with_result(array):
    return {"buffers": GOOD["buffers"] | {"Out": array}}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"buffers": {0: words(1)}}, r"no array is given for binding 1 of set 2 \(`Out`\)"),
        (with_result(frozen(words(0))), r"\(`Out`\) is read-only"),
        (with_result(words(0, 0, 0, 0)[::2]), r"\(`Out`\) is not C-contiguous"),
        (with_result(np.zeros(3, np.uint8)), r"\(`Out`\) is too short: it has 3 bytes, and needs at least 4"),
        (with_result(words(0).astype(words().dtype.newbyteorder())), "byte order"),
        (with_result([0, 0]), r"\(`Out`\) needs a NumPy array of numbers, not a `list`"),
        (with_result(np.array([None])), "not an array of objects"),
        ({"buffers": GOOD["buffers"] | {"In": words(1)}}, r"binding 0 \(`In`\) is given twice"),
        ({"buffers": {"Inn": words(1)}}, "no buffer named `Inn`; its names are `In`, `source`, `Out`, `result`"),
        ({"buffers": {1.5: words(1)}}, "a buffer's key is"),
        ({"buffers": [words(1)]}, "`buffers` must be a dict"),
        ({"push": None}, "no value is given for `factor` in the push constants"),
        ({"push": {"factr": 1}}, "no member `factr` in the push constants; there are `factor`"),
        ({"push": {"factor": -1}}, "`factor` in the push constants has type `uint`, which cannot hold -1"),
        ({"push": {"factor": 1.5}}, "cannot hold 1.5"),
        ({"push": {"factor": "1"}}, "cannot hold '1'"),
        ({"push": b"\1"}, "`push` is too short"),
        ({"spec": {"BAIS": 1}}, "no specialization constant 'BAIS'"),
        ({"groups": (1, 1, 1, 1)}, "`groups` must be"),
        ({"groups": -1}, "`groups` must be"),
        ({"groups": 1.0}, "`groups` must be"),
        ({"subgroup_size": 24}, "power of two"),
        ({"step_limit": 0}, "`step_limit` must be"),
    ],
)
def test_a_wrong_argument_is_named(change, message):
    with pytest.raises(glslcoop.RunError, match=message):
        glslcoop.run(build(SCALE), **GOOD | change)


@pytest.mark.parametrize(
    ("body", "buffers", "push", "message"),
    [
        (MEMBERS % "push_constant", {0: np.zeros(9, np.float32)}, VALUES, "has 36 bytes, and needs at least 40"),
        (MEMBERS % "push_constant", {0: np.zeros(10)}, VALUES, "holds float64, but the shader reads `float`"),
        (MEMBERS % "push_constant", {0: np.zeros(10, [("x", float)])}, VALUES, "holds float64, but the shader"),
        (MEMBERS % "push_constant", {0: np.zeros(10, complex)}, VALUES, "holds float64, but the shader"),
        (MEMBERS % "push_constant", {0: np.zeros(40, bool)}, VALUES, "holds bool, but the shader"),
        (MEMBERS % "binding = 1", {0: words(*[0] * 10), 1: VALUES | {"v": [1, 2]}}, None, "`v` in binding 1 .* of 3"),
        (MEMBERS % "binding = 1", {0: words(*[0] * 10), 1: VALUES | {"h": 1e6}}, None, "`float16_t`, which cannot"),
        (MEMBERS % "binding = 1", {0: words(*[0] * 10), 1: VALUES | {"pairs": [1, 2]}}, None, r"`pairs\[0\]` .* dict"),
        (REFERENCES, {0: {"sources": [None, None], "raw": 0}}, {"sink": words(0)}, "`sink` .* is too short"),
        (REFERENCES, {0: {"sources": [None, None], "raw": 0}}, {"sink": frozen(words(0, 0))}, "`sink` .* read-only"),
        (DESCRIPTOR_ARRAY % 3, {0: [words(0), words(0)]}, None, "needs a list of 3 arrays"),
        (
            "layout(binding = 3, r32f) uniform image2D photo; void main() { imageStore(photo, ivec2(0), vec4(1)); }",
            {},
            None,
            r"no array is given for binding 3 \(`photo`\)",
        ),
    ],
    ids=range(12),
)
def test_what_does_not_fit_its_block_is_named(body, buffers, push, message):
    with pytest.raises(glslcoop.RunError, match=message):
        glslcoop.run(build(body), buffers, push=push)


@pytest.mark.parametrize(("shader", "message"), [("gemm.comp", "compile it first"), (b"text", "not a SPIR-V module")])
def test_only_compiled_shaders_run(shader, message):
    with pytest.raises(glslcoop.RunError, match=message):
        glslcoop.run(shader)


def test_a_failed_run_leaves_the_arrays_alone():
    a, b = words(1), words(2)  # `b[1]` is out of bounds, after `a[0]` is written
    with pytest.raises(glslcoop.RunError):
        glslcoop.run(build(ALIASED), {0: a, 1: b}, push={"at": 0})
    assert (a[0], b[0]) == (1, 2)


SUBGROUP_SIZE = """
layout(local_size_x = 64) in;
layout(binding = 0) buffer B { uint n; };
void main() { if (gl_LocalInvocationIndex == 0) n = gl_SubgroupSize; }
"""


def test_subgroup_size_on_the_cpu():
    size = words(0)
    assert glslcoop.run(build(SUBGROUP_SIZE), {0: size}).seconds is None
    assert size[0] == 32
    glslcoop.run(build(SUBGROUP_SIZE), {0: size}, subgroup_size=8)
    assert size[0] == 8


def test_subgroup_size_on_a_device(vulkan_device):
    profile, size = glslcoop.list_devices()[0], words(0)
    glslcoop.run(build(SUBGROUP_SIZE), {0: size}, device="vulkan", subgroup_size=profile.max_subgroup_size)
    assert size[0] == profile.max_subgroup_size
    with pytest.raises(glslcoop.RunError, match="has subgroups of .* not of 1$"):
        glslcoop.run(build(SUBGROUP_SIZE), {0: size}, device="vulkan", subgroup_size=1)


def test_a_device_goes_by_index_or_name(vulkan_device):
    for device in ("vulkan", 0, "0", "vulkan:0", vulkan_device, f"vulkan:{vulkan_device[1:6].upper()}"):
        result = glslcoop.run(build("void main() {}"), device=device)
        assert result.device == vulkan_device
        assert result.seconds >= 0
    for device in (99, "abacus", "", None):
        with pytest.raises(
            glslcoop.RunError, match=f"there is no device `{device}`: give `cpu`, `vulkan`, or one of 0"
        ):
            glslcoop.run(build("void main() {}"), device=device)


def test_a_devices_limits_are_checked_first(vulkan_device):
    body = "shared uint s[1 << 20]; layout(binding = 0) buffer B { uint n; }; void main() { s[n] = 1; n = s[1]; }"
    with pytest.raises(glslcoop.RunError, match="(?s)cannot run on .*shared memory"):
        glslcoop.run(build(body), {0: words(0)}, device="vulkan")
    with pytest.raises(glslcoop.RunError, match="allows at most"):
        glslcoop.run(build("void main() {}"), groups=(1, 1, 2**32 - 1), device="vulkan")


def test_an_unaligned_overlap_is_copied_if_only_read_and_else_refused(vulkan_device):
    body = "layout(binding = 0) readonly buffer A { uint v; } a[3]; layout(binding = 1) buffer B { uint b; };"
    array, total = words(1, 20, 300), words(0)
    shader = build(body + "void main() { b = a[0].v + a[1].v + a[2].v; }")
    glslcoop.run(shader, {0: [array, array[1:], array[2:]], 1: total}, device="vulkan")
    assert total[0] == 321
    with pytest.raises(glslcoop.RunError, match=r"binding 1 \(`B`\) begins 1 bytes into the array of binding 0"):
        glslcoop.run(build(ALIASED), {0: array, 1: array.view(np.uint8)[1:]}, push={"at": 0}, device="vulkan")


def test_threads_share_a_device(vulkan_device):
    def scaled(factor):
        result = words(0, 0, 0, 0)
        glslcoop.run(shader, {0: words(1, 1, 1, 1), "Out": result}, push={"factor": factor}, device="vulkan")
        return result[3]

    shader = build(SCALE).spirv
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(scaled, range(12))) == list(range(12))


def test_a_queried_profile_survives_its_file(vulkan_device, tmp_path):
    from glslcoop.devices.profile import load_profile

    profile = glslcoop.list_devices()[0]
    assert profile.min_subgroup_size <= profile.subgroup_size <= profile.max_subgroup_size
    assert {"maintenance4", "vulkanMemoryModel", "bufferDeviceAddress"} <= profile.features  # Vulkan 1.3 demands them
    profile.save(tmp_path / "device.json")
    assert load_profile(tmp_path / "device.json") == profile


def last_error(code, **environment):
    script = f"import sys, glslcoop; {code}; glslcoop.list_devices()"
    done = subprocess.run([sys.executable, "-c", script], env=os.environ | environment, capture_output=True, text=True)
    return done.stderr.splitlines()[-1]


def test_a_missing_package_is_named():
    assert "RunError: running on Vulkan needs the `vulkan` package" in last_error("sys.modules['vulkan'] = None")


def test_a_missing_driver_is_named(vulkan_device, tmp_path):
    assert "RunError: no Vulkan driver is installed" in last_error("pass", VK_DRIVER_FILES=str(tmp_path / "none.json"))


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def invoke(body, *arguments, **arrays):
        (tmp_path / "k.comp").write_text(HEAD + body)
        for name, array in arrays.items():
            np.save(name, array)
        return CliRunner().invoke(main, ["run", "k.comp", *arguments])

    return invoke


TWO_BUFFERS = """layout(binding = 0) buffer A { uint a[]; };
layout(binding = 1) buffer B { uint b[]; };
void main() { a[0] = 1; b[0] = 1; }"""


def test_command_keeps_the_other_arrays_of_a_file(command):
    with open("a.npy", "wb") as stream:
        np.save(stream, np.zeros(1, np.uint32))
        np.save(stream, np.arange(3))
    assert command(TWO_BUFFERS, "-b0=a.npy", "-b1=a.npy").exit_code == 0
    with open("a.npy", "rb") as stream:
        assert [np.load(stream).tolist(), np.load(stream).tolist()] == [[1], [0, 1, 2]]


def test_command_writes_all_files_or_none(command):
    resource = pytest.importorskip("resource")
    np.save("b.npy", np.zeros(1 << 22, np.uint32))
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 23, before[1]))  # stands in for a full disk
    try:
        result = command(TWO_BUFFERS, "-b0=a.npy", "-b1=b.npy", a=np.zeros(1, np.uint32))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert result.exit_code == 1 and "b.npy" in result.output and not np.load("a.npy").any()


def test_command_rewrites_only_the_changed_files(command, device):
    np.save("a.npy", np.asfortranarray(np.arange(8, dtype=np.uint32).reshape(2, 4)))
    os.utime("a.npy", (0, 0))
    arguments = "-b In=a.npy -b 2:1=d.npy --groups 2,1 --push factor=2 --spec BIAS=0x1 --device".split()
    result = command(SCALE, *arguments, device, d=np.zeros((2, 4), np.uint32))
    assert (result.exit_code, result.output) == (0, "")
    assert np.load("d.npy").tolist() == [[1, 3, 5, 7], [9, 11, 13, 15]]
    assert os.stat("a.npy").st_mtime == 0


def test_command_takes_json_with_files_in_it(command):
    table = 'Table={"sources": ["a.npy", "./a.npy"], "raw": "a.npy"}'
    result = command(REFERENCES, "-b", table, "--push", "sink=d.npy", a=words(1, 20, 300), d=words(0, 0))
    assert result.exit_code == 0, result.output
    assert np.load("d.npy").tolist() == [0, 321]


@pytest.mark.parametrize(
    ("flags", "status", "shown"), [("", 0, True), ("--strict", 1, True), ("--no-checks", 0, False)]
)
def test_command_prints_findings(command, flags, status, shown):
    body = "layout(local_size_x = 2) in; layout(binding = 0) buffer B { uint n; }; void main() { n = 7; }"
    result = command(body, "-b", "0=d.npy", *flags.split(), d=words(1))
    assert (result.exit_code, result.stderr.count("[-Wrace]")) == (status, shown)
    assert np.load("d.npy")[0] == (1 if status else 7)


def test_command_prints_the_time(command, vulkan_device):
    assert command("void main() {}", "--device", "vulkan", "--time").output.endswith(f" ms on {vulkan_device}\n")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("-b 0=d.npy -b 1=d.npy --push at=9", 1, "k.comp"),
        ("-b 0=d.npy", 1, "no array is given for binding 1 (`B`)"),
        ("-b 0=none.npy", 2, "cannot read `none.npy`"),
        ('-b 0="k.comp"', 2, "`k.comp` is not a .npy file"),
        ("-b d.npy", 2, "takes KEY=VALUE"),
        ("--spec 0=1 --spec 0=2", 2, "gives '0' twice"),
        ("--push at=1 --push at=2", 2, "gives `at` twice"),
        ("--push at=x", 2, "neither JSON nor"),
        ("--groups 1,x", 2, "--groups"),
        ("--time", 2, "needs a Vulkan `--device`"),
    ],
)
def test_command_fails_without_writing(command, arguments, status, message):
    result = command(ALIASED, *arguments.split(), d=words(1, 2))
    assert result.exit_code == status
    assert message in result.output
    assert np.load("d.npy").tolist() == [1, 2]


@pytest.mark.parametrize(("type", "array"), [("int64_t", np.array([7], "M8[s]")), ("uint", np.array(["a"]))])
def test_times_and_text_are_the_integers_that_they_hold(type, array):
    source = f"""#version 450
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(binding = 0) buffer Data {{ {type} x; }};
        void main() {{ x++; }}"""
    data = array.copy()
    glslcoop.run(glslcoop.compile(source), {0: data})
    assert data.view("u4")[0] == array.view("u4")[0] + 1
