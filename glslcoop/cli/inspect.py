"""`glslcoop dis`, `glslcoop reflect` and `glslcoop devices`."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from glslcoop.base.writing import overwrites
from glslcoop.cli.click_bridge import source_options
from glslcoop.cli.common import load_shader, read_input, spec_constants, write_output
from glslcoop.devices.features import BY_STAGE
from glslcoop.devices.profile import STAGE_BITS, DeviceProfile, ProfileError, load_profile
from glslcoop.diagnostics.messages import Diagnostic
from glslcoop.diagnostics.rendering import printable
from glslcoop.diagnostics.terminal import print_diagnostics
from glslcoop.runtime.errors import RunError
from glslcoop.spirv.constants import SpecializationError
from glslcoop.spirv.disassembler import STYLES, disassemble
from glslcoop.spirv.interface import StageVariable
from glslcoop.spirv.reader import SpirvError
from glslcoop.spirv.reflection import Binding, Block, Member, Reflection, reflect

Row = Sequence[object]


@click.command("dis")
@click.argument("file")
@click.option("--style", type=click.Choice(STYLES), default="spirv", help="That of spirv-dis, or of glslang -H.")
@click.option("--raw-id", is_flag=True, help="Write ids as their numbers, not as names.")
@click.option("-o", "--output", default="-", metavar="OUT", help="By default standard output.")
def dis_command(file: str, style: str, raw_id: bool, output: str) -> None:
    """Print a SPIR-V module as text. A FILE of - is standard input."""
    name, data = read_input(file)
    if overwrites(output, [file]):
        raise click.UsageError(printable(f"the output `{output}` would overwrite the input"))
    with _reporting(name):
        write_output(output, disassemble(data, style=style, raw_ids=raw_id))


@click.command("reflect")
@click.argument("file")
@click.option("--format", "format", type=click.Choice(["text", "json"]), default="text", help="A table, or JSON.")
@click.option("--json", "as_json", is_flag=True, help="The same as --format json.")
@click.option("--spec", multiple=True, metavar="ID_OR_NAME=VALUE", help="Set a specialization constant.")
@source_options
def reflect_command(file: str, format: str, as_json: bool, spec: tuple[str, ...], **options: Any) -> None:
    """Show what a host must know to run a shader. FILE is GLSL or SPIR-V."""
    constants = spec_constants(spec)
    shader = load_shader(file, **options)
    with _reporting(file):
        reflection = reflect(shader if isinstance(shader, bytes) else shader.spirv, spec=constants)
    if as_json or format == "json":
        write_output("-", json.dumps(reflection.to_dict(), indent=2) + "\n")
    else:
        write_output("-", _reflection_text(reflection))


@click.command("devices")
@click.argument("device", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print one device's profile, for `check --device`.")
@click.option("-o", "--output", metavar="OUT", help="Write that profile to a file.")
@click.option("--profile", metavar="NAME_OR_JSON", help="Show a shipped or saved profile in place of a real device.")
def devices_command(device: str | None, as_json: bool, output: str | None, profile: str | None) -> None:
    """Show this machine's Vulkan devices, or the one whose index or part of whose name is DEVICE."""
    if device is not None and profile is not None:
        raise click.UsageError("give DEVICE or --profile, not both")
    with _reporting(""):
        found = {0: load_profile(profile)} if profile is not None else _real_devices(device)
    if as_json or output:
        first = next(iter(found.values()))
        if len(found) > 1:
            click.echo(printable(f"note: this is the profile of {first.name}; name a DEVICE for another"), err=True)
        write_output(output or "-", first.to_json())
    else:
        write_output("-", "\n".join(_device_text(index, each) for index, each in found.items()))


def _real_devices(choice: str | None) -> dict[int, DeviceProfile]:
    from glslcoop.runtime.vulkan import list_devices
    from glslcoop.runtime.vulkan.instance import choose_adapter

    wanted = choice and choose_adapter(choice).profile
    return {index: each for index, each in enumerate(list_devices()) if not wanted or each == wanted}


@contextmanager
def _reporting(file: str) -> Iterator[None]:
    try:
        yield
    except (SpecializationError, ProfileError) as error:
        raise click.UsageError(printable(str(error))) from None
    except (SpirvError, RunError) as error:
        print_diagnostics([Diagnostic("error", str(error), "invalid-input", file)])
        sys.exit(1)


def _section(title: str, rows: Iterable[Row], header: Row = ()) -> list[str]:
    """The rows in aligned columns under a title, or nothing if there are none."""
    cells = [[printable(str(cell)) for cell in row] for row in (header, *rows)]
    if len(cells) == 1:
        return []
    cells = cells if header else cells[1:]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [printable(title), *(f"  {'  '.join(map(str.ljust, row, widths))}".rstrip() for row in cells), ""]


def _list(title: str, items: Iterable[object]) -> list[str]:
    return _section(title, [[item] for item in items])


def _dotted(version: Iterable[int], separator: str = ".") -> str:
    return separator.join(map(str, version))


