"""The search: each candidate is compiled, checked, run for its output, and only then timed."""

from __future__ import annotations

import itertools
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import click
import numpy as np

from glslcoop import api
from glslcoop.devices.profile import DeviceProfile
from glslcoop.diagnostics.messages import CompileError, Diagnostic
from glslcoop.runtime.cpu import launch_of
from glslcoop.runtime.errors import RunError
from glslcoop.runtime.host.specialized import (
    STEP_LIMIT,
    Settings,
    Specialized,
    group_counts,
    lowered_for,
    module_errors,
    require_dict,
)
from glslcoop.runtime.launch import Launch
from glslcoop.runtime.resident import Device, DeviceChoice, open_device, opened
from glslcoop.runtime.resident.device import load_kernel
from glslcoop.runtime.resident.kernels import Kernel, bound
from glslcoop.runtime.timing import WARM_UP, Method, require_amount
from glslcoop.runtime.tuning.comparison import Arrays, difference
from glslcoop.runtime.tuning.doubts import (
    Probe,
    Unread,
    drops_tail,
    leaves_terms_out,
    read_in_order,
    tiles_of,
    whole_numbers,
)
from glslcoop.runtime.tuning.results import Candidate, Tuning
from glslcoop.runtime.tuning.sampling import Sample, sanitized, unread_ends
from glslcoop.runtime.tuning.scratch import Scratch, wanted_arrays
from glslcoop.runtime.tuning.targets import Targets, Use
from glslcoop.runtime.tuning.vote import MOST_OUTPUTS, Verdict, Vote
from glslcoop.spirv.constants import SpecializationError
from glslcoop.spirv.reader import SpirvError

T = TypeVar("T")
Values: TypeAlias = dict[Any, Any]
Varying: TypeAlias = T | Callable[[Values], T]
DURATION = 0.1
MOST_CANDIDATES = 1_000_000  # before `where` thins them
HELD_ALREADY = "which held what is expected already; if they are to stay, give them all one value"
# The warnings that say that a kernel is undefined on the device.
HAZARDS = frozenset(
    {"alignment", "bounds", "divergence", "full-subgroups", "varying-argument", "vector-format", "zero-stride"}
)


def tune(
    source: str | os.PathLike[str] | api.Shader | bytes,
    buffers: Varying[Mapping[Any, Any] | None] = None,
    *,
    spec: Mapping[Any, Any] | None = None,
    defines: Mapping[str, Any] | None = None,
    groups: Varying[int | Sequence[int]] = 1,
    push: Varying[Mapping[Any, Any] | bytes | None] = None,
    where: Callable[[Values], object] | None = None,
    expected: Mapping[Any, object] | Callable[[Values], object] | None = None,
    tolerance: float | None = None,
    flops: float | None = None,
    bytes: float | None = None,
    warm_up: float = WARM_UP,
    duration: float = DURATION,
    device: Device | DeviceChoice = "vulkan",
    subgroup_size: int | None = None,
    step_limit: int = STEP_LIMIT,
    checks: bool = True,
    lower: bool = False,
    robust: bool = False,
    progress: bool | None = None,
    **options: Any,
) -> Tuning:
    """Try every combination of the values in `spec` and `defines`, and rank those that give the right output.

    source: a GLSL file's path, or text of several lines. Without `defines`, also a `Shader` or SPIR-V.
    spec, defines: for each name any iterable of values to try, or one fixed value.
    buffers, groups, push: as for `run`, or functions of a dict of the candidate's values. No array is changed.
    where: a function of that dict. Only the candidates for which it is true are tried.
    expected: what arrays must hold after one dispatch, by their keys in `buffers` or names in `push`; or a function
        that gets a dict of all the arrays and says whether they are right. By default the candidates vote.
    tolerance: how far off a float may be, as a fraction of its size plus a typical size. By default 0.01 for floats
        of up to 16 bits, 0.001 for wider ones, and 0 for integers.
    flops, bytes, warm_up, duration: as for `bench`.
    checks: run the sanitizer on a sample of the winner's workgroups, or on the CPU on all of each candidate's.
    progress: show a bar on standard error; by default if that is a terminal.
    device, subgroup_size, step_limit, lower, robust: as for `run`. The other keywords are those of `compile`.

    Ctrl-C ends the search early, and the result has what was measured.
    """
    require_dict("spec", spec)
    require_dict("defines", defines)
    if not (where is None or callable(where)):
        raise RunError(f"`where` must be a function of the candidate's values, not a `{type(where).__name__}`")
    if not (isinstance(expected, Mapping | None) or callable(expected)):
        raise RunError(f"`expected` must be a dict of arrays or a function, not a `{type(expected).__name__}`")
    if isinstance(expected, Mapping) and not expected:
        expected = None
    if tolerance is not None:
        require_amount("tolerance", tolerance)
    chosen = [each for each in _candidates(spec or {}, defines or {}) if where is None or where(each.values)]
    with opened(device) as first:
        name, profile = first.name, first.profile
    search = _Search(
        shaders=_Shaders(source, options, bool(defines)),
        profile=profile,
        arguments=(buffers, groups, push),
        settings=Settings(subgroup_size=subgroup_size, step_limit=step_limit, checks=checks, robust=robust),
        lower=lower,
        expected=expected,
        vote=Vote(tolerance, is_verified=expected is not None),
        method=Method(flops=flops, bytes=bytes, warm_up=warm_up, duration=duration),
    )
    hidden = not (sys.stderr.isatty() if progress is None else progress)
    try:
        with click.progressbar(chosen, label="tuning", show_pos=True, hidden=hidden, file=sys.stderr) as bar:
            for candidate in bar:
                search.tried.append(search.attempt(candidate))
    except KeyboardInterrupt:
        pass
    ranked, interrupted = search.ranked(), len(search.tried) < len(chosen)
    return Tuning(device=name, candidates=ranked, interrupted=interrupted, remarks=tuple(search.remarks))


