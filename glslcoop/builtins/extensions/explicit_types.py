"""The explicit arithmetic types, 8- and 16-bit storage, and integer dot products."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.builtins.extension import Extension
from glslcoop.builtins.recipes import BuiltinCall, opcode_named
from glslcoop.ir.builder import shared
from glslcoop.ir.tree import Expr, Word
from glslcoop.ir.types import INT, SIGNED, UINT, UINT64, UNSIGNED_TYPES, with_width
from glslcoop.spec import op

TYPES: Final = "GL_EXT_shader_explicit_arithmetic_types"
_EACH: Final = " ".join(f"{TYPES}_{name}" for name in "int8 int16 int32 int64 float16 float32 float64".split())


def _casts(*pairs: str) -> str:
    """Rows for bit casts, from `there back source target`."""
    rows = []
    for pair in pairs:
        there, back, source, target = pair.split()
        rows.append(f"{there}({source} x) -> {target}: Bitcast\n{back}({target} x) -> {source}: Bitcast\n")
    return "".join(rows)


def _bit_rows(bits: int) -> str:
    signed = f"int{bits}_t"
    count = "int" if bits == 64 else signed
    rows = ""
    for type in (signed, "u" + signed):
        rows += f"""
bitCount(gen<{type}> x) -> gen<{count}>: @bits BitCount
findLSB(gen<{type}> x) -> gen<{count}>: @bits std.FindILsb
findMSB(gen<{type}> x) -> gen<{count}>: @bits /std.FindSMsb/std.FindUMsb
"""
        if bits < 32:
            rows += f"""
bitfieldReverse(gen<{type}> x) -> x: @widened BitReverse
bitfieldExtract(gen<{type}> x, {signed} offset, {signed} bits) -> x: @widened /BitFieldSExtract/BitFieldUExtract
bitfieldInsert(gen<{type}> x, gen<{type}> insert, {signed} offset, {signed} bits) -> x: @widened BitFieldInsert
"""
    return rows


def _narrowed(call: BuiltinCall, value: Expr) -> Expr:
    """A type that is only stored cannot be a result."""
    return value if call.result.contents & call.build.storage_only else call.build.convert(value, call.result.component)


def _widened(call: BuiltinCall) -> Expr:
    """Vulkan has the bit fields of 32-bit integers only."""
    build, opcode = call.build, call.opcode(call.row.recipe[1])
    operands = [build.convert(argument, with_width(argument.type, 32)) for argument in call.arguments]
    type = operands[0].type
    value = build.operation(opcode, type, operands)
    if opcode == op.BitReverse:
        shift = op.ShiftRightArithmetic if type.kind == SIGNED else op.ShiftRightLogical
        value = build.operation(shift, type, [value, build.filled(type, 32 - call.result.bits)])
    return _narrowed(call, value)


def _bits(call: BuiltinCall) -> Expr:
    """Vulkan counts and finds bits in 32-bit integers only."""
    build, value, type = call.build, call.get("x"), call.build.reshaped(call.result, INT)
    opcode = call.opcode(call.row.recipe[1])
    if value.type.bits < 32:
        if opcode == op.BitCount:
            value = build.convert(value, UNSIGNED_TYPES[value.type.bits])
        return _narrowed(call, build.operation(opcode, type, [build.convert(value, with_width(value.type, 32))]))
    value = shared(value)
    if call.name == "findMSB" and value.type.kind == SIGNED:
        sign = build.operation(op.ShiftRightArithmetic, value.type, [value, build.filled(value.type, 63)])
        value, opcode = build.operation(op.BitwiseXor, value.type, [value, sign]), opcode_named("std.FindUMsb")
    value = shared(build.convert(value, UINT64))
    upper = build.operation(op.ShiftRightLogical, value.type, [value, build.filled(value.type, 32)])
    low, high = [shared(build.operation(opcode, type, [build.convert(half, UINT)])) for half in (value, upper)]
    if opcode == op.BitCount:
        return build.operation(op.IAdd, type, [low, high])
    # "Not found" is all ones, which stays so when 32 is or-ed in, and is the unsigned maximum and the signed minimum.
    high = build.operation(op.BitwiseOr, type, [high, build.filled(type, 32)])
    return build.operation(opcode_named("std.SMax" if call.name == "findMSB" else "std.UMin"), type, [low, high])


def _dot_rows() -> str:
    rows = []
    for a, b, result in (("u", "u", "uint"), ("", "", "int"), ("", "u", "int"), ("u", "", "int")):
        rows.append(f"dotPacked4x8EXT({a}int a, {b}int b) -> {result}: @dot")
        rows.append(f"dotPacked4x8AccSatEXT({a}int a, {b}int b, {result} c) -> {result}: @dot")
        for width in ("", "8_t", "16_t", "64_t"):
            total = result + "64_t" if width == "64_t" else result
            rows.append(f"dotEXT(vec<{a}int{width}> a, vec<{b}int{width}> b) -> {total}: @dot")
            rows.append(f"dotAccSatEXT(vec<{a}int{width}> a, vec<{b}int{width}> b, {total} c) -> {total}: @dot")
    return "\n".join(rows)


def _dot(call: BuiltinCall) -> Expr:
    a, b = call.get("a"), call.get("b")
    signs = "S" if a.type.kind == SIGNED else "U"
    if a.type.kind != b.type.kind:
        signs = "SU"
    operands = [b, a] if signs == "SU" and b.type.kind == SIGNED else [a, b]
    if call.has("c"):
        operands.append(call.get("c"))
    inputs = "4x8Bit" if (a.type.lanes, a.type.bits) == (4, 8) else "All"
    if a.type.lanes == 1:
        inputs = "4x8BitPacked"
        operands.append(Word(0))
    node = call.intrinsic(opcode_named(f"{signs}Dot{'AccSat' if call.has('c') else ''}"), call.result, operands)
    node.capabilities = ["DotProduct", "DotProductInput" + inputs]
    return node


EXTENSIONS: Final[list[Extension]] = [
    Extension(TYPES, implies=_EACH),
    Extension(
        "GL_NV_gpu_shader5",
        implies=_EACH + " GL_ARB_gpu_shader5",
        rows="""
