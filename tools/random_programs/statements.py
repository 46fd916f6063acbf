"""Random statements. Each line is harmless by itself, so that a program can be reduced by dropping lines."""

from __future__ import annotations

from collections.abc import Callable
from itertools import count
from random import Random

from random_programs import shapes
from random_programs.blocks import Block
from random_programs.expressions import Expressions, Function, Variable, reaches
from random_programs.shapes import BOOL, INT, UINT, Shape, literal, vector

INVOCATIONS = 8  # one subgroup on lavapipe
DECLARATIONS = ["{} {} = {};"] * 3 + ["const {} {} = {};", "precise {} {} = {};", "{0} {1}; {1} = {2};"]
UPDATES = {
    "i": ["+= {O}", "-= {O}", "*= {O}", "&= {V}", "|= {V}", "^= {O}", "<<= {shift}", ">>= {shift}", "/= {divisor}"],
    "f": ["+= {O}", "-= {O}", "*= {O}", "/= {2}", "+= {T}"],
}
UPDATES["u"] = [*UPDATES["i"], "%= {divisor}"]
# `$` is an `out` argument.
WITH_RESULTS = {
    "u": ["uaddCarry({T}, {T}, $)", "usubBorrow({T}, {T}, $)", "(umulExtended({T}, {T}, $, $), {T})"],
    "i": ["(imulExtended({T}, {T}, $, $), {T})"],
    "f": ["modf({T}, $)"],
}
# Calls whose arguments all have side effects. `#` is an element of a table, at an index that then moves on.
IN_ORDER = [
    "max(#, #) + min(#, # + #)",
    "mix(#, #, # > #)",
    "clamp(#, # & 7u, # | 8u)",
    "bitfieldInsert(#, #, int(# & 15u), int(# & 15u))",
    "uaddCarry(#, #, #)",
    "usubBorrow(#, #, #)",
    "(umulExtended(#, #, #, #), #)",
    "pack32(u16vec2(#, #))",
]


