"""Compile token-level mutants of the project's shaders. Each must give diagnostics or valid SPIR-V.

A mutant follows from its number and the shaders alone, so `--show N` prints it again. A crash or a hang ends the run,
and the file `--keep`/current then holds its number.
"""

from __future__ import annotations

import argparse
import ctypes
import faulthandler
import hashlib
import random
import re
import shutil
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import glslcoop
from glslcoop.intrinsics.registry import EXTENSIONS, FUNCTIONS, VALUES
from glslcoop.model.types import NUMERIC
from glslcoop.options import TARGET_ENVS

ROOT = Path(__file__).resolve().parent.parent
HANG_SECONDS = 60
TOKEN = re.compile(r'\n|[ \t]+|"[^"\n]*"|\.?\d[\w.]*|\w+|<<=|>>=|\+\+|--|&&|\|\||\^\^|<<|>>|##|[-+*/%&|^<>=!]=|.')
COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
MARKED_ERROR = re.compile(r"^.*// error.*$", re.MULTILINE)
RAW_SPIRV = re.compile(r"\bspirv_(instruction|type|decorate|execution_mode|storage_class)")

COMMON_TYPES = (
    "bool int uint float double float16_t int8_t uint8_t uint16_t int64_t uint64_t vec2 vec4 ivec2 uvec2 mat2"
)
OPAQUE_TYPES = "sampler sampler2D texture2D image2D uimage2D iimage3D imageBuffer sampler2DShadow"
QUALIFIERS = """const in out inout uniform buffer shared readonly writeonly restrict volatile coherent precise highp
    devicecoherent workgroupcoherent nonprivate nonuniformEXT"""
NUMBERS = """0 1 2 3 4 5 8 16 31 32 33 64 255 65536 0u 1u 2u 0x7fffffff 0x80000000 0xffffffffu -1 0.0 0.5 1.0 1e38 1e99
    1.0hf 1.0lf 1l 0xfffffffffffffffful 1s 1us true false"""
# A token is swapped for another of its group, which mostly keeps the syntax valid.
GROUPS = [
    group.split()
    for group in (
        "+ - * / % & | ^ << >> < > <= >= == != && || ^^",
        "= += -= *= /= %= <<= >>= &= |= ^=",
        "++ -- ! ~",
        "break continue return",
        "if while switch",
        "require enable warn disable",
        "std140 std430 scalar row_major push_constant buffer_reference rgba8 r32f r32ui",
        "binding set offset align constant_id local_size_x local_size_y_id buffer_reference_align",
        "x y w xy yx xx zyx xyzw",
        QUALIFIERS,
    )
]
WRAPPERS = [
    *["-@", "~@", "!@", "@++", "--@", "@[0]", "@[#]", "@.x", "@.yx", "@.length()", "nonuniformEXT(@)", "(#, @)"],
    *["(@ = #)", "(@ += #)", "(@ * #)", "(@ == #)", "(@ << #)", "(# > 0 ? @ : #)", "(true ? @ : @)", "{@}", "@[]"],
    *["$(@)", "$(@)", "$(@, #)", "$[](@, @)", "%(@)", "%(@, #)", "%(#, @, #)"],
]
STATEMENT_WRAPPERS = [
    *["if (# > 0) { @ }", "if (false) { @ }", "for (;;) { @ }", "do { @ } while (# > 0);", "{ @ }", "@ return;"],
    *["switch (#) { case 1: @ default: @ }", "while (true) { if (# > 0) continue; @ break; }"],
]
EVERY_TYPE = "#extension GL_EXT_shader_explicit_arithmetic_types : enable\n"


class Mutant(NamedTuple):
    origin: Path
    text: str
    target_env: str
    debug: bool


