"""Run random programs three ways and compare their buffers: as glslcoop builds them, on a Vulkan device and on the
NumPy executor, and as glslang builds them, on the device. Needs spirv-val, libshaderc and lavapipe.

A program is named by its seed. `--reduce SEED` prints a shorter program with the same kind of fault.
"""

from __future__ import annotations

import argparse
import ctypes
import dataclasses
import os
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from pathlib import Path

from benchmark import SHADERC_COMPUTE, SHADERC_VULKAN, Shaderc
from random_programs.blocks import Bytes
from random_programs.programs import Program, generate

import glslcoop
from glslcoop.spirv.reader import read

PEER_TARGET = "vulkan1.3"  # for older ones, glslang emits specialization expressions that they do not allow
Peer = Callable[[str], bytes]
Buffers = dict[int | str, Bytes]


class Fault(Exception):
    """Its arguments are the kind of fault and the details."""


def validate(spirv: bytes, target_env: str, whose: str) -> None:
    command = ["spirv-val", "--target-env", target_env, "--scalar-block-layout", "-"]
    done = subprocess.run(command, input=spirv, capture_output=True)
    if done.returncode:
        raise Fault(f"{whose} module is invalid", done.stderr.decode().strip())


def unused_declarations(spirv: bytes) -> list[str]:
    """The functions, globals, types and constants that nothing refers to, but for those that a host may name."""
    instructions = read(spirv).instructions
    describing = ("Name", "MemberName", "Decorate", "MemberDecorate", "TypeForwardPointer", "EntryPoint")
    used = {each.operands[1].value for each in instructions if each.name == "EntryPoint"}
    debug = any(each.name == "Line" for each in instructions)
    for each in instructions:
        if each.name not in describing:
            used |= {each.type, *(operand.value for operand in each.operands if operand.kind.startswith("Id"))}
        elif each.name == "Decorate":
            kept = ["SpecId", "BuiltIn"] + ["Binding"] * debug
            used |= {each.operands[0].value} if each.operands[1].name in kept else set()
    declaring = ("Type", "Constant", "SpecConstant", "Variable", "ExtInstImport", "Undef")
    return [
        f"%{each.result} = Op{each.name}"
        for each in instructions
        if each.result and each.result not in used and (each.name.startswith(declaring) or each.name == "Function")
        if not (debug and each.name == "Variable" and each.operands[0].name == "PushConstant")
    ]


def execute(program: Program, spirv: bytes, device: str, whose: str) -> Buffers:
    buffers = {key: data.copy() for key, data in program.contents.items()}
    bound = {key: data for key, data in buffers.items() if isinstance(key, int)}
    push = {key: data for key, data in buffers.items() if isinstance(key, str)}
    try:
        glslcoop.run(spirv, bound, spec=program.spec, push=push, device=device, subgroup_size=8)
    except glslcoop.RunError as error:
        raise Fault(f"{whose} module does not run on {device}", str(error)) from None
    return buffers


def difference(program: Program, first: Buffers, second: Buffers) -> str:
    return next(filter(None, (block.difference(first[key], second[key]) for key, block in program.blocks.items())), "")


def compare(program: Program, peer: Peer, device: str) -> None:
    """Raises `Fault` unless all three ways agree."""
    try:
        ours = glslcoop.compile(program.source, target_env=program.target_env, debug=program.debug).spirv
    except glslcoop.CompileError as error:
        raise Fault("we refuse it", error.diagnostics[0].message) from None
    validate(ours, program.target_env, "our")
    if unused := unused_declarations(ours):
        raise Fault("our module declares what it does not use", " ".join(unused))
    on_cpu = execute(program, ours, "cpu", "our")
    if any(on_cpu[0][offset] for offset, _, name in program.blocks[0].scalars if name == "misfolded"):
        raise Fault("folding and running differ", "")
    theirs = peer(program.source)
    if found := difference(program, on_cpu, execute(program, ours, device, "our")):
        raise Fault("the executor and the device differ", found)
    validate(theirs, PEER_TARGET, "glslang's")
    if found := difference(program, on_cpu, execute(program, theirs, device, "glslang's")):
        # The executor tells a fault of the device from a disagreement between the compilers.
        alike = not difference(program, on_cpu, execute(program, theirs, "cpu", "glslang's"))
        raise Fault("the device differs on glslang's module" if alike else "we and glslang differ", found)


