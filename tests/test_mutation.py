"""A slice of tools/mutate.py: mutants of the corpus give diagnostics or valid SPIR-V."""

import itertools
import runpy
from collections import Counter
from pathlib import Path

import pytest

import glslcoop

TOOL = runpy.run_path(str(Path(__file__).parent.parent / "tools" / "mutate.py"))


def campaign(validate, count):
    return list(itertools.islice(TOOL["Campaign"](TOOL["FOLDERS"], 0, validate).run(), count))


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


@pytest.mark.parametrize("error", [KeyError("lost"), glslcoop.CompileError([])])
def test_a_failure_of_the_compiler_is_a_fault(error, monkeypatch):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(glslcoop, "compile", fail)
    assert {outcome.kind for _, outcome in campaign(None, 3)} == {"fault"}
