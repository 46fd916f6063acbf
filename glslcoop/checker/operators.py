"""Unary, binary and conditional operators."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.limits import MAX_EXPANDED_ELEMENTS
from glslcoop.base.numbers import product
from glslcoop.base.source import Span
from glslcoop.checker import expressions, family_operators, portability, selections
from glslcoop.checker.builtin_types import require_arithmetic
from glslcoop.checker.context import BAD, Context
from glslcoop.ir import layout
from glslcoop.ir.builder import shared
from glslcoop.ir.folding import boolean, integer
from glslcoop.ir.tree import Conditional, Constant, Expr, Operation, Sequence, Static
from glslcoop.ir.types import (
    BOOL,
    BOOLEAN,
    ERROR,
    FLOAT,
    FLOATING,
    HAS_FAMILY,
    HAS_LONG_VECTOR,
    HAS_OPAQUE,
    HAS_RAW,
    HAS_REFERENCE,
    HAS_SPECIALIZED_ARRAY,
    IMPOSSIBLE,
    INT64,
    SIGNED,
    STORED,
    UINT64,
    VOID,
    FamilyType,
    Matrix,
    Reference,
    Struct,
    Type,
    have_one_length,
    innermost,
    is_long_vector,
    is_numeric,
    matrix_type,
    with_width,
)
from glslcoop.spec import op
from glslcoop.spec.layout import round_up
from glslcoop.syntax import nodes

ARITHMETIC: Final = 0
SHIFT: Final = 1
ORDER: Final = 2
EQUALITY: Final = 3
LOGIC: Final = 4


class Operator:
    def __init__(self, text: str, group: int, logical: int, signed: int, unsigned: int, floating: int) -> None:
        self.text = text
        self.group = group
        self.opcodes = [0, logical, signed, unsigned, floating, 0]  # by the kind of component; 0 if it does not apply


OPERATORS: Final = {
    operator.text: operator
    for operator in [
        Operator("+", ARITHMETIC, 0, op.IAdd, op.IAdd, op.FAdd),
        Operator("-", ARITHMETIC, 0, op.ISub, op.ISub, op.FSub),
        Operator("*", ARITHMETIC, 0, op.IMul, op.IMul, op.FMul),
        Operator("/", ARITHMETIC, 0, op.SDiv, op.UDiv, op.FDiv),
        Operator("%", ARITHMETIC, 0, op.SMod, op.UMod, 0),
        Operator("&", ARITHMETIC, 0, op.BitwiseAnd, op.BitwiseAnd, 0),
        Operator("|", ARITHMETIC, 0, op.BitwiseOr, op.BitwiseOr, 0),
        Operator("^", ARITHMETIC, 0, op.BitwiseXor, op.BitwiseXor, 0),
        Operator("<<", SHIFT, 0, op.ShiftLeftLogical, op.ShiftLeftLogical, 0),
        Operator(">>", SHIFT, 0, op.ShiftRightArithmetic, op.ShiftRightLogical, 0),
        Operator("<", ORDER, 0, op.SLessThan, op.ULessThan, op.FOrdLessThan),
        Operator("<=", ORDER, 0, op.SLessThanEqual, op.ULessThanEqual, op.FOrdLessThanEqual),
        Operator(">", ORDER, 0, op.SGreaterThan, op.UGreaterThan, op.FOrdGreaterThan),
        Operator(">=", ORDER, 0, op.SGreaterThanEqual, op.UGreaterThanEqual, op.FOrdGreaterThanEqual),
        Operator("==", EQUALITY, op.LogicalEqual, op.IEqual, op.IEqual, op.FOrdEqual),
        Operator("!=", EQUALITY, op.LogicalNotEqual, op.INotEqual, op.INotEqual, op.FUnordNotEqual),
        Operator("&&", LOGIC, op.LogicalAnd, 0, 0, 0),
        Operator("||", LOGIC, op.LogicalOr, 0, 0, 0),
        Operator("^^", LOGIC, op.LogicalNotEqual, 0, 0, 0),
    ]
}
_MOST_SELECTED: Final = 64  # scalars and vectors
_LINKS: Final[int] = 12  # a chain is cut into a sequence after so many operators, which bounds the typed tree's depth


def binary_chain(c: Context, node: nodes.Binary) -> Expr:
    if not isinstance(node.left, nodes.Binary):
        left = expressions.value(c, node.left)
        return binary(c, node.operator, left, expressions.value(c, node.right), node)
    links: list[nodes.Binary] = []
    first: nodes.Expr = node
    while isinstance(first, nodes.Binary):
        links.append(first)
        first = first.left
    result = expressions.value(c, first)
    steps: list[Expr] = []
    for remaining in range(len(links) - 1, -1, -1):
        node = links[remaining]
        result = binary(c, node.operator, result, expressions.value(c, node.right), node)
        if remaining and remaining % _LINKS == 0 and not isinstance(result, Static) and result is not BAD:
            result = shared(result)
            steps.append(result)
    return Sequence([*steps, result]) if steps and result is not BAD else result


def binary(c: Context, text: str, left: Expr, right: Expr, span: Span) -> Expr:
    a, b = left.type, right.type
    if a is ERROR or b is ERROR:
        return BAD
    operator = OPERATORS.get(text)
    if operator is None:  # the comma
        if (a.contents | b.contents) & HAS_OPAQUE:
            return refuse(c, text, left, right, span, "")
        return Sequence([left, right])
    if a.lanes != 0 and b.lanes != 0:
        result = _on_vectors(c, operator, left, right, span)
    elif isinstance(a, FamilyType) or isinstance(b, FamilyType):
        if (a.contents | b.contents) & HAS_FAMILY:
            return family_operators.on_cooperative(c, operator, left, right, span)
        result = family_operators.on_long_vectors(c, operator, left, right)
    elif is_numeric(a) and is_numeric(b):
        result = _on_matrices(c, operator, left, right)
    elif isinstance(a, Reference) or isinstance(b, Reference):
        result = _on_references(c, text, left, right, span)
    else:
        result = _compared_whole(c, operator, left, right, span) if operator.group == EQUALITY and a is b else None
    return result if result is not None else refuse(c, text, left, right, span, _advice(operator, a, b))


def refuse(c: Context, text: str, left: Expr, right: Expr, span: Span, advice: str) -> Expr:
    message = f"`{text}` does not apply to `{left.type.name}` and `{right.type.name}`"
    report = c.reporter.error(span, "operand-type", message).about(text, left.type.name, right.type.name).help(advice)
    sides = [span.left, span.right] if isinstance(span, nodes.Binary) else []
    for side, operand in zip([span.target, span.value] if isinstance(span, nodes.Assign) else sides, [left, right]):  # noqa: B905
        if isinstance(operand.type, FamilyType):
            c.explain(report, side)
    return BAD


def _advice(operator: Operator, a: Type, b: Type) -> str:
    if is_long_vector(a) and is_long_vector(b) and not have_one_length(a, b):
        return "both sides must have the very same length"
    if a.kind == STORED or b.kind == STORED:
        return "this type has no arithmetic: convert it to `float` first"
    if operator.group == ORDER and a.lanes > 1 and b.lanes > 1:
        return "compare vectors with `lessThan` and its relatives"
    return "use `mod` for floating-point numbers" if operator.text == "%" and FLOATING in (a.kind, b.kind) else ""


def common(c: Context, a: Type, b: Type) -> Type | None:
    """The scalar type that two operands meet in."""
    if a is b or expressions.cost(c, b, a) != IMPOSSIBLE:
        return a
    return b if expressions.cost(c, a, b) != IMPOSSIBLE else None


def _on_vectors(c: Context, operator: Operator, left: Expr, right: Expr, span: Span) -> Expr | None:
    build, group = c.build, operator.group
    if group == SHIFT:
        if not right.type.is_integer() or (right.type.lanes != 1 and right.type.lanes != left.type.lanes):
            return None
        portability.check_storage_only(c, right.type, span, "a shift by")
    elif left.type is not right.type or left.type.kind == STORED:
        component = common(c, left.type.component, right.type.component)
        if component is None or (group == ARITHMETIC and STORED in (left.type.kind, right.type.kind)):
            return None
        if component.kind == STORED:
            component = FLOAT
        portability.check_operands(c, left.type, right.type, component, span)
        left = expressions.converted_implicitly(c, left, component, span)
        right = expressions.converted_implicitly(c, right, component, span)
    a, b = left.type, right.type
    opcode = operator.opcodes[a.kind]
    if opcode == 0:
        return None
    if a.contents & build.storage_only:
        require_arithmetic(c, a, span, f"`{operator.text}` on")
    if group > SHIFT:
        if a is not b or (a.lanes != 1 and group != EQUALITY):
            return None
        if group == LOGIC:
            return _logical(c, opcode, left, right, span)
        return build.operation(opcode, BOOL, [left, right]) if a.lanes == 1 else compared(c, operator, left, right)
    if a.lanes == b.lanes:
        return build.operation(opcode, a, [left, right])
    if a.lanes == 1:
        return build.operation(opcode, b, [build.splat(b, left), right])
    if b.lanes != 1:
        return None
    if opcode == op.FMul:
        return build.operation(op.VectorTimesScalar, a, [left, right])
    return build.operation(opcode, a, [left, build.splat(b.shapes[a.lanes], right)])


def _logical(c: Context, opcode: int, left: Expr, right: Expr, span: Span) -> Expr:
    if opcode == op.LogicalNotEqual or expressions.is_cheap(right):
        return c.build.operation(opcode, BOOL, [left, right])
    where = span.left if isinstance(span, nodes.Binary) else span
    if opcode == op.LogicalAnd:
        return Conditional(left, right, boolean(False), where)
    return Conditional(left, boolean(True), right, where)


def compared(c: Context, operator: Operator, left: Expr, right: Expr) -> Expr:
    build, type = c.build, left.type
    equal = operator.text == "=="
    if type.lanes != 0 or is_long_vector(type):
        if type.kind == STORED:
            left, right = build.convert(left, FLOAT), build.convert(right, FLOAT)
        result = build.operation(operator.opcodes[left.type.kind], build.reshaped(type, BOOL), [left, right])
        if type.lanes == 1:
            return result
        if not isinstance(result, Static):
            return Operation(BOOL, op.All if equal else op.Any, [result])
        parts: list[Expr] = [*result.items]
    else:
        left, right = shared(left), shared(right)
        parts = [compared(c, operator, build.extract(left, i), build.extract(right, i)) for i in range(type.count)]
    joining = op.LogicalAnd if equal else op.LogicalOr
    while len(parts) > 1:  # in pairs, so that the tree stays shallow
        pairs = [parts[i : i + 2] for i in range(0, len(parts), 2)]
        parts = [build.operation(joining, BOOL, pair) if len(pair) == 2 else pair[0] for pair in pairs]
    return parts[0]


def _leaves(type: Type, known: dict[Type, int]) -> int:
    if type not in known:
        if isinstance(type, Struct):
            known[type] = sum([_leaves(member.type, known) for member in type.members])
        else:
            is_leaf = type.lanes != 0 or not type.is_indexable()
            known[type] = 1 if is_leaf else product(type.count, _leaves(type.element, known))
    return known[type]


def _compared_whole(c: Context, operator: Operator, left: Expr, right: Expr, span: Span) -> Expr | None:
    type = left.type
    if type is VOID or type.contents & (HAS_OPAQUE | HAS_FAMILY | HAS_REFERENCE | HAS_RAW | HAS_SPECIALIZED_ARRAY):
        return None
    total = c.compared_elements + _leaves(type, {})
    if total > MAX_EXPANDED_ELEMENTS:
        message = f"with this `{type.name}`, the shader has more than {MAX_EXPANDED_ELEMENTS} elements to compare"
        return c.error(span, "limit", message, "use a loop")
    c.compared_elements = total
    if c.reporter.errors and isinstance(innermost(type), Struct):  # a member may be erroneous
        return BAD
    return compared(c, operator, left, right)


def _on_matrices(c: Context, operator: Operator, left: Expr, right: Expr) -> Expr | None:
    build = c.build
    component = common(c, left.type.component, right.type.component)
    if component is None or component.kind != FLOATING or STORED in (left.type.kind, right.type.kind):
        return None
    left, right = build.convert(left, component), build.convert(right, component)
    a, b = left.type, right.type
    if operator.group == EQUALITY:
        return compared(c, operator, left, right) if a is b else None
    opcode = operator.opcodes[FLOATING] if operator.group == ARITHMETIC else 0
    if opcode == op.FMul and a.lanes != 1:
        if b.lanes == 1:
            return build.operation(op.MatrixTimesScalar, a, [left, right])
        if a.count != (b.lanes or b.element.lanes):
            return None
        if isinstance(a, Matrix) and isinstance(b, Matrix):
            return build.operation(
                op.MatrixTimesMatrix, matrix_type(component, b.count, a.element.lanes), [left, right]
            )
        if isinstance(a, Matrix):
            return build.operation(op.MatrixTimesVector, a.element, [left, right])
        return build.operation(op.VectorTimesMatrix, component.shapes[b.count], [left, right])
    if opcode == 0 or (a is not b and a.lanes != 1 and b.lanes != 1):
        return None
    type = b if a.lanes == 1 else a
    return build.by_columns(opcode, type, [build.splat(type.element, x) if x.type.lanes else x for x in (left, right)])


def _on_references(c: Context, text: str, left: Expr, right: Expr, span: Span) -> Expr | None:
    a, b = left.type, right.type
    if text in ("+", "-") and b.lanes == 1 and b.is_integer():
        return offset_reference(c, left, right, op.IAdd if text == "+" else op.ISub, span)
    if text == "+" and a.lanes == 1 and a.is_integer():
        left = shared(left)
        return Sequence([left, offset_reference(c, right, left, op.IAdd, span)])
    if text != "-" or a is not b:
        return None
    addresses: list[Expr] = [c.build.address_in(left), c.build.address_in(right)]
    return Operation(INT64, op.SDiv, [Operation(INT64, op.ISub, addresses), integer(INT64, _referent_size(c, a, span))])


def _referent_size(c: Context, type: Type, span: Span) -> int:
    assert isinstance(type, Reference)
    c.enabled.require("GL_EXT_buffer_reference2", span, "arithmetic on a buffer reference")
    if type.block is None or not layout.has_size(type.block):
        c.error(span, "operand-type", f"there is no arithmetic on `{type.name}`, whose size is not known")
        return 1
    size = round_up(layout.extent(type.block), type.alignment)
    if type in c.declarations.sized_otherwise:
        c.declarations.sized_otherwise.remove(type)  # once is enough
        message = f"`{type.name}` has {size} bytes here, but glslc sizes its last matrix in the block's order"
        c.reporter.warning(span, "compatibility", message).help("write `row_major` or `column_major` on the block")
    return size


def offset_reference(c: Context, reference: Expr, count: Expr, opcode: int, span: Span) -> Expr:
    if reference.type is ERROR:
        return BAD
    size = integer(UINT64, _referent_size(c, reference.type, span))
    offset = c.build.operation(op.IMul, UINT64, [c.build.convert(count, UINT64), size])
    address = c.build.operation(opcode, UINT64, [c.build.address_in(reference), offset])
    result = Operation(reference.type, op.ConvertUToPtr, [address])
    c.body.offset_references[result] = selections.reference_access(c, reference)
    return result


def unary(c: Context, node: nodes.Unary) -> Expr:
    text = node.operator
    if len(text) == 2:
        return _step(c, node, text)
    operand = expressions.value(c, node.operand)
    type = operand.type
    opcode = 0
    if text == "!":
        opcode = op.LogicalNot if type is BOOL else 0
    elif text == "~":
        is_matrix = isinstance(type, FamilyType) and type.family.shape == "matrix"
        opcode = op.Not if type.is_integer() and not is_matrix else 0
    elif SIGNED <= type.kind <= FLOATING:
        opcode = op.FNegate if type.kind == FLOATING else op.SNegate
    if opcode == 0:
        advice = "use `not`" if text == "!" and type.kind == BOOLEAN else ""
        message = f"`{text}` does not apply to `{type.name}`"
        return BAD if type is ERROR else c.type_error(node, "operand-type", message, [type], advice)
    if type.lanes != 0:
        require_arithmetic(c, type, node, f"`{text}` on")
    if text == "+":
        return operand
    if isinstance(type, Matrix):
        return c.build.by_columns(opcode, type, [operand])
    return c.note_matrix_work(c.build.operation(opcode, type, [operand]), node)


def _step(c: Context, node: nodes.Unary, text: str) -> Expr:
    place = expressions.writable(c, expressions.expression(c, node.operand), node.operand)
    if place is None:
        return BAD
    type = place.type
    if not (is_numeric(type) or is_long_vector(type)) or not SIGNED <= type.kind <= FLOATING:
        return c.type_error(node, "operand-type", f"`{text}` does not apply to `{type.name}`", [type])
    old = shared(expressions.loaded(c, place, node.operand))
    store = c.build.store(place, binary(c, text[0], old, c.build.filled(type.component, 1), node))
    return Sequence([store, old]) if node.postfix else store


def conditional(c: Context, node: nodes.Conditional) -> Expr:
    condition = expressions.condition(c, node.condition)
    c.body.control_depth += 1
    then = expressions.value(c, node.then)
    otherwise = expressions.value(c, node.otherwise)
    c.body.control_depth -= 1
    a, b = then.type, otherwise.type
    if condition.type is ERROR or a is ERROR or b is ERROR:
        return BAD
    type = common(c, a, b)
    if type is None:
        message = f"the two sides of `?:` are `{a.name}` and `{b.name}`, which have no common type"
        return c.type_error(node, "operand-type", message, [a, b])
    if type.contents & HAS_OPAQUE:
        return c.type_error(node, "operand-type", f"`?:` does not apply to `{type.name}`", [type])
    if a is not b:
        then, otherwise = c.build.convert(then, type.component), c.build.convert(otherwise, type.component)
    if isinstance(condition, Constant):
        chosen = then if condition.integer else otherwise
        return chosen if isinstance(then, Static) == isinstance(otherwise, Static) else Sequence([chosen])
    if type.lanes != 0 and type.contents & c.build.storage_only:  # a choice among these is arithmetic to SPIR-V
        wide = with_width(type.component, 32)
        choice = Conditional(condition, c.build.convert(then, wide), c.build.convert(otherwise, wide), node.condition)
        return c.build.convert(choice, type.component)
    if type.lanes == 1 and expressions.is_cheap(then) and expressions.is_cheap(otherwise):
        return c.build.operation(op.Select, type, [condition, then, otherwise])
    if isinstance(condition, Static) and is_small_constant(then) and is_small_constant(otherwise):
        return selected(c, condition, then, otherwise)
    return Conditional(condition, then, otherwise, node.condition)


def is_small_constant(value: Expr) -> bool:
    """Whether a choice that involves it is worth making at specialization, one scalar at a time."""
    if not isinstance(value, Static) or value.type.contents & (HAS_FAMILY | HAS_LONG_VECTOR):
        return False
    return _leaves(value.type, {}) <= _MOST_SELECTED


def selected(c: Context, condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    build, type = c.build, then.type
    if type.count == 0:
        return build.operation(op.Select, type, [condition, then, otherwise])
    parts = [selected(c, condition, build.extract(then, i), build.extract(otherwise, i)) for i in range(type.count)]
    return build.construct(type, parts)
