"""Attributes in double brackets: hints on control flow, and modes on `main`."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.checker import qualifiers
from glslcoop.checker.context import Context
from glslcoop.checker.names import near_name
from glslcoop.ir.tree import Function, Raw
from glslcoop.spec import grammar
from glslcoop.syntax import nodes

_QUEUES: Final = "multiple_wait_queuesQCOM"
# What each applies to, and its name among SPIR-V's loop or selection controls.
_CONTROLS: Final = {
    "unroll": ("loop", "Unroll"),
    "dont_unroll": ("loop", "DontUnroll"),
    "loop": ("loop", "DontUnroll"),
    "dependency_infinite": ("loop", "DependencyInfinite"),
    "dependency_length": ("loop", "DependencyLength"),
    "min_iterations": ("loop", "MinIterations"),
    "max_iterations": ("loop", "MaxIterations"),
    "iteration_multiple": ("loop", "IterationMultiple"),
    "peel_count": ("loop", "PeelCount"),
    "partial_count": ("loop", "PartialCount"),
    _QUEUES: ("loop", "MultipleWaitQueuesQCOM"),
    "flatten": ("selection", "Flatten"),
    "dont_flatten": ("selection", "DontFlatten"),
    "branch": ("selection", "DontFlatten"),
}
_CONTRADICTIONS: Final = [
    ("Unroll", "DontUnroll"),
    ("Flatten", "DontFlatten"),
    ("DependencyInfinite", "DependencyLength"),
    ("DontUnroll", "PeelCount"),
    ("DontUnroll", "PartialCount"),
]
_INLINING: Final = {"inline": "Inline", "noinline": "DontInline"}  # names only with their extension
_MODES: Final = {
    "subgroup_uniform_control_flow": ("GL_EXT_subgroup_uniform_control_flow", "SubgroupUniformControlFlowKHR"),
    "maximally_reconverges": ("GL_EXT_maximal_reconvergence", "MaximallyReconvergesKHR"),
}


def control(c: Context, attributes: list[nodes.Qualifier], subject: str) -> list[int]:
    """The words of a loop or selection control: the mask, then its operands."""
    if not attributes:
        return [0]
    operands: dict[int, list[int]] = {}
    given: list[str] = []
    for attribute in attributes:
        name = attribute.first_text
        applies_to, enumerant = _CONTROLS.get(name, ("", ""))
        extension = "GL_QCOM_multiple_wait_queues" if name == _QUEUES else "GL_EXT_control_flow_attributes"
        c.enabled.require(extension, attribute, "an attribute")
        if applies_to != subject:
            _ignore(c, attribute, name in _CONTROLS or name in _MODES)
            continue
        entry = grammar.by_name("LoopControl" if subject == "loop" else "SelectionControl", enumerant)
        if name == _QUEUES:
            c.program.capabilities.append(enumerant)
            if not attribute.settings:
                operands[entry.value] = [0]
                continue
        if len(attribute.settings) != len(entry.operands):
            message = f"`{name}` takes {'one argument' if entry.operands else 'no argument'}, so it is ignored here"
            c.reporter.warning(attribute, "attribute", message)
            continue
        least = int(name in ("dependency_length", "iteration_multiple"))
        values = [qualifiers.whole_number(c, setting.value, f"`{name}`", least) for setting in attribute.settings]
        if entry.version <= c.options.spirv_version:  # a hint that the target lacks can be left out
            operands[entry.value] = values
            given.append(enumerant)
    if len(given) > 1:
        for one, other in _CONTRADICTIONS:
            if one in given and other in given:
                c.error(attributes[-1], "conflict", "these attributes contradict each other")
    words = [0]
    for bit in sorted(operands):
        words[0] |= bit
        words += operands[bit]
    return words


def _ignore(c: Context, attribute: nodes.Qualifier, known: bool) -> None:
    name = attribute.first_text
    message = f"the attribute `{name}` does not apply here" if known else f"unknown attribute `{name}`"
    c.reporter.warning(attribute.first, "attribute", message).help("" if known else near_name(name, list(_CONTROLS)))


def on_function(c: Context, node: nodes.Function, function: Function) -> None:
    for attribute in node.attributes:
        name = attribute.first_text
        if name in _INLINING:
            function.control |= grammar.by_name("FunctionControl", _INLINING[name]).value
            if function.control.bit_count() > 1:
                c.error(attribute, "conflict", "these attributes contradict each other")
            continue
        if name not in _MODES or node.name.text != c.options.source_entry_point:
            _ignore(c, attribute, name in _CONTROLS or name in _MODES)
            continue
        extension, enumerant = _MODES[name]
        c.enabled.require(extension, attribute, f"`{name}`")
        entry = grammar.by_name("ExecutionMode", enumerant)
        if all(mode.number != entry.value for mode in c.program.execution_modes):
            mode = Raw()
            mode.number, mode.extensions = entry.value, entry.extensions
            c.program.execution_modes.append(mode)
