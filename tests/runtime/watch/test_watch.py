# ruff: noqa: F811
"""Variables as a kernel runs, and the stores to an element."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glslcoop
from support.executor_kernels import kernel  # noqa: F401
from support.paths import ROOT

ATTENTION = (ROOT / "examples/attention.comp").read_text(encoding="utf-8")
WORDS = "layout(binding = 0) buffer Words { uint u[]; };"


def watch(shader, at=None, **options):
    data = np.zeros((16, 16), np.uint32)
    entries = glslcoop.watch(shader, {"u": data}, at=at, **options)
    assert not data.any()
    return entries


def line_of(text):
    return ATTENTION[: ATTENTION.index(text)].count("\n") + 1


@pytest.mark.parametrize("compiler", ["glslcoop", "our -g", "-gVS", "-g"])
def test_the_matrices_of_attention_agree_with_numpy(compiler, request):
    if compiler == "glslcoop":
        shader = glslcoop.compile(ATTENTION)
    elif compiler == "our -g":
        shader = glslcoop.compile(ATTENTION, debug=True).spirv
    else:
        shader = request.getfixturevalue("glslang_compile")(ATTENTION, compiler)
    q, k, v = np.random.default_rng(0).standard_normal((3, 128, 64)).astype(np.float16)
    arguments = {"buffers": {0: q, 1: k, 2: v, 3: np.zeros((128, 64), np.float32)}, "groups": 2, "push": {"n": 128}}
    scores = q.astype(np.float32) @ k.astype(np.float32).T
    entries = glslcoop.watch(shader, at=f"{line_of('coopMatStore(s,')}:s", **arguments)
    assert len(entries) == 4 * (4 + 8)
    for each in entries:
        top, left = each.workgroup[0] * 64 + each.subgroup * 16, (each.visits - 1) * 16
        assert_allclose(each.value, scores[top : top + 16, left : left + 16], atol=1e-4)

    assert glslcoop.watch(shader, at=f"{line_of('uint row =')}:row", **arguments)[1].value[:3].tolist() == [16, 16, 17]

    scores = np.where(np.tri(128, dtype=bool), scores / 8, -np.inf)[112:]
    weights = np.exp(scores - scores.max(1, keepdims=True))
    *_, p = glslcoop.watch(shader, at=f"{line_of('coopMatLoad(p,')}:p", workgroups=1, **arguments)
    assert_allclose(p.value, weights[:, 112:], atol=1e-3)
    *_, sums = glslcoop.watch(shader, at=f"{line_of('1.0 / total')}:sums", workgroups=[(1, 0)], **arguments)
    assert (sums.workgroup, sums.subgroup, sums.visits) == ((1, 0, 0), 3, 1)
    assert_allclose(np.hstack(sums.value), weights @ v, atol=1e-2)


def test_a_line_is_finished_once_however_many_blocks_it_has(kernel):
    body = f"""{WORDS}
    void main() {{
        uint x = 0;
        for (uint i = 0; i < I % 4; i++) x += i + 1;
        if (I > 5) x = I > 6 ? u[0] + 100 : u[1] + 50;
        u[I] = x;
    }}"""
    (loop,), (choice,) = (watch(kernel(body, 8), f"{line}:x") for line in (4, 5))
    assert (loop.value.tolist(), choice.value.tolist()) == ([0, 1, 3, 6] * 2, [0, 1, 3, 6, 0, 1, 50, 100])


def test_only_the_invocations_on_the_line_are_shown(kernel):
    body = f"""{WORDS}
    void main() {{
        for (uint i = 0; i < 2; i++) {{
            uint x = I + i;
            if (I % 2 == i && I < 36) {{
                x *= 2;
            }}
            u[I] = 1;
        }}
    }}"""
    entries = watch(kernel(body, 40), "6:x")
    assert [(each.subgroup, each.visits, each.active.sum()) for each in entries] == [
        (0, 1, 16),
        (0, 2, 16),
        (1, 1, 2),
        (1, 2, 2),
    ]
    assert entries[3].value.tolist() == [0, 68, 0, 72, 0, 0, 0, 0]
    # The kernel has no more use for it here.
    assert watch(kernel(body, 40), "8:x")[0].value[:4].tolist() == [0, 1, 4, 3]


def test_namesakes_parameters_structs_and_shared_arrays(kernel):
    body = f"""{WORDS} struct Pair {{ uint id; vec2 at; }}; shared uint grid[2][3];
    uint twice(uint x) {{
        return x * 2;
    }}
    void main() {{
        {{ uint x = 7; u[0] = x; }}
        {{ uint x = twice(I); Pair pair = Pair(x, vec2(I, 1));
          grid[I / 3 % 2][I % 3] = pair.id; }}
    }}"""
    shader = kernel(body, 6)
    assert [watch(shader, at)[0].value[5] for at in ("6:x", "8:x", "3:x")] == [7, 10, 5]
    assert watch(shader, "8:pair")[0].value["at"][4].tolist() == [4, 1]
    _, second = watch(shader, "8:grid", groups=2)
    assert (second.workgroup, second.subgroup) == ((1, 0, 0), None)
    assert_array_equal(second.value, [[12, 14, 16], [18, 20, 22]])


def test_cooperative_vectors_and_workgroup_matrices(kernel):
    body = f"""{WORDS}
    float numbered(const in uint row, const in uint column, const in float old) {{
        float number = row * 10 + column;
        return number;
    }}
    void main() {{
        coopvecNV<float, 5> v = coopvecNV<float, 5>(I);
        coopmat<float, gl_ScopeWorkgroup, 8, 8, gl_MatrixUseAccumulator> m;
        coopMatPerElementNV(m, m, numbered);
    }}"""
    shader = kernel(body, 64, "GL_KHR_cooperative_matrix GL_NV_cooperative_matrix2 GL_NV_cooperative_vector")
    assert_array_equal(watch(shader, "7:v")[1].value, np.arange(32, 64)[:, None].repeat(5, 1))
    (whole,), expected = watch(shader, "9:m"), np.add.outer(np.arange(8) * 10, np.arange(8))
    assert whole.subgroup is None
    assert_array_equal(whole.value, expected)
    assert_array_equal(watch(shader, "3:number")[1].value, expected[4:].ravel())


def test_a_line_of_an_included_file(tmp_path):
    (tmp_path / "part.glsl").write_text("uint part() {\n    uint x = 3;\n    return x;\n}\n")
    main = tmp_path / "main.comp"
    header = '#version 450\n#extension GL_GOOGLE_include_directive : require\n#include "part.glsl"'
    main.write_text(f"{header}\n{WORDS}\nvoid main() {{ u[0] = part(); }}\n")
    assert watch(glslcoop.compile_file(main), "part.glsl:2:x")[0].value.tolist() == [3]
    with pytest.raises(glslcoop.RunError, match="line 2 of .*main.comp.* has no code .* is 5"):
        watch(glslcoop.compile_file(main), "2:x")


def test_the_result_is_bounded(kernel):
    shader = kernel(f"{WORDS} void main() {{\n for (uint i = 0; i < 1000; i++)\n u[0] = i;\n }}")
    with pytest.warns(UserWarning, match="stopped after the first 5 entries"):
        assert len(watch(shader, "3:i", groups=60_000, limit=5)) == 5


def test_who_stores_an_element(kernel):
    body = f"""{WORDS}
    void main() {{
        if (I < 100) u[I] = I + 1;
        barrier();
        if (I == 3) atomicAdd(u[37], 5);
        coopMatStore(coopmat<uint, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator>(9), u, 128, 16, 0);
    }}"""
    shader = kernel(body, 32, "GL_KHR_cooperative_matrix")
    stores = watch(shader, element=("u", (2, 5)), groups=2)
    assert [(each.line, each.invocation, each.value) for each in stores] == [(3, (37, 0, 0), 38), (5, (3, 0, 0), 43)]
    (store,) = watch(shader, element=(0, (-1, 7)))
    assert (store.line, store.scope, store.subgroup) == (6, "subgroup", 0)
    assert watch(shader, element=("u", 136)) == []


@pytest.mark.parametrize(
    "options, problem",
    [
        ({}, "either `at` or `element`"),
        ({"at": "x"}, "must be LINE:NAME"),
        ({"at": "1:y"}, "`y` is in use by line 1; the function has .*`x`"),
        ({"at": "other.glsl:1:x"}, "not among the kernel's files"),
        ({"at": "1:x", "workgroups": [(0, 1)]}, "no workgroup of a grid"),
        ({"at": "1:x", "workgroups": "0"}, "no workgroup of a grid"),
        ({"at": "1:x", "limit": 0}, "`limit` must be"),
        ({"element": "u"}, "must be the key of an array and an index"),
        ({"element": (5, 0)}, "not one NumPy array"),
        ({"element": ("u", (16, 0))}, r"has the shape \(16, 16\)"),
        ({"element": ("u", 1.5)}, "has the shape"),
    ],
)
def test_mistakes_are_named(kernel, options, problem):
    with pytest.raises(glslcoop.RunError, match=problem):
        watch(kernel(f"{WORDS} void main() {{ uint x = I; u[x] = 1; }}"), **options)


def test_who_stores_a_texel():
    shader = glslcoop.compile("""#version 450
    layout(binding = 0, rgba32f) uniform image2D canvas;
    void main() { imageStore(canvas, ivec2(gl_WorkGroupID.xy), vec4(1, 2, 3, 4)); }""")
    (store,) = glslcoop.watch(shader, {0: np.zeros((4, 4, 4), np.float32)}, groups=(4, 4), element=(0, (3, 1, 2)))
    assert (store.line, store.workgroup, store.value) == (3, (1, 3, 0), 3)


def test_a_later_local_does_not_hide_a_global(kernel):
    body = f"{WORDS} uint x = 5; void main() {{\n u[0] = x;\n uint x = I; x++; u[1] = x; }}"
    assert [watch(kernel(body), at)[0].value[0] for at in ("2:x", "3:x")] == [5, 1]
