"""Building and validating modules for `differential.py`: ours, and glslang's."""

from __future__ import annotations

import ctypes
import re
import subprocess
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

from libshaderc import KINDS, VULKAN, Shaderc

import glslcoop
from glslcoop.arguments.keywords import CompileOptions

# For the first, glslang can copy arrays of bools wrongly; for the second, it can specialize what that does not allow.
PEER_TARGETS = ("vulkan1.3", "vulkan1.1")
# These change no result, and under the Vulkan memory model glslang can leave out an operand that they call for.
# It also makes an invalid module of a `precise` global that has an initializer.
QUALIFIERS = r"(?m)\b(\w*coherent|volatile|nonprivate) |^precise "
Peer = Callable[[str, str, str], bytes]  # from the source, the target and the suffix of the stage
STAGES = {"comp": "compute", "vert": "vertex", "frag": "fragment"}


class Fault(Exception):
    """Its arguments are the kind of fault and the details."""


def validate(spirv: bytes, target_env: str, whose: str) -> None:
    command = ["spirv-val", "--target-env", target_env, "--scalar-block-layout", "-"]
    done = subprocess.run(command, input=spirv, capture_output=True)
    if done.returncode:
        raise Fault(f"{whose} module is invalid", done.stderr.decode().strip())


def build_ours(source: str, options: CompileOptions, suffix: str = "comp") -> bytes:
    try:
        spirv = glslcoop.compile(source, filename=f"random.{suffix}", **options).spirv
    except glslcoop.CompileError as error:
        raise Fault("we refuse it", error.diagnostics[0].message) from None
    validate(spirv, options["target_env"], "our")
    return spirv


def build_peer(source: str, peer: Peer, suffix: str = "comp", targets: tuple[str, ...] = PEER_TARGETS) -> bytes:
    spirv = peer(re.sub(QUALIFIERS, "", source), targets[0], suffix)
    try:
        validate(spirv, targets[0], "glslang's")
    except Fault:
        if len(targets) == 1:
            raise
        return build_peer(source, peer, suffix, targets[1:])
    return spirv


def build_with_glslang(source: str, target_env: str, suffix: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "x.spv")
        command = ["glslang", "--target-env", target_env, "-o", str(output), "--stdin", "-S", suffix]
        done = subprocess.run(command, input=source, capture_output=True, text=True)
        if done.returncode:
            raise Fault("glslang refuses it", done.stdout.removeprefix("stdin\n").partition("\n")[0])
        return output.read_bytes()


@cache
def _shaderc(path: Path) -> Shaderc:
    return Shaderc(path)


def build_with_shaderc(path: Path, source: str, target_env: str, suffix: str) -> bytes:
    """The same compiler, without the start-up that would take half of the whole time."""
    shaderc, text = _shaderc(path), source.encode()
    call, size = shaderc.call, ctypes.c_size_t(len(text))
    settings = call("compile_options_initialize")
    call("compile_options_set_target_env", settings, VULKAN, 1 << 22 | int(target_env[-1]) << 12)
    result = call("compile_into_spv", shaderc.compiler, text, size, KINDS[STAGES[suffix]], b"x", b"main", settings)
    spirv = ctypes.string_at(call("result_get_bytes", result), call("result_get_length", result).value or 0)
    messages = ctypes.string_at(call("result_get_error_message", result)).decode()
    call("result_release", result)
    call("compile_options_release", settings)
    if not spirv:
        raise Fault("glslang refuses it", messages.partition("\n")[0])
    return spirv
