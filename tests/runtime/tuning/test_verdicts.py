"""Which candidates `tune` takes for right."""

import numpy as np
import pytest

import glslcoop
from glslcoop.runtime.host.textures import Texture
from glslcoop.runtime.tuning.comparison import difference

# Sums the rows of `a`, in steps of BK, and each invocation takes ROWS of them.
SUMS = """#version 450
layout(local_size_x = 8) in;
layout(constant_id = 0) const uint BK = 1;
layout(constant_id = 1) const uint ROWS = 1;
layout(binding = 0) buffer A { float a[]; };
layout(binding = 1) buffer D { float d[]; };
void main() {
    for (uint r = 0; r < ROWS; r++) {
        uint row = gl_GlobalInvocationID.x * ROWS + r;
        float sum = 0;
        for (uint k = 0; k + BK <= 18; k += BK) for (uint i = 0; i < BK; i++) sum += a[row * 18 + k + i];
        d[row] = sum;
    }
}
"""
REVERSE = """#version 450
layout(local_size_x = 4) in;
layout(binding = 0) buffer Data { uint data[]; };
shared uint tile[4];
void main() {
    tile[gl_LocalInvocationIndex] = data[gl_GlobalInvocationID.x];
    if (WAITS == 1) barrier();
    data[gl_GlobalInvocationID.x] = tile[3 - gl_LocalInvocationIndex];
}
"""
A = np.random.default_rng(0).integers(1, 9, (72, 18)).astype("f4")
QUICK = {"warm_up": 0, "duration": 0}


@pytest.fixture(params=["cpu", "vulkan"])
def device(request):
    return "cpu" if request.param == "cpu" else request.getfixturevalue("vulkan_device")


def tune(spec, d=None, source=SUMS, device="cpu", **options):
    """By default the output holds the answer already, as after a `run`."""
    buffers = {0: A, 1: A.sum(1) if d is None else d}
    return glslcoop.tune(
        source, buffers, spec=spec, groups=lambda values: 9 // values.get("ROWS", 1), device=device, **QUICK, **options
    )


def statuses(tuning):
    return {next(iter(each.values.values())): each.status for each in tuning.candidates}


def test_an_output_that_holds_the_answer_already(device):
    assert statuses(tune({"BK": [4, 2, 3, 9]}, device=device)) == {4: "wrong", 2: "ok", 3: "ok", 9: "ok"}


@pytest.mark.parametrize("expected", [None, {1: A.sum(1)}, lambda arrays: (arrays[1] == A.sum(1)).all()])
def test_tiles_that_drop_the_same_tail_do_not_outvote_the_whole(device, expected):
    tuning = tune({"ROWS": [2, 4, 8, 3]}, expected=expected, device=device)
    assert statuses(tuning) == {2: "wrong", 4: "wrong", 8: "wrong", 3: "ok"}
    assert [each.unwritten for each in tuning.candidates] == [0, 8, 8, 8]
    assert tuning.candidates[1].reason.startswith("it leaves 8 of the 72 values of `1` unwritten")


def test_the_same_in_place():
    tuning = tune({"ROWS": [2, 4, 8, 3]}, source=SUMS.replace("d[row] =", "d[row] +="))
    assert statuses(tuning) == {2: "wrong", 4: "wrong", 8: "wrong", 3: "ok"}


def test_the_same_behind_a_reference():
    source = SUMS.replace("layout(binding = 1) buffer D { float d[]; };", "").replace("d[row]", "to.d[row]")
    declarations = "layout(buffer_reference) buffer D { float d[]; }; layout(push_constant) uniform P { D to; };"
    source = source.replace("void main", f"#extension GL_EXT_buffer_reference : require\n{declarations}\nvoid main")
    assert statuses(tune({"ROWS": [2, 4, 3]}, source=source, push={"to": A.sum(1)})) == {
        2: "wrong",
        4: "wrong",
        3: "ok",
    }


@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        ({"BK": [4, 8, 16, 2]}, "reading less of binding 0"),
        ({"BK": [4, 2]}, "none has more votes"),
        ({"ROWS": [2, 5]}, "none writes it to the end"),
        ({"ROWS": [2, 4, 5]}, "none writes it to the end"),
    ],
)
def test_no_winner_without_evidence(spec, reason):
    tuning = tune(spec)
    assert "ok" not in statuses(tuning).values()
    with pytest.raises(glslcoop.RunError, match=f"nothing tells which(.|\n)*undecided: .*{reason}"):
        print(tuning.best)


MASKED = SUMS.replace("k + BK <= 18; k += BK", "k < 18; k += 18").replace("i < BK", "i < 18")
MASKED = MASKED.replace("a[row * 18 + k + i]", "a[row * 18 + i] * float(i < 18 / BK * BK)")


