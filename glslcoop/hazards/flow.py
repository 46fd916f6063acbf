"""From a function's typed tree to its graph."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.hazards.graph import (
    ATOMIC_COUNT,
    BUILTIN,
    DERIVED,
    ELECTED,
    ENTRY,
    FROM_HOST,
    KEYED,
    LOOP_CARRIED,
    NEVER,
    NO_VALUES,
    PART,
    REDUCED,
    REPLACED,
    STATIC,
    TEXEL,
    UNIFORM,
    UNKNOWN,
    BasicBlock,
    CallSite,
    Condition,
    Graph,
    Indexing,
    Output,
    Read,
    Use,
    Value,
)
from glslcoop.ir import layout, tree
from glslcoop.ir.folding import integer
from glslcoop.ir.tree import (
    BUFFER,
    INPUT,
    LOCAL,
    NONUNIFORM,
    PHYSICAL,
    PRIVATE,
    PUSH,
    TASK_PAYLOAD,
    WORKGROUP_MEMORY,
    Address,
    Break,
    Call,
    Conditional,
    Constant,
    Continue,
    Declare,
    Dereference,
    Element,
    Evaluate,
    Expr,
    Function,
    If,
    Intrinsic,
    Load,
    Loop,
    Operation,
    Place,
    Return,
    Sequence,
    Shared,
    Spill,
    Static,
    Stmt,
    Store,
    Switch,
    Terminate,
    Variable,
    Word,
    is_in_heap,
    root,
)
from glslcoop.ir.types import BOOL, HAS_SPECIALIZED_ARRAY, INT, UINT, VOID, Array, FamilyType, Opaque, Struct
from glslcoop.ir.walking import children
from glslcoop.spec import op
from glslcoop.spec.layout import STD430

# Memory that all invocations see. Outputs, payloads and the like are each one's own.
_COMMON: Final = (BUFFER, tree.UNIFORM, PUSH, WORKGROUP_MEMORY, PHYSICAL, tree.HANDLE, TASK_PAYLOAD)
_FETCHES: Final = (op.ImageFetch, op.ImageRead, op.ImageSampleImplicitLod, op.ImageSampleExplicitLod)
_DESCRIBED: Final = (BUFFER, tree.UNIFORM, tree.HANDLE)


def has_rules(node: Intrinsic) -> bool:
    return bool(node.effects.together or node.effects.accesses)


def _is_descriptor(place: Element) -> bool:
    """Vulkan lets each invocation choose its own acceleration structure, and its own entry of a heap."""
    type = place.type
    is_resource = (isinstance(type, Struct) and type.block) or (isinstance(type, Opaque) and type.role != "structure")
    return bool(is_resource) and place.storage in _DESCRIBED and not is_in_heap(place)


def _scaled(value: Value, factor: Value) -> Value:
    return Value(op.IMul, UINT, [value, factor])


def _both(guard: Value, condition: Value) -> Value:
    return NEVER if guard is NEVER else Value(op.LogicalAnd, BOOL, [guard, condition])


def _not(condition: Value) -> Value:
    return Value(op.LogicalNot, BOOL, [condition])


def _any(guards: list[Value]) -> Value:
    result = NEVER
    for guard in guards:
        if guard is not NEVER:
            result = guard if result is NEVER else Value(op.LogicalOr, BOOL, [result, guard])
    return result


def _carried_guard(head: BasicBlock, placeholder: Variable) -> Value:
    guard: Value = Read(head, placeholder)
    guard.kind, guard.type = LOOP_CARRIED, BOOL
    head.carried = [guard]
    return guard


class Flow:
    def __init__(self, graph: Graph, graphs: dict[Function, Graph]) -> None:
        self.graph = graph
        self.graphs = graphs
        self.block = self.graph.entry
        self.guard = Value(ENTRY, BOOL, NO_VALUES)
        self.written: set[Variable] = set()  # within the innermost statement that is open
        self.settled: dict[Expr, Value] = {}  # what appears again and stands for its first result
        self.integers: dict[int, Value] = {}
        self.breaks: list[tuple[Value, BasicBlock]] = []
        self.continues: list[tuple[Value, BasicBlock]] = []
        self.returns: list[tuple[Value, BasicBlock]] = []

    def build(self) -> None:
        graph, entry = self.graph, self.block
        for parameter in graph.function.parameters:
            if not parameter.variable.in_memory:
                self.settled[parameter.variable] = entry.read(parameter.variable)
        self.block = self.graph.new_block(entry)
        self.statements(graph.function.body or [])
        graph.at_end = self.guard
        self.leave(self.returns)
        graph.exit.written, graph.exit.edges = self.written, self.returns
        graph.is_built = True

    # Control flow

    def leave(self, edges: list[tuple[Value, BasicBlock]]) -> None:
        if self.guard is not NEVER:
            edges.append((self.guard, self.block))
        self.guard = NEVER

    def jump(self, edges: list[tuple[Value, BasicBlock]]) -> None:
        self.leave(edges)
        self.block = self.graph.new_block(self.block)

    def join(self, before: BasicBlock, edges: list[tuple[Value, BasicBlock]], guard: Value | None) -> None:
        """`guard` is given where it is known to be that of all the edges together."""
        self.block = self.graph.new_block(before, self.written)
        self.block.edges = edges
        self.guard = guard or _any([each for each, _ in edges])

    def open(self) -> set[Variable]:
        outer = self.written
        self.written = set()
        return outer

    def close(self, outer: set[Variable]) -> None:
        outer.update(self.written)
        self.written = outer

    def escapes(self) -> int:
        return len(self.breaks) + len(self.continues) + len(self.returns)

    def statements(self, body: list[Stmt]) -> None:
        for statement in body:
            if isinstance(statement, Declare):
                variable = statement.variable
                value = UNKNOWN if variable.initializer is None else self.value(variable.initializer)
                if variable.in_memory:
                    self.assign(variable, value)
                else:
                    self.settled[variable] = value
            elif isinstance(statement, Evaluate):
                self.value(statement.expression)
            elif isinstance(statement, If):
                self.choose(statement)
            elif isinstance(statement, Loop):
                self.repeat(statement)
            elif isinstance(statement, Switch):
                self.switch(statement)
            elif isinstance(statement, Return):
                if statement.value is not None:
                    self.assign(self.graph.result, self.value(statement.value))
                self.jump(self.returns)
            elif isinstance(statement, Terminate):
                self.jump(self.returns)
            elif isinstance(statement, (Break, Continue)):
                self.jump(self.breaks if isinstance(statement, Break) else self.continues)

    def choose(self, statement: If) -> None:
        before, guard, escapes, outer = self.block, self.guard, self.escapes(), self.open()
        edges: list[tuple[Value, BasicBlock]] = []
        for branch in statement.branches:
            condition = Condition(self.value(branch.condition), branch.span)
            tested, reaching = self.block, self.guard
            self.block, self.guard = self.graph.new_block(tested), _both(reaching, condition)
            self.statements(branch.body)
            self.leave(edges)
            self.block, self.guard = self.graph.new_block(tested), _both(reaching, _not(condition))
        self.statements(statement.otherwise)
        self.leave(edges)
        self.join(before, edges, guard if self.escapes() == escapes else None)
        self.close(outer)

    def repeat(self, loop: Loop) -> None:
        before, guard, outer = self.block, self.guard, self.open()
        breaks, continues, returns = self.breaks, self.continues, len(self.returns)
        self.breaks, self.continues = [], []
        head = self.block = self.graph.new_block(before, self.written)
        starting = head.guard = self.guard = _carried_guard(head, self.graph.result)
        self.statements(loop.prelude)
        if loop.tests_first:
            self.test(loop)
        entering = self.guard
        self.statements(loop.body)
        if self.continues:
            self.leave(self.continues)
            self.join(head, self.continues, None if self.breaks or len(self.returns) > returns else entering)
        if loop.step is not None:
            self.value(loop.step)
        if not loop.tests_first:
            self.test(loop)
        head.latch = self.block
        starting.operands = [guard, self.guard]
        self.breaks, self.continues = breaks, continues
        self.join(before, [], guard)  # with no edges, what the loop wrote is unknown
        if len(self.returns) > returns:
            # Whoever did not return on the trip that is looked at may do so on another, or come out here.
            staying = _both(_both(guard, _not(_any([each for each, _ in self.returns[returns:]]))), UNKNOWN)
            self.returns.append((staying, self.block))
            self.block, self.guard = self.graph.new_block(self.block), staying
        self.close(outer)

    def test(self, loop: Loop) -> None:
        if loop.condition is not None:
            condition = Condition(self.value(loop.condition), loop.span)
            self.guard = _both(self.guard, condition)

    def switch(self, statement: Switch) -> None:
        selector = Condition(self.value(statement.selector), statement.span)
        before, guard, breaks, outer = self.block, self.guard, self.breaks, self.open()
        self.breaks = []
        escapes = self.escapes()
        matches = [
            _any([Value(op.IEqual, BOOL, [selector, self.value(integer(selector.type, n))]) for n in case.values])
            for case in statement.cases
        ]
        unmatched = _not(_any(matches))
        self.guard = NEVER
        for index, case in enumerate(statement.cases):
            edges = [(_both(guard, _any([matches[index], unmatched if case.default else NEVER])), before)]
            self.leave(edges)
            self.join(before, edges, None)
            self.statements(case.body)
        self.leave(self.breaks)
        if not any(case.default for case in statement.cases):
            self.breaks.append((_both(guard, unmatched), before))
        self.join(before, self.breaks, guard if self.escapes() - len(self.breaks) == escapes else None)
        self.breaks = breaks
        self.close(outer)

    # Expressions

    def value(self, expr: Expr) -> Value:
        self.graph.size += 1
        if isinstance(expr, Load):
            return self.load(expr.place, expr)
        if isinstance(expr, Operation):
            operands: list[Value] = []
            for operand in expr.operands:
                operands.append(self.value(operand))  # a comprehension would cost a stack frame
            return Value(PART if expr.opcode == op.CompositeExtract else expr.opcode, expr.type, operands)
        if isinstance(expr, Static):
            return self.static(expr)
        if isinstance(expr, Store):
            self.locate(expr.place)
            value = self.value(expr.value)
            self.store(expr.place, value)
            return value
        if isinstance(expr, Shared):
            return self.once(expr.value)
        if isinstance(expr, Sequence):
            value = UNKNOWN
            for step in expr.steps:
                value = self.value(step)
            return value
        if isinstance(expr, Word):
            return self.number(expr.word)
        if isinstance(expr, Conditional):
            return self.conditional(expr)
        if isinstance(expr, Call):
            return self.call(expr)
        if isinstance(expr, Intrinsic):
            return self.intrinsic(expr)
        if isinstance(expr, Address):
            self.locate(expr.place)
        else:
            for child in children(expr):
                self.value(child)
        return UNKNOWN

    def static(self, expr: Static) -> Value:
        """Equal integers share a value, which is then evaluated once."""
        if not isinstance(expr, Constant) or expr.type is not UINT and expr.type is not INT:
            return Value(STATIC, expr.type, NO_VALUES, expr)
        key = (expr.integer << 1) + int(expr.type is UINT)
        value = self.integers.get(key)
        if value is None:
            value = self.integers[key] = Value(STATIC, expr.type, NO_VALUES, expr)
        return value

    def number(self, value: int) -> Value:
        return self.static(integer(UINT, value))

    def once(self, expr: Expr) -> Value:
        value = self.settled.get(expr)
        if value is None:
            value = self.settled[expr] = self.value(expr)
        return value

    def conditional(self, expr: Conditional) -> Value:
        condition = Condition(self.value(expr.condition), expr.span)
        before, guard, outer = self.block, self.guard, self.open()
        edges: list[tuple[Value, BasicBlock]] = []
        self.block, self.guard = self.graph.new_block(before), _both(guard, condition)
        then = self.value(expr.then)
        self.leave(edges)
        self.block, self.guard = self.graph.new_block(before), _both(guard, _not(condition))
        otherwise = self.value(expr.otherwise)
        self.leave(edges)
        self.join(before, edges, guard)
        self.close(outer)
        return Value(op.Select, expr.type, [condition.operands[0], then, otherwise])

    def call(self, expr: Call) -> Value:
        callee = self.graphs[expr.function]
        arguments: dict[Variable, Value] = {}
        outputs: list[tuple[Place, Variable]] = []
        for position, parameter in enumerate(expr.function.parameters):
            argument = expr.arguments[position]
            arguments[parameter.variable] = self.value(argument)
            while isinstance(argument, Sequence):
                argument = argument.steps[-1]
            if parameter.variable.access & NONUNIFORM and isinstance(argument, (Load, Address)):
                if isinstance(argument.place, Element):  # the callee marks it
                    self.graph.indexings.pop(argument.place, None)
            if isinstance(argument, Address) and parameter.writes:
                outputs.append((argument.place, parameter.variable))
                if parameter.reads:
                    arguments[parameter.variable] = self.load(argument.place, None)
        site = CallSite(expr, callee, self.guard, self.block, arguments)
        self.block = self.graph.new_block(self.block)
        for variable in callee.globals:
            self.assign(variable, Output(site, variable))
        for place, variable in outputs:
            self.store(place, Output(site, variable))
        if callee.matters:
            self.graph.calls.append(site)
        return Output(site, callee.result)

    def intrinsic(self, node: Intrinsic) -> Value:
        operands: list[Value] = []
        for operand in node.operands:
            operands.append(self.once(operand))
            if isinstance(operand, Address):
                self.store(operand.place, UNKNOWN)
        if has_rules(node):
            self.use(node)
        if node.effects.terminates:
            self.jump(self.returns)
        elif has_rules(node):
            return UNKNOWN
        elif isinstance(node.type, FamilyType) and not node.type.family.shape:  # a tensor layout or view
            return Value(KEYED, node.type, operands)
        elif self.graph.follows_texels and node.opcode in _FETCHES:
            return Value(TEXEL, node.type, operands[1:2], node)
        elif node.effects.result == "elected":
            return Value(ELECTED, BOOL, NO_VALUES, node)
        elif node.effects.result == "alike":
            return Value(REDUCED, node.type, NO_VALUES, node)
        elif node.opcode == op.AtomicIAdd:
            step = node.operands[-1]
            if isinstance(step, Constant) and step.integer:
                return Value(ATOMIC_COUNT, node.type, NO_VALUES, node)
        elif node.opcode == op.ArrayLength:
            return Value(FROM_HOST, node.type, NO_VALUES, node)
        elif node.opcode == op.CooperativeMatrixLengthKHR or node.opcode == op.CooperativeMatrixLengthNV:
            return UNIFORM
        return UNKNOWN

    def use(self, node: Intrinsic) -> None:
        use = Use(node, self.guard)
        self.graph.uses.append(use)
        if not node.effects.accesses:
            return
        for name, (argument, _) in node.arguments.items():
            if not isinstance(argument, Place):
                use.arguments[name] = self.once(argument)
            elif any(access.array == name for access in node.effects.accesses):
                use.arguments[name] = Value(KEYED, VOID, self.coordinates(argument))
                use.starts[name] = self.start(argument)

    # Places

    def locate(self, place: Place) -> None:
        """Evaluates what decides which memory `place` is, unless that has been done."""
        if isinstance(place, Element):
            self.locate(place.base)
            if not isinstance(place.index, Static):
                self.once(place.index)
            if self.graph.function.indexes_descriptors and _is_descriptor(place):
                self.choose_descriptor(place)
        elif isinstance(place, Dereference):
            self.once(place.reference)
        elif isinstance(place, Spill):
            self.once(place.value)

    def choose_descriptor(self, place: Element) -> None:
        if place.span is not None and not place.access & NONUNIFORM and place not in self.graph.indexings:
            self.graph.indexings[place] = Indexing(place.span, self.once(place.index), self.guard)

    def coordinates(self, place: Place) -> list[Value]:
        found = []
        while isinstance(place, Element):
            if not isinstance(place.index, Static):
                found.append(self.once(place.index))
            place = place.base
        if isinstance(place, Dereference):
            found.append(self.once(place.reference))
        return found

    def start(self, place: Place) -> Value:
        """The address of `place`, if buffers and shared variables start at 0."""
        if isinstance(place, Dereference):
            return _scaled(UNKNOWN, self.number(place.alignment))
        if not isinstance(place, Element):
            return self.number(0)
        base, index = place.base, place.index
        if isinstance(place.type, Struct) and place.type.block:
            return self.number(0)
        if isinstance(base.type, Struct) and place.layout and isinstance(index, Constant):
            offset = self.number(layout.placement(base.type, base.layout)[0][index.integer])
        elif isinstance(base.type, Array) and (place.layout or not place.type.contents & HAS_SPECIALIZED_ARRAY):
            offset = _scaled(self.once(index), self.number(layout.stride(base.type, place.layout or STD430)))
        else:
            return UNKNOWN
        return Value(op.IAdd, UINT, [self.start(base), offset])

    def load(self, place: Place, origin: Load | None) -> Value:
        if isinstance(place, Variable):
            if not place.in_memory:
                return self.settled.get(place, UNKNOWN)
            if place.storage == INPUT:
                return Value(BUILTIN, place.type, NO_VALUES, origin)
            if place.storage == PRIVATE and place in self.graph.ignored:
                return UNKNOWN
            if place.storage == LOCAL or place.storage == PRIVATE:
                return self.block.read(place)
            return UNIFORM if place.storage in _COMMON else UNKNOWN
        if isinstance(place, Spill):
            return self.once(place.value)
        self.locate(place)
        storage = place.storage
        if isinstance(place, Element) and (storage == LOCAL or storage == PRIVATE or storage == INPUT):
            return Value(PART, place.type, [self.load(place.base, origin), self.once(place.index)])
        if storage not in _COMMON:
            return UNKNOWN
        coordinates = self.coordinates(place)
        is_shared = storage == WORKGROUP_MEMORY or storage == TASK_PAYLOAD
        if not coordinates:
            return UNIFORM if is_shared or origin is None else Value(FROM_HOST, place.type, NO_VALUES, origin)
        # The elements of a shared array are often alike on purpose, as after a reduction.
        return Value(DERIVED if is_shared or storage == PUSH else KEYED, place.type, coordinates, origin)

    def store(self, place: Place, value: Value) -> None:
        variable = root(place)
        if isinstance(variable, Variable) and (variable.storage == LOCAL or variable.storage == PRIVATE):
            while isinstance(place, Element):
                whole = self.load(place.base, None)
                value = Value(REPLACED, place.base.type, [whole, self.once(place.index), value])
                place = place.base
            self.assign(variable, value)

    def assign(self, variable: Variable, value: Value) -> None:
        self.block.values[variable] = value
        self.written.add(variable)
