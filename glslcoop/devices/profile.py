"""What a Vulkan device offers a shader, and the JSON file that records it."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Callable, Mapping, Sequence

from glslcoop.base.hints import TYPE_CHECKING
from glslcoop.base.records import Record
from glslcoop.base.writing import write_file
from glslcoop.spec import vulkan
from glslcoop.spirv.cooperative import MatrixCombination, VectorCombination

__all__ = [
    "DeviceProfile",
    "MatrixCombination",
    "ProfileError",
    "VectorCombination",
    "load_profile",
    "shipped_profiles",
]

if TYPE_CHECKING:
    from typing import Any, TypeVar

    T = TypeVar("T")
    R = TypeVar("R", bound=Record)

Limit = int | float | tuple[int | float, ...]
FORMAT = "glslcoop-device-profile"
VERSION = 1
MAX_BYTES = 1 << 22
TRIPLES = ("maxComputeWorkGroupSize", "maxComputeWorkGroupCount", "maxTaskWorkGroupSize", "maxMeshWorkGroupSize")
CHECKED_LIMITS = (
    "maxComputeWorkGroupInvocations",
    "maxComputeSharedMemorySize",
    "maxPushConstantsSize",
    "maxBoundDescriptorSets",
    "cooperativeMatrixWorkgroupScopeMaxWorkgroupSize",
    "cooperativeMatrixWorkgroupScopeReservedSharedMemory",
    "cooperativeMatrixFlexibleDimensionsMaxDimension",
    "maxCooperativeVectorComponents",
)
# For each execution model, its VkShaderStageFlagBits and what messages call it.
STAGE_BITS = {
    "Vertex": (0x1, "vertex"),
    "TessellationControl": (0x2, "tessellation control"),
    "TessellationEvaluation": (0x4, "tessellation evaluation"),
    "Geometry": (0x8, "geometry"),
    "Fragment": (0x10, "fragment"),
    "GLCompute": (0x20, "compute"),
    "TaskEXT": (0x40, "task"),
    "TaskNV": (0x40, "task"),
    "MeshEXT": (0x80, "mesh"),
    "MeshNV": (0x80, "mesh"),
    "RayGenerationKHR": (0x100, "ray generation"),
    "AnyHitKHR": (0x200, "any-hit"),
    "ClosestHitKHR": (0x400, "closest-hit"),
    "MissKHR": (0x800, "miss"),
    "IntersectionKHR": (0x1000, "intersection"),
    "CallableKHR": (0x2000, "callable"),
}
# Release 0.1.0 asked a device for the features of Vulkan 1.3 and of these extensions only.
FIRST_RECORDED = """
    ARM_shader_core_builtins EXT_shader_64bit_indexing EXT_shader_atomic_float EXT_shader_atomic_float2
    EXT_shader_float8 EXT_shader_long_vector EXT_shader_ocp_microscaling_types EXT_shader_replicated_composites
    EXT_shader_subgroup_partitioned INTEL_shader_integer_functions2 KHR_compute_shader_derivatives
    KHR_cooperative_matrix KHR_shader_bfloat16 KHR_shader_clock KHR_shader_expect_assume KHR_shader_float_controls2
    KHR_shader_fma KHR_shader_maximal_reconvergence KHR_shader_quad_control KHR_shader_relaxed_extended_instruction
    KHR_shader_subgroup_rotate KHR_shader_subgroup_uniform_control_flow KHR_workgroup_memory_explicit_layout
    NV_cooperative_matrix NV_cooperative_matrix2 NV_cooperative_matrix_decode_vector NV_cooperative_vector
    NV_raw_access_chains NV_shader_atomic_float16_vector NV_shader_sm_builtins VALVE_shader_mixed_float_dot_product
