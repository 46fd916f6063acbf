"""Records the shape of a syntax tree."""

from __future__ import annotations

from glslcoop.base.recorder import Recorder
from glslcoop.base.source import Span
from glslcoop.syntax import kinds, nodes


def record_structure(unit: nodes.Unit, recorder: Recorder) -> None:
    for item in unit.items:
        recorder.items.append(item)
        if isinstance(item, nodes.Function) and item.body is not None:
            _record_scopes(item.body, recorder.scopes)


def _record_scopes(body: nodes.Block, scopes: list[Span]) -> None:
    waiting = body.statements[::-1]
    while waiting:
        node = waiting.pop()
        if isinstance(node, nodes.Loop) or node.first.kind == kinds.LEFT_BRACE:
            scopes.append(node)
        waiting += _parts(node)[::-1]


def _parts(node: nodes.Stmt) -> list[nodes.Stmt]:
    if isinstance(node, nodes.Block):
        return node.statements
    if isinstance(node, nodes.If):
        return [node.then] if node.otherwise is None else [node.then, node.otherwise]
    if isinstance(node, nodes.Loop):
        return [node.body]
    if isinstance(node, nodes.Switch):
        return [node.body]
    if isinstance(node, nodes.Attributed):
        return [node.statement]
    return []
