"""Everything besides the source text that decides a compilation's result."""

from __future__ import annotations

from glslcoop.base.hints import Callable, Final
from glslcoop.base.versions import SPIRV_1_6

# Uniform and storage blocks, storage images, textures, samplers, textures with a sampler, acceleration structures.
RESOURCE_KINDS: Final = ("ubo", "ssbo", "image", "texture", "sampler", "combined", "as")
LOWERINGS: Final = ("vectors", "matrices")


class Options:
    def __init__(self) -> None:
        # The text.
        self.defines: dict[str, str] = {}
        self.preamble = ""  # read as if it followed `#version`, after the `defines`
        self.include_dirs: list[str] = []
        # Asked first: (requested name, name of the including file) -> the text, or None if it has no such file.
        self.includer: Callable[[str, str], str | bytes | None] | None = None
        self.file_includes = True

        # The language.
        self.version = 0  # overrides `#version`, with `es`, when not 0
        self.es = False
        self.stage = "compute"  # empty: the source must say, with `#pragma shader_stage`
        self.force_stage = False  # `stage` holds even against that pragma
        self.source_entry_point = "main"
        self.limits: dict[str, int] = {}  # those that replace the defaults in `spec.resources`

        # The module.
        self.target_env = "vulkan1.3"
        self.spirv_version = SPIRV_1_6
        self.entry_point = "main"
        self.auto_bind = False
        # By stage ("" for all) and one of `RESOURCE_KINDS`, and then also by descriptor set. See `binding_base`.
        self.binding_bases: dict[tuple[str, str], int] = {}
        self.set_binding_bases: dict[tuple[str, str, int], int] = {}
        self.auto_map_locations = False
        self.keep_unused = False  # resources, inputs and outputs that no code uses
        self.combine_samplers = False
        self.invert_y = False
        self.nan_clamp = False
        self.discard_is_terminate = False  # from SPIR-V 1.6, where `discard` otherwise demotes
        self.optimize = False  # leave out dead code, and with it what only that code uses
        self.lower: set[str] = set()  # of `LOWERINGS`
        self.lower_for: object = None  # a `DeviceProfile`, whose package lies above this one
        self.subgroup_size = 0  # that lowered matrices are made for
        self.debug = False  # line information and source text
        self.debug_info = False  # NonSemantic.Shader.DebugInfo.100
        self.debug_info_source = False  # with the source text
        self.name_values = False  # for `watch`: a variable that is only a name for a value gets a copy of its own
        self.strip = False  # no names

        # The messages.
        self.hazards = True  # the warnings that glslc lacks
        self.spec: dict[int | str, int | float] = {}  # by id or name; for those warnings, and for `lower_for`
        self.spec_defaults = False  # for those warnings, constants have their defaults even if `spec` is empty
        self.warnings = True
        self.warnings_are_errors = False
        self.disabled_warnings: set[str] = set()

    def copy(self) -> Options:
        """Shares the lists and tables. Compiled classes have no `__dict__` for `copy.copy` to go by."""
        other = Options()
        for name in dir(self):
            value = getattr(self, name)
            if not name.startswith("_") and (name == "includer" or not callable(value)):
                setattr(other, name, value)
        return other

    def binding_base(self, stage: str, kind: str, descriptor_set: int) -> int:
        """What is added to a resource's written binding, and where the search for a free one starts."""
        base = self.binding_bases.get((stage, kind), self.binding_bases.get(("", kind), 0))
        base = self.set_binding_bases.get(("", kind, descriptor_set), base)
        return self.set_binding_bases.get((stage, kind, descriptor_set), base)
