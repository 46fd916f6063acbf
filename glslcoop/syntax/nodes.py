"""The syntax tree. Every node is its own span.

A type is parsed as an expression: `vec4[3]` is an `Index` of a `Name`. So the parser needs no symbol table, and a
misspelt type is an unknown name instead of a syntax error.
"""

from __future__ import annotations

from glslcoop.base.hints import i32
from glslcoop.base.source import Between, Span, Token
from glslcoop.syntax.tokens import Range, Stream


class Expr(Range):
    pass


class Word(Expr):
    def __init__(self, stream: Stream, position: i32) -> None:
        super().__init__(stream, position, position)
        self.text = stream.text_at(position)


class Name(Word):
    """An identifier, built-in type names included."""


class Literal(Word):
    """A number, `true`, `false` or a string with its quotes."""


class BadExpr(Expr):
    """Stands where a syntax error was reported."""


class TypeApplication(Expr):
    """`coopmat<...>` and its relatives; `first` is the family's name."""

    def __init__(self, stream: Stream, start: i32, end: i32, arguments: list[Expr]) -> None:
        super().__init__(stream, start, end)
        self.arguments = arguments


class Index(Expr):
    def __init__(self, stream: Stream, start: i32, end: i32, base: Expr, index: Expr | None) -> None:
        super().__init__(stream, start, end)
        self.base = base
        self.index = index


class Member(Expr):
    """A field, swizzle or method."""

    def __init__(self, stream: Stream, start: i32, end: i32, base: Expr) -> None:
        super().__init__(stream, start, end)
        self.base = base
        self.name = stream.text_at(end)


class Call(Expr):
    def __init__(self, stream: Stream, start: i32, end: i32, callee: Expr, arguments: list[Expr]) -> None:
        super().__init__(stream, start, end)
        self.callee = callee
        self.arguments = arguments


class Unary(Expr):
    def __init__(self, stream: Stream, start: i32, end: i32, operator: str, operand: Expr, postfix: bool) -> None:
        super().__init__(stream, start, end)
        self.operator = operator
        self.operand = operand
        self.postfix = postfix


class Binary(Expr):
    """Any infix operator but assignment; the comma too."""

    def __init__(self, stream: Stream, start: i32, end: i32, operator: str, left: Expr, right: Expr) -> None:
        super().__init__(stream, start, end)
        self.operator = operator
        self.left = left
        self.right = right


class Assign(Expr):
    def __init__(self, stream: Stream, start: i32, end: i32, operator: str, target: Expr, value: Expr) -> None:
        super().__init__(stream, start, end)
        self.operator = operator
        self.target = target
        self.value = value


class Conditional(Expr):
    def __init__(self, stream: Stream, start: i32, end: i32, condition: Expr, then: Expr, otherwise: Expr) -> None:
        super().__init__(stream, start, end)
        self.condition = condition
        self.then = then
        self.otherwise = otherwise


class InitList(Expr):
    """`{a, b}`, or `[a, b]` as the value of a setting."""

    def __init__(self, stream: Stream, start: i32, end: i32, items: list[Expr]) -> None:
        super().__init__(stream, start, end)
        self.items = items


class Setting(Range):
    """One item in parentheses after a qualifier: `name = value`, or a lone value (`std430` is a lone `Name`)."""

    def __init__(self, stream: Stream, start: i32, end: i32, name: Name | None, value: Expr) -> None:
        super().__init__(stream, start, end)
        self.name = name
        self.value = value


class Qualifier(Range):
    """A keyword such as `const`, `layout(...)` or `spirv_instruction(...)`, or an attribute; `first` names it."""

    def __init__(self, stream: Stream, start: i32, end: i32, settings: list[Setting]) -> None:
        super().__init__(stream, start, end)
        self.settings = settings


class SpirvType(Expr):
    """`spirv_type(...)`. A setting written `spirv_id x` has the name `spirv_id`."""

    def __init__(self, stream: Stream, start: i32, end: i32, settings: list[Setting]) -> None:
        super().__init__(stream, start, end)
        self.settings = settings


class StructType(Expr):
    def __init__(self, stream: Stream, start: i32, end: i32, name: Name | None, members: list[Variables]) -> None:
        super().__init__(stream, start, end)
        self.name = name
        self.members = members


class Declarator(Range):
    """`name[2][] = initializer`"""

    def __init__(
        self, stream: Stream, start: i32, end: i32, sizes: list[Expr | None], initializer: Expr | None
    ) -> None:
        super().__init__(stream, start, end)
        self.name = stream.text_at(start)
        self.sizes = sizes
        self.initializer = initializer


class Stmt(Range):
    pass


class BadStmt(Stmt):
    """Stands where a syntax error was reported. `names` are the identifiers that it may have meant to declare."""

    def __init__(self, stream: Stream, start: i32, end: i32, names: list[Token]) -> None:
        super().__init__(stream, start, end)
        self.names = names


