"""What the commands share: parameters, loading a shader, and writing results. It does not import click."""

from __future__ import annotations

import sys

from glslcoop.arguments import values
from glslcoop.arguments.parameters import Parameter
from glslcoop.base.hints import TYPE_CHECKING, Sequence
from glslcoop.base.writing import encode
from glslcoop.cli.commands import UsageError
from glslcoop.cli.delivery import deliver
from glslcoop.diagnostics.messages import CompileError, Diagnostic
from glslcoop.diagnostics.terminal import print_diagnostics, print_message, read_standard_input

if TYPE_CHECKING:
    from typing import Any, NoReturn

    from glslcoop.api import Shader

SPEC = Parameter("spec", "--spec", "Check with this specialization constant.", "ID_OR_NAME=VALUE", repeats=True)
WARNINGS = Parameter("warning_flags", "-W", "Fail on warnings, or turn one off.", "error|no-NAME", repeats=True)
FORMAT = Parameter(
    "report_format",
    "--format",
    "Print diagnostics for people on standard error, or for programs on standard output.",
    choices=["text", "json", "github", "sarif"],
)


def warning_keywords(flags: Sequence[str]) -> dict[str, Any]:
    for flag in flags:
        if flag not in ("error", "all") and not flag.startswith("no-"):
            raise UsageError(f"-W takes `error` or `no-NAME`, not {flag!r}")
    disabled = [flag.removeprefix("no-") for flag in flags if flag.startswith("no-")]
    return {"warnings_are_errors": "error" in flags, "disabled_warnings": disabled}


def spec_constants(given: Sequence[str]) -> dict[int | str, int | float | bool]:
    constants: dict[int | str, int | float | bool] = {}
    for text in given:
        try:
            key, value = values.spec_constant(text)
        except ValueError as error:
            raise UsageError(str(error)) from None
        if key in constants:
            raise UsageError(f"--spec gives {str(key)!r} twice")
        constants[key] = value
    return constants


def read_input(path: str) -> tuple[str, bytes]:
    """The name for messages and the bytes of a file, or of standard input for `-`."""
    try:
        if path == "-":
            return "<stdin>", read_standard_input()
        with open(path, "rb") as stream:
            return path, stream.read()
    except OSError as error:
        raise UsageError(f"cannot read `{path}`: {error.strerror}") from None


def load_shader(path: Any, **options: Any) -> Shader | bytes:
    """The bytes of a SPIR-V file, or else the compiled source. Prints diagnostics, and exits 1 on an error."""
    from glslcoop import api

    name, data = read_input(str(path))
    if api.is_spirv(name, data):
        return data
    try:
        shader = api.compile(data, filename=name, **options)
    except CompileError as failure:
        print_diagnostics(failure.diagnostics)
        sys.exit(1)
    except ValueError as error:
        raise UsageError(str(error)) from None
    print_diagnostics(shader.warnings)
    return shader


def write_output(path: Any, data: bytes | str) -> None:
    """Write a whole file or none of it; `-` is standard output. A `Refusal` ends the command."""
    deliver([(str(path), encode(data) if isinstance(data, str) else data)])


def report(diagnostics: Sequence[Diagnostic], report_format: str, *, stdout_taken: bool = False) -> None:
    """Print the diagnostics, and exit 1 if one is an error."""
    if report_format == "text":
        print_diagnostics(diagnostics)
    else:
        from glslcoop.diagnostics.reports import FORMATS

        text = FORMATS[report_format](diagnostics)
        if stdout_taken:
            print_message(text)
        else:
            write_output("-", text)
    if any(diagnostic.severity == "error" for diagnostic in diagnostics):
        sys.exit(1)


def fail_on_input(file: str, error: Exception) -> NoReturn:
    print_diagnostics([Diagnostic("error", str(error), "invalid-input", file)])
    sys.exit(1)
