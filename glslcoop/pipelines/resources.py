"""What the host gives to all the stages of a pipeline: descriptors, push constants and specialization constants."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

from glslcoop.base.records import Record
from glslcoop.diagnostics.messages import Diagnostic, Note
from glslcoop.pipelines.layouts import Member, clashes, displaced, members
from glslcoop.pipelines.stage import Stage, quoted, report
from glslcoop.spirv.declarations import Variable
from glslcoop.spirv.reader import Operand
from glslcoop.spirv.reflection import descriptor_kind, is_binding
from glslcoop.spirv.types import ARRAYS, Type

# The shader may take a combined image sampler's parts one by one.
PARTS = {"combined_image_sampler", "sampled_image", "sampler"}


class Resource(Record):
    stage: Stage
    variable: Variable

    @property
    def block(self) -> Type:
        return self.variable.type.innermost

    @property
    def name(self) -> str:
        """A block goes by its own name, and not by its instance's."""
        return self.block.name if self.block.kind == "struct" else self.variable.name

    @property
    def kind(self) -> str:
        return descriptor_kind(self.variable)

    @property
    def binding(self) -> str:
        set, binding = self.stage.declared.binding_of(self.variable)
        return f"set {set}, binding {binding}"

    @property
    def is_used(self) -> bool:
        return self.stage.uses(self.variable)

    def reads(self, member: Member) -> bool:
        return self.stage.accesses.reads(self.variable, member.path)

    def at(self, message: str, selected: str = "") -> Note:
        return self.stage.at(self.variable, message, selected)


def check_resources(first: Stage, second: Stage) -> Iterator[Diagnostic]:
    earlier, later = _bindings(first), _bindings(second)
    for binding, aliases in later.items():
        if binding in earlier:
            yield from _check_binding(earlier[binding], aliases)
    yield from _check_moved(earlier, later)
    for one in _push_constants(first):
        for other in _push_constants(second):
            if (one.is_used and other.is_used) or (one.name and one.name == other.name):
                yield from _check_push_constants(one, other)
    yield from _check_constants(first, second)


def check_aliases(stage: Stage) -> Iterator[Diagnostic]:
    """A stage may see one descriptor in several ways, but not as two types. Arrays without a size may be mutable."""
    for aliases in _bindings(stage).values():
        used = [each for each in aliases if each.is_used and _length(each)]
        if other := next((each for each in used if not _are_compatible(used[0], each)), None):
            message = f"{other.binding} is {_kind(other)} here, but also {_kind(used[0])}"
            yield report("resource-mismatch", other.at(message), used[0].at("that is declared here"))


def _are_compatible(one: Resource, other: Resource) -> bool:
    return one.kind == other.kind or {one.kind, other.kind} <= PARTS


def _bindings(stage: Stage) -> dict[str, list[Resource]]:
    found: dict[str, list[Resource]] = {}
    for variable in stage.declared.variables.values():
        if is_binding(stage.declared, variable):
            resource = Resource(stage, variable)
            found.setdefault(resource.binding, []).append(resource)
    return found


def _check_binding(earlier: list[Resource], later: list[Resource]) -> list[Diagnostic]:
    """Variables that alias a binding are meant to differ, so one pair that agrees is enough."""
    pairs = [(one, other) for one in earlier for other in later]
    relevant = [(one, other) for one, other in pairs if one.is_used and other.is_used]
    relevant = relevant or [(one, other) for one, other in pairs if one.name and one.name == other.name]
    found = [_compare(one, other) for one, other in relevant]
    if any(each is None for each in found):
        return []
    return sorted(filter(None, found), key=lambda each: each.severity == "error")[:1]


def _compare(one: Resource, other: Resource) -> Diagnostic | None:
    """Vulkan's rules are for the variables that are used, so a conflict with an unused one is only a warning."""
    name = "resource-mismatch" if one.is_used and other.is_used else "resource"
    if not _are_compatible(one, other):
        here, there = _kind(other), _kind(one)
    elif conflict := _image_conflict(one.block, other.block):
        there, here = conflict
    elif len({_length(one), _length(other)} - {0}) > 1 and one.name == other.name:
        name = "resource"
        here, there = (f"an array of {_length(each)}" if _length(each) > 1 else "no array" for each in (other, one))
    else:
        return _layout_warning(one, other, f"the block at {one.binding}") if one.block.kind == "struct" else None
    at = other.at(f"{other.binding} is {here} here, but {there} in {one.stage.noun}")
    return report(name, at, one.at("that is declared here"))


def _kind(resource: Resource) -> str:
    noun = resource.kind.replace("_", " ")
    return f"an {noun}" if noun[0] in "aio" else f"a {noun}"


