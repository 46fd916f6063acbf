"""Random expressions of a given type.

Their side effects touch only `trace` and `ticks`, which no expression reads plainly: glslang can read an argument
after a later argument's side effect. Comments that begin with "glslang" or "lavapipe" mark their other faults, which
are avoided here.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cache
from random import Random

from random_programs import shapes
from random_programs.shapes import BOOL, INT, SCALARS, UINT, Shape, literal, matrix, vector

# In a template, `{T}` is an expression of the wanted type, `{S}` of its scalar, `{V}` of either, `{O}` of any type
# that an operator brings to it, `{B}` of as many bools, and `{W}` an exact float that need not be tame. `{7}` is a
# literal. See `Expressions.fill` for the rest.
ON_INTEGERS = [
    *[f"({{T}} {operator} {{O}})" for operator in "+-*&|^"],
    *[f"({{O}} {operator} {{T}})" for operator in "+-*^"],
    *["({T} / {divisor})", "(({T} & {max}) % {divisor})", "({T} << {shift})", "({T} >> {shift})", "(~{T})", "(-{T})"],
]
OPERATORS = {
    "i": [*ON_INTEGERS, "({T} / ({-2} - ({V} & {7})))"],
    "u": [*ON_INTEGERS, "({T} / ({V} | {1}))", "({T} % ({V} | {1}))"],
    "f": ["(-{T})", "(+{T})"],
    "bool": ["({T} && {right})", "({T} || {right})", "({T} ^^ {T})", "(!{T})", "{ordered}", "{ordered}", "{equal}"],
}
ON_NUMBERS = ["min({T}, {V})", "max({T}, {V})", "clamp({T}, {2}, {7})", "mix({T}, {T}, {B})"]
ON_WORDS = ["bitfieldExtract({T}, {field}, {field})", "bitfieldInsert({T}, {T}, {field}, {field})"]
TAMING = ["clamp(floor({W}), {-8}, {8})", "mod(trunc({W}), {8})", "(mod(ceil({W}), {16}) * {0.5} - {4})"]
BUILT_INS = {
    "i": [*ON_NUMBERS, "abs({signed})", "sign({signed})"],
    "u": ON_NUMBERS,
    "f": [*ON_NUMBERS, *TAMING * 4, "abs({T})", "sign({W})", "fract({T})", "step({V}, {T})"],
    "f16": ["roundEven({T})"],
    "f32": ["roundEven({T})"],  # lavapipe rounds a double 1.5 to 1
    "b": ["mix({T}, {T}, {T})"],
    "bvector": ["not({T})", "{compared}", "{compared}"],
    "bool": ["any({bvec3})", "all({bvec2})", "isnan({float})"],
    # lavapipe is one off where `findMSB` is given a negative number straight from a float
    "i32": [*ON_WORDS, "bitCount({words})", "findLSB({words})", "findMSB({words} ^ 1)"],
    "u32": [*ON_WORDS, "bitfieldReverse({T})"],
    "uint": ["pack32({u8vec4})", "packHalf2x16(abs({vec2}) + 1.0)", "floatBitsToUint(abs({float}) + 1.0)"],
    "int": ["pack32({i16vec2})", "floatBitsToInt(abs({float}) + 0.5)"],
    "int64_t": ["packInt2x32({ivec2})"],
    "uint16_t": ["pack16({u8vec2})"],
    "uvec2": ["unpack32({uint64_t})", "unpackDouble2x32(abs({float64_t}) + 1.0lf)"],
    "i8vec4": ["unpack8({int})"],
    "u16vec2": ["unpack16({uint})"],
}
# Whole numbers far from tame, which the floats that they pass through hold exactly.
ROUND_TRIPS = {
    "int": ["int(float({T} >> 8))", "int(float16_t({T} >> 21) * 16.0hf)", "int(double({T}))"],
    "uint": ["uint(float({T} >> 8 << 8))", "uint(double({T}) * 0.5lf)"],
    "int16_t": ["int16_t(float16_t({T} >> 5 << 5))"],
    "int64_t": ["int64_t(double({T} >> 11))", "int64_t(float({T} >> 40 << 39))"],
    "uint64_t": ["uint64_t(double({T} >> 11 << 10))"],
}
EXACT = {
    "f": ["({T} + {O})", "({O} - {T})", "({T} * {O})", "({O} * {T})", "({T} / {4})", "({T} * {S} - {T})"],
    "fscalar": ["fma({T}, {T}, {T})", "mix({T}, {T}, {0.5})", "{product}", "{determinant}", "ldexp({T}, {int} & 3)"],
    "fvector": ["fma({T}, {T}, {T})", "mix({T}, {T}, {0.5})", "{product}", "{product}"],
    "fmatrix": ["matrixCompMult({T}, {T})", "{product}", "{product}", "{outer}"],
    "vec3": ["cross({T}, {T})"],
}
EFFECTS = ["mark({uint})", "ticks++", "(--ticks)", "(ticks += {uint})", "(ticks = mark({uint}))"]
NAMED = {vector(scalar, lanes).name: vector(scalar, lanes) for scalar in SCALARS.values() for lanes in (1, 2, 3, 4)}


@dataclass
class Variable:
    text: str
    shape: Shape
    writable: bool = True
    stage: str = "run"  # when its value is known: `fold`, `specialize` or `run`
    in_block: bool = False


@dataclass
class Function:
    name: str
    result: Shape | None
    pure: bool  # it changes nothing that an expression may read
    parameters: list[tuple[str, Shape]] = field(default_factory=list)


@cache
def reaches(whole: Shape, part: Shape, writing: bool) -> bool:
    if whole.form == "vector" and part.form == "vector" and whole.scalar is part.scalar:
        return not writing or part.lanes <= whole.lanes
    return whole is part or any(reaches(inner, part, writing) for inner in set(whole.parts))


class Expressions:
    def __init__(self, random: Random) -> None:
        self.random = random
        self.scalars = [UINT, BOOL, *random.sample(list(SCALARS.values())[1:], 3)]
        self.structs: list[Shape] = []
        self.variables: list[Variable] = []
        self.functions: list[Function] = []
        self.helpers: dict[str, None] = {}  # definitions that the expressions so far rely on
        self.stage = "run"  # the latest at which the expression being made may be known
        self.marks_literals = False

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def specializes(self) -> bool:
        return any(each.stage == "specialize" for each in self.variables)

    def scalar(self, kinds: str = "biuf") -> Shape:
        return self.random.choice([each for each in self.scalars if each.kind in kinds] or [SCALARS[kinds[0], 32]])

    def shape(self, most: int = 12) -> Shape:
        """Any type of at most that many scalars, and often one that is in use."""
        random = self.random
        while True:
            scalar, roll = self.scalar(), random.random()
            if roll < 0.25 and self.variables:
                shape = random.choice(self.variables).shape
                while shape.parts and self.chance(0.4):
                    shape = random.choice(shape.parts)
            elif roll < 0.7:
                shape = vector(scalar, random.choice([1, 1, 1, 2, 3, 4]))
            elif roll < 0.8:
                shape = matrix(self.scalar("f"), random.randint(2, 4), random.randint(2, 4))
            elif roll < 0.9 and self.structs:
                shape = random.choice(self.structs)
            else:
                shape = shapes.array(self.shape(max(most // 2, 1)), random.randint(1, 3))
            if shapes.weight(shape) <= most:
                return shape

    def staged(self, stage: str, shape: Shape, depth: int) -> str:
        outer, self.stage = self.stage, stage
        text = self.value(shape, depth)
        self.stage = outer
        return text

    def value(self, shape: Shape, depth: int) -> str:
        if depth <= 0 or self.chance(0.1):
            return self.leaf(shape)
        depth -= 1
        if self.stage == "specialize":
            templates = OPERATORS.get(shape.name, OPERATORS.get(shape.kind, []))
            return self.expand([*templates, "({bool} ? {T} : {T})", "{converted}"], shape, depth)
        roll = self.random.random()
        if roll < 0.55 and shape.form == "matrix":
            return self.tamed(shape, self.exact(shape, depth))
        if roll < 0.55 and shape.kind:
            keys = dict.fromkeys([shape.kind, shape.kind + shape.form, f"{shape.kind}{shape.bits}", shape.name])
            templates = [
                each for table in (OPERATORS, BUILT_INS, ROUND_TRIPS) for key in keys for each in table.get(key, [])
            ]
            return self.expand(templates, shape, depth)
        if roll < 0.7:
            return self.constructed(shape, depth)
        if roll < 0.78:
            whole = self.random.choice([*self.structs, shapes.array(shape, 2), self.shape(), self.shape()])
            if reaches(whole, shape, False):
                return self.path(f"({self.value(whole, depth)})", whole, shape, False, depth)
        if roll < 0.86 or self.stage != "run":
            return self.expand(["({bool} ? {T} : {T})"], shape, depth)
        if roll < 0.92:
            return self.expand(EFFECTS if shape is UINT else ["({effect}, {T})"], shape, depth)
        functions = [each for each in self.functions if each.pure and each.result is shape]
        if functions:
            function = self.random.choice(functions)
            return f"{function.name}({', '.join(self.convertible(each, depth) for _, each in function.parameters)})"
        return self.staged("fold", shape, depth + 1)

    def exact(self, shape: Shape, depth: int) -> str:
        """Like `value`, but a float need not be tame."""
        if shape.kind != "f":
            return self.value(shape, depth + 1)
        return self.expand([*EXACT["f"], *EXACT["f" + shape.form], *EXACT.get(shape.name, [])], shape, depth)

    def tamed(self, shape: Shape, text: str) -> str:
        eight = literal(shape.scalar, 8)
        if shape.form != "matrix":
            return f"mod(floor({text}), {eight})"
        columns = ", ".join(f"mod(floor(m[{column}]), {eight})" for column in range(shape.lanes))
        self.helpers[f"{shape.name} tame({shape.name} m) {{ return {shape.name}({columns}); }}"] = None
        return f"tame({text})"

    def copied(self, shape: Shape, text: str) -> str:
        self.helpers[f"{shape.name} copied({shape.name} x) {{ return x; }}"] = None
        return f"copied({text})"

    def leaf(self, shape: Shape) -> str:
        stages = {"run": ("run", "specialize", "fold"), "specialize": ("specialize", "fold"), "fold": ("fold",)}
        known = [each for each in self.variables if each.stage in stages[self.stage]]
        fitting = [each for each in known if reaches(each.shape, shape, False)]
        if shape.form == "array" and reaches(shape, BOOL, False) and self.specializes():
            fitting = [each for each in fitting if not each.in_block]  # glslang has no target that is right for both
        if fitting and self.chance(0.85):
            variable = self.random.choice(fitting)
            text = self.path(variable.text, variable.shape, shape, False, 1)
            if variable.in_block and not shape.kind and reaches(shape, BOOL, False):
                # glslang leaves the bools as they are in the block, except in assignments and arguments.
                return self.copied(shape, text)
            return text
        if shape.parts:
            return f"{shape.name}({', '.join(self.leaf(part) for part in shape.parts)})"
        if not fitting and self.stage == "run" and self.chance(0.6):
            return self.converted(self.scalar(), shape, 0)
        text = literal(shape, shapes.number(self.random, shape))
        if self.marks_literals:
            self.helpers[f"{shape.name} hidden({shape.name} x) {{ return x; }}"] = None
        return f"@({text})" if self.marks_literals else text

    def path(self, text: str, whole: Shape, part: Shape, writing: bool, depth: int) -> str:
        random = self.random
        while whole is not part or (whole.form == "vector" and self.chance(0.25)):
            if whole.form == "vector" and self.chance(0.75 if part.form == "scalar" else 1):
                count = part.lanes if self.chance(0.8) else random.randint(part.lanes, max(part.lanes, whole.lanes))
                letters = random.choice(["xyzw", "rgba", "stpq"])[: whole.lanes]
                text += "." + "".join(random.sample(letters, count) if writing else random.choices(letters, k=count))
                whole = vector(whole.scalar, count)
                continue
            index = random.choice([i for i, inner in enumerate(whole.parts) if reaches(inner, part, writing)])
            if whole.form == "struct":
                text += f".m{index}"
            else:
                text += f"[{self.index(whole.lanes, depth) if self.stage == 'run' and self.chance(0.4) else index}]"
            whole = whole.parts[index]
        return text

    def index(self, count: int, depth: int) -> str:
        scalar = self.random.choice([INT, UINT, UINT, SCALARS["u", 16], SCALARS["i", 8]])
        # glslang makes an invalid module of a constant array at a specialized index.
        source = f"({self.value(UINT, depth)} + I)" if self.chance(0.6) else "I"
        return f"{scalar.name}({source} % {count}u)"

    def convertible(self, shape: Shape, depth: int) -> str:
        """An expression that converts to `shape` implicitly."""
        if shape.form in ("scalar", "vector") and self.chance(0.25):
            narrower = [each for each in self.scalars if shapes.widens(each, shape.scalar)]
            if narrower:
                return self.value(vector(self.random.choice(narrower), shape.lanes), depth)
            if shape.kind == "f" and shape.bits > 16:
                return f"({self.value(vector(INT, shape.lanes), depth)} >> 28)"
        return self.value(shape, depth)

    def converted(self, scalar: Shape, shape: Shape, depth: int) -> str:
        text = self.value(vector(scalar, shape.lanes), depth)
        return f"{shape.name}({self._in_range(text, scalar, shape)})"

    def _in_range(self, text: str, scalar: Shape, target: Shape) -> str:
        if scalar.kind in "iu" and target.kind == "f":
            return f"{text} >> {scalar.bits - 3}"
        return f"abs({text})" if scalar.kind == "f" and target.kind == "u" else text

    def constructed(self, shape: Shape, depth: int) -> str:
        random = self.random
        if not shape.kind:
            return f"{shape.name}({', '.join(self.convertible(part, depth) for part in shape.parts)})"
        if shape.form == "matrix" and self.chance(0.4):
            other = matrix(self.scalar("f"), random.randint(2, 4), random.randint(2, 4))
            flipped = matrix(shape.scalar, shape.parts[0].lanes, shape.lanes)
            name, source = random.choice([(shape.name, other), ("transpose", flipped), ("-", shape)])
            return f"({name}({self.value(source, depth)}))"
        arguments, missing = [], 1 if self.chance(0.15) else shapes.weight(shape)
        spreads = missing == 1 and shape.form != "scalar"
        while missing > 0:
            scalar = self.scalar() if shape.form == "scalar" or self.chance(0.4) else shape.scalar
            lanes = 1 if spreads else random.randint(1, 4 if self.chance(0.3) else min(missing, 4))
            arguments.append(self._in_range(self.value(vector(scalar, lanes), depth), scalar, shape))
            missing -= lanes
        return f"{shape.name}({', '.join(arguments)})"

    def expand(self, templates: list[str], shape: Shape, depth: int) -> str:
        return re.sub(r"\{([-.\w]+)\}", lambda hole: self.fill(hole[1], shape, depth), self.random.choice(templates))

    def fill(self, hole: str, shape: Shape, depth: int) -> str:
        random, value = self.random, self.value
        if hole in NAMED:
            return value(NAMED[hole], depth)
        if hole[-1].isdigit():
            return literal(shape.scalar, float(hole) if "." in hole else int(hole))
        match hole:
            case "T":
                return value(shape, depth)
            case "S":
                return value(shape.scalar, depth)
            case "V":
                return value(random.choice([shape, shape.scalar]), depth)
            case "O":
                whole = self.chance(0.7) and shape.form != "matrix"
                return self.convertible(shape if whole else shape.scalar, depth)
            case "B":
                return value(vector(BOOL, shape.lanes), depth)
            case "W":
                return self.exact(shape, depth)
            case "max":
                return literal(shape.scalar, (1 << shape.bits - 1) - 1)
            case "divisor":
                return self.expand(["(({V} & {15}) + {1})", "{3}", "{8}"], shape, depth)
            case "shift":
                count = vector(self.scalar("ui"), random.choice([1, shape.lanes]))
                return f"({value(count, depth)} & {literal(count.scalar, shape.bits - 1)})"
            case "right":  # glslang branches in a specialization expression unless this operand is simple
                return self.leaf(shape) if self.stage == "specialize" else value(shape, depth)
            case "signed" if shape.bits != 32:  # glslang folds `abs` and `sign` as if all integers had 32 bits
                return f"({value(shape, depth)} + {shape.scalar.name}(I))"
            case "signed":
                return value(shape, depth)
            case "field":
                return f"({value(INT, depth)} & 15)"
            case "words":
                return value(vector(random.choice([INT, UINT]), shape.lanes), depth)
            case "effect":
                return self.expand(EFFECTS, UINT, depth)
            case "converted":
                return self.converted(self.scalar("ubi"), shape, depth)
            case "ordered":
                operands = self.scalar("ui" if self.stage == "specialize" else "uif")
                return self.expand([f"({{T}} {each} {{O}})" for each in ("<", "<=", ">", ">=")], operands, depth)
            case "equal":
                operands = self.scalar("ubi") if self.stage == "specialize" else self.shape(6)
                left = value(operands, depth)
                if operands.parts and self.stage == "run" and self.specializes():
                    left = self.copied(operands, left)  # glslang puts `OpAny` in a specialization expression
                return f"({left} {random.choice(['==', '!='])} {value(operands, depth)})"
            case "compared":
                names = ["lessThan", "lessThanEqual", "greaterThan", "greaterThanEqual", "equal", "notEqual"]
                operands = vector(self.scalar("uif"), shape.lanes)
                return self.expand([f"{name}({{T}}, {{T}})" for name in names], operands, depth)
        return self._linear_algebra(hole, shape, depth)

    def _linear_algebra(self, hole: str, shape: Shape, depth: int) -> str:
        scalar, lanes, inner = shape.scalar, shape.lanes, self.random.randint(2, 3)
        if hole == "determinant":
            return f"determinant({self.value(matrix(scalar, 2, 2), depth)})"
        if hole == "outer":
            form, sides = "outerProduct({}, {})", (shape.parts[0], vector(scalar, lanes))
        elif shape.form == "scalar":
            form, sides = "dot({}, {})", (vector(scalar, inner), vector(scalar, inner))
        elif shape.form == "matrix":
            form, sides = "({} * {})", (matrix(scalar, inner, shape.parts[0].lanes), matrix(scalar, lanes, inner))
        elif self.chance(0.5):
            form, sides = "({} * {})", (matrix(scalar, inner, lanes), vector(scalar, inner))
        else:
            form, sides = "({} * {})", (vector(scalar, inner), matrix(scalar, lanes, inner))
        return form.format(*[self.value(side, depth) for side in sides])
