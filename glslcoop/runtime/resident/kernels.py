"""Kernels that stay on a device. A call with arrays that it has seen before skips their check."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any

from glslcoop.diagnostics.messages import Diagnostic
from glslcoop.runtime.backend import Backend, Call, Executable, Groups
from glslcoop.runtime.errors import FindingWarning, RunError
from glslcoop.runtime.host.packing import REFUSALS, plain_packer
from glslcoop.runtime.host.specialized import Arguments, Specialized, group_counts
from glslcoop.runtime.host.textures import Texture
from glslcoop.runtime.launch import Sampler
from glslcoop.runtime.statistics import Statistics
from glslcoop.spirv.reflection import Reflection

REMEMBERED_CALLS = 256  # for each kernel


class Kernel:
    """A compute shader on a device, from `Device.kernel`. Calling it queues a dispatch."""

    _executable: Executable | None = None  # None once it is closed

    def __init__(self, backend: Backend, shader: Specialized) -> None:
        self._backend = backend
        self._shader = shader
        self._calls: dict[tuple[object, ...], Call] = {}  # by the keys of `buffers`, then their identities
        self._pack = _push_shortcut(shader)
        self._last_groups: tuple[object, Groups] = 1, (1, 1, 1)  # as given, and as checked
        with backend.lock:
            backend.require_open()
            self._executable = backend.load(shader)

    @property
    def device(self) -> str:
        """The name of its device."""
        return self._backend.name

    @property
    def reflection(self) -> Reflection:
        """With the specialization constants applied."""
        return self._shader.reflection

    @property
    def statistics(self) -> Statistics | None:
        """What the driver's compiler made of it. None if the driver does not tell, and on the CPU."""
        with self._backend.lock:
            return self._open().statistics()

    def __call__(
        self,
        buffers: Mapping[Any, Any] | None = None,
        *,
        groups: int | Sequence[int] = 1,
        push: Mapping[Any, Any] | bytes | None = None,
    ) -> None:
        """Queue a dispatch, which sees all that earlier calls on this device wrote. The arguments are those of `run`.

        An array on the host is copied to the device for this call alone. If the kernel may write it, the call waits
        and updates it.
        """
        backend = self._backend
        with backend.lock:
            try:
                call, pushed = self._calls.get(_identity(buffers)), self._pack(push)
            except (AttributeError, *REFUSALS):
                call = None
            if call is None or backend.closed:
                findings = self._check_and_dispatch(buffers, groups, push)
            else:
                given, counts = self._last_groups
                findings = call.dispatch(counts if groups is given else self._groups(groups), pushed)
        if findings:
            warn(findings)

    def _groups(self, groups: object) -> Groups:
        counts = group_counts(groups)
        self._open().check_groups(counts)
        if type(groups) in (int, tuple):  # a list may change
            self._last_groups = groups, counts
        return counts

    def _check_and_dispatch(self, buffers: Any, groups: object, push: object) -> list[Diagnostic]:
        executable, arguments = self._open(), self._arguments(buffers, groups, push)
        call, kept = executable.bind(arguments), False
        try:
            findings = call.run(timed=False)[1]
            kept = self._remember(buffers, arguments, call)
        finally:
            if not kept:
                call.close()
        return [*self._first_warnings(), *findings]

    def _first_warnings(self) -> Sequence[Diagnostic]:
        """Those about the kernel itself are given once."""
        executable = self._open()
        found, executable.warnings = executable.warnings, ()
        return found

    def _remember(self, buffers: Any, arguments: Arguments, call: Call) -> bool:
        """Keep the call if nothing but its groups and its push constants can differ the next time."""
        try:
            identity = _identity(buffers)
        except AttributeError:
            return False
        if arguments.pointers or identity in self._calls:
            return False
        if len(self._calls) >= REMEMBERED_CALLS:
            self._calls.pop(next(iter(self._calls))).close()
        self._calls[identity] = call
        return True

    def _arguments(self, buffers: Any, groups: object, push: object) -> Arguments:
        arguments = self._shader.arguments(buffers, groups, push, self._backend)
        self._open().check_groups(arguments.groups)
        if found := arguments.warnings:  # only `sanitize`, which changes no array, goes on after these
            problems = "\n".join(f"{each.message}; {each.help}" for each in found)
            raise RunError(problems, kind=found[0].name, findings=found)
        return arguments

    def _open(self) -> Executable:
        self._backend.require_open()
        if self._executable is None:
            raise RunError("the kernel is closed")
        return self._executable

    def close(self) -> None:
        """Free the kernel. Calls that are already queued still run."""
        with self._backend.lock:
            self._release()
            self._backend.collect()

    def _release(self) -> None:
        executable, self._executable, self._calls = self._executable, None, {}
        if executable:
            executable.release()

    __del__ = _release

    def __repr__(self) -> str:
        return f"<glslcoop.Kernel on {self._backend.name!r}>"


@contextmanager
def bound(kernel: Kernel, buffers: Any, groups: object, push: object) -> Iterator[tuple[Call, Arguments]]:
    """The kernel with these arguments, for `run` and `bench`. Other threads wait for the device meanwhile."""
    with kernel._backend.lock:
        executable, arguments = kernel._open(), kernel._arguments(buffers, groups, push)
        call = executable.bind(arguments)
        try:
            yield call, arguments
        finally:
            call.close()


def run_once(kernel: Kernel, buffers: Any, groups: object, push: object) -> tuple[float | None, list[Diagnostic]]:
    """The kernel's seconds, and the findings. It is closed afterwards."""
    with closing(kernel), bound(kernel, buffers, groups, push) as (call, _):
        seconds, findings = call.run(timed=True)
        return seconds, [*kernel._first_warnings(), *findings]


def warn(findings: list[Diagnostic]) -> None:
    """As from the line that called this function's caller."""
    for each in findings:
        warnings.warn(FindingWarning(each), stacklevel=3)


def _identity(buffers: Any) -> tuple[object, ...]:
    """Raises `AttributeError` unless all the arrays are resident. A closed one has lost its identity."""
    if buffers is None:
        return ()
    try:
        return (*buffers, *[array._identity for array in buffers.values()])
    except AttributeError:
        return (*buffers, *map(_identity_of, buffers.values()))


def _identity_of(value: Any) -> object:
    if isinstance(value, Sampler):
        return value
    if isinstance(value, Texture):
        return value.sampler, value.format, value.levels, value.swizzle, _identity_of(value.arrays)
    if isinstance(value, list | tuple):
        return tuple(map(_identity_of, value))
    return value._identity


def _push_shortcut(shader: Specialized) -> Callable[[Any], bytes]:
    """A function that packs the usual push constants quickly, and raises one of `REFUSALS` for all others."""
    block, size = shader.reflection.push_constants, shader.push_size
    if block is None:
        return lambda push: b""
    from_dict = plain_packer(block)

    def pack(push: Any) -> bytes:
        if from_dict and type(push) is dict:
            return from_dict(push)
        if type(push) is bytes and len(push) == size:
            return push
        raise TypeError

    return pack
