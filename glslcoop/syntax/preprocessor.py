"""The preprocessor: obeys a file's directives and expands its macros."""

from __future__ import annotations

from librt.strings import BytesWriter, write_i64_le

from glslcoop.base.hints import Final
from glslcoop.base.limits import MAX_INCLUDE_DEPTH, MAX_INCLUDES, MAX_TOKENS
from glslcoop.base.options import Options
from glslcoop.base.source import Between, SourceFile, Span, Token
from glslcoop.diagnostics.reporter import Abort, Reporter
from glslcoop.ir.stages import STAGES
from glslcoop.syntax import kinds, outline
from glslcoop.syntax.conditions import Condition
from glslcoop.syntax.dialect import adjust_keywords, keyword_changes
from glslcoop.syntax.expander import Expander, MacroTable
from glslcoop.syntax.files import FileCache, outline_of, source_file, why_unreadable
from glslcoop.syntax.includes import Includes
from glslcoop.syntax.lexer import spell
from glslcoop.syntax.macros import FILE, LINE, Unscanned, number_macro, read_definition, token_macro
from glslcoop.syntax.nodes import Directive
from glslcoop.syntax.outline import Outline, Piece
from glslcoop.syntax.preprocessed import Preprocessed
from glslcoop.syntax.tokens import NOWHERE, SIZE

_WITH_PROFILES: Final = "150 330 400 410 420 430 440 450 460".split()
_VERSIONS: Final = ["140", *_WITH_PROFILES, *[number + " core" for number in _WITH_PROFILES], "310 es", "320 es"]
_BEHAVIOURS: Final = ("require", "enable", "warn", "disable")
_ONE: Final = number_macro(1)
_PREDEFINED: Final[dict[object, MacroTable]] = {}  # copying is quicker than filling
_VULKAN: Final = number_macro(100)


def preprocess(
    file: SourceFile, options: Options, extension_names: frozenset[str], files: FileCache, reporter: Reporter
) -> Preprocessed:
    """Raises `Abort` where the rest of the text could only give misleading errors."""
    return Preprocessor(file, options, files, reporter).run(extension_names)


class Reading:
    """How far a file has been read."""

    def __init__(self, contents: Outline) -> None:
        self.file = contents.file
        self.pieces = contents.pieces
        self.index = 0


