"""Each option once. A row makes the library's keyword, the flag of the commands, and a switch of each stand-in."""

from __future__ import annotations

import os

from glslcoop.arguments import values
from glslcoop.arguments.parameters import Parameter
from glslcoop.base.hints import TYPE_CHECKING, Callable, Final, Iterable, Mapping, Sequence
from glslcoop.base.options import LOWERINGS, RESOURCE_KINDS, Options
from glslcoop.base.versions import SPIRV_VERSIONS, TARGET_ENVS

if TYPE_CHECKING:
    from typing import Any


class Option:
    """`apply` puts the keyword's value in `Options`. Without it, the keyword sets the `bool` field of its name."""

    def __init__(
        self,
        parameter: Parameter,
        apply: Callable[[Options, Any], None] | None = None,
        glslc: str = "",
        glslang: str = "",
    ) -> None:
        self.parameter = parameter
        self.apply = apply
        self.glslc = glslc  # the stand-ins' flags that turn such a field on
        self.glslang = glslang


def _table(keyword: str, given: Any, contents: str) -> Any:
    if not hasattr(given, "items"):
        raise TypeError(f"`{keyword}` takes a dict of {contents}, not {given!r}")
    return given.items()


def _several(keyword: str, given: Any) -> Any:
    if isinstance(given, str) or hasattr(given, "__fspath__"):
        raise TypeError(f"`{keyword}` takes a list: write [{given!r}]")
    if not hasattr(given, "__iter__"):
        raise TypeError(f"`{keyword}` takes a list, not {given!r}")
    return given


def _text(keyword: str, given: object, noun: str) -> str:
    if not isinstance(given, str):
        raise TypeError(f"`{keyword}` takes {noun}, not {given!r}")
    return given


def _look_up(keyword: str, given: object, table: dict[str, int]) -> int:
    if not isinstance(given, str) or given not in table:
        raise ValueError(f"`{keyword}` must be one of {', '.join(table)}, not {given!r}")
    return table[given]


def _defines(options: Options, given: object) -> None:
    for name, value in _table("defines", given, "names and values"):
        values.check_macro_name(name)
        if isinstance(value, bool):
            options.defines[name] = "1" if value else "0"
        else:
            options.defines[name] = "" if value is None else str(value)


def _preamble(options: Options, given: object) -> None:
    options.preamble += _text("preamble", given, "text")


def _include_dirs(options: Options, given: object) -> None:
    options.include_dirs += [os.fspath(folder) for folder in _several("include_dirs", given)]


def _includer(options: Options, given: Any) -> None:
    from functools import cache

    if not callable(given):
        raise TypeError(f"`includer` takes a function, not {given!r}")
    options.includer = cache(given)  # `Shader.debug_spirv` must get the same answers


def _stage(options: Options, given: object) -> None:
    options.stage = values.stage_named("stage", str(given))
    options.force_stage = True


def _glsl_version(options: Options, given: object) -> None:
    options.version, options.es = values.language_version("glsl_version", str(given))


def _limits(options: Options, given: object) -> None:
    for name, limit in _table("limits", given, "names and numbers"):
        options.limits |= values.resource_limits(f"{name} {limit}")


def _target_env(options: Options, given: object) -> None:
    options.spirv_version = _look_up("target_env", given, TARGET_ENVS)
    options.target_env = str(given)


def _target_spv(options: Options, given: object) -> None:
    options.spirv_version = _look_up("target_spv", given, SPIRV_VERSIONS)


def _entry_point(options: Options, given: object) -> None:
    options.entry_point = _text("entry_point", given, "a name")


def _source_entry_point(options: Options, given: object) -> None:
    options.source_entry_point = _text("source_entry_point", given, "a name")


def _binding_bases(options: Options, given: object) -> None:
    for kind, base in _table("binding_bases", given, "kinds and numbers"):
        values.one_of("binding_bases", str(kind), RESOURCE_KINDS)
        options.binding_bases["", kind] = values.whole_number("binding_bases", str(base))


def _lower(options: Options, given: object) -> None:
    for kind in _several("lower", given):
        options.lower.add(values.one_of("lower", str(kind), LOWERINGS))


def _lower_for(options: Options, given: Any) -> None:
    from glslcoop.devices.profile import DeviceProfile, load_profile

    options.lower_for = given if isinstance(given, DeviceProfile) else load_profile(given)


def _subgroup_size(options: Options, given: object) -> None:
    options.subgroup_size = int(values.one_of("subgroup_size", str(given), values.SUBGROUP_SIZES))


def _debug_info(options: Options, given: object) -> None:
    if isinstance(given, str) and given != "no-source":
        raise ValueError(f"`debug_info` takes True, False or 'no-source', not {given!r}")
    options.debug_info = True
    options.debug_info_source = given != "no-source"


def _disabled_warnings(options: Options, given: object) -> None:
    for name in _several("disabled_warnings", given):
        values.check_warning_name(str(name))
        options.disabled_warnings.add(name)


def _pairs(texts: Iterable[str]) -> dict[str, str]:
    return {name: value for name, _, value in [text.partition("=") for text in texts]}


def _definitions(texts: Iterable[str]) -> dict[str, str]:
    defines = _pairs(texts)
    for name in defines:
        values.check_macro_name(name)
    return defines


def _lowerings(texts: Iterable[str]) -> list[str]:
    return [values.one_of("--lower", kind, LOWERINGS) for kinds in texts for kind in kinds.split(",")]


