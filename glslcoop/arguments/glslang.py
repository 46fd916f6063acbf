"""The command line of glslang, which was once called glslangValidator."""

from __future__ import annotations

from glslcoop.arguments import values
from glslcoop.arguments.command_line import NO_HLSL, NO_OPENGL, OWN_USAGE, CommandLine, Input
from glslcoop.arguments.options import OPTIONS
from glslcoop.arguments.values import STAGES, one_of
from glslcoop.base.hints import Sequence
from glslcoop.base.options import Options
from glslcoop.base.versions import SPIRV_VERSIONS, TARGET_ENVS
from glslcoop.driver.refusal import Refusal
from glslcoop.spec.resources import GLSLANG_LIMITS

USAGE = """\
Usage: glslcoop-glslang -V [options] FILE...

Compile GLSL shaders to SPIR-V for Vulkan, with glslang's flags. A FILE ends in its stage, as x.frag and x.frag.glsl do,
or in .conf if it holds resource limits.

  -V                      Write SPIR-V, by default to STAGE.spv.
  --target-env ENV        vulkan1.0 to vulkan1.4, which imply -V, or spirv1.0 to spirv1.6.
  -o FILE                 Write the module to FILE.
  -x, --vn NAME           Write it as numbers, or as a C array of this name.
  -H, --spirv-dis         Print it too, as glslang lists it or as assembly.
  -E                      Only preprocess, to standard output.
  -S STAGE                Give the stage: vert, frag, comp and so on.
  --stdin                 Read the shader from standard input.
  -DNAME[=VALUE], -UNAME  Define or undefine a macro.
  -PTEXT                  Read TEXT as if it followed #version.
  -IDIR                   Search DIR for included files.
  --glsl-version VERSION  Override #version: 140 to 460, 310es or 320es.
  -e NAME --sep NAME      Name the entry point in the module, and in the source.
  --amb, --aml            Give bindings to resources, or locations to inputs and outputs, that lack them.
  --shift-KIND-binding [STAGE] N [SET [N SET]...]
                          Add N to the bindings of a KIND: ubo, ssbo, image, texture, sampler, combined-sampler or as.
  --auto-sampled-textures Give each texture a sampler of its own, and drop the others.
  --invert-y              Negate the y of gl_Position.
  --nan-clamp             Have min, max and clamp prefer a number to a NaN.
  --discard-is-terminate  From SPIR-V 1.6, have discard end the invocation, not demote it.
  -g, -g0                 Keep line information and source text, or drop even names.
  -gV, -gVS               Add information for source-level debuggers, without or with the source text.
  -O, -Os, -Od            Drop unused resources, or keep them. Results never change.
  --depfile FILE          Write a make rule.
  --quiet, -s, -w         Do not print the files' names, any message, or warnings.
  -c                      Print the default resource limits.
  --version, --help

"""
GLSLANG_VERSION = "11:16.6.0"  # the release whose behaviour this follows, as build scripts parse it
SUFFIXES = {stage: suffix for suffix, stage in STAGES.items()}

# Other spellings -> the one that the tables below use. Long flags may also be written in any case.
SYNONYMS = {
    "--d": "-D",
    "--define-macro": "-D",
    "--u": "-U",
    "--undef-macro": "-U",
    "--p": "-P",
    "--preamble-text": "-P",
    "--entry-point": "-e",
    "--source-entrypoint": "--sep",
    "--variable-name": "--vn",
    "--auto-map-binding": "--amb",
    "--auto-map-bindings": "--amb",
    "--auto-map-locations": "--aml",
    "--iy": "--invert-y",
    "--help": "-h",
    "--version": "-v",
    "-dumpfullversion": "-dumpversion",
    "-V100": "-V",
    "--sub": "--shift-ubo-binding",
    "--scb": "--shift-ubo-binding",
    "--sbb": "--shift-ssbo-binding",
    "--sib": "--shift-image-binding",
    "--stb": "--shift-texture-binding",
    "--ssb": "--shift-sampler-binding",
    "--scsb": "--shift-combined-sampler-binding",
    "--sab": "--shift-as-binding",
    "--suavb": "--shift-uav-binding",
}
SWITCHES = {row.glslang: keyword for keyword, row in OPTIONS.items() if row.glslang}
MODES = {"-V", "-H", "-E", "-l", "-x", "-s", "-Od", "--spirv-dis", "--stdin", "--quiet", "--validate-io"}
JOINED_FLAGS = ("-D", "-U", "-P", "-I")
VALUE_FLAGS = {*"-D -U -P -o -S -e --sep --vn --depfile --target-env --client --glsl-version".split()}
SHIFTS = {
    "--shift-ubo-binding": "ubo",
    "--shift-cbuffer-binding": "ubo",
    "--shift-ssbo-binding": "ssbo",
    "--shift-image-binding": "image",
    "--shift-texture-binding": "texture",
    "--shift-sampler-binding": "sampler",
    "--shift-combined-sampler-binding": "combined",
    "--shift-as-binding": "as",
    "--shift-uav-binding": "uav",  # only HLSL has resources of this kind
}
# These bear on how glslang works, optimises or words its messages, or only on HLSL.
NO_EFFECT = {
    *"""-C -d -m -r -t --relaxed-errors --absolute-path --enhanced-msgs --error-column --spirv-val --keep-uncalled --ku
    --lto --relax-set-binding-limits -fhlsl_functionality1 --hlsl-dx-position-w --hlsl-dx9-compatible
    --hlsl-enable-16bit-types --hlsl-iomap --hlsl-iomapper --hlsl-iomapping""".split()
}
# These change a module or ask for other output, so ignoring them would be wrong.
UNSUPPORTED = {
    *"""-R -i -q --bindings-per-resource-type --dump-builtin-symbols --flatten-uniform-array
    --flatten-uniform-arrays --fua --hlsl-offsets --no-link --no-storage-format --nsf --resource-set-binding
    --resource-set-bindings --rsb --set-atomic-counter-block --sacb --set-block-backing --set-default-uniform-block
    --sdub --uniform-base""".split()
}


