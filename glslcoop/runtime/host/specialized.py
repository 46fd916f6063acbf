"""A shader with its specialization constants fixed, and the check of the arguments for one call of it."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from glslcoop.diagnostics.messages import CompileError, Diagnostic
from glslcoop.ir.stages import STAGES
from glslcoop.runtime.backend import Backend, Groups, Operand
from glslcoop.runtime.errors import RunError
from glslcoop.runtime.host.bindings import Key, Resources, Slot, bind, slots_with_uses
from glslcoop.runtime.host.packing import Packer, Pointer
from glslcoop.runtime.launch import Bytes, Shadow
from glslcoop.spec.layout import round_up
from glslcoop.spirv.constants import SpecializationError
from glslcoop.spirv.declarations import Declarations
from glslcoop.spirv.reader import SpirvError, read
from glslcoop.spirv.reflection import Reflection, describe

if TYPE_CHECKING:
    from glslcoop.api import Shader
    from glslcoop.devices.profile import DeviceProfile

SUBGROUP_SIZES = [1 << exponent for exponent in range(8)]
STEP_LIMIT = 100_000
MOST_GROUPS = (1 << 32) - 1
REMEMBERED_MODULES = 16
RAW = bytes | bytearray | memoryview
KERNEL = "a kernel"  # as the caller: `run`, and all that runs one as it does
FOR_FRAGMENTS = {KERNEL: "; use `draw`", "sanitize": "; give it a `size` to draw it"}  # advice, by caller


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How a kernel is to run; `run` explains each."""

    spec: Mapping[Any, Any] | None = None
    subgroup_size: int | None = None
    step_limit: int = STEP_LIMIT
    checks: bool = True
    strict: bool = False
    robust: bool = False
    outputs: Iterable[Any] = ()
    pixels: tuple[int, int] | None = None  # that a fragment shader covers; None for a compute shader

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
    resources: Resources
    push: Bytes  # covers the whole block; empty if there is none
    pointers: list[Pointer]
    warnings: list[Diagnostic]
    shadows: list[Shadow] = field(default_factory=list)

    def operands(self) -> list[Operand]:
        found = [each for operands in self.resources.buffers.values() for each in operands]
        found += [level for images in self.resources.images.values() for each in images for level in each.levels]
        return found + [each.target for each in self.pointers]


class Specialized:
    def __init__(self, shader: Shader | bytes, settings: Settings, caller: str = KERNEL) -> None:
        self.binary, self.described = binaries_of(shader, caller)
        self.settings = settings
        declared, reflection = read_module(self.described, settings.spec)
        self.declared, self.reflection = declared, reflection
        require_stage(reflection, "Fragment" if settings.pixels else "GLCompute", caller)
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
        self.uses_addresses = "PhysicalStorageBufferAddresses" in reflection.capabilities
        self.slots = _slots(self.described, _Spec.of(settings.spec))

    def arguments(self, buffers: Any, groups: object, push: object, backend: Backend | None) -> Arguments:
        require_dict("buffers", buffers)
        packer = Packer(self.reflection.buffer_references, backend)
        counts, bound = group_counts(groups), bind(self.slots, buffers or {}, packer)
        pushed = self._push_constants(push, packer)
        return Arguments(counts, bound, pushed, packer.pointers, packer.warnings, packer.shadows)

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


def binaries_of(shader: Shader | bytes, caller: str) -> tuple[bytes, bytes]:
    """The module for a driver, and one that is as sure as can be to have names and lines."""
    if isinstance(shader, RAW):
        return bytes(shader), bytes(shader)
    if not hasattr(shader, "debug_spirv"):
        raise RunError(f"{caller} needs a `Shader` or SPIR-V bytes, not a `{type(shader).__name__}`; compile it first")
    return shader.spirv, shader.debug_spirv


def require_stage(reflection: Reflection, stage: str, caller: str = KERNEL) -> None:
    if reflection.stage != stage:
        noun = next((each.noun for each in STAGES.values() if each.model == reflection.stage), "another")
        rule = "only fragment shaders can be drawn" if stage == "Fragment" else "only compute shaders can run"
        advice = FOR_FRAGMENTS.get(caller, "") if reflection.stage == "Fragment" else ""
        raise RunError(f"{rule}, and this is {noun} (stage `{reflection.stage}`){advice}")


@dataclass(frozen=True)
class _Spec:
    """Specialization constants as the key of a cache, in which 1, 1.0 and True differ."""

    text: str
    values: dict[Any, Any] = field(compare=False)

    @staticmethod
    def of(spec: Mapping[Any, Any] | None) -> _Spec:
        values = dict(spec or {})
        return _Spec(repr([(key, type(value), value) for key, value in values.items()]), values)


def read_module(binary: bytes, spec: Mapping[Any, Any] | None) -> tuple[Declarations, Reflection]:
    """Reading takes longer than many kernels, so the last few results are kept. They must not be changed."""
    return _read_module(binary, _Spec.of(spec))


@lru_cache(REMEMBERED_MODULES)
def _read_module(binary: bytes, spec: _Spec) -> tuple[Declarations, Reflection]:
    with module_errors():
        declared = Declarations(read(binary), spec.values)
        return declared, describe(declared)


@lru_cache(REMEMBERED_MODULES)
def _slots(binary: bytes, spec: _Spec) -> dict[Key, Slot]:
    return slots_with_uses(*_read_module(binary, spec))


def lowered_for(profile: DeviceProfile, shader: Shader | bytes, settings: Settings) -> Shader | bytes:
    """The shader as `lower_for` compiles it for the device, if that lacks something cooperative."""
    from glslcoop.api import compile_again
    from glslcoop.devices.check import lacking
    from glslcoop.devices.targets import kinds_to_lower

    module = binaries_of(shader, KERNEL)[1]
    with module_errors():
        constants = read_module(module, settings.spec)[1].spec_constants
        spec = {each.id: each.value for each in constants if each.specified or each.fixed}
        # A module alone is taken as it is wherever the runner can make it work.
        lower = lacking(module, profile, spec) if isinstance(shader, RAW) else kinds_to_lower(profile, module, spec)
    if not lower:
        return shader
    problem = f"`{profile.name}` needs the shader's {' and '.join(sorted(lower))} lowered"
    if isinstance(shader, RAW):
        raise RunError(f"{problem}, and that takes a `Shader` with its source, not SPIR-V")
    try:
        return compile_again(shader, lower_for=profile, spec=spec, subgroup_size=int(settings.subgroup_size or 0))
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
