"""A module under construction: its sections, its ids, and what it requires of a device."""

from __future__ import annotations

from glslcoop.base.hints import TYPE_CHECKING, Final
from glslcoop.base.options import Options
from glslcoop.base.source import SourceFile, Span, written_first
from glslcoop.base.versions import SPIRV_1_3, SPIRV_1_6
from glslcoop.diagnostics.reporter import Reporter
from glslcoop.emitter.words import Section
from glslcoop.ir.builder import Builder
from glslcoop.ir.tree import Expr, Function, Place, Program, Raw, Static, Variable
from glslcoop.ir.types import Reference, Type
from glslcoop.spec import grammar, op

if TYPE_CHECKING:
    from glslcoop.emitter.debug_info import DebugInfo

_ID_BITS: Final = 22
MAX_ID: Final = (1 << _ID_BITS) - 1
# SPIR-V's source languages.
_ESSL: Final = 1
_GLSL: Final = 2


class Target:
    """A block that some branch may go to."""

    def __init__(self, label: int) -> None:
        self.label = label
        self.reached = False


class Variant:
    """A function as some of its calls need it. `functions.call` says what `forms` are."""

    def __init__(self, function: Function, id: int, forms: dict[Variable, list[int]]) -> None:
        self.function = function
        self.id = id
        self.forms = forms
        self.given: dict[Variable, int] = {}  # the parameters that the code works on a copy of


