"""What a program does with its matrices."""

from __future__ import annotations

from glslcoop.ir import tree
from glslcoop.ir.tree import (
    Element,
    Evaluate,
    Expr,
    Intrinsic,
    Load,
    Operation,
    Program,
    Sequence,
    Spec,
    Stmt,
    Store,
    TypeOperand,
    Variable,
    operands_first,
)
from glslcoop.ir.types import Array, FamilyType, Type, innermost
from glslcoop.ir.uses import expressions_in
from glslcoop.ir.walking import children, evaluated_by, statements_within
from glslcoop.spec import op
from glslcoop.transforms.lowering.constants import types_in
from glslcoop.transforms.lowering.shapes import is_matrix

PRODUCTS = (op.CooperativeMatrixMulAddKHR, op.CooperativeMatrixMulAddNV)
LOADS = (op.CooperativeMatrixLoadKHR, op.CooperativeMatrixLoadNV, op.CooperativeMatrixLoadTensorNV)
_INDEXING = (op.CompositeExtract, op.VectorExtractDynamic, op.CooperativeMatrixLengthKHR, op.CooperativeMatrixLengthNV)
_COORDINATES = (op.CooperativeMatrixGetCoordinateEXT,)


def is_among(expr: object, opcodes: tuple[int, ...]) -> bool:
    return isinstance(expr, Intrinsic) and expr.opcode in opcodes and expr.raw is None


def _indexed_types(code: list[Expr]) -> set[Type]:
    found = {each.base.type for each in code if isinstance(each, Element)}
    specs = [spec for each in code if isinstance(each, Spec) for spec in operands_first(each, ())]
    for each in [*code, *specs]:
        if isinstance(each, Operation | Intrinsic | Spec) and each.opcode in _INDEXING:
            first = each.operands[0]
            found.add(first.operand if isinstance(first, TypeOperand) else first.type)
    return set(filter(is_matrix, found))


class Operand:
    """A variable, or an array of them, that is read by products alone. It can be held just as they want it."""

    def __init__(self) -> None:
        self.readers: list[tuple[Intrinsic, int]] = []  # each with the operand's position
        self.values: list[Expr] = []  # those that it is given


class Usage:
    def __init__(self, program: Program) -> None:
        self.code = expressions_in(program)
        self.types = types_in(program)
        self.users: dict[Expr, list[Expr | Stmt]] = {}
        for expr in self.code:
            for child in children(expr):
                self.users.setdefault(child, []).append(expr)
        for statement in statements_within([each for function in program.functions for each in function.body or []]):
            for child in evaluated_by(statement):
                self.users.setdefault(child, []).append(statement)
        self.products = [each for each in self.code if isinstance(each, Intrinsic) and is_among(each, PRODUCTS)]
        self.indexed = _indexed_types(self.code)  # those whose elements the program counts, reads or writes
        # Those of which it needs more than tiles tell: coordinates, or a length for the size of another type.
        sizes: list[Expr] = [type.size for type in self.types if isinstance(type, Array) and type.size]
        sizes += [size for type in self.types if isinstance(type, FamilyType) for size in type.arguments]
        coordinates = [x for x in self.code if isinstance(x, Intrinsic) and is_among(x, _COORDINATES)]
        self.located = _indexed_types(sizes) | {each.operands[0].type for each in coordinates}
        self.indexed |= self.located
        parameters = {each.variable for function in program.functions for each in function.parameters}
        self.operands: dict[Variable, Operand] = {}
        for variable in self.code:
            if isinstance(variable, Variable) and is_matrix(innermost(variable.type)) and variable not in parameters:
                operand = Operand()
                if variable.initializer is None and self._only_feeds_products(variable, operand) and operand.readers:
                    self.operands[variable] = operand

    def is_discarded(self, expr: Expr) -> bool:
        """Whether nothing uses its value."""
        return all(
            isinstance(user, Evaluate)
            or (isinstance(user, Sequence) and (user.steps[-1] is not expr or self.is_discarded(user)))
            for user in self.users[expr]
        )

    def _only_feeds_products(self, place: tree.Place, operand: Operand) -> bool:
        """Adds to `operand` what it finds."""
        for user in self.users.get(place, []):
            if isinstance(user, tree.Address):  # unless it is an argument, it only settles which memory is meant
                is_fine = self.is_discarded(user)
            elif not is_matrix(place.type):
                is_fine = isinstance(user, Element) and self._only_feeds_products(user, operand)
            elif isinstance(user, Store):
                operand.values.append(user.value)
                is_fine = self.is_discarded(user)
            else:
                is_fine = isinstance(user, Load) and all(self._reads(each, user, operand) for each in self.users[user])
            if not is_fine:
                return False
        return True

    def _reads(self, reader: Expr | Stmt, load: Expr, operand: Operand) -> bool:
        # Where one argument of a call has a side effect, all are evaluated ahead of it.
        if isinstance(reader, tree.Shared):
            return all(self._reads(each, reader, operand) for each in self.users[reader])
        if isinstance(reader, Sequence):
            return reader.steps[-1] is not load
        if isinstance(reader, Intrinsic) and is_among(reader, PRODUCTS) and load in reader.operands[:2]:
            operand.readers.append((reader, reader.operands.index(load)))
            return True
        return is_among(reader, (op.CooperativeMatrixLoadTensorNV,))  # for the elements that its view clips
