"""The LR parser: from tokens to the syntax tree."""

from __future__ import annotations

from librt.strings import read_i16_be, read_i64_le

from glslcoop.base.hints import i32, i64
from glslcoop.base.limits import MAX_NESTING
from glslcoop.diagnostics.reporter import Reporter
from glslcoop.syntax import nodes, tables
from glslcoop.syntax.actions import Slot, build
from glslcoop.syntax.automaton import MOVES, ROW_BYTES, RULES, Rule
from glslcoop.syntax.preprocessed import Preprocessed
from glslcoop.syntax.tokens import KIND, SIZE, Stream


def parse(preprocessed: Preprocessed, reporter: Reporter) -> nodes.Unit:
    """Syntax errors are reported and repaired, so there is a tree unless `Abort` is raised."""
    items = _run(preprocessed.stream, preprocessed.directives, preprocessed.positions, reporter)
    if items is None:
        from glslcoop.syntax.recovery.search import repair

        repair(preprocessed, reporter)
        items = _run(preprocessed.stream, preprocessed.directives, preprocessed.positions, reporter)
        assert items is not None
    return nodes.Unit(preprocessed.start, preprocessed.version, preprocessed.es, items)


def _run(
    stream: Stream, waiting: list[nodes.Directive], positions: list[int], reporter: Reporter
) -> list[nodes.Stmt | nodes.Directive] | None:
    """Each of the `waiting` directives goes before the item that reaches past its position."""
    moves, rules, tokens = MOVES, RULES, stream.data  # read in place, since a call for each would add a third
    items: list[nodes.Stmt | nodes.Directive] = []
    directives = 0  # how many are among the items
    position: i32 = 0
    kind = stream.kind_at(0)
    top: i64 = 0
    state: i64 = 0
    slot = Slot()  # `stack[top]`
    stack = [slot]
    while True:
        move = i64(read_i16_be(moves, state * ROW_BYTES + 2 * kind))
        if move <= tables.ACCEPT:
            if move == tables.ACCEPT:
                items += waiting[directives:]
                return items
            if move == 0:
                return None
            top += 1
            if top >= len(stack):
                stack.append(Slot())
            slot = stack[top]
            slot.state = state
            slot.first = position
            slot.height = 0
            state = move
            position += 1
            kind = read_i64_le(tokens, i64(position) * SIZE) & KIND
            continue
        rule = rules[move - tables.ACCEPT]
        if rule.length != 1:
            top -= rule.length - 1
            if top >= len(stack):
                stack.append(Slot())
            slot = stack[top]
            if rule.length == 0:
                slot.state = state
            slot.height = _height(rule, stack, top)
            if slot.height > MAX_NESTING:
                message = f"expressions and statements are nested more than {MAX_NESTING} deep"
                raise reporter.fatal(stream.token_at(slot.first), "limit", message)
        if rule.action == tables.ITEM:
            while directives < len(positions) and positions[directives] < position:
                items.append(waiting[directives])
                directives += 1
            item: nodes.Stmt = stack[top + 1].value
            if isinstance(item, nodes.Block) and item.statements:
                items += item.statements
            else:
                items.append(item)
        elif rule.action != tables.FIRST:
            slot.value = build(rule.action, stack, top, rule.length, position - 1, stream)
        state = i64(read_i16_be(moves, slot.state * ROW_BYTES + 2 * rule.head))


def _height(rule: Rule, stack: list[Slot], at: i64) -> i64:
    """How deep a pass must recurse to walk the rule's node, given that it walks chains in loops."""
    chained: i64 = -1
    if rule.action == tables.BINARY and isinstance(stack[at].value, nodes.Binary):
        chained = at
    elif rule.action == tables.IF and rule.length == 7 and isinstance(stack[at + 6].value, nodes.If):
        chained = at + 6
    height: i64 = 0
    index, end = at, at + rule.length
    while index < end:
        below = stack[index].height
        if index != chained:
            below += rule.nests
        if below > height:  # `max` and `range` would make objects of machine integers
            height = below
        index += 1
    return height
