"""The grammar's actions: each builds a node from the symbols of a rule."""

from __future__ import annotations

from glslcoop.base.hints import TYPE_CHECKING, Final, i64
from glslcoop.base.source import Token
from glslcoop.syntax import kinds, nodes, tables

if TYPE_CHECKING:
    from typing import Any

_NONE: Final[list[Any]] = []  # most declarations have no qualifier, size or setting, and share this


class Slot:
    """A place on the parser's stack, used again and again. A token's value is `first`; `value` is then stale."""

    def __init__(self, first: Token) -> None:
        self.state: i64 = 0  # the one that the parser was in before this symbol
        self.first = first
        self.value: Any = None
        self.height: i64 = 0  # of the tree in `value`


class Skipped(Token):
    """A `BAD_STATEMENT`: stands for the tokens up to `last`, which may have meant to declare `names`."""

    def __init__(self, first: Token, last: Token, names: list[Token]) -> None:
        super().__init__(kinds.BAD_STATEMENT, first.text, first.origin, first.offset)
        self.last = last
        self.names = names


def build(action: i64, stack: list[Slot], at: i64, length: i64, last: Token) -> object:
    """The value of the rule whose `length` symbols start at `stack[at]`. The commonest actions come first."""
    slot = stack[at]
    first = slot.first
    if action == tables.NAME:
        return nodes.Name(first)
    if action == tables.LITERAL:
        return nodes.Literal(first)
    if action == tables.BINARY:
        return nodes.Binary(first, last, stack[at + 1].first.text, slot.value, stack[at + 2].value)
    if action == tables.LIST:
        return [slot.value] if length else []
    if action == tables.APPEND:
        items: list[object] = slot.value
        items.append(stack[at + length - 1].value)
        return items
    if action == tables.MEMBER:
        return nodes.Member(first, last, slot.value)
    if action == tables.INDEX:
        return nodes.Index(first, last, slot.value, stack[at + 2].value if length == 4 else None)
    if action == tables.CALL:
        return nodes.Call(first, last, slot.value, stack[at + 2].value if length == 4 else [])
    if action == tables.SECOND:
        return stack[at + 1].value
    if action == tables.THIRD:
        return stack[at + 2].value
    if action == tables.ASSIGN:
        return nodes.Assign(first, last, stack[at + 1].first.text, slot.value, stack[at + 2].value)
    if action == tables.PREFIX:
        return nodes.Unary(first, last, first.text, stack[at + 1].value, False)
    if action == tables.POSTFIX:
        return nodes.Unary(first, last, last.text, slot.value, True)
    if action == tables.CONDITIONAL:
        return nodes.Conditional(first, last, slot.value, stack[at + 2].value, stack[at + 4].value)
    if action == tables.GENERIC:
        return nodes.TypeApplication(first, last, stack[at + 2].value)
    if action == tables.INIT_LIST:
        return nodes.InitList(first, last, stack[at + 1].value if length > 2 else [])
    if action == tables.NONUNIFORM:
        return nodes.Call(first, last, nodes.Name(first), [stack[at + 2].value])
    if action == tables.SPIRV_TYPE:
        return nodes.SpirvType(first, last, stack[at + 2].value)
    if action == tables.BAD_EXPRESSION:
        return nodes.BadExpr(first, last)
    return _declaration(action, stack, at, length, last)


