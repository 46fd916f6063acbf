"""Types as they are written: names, arrays, families and structs."""

from __future__ import annotations

from glslcoop.base.limits import MAX_MEMBERS, MAX_TYPE_DEPTH
from glslcoop.base.source import Span
from glslcoop.builtins.catalog import FAMILIES, family_named
from glslcoop.builtins.families import instantiate
from glslcoop.checker import expressions, portability, precision, qualifiers, raw
from glslcoop.checker.builtin_types import builtin_type
from glslcoop.checker.context import BAD, Context
from glslcoop.checker.names import report_unknown
from glslcoop.ir.folding import known
from glslcoop.ir.tree import PRECISE, RELAXED, WORKGROUP, Constant, Spec, Static
from glslcoop.ir.types import (
    ERROR,
    HAS_BOOL,
    HAS_MICROSCALING,
    HAS_SPECIALIZED_VECTOR,
    HAS_STATE,
    HAS_UNSIZED_ARRAY,
    LONG_VECTOR,
    VOID,
    Array,
    Family,
    Member,
    Struct,
    Type,
    innermost,
)
from glslcoop.syntax import nodes


def named_type(c: Context, node: nodes.Expr) -> Type | None:
    """The type that `node` names. None, with nothing reported, if it names something else or nothing."""
    if isinstance(node, nodes.Name):
        name = node.text
        symbol = c.scopes.names.get(name)
        if symbol is not None:
            c.reporter.record(node, symbol)
            return ERROR if symbol.value is BAD else symbol.type
        type = builtin_type(c, name, node)
        return _generic(c, node, []) if type is None and name in FAMILIES else type
    if isinstance(node, nodes.TypeApplication):
        return _generic(c, node, node.arguments)
    if isinstance(node, nodes.Index):
        sizes: list[nodes.Expr | None] = []
        base: nodes.Expr = node
        while isinstance(base, nodes.Index):
            sizes.insert(0, base.index)
            base = base.base
        element = named_type(c, base)
        return None if element is None else array_of(c, element, sizes, node)
    if isinstance(node, nodes.StructType):
        return _struct(c, node)
    if isinstance(node, nodes.SpirvType):
        return raw.raw_type(c, node)
    return ERROR if isinstance(node, nodes.BadExpr) else None


def note_spelling(c: Context, written: nodes.Expr, declared: object) -> None:
    """`vector<float, 4>` is the type `vec4`, so what sets it apart stays with the variable or member."""
    if not isinstance(written, nodes.Name) and written.first_text == LONG_VECTOR.name:
        c.declarations.spelt_long.add(declared)


def is_void(node: nodes.Expr) -> bool:
    return isinstance(node, nodes.Name) and node.text == "void"


def resolve(c: Context, node: nodes.Expr) -> Type:
    type = named_type(c, node)
    if type is not None:
        return type
    while isinstance(node, nodes.Index):
        node = node.base
    if isinstance(node, nodes.Name) and node.text not in c.scopes.names:
        report_unknown(c, node, "type")
    else:
        c.explain(c.reporter.error(node, "not-a-type", "a type is needed here"), node)
    return ERROR


def array_of(c: Context, type: Type, sizes: list[nodes.Expr | None], span: Span) -> Type:
    """`sizes` go from the outermost dimension in."""
    for position in range(len(sizes) - 1, -1, -1):
        node = sizes[position]
        size = None if node is None else _size(c, node)
        if type is VOID or type.depth >= MAX_TYPE_DEPTH:
            c.error(span, "invalid-type", "there are no arrays of `void`" if type is VOID else _TOO_DEEP)
            return ERROR
        if type is ERROR or (node is not None and size is None):
            return ERROR
        if isinstance(type, Array):
            c.require_version("array-of-arrays", span, "an array of arrays")
        type = c.build.array(type, size)
    return type


_TOO_DEEP = f"arrays and structs are nested more than {MAX_TYPE_DEPTH} deep"


def _size(c: Context, node: nodes.Expr) -> Static | None:
    size = c.static_value(expressions.value(c, node), node, "an array's size")
    if size is None:
        return None
    if size.type.lanes != 1 or not size.type.is_integer():
        c.error(node, "array-size", f"an array's size must be an integer, but is `{size.type.name}`")
    elif size.integer < 1 and not (isinstance(size, Spec) and size.operands):
        default = "" if isinstance(size, Constant) else " by default"
        c.error(node, "array-size", f"an array's size must be at least 1, but is {size.integer}{default}")
    elif size.integer >> 31 > 0 and isinstance(size, Constant):
        c.error(node, "array-size", f"an array's size must fit in an `int`, but is {size.integer}")
    else:
        return c.build.size(size)
    return None


