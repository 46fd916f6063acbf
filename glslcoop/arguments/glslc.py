"""glslc's command line."""

from __future__ import annotations

import os

from glslcoop.arguments import values
from glslcoop.arguments.command_line import NO_HLSL, NO_OPENGL, OWN_USAGE, CommandLine, Input
from glslcoop.arguments.options import OPTIONS
from glslcoop.arguments.values import one_of
from glslcoop.base.hints import Sequence
from glslcoop.base.options import Options
from glslcoop.base.versions import SPIRV_VERSIONS, TARGET_ENVS
from glslcoop.driver.refusal import Refusal

USAGE = """\
Usage: glslcoop-glslc [options] FILE...

Compile GLSL shaders to SPIR-V, with glslc's flags. A FILE of - is standard input.

  -o FILE                 Write the result to FILE; - is standard output.
  -c                      Compile each input to a file of its own.
  -S                      Write SPIR-V assembly.
  -E                      Only preprocess.
  -mfmt=bin|num|c         Write bytes, a list of numbers, or a C initializer.
  -DNAME[=VALUE]          Define a macro.
  -I DIR                  Search DIR for included files.
  -fshader-stage=STAGE    Give the stage of the files that follow.
  -std=VERSION            Override #version: 140 to 460, 310es or 320es.
  -x glsl                 Give the language of the files that follow.
  --target-env=ENV        vulkan1.0 (the default) to vulkan1.4.
  --target-spv=VERSION    spv1.0 to spv1.6; by default the newest that ENV guarantees.
  -fauto-bind-uniforms    Give a binding to each resource that lacks one.
  -fKIND-binding-base [STAGE] N
                          Add N to the bindings of a KIND: ubo, ssbo, image, texture or sampler.
  -fauto-map-locations    Give a location to each input and output that lacks one.
  -fauto-combined-image-sampler
                          Give each texture a sampler of its own, and drop the others.
  -finvert-y              Negate the y of gl_Position.
  -fnan-clamp             Have min, max and clamp prefer a number to a NaN.
  --discard-is-terminate  From SPIR-V 1.6, have discard end the invocation, not demote it.
  -flimit='NAME N...'     Set resource limits; -flimit-file FILE reads them, and --show-limits lists them.
  -g                      Keep line information and source text.
  -gV, -gVS               Add information for source-level debuggers, without or with the source text.
  -O, -Os, -O0            Drop names, dead code and unused resources, or keep them.
  -fpreserve-bindings     Keep unused resources in spite of -O.
  -M, -MM                 Write a make rule instead of compiling.
  -MD                     Write a make rule as well.
  -MF FILE, -MT TARGET    Name the rule's file and its target.
  -w, -Werror             Turn off all warnings, or treat them as errors.
  --version, --help

"""
SWITCHES = {row.glslc: keyword for keyword, row in OPTIONS.items() if row.glslc}
OPTIMISATIONS = {"-O": True, "-Os": True, "-O0": False}
MODES = {"-c", "-S", "-E", "-M", "-MM", "-MD"}
SHORT_FLAGS = ("-I", "-o", "-x", "-MF", "-MT", "-flimit-file")  # the value follows directly or is the next argument
JOINED_FLAGS = ("-fshader-stage=", "--target-env=", "--target-spv=", "-std=", "-mfmt=", "-flimit=")
IGNORED_FLAGS = ("-fentry-point=", "-fmax-id-bound=")  # for HLSL, and for glslc's optimizer
VALUE_FLAGS = JOINED_FLAGS + IGNORED_FLAGS + SHORT_FLAGS
BINDING_BASES = {
    "-fubo-binding-base": "ubo",
    "-fcbuffer-binding-base": "ubo",
    "-fssbo-binding-base": "ssbo",
    "-fimage-binding-base": "image",
    "-ftexture-binding-base": "texture",
    "-fsampler-binding-base": "sampler",
    "-fuav-binding-base": "uav",  # only HLSL has resources of this kind
}
KEPT_SUFFIXES = ("vert", "frag", "tesc", "tese", "geom", "comp")  # glslc compiles x.rgen to x.spv
ONLY_FOR_HLSL = {"-fhlsl-16bit-types", "-fhlsl-functionality1", "-fhlsl_functionality1", "-fhlsl-iomap"}
UNSUPPORTED = {"-fhlsl-offsets", "-fresource-set-binding"}  # they change a module, so ignoring them would be wrong


