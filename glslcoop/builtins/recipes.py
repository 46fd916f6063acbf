"""From a checked call of a built-in function to the typed tree.

A recipe reads `[@hook] [target ... :=] Instruction [operand ...]`.

- `Instruction` is a SPIR-V name, or `std.` and a GLSL.std.450 name. `F/S/U/B` picks by the first argument: floating,
  signed, unsigned or bool.
- A target is an `out` parameter or `return`. With several, the instruction yields a struct of them.
- An operand is a parameter; `*x`, a scalar spread to the result's shape; `&x` or `&x[i]`, a pointer; `memory`, the
  memory operands for the last pointer; `3`, a `uint` constant; `#3`, a literal; `among:Subgroup`, an execution scope;
  `scope:Subgroup`, a memory scope; or `order:both,shared`, memory semantics as `spec/semantics.py` names them.
  With no operand written, they are the parameters but for the `out` ones.
- `+Name` asks for that capability, and `+SPV_name` for that extension in place of the grammar's.
- A hook takes over: it checks what a signature cannot say, and mostly ends by calling `lower`.
"""

from __future__ import annotations

from glslcoop.base.hints import TYPE_CHECKING, Final
from glslcoop.base.options import Options
from glslcoop.base.source import Span
from glslcoop.builtins.signatures import Overload
from glslcoop.builtins.usage import Usage
from glslcoop.diagnostics.reporter import Report, Reporter
from glslcoop.ir.builder import Builder, shared
from glslcoop.ir.folding import integer, known
from glslcoop.ir.opcodes import PURE, is_extended
from glslcoop.ir.tree import (
    DEVICE,
    EXTENDED,
    READONLY,
    SUBGROUP,
    WORKGROUP,
    WRITEONLY,
    Address,
    Expr,
    Function,
    Intrinsic,
    Load,
    MemoryOperands,
    Operation,
    Place,
    Scope,
    Sequence,
    Word,
)
from glslcoop.ir.types import BOOLEAN, SIGNED, UINT, UNSIGNED, VOID, FamilyType, Member, Struct, Type
from glslcoop.spec import grammar, op, semantics

if TYPE_CHECKING:
    from glslcoop.builtins.registry import Enabled

_SCOPES: Final = {"Widest": 0, "Device": DEVICE, "Workgroup": WORKGROUP, "Subgroup": SUBGROUP}
_CHOICES: Final = {SIGNED: 1, UNSIGNED: 2, BOOLEAN: 3}  # in `F/S/U/B`
_NAN_AVOIDING: Final = {"std.FMin": "std.NMin", "std.FMax": "std.NMax", "std.FClamp": "std.NClamp"}


class Refused(Exception):  # noqa: N818
    """Ends a hook that has reported an error."""

    def __init__(self, report: Report) -> None:
        super().__init__()
        self.report = report


def opcode_named(name: str) -> int:
    if name.startswith("std."):
        return EXTENDED + grammar.by_name("GLSL.std.450", name[4:]).value
    return grammar.by_name("Op", name).value


def _only_computes(opcode: int) -> bool:
    return is_extended(opcode) or opcode in PURE


