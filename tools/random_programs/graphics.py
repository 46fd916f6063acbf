"""A vertex and a fragment shader that belong together, and a draw call for them.

Exact results are mixed into the output `digest`. Whatever is interpolated, derived or filtered goes to the output
`shade` alone, which two builds may round differently.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from random import Random

import numpy as np
from pipelines.context import Array
from pipelines.drawing import Draw
from pipelines.resources import Resource, Uniform

from glslcoop.arguments.keywords import CompileOptions
from random_programs import textures
from random_programs.blocks import Block
from random_programs.expressions import Function, Variable
from random_programs.interfaces import Interface, Slot, leaves, locations
from random_programs.programs import TARGETS, Generator
from random_programs.shapes import BOOL, FLOAT, INT, UINT, Shape, array, matrix, number, vector

EXTENSIONS = ["GL_EXT_shader_explicit_arithmetic_types", "GL_EXT_scalar_block_layout"]
FRAGMENT_EXTENSIONS = ["GL_EXT_demote_to_helper_invocation", "GL_EXT_terminate_invocation", *textures.EXTENSIONS]
VERSION = "#version 460"
SIZE, VERTICES, PUSH_BYTES, LOCATIONS = (16, 12), 9, 128, 10
DERIVATIVES = [name + grain for name in ("dFdx", "dFdy", "fwidth") for grain in ("", "Fine", "Coarse")]
INTERPOLANTS = [
    "interpolateAtCentroid({})",
    "interpolateAtSample({}, 0)",
    "interpolateAtOffset({}, vec2(0.25, -0.125))",
]
DEPTHS = {
    "": "{} * 0.0625 + 0.5",
    "depth_any": "{} * 0.0625 + 0.5",
    "depth_greater": "gl_FragCoord.z + abs({}) * 0.03125",
    "depth_less": "gl_FragCoord.z - abs({}) * 0.015625",
    "depth_unchanged": "gl_FragCoord.z",
}


@dataclass
class Drawing:
    source: str  # of both stages, one after the other
    options: CompileOptions
    call: Draw

    def stages(self) -> dict[str, str]:
        _, vertex, fragment = self.source.split(VERSION)
        return {"vert": VERSION + vertex, "frag": VERSION + fragment}


def generate(seed: int) -> Drawing:
    return DrawingGenerator(Random(seed)).drawing()


class DrawingGenerator(Generator):
    def __init__(self, random: Random) -> None:
        super().__init__(random)
        self.scalars = [UINT, BOOL, INT, FLOAT]
        self.resources: dict[int, Resource] = {}
        self.draw = Draw(SIZE, VERTICES, random.randint(1, 2), resources=self.resources)
        self.draw.samples = 4 if self.chance(0.2) else 1
        self.draw.topology = random.choice(["TRIANGLE_LIST"] * 7 + ["TRIANGLE_STRIP", "LINE_STRIP", "POINT_LIST"])
        self.passed = Interface(random, "passed", 1)
        self.top: list[str] = []  # the declarations of the stage being made
        self.drops: list[str] = []  # the ways in which it may drop a fragment

    def drawing(self) -> Drawing:
        vulkan, spirv = self.random.choice(TARGETS)
        options = CompileOptions(target_env=f"vulkan1.{vulkan}", target_spv=f"spv1.{spirv}", debug=self.chance(0.1))
        options["invert_y"] = self.chance(0.15)
        options["optimize"] = self.chance(0.5)
        outputs, inputs = ["layout(location = 0) flat out uint digest;"], ["layout(location = 0) flat in uint given;"]
        for _ in range(self.random.randint(1, 4)):
            if self.passed.free < LOCATIONS:
                written, read = self.passed.varyings()
                outputs, inputs = outputs + written, inputs + read
        common = [*self.declare_structs(), *self.declare_uniforms()]
        for each in self.passed.structs:
            common.append(f"struct {each.name} {{ {each.parts[0].name} m0; {each.parts[1].name} m1; }};")
        uniforms, source = self.variables, ""
        for suffix, declared, main in [("vert", outputs, self.vertex_main), ("frag", inputs, self.fragment_main)]:
            self.variables, self.functions, self.helpers = list(uniforms), [], {}
            self.top = self.random.sample(declared, len(declared))
            self.function = Function("main", None, False)
            body = main()
            extensions = EXTENSIONS + (FRAGMENT_EXTENSIONS if suffix == "frag" else [])
            lines = [
                VERSION,
                *[f"#extension {name} : require" for name in extensions],
                "uint I, trace = 1u, ticks = 7u;",
                "uint mark(uint x) { trace = trace * 31u + x; return trace >> 3; }",
                *common,
                *self.helpers,
                *self.top,
                "void main() {",
                *["    " + line for line in body],
                "}\n",
            ]
            source += "\n".join(lines)
        return Drawing(source, options, self.draw)

    def observe(self, shape: Shape, text: str) -> str:
        steps = []
        for leaf, path in leaves(shape, "seen"):
            for lane in [f"{path}[{index}]" for index in range(len(leaf.parts))] or [path]:
                steps.append(f"uint(int({lane} * 16.0))" if leaf.kind == "f" else f"uint({lane})")
        mixed = " + ".join(f"{step} * {2 * index + 3}u" for index, step in enumerate(steps))
        return f"{{ {shape.name} seen = {text}; digest = digest * 33u + {mixed}; }}"

    def folded_twice(self) -> str:
        """The compute programs cover folding. A drop takes its place."""
        if not self.drops or self.function.pure:
            return ""
        return f"if (I == {self.random.randrange(8)}u && {self.value(BOOL, 1)}) {self.random.choice(self.drops)};"

    def declare_uniforms(self) -> list[str]:
        lines = []
        for name, qualifier in [("Frame", "binding = 0"), ("Push", "push_constant")]:
            block, instance = Block(self.random, name, "uniform", qualifier), self.random.choice(["", name.lower()])
            members = [(self.shape(6), self.name("u")) for _ in range(self.random.randint(1, 3))]
            if self.chance(0.3):
                members.insert(0, (matrix(FLOAT, self.random.randint(2, 3), self.random.randint(2, 3)), self.name("u")))
            for shape, member in members:
                block.add(shape, member)
            contents = block.contents()
            if name == "Frame":
                self.resources[0] = Uniform(contents)
            elif contents.size <= PUSH_BYTES:
                self.draw.push = contents.tobytes()
            else:
                continue
            lines.append(block.declaration(instance))
            prefix = f"{instance}." if instance else ""
            self.variables += [Variable(prefix + member, shape, False, in_block=True) for shape, member in members]
        return lines

    def statements(self, inputs: list[Variable], outputs: list[Slot]) -> tuple[list[str], list[str]]:
        """Those that give every output a value, and random ones that may return at any point."""
        uniform = self.random.choice(self.variables)
        self.variables += [Variable("I", UINT, False), *inputs]
        first = [f"{each.name} = {self.value(each.shape, 1)};" for each in outputs]
        self.variables += [Variable(each.name, each.shape) for each in outputs]
        if self.chance(0.3):
            self.top += self.declare_function()
        self.function, self.jumps = Function("main", None, False), ["return"] if self.chance(0.3) else []
        seen = [self.observe(each.shape, each.text) for each in [*inputs, uniform]]
        rest = self.body(self.random.randint(1, 3), 1)
        return [*first, *seen], [*rest, self.observe(UINT, "trace ^ ticks")]

    def vertex_main(self) -> list[str]:
        random, attributes = self.random, Interface(self.random, "attribute", 1)
        for _ in range(random.randint(1, 2)):
            attributes.free += random.randint(0, 1)
            if self.chance(0.7):
                attributes.shared_location(random.choice([FLOAT, FLOAT, INT, UINT]), "")
            else:
                attributes.add(random.choice([matrix(FLOAT, 2, 3), array(vector(INT, 2), 2)]), "")
        self.draw.attributes = {0: self.positions()} | {
            each.location + index: self.attribute(leaves(each.shape, "")[0][0].scalar)
            for each in attributes.slots
            for index in range(locations(each.shape))
        }
        self.top += ["layout(location = 0) in vec4 position;", *(each.declaration("in") for each in attributes.slots)]
        inputs = [Variable(each.name, each.shape, False) for each in attributes.slots]
        name = random.choice(["gl_VertexIndex", "gl_InstanceIndex", "gl_BaseVertex", "gl_BaseInstance", "gl_DrawID"])
        members = ["vec4 gl_Position;"]
        lines = ["I = uint(gl_VertexIndex + 3 * gl_InstanceIndex) & 7u; digest = 1u; gl_Position = position;"]
        lines.append("gl_Position.xz += vec2(0.25, -0.0625) * float(gl_InstanceIndex);")
        if self.draw.topology == "POINT_LIST":
            members.append("float gl_PointSize;")
            lines.append("gl_PointSize = float(I + 2u);")
        for distance in ("gl_ClipDistance", "gl_CullDistance"):
            if self.chance(0.15):
                members.append(f"float {distance}[2];")
                lines.append(f"{distance}[0] = position.x + 0.75; {distance}[1] = 0.625 - position.y;")
        redeclared = f"out gl_PerVertex {{ {' '.join(members)} }};"
        self.top.insert(0, random.choice(["", "", "invariant gl_Position;", redeclared]))
        first, rest = self.statements([*inputs, Variable(name, INT, False)], self.passed.slots)
        # Otherwise many outputs would be the same at all three corners, and interpolation would not show.
        for shape, text in self.interpolated():
            first.append(f"{text} = {self.tamed(shape, f'{text} + float(I * {random.randint(1, 7)}u)')};")
        return [*lines, *first, *rest]

    def positions(self) -> Array:
        """Spread widely, so that most pixels are covered, and at several distances from the eye."""
        rows = []
        for index in range(VERTICES):
            corner = [(-1, -1), (1, -1), (0, 1)][index % 3]
            x, y = (side * self.random.randint(2, 12) / 8 + self.random.randint(-4, 4) / 8 for side in corner)
            rows.append(np.array([x, y, self.random.randint(4, 12) / 16, 1]) * self.random.choice([1, 1, 2, 4]))
        return np.array(rows, np.float32)

    def attribute(self, scalar: Shape) -> Array:
        return np.array([[number(self.random, scalar) for _ in range(4)] for _ in range(VERTICES)], scalar.dtype)

    def interpolated(self) -> list[tuple[Shape, str]]:
        smooth = [each for each in self.passed.slots if each.interpolation != "flat"]
        return [leaf for each in smooth for leaf in leaves(each.shape, each.name)]

    def fragment_main(self) -> list[str]:
        random, targets = self.random, Interface(self.random, "target", 2)
        self.draw.targets = kinds = [np.uint32, np.float32]
        for _ in range(random.randint(0, 2)):
            scalar, count = random.choice([FLOAT, INT, UINT]), random.choice([0, 0, 2])
            targets.shared_location(scalar, "", count)
            kinds += [np.dtype(scalar.dtype).type] * max(count, 1)
        self.top += ["layout(location = 0) out uint digest; layout(location = 0, component = 1) out uvec3 spare;"]
        self.top += ["layout(location = 1) out vec4 shade;", *(each.declaration("out") for each in targets.slots)]
        inputs = [Variable(each.name, each.shape, False) for each in self.passed.slots if each.interpolation == "flat"]
        name = random.choice(["int(gl_FrontFacing)", "gl_PrimitiveID", "gl_SampleID", "gl_SampleMaskIn[0]"])
        inputs.append(Variable(name, INT, False))
        lines = ["I = uint(gl_FragCoord.x) + 3u * uint(gl_FragCoord.y) & 7u; digest = given; spare = uvec3(1, I, 3);"]
        if self.chance(0.3):
            mode = random.choice(list(DEPTHS))
            self.top += [f"layout({mode}) out float gl_FragDepth;"] if mode else []
            lines.append(f"gl_FragDepth = {DEPTHS[mode].format('float(I)')};")
        elif self.chance(0.2):
            self.top.append("layout(early_fragment_tests) in;")
        if self.chance(0.1):
            lines.append("gl_SampleMask[0] = int(I) + 5;")
        self.drops = ["discard", "demote", "terminateInvocation"]
        first, rest = self.statements(inputs, targets.slots)
        # Derivatives are defined after `demote`, but not after the other two.
        first += ["shade = vec4(0.0);", *self.drop(["demote"]), *self.shading()]
        return [*lines, *first, *self.drop(self.drops), *rest]

    def drop(self, words: list[str]) -> list[str]:
        return [f"if (I == {self.random.randrange(8)}u) {self.random.choice(words)};"] if self.chance(0.35) else []

    def smooth(self) -> str:
        """A float that varies by about 1 across the picture."""
        choices = ["gl_FragCoord.x * 0.07", "gl_FragCoord.y * 0.09", "gl_FragCoord.z", "gl_FragCoord.w"]
        choices += ["gl_PointCoord.x", "gl_PointCoord.y"] if self.draw.topology == "POINT_LIST" else []
        for shape, text in self.interpolated() * 2:
            choices.append(f"{text}.{self.random.choice('xyzw'[: shape.lanes])} * 0.13")
        return self.random.choice(choices)

    def marked_smooth(self) -> str:
        return f"(mark({self.random.randrange(9)}u), {self.smooth()})"

    def lanes_of(self, text: str, whole: Shape, part: Shape) -> str:
        if whole is part:
            return text
        return f"{text}.{''.join(self.random.sample('xyzw'[: whole.lanes], part.lanes))}"

    def shading(self) -> list[str]:
        random, terms = self.random, []
        for shape, text in self.interpolated():
            terms.append(_padded(text, shape.lanes))
            if self.chance(0.15):
                part = vector(FLOAT, random.randint(1, shape.lanes))
                terms.append(_padded(random.choice(INTERPOLANTS).format(self.lanes_of(text, shape, part)), part.lanes))
        for _ in range(random.randint(0, 2)):
            lanes = random.randint(1, 4)
            operand = ", ".join(f"{self.smooth()} * {self.smooth()}" for _ in range(lanes))
            terms.append(_padded(f"8.0 * {random.choice(DERIVATIVES)}({vector(FLOAT, lanes).name}({operand}))", lanes))
        if self.chance(0.5):
            sampler = random.choice(textures.SAMPLERS)
            sampler = replace(sampler, prefix="") if self.chance(0.6) else sampler
            self.resources[1] = sampler.texture(random.randrange(100))
            is_ordered = self.chance(0.4)  # the index and the later arguments all leave their marks in `trace`
            self.top.append(f"layout(binding = 1) uniform {sampler.name} picture{'[1]' * is_ordered};")
            calls = [each for each in sampler.calls() if "sparse" not in each]  # which lavapipe needs sparse images for
            call = textures.fill(random.choice(calls), random, self.marked_smooth if is_ordered else self.smooth)
            if self.chance(0.3):
                self.top.append(f"vec4 look({sampler.name} from) {{ return {call.replace('$', 'from')}; }}")
                call = "look($)"
            terms.append(call.replace("$", "picture[mark(9u) & 0u]" if is_ordered else "picture"))
        terms += ["vec4(dFdxFine(float(helperInvocationEXT())))"] if self.chance(0.15) else []
        return [f"shade = shade.yzwx + {term};" for term in terms]


def _padded(text: str, lanes: int) -> str:
    return f"vec4({text}{', 0' * (4 - lanes)})"
