"""From a device's profile to what lowering must know of it, for one module."""

from __future__ import annotations

import math

from glslcoop.base.options import Options
from glslcoop.base.versions import SPIRV_1_5, SPIRV_1_6
from glslcoop.devices.check import check_module, lacking
from glslcoop.devices.profile import DeviceProfile
from glslcoop.devices.subgroups import requirable_sizes
from glslcoop.diagnostics.rendering import series
from glslcoop.spec.layout import round_up
from glslcoop.spirv.constants import Spec
from glslcoop.spirv.declarations import Declarations
from glslcoop.spirv.reader import read
from glslcoop.spirv.reflection import Reflection, describe
from glslcoop.transforms.lowering.target import Target, TileProduct

_SHARED_LIMITS = {
    "GLCompute": "maxComputeSharedMemorySize",
    "TaskEXT": "maxTaskSharedMemorySize",
    "MeshEXT": "maxMeshSharedMemorySize",
}
_LEAST_SHARED_BYTES = 16384  # that Vulkan guarantees


class TargetError(ValueError):
    """The options ask for something that the device does not offer, or that makes no sense."""


def newest_spirv(device: DeviceProfile) -> int:
    """A device that cannot be asked for a subgroup size gives a module its default only before SPIR-V 1.6."""
    has_one_size = device.min_subgroup_size == device.max_subgroup_size
    return SPIRV_1_6 if has_one_size or requirable_sizes(device, "GLCompute") else SPIRV_1_5


def target_for(device: DeviceProfile, module: bytes, options: Options) -> Target:
    """`module` is the shader as it is, with its names. Raises `TargetError` or `SpecializationError`."""
    parsed = read(module)
    named = describe(Declarations(parsed, Declarations(parsed).own_part(options.spec))).spec_constants
    # Constants that share an id all take the default of the named one, as that of a workgroup's size is mostly just 1.
    constants = {each.id: each.value for each in named}
    declared = Declarations(parsed, constants)
    reflection = describe(declared)
    for type in reflection.matrix_types:
        if min(type.rows, type.columns) < 1:
            raise TargetError(f"its specialization constants make a {type}")
    if 0 in (reflection.workgroup_size or ()):
        raise TargetError("its specialization constants make a workgroup without invocations")
    is_open = bool(declared.workgroup_size_ids) and reflection.workgroup_size == (1, 1, 1)
    size = None if is_open else reflection.workgroup_size
    subgroup = _subgroup_size(device, reflection.stage, size, options.subgroup_size)
    has_full_subgroups = subgroup > 0 and (size is None or size[0] % subgroup == 0)
    kinds = lacking(module, device, constants)
    if reflection.matrix_types and "matrices" not in kinds:
        # Nothing in a module asks for flexible dimensions, so a host that has not heard of them will not enable them.
        is_flexible = any(each.name == "flexible-dimensions" for each in check_module(module, device, constants))
        if is_flexible or not has_full_subgroups:
            kinds.add("matrices")

    target = Target(kinds | options.lower, subgroup, options.spirv_version)
    target.has_integer_dot &= "shaderIntegerDotProduct" in device.features
    target.quirks, target.is_cpu = device.quirks, device.device_type == "cpu"
    if has_full_subgroups and "matrices" not in options.lower:
        target.tiles = _tiles(device, reflection)
    target.shared_bytes = _free_shared_bytes(device, reflection)
    target.constants, target.given = constants, {each.id for each in named if each.specified}
    target.invocations = math.prod(size) if size else 0
    if reflection.matrix_types and "matrices" not in target.kinds:
        target.requires_subgroup_size = bool(options.subgroup_size) or subgroup != device.subgroup_size
    return target


def kinds_to_lower(device: DeviceProfile, module: bytes, spec: Spec) -> set[str]:
    """Those of "vectors" and "matrices" that `lower_for` would replace."""
    options = Options()
    options.spec = dict(spec)
    try:
        return target_for(device, module, options).kinds
    except TargetError:  # no lowering cures that, and the device check reports it
        return set()


def _free_shared_bytes(device: DeviceProfile, reflection: Reflection) -> int:
    limit = device.limit(_SHARED_LIMITS.get(reflection.stage, ""))
    taken = round_up(reflection.shared_bytes, 16)  # lowering's own variables are aligned to that
    return (_LEAST_SHARED_BYTES if limit == math.inf else int(limit)) - taken


def _subgroup_size(device: DeviceProfile, stage: str, workgroup: tuple[int, ...] | None, wanted: int) -> int:
    """By default the device's own, or else the largest that divides the workgroup, or else the least that holds it."""
    sizes = list(dict.fromkeys([device.subgroup_size, *reversed(requirable_sizes(device, stage))]))
    if wanted and wanted not in sizes:
        raise TargetError(f"{device.name} has subgroups of {series(sorted(sizes))}, not of {wanted}")
    if wanted or workgroup is None or not device.subgroup_size:
        return wanted or device.subgroup_size
    invocations = math.prod(workgroup)
    for_tiles = [size for size in sizes if workgroup[0] % size == 0]
    for_ordinary_code = [size for size in sizes if invocations % size == 0]
    for_ordinary_code += sorted(size for size in sizes if invocations < size)
    return [*for_tiles, *for_ordinary_code, device.subgroup_size][0]


def _tiles(device: DeviceProfile, reflection: Reflection) -> list[TileProduct]:
    has_extension = "VK_KHR_cooperative_matrix" in device.extensions
    if not has_extension or not device.offers_in("cooperativeMatrixSupportedStages", reflection.stage):
        return []
    return [
        TileProduct(each.m, each.n, each.k, (each.a, each.b, each.c), each.saturating)
        for each in device.matrix_combinations
        if each.scope == "subgroup" and each.c == each.result
    ]
