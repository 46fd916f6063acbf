"""The entry point, and the sections put together."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.options import Options
from glslcoop.base.versions import SPIRV_1_6
from glslcoop.diagnostics.reporter import Reporter
from glslcoop.emitter import constants, functions, places, types
from glslcoop.emitter.liveness import find_dead
from glslcoop.emitter.module import MAX_ID, Module
from glslcoop.emitter.words import Section, TooLargeError, string_words
from glslcoop.ir.tree import INPUT, Program, Spec, Variable
from glslcoop.ir.types import HAS_HALF, HAS_INT8, HAS_INT16, UINT
from glslcoop.spec import grammar, op

_MAGIC: Final = 0x07230203
_ARITHMETIC_CAPABILITIES: Final = {HAS_INT8: "Int8", HAS_INT16: "Int16", HAS_HALF: "Float16"}


def emit(program: Program, options: Options, reporter: Reporter) -> bytes:
    m = Module(program, options, reporter)
    if options.debug_info:
        from glslcoop.emitter.debug_info import DebugInfo

        m.debug_info = DebugInfo(m, options.debug_info_source or options.debug)
    m.first_source()
    m.require("Shader")
    m.require(program.stage.capability)
    if program.vulkan_memory_model:
        m.require("VulkanMemoryModel")
    main = functions.function_id(m, program.main)
    if program.workgroup_size:
        _workgroup_size(m, main)
    # A host may name these even where the code does not use them.
    for constant in program.spec_constants:
        constants.constant_id(m, constant)
    if options.optimize:
        m.dead = find_dead(program)
    for variant in m.variants:  # it grows as it is walked
        functions.define(m, variant)
        _check_bound(m)
    _keep_unused(m, options.keep_unused or (m.debug and not options.optimize))
    places.declare_shared(m)
    _execution_modes(m, main)
    if m.debug_info is not None:
        m.debug_info.finish()
        m.debug_info = None  # it refers back to the module, and the cycle would keep the whole tree
    _last_capabilities(m)
    _check_bound(m)
    header = Section()
    for word in (_MAGIC, m.version, 0, m.bound, 0):
        header.add(word)
    sections = [header, _preamble(m, main, options.entry_point), m.modes, m.strings, m.names, m.decorations, m.globals]
    return b"".join([section.data() for section in sections + m.functions])


def _check_bound(m: Module) -> None:
    if m.bound > MAX_ID:
        raise TooLargeError(f"the shader needs more than the {MAX_ID} ids that SPIR-V allows")


def _last_capabilities(m: Module) -> None:
    """Those that depend on the whole module."""
    for bit, capability in _ARITHMETIC_CAPABILITIES.items():
        if m.narrow_declared & bit & (m.narrow_computed | ~m.narrow_stored):
            m.require(capability)
    for capability, others in m.unless_enabled:
        if not any(m.has_capability(other) for other in others):
            m.require(capability)


def _keep_unused(m: Module, keeps_all: bool) -> None:
    """The next stage may read an output that this one never writes, and a ray's payloads have to match."""
    for variable in m.program.statically_used:
        places.pointer(m, variable)
    m.keeps_unused = True
    if keeps_all:
        for resource in m.program.resources:
            places.pointer(m, resource)
    for variable in m.program.stage_variables:
        if keeps_all or variable.storage != INPUT or _passes_through(variable):
            places.pointer(m, variable)


def _passes_through(variable: Variable) -> bool:
    interface = variable.interface
    return interface is not None and any(
        "PassthroughNV" in part.decorations for part in [interface, *interface.members]
    )


def _workgroup_size(m: Module, main: int) -> None:
    sizes = m.program.workgroup_size
    is_specialized = any(isinstance(size, Spec) for size in sizes)
    if is_specialized:
        m.line(m.globals, m.program.workgroup_span)
    if is_specialized and m.version >= SPIRV_1_6:  # which deprecates the built-in
        ids = [constants.constant_id(m, size) for size in sizes]
        m.modes.write(op.ExecutionModeId, [main, grammar.by_name("ExecutionMode", "LocalSizeId").value, *ids])
        return
    mode = grammar.by_name("ExecutionMode", "LocalSize").value
    m.modes.write(op.ExecutionMode, [main, mode, *[size.integer for size in sizes]])
    if is_specialized:
        ids = [
            constants.declare_settable(m, size) if isinstance(size, Spec) else constants.constant_id(m, size)
            for size in sizes
        ]
        m.size_vector = m.intern(op.SpecConstantComposite, types.type_id(m, UINT.shapes[3]), ids)
        m.decorate(m.size_vector, "BuiltIn", [grammar.by_name("BuiltIn", "WorkgroupSize").value])


def _execution_modes(m: Module, main: int) -> None:
    for capability in m.program.capabilities:
        m.require(capability)
    modes = dict(m.program.modes)
    for name in m.used_modes:
        modes[name] = []
    for name, operands in modes.items():
        mode = grammar.by_name("ExecutionMode", name)
        if mode.capabilities == ["Shader"]:
            m.require_extension(mode)
        m.modes.write(op.ExecutionMode, [main, mode.value, *operands])
    for raw in m.program.execution_modes:
        opcode = op.ExecutionModeId if constants.takes_ids(raw) else op.ExecutionMode
        m.modes.write(opcode, [main, raw.number, *constants.raw_operands(m, raw)])


def _preamble(m: Module, main: int, name_of_main: str) -> Section:
    section = Section()
    for capability in sorted(m.capabilities):
        section.write(op.Capability, [capability])
    for extension in sorted(m.extensions):
        section.write_text(op.Extension, [], extension)
    for name, result in m.imports.items():
        section.write_text(op.ExtInstImport, [result], name)
    physical = m.has_capability("PhysicalStorageBufferAddresses")
    addressing = grammar.by_name("AddressingModel", "PhysicalStorageBuffer64" if physical else "Logical")
    model = grammar.by_name("MemoryModel", "Vulkan" if m.vulkan_memory_model else "GLSL450")
    section.write(op.MemoryModel, [addressing.value, model.value])
    stage = grammar.by_name("ExecutionModel", m.program.stage.model)
    section.write(op.EntryPoint, [stage.value, main, *string_words(name_of_main), *m.interface])
    return section
