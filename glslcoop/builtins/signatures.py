"""The signatures of built-in functions, and the choice among them.

A row reads `name(parameter, ...) -> result: recipe`, and a parameter `[mode] type name [= default]`.

Modes: `out` and `inout`; `const` (may be specialized) and `literal` (may not); `read`, `write` and `atomic` for buffer
or shared memory; `state` for a ray query or hit object, and `input` for a stage's input, which are both passed as
pointers. A name of `...` takes all further arguments.

Types: a GLSL type; a variable, whose first letter gives its class in CLASSES; `gen<T>`, a scalar or a vector; `vec<T>`
or `vec<T,3>`; `mat<T,C,R>`; a family, bare or with variables and numbers as its arguments; a word of LOOSE_TYPES;
or `offset`, a `uint` that GL_EXT_shader_64bit_indexing lets be a `uint64_t`. A variable has one value throughout a
row, and `gen` and `vec` share their length, which may be a long vector's. The result may be a parameter's name.

The recipe may end with effects, which `ir/effects.py` explains: `tangled`; `together:WHO`; `alike` or `elected`; and
`KIND(array,offset)` for each access to memory; `terminates`. `together`, `alike` and `elected` imply
`tangled`. `in:frag,comp` names the only stages that have the row, and `needs:A,B` the extensions of
which one must be enabled, if that is not just the row's own.
"""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.builtins.extension import Extension
from glslcoop.ir.builder import Builder, spelling
from glslcoop.ir.effects import Access, Effects
from glslcoop.ir.folding import known
from glslcoop.ir.tree import Constant, Static
from glslcoop.ir.types import (
    BOOL,
    DOUBLE,
    FLOAT,
    FUNCTION,
    HALF,
    IMPOSSIBLE,
    INT,
    INT8,
    INT16,
    INT64,
    LONG_VECTOR,
    NUMERIC,
    SIGNED,
    STRING,
    UINT,
    UINT8,
    UINT16,
    UINT64,
    VOID,
    Array,
    FamilyType,
    Matrix,
    Opaque,
    Type,
    conversion_cost,
    have_one_length,
    matrix_type,
)

_LONG: Final = -1  # stands for a long vector's length among the counts
_FLOATS: Final = [FLOAT, HALF, DOUBLE]
_WIDE_INTEGERS: Final = [INT, UINT, INT64, UINT64, INT16, UINT16]
_INTEGERS: Final = [*_WIDE_INTEGERS, INT8, UINT8]
CLASSES: Final[dict[str, tuple[str, list[Type]]]] = {
    "F": ("floating-point", _FLOATS),
    "H": ("`float` or `float16_t`", [FLOAT, HALF]),
    "I": ("signed integer", [INT, INT64, INT16, INT8]),
    "W": ("`int` or `uint`", [INT, UINT]),
    "Z": ("integer", _INTEGERS),
    "T": ("numeric", _INTEGERS + _FLOATS),
    "V": ("`float`, `int` or `uint`", [INT, UINT, FLOAT]),
    "U": ("16- or 32-bit numeric", [INT, UINT, INT16, UINT16, FLOAT, HALF]),
    "Y": ("16-, 32- or 64-bit integer", _WIDE_INTEGERS),
    "X": ("16-, 32- or 64-bit numeric", _WIDE_INTEGERS + _FLOATS),
    "A": ("numeric or `bool`", [*_INTEGERS, *_FLOATS, BOOL]),
    "E": ("any", []),
}
LOOSE_TYPES: Final = {
    "any": "anything",
    "array": "an array",
    "numbers": "an array of numbers or of vectors of them",
    "function": "the name of a function",
    "opaque": "an image or a texture",
    "string": "a string",
    "tensor": "a `tensorARM`",
}
_NAMED_TYPES: Final = {"void": VOID, "offset": UINT}


class Pattern:
    def __init__(self, text: str) -> None:
        head, _, rest = text.removesuffix(">").partition("<")
        self.text = text
        self.exact = _NAMED_TYPES.get(text) or NUMERIC.get(text)
        self.head = "scalar" if head[0].isupper() else head
        self.arguments = rest.split(",") if rest else []
        if head[0].isupper():
            self.arguments = [head]
        self.numeric = self.head in ("scalar", "gen", "vec", "mat")
        if self.head in ("gen", "vec") and len(self.arguments) == 1:
            self.arguments.append("N")

    def description(self) -> str:
        if self.exact is not None:
            return f"`{self.exact.name}`"
        if not self.numeric:
            return LOOSE_TYPES.get(self.text) or f"a `{self.head}`"
        scalar = self.arguments[0]
        kind = f"`{scalar}`" if scalar in NUMERIC else CLASSES[scalar[0]][0]
        shapes = {"scalar": "scalar", "gen": "scalar or vector", "vec": "vector", "mat": "matrix"}
        return f"a fitting {kind} {shapes[self.head]}"

    def admits(self, type: Type) -> bool:
        """For the patterns that are not numeric."""
        head = self.head
        if head == "numbers":
            return isinstance(type, Array) and type.element.lanes != 0 and type.element.kind >= SIGNED
        if head == (type.family.name if isinstance(type, FamilyType) else type.name):
            return True
        if type is FUNCTION or type is STRING:
            return False
        if isinstance(type, Opaque) and head == type.role:
            return True
        if head == "array":
            return isinstance(type, Array)
        if head == "opaque":
            return isinstance(type, Opaque)
        return head == "any" and type is not VOID


