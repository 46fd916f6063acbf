"""A constant expression has the value that it would have at run time."""

import numpy as np
import pytest

import glslcoop
from glslcoop.builtins.extensions.core import ROWS
from glslcoop.spirv.reader import read

# `a`, `b` and `c` are vectors of three. `@` is their type.
EXACT_ON_FLOATS = """
a + b; a - b; a * b; a * b.x; -a; abs(a); sign(a); floor(a); ceil(a); trunc(a); roundEven(a); round(b); fract(a);
min(a, b); max(a, b.y); clamp(a, -c, c); step(a, b); step(a.x, b); mix(a, b, lessThan(a, b)); ldexp(a, ivec3(3, -2, 0));
@(isnan(a)); @(isinf(a)); @(equal(a, a.xxx)); @(notEqual(a, a.yyy)); @(lessThanEqual(a, b)); @(greaterThan(a, b));
@(greaterThanEqual(a, a.zzz)); @(ivec3(a)); @(u8vec3(c)); @(i64vec3(b)); @(f16vec3(b)); @(vec3(b)); @(bvec3(a));
@(a == b, a != b, a.x < b.x); @(any(lessThan(a, b)), all(lessThan(a, b)), not(lessThan(a, b)).z)
"""
ROUNDED = """
a / b; mod(a, c); mod(a, c.y); sqrt(c); inversesqrt(c); mix(a, b, c); mix(a, b, c.x); smoothstep(-c, c, b);
fma(a, b, c);
@(length(a), distance(a, b), dot(a, b)); @(length(a.x), distance(a.x, b.y), dot(a.y, b.y)); cross(a, b); normalize(a);
@(normalize(a.x), reflect(a.x, b.x), faceforward(a.x, b.x, c.x)); faceforward(a, b, c); faceforward(a, -b, c);
reflect(a, normalize(b)); refract(normalize(a), normalize(b), c.x); refract(normalize(a), normalize(b), c.z);
#(a, b, c) * a; a * #(a, b, c); (#(a, b, c) * #(c, a, b))[1]; (#(a, b, c) * a.x)[2]; (#(a, b, c) / c.y - a.x)[1];
(-#(a, b, c))[0]; transpose(#(a, b, c))[1]; outerProduct(a, b.xy)[1]; b.xy * transpose(outerProduct(a, c.xy));
matrixCompMult(#(a, b, c), #(c, a, b))[2]; @(determinant(#(a, b, c))); inverse(#(a, b, c))[1]; #(mat2(a, 2))[1]
"""
TRANSCENDENTAL = """
radians(a); degrees(b); sin(a); cos(a); tan(b); asin(b); acos(b); atan(a); atan(a, b); sinh(a); cosh(a); tanh(a);
asinh(a); acosh(c + c.z); atanh(b); pow(c, a); exp(a); log(c); exp2(a); log2(c)
"""
ON_INTEGERS = """
a + b; a - b; a * b; a / c; (a >> 1 & ~(@(1) << ($ - 1))) % c; -a; ~a; a & b; a | b; a ^ b; a << c; a >> c; a >> 1ul;
min(a, b); max(a, b.x); clamp(a, c, c + c); mix(a, b, lessThan(a, b)); @(lessThanEqual(a, b)); @(greaterThan(a, b));
@(greaterThanEqual(a, b)); @(equal(a, a.xxx)); @(notEqual(a, b)); @(bvec3(a & c)); @(i8vec3(a)); @(u8vec3(a));
@(bitCount(a)); @(findLSB(a)); @(findMSB(a)); @(findMSB(b));
@(i16vec3(a)); @(u16vec3(a)); @(ivec3(a)); @(uvec3(a)); @(i64vec3(a) >> 40); @(u64vec3(a) >> 40);
@(floatBitsToUint(vec3(a))); @(doubleBitsToUint64(dvec3(a))); @(float16BitsToUint16(f16vec3(a >> ($ - 8))))
"""
ON_SIGNED = "abs(b); sign(a)"
ON_WORDS = """
bitfieldExtract(a, 28, 4); bitfieldExtract(b, 0, 32); bitfieldExtract(a, 5, 0); bitfieldInsert(a, b, 4, 9);
bitfieldInsert(a, b, 0, 32); bitfieldReverse(b);
@(findLSB(a - a)); @(findMSB(~(a - a))); @(unpack8(b.x)); @(unpack16(b.y), pack32(u8vec4(a, 1)));
@(unpack32(pack64(b.xy)), pack16(u8vec2(b))); @(floatBitsToInt(intBitsToFloat(ivec3(c) << 25)));
@(floatBitsToUint(uintBitsToFloat(uvec3(c) << 25))); @(unpackDouble2x32(packDouble2x32(uvec2(b.x, c.x << 25))), 0)
"""
PACKINGS = """
unpackUnorm2x16(packUnorm2x16(b.xy)).xyx; unpackSnorm2x16(packSnorm2x16(vec2(a.x, b.y))).xyx;
unpackUnorm4x8(packUnorm4x8(vec4(b, a.z))).xzw; unpackSnorm4x8(packSnorm4x8(vec4(b, a.x))).xyw;
unpackHalf2x16(packHalf2x16(b.xy)).xyx
"""
FLOATS = "-2.5, 0.0, 3.5", "0.3lf, -0.7lf, 0.9lf", "0.75, 1.25, 2.0"
INTEGERS = "1l << ($ - 1), -1l, 0x7EDCBA9876543210l", "0x1234567890ABCDEFl, 0l, -77l", "3, 7, 1"
INTEGER_TYPES = [f"{kind}{bits}" for kind in "iu" for bits in (8, 16, 32, 64)]
CASES = [
    *[(name, FLOATS, EXACT_ON_FLOATS, 0) for name in ("f16", "f32", "f64")],
    ("f16", FLOATS, f"{ROUNDED}; {TRANSCENDENTAL}", 1e-2),
    ("f32", FLOATS, f"{ROUNDED}; {TRANSCENDENTAL}; {PACKINGS}", 2e-6),
    ("f64", FLOATS, ROUNDED, 1e-14),
    *[(name, INTEGERS, ON_INTEGERS + f"; {ON_SIGNED}" * (name[0] == "i"), 0) for name in INTEGER_TYPES],
    *[(name, INTEGERS, ON_WORDS, 0) for name in ("i32", "u32")],
]


