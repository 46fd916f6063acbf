"""Choosing the tiles for each product, and how each type and each operand variable is held."""

from __future__ import annotations

from glslcoop.base.records import Record
from glslcoop.ir.folding import known
from glslcoop.ir.tree import SUBGROUP, Expr, Intrinsic, Load, Place, Program, Shared, Variable, root
from glslcoop.ir.types import FLOATING, FamilyType, Type, innermost
from glslcoop.spec.cooperative import COLUMN_MAJOR
from glslcoop.spec.layout import round_up
from glslcoop.transforms.lowering import matrices, tensors
from glslcoop.transforms.lowering.shapes import is_matrix
from glslcoop.transforms.lowering.target import Target
from glslcoop.transforms.lowering.tiles.combinations import ACCUMULATOR, A, B, Combination, Tile, usable
from glslcoop.transforms.lowering.tiles.distributions import (
    Chunks,
    Distribution,
    Panels,
    Shape,
    Team,
    Tiles,
    cut,
    per_chunk,
    share,
)
from glslcoop.transforms.lowering.tiles.usage import LOADS, Operand, Usage, is_among

# Bytes of shared memory for a conversion. More would save a few barriers, and leave room for fewer workgroups.
_WORKGROUP_ROOM = 20 << 10
_SUBGROUP_ROOM = 3 << 10
_USUAL_WORKGROUP = 256  # assumed where the host has yet to choose


class Product(Record):
    """How one multiply-add is done. At workgroup scope, `depth` columns of A and rows of B are staged at a time."""

    a: Tiles
    b: Tiles
    c: Tiles
    saturates: bool  # the device's instruction does
    depth: int = 0
    has_gaps: bool = True

    def factor(self, use: int) -> Tiles:
        return self.a if use == A else self.b

    def panels(self, use: int, by_columns: bool) -> Panels:
        tiles = self.factor(use)
        shape, tile = tiles.shape.of(tiles.tile.component), tiles.tile
        step = per_chunk(tile.component)
        if use == A:
            return cut(shape, round_up(shape.rows, max(step, tile.rows)), self.depth, by_columns, self.has_gaps)
        return cut(shape, self.depth, round_up(shape.columns, max(step, tile.columns)), by_columns, self.has_gaps)

    @property
    def bytes(self) -> int:
        """Of shared memory, however the operands lie."""
        return sum(max(self.panels(use, False).bytes, self.panels(use, True).bytes) for use in (A, B))


def _in_subgroup(type: Type) -> bool:
    assert isinstance(type, FamilyType)
    return known(type.arguments[0]) == SUBGROUP


def _extent(type: Type) -> tuple[int, int]:
    assert isinstance(type, FamilyType)
    return type.arguments[1].integer, type.arguments[2].integer


def _declared_use(type: Type) -> int | None:
    """An NV matrix has none."""
    assert isinstance(type, FamilyType)
    return type.arguments[3].integer if len(type.arguments) > 3 else None


def _held_use(type: Type) -> int:
    """An operand of a workgroup's product reaches the subgroups through shared memory, so its use does not matter."""
    use = _declared_use(type)
    return use if use is not None and _in_subgroup(type) else ACCUMULATOR


