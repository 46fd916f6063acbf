"""The operations whose result is undefined for some operands, by SPIR-V, GLSL.std.450 and Vulkan.

Where IEEE 754 gives an infinity, as for `log(0.0)`, Vulkan does too, so those are left to `nonfinite`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from glslcoop.runtime.executor import subgroups
from glslcoop.runtime.executor.forms import Form, MatrixForm
from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.runtime.executor.numerics import Array, aligned_with, signed, unsigned, with_sign
from glslcoop.runtime.executor.program import Program
from glslcoop.runtime.executor.watching import Marked, bare
from glslcoop.runtime.sanitizer.findings import NONFINITE, UNDEFINED, Finding, shown
from glslcoop.runtime.sanitizer.sites import Operation, element_access, operation_of
from glslcoop.runtime.sanitizer.values.origins import Origin, Origins, first_of, mark_result
from glslcoop.runtime.sanitizer.values.spreading import value_operands
from glslcoop.spec import op
from glslcoop.spirv.reader import Instruction

_NOWHERE = np.zeros(1, bool)


class Call:
    """What a test may need besides the operands."""

    def __init__(self, machine: Machine, form: Form, id: int) -> None:
        self.machine = machine
        self.form = form  # of the result
        self.id = id

    @property
    def result(self) -> Array:
        result: Array = bare(self.machine.values[self.id])
        return result


class Rule(NamedTuple):
    subject: str  # what the result is called
    note: str  # with a place for each number that the test blames
    test: Callable[..., tuple[Array, ...]]  # of a `Call` and the operands: where it is undefined, and what to blame
    is_nan: bool = False  # IEEE 754 gives a NaN there, so that `nonfinite` tells of it if that check is on
    deciding: int = 0  # how many of the last operands decide; most are constants, for which once is enough


def _zero_divisor(call: Call, dividend: Array, divisor: Array) -> tuple[Array, ...]:
    return divisor == 0, divisor


def _negative_operand(call: Call, dividend: Array, divisor: Array) -> tuple[Array, ...]:
    return (signed(dividend) | signed(divisor)) < 0, signed(dividend), signed(divisor)


def _quotient_too_large(call: Call, dividend: Array, divisor: Array) -> tuple[Array, ...]:
    least = np.iinfo(signed(dividend).dtype).min
    return (signed(divisor) == -1) & (signed(dividend) == least), signed(dividend)


def _oversize_shift(call: Call, base: Array, count: Array) -> tuple[Array, ...]:
    return unsigned(count) >= base.itemsize * 8, count


def _oversize_field(call: Call, base: Array, *operands: Array) -> tuple[Array, ...]:
    offset, count = (signed(each).astype(np.int64) for each in operands[-2:])
    return (offset < 0) | (count < 0) | (offset + count > base.itemsize * 8), offset + count


def _oversize_extract(call: Call, base: Array, offset: Array) -> tuple[Array, ...]:
    end = unsigned(offset).astype(np.int64) + call.form.width
    return end > base.itemsize * 8, end


def _missing_component(call: Call, vector: Array, *operands: Array) -> tuple[Array, ...]:
    return unsigned(operands[-1]) >= vector.shape[1], operands[-1]


def _out_of_range(is_signed: bool) -> Rule:
    def test(call: Call, value: Array) -> tuple[Array, ...]:
        limits = np.iinfo(with_sign(call.result, is_signed).dtype)
        if limits.min <= float(value.min()) and float(value.max()) < limits.max:
            return (_NOWHERE,)
        whole = np.trunc(value.astype(np.float64))
        return ~((whole >= float(limits.min)) & (whole < float(limits.max + 1))), value

    return Rule("a conversion out of range", "this converts {} to an integer type that cannot hold it", test)


def _crossed_bounds(is_signed: bool) -> Rule:
    def test(call: Call, value: Array, *bounds: Array) -> tuple[Array, ...]:
        low, high = (with_sign(each, is_signed) for each in bounds)
        return low > high, low, high

    return Rule("a `clamp` with crossed bounds", "its minimum is {} here, and its maximum {}", test, deciding=2)


def _outside(function: str, domain: str, test: Callable[..., Array], is_nan: bool = False) -> Rule:
    """For a function whose operands are all to blame."""
    operands = " and ".join(["{}"] * test.__code__.co_argcount)
    note = f"it gets {operands} here, but needs {domain}"
    return Rule(f"`{function}` outside its domain", note, lambda call, *xs: (test(*xs), *xs), is_nan)


def _oversize_exponent(call: Call, x: Array, exponent: Array) -> tuple[Array, ...]:
    too_large = signed(exponent) > np.finfo(x.dtype).maxexp
    return too_large | (np.isinf(call.result) & np.isfinite(x)), x, signed(exponent)


def _singular(call: Call, matrix: Array) -> tuple[Array, ...]:
    return (np.asarray(np.isfinite(matrix).all((1, 2)) & ~np.isfinite(call.result).all((1, 2))),)


def _missing_lane(opcode: int) -> Rule:
    def test(call: Call, value: Array, *operands: Array) -> tuple[Array, ...]:
        machine = call.machine
        sources = subgroups.source_of(opcode, machine, *operands)
        if sources.all_exist and machine.mask.full:
            return (_NOWHERE,)
        ids = np.broadcast_to(sources.ids, machine.size)
        missing = (ids < 0) | (ids >= machine.grid.subgroup.lanes) | ~machine.mask.bits[sources.lanes]
        return missing, ids

    note = "this reads invocation {} of its subgroup, which is absent or inactive"
    return Rule("a shuffle from a missing invocation", note, test)


def _outside_quad(call: Call, value: Array, index: Array) -> tuple[Array, ...]:
    return unsigned(index) > 3, index


def _empty_ballot(call: Call, ballot: Array) -> tuple[Array, ...]:
    return (signed(call.result) < 0,)


def _outside_ballot(call: Call, ballot: Array, index: Array) -> tuple[Array, ...]:
    return unsigned(index) >= call.machine.grid.subgroup_size, index


def _oversize_cluster(call: Call, *operands: Array) -> tuple[Array, ...]:
    return operands[-1] > call.machine.grid.subgroup_size, operands[-1]


_DIVISION = Rule("a division by zero", "the divisor is {} here", _zero_divisor, deciding=1)
_QUOTIENT = Rule("a division that overflows", "this divides {} by -1", _quotient_too_large)
_REMAINDER = Rule("`%` with a negative operand", "this is {} % {}, which devices do not agree on", _negative_operand)
_SHIFT = Rule(
    "an oversize shift", "this shifts by {}, which is not less than the width of its type", _oversize_shift, deciding=1
)
_FIELD = Rule(
    "an oversize bit field", "this field ends at bit {}, or has a negative offset or size", _oversize_field, deciding=2
)
_COMPONENT = Rule("an index outside a vector", "the index is {} here", _missing_component)
_BALLOT = Rule("a search in an empty ballot", "no bit of the subgroup is set here", _empty_ballot)
_CLUSTER = Rule("a cluster larger than its subgroup", "the cluster size is {} here", _oversize_cluster)
_FREXP = _outside("frexp", "a finite number", lambda x: ~np.isfinite(x))
_RULES: dict[Operation, list[Rule]] = {
    **{opcode: [_DIVISION] for opcode in (op.UDiv, op.UMod, op.FRem, op.FMod)},
    op.SDiv: [_DIVISION, _QUOTIENT],
    **{opcode: [_DIVISION, _REMAINDER] for opcode in (op.SRem, op.SMod)},
    **{opcode: [_SHIFT] for opcode in (op.ShiftLeftLogical, op.ShiftRightLogical, op.ShiftRightArithmetic)},
    **{opcode: [_FIELD] for opcode in (op.BitFieldInsert, op.BitFieldUExtract, op.BitFieldSExtract)},
    op.BitcastExtractEXT: [_FIELD._replace(test=_oversize_extract, deciding=0)],
    **{opcode: [_COMPONENT] for opcode in (op.VectorExtractDynamic, op.VectorInsertDynamic)},
    op.ConvertFToS: [_out_of_range(is_signed=True)],
    op.ConvertFToU: [_out_of_range(is_signed=False)],
    **{name: [_crossed_bounds(is_signed=name == "SClamp")] for name in ("FClamp", "NClamp", "UClamp", "SClamp")},
    "SmoothStep": [
        Rule("a `smoothstep` whose edges do not rise", "they are {} and {} here", lambda call, a, b, x: (a >= b, a, b))
    ],
    "Pow": [_outside("pow", "a positive base, or 0 to a positive power", lambda x, y: (x < 0) | ((x == 0) & (y <= 0)))],
    "Asin": [_outside("asin", "a number from -1 to 1", lambda x: abs(x) > 1)],
    "Acos": [_outside("acos", "a number from -1 to 1", lambda x: abs(x) > 1)],
    "Atan2": [_outside("atan", "one that is not 0", lambda y, x: (y == 0) & (x == 0))],
    "Acosh": [_outside("acosh", "at least 1", lambda x: x < 1)],
    "Atanh": [_outside("atanh", "a number between -1 and 1", lambda x: abs(x) >= 1)],
    **{
        name: [_outside(name.lower(), "a number that is not negative", lambda x: x < 0, is_nan=True)]
        for name in ("Sqrt", "InverseSqrt", "Log", "Log2")
    },
    "Ldexp": [Rule("an `ldexp` that overflows", "this scales {} by 2 to the power of {}", _oversize_exponent)],
    "FrexpStruct": [_FREXP],
    "Frexp": [_FREXP],
    "MatrixInverse": [Rule("inverting a singular matrix", "its determinant is 0 here", _singular)],
    **{opcode: [_missing_lane(opcode)] for opcode in subgroups.SHUFFLES},
    op.GroupNonUniformQuadBroadcast: [
        Rule("a broadcast from outside a quad", "the index is {} here", _outside_quad),
        _missing_lane(op.GroupNonUniformQuadBroadcast),
    ],
    **{opcode: [_BALLOT] for opcode in (op.GroupNonUniformBallotFindLSB, op.GroupNonUniformBallotFindMSB)},
    op.GroupNonUniformBallotBitExtract: [Rule("a bit outside a ballot", "the index is {} here", _outside_ballot)],
}


def watch_undefined(origins: Origins, program: Program, instruction: Instruction, step: Step | None) -> Step | None:
    if instruction.opcode == op.AssumeTrueKHR:
        return _assumption(origins, instruction)
    if step is None:
        return None
    if matrix := _padded_matrix(program, instruction):
        return _watch_padding(origins, program, instruction, matrix, step)
    for rule in _rules_for(program, instruction):
        step = _watch_rule(origins, program, instruction, rule, step)
    return step


def may_be_undefined(program: Program, instruction: Instruction) -> bool:
    return bool(_padded_matrix(program, instruction) or _rules_for(program, instruction))


def _rules_for(program: Program, instruction: Instruction) -> list[Rule]:
    rules = _RULES.get(operation_of(program, instruction), [])
    if instruction.opcode in subgroups.REDUCTIONS or instruction.opcode == op.GroupNonUniformRotateKHR:
        is_clustered = len(instruction.operands) > 3
        rules = [_CLUSTER, *rules] if is_clustered else rules
    return [rule for rule in rules if not _is_ruled_out(program, instruction, rule)]


def _is_ruled_out(program: Program, instruction: Instruction, rule: Rule) -> bool:
    deciding = instruction.values[-rule.deciding :]
    if not rule.deciding or not all(id in program.declared.constants for id in deciding):
        return False
    zero = program.form(instruction.type).zero
    return not rule.test(None, zero, *[bare(program.constant(id)) for id in deciding])[0].any()


def _watch_rule(origins: Origins, program: Program, instruction: Instruction, rule: Rule, step: Step) -> Step:
    form, result = program.form(instruction.type), instruction.result
    operands = [id for id in value_operands(program, instruction) if program.declared.type_of(id).kind != "pointer"]

    def checked(machine: Machine) -> None:
        step(machine)
        values = machine.values
        wrong, *blamed = rule.test(Call(machine, form, result), *[bare(values[id]) for id in operands])
        if not np.count_nonzero(wrong):  # quicker than `any`
            return
        active = wrong & aligned_with(machine.mask.bits, wrong)
        if not active.any():
            return

        def describe() -> Origin:
            notes = [(rule.note.format(*[shown(first_of(each, active)) for each in blamed]), instruction)]
            if rule.is_nan and NONFINITE in origins.checks:
                return Origin(NONFINITE, "a NaN", [*notes])
            return Origin(UNDEFINED, f"the result of {rule.subject}", [*notes])

        mark_result(machine, result, form, wrong, origins.number((id(instruction), rule.subject), describe))

    return checked


def _picker(program: Program, instruction: Instruction) -> Instruction:
    return program.definitions[instruction.operands[0].value] if instruction.opcode == op.Load else instruction


def _padded_matrix(program: Program, instruction: Instruction) -> MatrixForm | None:
    """If a matrix's invocations cannot all hold as many elements, `length()` also counts slots that hold none."""
    if instruction.opcode not in (op.Load, op.CompositeExtract) or not program.forms.have_padding:
        return None
    matrix = element_access(program, _picker(program, instruction))
    return matrix if matrix and matrix.has_padding else None


