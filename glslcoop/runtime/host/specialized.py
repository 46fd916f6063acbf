"""A shader with its specialization constants fixed, and the check of the arguments for one call of it."""

from __future__ import annotations

import numbers
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from glslcoop.diagnostics.messages import CompileError, Diagnostic
from glslcoop.ir.stages import STAGES
from glslcoop.runtime.backend import Backend, Groups, Operand
from glslcoop.runtime.errors import RunError
from glslcoop.runtime.host.bindings import bind, slots_of
from glslcoop.runtime.host.packing import Packer, Pointer
from glslcoop.runtime.launch import Bytes
from glslcoop.spec.layout import round_up
from glslcoop.spirv.constants import SpecializationError
from glslcoop.spirv.declarations import Declarations
from glslcoop.spirv.reader import SpirvError, read
from glslcoop.spirv.reflection import describe

if TYPE_CHECKING:
    from glslcoop.api import Shader
    from glslcoop.devices.profile import DeviceProfile

SUBGROUP_SIZES = [1 << exponent for exponent in range(8)]
STEP_LIMIT = 100_000
MOST_GROUPS = (1 << 32) - 1
RAW = bytes | bytearray | memoryview


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How a kernel is to run; `run` explains each."""

    spec: Mapping[Any, Any] | None = None
    subgroup_size: int | None = None
    step_limit: int = STEP_LIMIT
    checks: bool = True
    strict: bool = False

    def __post_init__(self) -> None:
        if self.subgroup_size is not None and self.subgroup_size not in SUBGROUP_SIZES:
            raise RunError(f"`subgroup_size` must be a power of two from 1 to 128, not {self.subgroup_size!r}")
        if not isinstance(self.step_limit, numbers.Integral) or self.step_limit < 1:
            raise RunError(f"`step_limit` must be a positive whole number, not {self.step_limit!r}")
        require_dict("spec", self.spec)


@dataclass(slots=True)
class Arguments:
    """Those of one call, checked."""

    groups: Groups
    buffers: dict[tuple[int, int], list[Operand]]  # by (set, binding), one for each descriptor
    push: Bytes  # covers the whole block; empty if there is none
    pointers: list[Pointer]
    warnings: list[Diagnostic]


class Specialized:
    def __init__(self, shader: Shader | bytes, settings: Settings, caller: str = "a kernel") -> None:
        if isinstance(shader, RAW):
            self.binary = self.described = bytes(shader)
        elif hasattr(shader, "debug_spirv"):
            # Only the second is sure to have names and lines.
            self.binary, self.described = shader.spirv, shader.debug_spirv
        else:
            given = type(shader).__name__
            raise RunError(f"{caller} needs a `Shader` or SPIR-V bytes, not a `{given}`; compile it first")
        self.settings = settings
        with module_errors():
            declared = Declarations(read(self.described), settings.spec)
            self.reflection = reflection = describe(declared)
        if reflection.stage != "GLCompute":
            noun = next((each.noun for each in STAGES.values() if each.model == reflection.stage), "another")
            raise RunError(f"only compute shaders can run, and this is {noun} (stage `{reflection.stage}`)")
        self.workgroup_size = declared.workgroup_size
        if 0 in self.workgroup_size:
            raise RunError(f"the workgroup size {self.workgroup_size} has no invocations")
        self.module = declared.module
        self.constants = {each.id: each.encode() for each in reflection.spec_constants if each.specified}
        required = reflection.required_subgroup_size
        self.subgroup_size = int(settings.subgroup_size or required)  # 0 leaves it to the device
        if required and self.subgroup_size != required:
            raise RunError(f"the shader was lowered for subgroups of {required}, not of {self.subgroup_size}")
        self.push_size = round_up(reflection.push_constants.size, 4) if reflection.push_constants else 0
        self.uses_push = any(declared.variables[id].storage == "PushConstant" for id in declared.used_variables)
        self.slots = slots_of(reflection)
        for slot in self.slots.values():
            for each in slot.used:
                if each.block is None:
                    raise RunError(f"{slot} is a `{each.kind}` descriptor, but only buffers can be given to a kernel")

    def arguments(self, buffers: Any, groups: object, push: object, backend: Backend | None) -> Arguments:
        require_dict("buffers", buffers)
        packer = Packer(self.reflection.buffer_references, backend)
        counts, bound = group_counts(groups), bind(self.slots, buffers or {}, packer)
        return Arguments(counts, bound, self._push_constants(push, packer), packer.pointers, packer.warnings)

    def _push_constants(self, push: object, packer: Packer) -> Bytes:
        block, data = self.reflection.push_constants, np.zeros(self.push_size, np.uint8)
        if block is None:  # or the compiler dropped it as unused
            return data
        if isinstance(push, RAW | np.ndarray):
            raw = push.tobytes() if isinstance(push, np.ndarray) else bytes(push)
            if len(raw) < block.size:
                raise RunError(
                    f"`push` is too short: it has {len(raw)} bytes, and the push constants take {block.size}"
                )
            data[: block.size] = np.frombuffer(raw, np.uint8, block.size)
            return data
        if not isinstance(push, Mapping | None):
            raise RunError(f"`push` must be a dict or bytes, not a `{type(push).__name__}`")
        if not push and not self.uses_push:
            return data
        return packer.pack("the push constants", block, push or {})


def lowered_for(profile: DeviceProfile, shader: Shader | bytes, settings: Settings) -> Shader | bytes:
    """The shader with ordinary code in place of those cooperative types that the device cannot run as they are."""
    from glslcoop.api import compile_again
    from glslcoop.devices.check import lacking

    with module_errors():
        lower = lacking(Specialized(shader, settings).described, profile, settings.spec)
    if not lower:
        return shader
    problem = f"`{profile.name}` needs the shader's {' and '.join(sorted(lower))} lowered"
    if isinstance(shader, RAW):
        raise RunError(f"{problem}, and that takes a `Shader` with its source, not SPIR-V")
    try:
        return compile_again(shader, lower=lower, subgroup_size=int(settings.subgroup_size or profile.subgroup_size))
    except CompileError as error:
        raise RunError(f"{problem}, but that fails:\n{str(error).rstrip()}") from None
    except ValueError as error:
        raise RunError(f"{problem}, but {error}") from None


def require_dict(name: str, value: object) -> None:
    if not isinstance(value, Mapping | None):
        raise RunError(f"`{name}` must be a dict, not a `{type(value).__name__}`")


def group_counts(groups: Any) -> Groups:
    counts = list(groups) if np.iterable(groups) else [groups]
    if not 1 <= len(counts) <= 3 or not all(isinstance(n, int | np.integer) and 0 <= n <= MOST_GROUPS for n in counts):
        raise RunError(f"`groups` must be one to three whole numbers from 0 to 2³² - 1, not {groups!r}")
    x, y, z = map(int, [*counts, 1, 1][:3])
    return x, y, z


@contextmanager
def module_errors() -> Iterator[None]:
    try:
        yield
    except (SpirvError, SpecializationError) as error:
        raise RunError(str(error)) from error
