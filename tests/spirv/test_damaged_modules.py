"""A damaged module gets a result or a `SpirvError` from every tool, never another exception or a hang."""

import contextlib
import json
import random
import struct

import pytest

from glslcoop.devices.check import check_module
from glslcoop.devices.profile import load_profile
from glslcoop.spec import op
from glslcoop.spirv.disassembler import disassemble
from glslcoop.spirv.reader import SpirvError
from glslcoop.spirv.reflection import reflect

SOURCE = """#version 460
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_EXT_buffer_reference : require
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const int N = 4;
layout(buffer_reference) buffer Link { mat2 m[2]; };
layout(binding = 0) buffer Data { Link link; uint count; };
shared float tile[ivec2(N, 2).yx.y * gl_WorkGroupSize.x];
void main() {
    coopmat<float, gl_ScopeSubgroup, N, N, gl_MatrixUseA> a;
    coopmat<float, gl_ScopeSubgroup, N, N, gl_MatrixUseB> b;
    coopmat<float, gl_ScopeSubgroup, N, N, gl_MatrixUseAccumulator> c;
    switch (atomicAdd(count, 1)) { case 1: tile[0] = coopMatMulAdd(a, b, c)[0]; }
}
"""


def damage(module, generator):
    words = list(struct.unpack(f"<{len(module) // 4}I", module))
    for _ in range(generator.choice([1, 1, 2, 5])):
        at = generator.randrange(1, len(words))
        choices = [words[at] ^ 1 << generator.randrange(32), generator.randrange(words[3] % 1000 + 2), 0, 0xFFFFFFFF]
        words[at] = generator.choices(choices, [3, 8, 1, 1])[0]
    end = generator.randrange(4 * len(words)) if generator.random() < 0.05 else None
    return struct.pack(f"<{len(words)}I", *words)[:end]


def results(module, device):
    """How many of the tools gave a result."""
    count = 0
    for use in (
        lambda: disassemble(module),
        lambda: disassemble(module, style="glslang"),
        lambda: json.dumps(reflect(module).to_dict(), allow_nan=False),
        lambda: list(map(str, check_module(module, device))),
    ):
        with contextlib.suppress(SpirvError):
            use()
            count += 1
    return count


def test_random_damage(glslang_compile):
    module, generator, device = glslang_compile(SOURCE), random.Random(7), load_profile("lavapipe")
    assert {results(damage(module, generator), device) for _ in range(200)} >= {0, 2, 4}


def module_of(*instructions):
    entry = (op.EntryPoint, 5, 1, 0)
    function = [(op.TypeVoid, 2), (op.TypeFunction, 3, 2), (op.Function, 2, 1, 0, 3), (op.FunctionEnd,)]
    words = [0x07230203, 0x10300, 0, 0xFFFFFFFF, 0]
    for opcode, *operands in (entry, (op.TypeInt, 10, 32, 0), *instructions, *function):
        words += [len(operands) + 1 << 16 | opcode, *operands]
    return struct.pack(f"<{len(words)}I", *words)


PUSHED = [(op.TypePointer, 5, 9, 70), (op.Variable, 5, 6, 9)]
SHAPES = {
    "%11 is used as a type": [(op.TypeStruct, 11, 11)],
    "%11 is used as a constant": [(op.SpecConstantOp, 10, 11, op.IAdd, 11, 11)],
    "defines %10 again": [(op.TypeBool, 10)],
    "4000000000 bits": [(op.TypeInt, 11, 4_000_000_000, 1)],
    "nested more than": [(op.TypeStruct, id + 1, id) for id in range(10, 3000)],
    "members in all": [*((op.TypeStruct, id + 1, id, id) for id in range(10, 70)), *PUSHED],
    "as if it had elements": [(op.TypeForwardPointer, 11, 9), (op.Variable, 11, 12, 9)],
}


@pytest.mark.parametrize("message", SHAPES)
def test_impossible_declarations(message):
    module = module_of(*SHAPES[message])
    with pytest.raises(SpirvError, match=message):
        reflect(module)


def test_huge_counts_cost_nothing():
    arrays = [(op.TypeArray, id, id - 1 if id > 12 else 10, 11) for id in range(12, 70)]
    module = module_of(
        (op.Constant, 10, 11, 0xFFFFFFFF), *arrays, (op.TypeStruct, 70, 69), (op.ConstantNull, 70, 71), *PUSHED
    )
    assert reflect(module).push_constants.size == 4 * 0xFFFFFFFF**58
    assert results(module, load_profile("lavapipe")) == 4
