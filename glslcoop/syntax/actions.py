"""The grammar's actions: each builds a node from the symbols of a rule."""

from __future__ import annotations

from glslcoop.base.hints import TYPE_CHECKING, Final, i32, i64
from glslcoop.base.source import Token
from glslcoop.syntax import kinds, nodes, tables
from glslcoop.syntax.tokens import Stream

if TYPE_CHECKING:
    from typing import Any

_NONE: Final[list[Any]] = []  # most declarations have no qualifier, size or setting, and share this


class Slot:
    """A place on the parser's stack, used again and again. For a token, `value` is stale."""

    def __init__(self) -> None:
        self.state: i64 = 0  # the one that the parser was in before this symbol
        self.first: i32 = 0  # the position of its first token
        self.value: Any = None
        self.height: i64 = 0  # of the tree in `value`


class Skipped(Token):
    """A `BAD_STATEMENT`: stands for the tokens up to `final`, which may have meant to declare `names`."""

    def __init__(self, first: Token, final: Token, names: list[Token]) -> None:
        super().__init__(kinds.BAD_STATEMENT, first.text, first.origin, first.offset)
        self.final = final
        self.names = names


def build(action: i64, stack: list[Slot], at: i64, length: i64, last: i32, stream: Stream) -> object:
    """The value of the rule whose `length` symbols start at `stack[at]`. The commonest actions come first."""
    slot = stack[at]
    first = slot.first
    if action == tables.NAME:
        return nodes.Name(stream, first)
    if action == tables.LITERAL:
        return nodes.Literal(stream, first)
    if action == tables.BINARY:
        return nodes.Binary(stream, first, last, stream.text_at(stack[at + 1].first), slot.value, stack[at + 2].value)
    if action == tables.LIST:
        return [slot.value] if length else []
    if action == tables.APPEND:
        items: list[object] = slot.value
        items.append(stack[at + length - 1].value)
        return items
    if action == tables.MEMBER:
        return nodes.Member(stream, first, last, slot.value)
    if action == tables.INDEX:
        return nodes.Index(stream, first, last, slot.value, stack[at + 2].value if length == 4 else None)
    if action == tables.CALL:
        return nodes.Call(stream, first, last, slot.value, stack[at + 2].value if length == 4 else [])
    if action == tables.SECOND:
        return stack[at + 1].value
    if action == tables.THIRD:
        return stack[at + 2].value
    if action == tables.ASSIGN:
        return nodes.Assign(stream, first, last, stream.text_at(stack[at + 1].first), slot.value, stack[at + 2].value)
    if action == tables.PREFIX:
        return nodes.Unary(stream, first, last, stream.text_at(first), stack[at + 1].value, False)
    if action == tables.POSTFIX:
        return nodes.Unary(stream, first, last, stream.text_at(last), slot.value, True)
    if action == tables.CONDITIONAL:
        return nodes.Conditional(stream, first, last, slot.value, stack[at + 2].value, stack[at + 4].value)
    if action == tables.GENERIC:
        return nodes.TypeApplication(stream, first, last, stack[at + 2].value)
    if action == tables.INIT_LIST:
        return nodes.InitList(stream, first, last, stack[at + 1].value if length > 2 else [])
    if action == tables.NONUNIFORM:
        return nodes.Call(stream, first, last, nodes.Name(stream, first), [stack[at + 2].value])
    if action == tables.SPIRV_TYPE:
        return nodes.SpirvType(stream, first, last, stack[at + 2].value)
    if action == tables.BAD_EXPRESSION:
        return nodes.BadExpr(stream, first, last)
    return _declaration(action, stack, at, length, last, stream)


