"""What an extension adds to the language. `signatures` and `recipes` explain the two halves of a row."""

from __future__ import annotations

from glslcoop.base.hints import TYPE_CHECKING, Callable, Mapping
from glslcoop.base.versions import SPIRV_1_0
from glslcoop.ir.folding import boolean, integer
from glslcoop.ir.tree import Constant, Expr
from glslcoop.ir.types import INT, UINT, Family, Opaque

if TYPE_CHECKING:
    from glslcoop.builtins.recipes import BuiltinCall


class Extension:
    def __init__(
        self,
        name: str,
        *,
        implies: str = "",
        builds_on: str = "",
        spirv: int = SPIRV_1_0,
        stages: str = "",
        families: list[Family] | None = None,
        constants: dict[str, int] | None = None,
        unsigned_constants: dict[str, int] | None = None,
        boolean_constants: dict[str, bool] | None = None,
        variables: dict[str, str] | None = None,
        rows: str = "",
        hooks: Mapping[str, Callable[[BuiltinCall], Expr]] | None = None,
        opaque_functions: str = "",
        opaque_rows: Callable[[str, Opaque], list[str]] | None = None,
    ) -> None:
        self.name = name  # empty for the core language
        self.implies = implies.split()
        self.builds_on = builds_on.split()  # these are turned on too, but glslang wants their own lines
        self.spirv = spirv  # the oldest SPIR-V version that can express it
        self.stages = (
            stages  # the suffixes of those that have its functions, unless a row says otherwise; none means all
        )
        self.families = families or []
        self.constants = constants or {}
        self.unsigned_constants = unsigned_constants or {}
        self.boolean_constants = boolean_constants or {}
        self.variables = variables or {}  # name -> "type BuiltIn"
        self.rows = rows  # one to a line; an indented line continues the one before
        self.hooks = dict(hooks or {})
        self.opaque_functions = opaque_functions.split()  # names whose rows follow from the first argument's type
        self.opaque_rows = opaque_rows

    def value_names(self) -> list[str]:
        return [*self.constants, *self.unsigned_constants, *self.boolean_constants, *self.variables]

    def constant(self, name: str) -> Constant:
        if name in self.boolean_constants:
            return boolean(self.boolean_constants[name])
        return (
            integer(INT, self.constants[name])
            if name in self.constants
            else integer(UINT, self.unsigned_constants[name])
        )

    def function_names(self) -> list[str]:
        heads = [line.partition("(")[0] for line in self.rows.split("\n") if line and line[0] != " "]
        return heads + self.opaque_functions

    def rows_named(self, name: str, first: Opaque | None) -> list[str]:
        """`first` is the type of the first argument, if that is opaque."""
        if name in self.opaque_functions and self.opaque_rows is not None:
            return [] if first is None else self.opaque_rows(name, first)
        found = ("\n" + self.rows).split(f"\n{name}(")[1:]
        return [f"{name}(" + rest.replace("\n    ", " ").partition("\n")[0] for rest in found]
