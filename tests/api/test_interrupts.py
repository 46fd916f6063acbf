"""Ctrl-C raises `KeyboardInterrupt` at any moment, in the compiled build too."""

import signal
import subprocess
import sys

import pytest

import glslcoop
from support.paths import TESTS

INTERRUPTED_OFTEN = r"""
import glslcoop, signal, threading, time
threading.Thread(target=time.sleep, args=[60], daemon=True).start()
source = "#version 460\n" + "#if 2000000011 * 2000000033\n#endif\n" * 50 + "void main() { uint h = 1u;"
source += "h = h * 2654435761u + 4000000007u * 3000000019u;\n" * 100 + "if (h > 7u) barrier(); }"
expected = glslcoop.compile(source).spirv
signal.signal(signal.SIGALRM, signal.default_int_handler)
for attempt in range(1, 41):
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.00005 * attempt)
        glslcoop.compile(source)
        time.sleep(5)
    except KeyboardInterrupt:
        print(signal.getsignal(signal.SIGINT) is signal.default_int_handler)
assert glslcoop.compile(source).spirv == expected
"""
# Loads the package from its source, with each `*` watched.
LARGE_PRODUCTS = r"""
import ast, importlib.machinery as machinery, importlib.util, pathlib, sys
def watched(a, b, place):
    if type(a) is type(b) is int and a and b and max(abs(a), abs(b)) >> 30:
        print(place)
    return a * b
class Watch(ast.NodeTransformer):
    def visit_BinOp(self, node):
        self.generic_visit(node)
        arguments = [node.left, node.right, ast.Constant(f"{self.path}:{node.lineno}")]
        return ast.Call(ast.Name("watched", ast.Load()), arguments, []) if isinstance(node.op, ast.Mult) else node
class Loader(machinery.SourceFileLoader):
    def exec_module(self, module):
        module.watched, Watch.path = watched, self.path
        tree = ast.fix_missing_locations(Watch().visit(ast.parse(self.get_source(self.name))))
        exec(compile(tree, self.path, "exec"), vars(module))
home = importlib.util.find_spec("glslcoop").submodule_search_locations[0]
for folder in pathlib.Path(home).glob("**/"):
    sys.path_importer_cache[str(folder)] = machinery.FileFinder(str(folder), (Loader, [".py"]))
import glslcoop
for path in pathlib.Path(sys.argv[1]).glob("*/*.comp"):
    glslcoop.check(path)
"""


def test_only_one_function_multiplies_large_integers():
    command = [sys.executable, "-c", LARGE_PRODUCTS, TESTS / "shaders"]
    places = set(subprocess.check_output(command, text=True).splitlines())
    assert places and [place for place in places if "numbers.py" not in place] == []


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer that sends a signal")
def test_an_interrupt_never_aborts():
    done = subprocess.run([sys.executable, "-c", INTERRUPTED_OFTEN], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "True\n" * 40), done.stderr


def test_an_includer_can_be_interrupted():
    def includer(name, parent):
        signal.raise_signal(signal.SIGINT)
        pytest.fail("the includer went on")

    with pytest.raises(KeyboardInterrupt):
        glslcoop.compile('#version 450\n#include "slow"\n', includer=includer)
