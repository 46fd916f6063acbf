"""The project's corpus. `glslcoop test tests/shaders --update` rewrites its snapshots."""

import pytest

from glslcoop.jobs.corpus import Corpus
from support.paths import TESTS

CORPUS = Corpus(TESTS / "shaders", TESTS / "expected")


@pytest.mark.parametrize("name", CORPUS.shaders())
def test_shader(name, validate):
    verdict = CORPUS.run(name)
    assert not verdict.problems, "\n".join(verdict.problems)
    if verdict.spirv:
        validate(verdict.spirv, verdict.target_env)


def test_no_snapshot_is_stale():
    assert CORPUS.stale_snapshots() == []
