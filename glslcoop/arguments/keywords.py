"""The types of the library's keywords, for type checkers and editors. `options.py` gives them their effects."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Literal, TypeAlias, TypedDict

if TYPE_CHECKING:
    from glslcoop.devices.profile import DeviceProfile

StrPath: TypeAlias = str | os.PathLike[str]
Includer: TypeAlias = Callable[[str, str], str | bytes | None]


class CompileOptions(TypedDict, total=False):
    """The keywords that `compile`, `compile_file` and `check` share."""

    defines: Mapping[str, str | int | float | None]  # `None` defines a macro as empty, and a bool as 1 or 0
    preamble: str  # read as if it followed `#version`
    include_dirs: Iterable[StrPath]
    includer: Includer | None  # asked first, with the include's name and its includer's; gives the text or `None`
    file_includes: bool  # false keeps `#include` away from the file system
    stage: str | None  # a name or a suffix; by default from `#pragma shader_stage` or the file's name, or compute
    glsl_version: str | int | None  # overrides `#version`
    limits: Mapping[str, int]  # by the names of `glslcoop-glslc --show-limits`
    target_env: str  # "vulkan1.0" to "vulkan1.4"; by default "vulkan1.3"
    target_spv: str | None  # "spv1.0" to "spv1.6"; by default the newest that `target_env` guarantees
    entry_point: str  # its name in the module
    source_entry_point: str  # and in the source
    auto_bind: bool  # give a binding to each resource that lacks one
    binding_bases: Mapping[str, int]  # added to the bindings of each kind of resource
    auto_map_locations: bool  # give a location to each input and output that lacks one
    keep_unused: bool  # keep the resources, inputs and outputs that no code uses
    combine_samplers: bool  # give each texture a sampler of its own, and drop the others
    invert_y: bool  # negate the y of `gl_Position`
    nan_clamp: bool  # have `min`, `max` and `clamp` prefer a number to a NaN
    discard_is_terminate: bool  # from SPIR-V 1.6, have `discard` end the invocation and not demote it
    lower: Iterable[str]  # "vectors" and "matrices": turn those into ordinary code
    lower_for: StrPath | DeviceProfile | None  # replace just what this device lacks, and keep its matrix instructions
    subgroup_size: int | None  # that lowered matrices are made for
    debug: bool  # put line information and the source text in the module
    debug_info: bool | Literal["no-source"]  # information for source-level debuggers
    strip: bool  # leave names out of the module, unless it has debug information
    optimize: bool  # leave out dead code, and the resources and inputs that only it uses
    hazards: bool  # false skips the warnings about run-time hazards
    warnings_are_errors: bool
    disabled_warnings: Iterable[str]
