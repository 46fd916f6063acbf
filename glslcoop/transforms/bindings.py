"""The bindings that a host asks the compiler to choose or to shift."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.options import Options
from glslcoop.ir import tree
from glslcoop.ir.tree import Interface, Program, Variable
from glslcoop.ir.types import Opaque, innermost
from glslcoop.ir.uses import live_globals, used_globals

_KINDS: Final = {"image": "image", "sampler": "sampler", "combined": "combined", "structure": "as"}


def _kind(variable: Variable) -> str:
    type = innermost(variable.type)
    if isinstance(type, Opaque):
        return _KINDS.get(type.role, "texture")
    return "ubo" if variable.storage == tree.UNIFORM else "ssbo"


def assign_bindings(program: Program, options: Options) -> None:
    """In place: only numbers change, and a copy of the tree would take longer than the rest of a compile."""
    if options.combine_samplers:  # which leaves a sampler no job, unless it is passed to a function
        used = used_globals(program)
        program.resources = [each for each in program.resources if each in used or _kind(each) != "sampler"]
    taken: set[tuple[int, int]] = set()
    unbound: list[tuple[Variable, Interface, int]] = []
    for variable in program.resources:
        interface = variable.interface
        if interface is None or variable.storage in (tree.PUSH, tree.SHADER_RECORD):
            continue
        base = options.binding_base(program.stage.name, _kind(variable), interface.set)
        if interface.binding >= 0:
            interface.binding = min(interface.binding + base, 0xFFFFFFFF)
            taken.add((interface.set, interface.binding))
        else:
            unbound.append((variable, interface, base))
    if unbound:
        with_set = [each for each in unbound if each[1].states_set]  # glslc numbers these first
        _choose(with_set + [each for each in unbound if not each[1].states_set], taken, live_globals(program))


def _choose(unbound: list[tuple[Variable, Interface, int]], taken: set[tuple[int, int]], used: set[Variable]) -> None:
    """Only what the code uses takes a free binding, so that an unused declaration shifts nothing."""
    next_free: dict[tuple[int, int], int] = {}
    for variable, interface, base in unbound:
        if variable not in used:
            interface.binding = 0
            continue
        binding = next_free.get((interface.set, base), base)
        while (interface.set, binding) in taken:
            binding += 1
        interface.binding = next_free[interface.set, base] = binding
        taken.add((interface.set, binding))
