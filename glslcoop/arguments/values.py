"""The values that options take, read alike by the library and every command. A wrong one raises `ValueError`."""

from __future__ import annotations

import os

from glslcoop.base.hints import Iterable
from glslcoop.ir.stages import BY_SUFFIX

STAGES = {suffix: stage.name for suffix, stage in BY_SUFFIX.items()}
DESKTOP_VERSIONS = ("140", "150", "330", "400", "410", "420", "430", "440", "450", "460")
ES_VERSIONS = ("310", "320")
SUBGROUP_SIZES = ("1", "2", "4", "8", "16", "32", "64", "128")
LARGEST_NUMBER = 0x7FFFFFFF


def suffix(path: str) -> str:
    return os.path.splitext(path)[1][1:]


def stage_of(path: str) -> str:
    """The stage that `x.frag` or `x.frag.glsl` names, or nothing."""
    return STAGES.get(suffix(path.removesuffix(".glsl")), "")


def one_of(option: str, value: str, choices: Iterable[str]) -> str:
    if value not in choices:
        raise ValueError(f"`{option}` does not support {value!r}; it takes {', '.join(choices)}")
    return value


def stage_named(option: str, name: str) -> str:
    """A stage goes by its name or its suffix."""
    return STAGES.get(name) or one_of(option, name, STAGES.values())


def language_version(option: str, text: str) -> tuple[int, bool]:
    """The number of a version such as `450`, `450core` or `310 es`, and whether it is of OpenGL ES."""
    number, profile = text[:3], text[3:].lstrip()
    if number in DESKTOP_VERSIONS and profile in ("", "core", "compatibility"):
        return int(number), False
    if number in ES_VERSIONS and profile in ("", "es"):
        return int(number), True
    raise ValueError(f"`{option}` does not support {text!r}; it takes {', '.join(DESKTOP_VERSIONS)}, 310es, 320es")


def whole_number(option: str, text: str, least: int = 0) -> int:
    if not (text.removeprefix("-").isdecimal() and least <= int(text) <= LARGEST_NUMBER):
        raise ValueError(f"`{option}` takes a whole number from {least} to {LARGEST_NUMBER}, not {text!r}")
    return int(text)


def resource_limits(text: str) -> dict[str, int]:
    """From names and values in turn, as `glslc --show-limits` and `glslang -c` print them."""
    from glslcoop.spec.resources import DEFAULT_LIMITS

    words = text.split()
    limits = {}
    for name, value in zip(words[::2], [*words[1::2], ""], strict=False):
        if name in DEFAULT_LIMITS:
            limits[name] = whole_number(name, value, -LARGEST_NUMBER)
        elif not name.endswith(("Loops", "Indexing")):  # glslang lists these too, for versions that Vulkan lacks
            raise ValueError(f"no limit is named {name!r}; `glslcoop-glslc --show-limits` lists the names")
    return limits


def spec_constant(text: str) -> tuple[int | str, int | float | bool]:
    """From `ID=VALUE` or `NAME=VALUE`."""
    name, _, value = text.partition("=")
    key = int(name) if name.isdecimal() else name
    if value in ("true", "false"):
        return key, value == "true"
    try:
        return key, int(value, 0) if value.lstrip("+-").isdecimal() or "x" in value.lower() else float(value)
    except ValueError:
        raise ValueError(f"--spec takes ID_OR_NAME=VALUE with a number, true or false, not {text!r}") from None


def check_macro_name(name: str) -> None:
    if not (name.isascii() and name.partition("(")[0].isidentifier()):
        raise ValueError(f"{name!r} is not a macro name")
    if name.startswith("GL_"):
        raise ValueError(f"`{name}` cannot be defined: names that begin with `GL_` are reserved")


def check_warning_name(name: str) -> None:
    from glslcoop.diagnostics.names import WARNING_NAMES

    if name not in WARNING_NAMES:
        raise ValueError(f"no warning is named {name!r}; the names are {', '.join(sorted(WARNING_NAMES))}")
