# ruff: noqa: F811
import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from support.executor_kernels import kernel, run  # noqa: F401


def table(kernel, types, expressions, x, y, result, extensions=""):
    """A column for each expression over `a` and `b`."""
    operand, output = types
    stores = "".join(f"o[I][{n}] = {output}({text});\n" for n, text in enumerate(expressions))
    source = f"""
        layout(binding = 0, scalar) buffer X {{ {operand} x[]; }};
        layout(binding = 1, scalar) buffer Y {{ {operand} y[]; }};
        layout(binding = 2, scalar) buffer O {{ {output} o[][{len(expressions)}]; }};
        void main() {{ {operand} a = x[I], b = y[I]; {stores} }}"""
    found = run(kernel(source, len(x), extensions), x, y, np.zeros((len(x), len(expressions)), result))
    return dict(zip(expressions, found.T, strict=True))


@pytest.mark.parametrize("name", ["int8", "uint16", "int32", "uint32", "int64", "uint64"])
def test_integers_wrap(kernel, name):
    limits, t = np.iinfo(name), f"{name}_t"
    x, y = np.random.default_rng(1).integers(limits.min, limits.max, (2, 32), name, endpoint=True)
    x[:2], y[:3] = (limits.min, limits.max), (3, 1, 7)
    y[y == 0] = 1
    expected = {
        "a + b": lambda a, b: a + b,
        "a - b": lambda a, b: a - b,
        "a * b": lambda a, b: a * b,
        "a / b": lambda a, b: abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1),
        f"(a >> 1 & ~({t}(1) << {limits.bits - 1})) % {t}(7)": lambda a, b: (a >> 1) % 2 ** (limits.bits - 1) % 7,
        "-a": lambda a, b: -a,
        "~a ^ b | a & b": lambda a, b: ~a ^ b | a & b,
        f"a << (b & {t}(7))": lambda a, b: a << (b & 7),
        f"a >> (b & {t}(7))": lambda a, b: a >> (b & 7),
        "a < b": lambda a, b: a < b,
        "min(a, b)": min,
        f"clamp(a, {t}(3), {t}(99))": lambda a, b: min(max(a, 3), 99),
        "int8_t(a)": lambda a, b: (a + 128) % 256 - 128,
        "uint8_t(a)": lambda a, b: a % 256,
        "int64_t(a) >> 60": lambda a, b: ((a + 2**63) % 2**64 - 2**63) >> 60,
    }
    for text, found in table(kernel, (t, t), expected, x, y, name).items():
        wanted = [expected[text](a, b) % 2**limits.bits for a, b in zip(x.tolist(), y.tolist(), strict=True)]
        assert [value % 2**limits.bits for value in found.tolist()] == wanted, text


def test_bit_functions(kernel):
    x, y = np.random.default_rng(2).integers(0, 2**32, (2, 32), np.uint32)
    x[:3] = 0, 2**32 - 1, 2**31

    def signed(a, width=32):
        return (a + 2 ** (width - 1)) % 2**width - 2 ** (width - 1)

    def dot(a, b, read):
        return sum(read(a >> shift & 255) * read(b >> shift & 255) for shift in (0, 8, 16, 24))

    expected = {
        "bitCount(a)": lambda a, b: a.bit_count(),
        "bitfieldReverse(a)": lambda a, b: int(f"{a:032b}"[::-1], 2),
        "findLSB(a)": lambda a, b: (a & -a).bit_length() - 1,
        "findMSB(a)": lambda a, b: a.bit_length() - 1,
        "findMSB(int(a))": lambda a, b: max(signed(a), ~signed(a)).bit_length() - 1,
        "bitfieldExtract(a, 3, 7)": lambda a, b: a >> 3 & 127,
        "bitfieldExtract(a, 0, 32)": lambda a, b: a,
        "bitfieldExtract(ivec2(b, a), 3, 7).y": lambda a, b: signed(a >> 3, 7),
        "bitfieldExtract(int(a), 5, 0)": lambda a, b: 0,
        "bitfieldInsert(a, b, 4, 8)": lambda a, b: a & ~0xFF0 | b << 4 & 0xFF0,
        "(uaddCarry(a, b, o[I][10]), o[I][10])": lambda a, b: a + b >> 32,
        "(usubBorrow(a, b, o[I][11]), o[I][11])": lambda a, b: a < b,
        "(umulExtended(a, b, o[I][12], o[I][13]), o[I][12])": lambda a, b: a * b >> 32,
        "dotPacked4x8EXT(a, b)": lambda a, b: dot(a, b, int),
        "dotEXT(unpack8(int(a)), unpack8(int(b)))": lambda a, b: dot(a, b, lambda v: signed(v, 8)),
        "dotPacked4x8AccSatEXT(a, b, 0xffff0000u)": lambda a, b: min(dot(a, b, int) + 0xFFFF0000, 2**32 - 1),
        "pack32(unpack16(a).yx)": lambda a, b: a >> 16 | a << 16,
        "packUnorm4x8(unpackUnorm4x8(a))": lambda a, b: a,
        "packUnorm2x16(unpackUnorm2x16(a))": lambda a, b: a,
        "packSnorm4x8(vec4(-2, 0.25, 1, 0) + float(a & 0u))": lambda a, b: 0x007F2081,
        "packHalf2x16(unpackHalf2x16(a & 0xbfffbfffu))": lambda a, b: a & 0xBFFFBFFF,
    }
    for text, found in table(kernel, ("uint", "uint"), expected, x, y, "u4", "GL_EXT_integer_dot_product").items():
        wanted = [expected[text](a, b) % 2**32 for a, b in zip(x.tolist(), y.tolist(), strict=True)]
        assert found.tolist() == wanted, text


