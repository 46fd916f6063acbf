"""Copying the typed tree with some of its types and expressions replaced. The original is never changed."""

from __future__ import annotations

from glslcoop.base.hints import TYPE_CHECKING, Callable, Final
from glslcoop.base.source import Span
from glslcoop.ir import tree
from glslcoop.ir.tree import Expr, Function, Program, Spec, Static, Stmt, Variable
from glslcoop.ir.types import (
    HAS_FAMILY,
    HAS_LONG_VECTOR,
    Array,
    BufferType,
    Member,
    Reference,
    Struct,
    Type,
    is_numeric,
)

if TYPE_CHECKING:
    from typing import Any

# The checker's index of a function's tangled operations. It is not evaluated, so a copy starts without it.
_NOTES: Final = [(Function, "tangled")]
_FAMILIES: Final = HAS_FAMILY | HAS_LONG_VECTOR
_PLAIN: Final = (int, str, float, Span)


class Rewriter:
    """Makes the copy. `replace` and `retype` are asked about each original, and answer None to have it copied.

    A node that appears twice is rewritten once, so what the original shares, the copy shares. Every field of a node is
    carried over and rewritten by what it holds, so a new field needs no code here. A new class needs a blank, below.
    """

    def __init__(self, span: Span, replace: Callable[[Expr], Expr | None], retype: Callable[[Type], Type | None]):
        self.span = span  # of the statement or declaration that is being rewritten
        self.replace = replace
        self.retype = retype
        self.exprs: dict[Expr, Expr] = {}
        self.types: dict[Type, Type] = {}
        self.functions: dict[Function, Function] = {}
        # Calls and references can form chains of any length, so what they lead to is rewritten later, in a loop.
        self.unfilled: list[tuple[object, object]] = []

    def program(self, old: Program) -> Program:
        new = Program(old.workgroup_span)
        self._fill(new, old)
        self.finish()
        return new

    def finish(self) -> None:
        """Completes the functions and references that have been asked for so far."""
        while self.unfilled:
            new, old = self.unfilled.pop()
            self._fill(new, old)

    def function(self, old: Function) -> Function:
        """It has its signature at once, and its body after `finish`."""
        if old not in self.functions:
            span, self.span = self.span, old.span
            new = Function(old.name, self.type(old.result), self._rewritten(old.parameters), old.span)
            self.span = span
            self.functions[old] = new
            self.unfilled.append((new, old))
        return self.functions[old]

    def expr(self, old: Expr) -> Expr:
        new = self.exprs.get(old)
        if new is None:
            if isinstance(old, Spec):
                self._rewrite_operands(old)
            new = self.replace(old) or self.copy(old)
            # A constant may appear anywhere, so code that stands for it is made anew for each appearance.
            if isinstance(new, Static) or not isinstance(old, Static):
                self.exprs[old] = new
        return new

    def copy(self, old: Expr) -> Expr:
        """`old` with its parts rewritten, whatever `replace` would say of it. A constant may stay the same object."""
        if isinstance(old, Static) and self._stays(old):
            return old
        new: Expr = _BLANKS[type(old)](old)
        if isinstance(old, Variable):
            self.exprs[old] = new
        self._fill(new, old)
        return new

    def type(self, old: Type) -> Type:
        if old.lanes != 0:
            return old
        if old not in self.types:
            self.types[old] = self.retype(old) or self.copy_type(old)
        return self.types[old]

    def _stays(self, old: Static) -> bool:
        parts: list[Expr] = [] if is_numeric(old.type) else [*old.items]
        if isinstance(old, Spec):
            parts = old.operands
        return self.type(old.type) is old.type and all(self.expr(part) is part for part in parts)

    def _rewrite_operands(self, last: Spec) -> None:
        for spec in tree.operands_first(last, self.exprs)[:-1]:
            if not spec.type.contents & _FAMILIES:
                self.expr(spec)

    def copy_type(self, old: Type, always: bool = False) -> Type:
        """`old` with its parts rewritten. Where none changes, an array stays the same object, and so may a struct."""
        if isinstance(old, Reference):
            reference = Reference(old.name)
            self.unfilled.append((reference, old))
            return reference
        new: Type
        if isinstance(old, Array):
            parts = [self.type(old.element)]
            if parts[0] is old.element and (old.size is None or self.expr(old.size) is old.size):
                return old
            new = Array(parts[0], None, "", 0)
        elif isinstance(old, Struct):
            parts = [self.type(member.type) for member in old.members]
            if not always and parts == [member.type for member in old.members]:
                return old
            new = BufferType(old.name, [], old.storage) if isinstance(old, BufferType) else Struct(old.name, [])
        else:
            return old
        self.types[old] = new
        self._fill(new, old)
        new.contents &= ~_FAMILIES
        for part in parts:
            new.contents |= part.contents
        return new

    def _fill(self, new: object, old: object) -> None:
        outer = self.span
        if isinstance(old, (Stmt, tree.Branch, Variable)):
            self.span = old.span
        fields: Any = old.__getstate__()
        for name, value in fields.items():
            if not hasattr(new, name):  # it belongs to a subclass that only the checker knows
                continue
            if value is None or isinstance(value, _PLAIN):
                setattr(new, name, value)
            elif (type(old), name) not in _NOTES:
                setattr(new, name, self._rewritten(value))
        self.span = outer

    def _rewritten(self, value: Any) -> Any:
        if isinstance(value, Expr):
            return self.expr(value)
        if isinstance(value, Type):
            return self.type(value)
        if isinstance(value, list):
            return [self._rewritten(item) for item in value]
        if isinstance(value, tuple):
            return tuple([self._rewritten(item) for item in value])
        if isinstance(value, dict):
            return {self._rewritten(key): self._rewritten(item) for key, item in value.items()}
        if isinstance(value, Function):
            return self.function(value)
        kind = tree.Parameter if isinstance(value, tree.Parameter) else type(value)  # the checker has its own kinds
        if kind not in _BLANKS:
            return value
        new = _BLANKS[kind](value)
        self._fill(new, value)
        return new


