"""Whatever earlier compilations left behind, a compilation gives the bytes and diagnostics of a fresh process."""

import gc
import os
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

import glslcoop
from glslcoop.base.limits import MAX_KEPT_BYTES
from glslcoop.base.memo import MEMO
from glslcoop.syntax.files import outline_of, read_file, source_file
from support.paths import ROOT


def outcome(path, **options):
    try:
        shader = glslcoop.compile_file(path, **options)
    except glslcoop.CompileError as error:
        return b"", error.diagnostics
    return shader.spirv, shader.warnings


def fresh(path, **options):
    kept, size = MEMO.entries, MEMO.size
    MEMO.clear()
    try:
        return outcome(path, **options)
    finally:
        MEMO.entries, MEMO.size = kept, size


# Each line of the two files is one of its choices. Many combinations are wrong, often only in an uncalled function.
HEADER = [
    ["", "#extension GL_EXT_shader_explicit_arithmetic_types : enable"] * 2
    + ["#extension GL_EXT_shader_explicit_arithmetic_types : warn"],
    ["#extension GL_NV_cooperative_vector : enable"] * 6 + [""],
    ["#ifndef T\n#define T float\n#endif", "#undef T\n#define T uint", "#ifndef T\n#define T float16_t\n#endif"],
    ["#define TWICE(x) ((x) + (x))", "#define TWICE(x) ((x) * T(2))", "#define TWICE(x) x ## x"],
    ["const int N = 4;", "const int N = 2;", "layout(constant_id = 0) const int N = 4;"],
    ["struct S { T a[N]; };", "struct S {\n T a[N];\n T b;\n};", "struct S { T a[4]; int b; };"],
    [
        "const T table[] = {T(1), T(2), T(3)};",
        "const T table[] = {T(1), T(2), T(N)};",
        "const T table[3] = T[](1, 2, 3);",
    ],
    ["T unused(S s) { return s.a[3]; }", "T unused(S s) { return s.b; }", "T unused(S s) { return TWICE(s.a[0]); }"],
    ["", "void vectors() { coopvecNV<float, 4> v; }", "void named() { const int twice = N * 2; }", "int later();"],
    ["#if defined(A) && A > 1\nT used() { return T(A); }\n#else\nT used() { return T(__VERSION__); }\n#endif"] * 3
    + ["T used() { return T(__LINE__); }"],
    ["", "shared int grown[];\nvoid grow() { grown[7] = 0; }", "int used(int x) { return later(); }"],
]
MAIN = [
    ["#version 450", "#version 460", "#version 450\n\n"],
    ['#include "header.glsl"'],
    ["layout(binding = 0) buffer B { T v[]; };", "layout(binding = 0) buffer B { T v[]; } b;\n#define v b.v"],
    [
        "",
        "",
        "int later() { return used(1); }",
        "int unused;",
        "struct S { int again; };",
        "#undef TWICE\n#define TWICE",
    ],
    [
        "void main() {\n    v[N * 2] = used();\n}",
        "void main() { v[0] = TWICE(table[uint(v[1])]); }",
        "void main() { S s; }",
    ],
]
DEFINES = [{}, {"A": 1}, {"A": 2}, {"T": "int"}, {"T": "double", "A": 3}, {"unused": "used"}]


def edits(folder, seed, count):
    """Changes one line at a time, and takes back most changes that bring an error."""
    chance, files = random.Random(seed), {"header.glsl": HEADER, "main.comp": MAIN}
    good = {name: [choices[0] for choices in lines] for name, lines in files.items()}
    for _ in range(count):
        chosen = {name: list(lines) for name, lines in good.items()}
        name = chance.choice(["header.glsl", "header.glsl", "main.comp"])
        line = chance.randrange(len(files[name]))
        chosen[name][line] = chance.choice(files[name][line])
        for name, lines in chosen.items():
            (folder / name).write_text("\n".join(lines))
        options = {"defines": chance.choice(DEFINES), "target_env": chance.choice(["vulkan1.0", *["vulkan1.3"] * 4])}
        expected = fresh(folder / "main.comp", **options)
        good = chosen if expected[0] else good
        yield options, expected


@pytest.mark.parametrize("seed", range(3))
def test_edits_never_give_a_stale_result(seed, tmp_path):
    accepted = []
    for options, expected in edits(tmp_path, seed, 250):
        assert outcome(tmp_path / "main.comp", **options) == expected
        accepted.append(bool(expected[0]))
    assert 50 < sum(accepted) < 230


