"""The commands `costs` and `watch`."""

import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from glslcoop.cli.main import main

SOURCE = """#version 450
layout(local_size_x = 32) in;
layout(binding = 0) buffer Data { float data[]; };
void main() {
    uint at = gl_GlobalInvocationID.x * 8;
    data[at] = 2.0;
}
"""


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("k.comp").write_text(SOURCE)
    np.save("d.npy", np.zeros((20, 256), np.float32))

    def invoke(name, *words):
        result = CliRunner().invoke(main, [name, "k.comp", "-b", "data=d.npy", "--groups", "20", *words])
        assert not np.load("d.npy").any() and Path("k.comp").read_text() == SOURCE
        return result

    return invoke


def test_costs_in_each_form(command):
    result = command("costs", "--html", "k.html", "--lcov", "k.info")
    assert result.exit_code == 0 and "a sample of 8 of the 20" in result.stdout and "[-Wuncoalesced]" in result.stderr
    assert "<svg" in Path("k.html").read_text(encoding="utf-8") and "DA:6,8\n" in Path("k.info").read_text()
    assert json.loads(command("costs", "--json", "--all").stdout)["totals"]["transactions"] == 20 * 32


def test_watch_prints_and_saves(command):
    assert command("watch", "--at", "5:at", "--workgroup", "1").stdout.startswith(
        "workgroup (1, 0, 0), subgroup 0, visit 1:\n[256 264"
    )
    assert command("watch", "--at", "5:at", "-o", "at.npz").exit_code == 0
    with np.load("at.npz") as saved:
        assert saved["workgroup_19_0_0_subgroup_0_visit_1"][0] == 19 * 256
    assert (
        "k.comp:6: invocation (33, 0, 0) in workgroup (1, 0, 0) leaves 2.0"
        in command("watch", "--element", "data[1,8]").stdout
    )
    assert command("watch", "--element", "0[9]").stdout == "nothing stores to this element\n"


@pytest.mark.parametrize(
    "words, problem",
    [
        (["costs", "--html", "k.comp"], "would overwrite the input"),
        (["costs", "--like", "abacus"], "no device profile"),
        (["watch", "--at", "5:at", "-o", "d.npy"], "would overwrite the input"),
        (["watch"], "either `--at` or `--element`"),
        (["watch", "--element", "data"], "an array's key and an index"),
    ],
)
def test_refusals(command, words, problem):
    result = command(*words)
    assert result.exit_code == 2 and problem in result.stderr
