"""Lowering as the options ask for it: by kind, or for a device. Only a compilation that lowers imports this."""

from __future__ import annotations

from glslcoop.base.options import Options
from glslcoop.diagnostics.reporter import Abort, Reporter
from glslcoop.emitter.program import emit
from glslcoop.ir.tree import Program
from glslcoop.transforms.lowering.program import lower
from glslcoop.transforms.lowering.target import Target, any_device


def with_device_version(options: Options) -> Options:
    """The options, with a SPIR-V version in which the device of `lower_for` keeps its subgroup size."""
    from glslcoop.devices.profile import DeviceProfile
    from glslcoop.devices.targets import newest_spirv

    assert isinstance(options.lower_for, DeviceProfile)
    changed = options.copy()
    changed.spirv_version = min(options.spirv_version, newest_spirv(options.lower_for))
    return changed


def lowered(program: Program, options: Options, reporter: Reporter) -> Program:
    """Raises `Abort` after reporting an error."""
    if options.lower_for is None:
        return lower(program, any_device(options), reporter)
    from glslcoop.transforms.lowering.fitting import lower_for_device

    return lower_for_device(program, _device_target(program, options, reporter), reporter)


def _device_target(program: Program, options: Options, reporter: Reporter) -> Target:
    """The device check says what is lacking, so the shader is first emitted as it is."""
    from glslcoop.devices.profile import DeviceProfile
    from glslcoop.devices.targets import TargetError, target_for
    from glslcoop.spirv.constants import SpecializationError

    assert isinstance(options.lower_for, DeviceProfile)
    plain = options.copy()
    # With lines, a module has unused types too. The target must be the same for `spirv` and for `debug_spirv`.
    plain.debug, plain.strip, plain.debug_info = True, False, False
    try:
        return target_for(options.lower_for, emit(program, plain, Reporter()), options)
    except (TargetError, SpecializationError) as error:
        reporter.error(program.workgroup_span, "lowering", f"the shader cannot be lowered: {error}")
        raise Abort from None
