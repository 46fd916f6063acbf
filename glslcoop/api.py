"""The library's `compile`, `compile_file` and `check`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from functools import cached_property

from glslcoop.arguments.options import make_options
from glslcoop.arguments.values import stage_of
from glslcoop.base.hints import TYPE_CHECKING, TypeAlias
from glslcoop.base.options import Options
from glslcoop.base.source import SourceFile
from glslcoop.diagnostics.messages import CompileError, Diagnostic
from glslcoop.driver.compilation import Compilation
from glslcoop.syntax.files import FileCache, read_file, source_file

if TYPE_CHECKING:
    from typing import Literal, Unpack

    from glslcoop.arguments.keywords import CompileOptions, StrPath
    from glslcoop.devices.profile import DeviceProfile
    from glslcoop.spirv.reflection import Reflection

__all__ = ["Shader", "check", "compile", "compile_file", "is_spirv"]

Device: TypeAlias = "StrPath | DeviceProfile"
Spec: TypeAlias = Mapping[int | str, int | float | bool]


class Shader:
    """A compiled shader, as `compile` and `compile_file` return it."""

    def __init__(self, file: SourceFile, options: Options, files: FileCache | None = None) -> None:
        files = files or FileCache()
        compilation = Compilation(file, options, files)
        if compilation.failed:
            raise CompileError(compilation.diagnostics)
        self.spirv: bytes = compilation.output
        self.warnings: list[Diagnostic] = compilation.diagnostics
        self._name = file.name
        self._stripped = options.strip
        self._included = [included.name for included in compilation.included]
        self._inputs: tuple[SourceFile, Options, FileCache] | None = file, options, files

    def disassemble(self, *, style: Literal["spirv", "glslang"] = "spirv") -> str:
        """The module as text that `spirv-as` assembles, or as `glslang -H` lists it."""
        from glslcoop.spirv.disassembler import disassemble

        return disassemble(self.spirv, style=style)

    @cached_property
    def reflection(self) -> Reflection:
        """What a host must know to run the shader."""
        from glslcoop.spirv.reflection import reflect

        return reflect(self._named_spirv)

    @cached_property
    def debug_spirv(self) -> bytes:
        """The same shader with names and line information. Unless `spirv` has them, it is compiled again for this."""
        if self._inputs is None or self._inputs[1].debug:
            return self.spirv
        try:
            return compile_again(self, debug=True, strip=False, hazards=False).spirv
        except (ValueError, CompileError):  # missing lines are a lesser harm than those of another shader
            return self.spirv

    @property
    def _named_spirv(self) -> bytes:
        return self.debug_spirv if self._stripped else self.spirv

    def _warnings_given(self, spec: Spec, with_defaults: bool) -> list[Diagnostic]:
        if self._inputs is None:
            return list(self.warnings)
        options = self._inputs[1]
        lacks_defaults = with_defaults and options.hazards and not (options.spec or options.spec_defaults)
        if spec.items() <= options.spec.items() and not lacks_defaults:
            return list(self.warnings)
        try:
            return compile_again(
                self, spec=dict(spec), spec_defaults=with_defaults, lower=set(), lower_for=None
            ).warnings
        except CompileError as error:  # warnings may be errors
            return error.diagnostics

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "debug_spirv": self.debug_spirv, "_inputs": None}

    def __repr__(self) -> str:
        return f"<glslcoop.Shader {self._name!r}, {len(self.spirv)} bytes>"


def compile(
    source: str | bytes, *, filename: StrPath = "<source>", spec: Spec | None = None, **options: Unpack[CompileOptions]
) -> Shader:
    """Compile GLSL text, or raise `CompileError`.

    `filename` is for messages. Its suffix gives the stage, and `#include "x"` looks in its folder. `spec` has values
    of specialization constants, for the hazard warnings and for `lower_for`. `CompileOptions` describes the rest.
    """
    name = os.fspath(filename)
    try:
        return _specialized(_source_file(name, source), make_options(name, options), spec)
    except CompileError as error:
        _explain_path(source, error, "`compile_file` takes a path")
        raise


def compile_file(path: StrPath, *, spec: Spec | None = None, **options: Unpack[CompileOptions]) -> Shader:
    """Compile a GLSL file, with the options of `compile`. Raises `OSError` if it cannot be read."""
    name = os.fspath(path)
    return _specialized(read_file(name, "given"), make_options(name, options), spec)


def _specialized(file: SourceFile, options: Options, spec: Spec | None) -> Shader:
    options.spec = dict(checked_spec(spec))
    shader = Shader(file, options)
    if spec:
        from glslcoop.spirv.reflection import reflect

        reflect(shader._named_spirv, spec=spec)  # raises for a wrong constant
    return shader


def compile_again(shader: Shader, **changes: object) -> Shader:
    """The shader with these fields of its `Options` changed, from the texts as they were when it was compiled.

    Raises `CompileError`, or `ValueError` if those texts are not to be had.
    """
    if shader._inputs is None:
        raise ValueError("a pickled shader has no source to compile again")
    file, options, files = shader._inputs
    changed = options.copy()
    for name, value in changes.items():
        setattr(changed, name, value)
    again = Shader(file, changed, files)
    if again._included != shader._included:
        raise ValueError(f"a new file hides one that `{file.name}` included when it was compiled")
    return again


def check(
    source: str | bytes | os.PathLike[str] | Shader,
    *,
    filename: StrPath | None = None,
    device: Device | Iterable[Device] | None = None,
    spec: Spec | None = None,
    **options: Unpack[CompileOptions],
) -> list[Diagnostic]:
    """The errors and warnings for GLSL text, a `pathlib.Path`, a `Shader` or a SPIR-V module.

    With `device` (a profile, its name or its file, or a list of those), also what that device cannot run. Both go by
    the values that `spec` gives to specialization constants. The other options are those of `compile`.
    """
    if isinstance(source, os.PathLike):
        with open(source, "rb") as stream:
            return check(stream.read(), filename=filename or source, device=device, spec=spec, **options)
    name = os.fspath(filename or "<source>")
    chosen = make_options(name, options)
    devices, spec = device_list(device), checked_spec(spec)
    if not isinstance(source, Shader) and not (isinstance(source, bytes) and is_spirv(name, source)):
        try:
            source = compile_to_check(_source_file(name, source), chosen, bool(devices), spec)
        except CompileError as error:
            _explain_path(source, error, "give a path as a `pathlib.Path`")
            return error.diagnostics
    return findings(source, name, chosen, devices, spec)


def compile_to_check(file: SourceFile, options: Options, for_device: bool, spec: Spec) -> Shader:
    """A device's rules take the defaults of specialization constants, and so do the hazards then."""
    options.spec |= spec
    options.spec_defaults = for_device
    options.debug, options.strip = options.debug or for_device, False
    return Shader(file, options)