@pytest.mark.parametrize("name", ["float16", "float32", "float64"])
def test_floats_round_in_their_own_type(kernel, name):
    t = f"{name}_t"
    x, y = np.random.default_rng(3).uniform(-30, 30, (2, 32)).astype(name)
    x[:2] = 2.5, -3.5
    expected = {
        "a + b - a": x + y - x,
        "a * b": x * y,
        "a / b": x / y,
        "sqrt(abs(a))": np.sqrt(abs(x)),
        "roundEven(a)": np.rint(x),
        "fract(a)": x - np.floor(x),
        "int(a)": np.trunc(x),
        "float16_t(a)": x.astype(np.float16),
        "max(a, b)": np.maximum(x, y),
        "step(a, b)": y >= x,
        "mix(a, b, a < b)": np.maximum(x, y),
        "modf(a, o[I][12])": np.modf(x)[0],
        "o[I][12]": np.trunc(x),
        "ldexp(a, 3)": x * 8,
        f"isinf(a / {t}(I >> 9))": np.ones(32),
    }
    for text, found in table(kernel, (t, t), expected, x, y, name).items():
        assert_array_equal(found, expected[text], text)


def test_real_functions(kernel):
    x, y = np.random.default_rng(4).uniform(0.1, 0.9, (2, 16, 3)).astype(np.float32)
    a, b = x[:, 0], y[:, 0]
    names = "sin cos tan sinh cosh tanh exp log exp2 log2 radians degrees sign floor ceil trunc".split()
    expected = {f"{name}(a.x)": getattr(np, name)(a) for name in names}
    expected |= {f"a{name}(a.x)": getattr(np, f"arc{name}")(a) for name in "sin cos tan sinh tanh".split()}
    dot, t = (x * y).sum(1), np.clip((a - 0.2) / 0.5, 0, 1)
    matrices = np.stack([x, y, np.tile([3, -1, 2], (16, 1))], 2)
    expected |= {
        "acosh(a.x + 1)": np.arccosh(a + 1),
        "atan(a.x, -b.x)": np.arctan2(a, -b),
        "pow(a.x, b.x)": a**b,
        "inversesqrt(a.x)": a**-0.5,
        "mod(-a.x, b.x)": -a % b,
        "fma(a, b, a).x": a * b + a,
        "mix(a, b, 0.25).x": 0.75 * a + 0.25 * b,
        "smoothstep(0.2, 0.7, a).x": t * t * (3 - 2 * t),
        "dot(a, b)": dot,
        "length(a)": np.linalg.norm(x, axis=1),
        "length(-a.x)": a,
        "distance(a, b)": np.linalg.norm(x - y, axis=1),
        "normalize(a).x": a / np.linalg.norm(x, axis=1),
        "cross(a, b).y": np.cross(x, y)[:, 1],
        "reflect(a, b).x": a - 2 * dot * b,
        "refract(a, b, 0.5).x": 0.5 * a - (0.5 * dot + np.sqrt(1 - 0.25 * (1 - dot * dot))) * b,
        "faceforward(a, b, a).x": -a,
        "determinant(mat3(a, b, 3, -1, 2))": np.linalg.det(matrices),
        "inverse(mat3(a, b, 3, -1, 2))[2][1]": np.linalg.inv(matrices)[:, 1, 2],
        "(mat2x3(a, b) * vec2(2, 3)).z": 2 * x[:, 2] + 3 * y[:, 2],
        "(a * mat2x3(a, b)).y": dot,
        "(transpose(mat2x3(a, b)) * mat2x3(b, b * 2))[1][0]": 2 * dot,
        "outerProduct(a, b.xy)[1][2]": x[:, 2] * y[:, 1],
        "a.zyx[I % 3]": x[np.arange(16), 2 - np.arange(16) % 3],
    }
    for text, found in table(kernel, ("vec3", "float"), expected, x, y, np.float32).items():
        assert_allclose(found, expected[text], rtol=1e-4, atol=1e-6, err_msg=text)


