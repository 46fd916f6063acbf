"""The rules for modules that say `# acyclic`, whose objects the compiled build hides from the garbage collector."""

import ast
import gc
import importlib
import threading
from pathlib import Path

import pytest

import glslcoop
from glslcoop.base.memo import MEMO
from glslcoop.driver.settings import stage_of
from glslcoop.ir import tree
from support.paths import TESTS

PACKAGE = Path(glslcoop.__file__).parent
SOURCES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): text
    for path in PACKAGE.rglob("*.py")
    if "\n# acyclic\n" in (text := path.read_text("utf-8"))
}
CLASSES = {
    member
    for name in SOURCES
    for member in vars(importlib.import_module(name)).values()
    if isinstance(member, type) and member.__module__ == name
}
SHADERS = sorted(path for path in (TESTS / "shaders").rglob("*") if stage_of(path.name))


def test_their_classes_come_only_from_each_other():
    assert tree.Load in CLASSES
    assert {base for each in CLASSES for base in each.__mro__} - CLASSES == {object}


def test_they_have_no_closures():
    """mypyc makes a cycle of each."""
    for name, text in SOURCES.items():
        for function in ast.walk(ast.parse(text)):
            if isinstance(function, ast.FunctionDef):
                inner = [node for node in ast.walk(function) if isinstance(node, ast.Lambda | ast.FunctionDef)]
                assert inner == [function], name


def postorder(start, edges, seen):
    order, stack = [], [] if start in seen else [(start, iter(edges[start]))]
    seen.add(start)
    while stack:
        target = next((each for each in stack[-1][1] if each not in seen), None)
        if target is None:
            order.append(stack.pop()[0])
        else:
            seen.add(target)
            stack.append((target, iter(edges[target])))
    return order


def types_on_cycles(objects):
    """By Kosaraju's algorithm."""
    types = {id(each): type(each) for each in objects}
    forward = {id(each): types.keys() & map(id, gc.get_referents(each)) for each in objects}
    backward = {key: [] for key in types}
    for key, targets in forward.items():
        for target in targets:
            backward[target].append(key)
    seen, assigned = set(), set()
    order = [key for start in types for key in postorder(start, forward, seen)]
    components = [postorder(start, backward, assigned) for start in reversed(order)]
    return {types[key] for keys in components for key in keys if len(keys) > 1 or key in forward[key]}


@pytest.mark.skipif(not tree.__file__.endswith(".py"), reason="the collector sees them only in the pure build")
@pytest.mark.parametrize("options", [{}, {"debug_info": True}, {"lower": ["matrices", "vectors"]}], ids=str)
def test_none_of_their_objects_is_on_a_cycle(options):
    gc.collect()
    gc.freeze()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        for path in SHADERS:
            for _ in range(2):  # the second goes through reuse
                glslcoop.check(path, **options)
            MEMO.clear()
            gc.collect()
            assert not types_on_cycles(gc.garbage) & CLASSES, path
            gc.garbage.clear()
            gc.freeze()
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
        gc.unfreeze()


def test_a_long_chain_is_freed_without_recursion():
    """In a thread with a small stack, which a recursion would overflow."""
    source = f"#version 450\nvoid main() {{ int a = 0; a = a{' + a' * 30_000}; }}"
    modules = []
    before = threading.stack_size(256 << 10)
    try:
        thread = threading.Thread(target=lambda: modules.append(glslcoop.compile(source, hazards=False).spirv))
        thread.start()
    finally:
        threading.stack_size(before)
    thread.join()
    assert len(modules[0]) > 30_000
