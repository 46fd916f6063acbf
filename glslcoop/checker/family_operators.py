"""Binary operators on long vectors, and on cooperative matrices and vectors."""

from __future__ import annotations

from glslcoop.base.source import Span
from glslcoop.checker import expressions, operators
from glslcoop.checker.context import Context
from glslcoop.ir.builder import shared
from glslcoop.ir.tree import Expr, Operation, Sequence
from glslcoop.ir.types import FLOATING, IMPOSSIBLE, STORED, FamilyType, have_one_length
from glslcoop.spec import op
from glslcoop.syntax import nodes


def on_long_vectors(c: Context, operator: operators.Operator, left: Expr, right: Expr) -> Expr | None:
    build, a, b = c.build, left.type, right.type
    has_scalar = a.lanes == 1 or b.lanes == 1
    if STORED in (a.kind, b.kind) and operator.group != operators.EQUALITY:
        return None
    if not (have_one_length(a, b) or has_scalar) or operator.group in (operators.ORDER, operators.LOGIC):
        return None
    if operator.group == operators.SHIFT:
        if a.lanes == 1 or not b.is_integer():
            return None
    else:
        component = operators.common(c, a.component, b.component)
        if component is None:
            return None
        left, right = build.convert(left, component), build.convert(right, component)
    if operator.group == operators.EQUALITY:
        return None if has_scalar else operators.compared(c, operator, left, right)
    type = right.type if a.lanes == 1 else left.type
    opcode = operator.opcodes[type.kind]
    if opcode == op.FMul and b.lanes == 1:
        return build.operation(op.VectorTimesScalar, type, [left, right])
    operands = [build.splat(build.reshaped(type, x.type), x) if x.type.lanes == 1 else x for x in (left, right)]
    return build.operation(opcode, type, operands) if opcode else None


def on_cooperative(c: Context, operator: operators.Operator, left: Expr, right: Expr, span: Span) -> Expr:
    text = operator.text
    whole, other = (left, right) if isinstance(left.type, FamilyType) else (right, left)
    type = whole.type
    assert isinstance(type, FamilyType)
    opcode = operator.opcodes[type.kind]
    advice = ""
    if type.kind == STORED:
        advice = f"`{type.component.name}` has no arithmetic: convert to `float` components first"
    elif other.type is type:
        if opcode != 0 and text in type.family.operators:
            return c.note_matrix_work(Operation(type, opcode, [left, right]), span)
    elif isinstance(other.type, FamilyType):
        advice = "both sides must have the very same type" if text in type.family.operators else ""
    elif other.type.lanes == 1 and type.family.shape:
        is_matrix = type.family.shape == "matrix"
        # A matrix asks for its very component type, but shaders rely on `*=` converting.
        lenient = not is_matrix or isinstance(span, nodes.Assign)
        converts = lenient and expressions.cost(c, other.type, type.component) != IMPOSSIBLE
        if text == "*" and (other.type is type.component or converts):
            scalar = shared(c.build.convert(other, type.component))
            if is_matrix or type.kind == FLOATING:
                product = Operation(type, op.MatrixTimesScalar if is_matrix else op.VectorTimesScalar, [whole, scalar])
            else:
                product = Operation(type, opcode, [whole, c.build.splat(type, scalar)])
            c.note_matrix_work(product, span)
            return product if whole is left else Sequence([scalar, product])
        advice = f"make the scalar a `{type.component.name if text == '*' else type.name}` first"
    return operators.refuse(c, text, left, right, span, advice)