""".split()
# The bugs that lowering works around, by the first word of the driver's name.
KNOWN_QUIRKS = {"llvmpipe": frozenset({"partial-subgroup-barrier", "sparse-lookup-crash"})}
SHIPPED = os.path.join(os.path.dirname(__file__), "profiles")


class ProfileError(ValueError):
    """A device profile is missing, damaged or of a newer format."""


class DeviceProfile(Record):
    """Names are Vulkan's own; component types and scopes are those of `glslcoop.spec.cooperative.COMPONENT_TYPES` and
    `glslcoop.spirv.cooperative.SCOPES`, which map Vulkan's enumerants to them.

    `limits` holds numeric and boolean (0 or 1) properties by their struct members' names.
    One that is absent is not checked.
    """

    name: str
    api_version: tuple[int, int, int]
    driver: str = ""  # its name and version
    device_type: str = ""  # VkPhysicalDeviceType in lower case: discrete_gpu, cpu...
    source: str = ""  # where the figures came from
    vendor_id: int = 0
    device_id: int = 0
    driver_id: int = 0  # VkDriverId
    driver_version: int = 0
    quirks: frozenset[str] = frozenset()
    extensions: frozenset[str] = frozenset()
    features: frozenset[str] = frozenset()  # those that can be enabled
    limits: Mapping[str, Limit] = {}
    subgroup_size: int = 0  # the default
    min_subgroup_size: int = 0
    max_subgroup_size: int = 0
    subgroup_operations: frozenset[str] = frozenset()  # VkSubgroupFeatureFlagBits: basic, vote, shuffle_relative...
    matrix_combinations: tuple[MatrixCombination, ...] = ()
    nv_matrix_combinations: tuple[MatrixCombination, ...] = ()
    flexible_combinations: tuple[MatrixCombination, ...] = ()
    vector_combinations: tuple[VectorCombination, ...] = ()
    records_all_features: bool = False  # if not, those of extensions outside `FIRST_RECORDED` are not checked

    def __hash__(self) -> int:
        return hash((self.name, self.driver))

    def records_features_of(self, extension: str) -> bool:
        if extension == "VK_KHR_maintenance8":  # a device with the extension must have its one feature
            return False
        is_core = not extension or vulkan.PROMOTED.get(extension, (2, 0)) <= (1, 3)
        return self.records_all_features or is_core or extension.removeprefix("VK_") in FIRST_RECORDED

    def offers_in(self, limit: str, stage: str) -> bool:
        """Whether a limit that is a set of stages has this execution model; true where that is not recorded."""
        stages = self.limits.get(limit)
        return not isinstance(stages, int) or stage not in STAGE_BITS or bool(stages & STAGE_BITS[stage][0])

    def stages_of(self, limit: str) -> list[str]:
        """The stages in such a limit, in words."""
        return list(dict.fromkeys(word for stage, (_, word) in STAGE_BITS.items() if self.offers_in(limit, stage)))

    def limit(self, name: str) -> float:
        """A numeric limit; infinity where the profile does not record it."""
        limit = self.limits.get(name)
        return limit if isinstance(limit, int) else math.inf

    def to_dict(self) -> dict[str, Any]:
        """The profile as its file holds it."""
        data: dict[str, Any] = {"format": FORMAT, "version": VERSION}
        for field, value in vars(self).items():
            if field.endswith("combinations"):
                value = [dict(vars(combination)) for combination in value]
            elif field == "limits":
                value = {name: list(limit) if isinstance(limit, tuple) else limit for name, limit in value.items()}
            elif isinstance(value, frozenset | set | tuple):
                value = list(value) if isinstance(value, tuple) else sorted(value)
            data[field] = value
        if not self.records_all_features:
            del data["records_all_features"]
        return data

    def to_json(self) -> str:
        """JSON with one entry of each list to a line, so that two profiles compare well."""
        lines = []
        for key, value in self.to_dict().items():
            text = json.dumps(value)
            if value and isinstance(value, dict):
                entries = [f"{json.dumps(name)}: {json.dumps(limit)}" for name, limit in sorted(value.items())]
                text = "{\n    " + ",\n    ".join(entries) + "\n  }"
            elif value and isinstance(value, list) and key != "api_version":
                text = "[\n    " + ",\n    ".join(map(json.dumps, value)) + "\n  ]"
            lines.append(f'  "{key}": {text}')
        return "{\n" + ",\n".join(lines) + "\n}\n"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the profile, whole or not at all."""
        write_file(os.fspath(path), self.to_json().encode())

    @classmethod
    def from_dict(cls, data: object) -> DeviceProfile:
        """The inverse of `to_dict`. Unknown keys are ignored, so that later versions can add some."""
        if not isinstance(data, dict) or data.get("format") != FORMAT:
            raise ProfileError("this is not a device profile, as `glslcoop devices -o FILE` writes them")
        version = _count(data.get("version"), "version")
        if version > VERSION:
            raise ProfileError(f"the profile has format version {version}, which needs a newer glslcoop")
        profile = _record(cls, data, "")
        return profile if "quirks" in data else profile.replace(quirks=known_quirks(profile.driver))


def known_quirks(driver: str) -> frozenset[str]:
    return KNOWN_QUIRKS.get(driver.partition(" ")[0], frozenset())


