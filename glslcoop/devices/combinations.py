"""Whether a device lists the cooperative shapes and types that a module uses, and the nearest that it does list."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence

from glslcoop.devices.blame import Blame
from glslcoop.devices.profile import DeviceProfile
from glslcoop.diagnostics.messages import Diagnostic
from glslcoop.diagnostics.rendering import series
from glslcoop.spirv.cooperative import (
    Cooperative,
    MatrixCombination,
    MatrixType,
    VectorCombination,
    matrix_type,
    vector_choices,
)
from glslcoop.spirv.reader import Instruction
from glslcoop.spirv.requirements import MATRIX2

FLEXIBLE = "cooperativeMatrixFlexibleDimensions"
NEAREST_SHAPES = 6
NEAREST_OTHERS = 3


class Combinations:
    """A family that the device lacks altogether is left to the check of features: one fault, one report."""

    def __init__(self, blame: Blame, device: DeviceProfile) -> None:
        self.blame = blame
        self.declared = blame.declared
        self.device = device
        self.used = Cooperative(blame.declared)
        self.uses_matrix2 = blame.reflection.uses_matrix2
        self.invocations = math.prod(blame.reflection.workgroup_size or ())
        flexible = device.flexible_combinations if FLEXIBLE in device.features else ()
        self.flexible = [each for each in flexible if each.scope != "workgroup" or each.invocations == self.invocations]
        self.largest = device.limit("cooperativeMatrixFlexibleDimensionsMaxDimension")
        self.flexible_at_other_sizes = [each for each in flexible if each not in self.flexible]

    def check(self) -> Iterator[Diagnostic]:
        reported: set[MatrixType] = set()
        for nv, products in ((False, self.used.matrix_products), (True, self.used.nv_matrix_products)):
            for wanted, cause in products:
                if self._has_family(nv, wanted.scope) and (report := self._product(wanted, nv, cause)):
                    types = [self.declared.types[id] for id in self._product_types(cause)]
                    reported.update(_signless(matrix_type(type)) for type in types)
                    yield report
        for type, cause in self.used.matrix_types:
            if _signless(type) not in reported and self._has_family(not type.use, type.scope):
                yield from self._matrix_type(type, cause)
        if "VK_NV_cooperative_vector" in self.device.extensions:
            yield from self._vectors()

    def _has_family(self, nv: bool, scope: str) -> bool:
        if scope == "workgroup" and not nv and "cooperativeMatrixWorkgroupScope" not in self.device.features:
            return False
        return f"VK_{'NV' if nv else 'KHR'}_cooperative_matrix" in self.device.extensions

    def _fixed(self, nv: bool) -> Sequence[MatrixCombination]:
        return self.device.nv_matrix_combinations if nv else self.device.matrix_combinations

    def _product_types(self, product: Instruction) -> list[int]:
        return [*(self.declared.type_of(id).id for id in product.values[:3]), product.type]

    def _product(self, wanted: MatrixCombination, nv: bool, cause: Instruction) -> Diagnostic | None:
        types = self._product_types(cause)
        shapes = [self.declared.types[id].parameters[1:3] for id in types]
        if shapes != [(each.rows, each.columns) for each in _operand_types(wanted, nv)]:
            a, b, c, _ = (f"{rows}×{columns}" for rows, columns in shapes)
            message = f"specialization makes this a multiply-add of {a} × {b} + {c} matrices, which do not fit together"
            return self.blame.report(cause, message, depends_on=types)
        if wanted in self._fixed(nv):
            return None
        if nv or not self._flexibly(wanted):
            return self._product_error(wanted, nv, cause)
        if max(wanted.m, wanted.n, wanted.k) > self.largest or min(wanted.m, wanted.n, wanted.k) < 1:
            return None  # its types say so
        return self._needs_flexibility(cause, f"the {wanted.shape} multiply-add of {wanted.signature}", types)

    def _needs_flexibility(self, cause: Instruction, what: str, depends_on: list[int]) -> Diagnostic | None:
        """Nothing in a module declares the feature. The host of one that uses matrix2 is taken to know of it."""
        if self.uses_matrix2:
            return None
        message = f"{self.device.name} has {what} only with the feature `{FLEXIBLE}`"
        help = f"the host must enable it, and `{MATRIX2}`, as `glslcoop run` does"
        return self.blame.report(cause, message, depends_on=depends_on, help=help, warning="flexible-dimensions")

    def _flexibly(self, wanted: MatrixCombination) -> bool:
        return any(
            _same_types(wanted, each) and not (wanted.m % each.m or wanted.n % each.n or wanted.k % each.k)
            for each in self.flexible
        )

    def _product_error(self, wanted: MatrixCombination, nv: bool, cause: Instruction) -> Diagnostic:
        flexible = [] if nv else [each for each in self.flexible if _same_types(wanted, each)]
        elsewhere = [each.invocations for each in self.flexible_at_other_sizes if _same_types(wanted, each)]
        fixed = sorted(self._fixed(nv), key=lambda each: _distance(wanted, each))
        shapes = [each.shape for each in fixed if _same_types(wanted, each)][:NEAREST_SHAPES]
        depends_on = self._product_types(cause)
        if flexible and self.uses_matrix2:
            shapes += [f"multiples of {each.shape}" for each in flexible]
        if shapes:
            help = f"for these types it has {series(shapes)}"
        elif elsewhere and not nv:
            help = f"it has these types for workgroups of {series(sorted(set(elsewhere)))} invocations"
        else:
            others = [*fixed, *(self.flexible if self.uses_matrix2 and not nv else ())]
            others.sort(key=lambda each: _distance(wanted, each))
            help = _nearest(str(each) if each in fixed else f"multiples of {each}" for each in others)
        if flexible and not self.uses_matrix2:
            help += f"; the feature `{FLEXIBLE}` adds multiples of {flexible[0].shape}"
        if wanted.scope == "workgroup":
            wanted = wanted.replace(invocations=self.invocations)
            depends_on += self.declared.workgroup_size_ids
        noun = "NV multiply-add" if nv else "multiply-add"
        message = f"{self.device.name} has no {wanted.shape} {noun} of {wanted.signature}"
        return self.blame.report(cause, message, depends_on=depends_on, help=help, cure="matrices")

    def _matrix_type(self, type: MatrixType, cause: Instruction) -> Iterator[Diagnostic]:
        nv, name = not type.use, self.device.name
        fixed = [each for combination in self._fixed(nv) for each in _operand_types(combination, nv)]
        flexible = [] if nv else [each for combination in self.flexible for each in _operand_types(combination, nv)]
        if _signless(type) in map(_signless, fixed):
            return
        steps = [each for each in flexible if _same_role(type, each)]
        if any(not (type.rows % each.rows or type.columns % each.columns) for each in steps):
            if not 0 < min(type.rows, type.columns) <= max(type.rows, type.columns) <= self.largest:
                message = f"{name} has no {type}: its matrices have from 1 to {self.largest} rows and columns"
                yield self.blame.report(cause, message, depends_on=[cause.result])
            elif warning := self._needs_flexibility(cause, f"a {type}", [cause.result]):
                yield warning
            return
        shapes = [f"{each.rows}×{each.columns}" for each in fixed if _same_role(type, each)]
        shapes += [f"multiples of {each.rows}×{each.columns}" for each in steps if self.uses_matrix2]
        same_use = [each for each in fixed + flexible if (each.use, each.scope) == (type.use, type.scope)]
        if shapes:
            help = f"for this type and use it has {series(dict.fromkeys(shapes))}"
        elif same_use:
            help = f"for this use it has {series(dict.fromkeys(each.component for each in same_use))} components"
        elif type.scope == "workgroup" and self.flexible_at_other_sizes:
            sizes = sorted({each.invocations for each in self.flexible_at_other_sizes})
            help = f"it has such matrices for workgroups of {series(sizes)} invocations, not {self.invocations}"
        else:
            help = f"it has no matrices at {type.scope} scope"
        sizes_matter = self.declared.workgroup_size_ids if type.scope == "workgroup" else []
        depends_on = [cause.result, *sizes_matter]
        yield self.blame.report(cause, f"{name} has no {type}", depends_on=depends_on, help=help, cure="matrices")

    def _vectors(self) -> Iterator[Diagnostic]:
        name, offered = self.device.name, self.device.vector_combinations
        reported: set[str] = set()
        for wanted, cause in self.used.vector_products:
            if all(_vector_distance(wanted, each) for each in offered):
                reported.update((wanted.input, wanted.result))
                nearest = _nearest(sorted(offered, key=lambda each: _vector_distance(wanted, each)))
                message = f"{name} has no cooperative vector product with {wanted}"
                yield self.blame.report(cause, message, depends_on=vector_choices(cause), help=nearest, cure="vectors")
        components = sorted({part for each in offered for part in each.field_values()[:5] if "packed" not in part})
        longest = self.device.limit("maxCooperativeVectorComponents")
        for type, cause in self.used.vector_types:
            if type.component not in components and type.component not in reported:
                help = f"it has {series(components)}" if components else ""
                message = f"{name} has no cooperative vectors of {type.component}"
                yield self.blame.report(cause, message, help=help, cure="vectors")
            elif not 0 < type.length <= longest:
                message = f"a cooperative vector has {type.length} components, but {name} allows from 1 to {longest}"
                cure = "vectors" if type.length > 0 else ""
                yield self.blame.report(cause, message, depends_on=[cause.result], cure=cure)


def _nearest(candidates: Iterable[object]) -> str:
    chosen = list(dict.fromkeys(map(str, candidates)))[:NEAREST_OTHERS]
    return f"the nearest that it has: {'; '.join(chosen)}" if chosen else "it lists no combinations at all"


def _operand_types(product: MatrixCombination, nv: bool) -> list[MatrixType]:
    operands = [
        (product.a, product.m, product.k, "A"),
        (product.b, product.k, product.n, "B"),
        (product.c, product.m, product.n, "accumulator"),
        (product.result, product.m, product.n, "accumulator"),
    ]
    return [MatrixType(scalar, product.scope, rows, cols, "" if nv else use) for scalar, rows, cols, use in operands]


def _signless(type: MatrixType) -> MatrixType:
    """An integer matrix holds bits; it is the multiply-add that reads them as signed or not."""
    return type.replace(component=type.component.replace("s", "u"))


def _same_role(a: MatrixType, b: MatrixType) -> bool:
    return _signless(a.replace(rows=b.rows, columns=b.columns)) == _signless(b)


def _same_types(a: MatrixCombination, b: MatrixCombination) -> bool:
    return not _distance(a, b)[0]


def _distance(a: MatrixCombination, b: MatrixCombination) -> tuple[float, float]:
    """How far apart the types are, and then the shapes."""
    types = sum(map(_type_distance, (a.a, a.b, a.c, a.result), (b.a, b.b, b.c, b.result)))
    shapes = sum(abs(math.log2(max(x, 1) / y)) for x, y in ((a.m, b.m), (a.n, b.n), (a.k, b.k)))
    return types + (a.saturating != b.saturating) + 4 * (a.scope != b.scope), shapes


def _type_distance(a: str, b: str) -> int:
    return (a != b) + (a.startswith(("s", "u")) != b.startswith(("s", "u")))


def _vector_distance(wanted: VectorCombination, offered: VectorCombination) -> int:
    parts = zip(wanted.field_values()[:5], offered.field_values()[:5], strict=True)
    return sum(_type_distance(a, b) for a, b in parts if a) + (wanted.transpose and not offered.transpose)
