"""Integer sums and products that wrap, and then become an index or are widened to 64 bits.

Wrapping is well-defined and often meant. So a wrapped value keeps its mark only through the arithmetic that offsets are
made of (`CARRIERS`), and an unsigned value that stands for a negative one is read as such. What looks like a hash also
loses its mark where it is brought into a table's range; as it is, it can be no right index.
"""

from __future__ import annotations

import operator
from functools import cached_property, partial

import numpy as np

from glslcoop.runtime.executor.access import CHAINS
from glslcoop.runtime.executor.flow import Bodies
from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.runtime.executor.naming import root_of
from glslcoop.runtime.executor.numerics import Array, aligned_with, signed, unsigned
from glslcoop.runtime.executor.program import Program
from glslcoop.runtime.executor.subgroups import SHUFFLES
from glslcoop.runtime.executor.watching import Marked, bare, in_turn
from glslcoop.runtime.sanitizer.findings import OVERFLOW, Finding
from glslcoop.runtime.sanitizer.values.origins import (
    WIDENED,
    WRAPPED,
    Origin,
    Origins,
    first_of,
    mark_result,
    numbers_of,
)
from glslcoop.runtime.sanitizer.values.spreading import CARRIERS, by_way_of, value_operands
from glslcoop.runtime.sanitizer.values.tracking import LARGEST_BLOCK
from glslcoop.spec import op
from glslcoop.spirv.reader import Instruction, ids
from glslcoop.spirv.scalars import glsl_name

_OPERATIONS = {op.IAdd: ("sum", "+", operator.add), op.IMul: ("product", "*", operator.mul)}
_WIDTHS = (16, 32)  # narrower counters wrap on purpose
_FOLLOWED = CARRIERS | SHUFFLES
_CONSTANT_CARRIERS = (op.IAdd, op.IMul, op.UDiv, op.SDiv, op.UConvert, op.SConvert)
_INDEXING = ("Tensor", "Cooperative", "Image")  # besides access chains
# An odd constant from here on may be the multiplier of a hash. It surely is from the second on, and from the third if
# it is applied repeatedly.
POSSIBLE_MULTIPLIER, HASH_MULTIPLIER, ROLLING_MULTIPLIER = 1 << 20, 1 << 28, 31
_WIDE_MIXING = (op.BitwiseXor, op.BitwiseOr, op.UMod)
_REDUCING = (op.BitwiseAnd, op.SMod, *_WIDE_MIXING)
SMALL_NEGATIVE = 128  # any unsigned value this close below 2ⁿ is taken for a negative number
HELP = "widen the operands to 64 bits first, or divide before multiplying"


