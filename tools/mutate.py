"""Compile token-level mutants of shaders, in every stage. Each must give diagnostics or valid SPIR-V.

A mutant that compiles to a new module is mutated further, which leads to ever stranger valid programs. The first
fault of each kind is cut down to a few lines and kept in `--keep`. A crash or a hang ends the run, and `current.glsl`
there is then the culprit.
"""

from __future__ import annotations

import argparse
import ctypes
import faulthandler
import hashlib
import itertools
import random
import re
import shutil
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from mutations import VERSIONS, Mutation, Tokens

import glslcoop
from glslcoop.arguments.values import stage_of
from glslcoop.base.versions import TARGET_ENVS
from glslcoop.builtins.catalog import EXTENSIONS
from glslcoop.builtins.stage_qualifiers import REQUIRED
from glslcoop.ir.stages import STAGES

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = [ROOT / "tests" / "shaders", ROOT / "examples"]
HANG_SECONDS = 60
LONGEST_LINEAGE = 60  # mutants, before another shader has its turn
MOST_REPAIRS = 4
SHORT_SHADER = 1500  # bytes. Longer ones are chosen less often, so that each gets about the same time.
COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
VERSION = re.compile(r"#version.*\n")
OUR_FAULT = re.compile("internal error|recursion limit")
RAW_SPIRV = re.compile(r"\bspirv_(instruction|type|decorate|execution_mode|storage_class)")
PARTICULARS = re.compile(r"'[^']*'|%\w+|(?<![-\d])\d+|\n.*")  # what differs between two faults of one kind

# Some shaders get these lines, so that their mutants have more to work with.
PREAMBLE = """layout(constant_id = 901) const int SOME_INT = 2;
layout(constant_id = 902) const uint SOME_UINT = 1u;
layout(constant_id = 903) const bool SOME_BOOL = true;
layout(constant_id = 904) const highp float SOME_FLOAT = 0.5;
struct SomeStruct { highp vec3 some_vector; int some_array[2]; };
"""
# Keywords of `glslcoop.compile`, and the share of the mutants that get them.
OPTIONS: list[tuple[dict[str, Any], float]] = [
    ({"auto_bind": True, "auto_map_locations": True}, 0.9),
    ({"keep_unused": True}, 0.4),
    ({"optimize": True}, 0.4),
    ({"debug": True}, 0.15),
    ({"debug_info": True}, 0.15),
    ({"strip": True}, 0.05),
    ({"invert_y": True, "nan_clamp": True}, 0.1),
    ({"combine_samplers": True}, 0.05),
    ({"lower": ["vectors"]}, 0.1),
    ({"lower": ["vectors", "matrices"], "subgroup_size": 32}, 0.15),
]


class Mutant(NamedTuple):
    origin: Path
    text: str
    options: dict[str, Any]

    def listing(self) -> str:
        return f"{self.text}\n// options: {self.options}\n// from {self.origin}\n"

    def with_line(self, line: str) -> Mutant:
        """Right after `#version`."""
        return self._replace(text=VERSION.sub(lambda found: f"{found[0]}{line}\n", self.text, count=1))


class Outcome(NamedTuple):
    kind: str
    fault: str = ""
    errors: tuple[glslcoop.Diagnostic, ...] = ()

    def kind_of_fault(self) -> str:
        return PARTICULARS.sub("", self.fault)

    def lacking_extensions(self) -> list[str]:
        named = [re.search(r"GL_\w+", error.message) for error in self.errors]
        return sorted({found[0] for found in named if found and found[0] in EXTENSIONS})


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
        library.spvValidatorOptionsSetAllowOffsetTextureOperand(self.options, True)  # as with `maintenance8`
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


def bare_text(path: Path) -> str:
    return re.sub(r"\n\s*\n", "\n", COMMENT.sub(" ", path.read_text("utf-8", "replace")))


def joined(first: str, second: str) -> str:
    """One shader with the features of both. The second calls the first."""
    calling = re.sub(r"\bmain *\(\w*\)\s*{", r"\g<0>\nfirst_main();\n", VERSION.sub("", second))
    return re.sub(r"\bmain\b", "first_main", first) + "\n" + calling


