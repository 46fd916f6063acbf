"""The table of image formats, and the conversion of texels."""

import numpy as np
import pytest

from glslcoop.runtime.launch.formats import BY_DECLARATION, FORMATS
from glslcoop.runtime.launch.texels import decode, encode
from glslcoop.spirv.reader import Operand


def test_every_format_that_a_shader_can_declare_has_a_row():
    assert set(BY_DECLARATION) == {Operand("ImageFormat", number).name for number in range(1, 42)}


@pytest.mark.parametrize("format", FORMATS.values(), ids=str)
def test_a_texel_survives_decoding_and_encoding(format):
    components = decode(format, np.random.default_rng(0).integers(0, 256, (4096, format.size), np.uint8))
    np.testing.assert_array_equal(decode(format, encode(format, components)), components)


@pytest.mark.parametrize(
    ("name", "word", "components"),
    [
        ("b8g8r8a8_unorm", 0xFF0033FF, [0, 0.2, 1, 1]),
        ("r8g8b8a8_srgb", 0x3300BCFF, [1, 0.50289, 0, 0.2]),
        ("r8g8_snorm", 0x817F, [1, -1, 0, 1]),
        ("r5g6b5_unorm_pack16", 0xF800, [1, 0, 0, 1]),
        ("a1r5g5b5_unorm_pack16", 0x001F, [0, 0, 1, 0]),
        ("a2b10g10r10_uint_pack32", 0x80300805, [5, 2, 3, 2]),
        ("b10g11r11_ufloat_pack32", 0x702003C0, [1, 2, 0.5, 1]),
        ("e5b9g9r9_ufloat_pack32", 0x81010100, [1, 0.5, 0.25, 1]),
        ("x8_d24_unorm_pack32", 0xFFFFFF, [1, 0, 0, 1]),
    ],
)
def test_known_texels(name, word, components):
    format = FORMATS[name]
    texel = np.frombuffer(word.to_bytes(format.size, "little"), np.uint8)[None]
    found = decode(format, texel)
    np.testing.assert_allclose(found[0], components, atol=1e-5)
    np.testing.assert_array_equal(encode(format, found), texel)