def _declaration(action: i64, stack: list[Slot], at: i64, length: i64, last: i32, stream: Stream) -> object:
    slot = stack[at]
    first = slot.first
    if action == tables.DECLARATOR:
        return nodes.Declarator(stream, first, last, _NONE, None)
    if action == tables.QUALIFIER:
        return nodes.Qualifier(stream, first, last, stack[at + 2].value if length > 1 else _NONE)
    if action == tables.INITIALIZE or action == tables.DIMENSION:
        declarator: nodes.Declarator = slot.value
        declarator.end = last
        if action == tables.INITIALIZE:
            declarator.initializer = stack[at + 2].value
        else:
            declarator.sizes = [*declarator.sizes, stack[at + 2].value if length == 4 else None]
        return declarator
    if action == tables.VARIABLES or action == tables.QUALIFIED_VARIABLES:
        end = at + length - (1 if stream.kind_at(last) == kinds.SEMICOLON else 0)  # a condition has no `;`
        qualifiers: list[nodes.Qualifier] = _NONE if action == tables.VARIABLES else slot.value
        at += 0 if action == tables.VARIABLES else 1
        declarators: list[nodes.Declarator] = stack[at + 1].value if at + 1 < end else []
        return nodes.Variables(stream, first, last, qualifiers, stack[at].value if at < end else None, declarators)
    if action == tables.PARAMETER:
        return nodes.Parameter(stream, first, last, _NONE, slot.value, stack[at + 1].value if length == 2 else None)
    if action == tables.QUALIFIED_PARAMETER:
        name = stack[at + 2].value if length == 3 else None
        return nodes.Parameter(stream, first, last, slot.value, stack[at + 1].value, name)
    if action == tables.SETTING:
        key = nodes.Name(stream, first) if length > 1 else None
        return nodes.Setting(stream, first, last, key, stack[at + length - 1].value)
    if action == tables.STRUCT:
        tag = nodes.Name(stream, stack[at + 1].first) if length == 5 else None
        return nodes.StructType(stream, first, last, tag, stack[at + length - 2].value)
    if action == tables.INTERFACE:
        instance = stack[at + 5].value if length == 7 else None
        tag = nodes.Name(stream, stack[at + 1].first)
        return nodes.InterfaceBlock(stream, first, last, slot.value, tag, stack[at + 3].value, instance)
    if action == tables.PRECISION:
        return nodes.Precision(stream, first, last, stream.token_at(stack[at + 1].first), stack[at + 2].value)
    if action == tables.REQUALIFY:  # `precise a, b;` is `precise a; precise b;`
        names: list[nodes.Expr] = stack[at + 1].value
        return nodes.Block(
            stream, first, last, [nodes.Variables(stream, first, last, slot.value, each, []) for each in names]
        )
    if action == tables.FUNCTION:
        at += length - 5
        qualifiers = slot.value if length == 6 else []
        tag = nodes.Name(stream, stack[at + 1].first)
        return nodes.Function(stream, first, last, qualifiers, stack[at].value, tag, stack[at + 3].value)
    if action in (tables.FUNCTION_BODY, tables.CLOSE, tables.ATTRIBUTES_AFTER, tables.ATTRIBUTES_BEFORE):
        return _complete_function(action, slot, stack[at + 1], last)
    return _statement(action, stack, at, length, last, stream)


def _complete_function(action: i64, left: Slot, right: Slot, last: i32) -> nodes.Function:
    function: nodes.Function = right.value if action == tables.ATTRIBUTES_BEFORE else left.value
    function.end = last
    if action == tables.FUNCTION_BODY:
        function.body = right.value
    elif action == tables.ATTRIBUTES_AFTER:
        function.attributes = right.value
    elif action == tables.ATTRIBUTES_BEFORE:
        function.attributes = left.value + function.attributes
    return function


def _statement(action: i64, stack: list[Slot], at: i64, length: i64, last: i32, stream: Stream) -> nodes.Stmt | None:
    slot = stack[at]
    first = slot.first
    final = stack[at + length - 1]
    if action == tables.EXPRESSION_STATEMENT:
        return nodes.ExprStmt(stream, first, last, slot.value)
    if action == tables.BLOCK:
        return nodes.Block(stream, first, last, stack[at + 1].value if length == 3 else [])
    if action == tables.IF:
        return nodes.If(
            stream, first, last, stack[at + 2].value, stack[at + 4].value, final.value if length == 7 else None
        )
    if action == tables.JUMP:
        return nodes.Jump(stream, first, last, stack[at + 1].value if length == 3 else None)
    if action == tables.FOR:
        if length == 5:
            return nodes.Loop(
                stream, first, last, stack[at + 2].value, nodes.BadExpr(stream, first, first), None, final.value
            )
        return nodes.Loop(
            stream, first, last, stack[at + 2].value, stack[at + 3].value, stack[at + 5].value, final.value
        )
    if action == tables.WHILE:
        return nodes.Loop(stream, first, last, None, stack[at + 2].value, None, final.value)
    if action == tables.DO:
        return nodes.Loop(stream, first, last, None, stack[at + 4].value, None, stack[at + 1].value)
    if action == tables.ATTRIBUTED:
        return nodes.Attributed(stream, first, last, slot.value, final.value)
    if action == tables.SWITCH:
        return nodes.Switch(stream, first, last, stack[at + 2].value, final.value)
    if action == tables.CASE:
        return nodes.Case(stream, first, last, stack[at + 1].value if length == 3 else None)
    if action == tables.NOTHING:
        return None
    skipped = stream.token_at(first)
    assert isinstance(skipped, Skipped)
    last = stream.put_aside(skipped.final)
    if action == tables.BAD_STATEMENT:
        return nodes.BadStmt(stream, first, last, skipped.names)
    fields = [nodes.Declarator(stream, name, name, [], None) for name in map(stream.put_aside, skipped.names)]
    return nodes.Variables(stream, first, last, [], nodes.BadExpr(stream, first, last), fields)
