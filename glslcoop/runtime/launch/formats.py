"""Image formats: every uncompressed one that Vulkan requires or that a shader can declare, and a few common others."""

from __future__ import annotations

from dataclasses import dataclass

# Vulkan's name and number, the channels and their bits from the lowest up, their encoding, and SPIR-V's name.
# `d` is depth, `s` stencil, `e` a shared exponent and `x` padding. A format with both depth and stencil stands for its
# depth aspect, as a copy to a buffer lays that out; the stencil aspect is `s8_uint`.
_ROWS = """
r4g4b4a4_unorm_pack16     2           abgr  4,4,4,4      unorm   -
b4g4r4a4_unorm_pack16     3           argb  4,4,4,4      unorm   -
r5g6b5_unorm_pack16       4           bgr   5,6,5        unorm   -
b5g6r5_unorm_pack16       5           rgb   5,6,5        unorm   -
r5g5b5a1_unorm_pack16     6           abgr  1,5,5,5      unorm   -
b5g5r5a1_unorm_pack16     7           argb  1,5,5,5      unorm   -
a1r5g5b5_unorm_pack16     8           bgra  5,5,5,1      unorm   -
r8_unorm                  9           r     8            unorm   R8
r8_snorm                  10          r     8            snorm   R8Snorm
r8_uint                   13          r     8            uint    R8ui
r8_sint                   14          r     8            sint    R8i
r8_srgb                   15          r     8            srgb    -
r8g8_unorm                16          rg    8,8          unorm   Rg8
r8g8_snorm                17          rg    8,8          snorm   Rg8Snorm
r8g8_uint                 20          rg    8,8          uint    Rg8ui
r8g8_sint                 21          rg    8,8          sint    Rg8i
r8g8b8a8_unorm            37          rgba  8,8,8,8      unorm   Rgba8
r8g8b8a8_snorm            38          rgba  8,8,8,8      snorm   Rgba8Snorm
r8g8b8a8_uint             41          rgba  8,8,8,8      uint    Rgba8ui
r8g8b8a8_sint             42          rgba  8,8,8,8      sint    Rgba8i
r8g8b8a8_srgb             43          rgba  8,8,8,8      srgb    -
b8g8r8a8_unorm            44          bgra  8,8,8,8      unorm   -
b8g8r8a8_srgb             50          bgra  8,8,8,8      srgb    -
a8b8g8r8_unorm_pack32     51          rgba  8,8,8,8      unorm   -
a8b8g8r8_snorm_pack32     52          rgba  8,8,8,8      snorm   -
a8b8g8r8_uint_pack32      55          rgba  8,8,8,8      uint    -
a8b8g8r8_sint_pack32      56          rgba  8,8,8,8      sint    -
a8b8g8r8_srgb_pack32      57          rgba  8,8,8,8      srgb    -
a2r10g10b10_unorm_pack32  58          bgra  10,10,10,2   unorm   -
a2b10g10r10_unorm_pack32  64          rgba  10,10,10,2   unorm   Rgb10A2
a2b10g10r10_uint_pack32   68          rgba  10,10,10,2   uint    Rgb10a2ui
r16_unorm                 70          r     16           unorm   R16
r16_snorm                 71          r     16           snorm   R16Snorm
r16_uint                  74          r     16           uint    R16ui
r16_sint                  75          r     16           sint    R16i
r16_sfloat                76          r     16           sfloat  R16f
r16g16_unorm              77          rg    16,16        unorm   Rg16
r16g16_snorm              78          rg    16,16        snorm   Rg16Snorm
r16g16_uint               81          rg    16,16        uint    Rg16ui
r16g16_sint               82          rg    16,16        sint    Rg16i
r16g16_sfloat             83          rg    16,16        sfloat  Rg16f
r16g16b16a16_unorm        91          rgba  16,16,16,16  unorm   Rgba16
r16g16b16a16_snorm        92          rgba  16,16,16,16  snorm   Rgba16Snorm
r16g16b16a16_uint         95          rgba  16,16,16,16  uint    Rgba16ui
r16g16b16a16_sint         96          rgba  16,16,16,16  sint    Rgba16i
r16g16b16a16_sfloat       97          rgba  16,16,16,16  sfloat  Rgba16f
r32_uint                  98          r     32           uint    R32ui
r32_sint                  99          r     32           sint    R32i
r32_sfloat                100         r     32           sfloat  R32f
r32g32_uint               101         rg    32,32        uint    Rg32ui
r32g32_sint               102         rg    32,32        sint    Rg32i
r32g32_sfloat             103         rg    32,32        sfloat  Rg32f
r32g32b32_uint            104         rgb   32,32,32     uint    -
r32g32b32_sint            105         rgb   32,32,32     sint    -
r32g32b32_sfloat          106         rgb   32,32,32     sfloat  -
r32g32b32a32_uint         107         rgba  32,32,32,32  uint    Rgba32ui
r32g32b32a32_sint         108         rgba  32,32,32,32  sint    Rgba32i
r32g32b32a32_sfloat       109         rgba  32,32,32,32  sfloat  Rgba32f
r64_uint                  110         r     64           uint    R64ui
r64_sint                  111         r     64           sint    R64i
b10g11r11_ufloat_pack32   122         rgb   11,11,10     ufloat  R11fG11fB10f
e5b9g9r9_ufloat_pack32    123         rgbe  9,9,9,5      ufloat  -
d16_unorm                 124         d     16           unorm   -
x8_d24_unorm_pack32       125         dx    24,8         unorm   -
d32_sfloat                126         d     32           sfloat  -
s8_uint                   127         s     8            uint    -
d24_unorm_s8_uint         129         dx    24,8         unorm   -
d32_sfloat_s8_uint        130         d     32           sfloat  -
a4r4g4b4_unorm_pack16     1000340000  bgra  4,4,4,4      unorm   -
a4b4g4r4_unorm_pack16     1000340001  rgba  4,4,4,4      unorm   -
"""


@dataclass(frozen=True, slots=True)
class Format:
    name: str
    number: int  # VkFormat
    channels: str
    bits: tuple[int, ...]
    encoding: str  # unorm, snorm, srgb, sfloat, ufloat, uint or sint
    declared: str  # its `ImageFormat` in SPIR-V; empty if a shader cannot declare it

    @property
    def size(self) -> int:
        """Bytes in a texel."""
        return sum(self.bits) // 8

    @property
    def numeric(self) -> str:
        """What a shader sees: `float`, `uint` or `sint`."""
        return self.encoding if self.encoding in ("uint", "sint") else "float"

    @property
    def is_packed(self) -> bool:
        """Whether a texel is one word of bit fields, and not an array of numbers."""
        return len(set(self.bits)) > 1 or self.bits[0] < 8

    @property
    def is_depth(self) -> bool:
        return "d" in self.channels

    def __str__(self) -> str:
        return self.name


def _parse(row: str) -> Format:
    name, number, channels, bits, encoding, declared = row.split()
    return Format(name, int(number), channels, tuple(map(int, bits.split(","))), encoding, declared.strip("-"))


FORMATS = {each.name: each for each in map(_parse, _ROWS.strip().splitlines())}
BY_NUMBER = {each.number: each for each in FORMATS.values()}
BY_DECLARATION = {each.declared: each for each in FORMATS.values() if each.declared}