class Statements(Expressions):
    def __init__(self, random: Random) -> None:
        super().__init__(random)
        self.results = Block(random, "Results", "buffer", "binding = 0")
        self.serial = count()
        self.function = Function("main", None, False)
        self.jumps: list[str] = []

    def name(self, prefix: str) -> str:
        return f"{prefix}{next(self.serial)}"

    def observe(self, shape: Shape, text: str) -> str:
        name = self.name("r")
        self.results.add(shapes.array(shape, INVOCATIONS), name)
        return f"{name}[I] = {text};"

    def body(self, length: int, nesting: int, jumps: tuple[str, ...] = (), given: Variable | None = None) -> list[str]:
        scope, outer = len(self.variables), self.jumps
        self.variables += [given] if given else []
        self.jumps = [*outer, *jumps]
        lines = self.sequence(length, nesting)
        del self.variables[scope:]
        self.jumps = outer
        return ["    " + line for line in lines]

    def sequence(self, length: int, nesting: int) -> list[str]:
        simple: list[Callable[[], str]] = [self.declaration, self.assignment, self.update, self.call] * 2
        simple += [self.observation, self.with_results, self.in_order, self.folded_twice, self.jump, self.jump]
        lines = []
        for _ in range(length):
            if nesting and self.chance(0.3):
                lines += self.random.choice([self.selection, self.loop, self.switch])(nesting - 1)
            else:
                lines.append(self.random.choice(simple)() or self.traced())
        return lines

    def traced(self) -> str:
        return f"mark({self.value(UINT, 1)});"

    def observation(self) -> str:
        shape = self.shape(6)
        return self.observe(shape, self.exact(shape, 2))

    def initializer(self, shape: Shape, depth: int) -> str:
        if shape.parts and self.chance(0.2):
            return f"{{{', '.join(self.initializer(part, depth - 1) for part in shape.parts)}}}"
        return self.convertible(shape, depth)

    def declaration(self) -> str:
        shape, name = self.shape(), self.name("v")
        text = self.random.choice(DECLARATIONS)
        value = self.initializer(shape, 2) if text.endswith("{};") else self.value(shape, 2)
        self.variables.append(Variable(name, shape, not text.startswith("const") and self.chance(0.7)))
        return text.format(shape.name, name, value)

    def target(self, kinds: str = "") -> Shape | None:
        """The type of something that can be assigned."""
        for _ in range(4):
            writable = [each for each in self.variables if each.writable]
            shape = self.random.choice(writable).shape if writable else None
            while shape and shape.parts and (self.chance(0.4) or (kinds and not shape.kind)):
                swizzled = shape.form == "vector" and self.chance(0.6)
                shape = vector(shape.scalar, self.random.randint(2, shape.lanes)) if swizzled else self.part(shape)
            if shape and (not kinds or shape.kind in kinds):
                return shape
        return None

    def part(self, shape: Shape) -> Shape:
        return self.random.choice(shape.parts)

    def place(self, shape: Shape, taken: list[Variable]) -> str:
        """Something to assign, outside the variables `taken`. Its own variable joins them."""
        fitting = [v for v in self.variables if v.writable and v not in taken and reaches(v.shape, shape, True)]
        if not fitting:
            return ""
        taken.append(self.random.choice(fitting))
        return self.path(taken[-1].text, taken[-1].shape, shape, True, 1)

    def assignment(self) -> str:
        shape = self.target()
        if shape is None:
            return ""
        chained = f"{self.place(shape, [])} = " if self.chance(0.15) else ""
        return f"{chained}{self.place(shape, [])} = {self.convertible(shape, 2)};"

    def update(self) -> str:
        shape = self.target("iuf")
        if shape is None:
            return ""
        if shape.kind != "f":
            place = self.place(shape, [])
        else:  # it is tamed again at once, so its path must mean the same twice
            self.stage = "fold"
            place, self.stage = self.place(shape, []), "run"
        if self.chance(0.3):
            text = self.random.choice(["{}++", "{}--", "++{}", "--{}"]).format(place)
        else:
            text = f"{place} {self.expand(UPDATES[shape.kind], shape, 1)}"
        line = self.observe(shape, f"({text})") if self.chance(0.3) else text + ";"
        return f"{line} {place} = {self.tamed(shape, place)};" if shape.kind == "f" else line

    def with_results(self) -> str:
        shape = self.target("iuf")
        if shape is None or shape.form == "matrix" or (shape.bits != 32 and shape.kind != "f"):
            return ""
        first, *rest = self.expand(WITH_RESULTS[shape.kind], shape, 1).split("$")
        # glslang leaves out the alignment where a built-in function writes through a reference.
        taken = [each for each in self.variables if "far" in each.text]
        places = [self.place(shape, taken) for _ in rest]
        return self.observe(shape, first + "".join(map(str.__add__, places, rest))) if all(places) else ""

    def in_order(self) -> str:
        """A built-in's arguments are evaluated from left to right, each once."""
        table, cursor = self.name("table"), self.name("cursor")
        items = ", ".join(self.value(UINT, 1) for _ in range(4))
        call = self.random.choice(IN_ORDER)
        index = self.random.choice([f"{cursor}++", f"++{cursor}", f"({cursor} += 3u)"])
        call = call.replace("#", f"{table}[{index} & 3u]")
        seen = self.observe(UINT, call) + " " + self.observe(shapes.array(UINT, 4), table)
        return f"{{ uint {table}[4] = {{{items}}}, {cursor} = I; {seen} }}"

    def call(self) -> str:
        functions = [each for each in self.functions if each.pure or not self.function.pure]
        if not functions:
            return ""
        function, taken, before, after = self.random.choice(functions), list[Variable](), "", ""
        arguments = []
        for mode, shape in function.parameters:
            if mode == "out" and shape.form in ("scalar", "vector") and self.chance(0.4):  # converted on the way back
                wider = [each for each in self.scalars if shapes.widens(shape.scalar, each)]
                shape = vector(self.random.choice(wider or [shape.scalar]), shape.lanes)
            argument = self.place(shape, taken) if "out" in mode else self.convertible(shape, 1)
            if not argument:
                argument = self.name("t")
                before += f"{shape.name} {argument} = {self.leaf(shape)}; "
                after += " " + self.observe(shape, argument)
            arguments.append(argument)
        text = f"{function.name}({', '.join(arguments)})"
        if function.result is None:
            return f"{before}{text};{after}"
        target = self.place(function.result, [])
        return before + (f"{target} = {text};" if target else self.observe(function.result, text)) + after

    def folded_twice(self) -> str:
        """The same expression over literals, and over values that the compiler does not know."""
        shape = self.shape(4)
        self.marks_literals = True
        text = self.staged("fold", shape, 2)
        self.marks_literals = False
        return f"if ({text.replace('@', '')} != {text.replace('@', 'hidden')}) misfolded[I] = 1u;"

    def leaving(self) -> str:
        result = self.function.result
        return f"return {self.convertible(result, 2)};" if result else "return;"

    def jump(self) -> str:
        if not self.jumps:
            return ""
        word = self.random.choice(self.jumps)
        text = self.leaving() if word == "return" else word + ";"
        return text if self.chance(0.1) else f"if ({self.value(BOOL, 1)}) {text}"

    def selection(self, nesting: int) -> list[str]:
        lines = [f"if ({self.value(BOOL, 2)}) {{", *self.body(2, nesting)]
        while self.chance(0.25):
            lines += [f"}} else if ({self.value(BOOL, 1)}) {{", *self.body(1, nesting)]
        return [*lines, *(["} else {", *self.body(1, nesting)] if self.chance(0.5) else []), "}"]

    def loop(self, nesting: int) -> list[str]:
        i = self.name("i")
        limit = self.random.choice(["2", "3", "int(I & 3u)", f"({self.value(INT, 1)} & 3)"])
        also = f" && {self.value(BOOL, 1)}" if self.chance(0.2) else ""
        step = f", {self.fill('effect', UINT, 0)}" if self.chance(0.3) else ""
        head, tail = self.random.choice(
            [
                (f"for (int {i} = 0; {i} < {limit}{also}; ++{i}{step}) {{", "}"),
                (f"for (int {i} = 0; ; {i}++) {{ if ({i} >= {limit}) break;", "}"),
                (f"int {i} = 0; while ({i}++ < {limit}{also}) {{", "}"),
                (f"int {i} = 0; while (bool {i}_more = {i} < {limit}) {{ {i} += int({i}_more);", "}"),
                (f"int {i} = 0; do {{", f"}} while (++{i} < {limit}{also});"),
            ]
        )
        return [head, *self.body(2, nesting, ("break", "continue"), Variable(i, INT, False)), tail]

    def switch(self, nesting: int) -> list[str]:
        scalar = self.random.choice([INT, UINT])
        low = -2 if scalar is INT else 0
        labels = [f"case {literal(scalar, low + n)}:" for n in self.random.sample(range(4), self.random.randint(1, 3))]
        if self.chance(0.7):
            labels.insert(self.random.randint(0, len(labels)), "default:")
        lines = [f"switch (({self.value(scalar, 1)} & {literal(scalar, 3)}) + {literal(scalar, low)}) {{"]
        for label in labels:
            if label != labels[-1] and self.chance(0.2):
                lines.append(label)
            else:
                opening, closing = self.random.choice([("{", "}"), (";", "")])
                body = self.body(self.random.randint(1, 2), nesting, ("break",))
                lines += [f"{label} {opening}", *body, closing + (" break;" if self.chance(0.5) else "")]
        return [*lines, "break; }"]
