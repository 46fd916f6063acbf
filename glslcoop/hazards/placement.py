"""Where matrices and vectors lie in memory: alignment, strides and bounds."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.numbers import product
from glslcoop.diagnostics.reporter import Reporter
from glslcoop.hazards.budget import PER_SAMPLE
from glslcoop.hazards.evaluation import Evaluator
from glslcoop.hazards.facts import ALL_BITS, EXACT, Fact
from glslcoop.hazards.graph import Use, Value
from glslcoop.hazards.specialization import Specialization
from glslcoop.hazards.worlds import Frame, World
from glslcoop.ir import layout
from glslcoop.ir.tree import Constant, Expr, Place
from glslcoop.ir.types import Array, FamilyType
from glslcoop.spec.cooperative import (
    ALIGNMENTS,
    COLUMN_MAJOR,
    COMPONENT_TYPES,
    MATRIX_STRIDE_ALIGNMENT,
    ROW_MAJOR,
    tile_alignment,
)
from glslcoop.spec.layout import STD430

_MEASURED: Final = ("element", "stride", "offset", "matrixOffset", "biasOffset")
_MOST_TRIPS: Final = 64
_NEGATIVE: Final = 1 << 31


class Number:
    """An unsigned number whose lowest `known` bits are those of `value`, which is also the least that it can be."""

    def __init__(self, value: int, known: int) -> None:
        self.known = min(known, ALL_BITS)
        self.value = value & ((1 << min(known, 32)) - 1)

    def breaks(self, alignment: int) -> bool:
        return self.value % alignment != 0

    def scaled(self, factor: int) -> Number:
        return Number(product(self.value, factor), self.known + (factor & -factor).bit_length() - 1)

    def plus(self, other: Number) -> Number:
        return Number(self.value + other.value, min(self.known, other.known))

    def in_bytes(self, alignment: int) -> str:
        if self.known == ALL_BITS:
            return _bytes(self.value)
        modulus = min(alignment, 1 << self.known)
        return f"{_bytes(self.value % modulus)} more than a multiple of {modulus}"


def _bytes(count: int) -> str:
    return f"{count} byte{'' if count == 1 else 's'}"


class Finding:
    def __init__(self, name: str, parameter: str, message: str, advice: str) -> None:
        self.name = name
        self.parameter = parameter
        self.message = message
        self.advice = advice


class Sample:
    """The arguments of a use, for one invocation on one trip. It is `certain` if the shader surely gets that far."""

    def __init__(self, use: Use, numbers: dict[str, Number], certain: bool, specialization: Specialization) -> None:
        self.specialization = specialization
        self.node = use.node
        self.numbers = numbers  # for an array, where it starts
        self.certain = certain
        self.findings: dict[tuple[str, str], Finding] = {}

    def add(self, name: str, parameter: str, message: str, advice: str = "") -> None:
        self.findings[name, parameter] = Finding(name, parameter, message, advice)

    def argument(self, name: str) -> Expr:
        return self.node.arguments[name][0]

    def constant(self, name: str, otherwise: int) -> int:
        return self.specialization.integer(self.argument(name), otherwise)

    def dimension(self, type: FamilyType, slot: int) -> int:
        """A size that is not known is at least 1."""
        return max(self.specialization.integer(type.arguments[slot], 1), 1)

    def align(self, parameter: str, what: str, number: Number, alignment: int, advice: str = "") -> None:
        if number.breaks(alignment):
            message = f"the {what} of `{self.node.name}` must be a multiple of {alignment} bytes"
            self.add("alignment", parameter, f"{message}, but is {number.in_bytes(alignment)}", advice)

    def fit(self, array: str, parameter: str, noun: str, end: int, unit: int) -> None:
        """`end` is in bytes, and the message counts in `unit`s."""
        size = _capacity(self.argument(array), self.specialization)
        # Under a condition that is not understood, a negative offset is likely what the condition rules out.
        if size and end > size and (self.certain or self.numbers[parameter].value < _NEGATIVE):
            needs = f"{-(-end // unit)} elements" if unit > 1 else _bytes(end)
            message = f"the {noun} of `{self.node.name}` leaves its array: it needs at least {needs}"
            self.add("bounds", parameter, f"{message}, but the array has {size // unit}")


def _element_bytes(array: Expr) -> int:
    assert isinstance(array, Place)
    return layout.stride(array.type, array.layout or STD430)


def _capacity(array: Expr, specialization: Specialization) -> int:
    """In bytes, or 0 if that is not known."""
    type = array.type
    if not isinstance(type, Array) or type.size is None:
        return 0
    return product(max(specialization.integer(type.size, 0), 0), _element_bytes(array))


def _check_start(sample: Sample, alignment: int) -> None:
    size = _element_bytes(sample.argument("buf"))
    start, offset = sample.numbers["buf"], sample.numbers["element"].scaled(size)
    advice = f"the offset counts elements of {_bytes(size)}"
    if start.breaks(alignment):
        advice += f", and the array itself starts at {start.in_bytes(alignment)}"
    sample.align("element", "start", start.plus(offset), alignment, advice)


def _check_tile(sample: Sample) -> None:
    matrix = sample.argument("m").type
    assert isinstance(matrix, FamilyType)
    order = sample.constant("layout" if "layout" in sample.node.arguments else "columnMajor", -1)
    if order > COLUMN_MAJOR:  # a blocked layout, whose stride means something else
        return
    # A layout that is not known is whichever asks for less.
    rows, columns = sample.dimension(matrix, 1), sample.dimension(matrix, 2)
    shapes = [(rows, columns), (columns, rows)]
    size, stride = _element_bytes(sample.argument("buf")), sample.numbers["stride"]
    alignments, extents = [], []
    for lines, length in shapes if order < 0 else [shapes[order]]:
        line = max(product(length, matrix.bits) // 8, 1)
        alignments.append(tile_alignment(line))
        extents.append(product(lines - 1, product(stride.value, size)) + line)
    _check_start(sample, min(alignments))
    advice = f"the stride counts elements of {_bytes(size)}"
    sample.align("stride", "stride", stride.scaled(size), min(alignments), advice)
    if sample.node.effects.accesses[0].writes and stride.value == 0 and stride.known == ALL_BITS:
        sample.add("zero-stride", "stride", f"the stride of `{sample.node.name}` must be above 0")
    sample.fit("buf", "element", "tile", product(sample.numbers["element"].value, size) + min(extents), size)


def _interpreted(sample: Sample, name: str) -> int:
    type = sample.constant(name, -1)
    return COMPONENT_TYPES[type].size if type in COMPONENT_TYPES else 1


def _check_vector(sample: Sample) -> None:
    for access in sample.node.effects.accesses:
        array, parameter, alignment = access.array, access.offset, ALIGNMENTS[access.kind]
        offset = sample.numbers[parameter]
        prefix = "" if array == "buf" else array + " "
        advice = "move the array within its block, for example with `layout(offset = ...)`"
        sample.align(array, prefix + "array's start", sample.numbers[array], alignment, advice)
        sample.align(parameter, prefix + "offset", offset, alignment)
        noun, extent = "matrix", 1  # all that is known of an optimal layout
        if access.kind == "bias":
            noun, extent = "bias", product(sample.constant("M", 1), _interpreted(sample, "biasInterpretation"))
        elif access.kind == "vector":
            vector = sample.argument("v").type
            assert isinstance(vector, FamilyType)
            noun, extent = "vector", product(sample.dimension(vector, 0), vector.bits) // 8
        elif access.kind == "matrix" and sample.constant("layout", -1) in (ROW_MAJOR, COLUMN_MAJOR):
            lines, length = ("M", "K") if sample.constant("layout", -1) == ROW_MAJOR else ("K", "M")
            extent = product(sample.constant(lines, 1) - 1, sample.numbers["stride"].value)
            extent += product(sample.constant(length, 1), _interpreted(sample, "matrixInterpretation"))
            sample.align("stride", "matrix stride", sample.numbers["stride"], MATRIX_STRIDE_ALIGNMENT)
        sample.fit(array, parameter, noun, offset.value + extent, 1)


def _sample(evaluator: Evaluator, world: World, frame: Frame, use: Use, values: dict[str, Value]) -> list[Sample]:
    guard = evaluator.evaluate(world, frame, use.guard).fact
    known: dict[str, Fact] = {name: evaluator.evaluate(world, frame, value).fact for name, value in values.items()}
    samples = []
    for n in range(max([len(fact.items) for fact in [guard, *known.values()]])):
        if guard.truth(n):
            numbers = {name: Number(fact.at(n), fact.known) for name, fact in known.items()}
            evaluator.budget.spend(PER_SAMPLE)
            sample = Sample(use, numbers, guard.truth(n) == 1, evaluator.specialization)
            kind = use.node.effects.accesses[0].kind
            if kind == "tile":
                _check_tile(sample)
            elif kind == "tensor":
                _check_start(sample, ALIGNMENTS[kind])
            else:
                _check_vector(sample)
            samples.append(sample)
    return samples


def check_memory(evaluator: Evaluator, reporter: Reporter, frame: Frame, use: Use) -> bool:
    """Whether it warned."""
    values = {name: value for name, value in use.arguments.items() if name in _MEASURED}
    values.update(use.starts)
    first = evaluator.survey
    samples = _sample(evaluator, first, frame, use, values)
    loops = 0
    for value in values.values():
        loops |= first.point(frame, value).loops
    bounded = any(_capacity(use.node.arguments[array][0], evaluator.specialization) for array in use.starts)
    for loop in evaluator.loops_in(loops):
        world = first
        for _ in range(_MOST_TRIPS if bounded else 1):
            world = world.next_trip(loop)
            samples += _sample(evaluator, world, frame, use, values)
            starters = evaluator.starters(world)
            if starters.form != EXACT or 1 not in starters.items or not evaluator.budget.has_spare():
                break
    # A fault counts if the shader surely runs into it, or if there is no way to get here without it.
    proven: dict[tuple[str, str], Finding] = {}
    for sample in samples:
        for key, finding in sample.findings.items():
            if sample.certain or (sample is samples[0] and all(key in other.findings for other in samples)):
                proven.setdefault(key, finding)
    for finding in proven.values():
        report = reporter.warning(use.node.arguments[finding.parameter][1], finding.name, finding.message)
        report.about(use.node.name, finding.parameter).help(finding.advice)
        if frame.site is not None and not isinstance(use.node.arguments[finding.parameter][0], Constant):
            report.note(frame.site.call.span, f"`{frame.site.call.function.name}` is called here")
    return bool(proven)