# Headers that stay as they are, and lines that an includer puts in any order.
FIXED_HEADERS = {
    "guarded.glsl": "#ifndef GUARD\n#define GUARD\n#if A > 1\n#define W B\n#else\n#define W 5\n#endif\n#endif",
    "once.glsl": "#pragma once\n#extension GL_EXT_null_initializer : enable\nconst int once = A;\n#undef B",
    "pasting.glsl": "#undef JOIN\n#define JOIN(a, b) a ## b\n#if JOIN(HID, DEN)\n#undef A\n#define A 3\n#endif",
    "nested.glsl": '#include "guarded.glsl"\n#undef W\n#define W 7',
    "reserved.glsl": "#ifdef B\n#undef GL_mine\n#endif",
    "stage.glsl": "#ifdef GL_VERTEX_SHADER\n#undef A\n#endif",
    "version.glsl": "#if defined(GL_ES) || __VERSION__ == 460\n#undef W\n#endif",
}
INCLUDER_LINES = [
    *[f'#include "{name}"' for name in FIXED_HEADERS] * 2,
    *["#undef GUARD", "#undef W", "#undef HIDDEN\n#define HIDDEN 1", "#undef B\n#define B 9", "#define W 5"],
    "#extension GL_EXT_spirv_intrinsics : enable",
]
PROBE = "".join(
    f"#ifdef {name}\nconst int of{name} = {name};\n#else\nconst int of{name} = 0;\n#endif\n" for name in "AW"
)
PROBE += "layout(binding = 0) buffer Out { int v; };\nvoid main() { v = ofA * 100 + ofW; }"


@pytest.mark.parametrize("seed", range(2))
def test_a_header_follows_the_macros_of_each_includer(seed, tmp_path):
    chance = random.Random(seed)
    for name, text in FIXED_HEADERS.items():
        (tmp_path / name).write_text(text)
    modules = set()
    for _ in range(400):
        path = tmp_path / chance.choice(["a.comp", "a.comp", "a.vert"])
        version = chance.choice(["#version 450", "#version 450", "#version 460", "#version 310 es"])
        path.write_text("\n".join([version, *chance.choices(INCLUDER_LINES, k=4), PROBE]))
        defines = chance.choice([{"A": 1, "B": 4}, {"A": 2, "B": 4}, {"A": 2, "B": 6, "HIDDEN": 0}])
        expected = fresh(path, defines=defines)
        assert outcome(path, defines=defines) == expected
        modules.add(expected[0])
    assert len(modules) > 20


def test_a_file_that_has_rested_is_read_again_only_after_a_change(tmp_path):
    path = tmp_path / "a.glsl"
    path.write_text("one")
    status = path.stat()
    rested = os.stat_result(status, {"st_mtime_ns": status.st_mtime_ns, "st_ctime_ns": status.st_ctime_ns - 60 * 10**9})
    assert read_file(str(path), "read", rested).text == "one"
    path.write_text("two")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert read_file(str(path), "read", rested).text == ("one" if os.name == "posix" else "two")
    assert read_file(str(path), "read").text == "two"


def test_a_new_file_is_not_trusted(tmp_path):
    """Two writes within one tick of the clock leave the same times."""
    path = tmp_path / "a.glsl"
    path.write_text("one")
    status = path.stat()
    assert read_file(str(path), "read", status).text == "one"
    path.write_text("two")
    assert read_file(str(path), "read", status).text == "two"


def test_threads(tmp_path):
    (tmp_path / "header.glsl").write_text("\n".join(choices[0] for choices in HEADER))
    (tmp_path / "main.comp").write_text("\n".join(choices[0] for choices in MAIN))
    expected = [fresh(tmp_path / "main.comp", defines=defines) for defines in DEFINES]

    def work(index):
        if index % 50 == 0:
            MEMO.clear()
        return outcome(tmp_path / "main.comp", defines=DEFINES[index % len(DEFINES)])

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(40 * len(DEFINES)))) == expected * 40


def test_a_full_memo_starts_afresh():
    MEMO.put("first", 1, MAX_KEPT_BYTES // 2)
    MEMO.put("second", 2, MAX_KEPT_BYTES // 2 + 1)
    MEMO.put("third", 3, MAX_KEPT_BYTES + 1)
    assert [MEMO.get(key) for key in ("first", "second", "third")] == [None] * 3
    assert MEMO.size <= MAX_KEPT_BYTES


def test_a_file_is_kept_in_pieces_only_from_its_second_use():
    file = source_file("pieces.comp", "#version 460\nvoid main() {}")
    first, second, third = (outline_of(file) for _ in range(3))
    assert first is not second and second is third


def test_an_uncalled_function_is_judged_in_every_variant():
    source = """#version 460
#extension GL_EXT_ray_tracing : require
layout(binding = 0) uniform accelerationStructureEXT scene;
layout(location = LOCATION) rayPayloadEXT vec4 payload;
void shoot() { traceRayEXT(scene, 0u, 0xFFu, 0u, 0u, 0u, vec3(0), 0.0, vec3(1), 1.0, 0); }
void main() { payload = vec4(1); }"""
    for _ in range(3):
        glslcoop.compile(source, filename="a.rgen", defines={"LOCATION": 0})
    with pytest.raises(glslcoop.CompileError):
        glslcoop.compile(source, filename="a.rgen", defines={"LOCATION": 1})


@pytest.mark.parametrize("options", [{}, {"debug_info": True}], ids=str)
def test_a_compilation_leaves_nothing_for_the_collector(options):
    """A cycle keeps the trees alive until a collection, which then has to walk them."""
    glslcoop.compile_file(ROOT / "examples/gemm_staged.comp", **options)
    gc.collect()
    gc.disable()
    try:
        glslcoop.compile_file(ROOT / "examples/gemm_staged.comp", **options)
        assert gc.collect() < 50
    finally:
        gc.enable()
