"""Messages are for people only: with all their words replaced, everything else stays as it is."""

import itertools
import random

import pytest
from measure_recovery import Subject

import glslcoop
from glslcoop.cli import glslang
from glslcoop.diagnostics.reporter import Report
from support.paths import ROOT, TESTS

pytestmark = pytest.mark.skipif(not hasattr(Report.__init__, "__code__"), reason="a compiled class cannot be patched")
SHADERS = [path for path in sorted((TESTS / "shaders").glob("*/*")) if b"// error" in path.read_bytes()]
WORDINGS = {"all alike": lambda: itertools.repeat("no"), "all different": lambda: map(str, itertools.count())}


@pytest.fixture(params=WORDINGS)
def reword(request, monkeypatch):
    words, make, note = WORDINGS[request.param](), Report.__init__, Report.note

    def start():
        monkeypatch.setattr(Report, "__init__", lambda self, *given: make(self, *given[:3], next(words)))
        monkeypatch.setattr(Report, "note", lambda self, span, _: note(self, span, next(words)))
        monkeypatch.setattr(Report, "help", lambda self, _: self)

    return start


def facts(diagnostics):
    return [
        (each.severity, each.name, each.subjects, each.line, each.column, [(n.line, n.column) for n in each.notes])
        for each in diagnostics
    ]


def test_the_corpus_gets_the_same_errors(reword):
    before = [glslcoop.check(path) for path in SHADERS]
    reword()
    after = [glslcoop.check(path) for path in SHADERS]
    assert len(SHADERS) > 100 and after != before
    assert list(map(facts, after)) == list(map(facts, before))


def test_the_same_errors_are_taken_to_follow_from_others(reword):
    subject = Subject(["--target-env=vulkan1.3", str(ROOT / "examples" / "vector_layer.comp")])
    chance = random.Random(0)
    mutations = [subject.mutation(chance) for _ in range(100)]
    before = [facts(subject.errors(mutation)) for mutation in mutations]
    reword()
    assert [facts(subject.errors(mutation)) for mutation in mutations] == before


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("", 3),
        ("void f(); void main() { f(); }", 3),
        ("void f() { f(); } void main() { f(); }", 3),
        ("#error `f` is never defined\nvoid main() {}", 2),
    ],
)
def test_the_status_of_glslang_stays(reword, tmp_path, text, status):
    (tmp_path / "a.comp").write_text(f"#version 460\n{text}\n")
    reword()
    assert glslang.run(["-V", str(tmp_path / "a.comp"), "-o", str(tmp_path / "a.spv")]) == status


def test_a_device_still_replaces_the_warning_that_it_confirms(reword):
    text = """#version 460
    #extension GL_NV_cooperative_vector : require
    layout(binding = 0) buffer Sums { float sums[]; };
    void main() { coopVecReduceSumAccumulateNV(coopvecNV<int, 4>(1), sums, 0); }"""
    reword()
    assert [(each.severity, each.name) for each in glslcoop.check(text)] == [("warning", "vector-format")]
    found = glslcoop.check(text, device="nvidia-h100")
    assert [each.severity for each in found if each.name == "vector-format"] == ["error"]
