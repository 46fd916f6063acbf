"""Whole programs. Each invocation has its own slot in all memory that is written, so there are no races."""

from __future__ import annotations

from dataclasses import dataclass, replace
from random import Random

from glslcoop.arguments.keywords import CompileOptions
from random_programs import shapes
from random_programs.blocks import Block, Bytes
from random_programs.expressions import Function, Variable
from random_programs.matrices import matrix_work
from random_programs.shapes import INT, UINT, Shape, array, literal, vector
from random_programs.statements import INVOCATIONS, Statements

EXTENSIONS = """GL_EXT_shader_explicit_arithmetic_types GL_EXT_scalar_block_layout GL_EXT_buffer_reference2
GL_KHR_memory_scope_semantics""".split()
# What the qualifiers of a reference variable add to an access, under Vulkan's memory model.
REFERENCE_OPERANDS = {
    "": "",
    "volatile ": "Volatile",
    "coherent ": "NonPrivatePointer",
    "nonprivate ": "NonPrivatePointer",
}
INDEXED = ["far_own[I].", "(far_own + I).", "(I + far_own).", "(far_own + 9u)[int(I) - 9].", "(far_own + I + 2 - 2)."]
TARGETS = [(0, 0), (1, 1), (1, 2), (1, 3), (2, 4), (2, 5), (3, 6), (4, 6)]  # minor versions of Vulkan and SPIR-V


@dataclass
class Program:
    source: str
    options: CompileOptions
    spec: dict[int, int | float]
    blocks: dict[int | str, Block]  # by binding, or by the push constant that refers to it
    contents: dict[int | str, Bytes]
    reference_operand: str = ""  # the memory operand that every access through a reference must have


def generate(seed: int) -> Program:
    return Generator(Random(seed)).program()


