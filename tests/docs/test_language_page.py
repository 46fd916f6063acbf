"""The tables of docs/language.md against what they describe."""

import re

from glslcoop.base import limits
from glslcoop.builtins.catalog import EXTENSIONS, extension_named
from support.paths import ROOT

PAGE = (ROOT / "docs" / "language.md").read_text(encoding="utf-8")


def table(heading):
    section = PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in section.splitlines() if line.startswith("| `")]


def least_spirv(name):
    extension = extension_named(name)
    return max([extension.spirv, *map(least_spirv, extension.implies + extension.builds_on)])


def test_the_extensions_are_those_of_the_registry():
    listed = [(name, spirv or "1.0") for names, _, spirv in table("Extensions") for name in re.findall(r"\w+", names)]
    assert sorted(listed) == sorted((name, f"1.{least_spirv(name) >> 8 & 7}") for name in EXTENSIONS)


def test_the_limits_are_those_of_the_compiler():
    listed = {name.strip("`"): int(value.replace(",", "")) for name, value, _ in table("Limits")}
    assert listed == {name: value for name, value in vars(limits).items() if name.startswith("MAX_")}