def findings(
    shader: Shader | bytes, name: str, options: Options, devices: list[Device], spec: Spec
) -> list[Diagnostic]:
    """The warnings of a shader that has compiled, and then what the devices cannot run."""
    if isinstance(shader, bytes):
        from glslcoop.spirv.reader import read

        read(shader)  # raises if it is damaged
    if spec and not devices:
        from glslcoop.spirv.reflection import reflect

        reflect(shader if isinstance(shader, bytes) else shader._named_spirv, spec=spec)  # raises for a wrong one
    diagnostics = [] if isinstance(shader, bytes) else shader._warnings_given(spec, bool(devices))
    for device in devices:
        from glslcoop.devices.check import check_module

        module = shader if isinstance(shader, bytes) else shader.debug_spirv
        for found in wanted(check_module(module, device, spec), options):
            found.file = found.file or name
            # What a device refuses replaces the general warning about it.
            diagnostics = [each for each in diagnostics if not _is_superseded(each, found)] + [found]
    return list(dict.fromkeys(diagnostics))


def wanted(diagnostics: list[Diagnostic], options: Options) -> list[Diagnostic]:
    """What the options on warnings make of reports about a module."""
    kept = [each for each in diagnostics if each.severity == "error" or each.name not in options.disabled_warnings]
    for each in kept if options.warnings_are_errors else ():
        each.severity = "error"
    return kept


def is_spirv(name: str, data: bytes) -> bool:
    return name.endswith(".spv") or data.startswith((b"\x03\x02\x23\x07", b"\x07\x23\x02\x03"))


def _is_superseded(warning: Diagnostic, found: Diagnostic) -> bool:
    # A call may span lines, and the warning points at its argument.
    same = (warning.name, warning.file, warning.subjects) == (found.name, found.file, found.subjects)
    return same and warning.severity == "warning" and found.severity == "error"


def _source_file(name: str, source: str | bytes) -> SourceFile:
    if not isinstance(source, str | bytes):
        raise TypeError(f"`source` must be text, not {type(source).__name__}; `compile_file` takes a path")
    return source_file(name, source)


def _explain_path(source: object, error: CompileError, advice: str) -> None:
    if isinstance(source, str) and "\n" not in source and (stage_of(source) or source.endswith(".glsl")):
        error.diagnostics[0].help = f"this text is a file's name; {advice}"


def checked_spec(spec: Spec | None) -> Spec:
    if spec and not isinstance(spec, Mapping):
        raise TypeError(f"`spec` takes a dict of constants and values, not {spec!r}")
    return spec or {}


def device_list(device: Device | Iterable[Device] | None) -> list[Device]:
    if device is None:
        return []
    return list(device) if isinstance(device, Iterable) and not isinstance(device, str) else [device]