def devices_named(wanted: str | int, profiles: Sequence[DeviceProfile]) -> list[int]:
    """The indices of those that go by an index or by their name in any case, or else by a part of the name."""
    key, names = str(wanted).casefold(), [each.name.casefold() for each in profiles]
    matches = [index for index, name in enumerate(names) if key in (str(index), name)]
    # `4090` is no index, but a part of a name; `1` is never one.
    if matches or isinstance(wanted, int) or len(key) <= 2:
        return matches
    return [index for index, name in enumerate(names) if key in name]


def shipped_profiles() -> list[str]:
    return sorted(name.removesuffix(".json") for name in os.listdir(SHIPPED) if name.endswith(".json"))


def load_profile(name_or_path: str | os.PathLike[str]) -> DeviceProfile:
    """A shipped profile by its name, such as `nvidia-h200`, or one from a file. Raises `ProfileError`."""
    if not isinstance(name_or_path, str | os.PathLike):
        raise ProfileError(f"give a device's profile, or the name or file of one, not {name_or_path!r}")
    shipped = shipped_profiles()
    path = os.path.join(SHIPPED, f"{name_or_path}.json") if name_or_path in shipped else os.fspath(name_or_path)
    try:
        with open(path, "rb") as file:
            text = file.read(MAX_BYTES + 1)
        if len(text) > MAX_BYTES:
            raise ProfileError(f"a device profile has at most {MAX_BYTES >> 20} MiB")
        return DeviceProfile.from_dict(json.loads(text))
    except FileNotFoundError:
        choices = ", ".join(f"`{name}`" for name in shipped)
        raise ProfileError(f"there is no device profile `{name_or_path}`: give a file, or one of {choices}") from None
    except OSError as error:
        raise ProfileError(f"cannot read `{path}`: {error.strerror}") from None
    except ProfileError as error:
        raise ProfileError(f"{path}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise ProfileError(f"{path}: the profile is not valid JSON: {error}") from None


def _exactly(kind: type[T], expected: str) -> Callable[[object, str], T]:
    def convert(value: object, where: str) -> T:
        if not isinstance(value, kind):
            raise ProfileError(f"`{where}` must be {expected}")
        return value

    return convert


_text, _flag = _exactly(str, "a string"), _exactly(bool, "true or false")
_list, _object = _exactly(list, "a list"), _exactly(dict, "an object")


def _count(value: object, where: str) -> int:
    if not isinstance(value, int) or not 0 <= value < 1 << 64:
        raise ProfileError(f"`{where}` must be a whole number, not negative")
    return int(value)


def _each(convert: Callable[[object, str], T], value: object, where: str) -> tuple[T, ...]:
    return tuple(convert(item, f"{where}[{index}]") for index, item in enumerate(_list(value, where)))


def _triple(value: object, where: str) -> tuple[int, ...]:
    if len(_list(value, where)) != 3:
        raise ProfileError(f"`{where}` must be three numbers")
    return _each(_count, value, where)


def _limits(value: object, where: str) -> dict[str, Limit]:
    """Limits that are not numbers, which later versions may record, are dropped."""
    limits: dict[str, Limit] = {}
    for name, limit in _object(value, where).items():
        if name in TRIPLES:
            limits[name] = _triple(limit, f"{where}.{name}")
        elif name in CHECKED_LIMITS:
            limits[name] = _count(limit, f"{where}.{name}")
        elif isinstance(limit, int | float):
            limits[name] = limit
        elif isinstance(limit, list) and all(isinstance(each, int | float) for each in limit):
            limits[name] = tuple(limit)
    return limits


def _matrix(value: object, where: str) -> MatrixCombination:
    combination = _record(MatrixCombination, value, where)
    if not combination.m * combination.n * combination.k:
        raise ProfileError(f"`{where}` has a size of 0")
    return combination


def _vector(value: object, where: str) -> VectorCombination:
    return _record(VectorCombination, value, where)


_READERS: dict[object, Callable[[object, str], object]] = {  # by a field's annotation
    "str": _text,
    "bool": _flag,
    "int": _count,
    "tuple[int, int, int]": _triple,
    "frozenset[str]": lambda value, where: frozenset(_each(_text, value, where)),
    "Mapping[str, Limit]": _limits,
    "tuple[MatrixCombination, ...]": lambda value, where: _each(_matrix, value, where),
    "tuple[VectorCombination, ...]": lambda value, where: _each(_vector, value, where),
}


def _record(kind: type[R], value: object, where: str) -> R:
    data, arguments = _object(value, where), {}
    for name, annotation in kind.__annotations__.items():
        path = f"{where}.{name}" if where else name
        if name in data:
            arguments[name] = _READERS[annotation](data[name], path)
        elif not hasattr(kind, name):
            raise ProfileError(f"`{path}` is missing")
    return kind(**arguments)
