"""What a back end provides. `Device`, `DeviceArray` and `Kernel` check every argument, and leave the work to these."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from glslcoop.runtime.errors import RunError
from glslcoop.runtime.launch import Bytes, ImageView

if TYPE_CHECKING:
    from glslcoop.devices.profile import DeviceProfile
    from glslcoop.diagnostics.messages import Diagnostic
    from glslcoop.runtime.host.specialized import Arguments, Specialized
    from glslcoop.runtime.resident.matrices import MatrixForm
    from glslcoop.runtime.statistics import Statistics

Groups: TypeAlias = tuple[int, int, int]


class Storage(ABC):
    """The memory of a resident array. Writes and reads come after all the work that is queued."""

    size: int

    @abstractmethod
    def write(self, data: Bytes) -> None: ...

    @abstractmethod
    def clear(self) -> None: ...

    @abstractmethod
    def read(self, into: Bytes) -> None: ...

    @abstractmethod
    def part(self, offset: int, size: int) -> Storage:
        """It shares this memory, and is never released."""

    @abstractmethod
    def address(self) -> int:
        """From now on, any kernel that uses addresses may read and write this memory."""

    @abstractmethod
    def release(self) -> None:
        """The garbage collector may call this at any moment and from any thread."""


# A kernel's argument is resident, or else the caller's own memory.
Operand: TypeAlias = Storage | Bytes


class Image(NamedTuple):
    """An image whose levels may be resident."""

    view: ImageView  # without levels
    levels: list[Operand]


class Call(ABC):
    """A kernel with its arrays bound, which can be dispatched again and again."""

    @abstractmethod
    def dispatch(self, groups: Groups, push: bytes) -> list[Diagnostic]:
        """Queue one dispatch. Gives the findings, if it is checked."""

    @abstractmethod
    def run(self, timed: bool) -> tuple[float | None, list[Diagnostic]]:
        """Dispatch once as the arguments say, and update those of the caller's arrays that are not resident."""

    @abstractmethod
    def time(self, count: int) -> float:
        """The seconds for this many dispatches in a row. Only resident arrays get the results."""

    def close(self) -> None:
        """Free what was made for this call."""
        return


class Executable(ABC):
    """A specialized shader, ready to run."""

    warnings: Sequence[Diagnostic] = ()  # about running it on this device

    @abstractmethod
    def bind(self, arguments: Arguments) -> Call: ...

    def statistics(self) -> Statistics | None:
        return None

    def check_groups(self, groups: Groups) -> None:
        """Raise if the device cannot dispatch so many."""
        return

    def release(self) -> None:
        """The garbage collector may call this at any moment and from any thread."""
        return


class Backend(ABC):
    """An open device. Hold `lock` while using it or anything that it made."""

    def __init__(self, name: str, profile: DeviceProfile | None) -> None:
        self.name = name
        self.profile = profile
        self.lock = threading.RLock()
        self.closed = False

    def require_open(self) -> None:
        if self.closed:
            raise RunError(f"the device `{self.name}` is closed, and its arrays and kernels with it")

    @abstractmethod
    def allocate(self, size: int) -> Storage:
        """Its contents are undefined."""

    @abstractmethod
    def load(self, shader: Specialized) -> Executable: ...

    def convert(self, data: Bytes, source: MatrixForm, target: MatrixForm) -> Bytes:
        """The matrix in another layout or type. For the executor, and for lowered shaders, the optimal layouts are
        row-major with no gaps."""
        return data.view(source.dtype).astype(target.dtype).view("uint8")

    def size_of(self, form: MatrixForm) -> int:
        return form.dense_size

    def wait(self) -> None:
        """Finish all that is queued."""
        return

    def collect(self) -> None:
        """Free what has been released, as soon as no queued work needs it."""
        return

    def close(self) -> None:
        self.closed = True