class BuiltinCall:
    """One call. Arguments are converted already, and those for places are `Place`s."""

    def __init__(
        self,
        build: Builder,
        options: Options,
        reporter: Reporter,
        enabled: Enabled,
        usage: Usage,
        caller: Function,
        overload: Overload,
        span: Span,
        arguments: list[Expr],
        spans: list[Span],
    ) -> None:
        self.build = build
        self.options = options
        self.reporter = reporter
        self.enabled = enabled
        self.usage = usage
        self.caller = caller
        self.overload = overload
        self.row = overload.row
        self.name = overload.row.name
        self.result = overload.result
        self.span = span
        self.arguments = arguments
        self.spans = spans
        self.effects = overload.row.effects
        self.is_nested = False  # in a branch or a loop, or after a `return`

    def expand(self) -> Expr:
        first = self.row.recipe[0]
        return self.row.extension.hooks[first[1:]](self) if first[0] == "@" else self.lower()

    # For hooks

    def has(self, name: str) -> bool:
        return self.row.positions.get(name, len(self.arguments)) < len(self.arguments)

    def get(self, name: str) -> Expr:
        if self.has(name):
            return self.arguments[self.row.positions[name]]
        parameter = self.row.parameters[self.row.positions[name]]
        return integer(parameter.pattern.exact or UINT, int(parameter.default))

    def replace(self, name: str, argument: Expr) -> None:
        self.arguments[self.row.positions[name]] = argument

    def conceal(self, name: str) -> None:
        """Validators judge some operands if they are constants, as a variable that is never written becomes."""
        argument = self.get(name)
        self.replace(name, Operation(argument.type, op.CopyObject, [argument]))

    def parameter_type(self, name: str) -> Type:
        return self.overload.parameters[self.row.positions[name]]

    def rest(self) -> list[Expr]:
        return self.arguments[self.row.positions["..."] :]

    def place(self, name: str) -> Place:
        """The memory that an argument is, or for an image was loaded from."""
        argument = self.get(name)
        place = argument.place if isinstance(argument, Load) else argument
        assert isinstance(place, Place)
        return place

    def generic(self, name: str) -> FamilyType:
        type = self.get(name).type
        assert isinstance(type, FamilyType)
        return type

    def known(self, name: str) -> int | None:
        return known(self.get(name))

    def span_of(self, name: str) -> Span:
        return self.spans[self.row.positions[name]] if self.has(name) else self.span

    def refuse(self, name: str, message: str, advice: str = "") -> Refused:
        report = self.reporter.error(self.span_of(name), "invalid-argument", message)
        return Refused(report.about(self.name, name).help(advice))

    def check_among(self, name: str, what: str, choices: dict[str, int]) -> None:
        value = self.known(name)
        if value is not None and value not in choices.values():
            raise self.refuse(name, f"{value} is not {what}", "use one of " + ", ".join(f"`{c}`" for c in choices))

    def check_access(self, name: str, noun: str, *, reads: bool, writes: bool) -> None:
        """For an image or a tensor."""
        access = self.place(name).access
        if reads and access & WRITEONLY:
            raise self.refuse(name, f"`{self.name}` cannot use a `writeonly` {noun}")
        if writes and access & READONLY:
            raise self.refuse(name, f"`{self.name}` cannot use a `readonly` {noun}")

    def require_derivatives(self, span: Span, what: str) -> None:
        program = self.build.program
        if not program.has_derivatives():
            message = f"{what} needs derivatives, which {program.stage.noun} does not have"
            report = self.reporter.error(span, "wrong-stage", message)
            if program.stage.has_workgroups:
                report.help("declare `layout(derivative_group_quadsKHR) in;`, of GL_KHR_compute_shader_derivatives")
            raise Refused(report)

    def require_top_level(self) -> None:
        entry = self.options.source_entry_point
        if self.caller.name != entry or self.is_nested:
            where = f"in `{entry}`, outside any branch or loop, and before any `return`"
            message = f"in {self.build.program.stage.noun}, `{self.name}` must be {where}"
            raise Refused(self.reporter.error(self.span, "misplaced", message))

    def intrinsic(self, opcode: int, type: Type, operands: list[Expr]) -> Intrinsic:
        node = Intrinsic(type, opcode, operands, self.span, self.name)
        for position in range(min(len(self.arguments), len(self.row.parameters))):
            node.arguments[self.row.parameters[position].name] = self.arguments[position], self.spans[position]
        node.capabilities += self.row.capabilities
        node.effects = self.effects
        if node.effects.tangled:
            self.caller.tangled.append(node)
        return node

    def choice(self, choices: str) -> str:
        """One of `F/S/U/B`."""
        if "/" not in choices:
            return choices
        kind = self.arguments[0].type.kind
        return choices.split("/")[_CHOICES.get(kind, 0)]

    def opcode(self, instruction: str) -> int:
        name = self.choice(instruction)
        return opcode_named(_NAN_AVOIDING.get(name, name) if self.options.nan_clamp else name)

    def lower(self, extra: list[Expr] | None = None, capabilities: list[str] | None = None) -> Expr:
        """Follow the recipe, with `extra` operands at the end."""
        words = self.row.recipe
        start = 1 if words[0][0] == "@" else 0
        targets: list[str] = []
        if ":=" in words:
            targets = words[start : words.index(":=")]
            start += len(targets) + 1
        opcode = self.opcode(words[start])
        operands = self._operands(words, start + 1)
        if extra:
            operands += extra
        type = self._target_type(targets) if targets else self.result
        if _only_computes(opcode) and not capabilities and len(targets) < 2 and not self.row.capabilities:
            value = self.build.operation(opcode, type, operands)
        else:
            node = self.intrinsic(opcode, type, operands)
            node.capabilities += capabilities or []
            value = node
        if len(targets) < 2:
            return self.assign(targets[0], value) if targets else value
        value = shared(value)
        # A store to one target must not change which memory the other is.
        steps = [value, *[self.build.address(self.place(target)) for target in targets if target != "return"]]
        for index, target in enumerate(targets):
            if target != "return":
                steps.append(self.assign(target, self.build.extract(value, index)))
        return Sequence([*steps, self.build.extract(value, 0) if targets[0] == "return" else Expr(VOID)])

    def assign(self, name: str, value: Expr) -> Expr:
        place = self.place(name)
        converted = value if value.type is place.type else self.build.convert(value, place.type.component)
        return Sequence([self.build.store(place, converted), Expr(VOID)])

    def _target_type(self, targets: list[str]) -> Type:
        types = [self.result if target == "return" else self.parameter_type(target) for target in targets]
        return types[0] if len(types) == 1 else self.results(types)

    def results(self, types: list[Type]) -> Type:
        """The struct in which an instruction yields several values."""
        key: tuple[object, ...] = ("results", *types)
        if key not in self.build.types:
            members = [Member(f"part{index}", type, self.span) for index, type in enumerate(types)]
            self.build.types[key] = Struct("Results", members)
        return self.build.types[key]

    def _operands(self, words: list[str], start: int) -> list[Expr]:
        operands: list[Expr] = []
        memory: Expr | None = None
        for word in words[start:]:
            mark = word[0]
            if word in self.row.positions:
                argument = self.get(word)
                operands.append(self.build.load(argument, self.span) if isinstance(argument, Place) else argument)
            elif mark == "*":
                operands.append(self.build.splat(self.result, self.get(word[1:])))
            elif mark == "&":
                name, _, index = word[1:].removesuffix("]").partition("[")
                place = self.build.element(self.place(name), self.get(index)) if index else self.place(name)
                operands.append(Address(place))
                memory = MemoryOperands(place, self.row.parameters[self.row.positions[name]].mode == "write")
            elif mark == "#":
                operands.append(Word(int(word[1:])))
            elif mark.isdigit():
                operands.append(self.build.literal_size(int(word)))
            elif word.startswith("scope:"):
                operands.append(Scope(_SCOPES[word.removeprefix("scope:")]))
            elif word.startswith("among:"):
                operands.append(self.build.literal_size(_SCOPES[word.removeprefix("among:")]))
            elif word.startswith("order:"):
                bits = [semantics.BY_NAME[name] for name in word.removeprefix("order:").split(",")]
                operands.append(self.build.literal_size(sum(bits)))
            elif word == "memory" and memory is not None:
                operands.append(memory)
        if not operands:
            for position, argument in enumerate(self.arguments):
                if not isinstance(argument, Place):
                    operands.append(argument)
                elif self.row.parameter(position).mode != "out":
                    operands.append(Address(argument))
        return operands
