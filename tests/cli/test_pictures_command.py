"""PNG files for `glslcoop run`, and `glslcoop draw`."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from glslcoop.cli.main import main

Image = pytest.importorskip("PIL.Image")
PngImagePlugin = pytest.importorskip("PIL.PngImagePlugin")

INVERT = """#version 450
layout(local_size_x = 3, local_size_y = 2) in;
layout(binding = 0, rgba8) uniform image2D photo;
void main() { ivec2 p = ivec2(gl_GlobalInvocationID); imageStore(photo, p, vec4(1 - imageLoad(photo, p).rgb, 1)); }
"""
SHOW = """#version 450
layout(binding = 0) uniform texture2D photo;
layout(binding = 1) uniform sampler how;
layout(location = 0) in vec2 uv;
layout(location = 1) in vec4 tint;
layout(location = 0) out vec4 colour;
layout(location = 1) out int column;
void main() { colour = tint * texture(sampler2D(photo, how), uv); column = 100 * int(gl_FragCoord.x); }
"""
RGB = np.arange(18, dtype=np.uint8).reshape(2, 3, 3) * 14
DRAW = ["draw", "show.frag", "-bphoto=photo.png", '-bhow={"Sampler": "nearest"}', "--size=6,4", "--input=tint=1"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("invert.comp").write_text(INVERT)
    Path("show.frag").write_text(SHOW)
    texts = PngImagePlugin.PngInfo()
    texts.add_text("Title", "ramp")
    Image.fromarray(RGB).save("photo.png", pnginfo=texts)


def invoke(*arguments):
    return CliRunner().invoke(main, arguments)


def test_run_rewrites_a_picture_and_keeps_its_texts():
    assert invoke("run", "invert.comp", "-bphoto=photo.png").exit_code == 0
    with Image.open("photo.png") as image:
        assert (np.array(image)[..., :3] == 255 - RGB).all() and image.text == {"Title": "ramp"}


def test_draw_writes_pictures_and_arrays():
    result = invoke(*DRAW, "-ocolour=out.png", "-ocolumn=column.npy")
    assert result.exit_code == 0, result.output
    with Image.open("out.png") as image:
        assert (np.array(image)[..., :3] == RGB.repeat(2, 0).repeat(2, 1)).all()
    assert np.load("column.npy")[0, :, 0].tolist() == [0, 100, 200, 300, 400, 500]


def test_a_texture_has_options_and_an_input_may_be_a_picture():
    texture = '-bphoto={"Texture": "photo.png", "swizzle": "1111"}'
    result = invoke(*DRAW[:2], texture, DRAW[3], "--size=3x2", "--input=tint=photo.png", "-ocolour=out.npy")
    assert result.exit_code == 0, result.output
    np.testing.assert_allclose(np.load("out.npy")[..., :3], RGB / 255, 1e-6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-oout.png"], "needs NAME=FILE; the outputs are `colour`, `column`"),
        (["-ocolour=out.png", "-ocolumn=other.png"], "do not all fit a byte"),
        (["-ocolour=photo.png"], "would overwrite the input"),
        (["-ocolour=out.png", "-ocolumn=./out.png"], "twice"),
        (["-ocolour=out.jpg"], "not the name of a .npy or .png file"),
        (["-ocolour=out.png", "-ocolumn=absent/out.npy"], "does not exist"),
        (["--size=4"], "the width and the height"),
        (['-b2={"Sampler": "nearest", "wrap": 1}'], "wrap"),
    ],
    ids=range(8),
)
def test_a_failed_draw_writes_nothing(arguments, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = invoke(*DRAW, *arguments)
    assert result.exit_code in (1, 2) and message in result.output
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_sanitize_takes_a_fragment_shader():
    assert invoke("sanitize", *DRAW[1:]).exit_code == 0
    Path("show.frag").write_text(SHOW.replace("colour = tint", "if (uv.x > 0.5) colour = tint"))
    assert "uninitialised" in invoke("sanitize", *DRAW[1:]).output


def deep_pixel(colour_type, channels, *extras):
    """A picture of one pixel with 16 bits in each channel, which Pillow cannot write."""
    header = b"IHDR" + struct.pack(">IIBBBBB", 1, 1, 16, colour_type, 0, 0, 0)
    chunks = [header, *extras, b"IDAT" + zlib.compress(bytes(1 + 2 * channels)), b"IEND"]
    framed = [struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each)) for each in chunks]
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: b"text", "does not begin"),
        (lambda data: data[:80], "truncated"),
        (lambda _: deep_pixel(2, 3), "16 bits"),
        (lambda _: deep_pixel(0, 1, b"tRNS\0\0"), "16 bits"),
    ],
    ids=["text", "truncated", "deep", "deep-transparent"],
)
def test_a_picture_that_cannot_be_read_whole_is_refused(change, message):
    Path("photo.png").write_bytes(change(Path("photo.png").read_bytes()))
    result = invoke("run", "invert.comp", "-bphoto=photo.png")
    assert result.exit_code == 2 and message in result.output.lower()
