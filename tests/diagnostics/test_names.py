"""Every diagnostic has a name from the one table, and the manual explains each name."""

import ast
import re
from pathlib import Path

import glslcoop
from glslcoop.diagnostics.names import ERROR_NAMES, WARNING_NAMES
from glslcoop.diagnostics.reports import as_github, as_sarif

ROOT = Path(__file__).parents[2]
PASSES = ("builtins", "checker", "emitter", "hazards", "syntax", "transforms")


def names_given(*methods):
    """The second argument of each call of these methods in the passes, with its place, unless it is handed on."""
    for path in sorted(path for folder in PASSES for path in (ROOT / "glslcoop" / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in methods:
                name = node.args[1]
                if len(node.args) < 3 or isinstance(name, ast.Constant):
                    yield f"{path.name}:{node.lineno}", ast.unparse(name).strip("'")


def test_every_error_is_named_from_the_table():
    given = list(names_given("error", "type_error", "fatal"))
    assert len(given) > 300
    assert [each for each in given if each[1] not in ERROR_NAMES] == []


def test_every_warning_is_named_from_the_table():
    given = list(names_given("warning"))
    assert len(given) > 10
    assert [each for each in given if each[1] not in WARNING_NAMES] == []


def test_no_error_has_the_name_of_a_warning():
    assert not ERROR_NAMES & WARNING_NAMES


def test_the_manual_explains_every_name():
    page = (ROOT / "docs" / "diagnostics.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^\| `([\w-]+)` \|", page, re.MULTILINE)) == ERROR_NAMES | WARNING_NAMES


def test_programs_get_the_name_and_people_do_not():
    [error] = glslcoop.check("#version 450\nvoid main() { total += 1; }", filename="sum.comp")
    assert error.name == error.to_dict()["name"] == "unknown-name"
    assert error.to_dict()["subjects"] == ["total"]
    assert '"ruleId": "unknown-name"' in as_sarif([error])
    assert "title=glslcoop unknown-name::" in as_github([error])
    assert str(error).splitlines()[0] == "sum.comp:2:15: error: unknown name `total`"