class Preprocessor:
    def __init__(self, file: SourceFile, options: Options, files: FileCache, reporter: Reporter) -> None:
        self.main = file
        self.options = options
        self.reporter = reporter
        self.includes = Includes(options, files, reporter)
        self.include_count = 0
        self.outlines: dict[SourceFile, Outline] = {}
        self.readings: list[Reading] = []
        self.result = Preprocessed(Token(kinds.END, "", file, 0))
        self.out = BytesWriter()
        self.expander = Expander(self.result.stream, reporter)
        self.macros = self.expander.macros
        reporter.macros = self.macros.named

    def run(self, extension_names: frozenset[str]) -> Preprocessed:
        result = self.result
        self._open(self.main, None)
        self._read_version(self.readings[0])
        self._predefine(extension_names)
        if self.options.preamble:
            self._open(source_file("<preamble>", self.options.preamble), None)
        while self.readings:
            reading = self.readings[-1]
            if reading.index == len(reading.pieces):
                self.readings.pop()
                continue
            piece = reading.pieces[reading.index]
            reading.index += 1
            if self.reporter.recorder is not None:
                self.reporter.recorder.pieces.append(piece)
            if piece.role == outline.CODE:
                self._code(piece)
            elif piece.role == outline.DEFINE:
                self._define(piece)
            elif piece.role == outline.OTHER:
                self._obey(piece, reading.file)
            else:
                self._branch(piece, reading)
        write_i64_le(self.out, result.stream.adopt(Token(kinds.END, "", self.main, len(self.main.text.rstrip()))))
        result.stream.data = self.out.getvalue()
        adjust_keywords(result.stream, keyword_changes(result.version, result.es, result.directives))
        return result

    def _code(self, piece: Piece) -> None:
        self.expander.expand(piece.scan(), self.out)
        if len(self.out) > MAX_TOKENS * SIZE:
            self.result.stream.data = self.out.getvalue()
            token = self.result.stream.token_at(MAX_TOKENS)
            raise self.reporter.fatal(token, "limit", f"the shader has more than {MAX_TOKENS:,} tokens")

    def _open(self, file: SourceFile, included_at: Span | None) -> None:
        if file not in self.outlines:
            if reason := why_unreadable(file):
                nothing = Token(kinds.END, "", SourceFile(file.name, ""), 0)
                message = f"`{file.name}` {reason}"
                raise self.reporter.fatal(included_at or nothing, "unreadable", message)
            contents = self.outlines[file] = outline_of(file)
            comment = contents.lexer.open_comment
            if comment is not None:
                raise self.reporter.fatal(comment, "syntax", "this comment is never closed")
            for piece, mistake in contents.mistakes:
                words = piece.tokens()
                self.reporter.error(Between(words[0], words[1]), "conditional", f"`#{words[1].text}` {mistake}")
            if contents.mistakes:
                raise Abort
        self.readings.append(Reading(self.outlines[file]))

    def _read_version(self, reading: Reading) -> None:
        """The version comes before all else, since the predefined macros depend on it."""
        result = self.result
        if not reading.pieces:
            emptiness = "has only comments" if self.main.text.strip() else "is empty"
            raise self.reporter.fatal(result.start, "unreadable", f"`{self.main.name}` {emptiness}")
        stated = ""
        if _is_version(reading.pieces[0]):
            reading.index = 1
            words = reading.pieces[0].tokens()
            result.start = Between(words[0], words[-1])
            stated = " ".join([word.text for word in words[2:]])
        if self.options.version:
            result.version, result.es = self.options.version, self.options.es
            result.overridden = stated
            forced = f"{result.version}{' es' if result.es else ''}"
            if stated and stated.removesuffix(" core") != forced:
                self.reporter.warning(result.start, "version", f"the command line overrides this version with {forced}")
        elif stated in _VERSIONS:
            result.version, result.es = int(stated[:3]), stated.endswith("es")
        elif reading.index:
            message = f"`#version {stated}` is not supported" if stated else "`#version` needs a number"
            self.reporter.error(result.start, "version-directive", message).help(
                "Vulkan takes 140 to 460, `310 es` or `320 es`"
            )
        elif not any(_is_version(piece) for piece in reading.pieces):
            message = "the shader has no `#version` line"
            self.reporter.error(result.start, "version-directive", message).help("start it with `#version 460`")

    def _predefine(self, extension_names: frozenset[str]) -> None:
        version, es, stage = self.result.version, self.result.es, self.options.stage or "compute"
        key: object = extension_names, version, es, stage
        if key not in _PREDEFINED:
            _PREDEFINED[key] = _predefined(extension_names, version, es, stage)
        self.macros.start_with(_PREDEFINED[key])
        for name, value in self.options.defines.items():
            line = f"#define {name} {value}".replace("\r", " ").replace("\n", " ")
            self._define(Outline(SourceFile("<command line>", line)).pieces[0])

    def _branch(self, piece: Piece, reading: Reading) -> None:
        """From an `#if`, go to the branch that holds. From the end of that branch, go past the `#endif`."""
        choosing = piece.role == outline.IF
        is_skipping = False
        while True:
            if piece.has_extra_hashes:
                self._extra_hashes(piece, is_skipping)
            if piece.role == outline.ELSE or piece.role == outline.ENDIF:
                self._expect_end(piece.tokens(), 2)
                if choosing or piece.role == outline.ENDIF:
                    return
            elif choosing and self._holds(piece.tokens()):
                return
            is_skipping = True
            reading.index = piece.next_branch + 1
            piece = reading.pieces[piece.next_branch]

    def _extra_hashes(self, piece: Piece, is_skipping: bool) -> None:
        words = piece.tokens()
        span, name = Between(words[0], words[1]), words[1].text
        if is_skipping:
            message = f"this is taken as `#{name}`, as glslc takes it, although it has more than one `#`"
            self.reporter.warning(span, "compatibility", message)
        else:
            self.reporter.error(span, "directive", f"`#{name}` must begin with only one `#`")

    def _holds(self, words: list[Token]) -> bool:
        directive = words[1].text
        if directive == "ifdef" or directive == "ifndef":
            if not self._names_macro(words):
                return False
            self._expect_end(words, 3)
            return self.macros.has(words[2].text) == (directive == "ifdef")
        return Condition(words, self.expander, self.result.es).holds()

    def _define(self, piece: Piece) -> None:
        macro = piece.macro
        if macro is None:
            body = Unscanned(piece.lexer, piece.lexer.macro_body_start(piece.start, piece.end), piece.end)
            head = piece.lexer.scan(piece.start, body.start)
            if len(head.texts) < 3 or head.kind(2) > kinds.LAST_WORD:
                return self._lacks_name(head.tokens())
            name = head.token(2)
            if not self._may_change(name):
                return None
            macro = piece.macro = read_definition(name, head, body, self.reporter)
            if macro is None:  # its uses should add no errors
                macro = token_macro(name.with_kind(kinds.BAD_EXPRESSION))
        elif not self._may_change(macro.name):
            return None
        previous = self.macros.named.get(macro.name.text)
        if previous is not None and previous is not macro and not previous.same_as(macro):
            name = macro.name
            message = f"the macro `{name.text}` is already defined differently"
            report = self.reporter.error(name, "macro-definition", message)
            if previous.name.file is not NOWHERE:
                report.note(previous.name, "the first definition is here")
            report.help(f"put `#undef {name.text}` before this line")
        self.macros.define(macro.name.text, macro)
        self.reporter.record(macro.name, macro)
        return None

    def _may_change(self, name: Token) -> bool:
        text = name.text
        if text in ("defined", "__LINE__", "__FILE__", "__VERSION__"):
            message = f"`{text}` is built in, and cannot be defined or undefined"
            self.reporter.error(name, "macro-definition", message)
            return False
        if not text.startswith("GL_"):
            return True
        # Headers of SPIR-V intrinsics stand in for extensions, and so may define their macros.
        for each in self.result.directives:
            if each.first.text == "extension" and each.words[0].text == "GL_EXT_spirv_intrinsics":
                return True
        self.reporter.error(name, "macro-definition", "macro names that start with `GL_` are reserved")
        return False

    def _obey(self, piece: Piece, file: SourceFile) -> None:
        words = piece.tokens()
        if len(words) == 1 and words[0].kind == kinds.HASH:
            return
        head = words[1] if words[0].kind == kinds.HASH else words[0]
        span = Between(words[0], head)
        if head.text == "undef":
            if self._names_macro(words) and self._may_change(words[2]):
                self._expect_end(words, 3)
                self.macros.named.pop(words[2].text, None)
        elif head.text == "extension":
            self._extension(words)
        elif head.text == "include":
            self._include(words, file)
        elif head.text == "pragma":
            if len(words) == 3 and words[2].text == "once":
                self.includes.mark_once(file)
            elif len(words) > 2:
                self._keep(words, words[2:])
                if len(words) == 6 and words[2].text == "shader_stage" and not self.options.force_stage:
                    _define_stage(self.macros, words[4].text)
        elif head.text == "line":
            self._line(words, piece.lexer.offset(piece.end) + 1)
        elif head.text == "error":
            self.reporter.error(Between(words[0], words[-1]), "error-directive", f"#error {spell(words[2:])}".rstrip())
        elif head.text == "version":
            self.reporter.error(span, "version-directive", "`#version` must come once, before everything but comments")
        else:
            self.reporter.error(span, "directive", f"unknown directive `#{head.text}`")

    def _extension(self, words: list[Token]) -> None:
        if len(words) < 5 or words[2].kind > kinds.LAST_WORD or words[3].kind != kinds.COLON:
            self.reporter.error(Between(words[0], words[-1]), "directive", "expected `#extension NAME : BEHAVIOUR`")
        elif words[4].text not in _BEHAVIOURS:
            message = f"expected `require`, `enable`, `warn` or `disable`, found `{words[4].text}`"
            self.reporter.error(words[4], "directive", message)
        else:
            self._expect_end(words, 5)
            self._keep(words, [words[2], words[4]])
            return
        if len(words) > 2 and self.macros.has(words[2].text):  # what was surely meant, so that its uses add no errors
            name = words[2]
            self._keep(words, [name, Token(kinds.NAME, "enable", name.file, name.offset)])

    def _keep(self, words: list[Token], operands: list[Token]) -> None:
        self.result.directives.append(Directive(words[1], words[-1], operands))
        self.result.positions.append(len(self.out) // SIZE)

    def _include(self, words: list[Token], parent: SourceFile) -> None:
        operands = words[2:]
        if operands and operands[0].kind == kinds.NAME:
            operands = self.expander.expanded(operands)
        span = Between(words[min(2, len(words) - 1)], words[-1])
        text = spell(operands)
        if len(text) < 3 or text[0] + text[-1] not in ('""', "<>") or text[-1] in text[1:-1]:
            raise self.reporter.fatal(span, "include", 'expected `#include "FILE"` or `#include <FILE>`')
        self.include_count += 1
        if len(self.readings) > MAX_INCLUDE_DEPTH:
            abort = self.reporter.fatal(span, "limit", f"includes are nested more than {MAX_INCLUDE_DEPTH} deep")
            self.reporter.reports[-1].help("a file that is included by itself needs a guard or `#pragma once`")
            raise abort
        if self.include_count > MAX_INCLUDES:
            raise self.reporter.fatal(span, "limit", f"files are included more than {MAX_INCLUDES:,} times")
        file = self.includes.find(text[1:-1], text[0] == '"', parent, span)
        self.reporter.record(span.first, file)
        if not self.includes.is_done(file):
            if file is not self.main:
                self.reporter.sources.included_at.setdefault(file, span)
            self._open(file, span)

    def _line(self, words: list[Token], next_line: int) -> None:
        operands = Condition(words, self.expander, self.result.es)
        number = operands.value()
        name: str | None = None
        if operands.peek().kind == kinds.STRING:
            name = operands.peek().text[1:-1].replace("\\\\", "\\")
            operands.index += 1
        elif operands.peek().kind != kinds.END:
            name = str(operands.value())
        operands.finish()
        if number < 0:
            self.reporter.error(Between(words[2], words[-1]), "directive", "a line number cannot be negative")
        elif not operands.failed:
            self.reporter.sources.renumber(words[0].file, next_line, number, name)

    def _names_macro(self, words: list[Token]) -> bool:
        if len(words) > 2 and words[2].kind <= kinds.LAST_WORD:
            return True
        self._lacks_name(words)
        return False

    def _lacks_name(self, words: list[Token]) -> None:
        token = words[min(2, len(words) - 1)]
        name = "macro-definition" if words[1].text in ("define", "undef") else "conditional"
        self.reporter.error(token, name, f"`#{words[1].text}` needs the name of a macro")

    def _expect_end(self, words: list[Token], length: int) -> None:
        if len(words) > length:
            message = f"unexpected `{words[length].text}` after `{spell(words[:length])}`"
            self.reporter.error(Between(words[length], words[-1]), "directive", message)


def _predefined(extension_names: frozenset[str], version: int, es: bool, stage: str) -> MacroTable:
    macros = MacroTable()
    for name in [*extension_names, "GL_ES" if es else "GL_core_profile", "GL_FRAGMENT_PRECISION_HIGH"]:
        macros.define(name, _ONE)
    _define_stage(macros, stage)
    macros.define("VULKAN", _VULKAN)
    macros.define("__VERSION__", number_macro(version))
    macros.define("__LINE__", LINE)
    macros.define("__FILE__", FILE)
    return macros


def _define_stage(macros: MacroTable, name: str) -> None:
    for stage in STAGES.values():
        if name in (stage.name, stage.suffix):
            macros.define(stage.macro, _ONE)
        else:
            macros.named.pop(stage.macro, None)


def _is_version(piece: Piece) -> bool:
    return piece.role == outline.OTHER and piece.lexer.word_after(piece.start) == "version"
