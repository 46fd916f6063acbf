"""Functions written in GLSL, and checked anew for each set of types, sizes and helpers that they are used with.

A template is a top-level function of a file in `glsl/`. The names that it does not declare are either bound by the
caller, or are other templates, which then get the same bindings.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from importlib import resources
from typing import TypeAlias

from glslcoop.base.options import Options
from glslcoop.base.source import Expansion, SourceFile, Span, Token, written_first
from glslcoop.checker import functions
from glslcoop.checker.context import Context
from glslcoop.checker.state import Symbol
from glslcoop.diagnostics.reporter import Reporter
from glslcoop.ir.builder import Builder
from glslcoop.ir.tree import Expr, Function, Program, Variable
from glslcoop.ir.types import Type
from glslcoop.ir.uses import used_globals
from glslcoop.syntax import nodes
from glslcoop.syntax.files import FileCache
from glslcoop.syntax.parser import parse
from glslcoop.syntax.preprocessor import preprocess

# A number or a text is a macro. A callable is asked for its value only if a template mentions the name.
Meaning: TypeAlias = Type | Expr | Function
Binding: TypeAlias = int | str | Meaning | Callable[[], Meaning]

_DEFINITION = re.compile(r"^\w+ (\w+)\(.*?^}$", re.MULTILINE | re.DOTALL)
_EXTENSIONS = [
    "GL_EXT_control_flow_attributes",
    "GL_EXT_demote_to_helper_invocation",
    "GL_EXT_integer_dot_product",
    "GL_EXT_shader_explicit_arithmetic_types",
    "GL_KHR_memory_scope_semantics",
    "GL_KHR_shader_subgroup_arithmetic",
    "GL_KHR_shader_subgroup_ballot",
    "GL_KHR_shader_subgroup_shuffle",
    "GL_KHR_shader_subgroup_vote",
]


class Unlowerable(Exception):  # noqa: N818
    """Says why an operation or a type cannot be lowered."""

    def __init__(self, reason: str, advice: str = "") -> None:
        super().__init__(reason)
        self.advice = advice


@cache
def _sources() -> dict[str, SourceFile]:
    found: dict[str, SourceFile] = {}
    for path in resources.files("glslcoop.transforms.lowering").joinpath("glsl").iterdir():
        for match in _DEFINITION.finditer(path.read_text("utf-8")):
            found[match[1]] = SourceFile(f"{path.name}:{match[1]}", f"#version 460\n{match[0]}\n")
    return found


class Templates:
    """What the templates of one compilation share."""

    def __init__(self, original: Program, build: Builder, adopt: Callable[[Expr], Expr]) -> None:
        self.original = original
        self.build = build
        self.adopt = adopt  # gives what stands for one of the original's variables in the new tree
        self.files = FileCache()
        self.first: Context | None = None

    def bound(self, span: Span, bindings: dict[str, Binding]) -> Instances:
        return Instances(self, span, bindings)

    def context(self, unit: nodes.Unit, options: Options, reporter: Reporter) -> Context:
        c = Context(unit, options, reporter, self.original.stage)
        c.build = self.build
        if self.first is None:
            self.first = c
            for name in _EXTENSIONS:
                c.enabled.set(name, "enable")
            # A module may declare each built-in variable only once.
            for variable in used_globals(self.original):
                if variable.interface is not None and variable.interface.builtin:
                    adopted = self.adopt(variable)
                    assert isinstance(adopted, Variable)
                    c.meanings.values[variable.name] = adopted
                    c.io.variables[variable.storage, variable.interface.builtin] = adopted
        c.enabled, c.meanings, c.io = self.first.enabled, self.first.meanings, self.first.io
        c.enabled.reporter = reporter
        return c


class Instances:
    """The templates under one set of bindings. Their lines are all that of `span`, as if a macro stood there."""

    def __init__(self, templates: Templates, span: Span, bindings: dict[str, Binding]) -> None:
        self.templates = templates
        self.span = span
        self.bindings = bindings
        self.made: dict[str, Function] = {}
        self.options = Options()
        self.options.spirv_version = templates.build.spirv_version
        self.options.defines = {
            name: value if isinstance(value, str) else str(int(value))
            for name, value in bindings.items()
            if isinstance(value, int | str)
        }

    def __getitem__(self, name: str) -> Function:
        if name not in self.made:
            self.made[name] = self._checked(name)
        return self.made[name]

    def later(self, name: str) -> Callable[[], Function]:
        """For a binding that may go unused."""
        return lambda: self[name]

    def _checked(self, name: str) -> Function:
        file, reporter = _sources()[name], Reporter()
        source = preprocess(file, self.options, frozenset(), self.templates.files, reporter)
        origin = Expansion(written_first(self.span.first), file)
        source.tokens[:] = [Token(token.kind, token.text, origin, token.offset) for token in source.tokens]
        mentioned = {token.text: token for token in source.tokens if token.text != name}
        meanings = {text: self._meaning(text) for text in mentioned if text in self.bindings or text in _sources()}
        unit = parse(source, reporter)
        c = self.templates.context(unit, self.options, reporter)
        for text, meaning in meanings.items():
            symbol = Symbol(mentioned[text], 0, None)
            if isinstance(meaning, Function):
                symbol.functions = [meaning]
            elif isinstance(meaning, Type):
                symbol.type = meaning
            else:
                symbol.value = meaning
            c.scopes.add(text, symbol)
        definition = unit.items[0]
        assert isinstance(definition, nodes.Function)
        functions.function(c, definition)
        for report in reporter.reports:
            if report.severity == "error":
                raise Unlowerable(f"in the lowered function `{name}`, {report.message}")
        made = c.scopes.names[name].functions
        assert made is not None
        return made[0]

    def _meaning(self, name: str) -> Meaning:
        binding = self.bindings.get(name)
        if binding is None:
            return self[name]
        assert not isinstance(binding, int | str)
        return binding if isinstance(binding, Type | Expr | Function) else binding()