class Request(CommandLine):
    def __init__(self, arguments: Sequence[str], options: Options | None = None, directory: str = "") -> None:
        super().__init__(options, directory)
        self.options.limits |= GLSLANG_LIMITS
        self.modes: set[str] = set()
        self.variable = ""
        self._paths: list[str] = []
        self._stage = self._entry_point = self._source_entry_point = ""
        self._parse(arguments)
        if "-H" in self.modes:
            self.modes.add("-V")
        self.options.optimize &= "-Od" not in self.modes
        self.options.keep_unused &= not self.options.optimize
        if self._source_entry_point:  # `-e` alone renames nothing in GLSL
            self.options.source_entry_point = self._source_entry_point
            self.options.entry_point = self._entry_point or "main"
        self.preprocess_only = "-E" in self.modes
        if self.preprocess_only:  # it cannot go with `-V`, which is what defines the macro
            self.options.preamble = f"#undef VULKAN\n{self.options.preamble}"
        paths = ["-"] if "--stdin" in self.modes else self._paths
        self.inputs = [(path, self._stage or values.stage_of(path)) for path in paths]
        self._forced = set(self.inputs)  # glslang does not know the pragma

    def _take(self, argument: str) -> bool:
        flag = argument.lower() if argument.startswith("--") else argument
        flag = SYNONYMS.get(flag, flag)
        if not argument.startswith("-"):
            self._add_input(argument)
        elif argument.startswith(JOINED_FLAGS):
            if argument in JOINED_FLAGS:
                raise Refusal(NO_HLSL if argument == "-D" else f"`{argument}` needs its value, without a space between")
            self._set(argument[:2], argument[2:])
        elif flag in VALUE_FLAGS:
            self._set(flag, self._value(argument))
        elif flag in MODES:
            self.modes.add(flag)
        elif flag in SWITCHES:
            setattr(self.options, SWITCHES[flag], True)
        elif flag in ("-O", "-Os"):
            self.options.optimize = True
        elif flag == "--suppress-warnings":
            self.options.warnings = False
        elif flag.removesuffix("s") in SHIFTS:
            self._shift(argument, SHIFTS[flag.removesuffix("s")])
        elif flag in ("-h", "-v", "-dumpversion", "-c"):
            self.answer = _answer(flag)
        elif flag.startswith("-G"):
            raise Refusal(NO_OPENGL)
        elif flag in UNSUPPORTED or flag.startswith(("--reflect-", "-u")):
            raise Refusal(f"glslang's `{argument}` is not supported")
        else:
            return flag in NO_EFFECT
        return True

    def _set(self, flag: str, value: str) -> None:
        options = self.options
        match flag:
            case "-D" if not options.preamble:
                self._define(value)
            case "-D":  # after a `-U` or `-P`, the order matters
                options.preamble += f"#define {value.replace('=', ' ', 1)}\n"
            case "-U":
                options.preamble += f"#undef {value}\n"
            case "-P":
                options.preamble += f"{value}\n"
            case "-I":
                options.include_dirs.append(value)
            case "-o":
                self.output = value
            case "-S":
                self._stage = STAGES[one_of(flag, value, STAGES)]
            case "-e":
                self._entry_point = value
            case "--sep":
                self._source_entry_point = value
            case "--vn":
                if not value.replace("::", "_").isidentifier():
                    raise Refusal(f"`--vn` takes a name for a C variable, not {value!r}")
                self.variable = value
            case "--depfile":
                self.depfile = value
            case "--glsl-version":
                options.version, options.es = values.language_version(flag, value)
                options.disabled_warnings.add("version")  # unlike glslc, glslang overrides it in silence
            case _:
                self._set_target(flag, value)

    def _set_target(self, flag: str, value: str) -> None:
        if value.startswith("opengl"):
            raise Refusal(NO_OPENGL)
        versions = {name.replace("spv", "spirv"): number for name, number in SPIRV_VERSIONS.items()}
        one_of(flag, value, ["vulkan100"] if flag == "--client" else [*TARGET_ENVS, *versions])
        if value in versions:
            self._spirv_version = versions[value]
            return
        self.modes.add("-V")
        if value in TARGET_ENVS:
            self.options.target_env = value

    def _shift(self, flag: str, kind: str) -> None:
        """A base for all descriptor sets, or pairs of a base and its set."""
        stage = self._optional_stage(flag)
        numbers = [values.whole_number(flag, self._value(flag))]
        while self._rest and self._rest[-1].isdecimal():
            numbers.append(values.whole_number(flag, self._rest.pop()))
        if len(numbers) == 1:
            self.options.binding_bases[stage, kind] = numbers[0]
        elif len(numbers) % 2:
            raise Refusal(f"`{flag}` takes one number, or pairs of a number and a descriptor set")
        else:
            for base, descriptor_set in zip(numbers[::2], numbers[1::2], strict=True):
                self.options.set_binding_bases[stage, kind, descriptor_set] = base

    def _add_input(self, path: str) -> None:
        if path.endswith(".hlsl"):
            raise Refusal(NO_HLSL)
        if path.endswith(".conf"):
            self._read_limits(path)
        else:
            self._paths.append(path)

    def check(self) -> None:
        for path, stage in self.inputs:
            if not stage:
                name = "standard input" if path == "-" else f"`{path}`"
                raise Refusal(f"the stage of {name} is not known: give it with `-S`, or by a suffix such as `.frag`")
        binary, several = "-V" in self.modes, len(self.inputs) > 1
        stages = {stage for _, stage in self.inputs}
        maps = self.options.auto_bind or self.options.auto_map_locations
        for wrong, message in (
            (not self.inputs, "no input files"),
            (not binary and not self.preprocess_only, f"without `-V`, glslang checks for OpenGL. {NO_OPENGL}"),
            (self.preprocess_only and (binary or "-l" in self.modes), "`-E` does not go with `-V`, `-l` or a target"),
            (self.output and not binary, "`-o` needs `-V`; `-E` prints to standard output"),
            (binary and len(stages) < len(self.inputs), "linking several files of one stage is not supported"),
            (binary and several and maps, "`--amb` and `--aml` need a single input: stages are not linked"),
            (several and self.output, "`-o` names one file, but there are several inputs"),
        ):
            if wrong:
                raise Refusal(message)

    def gives_text(self) -> bool:
        return self.preprocess_only or bool(self.variable) or "-x" in self.modes

    def groups(self) -> list[list[Input]]:
        return [self.inputs]

    def destinations(self, group: list[Input]) -> list[str]:
        if self.preprocess_only:
            return ["-"]
        places = self._modules(group)
        if self.depfile:
            places.append(self.depfile)
        if "-H" in self.modes or "--spirv-dis" in self.modes:
            places.append("-")
        return places

    def contents(self, group: list[Input], outputs: list[bytes], sources: list[str]) -> list[bytes]:
        if self.preprocess_only:
            return [b"".join(outputs)]
        if not (self.variable or self.depfile) and self.modes.isdisjoint(("-x", "-H", "--spirv-dis")):
            return outputs
        from glslcoop.driver.formats import assembly, c_header, for_make, listing, make_rule

        results = list(outputs)
        if self.variable or "-x" in self.modes:
            results = [c_header(module, self.variable) for module in outputs]
        if self.depfile:
            rules = [make_rule(for_make(module), sources) for module in self._modules(group)]
            results.append(b"".join(rules))
        if "-H" in self.modes:
            results.append(b"".join(map(listing, outputs)))
        elif "--spirv-dis" in self.modes:
            results.append(b"".join(map(assembly, outputs)))
        return results

    def _modules(self, group: list[Input]) -> list[str]:
        return [self.output or f"{SUFFIXES[stage]}.spv" for _, stage in group]


def _answer(flag: str) -> str:
    if flag == "-c":
        from glslcoop.driver.formats import limits_text

        return limits_text(GLSLANG_LIMITS)
    if flag == "-v":
        from glslcoop.driver.version import version

        return f"Glslang Version: {GLSLANG_VERSION}\n{version()} stands in for that version\n"
    return USAGE + OWN_USAGE if flag == "-h" else f"{GLSLANG_VERSION}\n"