# For each class, a way to make another of it from one. Its fields are then set one by one.
_BLANKS: Final[dict[object, Callable[[Any], Any]]] = {
    Expr: lambda old: Expr(old.type),
    tree.Constant: lambda old: tree.Constant(old.type, 0, 0.0, []),
    Spec: lambda old: Spec(old, old.opcode, []),
    tree.Null: lambda old: tree.Null(old.type),
    Variable: lambda old: Variable(old.name, old.type, old.storage, old.access, old.span),
    tree.Interface: lambda old: tree.Interface(),
    tree.Element: lambda old: tree.Element(old.type, old.base, old.index),
    tree.Dereference: lambda old: tree.Dereference(old.type, old.reference, old.access, old.alignment),
    tree.Spill: lambda old: tree.Spill(old.value),
    tree.Swizzle: lambda old: tree.Swizzle(old.type, old.base, []),
    tree.Load: lambda old: tree.Load(old.place, old.span),
    tree.Store: lambda old: tree.Store(old.place, old.value),
    tree.Operation: lambda old: tree.Operation(old.type, old.opcode, []),
    tree.Intrinsic: lambda old: tree.Intrinsic(old.type, old.opcode, [], old.span),
    tree.Shared: lambda old: tree.Shared(old.value),
    tree.Sequence: lambda old: tree.Sequence(old.steps),
    tree.Conditional: lambda old: tree.Conditional(old.condition, old.then, old.otherwise, old.span),
    tree.Call: lambda old: tree.Call(old.function, [], old.span),
    tree.Address: lambda old: tree.Address(old.place),
    tree.Word: lambda old: tree.Word(old.word),
    tree.Text: lambda old: tree.Text(old.text),
    tree.TypeOperand: lambda old: tree.TypeOperand(old.operand),
    tree.Callback: lambda old: tree.Callback(old.function),
    tree.MemoryOperands: lambda old: tree.MemoryOperands(old.place, old.writes),
    tree.ImageOperands: lambda old: tree.ImageOperands(old.mask, [], None, old.writes),
    tree.Scope: lambda old: tree.Scope(old.scope),
    tree.VolatileSemantics: lambda old: tree.VolatileSemantics(old.semantics),
    tree.Raw: lambda old: tree.Raw(),
    tree.Evaluate: lambda old: tree.Evaluate(old.span, old.expression),
    tree.Declare: lambda old: tree.Declare(old.span, old.variable),
    tree.Branch: lambda old: tree.Branch(old.span, old.condition, [], old.control),
    tree.If: lambda old: tree.If(old.span, [], []),
    tree.Loop: lambda old: tree.Loop(old.span, old.tests_first, []),
    tree.Case: lambda old: tree.Case(),
    tree.Switch: lambda old: tree.Switch(old.span, old.selector, [], old.control),
    tree.Break: lambda old: tree.Break(old.span),
    tree.Continue: lambda old: tree.Continue(old.span),
    tree.Return: lambda old: tree.Return(old.span, None),
    tree.Terminate: lambda old: tree.Terminate(old.span, old.opcode),
    tree.Parameter: lambda old: tree.Parameter(old.variable, old.reads, old.writes),
    Member: lambda old: Member(old.name, old.type, old.span),
}
