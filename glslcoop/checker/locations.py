"""Where inputs and outputs lie: their locations and components."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.numbers import product
from glslcoop.base.source import Span
from glslcoop.checker.context import Context
from glslcoop.checker.qualifiers import Qualifiers
from glslcoop.checker.state import Occupant, Placing
from glslcoop.ir.tree import Interface
from glslcoop.ir.types import ERROR, FLOATING, Array, Matrix, Struct, Type, innermost

MAX_LOCATIONS: Final = 4095
_WORDS: Final = 4  # in a location
# What all that shares a location must agree in.
_SAMPLING: Final = ["Flat", "NoPerspective", "Centroid", "Sample", "Patch", "PerPrimitiveEXT"]


def _words(type: Type) -> int:
    return type.lanes * (2 if type.bits == 64 else 1)


def count(type: Type) -> int:
    """How many locations it takes."""
    if isinstance(type, Struct):
        return sum([count(member.type) for member in type.members])
    if isinstance(type, (Array, Matrix)):
        return product(max(type.count, 1), count(type.element))
    return 2 if _words(type) > _WORDS else 1


def check_component(c: Context, type: Type, given: Qualifiers) -> bool:
    """Whether the `component`, if there is one, suits the type."""
    if "component" not in given.settings or type is ERROR:
        return True
    component, inner = given.settings["component"], innermost(type)
    if inner.lanes == 0 or _words(inner) > _WORDS:
        problem = f"`{inner.name}` cannot have a `component`"
    elif component + _words(inner) > _WORDS:
        problem = f"a location has 4 components, so `{inner.name}` cannot start at component {component}"
    elif inner.bits == 64 and component % 2:
        problem = f"`{inner.name}` must start at an even component"
    else:
        return True
    c.error(given.spans["component"], "location", problem)
    return False


def occupy(c: Context, storage: int, type: Type, location: int, interface: Interface, span: Span) -> None:
    """Claims the components that a variable or member takes, and reports the first clash."""
    if location + count(type) > MAX_LOCATIONS:
        c.error(span, "location", f"`{span.first_text}` goes past location {MAX_LOCATIONS - 1}")
        return
    decorations = interface.decorations
    sampling = [decoration for decoration in _SAMPLING if decoration in decorations]
    first = decorations.get("Component", [0])[0]
    for leaf, words in _slots(type):
        occupant = Occupant(span, ((1 << words) - 1) << first, leaf.component, sampling)
        others = c.io.occupants.setdefault((storage, decorations.get("Index", [0])[0], location), [])
        for other in others:
            problem = _clash(occupant, other)
            if problem:
                message = (
                    f"`{span.first_text}` {problem.replace('{}', f'`{other.span.first_text}`')} at location {location}"
                )
                c.reporter.error(span, "location", message).note(other.span, "that is declared here")
                return
        others.append(occupant)
        location += 1


def _slots(type: Type) -> list[tuple[Type, int]]:
    """For each of its locations, the scalar or vector there and how many words that fills."""
    if isinstance(type, Struct):
        return [slot for member in type.members for slot in _slots(member.type)]
    if isinstance(type, (Array, Matrix)):
        return _slots(type.element) * max(type.count, 1)
    words = _words(type) or _WORDS
    return [(type, words)] if words <= _WORDS else [(type, _WORDS), (type, words - _WORDS)]


def _clash(new: Occupant, old: Occupant) -> str:
    if new.components & old.components:
        return "overlaps {}"
    if (new.type.kind == FLOATING) != (old.type.kind == FLOATING) or new.type.bits != old.type.bits:
        return "must hold the same kind of number as {}"
    return "" if new.sampling == old.sampling else "must be interpolated and sampled like {}"


def place_all(c: Context) -> None:
    unlocated: list[Placing] = []
    for placing in c.io.placings:
        given = placing.given
        if given.settings.get("index", 0) > 1:
            c.error(given.spans["index"], "location", "`index` must be 0 or 1")
        if "location" in given.settings or any("location" in own.settings for own in placing.members):
            _place(c, placing)
        elif any("component" in own.settings or "index" in own.settings for own in [given, *placing.members]):
            c.error(placing.span, "location", "`component` and `index` need a `location`")
        elif given.raws:
            continue  # it may be a built-in
        elif c.options.auto_map_locations:
            unlocated.append(placing)
        elif not given.has_error and not any(own.has_error for own in placing.members):
            message = f"`{placing.span.first_text}` needs a location"
            c.error(placing.span, "missing-layout", message, "add `layout(location = N)`")
    _choose(c, unlocated)


def _place(c: Context, placing: Placing) -> None:
    interface, block, storage = placing.variable.interface, placing.type, placing.variable.storage
    assert interface is not None
    location = placing.given.settings.get("location", -1)
    located = [own.spans["location"] for own in placing.members if "location" in own.settings]
    if located and not isinstance(block, Struct):
        c.error(located[0], "location", "in an array of blocks, no member can have a `location`")
    elif located and location < 0 and len(located) < len(placing.members):
        c.error(located[0], "location", "in a block without a `location`, either every member has one or none")
    elif isinstance(block, Struct) and block.block:
        if not located:
            interface.decorations["Location"] = [location]
        for member, own, part in zip(block.members, placing.members, interface.members, strict=True):
            type = member.type.element if "PerViewNV" in part.decorations else member.type
            location = own.settings.get("location", location)
            if "component" in own.settings and "location" not in own.settings:
                c.error(own.spans["component"], "location", "`component` needs a `location`")
            elif check_component(c, type, own):
                occupy(c, storage, type, location, part, member.span)
            if located:
                part.decorations["Location"] = [location]
            location += count(type)
    else:
        interface.decorations["Location"] = [location]
        for own in placing.members:
            if "component" in own.settings:
                c.error(own.spans["component"], "location", "`component` needs a `location`")
        occupy(c, storage, placing.type, location, interface, placing.span)


def _choose(c: Context, unlocated: list[Placing]) -> None:
    """Numbers them in the order of their declarations, around those that have a location."""
    taken = {(storage, location) for storage, _, location in c.io.occupants}
    next_free: dict[int, int] = {}
    for placing in unlocated:
        storage, size = placing.variable.storage, min(count(placing.type), MAX_LOCATIONS + 1)
        start = end = next_free.get(storage, 0)
        while end < start + size:
            end += 1
            if (storage, end - 1) in taken:
                start = end
        assert placing.variable.interface is not None
        placing.variable.interface.decorations["Location"] = [start]
        next_free[storage] = end
        if end > MAX_LOCATIONS:
            c.error(placing.span, "location", f"`{placing.span.first_text}` goes past location {MAX_LOCATIONS - 1}")
            return
