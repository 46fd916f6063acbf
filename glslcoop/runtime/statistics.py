"""What a driver's compiler says of a kernel, in the same words for every vendor."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from glslcoop.diagnostics.messages import Diagnostic

NAMES = {  # the drivers' own, in lower case
    "registers": ("register count", "vgprs", "number of gprs", "gprs", "registers used"),
    "spills": ("spilled vgprs", "spills to memory", "spill count", "spills", "stp count"),
    "scratch_bytes": ("local memory size", "scratch size", "slm size", "scratch memory size"),
    "shared_bytes": ("shared memory size", "lds size", "workgroup memory size"),
    "occupancy": ("subgroups per simd", "max warps/sm", "max waves per core"),
}
FIGURES = {
    "registers": "{} registers",
    "spills": "{} spills",
    "scratch_bytes": "{} bytes of scratch memory",
    "shared_bytes": "{} bytes of shared memory",
    "occupancy": "occupancy {}",
}
SIZE_MASK = (1 << 32) - 1  # NVIDIA's driver adds 2³⁶ to the size of local memory


@dataclass(frozen=True, kw_only=True)
class Statistics:
    """A figure that the driver does not give is None. `str()` gives the others in a line."""

    registers: int | None = None  # of each invocation
    spills: int | None = None  # of registers to memory
    scratch_bytes: int | None = None  # for those, and for local arrays that are indexed at run time
    shared_bytes: int | None = None
    occupancy: int | None = None  # the subgroups that fit on one SIMD or SM at a time
    reported: dict[str, bool | int | float] = field(default_factory=dict, hash=False)  # by the driver's own names
    code: dict[str, str] = field(default_factory=dict, hash=False, repr=False)  # the listings that it offers, by name

    @staticmethod
    def of(reported: Mapping[str, bool | int | float], code: Mapping[str, str]) -> Statistics:
        by_name = {name.lower(): value for name, value in reported.items()}
        figures: dict[str, Any] = {
            figure: int(by_name[name]) & SIZE_MASK
            for figure, names in NAMES.items()
            for name in names
            if name in by_name
        }
        return Statistics(**figures, reported=dict(reported), code=dict(code))

    @property
    def spilled(self) -> bool:
        """Whether some of an invocation's own values lie in memory."""
        return bool(self.spills or self.scratch_bytes)

    def to_dict(self) -> dict[str, Any]:
        """Plain data, ready for `json.dumps`, without the listings."""
        return {name: value for name, value in asdict(self).items() if name != "code"}

    def __str__(self) -> str:
        return self._listed(*FIGURES)

    def _listed(self, *names: str) -> str:
        return ", ".join(FIGURES[name].format(value) for name in names if (value := getattr(self, name)) is not None)

    def spill_warning(self) -> Diagnostic:
        figures = self._listed("registers", "spills", "scratch_bytes")
        return Diagnostic(
            "warning",
            f"the kernel keeps values in memory, not in registers: {figures}",
            "spill",
            help="try smaller tiles or more invocations, and index local arrays only by constants or in unrolled loops",
        )