def _generic(c: Context, node: nodes.Expr, arguments: list[nodes.Expr]) -> Type:
    family = family_named(node.first_text)
    c.enabled.require(FAMILIES[family.name], node.first, f"`{family.name}`")
    component = VOID
    if family.shape and arguments:
        component = _component(c, family, arguments[0])
        arguments = arguments[1:]
    elif family.shape:
        c.error(node, "type-argument", f"`{family.name}` needs its arguments, in angle brackets")
        return ERROR
    given: list[tuple[Static, Span]] = []
    for argument in arguments:
        portability.check_type_argument(c, argument)
        value = c.static_value(expressions.value(c, argument), argument, f"an argument of `{family.name}`")
        if value is not None:
            given.append((value, argument))
    if component is ERROR or len(given) < len(arguments):
        return ERROR
    type = instantiate(c.build, c.reporter, node, family, component, given)
    if type is not ERROR and family.shape == "matrix" and known(given[0][0]) == WORKGROUP:
        c.pending.workgroup_scope = c.pending.workgroup_scope or given[0][1]
    c.reporter.record(node, type)
    return type


def _component(c: Context, family: Family, node: nodes.Expr) -> Type:
    if family.by_width:
        width = expressions.value(c, node)
        if isinstance(width, Constant) and width.type.lanes == 1 and width.integer in family.by_width:
            return family.by_width[width.integer]
        if width.type is not ERROR:
            message = f"the bit width of a `{family.name}` must be one of {', '.join(map(str, family.by_width))}"
            c.error(node, "type-argument", message)
        return ERROR
    type = resolve(c, node)
    is_cooperative = family is not LONG_VECTOR and family.shape != "tensor"
    if type is ERROR or (type.lanes == 1 and not (is_cooperative and type.contents & (HAS_BOOL | HAS_MICROSCALING))):
        c.enabled.require(family.component_extensions.get(type, ""), node, f"a `{family.name}` of `{type.name}`")
        return type
    wanted = "scalar numbers" if is_cooperative else "scalars"
    message = f"the components of a `{family.name}` must be {wanted}, which rules out `{type.name}`"
    return c.error(node, "type-argument", message).type


def _struct(c: Context, node: nodes.StructType) -> Type:
    members: list[Member] = []
    for declaration in node.members:
        given = qualifiers.parse(c, declaration.qualifiers)
        declared = declared_members(c, declaration)
        if given.spans:
            given.check(c, qualifiers.FIELD)
            given.check_precision(c, declared[0].type)
        for member in declared:
            if member.type.contents & (HAS_UNSIZED_ARRAY | HAS_STATE):
                unsized = member.type.contents & HAS_UNSIZED_ARRAY
                what = "an array without a size" if unsized else f"a `{innermost(member.type).name}`"
                c.error(member.span, "invalid-type", f"a struct cannot hold {what}")
                member.type = ERROR
            member.access = precision.applied(c, given.access, member.type, member.declared) & (PRECISE | RELAXED)
            members.append(member)
    type = checked_struct(c, node, "struct" if node.name is None else node.name.text, members, False)
    if node.name is not None:
        c.declare(node.name).type = type
    return type


def declared_members(c: Context, declaration: nodes.Variables) -> list[Member]:
    if declaration.type is None or not declaration.declarators:
        return [Member("", ERROR, declaration)]  # it had a syntax error
    if isinstance(declaration.type, nodes.StructType):
        message = "a struct cannot be defined inside a struct or block"
        c.error(declaration.type.first, "misplaced", message, "define it before")
    base = resolve(c, declaration.type)
    if base is VOID:
        base = c.error(declaration.type, "invalid-type", "a member cannot be `void`").type
    members = []
    for declarator in declaration.declarators:
        if base is not ERROR:
            c.check_name(declarator.name, declarator)
        type = array_of(c, base, declarator.sizes, declarator)
        members.append(Member(declarator.name, type, declarator))
        note_spelling(c, declaration.type, members[-1])
    return members


def checked_struct(c: Context, span: Span, name: str, members: list[Member], block: bool) -> Struct:
    struct = Struct(name, members, block)
    if len(members) > MAX_MEMBERS:
        c.error(span.first, "limit", f"SPIR-V allows a struct or block at most {MAX_MEMBERS} members")
    if struct.depth > MAX_TYPE_DEPTH:
        raise c.reporter.fatal(span.first, "limit", _TOO_DEEP)
    if block and struct.contents & HAS_SPECIALIZED_VECTOR:
        member = [member for member in members if member.type.contents & HAS_SPECIALIZED_VECTOR][0]
        c.error(member.span, "invalid-type", "a block cannot hold a vector whose length is specialized", "use an array")
    if len(struct.indices) < len(members):
        seen: set[str] = set()
        for member in members:
            if member.name in seen and member.type is not ERROR:
                c.error(member.span, "redeclaration", f"`{name}` already has a member `{member.name}`")
            seen.add(member.name)
    return struct