def test_small_floats(kernel):
    x = np.array([0.1, -1.3, 1 + 2**-8, 1 + 2**-8 + 2**-40, 447, 1000, -1e9, 2**-9])
    single = x.astype(np.float32)
    brain = single.astype(ml_dtypes.bfloat16).astype(np.float64)
    brain[3] = 1 + 2**-7  # rounding twice would give 1
    expected = {
        "bfloat16_t(a)": brain,
        "floate4m3_t(float(a))": single.astype(ml_dtypes.float8_e4m3fn),
        "floate5m2_t(float(a))": single.astype(ml_dtypes.float8_e5m2),
        "saturated(float(a))": single.clip(-448, 448).astype(ml_dtypes.float8_e4m3fn),
    }
    source = f"""
        layout(binding = 0) buffer X {{ double x[]; }};
        layout(binding = 1) buffer O {{ vec4 o[]; }};
        floate4m3_t saturated(float a) {{ floate4m3_t r; saturatedConvertEXT(r, a); return r; }}
        void main() {{ double a = x[I]; o[I] = vec4({", ".join(f"float({text})" for text in expected)}); }}"""
    shader = kernel(source, 8, "GL_EXT_bfloat16 GL_EXT_float_e4m3 GL_EXT_float_e5m2")
    found = run(shader, x, np.zeros((8, 4), np.float32))
    assert_array_equal(found.T, [column.astype(np.float32) for column in expected.values()])


def test_specialization(kernel):
    source = """
        layout(constant_id = 0) const int N = 2;
        layout(constant_id = 1) const float F = 1;
        layout(constant_id = 2) const bool B = false;
        const ivec2 V = ivec2(N * 2, -N / 2);
        layout(binding = 0) buffer O { float o[]; };
        void main() { float t[N + 1]; t[N] = F; o[0] = t[N]; o[1] = t.length(); o[2] = B ? V.y : V.x; }"""
    assert run(kernel(source), np.zeros(3, "f4")).tolist() == [1, 3, 4]
    assert run(kernel(source), np.zeros(3, "f4"), spec={"N": 7, 1: 0.5, "B": True}).tolist() == [0.5, 8, -3]


def test_four_bit_floats(kernel):
    source = """
        layout(binding = 0) buffer X { uint8_t x[]; };
        layout(binding = 1) buffer O { vec4 o[]; };
        void main() {
            fe2m1vec2 pair = unpackFloat2xfe2m1EXT(x[I]);
            o[I] = vec4(vec2(pair), float(bitcastExtractfe2m1EXT(x[I], 4u)), packFloat2xfe2m1EXT(pair.yx));
        }"""
    x = np.arange(0, 256, 9, dtype="u1")
    found = run(kernel(source, len(x), "GL_EXT_float_e2m1"), x, np.zeros((len(x), 4), "f4"))
    magnitudes = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6])
    values = np.concatenate([magnitudes, -magnitudes])
    assert_array_equal(found.T, [values[x & 15], values[x >> 4], values[x >> 4], x >> 4 | x << 4])


@pytest.mark.parametrize("size", [2, 3, 4])
def test_each_invocation_inverts_its_own_matrix(kernel, size):
    body = f"""
layout(binding = 0, scalar) buffer Matrices {{ mat{size} m[]; }};
void main() {{ if (I % 3 != 0) m[I] = inverse(m[I]) * determinant(m[I]) + m[I] * m[I]; }}"""
    given = np.random.default_rng(0).uniform(-1, 1, (128, size, size)).astype(np.float32) + 3 * np.eye(size, dtype="f4")
    expected = np.linalg.inv(given) * np.linalg.det(given)[:, None, None] + given @ given
    expected[::3] = given[::3]
    assert_allclose(run(kernel(body, size=64), given, groups=2), expected, atol=1e-4)