def _watch_padding(
    origins: Origins, program: Program, instruction: Instruction, matrix: MatrixForm, step: Step
) -> Step:
    is_load, picker = instruction.opcode == op.Load, _picker(program, instruction)
    index, form, elements = picker.values[-1], program.form(instruction.type), matrix.rows * matrix.columns
    note = f"the {elements} elements of a {matrix.rows}×{matrix.columns} matrix do not fill `length()` slots in each"
    help = "a device may keep anything there; store the matrix and read it back, or use a reduction"
    origin = Origin(UNDEFINED, "the padding of a matrix", [(f"{note} invocation", instruction)], help)

    def checked(machine: Machine) -> None:
        step(machine)
        first = np.arange(machine.size) % matrix.scope.lanes * matrix.shape[0]
        is_padding = first + (bare(machine.values[index]) if is_load else index) >= elements
        if (is_padding & machine.mask.bits).any():
            mark_result(machine, instruction.result, form, is_padding, origins.number(id(instruction), lambda: origin))

    return checked


def _assumption(origins: Origins, instruction: Instruction) -> Step:
    def check(machine: Machine) -> None:
        condition: Any = machine.values[instruction.values[0]]
        broken = ~bare(condition) & machine.mask.bits
        if type(condition) is Marked:
            origins.use(machine, instruction, condition, "is assumed to be true")
        elif broken.any():
            origins.count(machine, Finding(UNDEFINED, "this assumption is false", [instruction]), broken)

    return check