class Parameter:
    def __init__(self, text: str) -> None:
        declaration, _, self.default = text.partition(" = ")
        words = declaration.split()
        self.mode = words[0] if len(words) == 3 else "in"
        self.pattern = Pattern(words[-2])
        self.name = words[-1]
        self.is_place = self.mode in ("out", "inout", "read", "write", "atomic", "state", "input")


class Row:
    def __init__(self, text: str, extension: Extension) -> None:
        signature, _, recipe = text.partition(": ")
        self.signature = signature
        self.name, _, rest = signature.partition("(")
        parameters, _, result = rest.partition(") -> ")
        self.parameters = [Parameter(text) for text in parameters.split(", ") if text]
        self.positions = {parameter.name: index for index, parameter in enumerate(self.parameters)}
        self.result = Pattern(result)
        self.recipe: list[str] = []
        self.capabilities: list[str] = []
        self.effects = Effects()
        self.stages = extension.stages
        self.extensions = [extension.name]  # any one will do
        for word in recipe.split():
            if word[0] == "+":
                self.capabilities.append(word[1:])
            elif word.startswith("in:"):
                self.stages = word[3:].replace(",", " ")
            elif word.startswith("needs:"):
                self.extensions = word.removeprefix("needs:").split(",")
            elif not self._note_effect(word):
                self.recipe.append(word)
        self.extension = extension
        self.least = len([p for p in self.parameters if not p.default and p.name != "..."])
        self.most = 1 << 16 if "..." in self.positions else len(self.parameters)
        self.scalars = [VOID]  # the values to try for the row's numeric variable
        for parameter in self.parameters:
            if parameter.pattern.numeric and parameter.pattern.arguments[0] not in NUMERIC:
                self.scalars = CLASSES[parameter.pattern.arguments[0][0]][1]

    def parameter(self, position: int) -> Parameter:
        return self.parameters[min(position, len(self.parameters) - 1)]

    def _note_effect(self, word: str) -> bool:
        effects = self.effects
        if word.endswith(")"):
            kind, _, names = word[:-1].partition("(")
            array, offset = names.split(",")
            effects.accesses.append(Access(kind, array, offset, self.parameters[self.positions[array]].mode == "write"))
            return True
        if word == "terminates":
            effects.terminates = True
            return True
        if word.startswith("together:"):
            effects.together = word.removeprefix("together:")
        elif word == "alike" or word == "elected":
            effects.result = word
        elif word != "tangled":
            return False
        effects.tangled = True
        return True


class Overload:
    """A row with its variables settled."""

    def __init__(self, row: Row, parameters: list[Type], result: Type, cost: int) -> None:
        self.row = row
        self.parameters = parameters
        self.result = result
        self.cost = cost


