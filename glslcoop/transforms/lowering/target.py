"""What lowering knows of the device. `devices/targets.py` makes it from a profile."""

from __future__ import annotations

from dataclasses import dataclass

from glslcoop.base.options import Options
from glslcoop.base.versions import SPIRV_1_6

# The driver loses stores after a subgroup barrier that only some subgroups of the workgroup reach.
PARTIAL_SUBGROUP_BARRIER = "partial-subgroup-barrier"
_LARGEST_CPU_SUBGROUP = 8


@dataclass(frozen=True)
class TileProduct:
    """One of the device's multiply-adds at subgroup scope: m×k of `a` times k×n of `b`, plus m×n of `c`.

    The types have the short names of `spec.cooperative`.
    """

    m: int
    n: int
    k: int
    a: str
    b: str
    c: str
    saturating: bool = False


@dataclass(frozen=True, kw_only=True)
class Target:
    kinds: frozenset[str]  # what to replace: "vectors", "matrices", both or neither
    subgroup_size: int  # 0 if it is not known
    tiles: tuple[TileProduct, ...] = ()  # without any, matrices become ordinary code
    shared_bytes: int = 0  # for the staging of tiles: what the shader leaves of the device's limit
    quirks: frozenset[str] = frozenset()
    is_cpu: bool = False  # it gains little from unrolled code, and its driver takes minutes to compile that
    has_integer_dot: bool = False


def any_device(options: Options) -> Target:
    """The target for `lower=`, which names no device. Narrow subgroups may be lavapipe's, so the code must suit it."""
    may_be_lavapipe = 0 < options.subgroup_size <= _LARGEST_CPU_SUBGROUP
    return Target(
        kinds=frozenset(options.lower),
        subgroup_size=options.subgroup_size,
        quirks=frozenset([PARTIAL_SUBGROUP_BARRIER] if may_be_lavapipe else []),
        is_cpu=may_be_lavapipe,
        has_integer_dot=options.spirv_version >= SPIRV_1_6,  # Vulkan 1.3 requires the feature
    )