def test_no_winner_if_most_drop_terms_that_they_have_read(device):
    tuning = tune({"BK": [4, 8, 16, 2]}, source=MASKED, device=device)
    assert set(statuses(tuning).values()) == {"undecided"}
    assert "takes less account of `0`[0, 16]" in tuning.candidates[0].reason
    assert statuses(tune({"BK": [2, 3, 4]}, source=MASKED, device=device)) == {2: "ok", 3: "ok", 4: "wrong"}


@pytest.mark.parametrize(("spec", "count"), [({"BK": [4, 8, 16]}, 2), ({"ROWS": [2, 4, 8]}, 8 * 18)])
def test_no_winner_if_all_drop_the_same_tail(spec, count, device):
    tuning = tune(spec, device=device)
    assert set(statuses(tuning).values()) == {"undecided"}
    assert f"no candidate reads the last {count} values of binding 0" in tuning.candidates[0].reason


@pytest.mark.parametrize("push", [{"n": 18}, {"n": 16}, np.uint32(16).tobytes()])
def test_an_input_that_is_padded_or_longer_than_the_kernel_is_told(push):
    source = SUMS.replace("<= 18", "<= n").replace("void", "layout(push_constant) uniform P { uint n; }; void")
    buffers = {0: A if push != {"n": 18} else np.pad(A[:, :16], ((0, 0), (0, 2))), 1: np.zeros(72, "f4")}
    tuning = glslcoop.tune(source, buffers, spec={"BK": [4, 8]}, groups=9, push=push, device="cpu", **QUICK)
    assert set(statuses(tuning).values()) == {"ok"}


def test_no_winner_if_most_change_nothing():
    tuning = tune({"BK": [2, 3, 4]}, source=SUMS.replace("d[row] = sum", "d[row] = min(d[row], sum)"))
    assert set(statuses(tuning).values()) == {"undecided"}


@pytest.mark.parametrize("expected", [None, {1: A.sum(1)}])
def test_an_answer_that_is_there_already_and_is_read(device, expected):
    source = SUMS.replace("d[row] = sum", "d[row] = sum + 0 * d[row]")
    tuning = tune({"ROWS": [2, 4, 8, 3]}, source=source, expected=expected, device=device)
    assert statuses(tuning) == {2: "wrong", 4: "wrong", 8: "wrong", 3: "ok"}


def test_what_no_candidate_stores_does_not_pass_for_an_answer():
    tuning = tune({"ROWS": [2, 4]}, expected={1: A.sum(1)})
    assert set(statuses(tuning).values()) == {"undecided"}
    assert tuning.candidates[0].reason.startswith("it leaves 8 values of `1` unwritten, which held what is expected")


def test_a_mask_that_is_added_to_most_values_widens_nothing():
    scores = np.random.default_rng(0).standard_normal(4096).astype("f4")
    masked = np.arange(4096) % 64 > 7
    assert difference({0: np.where(masked, scores - 1e4, 0)}, {0: scores - 1e4 * masked}, None)


def test_rounding_in_an_answer_that_is_there_already():
    source = SUMS.replace("d[row] = sum", "d[row] = sum * (1 + BK / 3 * 1e-6) + 0 * d[row]")
    assert set(statuses(tune({"BK": [2, 3, 9]}, source=source)).values()) == {"ok"}


def test_padding_that_all_leave_alone_is_counted_and_kept():
    padded = np.append(A.sum(1), np.float32([7, 7]))
    tuning = tune({"ROWS": [1, 3]}, padded, expected={1: padded})
    assert set(statuses(tuning).values()) == {"ok"}
    assert "note: the best leaves 2 values unwritten" in str(tuning)


def test_a_value_that_looks_like_poison_is_written():
    tuning = tune({"ROWS": [1]}, source=SUMS.replace("= sum;", "= uintBitsToFloat(row % 2 == 0 ? ~0u : 0x7B7B7B7Bu);"))
    assert tuning.best.unwritten == 0