class Module:
    def __init__(self, program: Program, options: Options, reporter: Reporter) -> None:
        self.program = program
        self.reporter = reporter
        self.version = options.spirv_version
        self.debug = options.debug or options.debug_info
        self.name_values = options.name_values
        self.debug_info: DebugInfo | None = None
        self.named = self.debug or not options.strip
        self.vulkan_memory_model = program.vulkan_memory_model
        self.buffer_blocks = self.version < SPIRV_1_3 and not program.storage_buffer_class
        self.build = Builder(program, self.version)
        self.bound = 1

        self.capabilities: dict[int, None] = {}
        self.extensions: dict[str, None] = {}
        self.imports: dict[str, int] = {}
        self.modes = Section()
        self.strings = Section()
        self.names = Section()
        self.decorations = Section()
        self.globals = Section()
        self.functions: list[Section] = []
        self.interface: list[int] = []
        self.used_modes: list[str] = []  # the execution modes that follow from what the code uses
        self.keeps_unused = False  # the code is done, and what is declared now goes unused
        self.shared: dict[Variable, list[int]] = {}  # the operands of those that are used, but not yet declared

        self.dead: set[object] = set()  # the statements and parameters that are left out
        self.unless_enabled: list[tuple[str, list[str]]] = []  # a capability, and the others that would serve as well
        self.size_vector = 0  # the built-in `WorkgroupSize`, if the module has it

        self.function_ids: dict[Function, int] = {}  # of the first variant
        self.global_ids: dict[Place, int] = {}
        self.constant_ids: dict[Static, int] = {}
        self.interned: dict[object, int] = {}
        self.types: list[dict[Type, int]] = [{} for _ in range(8)]  # by layout
        self.scalars: dict[int, int] = {}  # the constants of one word, by that and their type
        self.vectors: dict[int, int] = {}
        self.negatives: set[int] = set()  # constants below zero
        self.pointers: dict[int, int] = {}
        self.string_ids: dict[str, int] = {}
        self.type_depth = 0
        self.pending_references: list[Reference] = []
        self.variants: list[Variant] = []
        self.copied_members = 0
        self.nonuniform: set[int] = set()
        self.relaxes = program.has_relaxed
        self.precisions: dict[Expr, int] = {}
        # The narrow types that are declared, that a storage capability covers, and that are computed with.
        self.narrow_declared = 0
        self.narrow_stored = 0
        self.narrow_computed = 0

        # The function being written.
        self.variant = Variant(program.main, 0, {})
        self.parts: dict[Variable, list[int]] = {}  # the pointer and the indices that stand for a parameter
        self.code = Section()
        self.locals = Section()
        self.ids: dict[Expr, int] = {}  # a place's pointer, or the value of a `Shared` or of a variable not in memory
        self.deferred: dict[Variable, Expr] = {}  # the constant that such a variable names, declared once it is used
        self.tables: dict[int, int] = {}  # the variable that holds each constant that is indexed
        self.block = 0  # 0 where no code can be reached
        self.breaks: list[Target] = []
        self.continues: list[Target] = []

    def new_id(self) -> int:
        self.bound += 1
        return self.bound - 1

    def intern(self, opcode: int, type: int, operands: list[int]) -> int:
        """A type (if `type` is 0) or a constant, declared once."""
        key: object = (opcode, type, operands[0] if len(operands) == 1 else tuple(operands))
        result = self.interned.get(key, 0)
        if result == 0:
            result = self.interned[key] = self.define(self.globals, opcode, type, operands)
        return result

    def scalar(self, type: int, word: int) -> int:
        """`intern` for the commonest constants, of which tables have thousands."""
        key = (type << 32) | word
        result = self.scalars.get(key, 0)
        if result == 0:
            result = self.scalars[key] = self.new_id()
            self.globals.begin(op.Constant, 3)
            self.globals.add(type)
            self.globals.add(result)
            self.globals.add(word)
        return result

    def vector(self, type: int, items: list[int]) -> int:
        """The same for a constant vector."""
        key = type
        for item in items:
            key = (key << _ID_BITS) | item
        result = self.vectors.get(key, 0)
        if result == 0:
            result = self.vectors[key] = self.define(self.globals, op.ConstantComposite, type, items)
        return result

    def require(self, capability: str) -> None:
        entry = grammar.by_name("Capability", capability)
        if entry.value not in self.capabilities:
            self.capabilities[entry.value] = None
            self.require_extension(entry, "SPV_NV_" if capability.endswith("NV") else "SPV_KHR_")

    def has_capability(self, name: str) -> bool:
        return grammar.by_name("Capability", name).value in self.capabilities

    def require_extension(self, entry: grammar.Entry, preferred: str = "SPV_KHR_") -> None:
        """Of several extensions that have it, takes the one whose name starts as `preferred` does."""
        if entry.extensions and not 0 < entry.version <= self.version:
            for prefix in (preferred, "SPV_EXT_", "SPV_"):
                names = [name for name in entry.extensions if name.startswith(prefix)]
                if names:
                    self.extensions[names[-1]] = None
                    return

    def relax(self, expr: Expr, result: int) -> None:
        """Decorates the result if `expr` is `mediump`. Only for a module that `relaxes`."""
        from glslcoop.emitter.precision import relax

        relax(self, expr, result)

    def require_raw(self, raw: Raw) -> None:
        self.capabilities.update(dict.fromkeys(raw.capabilities))
        self.extensions.update(dict.fromkeys(raw.extensions))

    def instruction_set(self, name: str) -> int:
        if name not in self.imports:
            self.imports[name] = self.new_id()
            if name.startswith("NonSemantic.") and self.version < SPIRV_1_6:
                self.extensions["SPV_KHR_non_semantic_info"] = None
        return self.imports[name]

    def string(self, text: str) -> int:
        if text not in self.string_ids:
            self.string_ids[text] = self.new_id()
            self.strings.write_text(op.String, [self.string_ids[text]], text)
        return self.string_ids[text]

    def name(self, target: int, name: str) -> None:
        if self.named:
            self.names.write_text(op.Name, [target], name)

    def member_name(self, target: int, member: int, name: str) -> None:
        if self.named:
            self.names.write_text(op.MemberName, [target, member], name)

    def decorate(self, target: int, decoration: str, operands: list[int] | None = None, member: int = -1) -> None:
        section, count = self.decorations, 0 if operands is None else len(operands)
        section.begin(op.Decorate if member < 0 else op.MemberDecorate, count + (2 if member < 0 else 3))
        section.add(target)
        if member >= 0:
            section.add(member)
        section.add(grammar.by_name("Decoration", decoration).value)
        if operands is not None:
            for word in operands:
                section.add(word)

    def line(self, section: Section, span: Span) -> None:
        if not self.debug:
            return
        if self.debug_info is not None:
            # A `DebugLine` can only be in a block, and spirv-opt breaks a module that mixes it with `OpLine`.
            if section is self.code:
                self.debug_info.line(span)
            return
        name, line, column = self.reporter.sources.locate(span.first)
        file = written_first(span.first).file
        if name not in self.string_ids and name == file.name:
            self._source(file)
        section.write(op.Line, [self.string(name), min(max(line, 0), 0xFFFFFFFF), column])

    def resume_line(self) -> None:
        """A line ends with its block, and a statement may go on in another."""
        if self.debug and self.reporter.current is not None:
            self.line(self.code, self.reporter.current)

    def main_file(self) -> SourceFile:
        file = written_first(self.program.main.span.first).file
        while file in self.reporter.sources.included_at:
            file = written_first(self.reporter.sources.included_at[file].first).file
        return file

    def first_source(self) -> None:
        """SPIRV-Cross takes its version of GLSL from the first `OpSource`, and debuggers the shader's name."""
        if self.debug and self.debug_info is None:
            self._source(self.main_file())
        else:
            self.strings.write(op.Source, self._language())

    def _language(self) -> list[int]:
        return [_ESSL if self.program.es else _GLSL, self.program.version]

    def _source(self, file: SourceFile) -> None:
        head = [*self._language(), self.string(file.name)]
        step = 60_000  # characters, of up to four bytes each
        for start in range(0, len(file.text), step):
            part = file.text[start : start + step]
            self.strings.write_text(op.SourceContinued if start else op.Source, [] if start else head, part)

    # Code

    def emit(self, opcode: int, type: int, operands: list[int]) -> int:
        return self.define(self.code, opcode, type, operands)

    def define(self, section: Section, opcode: int, type: int, operands: list[int]) -> int:
        result = self.new_id()
        section.begin(opcode, len(operands) + (2 if type else 1))
        if type:
            section.add(type)
        section.add(result)
        for word in operands:
            section.add(word)
        return result

    def emit1(self, opcode: int, type: int, operand: int) -> int:
        result, code = self.new_id(), self.code
        code.begin(opcode, 3)
        code.add(type)
        code.add(result)
        code.add(operand)
        return result

    def emit2(self, opcode: int, type: int, first: int, second: int) -> int:
        result, code = self.new_id(), self.code
        code.begin(opcode, 4)
        code.add(type)
        code.add(result)
        code.add(first)
        code.add(second)
        return result

    def label(self, label: int) -> None:
        self.code.begin(op.Label, 1)
        self.code.add(label)
        self.block = label

    def end_block(self, opcode: int, operands: list[int]) -> None:
        self.code.write(opcode, operands)
        self.block = 0

    def jump(self, target: Target) -> None:
        if self.block:
            target.reached = True
            self.code.begin(op.Branch, 1)
            self.code.add(target.label)
            self.block = 0

    def land(self, target: Target) -> None:
        """Begin a merge block, which must exist even if nothing reaches it."""
        self.label(target.label)
        if not target.reached:
            self.end_block(op.Unreachable, [])
