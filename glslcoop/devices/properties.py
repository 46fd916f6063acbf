"""A profile from what Vulkan reports, and back. Both directions go by the names of the structures' members."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from glslcoop.devices.declarations import PhysicalDeviceType, SubgroupFeature
from glslcoop.devices.enumerants import lower_case
from glslcoop.devices.profile import DeviceProfile, MatrixCombination, VectorCombination, known_quirks
from glslcoop.devices.structures import members
from glslcoop.spec.cooperative import COMPONENT_VALUES, component_name
from glslcoop.spirv.cooperative import SCOPES

Values = Mapping[str, Any]


class Listing(NamedTuple):
    """How a device lists the multiply-adds of one extension."""

    extension: str
    structure: str
    field: str  # of a profile

    @property
    def command(self) -> str:
        return f"vkGetPhysicalDevice{self.structure.removeprefix('Vk')}"


LISTINGS = (
    Listing("VK_KHR_cooperative_matrix", "VkCooperativeMatrixPropertiesKHR", "matrix_combinations"),
    Listing("VK_NV_cooperative_matrix", "VkCooperativeMatrixPropertiesNV", "nv_matrix_combinations"),
    Listing("VK_NV_cooperative_matrix2", "VkCooperativeMatrixFlexibleDimensionsPropertiesNV", "flexible_combinations"),
    Listing("VK_NV_cooperative_vector", "VkCooperativeVectorPropertiesNV", "vector_combinations"),
)
# The members that a profile has fields for, as plain numbers. Most others are its `limits`.
FIELDS = {
    "vendorID": "vendor_id",
    "deviceID": "device_id",
    "driverID": "driver_id",
    "driverVersion": "driver_version",
    "subgroupSize": "subgroup_size",
    "minSubgroupSize": "min_subgroup_size",
    "maxSubgroupSize": "max_subgroup_size",
}
CONVERTED = ("apiVersion", "deviceType", "subgroupSupportedOperations")
OF_THE_MACHINE = ("deviceNodeMask", "deviceLUIDValid")
DEVICE_TYPES = lower_case(PhysicalDeviceType)
SUBGROUP_OPERATIONS = lower_case(SubgroupFeature)


def unpack_version(packed: int) -> tuple[int, int, int]:
    return (packed >> 22) & 0x7F, (packed >> 12) & 0x3FF, packed & 0xFFF


def pack_version(version: tuple[int, int, int]) -> int:
    return (version[0] << 22) | (version[1] << 12) | version[2]


def make_profile(
    values: Values, extensions: Iterable[str], features: Iterable[str], rows: Mapping[str, list[Values]], source: str
) -> DeviceProfile:
    """`rows` has the combinations by the names of their structures."""
    driver = f"{values.get('driverName', '')} {values.get('driverInfo', '')}".strip()
    operations = values.get("subgroupSupportedOperations", 0)
    apart = {*FIELDS, *CONVERTED, *OF_THE_MACHINE}
    fields = {field: values.get(member, 0) for member, field in FIELDS.items()}
    for listing in LISTINGS:
        fields[listing.field] = tuple(_combination(listing, row) for row in rows.get(listing.structure, ()))
    return DeviceProfile(
        name=values["deviceName"],
        api_version=unpack_version(values["apiVersion"]),
        driver=driver,
        device_type=DEVICE_TYPES.get(values.get("deviceType", 0), "other"),
        source=source,
        quirks=known_quirks(driver),
        extensions=frozenset(extensions),
        features=frozenset(features),
        records_all_features=True,
        limits={name: value for name, value in values.items() if name not in apart and not isinstance(value, str)},
        subgroup_operations=frozenset(name for bit, name in SUBGROUP_OPERATIONS.items() if operations & bit),
        **fields,
    )


def properties_of(profile: DeviceProfile) -> dict[str, Any]:
    """The `values` that `make_profile` would take."""
    operations = [bit for bit, name in SUBGROUP_OPERATIONS.items() if name in profile.subgroup_operations]
    return {
        **profile.limits,
        **{member: getattr(profile, field) for member, field in FIELDS.items()},
        "deviceName": profile.name,
        "apiVersion": pack_version(profile.api_version),
        "deviceType": _number(DEVICE_TYPES, profile.device_type or "other"),
        "driverName": profile.driver.partition(" ")[0],
        "driverInfo": profile.driver.partition(" ")[2],
        "subgroupSupportedOperations": sum(operations),
    }


def rows_of(profile: DeviceProfile, listing: Listing) -> list[Values]:
    """The `rows` that `make_profile` would take."""
    return [_row(listing, each) for each in getattr(profile, listing.field)]


def _number(names: Mapping[int, str], wanted: str) -> int:
    return next((number for number, name in names.items() if name == wanted), 0)


def _combination(listing: Listing, row: Values) -> MatrixCombination | VectorCombination:
    """Each structure starts with its sizes, if it has any, and its types, in the order of our fields."""
    declared = members(listing.structure)
    numbers = [row[name] for name, member in declared.items() if member.type == "ComponentType"]
    first, second, third, fourth, *fifth = (component_name(number, f"type{number}") for number in numbers)
    if fifth:
        return VectorCombination(first, second, third, fourth, fifth[0], bool(row["transpose"]))
    m, n, k = (row[name] for name in list(declared)[:3])
    saturating, scope = bool(row.get("saturatingAccumulation")), SCOPES.get(row["scope"], str(row["scope"]))
    return MatrixCombination(
        m, n, k, first, second, third, fourth, saturating, scope, row.get("workgroupInvocations", 0)
    )


def _row(listing: Listing, combination: MatrixCombination | VectorCombination) -> Values:
    declared = members(listing.structure)
    row = dict(zip(declared, combination.field_values(), strict=False))
    for name, member in declared.items():
        if member.type == "ComponentType":  # one that we have no name for is recorded by its number
            row[name] = int(row[name][4:]) if row[name].startswith("type") else COMPONENT_VALUES[row[name]]
    if isinstance(combination, MatrixCombination):
        row["scope"] = _number(SCOPES, combination.scope)
    return row
