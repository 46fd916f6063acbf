"""Ctrl-C raises `KeyboardInterrupt` at any moment, in the compiled build too."""

import signal
import subprocess
import sys

import pytest

import glslcoop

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
