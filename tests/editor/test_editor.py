"""The language server, through the protocol. The folder's name has a space, and lines have wide characters."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("pygls")

from benchmark_editor import type_in
from editor_client import Client, position
from pygls.uris import to_fs_path

WIDE = "/* 😀é */ "
HEADER = """#ifndef COMMON
#define COMMON
#define SQUARE(x) ((x) * (x) * gain)
struct Pair { TYPE first; vec3 second; };
const float gain = 2.5;
float scale(float value, out int count);
#ifdef FAST
float speed() { return 2.0; }
#else
float speed() { return 1.0; }
#endif
#endif
"""
SHADER = f"""#version 460
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#include "lib/common.glsl"
layout(local_size_x = 32) in;
layout(constant_id = 3) const uint ROWS = 16;
layout(binding = 1) buffer Data {{ Pair pair; float data[]; }} io;
layout(binding = 2) buffer Extra {{ int extra; }};
float scale(float value, out int count) {{ count = extra; return value * gain; }}
float scale(int whole) {{ return float(whole); }}
void main() {{
    coopmat<float, gl_ScopeSubgroup, ROWS, 8, gl_MatrixUseAccumulator> tile;
    int count;
    {{ int hidden = 1; count = hidden; }}
    {WIDE}float total = scale(io.pair.first, count) + SQUARE(speed());
    // here
    io.data[gl_LocalInvocationIndex] = max(total, io.pair.second.xy.x);
    float later = scale(count);
}}
"""
JOBS = "--target-env=vulkan1.3 main.comp -o slow.spv -DTYPE=float\n--target-env=vulkan1.3 main.comp -o fast.spv -DTYPE=float -DFAST\n"  # fmt: skip  # noqa: E501


@pytest.fixture(scope="module")
def client():
    client = Client()
    yield client
    assert client.stop() == 0


class Editor:
    """In a text or a mark, `$` is the cursor."""

    def __init__(self, client, folder):
        self.client = client
        self.folder = folder
        self.texts = {}

    def save(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text, encoding="utf-8")

    def write(self, text, name="main.comp"):
        self.texts[name] = text
        self.client.write(self.folder / name, text)
        return self.client.diagnostics(self.folder / name)

    def problems(self, text, name="main.comp"):
        return [each for each in self.write(text, name) if each.get("code") != "inactive"]

    def ask(self, feature, mark, name="main.comp", **params):
        text = self.texts[name]
        at = position(text, text.index(mark.replace("$", "")) + mark.index("$"))
        return self.client.ask(feature, self.folder / name, position=at, **params)

    def typing(self, feature, line):
        text = SHADER.replace("// here", line)
        self.write(text.replace("$", ""))
        return self.client.ask(feature, self.folder / "main.comp", position=position(text, text.index("$")))

    def offsets(self, text, span):
        lines = text.split("\n")
        ends = []
        for end in (span["start"], span["end"]):
            units = lines[end["line"]].encode("utf-16-le")[: 2 * end["character"]]
            ends.append(sum(len(line) + 1 for line in lines[: end["line"]]) + len(units.decode("utf-16-le")))
        return ends

    def covered(self, span, name="main.comp"):
        text = self.texts.get(name) or (self.folder / name).read_text("utf-8")
        start, end = self.offsets(text, span)
        return text[start:end]

    def place(self, location):
        path = Path(to_fs_path(location["uri"]))  # on Windows, the case of the drive's letter varies
        (name,) = [name for name in ("main.comp", "lib/common.glsl") if self.folder / name == path]
        return name, location["range"]["start"]["line"] + 1, self.covered(location["range"], name)

    def fixed(self, text, name="main.comp"):
        (problem,) = self.problems(text, name)
        path, context = self.folder / name, {"diagnostics": [problem]}
        (action,) = self.client.ask("codeAction", path, range=problem["range"], context=context)
        (edit,) = action["edit"]["changes"][path.as_uri()]
        start, end = self.offsets(text, edit["range"])
        return text[:start] + edit["newText"] + text[end:]


@pytest.fixture
def editor(client, tmp_path):
    editor = Editor(client, tmp_path.resolve() / "my shaders")
    editor.save("glslcoop.toml", 'jobs = "all.jobs"\n')
    for name, text in {"all.jobs": JOBS, "main.comp": SHADER, "lib/common.glsl": HEADER}.items():
        editor.save(name, text)
    yield editor
    for path in list(client.versions):
        client.close_file(path)


def test_errors_follow_the_unsaved_text_and_count_utf16_units(editor):
    assert editor.write(SHADER) == []
    (error,) = editor.write(SHADER.replace("io.pair.first,", "io.pair.frist,"))
    assert (error["severity"], editor.covered(error["range"])) == (1, "frist")
    assert error["message"] == "`Pair` has no member `frist`\nhelp: did you mean `first`?"
    assert editor.write(SHADER) == []


def test_notes_are_related_information(editor):
    (error,) = editor.write(SHADER.replace("void main", "const float gain = 1.0;\nvoid main"))
    assert [editor.place(each["location"]) for each in error["relatedInformation"]] == [("lib/common.glsl", 5, "gain")]


def test_hazards_are_warnings_with_their_names(editor):
    (warning,) = editor.write(SHADER.replace("// here", "if (gl_LocalInvocationIndex < 3) barrier();"))
    assert (warning["severity"], warning["code"], editor.covered(warning["range"])) == (2, "divergence", "barrier()")


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_lines_are_counted_as_they_stand(editor, ending):
    (error,) = editor.write("#version 460\n#line 90\n// \f\u2028\nvoid main() { oops; }\n".replace("\n", ending))
    assert error["range"]["start"] == {"line": 3, "character": 14}


def test_a_header_is_seen_through_its_shader_and_changes_it(editor):
    editor.write(SHADER)
    assert editor.problems(HEADER, "lib/common.glsl") == []  # `TYPE` comes from the job
    (error,) = editor.problems(HEADER.replace("return 1.0", "return one"), "lib/common.glsl")
    assert editor.covered(error["range"], "lib/common.glsl") == "one"
    while not editor.client.diagnostics(editor.folder / "main.comp"):
        editor.client.receive()
    (error,) = editor.client.diagnostics(editor.folder / "main.comp")
    assert error["message"] == "in common.glsl:10: unknown name `one`"
    assert editor.covered(error["range"]) == '"lib/common.glsl"'


def test_headers_without_a_project(editor):
    (editor.folder / "glslcoop.toml").unlink()
    editor.save("user.frag", '#version 460\n#define TYPE int\n#include "used.glsl"\nvoid main() {}\n')
    assert editor.write("TYPE f() { discard; return 1; }\n", "used.glsl") == []
    assert editor.write("int f() { return 1; }\n", "lone.glsl") == []
    assert [each["message"] for each in editor.write("TYPE f;\n", "lone.glsl")] == ["unknown type `TYPE`"]


def test_a_header_finds_its_stage_in_another_folder_or_among_the_build_s_commands(editor):
    editor.save("passes/user.frag", '#version 460\n#include "../lib/clip.h"\nvoid main() {}\n')
    assert editor.write("void clip() { discard; }\n", "lib/clip.h") == []
    editor.save("all.jobs", "cc -c app.c\ncd passes && /sdk/glslc -DTYPE=int -I../inc mesh.vert -o mesh.spv\n")
    editor.save("glslcoop.toml", 'jobs = ["all.jobs"]')
    editor.save("passes/mesh.vert", '#version 460\n#include "ids.h"\nvoid main() {}\n')
    assert editor.write("TYPE id() { return gl_VertexIndex; }\n", "inc/ids.h") == []


def test_a_pipeline_s_mismatch_is_shown_in_both_stages_and_follows_both(editor):
    vertex = "#version 460\nlayout(location = 0) out vec2 uv;\nvoid main() { uv = vec2(1); }\n"
    fragment = "#version 460\nlayout(location = 0) in vec3 at;\nvoid main() { gl_FragDepth = at.x; }\n"
    editor.save("glslcoop.toml", 'pipelines = [["a.vert", "a.frag"]]')
    editor.save("a.vert", vertex)
    (error,) = editor.write(fragment, "a.frag")
    assert (error["code"], editor.covered(error["range"], "a.frag")) == ("interface-mismatch", "at")
    (error,) = editor.write(vertex, "a.vert")
    assert editor.covered(error["range"], "a.vert") == "uv"
    assert editor.write(vertex.replace("vec2", "vec3"), "a.vert") == []
    while editor.client.diagnostics(editor.folder / "a.frag"):
        editor.client.receive()


def test_skipped_branches_follow_the_preferred_job(editor):
    def skipped():
        hints = editor.write(HEADER, "lib/common.glsl")
        assert [(each["severity"], each["tags"]) for each in hints] == [(4, [1])]
        return editor.covered(hints[0]["range"], "lib/common.glsl")

    assert skipped() == "float speed() { return 2.0; }"
    moved = editor.write("\n" + HEADER.replace("2.0", "2.0 + 1.0"), "lib/common.glsl")
    assert editor.covered(moved[0]["range"], "lib/common.glsl") == "float speed() { return 2.0 + 1.0; }"
    editor.save("glslcoop.toml", 'jobs = "all.jobs"\nprefer = ["fast.spv"]\n')
    assert skipped() == "float speed() { return 1.0; }"


def test_a_table_in_pyproject_gives_flags_and_a_device(editor):
    (editor.folder / "glslcoop.toml").unlink()
    table = '[tool.glslcoop]\nflags = "-DTYPE=float"\ndevice = "lavapipe"\nspec = { ROWS = %d, OTHERS = 1 }\n'
    text = SHADER.replace("// here", "coopMatLoad(tile, io.data, 0, 8, 0);")
    editor.save("pyproject.toml", table % 8)
    assert editor.write(text) == []
    editor.save("pyproject.toml", table % 128)
    (error,) = editor.write(text)
    assert "llvmpipe" in error["message"] and "tile" in text.split("\n")[error["range"]["start"]["line"]]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("jobs = ", "Invalid value"),
        ("job = 'a'", "there is no setting `job`"),
        ("jobs = 3", "`jobs` must be a string"),
        ("jobs = 'gone.jobs'", "gone.jobs"),
        ("jobs = 'main.comp'", "not a job file"),
        ("flags = '--nonsense'", "--nonsense"),
        ("device = 'abacus'", "abacus"),
    ],
)
def test_a_wrong_project_file_is_named(editor, settings, words):
    editor.save("glslcoop.toml", settings)
    (error,) = editor.write("#version 460\nvoid main() {}\n")
    assert "glslcoop.toml" in error["message"] and words in error["message"]


@pytest.mark.parametrize(
    ("mark", "words"),
    [
        ("max(to$tal", "\nfloat total\n"),
        ("> ti$le", "16×8 matrix of `float`; scope: gl_ScopeSubgroup; rows: 16 (`ROWS`)"),
        ("coop$mat<", "use: gl_MatrixUseAccumulator"),
        ("RO$WS, 8", "layout(constant_id = 3) const uint ROWS = 16"),
        ("value * ga$in", "const float gain = 2.5"),
        ("i$o.data", "buffer Data io\n```\n\nSet 0, binding 1."),
        ("io.da$ta", "float[] data\n```\n\nAt offset 32"),
        ("= ex$tra", "int extra"),
        ("second.x$y", "vec2 xy"),
        ("Pa$ir pair", "struct Pair {\n    float first;\n    vec3 second;\n}"),
        ("= sca$le(io", "\nfloat scale(float value, out int count)\n"),
        ("= sca$le(count", "\nfloat scale(int whole)\n"),
        ("SQU$ARE(", "#define SQUARE(x) ((x) * (x) * gain)"),
        ("gl_Local$InvocationIndex", "in uint gl_LocalInvocationIndex"),
        ("m$ax(", "\nfloat max(float x, float y)\n"),
        ("m$ax(", "max(gen<"),
    ],
)
def test_hover(editor, mark, words):
    editor.write(SHADER)
    assert words in editor.ask("hover", mark)["contents"]["value"]


def test_a_lone_signature_is_shown_once(editor):
    editor.write(SHADER.replace("// here", "barrier();"))
    assert editor.ask("hover", "bar$rier")["contents"]["value"].count("void barrier()") == 1


@pytest.mark.parametrize("feature", ["hover", "definition", "completion", "signatureHelp", "documentSymbol"])
def test_a_file_that_is_not_open_has_no_answers(editor, feature):
    assert editor.client.ask(feature, editor.folder / "main.comp", position=position("", 0)) is None


def test_no_hover_in_a_comment(editor):
    editor.write(SHADER)
    assert editor.ask("hover", "// he$re") is None


@pytest.mark.parametrize(
    ("name", "mark", "expected"),
    [
        ("main.comp", "max(to$tal", [("main.comp", 15, "total")]),
        ("main.comp", "pair.fir$st", [("lib/common.glsl", 4, "first")]),
        ("main.comp", "SQU$ARE(", [("lib/common.glsl", 3, "SQUARE")]),
        ("main.comp", "(spe$ed", [("lib/common.glsl", 10, "speed")]),
        ("main.comp", "= sca$le(count", [("main.comp", 10, "scale")]),
        ("main.comp", "lib/com$mon", [("lib/common.glsl", 1, "")]),
        ("main.comp", "m$ax(", []),
        ("lib/common.glsl", "* ga$in)", [("lib/common.glsl", 5, "gain")]),
        ("lib/common.glsl", "float sca$le", [("main.comp", 9, "scale")]),
        ("lib/common.glsl", "#ifndef COM$MON", [("lib/common.glsl", 2, "COMMON")]),
        ("lib/common.glsl", "TY$PE", []),
    ],
)
def test_definition(editor, name, mark, expected):
    editor.write(SHADER if name == "main.comp" else HEADER, name)
    assert list(map(editor.place, editor.ask("definition", mark, name))) == expected


@pytest.mark.parametrize(
    ("mark", "with_declaration", "expected"),
    [
        ("value * ga$in", True, [("lib/common.glsl", 3), ("lib/common.glsl", 5), ("main.comp", 9)]),
        ("value * ga$in", False, [("lib/common.glsl", 3), ("main.comp", 9)]),
        ("    int co$unt;", False, [("main.comp", 14), ("main.comp", 15), ("main.comp", 18)]),
        ("float sca$le(float", True, [("lib/common.glsl", 6), ("main.comp", 9), ("main.comp", 15)]),
        ("Pair pa$ir", False, [("main.comp", 15), ("main.comp", 17)]),
        ("SQU$ARE(", True, [("lib/common.glsl", 3), ("main.comp", 15)]),
    ],
)
def test_references(editor, mark, with_declaration, expected):
    editor.write(SHADER)
    found = editor.ask("references", mark, context={"includeDeclaration": with_declaration})
    assert [editor.place(each)[:2] for each in found] == expected


@pytest.mark.parametrize(
    ("line", "offered", "withheld"),
    [
        ("to$", "total count io extra gain Pair speed SQUARE coopMatLoad vec3 while", "hidden later value whole"),
        ("for (int i = 0; i < 3; i++) { data[$", "i total", "later"),
        (WIDE + "io.$", "pair data", "total"),
        ("float x = max(io.pair.se$", "first second", "pair"),
        ("if (io.pair.second.$) {}", "x z xyz rgb", "w"),
        ("tile.$", "length", "x"),
        ("#ex$", "extension include", "total"),
        ("#extension GL_NV_$", "GL_NV_cooperative_vector", "total"),
        ("layout(bin$", "binding", "total"),
        ("#if FAST\n    to$", "total", "hidden"),
        ("// to$", "", "total"),
        ("total = 1.$", "", "total x"),
    ],
)
def test_completion_in_half_typed_text(editor, line, offered, withheld):
    labels = {item["label"] for item in editor.typing("completion", line)}
    assert (set(offered.split()) - labels, set(withheld.split()) & labels) == (set(), set())


@pytest.mark.parametrize(
    ("line", "label", "parameter"),
    [
        ("scale(max(1.0, 2.0), $", "float scale(float value, out int count)", "out int count"),
        ("Pair p = Pair($);", "Pair(float first, vec3 second)", "float first"),
        ("total = SQUARE(to$)", "SQUARE(x)", "x"),
        ("coopMatLoad(tile, io.data, (1 + $", "void coopMatLoad(", "element"),
        ("coopMatMulAdd(coopmat<float, 3, 8, 8, 0>(0), $", "coopMatMulAdd(", " B"),
        ("texture($", "texture(", "sampler"),
    ],
)
def test_signature_help(editor, line, label, parameter):
    found = editor.typing("signatureHelp", line)
    signature = found["signatures"][found["activeSignature"]]
    start, end = signature["parameters"][found["activeParameter"]]["label"]
    assert label in signature["label"] and parameter.lower() in signature["label"][start:end].lower()


def test_outline(editor):
    def names(name):
        symbols = editor.client.ask("documentSymbol", editor.folder / name)
        return [(each["name"], *[child["name"] for child in each.get("children", [])]) for each in symbols]

    editor.write(SHADER.replace("// here", "total = ("))
    editor.write(HEADER, "lib/common.glsl")
    blocks = [("Data", "pair", "data"), ("io",), ("Extra", "extra")]
    assert names("main.comp") == [("ROWS",), *blocks, ("scale",), ("scale",), ("main",)]
    pair = ("Pair", "first", "second")
    assert names("lib/common.glsl") == [("COMMON",), ("SQUARE",), pair, ("gain",), ("scale",), ("speed",)]


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("max(total", "max(totl"),
        ("io.pair.first", "io.pair.frist"),
        ("io.data[gl", "data[gl"),
        ("binding = 2", "bindnig = 2"),
        ("int count;", "int count"),
        ("const uint", "const unsigned int"),
    ],
)
def test_quick_fixes_restore_the_text(editor, right, wrong):
    text = SHADER.replace(right, wrong)
    if wrong == "int count":
        text = text.replace("    { int hidden", "    count = 0; { int hidden")
    assert editor.fixed(text).replace("count = 0; ", "") == SHADER


@pytest.mark.parametrize(
    ("before", "comment"),
    [("", "// glslcoop: allow(divergence)"), ("// glslcoop: allow(race)", "// glslcoop: allow(divergence, race)")],
)
def test_a_warning_can_be_allowed(editor, before, comment):
    barrier = "if (gl_LocalInvocationIndex < 3) barrier();"
    fixed = editor.fixed(SHADER.replace("// here", f"{before}\n    {barrier}".lstrip()))
    assert fixed == SHADER.replace("// here", f"{comment}\n    {barrier}")
    assert editor.problems(fixed) == []


def test_a_missing_extension_is_added(editor):
    line = "#extension GL_KHR_shader_subgroup_basic : require\n"
    text = SHADER.replace("460\n", "460 // new\n").replace("// here", "subgroupBarrier();")
    assert editor.fixed(text) == text.replace("// new\n", "// new\n" + line)
    editor.write(SHADER)
    text = HEADER + "void wait() { subgroupBarrier(); }\n"
    assert editor.fixed(text, "lib/common.glsl") == line + text


def test_typing_never_fails(editor):
    lengths = range(SHADER.index("float scale(int"), len(SHADER) + 1)
    assert type_in(editor.client, editor.folder / "main.comp", SHADER, lengths, ask_every=3) == len(lengths)
    assert editor.client.diagnostics(editor.folder / "main.comp") == []


def test_a_client_without_capabilities_gets_the_oldest_forms(editor):
    editor.client = client = Client(capabilities={})
    try:
        path = editor.folder / "main.comp"
        (error,) = editor.write(SHADER.replace("void main", "const float gain = 1.0;\nvoid main"))
        assert "relatedInformation" not in error and "\nnote: common.glsl:5: " in error["message"]
        editor.write(SHADER)
        assert editor.write(HEADER, "lib/common.glsl") == []  # a skipped branch cannot be shown faded
        symbols = client.ask("documentSymbol", editor.folder / "lib/common.glsl")
        assert [(each["name"], each["kind"], each.get("containerName")) for each in symbols[2:4]] == [
            ("Pair", 5, None),
            ("first", 8, "Pair"),
        ]
        assert all("location" in each for each in symbols)
        (error,) = editor.write(SHADER.replace("max(total", "max(totl"))
        assert client.ask("codeAction", path, range=error["range"], context={"diagnostics": []}) == []
        editor.write(SHADER)
        assert editor.ask("hover", "i$o.data")["contents"] == {
            "kind": "plaintext",
            "value": "buffer Data io\n\nSet 0, binding 1.",
        }
        assert max(item["kind"] for item in editor.typing("completion", "to$")) <= 18
        signature = editor.typing("signatureHelp", "max(1.0, $")["signatures"][0]
        assert [each["label"].split()[-1] for each in signature["parameters"]] == ["x", "y"]
        assert "`" not in signature["documentation"]
    finally:
        assert client.stop() == 0


def test_quick_fixes_are_withheld_when_other_actions_are_asked_for(editor):
    (error,) = editor.write(SHADER.replace("max(total", "max(totl"))
    context = {"diagnostics": [], "only": ["source.organizeImports"]}
    assert editor.client.ask("codeAction", editor.folder / "main.comp", range=error["range"], context=context) == []


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links")
def test_a_file_and_a_link_to_it_are_two_documents(editor):
    (editor.folder / "link.comp").symlink_to("main.comp")
    assert editor.write(SHADER) == []
    (error,) = editor.write(SHADER.replace("max(total", "max(totl"), "link.comp")
    assert editor.covered(error["range"], "link.comp") == "totl"
    assert "float total" in editor.ask("hover", "max(to$tal")["contents"]["value"]
    editor.client.close_file(editor.folder / "link.comp")
    assert "float total" in editor.ask("hover", "max(to$tal")["contents"]["value"]


@pytest.mark.skipif(os.name != "posix", reason="needs named pipes")
def test_pipes_in_the_folder_are_not_read(editor):
    for name in ("pipe", "pipe.comp", "lib/glslcoop.toml"):
        os.mkfifo(editor.folder / name)
    editor.save("other.comp", '#version 460\n#include "pipe"\n')
    assert editor.write("int q;\n", "lone.glsl") == editor.write("int q;\n", "lib/lone.glsl") == []


def test_a_buffer_without_a_file(client):
    document = {"uri": "untitled:Untitled-1", "version": 1, "languageId": "glsl", "text": "#version 460\nint a = b;"}
    client.notify("textDocument/didOpen", textDocument=document)
    while document["uri"] not in client.published:
        client.receive()
    client.notify("textDocument/didClose", textDocument={"uri": document["uri"]})
    assert [each["message"] for each in client.published[document["uri"]]["diagnostics"]] == ["unknown name `b`"]


NEOVIM = """
assert(vim.filetype.match({ filename = "/app/shaders/lib/a.h" }) == "glsl")
assert(vim.filetype.match({ filename = "/app/src/a.h" }) ~= "glsl")
vim.cmd.edit("main.comp")
assert(vim.wait(30000, function() return #vim.diagnostic.get(0) > 0 end), "no diagnostics came")
local found = vim.diagnostic.get(0)[1]
local word = vim.api.nvim_buf_get_text(0, found.lnum, found.col, found.end_lnum, found.end_col, {})[1]
vim.api.nvim_win_set_cursor(0, { found.lnum + 1, found.col })
vim.lsp.buf.code_action({ apply = true })
assert(vim.wait(30000, function() return #vim.diagnostic.get(0) == 0 end), "the fix did not help")
vim.cmd.write()
vim.lsp.buf.definition()
assert(vim.wait(30000, function() return vim.fn.expand("%:t") == "common.glsl" end), "no jump")
io.stdout:write(vim.json.encode({ word, vim.fn.line("."), vim.fn.expand("<cword>") }))
"""


def test_in_neovim_as_the_manual_sets_it_up(editor, tool, request, monkeypatch):
    page = (request.config.rootpath / "docs" / "editor.md").read_text("utf-8")
    setup = re.search(r"```lua\n(.*?)```", page, re.DOTALL)[1]
    editor.save(
        "check.lua", setup.replace('"glslcoop", "lsp"', f'[[{sys.executable}]], "-m", "glslcoop", "lsp"') + NEOVIM
    )
    editor.save("main.comp", SHADER.replace("io.pair.first,", "io.pair.frist,"))
    for folder in ("STATE", "CACHE", "DATA"):
        monkeypatch.setenv(f"XDG_{folder}_HOME", str(editor.folder / "neovim"))
    command = [tool("nvim"), "--headless", "--clean", "-l", "check.lua"]
    done = subprocess.run(command, cwd=editor.folder, capture_output=True, text=True, timeout=100)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == ["frist", 4, "first"]
    assert (editor.folder / "main.comp").read_text("utf-8") == SHADER