def _candidates(spec: Mapping[Any, Any], defines: Mapping[str, Any]) -> Iterable[Candidate]:
    """Macros change slowest, since each change takes a compilation."""
    axes, count = [], 1
    for name, given in (*defines.items(), *spec.items()):
        several = np.iterable(given) and not isinstance(given, str)
        values = list(itertools.islice(given, MOST_CANDIDATES + 1)) if several else [given]
        count *= len(values)
        if not count:
            raise RunError(f"no values are given to try for `{name}`")
        if count > MOST_CANDIDATES:
            raise RunError(f"there are more than {MOST_CANDIDATES:,} combinations of these values; try fewer")
        axes.append([each.item() if isinstance(each, np.generic) else each for each in values])
    for row in itertools.product(*axes):
        macros, constants = zip(defines, row, strict=False), zip(spec, row[len(defines) :], strict=True)
        yield Candidate(defines=dict(macros), spec=dict(constants), status="ok")


class _Shaders:
    """The source, compiled for the macros that were last asked for."""

    def __init__(self, source: Any, options: dict[str, Any], has_defines: bool) -> None:
        self.options = options
        self.text: str | bytes | None = None
        self.last: tuple[Mapping[str, Any] | None, api.Shader | bytes] = None, b""
        if isinstance(source, os.PathLike) or (isinstance(source, str) and "\n" not in source):
            self.options = {"filename": source, **options}
            source = Path(source).read_bytes()
        if isinstance(source, str) or (isinstance(source, bytes) and not api.is_spirv("", source)):
            self.text = source
        elif has_defines:
            raise RunError("to try values of macros, `tune` needs the shader's source and not a compiled one")
        else:
            self.last = {}, source

    def get(self, defines: Mapping[str, Any]) -> api.Shader | bytes:
        if self.text is not None and self.last[0] != defines:
            self.last = defines, api.compile(self.text, defines=defines, **self.options)
        return self.last[1]


