"""One mistake gives one error, and two mistakes give two."""

import pytest
from measure_recovery import measure

import glslcoop
from support.paths import ROOT

SHADER = """#version 460
#define WIDTH (4)
struct Pair {
    uint first;
    float second;
};
layout(push_constant) uniform Settings {
    uint count;
    float gain;
} p;
layout(binding = 0) buffer Input { float source[]; };
layout(binding = 1) buffer Output { float target[WIDTH * 4]; };
uint half_of(uint n) { return n / 2; }
float weigh(uint at) {
    const uint base = half_of(at) * WIDTH;
    float sum = 0.0;
    for (uint i = 0; i < WIDTH; i++) {
        if (i < p.count) {
            const float part = source[base + i] * p.gain;
            sum += part;
        } else {
            const float part = source[base] + source[base % 2];
            sum -= part;
        }
    }
    return sum + source[base >> 1] + source[base + WIDTH] + source[~base];
}
void main() {
    Pair pair = Pair(half_of(p.count), 1.0);
    target[pair.first % WIDTH] = weigh(pair.first) * pair.second;
    float last = 0.5;
}
"""
MISTAKES = [
    ("    uint first;", "    uint first {"),
    ("    float second;\n};", "    float second;\n];"),
    ("    uint count;", "    uint count,"),
    ("    float gain;", "    float ;"),
    ("uniform Settings {", "uniform Settings"),
    ("} p;", "p;"),
    ("} p;", "gain p;"),
    ("layout(binding = 0)", "layout binding = 0)"),
    ("buffer Input {", "buffer {"),
    ("float source[]; };", "float source[]; ;"),
    ("float source[];", "float source];"),
    ("(uint n)", "(unsigned int n)"),
    ("(uint n)", "(unsigned n)"),
    ("(uint at)", "(uint ;)"),
    ("const uint base", "const uint"),
    ("const uint base", "const float base"),
    ("float sum =", "float ="),
    ("i++) {", "i++)"),
    ("i < WIDTH;", "i ; WIDTH;"),
    ("p.count) {", "p.count)"),
    ("        } else {", "        else {"),
    ("sum += part;", "sum } part;"),
    ("        }\n    }", "    }"),
    ("source[~base];\n}", "source[~base];\nlayout(binding = 2) buffer More { int more; };"),
    ("struct Pair {", "shared float cache (\nshared float other;\nstruct Pair {"),
    ("#define WIDTH (4)", "#define (4)"),
    ("#define WIDTH (4)", "define WIDTH (4) ;"),
]


def errors(text):
    return [each for each in glslcoop.check(text) if each.severity == "error"]


def test_the_shader_is_right():
    assert errors(SHADER) == []


@pytest.mark.parametrize(("right", "wrong"), MISTAKES)
def test_one_mistake_gives_one_error_and_hides_no_other(right, wrong):
    text = SHADER.replace(right, wrong)
    assert len(errors(text)) == 1
    found = errors(text.replace("= 0.5;", "= vec2(0.5);"))
    assert [each.source_line for each in found[1:]] == ["    float last = vec2(0.5);"]


def test_a_lost_name_excuses_only_one_unknown_name():
    found = errors(SHADER.replace("const uint base", "const uint").replace("= 0.5;", "= other;"))
    assert [each.message for each in found] == ["expected a name, found `=`", "unknown name `other`"]


def test_a_sure_repair_leaves_its_statement_to_the_checker():
    found = errors(SHADER.replace("float sum = 0.0;", "float sum = true"))
    assert [each.message for each in found] == ["expected `;` after `true`", "expected `float`, but this is `bool`"]


def test_a_few_like_errors_stay_apart():
    lines = "".join(f"source[{index}] = vec2(p.gain);\n" for index in range(4))
    assert len(errors(SHADER.replace("float last = 0.5;", lines))) == 4


def test_folded_errors_keep_their_places_as_notes():
    (error,) = errors(SHADER.replace("uint half_of(", "uint halve("))
    assert (error.line, [(note.line, note.message) for note in error.notes]) == (15, [(29, "the same error is here")])


@pytest.mark.parametrize("body", ["((4)", "", "4;", "4.0"])
def test_a_wrong_macro_does_not_flood(body):
    uses = "".join(f"source[{index}] = source[{index} * WIDTH];\n" for index in range(20))
    assert len(errors(SHADER.replace("(4)", body).replace("float last = 0.5;", uses))) <= 2


def test_a_body_without_its_header_is_given_up_whole():
    found = errors(SHADER.replace("float weigh(uint at) {", "# float weigh(uint at)\n{"))
    assert [each.line for each in found] == [14, 15]


def test_a_lost_macro_excuses_the_statements_that_use_it():
    (error,) = errors("#version 460\n#defin STEP(x) { x; }\nvoid main() {\n" + "STEP(1)\n" * 8 + "}\n")
    assert error.line == 2


def test_a_broken_layout_may_have_said_what_the_stage_needs():
    text = "#version 460\nlayout 2 (points) in;\nlayout(points, max_vertices = 1) out;\nvoid main() {}\n"
    assert [each.line for each in glslcoop.check(text, stage="geom")] == [2]


def test_a_lost_if_gives_one_error():
    (error,) = errors("#version 460\n#elif A\n#elif B\n#else\n#endif\nvoid main() {}\n")
    assert (error.line, error.message) == (2, "`#elif` has no `#if`")


def test_mutants_of_an_example(tmp_path):
    example = ROOT / "examples" / "vector_layer.comp"
    (tmp_path / "jobs").write_text(f"--target-env=vulkan1.3 '{example}'\n")
    tally = measure([tmp_path / "jobs"], count=150, seed=0, show_from=6)
    assert tally.counts[1] >= 135 and max(tally.counts) <= 5
    assert tally.pairs[True] >= 0.9 * tally.pairs.total() > 0


MEMBERS = "#version 460\nlayout(binding = 0) buffer B {{ uint m0, m1, m2, m3, m4, m5, m6; }} b;\nvoid main() {{\n{}\n}}"


@pytest.mark.parametrize(
    ("first", "line"),
    [
        ("#define b 1\n", "b.m{n} = {n};"),
        ("#define uint\n", "uint v{n} = b.m{n};"),
        ("uint 0 sign = 1;\n", "b.m{n} = sign;"),
    ],
)
def test_a_common_word_that_loses_its_meaning(first, line):
    body = first + "\n".join(line.format(n=n) for n in range(7))
    assert len(glslcoop.check(MEMBERS.format(body))) == 1


def test_calls_that_break_different_rules_of_one_parameter_stay_apart():
    calls = "".join(f"atomicAdd(n, 1u, gl_ScopeDevice, 0x40, {flags});\n" for flags in (1, 6, 0x2000, 0x4000, 16, 10))
    text = "#version 460\n#extension GL_KHR_memory_scope_semantics : require\nshared uint n;\nvoid main() {\n"
    assert [each.line for each in errors(text + calls + "}")] == [5, 6, 7, 8, 9, 10]
