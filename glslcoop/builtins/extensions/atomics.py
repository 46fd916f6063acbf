"""Atomic operations on all their types, and GL_KHR_memory_scope_semantics."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.versions import SPIRV_1_3
from glslcoop.builtins.extension import Extension
from glslcoop.builtins.recipes import BuiltinCall
from glslcoop.ir import tree
from glslcoop.ir.stages import RAY_STAGES, TESS_CONTROL
from glslcoop.ir.tree import INVOCATION, QUEUE_FAMILY, SUBGROUP, WORKGROUP, Address, Expr, Place, Scope
from glslcoop.ir.types import FLOATING, VOID, Type
from glslcoop.spec import op
from glslcoop.spec.semantics import (
    ACQUIRE,
    ACQUIRE_RELEASE,
    BUFFERS,
    IMAGES,
    MAKE_AVAILABLE,
    MAKE_VISIBLE,
    OUTPUTS,
    RELEASE,
    SHARED,
    VOLATILE,
)

SCOPE_SEMANTICS: Final = "GL_KHR_memory_scope_semantics"
HALF_VECTORS: Final = "GL_NV_shader_atomic_fp16_vector"
SCOPES: Final = {
    "gl_ScopeDevice": tree.DEVICE,
    "gl_ScopeWorkgroup": WORKGROUP,
    "gl_ScopeSubgroup": SUBGROUP,
    "gl_ScopeInvocation": INVOCATION,
    "gl_ScopeQueueFamily": QUEUE_FAMILY,
    "gl_ScopeShaderCallEXT": tree.SHADER_CALL,
}
_SEMANTICS: Final = {
    "gl_SemanticsRelaxed": 0,
    "gl_SemanticsAcquire": ACQUIRE,
    "gl_SemanticsRelease": RELEASE,
    "gl_SemanticsAcquireRelease": ACQUIRE_RELEASE,
    "gl_SemanticsMakeAvailable": MAKE_AVAILABLE,
    "gl_SemanticsMakeVisible": MAKE_VISIBLE,
    "gl_SemanticsVolatile": VOLATILE,
}
_STORAGE: Final = {
    "gl_StorageSemanticsNone": 0,
    "gl_StorageSemanticsBuffer": BUFFERS,
    "gl_StorageSemanticsShared": SHARED,
    "gl_StorageSemanticsImage": IMAGES,
    "gl_StorageSemanticsOutput": OUTPUTS,
}
_INSTRUCTIONS: Final = {
    "Add": "AtomicFAddEXT/AtomicIAdd/AtomicIAdd",
    "Min": "AtomicFMinEXT/AtomicSMin/AtomicUMin",
    "Max": "AtomicFMaxEXT/AtomicSMax/AtomicUMax",
    "And": "AtomicAnd",
    "Or": "AtomicOr",
    "Xor": "AtomicXor",
    "Exchange": "AtomicExchange",
    "CompSwap": "AtomicCompareExchange",
    "Load": "AtomicLoad",
    "Store": "AtomicStore",
}
# The semantics that an instruction cannot have.
_FORBIDDEN: Final = {
    op.AtomicLoad: RELEASE | ACQUIRE_RELEASE,
    op.AtomicStore: ACQUIRE | ACQUIRE_RELEASE,
    op.MemoryBarrier: VOLATILE,
    op.ControlBarrier: VOLATILE,
    op.ControlBarrierArriveEXT: VOLATILE | ACQUIRE | ACQUIRE_RELEASE,
    op.ControlBarrierWaitEXT: VOLATILE | RELEASE | ACQUIRE_RELEASE,
}
_FLOAT_ARITHMETIC: Final = (op.AtomicFAddEXT, op.AtomicFMinEXT, op.AtomicFMaxEXT)
OPERATIONS: Final = list(_INSTRUCTIONS)


def atomic_rows(prefix: str, operation: str, target: str, type: str) -> list[str]:
    """The plain and the scoped form. `target` is the parameters that say where."""
    data = {"Load": "", "CompSwap": f", {type} compare, {type} data"}.get(operation, f", {type} data")
    scoped = ", literal int scope, literal int storage, literal int semantics"
    if operation == "CompSwap":
        scoped += ", literal int storageUnequal, literal int semanticsUnequal"
    result = "void" if operation == "Store" else type
    return [
        f"{prefix}{operation}({target}{data}{tail}) -> {result}: @atomic {_INSTRUCTIONS[operation]}"
        for tail in ([scoped] if operation in ("Load", "Store") else ["", scoped])
    ]


def _rows(operations: str, *types: str, forms: str = "plain scoped") -> str:
    return "".join(
        row + "\n"
        for operation in operations.split() or OPERATIONS
        for type in types
        for row in atomic_rows("atomic", operation, f"atomic {type} memory", type)
        if ("scoped" if "scope" in row else "plain") in forms
    )


def _scope(call: BuiltinCall, name: str) -> Expr:
    call.enabled.require(SCOPE_SEMANTICS, call.span, f"this form of `{call.name}`")
    call.check_among(name, "a scope", SCOPES)
    scope = call.known(name) or 0
    if scope == SUBGROUP:
        call.enabled.require_spirv(SPIRV_1_3, call.span_of(name), "`gl_ScopeSubgroup`")
    stage = call.build.program.stage
    if scope == tree.SHADER_CALL and not stage.is_among(RAY_STAGES):
        raise call.refuse(name, f"`gl_ScopeShaderCallEXT` is not available in {stage.noun}")
    if scope == WORKGROUP and not stage.has_workgroups and stage is not TESS_CONTROL:
        raise call.refuse(name, f"`gl_ScopeWorkgroup` is not available in {stage.noun}")
    if scope == QUEUE_FAMILY or (scope == WORKGROUP and stage is TESS_CONTROL and name == "scope"):
        _use_memory_model(call, name)
    return Scope(scope)


def _use_memory_model(call: BuiltinCall, name: str) -> None:
    call.enabled.require_spirv(SPIRV_1_3, call.span_of(name), "the Vulkan memory model")
    call.build.program.use_vulkan_memory_model()


def _semantics(call: BuiltinCall, suffix: str, forbidden: int) -> int:
    name = "semantics" + suffix
    storage, semantics = call.known("storage" + suffix) or 0, call.known(name) or 0
    order = semantics & (ACQUIRE | RELEASE | ACQUIRE_RELEASE)
    if storage & ~sum(_STORAGE.values()):
        raise call.refuse("storage" + suffix, "this must be a combination of `gl_StorageSemantics` values")
    if semantics & ~sum(_SEMANTICS.values()):
        raise call.refuse(name, "this must be a combination of `gl_Semantics` values")
    if order & (order - 1):
        raise call.refuse(name, "only one of acquire, release and acquire-release may be given")
    for flag, bit in _SEMANTICS.items():
        if semantics & forbidden & bit:
            raise call.refuse(name, f"`{flag}` is not allowed here")
    if semantics & MAKE_AVAILABLE and not order & (RELEASE | ACQUIRE_RELEASE):
        raise call.refuse(name, "`gl_SemanticsMakeAvailable` needs release semantics too")
    if semantics & MAKE_VISIBLE and not order & (ACQUIRE | ACQUIRE_RELEASE):
        raise call.refuse(name, "`gl_SemanticsMakeVisible` needs acquire semantics too")
    if order and call.known("scope") == INVOCATION:
        raise call.refuse(name, "with `gl_ScopeInvocation` the semantics must be relaxed")
    # An order without storage, or storage without an order, does nothing, and Vulkan forbids both.
    if bool(order) != bool(storage):
        what = "an order without storage" if order else "storage without an order"
        call.reporter.nonportable(call.span_of(name), f"semantics that give {what}, which are taken as relaxed")
    effective = semantics | storage if order and storage else semantics & VOLATILE
    if effective & (MAKE_AVAILABLE | MAKE_VISIBLE | VOLATILE | OUTPUTS):
        _use_memory_model(call, name)
    return effective


def _semantics_operand(call: BuiltinCall, place: Place, semantics: int) -> Expr:
    return tree.VolatileSemantics(semantics) if place.access & tree.VOLATILE else call.build.literal_size(semantics)


def atomic(call: BuiltinCall, place: Place, pointer: Expr, type: Type, opcode: int) -> Expr:
    scoped = call.has("scope")
    operands = [pointer, _scope(call, "scope") if scoped else Scope(0)]
    semantics = _semantics(call, "", _FORBIDDEN.get(opcode, 0)) if scoped else 0
    operands.append(_semantics_operand(call, place, semantics))
    if call.has("compare"):
        unequal = _semantics(call, "Unequal", RELEASE | ACQUIRE_RELEASE) if scoped else 0
        if (semantics ^ unequal) & VOLATILE:
            raise call.refuse("semanticsUnequal", "both semantics must be volatile, or neither")
        if unequal & ~ACQUIRE & ~semantics or (unequal & ACQUIRE and not semantics & (ACQUIRE | ACQUIRE_RELEASE)):
            raise call.refuse("semanticsUnequal", "a failed comparison may not have stronger semantics than a good one")
        operands += [_semantics_operand(call, place, unequal), call.get("data"), call.get("compare")]
    elif call.has("data"):
        operands.append(call.get("data"))
    node = call.intrinsic(opcode, call.result, operands)
    if type.lanes > 1:
        node.capabilities = ["AtomicFloat16VectorNV", "SPV_NV_shader_atomic_fp16_vector"]
    elif opcode in _FLOAT_ARITHMETIC:
        node.capabilities = [f"AtomicFloat{type.bits}{'Add' if opcode == op.AtomicFAddEXT else 'MinMax'}EXT"]
    elif type.bits == 64 and type.kind != FLOATING:
        node.capabilities = ["Int64Atomics"]
    elif type.bits == 16:
        node.capabilities = ["Float16"]
    return node


def _memory_atomic(call: BuiltinCall) -> Expr:
    place = call.place("memory")
    return atomic(call, place, Address(place), place.type, call.opcode(call.row.recipe[1]))


def _barrier(call: BuiltinCall) -> Expr:
    opcode = call.opcode(call.row.recipe[1])
    operands = [_scope(call, "scope"), call.build.literal_size(_semantics(call, "", _FORBIDDEN[opcode]))]
    ordered = call.known("semantics") != 0
    if not ordered and not call.has("execution"):
        raise call.refuse("semantics", "a memory barrier needs acquire, release or acquire-release semantics")
    if ordered and call.known("storage") == 0:
        raise call.refuse("storage", "a barrier that orders memory must say which storage")
    if not call.has("execution"):
        return call.intrinsic(opcode, VOID, operands)
    call.check_among("execution", "a scope to wait for", {"gl_ScopeWorkgroup": WORKGROUP, "gl_ScopeSubgroup": SUBGROUP})
    _scope(call, "execution")
    return call.intrinsic(opcode, VOID, [call.build.literal_size(call.known("execution") or 0), *operands])


def _extension(name: str, rows: str, implies: str = "") -> Extension:
    return Extension(name, rows=rows, implies=implies, hooks={"atomic": _memory_atomic})


EXTENSIONS: Final[list[Extension]] = [
    _extension("", _rows("", "W")),
    _extension("GL_EXT_shader_atomic_int64", _rows("", "int64_t", "uint64_t", forms="plain")),
    _extension("GL_NV_shader_atomic_int64", "", "GL_EXT_shader_atomic_int64"),
    _extension("GL_EXT_shader_atomic_float", _rows("Add Exchange Load Store", "float", "double")),
    _extension(
        "GL_EXT_shader_atomic_float2",
        _rows("Min Max", "F") + _rows("Add Exchange Load Store", "float16_t"),
        "GL_EXT_shader_atomic_float",
    ),
    _extension(HALF_VECTORS, _rows("Add Min Max Exchange", "f16vec2", "f16vec4", forms="plain")),
    Extension(
        "GL_EXT_split_barrier",
        stages="comp",
        hooks={"barrier": _barrier},
        rows="""
