"""Files as people save them, through both commands. test_preprocessor.py has the details of decoding."""

import json

import pytest
from click.testing import CliRunner

import glslcoop
from glslcoop.cli import glslc
from glslcoop.cli.main import main

MAIN = """#version 450
// NOTE
#include "größe 1.glsl"
layout(local_size_x = 1) in;
layout(binding = 0) buffer Data { int x; }; /* NOTE
*/ void main() {
    x = TWICE(x);
}
"""
INCLUDED = "// NOTE\n#define TWICE(a) \\\n    (a + a)\n"
WAYS = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "Latin-1": lambda text: text.encode().replace(b"NOTE", "café".encode("latin-1")),
    "GBK": lambda text: text.encode().replace(b"NOTE", "矩阵乗".encode("gbk")),  # the last byte is a backslash
}


def save(tmp_path, encode, text=MAIN):
    folder = tmp_path / "mes créations"
    folder.mkdir(exist_ok=True)
    (folder / "größe 1.glsl").write_bytes(encode(INCLUDED))
    (folder / "noyau é.comp").write_bytes(encode(text))
    return folder / "noyau é.comp"


@pytest.mark.parametrize("way", WAYS)
def test_the_module_is_that_of_the_clean_file(way, tmp_path):
    clean = glslcoop.compile(MAIN, includer=lambda *_: INCLUDED).spirv
    path, output = save(tmp_path, WAYS[way]), tmp_path / "résultat 1.spv"
    assert glslc.run(["--target-env=vulkan1.3", str(path), "-o", str(output)]) == 0
    assert output.read_bytes() == clean


@pytest.mark.parametrize("way", WAYS)
def test_errors_keep_their_places(way, tmp_path):
    path = save(tmp_path, WAYS[way], MAIN.replace("x = ", "y = "))
    (error,) = json.loads(CliRunner().invoke(main, ["check", "--format", "json", str(path)]).stdout)
    assert (error["file"], error["line"], error["column"]) == (str(path), 7, 5)
    assert error["source_line"] == "    y = TWICE(x);"


@pytest.mark.parametrize("way", WAYS)
def test_the_source_can_go_into_the_module(way, tmp_path, validate):
    shader = glslcoop.compile_file(save(tmp_path, WAYS[way]), debug=True)
    validate(shader.spirv)
    assert "noyau é.comp" in shader.disassemble()


@pytest.mark.parametrize(
    ("data", "expected"),
    [(MAIN.encode("utf-16"), "save it as UTF-8"), (b"", "is empty"), (bytes(range(256)), "is a binary file")],
    ids=["UTF-16", "empty", "binary"],
)
def test_other_files_get_one_message_and_no_output(data, expected, tmp_path):
    path, output = save(tmp_path, lambda _: data), tmp_path / "a.spv"
    result = CliRunner().invoke(main, ["compile", str(path), "-o", str(output)])
    assert (result.exit_code, result.stderr.count("error:"), output.exists()) == (1, 1, False)
    assert expected in result.stderr


def test_an_included_file_in_utf16_is_named(tmp_path):
    path = save(tmp_path, lambda text: text.encode("utf-16" if text is INCLUDED else "utf-8"))
    (error,) = glslcoop.check(path)
    assert "größe 1.glsl` is in UTF-16" in error.message