anyThreadNV(bool x) -> bool: SubgroupAnyKHR alike
allThreadsNV(bool x) -> bool: SubgroupAllKHR alike
allThreadsEqualNV(bool x) -> bool: SubgroupAllEqualKHR alike
""",
    ),
    Extension("GL_AMD_gpu_shader_half_float", implies=TYPES + "_float16"),
    Extension("GL_AMD_gpu_shader_int16", implies=TYPES + "_int16"),
    Extension("GL_ARB_gpu_shader_int64", implies=TYPES + "_int64"),
    Extension("GL_EXT_shader_8bit_storage"),
    Extension("GL_EXT_shader_16bit_storage"),
    Extension(TYPES + "_int8"),
    Extension(TYPES + "_int16"),
    Extension(TYPES + "_int32"),
    Extension(TYPES + "_int64"),
    Extension(TYPES + "_float16"),
    Extension(TYPES + "_float32"),
    Extension(TYPES + "_float64"),
    # These need no extension of their own: their types do.
    Extension(
        "",
        hooks={"bits": _bits, "widened": _widened},
        rows="".join([_bit_rows(bits) for bits in (8, 16, 64)])
        + _casts(
            "pack16 unpack8 i8vec2 int16_t",
            "pack16 unpack8 u8vec2 uint16_t",
            "pack32 unpack8 i8vec4 int",
            "pack32 unpack8 u8vec4 uint",
            "pack32 unpack16 i16vec2 int",
            "pack32 unpack16 u16vec2 uint",
            "pack64 unpack16 i16vec4 int64_t",
            "pack64 unpack16 u16vec4 uint64_t",
            "pack64 unpack32 ivec2 int64_t",
            "pack64 unpack32 uvec2 uint64_t",
            "packInt2x16 unpackInt2x16 i16vec2 int",
            "packUint2x16 unpackUint2x16 u16vec2 uint",
            "packInt4x16 unpackInt4x16 i16vec4 int64_t",
            "packUint4x16 unpackUint4x16 u16vec4 uint64_t",
            "packInt2x32 unpackInt2x32 ivec2 int64_t",
            "packUint2x32 unpackUint2x32 uvec2 uint64_t",
            "packFloat2x16 unpackFloat2x16 f16vec2 uint",
            "halfBitsToInt16 int16BitsToHalf gen<float16_t> gen<int16_t>",
            "halfBitsToUint16 uint16BitsToHalf gen<float16_t> gen<uint16_t>",
            "float16BitsToInt16 int16BitsToFloat16 gen<float16_t> gen<int16_t>",
            "float16BitsToUint16 uint16BitsToFloat16 gen<float16_t> gen<uint16_t>",
            "doubleBitsToInt64 int64BitsToDouble gen<double> gen<int64_t>",
            "doubleBitsToUint64 uint64BitsToDouble gen<double> gen<uint64_t>",
        ),
    ),
    Extension("GL_EXT_integer_dot_product", rows=_dot_rows(), hooks={"dot": _dot}),
]
