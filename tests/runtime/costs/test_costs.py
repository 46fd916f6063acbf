# ruff: noqa: F811
"""The counts against calculations by hand, the findings, and the reports."""

import json
from html.parser import HTMLParser

import numpy as np
import pytest

import glslcoop
from glslcoop.runtime.costs.counter import Counter
from glslcoop.runtime.costs.model import Model
from glslcoop.runtime.dispatch import prepare
from glslcoop.runtime.executor.execution import dry_run
from glslcoop.runtime.executor.watching import Choices, Watchers
from glslcoop.runtime.sanitizer.inspector import Inspector
from glslcoop.runtime.watch.snapshots import Snapshots
from glslcoop.runtime.watch.targets import Target
from support.executor_kernels import kernel  # noqa: F401
from support.paths import ROOT

FLOATS = "layout(binding = 0) buffer Data { float data[]; };"
MATRICES = "GL_KHR_cooperative_matrix"


def costs(shader, count=1 << 14, **options):
    data = np.ones(count, np.float32)
    result = glslcoop.costs(shader, {0: data}, **options)
    assert (data == 1).all()
    return result


def names(result):
    return [each.name for each in result.findings]


def test_executions_lanes_barriers_and_operations(kernel):
    body = f"""{FLOATS}
    void main() {{
        vec4 sum = vec4(0.0);
        for (uint i = 0; i < 3; i++) {{
            sum = fma(sum, sum, vec4(2.0)) + 1.0;
            barrier();
        }}
        if (gl_LocalInvocationIndex < 40) {{
            data[I] = dot(sum, sum);
        }}
        if (I > 1000) {{
            data[0] = 0.0;
        }}
    }}"""
    result = costs(kernel(body, 128), groups=2)
    assert [result.line(number).executions for number in (3, 4, 5, 9, 12)] == [8, 32, 24, 4, 0]
    assert (result.line(5).float_operations, result.line(9).float_operations) == (256 * 3 * 12, 80 * 8)
    assert (result.line(6).barriers, result.line(9).active_share) == (24, 40 / 64)
    assert result.totals.intensity == (256 * 36 + 640) / 320
    assert {"DA:5,24", "DA:12,0"} <= set(result.to_lcov().splitlines())
    assert "never" in next(row for row in str(result).splitlines() if "data[0] = 0.0" in row)


@pytest.mark.parametrize(
    "index, asked, transactions",
    [("I", 128, 4), ("I + 1", 128, 5), ("I * 2", 128, 8), ("I * 8", 128, 32), ("I / 4", 32, 1), ("31 - I", 128, 4)],
)
def test_transactions(kernel, index, asked, transactions):
    totals = costs(kernel(f"{FLOATS} void main() {{ float x = data[{index}]; }}", 32)).totals
    assert (totals.buffer_bytes, totals.transactions, totals.used_share) == (
        asked,
        transactions,
        asked / transactions / 32,
    )


@pytest.mark.parametrize(
    "type, index, passes, conflicts",
    [
        *(("float", f"I * {stride}", ways, ways - 1) for stride, ways in [(1, 1), (2, 2), (3, 1), (12, 4), (32, 32)]),
        ("float", "7", 1, 0),
        ("float", "I / 2 * 32", 16, 15),
        ("float", "uint(data[I]) * I * 8", 8, 7),
        ("float16_t", "I * 2", 1, 0),
        ("vec2", "I", 2, 0),
        ("vec4", "I", 4, 0),
        ("vec4", "I * 2", 8, 4),
        ("mat2x4", "I", 16, 8),
    ],
)
def test_passes_through_the_banks(kernel, type, index, passes, conflicts):
    totals = costs(kernel(f"{FLOATS} shared {type} s[1024]; void main() {{ {type} x = s[{index}]; }}", 32)).totals
    assert (totals.shared_passes, totals.bank_conflicts) == (passes, conflicts)


def test_neighbouring_accesses_of_an_invocation_count_as_one(kernel):
    body = (
        f"{FLOATS} shared float s[128]; void main() {{ for (uint k = 0; k < 4; k++) s[I * 4 + k] = data[I * 4 + k]; }}"
    )
    result = costs(kernel(body, 32))
    assert (result.totals.shared_passes, result.totals.transactions, result.findings) == (4, 16, [])


@pytest.mark.parametrize(
    "type, stride, passes",
    [
        ("float16_t", 16, 8),
        ("float16_t", 24, 4),
        ("float16_t", 32, 16),
        ("float16_t", 64, 32),
        ("float", 32, 32),
        ("float", 40, 8),
    ],
)
def test_passes_of_a_matrix(kernel, type, stride, passes):
    body = f"""{FLOATS} shared {type} s[1024];
    void main() {{
        coopmat<{type}, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator> m;
        coopMatLoad(m, s, 0, {stride}, gl_CooperativeMatrixLayoutRowMajor);
    }}"""
    assert costs(kernel(body, 64, MATRICES)).line(4).shared_passes == 2 * passes


def test_a_sampled_product_has_the_intensity_of_its_tiles():
    a, d = np.ones((256, 256), np.float16), np.zeros((256, 256), np.float32)
    result = glslcoop.costs(
        glslcoop.compile_file(ROOT / "examples/gemm.comp"), {0: a, 1: a, 2: d}, groups=(16, 16), push={"n": 256}
    )
    assert (result.workgroups, result.total_workgroups, result.totals.used_share) == (8, 256, 1)
    assert result.totals.matrix_operations == 8 * 2 * 16 * 16 * 256
    assert result.totals.buffer_bytes == 8 * (2 * 16 * 256 * 2 + 16 * 16 * 4)
    assert "a sample of 8 of the 256 workgroups" in str(result)


