"""Whether each shipped device runs a module as it is, runs it once lowered, or cannot run it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Literal, TypeAlias

from glslcoop.devices.check import check_module
from glslcoop.devices.profile import DeviceProfile, load_profile, shipped_profiles
from glslcoop.devices.targets import kinds_to_lower
from glslcoop.diagnostics.messages import CompileError, Diagnostic
from glslcoop.spirv.constants import Spec
from glslcoop.spirv.reflection import reflect


@dataclass(frozen=True)
class Verdict:
    status: Literal["as it is", "lowered", "cannot"]
    remark: str = ""
    errors: tuple[Diagnostic, ...] = ()  # those that no lowering cures


Lower: TypeAlias = Callable[[DeviceProfile], bytes]  # compiles the shader for a device, or raises `CompileError`


def survey(module: bytes, spec: Spec, lower: Lower | None) -> dict[str, Verdict]:
    """By the name of each shipped profile. A module without its source has no `lower`."""
    return {name: _judge(module, device, spec, lower) for name, device in _shipped().items()}


@cache
def _shipped() -> dict[str, DeviceProfile]:
    return {name: load_profile(name) for name in shipped_profiles()}


def _judge(module: bytes, device: DeviceProfile, spec: Spec, lower: Lower | None) -> Verdict:
    kinds = kinds_to_lower(device, module, spec)
    if kinds and lower is None:
        return Verdict("lowered", f"its {' and '.join(sorted(kinds))} must be lowered, from the source")
    try:
        module = lower(device) if kinds and lower else module
        found = check_module(module, device, spec)
    except CompileError as error:
        found = error.diagnostics
    if errors := tuple(each for each in found if each.severity == "error"):
        return Verdict("cannot", errors[0].message, errors)
    if kinds:
        return Verdict("lowered", _what_became(module, kinds, spec))
    return Verdict("as it is", next((each.help for each in found if each.name == "full-subgroups"), ""))


def _what_became(module: bytes, kinds: set[str], spec: Spec) -> str:
    reflection = reflect(module, spec=spec)
    tiles = ", ".join(dict.fromkeys(f"{each.shape} {each.a} → {each.c}" for each in reflection.matrix_combinations))
    parts = [f"matrices to {f'tiles of {tiles}' if tiles else 'ordinary code'}"] if "matrices" in kinds else []
    parts += ["vectors to ordinary code"] if "vectors" in kinds else []
    parts += [f"subgroups of {reflection.required_subgroup_size}"] if reflection.required_subgroup_size else []
    return "; ".join(parts)
