"""A module as text: the assembly that `spirv-as` reads, or the listing that `glslang -H` prints."""

from __future__ import annotations

import math

from glslcoop.base.hints import Final
from glslcoop.spec import op
from glslcoop.spec.floats import FLOATS
from glslcoop.spec.integers import wrap
from glslcoop.spec.tables import MASKS, TABLES
from glslcoop.spirv import scalars
from glslcoop.spirv.reader import Instruction, Module, Operand, read

STYLES: Final = ("spirv", "glslang")
INDENTS: Final = [" " * width for width in range(17, -1, -1)]  # by what a line has up to its `Op`
MAX_NAME: Final = 200  # names of types are built from their parts' names, and could grow without end
WRITTEN_AS_BITS: Final = ("e8m0", "mxint8")  # they have no sign, exponent and fraction to spell
DECIMAL_DIGITS: Final = {"f32": 9, "f64": 17}
INTEGER_NAMES: Final = {8: "char", 16: "short", 32: "int", 64: "long"}
FLOAT_NAMES: Final = {
    "f16": "half",
    "f32": "float",
    "f64": "double",
    "bf16": "bfloat16",
    "e4m3": "fp8e4m3",
    "e5m2": "fp8e5m2",
    "e2m3": "fp6e2m3",
    "e3m2": "fp6e3m2",
    "e2m1": "fp4e2m1",
    "e8m0": "fp8e8m0",
    "mxint8": "mxint8",
}
# Filled with the operands' names, and the instruction's own id.
NAME_PATTERNS: Final = {
    op.TypeVoid: "void",
    op.TypeBool: "bool",
    op.TypeVector: "v{1}{0}",
    op.TypeMatrix: "mat{1}{0}",
    op.TypeArray: "_arr_{0}_{1}",
    op.TypeRuntimeArray: "_runtimearr_{0}",
    op.TypePointer: "_ptr_{0}_{1}",
    op.TypeUntypedPointerKHR: "_ptr_{0}",
    op.TypeStruct: "_struct_{id}",
    op.ConstantTrue: "true",
    op.ConstantFalse: "false",
}
BUILTIN_NAMES: Final = {
    "NumWorkgroups": "gl_NumWorkGroups",
    "WorkgroupSize": "gl_WorkGroupSize",
    "WorkgroupId": "gl_WorkGroupID",
    "LocalInvocationId": "gl_LocalInvocationID",
    "GlobalInvocationId": "gl_GlobalInvocationID",
    "LocalInvocationIndex": "gl_LocalInvocationIndex",
    **{name: name for name in ("SubgroupSize", "NumSubgroups", "SubgroupId", "SubgroupLocalInvocationId")},
    **{f"Subgroup{order}Mask": f"Subgroup{order}MaskKHR" for order in ("Eq", "Ge", "Gt", "Le", "Lt")},
}


def disassemble(binary: object, *, style: str = "spirv", raw_ids: bool = False) -> str:
    """Any compiler's module as text. Raises `SpirvError` if it is damaged.

    Style `"spirv"` names ids as `spirv-dis` does, unless `raw_ids` keeps their numbers, with which
    `spirv-as --preserve-numeric-ids` gives back the same words. Style `"glslang"` is that of `glslang -H`.
    """
    if style not in STYLES:
        raise ValueError(f"unknown style {style!r}: choose {' or '.join(map(repr, STYLES))}")
    module = read(binary)
    if style == "glslang":
        from glslcoop.spirv.listing import listing

        return listing(module)
    return _Assembly(module, raw_ids).text()


