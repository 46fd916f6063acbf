"""What the rules of some built-in functions must remember of a shader while it is checked."""

from __future__ import annotations

from glslcoop.base.source import Span
from glslcoop.ir.tree import Place, Variable


class Usage:
    def __init__(self) -> None:
        # Payloads, callable data and hit-object attributes by location. The incoming ones count as the outgoing class.
        self.located: dict[tuple[int, int], Variable] = {}
        self.atomic_images: list[tuple[Place, Span]] = []
        self.processed: dict[Place, bool] = {}  # the textures used so far, and whether for image processing
