"""Profiles from other tools' reports: the text of `vulkaninfo`, and the JSON of Khronos's Vulkan profiles."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from glslcoop.devices import declarations
from glslcoop.devices.declarations import FEATURES, PROPERTIES, STRUCTURES
from glslcoop.devices.enumerants import short_name
from glslcoop.devices.profile import MAX_BYTES, DeviceProfile, ProfileError
from glslcoop.devices.properties import LISTINGS, Values, make_profile
from glslcoop.devices.structures import FLATTENED, Member, members

IDS = {"vendorID": "vendor id", "deviceID": "device id", "driverID": "driver id", "deviceType": "type of device"}
_DEVICE = re.compile(r"^GPU\d+:\n(?=VkPhysicalDeviceProperties:)", re.MULTILINE)
_LINE = re.compile(r"(\t*)(-?[\w\[\].]+(?: Extensions)?) *(?:= (.*)|:.*)?")
# Of the members that profiles know by the names that Vulkan 1.2 gave them.
_OWN_NAMES = {
    "subgroupSupportedStages": "supportedStages",
    "subgroupSupportedOperations": "supportedOperations",
    "subgroupQuadOperationsInAllStages": "quadOperationsInAllStages",
}
_VENDOR = re.compile(r"(KHR|EXT|NV)$")


@dataclass
class Report:
    """What a report says of one device, in its own words."""

    source: str
    name: str = ""
    extensions: set[str] = field(default_factory=set)
    structures: list[tuple[str, dict[str, Any]]] = field(default_factory=list)


def import_profiles(path: str | os.PathLike[str]) -> list[tuple[DeviceProfile, list[str]]]:
    """Each device in a report, with what the report does not say of it. Raises `ProfileError`."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise ProfileError(f"a report has at most {MAX_BYTES >> 20} MiB")
        text = data.decode(json.detect_encoding(data), "replace").replace("\r\n", "\n")  # PowerShell writes UTF-16
        reports = _read_json(json.loads(text)) if text.lstrip().startswith("{") else _read_text(text)
        if found := [_convert(each) for each in reports]:
            return found
        raise ProfileError("it is neither the text of `vulkaninfo --show-all` nor a Khronos profile")
    except OSError as error:
        raise ProfileError(f"cannot read `{path}`: {error.strerror}") from None
    except ProfileError as error:
        raise ProfileError(f"{path}: {error}") from None
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise ProfileError(f"{path}: the report is damaged ({error!r})") from None


def _read_json(data: dict[str, Any]) -> Iterator[Report]:
    for key, profile in data.get("profiles", {}).items():
        label = profile.get("label", key)
        report = Report(f"Imported from the Khronos profile “{label}”.", label.partition(" driver ")[0])
        for name in profile["capabilities"]:
            if isinstance(name, str):  # a list has alternatives, none of which is certain
                block = data["capabilities"][name]
                report.extensions.update(block.get("extensions", ()))
                report.structures += [*block.get("features", {}).items(), *block.get("properties", {}).items()]
        yield report


def _read_text(text: str) -> Iterator[Report]:
    for device in _DEVICE.split(text)[1:]:
        report = Report("Imported from the text of vulkaninfo.")
        for title, body in _outline(device).items():
            if title == "Device Extensions":
                report.extensions.update(body)
            elif listing := next((each for each in LISTINGS if each.command == title), None):
                report.structures += [(listing.structure, row) for row in body.values()]
            elif isinstance(body, dict):
                report.structures.append((title, body))
        yield report


def _outline(text: str) -> dict[str, Any]:
    """`name = value` lines as texts, and other lines as dicts of those that are indented below them."""
    parents: list[dict[str, Any]] = [{}]
    for match in filter(None, map(_LINE.fullmatch, text.splitlines())):
        indent, name, value = match.groups()
        del parents[len(indent) + 1 :]
        if name in parents[-1]:  # the elements of an array may repeat
            name += " " * len(parents[-1])
        parents[-1][name] = {} if value is None else value
        if value is None:
            parents.append(parents[-1][name])
    return parents[0]


def _convert(report: Report) -> tuple[DeviceProfile, list[str]]:
    values: dict[str, Any] = {"deviceName": report.name}
    features: set[str] = set()
    mentioned: set[str] = set()
    rows: dict[str, list[Values]] = {}
    for name, given in report.structures:
        if "Features" in name:
            mentioned.update(given)
            features.update(member for member, value in given.items() if value in (True, "true"))
        elif any(name == listing.structure for listing in LISTINGS):
            rows.setdefault(name, []).append(_values(name, given))
        elif name in STRUCTURES or (name := _VENDOR.sub("", name)) in STRUCTURES:
            values |= _values(name, given)
    if "apiVersion" not in values:
        raise ProfileError("it does not give the device's version of Vulkan")
    known = {member for name in STRUCTURES if "Features" in name for member in members(name)}
    made = make_profile(values, report.extensions, features & known, rows, report.source)
    return DeviceProfile.from_dict(made.to_dict()), list(_lacks(values, report.extensions, rows, mentioned))


def _lacks(values: Values, extensions: set[str], rows: dict[str, list[Values]], features: set[str]) -> Iterator[str]:
    for listing in LISTINGS:
        if listing.extension in extensions and listing.structure not in rows:
            yield f"the shapes and types of `{listing.extension}`"
    for noun, chain, given in (("features", FEATURES, features), ("limits", PROPERTIES, set(values))):
        for name, owners in chain.items():
            if extensions.intersection(owners) and given.isdisjoint(members(name)):
                yield f"the {noun} of `{min(extensions.intersection(owners))}`"
    yield from (f"the {words}" for member, words in IDS.items() if member not in values)


def _values(structure: str, given: dict[str, Any]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, member in members(structure).items():
        value = given.get(name, given.get(_OWN_NAMES.get(name) or name.removesuffix("NV")))
        if value is None:
            continue
        if member.type in FLATTENED:
            values |= _values(member.type, value)
        elif member.type == "char":
            values[name] = str(value)
        elif member.type not in STRUCTURES and member.type != "u8" and _is_readable(member, value):
            values[name] = _value(member, value)
    return values


def _is_readable(member: Member, given: Any) -> bool:
    """Enumerants are given by name, and we know the names only of those that a check can look at."""
    words = given if isinstance(given, list | dict) else [given]
    return member.type != "u32" or not any(isinstance(word, str) and word[:1].isupper() for word in words)


def _value(member: Member, given: Any) -> Any:
    if member.length:
        return tuple(_number(member, each) for each in given)
    if isinstance(given, list | dict):  # of flags; those that stand for several add nothing
        flags = {_number(member, each) for each in given}
        return sum(flag for flag in flags if flag.bit_count() == 1)
    return _number(member, given)


def _number(member: Member, given: Any) -> Any:
    if not isinstance(given, str):
        return float(given) if member.type == "f32" else int(given)
    word = re.sub(r".*\((\d+)\)", r"\1", given).strip()  # a version is followed by its packed form
    if word in ("true", "false"):
        return int(word == "true")
    if re.match(r"-?\d", word):
        return float(word) if member.type == "f32" else int(word, 0)
    return getattr(getattr(declarations, member.type), short_name(member.type, word), 0)
