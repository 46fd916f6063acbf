"""Whether a device has as many descriptors for one stage as a module uses."""

from __future__ import annotations

from collections.abc import Iterator

from glslcoop.devices.blame import Blame
from glslcoop.devices.profile import DeviceProfile
from glslcoop.diagnostics.messages import Diagnostic
from glslcoop.spirv.reflection import Binding, is_binding

SAMPLED = ("sampled_image", "combined_image_sampler", "uniform_texel_buffer")
STORED = ("storage_image", "storage_texel_buffer")
# What follows `maxPerStage` in a limit's name, before and after `UpdateAfterBind`; a noun; the kinds that count.
LIMITS = (
    ("Descriptor", "Samplers", "samplers", ("sampler", "combined_image_sampler")),
    ("Descriptor", "SampledImages", "sampled images", SAMPLED),
    ("Descriptor", "StorageImages", "storage images", STORED),
    ("Descriptor", "UniformBuffers", "uniform buffers", ("uniform_buffer",)),
    ("Descriptor", "StorageBuffers", "storage buffers", ("storage_buffer",)),
    ("Descriptor", "InputAttachments", "input attachments", ("input_attachment",)),
    ("Descriptor", "AccelerationStructures", "acceleration structures", ("acceleration_structure",)),
    ("", "Resources", "resources", (*SAMPLED, *STORED, "uniform_buffer", "storage_buffer", "input_attachment")),
)


def check_descriptors(blame: Blame, device: DeviceProfile) -> Iterator[Diagnostic]:
    """Reports the first limit that is passed. An array without a size counts as one descriptor."""
    used = sorted((each for each in blame.reflection.bindings if each.used), key=lambda each: each.count)
    warnings = []
    for infix, suffix, noun, kinds in LIMITS:
        longest = {(each.set, each.binding): each for each in used if each.kind in kinds}  # of a binding's aliases
        count = sum(max(each.count, 1) for each in longest.values())
        name = f"maxPerStage{infix}{suffix}"
        limit, raised = device.limit(name), device.limits.get(f"maxPerStage{infix}UpdateAfterBind{suffix}")
        if count <= limit:
            continue
        message = f"the shader uses {count} {noun}, but {device.name} allows {limit} in one stage (`{name}`)"
        largest = max(reversed(longest.values()), key=lambda each: each.count)
        if not isinstance(raised, int) or count > raised:
            yield _report(blame, largest, message, "", "")
            return
        advice = f"it allows {raised} if the host puts them into update-after-bind sets"
        warnings.append(_report(blame, largest, message, advice, "update-after-bind"))
    yield from warnings[:1]


def _report(blame: Blame, binding: Binding, message: str, advice: str, warning: str) -> Diagnostic:
    declared = blame.declared
    variable = next(
        each
        for each in declared.variables.values()
        if is_binding(declared, each) and declared.binding_of(each) == (binding.set, binding.binding)
    )
    cause = declared.module.definitions[variable.id]
    return blame.report(cause, message, depends_on=[variable.type.id], help=advice, warning=warning)