class _Assembly:
    def __init__(self, module: Module, raw_ids: bool) -> None:
        self.module = module
        self.names: dict[int, str] = {}
        self.taken: dict[str, int] = {}  # with the next suffix to try
        self.references: dict[int, str] = {}  # the names or numbers, with their `%`
        if not raw_ids:
            for instruction in module.instructions:
                self.name_from(instruction)

    def text(self) -> str:
        module = self.module
        lines = [
            "; SPIR-V",
            f"; Version: {(module.version >> 16) & 0xFF}.{(module.version >> 8) & 0xFF}",
            f"; Generator: {module.generator >> 16}; {module.generator & 0xFFFF}",
            f"; Bound: {module.bound}",
            "; Schema: 0",
        ]
        for instruction in module.instructions:
            lines.append(self.line(instruction))
        return "\n".join(lines) + "\n"

    def line(self, instruction: Instruction) -> str:
        result = self.reference(instruction.result) + " = Op" if instruction.result else "Op"
        words = [INDENTS[min(len(result), len(INDENTS) - 1)] + result + instruction.name]
        if instruction.type:
            words.append(self.reference(instruction.type))
        start = len(words)
        for operand in instruction.operands:
            words.append(self.reference(operand.value) if operand.is_id else self.operand(instruction, operand))
        if self.trips_assembler(instruction):
            names = words[start:]
            numbers = [names[at] if each.is_id else f"!{each.value}" for at, each in enumerate(instruction.operands)]
            words[start:] = [*numbers, ";", *[name for name in names if name not in numbers]]
        return " ".join(words)

    def reference(self, id: int) -> str:
        text = self.references.get(id)
        if text is None:
            text = self.references[id] = "%" + self.name(id)
        return text

    def trips_assembler(self, instruction: Instruction) -> bool:
        """`spirv-as` refuses several memory operands on a tensor access, and misreads subnormals of under 8 bits."""
        if instruction.opcode in (op.CooperativeMatrixLoadTensorNV, op.CooperativeMatrixStoreTensorNV):
            return len(instruction.operands[3].bits) > 1
        if instruction.opcode not in (op.Constant, op.SpecConstant):
            return False
        type = self.module.definitions.get(instruction.type)
        if type is None or type.opcode != op.TypeFloat or type.operands[0].value >= 8:
            return False
        format = FLOATS.get(scalars.float_name(*type.values))
        return format is not None and 0 < instruction.operands[0].value % format.sign < (1 << format.fraction_bits)

    def name(self, id: int) -> str:
        return self.names.get(id) or str(id)

    def operand(self, instruction: Instruction, operand: Operand) -> str:
        kind, value = operand.kind, operand.value
        if operand.is_id:
            return self.name(value)
        if kind == "LiteralString":
            return '"' + operand.text.replace("\\", "\\\\").replace('"', '\\"') + '"'
        if kind == "LiteralContextDependentNumber":
            return self.number(instruction, value)
        if kind == "LiteralFloat":
            return _float(value, "f32")
        if kind == "LiteralExtInstInteger":
            # `spirv-as` wants names for the sets that it knows; `!` makes it take a number for any.
            return self.module.extended_name(instruction) or f"!{value}"
        if kind == "LiteralSpecConstantOpInteger":
            return Operand("Op", value).name
        if kind in MASKS and value:
            return "|".join(bit.name for bit in operand.bits)
        return operand.name if kind in TABLES else str(value)

    def number(self, instruction: Instruction, bits: int) -> str:
        definitions = self.module.definitions
        selector = definitions.get(instruction.operands[0].value) if instruction.opcode == op.Switch else instruction
        type = definitions.get(selector.type) if selector else None
        if type and type.opcode == op.TypeInt and type.operands[1].value:
            return str(wrap(bits, 64 if type.operands[0].value > 32 else 32, True))
        if type and type.opcode == op.TypeFloat:
            return _float(bits, scalars.float_name(*type.values))
        return str(bits)

    def name_from(self, instruction: Instruction) -> None:
        opcode, id, operands = instruction.opcode, instruction.result, instruction.operands
        if opcode == op.Name:
            self.suggest(operands[0].value, operands[1].text)
        elif opcode == op.Decorate and operands[1].name == "BuiltIn" and operands[2].name in BUILTIN_NAMES:
            self.suggest(operands[0].value, BUILTIN_NAMES[operands[2].name])
        elif opcode in NAME_PATTERNS:
            self.suggest(id, NAME_PATTERNS[opcode].format(*[self.operand(instruction, o) for o in operands], id=id))
        elif opcode == op.TypeInt:
            width, signed = instruction.values
            if width in INTEGER_NAMES:
                self.suggest(id, ("" if signed else "u") + INTEGER_NAMES[width])
            else:
                self.suggest(id, f"{'i' if signed else 'u'}{width}")
        elif opcode == op.TypeFloat:
            self.suggest(id, FLOAT_NAMES.get(scalars.float_name(*instruction.values), f"fp{operands[0].value}"))
        elif opcode == op.Constant:
            value = self.operand(instruction, operands[0]).replace("-", "n")
            self.suggest(id, f"{self.name(instruction.type)}_{value}")

    def suggest(self, id: int, wanted: str) -> None:
        if id in self.names:
            return
        name = stem = _as_name(wanted[:MAX_NAME])
        if stem.isdecimal():
            name = stem = f"_{stem}"  # or it could be another id's number
        while name in self.taken:
            name = f"{stem}_{self.taken[stem]}"
            self.taken[stem] += 1
        self.taken[name] = 0
        self.names[id] = name


def _as_name(text: str) -> str:
    if text.isascii() and text.isidentifier():
        return text
    return "".join([each if each.isascii() and each.isalnum() else "_" for each in text]) or "_"


def _float(bits: int, scalar: str) -> str:
    format = FLOATS.get(scalar)
    if format is None or scalar in WRITTEN_AS_BITS or bits >= (format.sign << 1):
        return f"!{bits}"
    value, sign = format.decode(bits), "-" if bits & format.sign else ""
    exponent, fraction = divmod(bits & (format.sign - 1), 1 << format.fraction_bits)
    if scalar in DECIMAL_DIGITS and math.isfinite(value) and (exponent or not fraction):
        return f"{value:.{DECIMAL_DIGITS[scalar]}g}"
    if not exponent and not fraction:
        return f"{sign}0x0p+0"
    # Infinities and NaNs are written as if their exponent were an ordinary one.
    significand = fraction | (1 << format.fraction_bits) if exponent else fraction
    digits, power = float(significand).hex().split("p")
    scale = max(exponent, 1) - format.bias - format.fraction_bits
    return f"{sign}{digits.rstrip('0').rstrip('.')}p{int(power) + scale:+}"
