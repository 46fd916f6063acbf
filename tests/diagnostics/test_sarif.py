"""What GitHub asks of a SARIF log."""

import json

from glslcoop import Diagnostic, Note
from glslcoop.diagnostics.reports import as_sarif


def test_every_related_location_has_a_place():
    notes = (Note("nowhere"), Note("here", "a.glsl", 2, 1, 2, 4))
    log = json.loads(as_sarif([Diagnostic("error", "wrong", file="a.comp", line=1, notes=notes, help="mend it")]))
    [result] = log["runs"][0]["results"]
    assert result["message"]["text"] == "wrong\nnote: nowhere\nhelp: mend it"
    assert [each["physicalLocation"]["region"]["startLine"] for each in result["relatedLocations"]] == [2]
