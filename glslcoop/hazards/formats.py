"""Cooperative vectors in types and layouts that no device takes."""

from __future__ import annotations

from glslcoop.diagnostics.reporter import Reporter
from glslcoop.hazards.specialization import Specialization
from glslcoop.ir.tree import Intrinsic
from glslcoop.spec import op
from glslcoop.spec.vector_formats import outer_product_faults, product_faults, sum_faults


def check_format(reporter: Reporter, specialization: Specialization, node: Intrinsic) -> None:
    known = {name: specialization.known(argument) for name, (argument, _) in node.arguments.items()}
    matrix, layout = known.get("matrixInterpretation"), known.get("layout")
    if node.effects.access("matrix") is not None:
        faults = product_faults(matrix, known.get("biasInterpretation"), layout, known.get("transpose"))
    elif node.effects.access("gradient") is not None:
        faults = outer_product_faults(node.arguments["column"][0].type.component.name, matrix, layout)
    elif node.opcode == op.CooperativeVectorReduceSumAccumulateNV:
        faults = sum_faults(node.arguments["v"][0].type.component.name)
    else:
        return
    for parameter, problem, advice in faults:
        report = reporter.warning(node.arguments[parameter][1], "vector-format", f"`{node.name}` {problem}")
        report.about(node.name, parameter).help(advice)
