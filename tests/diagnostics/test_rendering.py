import json
import pickle
import re

from glslcoop.base.options import Options
from glslcoop.base.source import Between
from glslcoop.diagnostics.messages import CompileError, Diagnostic, Note
from glslcoop.diagnostics.rendering import render
from glslcoop.diagnostics.reporter import Reporter
from glslcoop.syntax.files import FileCache, source_file
from glslcoop.syntax.preprocessor import preprocess


def scan(source, **headers):
    """A reporter, and a function from a token's text to its span."""
    options, reporter = Options(), Reporter()
    options.includer = lambda name, parent: headers[name]
    file = source_file("a.comp", "#version 450\n" + source)
    tokens = {
        token.text: token for token in preprocess(file, options, frozenset(), FileCache(), reporter).stream.tokens()
    }
    return reporter, lambda first, last=None: Between(tokens[first], tokens[last or first])


def at(line, column, length):
    return Diagnostic("error", "wrong", "", "a.comp", 1, column, 1, column + length, line)


def test_a_whole_diagnostic():
    reporter, span = scan('#define M(x) (bad + x)\nint old;\n#include "h"', h="\tv = M(1) * 2;")
    reporter.warning(span("bad", "2"), "odd", "that is odd").note(span("old"), "see").note(None, "so").help("fix it")
    (diagnostic,) = reporter.diagnostics(Options())
    assert str(diagnostic).splitlines() == [
        "h:1:6: warning: that is odd [-Wodd]",
        "    1 |     v = M(1) * 2;",
        "      |         ^~~~~~~~",
        "a.comp:3:5: note: see",
        "    3 | int old;",
        "      |     ^~~",
        "  note: so",
        "a.comp:2:15: note: from the macro `M`",
        "    2 | #define M(x) (bad + x)",
        "      |               ^~~",
        "a.comp:4:10: note: in the file included here",
        '    4 | #include "h"',
        "      |          ^~~",
        "  help: fix it",
    ]
    assert re.sub(r"\x1b\[[\d;]*m", "", render(diagnostic, colour=True)) == str(diagnostic) != render(diagnostic, True)


def test_reports_are_ordered_as_the_unit_reads_and_given_once():
    reporter, span = scan('a\n#include "h"\nc', h="\n" * 9 + "b")
    for name in "cbacb":
        reporter.error(span(name), "syntax", name)
    assert [each.message for each in reporter.diagnostics(Options())] == ["a", "b", "c"]


def test_warning_options():
    reporter, span = scan("a b c")
    reporter.warning(span("a"), "one", "a")
    reporter.warning(span("b"), "two", "b")
    reporter.error(span("c"), "syntax", "c")

    def reported(**settings):
        options = Options()
        for name, value in settings.items():
            setattr(options, name, value)
        return [each.severity[0] + each.message for each in reporter.diagnostics(options)]

    assert reported() == ["wa", "wb", "ec"]
    assert reported(warnings=False, warnings_are_errors=True) == ["ec"]
    assert reported(disabled_warnings={"one"}, warnings_are_errors=True) == ["eb", "ec"]


def test_a_span_over_lines_is_underlined_to_the_end_of_its_first():
    reporter, span = scan("x = f(a,\n  b);")
    reporter.error(span("f", ")"), "syntax", "wrong")
    (diagnostic,) = reporter.diagnostics(Options())
    assert (diagnostic.line, diagnostic.column, diagnostic.end_line, diagnostic.end_column) == (2, 5, 3, 5)
    assert str(diagnostic).endswith("|     ^~~~")


def test_diagnostics_are_plain_data():
    diagnostic = Diagnostic("error", "wrong", file="a", line=1, column=2, notes=(Note("so"),), help="fix it")
    error = pickle.loads(pickle.dumps(CompileError([diagnostic])))
    assert error.diagnostics == [diagnostic] != [Diagnostic("error", "wrong", file="a", line=1, column=2)]
    assert len({diagnostic, *error.diagnostics}) == 1
    assert str(error) == "a:1:2: error: wrong\n  note: so\n  help: fix it"
    assert json.loads(json.dumps(diagnostic.to_dict()))["notes"][0]["message"] == "so"


def test_a_long_line_is_cut_around_the_span():
    _, echo, underline = str(at("a + " * 5000 + "bad" + " + a" * 5000, 20_001, 3)).splitlines()
    assert len(echo) < 200 and echo.count("...") == 2
    assert underline.index("^~~") == echo.index("bad")


def test_the_underline_allows_for_escapes_and_wide_characters():
    _, echo, underline = str(at("/*\x1b[2J矩\u202e*/ bad", 12, 3)).splitlines()
    assert echo.endswith(r"/*\x1b[2J矩\u202e*/ bad")
    assert underline.index("^~~") == echo.index("bad") + 1


def test_only_the_heading_looks_like_a_diagnostic():
    text = str(at("bad; // a.comp:7: error: x, a.comp:8:1: warning: y", 1, 3))
    assert re.findall(r"a\.comp:(\d+)(?::\d+)?: (?:error|warning)", text) == ["1"]