def _declaration(action: i64, stack: list[Slot], at: i64, length: i64, last: Token) -> object:
    slot = stack[at]
    first = slot.first
    if action == tables.DECLARATOR:
        return nodes.Declarator(first, last, _NONE, None)
    if action == tables.QUALIFIER:
        return nodes.Qualifier(first, last, stack[at + 2].value if length > 1 else _NONE)
    if action == tables.INITIALIZE or action == tables.DIMENSION:
        declarator: nodes.Declarator = slot.value
        declarator.last = last
        if action == tables.INITIALIZE:
            declarator.initializer = stack[at + 2].value
        else:
            declarator.sizes = [*declarator.sizes, stack[at + 2].value if length == 4 else None]
        return declarator
    if action == tables.VARIABLES or action == tables.QUALIFIED_VARIABLES:
        end = at + length - (1 if last.kind == kinds.SEMICOLON else 0)  # a condition has no `;`
        qualifiers: list[nodes.Qualifier] = _NONE if action == tables.VARIABLES else slot.value
        at += 0 if action == tables.VARIABLES else 1
        declarators: list[nodes.Declarator] = stack[at + 1].value if at + 1 < end else []
        return nodes.Variables(first, last, qualifiers, stack[at].value if at < end else None, declarators)
    if action == tables.PARAMETER:
        return nodes.Parameter(first, last, _NONE, slot.value, stack[at + 1].value if length == 2 else None)
    if action == tables.QUALIFIED_PARAMETER:
        name = stack[at + 2].value if length == 3 else None
        return nodes.Parameter(first, last, slot.value, stack[at + 1].value, name)
    if action == tables.SETTING:
        return nodes.Setting(first, last, first if length > 1 else None, stack[at + length - 1].value)
    if action == tables.STRUCT:
        tag = stack[at + 1].first if length == 5 else None
        return nodes.StructType(first, last, tag, stack[at + length - 2].value)
    if action == tables.INTERFACE:
        instance = stack[at + 5].value if length == 7 else None
        return nodes.InterfaceBlock(first, last, slot.value, stack[at + 1].first, stack[at + 3].value, instance)
    if action == tables.PRECISION:
        return nodes.Precision(first, last, stack[at + 1].first, stack[at + 2].value)
    if action == tables.REQUALIFY:  # `precise a, b;` is `precise a; precise b;`
        names: list[nodes.Expr] = stack[at + 1].value
        return nodes.Block(first, last, [nodes.Variables(first, last, slot.value, each, []) for each in names])
    if action == tables.FUNCTION:
        at += length - 5
        qualifiers = slot.value if length == 6 else []
        return nodes.Function(first, last, qualifiers, stack[at].value, stack[at + 1].first, stack[at + 3].value)
    if action in (tables.FUNCTION_BODY, tables.CLOSE, tables.ATTRIBUTES_AFTER, tables.ATTRIBUTES_BEFORE):
        return _complete_function(action, slot, stack[at + 1], last)
    return _statement(action, stack, at, length, last)


def _complete_function(action: i64, left: Slot, right: Slot, last: Token) -> nodes.Function:
    function: nodes.Function = right.value if action == tables.ATTRIBUTES_BEFORE else left.value
    function.last = last
    if action == tables.FUNCTION_BODY:
        function.body = right.value
    elif action == tables.ATTRIBUTES_AFTER:
        function.attributes = right.value
    elif action == tables.ATTRIBUTES_BEFORE:
        function.attributes = left.value + function.attributes
    return function


def _statement(action: i64, stack: list[Slot], at: i64, length: i64, last: Token) -> nodes.Stmt | None:
    slot = stack[at]
    first = slot.first
    final = stack[at + length - 1]
    if action == tables.EXPRESSION_STATEMENT:
        return nodes.ExprStmt(first, last, slot.value)
    if action == tables.BLOCK:
        return nodes.Block(first, last, stack[at + 1].value if length == 3 else [])
    if action == tables.IF:
        return nodes.If(first, last, stack[at + 2].value, stack[at + 4].value, final.value if length == 7 else None)
    if action == tables.JUMP:
        return nodes.Jump(first, last, stack[at + 1].value if length == 3 else None)
    if action == tables.FOR:
        if length == 5:
            return nodes.Loop(first, last, stack[at + 2].value, nodes.BadExpr(first, first), None, final.value)
        return nodes.Loop(first, last, stack[at + 2].value, stack[at + 3].value, stack[at + 5].value, final.value)
    if action == tables.WHILE:
        return nodes.Loop(first, last, None, stack[at + 2].value, None, final.value)
    if action == tables.DO:
        return nodes.Loop(first, last, None, stack[at + 4].value, None, stack[at + 1].value)
    if action == tables.ATTRIBUTED:
        return nodes.Attributed(first, last, slot.value, final.value)
    if action == tables.SWITCH:
        return nodes.Switch(first, last, stack[at + 2].value, final.value)
    if action == tables.CASE:
        return nodes.Case(first, last, stack[at + 1].value if length == 3 else None)
    if action == tables.NOTHING:
        return None
    assert isinstance(first, Skipped)
    if action == tables.BAD_STATEMENT:
        return nodes.BadStmt(first, first.last, first.names)
    fields = [nodes.Declarator(name, name, [], None) for name in first.names]
    return nodes.Variables(first, first.last, [], nodes.BadExpr(first, first.last), fields)
