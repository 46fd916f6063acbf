"""Reading and writing the array that a cooperative operation names, whose elements need not be of the type wanted.

Templates name a position by a `uvec2`, `at`. Through a buffer reference, it is the address. Otherwise `at.x` counts
bytes, from the start of the block or of the shared array, and `at.y` says which descriptor or which array it is.

Where a buffer is wanted as another type, such as `uvec4` for wide loads, a *view* is declared: a second variable with
the same set and binding. Shared memory has no views, so there the bits are taken out of the array's own scalars.
"""

from __future__ import annotations

from glslcoop.base.source import Span
from glslcoop.ir import layout, tree
from glslcoop.ir.builder import shared
from glslcoop.ir.folding import known
from glslcoop.ir.tree import (
    BUFFER,
    NONUNIFORM,
    PHYSICAL,
    READONLY,
    RESTRICT,
    WORKGROUP_MEMORY,
    WRITEONLY,
    Address,
    Dereference,
    Element,
    Expr,
    Function,
    Interface,
    Intrinsic,
    Load,
    MemoryOperands,
    Operation,
    Place,
    Program,
    Sequence,
    Static,
    Store,
    Variable,
)
from glslcoop.ir.types import SIGNED, UINT, UINT64, VOID, Array, Member, Reference, Struct, Type
from glslcoop.spec import grammar, lowered, op
from glslcoop.spec.layout import SCALAR, STD430
from glslcoop.transforms.lowering.context import Bindings, LoweringContext, small_function
from glslcoop.transforms.lowering.templates import Unlowerable

_ALIASED = grammar.by_name("Decoration", "Aliased").value
POSITION = UINT.shapes[2]


def steps_to(place: Place) -> list[Element]:
    """The elements and members that lead from a variable or a reference to `place`."""
    steps: list[Element] = []
    while isinstance(place, Element):
        steps.insert(0, place)
        place = place.base
    return steps


def member_offset(step: Element) -> int | None:
    """In bytes, if the step is to a member."""
    struct = step.base.type
    if not isinstance(struct, Struct):
        return None
    return layout.placement(struct, step.base.layout)[0][known(step.index) or 0]


def may_overlap(program: Program, pointer: Expr, written: Expr) -> bool:
    """Whether two pointers of the original may lead into the same array."""
    assert isinstance(pointer, Address) and isinstance(written, Address)
    one, other = tree.root(pointer.place), tree.root(written.place)
    if WORKGROUP_MEMORY in (one.storage, other.storage):
        return one is other or (one.storage == other.storage and bool(program.shared_blocks))
    if isinstance(one, Variable) and isinstance(other, Variable) and one.interface and other.interface:
        same_binding = (one.interface.set, one.interface.binding) == (other.interface.set, other.interface.binding)
        return same_binding or not pointer.place.access & READONLY
    return True