class Mutation:
    """Random changes to one shader's tokens. Those that it writes are not split again."""

    def __init__(self, text: str, chance: random.Random) -> None:
        self.chance = chance
        self.tokens: list[str] = TOKEN.findall(text)
        self.places = [index for index, token in enumerate(self.tokens) if token.strip()][3:]  # past `#version`
        self.names = [token for token in self.tokens if is_name(token)] or ["main"]

    def change(self) -> None:
        steps = [self.swap, self.wrap, self.qualify, self.move_line, self.wrap_line, self.damage]
        if self.places:
            self.chance.choices(steps, [50, 20, 6, 10, 6, 8])[0](self.chance.choice(self.places))

    def next_place(self, start: int, wanted: Callable[[str], bool]) -> int:
        return next((index for index in self.places if index >= start and wanted(self.tokens[index])), start)

    def type(self) -> str:
        own = [token for token in self.tokens if token in NUMERIC] or ["void"]
        choices = [own, COMMON_TYPES.split(), list(NUMERIC), OPAQUE_TYPES.split(), self.names]
        return self.chance.choice(self.chance.choices(choices, [4, 8, 4, 1, 1])[0])

    def operand(self) -> str:
        return self.chance.choice(self.chance.choices([self.names, NUMBERS.split(), list(VALUES)], [6, 3, 1])[0])

    def swap(self, at: int) -> None:
        at = self.next_place(at, lambda token: token not in "()[]{},;.#:")
        token, choice = self.tokens[at], self.chance.choice
        group = next((group for group in GROUPS if token in group), None)
        if group is not None:
            self.tokens[at] = choice(group)
        elif token in NUMERIC or token in OPAQUE_TYPES.split() or token == "void":
            self.tokens[at] = self.type()
        elif token in FUNCTIONS or token in VALUES or token in EXTENSIONS:
            names = list(FUNCTIONS if token in FUNCTIONS else VALUES if token in VALUES else EXTENSIONS)
            self.tokens[at] = names[(names.index(token) + self.chance.randint(-6, 6)) % len(names)]  # a relative
        else:
            self.tokens[at] = choice(NUMBERS.split()) if token[:1].isdigit() and choice([0, 1]) else self.operand()

    def fill(self, pattern: str, subject: str) -> str:
        makers = {"@": lambda: subject, "#": self.operand, "$": self.type}
        makers["%"] = lambda: self.chance.choice(list(FUNCTIONS))
        return "".join(makers[mark]() if mark in makers else mark for mark in pattern)

    def wrap(self, at: int) -> None:
        at = self.next_place(at, lambda token: is_name(token) or token[:1].isdigit())
        self.tokens[at] = self.fill(self.chance.choice(WRAPPERS), self.tokens[at])

    def qualify(self, at: int) -> None:
        at = self.next_place(at, lambda token: token in NUMERIC or token in QUALIFIERS.split())
        self.tokens[at] = f"{self.chance.choice(QUALIFIERS.split())} {self.tokens[at]}"

    def line(self, at: int) -> range:
        start = max((index for index in range(at) if self.tokens[index] == "\n"), default=-1) + 1
        return range(start, next((i for i in range(at, len(self.tokens)) if self.tokens[i] == "\n"), at + 1))

    def take_line(self, at: int) -> str:
        """Blanks the line, and gives its text."""
        line = self.line(at)
        text = "".join(self.tokens[line.start : line.stop])
        self.tokens[line.start : line.stop] = [""] * len(line)
        return text

    def move_line(self, at: int) -> None:
        """Drops, moves or copies it."""
        text, kind = self.take_line(at), self.chance.randrange(3)
        if kind > 0:
            start = self.line(self.chance.choice(self.places)).start
            self.tokens[start] = f"{text}\n{self.tokens[start]}"
        if kind > 1:
            self.tokens[at] += text

    def wrap_line(self, at: int) -> None:
        at = self.next_place(at, lambda token: token == ";")
        self.tokens[at] = self.fill(self.chance.choice(STATEMENT_WRAPPERS), self.take_line(at))

    def damage(self, at: int) -> None:
        other = self.chance.choice([self.tokens[self.chance.choice(self.places)], *'()[]{},;#"\\\u00e9', "/*"])
        self.tokens[at] = self.chance.choice(["", other, f"{other} {self.tokens[at]}"])


def is_name(token: str) -> bool:
    reserved = ("layout", "void", "main", "struct", "for", "else", "case", "extension", "version", "pragma")
    known = token in NUMERIC or token in FUNCTIONS or token in EXTENSIONS or token in reserved
    return token.isidentifier() and not known and not any(token in group for group in GROUPS[3:8] + GROUPS[9:])


class Mutator:
    def __init__(self) -> None:
        paths = [*(ROOT / "tests" / "shaders").rglob("*.comp"), *(ROOT / "examples").glob("*.comp")]
        self.shaders = {path: path.read_text("utf-8") for path in sorted(paths, key=Path.as_posix)}
        self.topics: dict[Path, list[Path]] = {}
        for path in self.shaders:
            self.topics.setdefault(path.parent, []).append(path)

    def mutant(self, number: int) -> Mutant:
        chance = random.Random(number)
        origin = chance.choice(chance.choice(list(self.topics.values())))
        text = self.shaders[origin]
        if chance.random() < 0.85:  # most mutants should have a chance to reach the emitter
            text = MARKED_ERROR.sub("", text)
        mutation = Mutation(COMMENT.sub(" ", text), chance)
        for _ in range(chance.choice([1, 1, 1, 1, 2, 2, 3])):
            mutation.change()
        text = "".join(mutation.tokens)
        if chance.random() < 0.5:
            text = re.sub(r"#version.*\n", lambda found: found[0] + EVERY_TYPE, text, count=1)
        target_env = chance.choice(list(TARGET_ENVS)) if chance.random() < 0.5 else "vulkan1.3"
        return Mutant(origin, text, target_env, chance.random() < 0.25)


