"""What the checker knows at one point of a shader: the names in scope, and where it is."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.options import Options
from glslcoop.base.source import Span, Token
from glslcoop.builtins.registry import Enabled, suggest_extension
from glslcoop.builtins.usage import Usage
from glslcoop.builtins.versions import NEVER, newer_than
from glslcoop.checker.builtin_types import TYPE_NAMES, is_type_name
from glslcoop.checker.state import Body, Declarations, Meanings, Pending, Scopes, StageInterface, Symbol
from glslcoop.diagnostics.reporter import Report, Reporter
from glslcoop.ir.builder import Builder
from glslcoop.ir.stages import COMPUTE, Stage
from glslcoop.ir.tree import PRIVATE, Expr, Function, Intrinsic, Operation, Program, Static, Variable
from glslcoop.ir.types import ERROR, NUMERIC, VOID, FamilyType, Type
from glslcoop.spec.resources import DEFAULT_LIMITS
from glslcoop.syntax import nodes

BAD: Final = Expr(ERROR)


class Context:
    def __init__(self, unit: nodes.Unit, options: Options, reporter: Reporter, stage: Stage = COMPUTE) -> None:
        self.options = options
        self.stage = stage
        self.reporter = reporter
        self.program = Program(unit.start)
        self.program.stage = stage
        self.program.version = unit.version
        self.program.es = unit.es
        self.build = Builder(self.program, options.spirv_version)
        self.enabled = Enabled(reporter, options.spirv_version)

        self.unsupported_extensions: dict[str, bool] = {}  # and whether each has had an error

        self.scopes = Scopes()
        self.meanings = Meanings()
        self.body = Body(Function("", VOID, [], unit.start))
        self.declarations = Declarations()
        self.io = StageInterface()
        self.pending = Pending()
        self.usage = Usage()
        self.newer = newer_than(unit.version, unit.es)
        self.uses_precise = False
        self.compared_elements = 0

    def error(self, span: Span, name: str, message: str, advice: str = "") -> Expr:
        self.reporter.error(span, name, message).help(advice)
        return BAD

    def type_error(self, span: Span, name: str, message: str, types: list[Type], advice: str = "") -> Expr:
        self.reporter.error(span, name, message).help(advice).about(*[type.name for type in types])
        return BAD

    def limit(self, name: str) -> int:
        return self.options.limits.get(name, DEFAULT_LIMITS[name])

    def forbid_in_es(self, span: Span, what: str) -> None:
        if self.program.es:
            self.error(span, "language-version", f"GLSL ES does not allow {what}")

    def nonportable(self, span: Span, what: str, advice: str = "") -> None:
        self.reporter.nonportable(span, what).help(advice)

    def against_specification(self, span: Span, what: str, advice: str = "") -> None:
        """glslc takes it, so this is reported only with the hazards."""
        if self.options.hazards:
            self.reporter.warning(span, "portability", f"the specification does not allow {what}").help(advice)

    def require_version(self, name: str, span: Span, what: str) -> None:
        """`what` uses the feature that has this name in `builtins/versions.py`."""
        feature = self.newer.get(name)
        if feature is None or any(self.enabled.has(extension) for extension in feature.extensions):
            return
        where = "in GLSL ES" if self.program.es else "without an extension"
        if feature.version != NEVER:
            where = f"before `#version {feature.version}{' es' if self.program.es else ''}`"
        report = self.reporter.nonportable(span, f"{what} {where}").about(name)
        if feature.extensions and feature.extensions[0].startswith("GL_ARB") != self.program.es:
            suggest_extension(report, feature.extensions[0])

    def require_named(self, name: str, span: Span) -> None:
        """`require_version`, where the word at `span` says what is used."""
        if name in self.newer:
            self.require_version(name, span, f"`{span.first_text}`")

    def require_desktop(self, name: str, span: Span, what: str) -> None:
        """Like `require_version`, for a feature that is an error in GLSL ES."""
        if self.program.es:
            self.forbid_in_es(span, what)
        else:
            self.require_version(name, span, what)

    def require_stage(self, suffixes: str, span: Span, what: str) -> bool:
        """Whether this stage is among `suffixes`, such as "vert tese". If not, `what` gets its error."""
        if self.stage.is_among(suffixes):
            return True
        self.error(span, "wrong-stage", f"{what} is not available in {self.stage.noun}")
        return False

    def explain(self, report: Report, node: Span) -> None:
        """If `node` uses a variable, say where that is declared."""
        while isinstance(node, (nodes.Index, nodes.Member)):
            node = node.base
        symbol = self.scopes.names.get(node.first_text) if isinstance(node, nodes.Name) else None
        if symbol is not None:
            report.note(symbol.token, f"`{node.first_text}` is declared here")

    def note_matrix_work(self, result: Expr, span: Span) -> Expr:
        type = result.type
        if (
            isinstance(type, FamilyType)
            and type.family.shape == "matrix"
            and isinstance(result, (Operation, Intrinsic))
        ):
            self.pending.matrix_work.setdefault(self.body.function, span)
        return result

    def note_io(self, variable: Variable) -> None:
        self.io.named.setdefault(self.body.function, {})[variable] = None

    def may_write(self, variable: Variable) -> None:
        variable.in_memory = True
        if variable.storage == PRIVATE:
            self.body.function.written_globals[variable] = None

    def declare(self, declared: Span) -> Symbol:
        """The span starts with the name."""
        name = declared.first_text
        previous = self.scopes.names.get(name)
        symbol = Symbol(declared, self.scopes.depth, previous)
        self.reporter.record(declared, symbol)
        if previous is not None and previous.depth == self.scopes.depth and previous.value is not BAD:
            report = self.reporter.error(declared.first, "redeclaration", f"`{name}` is already declared")
            report.note(previous.token, "it is declared here")
            previous.value = BAD  # what follows may mean either
            return symbol
        if self.check_name(name, declared):
            self.scopes.add(name, symbol)
        elif name not in self.meanings.types and name not in NUMERIC:  # its uses are likelier the variable's
            self.poison(declared.first)
        return symbol

    def check_name(self, name: str, declared: Span) -> bool:
        """Whether the name can stand for what the shader declares."""
        if len(name) < 3:  # too short for a type's name or for `gl_`
            return True
        if name in TYPE_NAMES and (name in self.meanings.types or is_type_name(self.enabled, name)):
            self.error(declared.first, "reserved-name", f"`{name}` is the name of a type")
            return False
        if name.startswith("gl_") and not self.io.redeclares and not self.enabled.has("GL_EXT_spirv_intrinsics"):
            self.error(declared.first, "reserved-name", "names that begin with `gl_` are reserved")
        return True

    def poison(self, token: Token) -> None:
        """Let a name that has had its error pass in silence from now on."""
        if token.text not in self.scopes.names and token.text not in NUMERIC and token.text != "void":
            symbol = Symbol(token, self.scopes.depth, None)
            symbol.value = BAD
            self.scopes.add(token.text, symbol)

    def static_value(self, value: Expr, span: Span, what: str) -> Static | None:
        if isinstance(value, Static):
            return value
        if value.type is not ERROR:
            self.explain(self.reporter.error(span, "not-constant", f"{what} must be a constant expression"), span)
        return None
