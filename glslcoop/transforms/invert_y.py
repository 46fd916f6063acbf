"""`-finvert-y`: each vertex is put out with its position's y negated, however that was written."""

from __future__ import annotations

from glslcoop.ir.builder import Builder
from glslcoop.ir.rewriting import Rewriter
from glslcoop.ir.tree import (
    OUTPUT,
    Call,
    Evaluate,
    Expr,
    Function,
    Intrinsic,
    Load,
    Operation,
    Program,
    Sequence,
    Store,
    Variable,
)
from glslcoop.ir.types import FLOAT, VOID, Struct
from glslcoop.ir.uses import used_globals
from glslcoop.spec import op

STAGES = "vert tese geom"


def invert_y(program: Program, spirv_version: int) -> Program:
    block = next((variable for variable in used_globals(program) if _holds_position(variable)), None)
    if block is None or not program.stage.is_among(STAGES):
        return program
    build, span = Builder(program, spirv_version), program.main.span

    def flip() -> Expr:
        own = rewriter.expr(block)
        assert isinstance(own, Variable) and isinstance(own.type, Struct)
        y = build.element(build.member(own, own.type, own.type.indices["gl_Position"]), build.index(1))
        return Store(y, Operation(FLOAT, op.FNegate, [Load(y, span)]))

    def around_emission(expr: Expr) -> Expr | None:
        """Outputs are undefined after it, but shaders that emit one position twice work on real devices."""
        if isinstance(expr, Intrinsic) and expr.opcode in (op.EmitVertex, op.EmitStreamVertex):
            return Sequence([flip(), rewriter.copy(expr), flip(), Expr(VOID)])
        return None

    rewriter = Rewriter(span, around_emission, lambda type: None)
    result = rewriter.program(program)
    if program.stage.suffix != "geom":  # the vertex is put out as the shader ends, at whichever `return`
        old = result.main
        result.main = Function(old.name, VOID, [], span)
        old.name += "_upright"  # SPIRV-Cross would write two functions of one name
        result.main.body = [Evaluate(span, Call(old, [], span)), Evaluate(span, flip())]
        result.main.calls[old] = span
        result.functions.append(result.main)
    return result


def _holds_position(variable: Variable) -> bool:
    members = [] if variable.interface is None else variable.interface.members
    return variable.storage == OUTPUT and any(member.builtin == "Position" for member in members)
