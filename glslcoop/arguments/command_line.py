"""What the command lines of glslc and glslang have in common. Job files and corpus `flags` lines use them too."""

from __future__ import annotations

import os

from glslcoop.arguments import values
from glslcoop.base.hints import Sequence
from glslcoop.base.options import LOWERINGS, Options
from glslcoop.base.versions import TARGET_ENVS
from glslcoop.driver.refusal import Refusal, unreadable

Input = tuple[str, str]  # a path, or `-` for standard input, and its stage

# Flags of both stand-ins that the table of options lacks -> the field of `Options` that each sets, and the value.
SWITCHES = {
    "-gV": ("debug_info", True),
    "-gVS": ("debug_info_source", True),
    "-w": ("warnings", False),
}
OWN_USAGE = """\
Only in glslcoop:
  -Wall                   Warn of run-time hazards too.
  -Wno-NAME               Turn off one warning.
  --spec ID_OR_NAME=VALUE A specialization constant's value, for the hazards and for -flower-for.
  -flower=KIND[,KIND]     Turn cooperative `vectors` or `matrices` into ordinary code.
  -flower-for=PROFILE     Replace just what this device lacks, and keep its matrix instructions.
  --subgroup-size N       The subgroup size that lowered matrices are made for.
"""
NO_HLSL = "HLSL is not supported: glslcoop compiles GLSL"
NO_OPENGL = "OpenGL is not supported: glslcoop compiles for Vulkan"


class CommandLine:
    """What one command line asks for. A subclass reads one tool's flags, and names and formats files as it does."""

    def __init__(self, options: Options | None, directory: str) -> None:
        """`directory` is where the command is run. Its limits and profiles are read from there at once."""
        self.directory = directory
        if options is None:
            options = Options()
            options.target_env = "vulkan1.0"
            options.keep_unused = True  # hosts reflect the bindings that no code uses, too
            options.hazards = False  # some builds fail on any text on standard error
        self.options = options
        self.inputs: list[Input] = []
        self.output = ""
        self.depfile = ""
        self.preprocess_only = False
        self.answer = ""  # what to print in place of compiling, as for `--help`
        self.setting_files: dict[str, str] = {}  # the texts that gave limits or a profile, by path
        self._forced: set[Input] = set()  # those whose stage a pragma cannot change
        self._spirv_version = 0
        self._rest: list[str] = []  # the arguments yet to be read, from the last

    def check(self) -> None:
        """Refuse flags that do not go together."""
        raise NotImplementedError

    def groups(self) -> list[list[Input]]:
        """The inputs, divided into those that succeed or fail together."""
        raise NotImplementedError

    def destinations(self, group: list[Input]) -> list[str]:
        """Where a group's results go. The main one is first."""
        raise NotImplementedError

    def contents(self, group: list[Input], outputs: list[bytes], sources: list[str]) -> list[bytes]:
        """What goes to each destination, given each input's module or preprocessed text and the files that it read."""
        raise NotImplementedError

    def gives_text(self) -> bool:
        """Whether the main result is text, and not a binary module."""
        raise NotImplementedError

    def options_for(self, path: str, stage: str) -> Options:
        self.options.stage = stage
        self.options.force_stage = (path, stage) in self._forced
        return self.options

    def relocate(self) -> None:
        """Makes its other paths lead from the current folder, and not from `directory`."""
        directory = self.directory
        if len(self.inputs) == 1:
            self.output = _within(directory, self.destinations(self.inputs)[0])
        self.depfile = self.depfile and _within(directory, self.depfile)
        self.inputs = [(_within(directory, path), stage) for path, stage in self.inputs]
        self._forced = {(_within(directory, path), stage) for path, stage in self._forced}
        self.options.include_dirs = [_within(directory, folder) for folder in self.options.include_dirs]

    def _take(self, argument: str) -> bool:
        """Obey one argument, if it is the tool's."""
        raise NotImplementedError

    def _parse(self, arguments: Sequence[str]) -> None:
        self._rest = list(reversed(arguments))
        try:
            while self._rest:
                argument = self._rest.pop()
                if not self._take(argument):
                    self._take_shared(argument)
        except ValueError as error:
            raise Refusal(str(error)) from None
        options = self.options
        options.spirv_version = self._spirv_version or TARGET_ENVS[options.target_env]
        options.debug_info |= options.debug_info_source
        options.strip &= not (options.debug or options.debug_info)

    def _take_shared(self, argument: str) -> None:
        options = self.options
        flag, _, joined = argument.partition("=")
        if argument in SWITCHES:
            setattr(options, *SWITCHES[argument])
        elif argument.startswith("-Wno-"):
            name = argument.removeprefix("-Wno-")
            values.check_warning_name(name)
            options.disabled_warnings.add(name)
        elif flag == "-flower":
            options.lower.update(values.one_of("-flower=", kind, LOWERINGS) for kind in joined.split(","))
        elif flag == "-flower-for":
            self._read_profile(joined)
        elif flag in ("--subgroup-size", "-fsubgroup-size"):
            options.subgroup_size = int(values.one_of(flag, joined or self._value(flag), values.SUBGROUP_SIZES))
        elif flag == "--spec":
            key, value = values.spec_constant(joined or self._value(flag))
            options.spec[key] = value
        else:
            raise Refusal(f"unknown argument: {argument!r}")

    def _value(self, flag: str) -> str:
        """The next argument."""
        if not self._rest or not self._rest[-1]:
            raise Refusal(f"`{flag}` needs a value")
        return self._rest.pop()

    def _optional_stage(self, flag: str) -> str:
        """The stage that may come between a flag and its number."""
        following = self._rest[-1] if self._rest else ""
        if following in values.STAGES or following in values.STAGES.values():
            return values.stage_named(flag, self._rest.pop())
        return ""

    def _define(self, definition: str) -> None:
        name, _, body = definition.partition("=")
        values.check_macro_name(name)
        self.options.defines[name] = body

    def _read_profile(self, name_or_path: str) -> None:
        from glslcoop.devices.profile import load_profile, shipped_profiles

        is_shipped = name_or_path in shipped_profiles()
        self.options.lower_for = load_profile(
            name_or_path if is_shipped else os.path.join(self.directory, name_or_path)
        )
        if not is_shipped:
            self._read_setting_file(name_or_path)

    def _read_limits(self, path: str) -> None:
        self.options.limits |= values.resource_limits(self._read_setting_file(path))

    def _read_setting_file(self, path: str) -> str:
        from glslcoop.syntax.files import source_file

        path = os.path.join(self.directory, path)
        try:
            with open(path, "rb") as stream:
                self.setting_files[path] = source_file(path, stream.read()).text
        except OSError as error:
            raise unreadable(path, error) from None
        return self.setting_files[path]


def _within(directory: str, path: str) -> str:
    """`build/../a.comp` is shown as `a.comp`, unless a link makes that another file."""
    joined = os.path.join(directory, path)
    short = os.path.normpath(joined)
    return short if os.pardir not in joined or os.path.realpath(short) == os.path.realpath(joined) else joined