def _length(resource: Resource) -> int:
    """0 for an array without a size."""
    return resource.variable.type.count if resource.variable.type.kind in ARRAYS else 1


def image_name(type: Type) -> str:
    """GLSL's name for an image, a texture or a combined sampler. Empty for another type."""
    image = type.inner if type.kind == "sampled_image" else type
    if image.kind != "image":
        return ""
    stem = "texture" if image is type else "sampler"
    prefix = {"s32": "i", "u32": "u", "s64": "i64", "u64": "u64"}.get(image.inner.scalar, "")
    shadow = "Shadow" if image.parameters[1] == 1 else ""
    return f"{prefix}{'image' if image.is_storage_image else stem}{_shape(image)}{shadow}"


def _shape(image: Type) -> str:
    dimension, _, is_layered, is_multisampled = image.parameters[:4]
    return Operand("Dim", dimension).name + ("MS" if is_multisampled else "") + ("Array" if is_layered else "")


def _image_conflict(one: Type, other: Type) -> tuple[str, str] | None:
    """How each declares an image, if no one image view fits both."""
    first, second = (type.inner if type.kind == "sampled_image" else type for type in (one, other))
    if first.kind != "image" or second.kind != "image":
        return None
    if (_shape(first), first.inner.scalar[:1]) != (_shape(second), second.inner.scalar[:1]):
        return f"`{image_name(one)}`", f"`{image_name(other)}`"
    formats = [Operand("ImageFormat", image.parameters[5]).name for image in (first, second)]
    if formats[0] != formats[1] and "Unknown" not in formats:
        return f"an image in `{formats[0].lower()}`", f"an image in `{formats[1].lower()}`"
    return None


def _layout_warning(one: Resource, other: Resource, what: str) -> Diagnostic | None:
    mine, theirs = members(one.block), members(other.block)
    for first, second in chain(displaced(mine, theirs), clashes(mine, theirs)):
        if not first.is_padding and not second.is_padding:
            at = other.at(f"{what} has {second}, but in {one.stage.noun} it has {first}", second.name)
            return report("block-layout", at, one.at("that is declared here", first.name))
    return None


def _check_moved(earlier: dict[str, list[Resource]], later: dict[str, list[Resource]]) -> Iterator[Diagnostic]:
    """The same declaration at two bindings, where neither stage has the other's one, is most likely one resource."""
    only_earlier = [aliases[0] for binding, aliases in earlier.items() if binding not in later]
    for other in (aliases[0] for binding, aliases in later.items() if binding not in earlier):
        for one in only_earlier:
            if one.name and _declaration(one) == _declaration(other):
                message = f"`{other.name}` is at {other.binding}, but at {one.binding} in {one.stage.noun}"
                advice = "if they are two resources, give them two names"
                yield report("resource", other.at(message), one.at("that is declared here"), help=advice)


def _declaration(resource: Resource) -> tuple[object, ...]:
    fields = [(each.name, each.offset, each.scalars) for each in members(resource.block) if each.path]
    return resource.name, resource.variable.name, resource.kind, image_name(resource.block), fields


def _push_constants(stage: Stage) -> list[Resource]:
    return [Resource(stage, variable) for variable in stage.variables("PushConstant")]


def _check_push_constants(one: Resource, other: Resource) -> Iterator[Diagnostic]:
    for first, second in clashes(members(one.block), members(other.block)):
        is_part = first.name == second.name != "" and (first.covers(second) or second.covers(first))
        if one.reads(first) and other.reads(second) and not is_part:
            at = other.at(f"the push constant {second} overlaps {first} of {one.stage.noun}", second.name)
            advice = "all stages read the same bytes: declare them alike, or keep them apart with `layout(offset = N)`"
            yield report("resource-mismatch", at, one.at("that is declared here", first.name), help=advice)
            return
    if warning := _layout_warning(one, other, "the block of push constants"):
        yield warning


def _check_constants(first: Stage, second: Stage) -> Iterator[Diagnostic]:
    earlier = {each.spec_id: each for each in first.declared.spec_scalars}
    for id, other in {each.spec_id: each for each in second.declared.spec_scalars}.items():
        one = earlier.get(id)
        if one is not None and one.type.scalar != other.type.scalar:
            is_same_bits = (one.type.kind, one.type.width) == (other.type.kind, other.type.width) == ("int", 32)
            words = rf"(?:constant|local_size_[xyz])_id\s*=\s*{id}"
            here, there = quoted(other.type, other.name), quoted(one.type, one.name)
            at = second.at_word(words, f"specialization constant {id} is {here} here, but {there} in {first.noun}")
            note = first.at_word(words, "that is declared here")
            yield report("resource" if is_same_bits else "resource-mismatch", at, note, help="give each its own id")