class Overflows:
    """Most indices never leave the executor's exact arithmetic, so the program is studied only when one does."""

    def __init__(self, origins: Origins, program: Program) -> None:
        self.origins = origins
        self.program = program
        self.code = program.declared.code
        self.carried = by_way_of(program, _FOLLOWED)
        self.constants = _wrapped_constants(program)
        self.at_start: dict[int, Step | None] = {}  # by label: the reports of the uses of those

    @cached_property
    def in_wide_hashes(self) -> set[int]:
        mixed = [id for each in self.code if each.opcode in _WIDE_MIXING for id in each.values]
        return self.program.dependences.ancestors(mixed, by_way_of(self.program, [op.ShiftLeftLogical, op.IMul]))

    @cached_property
    def in_indices(self) -> set[int]:
        return self.program.dependences.ancestors(
            [id for each in self.code for id in self._indices(each)], self.carried
        )

    @cached_property
    def in_addresses(self) -> set[int]:
        """Those that become an index or a reference by sums and products alone."""
        program = self.program
        indices = [id for each in self.code if not _widens(program, each) for id in self._indices(each)]
        indices += [each.values[0] for each in self.code if each.opcode == op.ConvertUToPtr]
        return program.dependences.ancestors(indices, by_way_of(program, [op.IAdd, op.IMul]))

    @cached_property
    def reduced(self) -> set[int]:
        """Those that go on to a mask or a remainder, or to the high bits of a product."""
        program, ancestors = self.program, self.program.dependences.ancestors
        shifted = ancestors((each.values[0] for each in self.code if each.opcode == op.ShiftRightLogical), self.carried)
        products = [id for id in shifted if program.definitions[id].opcode == op.IMul]
        operands = [each.values[0] for each in self.code if each.opcode in _REDUCING]
        return ancestors(products + operands, self.carried)

    @cached_property
    def hashes(self) -> set[int]:
        return self._made_by_mixing(HASH_MULTIPLIER)

    @cached_property
    def possible_hashes(self) -> set[int]:
        return self._made_by_mixing(POSSIBLE_MULTIPLIER)

    @cached_property
    def negative(self) -> set[int]:
        signed_values = (each.result for each in self.code if _may_be_negative(self.program, each))
        return self.program.dependences.descendants(signed_values, self.carried)

    def _made_by_mixing(self, least_multiplier: int) -> set[int]:
        mixed = (each.result for each in self.code if self._mixes(each, least_multiplier))
        return self.program.dependences.descendants(mixed, self.carried)

    def _odd_factor(self, product: Instruction) -> int:
        constants = [self.program.declared.constants.get(id) for id in product.values]
        return max((bits for bits in constants if isinstance(bits, int) and bits % 2 == 1), default=0)

    def _mixes(self, instruction: Instruction, least_multiplier: int) -> bool:
        if instruction.opcode != op.IMul:
            return instruction.opcode == op.BitwiseXor
        multiplier = self._odd_factor(instruction)
        if ROLLING_MULTIPLIER <= multiplier < least_multiplier:
            sums = by_way_of(self.program, [op.IAdd])
            return instruction.result in self.program.dependences.ancestors(instruction.values, sums)
        return multiplier >= least_multiplier

    def _indices(self, instruction: Instruction) -> list[int]:
        """The operands at which a wrapped value is reported."""
        program = self.program
        if instruction.opcode in CHAINS or instruction.name.startswith(_INDEXING) or _widens(program, instruction):
            operands = value_operands(program, instruction)
            return [id for id in operands if program.declared.type_of(id).kind in ("int", "vector")]
        return []

    def watch_function(self, bodies: Bodies) -> None:
        """A constant carries no marks, so one that has wrapped is reported in the blocks that make an offset of it."""
        for label, body in bodies.items() if self.constants else ():
            uses = [(each, id) for each in body for id in ids(each) if id in self.constants and self._offsets(each, id)]
            self.at_start[label] = in_turn([partial(self._report_constant, *use) for use in uses])

    def _offsets(self, user: Instruction, constant: int) -> bool:
        if self.program.declared.type_of(constant).width == 64:
            return constant not in self.in_wide_hashes
        if constant in self._indices(user):
            return True
        if user.opcode == op.Store:
            return root_of(self.program, user.values[0]).result in self.in_indices
        return user.result in self.in_indices and self.carried(user.result)

    def _report_constant(self, user: Instruction, constant: int, machine: Machine) -> None:
        message = "this offset comes from a product of specialization constants that has wrapped"
        finding = Finding(OVERFLOW, message, [user], [(self.constants[constant], None)], HELP)
        self.origins.count(machine, finding, machine.mask.bits)

    def watch(self, instruction: Instruction, step: Step) -> Step:
        if _widens(self.program, instruction) and instruction.result not in self.in_wide_hashes:
            return self._watch_widening(instruction, step)
        return self._watch_arithmetic(instruction, step) if self.may_matter(instruction) else step

    def may_matter(self, instruction: Instruction) -> bool:
        """Whether it is a sum or a product that may wrap, and then become an index."""
        width = self.program.form(instruction.type).width if instruction.opcode in _OPERATIONS else 0
        if width not in _WIDTHS or instruction.result not in self.in_indices:
            return False
        if width == 16:  # a table may have a slot for every hash
            return instruction.result not in self.hashes
        factor = self._odd_factor(instruction) if instruction.opcode == op.IMul else 0
        return factor < POSSIBLE_MULTIPLIER or pow(factor, -1, 1 << width) > LARGEST_BLOCK  # or it divides exactly

    def _watch_widening(self, instruction: Instruction, step: Step) -> Step:
        operand, result = instruction.values[0], instruction.result

        def is_meant(origin: Origin) -> bool:
            return origin.may_be_hash and result not in self.in_addresses and (origin.is_hash or result in self.reduced)

        def widen(machine: Machine) -> None:
            value = machine.values[operand]
            if type(value) is Marked:
                numbers = numbers_of(value)
                numbers = numbers * ~self.origins.where(numbers, is_meant)
                self.origins.use(machine, instruction, Marked(value.value, numbers), WIDENED)
            step(machine)

        return widen

    def _watch_arithmetic(self, instruction: Instruction, step: Step) -> Step:
        form, operands = self.program.form(instruction.type), instruction.values
        combine, largest = _OPERATIONS[instruction.opcode][2], int(np.iinfo(form.dtype).max)
        lowest = -(1 << (form.width - 1))

        def checked(machine: Machine) -> None:
            step(machine)
            values = machine.values
            a, b = (unsigned(bare(values[id])) for id in operands)
            if combine(a.item(a.argmax()), b.item(b.argmax())) <= largest:
                return
            a, b = (self._meant(id, bare(values[id]).view(form.dtype)) for id in operands)
            exact = combine(a, b)
            wraps = ((exact > largest) | (exact < lowest)) & aligned_with(machine.mask.bits, exact)
            wraps &= numbers_of(values[instruction.result]) == 0
            if wraps.any():
                describe = partial(self._origin, instruction, *(int(first_of(each, wraps)) for each in (a, b)))
                number = self.origins.number(id(instruction), describe, WRAPPED)
                mark_result(machine, instruction.result, form, wraps, number)

        return checked

    def _meant(self, id: int, value: Array) -> Array:
        """The numbers that an operand stands for, as doubles: `i + uint(-1)` is a difference, and no overflow."""
        if value.dtype.kind == "i" or id in self.negative:
            return signed(value).astype(np.float64)
        reach = 1 << (value.itemsize * 6) if id in self.program.declared.constants else SMALL_NEGATIVE
        is_negative = (signed(value) < 0) & (signed(value) >= -reach)
        return np.where(is_negative, signed(value), value).astype(np.float64)

    def _origin(self, instruction: Instruction, a: int, b: int) -> Origin:
        noun, symbol, _ = _OPERATIONS[instruction.opcode]
        type = glsl_name(self.program.declared.types[instruction.type].scalar)
        note = f"{a:,} {symbol} {b:,} does not fit in `{type}` here"
        return Origin(
            OVERFLOW,
            f"a {noun} that has wrapped",
            [(note, instruction)],
            HELP,
            may_be_clamped=instruction.result in self.negative or instruction.result in self.possible_hashes,
            may_be_hash=instruction.result in self.possible_hashes,
            is_hash=instruction.result in self.hashes,
        )


