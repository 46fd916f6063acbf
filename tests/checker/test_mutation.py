"""A slice of tools/mutate.py: mutants of the corpus give diagnostics or valid SPIR-V."""

import itertools
from collections import Counter

import mutate
import pytest

import glslcoop


def campaign(validate, count):
    return list(itertools.islice(mutate.Campaign(mutate.FOLDERS, 0, validate).run(), count))


def test_mutants_are_refused_or_valid(validate):
    def complaint(spirv, target_env):
        try:
            return validate(spirv, target_env)
        except AssertionError as error:
            return str(error)

    results = campaign(complaint, 400)
    assert [f"{outcome.fault}\n{mutant.listing()}" for mutant, outcome in results if outcome.fault] == []
    kinds = Counter(outcome.kind for _, outcome in results)
    assert min(kinds["refused"], kinds["valid module"]) >= 10
    assert len({mutant.options["stage"] for mutant, _ in results}) >= 4


def test_a_fault_is_cut_down_to_what_causes_it():
    def complaint(spirv, target_env):
        return "a bad name" if b"culprit" in spirv else ""

    lines = [
        "#version 460",
        "shared int other;",
        "shared int culprit;",
        "void main() {",
        "other = 1;",
        "culprit = 2;",
        "}",
    ]
    needed = {"stage": "compute", "target_env": "vulkan1.3"}
    mutant = mutate.Mutant(mutate.ROOT / "a.comp", "\n".join(lines), {**needed, "keep_unused": True})
    reduced = mutate.Campaign([], 0, complaint).reduced(mutant, "a bad name")
    assert reduced.text == "#version 460\nshared int culprit;\nvoid main() {\nculprit = 2;\n}"
    assert reduced.options == needed


@pytest.mark.parametrize("error", [KeyError("lost"), glslcoop.CompileError([])])
def test_a_failure_of_the_compiler_is_a_fault(error, monkeypatch):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(glslcoop, "compile", fail)
    assert {outcome.kind for _, outcome in campaign(None, 3)} == {"fault"}