class Match:
    """One row tried on some argument types. If `overload` is None, `problem` says what is wrong at `position`."""

    def __init__(self, build: Builder, row: Row, types: list[Type]) -> None:
        self.build = build
        self.row = row
        self.types = types
        self.counts: dict[str, int] = {}
        self.long: Type | None = None  # the long vector whose length `gen` and `vec` have, if they do
        self.bound: dict[str, tuple[object, int]] = {}  # a family variable's value, and the argument that gave it
        self.overload: Overload | None = None
        self.position = -1
        self.source = -1  # the earlier argument that the one at `position` disagrees with
        self.detail = ""

    def solve(self) -> Overload | None:
        for position, type in enumerate(self.types):
            self.position = position
            if not self._bind(self.row.parameter(position).pattern, type):
                return None
        self.position = -1
        for scalar in self.row.scalars:
            self._try(scalar)
        return self.overload

    def involved(self) -> list[int]:
        return [self.position] if self.source in (-1, self.position) else [self.source, self.position]

    def problem(self) -> str:
        parameter = self.row.parameter(self.position)
        which = f"argument {self.position + 1}" if parameter.name == "..." else f"`{parameter.name}`"
        return self.detail or (
            f"{which} of `{self.row.name}` must be {parameter.pattern.description()}, "
            f"but is `{self.types[self.position].name}`"
        )

    def _bind(self, pattern: Pattern, type: Type) -> bool:
        if pattern.exact is not None:
            return True
        if not pattern.numeric:
            if not pattern.admits(type):
                return False
            return not isinstance(type, FamilyType) or not pattern.arguments or self._bind_family(pattern, type)
        if isinstance(type, FamilyType) and type.family is LONG_VECTOR:
            return self._bind_long(pattern, type)
        if pattern.head == "mat":
            shape = [type.count, type.element.lanes] if isinstance(type, Matrix) else [0, 0]
        else:
            shape = [0 if pattern.head == "vec" and type.lanes == 1 else type.lanes]
        for name, count in zip(pattern.arguments[1:], shape):  # noqa: B905
            if count == 0 or count != (int(name) if name.isdigit() else self.counts.setdefault(name, count)):
                return False
        return True

    def _bind_long(self, pattern: Pattern, type: FamilyType) -> bool:
        length = pattern.arguments[1] if pattern.head in ("gen", "vec") else ""
        if length != "N":
            return length.isdigit() and known(type.arguments[0]) == int(length)
        if self.long is None:
            self.long, self.source = type, self.position
        elif not have_one_length(self.long, type):
            first, name = self.row.parameter(self.source).name, self.row.parameter(self.position).name
            self.detail = f"`{first}` {extent(self.long)}, so `{name}` needs as many, but {extent(type)}"
            return False
        return self.counts.setdefault("N", _LONG) == _LONG

    def instance(self, pattern: Pattern, scalar: Type) -> Type:
        """What a numeric or exact pattern stands for, with `scalar` as the row's numeric variable."""
        if pattern.exact is not None:
            return pattern.exact
        component = NUMERIC.get(pattern.arguments[0], scalar)
        shape = [int(name) if name.isdigit() else self.counts[name] for name in pattern.arguments[1:]]
        if pattern.head == "mat":
            return matrix_type(component, shape[0], shape[1])
        if not shape:
            return component
        if shape[0] == _LONG and self.long is not None:
            return self.build.reshaped(self.long, component)
        if shape[0] > 4:
            return self.build.generic(LONG_VECTOR, component, [self.build.literal_size(shape[0])])
        return component.shapes[shape[0]]

    def _bind_family(self, pattern: Pattern, type: FamilyType) -> bool:
        name = self.row.parameter(self.position).name
        variable = pattern.arguments[0]
        kind, allowed = CLASSES[variable[0]]
        if allowed and type.component not in allowed:
            self.detail = f"`{name}` of `{self.row.name}` needs {kind} components, but has `{type.component.name}`"
            return False
        value, source = self.bound.setdefault(variable, (type.component, self.position))
        if value is not type.component:
            self.source = source
            self.detail = (
                f"`{self.row.parameter(source).name}` holds `{self.types[source].component.name}`, "
                f"so `{name}` must too, but holds `{type.component.name}`"
            )
            return False
        for slot, variable, actual in zip(type.family.slots, pattern.arguments[1:], type.arguments):  # noqa: B905
            if variable.isdigit():
                if isinstance(actual, Constant) and actual.integer == int(variable):
                    continue
                self.detail = (
                    f"`{name}` of `{self.row.name}` needs the {slot.noun} `{slot.names[int(variable)]}`, "
                    f"but has `{_named(actual, slot.names)}`"
                )
                return False
            value, source = self.bound.setdefault(variable, (actual, self.position))
            if value is not actual:
                assert isinstance(value, Static)
                self.source = source
                first = self.row.parameter(source).name
                if slot.names:
                    self.detail = (
                        f"`{first}` has the {slot.noun} `{_named(value, slot.names)}`, "
                        f"so `{name}` needs it too, but has `{_named(actual, slot.names)}`"
                    )
                else:
                    self.detail = (
                        f"`{first}` {extent(self.types[source])}, so `{name}` needs "
                        f"{spelling(value)} {slot.noun}, but has {spelling(actual)}"
                    )
                return False
        return True

    def _try(self, scalar: Type) -> None:
        parameters: list[Type] = []
        total = 0
        for position, type in enumerate(self.types):
            parameter = self.row.parameter(position)
            pattern = parameter.pattern
            wanted = self.instance(pattern, scalar) if pattern.numeric or pattern.exact is not None else type
            if type.bits == 64 and pattern.head == "offset":
                wanted = UINT64
            if parameter.mode == "out":
                cost = conversion_cost(wanted, type)
            else:
                cost = IMPOSSIBLE if parameter.is_place and wanted is not type else conversion_cost(type, wanted)
            if cost == IMPOSSIBLE:
                self.position = max(self.position, position)
                return
            parameters.append(wanted)
            total += cost
        if self.overload is None or total < self.overload.cost:
            result = self.row.result
            like = self.row.positions.get(result.text)
            type = self.instance(result, scalar) if like is None else parameters[like]
            self.overload = Overload(self.row, parameters, type, total)


def _named(value: Static, names: dict[int, str]) -> str:
    return (names.get(value.integer) if isinstance(value, Constant) else None) or spelling(value)


def extent(type: Type) -> str:
    """As in "is 16×8" and "has 4 components"."""
    assert isinstance(type, FamilyType)
    if type.family.shape == "matrix":
        return f"is {spelling(type.arguments[1], 1)}×{spelling(type.arguments[2], 1)}"
    return f"has {spelling(type.arguments[0])} components"


def best_overload(build: Builder, rows: list[Row], types: list[Type], best: Overload | None) -> Overload | None:
    """The overload with the cheapest conversions; among equals the first, and `best` comes before the rows."""
    for row in rows:
        overload = Match(build, row, types).solve() if row.least <= len(types) <= row.most else None
        if overload is not None and (best is None or overload.cost < best.cost):
            best = overload
    return best