@dataclass(kw_only=True)
class _Search:
    shaders: _Shaders
    profile: DeviceProfile | None  # None for the executor
    arguments: tuple[Any, Any, Any]  # buffers, groups and push, as given
    settings: Settings
    lower: bool
    expected: Mapping[Any, object] | Callable[[Values], object] | None
    vote: Vote
    method: Method
    scratch: Scratch = field(default_factory=Scratch)
    tried: list[Candidate] = field(default_factory=list)
    samples: dict[int, Sample] = field(default_factory=dict)  # by the candidate's number
    unproven: dict[int, Verdict] = field(default_factory=dict)  # those that pass only by what the arrays held
    workgroup_sizes: dict[int, tuple[int, ...]] = field(default_factory=dict)
    targets: set[Any] = field(default_factory=set)  # the keys of the arrays that are only written
    remarks: list[str] = field(default_factory=list)

    def attempt(self, candidate: Candidate) -> Candidate:
        settings = replace(self.settings, spec=candidate.spec)
        try:
            shader = self._vetted(candidate.defines, settings)
        except RunError as error:
            if isinstance(error.__cause__, SpirvError | SpecializationError) and not candidate.defines:
                raise  # it is the same for every candidate, or a value that the constant cannot have
            return replace(candidate, status="refused", reason=str(error))
        given = self._arguments(candidate)
        self.scratch.start_candidate()
        try:
            specialized = Specialized(shader, settings)
            targets = Targets(specialized.module, specialized.reflection)
            buffers = self.scratch.copies(given[0], targets.of_buffer)
            push = self.scratch.copies(given[2], targets.of_push_constant)
        except RunError as error:
            return replace(candidate, status="failed", reason=str(error))
        self.workgroup_sizes[len(self.tried)], self.targets = specialized.workgroup_size, set(self.scratch.targets)
        wanted = wanted_arrays(self.expected, self.scratch.arrays) if isinstance(self.expected, Mapping) else {}
        try:
            # A device for each, so that one that loses it does not end the search.
            with open_device(self.profile or "cpu") as device:
                kernel = load_kernel(device, shader, settings)
                return self._measure(candidate, kernel, (buffers, given[1], push), wanted)
        except RunError as error:
            return replace(candidate, status="failed", reason=str(error))

    def _arguments(self, candidate: Candidate) -> list[Any]:
        return [each(candidate.values) if callable(each) else each for each in self.arguments]

    def _vetted(self, defines: Mapping[str, Any], settings: Settings) -> api.Shader | bytes:
        """The shader to run. Raises `RunError` for an error, a hazard, or something that the device lacks."""
        try:
            shader = self.shaders.get(defines)
        except CompileError as error:
            raise RunError(_in_a_line(min(error.diagnostics, key=lambda each: each.severity != "error"))) from None
        if self.lower and self.profile:
            shader = lowered_for(self.profile, shader, settings)
        hazards = HAZARDS.difference(self.shaders.options.get("disabled_warnings") or ())
        with module_errors():
            for each in api.check(shader, device=self.profile, spec=settings.spec):
                if each.severity == "error" or each.name in hazards:
                    raise RunError(_in_a_line(each))
        return shader

    def _measure(self, candidate: Candidate, kernel: Kernel, given: tuple[Any, Any, Any], wanted: Arrays) -> Candidate:
        findings: list[Diagnostic] = []

        def dispatch() -> None:
            with bound(kernel, *given) as (call, _):
                findings.extend(call.run(timed=False)[1])

        written = self.scratch.run(dispatch)
        faults = findings[:1]  # later ones may come of the poison
        written = self.scratch.run_again(dispatch, written, self.vote.tolerance)
        unwritten = sum(int(np.count_nonzero(~written[key])) for key in self.scratch.targets)
        candidate = replace(candidate, unwritten=unwritten)
        if fault := _in_a_line(faults[0]) if faults else self._fault(wanted):
            return replace(candidate, status="wrong", reason=fault)
        if 0 in group_counts(given[1]) and self.expected is None:
            return replace(candidate, status="wrong", reason="it has no workgroups")
        with bound(kernel, *given) as (call, _):
            timing = self.method.measure(call, kernel)
        if stale := [key for key in wanted if key in self.scratch.targets and not self.scratch.is_padded(key, written)]:
            left = f"it leaves {np.count_nonzero(~written[stale[0]]):,} values of `{stale[0]}` unwritten"
            self.unproven[len(self.tried)] = Verdict("undecided", f"{left}, {HELD_ALREADY}")
        if self.expected is not None:  # what is verified and changed in place needs no second opinion
            written = {key: written[key] for key in self.scratch.targets if key in wanted or not wanted}
        self.vote.cast(len(self.tried), self.scratch.contents(written), written, self.scratch.targets.keys())
        return replace(candidate, timing=timing)

    def _fault(self, wanted: Arrays) -> str:
        if callable(self.expected):
            return "" if self.expected(self.scratch.arrays) else "`expected` rejects its output"
        return difference(self.scratch.arrays, wanted, self.vote.tolerance)

    def ranked(self) -> tuple[Candidate, ...]:
        candidates = list(self.tried)
        for number, (status, reason) in self._verdicts().items():
            candidates[number] = replace(candidates[number], status=status, reason=reason, timing=None)
        best = min(range(len(candidates)), key=lambda number: _seconds(candidates[number]), default=None)
        if best is not None and candidates[best].timing:
            self.remarks = _remarks(candidates[best], self.samples.get(best))
        return tuple(sorted(candidates, key=_seconds))

    def _verdicts(self) -> dict[int, Verdict]:
        """For those that have run, but are not right. One that the sanitizer refuses loses its vote."""
        refused: dict[int, Verdict] = {}
        timed = sorted(
            (number for number, each in enumerate(self.tried) if each.timing), key=lambda n: _seconds(self.tried[n])
        )
        objection = cache(self._objection)
        while True:
            verdicts = self.unproven | self.vote.verdicts(objection) | refused
            winners = [number for number in timed if number not in verdicts]
            # With no winner, a finding may yet tell the rivals apart.
            undecided = [number for number in timed if number in verdicts and verdicts[number].status == "undecided"]
            faulty = next((each for each in winners[:1] or undecided[:MOST_OUTPUTS] if self._findings(each)), None)
            if faulty is None:
                return {number: verdicts[number] for number in timed if number in verdicts}
            refused[faulty] = Verdict("wrong", _in_a_line(self._findings(faulty)[0]))
            self.vote.withdraw(faulty)

    def _copied(self, candidate: Candidate) -> tuple[Any, Any, Any]:
        """Its arguments, with the arrays in `scratch`."""
        buffers, groups, push = self._arguments(candidate)
        self.scratch.start_candidate()
        buffers, push = (self.scratch.copies(each, lambda key: Use.OTHER) for each in (buffers, push))
        return buffers, groups, push

    def _launch(self, candidate: Candidate) -> Launch:
        """As the device has run it."""
        settings = replace(self.settings, spec=candidate.spec)
        shader, (buffers, groups, push) = self._vetted(candidate.defines, settings), self._copied(candidate)
        if self.profile and not Specialized(shader, settings).subgroup_size:
            settings = replace(settings, subgroup_size=self.profile.subgroup_size)
        specialized = Specialized(shader, settings)
        return launch_of(specialized, specialized.arguments(buffers, groups, push, None))

    @contextmanager
    def _probe(self, candidate: Candidate) -> Iterator[Probe]:
        """Most are never used, so the kernel is built only then."""

        @cache
        def kernel() -> Kernel:
            settings = replace(self.settings, spec=candidate.spec, checks=False)
            device = devices.enter_context(open_device(self.profile or "cpu"))
            return load_kernel(device, self._vetted(candidate.defines, settings), settings)

        def run(changes: Arrays) -> Arrays:
            given = self._copied(candidate)
            for key, values in changes.items():
                self.scratch.arrays[key].reshape(-1)[:] = values
            with bound(kernel(), *given) as (call, _):
                call.run(timed=False)
            return {key: each.flatten() for key, each in self.scratch.arrays.items()}

        with ExitStack() as devices:
            yield run

    def _objection(self, voters: tuple[int, ...], rivals: tuple[int, ...]) -> str:
        leader = self.tried[voters[0]]
        try:
            launch = self._launch(leader)
            inputs = self.scratch.contents(())
            unread = unread_ends(launch, self.scratch.arrays)
            unread = {name: each._replace(array=inputs[each.key]) for name, each in unread.items()}
            sizes = set(whole_numbers([self._arguments(leader)[::2], self._fixed_values(voters[0])]))
            tiles = [tiles_of(self.tried[each].values, self.workgroup_sizes[each]) for each in voters]
            with self._probe(leader) as probe:
                reasons = itertools.chain(
                    (self._lesser_than(self.tried[each], probe, inputs, unread) for each in rivals),
                    (drops_tail(probe, each, tiles, sizes) for each in read_in_order(unread.values())),
                )
                return next(filter(None, reasons), "")
        except KeyboardInterrupt:
            return "the comparison of the outputs was interrupted" if rivals else ""
        except RunError:  # it does not take other values
            return ""

    def _fixed_values(self, number: int) -> list[Any]:
        """Those that all candidates have, and that may be sizes of the problem."""
        given = self.tried[number].values.items()
        fixed = [value for name, value in given if all(each.values[name] == value for each in self.tried)]
        return [value for value in fixed if value not in self.workgroup_sizes[number]]

    def _lesser_than(self, rival: Candidate, leader: Probe, inputs: Arrays, unread: dict[str, Unread]) -> str:
        for name, theirs in unread_ends(self._launch(rival), self.scratch.arrays).items():
            if name in unread and theirs.length < unread[name].length:
                return f"the outputs differ, and the most common one comes of reading less of {name}"
        if any(each.size != inputs[key].size for key, each in self.scratch.arrays.items()):
            return ""
        with self._probe(rival) as probe:
            read = {key: each for key, each in inputs.items() if key not in self.targets}
            return leaves_terms_out(leader, probe, read, self.vote.tolerance)

    def _findings(self, number: int) -> list[Diagnostic]:
        """On the executor, the candidate's run has been checked already."""
        if not (self.settings.checks and self.profile):
            return []
        if number not in self.samples:
            try:
                self.samples[number] = sanitized(self._launch(self.tried[number]))
            except KeyboardInterrupt:
                self.samples[number] = Sample([], [], "it was interrupted")
        return self.samples[number].findings


def _remarks(best: Candidate, sample: Sample | None) -> list[str]:
    remarks = []
    if best.unwritten:
        remarks.append(f"the best leaves {best.unwritten:,} values unwritten in arrays that it only writes")
    if sample and sample.failure:
        remarks.append(f"the sanitizer has not checked the best: {sample.failure.splitlines()[0]}")
    if sample:
        remarks += [f"in the best, racing stores write the same value: {_in_a_line(each)}" for each in sample.benign]
    return remarks


def _seconds(candidate: Candidate) -> float:
    return candidate.timing.seconds if candidate.timing else np.inf


def _in_a_line(found: Diagnostic) -> str:
    return f"line {found.line}: {found.message}" if found.line else found.message
