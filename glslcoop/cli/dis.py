"""`glslcoop dis`."""

from __future__ import annotations

from glslcoop.arguments.parameters import Parameter
from glslcoop.base.writing import overwrites
from glslcoop.cli import common
from glslcoop.cli.commands import Command, UsageError
from glslcoop.spirv.disassembler import STYLES, disassemble
from glslcoop.spirv.reader import SpirvError


def dis_command(file: str, style: str = "spirv", raw_id: bool = False, output: str = "-") -> None:
    """Print a SPIR-V module as text. A FILE of - is standard input."""
    name, data = common.read_input(file)
    if overwrites(output, [file]):
        raise UsageError(f"the output `{output}` would overwrite the input")
    try:
        common.write_output(output, disassemble(data, style=style, raw_ids=raw_id))
    except SpirvError as error:
        common.fail_on_input(name, error)


COMMAND = Command(
    "dis",
    dis_command,
    [
        Parameter("file", is_path=True),
        Parameter("style", "--style", "That of spirv-dis, or of glslang -H.", choices=STYLES),
        Parameter("raw_id", "--raw-id", "Write ids as their numbers, not as names."),
        Parameter("output", "-o --output", "By default standard output.", "OUT", is_path=True),
    ],
)
