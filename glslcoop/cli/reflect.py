"""`glslcoop reflect`."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence

from glslcoop.arguments.options import SOURCE_OPTIONS, parameters_of
from glslcoop.arguments.parameters import Parameter
from glslcoop.cli import common
from glslcoop.cli.commands import Command, UsageError
from glslcoop.cli.tables import Row, combination_sections, listed, section
from glslcoop.devices.profile import STAGE_BITS
from glslcoop.diagnostics.rendering import dotted, printable
from glslcoop.spirv.constants import SpecializationError
from glslcoop.spirv.interface import StageVariable
from glslcoop.spirv.reader import SpirvError
from glslcoop.spirv.reflection import Binding, Block, Member, Reflection, reflect


def reflect_command(
    file: str, format: str = "text", as_json: bool = False, spec: Sequence[str] = (), **options: object
) -> None:
    """Show what a host must know to run a shader. FILE is GLSL or SPIR-V."""
    constants = common.spec_constants(spec)
    shader = common.load_shader(file, **options)
    try:
        reflection = reflect(shader if isinstance(shader, bytes) else shader.spirv, spec=constants)
    except SpecializationError as error:
        raise UsageError(str(error)) from None
    except SpirvError as error:
        common.fail_on_input(file, error)
    if as_json or format == "json":
        common.write_output("-", json.dumps(reflection.to_dict(), indent=2) + "\n")
    else:
        common.write_output("-", _reflection_text(reflection))


COMMAND = Command(
    "reflect",
    reflect_command,
    [
        Parameter("file", is_path=True),
        Parameter("format", "--format", "A table, or JSON.", choices=["text", "json"]),
        Parameter("as_json", "--json", "The same as --format json."),
        Parameter("spec", "--spec", "Set a specialization constant.", "ID_OR_NAME=VALUE", repeats=True),
        *parameters_of(SOURCE_OPTIONS),
    ],
)


def _reflection_text(reflection: Reflection) -> str:
    lines = section(f"entry point {reflection.entry_point}", _summary(reflection))
    if reflection.stage != "GLCompute":  # whose inputs are all built in
        header = ("location", "type", "name", "qualifiers")
        lines += section("inputs", _stage_variables(reflection.inputs, ""), header)
        lines += section("outputs", _stage_variables(reflection.outputs, ""), header)
    for binding in reflection.bindings:
        title = _binding_title(binding)
        lines += _block(title, binding.block) if binding.block else [printable(title), ""]
    if reflection.push_constants:
        lines += _block(f"push constants {reflection.push_constants.name}".rstrip(), reflection.push_constants)
    for block in reflection.buffer_references:
        lines += _block(f"buffer reference {block.name}".rstrip(), block)
    constants = [
        (c.id, c.type, c.name, str(c.default).lower(), str(c.value).lower() + (" (fixed)" if c.fixed else ""))
        for c in reflection.spec_constants
    ]
    lines += section("specialization constants", constants, ("id", "type", "name", "default", "value"))
    lines += listed("matrix types", reflection.matrix_types)
    lines += combination_sections(reflection)
    lines += listed("vector types", reflection.vector_types)
    lines += listed("Vulkan extensions", reflection.extensions)
    lines += listed("Vulkan features", reflection.features)
    lines += listed("subgroup operations", reflection.subgroup_operations)
    return "\n".join(lines)


def _summary(reflection: Reflection) -> Iterator[Row]:
    yield "stage", STAGE_BITS[reflection.stage][1] if reflection.stage in STAGE_BITS else reflection.stage
    yield "target", f"SPIR-V {dotted(reflection.spirv_version)}, Vulkan {dotted(reflection.vulkan_version)}"
    if reflection.workgroup_size:
        added = f" ({reflection.lowered_shared_bytes} from lowering)" if reflection.lowered_shared_bytes else ""
        yield "workgroup", dotted(reflection.workgroup_size, "×")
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
    return section(f"{title}, {size} bytes", _members(block.members, 0, ""), header)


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