class Campaign:
    def __init__(self, folders: list[Path], seed: int, validate: Callable[[bytes, str], str | None]) -> None:
        paths = sorted((path for folder in folders for path in folder.rglob("*.*")), key=Path.as_posix)
        self.shaders = [path for path in paths if stage_of(path.name) and path.is_file()]
        # A stage with few shaders gets more than its share.
        counts = Counter(stage_of(path.name) for path in self.shaders)
        self.weights = [
            counts[stage_of(path.name)] ** -0.5 / max(path.stat().st_size, SHORT_SHADER) for path in self.shaders
        ]
        self.chance = random.Random(seed)
        self.validate = validate
        self.announce: Callable[[Mutant], object] = id  # hears of each text before it is compiled
        self.modules: set[bytes] = set()

    def run(self) -> Iterator[tuple[Mutant, Outcome]]:
        """Without end."""
        while True:
            parent = self.ancestor()
            if self.chance.random() < 0.95:
                repaired = self.repaired(parent)
                if repaired is None:
                    continue
                parent = repaired
            tokens, patience = Tokens(parent.text), LONGEST_LINEAGE // 4
            for _ in range(LONGEST_LINEAGE):
                mutation = Mutation(tokens, STAGES[parent.options["stage"]], self.chance)
                for _ in range(self.chance.choice([1, 1, 1, 1, 1, 1, 2, 3])):
                    mutation.change()
                mutant = parent._replace(text="".join(mutation.tokens))
                if mutant == parent:
                    continue
                mutant, outcome = self.with_extensions(mutant)
                yield mutant, outcome
                patience -= 1
                if outcome.kind == "valid module":
                    parent, tokens, patience = mutant, Tokens(mutant.text), LONGEST_LINEAGE // 2
                if patience == 0 or outcome.fault:
                    break

    def ancestor(self) -> Mutant:
        chance = self.chance
        (origin,) = chance.choices(self.shaders, self.weights)
        text = bare_text(origin)
        if chance.random() < 0.2:
            text = joined(bare_text(chance.choices(self.shaders, self.weights)[0]), text)
        options = {"stage": stage_of(origin.name), "target_env": chance.choice([*TARGET_ENVS, *["vulkan1.3"] * 3])}
        for keywords, share in OPTIONS:
            if chance.random() < share:
                options |= keywords
        if chance.random() < 0.15:
            text = VERSION.sub(f"#version {chance.choice(VERSIONS)}\nprecision highp float;\n", text, count=1)
        if chance.random() < 0.25:
            stage = chance.choice(list(STAGES.values()))
            options["stage"] = stage.name
            text += "".join(f"\n{example}" for _, example in REQUIRED.get(stage.suffix, []))
        mutant = Mutant(origin, text, options)
        if chance.random() < 0.3:
            mutant = mutant.with_line(PREAMBLE)
        return mutant

    def repaired(self, mutant: Mutant) -> Mutant | None:
        """Without the lines that have errors, so that its mutants have a chance to reach the emitter."""
        for _ in range(MOST_REPAIRS):
            mutant, outcome = self.with_extensions(mutant)
            if outcome.kind != "refused":
                return mutant
            wrong = {error.line for error in outcome.errors}
            lines = enumerate(mutant.text.split("\n"), 1)
            kept = [line if at not in wrong or " main" in line else re.sub("[^{}]", "", line) for at, line in lines]
            mutant = mutant._replace(text="\n".join(kept))
        return None

    def with_extensions(self, mutant: Mutant) -> tuple[Mutant, Outcome]:
        """Tries again with those that the errors ask for."""
        outcome = self.judge(mutant)
        lacking = [name for name in outcome.lacking_extensions() if name not in mutant.text]
        for name in lacking:
            mutant = mutant.with_line(f"#extension {name} : enable")
        return mutant, self.judge(mutant) if lacking else outcome

    def judge(self, mutant: Mutant) -> Outcome:
        self.announce(mutant)
        try:
            spirv = glslcoop.compile(mutant.text, filename=mutant.origin, **mutant.options).spirv
        except glslcoop.CompileError as error:
            errors = tuple(each for each in error.diagnostics if each.severity == "error")
            faults = [each.message for each in errors if OUR_FAULT.search(each.message)]
            if not errors or not str(error):
                faults.append("refused without a word")
            return Outcome("fault", faults[0]) if faults else Outcome("refused", errors=errors)
        except Exception as error:
            return Outcome("fault", repr(error))
        target_env = mutant.options["target_env"]
        key = hashlib.sha1(target_env.encode() + spirv).digest()
        if key in self.modules:
            return Outcome("module seen before")
        fault = self.validate(spirv, target_env)
        if not fault:
            self.modules.add(key)
            return Outcome("valid module")
        # Such a shader chooses its own instructions, and so answers for them.
        return Outcome("invalid by its own raw SPIR-V") if RAW_SPIRV.search(mutant.text) else Outcome("fault", fault)

    def reduced(self, mutant: Mutant, kind_of_fault: str) -> Mutant:
        """Without the options and the runs of lines that its fault does not need."""

        def simpler(candidate: Mutant) -> Mutant:
            return candidate if self.judge(candidate).kind_of_fault() == kind_of_fault else mutant

        for length in (16, 8, 4, 1, 3, 2, 1):
            for start in reversed(range(0, mutant.text.count("\n") + 1, length if length > 3 else 1)):
                lines = mutant.text.split("\n")
                mutant = simpler(mutant._replace(text="\n".join(lines[:start] + lines[start + length :])))
        for name in sorted(mutant.options.keys() - {"stage", "target_env"}):
            mutant = simpler(mutant._replace(options={key: it for key, it in mutant.options.items() if key != name}))
        return mutant


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="*", default=FOLDERS, help="of shaders; by default the project's")
    parser.add_argument("--seed", type=int, default=0, metavar="N")
    parser.add_argument("--count", type=int, default=1000, metavar="N")
    parser.add_argument("--keep", type=Path, default=Path("build/mutants"), metavar="DIR")
    parser.add_argument("--library", type=Path, help="SPIRV-Tools-shared; by default the one installed with spirv-val")
    options = parser.parse_args()
    prefix = Path(shutil.which("spirv-val") or ".").resolve().parent.parent
    library = options.library or next(prefix.glob("[bl]i[nb]*/*SPIRV-Tools-shared.*"), None)
    validator = Validator(library or parser.error("cannot find SPIRV-Tools-shared; name it with --library"))
    options.keep.mkdir(parents=True, exist_ok=True)

    def announce(mutant: Mutant) -> None:
        current.seek(0)
        current.write(mutant.listing())
        current.truncate()
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)

    faulthandler.enable()
    outcomes: Counter[str] = Counter()
    stages: Counter[str] = Counter()
    faults: Counter[str] = Counter()
    campaign = Campaign(options.folders, options.seed, validator)
    campaign.announce = announce
    with (options.keep / "current.glsl").open("w", encoding="utf-8") as current:
        for number, (mutant, outcome) in enumerate(itertools.islice(campaign.run(), options.count)):
            stage, kind = STAGES[mutant.options["stage"]].suffix, outcome.kind_of_fault()
            outcomes[outcome.kind] += 1
            stages[stage] += 1
            faults[kind] += 1
            if outcome.fault and faults[kind] == 1:
                path = options.keep / f"{options.seed}-{number}.{stage}"
                path.write_text(campaign.reduced(mutant, kind).listing(), "utf-8")
                print(f"{path}: {' '.join(outcome.fault.split())}", flush=True)
    faulthandler.cancel_dump_traceback_later()
    for counts in (stages, outcomes):
        print(", ".join(f"{count} {name}" for name, count in counts.most_common()))
    sys.exit(outcomes["fault"] > 0)


if __name__ == "__main__":
    main()
