"""One dispatch, validated and in plain bytes: all that the executor needs to know."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from glslcoop.runtime.launch.images import Bytes, ImageView, Sampler
from glslcoop.spirv.declarations import Declarations
from glslcoop.spirv.reader import Module

if TYPE_CHECKING:
    from glslcoop.diagnostics.messages import Diagnostic
    from glslcoop.spirv.reflection import Reflection

ALLOCATION_BITS = 48  # of an address, the offset takes the low bits and the number of an allocation the others
ALLOCATION_NUMBERS = range(0x1000, 0x8000)  # the lower ones are the executor's own
TILE = 8


@dataclass(slots=True)
class Reference:
    """An array that the kernel reaches through its address."""

    name: str  # for messages: "push constant `a`"
    data: Bytes
    holder: Bytes  # the push constants or the block that gets the address; never a user's array
    offset: int


@dataclass(slots=True)
class Allocation:
    """Memory whose address the host already knows, and may have stored anywhere."""

    name: str  # for messages
    address: int  # one of `ALLOCATION_NUMBERS`, shifted left by `ALLOCATION_BITS`
    data: Bytes


class Mask(Protocol):
    """A boolean for each byte of some memory: an array, or something that works out the parts that are asked for."""

    def __getitem__(self, part: slice, /) -> NDArray[np.bool_]: ...

    def __setitem__(self, part: slice, values: NDArray[np.bool_], /) -> None: ...


class Touch(NamedTuple):
    """The bytes that a launch has accessed in one way."""

    start: int
    end: int
    mask: NDArray[np.bool_] | None  # of those between the two, if not all
    writes: bool
    is_atomic: bool


@dataclass(slots=True, eq=False)
class Shadow:
    """What is known of each byte of some memory, which may overlap a launch's views in any way.

    A checked run updates what is given, at a cost that follows what it touches.
    """

    data: Bytes
    # An undefined value that comes from such a mask and is stored under one is recorded there. That is a finding only
    # if all that the launch reads of the array is undefined: padding is no mistake.
    undefined: Mask | None = None
    touches: list[Touch] | None = None
    is_output: bool = False  # the launch must leave no byte undefined


@dataclass(slots=True)
class Launch:
    binary: bytes
    module: Module
    declared: Declarations  # with `spec` applied
    reflection: Reflection  # likewise
    groups: tuple[int, int, int]
    # By SpecId, only the values given: little-endian, as wide as the constant's type (4 bytes for a bool).
    spec: dict[int, bytes]
    # By (set, binding), one for each descriptor: a single one unless the binding is an array. A binding that the entry
    # point never uses may be absent.
    buffers: dict[tuple[int, int], list[Bytes]]
    push: Bytes  # covers the whole block; empty if there is none
    references: list[Reference]
    subgroup_size: int | None  # None leaves it to the device; never None on the CPU
    step_limit: int  # the most iterations that one entry into a loop may make on the CPU
    warnings: list[Diagnostic] = field(default_factory=list)  # about the arguments
    # As `buffers`. A texel buffer is an image, and a combined image sampler is in both. None is a descriptor that was
    # never written, and so must not be used.
    images: dict[tuple[int, int], list[ImageView | None]] = field(default_factory=dict)
    samplers: dict[tuple[int, int], list[Sampler | None]] = field(default_factory=dict)
    allocations: list[Allocation] = field(default_factory=list)
    robust: bool = False  # outside a buffer or an image, reads give zero and writes are dropped
    shadows: list[Shadow] = field(default_factory=list)
    # For a fragment shader, the width and height that it covers. Each of `groups` is then a square of `TILE` pixels.
    pixels: tuple[int, int] | None = None

    def write_addresses(self, address_of: Callable[[Reference], int]) -> None:
        """A back end calls this once it has placed the referenced arrays, before it reads `push` and `buffers`."""
        for reference in self.references:
            address = address_of(reference).to_bytes(8, "little")
            reference.holder[reference.offset : reference.offset + 8] = np.frombuffer(address, np.uint8)
