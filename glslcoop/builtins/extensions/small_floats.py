"""bfloat16 and the 8-, 6- and 4-bit floats, which are stored and converted but have no arithmetic."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.builtins.conversions import check_conversion
from glslcoop.builtins.extension import Extension
from glslcoop.builtins.recipes import BuiltinCall
from glslcoop.ir.builder import conversion_opcode
from glslcoop.ir.tree import Expr
from glslcoop.ir.types import BFLOAT16, E4M3, E5M2, FLOAT, STORED, FamilyType
from glslcoop.spec import op


def _bit_casts(type: str, stem: str, bits: int) -> str:
    name = type.removesuffix("_t")
    return f"""
{name}BitsToIntEXT(gen<{type}> x) -> gen<int{bits}_t>: Bitcast
{name}BitsToUintEXT(gen<{type}> x) -> gen<uint{bits}_t>: Bitcast
intBitsTo{stem}EXT(gen<int{bits}_t> x) -> gen<{type}>: Bitcast
uintBitsTo{stem}EXT(gen<uint{bits}_t> x) -> gen<{type}>: Bitcast
"""


def _saturate(call: BuiltinCall) -> Expr:
    value, type = call.get("value"), call.place("result").type
    if type.component is not E4M3 and type.component is not E5M2:
        raise call.refuse("result", f"`saturatedConvertEXT` makes 8-bit floats, but `result` is `{type.name}`")
    if value.type.bits == 8 and value.type.kind == STORED:
        call.reporter.nonportable(call.span_of("value"), f"`{call.name}` from an 8-bit float")
        value = call.build.convert(value, FLOAT)
    node = call.intrinsic(conversion_opcode(value.type.component, type.component), type, [value])
    node.decoration = "SaturatedToLargestFloat8NormalConversionEXT"
    if isinstance(type, FamilyType):
        node.capabilities = check_conversion(call.reporter, call.enabled, call.span, call.generic("value"), type)
    return call.assign("result", node)


def _scalar_dot(call: BuiltinCall) -> Expr:
    factors = [call.build.convert(argument, FLOAT) for argument in call.arguments]
    return call.build.convert(call.build.operation(op.FMul, FLOAT, factors), BFLOAT16)


def _vector_dot(call: BuiltinCall) -> Expr:
    return call.lower(capabilities=["BFloat16DotProductKHR"])


def _float8(name: str) -> Extension:
    type = f"float{name}_t"
    rows = f"""
saturatedConvertEXT(out gen<{type}> result, gen<F> value) -> void: @saturate
saturatedConvertEXT(out gen<{type}> result, gen<bfloat16_t> value) -> void: @saturate
"""
    rows += _bit_casts(type, f"Float{name}", 8)
    return Extension(f"GL_EXT_float_{name}", rows=rows, hooks={"saturate": _saturate})


def _packed(name: str, containers: dict[int, str]) -> Extension:
    """A float of less than a byte, with the type that holds the bits of each number of them."""
    rows = f"bitcastExtractf{name}EXT(gen<uint8_t> bits, uint offset) -> gen<float{name}_t>: BitcastExtractEXT\n"
    for count, bits in containers.items():
        vector = f"vec<float{name}_t,{count}>"
        rows += f"unpackFloat{count}xf{name}EXT({bits} bits) -> {vector}: Bitcast\n"
        rows += f"packFloat{count}xf{name}EXT({vector} v) -> {bits}: Bitcast\n"
    return Extension(f"GL_EXT_float_{name}", rows=rows)


EXTENSIONS: Final[list[Extension]] = [
    Extension(
        "GL_EXT_bfloat16",
        rows=_bit_casts("bfloat16_t", "BFloat16", 16)
        + """
dot(bfloat16_t x, bfloat16_t y) -> bfloat16_t: @scalar_dot
dot(vec<bfloat16_t> x, vec<bfloat16_t> y) -> bfloat16_t: @vector_dot Dot
""",
        hooks={"scalar_dot": _scalar_dot, "vector_dot": _vector_dot},
    ),
    _float8("e4m3"),
    _float8("e5m2"),
    Extension(
        "",
        rows="saturatedConvertEXT(out coopmat result, coopmat value) -> void: @saturate",
        hooks={"saturate": _saturate},
    ),
    _packed("e2m1", {2: "uint8_t", 4: "uint16_t", 8: "uint", 16: "uvec2"}),
    _packed("e2m3", {4: "u8vec3", 8: "u16vec3", 16: "uvec3"}),
    _packed("e3m2", {4: "u8vec3", 8: "u16vec3", 16: "uvec3"}),
    Extension("GL_EXT_float_ue8m0", rows=_bit_casts("floatue8m0_t", "Floatue8m0", 8)),
    Extension("GL_EXT_float_mxint8", rows=_bit_casts("floatmxint8_t", "Floatmxint8", 8)),
]
