"""GL_KHR_shader_subgroup and its extended types."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.versions import SPIRV_1_3, SPIRV_1_5
from glslcoop.builtins.extension import Extension
from glslcoop.builtins.extensions.explicit_types import TYPES
from glslcoop.builtins.recipes import BuiltinCall
from glslcoop.ir.tree import Expr, Static
from glslcoop.ir.types import HALF
from glslcoop.spec import grammar

_PREFIX: Final = "GL_KHR_shader_subgroup_"
_TYPES_PREFIX: Final = "GL_EXT_shader_subgroup_extended_types_"

# The instructions for floating, signed, unsigned and bool components, less `GroupNonUniform`.
_REDUCTIONS: Final = {
    "Add": "FAdd IAdd IAdd",
    "Mul": "FMul IMul IMul",
    "Min": "FMin SMin UMin",
    "Max": "FMax SMax UMax",
    "And": "- BitwiseAnd BitwiseAnd LogicalAnd",
    "Or": "- BitwiseOr BitwiseOr LogicalOr",
    "Xor": "- BitwiseXor BitwiseXor LogicalXor",
}


def reductions(kind: str, operation: str, capability: str, extra: str = "") -> str:
    """`extra` is a further parameter."""
    parameter, operand = (", " + extra, " " + extra.split()[-1]) if extra else ("", "")
    vendor = "NV" if kind.startswith("Partitioned") else ""
    number = grammar.by_name("GroupOperation", operation).value
    rows = []
    for name, instructions in _REDUCTIONS.items():
        choice = "GroupNonUniform" + instructions.replace(" ", "/GroupNonUniform")
        for type in ("Z", "bool") if instructions[0] == "-" else ("T",):
            effect = "tangled" if kind else "alike"
            rows.append(
                f"subgroup{kind}{name}{vendor}(gen<{type}> value{parameter}) -> value: "
                f"@typed {choice} among:Subgroup #{number} value{operand} {capability} {effect}\n"
            )
    return "".join(rows)


def typed(call: BuiltinCall) -> Expr:
    type = call.get("value").type
    if type.component is HALF or (type.is_integer() and type.bits != 32):
        extension = _TYPES_PREFIX + ("float16" if type.component is HALF else f"int{type.bits}")
        call.enabled.require(extension, call.span, f"`{call.name}` on `{type.name}`")
    if call.has("clusterSize"):
        size = call.known("clusterSize")
        if size is not None and (size == 0 or size & (size - 1)):
            raise call.refuse("clusterSize", f"a cluster's size must be a power of two, but is {size}")
    if call.has("id") and not isinstance(call.get("id"), Static):
        call.enabled.require_spirv(SPIRV_1_5, call.span_of("id"), f"`{call.name}` with an `id` that is not constant")
    return call.lower()


def _extension(name: str, rows: str, variables: dict[str, str] | None = None) -> Extension:
    implies = "" if name == "basic" else _PREFIX + "basic"
    return Extension(
        _PREFIX + name, implies=implies, spirv=SPIRV_1_3, rows=rows, variables=variables, hooks={"typed": typed}
    )


EXTENSIONS: Final[list[Extension]] = [
    _extension(
        "basic",
        """
subgroupBarrier() -> void: ControlBarrier among:Subgroup scope:Subgroup order:both,all tangled
subgroupMemoryBarrier() -> void: MemoryBarrier scope:Subgroup order:both,all
subgroupMemoryBarrierBuffer() -> void: MemoryBarrier scope:Subgroup order:both,buffers
subgroupMemoryBarrierShared() -> void: MemoryBarrier scope:Subgroup order:both,shared in:comp,task,mesh
subgroupMemoryBarrierImage() -> void: MemoryBarrier scope:Subgroup order:both,images
subgroupElect() -> bool: GroupNonUniformElect among:Subgroup elected
""",
        {
            "gl_NumSubgroups": "uint NumSubgroups",
            "gl_SubgroupID": "uint SubgroupId",
            "gl_SubgroupSize": "uint SubgroupSize",
            "gl_SubgroupInvocationID": "uint SubgroupLocalInvocationId",
        },
    ),
    _extension(
        "vote",
        """
