"""Run random programs three ways and compare their buffers: as glslcoop builds them, on a Vulkan device and on the
NumPy executor, and as glslang builds them, on the device. Needs spirv-val, glslang and lavapipe.

With `--draw`, a program is a vertex and a fragment shader instead, and the pixels that the device draws are compared.

A program is named by its seed. `--reduce SEED` prints a shorter program with the same kind of fault. Faults that
are glslang's or the driver's are listed, but do not make the exit status 1.
"""

from __future__ import annotations

import argparse
import os
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from builds import Fault, Peer, build_ours, build_peer, build_with_glslang, build_with_shaderc
from random_programs.blocks import Bytes
from random_programs.programs import Program, generate

import glslcoop
from glslcoop.spirv.reader import read

if TYPE_CHECKING:
    from random_programs.graphics import Drawing

Buffers = dict[int | str, Bytes]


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


def unqualified_accesses(spirv: bytes, operand: str) -> int:
    """How many loads and stores through references lack this memory operand. No result would show it."""
    masks = [
        [bit.name for bit in mask.bits]
        for each in read(spirv).instructions
        for mask in each.operands
        if mask.kind == "MemoryAccess"
    ]
    return sum("Aligned" in names and operand not in names for names in masks)


def execute(program: Program, spirv: bytes, device: str, whose: str) -> Buffers:
    buffers = {key: data.copy() for key, data in program.contents.items()}
    bound = {key: data for key, data in buffers.items() if isinstance(key, int)}
    push = {key: data for key, data in buffers.items() if isinstance(key, str)}
    try:
        glslcoop.run(spirv, bound, spec=program.spec, push=push, device=device, subgroup_size=8, checks=False)
    except glslcoop.RunError as error:
        raise Fault(f"{whose} module does not run on {device}", str(error)) from None
    return buffers


def difference(program: Program, first: Buffers, second: Buffers) -> str:
    return next(filter(None, (block.difference(first[key], second[key]) for key, block in program.blocks.items())), "")


def compare(program: Program, peer: Peer | None, device: str) -> None:
    """Raises `Fault` unless all ways agree. Our two come first, so a fault that begins with "glslang" clears them."""
    ours = build_ours(program.source, program.options)
    if unused := unused_declarations(ours):
        raise Fault("our module declares what it does not use", " ".join(unused))
    if program.reference_operand and (count := unqualified_accesses(ours, program.reference_operand)):
        raise Fault("our module loses a qualifier", f"{count} accesses lack {program.reference_operand}")
    on_cpu = execute(program, ours, "cpu", "our")
    if any(on_cpu[0][offset] for offset, _, name in program.blocks[0].scalars if name == "misfolded"):
        raise Fault("folding and running differ", "")
    if found := difference(program, on_cpu, execute(program, ours, device, "our")):
        raise Fault("the executor and the device differ", found)
    if peer is None:
        return
    theirs = build_peer(program.source, peer)
    if found := difference(program, on_cpu, execute(program, theirs, device, "glslang's")):
        # The executor tells a fault of the device from a disagreement between the compilers.
        alike = not difference(program, on_cpu, execute(program, theirs, "cpu", "glslang's"))
        raise Fault("glslang's module goes wrong on the device" if alike else "we and glslang differ", found)


class Checker:
    """Checks in a process of its own, because the driver and glslang can crash."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.pool = ProcessPoolExecutor(1)

    def __call__(self, seed: int, source: str = "") -> tuple[str, str]:
        """The kind of fault and its details, or two empty strings."""
        if found := self.attempt(seed, source, "both"):
            return found
        if found := self.attempt(seed, source, "ours"):
            return found[0] or "glslang or its module crashes", found[1]
        if self.attempt(seed, source, "theirs"):
            return "our module crashes the driver", ""
        return "glslang's module crashes the driver as ours does", ""

    def attempt(self, seed: int, source: str, builds: str) -> tuple[str, str] | None:
        try:
            return self.pool.submit(_check, seed, source, builds, self.options).result()
        except BrokenProcessPool:
            self.pool = ProcessPoolExecutor(1)
            return None


def _generate(seed: int, options: argparse.Namespace) -> Program | Drawing:
    if not options.draw:
        return generate(seed)
    from random_programs import graphics  # which needs the `vulkan` package

    return graphics.generate(seed)


def _check(seed: int, source: str, builds: str, options: argparse.Namespace) -> tuple[str, str]:
    program = _generate(seed, options)
    program.source = source or program.source
    peer = partial(build_with_shaderc, options.libshaderc) if options.libshaderc else build_with_glslang
    try:
        if not isinstance(program, Program):
            from compare_pictures import check

            check(program, peer, options.device, builds)
        elif builds == "theirs":
            execute(program, build_peer(program.source, peer), options.device, "glslang's")
        else:
            compare(program, peer if builds == "both" else None, options.device)
    except Fault as fault:
        return fault.args[0], fault.args[1]
    return "", ""


def reduce(seed: int, checker: Checker) -> None:
    """Drops each statement, with the block that it opens, for as long as the fault stays."""
    program = _generate(seed, checker.options)
    lines, (kind, details) = program.source.splitlines(), checker(seed)
    for start in reversed(range(len(lines)) if kind else []):
        end, depth = start + 1, lines[start].count("{") - lines[start].count("}")
        while depth > 0:
            depth += lines[end].count("{") - lines[end].count("}")
            end += 1
        if depth == 0 and not lines[start].startswith(("#", "}", "layout", "    commons[I] =", "    I =")):
            found = checker(seed, "\n".join(lines[:start] + lines[end:]))
            if found[0] == kind and (kind not in ("we refuse it", "glslang refuses it") or found[1][-20:] in details):
                lines[start:end], details = [], found[1]
    spec = program.spec if isinstance(program, Program) else {}
    print(*lines, f"// {program.options}, spec={spec}: {kind or 'no fault'}: {details}", sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draw", action="store_true", help="vertex and fragment shaders, not compute shaders")
    parser.add_argument("--first", type=int, default=0, metavar="SEED")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--reduce", type=int, nargs="+", default=[], metavar="SEED")
    parser.add_argument("--device", default="llvmpipe")
    parser.add_argument("--libshaderc", type=Path, metavar="PATH", help="use this library's glslang, which is quicker")
    options = parser.parse_args()
    # Lavapipe runs each module once, so optimising and caching its machine code is wasted time.
    os.environ.update(GALLIVM_PERF="nopt", MESA_SHADER_CACHE_DISABLE="true", LP_NUM_THREADS="0")
    checker, kinds = Checker(options), Counter[str]()
    for seed in options.reduce:
        reduce(seed, checker)
    for seed in [] if options.reduce else range(options.first, options.first + options.count):
        kind, details = checker(seed)
        kinds[kind or "all agree"] += 1
        if kind:
            print(f"{seed}: {kind}: {details}", flush=True)
    checker.pool.shutdown()
    for kind, count in kinds.most_common():
        print(f"{count:6} {kind}")
    sys.exit(any(kind != "all agree" and not kind.startswith("glslang") for kind in kinds))


if __name__ == "__main__":
    main()