class Plan:
    """For a program whose shapes are fixed. `room` is the shared memory that staging may take."""

    def __init__(self, program: Program, target: Target, room: int) -> None:
        self.usage = Usage(program)
        self.combinations = usable(target.tiles)
        self.available = list(dict.fromkeys(tile for each in self.combinations for tile in each.tiles))
        self.room = room
        self.subgroups = share(target.invocations or _USUAL_WORKGROUP, target.subgroup_size)
        self.types = [type for type in self.usage.types if is_matrix(type)]
        self.chosen: dict[Type, Tile] = {}  # by the products
        found: dict[Intrinsic, Combination] = {}
        for node in sorted(self.usage.products, key=_volume, reverse=True):
            has_team = _in_subgroup(node.type) or target.invocations
            if has_team and (combination := self._combination(node)):
                found[node] = combination
        self.teams = {
            True: Team(True, 1, 1, target.subgroup_size),
            False: self._workgroup_team(found, target.invocations),
        }
        self.scopes = {_in_subgroup(node.type) for node in found}  # those that have tiles
        plain = [each.type for node in self.usage.products if node not in found for each in node.operands[:3]]
        self.tiles = {type: self._tiles(type) for type in self.types if type in self.chosen or type not in plain}
        self._keep_indices_alike()
        self.products = {node: self._product(node, combination) for node, combination in found.items()}
        self.operands: dict[Variable, Distribution] = {}
        for variable, operand in self.usage.operands.items():
            if distribution := self._wanted(innermost(variable.type), operand):
                self.operands[variable] = distribution

    def shape(self, type: Type) -> Shape:
        return Shape(type.component, *_extent(type), self.teams[_in_subgroup(type)])

    def distribution(self, type: Type) -> Shape | Tiles:
        return self.tiles.get(type) or self.shape(type)

    def operand(self, place: Place) -> Distribution | None:
        """How a place is held, if it is part of a variable that only products read."""
        variable = root(place)
        return self.operands.get(variable) if isinstance(variable, Variable) else None

    def held(self, matrix: Expr) -> Distribution:
        """How a value of the original is held once it is rewritten."""
        value = matrix.value if isinstance(matrix, Shared) else matrix
        own = self.operand(value.place) if isinstance(value, Load) else None
        return own or self.distribution(matrix.type)

    def retyped(self, tiles: Tiles, component: Type) -> Tiles | None:
        """The same grid with other components, if the device has such tiles."""
        own, shape = tiles.tile.replace(component=component), tiles.shape.of(component)
        if own in self.available:
            return Tiles(shape, own)
        return Tiles(shape, tiles.tile) if tiles.tile.holds(component) else None

    def room_for(self, team: Team) -> int:
        """The bytes for one conversion."""
        if team.in_subgroup:
            return min(self.room // self.subgroups, _SUBGROUP_ROOM)
        staged = [each.bytes for each in self.products.values() if each.depth]
        return min(self.room, max([*staged, _WORKGROUP_ROOM]))

    # Tiles

    def _combination(self, node: Intrinsic) -> Combination | None:
        types = [each.type for each in node.operands[:3]]
        held = [(use, type) for use, type in enumerate(types) if _held_use(type) == use]
        depth = _extent(types[A])[1]

        def serves(each: Combination) -> bool:
            if not all(tile.holds(type.component) for tile, type in zip(each.tiles, types, strict=True)):
                return False
            # A chain of saturating sums would differ from the one sum that the shader asks for.
            is_one_sum = depth <= each.tiles[A].columns and each.tiles[ACCUMULATOR].component is node.type.component
            return not each.saturates or (matrices.saturates(node) and is_one_sum)

        def cost(each: Combination) -> tuple[int, ...]:
            a, _, c = each.tiles
            return (
                sum(tile.component.bits for tile in each.tiles),
                sum(tile.component is not type.component for tile, type in zip(each.tiles, types, strict=True)),
                sum(self.chosen.get(type, each.tiles[use]) != each.tiles[use] for use, type in held),
                c.covering(*_extent(node.type)) * round_up(depth, a.columns),
                -c.rows * c.columns * a.columns,
                not each.saturates,
            )

        best = min(filter(serves, self.combinations), key=cost, default=None)
        if best is not None:
            for use, type in held:
                self.chosen.setdefault(type, best.tiles[use])
        return best

    def _workgroup_team(self, found: dict[Intrinsic, Combination], invocations: int) -> Team:
        """The grid of subgroups in which each multiplies the fewest tiles, and then loads the fewest."""

        def cost(team: Team) -> tuple[int, int]:
            products = loads = 0
            for node, combination in found.items():
                if not _in_subgroup(node.type):
                    sums = Tiles(Shape(node.type.component, *_extent(node.type), team), combination.tiles[ACCUMULATOR])
                    depth = _extent(node.operands[A].type)[1]
                    products += sums.height * sums.width * depth
                    loads += (sums.height + sums.width) * depth
            return products, loads

        downs = [down for down in range(self.subgroups, 0, -1) if self.subgroups % down == 0]
        return min([Team(False, down, self.subgroups // down, invocations) for down in downs], key=cost)

    def _tiles(self, type: Type) -> Tiles | None:
        shape, use = self.shape(type), _held_use(type)
        if type in self.chosen:
            return Tiles(shape, self.chosen[type])
        if _in_subgroup(type) not in self.scopes:
            return None
        # It converts most cheaply to and from the matrices of products if it has tiles of their size.
        others = {other: (tile.rows, tile.columns) for other, tile in self.chosen.items() if tile.use == use}
        sizes, alike = others.values(), [size for other, size in others.items() if _extent(other) == _extent(type)]

        def cost(tile: Tile) -> tuple[int, ...]:
            size = tile.rows, tile.columns
            return tile.component.bits, size not in alike, size not in sizes, tile.covering(shape.rows, shape.columns)

        may_widen = type.kind >= FLOATING and _declared_use(type) == use
        candidates = [tile for tile in self.available if tile.use == use and tile.holds(type.component)]
        candidates = [tile for tile in candidates if may_widen or tile.component is type.component]
        best = min(candidates, key=cost, default=None)
        return Tiles(shape, best) if best else None

    def _keep_indices_alike(self) -> None:
        """`m[i]` must meet no padding, and shaders take it for the same element in matrices of one shape and use."""
        groups: dict[tuple[object, ...], list[Type]] = {}
        for type in self.types:
            if type in self.usage.indexed:
                groups.setdefault((_in_subgroup(type), _extent(type), _declared_use(type)), []).append(type)
        for group in groups.values():
            held = [self.tiles.get(type) for type in group]
            sizes = {(each.tile.rows, each.tile.columns) if each and not each.is_padded else None for each in held}
            if len(sizes) > 1 or None in sizes or self.usage.located.intersection(group):
                self.tiles |= dict.fromkeys(group)

    # Products

    def _product(self, node: Intrinsic, combination: Combination) -> Product:
        a, b, c = (Tiles(self.shape(x.type), tile) for x, tile in zip(node.operands, combination.tiles, strict=False))
        product = Product(a, b, c, combination.saturates)
        if c.shape.team.in_subgroup:
            return product
        # A slice has whole chunks, and whole tiles both of the product and of whatever holds its operands.
        sides = [a.tile.columns, per_chunk(a.tile.component), per_chunk(b.tile.component)]
        for held in filter(None, [self.tiles.get(each.type) for each in node.operands[:2]]):
            sides += [held.tile.rows, held.tile.columns]
        step = max(sides)
        steps = share(a.shape.columns, step)
        options = [product.replace(depth=step * count) for count in range(steps, 0, -1) if steps % count == 0]
        return next((each for each in options if each.bytes <= self.room), options[-1].replace(has_gaps=False))

    def _wanted(self, type: Type, operand: Operand) -> Distribution | None:
        """How the products that read a variable want it, if they agree."""
        if not all(node in self.products for node, _ in operand.readers):
            return None
        products = [(self.products[node], use) for node, use in operand.readers]
        tiles = [product.factor(use) for product, use in products]
        if _in_subgroup(type):
            return tiles[0] if len(set(tiles)) == 1 else None
        loads = [value for value in operand.values if isinstance(value, Intrinsic) and is_among(value, LOADS)]
        if not loads or loads != operand.values or any(each.is_wide for each in tiles):
            return None
        if any(matrices.is_blocked(load) for load in loads):
            return None
        wanted = {product.panels(use, lies_by_columns(loads[0])) for product, use in products}
        return Chunks(self.shape(type), wanted.pop()) if len(wanted) == 1 else None


def _volume(product: Intrinsic) -> int:
    rows, columns = _extent(product.type)
    return rows * columns * _extent(product.operands[A].type)[1]


def lies_by_columns(transfer: Intrinsic) -> bool:
    """Whether the elements of a column are neighbours in the memory of a load or store, as far as types tell."""
    if transfer.opcode in matrices.PLAIN_TRANSFERS:
        return matrices.layout_and_stride(transfer)[0].integer == COLUMN_MAJOR
    axes = tensors.matrix_axes(transfer)
    return axes is not None and axes[0] > axes[1]
