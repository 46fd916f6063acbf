"""`glslcoop bench`: the library's `bench`, with .npy files for arrays."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

import click

from glslcoop.base.writing import overwrites
from glslcoop.cli.click_bridge import Function
from glslcoop.cli.common import write_output
from glslcoop.cli.run import LOWER, device_options, launch_options, printed_findings, read_launch, run_errors
from glslcoop.diagnostics.rendering import printable
from glslcoop.runtime import timing

AMOUNT = click.FloatRange(0)


def timing_options(duration: float) -> Callable[[Function], Function]:
    """Gives the command `flops`, `bytes`, `warm_up` and `duration`, the last with this default."""
    flops = click.option("--flops", type=AMOUNT, metavar="N", help="Operations in one dispatch, to report TFLOPS.")
    moved = click.option("--bytes", type=AMOUNT, metavar="N", help="Bytes that one dispatch moves, to report GB/s.")
    before = click.option(
        "--warm-up", type=AMOUNT, default=timing.WARM_UP, show_default=True, help="Seconds to run first."
    )
    during = click.option("--duration", type=AMOUNT, default=duration, show_default=True, help="Seconds to measure.")
    return lambda command: flops(moved(before(during(command))))


@click.command("bench")
@launch_options
@device_options("vulkan")
@LOWER
@timing_options(timing.DURATION)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with every sample.")
@click.option("--code", metavar="FILE", help="Write the driver's listings of the kernel, with its machine code.")
def bench(as_json: bool, code: str | None, **options: Any) -> None:
    """Time a kernel on .npy files.

    FILE is GLSL or SPIR-V. It is dispatched many times, and the median is printed. No file is changed.
    """
    names = "device", "lower", "flops", "bytes", "warm_up", "duration"
    own = {name: options.pop(name) for name in names}
    shader, files, arguments = read_launch(**options)
    if code and (source := overwrites(code, [options["file"], *map(str, files.arrays)])):
        raise click.UsageError(f"`--code` would overwrite the input `{printable(source)}`")
    with run_errors(), printed_findings():
        result = timing.bench(shader, **own, **arguments)
    statistics = result.statistics
    if code:
        if statistics is None or not statistics.code:
            raise click.ClickException(f"the driver of `{printable(result.device)}` offers no machine code")
        write_output(code, "".join(f"=== {name} ===\n{text}\n" for name, text in statistics.code.items()))
    lines = [json.dumps(result.to_dict())] if as_json else [str(result), str(statistics or "")]
    write_output("-", "".join(f"{printable(line)}\n" for line in lines if line))