# Of every command that reads GLSL.
SOURCE_OPTIONS: Final = [
    Option(Parameter("defines", "-D", "Define a macro.", "NAME[=VALUE]", repeats=True, parse=_definitions), _defines),
    Option(
        Parameter("include_dirs", "-I", "Search DIR for included files.", "DIR", repeats=True, is_path=True),
        _include_dirs,
    ),
    Option(Parameter("preamble", "--preamble", "Read TEXT as if it followed #version.", "TEXT"), _preamble),
    Option(
        Parameter(
            "stage",
            "--stage",
            "Such as frag or fragment; by default from a pragma or the suffix, or else compute.",
            "STAGE",
            list(dict.fromkeys([*values.STAGES, *values.STAGES.values()])),
        ),
        _stage,
    ),
    Option(
        Parameter("glsl_version", "--glsl-version", "Override #version, as with 460 or 310es.", "VERSION"),
        _glsl_version,
    ),
    Option(Parameter("limits", "--limit", "Set a resource limit.", "NAME=N", repeats=True, parse=_pairs), _limits),
    Option(
        Parameter("target_env", "--target-env", "The Vulkan version; by default vulkan1.3.", choices=list(TARGET_ENVS)),
        _target_env,
    ),
    Option(
        Parameter(
            "target_spv",
            "--target-spv",
            "The SPIR-V version; by default the newest that the Vulkan version guarantees.",
            choices=list(SPIRV_VERSIONS),
        ),
        _target_spv,
    ),
    Option(Parameter("entry_point", "--entry-point", "The entry point's name in the module.", "NAME"), _entry_point),
    Option(
        Parameter("source_entry_point", "--source-entry-point", "Its name in the source.", "NAME"), _source_entry_point
    ),
    Option(
        Parameter("auto_bind", "--auto-bind", "Give a binding to each resource that lacks one."),
        glslc="-fauto-bind-uniforms",
        glslang="--amb",
    ),
    Option(
        Parameter(
            "binding_bases",
            "--binding-base",
            "Add N to the bindings of a KIND: ubo, ssbo, image, texture, sampler, combined or as.",
            "KIND=N",
            repeats=True,
            parse=_pairs,
        ),
        _binding_bases,
    ),
    Option(
        Parameter("auto_map_locations", "--auto-map-locations", "Give a location to each input and output without."),
        glslc="-fauto-map-locations",
        glslang="--aml",
    ),
    Option(Parameter("keep_unused", "--keep-unused", "Keep resources, inputs and outputs that no code uses.")),
    Option(
        Parameter("combine_samplers", "--combine-samplers", "Give each texture a sampler of its own."),
        glslc="-fauto-combined-image-sampler",
        glslang="--auto-sampled-textures",
    ),
    Option(
        Parameter("invert_y", "--invert-y", "Negate the y of gl_Position."), glslc="-finvert-y", glslang="--invert-y"
    ),
    Option(
        Parameter("nan_clamp", "--nan-clamp", "Have min, max and clamp prefer a number to a NaN."),
        glslc="-fnan-clamp",
        glslang="--nan-clamp",
    ),
    Option(
        Parameter("discard_is_terminate", "--discard-is-terminate", "Have discard end the invocation, not demote it."),
        glslc="--discard-is-terminate",
        glslang="--discard-is-terminate",
    ),
]
# Of `compile` and `check`. The commands that run a kernel lower it for their device.
LOWERING_OPTIONS: Final = [
    Option(
        Parameter(
            "lower",
            "--lower",
            "Turn these cooperative types into ordinary code.",
            "vectors|matrices",
            repeats=True,
            parse=_lowerings,
        ),
        _lower,
    ),
    Option(Parameter("lower_for", "--lower-for", "Replace just what this device lacks.", "NAME_OR_JSON"), _lower_for),
    Option(
        Parameter("subgroup_size", "--subgroup-size", "The size that lowered matrices are made for.", "N"),
        _subgroup_size,
    ),
]
# Of `compile` alone.
OUTPUT_OPTIONS: Final = [
    Option(Parameter("debug", "-g", "Keep line information and source text."), glslc="-g", glslang="-g"),
    Option(Parameter("debug_info", "-gVS --debug-info", "Add information for source-level debuggers."), _debug_info),
    Option(Parameter("strip", "-O --strip", "Leave names out."), glslang="-g0"),
]
# Keywords without a flag of their own.
LIBRARY_OPTIONS: Final = [
    Option(Parameter("includer"), _includer),
    Option(Parameter("file_includes")),
    Option(Parameter("optimize")),
    Option(Parameter("hazards"), glslc="-Wall", glslang="-Wall"),
    Option(Parameter("warnings_are_errors"), glslc="-Werror", glslang="-Werror"),
    Option(Parameter("disabled_warnings"), _disabled_warnings),
]

# By keyword, in the order in which they are applied.
OPTIONS: Final = {
    row.parameter.name: row for row in SOURCE_OPTIONS + LOWERING_OPTIONS + OUTPUT_OPTIONS + LIBRARY_OPTIONS
}


def parameters_of(rows: Sequence[Option]) -> list[Parameter]:
    return [row.parameter for row in rows]


def make_options(filename: str, keywords: Mapping[str, object]) -> Options:
    options = Options()
    options.stage = values.stage_of(filename) or "compute"
    return apply_keywords(options, keywords)


def apply_keywords(options: Options, keywords: Mapping[str, object]) -> Options:
    """Raises `TypeError` or `ValueError` for a wrong one. An empty value of any but a switch changes nothing."""
    given = dict(keywords)
    for keyword in given:
        if keyword not in OPTIONS:
            raise TypeError(f"unknown option {keyword!r}; the options are {', '.join(OPTIONS)}")
    for keyword, row in OPTIONS.items():
        if keyword not in given:
            continue
        if row.apply is None:
            setattr(options, keyword, bool(given[keyword]))
        elif given[keyword]:
            row.apply(options, given[keyword])
    options.strip &= not (options.debug or options.debug_info)
    return options