def _reflection_text(reflection: Reflection) -> str:
    lines = _section(f"entry point {reflection.entry_point}", _summary(reflection))
    if reflection.stage != "GLCompute":  # whose inputs are all built in
        header = ("location", "type", "name", "qualifiers")
        lines += _section("inputs", _stage_variables(reflection.inputs, ""), header)
        lines += _section("outputs", _stage_variables(reflection.outputs, ""), header)
    for binding in reflection.bindings:
        title = _binding_title(binding)
        lines += _block(title, binding.block) if binding.block else [printable(title), ""]
    if reflection.push_constants:
        lines += _block(f"push constants {reflection.push_constants.name}".rstrip(), reflection.push_constants)
    for block in reflection.buffer_references:
        lines += _block(f"buffer reference {block.name}".rstrip(), block)
    constants = [
        (c.id, c.type, c.name, *(str(v).lower() for v in (c.default, c.value))) for c in reflection.spec_constants
    ]
    lines += _section("specialization constants", constants, ("id", "type", "name", "default", "value"))
    lines += _list("matrix types", reflection.matrix_types)
    lines += _combinations(reflection)
    lines += _list("vector types", reflection.vector_types)
    lines += _list("Vulkan extensions", reflection.extensions)
    lines += _list("Vulkan features", reflection.features)
    lines += _list("subgroup operations", reflection.subgroup_operations)
    return "\n".join(lines)


def _summary(reflection: Reflection) -> Iterator[Row]:
    yield "stage", STAGE_BITS[reflection.stage][1] if reflection.stage in STAGE_BITS else reflection.stage
    yield "target", f"SPIR-V {_dotted(reflection.spirv_version)}, Vulkan {_dotted(reflection.vulkan_version)}"
    if reflection.workgroup_size:
        added = f" ({reflection.lowered_shared_bytes} from lowering)" if reflection.lowered_shared_bytes else ""
        yield "workgroup", _dotted(reflection.workgroup_size, "×")
        yield "shared memory", f"{reflection.shared_bytes} bytes{added}"
    if reflection.required_subgroup_size:
        yield "subgroup size", reflection.required_subgroup_size
    if reflection.needs_full_subgroups:
        yield "full subgroups", "the pipeline must require them"


def _stage_variables(variables: Iterable[StageVariable], prefix: str) -> Iterator[Row]:
    for each in variables:
        if each.members:
            yield from _stage_variables(each.members, f"{each.name}." if each.name else "")
            continue
        words = list(each.qualifiers)
        words += [f"{word} {value}" for word, value in (("component", each.component), ("index", each.index)) if value]
        yield each.builtin or each.location, each.type, prefix + each.name, ", ".join(words)


def _combinations(owner: Reflection | DeviceProfile) -> list[str]:
    return [
        *_section("matrix multiply-adds (M×N×K)", [(c.shape, c.signature) for c in owner.matrix_combinations]),
        *_section("NV matrix multiply-adds (M×N×K)", [(c.shape, c.signature) for c in owner.nv_matrix_combinations]),
        *_list("matrix-vector products", owner.vector_combinations),
    ]


def _binding_title(binding: Binding) -> str:
    words = [
        *(["readonly"] if binding.readonly and binding.kind.startswith("storage") else []),
        *(["writeonly"] if binding.writeonly else []),
        binding.kind.replace("_", " "),
        binding.block.name if binding.block else "",
        binding.name + ("" if binding.count == 1 else f"[{binding.count or ''}]"),
        "" if binding.used else "(unused)",
    ]
    return f"set {binding.set}, binding {binding.binding}: {' '.join(filter(None, words))}"


def _block(title: str, block: Block) -> list[str]:
    size = f"{block.size} + {block.runtime_stride}n" if block.runtime_stride else block.size
    header = ("offset", "size", "type", "name", "layout")
    return _section(f"{title}, {size} bytes", _members(block.members, 0, ""), header)


def _members(members: Iterable[Member], base: int, prefix: str) -> Iterator[Row]:
    for index, member in enumerate(members):
        name, offset = prefix + (member.name or f"_{index}"), base + member.offset
        layout = [
            member.array_stride and f"array stride {member.array_stride}",
            member.matrix_stride and f"{'row' if member.row_major else 'column'} stride {member.matrix_stride}",
            member.reference and "buffer reference",
        ]
        yield offset, member.size or "", member.type, name, ", ".join(str(each) for each in layout if each)
        yield from _members(member.members, offset, f"{name}{'[0]' * len(member.shape)}.")


def _device_text(index: int, device: DeviceProfile) -> str:
    sizes = {device.min_subgroup_size, device.max_subgroup_size} - {0, device.subgroup_size}
    choice = f" ({device.min_subgroup_size} to {device.max_subgroup_size} on request)" if sizes else ""
    facts = [
        ("type", device.device_type.replace("_", " ")),
        ("driver", f"{device.driver}, Vulkan {_dotted(device.api_version)}"),
        ("subgroup size", f"{device.subgroup_size}{choice}"),
        ("workgroup invocations", device.limits.get("maxComputeWorkGroupInvocations", "unknown")),
        ("shared memory bytes", device.limits.get("maxComputeSharedMemorySize", "unknown")),
    ]
    for noun, limit, _ in BY_STAGE.values():
        if limit in device.limits:
            facts.append((noun, "in " + ", ".join(device.stages_of(limit) or ["no stage"])))
    lines = _section(f"device {index}: {device.name}", facts) + _combinations(device)
    flexible = [(each.shape, each.signature) for each in device.flexible_combinations]
    lines += _section("flexible dimensions (multiples of M×N×K)", flexible)
    lines += _list("cooperative features", sorted(each for each in device.features if "cooperative" in each.lower()))
    return "\n".join(lines)