class Memory:
    """One array, as a place of the new tree."""

    def __init__(self, cx: LoweringContext, array: Place, span: Span) -> None:
        self.cx = cx
        self.build = cx.build
        self.array = array
        self.span = span
        self.coherence = 0  # added to the access of each load and store
        self.root = tree.root(array)
        self.steps = steps_to(array)
        self.is_shared = array.storage == WORKGROUP_MEMORY
        self.is_physical = array.storage == PHYSICAL
        self.descriptor = self.steps.pop(0) if array.storage == BUFFER and isinstance(self.root.type, Array) else None
        element = array.type.element
        self.unit = layout.size(element, SCALAR)
        self.stride = layout.stride(array.type, array.layout) if array.layout else self.unit
        is_packed = element.lanes != 0 and element.kind >= SIGNED and self.stride == self.unit
        offsets = [member_offset(step) for step in self.steps]
        # Whether scalars are read and written as elements of the array itself, and where that starts in `at.x`.
        self.is_direct = is_packed and (self.is_shared or (array.storage == BUFFER and None not in offsets))
        self.start = 0 if self.is_shared else sum(offset or 0 for offset in offsets)
        self.cell = element.component if is_packed else None
        if array.storage not in (BUFFER, PHYSICAL, WORKGROUP_MEMORY):
            raise Unlowerable("its array is neither in a buffer nor in shared memory")
        if tree.is_in_heap(array):
            raise Unlowerable("its buffer is in a descriptor heap", "bind the buffer, or use a buffer reference")
        if self.is_shared and (not is_packed or element.lanes == 3):
            raise Unlowerable(f"its shared array of `{element.name}` is not made of tightly packed numbers")
        if array.storage == BUFFER and "Shader64BitIndexingEXT" in cx.original.modes:
            raise Unlowerable("lowered code counts the bytes of a buffer in 32 bits")

    # Positions

    def at(self, count: Expr, size: int) -> Expr:
        """The position `count` × `size` bytes into the array."""
        zero = self.build.literal_size(0)
        if self.is_shared:
            return self.advanced(self.build.construct(POSITION, [zero, self._flat_index()]), count, size)
        if isinstance(self.root, Dereference):
            at: Expr = Operation(POSITION, op.Bitcast, [self.root.reference])
        else:
            which = zero if self.descriptor is None else self.cx.narrowed(self.descriptor.index)
            at = self.build.construct(POSITION, [zero, which])
        at = self.advanced(at, self.build.literal_size(self.start), 1)
        for step in self.steps:
            if member_offset(step) is None:
                at = self.advanced(at, step.index, layout.stride(step.base.type, step.base.layout))
        return self.advanced(at, count, size)

    def advanced(self, at: Expr, count: Expr, size: Static | int) -> Expr:
        build, step = self.build, self.cx.shapes.sizes.of(size)
        if known(count) == 0:
            return at
        if self.is_physical and count.type.bits == 64:
            distance = build.operation(op.IMul, UINT64, [build.convert(count, UINT64), build.convert(step, UINT64)])
            return Operation(
                POSITION, op.Bitcast, [Operation(UINT64, op.IAdd, [Operation(UINT64, op.Bitcast, [at]), distance])]
            )
        count = self.cx.narrowed(count)
        if self.is_physical:
            return self.cx.call("advanceAddress", self.span, {}, [at, count, step])
        offset = build.operation(op.IMul, UINT, [count, step])
        return build.operation(op.IAdd, POSITION, [at, build.construct(POSITION, [offset, build.literal_size(0)])])

    def _length(self, step: Element) -> Expr:
        type = step.base.type
        assert isinstance(type, Array)
        return self.cx.shapes.sizes.of(type.size or type.count)

    def _flat_index(self) -> Expr:
        """Of a shared array among those that enclose it."""
        flat: Expr | None = None
        for step in self.steps:
            if isinstance(step.base.type, Array):
                index = self.cx.narrowed(step.index)
                if flat is not None:
                    before = self.build.operation(op.IMul, UINT, [flat, self._length(step)])
                    index = self.build.operation(op.IAdd, UINT, [before, index])
                flat = index
        return flat or self.build.literal_size(0)

    # Places

    def _own_array(self, which: Expr) -> Place:
        """The shader's array again, with the indices that lead to it taken from `at.y`."""
        indexed = [step for step in self.steps if isinstance(step.base.type, Array)]
        indices: dict[Element, Expr] = {}
        for step in reversed(indexed[1:]):
            which = shared(which)
            indices[step] = Operation(UINT, op.UMod, [which, self._length(step)])
            which = Operation(UINT, op.UDiv, [which, self._length(step)])
        place = self._described(self.root, which)
        for step in self.steps:
            if isinstance(place.type, Struct):
                place = self.build.member(place, place.type, known(step.index) or 0)
            else:
                place = self.build.element(place, indices.get(step, which))
        return place

    def _own_array_at(self, at: Expr) -> tuple[Place, Expr]:
        """The array that holds a position, and the bytes from its start."""
        build = self.build
        offset = build.extract(at, 0)
        if self.start:
            offset = build.operation(op.ISub, UINT, [offset, build.literal_size(self.start)])
        return self._coherent(self._own_array(build.extract(at, 1))), offset

    def _described(self, variable: Place, which: Expr) -> Place:
        if self.descriptor is None:
            return variable
        block = self.build.element(variable, which)
        block.access |= self.descriptor.access & NONUNIFORM
        return block

    def _view_block(self, type: Type) -> Struct:
        member = Member("data", self.build.array(type, None), self.span)
        member.layout = STD430
        member.access = self.array.access & ~(NONUNIFORM | RESTRICT | WRITEONLY)
        return Struct(lowered.VIEW, [member], True)

    def _view(self, type: Type) -> Variable:
        own = self.root
        assert isinstance(own, Variable) and own.interface is not None
        key = (own, type, self.array.access & ~NONUNIFORM)
        if key in self.cx.views:
            return self.cx.views[key]
        block: Type = self._view_block(type)
        if isinstance(own.type, Array):
            block = Array(block, own.type.size, "", 0)
            block.count = own.type.count
        view = self.cx.views[key] = Variable("", block, BUFFER, own.access & ~(RESTRICT | WRITEONLY), own.span)
        view.interface = Interface()
        view.interface.set, view.interface.binding = own.interface.set, own.interface.binding
        view.interface.raw_decorations = own.interface.raw_decorations
        return view

    def _viewed(self, type: Type, at: Expr, index: Expr) -> Place:
        """The `index`th `type` from `at` on, which must be a multiple of its size."""
        build, size = self.build, layout.size(type, SCALAR)
        if self.is_physical:
            key = (type, self.array.access)
            if key not in self.cx.references:
                reference = self.cx.references[key] = Reference(lowered.VIEW)
                reference.block, reference.alignment = self._view_block(type), size
            pointer = self.cx.references[key]
            assert isinstance(pointer, Reference) and pointer.block is not None
            block: Place = Dereference(pointer.block, Operation(pointer, op.Bitcast, [at]), 0, size)
        else:
            at = shared(at)
            block = self._described(self._view(type), build.extract(at, 1))
            index = self._from(build.extract(at, 0), size, index)
        assert isinstance(block.type, Struct)
        return self._coherent(build.element(build.member(block, block.type, 0), index))

    def _coherent(self, place: Place) -> Place:
        place.access |= self.coherence
        return place

    def _from(self, offset: Expr, size: int, index: Expr) -> Expr:
        first = self.build.operation(op.UDiv, UINT, [offset, self.build.literal_size(size)])
        return self.build.operation(op.IAdd, UINT, [first, index])

    def _place(self, type: Type, at: Expr, index: Expr) -> Place:
        build, element = self.build, self.array.type.element
        if not self.is_direct or type is not self.cell:
            return self._viewed(type, at, index)
        array, offset = self._own_array_at(at)
        index = self._from(offset, type.bits // 8, index)
        if element.lanes == 1:
            return build.element(array, index)
        both = [shared(index), build.literal_size(element.lanes)]
        return build.element(build.element(array, Operation(UINT, op.UDiv, both)), Operation(UINT, op.UMod, both))

    def viewed_load(self, type: Type, at: Expr, span: Span) -> Expr:
        return Load(self._viewed(type, at, self.build.literal_size(0)), span)

    def parts_of_cell(self, type: Type) -> int:
        """How many numbers of `type` must be written together, by one invocation."""
        return max(self.array.type.element.bits // type.bits, 1) if self.is_shared else 1

    # Functions for templates

    def getter(self, type: Type) -> Function:
        """`type get(uvec2 at, uint i)`. In shared memory, `type` must be the cell's."""
        if self.array.access & WRITEONLY:
            self.cx.build.program.reads_writeonly = True

        def load(at: Expr, index: Expr) -> Expr:
            return Load(self._place(type, shared(at), index), self.span)

        return small_function("get", self.span, {"at": POSITION, "i": UINT}, load)

    def setter(self, type: Type) -> Function:
        def store(at: Expr, index: Expr, value: Expr) -> Expr:
            return Sequence([Store(self._place(type, shared(at), index), value), Expr(VOID)])

        return small_function("set", self.span, {"at": POSITION, "i": UINT, "value": type}, store)

    def tile_mover(self, opcode: int, tile: Type, element: Type, order: int) -> Function:
        """A load of a KHR matrix, or with one more parameter, a store. `i` and `stride` count `element`s."""
        stores = opcode == op.CooperativeMatrixStoreKHR

        def move(at: Expr, index: Expr, stride: Expr, *value: Expr) -> Expr:
            if self.is_direct and element is self.array.type.element:
                array, offset = self._own_array_at(shared(at))
                place: Place = self.build.element(array, self._from(offset, self.unit, index))
            else:
                place = self._viewed(element, at, index)
            operands = [Address(place), *value, self.build.literal_size(order), stride, MemoryOperands(place, stores)]
            return Intrinsic(VOID if stores else tile, opcode, operands, self.span)

        parameters = {"at": POSITION, "i": UINT, "stride": UINT, **({"tile": tile} if stores else {})}
        return small_function("storeTile" if stores else "loadTile", self.span, parameters, move)

    def atomic(self, opcode: int) -> Function:
        """A relaxed load of a word, or with two more parameters, a relaxed compare-and-swap."""
        relaxed = self.build.literal_size(0)
        swaps = opcode == op.AtomicCompareExchange

        def access(at: Expr, index: Expr, *values: Expr) -> Expr:
            operands = [Address(self._viewed(UINT, at, index)), tree.Scope(0), relaxed]
            return Intrinsic(UINT, opcode, [*operands, relaxed, *values] if swaps else operands, self.span)

        values = {"value": UINT, "expected": UINT} if swaps else {}
        return small_function("swap" if swaps else "peek", self.span, {"at": POSITION, "i": UINT, **values}, access)

    def names(self, type: Type) -> Bindings:
        """What glsl/memory.glsl needs to read and write numbers of `type` here."""
        cx, span = self.cx, self.span
        cell = self.cell or type
        cells = cx.bound(span, cx.number(cell, span))
        return {
            **cx.number(type, span),
            "Cell": cell,
            "CELL": cell.bits // 8,
            "SAME_CELL": cell is type,
            "HAS_VIEWS": not self.is_shared,
            "STORAGE": "gl_StorageSemanticsShared" if self.is_shared else "gl_StorageSemanticsBuffer",
            "bitsOfCell": cells.later("bitsOf"),
            "cellOfBits": cells.later("ofBits"),
            "getCell": lambda: self.getter(cell),
            "setCell": lambda: self.setter(cell),
            "setViewed": lambda: self.setter(type),
            "get4": lambda: self.getter(UINT),
            "get8": lambda: self.getter(UINT.shapes[2]),
            "get16": lambda: self.getter(UINT.shapes[4]),
            "set16": lambda: self.setter(UINT.shapes[4]),
            "peek": lambda: self.atomic(op.AtomicLoad),
            "swap": lambda: self.atomic(op.AtomicCompareExchange),
        }


def declare_aliasing(cx: LoweringContext) -> list[Expr]:
    """Marks each buffer that has views and may be written, as drivers otherwise take variables to be disjoint.

    Gives the steps that keep the shader's own variables in use, so that hosts still find them by name.
    """
    views: dict[Variable, list[Variable]] = {}
    for key, view in cx.views.items():
        assert isinstance(key[0], Variable)
        views.setdefault(key[0], []).append(view)
    steps: list[Expr] = []
    for own, others in views.items():
        block = cx.build.element(own, cx.build.index(0)) if isinstance(own.type, Array) else own
        assert isinstance(block.type, Struct)
        steps.append(Address(cx.build.member(block, block.type, 0)))
        if all((own.access | member.access) & READONLY for member in block.type.members):
            continue
        own.access &= ~RESTRICT
        for member in block.type.members:
            if member.access & RESTRICT:  # then the block is a copy, and ours to change
                member.access &= ~RESTRICT
        aliased = tree.Raw()
        aliased.number = _ALIASED
        for variable in [own, *others]:
            assert variable.interface is not None
            variable.interface.raw_decorations = [*variable.interface.raw_decorations, aliased]
    return steps
