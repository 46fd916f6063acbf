"""Data that has no locations to match by: task payloads, ray payloads, hit attributes and callable data."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import zip_longest

from glslcoop.base.records import Record
from glslcoop.diagnostics.messages import Diagnostic, Note
from glslcoop.pipelines.layouts import contents
from glslcoop.pipelines.stage import Stage, quoted, report
from glslcoop.spec import op
from glslcoop.spirv.declarations import Variable, ids

MOST_SHOWN = 3  # of the declarations that one might have matched
BARYCENTRICS = (["vec2"], ["float", "float"])
BY_LOCATION = (op.TraceNV, op.TraceMotionNV, op.ExecuteCallableNV)  # these do not name their variable


class Payload(Record):
    stage: Stage
    variable: Variable

    @property
    def contents(self) -> list[str]:
        return contents(self.variable.type)

    @property
    def is_used(self) -> bool:
        return self.stage.uses(self.variable)

    @property
    def is_sent(self) -> bool:
        """Whether an instruction hands the variable itself to other shaders."""
        code = self.stage.declared.code
        calls = [each for each in code if "Trace" in each.name or "Execute" in each.name]
        return any(each.opcode in BY_LOCATION or self.variable.id in ids(each) for each in calls)

    def at(self, message: str) -> Note:
        return self.stage.at(self.variable, message)

    def __str__(self) -> str:
        return quoted(self.variable.type, self.variable.name)


def _payloads(stages: list[Stage], storage: str) -> list[Payload]:
    return [Payload(stage, variable) for stage in stages for variable in stage.variables(storage)]


def _matches(payload: Payload, candidates: list[Payload]) -> bool:
    return any(payload.contents == each.contents for each in candidates)


def _unmatched(name: str, payload: Payload, message: str, candidates: list[Payload]) -> Diagnostic:
    """Shows how the likeliest candidates differ: those with a type of the same name."""
    candidates = sorted(candidates, key=lambda each: str(each.variable.type) != str(payload.variable.type))
    notes = [each.at(f"{each.stage.noun} has {each}{_difference(each, payload)}") for each in candidates[:MOST_SHOWN]]
    return report(name, payload.at(message), *notes)


def _difference(candidate: Payload, payload: Payload) -> str:
    if candidate.variable.type.kind != "struct" or payload.variable.type.kind != "struct":
        return ""
    pairs = zip_longest(
        *([f"`{type}`" for type in each.contents] for each in (candidate, payload)), fillvalue="nothing"
    )
    return next((f", with {theirs} in place of {ours}" for theirs, ours in pairs if theirs != ours), "")


def check_task_payload(stages: list[Stage]) -> Iterator[Diagnostic]:
    tasks = [stage for stage in stages if stage.suffix == "task"]
    given = [payload for stage in tasks for payload in _task_payloads(stage)]
    for taken in (payload for stage in stages if stage.suffix == "mesh" for payload in _task_payloads(stage)):
        if not given:
            why = "the task shader has none" if tasks else "the pipeline has no task shader"
            notes = [stage.here() for stage in tasks]
            yield report("payload-mismatch", taken.at(f"the mesh shader reads the payload {taken}, but {why}"), *notes)
        elif not _matches(taken, given):
            yield _unmatched("payload-mismatch", taken, f"the payload {taken} is not the task shader's", given)


def _task_payloads(stage: Stage) -> list[Payload]:
    """In NVIDIA's extension the payload is a block of outputs, and then of inputs."""
    declared = stage.declared
    variables = stage.variables("TaskPayloadWorkgroupEXT")
    variables += [each for each in stage.variables("Input", "Output") if declared.has((each.type.id, 0), "PerTaskNV")]
    return [Payload(stage, variable) for variable in variables if stage.uses(variable)]


def check_ray_data(stages: list[Stage]) -> Iterator[Diagnostic]:
    """Only the host's binding table says which shader calls which, so each need only match some other one."""
    yield from _check_calls(stages, "ray payload", "RayPayloadKHR", "IncomingRayPayloadKHR", "rmiss rchit rahit")
    yield from _check_calls(stages, "callable data", "CallableDataKHR", "IncomingCallableDataKHR", "rcall")
    yield from _check_hit_attributes(stages)


def _check_calls(stages: list[Stage], noun: str, outgoing: str, incoming: str, callees: str) -> Iterator[Diagnostic]:
    if not any(stage.suffix == "rgen" for stage in stages):
        return  # a library, whose callers are elsewhere
    sent = [each for each in _payloads(stages, outgoing) if each.is_sent]
    received = _payloads(stages, incoming)
    strays = [each for each in received if sent and not _matches(each, sent)]
    for each in strays:
        name = "payload-mismatch" if each.is_used else "payload"
        yield _unmatched(name, each, f"no shader of the pipeline sends {noun} of the type of {each}", sent)
    if received and not strays and all(stage.variables(incoming) for stage in stages if stage.suffix in callees):
        for each in sent:
            if not _matches(each, received):
                message = f"no shader of the pipeline takes {noun} of the type of {each}"
                yield _unmatched("payload", each, message, received)


def _check_hit_attributes(stages: list[Stage]) -> Iterator[Diagnostic]:
    intersections = [stage for stage in stages if stage.suffix == "rint"]
    given = _payloads(intersections, "HitAttributeKHR")
    for taken in _payloads([stage for stage in stages if stage not in intersections], "HitAttributeKHR"):
        if not taken.is_used or taken.contents in BARYCENTRICS or _matches(taken, given):
            continue
        message = f"the hit attribute {taken} is not the `vec2` that a triangle gives"
        if intersections:
            yield _unmatched("payload-mismatch", taken, f"{message}, nor that of an intersection shader", given)
        else:
            starts_right = taken.contents[:1] in (["vec2"], ["vec3"], ["vec4"])  # drivers fill what they have
            yield report("payload" if starts_right else "payload-mismatch", taken.at(message))
