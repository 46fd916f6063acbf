"""Fixing the specialization constants that decide the shapes of matrices, since a grid of tiles is made for one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from glslcoop.ir import folding
from glslcoop.ir.builder import Builder
from glslcoop.ir.rewriting import Rewriter
from glslcoop.ir.tree import (
    SUBGROUP,
    Constant,
    Expr,
    Intrinsic,
    Program,
    Spec,
    Static,
    TypeOperand,
    operands_first,
)
from glslcoop.ir.types import FLOATING, Array, FamilyType, Struct, Type
from glslcoop.ir.uses import expressions_in
from glslcoop.spec import op
from glslcoop.transforms.lowering.matrices import PLAIN_TRANSFERS, layout_and_stride
from glslcoop.transforms.lowering.shapes import TENSOR_LAYOUT, TENSOR_VIEW, is_matrix


def types_in(program: Program) -> list[Type]:
    """Those that the code uses, also within arrays and structs."""
    code = expressions_in(program)
    specs = [spec for each in code if isinstance(each, Spec) for spec in operands_first(each, ())]
    code += [operand for spec in specs for operand in spec.operands]
    types = list(dict.fromkeys(each.operand if isinstance(each, TypeOperand) else each.type for each in code))
    seen = set(types)
    for type in types:  # it grows as it is walked
        parts = [type.element] if isinstance(type, Array) else []
        parts += [member.type for member in type.members] if isinstance(type, Struct) else []
        types += [part for part in dict.fromkeys(parts) if part not in seen]
        seen.update(parts)
    return types


def _shape_values(program: Program, with_workgroup: bool) -> Iterator[Expr]:
    for type in types_in(program):
        if not isinstance(type, FamilyType):
            continue
        if is_matrix(type) or type.family.instruction == TENSOR_VIEW:
            yield from type.arguments
        elif type.family.instruction == TENSOR_LAYOUT:
            yield type.arguments[0]  # the other is the clamp mode
        if with_workgroup and is_matrix(type) and folding.known(type.arguments[0]) != SUBGROUP:
            yield from program.workgroup_size
    for each in expressions_in(program):
        if isinstance(each, Intrinsic) and each.opcode in PLAIN_TRANSFERS and each.raw is None:
            yield layout_and_stride(each)[0]


def shape_constants(program: Program, with_workgroup: bool) -> set[int]:
    """Their ids. Those of the workgroup's size count if `with_workgroup`, and if a matrix has that scope."""
    roots = [value for value in _shape_values(program, with_workgroup) if isinstance(value, Spec)]
    return {spec.spec_id for root in roots for spec in operands_first(root, ()) if spec.spec_id >= 0}


def with_constants(program: Program, values: Mapping[int, int | float], spirv_version: int) -> Program:
    """A copy in which the constants with these ids are ordinary ones. Matrices of one shape then have one type."""
    return _Specializer(program, values, spirv_version).run()


class _Specializer:
    def __init__(self, original: Program, values: Mapping[int, int | float], spirv_version: int) -> None:
        self.original = original
        self.values = values
        self.build = Builder(Program(original.workgroup_span), spirv_version)
        self.build.storage_only = 0
        self.rewriter = Rewriter(original.main.span, self._replace, self._retype)
        self.families: dict[tuple[object, ...], FamilyType] = {}

    def run(self) -> Program:
        program = self.rewriter.program(self.original)
        # The module still declares them, with these values and no use, so that a host may go on naming them.
        declared = [(constant, constant.name) for constant in self.original.spec_constants]
        for axis, size in zip("xyz", self.original.workgroup_size, strict=False):
            if isinstance(size, Spec) and size.spec_id in self.values:
                declared.insert(0, (size, f"local_size_{axis}"))
        program.spec_constants = [self._declaration(constant, name) for constant, name in declared]
        return program

    def _declaration(self, constant: Spec, name: str) -> Spec:
        if constant.spec_id not in self.values:
            return constant
        declaration = Spec(self._value(constant), op.SpecConstant, [])
        declaration.spec_id, declaration.name = constant.spec_id, name
        return declaration

    def _value(self, constant: Spec) -> Constant:
        type, value = constant.type, self.values[constant.spec_id]
        return folding.real(type, float(value)) if type.kind >= FLOATING else folding.integer(type, int(value))

    def _replace(self, expr: Expr) -> Expr | None:
        if not isinstance(expr, Spec):
            return None
        if expr.spec_id in self.values:
            return self._value(expr)
        if not expr.type.lanes or not all(isinstance(operand, Static) for operand in expr.operands):
            return None
        operands = [self.rewriter.expr(operand) for operand in expr.operands]
        if operands == expr.operands:
            return expr
        if expr.opcode == op.SpecConstantComposite:
            return self.build.construct(expr.type, operands)
        folded = self.build.operation(expr.opcode, expr.type, operands)
        return folded if isinstance(folded, Static) else None

    def _retype(self, type: Type) -> Type | None:
        if not isinstance(type, FamilyType):
            return None
        arguments = [self._size(each) for each in type.arguments]
        key = (type.family, type.component, *arguments)
        if key not in self.families:
            self.families[key] = FamilyType(type.name, type.family, type.component, arguments)
        return self.families[key]

    def _size(self, argument: Static) -> Static:
        value = self.rewriter.expr(argument)
        assert isinstance(value, Static)
        return self.build.size(value)
