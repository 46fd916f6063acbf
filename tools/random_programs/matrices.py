"""Random work on 8×8 cooperative matrices, the one size that lavapipe has."""

from __future__ import annotations

from random import Random

from random_programs.blocks import Block
from random_programs.shapes import SCALARS, array, literal

# The components of the factors, of the accumulator, and of one to convert to. Sums of halves this large would round.
COMBINATIONS = [(("f", 16), ("f", 32), ("f", 16)), (("u", 8), ("u", 32), ("i", 32)), (("i", 8), ("i", 32), ("f", 32))]
STEPS = [
    "c = coopMatMulAdd(a, b, c);",
    "c = coopMatMulAdd(a, b, Sum({two})) - c;",
    "c += Sum({two});",
    "c = c * {two};",
    "c = {two} * -c;",
    "c *= {two};",
    "c = (c + c) / Sum({two});",
    "for (int i = 0; i < c.length(); ++i) c[i] = c[i] * {two} + {two};",
    "{{ Sum both[2] = {{c, Sum({two})}}; both[choice & 1u] += c; c = both[0] - both[1]; }}",
    "c = (choice & 2u) == 0u ? c : coopMatMulAdd(a, b, c);",
    "for (uint k = 0u; k < (choice & 3u); ++k) c = coopMatMulAdd(a, b, c);",
    "accumulate(c, c);",
    "c = Sum(Other(Sum({two})) * {other}(2)) + c;",
    "c = coopMatMulAdd(a + a, -b, c);",
    "{{ Left d = Left({factor}(1)); d -= a; c = coopMatMulAdd(d, b, c); }}",
    "{{ Pair p = Pair(choice, c); p.sum += p.sum; c = p.tag == choice ? p.sum : c; }}",
    "coopMatStore(c, staged, 0, 8, gl_CooperativeMatrixLayoutRowMajor); barrier(); "
    "coopMatLoad(c, staged, 0, 8, gl_CooperativeMatrixLayoutColumnMajor); barrier();",
    "{{ const Sum kept = c; c += c; c = c + kept; }}",
]


def matrix_work(random: Random, block: Block) -> tuple[list[str], list[str]]:
    """Declarations, and statements for the whole subgroup. Their memory is added to `block`."""
    factor, total, other = (SCALARS[each] for each in random.choice(COMBINATIONS))
    block.add(array(factor, 160), "factors", plain=True)
    block.add(array(total, 160), "sums", plain=True)
    size = random.choice(["8", "TILE", "TILE * 2 / 2"])
    uses = {"Left": (factor, "A"), "Right": (factor, "B"), "Sum": (total, "Accumulator")}
    uses["Other"] = other, "Accumulator"
    declarations = [
        "layout(constant_id = 50) const int TILE = 8;",
        f"const int EDGE = {size};",
        *[
            f"#define {name} coopmat<{scalar.name}, gl_ScopeSubgroup, EDGE, EDGE, gl_MatrixUse{use}>"
            for name, (scalar, use) in uses.items()
        ],
        "struct Pair { uint tag; Sum sum; };",
        f"shared {total.name} staged[64];",
        "void accumulate(inout Sum total, Sum term) { total += term; total += term; }",
    ]

    def tile(name: str) -> str:
        order = random.choice(["Row", "Column"])
        return f"{name}, {random.choice([0, 16, 32])}, {random.choice([8, 16])}, gl_CooperativeMatrixLayout{order}Major"

    return declarations, [
        f"Left a; coopMatLoad(a, {tile('factors')});",
        f"Right b; coopMatLoad(b, {tile('factors')});",
        f"Sum c; coopMatLoad(c, {tile('sums')});",
        *[step.format(two=literal(total, 2), factor=factor.name, other=other.name) for step in random.sample(STEPS, 3)],
        f"coopMatStore(c, {tile('sums')});",
    ]