@pytest.mark.parametrize("given", [np.asarray, Texture])
def test_an_image_that_is_only_written(vulkan_device, given):
    source = """#version 450
        layout(local_size_x_id = 0) in;
        layout(binding = 0, rgba8) writeonly uniform image2D canvas;
        void main() { imageStore(canvas, ivec2(gl_GlobalInvocationID.xy), vec4(1)); }"""
    canvas = np.full((1, 12, 4), 255, "u1")
    arguments = {"groups": lambda values: 12 // values[0], "device": vulkan_device, **QUICK}
    tuning = glslcoop.tune(source, {0: given(canvas)}, spec={0: [5, 10, 4]}, **arguments)
    assert statuses(tuning) == {5: "wrong", 10: "wrong", 4: "ok"}
    assert (canvas == 255).all()


def test_the_winner_is_sanitized(vulkan_device, monkeypatch):
    seconds = iter([1.0, 2.0, 1.0])
    monkeypatch.setattr(
        "glslcoop.runtime.timing.Method.measure",
        lambda method, call, device: glslcoop.Timing(
            device=device, seconds=next(seconds), spread=0, samples=(), dispatches=1
        ),
    )
    arguments = {"groups": 64, "device": vulkan_device, "expected": lambda arrays: True}
    tuning = glslcoop.tune(REVERSE, {0: np.arange(256, dtype="u4")}, defines={"WAITS": [0, 1]}, **arguments)
    assert statuses(tuning) == {0: "wrong", 1: "ok"}
    assert tuning.candidates[1].reason.startswith("line 8: this load from shared `tile[")
    assert glslcoop.tune(REVERSE, {0: np.arange(256, dtype="u4")}, defines={"WAITS": 0}, checks=False, **arguments).best


@pytest.mark.parametrize("waits", [[0, 1], [0, 2, 3, 1]])
def test_candidates_with_a_race_lose_their_votes(vulkan_device, waits):
    source = REVERSE.replace(
        "= tile[3 - gl_LocalInvocationIndex];", "= tile[3 - gl_LocalInvocationIndex] + uint(WAITS == 1);"
    )
    buffers = {0: np.arange(256, dtype="u4")}
    tuning = glslcoop.tune(source, buffers, defines={"WAITS": waits}, groups=64, device=vulkan_device, **QUICK)
    assert statuses(tuning) == {**dict.fromkeys(waits, "wrong"), 1: "ok"}


def differs(found, right, tolerance=None):
    return difference({"d": found}, {"d": right}, tolerance)


@pytest.mark.parametrize("masked", [1, 2000, 4000])
@pytest.mark.parametrize("mask", [-1e9, -np.inf])
def test_a_mask_does_not_widen_the_tolerance(masked, mask):
    right = np.random.default_rng(0).normal(size=4096).astype("f4")
    right[:masked] = mask
    assert differs(np.where(right == mask, right, 0), right)
    assert differs(right * np.where(right == mask, 1, 1.02).astype("f4"), right)
    assert not differs(right + np.float32(3e-4), right)


def test_a_few_values_may_be_a_little_past_the_tolerance():
    right = np.random.default_rng(0).normal(size=1 << 20).astype("f4")

    def with_errors(count, size):
        return right + np.float32(size) * (np.arange(right.size) < count)

    assert not differs(with_errors(14, 5e-3), right)
    assert differs(with_errors(1, 0.1), right).startswith("1 of 1,048,576 values are off")
    assert differs(with_errors(5000, 5e-3), right)


def test_quantised_weights_that_are_rounded_to_halves():
    random = np.random.default_rng(0)
    weights = random.integers(-8, 8, (512, 512)) * random.uniform(0.01, 0.1, (512, 16)).astype("f2").repeat(32, 1)
    weights, x = weights.astype("f4"), random.normal(size=(512, 512)).astype("f4")
    assert not differs(weights.astype("f2").astype("f4") @ x.astype("f2").astype("f4"), weights @ x)
    assert differs(weights[:, 1:] @ x[1:], weights @ x)


def test_rows_with_their_own_scale():
    random, scales = np.random.default_rng(0), np.float32([1, 1, 1, 30] * 16)[:, None]
    right = random.normal(size=(64, 1024)).astype("f4") * scales
    assert not differs(right + random.normal(size=right.shape).astype("f4") * scales * np.float32(1e-4), right)


def test_integers_must_be_equal():
    right = np.arange(1 << 16)
    assert "`d`[9] is 10, not 9" in differs(right + (right == 9), right)
    assert not differs(right + (right == 9), right, 0.01)


def test_indices_may_leave_the_end_of_a_table_unread():
    source = SUMS.replace("a[row * 18 + k + i]", "a[at[row]]").replace("k + BK <= 18", "k < 4")
    source = source.replace("void", "layout(binding = 2) buffer At { uint at[]; }; void")
    buffers = {0: A.ravel()[:73], 1: np.zeros(72, "f4"), 2: np.arange(72, dtype="u4")}
    tuning = glslcoop.tune(source, buffers, spec={"BK": [2, 4]}, groups=9, device="cpu", **QUICK)
    assert set(statuses(tuning).values()) == {"ok"}