controlBarrierArrive() -> void:
    ControlBarrierArriveEXT among:Workgroup scope:Workgroup order:release,shared +SPV_EXT_split_barrier
    together:workgroup
controlBarrierWait() -> void:
    ControlBarrierWaitEXT among:Workgroup scope:Workgroup order:acquire,shared +SPV_EXT_split_barrier together:workgroup
controlBarrierArrive(literal int execution, literal int scope, literal int storage, literal int semantics) -> void:
    @barrier ControlBarrierArriveEXT +SPV_EXT_split_barrier together:operand
controlBarrierWait(literal int execution, literal int scope, literal int storage, literal int semantics) -> void:
    @barrier ControlBarrierWaitEXT +SPV_EXT_split_barrier together:operand
""",
    ),
    Extension(
        SCOPE_SEMANTICS,
        constants={**SCOPES, **_SEMANTICS, **_STORAGE},
        hooks={"barrier": _barrier, "atomic": _memory_atomic},
        rows=_rows("", "int64_t", "uint64_t", forms="scoped")
        + """
controlBarrier(literal int execution, literal int scope, literal int storage, literal int semantics) -> void:
    @barrier ControlBarrier together:operand
memoryBarrier(literal int scope, literal int storage, literal int semantics) -> void: @barrier MemoryBarrier
""",
    ),
]