class Request(CommandLine):
    def __init__(self, arguments: Sequence[str], options: Options | None = None, directory: str = "") -> None:
        super().__init__(options, directory)
        self.modes: set[str] = set()
        self.format = ""
        self.dep_target = ""
        self._stage = self._language = ""  # for the inputs that follow
        self._preserve_bindings = False
        self._parse(arguments)
        self.rules_only = "-M" in self.modes or "-MM" in self.modes
        self.preprocess_only = self.rules_only or "-E" in self.modes
        self.options.warnings &= not self.rules_only
        self.options.keep_unused = self._preserve_bindings or (self.options.keep_unused and not self.options.optimize)

    def _take(self, argument: str) -> bool:
        if argument.startswith("-D"):  # most of a variant's arguments
            self._define(argument[2:] or self._value("-D"))
        elif argument == "-" or not argument.startswith("-"):
            self._add_input(argument)
        elif argument.startswith(VALUE_FLAGS):
            for flag in VALUE_FLAGS:
                if argument.startswith(flag):
                    break
            self._set(flag, argument[len(flag) :] or (self._value(flag) if flag in SHORT_FLAGS else ""))
        elif argument in SWITCHES:
            setattr(self.options, SWITCHES[argument], True)
        elif argument in OPTIMISATIONS:
            self.options.optimize = self.options.strip = OPTIMISATIONS[argument]
        elif argument in MODES:
            self.modes.add(argument)
        elif argument == "-fpreserve-bindings":
            self._preserve_bindings = True
        elif argument in BINDING_BASES:
            key = self._optional_stage(argument), BINDING_BASES[argument]
            self.options.binding_bases[key] = values.whole_number(argument, self._value(argument))
        elif argument in ("-h", "--help"):
            self.answer = USAGE + OWN_USAGE
        elif argument == "--version":
            from glslcoop.driver.version import version

            self.answer = f"{version()}\n"
        elif argument == "--show-limits":
            from glslcoop.driver.formats import limits_text

            self.answer = limits_text({})
        elif argument in UNSUPPORTED:
            raise Refusal(f"glslc's `{argument}` is not supported")
        else:
            return argument in ONLY_FOR_HLSL
        return True

    def _set(self, flag: str, value: str) -> None:
        options = self.options
        match flag:
            case "-o":
                self.output = value
            case "-fshader-stage=":
                self._stage = values.stage_named(flag, value)
            case "--target-env=":
                if value.startswith("opengl"):
                    raise Refusal(f"`{flag}` does not support {value!r}; {NO_OPENGL}")
                options.target_env = one_of(flag, "vulkan1.0" if value == "vulkan" else value, TARGET_ENVS)
            case "--target-spv=":
                self._spirv_version = SPIRV_VERSIONS[one_of(flag, value, SPIRV_VERSIONS)]
            case "-I":
                options.include_dirs.append(value)
            case "-MF":
                self.depfile = value
            case "-MT":
                self.dep_target = value
            case "-x":
                self._language = one_of(flag, value, ("glsl", "hlsl"))
            case "-mfmt=":
                self.format = one_of(flag, value, ("bin", "num", "c"))
            case "-std=":
                options.version, options.es = values.language_version(flag, value)
            case "-flimit=":
                options.limits |= values.resource_limits(value)
            case "-flimit-file":
                self._read_limits(value)

    def _add_input(self, path: str) -> None:
        if self._language == "hlsl" or (not self._language and path.endswith(".hlsl")):
            raise Refusal(NO_HLSL)
        if path.endswith(".spvasm"):
            raise Refusal(f"assembling SPIR-V text is not supported: give {path!r} to spirv-as")
        self.inputs.append((path, self._stage or values.stage_of(path)))
        if self._stage:
            self._forced.add(self.inputs[-1])

    def check(self) -> None:
        modes, several = self.modes, len(self.inputs) > 1
        is_text = self.preprocess_only or "-S" in modes
        names_rule = self.depfile or self.dep_target
        for wrong, message in (
            (not self.inputs, "no input files"),
            (several and not is_text and "-c" not in modes, "files cannot be linked; `-c` compiles each on its own"),
            (several and self.output, "`-o` names one file, but there are several inputs"),
            (several and names_rule, "`-MF` and `-MT` need a single input"),
            (self.rules_only and "-MD" in modes, "`-M` and `-MD` exclude each other"),
            (names_rule and not self.rules_only and "-MD" not in modes, "`-MF` and `-MT` need `-M` or `-MD`"),
            (self.format and is_text, "`-mfmt` formats a binary, but `-S`, `-E` and `-M` give text"),
        ):
            if wrong:
                raise Refusal(message)

    def gives_text(self) -> bool:
        return self.preprocess_only or "-S" in self.modes or self.format in ("num", "c")

    def groups(self) -> list[list[Input]]:
        return [[each] for each in self.inputs]

    def destinations(self, group: list[Input]) -> list[str]:
        source = group[0][0]
        if self.rules_only:
            return [self.depfile or self.output or "-"]
        if self.output or self.preprocess_only:
            result = self.output or "-"
        else:
            result = self._target(source) if "-c" in self.modes or "-S" in self.modes else "a.spv"
        return [result, self.depfile or f"{self._target(source)}.d"] if "-MD" in self.modes else [result]

    def contents(self, group: list[Input], outputs: list[bytes], sources: list[str]) -> list[bytes]:
        if not self.format and self.modes <= {"-c", "-E"}:
            return outputs
        from glslcoop.driver.formats import assembly, for_make, hexadecimal, make_rule

        results = []
        if "-S" in self.modes and not self.preprocess_only:
            results.append(assembly(outputs[0]))
        elif self.format in ("num", "c"):
            numbers = hexadecimal(outputs[0], per_line=4)
            results.append((f"{{{numbers}}}\n" if self.format == "c" else f"{numbers}\n").encode())
        elif not self.rules_only:
            results.append(outputs[0])
        if self.rules_only or "-MD" in self.modes:
            results.append(make_rule(self.dep_target or for_make(self._target(group[0][0])), sources))
        return results

    def _target(self, source: str) -> str:
        """What a make rule calls the result. Without `-o` that goes by the source, even where the file is `a.spv`."""
        if self.output not in ("", "-") and not self.preprocess_only:
            return self.output
        return default_output(source) + ("asm" if "-S" in self.modes else "")


def default_output(source: str, kept_suffixes: Sequence[str] = KEPT_SUFFIXES) -> str:
    """In the current folder: `x.comp` gives `x.comp.spv`, and `x.glsl` gives `x.spv`."""
    name = os.path.basename(source)
    return (name if values.suffix(name) in kept_suffixes else os.path.splitext(name)[0]) + ".spv"