class Generator(Statements):
    def __init__(self, random: Random) -> None:
        super().__init__(random)
        self.blocks: dict[int | str, Block] = {0: self.results}
        self.spec: dict[int, int | float] = {}
        self.setup: list[str] = []  # how `main` begins
        self.reference_operand = ""
        self.results.add(array(UINT, INVOCATIONS), "misfolded", plain=True)

    def program(self) -> Program:
        vulkan, spirv = self.random.choice(TARGETS)
        options = CompileOptions(target_env=f"vulkan1.{vulkan}", target_spv=f"spv1.{spirv}")
        options["debug"] = self.chance(0.2)
        options["optimize"] = self.chance(0.5)
        cooperative = spirv >= 3 and self.chance(0.2)
        scoped = cooperative or (spirv >= 3 and self.chance(0.15))
        directives = [f"#extension {name} : require" for name in EXTENSIONS]
        directives += ["#pragma use_vulkan_memory_model"] * (scoped and not cooperative)
        top = [*self.declare_structs(), *self.declare_constants(), *self.declare_memory(scoped)]
        functions = [line for _ in range(self.random.randint(0, 2)) for line in self.declare_function()]
        self.function = Function("main", None, False)
        scope = len(self.variables)
        body = [*self.setup, *self.sequence(self.random.randint(2, 4), 2)]
        if self.chance(0.2):
            body += self.exchange(top)
        if self.chance(0.15):
            body += self.specialized_array()
        if cooperative:
            directives.append("#extension GL_KHR_cooperative_matrix : require")
            block = self.blocks[3] = Block(self.random, "Tiles", "buffer", "binding = 3", "std430")
            declarations, work = matrix_work(self.random, block)
            top += [block.declaration(), *declarations]
            body += work
        kept = [v for i, v in enumerate(self.variables) if i >= scope or v.text.startswith(("global", "common"))]
        body += [self.observe(variable.shape, variable.text) for variable in kept]
        # glslang forgets the capability for a narrow type that is only copied.
        narrow = [f" ^ uint(-{each.name}(I) < {each.name}(0))" for each in self.scalars if each.bits < 32]
        body.append(self.observe(UINT, "trace ^ ticks" + "".join(narrow)))
        lines = [
            "#version 460",
            *directives,
            f"layout(local_size_x = {INVOCATIONS}) in;",
            "#define I gl_LocalInvocationIndex",
            "uint trace = 1u, ticks = 7u;",
            "uint mark(uint x) { trace = trace * 31u + x; return trace >> 3; }",
            *top,
            self.results.declaration(),
            *self.helpers,
            *functions,
            "void main() {",
            *["    " + line for line in body],
            "}\n",
        ]
        contents = {key: block.contents() for key, block in self.blocks.items()}
        contents[0][:] = 0
        return Program("\n".join(lines), options, self.spec, self.blocks, contents, self.reference_operand)

    def declare_structs(self) -> list[str]:
        lines = []
        for _ in range(self.random.randint(0, 2)):
            members = tuple(self.shape(6) for _ in range(self.random.randint(1, 3)))
            self.structs.append(Shape(self.name("S"), "struct", parts=members))
            listed = " ".join(f"{member.name} m{index};" for index, member in enumerate(members))
            lines.append(f"struct {self.structs[-1].name} {{ {listed} }};")
        return lines

    def declare_constants(self) -> list[str]:
        lines = []
        for _ in range(self.random.randint(0, 2)):
            shape = self.shape()
            lines.append(self.constant("const", shape, self.staged("fold", shape, 0), "fold"))
        for spec_id in range(self.random.choice([0, 0, 2, 3])):
            scalar = self.scalar()
            default = literal(scalar, shapes.number(self.random, scalar))
            lines.append(self.constant(f"layout(constant_id = {spec_id}) const", scalar, default, "specialize"))
            if self.chance(0.6):
                self.spec[spec_id] = shapes.number(self.random, scalar)
            if scalar.kind != "f" and self.chance(0.7):
                # lavapipe gets glslang's specialized swizzles wrong at other widths
                shape = vector(scalar, self.random.randint(1, 3) if scalar in (INT, UINT) else 1)
                lines.append(self.constant("const", shape, self.staged("specialize", shape, 2), "specialize"))
        return lines

    def constant(self, qualifiers: str, shape: Shape, value: str, stage: str) -> str:
        self.variables.append(Variable(self.name("K"), shape, False, stage))
        return f"{qualifiers} {shape.name} {self.variables[-1].text} = {value};"

    def declare_memory(self, scoped: bool) -> list[str]:
        random = self.random
        inputs = self.blocks[1] = Block(random, "Inputs", random.choice(["uniform", "readonly buffer"]), "binding = 1")
        inputs.add(UINT, "choice")
        for _ in range(2):
            shape, name = self.shape(), self.name("u")
            inputs.add(shape, name)
            self.variables.append(Variable(name, shape, False, in_block=True))
        qualifiers = ["", "", "coherent ", "volatile ", "restrict "] + ["nonprivate ", "workgroupcoherent "] * scoped
        data = self.blocks[2] = Block(random, "Data", random.choice(qualifiers) + "buffer", "binding = 2")
        self.slots(data, "data.", 2)
        self.variables.append(Variable("I", UINT, False))
        lines = [inputs.declaration(), data.declaration("data")]
        if self.chance(0.3):
            far = self.blocks["far"] = Block(random, "Far", random.choice(qualifiers) + "buffer", "buffer_reference")
            self.slots(far, random.choice(["far.", "Far(uint64_t(far))."]), 1)
            lines += [far.declaration(), "layout(push_constant) uniform Push { Far far; };"]
        elif self.chance(0.4):
            lines += self.declare_indexed_reference(scoped)
        if self.chance(0.4):
            shape = self.shape()
            stage = random.choice(["fold", "run"]) if shape.form == "scalar" else "fold"
            lines.append(f"{random.choice(['', 'precise '])}{shape.name} global = {self.staged(stage, shape, 0)};")
            self.variables.append(Variable("global", shape))
        if not scoped and self.chance(0.25):  # glslang's swizzles of shared memory lack their scope
            shape = self.shape()
            lines.append(f"shared {array(shape, INVOCATIONS).name} commons;")
            self.setup.append(f"commons[I] = {self.leaf(shape)};")
            self.variables.append(Variable("commons[I]", shape))
        return lines

    def declare_indexed_reference(self, scoped: bool) -> list[str]:
        """Each invocation has a block of its own, which it reaches by arithmetic on a qualified variable."""
        far = self.blocks["far"] = Block(self.random, "Far", "buffer", "buffer_reference, buffer_reference_align = 32")
        for _ in range(2):
            shape, name = self.shape(), self.name("d")
            far.add(shape, name)
            self.variables.append(Variable(self.random.choice(INDEXED) + name, shape, in_block=True))
        far.add(UINT, "last")  # glslang gives a last matrix the wrong size, if it has an order of its own
        far.repeat(INVOCATIONS, 32)
        qualifier = self.random.choice(list(REFERENCE_OPERANDS) if scoped else ["", "volatile "])
        self.reference_operand = REFERENCE_OPERANDS[qualifier]
        return [far.declaration(), "layout(push_constant) uniform Push { Far far; };", f"{qualifier}Far far_own = far;"]

    def slots(self, block: Block, prefix: str, count: int) -> None:
        for _ in range(count):
            shape, name = self.shape(), self.name("d")
            block.add(array(shape, INVOCATIONS), name)
            self.variables.append(Variable(f"{prefix}{name}[I]", shape, in_block=True))

    def declare_function(self) -> list[str]:
        pure = self.chance(0.4)
        function = self.function = Function(self.name("f"), self.shape(6) if pure or self.chance(0.6) else None, pure)
        outer = self.variables
        self.variables = [replace(each, writable=each.writable and not pure) for each in outer]
        written, lines = [], []
        for _ in range(self.random.randint(0, 3)):
            mode = self.random.choice(["", "in", "const"] + ["out", "inout"] * (0 if pure else 2))
            shape, name = self.shape(6), self.name("p")
            function.parameters.append((mode, shape))
            written.append(f"{mode} {shape.name} {name}".strip())
            lines += [f"{name} = {self.leaf(shape)};"] if mode == "out" else []
            self.variables.append(Variable(name, shape, mode != "const"))
        self.jumps = ["return"]
        body = self.sequence(2, 1)
        self.jumps = []
        head = f"{function.result.name if function.result else 'void'} {function.name}({', '.join(written)}) {{"
        lines = [" ".join([head, *lines]), *["    " + line for line in body], f"{self.leaving()} }}"]
        self.variables = outer
        self.functions.append(function)
        return lines

    def exchange(self, top: list[str]) -> list[str]:
        shape = self.shape(6)
        top += [f"shared {array(shape, INVOCATIONS).name} passed;", "shared uint total;"]
        atomic = self.random.choice(["Add", "Xor", "Max", "Or"])
        seen = self.observe(shape, f"passed[(I + 3u) % {INVOCATIONS}u]") + " " + self.observe(UINT, "total")
        return [
            f"passed[I] = {self.value(shape, 1)}; if (I == 0u) total = 5u; barrier(); "
            f"atomic{atomic}(total, {self.value(UINT, 1)}); barrier(); {seen}"
        ]

    def specialized_array(self) -> list[str]:
        shape, size = self.shape(3), f"({self.staged('specialize', UINT, 1)} & 3u) + 1u"
        fill = f"for (int i = 0; i < sized.length(); ++i) {{ sized[i] = {self.value(shape, 1)}; mark(1u); }}"
        return [f"{shape.name} sized[{size}]; {fill} {self.observe(shape, 'sized[I % sized.length()]')}"]
