"""The rewriter of the typed tree."""

import pytest

from glslcoop.arguments.options import make_options
from glslcoop.builtins.registry import EXTENSION_NAMES
from glslcoop.checker.unit import check_unit
from glslcoop.diagnostics.reporter import Abort, Reporter
from glslcoop.emitter.program import emit
from glslcoop.ir import rewriting, tree
from glslcoop.ir.folding import integer
from glslcoop.ir.rewriting import Rewriter
from glslcoop.ir.types import UINT
from glslcoop.ir.walking import expressions_within
from glslcoop.syntax.files import FileCache, source_file
from glslcoop.syntax.parser import parse
from glslcoop.syntax.preprocessor import preprocess
from support.paths import TESTS


def checked(name, text):
    """The tree and a way to emit trees, or None for a shader with errors."""
    options, reporter = make_options(name, {"debug": True}), Reporter()
    try:
        source = preprocess(source_file(name, text), options, EXTENSION_NAMES, FileCache(), reporter)
        program = check_unit(parse(source, reporter), options, reporter)
    except Abort:
        return None
    return None if reporter.errors else (program, lambda each: emit(each, options, reporter))


def rewritten(program, replace=lambda expr: None):
    return Rewriter(program.main.span, replace, lambda type: None).program(program)


@pytest.mark.parametrize("folder", ["semantics", "kernels", "shaders"])
def test_a_plain_copy_gives_the_same_module_and_shares_no_code(folder):
    paths = [path for path in sorted((TESTS / folder).rglob("*.*")) if path.stat().st_size < 5000]
    valid = [(path, found) for path in paths if (found := checked(str(path), path.read_bytes()))]
    assert valid
    for path, (program, module) in valid:
        copy = rewritten(program)
        assert module(copy) == module(program), path
        common = set(expressions_within(copy.main.body)) & set(expressions_within(program.main.body))
        assert all(isinstance(expr, tree.Static) for expr in common), path


def test_every_class_of_the_tree_can_be_copied():
    classes = {each for each in vars(tree).values() if isinstance(each, type) and each.__module__ == tree.__name__}
    abstract = {tree.Static, tree.Place, tree.Stmt}
    assert classes - abstract - {tree.Function, tree.Program} <= set(rewriting._BLANKS)


def test_a_replacement_changes_the_copy_alone():
    source = (
        "#version 450\nlayout(binding = 0) buffer B { uint x; };\nuint f() { return %du; }\nvoid main() { x = f(); }"
    )
    program, module = checked("a.comp", source % 7)
    before = module(program)
    copy = rewritten(program, lambda e: integer(UINT, 9) if isinstance(e, tree.Constant) and e.integer == 7 else None)
    assert copy.functions[0].body[0].value.integer == 9
    assert module(copy) != before
    assert module(program) == before


def test_long_chains_of_calls_and_constants_need_no_recursion():
    lines = ["#version 450", "layout(constant_id = 0) const uint c0 = 1;", "uint f0() { return 0u; }"]
    lines += [f"const uint c{i + 1} = c{i} + 1u; uint f{i + 1}() {{ return f{i}(); }}" for i in range(1200)]
    lines += ["layout(binding = 0) buffer B { uint x; };", "void main() { x = c1200 + f1200(); }"]
    program, module = checked("a.comp", "\n".join(lines))
    assert module(rewritten(program)) == module(program)