def shader(name, values, expressions, qualifier):
    inputs = "".join(f"{qualifier} @ {letter} = @({value});" for letter, value in zip("abc", values, strict=True))
    stores = "".join(f"o[{index}] = {text};\n" for index, text in enumerate(expressions))
    body = f"layout(binding = 0, scalar) buffer O {{ @ o[]; }}; void main() {{ {inputs}\n{stores} }}"
    body = body.replace("@", f"{name}vec3").replace("#", f"{name}mat3").replace("$", name[1:])
    extensions = ["GL_EXT_shader_explicit_arithmetic_types", "GL_EXT_scalar_block_layout"]
    return glslcoop.compile("\n".join(["#version 460", *(f"#extension {e} : require" for e in extensions), body])).spirv


def results(spirv, name, count):
    found = np.zeros((count, 3), f"{name[0]}{int(name[1:]) // 8}")
    glslcoop.run(spirv, {0: found})
    return found


@pytest.mark.parametrize(("name", "values", "listed", "tolerance"), CASES, ids=[case[0] for case in CASES])
def test_folding_agrees_with_running(name, values, listed, tolerance):
    expressions = [text.strip() for text in listed.split(";")]
    folded, computed = (shader(name, values, expressions, qualifier) for qualifier in ("const", ""))
    code = [each.name for each in read(folded).instructions]
    assert set(code[code.index("Label") + 1 : code.index("Return")]) == {"AccessChain", "Store"}
    ours, wanted = (results(spirv, name, len(expressions)) for spirv in (folded, computed))
    for text, first, second in zip(expressions, ours, wanted, strict=True):
        assert np.allclose(first, second, tolerance, tolerance) if tolerance else (first == second).all(), text


def test_every_foldable_core_function_is_tried():
    rows = [row for row in ROWS.strip().splitlines() if "out " not in row and "void" not in row and "alike" not in row]
    tried = "".join(case[2] for case in CASES)
    assert [name for row in rows if (name := row.partition("(")[0]) + "(" not in tried] == []


@pytest.mark.parametrize(
    ("expression", "bits"),
    [
        ("float(2048.0hf + 1.0hf + 1.0hf)", 0x45000000),  # each step is rounded to a half
        ("float(float16_t(0.1) * 3.0hf)", 0x3E998000),
        ("float(65504.0hf + 16.0hf)", 0x7F800000),
        ("16777216.0 + 1.0 + 1.0", 0x4B800001),  # but floats are rounded only in the end, as in glslang
        ("float(0x1000001000000001l)", 0x5D800001),  # by way of a double, it would be rounded twice
        ("-0.0 * 1.0", 0x80000000),
        ("trunc(-0.5)", 0x80000000),
        ("-1.0 / 0.0", 0xFF800000),
        ("1e-50 * 1e50", 0x3F800000),
        ("uintBitsToFloat(uint(4294967295.0) >> 1)", 0x7FFFFFFF),  # out of range, which saturates
        ("intBitsToFloat(int(-1.0 / 0.0) + int(0.0 / 0.0))", 0x80000000),
        ("uintBitsToFloat(0x7FA00001u)", 0x7FA00001),
        ("float(0.0 / 0.0 != 0.0 / 0.0) + float(0.0 / 0.0 >= 1.0)", 0x3F800000),
    ],
)
def test_the_bits_of_folded_floats(expression, bits):
    spirv = shader("u32", ("0", "0", "0"), [f"@(floatBitsToUint({expression}))"], "const")
    assert results(spirv, "u32", 1)[0, 0] == bits