def _wrapped_constants(program: Program) -> dict[int, str]:
    """Those that are computed from a product that does not fit its type, with a note on that product."""
    declared, wrapped = program.declared, dict[int, str]()
    for id in declared.constants:
        definition = program.definitions[id]
        if definition.opcode != op.SpecConstantOp or definition.values[0] not in _CONSTANT_CARRIERS:
            continue
        operands, type = ids(definition), declared.type_of(id)
        if inherited := [wrapped[each] for each in operands if each in wrapped]:
            wrapped[id] = inherited[0]
        elif definition.values[0] == op.IMul and type.kind == "int" and type.width == 32:
            a, b = factors = [program.integer(each) % (1 << 32) for each in operands]
            is_meant = any(each >> 31 or (each % 2 == 1 and each >= HASH_MULTIPLIER) for each in factors)
            if a * b > np.iinfo(program.form_of(id).dtype).max and not is_meant:
                wrapped[id] = f"{a:,} * {b:,} does not fit in `{glsl_name(type.scalar)}`"
    return wrapped


def _widens(program: Program, instruction: Instruction) -> bool:
    return instruction.opcode in (op.UConvert, op.SConvert) and program.declared.types[instruction.type].width == 64


def _may_be_negative(program: Program, instruction: Instruction) -> bool:
    if instruction.opcode in (op.Bitcast, op.SConvert):
        return program.declared.type_of(instruction.operands[0].value).scalar.startswith("s")
    return instruction.opcode in (op.ISub, op.SNegate, op.Not)