class Variables(Stmt):
    """`qualifiers type a, b = 1;`. There may be no declarator, as after a struct.

    `precise a;` and `layout(buffer_reference) buffer B;` have their name as `type` and no declarator;
    `layout(local_size_x = 8) in;` and `spirv_execution_mode(...);` have no type.
    """

    def __init__(
        self,
        stream: Stream,
        start: i32,
        end: i32,
        qualifiers: list[Qualifier],
        type: Expr | None,
        declarators: list[Declarator],
    ) -> None:
        super().__init__(stream, start, end)
        self.qualifiers = qualifiers
        self.type = type
        self.declarators = declarators


class Precision(Stmt):
    """`precision highp float;`"""

    def __init__(self, stream: Stream, start: i32, end: i32, precision: Token, type: Expr) -> None:
        super().__init__(stream, start, end)
        self.precision = precision
        self.type = type


class InterfaceBlock(Stmt):
    def __init__(
        self,
        stream: Stream,
        start: i32,
        end: i32,
        qualifiers: list[Qualifier],
        name: Name,
        members: list[Variables],
        instance: Declarator | None,
    ) -> None:
        super().__init__(stream, start, end)
        self.qualifiers = qualifiers
        self.name = name
        self.members = members
        self.instance = instance


class Parameter(Range):
    def __init__(
        self,
        stream: Stream,
        start: i32,
        end: i32,
        qualifiers: list[Qualifier],
        type: Expr,
        declarator: Declarator | None,
    ) -> None:
        super().__init__(stream, start, end)
        self.qualifiers = qualifiers
        self.type = type
        self.declarator = declarator


class Function(Stmt):
    """A definition, or a prototype if there is no body. `f(void)` has one parameter, of type `void`."""

    def __init__(
        self,
        stream: Stream,
        start: i32,
        end: i32,
        qualifiers: list[Qualifier],
        result: Expr,
        name: Name,
        params: list[Parameter],
    ) -> None:
        super().__init__(stream, start, end)
        self.qualifiers = qualifiers
        self.result = result
        self.name = name
        self.params = params
        self.attributes: list[Qualifier] = []
        self.body: Block | None = None


class Block(Stmt):
    """Braces, or with no statements a lone `;`."""

    def __init__(self, stream: Stream, start: i32, end: i32, statements: list[Stmt]) -> None:
        super().__init__(stream, start, end)
        self.statements = statements


class ExprStmt(Stmt):
    def __init__(self, stream: Stream, start: i32, end: i32, expression: Expr) -> None:
        super().__init__(stream, start, end)
        self.expression = expression


class If(Stmt):
    def __init__(
        self, stream: Stream, start: i32, end: i32, condition: Expr, then: Stmt, otherwise: Stmt | None
    ) -> None:
        super().__init__(stream, start, end)
        self.condition = condition
        self.then = then
        self.otherwise = otherwise


class Loop(Stmt):
    """`for`, `while` or `do`, as `first_text` says. A condition may declare one variable."""

    def __init__(
        self,
        stream: Stream,
        start: i32,
        end: i32,
        initial: Stmt | None,
        condition: Expr | Variables | None,
        step: Expr | None,
        body: Stmt,
    ) -> None:
        super().__init__(stream, start, end)
        self.initial = initial
        self.condition = condition
        self.step = step
        self.body = body


class Switch(Stmt):
    def __init__(self, stream: Stream, start: i32, end: i32, selector: Expr, body: Block) -> None:
        super().__init__(stream, start, end)
        self.selector = selector
        self.body = body


class Case(Stmt):
    """A `case` label, or `default` if there is no value."""

    def __init__(self, stream: Stream, start: i32, end: i32, value: Expr | None) -> None:
        super().__init__(stream, start, end)
        self.value = value


class Jump(Stmt):
    """`break`, `continue`, `discard` or `return`, as `first_text` says."""

    def __init__(self, stream: Stream, start: i32, end: i32, value: Expr | None) -> None:
        super().__init__(stream, start, end)
        self.value = value


class Attributed(Stmt):
    """`[[unroll, dependency_length(2)]] statement`"""

    def __init__(self, stream: Stream, start: i32, end: i32, attributes: list[Qualifier], statement: Stmt) -> None:
        super().__init__(stream, start, end)
        self.attributes = attributes
        self.statement = statement


class Directive(Between):
    """An `#extension` (its name and behaviour) or a `#pragma` (its tokens), as `first.text` says."""

    def __init__(self, first: Token, last: Token, words: list[Token]) -> None:
        super().__init__(first, last)
        self.words = words


class Unit:
    """A translation unit. A directive stands before the declaration that follows or surrounds it."""

    def __init__(self, start: Span, version: int, es: bool, items: list[Stmt | Directive]) -> None:
        self.start = start  # where to report what concerns the whole file
        self.version = version
        self.es = es
        self.items = items
