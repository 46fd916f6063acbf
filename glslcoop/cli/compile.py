"""`glslcoop compile`."""

from __future__ import annotations

import sys

import glslcoop.cli.preloading  # noqa: F401
from glslcoop.arguments.glslc import default_output
from glslcoop.arguments.options import LOWERING_OPTIONS, OUTPUT_OPTIONS, SOURCE_OPTIONS, make_options, parameters_of
from glslcoop.arguments.parameters import Parameter
from glslcoop.arguments.values import STAGES
from glslcoop.base.hints import Sequence
from glslcoop.cli import common
from glslcoop.cli.commands import Command, UsageError
from glslcoop.driver.compilation import Compilation
from glslcoop.driver.outputs import check_destinations
from glslcoop.driver.refusal import Refusal
from glslcoop.syntax.files import FileCache, source_file


def compile_command(
    file: str,
    output: str = "",
    assembly: bool = False,
    preprocess_only: bool = False,
    without_source: bool = False,
    spec: Sequence[str] = (),
    report_format: str = "text",
    warning_flags: Sequence[str] = (),
    **given: object,
) -> None:
    """Compile a shader to SPIR-V. A FILE or OUT of - is a standard stream."""
    name, data = common.read_input(file)
    is_text = assembly or preprocess_only
    output = output or ("-" if is_text or file == "-" else default_output(file, list(STAGES)))
    if output == "-" and not is_text and sys.stdout and sys.stdout.isatty():
        raise UsageError("a terminal cannot show SPIR-V; name a file with -o, or ask for text with -S")
    given |= common.warning_keywords(warning_flags)
    if without_source:
        given.setdefault("debug_info", "no-source")
    files = FileCache()
    try:
        options = make_options(name, given)
        options.spec = common.spec_constants(spec)
        compilation = Compilation(source_file(name, data), options, files, preprocess_only=preprocess_only)
        if spec and not (compilation.failed or preprocess_only or options.strip):
            from glslcoop.spirv.reflection import reflect

            reflect(compilation.output, spec=options.spec)  # raises for a wrong constant
        if not compilation.failed:
            check_destinations([output], [file, *files.found])
    except (ValueError, Refusal) as error:
        raise UsageError(str(error)) from None
    common.report(compilation.diagnostics, report_format, stdout_taken=output == "-")
    if assembly and not preprocess_only:
        from glslcoop.spirv.disassembler import disassemble

        common.write_output(output, disassemble(compilation.output))
    else:
        common.write_output(output, compilation.output)


COMMAND = Command(
    "compile",
    compile_command,
    [
        Parameter("file", is_path=True),
        Parameter(
            "output",
            "-o --output",
            "By default FILE.spv in this folder, or standard output for text.",
            "OUT",
            is_path=True,
        ),
        Parameter("assembly", "-S", "Write SPIR-V assembly."),
        Parameter("preprocess_only", "-E", "Only preprocess."),
        *parameters_of(OUTPUT_OPTIONS),
        Parameter("without_source", "-gV", "As -gVS, without the source text."),
        *parameters_of(SOURCE_OPTIONS + LOWERING_OPTIONS),
        common.SPEC,
        common.WARNINGS,
        common.FORMAT,
    ],
)