class Validator:
    """SPIRV-Tools' shared library, which saves starting `spirv-val` for each module."""

    class Binary(ctypes.Structure):
        _fields_ = (("code", ctypes.c_char_p), ("words", ctypes.c_size_t))

    class Complaint(ctypes.Structure):
        _fields_ = (("position", ctypes.c_size_t * 3), ("text", ctypes.c_char_p))

    def __init__(self, path: Path) -> None:
        self.library = library = ctypes.CDLL(str(path))
        library.spvContextCreate.restype = library.spvValidatorOptionsCreate.restype = ctypes.c_void_p
        self.options = ctypes.c_void_p(library.spvValidatorOptionsCreate())
        library.spvValidatorOptionsSetScalarBlockLayout(self.options, True)
        library.spvValidatorOptionsSetWorkgroupScalarBlockLayout(self.options, True)
        self.contexts = {}
        for name in TARGET_ENVS:
            code = ctypes.c_int()
            library.spvParseTargetEnv(name.encode(), ctypes.byref(code))
            self.contexts[name] = ctypes.c_void_p(library.spvContextCreate(code))

    def __call__(self, spirv: bytes, target_env: str) -> str:
        """What is wrong with the module, if anything."""
        binary, complaint = self.Binary(spirv, len(spirv) // 4), ctypes.POINTER(self.Complaint)()
        arguments = (self.contexts[target_env], self.options, ctypes.byref(binary), ctypes.byref(complaint))
        failed = self.library.spvValidateWithOptions(*arguments)
        text = str(complaint.contents.text.decode("utf-8", "replace")) if failed else ""
        self.library.spvDiagnosticDestroy(complaint)
        return text


def judge(mutant: Mutant, validate: Callable[[bytes, str], str | None], seen: set[bytes]) -> tuple[str, str]:
    """The outcome, and the fault if there is one. `seen` collects the modules that need no second validation."""
    try:
        shader = glslcoop.compile(
            mutant.text, filename=mutant.origin, target_env=mutant.target_env, debug=mutant.debug, auto_bind=True
        )
    except glslcoop.CompileError as error:
        text = str(error)
        faults = [
            each.message for each in error.diagnostics if re.search("internal error|recursion limit", each.message)
        ]
        return ("fault", faults[0]) if faults else ("refused", "") if text else ("fault", "refused without a word")
    except Exception as error:
        return "fault", repr(error)
    key = hashlib.sha1(mutant.target_env.encode() + shader.spirv).digest()
    if key in seen:
        return "module seen before", ""
    seen.add(key)
    fault = validate(shader.spirv, mutant.target_env)
    if fault and RAW_SPIRV.search(mutant.text):
        return "invalid, with raw SPIR-V in the source", ""
    return ("fault", fault) if fault else ("valid module", "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--start", type=int, default=0, metavar="N", help="the number of the first mutant")
    parser.add_argument("--count", type=int, default=1000, metavar="N")
    parser.add_argument("--show", type=int, metavar="N", help="print this mutant and stop")
    parser.add_argument("--keep", type=Path, default=Path("build/mutants"), metavar="DIR", help="for those that fail")
    parser.add_argument("--library", type=Path, help="SPIRV-Tools-shared; by default the one installed with spirv-val")
    options = parser.parse_args()
    mutator = Mutator()
    if options.show is not None:
        print(listing(mutator.mutant(options.show)))
        return
    prefix = Path(shutil.which("spirv-val") or ".").resolve().parent.parent
    library = options.library or next(prefix.glob("[bl]i[nb]*/*SPIRV-Tools-shared.*"), None)
    validator = Validator(library or parser.error("cannot find SPIRV-Tools-shared; name it with --library"))
    options.keep.mkdir(parents=True, exist_ok=True)
    outcomes: Counter[str] = Counter()
    seen: set[bytes] = set()
    faulthandler.enable()
    for number in range(options.start, options.start + options.count):
        mutant = mutator.mutant(number)
        (options.keep / "current").write_text(str(number), "utf-8")
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
        outcome, fault = judge(mutant, validator, seen)
        outcomes[outcome] += 1
        if fault:
            (options.keep / f"{number}.comp").write_text(listing(mutant), "utf-8")
            print(f"{number} {mutant.origin.name}: {' '.join(fault.split())}", flush=True)
    faulthandler.cancel_dump_traceback_later()
    print(", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common()))
    sys.exit(outcomes["fault"] > 0)


def listing(mutant: Mutant) -> str:
    return f"{mutant.text}\n// flags: --target-env={mutant.target_env}{' -g' * mutant.debug}\n// from {mutant.origin}\n"


if __name__ == "__main__":
    main()
