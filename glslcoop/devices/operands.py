"""Rules for the constant operands of cooperative instructions, which specialization may be the first to break."""

from __future__ import annotations

from collections.abc import Iterator

from glslcoop.devices.blame import Blame
from glslcoop.devices.profile import DeviceProfile
from glslcoop.diagnostics.messages import Diagnostic
from glslcoop.diagnostics.rendering import series
from glslcoop.spec import op
from glslcoop.spec.vector_formats import outer_product_faults, product_faults, sum_faults
from glslcoop.spirv.cooperative import vector_choices, vector_layout
from glslcoop.spirv.declarations import Declarations, ids
from glslcoop.spirv.reader import Instruction
from glslcoop.spirv.scalars import glsl_name

VECTOR_FUNCTIONS = {
    op.CooperativeVectorMatrixMulNV: "coopVecMatMulNV",
    op.CooperativeVectorMatrixMulAddNV: "coopVecMatMulAddNV",
    op.CooperativeVectorOuterProductAccumulateNV: "coopVecOuterProductAccumulateNV",
    op.CooperativeVectorReduceSumAccumulateNV: "coopVecReduceSumAccumulateNV",
}


def check_operands(blame: Blame, device: DeviceProfile) -> Iterator[Diagnostic]:
    for each in blame.declared.code:
        if each.opcode in VECTOR_FUNCTIONS:
            for parameter, problem, advice in _format_faults(blame.declared, each):
                message = f"`{VECTOR_FUNCTIONS[each.opcode]}` {problem}"
                found = blame.report(each, message, depends_on=ids(each), help=advice, name="vector-format")
                found.subjects = VECTOR_FUNCTIONS[each.opcode], parameter
                yield found
        elif each.opcode == op.ExtractSubArrayQCOM and "VK_QCOM_cooperative_matrix_conversion" in device.extensions:
            yield from _sub_array(blame, device, each)


def _format_faults(declared: Declarations, instruction: Instruction) -> list[tuple[str, str, str]]:
    values = instruction.values
    if instruction.opcode == op.CooperativeVectorReduceSumAccumulateNV:
        return sum_faults(glsl_name(declared.type_of(values[2]).scalar))
    if instruction.opcode == op.CooperativeVectorOuterProductAccumulateNV:
        layout, matrix = map(declared.integer, values[4:6])
        return outer_product_faults(glsl_name(declared.type_of(values[2]).scalar), matrix, layout)
    _, matrix, *bias, transpose = map(declared.integer, vector_choices(instruction))
    return product_faults(matrix, bias[0] if bias else None, declared.integer(vector_layout(instruction)), transpose)


def _sub_array(blame: Blame, device: DeviceProfile, cause: Instruction) -> Iterator[Diagnostic]:
    declared = blame.declared
    source, result, start = declared.type_of(cause.values[0]), declared.types[cause.type], cause.values[1]
    for noun, type, axis in (("source", source, "n"), ("result", result, "k")):
        sizes = sorted({getattr(each, axis) for each in device.matrix_combinations})
        if sizes and type.count not in sizes:
            message = (
                f"the {noun} of `extractSubArrayQCOM` has {type.count} elements, "
                f"but must have as many as the {axis.upper()} of a multiply-add on {device.name}"
            )
            yield blame.report(cause, message, depends_on=[type.id], help=f"it has {series(sizes)}", cure="matrices")
    if start in declared.constants and result.count > 0 and declared.integer(start) % result.count:
        message = (
            f"`extractSubArrayQCOM` starts at {declared.integer(start)}, "
            f"which must be a multiple of its result's length, {result.count}"
        )
        yield blame.report(cause, message, depends_on=[start, result.id])