TRANSPOSE = """{data} shared float tile[32][{stride}];
    void main() {{
        uint x = I % 32, y = I / 32;
        tile[y][x] = data[I];
        barrier();
        data[I] = tile[x][y];
    }}"""


def test_the_suggested_padding_removes_the_conflict(kernel):
    result = costs(kernel(TRANSPOSE.format(data=FLOATS, stride=32), 1024))
    (finding,), (padding,) = result.findings, result.paddings
    assert (finding.name, finding.line, padding.variable, padding.padded_stride) == ("bank-conflict", 6, "tile", 33)
    padded = costs(kernel(TRANSPOSE.format(data=FLOATS, stride=33), 1024))
    assert (padded.findings, padded.totals.shared_passes) == ([], padding.padded_passes)


def test_the_padding_of_a_matrix_keeps_its_alignment(kernel):
    body = f"""{FLOATS} shared float16_t s[2048];
    void main() {{
        for (uint i = I; i < 1024; i += 32) s[i] = float16_t(1.0);
        barrier();
        coopmat<float16_t, gl_ScopeSubgroup, 16, 16, gl_MatrixUseA> m;
        for (uint k = 0; k < 64; k += 16) coopMatLoad(m, s, k, 64, gl_CooperativeMatrixLayoutRowMajor);
    }}"""
    (padding,) = costs(kernel(body, 32, MATRICES)).paddings
    assert (padding.stride, padding.padded_stride) == (64, 72)


def test_a_row_for_each_invocation_is_uncoalesced(kernel):
    body = FLOATS + "void main() {{ float sum = 0.0; for (uint k = 0; k < 64; k++) sum += data[{}]; data[I] = sum; }}"
    body = body.replace("{ float data[]; }", "{{ float data[]; }}")
    assert names(costs(kernel(body.format("I * 64 + k"), 64))) == ["uncoalesced"]
    assert names(costs(kernel(body.format("k * 64 + I"), 64))) == []


def test_a_profile_gives_the_model(kernel):
    result = costs(kernel(f"{FLOATS} void main() {{ data[I] = 1.0; }}", 64), like="amd-rdna3")
    assert (result.model.subgroup_size, result.lines[0].executions, result.totals.transactions) == (64, 1, 4)


def test_the_fast_examples_have_no_finding():
    halves, floats = np.ones((256, 256), np.float16), np.zeros((256, 256), np.float32)
    sizes = {"m": 256, "n": 256, "k": 256}
    for name, arrays, groups, options in [
        ("gemm_staged", [halves, halves, floats], (2, 2), {"push": sizes}),
        ("gemm_matrix2", [halves, halves, floats], (1, 2), {"push": sizes, "spec": {"UNROLL": 4}}),
        ("attention", [halves, halves, halves, floats], (4, 1), {"push": {"n": 256}}),
    ]:
        shader = glslcoop.compile_file(ROOT / f"examples/{name}.comp")
        result = glslcoop.costs(shader, dict(enumerate(arrays)), groups=groups, **options)
        assert result.totals.matrix_operations and result.findings == []


def test_a_module_without_lines_has_totals(glslang_compile):
    result = costs(glslang_compile(f"#version 450\n{FLOATS} void main() {{ data[0] = 1.0; }}"))
    assert (result.totals.buffer_bytes, result.to_lcov()) == (4, "")
    assert "compile it with `-g`" in str(result) and "<svg" in result.to_html()


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_text_from_the_shader_stays_text():
    comment = "// </span><script>alert(1)</script> &amp; \x1b[31m"
    source = "#version 450\nlayout(local_size_x = 1024) in;\n#define I gl_GlobalInvocationID.x\n"
    source += TRANSPOSE.format(data=FLOATS, stride=32).replace("tile[x][y];", f"tile[x][y]; {comment}")
    result = costs(glslcoop.compile(source, filename='<img src="x">.comp'))
    page = Page(result.to_html())
    assert {"svg", "details"} <= page.tags and not {"script", "img", "link"} & page.tags
    assert comment[:-5] in page.text and '<img src="x">.comp' in page.text
    assert "\x1b" not in str(result) + result.to_html()
    assert json.loads(json.dumps(result.to_dict()))["findings"][0]["source_line"].endswith(comment)


def test_a_comment_allows_a_finding():
    source = f"#version 450\nlayout(local_size_x = 32) in; {FLOATS}\n"
    shader = glslcoop.compile(
        source + "void main() { data[gl_LocalInvocationIndex * 8] = 0; } // glslcoop: allow(uncoalesced)"
    )
    assert (shader.warnings, costs(shader).findings) == ([], [])


def test_the_sanitizer_the_counts_and_a_watch_share_a_run(kernel):
    shader = kernel(f"{FLOATS} void main() {{\n float x;\n data[I] = x; }}", 32)
    sanitizer, counter, snapshots = (
        Inspector(["uninitialised"]),
        Counter(Model(subgroup_size=32)),
        Snapshots(Target("", 3, "x")),
    )
    snapshots.limit = 1
    dry_run(prepare(shader, {0: np.zeros(32, np.float32)}), Watchers(sanitizer, counter, snapshots), Choices())
    counter.end_run()
    assert [each.name for each in sanitizer.findings.values()] == ["uninitialised"]
    assert [each.transactions for each in counter.log.traffic.values()] == [4]
    assert snapshots.result()[0].value.shape == (32,)
