"""`glslcoop devices`."""

from __future__ import annotations

import click

from glslcoop.base.writing import overwrites
from glslcoop.cli.common import fail_on_input, write_output
from glslcoop.cli.tables import combination_sections, listed, section
from glslcoop.devices.features import BY_STAGE
from glslcoop.devices.profile import DeviceProfile, ProfileError, devices_named, load_profile
from glslcoop.diagnostics.rendering import dotted, printable
from glslcoop.runtime.errors import RunError


@click.command("devices")
@click.argument("device", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print one device's profile, for `check --device`.")
@click.option("-o", "--output", metavar="OUT", help="Write that profile to a file.")
@click.option("--profile", metavar="NAME_OR_JSON", help="Show a shipped or saved profile in place of a real device.")
@click.option(
    "--import", "report", metavar="FILE", help="Read the text of `vulkaninfo --show-all`, or a Khronos profile's JSON."
)
def devices_command(
    device: str | None, as_json: bool, output: str | None, profile: str | None, report: str | None
) -> None:
    """Show this machine's Vulkan devices, or the one whose index or part of whose name is DEVICE."""
    if profile is not None and (device is not None or report is not None):
        raise click.UsageError(f"give {'--import' if device is None else 'DEVICE'} or --profile, not both")
    if report and output and overwrites(output, [report]):
        raise click.UsageError("the output would overwrite the report")
    try:
        if report is not None:
            found = _imported_devices(report, device)
        else:
            found = {0: load_profile(profile)} if profile is not None else _real_devices(device)
    except ProfileError as error:
        raise click.UsageError(printable(str(error))) from None
    except RunError as error:
        fail_on_input("", error)
    if as_json or output:
        first = next(iter(found.values()))
        if len(found) > 1:
            click.echo(printable(f"note: this is the profile of {first.name}; name a DEVICE for another"), err=True)
        write_output(output or "-", first.to_json())
    else:
        write_output("-", "\n".join(_device_text(index, each) for index, each in found.items()))


def _imported_devices(path: str, choice: str | None) -> dict[int, DeviceProfile]:
    from glslcoop.devices.importing import import_profiles

    imported = import_profiles(path)
    profiles = [profile for profile, _ in imported]
    chosen = range(len(profiles)) if choice is None else devices_named(choice, profiles)
    if not chosen:
        raise ProfileError(f"`{path}` has no device `{choice}`")
    for profile, lacks in (imported[index] for index in chosen):
        for lack in lacks:
            click.echo(printable(f"note: the report of {profile.name} lacks {lack}"), err=True)
    return {index: profiles[index] for index in chosen}


def _real_devices(choice: str | None) -> dict[int, DeviceProfile]:
    from glslcoop.runtime.vulkan import list_devices
    from glslcoop.runtime.vulkan.instance import choose_adapter

    wanted = choice and choose_adapter(choice).profile
    return {index: each for index, each in enumerate(list_devices()) if not wanted or each == wanted}


def _device_text(index: int, device: DeviceProfile) -> str:
    sizes = {device.min_subgroup_size, device.max_subgroup_size} - {0, device.subgroup_size}
    choice = f" ({device.min_subgroup_size} to {device.max_subgroup_size} on request)" if sizes else ""
    facts = [
        ("type", device.device_type.replace("_", " ")),
        ("driver", f"{device.driver}, Vulkan {dotted(device.api_version)}"),
        ("vendor and device", f"{device.vendor_id:#06x}, {device.device_id:#06x}" if device.vendor_id else "unknown"),
        ("subgroup size", f"{device.subgroup_size}{choice}"),
        ("workgroup invocations", device.limits.get("maxComputeWorkGroupInvocations", "unknown")),
        ("shared memory bytes", device.limits.get("maxComputeSharedMemorySize", "unknown")),
    ]
    for noun, limit, _ in BY_STAGE.values():
        if limit in device.limits:
            facts.append((noun, "in " + ", ".join(device.stages_of(limit) or ["no stage"])))
    if device.source:
        facts.append(("source", device.source))
    lines = section(f"device {index}: {device.name}", facts) + combination_sections(device)
    flexible = [(each.shape, each.signature) for each in device.flexible_combinations]
    lines += section("flexible dimensions (multiples of M×N×K)", flexible)
    lines += listed("cooperative features", sorted(each for each in device.features if "cooperative" in each.lower()))
    return "\n".join(lines)
