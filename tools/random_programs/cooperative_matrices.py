"""Random programs of cooperative matrices: any shape, type and scope, with the operations of matrix2."""

from __future__ import annotations

from dataclasses import dataclass, replace

from random_programs.cooperative import DTYPES, Program, is_float, is_unsigned, rounded_up, size_of

A, B, ACCUMULATOR = range(3)
SIDES = [1, 2, 3, 5, 8, 8, 12, 16, 16, 16, 17, 24, 32]
SMALLEST_SUBGROUP = 8
TILE_SIDES = [8, 16, 16, 16, 32, 32, 32, 48, 64]
CLAMP_MODES = 5
FLOATS = ["float16_t", "float16_t", "float", "double"]
INTEGERS = [name for name in DTYPES if not is_float(name)]


@dataclass(frozen=True)
class Shape:
    type: str
    rows: int
    columns: int
    use: int


class Matrices:
    """With `for_tiles`, most shapes and types are those that devices have tiles for, and there is always a product."""

    def __init__(self, program: Program, for_tiles: bool = False) -> None:
        self.for_tiles = for_tiles
        self.p = program
        self.random = program.random
        self.in_subgroup = program.chance(0.6)
        self.teams = program.invocations // SMALLEST_SUBGROUP if self.in_subgroup else 1
        self.team = "gl_SubgroupID" if self.in_subgroup else "0u"
        self.sides: dict[int, str] = {}

    def write(self) -> None:
        if self.for_tiles:
            shape = Shape(self.component([*FLOATS, *INTEGERS]), self.side(), self.side(), ACCUMULATOR)
            matrix = self.random.choice([self.product, self.product, self.accumulate])(shape, self.random.randint(0, 1))
            self.random.choice([self.store, self.store_tensor])(shape, matrix)
        for _ in range(1 if self.for_tiles else self.random.randint(1, 2)):
            type = self.component([*FLOATS, *INTEGERS])
            shape = Shape(type, self.side(), self.side(), self.random.choice([A, B, *[ACCUMULATOR] * 4]))
            matrix = self.matrix(shape, self.random.randint(1, 2 if self.for_tiles else 3))
            self.random.choice([self.store, self.store, self.store_tensor])(shape, matrix)

    def side(self) -> int:
        if self.for_tiles and self.p.chance(0.75):
            return self.random.choice(TILE_SIDES[:-2] if self.in_subgroup else TILE_SIDES)
        return self.random.choice(SIDES)

    def component(self, among: list[str]) -> str:
        usual = self.for_tiles and self.p.chance(0.85)
        return self.random.choice(["float16_t", "float16_t", "float", "float", "int"] if usual else among)

    def factors(self, shape: Shape) -> tuple[Shape, Shape]:
        """Of a product with this result."""
        inner, types = self.side(), FLOATS if is_float(shape.type) else [*INTEGERS, *["int8_t", "uint8_t"] * 3]
        if self.for_tiles and self.p.chance(0.9):
            types = ["float16_t"] if is_float(shape.type) else [*["int8_t"] * 4, "uint8_t"]
        return (
            Shape(self.random.choice(types), shape.rows, inner, A),
            Shape(self.random.choice(types), inner, shape.columns, B),
        )

    def type(self, shape: Shape) -> str:
        for side in shape.rows, shape.columns:
            if side not in self.sides:
                self.sides[side] = self.p.constant(side, 8)
        scope = "gl_ScopeSubgroup" if self.in_subgroup else "gl_ScopeWorkgroup"
        return f"coopmat<{shape.type}, {scope}, {self.sides[shape.rows]}, {self.sides[shape.columns]}, {shape.use}>"

    def declare(self, shape: Shape, value: str = "") -> str:
        name = self.p.name("m")
        self.p.statements.append(f"{self.type(shape)} {name}{value and ' = '}{value};")
        return name

    def matrix(self, shape: Shape, depth: int) -> str:
        """Writes statements that make one, and gives its name."""
        if depth == 0:
            return self.random.choice([self.load, self.load, self.load, self.load_tensor, self.decode, self.fill])(
                shape
            )
        ways = [self.arithmetic, self.convert, self.per_element, self.pass_around]
        if shape.use == ACCUMULATOR:
            ways += [self.product] * 4 + [self.reduce] * (3 if is_float(shape.type) else 0)
        else:
            ways += [self.transpose] * 2
        return self.random.choice(ways)(shape, depth - 1)

    def operand(self, shape: Shape, depth: int, unsigned: bool = False) -> str:
        """A matrix of small numbers. To index it restricts how it can be lowered, so for tiles most are not."""
        depth = self.random.randint(0, depth)
        name = self.matrix(shape, depth)
        if self.for_tiles and depth == 0 and not unsigned and self.p.chance(0.8):
            return name
        if self.for_tiles and self.p.chance(0.7):
            function, small = self.p.name("small"), self.p.small("x", shape.type, unsigned)
            self.p.declarations.append(
                f"{shape.type} {function}(const in uint row, const in uint column, const in {shape.type} x) {{"
                f" return {small}; }}"
            )
            self.p.say(f"coopMatPerElementNV({name}, {name}, {function});")
            return name
        element = f"{name}[i]"
        self.p.say(
            f"for (int i = 0; i < {name}.length(); i++) {element} = {self.p.small(element, shape.type, unsigned)};"
        )
        return name

    # Memory

    def tile(self, shape: Shape, writes: bool) -> str:
        """The last arguments of a load or a store."""
        by_columns = self.random.randrange(2)
        lines, length = (shape.columns, shape.rows) if by_columns else (shape.rows, shape.columns)
        stride = rounded_up(length * size_of(shape.type), 16) + self.random.choice([0, 16])
        step = lines * stride if writes else 16
        data = self.p.values(shape.type, (self.teams - 1) * step + lines * stride)
        array, size = self.p.array(data, shape.type, writes)
        layout = self.p.constant(by_columns, 1 - by_columns)
        return f"{array}, {self.team} * {step // size}, {stride // size}, {layout}"

    def load(self, shape: Shape) -> str:
        name = self.declare(shape)
        self.p.say(f"coopMatLoad({name}, {self.tile(shape, False)});")
        return name

    def store(self, shape: Shape, matrix: str) -> None:
        self.p.say(f"coopMatStore({matrix}, {self.tile(shape, True)});")

    def fill(self, shape: Shape) -> str:
        return self.declare(shape, f"{self.type(shape)}({self.random.choice(['2', 'gl_NumWorkGroups.x'])})")

    def tensor(self, shape: Shape, block: int) -> tuple[str, int]:
        """A layout, perhaps followed by a view, and the number of its blocks."""
        mode, is_turned = self.random.randrange(CLAMP_MODES), self.p.chance(0.4)
        spans = [shape.columns, shape.rows] if is_turned else [shape.rows, shape.columns]
        if not is_turned and shape.rows % 2 == 0 and self.p.chance(0.3):
            spans = [2, shape.rows // 2, shape.columns]
        step = 16 if self.for_tiles and self.p.chance(0.6) else 1  # so that lines may be aligned
        least_offset, least_excess = (-5, -4) if mode else (0, 0)
        offsets = [self.random.randint(least_offset // step, -(-3 // step)) * step for _ in spans]
        sizes = [
            max(offset + span + self.random.randint(least_excess // step, -(-2 // step)) * step, 2, step)
            for offset, span in zip(offsets, spans, strict=True)
        ]
        layout = f"createTensorLayoutNV({len(spans)}, {self.p.constant(mode, 1)})"
        layout = f"setTensorLayoutBlockSizeNV({layout}, {'1, ' * (len(spans) - 1)}{block})"
        layout = f"setTensorLayoutDimensionNV({layout}, {', '.join(map(str, sizes))})"
        if not is_float(shape.type):
            layout = f"setTensorLayoutClampValueNV({layout}, 3)"
        layout = f"sliceTensorLayoutNV({layout}, {', '.join(f'{a}, {b}' for a, b in zip(offsets, spans, strict=True))})"
        count = -(-sizes[-1] // block)
        for size in sizes[:-1]:
            count *= size
        if is_turned:
            view = "createTensorViewNV(2, false, 1, 0)"
        elif self.p.chance(0.3):
            view = f"setTensorViewDimensionsNV(createTensorViewNV(2, true, 1, 0), {shape.columns}, {shape.rows})"
        else:
            return layout, count
        if self.p.chance(0.4):
            view = f"setTensorViewClipNV({view}, {', '.join(str(self.random.randint(0, n)) for n in (2, 20, 2, 20))})"
        return f"{layout}, {view}", count

    def load_tensor(self, shape: Shape) -> str:
        name, (layout, count) = self.fill(shape), self.tensor(shape, 1)
        array, size = self.p.array(self.p.values(shape.type, 16 + count * size_of(shape.type)), shape.type, False)
        self.p.say(f"coopMatLoadTensorNV({name}, {array}, {16 // size}, {layout});")
        return name

    def store_tensor(self, shape: Shape, matrix: str) -> None:
        layout, count = self.tensor(shape, 1)
        step = rounded_up(count * size_of(shape.type), 16)
        data = self.p.values(shape.type, self.teams * step)
        array, size = self.p.array(data, shape.type, True, may_share=size_of(shape.type) == 8)
        self.p.say(f"coopMatStoreTensorNV({matrix}, {array}, {self.team} * {step // size}, {layout});")

    def decode(self, shape: Shape) -> str:
        name, (layout, count) = self.fill(shape), self.tensor(shape, 4)
        array, _ = self.p.array(self.p.values("int8_t", 6 * count), "int8_t", False, may_share=False)
        function, dimensions = self.p.name("decode"), layout[layout.index("createTensorLayoutNV(") + 21]
        head = "layout(buffer_reference, buffer_reference_align = 2) buffer"
        value = f"{function}_part(block, at[{dimensions} - 1]) + int(where[0])"
        self.p.declarations += [
            f"{head} {function}_Block {{ i8vec2 scales; int8_t parts[4]; }};",
            f"{head} {function}_Words {{ int16_t words[3]; }};",
            f"int {function}_part({function}_Block block, uint i) {{",
            f"    {function}_Words other = {function}_Words(block);",
            "    i8vec2 scales = block.scales;",
            "    return int(block.parts[i]) * int(scales.y) + (int(other.words[1 + i / 2]) >> 8);",
            "}",
            f"{shape.type} {function}(const in {function}_Block block, const in uint where[{dimensions}],",
            f"    const in uint at[{dimensions}]) {{ return {self.p.small(value, shape.type)}; }}",
        ]
        self.p.say(f"coopMatLoadTensorNV({name}, {array}, 0, {layout}, {function});")
        return name

    # Operations

    def arithmetic(self, shape: Shape, depth: int) -> str:
        a, b = self.operand(shape, depth), self.operand(shape, depth)
        forms = [f"{a} + {b}", f"{a} - {b}", f"-{a} * {b}", f"{a} * {shape.type}(3) + {b}"]
        return self.declare(shape, self.random.choice([*forms, f"gl_NumWorkGroups.x > 1 ? {a} : {b}"]))

    def convert(self, shape: Shape, depth: int) -> str:
        source = replace(shape, type=self.component(list(DTYPES)), use=self.random.choice([shape.use, ACCUMULATOR]))
        return self.declare(shape, f"{self.type(shape)}({self.operand(source, depth, is_unsigned(shape.type))})")

    def pass_around(self, shape: Shape, depth: int) -> str:
        a, function, type = self.operand(shape, depth), self.p.name("swap"), self.type(shape)
        self.p.declarations += [
            f"struct {function}_Pair {{ {type} both[2]; }};",
            f"{type} {function}_one = {type}(1);",
            f"{type} {function}(inout {type} m, uint i) {{",
            f"    {function}_Pair pair = {function}_Pair({type}[2](m, {function}_one));",
            "    m = pair.both[i] + m;",
            "    return pair.both[1 - i];",
            "}",
        ]
        b = self.declare(shape, f"{function}({a}, gl_NumWorkGroups.x)")
        return self.declare(shape, f"{a} + {b}")

    def product(self, shape: Shape, depth: int) -> str:
        a, b = (self.operand(each, depth) for each in self.factors(shape))
        c = self.operand(shape, depth)
        if is_float(shape.type) or self.p.chance(0.5):
            return self.declare(shape, f"coopMatMulAdd({a}, {b}, {c})")
        bits = 8 * size_of(shape.type) - (0 if is_unsigned(shape.type) else 1)
        limit = self.random.choice([f"{(1 << bits) - 5}l", "4" if is_unsigned(shape.type) else f"{4 - (1 << bits)}l"])
        near = f"{c} + {self.type(shape)}({shape.type}({limit}))"
        return self.declare(shape, f"coopMatMulAdd({a}, {b}, {near}, gl_MatrixOperandsSaturatingAccumulation)")

    def accumulate(self, shape: Shape, depth: int) -> str:
        """The loop of a GEMM, which may skip a turn or end early."""
        sum, turns = self.operand(shape, depth), self.random.randint(0, 2)
        self.p.say(f"for (uint turn = 0; turn < {turns} * gl_NumWorkGroups.x; turn++) {{")
        a, b = (self.matrix(each, 0) for each in self.factors(shape))
        self.p.say(self.random.choice(["", "", "if (turn == 0) continue;", "if (turn == 1) break;"]))
        self.p.say(f"{sum} = coopMatMulAdd({a}, {b}, {sum}); }}")
        return sum

    def per_element(self, shape: Shape, depth: int) -> str:
        a, b, function, type = self.operand(shape, depth), self.operand(shape, depth), self.p.name("each"), shape.type
        self.p.declarations += [
            f"{type} {function}(const in uint row, const in uint column, const in {type} x, const in {type} y,",
            f"    const in int z) {{ return {type}(int(x) * z + int(y) + int(3 * row + column) + 9); }}",
        ]
        result = self.declare(shape)
        self.p.say(f"coopMatPerElementNV({result}, {a}, {function}, {b}, 2);")
        return result

    def transpose(self, shape: Shape, depth: int) -> str:
        is_plain = shape.use == B and self.p.chance(0.5)
        type = shape.type if is_plain else self.component(list(DTYPES))
        source = self.operand(Shape(type, shape.columns, shape.rows, ACCUMULATOR), depth, is_unsigned(shape.type))
        result = self.declare(shape)
        self.p.say(f"coopMatTranspose{'NV' if is_plain else 'EXT'}({result}, {source});")
        return result

    def reduce(self, shape: Shape, depth: int) -> str:
        mask = self.random.randint(1, 4)
        rows = {1: shape.rows, 4: 2 * shape.rows}.get(mask, self.side())
        columns = {2: shape.columns, 4: 2 * shape.columns}.get(mask, self.side())
        if rows * columns > 1024:
            return self.arithmetic(shape, depth)
        source, function = self.operand(replace(shape, rows=rows, columns=columns), depth), self.p.name("combine")
        combined = self.random.choice(["x + y", "x + y", "max(x, y)", "min(x, y)"])
        self.p.declarations.append(
            f"{shape.type} {function}(const in {shape.type} x, const in {shape.type} y) {{ return {combined}; }}"
        )
        result = self.declare(shape)
        self.p.say(f"coopMatReduceNV({result}, {source}, {mask}, {function});")
        return result
