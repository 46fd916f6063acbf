"""What follows from the images and samplers that functions are given, once all calls are known."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.checker.context import Context
from glslcoop.checker.qualifiers import FORMATS
from glslcoop.ir.tree import NONUNIFORM, Constant, Element, Place, image_format, root
from glslcoop.ir.types import Array

_ATOMIC_FORMATS: Final = ("r32i", "r32ui", "r32f", "r64i", "r64ui")


def spread_nonuniform(c: Context) -> None:
    """Vulkan wants the decoration where a descriptor is used, and the capability where it is chosen from an array."""
    parameters = {parameter for parameter, _, _ in c.pending.handle_arguments}
    changed = True
    while changed:
        changed = False
        for parameter, argument, _ in c.pending.handle_arguments:
            is_chosen = isinstance(argument, Element) and not isinstance(argument.index, Constant)
            if not isinstance(parameter.type, Array) and (is_chosen or argument in parameters):
                if (parameter.access ^ argument.access) & NONUNIFORM:
                    parameter.access |= NONUNIFORM
                    argument.access |= NONUNIFORM
                    changed = True


def check_formats(c: Context) -> None:
    """A parameter without a format takes images of any, and the function must suit each of them."""
    given: dict[Place, list[Place]] = {}
    for parameter, argument, _ in c.pending.handle_arguments:
        given.setdefault(parameter, []).append(argument)
    for parameter, argument, span in c.pending.handle_arguments:
        if image_format(parameter) > 0 and _formats(argument, given) - {image_format(parameter)}:
            message = (
                f"the parameter `{parameter.name}` takes only images of the format `{FORMATS[image_format(parameter)]}`"
            )
            c.error(span, "argument-type", message)
    for place, span in c.usage.atomic_images:
        if any(FORMATS[format] not in _ATOMIC_FORMATS for format in _formats(place, given)):
            message = "an atomic operation needs an image with the format `r32i`, `r32ui` or `r32f`"
            c.error(span, "invalid-argument", message)


def _formats(image: Place, given: dict[Place, list[Place]]) -> set[int]:
    """Those that it may have."""
    sources, seen = [image], {root(image)}
    for source in sources:  # it grows as it is walked
        if image_format(source) < 0:
            for argument in given.get(root(source), []):
                if root(argument) not in seen:
                    seen.add(root(argument))
                    sources.append(argument)
    return {image_format(source) for source in sources} - {-1}
