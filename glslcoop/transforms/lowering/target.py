"""What lowering knows of the device. `devices/targets.py` makes it from a profile."""

from __future__ import annotations

from glslcoop.base.options import Options
from glslcoop.base.versions import SPIRV_1_6

# The driver loses stores after a subgroup barrier that only some subgroups of the workgroup reach.
PARTIAL_SUBGROUP_BARRIER = "partial-subgroup-barrier"
_LARGEST_CPU_SUBGROUP = 8


class TileProduct:
    """One of the device's multiply-adds at subgroup scope: an m×k matrix times a k×n one, plus an m×n one."""

    def __init__(self, m: int, n: int, k: int, components: tuple[str, str, str], saturating: bool) -> None:
        self.m = m
        self.n = n
        self.k = k
        self.components = components  # of those three, by the short names of `spec.cooperative`
        self.saturating = saturating


class Target:
    """As it is made, a device without tiles or quirks."""

    def __init__(self, kinds: set[str], subgroup_size: int, spirv_version: int) -> None:
        self.kinds = kinds  # what to replace: "vectors", "matrices", both or neither
        self.subgroup_size = subgroup_size  # 0 if it is not known
        self.spirv_version = spirv_version
        self.has_integer_dot = spirv_version >= SPIRV_1_6  # Vulkan 1.3 requires the feature
        self.quirks: frozenset[str] = frozenset()
        self.is_cpu = False  # it gains little from unrolled code, and its driver takes minutes to compile that
        self.tiles: list[TileProduct] = []  # without any, matrices become ordinary code
        self.shared_bytes = 0  # for the staging of tiles: what the shader leaves of the device's limit
        self.constants: dict[int, int | float] = {}  # the value of each specialization constant, by its id
        self.given: set[int] = set()  # the ids of those whose values are the user's, and not defaults
        self.invocations = 0  # in a workgroup, with those values; 0 if the host has yet to choose
        self.requires_subgroup_size = False  # even of a module whose matrices stay as they are


def any_device(options: Options) -> Target:
    """The target for `lower=`, which names no device. Narrow subgroups may be lavapipe's, so the code must suit it."""
    target = Target(options.lower, options.subgroup_size, options.spirv_version)
    if 0 < options.subgroup_size <= _LARGEST_CPU_SUBGROUP:
        target.quirks, target.is_cpu = frozenset([PARTIAL_SUBGROUP_BARRIER]), True
    return target