@cache
def _shaderc(path: Path) -> Shaderc:
    return Shaderc(path)


def check(program: Program, options: argparse.Namespace) -> tuple[str, str]:
    """The kind of fault and its details, or two empty strings."""

    def peer(source: str) -> bytes:
        shaderc, text = _shaderc(options.libshaderc), source.encode()
        call, size = shaderc.call, ctypes.c_size_t(len(text))
        settings = call("compile_options_initialize")
        call("compile_options_set_target_env", settings, SHADERC_VULKAN, 1 << 22 | int(PEER_TARGET[-1]) << 12)
        result = call("compile_into_spv", shaderc.compiler, text, size, SHADERC_COMPUTE, b"x", b"main", settings)
        spirv = ctypes.string_at(call("result_get_bytes", result), call("result_get_length", result).value or 0)
        messages = ctypes.string_at(call("result_get_error_message", result)).decode()
        call("result_release", result)
        call("compile_options_release", settings)
        if not spirv:
            raise Fault("glslang refuses it", messages.partition("\n")[0])
        return spirv

    try:
        compare(program, peer, options.device)
    except Fault as fault:
        return fault.args[0], fault.args[1]
    return "", ""


class Checker:
    """Checks in a process of its own, because the driver and glslang can crash."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.pool = ProcessPoolExecutor(1)

    def __call__(self, seed: int, source: str = "") -> tuple[str, str]:
        try:
            return self.pool.submit(_check_seed, seed, source, self.options).result()
        except BrokenProcessPool:
            self.pool = ProcessPoolExecutor(1)
            return "the driver or glslang crashes", ""


def _check_seed(seed: int, source: str, options: argparse.Namespace) -> tuple[str, str]:
    program = generate(seed)
    return check(dataclasses.replace(program, source=source or program.source), options)


def reduce(seed: int, checker: Checker) -> None:
    """Drops each statement, with the block that it opens, for as long as the fault stays."""
    program = generate(seed)
    lines, (kind, details) = program.source.splitlines(), checker(seed)
    for start in reversed(range(len(lines)) if kind else []):
        end, depth = start + 1, lines[start].count("{") - lines[start].count("}")
        while depth > 0:
            depth += lines[end].count("{") - lines[end].count("}")
            end += 1
        if depth == 0 and not lines[start].startswith(("#", "}", "layout", "    commons[I] =")):
            found = checker(seed, "\n".join(lines[:start] + lines[end:]))
            if found[0] == kind and (kind not in ("we refuse it", "glslang refuses it") or found[1][-20:] in details):
                lines[start:end], details = [], found[1]
    print(*lines, f"// {program.target_env}, spec={program.spec}: {kind or 'no fault'}: {details}", sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, metavar="SEED")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--reduce", type=int, nargs="+", default=[], metavar="SEED")
    parser.add_argument("--device", default="llvmpipe")
    parser.add_argument("--libshaderc", type=Path, help="by default the one installed with glslc")
    options = parser.parse_args()
    beside_glslc = Path(shutil.which("glslc") or "").resolve().parent.parent.glob("lib*/libshaderc*.so")
    options.libshaderc = options.libshaderc or next(beside_glslc, None) or parser.error("cannot find libshaderc")
    # Lavapipe runs each module once, so optimising and caching its machine code is wasted time.
    os.environ.update(GALLIVM_PERF="nopt", MESA_SHADER_CACHE_DISABLE="true", LP_NUM_THREADS="0")
    checker, kinds = Checker(options), Counter[str]()
    for seed in options.reduce:
        reduce(seed, checker)
    for seed in [] if options.reduce else range(options.first, options.first + options.count):
        kind, details = checker(seed)
        kinds[kind or "all three agree"] += 1
        if kind:
            print(f"{seed}: {kind}: {details}", flush=True)
    for kind, count in kinds.most_common():
        print(f"{count:6} {kind}")
    sys.exit(bool(kinds.keys() - {"all three agree"}))


if __name__ == "__main__":
    main()