subgroupAll(bool value) -> bool: GroupNonUniformAll among:Subgroup value alike
subgroupAny(bool value) -> bool: GroupNonUniformAny among:Subgroup value alike
subgroupAllEqual(gen<A> value) -> bool: @typed GroupNonUniformAllEqual among:Subgroup value alike
""",
    ),
    _extension(
        "ballot",
        """
subgroupBroadcast(gen<A> value, uint id) -> value: @typed GroupNonUniformBroadcast among:Subgroup value id alike
subgroupBroadcastFirst(gen<A> value) -> value: @typed GroupNonUniformBroadcastFirst among:Subgroup value alike
subgroupBallot(bool value) -> uvec4: GroupNonUniformBallot among:Subgroup value alike
subgroupInverseBallot(uvec4 value) -> bool: GroupNonUniformInverseBallot among:Subgroup value tangled
subgroupBallotBitExtract(uvec4 value, uint index) -> bool: GroupNonUniformBallotBitExtract among:Subgroup value index
subgroupBallotBitCount(uvec4 value) -> uint: GroupNonUniformBallotBitCount among:Subgroup #0 value
subgroupBallotInclusiveBitCount(uvec4 value) -> uint: GroupNonUniformBallotBitCount among:Subgroup #1 value
subgroupBallotExclusiveBitCount(uvec4 value) -> uint: GroupNonUniformBallotBitCount among:Subgroup #2 value
subgroupBallotFindLSB(uvec4 value) -> uint: GroupNonUniformBallotFindLSB among:Subgroup value
subgroupBallotFindMSB(uvec4 value) -> uint: GroupNonUniformBallotFindMSB among:Subgroup value
""",
        {f"gl_Subgroup{name}Mask": f"uvec4 Subgroup{name}Mask" for name in ("Eq", "Ge", "Gt", "Le", "Lt")},
    ),
    _extension(
        "shuffle",
        """
subgroupShuffle(gen<A> value, uint index) -> value: @typed GroupNonUniformShuffle among:Subgroup value index tangled
subgroupShuffleXor(gen<A> value, uint mask) -> value: @typed GroupNonUniformShuffleXor among:Subgroup value mask tangled
""",
    ),
    _extension(
        "shuffle_relative",
        """
subgroupShuffleUp(gen<A> value, uint delta) -> value: @typed GroupNonUniformShuffleUp among:Subgroup value delta tangled
subgroupShuffleDown(gen<A> value, uint delta) -> value:
    @typed GroupNonUniformShuffleDown among:Subgroup value delta tangled
""",
    ),
    _extension(
        "arithmetic",
        reductions("", "Reduce", "+GroupNonUniformArithmetic")
        + reductions("Inclusive", "InclusiveScan", "+GroupNonUniformArithmetic")
        + reductions("Exclusive", "ExclusiveScan", "+GroupNonUniformArithmetic"),
    ),
    _extension(
        "clustered", reductions("Clustered", "ClusteredReduce", "+GroupNonUniformClustered", "const uint clusterSize")
    ),
    _extension(
        "quad",
        """
subgroupQuadBroadcast(gen<A> value, uint id) -> value:
    @typed GroupNonUniformQuadBroadcast among:Subgroup value id tangled
subgroupQuadSwapHorizontal(gen<A> value) -> value: @typed GroupNonUniformQuadSwap among:Subgroup value 0 tangled
subgroupQuadSwapVertical(gen<A> value) -> value: @typed GroupNonUniformQuadSwap among:Subgroup value 1 tangled
subgroupQuadSwapDiagonal(gen<A> value) -> value: @typed GroupNonUniformQuadSwap among:Subgroup value 2 tangled
""",
    ),
    _extension(
        "rotate",
        """
subgroupRotate(gen<A> value, uint delta) -> value: @typed GroupNonUniformRotateKHR among:Subgroup value delta tangled
subgroupClusteredRotate(gen<A> value, uint delta, const uint clusterSize) -> value:
    @typed GroupNonUniformRotateKHR among:Subgroup value delta clusterSize tangled
""",
    ),
    *[Extension(_TYPES_PREFIX + name, implies=f"{TYPES}_{name}") for name in ("int8", "int16", "int64", "float16")],
]
