"""The names of Vulkan's enumerants without what all of a type share."""

from __future__ import annotations

import re

_SUFFIX = re.compile(r"(_BIT)?(_(KHR|EXT|NV|AMD|ARM|QCOM|HUAWEI))?$")


def short_name(enumeration: str, enumerant: str) -> str:
    """`COMPUTE` for `VK_SHADER_STAGE_COMPUTE_BIT` of `ShaderStage`, with or without its `VK_`."""
    prefix = re.sub(r"(?<=[a-z])(?=[A-Z0-9])|(?<=[A-Z])(?=[A-Z][a-z])", "_", enumeration).upper()
    name = _SUFFIX.sub("", enumerant.removeprefix("VK_").removeprefix(f"{prefix}_"))
    return f"_{name}" if name[:1].isdigit() else name


def lower_case(enumeration: type) -> dict[int, str]:
    """The names by their values."""
    return {value: name.lower() for name, value in vars(enumeration).items() if name.isupper()}
