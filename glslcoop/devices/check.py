"""What keeps a module from running on a device, found before a driver is asked to try."""

from __future__ import annotations

import os

from glslcoop.devices.blame import Blame
from glslcoop.devices.combinations import Combinations
from glslcoop.devices.descriptors import check_descriptors
from glslcoop.devices.features import check_features
from glslcoop.devices.limits import Limits
from glslcoop.devices.operands import check_operands
from glslcoop.devices.profile import DeviceProfile, load_profile
from glslcoop.devices.stage_limits import StageLimits
from glslcoop.diagnostics.messages import Diagnostic
from glslcoop.spirv.constants import Spec
from glslcoop.spirv.declarations import Declarations
from glslcoop.spirv.reader import read
from glslcoop.spirv.reflection import describe


def check_module(
    binary: bytes, device: str | os.PathLike[str] | DeviceProfile, spec: Spec | None = None
) -> list[Diagnostic]:
    """The errors, and warnings, for running any compiler's module on `device` with the specialization values `spec`.

    They have source lines if the module has. Raises `SpirvError`, `ProfileError` or `SpecializationError`.
    """
    found, _ = _check(binary, device, spec)
    return sorted(dict.fromkeys(found), key=lambda each: (each.file, each.line, each.column))


def lacking(binary: bytes, device: str | os.PathLike[str] | DeviceProfile, spec: Spec | None = None) -> set[str]:
    """Those of "vectors" and "matrices" whose lowering would cure an error of `check_module`."""
    return _check(binary, device, spec)[1]


def _check(
    binary: bytes, device: str | os.PathLike[str] | DeviceProfile, spec: Spec | None
) -> tuple[list[Diagnostic], set[str]]:
    profile = device if isinstance(device, DeviceProfile) else load_profile(device)
    declared = Declarations(read(binary), spec)
    blame = Blame(declared, describe(declared), profile.subgroup_size)
    found = [
        *check_features(blame, profile),
        *Limits(blame, profile).check(),
        *StageLimits(blame, profile).check(),
        *check_descriptors(blame, profile),
        *Combinations(blame, profile).check(),
        *check_operands(blame, profile),
    ]
    return [each for each in found if not blame.locations.silences(each)], blame.cures
