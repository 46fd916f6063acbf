"""Functions written in GLSL, and checked anew for each set of types, sizes and helpers that they are used with.

A template is a top-level function of a file in `glsl/`. The names that it does not declare are either bound by the
caller, or are other templates, which then get the same bindings.
"""

from __future__ import annotations

import os

from glslcoop.base.hints import Callable, TypeAlias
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
from glslcoop.syntax.preprocessed import Preprocessed
from glslcoop.syntax.preprocessor import preprocess
from glslcoop.syntax.tokens import stream_of

# A number or a text is a macro. A callable is asked for its value only if a template mentions the name.
Meaning: TypeAlias = "Type | Expr | Function"
Binding: TypeAlias = "int | str | Meaning | Callable[[], Meaning]"

_EXTENSIONS = [
    "GL_EXT_control_flow_attributes",
    "GL_EXT_demote_to_helper_invocation",
    "GL_EXT_integer_dot_product",
    "GL_EXT_shader_explicit_arithmetic_types",
    "GL_KHR_cooperative_matrix",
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


class NoSharedMemory(Unlowerable):
    """The shader cannot have the shared variable that an operation needs."""


class _Template:
    def __init__(self, file: str, text: str) -> None:
        self.name = text[text.index(" ") + 1 : text.index("(")]
        self.source = SourceFile(f"{file}:{self.name}", f"#version 460\n{text}\n")
        self.words = set(text.translate(_WITHOUT_PUNCTUATION).split())
        self.has_line = file != "numbers.glsl"  # those only move bits, so nothing is ever reported in them


def _read_templates() -> dict[str, _Template]:
    """Each ends with a brace on a line of its own, and only comments and blank lines come between two."""
    found: list[_Template] = []
    folder = os.path.join(os.path.dirname(__file__), "glsl")
    for file in os.listdir(folder):
        with open(os.path.join(folder, file), encoding="utf-8") as stream:
            *parts, _ = stream.read().split("\n}\n")
        for part in parts:
            lines = [line for line in part.splitlines() if line and not line.startswith("//")]
            found.append(_Template(file, "\n".join([*lines, "}"])))
    return {template.name: template for template in found}


_WITHOUT_PUNCTUATION = dict.fromkeys(b"!#%&()*+,-./:;<=>?[]^{|}~", " ")
_TEMPLATES = _read_templates()


class Templates:
    """What the templates of one compilation share."""

    def __init__(self, original: Program, build: Builder, adopt: Callable[[Expr], Expr]) -> None:
        self.original = original
        self.build = build
        self.adopt = adopt  # gives what stands for one of the original's variables in the new tree
        self.files = FileCache()
        self.first: Context | None = None
        self.mentions: dict[tuple[object, ...], list[str]] = {}  # the words of a template, by its name and its macros
        self.checked: dict[tuple[object, ...], Function] = {}  # by those, its meanings and its line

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
        self.macros = {
            name: value if isinstance(value, str) else str(int(value))
            for name, value in bindings.items()
            if isinstance(value, int | str)
        }

    def __getitem__(self, name: str) -> Function:
        if name not in self.made:
            self.made[name] = self._instance(_TEMPLATES[name])
        return self.made[name]

    def later(self, name: str) -> Callable[[], Function]:
        """For a binding that may go unused."""
        return lambda: self[name]

    def _instance(self, template: _Template) -> Function:
        """Two sets of bindings share a function if they agree on all that it mentions."""
        shared, options = self.templates, Options()
        options.spirv_version = shared.build.spirv_version
        options.defines = {name: text for name, text in self.macros.items() if name.partition("(")[0] in template.words}
        text_key = (template, *options.defines.items())
        source = None
        if text_key not in shared.mentions:
            source = self._preprocessed(template, options)
            shared.mentions[text_key] = list(dict.fromkeys(token.text for token in source.stream.tokens()))
        names = [word for word in shared.mentions[text_key] if word in self.bindings or word in _TEMPLATES]
        meanings = {name: self._meaning(name) for name in names if name != template.name}
        key = (text_key, self.span if template.has_line else None, *meanings.items())
        if key not in shared.checked:
            source = source or self._preprocessed(template, options)
            shared.checked[key] = self._checked(template.name, source, options, meanings)
        return shared.checked[key]

    def _preprocessed(self, template: _Template, options: Options) -> Preprocessed:
        source = preprocess(template.source, options, frozenset(), self.templates.files, Reporter())
        origin = Expansion(written_first(self.span.first), template.source)
        source.stream = stream_of([Token(each.kind, each.text, origin, each.offset) for each in source.stream.tokens()])
        return source

    def _checked(self, name: str, source: Preprocessed, options: Options, meanings: dict[str, Meaning]) -> Function:
        reporter, tokens = Reporter(), {token.text: token for token in source.stream.tokens()}
        unit = parse(source, reporter)
        c = self.templates.context(unit, options, reporter)
        for text, meaning in meanings.items():
            symbol = Symbol(tokens[text], 0, None)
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
