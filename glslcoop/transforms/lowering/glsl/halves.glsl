// The product of a matrix of halves and a vector, two halves at a time. The names are those of vectors.glsl.
// Pairs holds the input, and Result the result, as arrays of `f16vec2`.

Pairs pairsOf(Input v) {
    Pairs x;
    UNROLL for (uint w = 0u; w < (INPUTS + 1u) / 2u; w++) {
#if IS_PAIRED
        x.e[w] = v.e[w];
#else
        x.e[w] = f16vec2(v.e[2u * w], v.e[min(2u * w + 1u, INPUTS - 1u)]);
#endif
    }
    if (INPUTS % 2u == 1u) {
        x.e[(INPUTS - 1u) / 2u].y = 0.0hf;
    }
    return x;
}

// The results for two rows, from their sums over the even and over the odd columns.
f16vec2 joinedSums(f16vec2 sums[2]) {
    return f16vec2(sums[0].x, sums[1].x) + f16vec2(sums[0].y, sums[1].y);
}

Result halvesByRows(Pairs x, uvec2 at, uint stride) {
    const uint WORDS = (INPUTS + 1u) / 2u;
    Result result;
    for (uint m = 0u; m < OUTPUTS; m += 2u) {
        f16vec2 sums[2] = {f16vec2(0.0hf), f16vec2(0.0hf)};
        UNROLL for (uint first = 0u; first < WORDS; first += 4u) {
            [[unroll]] for (uint r = 0u; r < 2u; r++) {
                uint row = OUTPUTS % 2u == 0u ? m + r : min(m + r, OUTPUTS - 1u);
                uvec4 chunk = weightChunk(at, stride, row, first / 4u);
                [[unroll]] for (uint i = 0u; i < 4u; i++) {
                    if (first + i < WORDS) {
                        sums[r] = fma(unpackFloat2x16(chunk[i]), x.e[first + i], sums[r]);
                    }
                }
            }
        }
        result.e[m / 2u] = joinedSums(sums);
    }
    return result;
}

Result halvesByColumns(Pairs x, uvec2 at, uint stride) {
    const uint WORDS = (OUTPUTS + 1u) / 2u;
    Result result;
    UNROLL for (uint w = 0u; w < WORDS; w++) {
        result.e[w] = f16vec2(0.0hf);
    }
    for (uint k = 0u; k < INPUTS; k++) {
        f16vec2 factor = f16vec2(x.e[k / 2u][k % 2u]);
        UNROLL for (uint first = 0u; first < WORDS; first += 4u) {
            uvec4 chunk = weightChunk(at, stride, k, first / 4u);
            [[unroll]] for (uint i = 0u; i < 4u; i++) {
                if (first + i < WORDS) {
                    result.e[first + i] = fma(unpackFloat2x16(chunk[i]), factor, result.e[first + i]);
                }
            }
        }
    }
    return result;
}

// The pair at `mate` becomes that of the team's member `member ^ mate`.
void shareInTeam(f16vec2 own, uint apart, out f16vec2 pairs[4]) {
    pairs[0] = own;
    [[unroll]] for (uint mate = 1u; mate < 4u; mate++) {
        pairs[mate] = unpackFloat2x16(subgroupShuffleXor(packFloat2x16(own), mate * apart));
    }
}

// Loading a weight takes longer than multiplying by it. So where a whole subgroup applies the same matrix, lanes work
// in teams of four. Each loads only a quarter of the rows, applies them to the inputs of all four, and hands back the
// results. Team mates lie far apart, as the loads of neighbours are fast only where they agree.
Result halvesInTeams(Pairs x, uvec2 at, uint stride) {
    const uint WORDS = (INPUTS + 1u) / 2u;
    // A pass over the inputs serves GROUPS of 8 rows. If one pass serves all, the mates' inputs need not stay in
    // registers. With more than 32 rows, the sums would take too many instead.
    const bool IS_ONE_PASS = OUTPUTS <= 32u;
    const uint GROUPS = IS_ONE_PASS ? (OUTPUTS + 7u) / 8u : 1u;
    uint apart = gl_SubgroupSize / 4u;
    uint member = gl_SubgroupInvocationID / apart;
    f16vec2 inputs[WORDS][4];
    if (!IS_ONE_PASS) {
        UNROLL for (uint w = 0u; w < WORDS; w++) {
            shareInTeam(x.e[w], apart, inputs[w]);
        }
    }
    Result result;
    UNROLL_LINES for (uint m = 0u; m < OUTPUTS; m += 8u * GROUPS) {
        f16vec2 sums[GROUPS][4][2];
        [[unroll]] for (uint g = 0u; g < GROUPS; g++) {
            [[unroll]] for (uint mate = 0u; mate < 4u; mate++) {
                sums[g][mate][0] = sums[g][mate][1] = f16vec2(0.0hf);
            }
        }
        UNROLL for (uint c = 0u; c < WORDS / 4u; c++) {
            if (IS_ONE_PASS) {
                [[unroll]] for (uint w = 4u * c; w < 4u * c + 4u; w++) {
                    shareInTeam(x.e[w], apart, inputs[w]);
                }
            }
            [[unroll]] for (uint g = 0u; g < GROUPS; g++) {
                [[unroll]] for (uint r = 0u; r < 2u; r++) {
                    uvec4 chunk = weightChunk(at, stride, m + 8u * g + 2u * member + r, c);
                    [[unroll]] for (uint i = 0u; i < 4u; i++) {
                        f16vec2 weights = unpackFloat2x16(chunk[i]);
                        [[unroll]] for (uint mate = 0u; mate < 4u; mate++) {
                            sums[g][mate][r] = fma(weights, inputs[4u * c + i][mate], sums[g][mate][r]);
                        }
                    }
                }
            }
        }
        [[unroll]] for (uint g = 0u; g < GROUPS; g++) {
            uvec4 words;
            [[unroll]] for (uint mate = 0u; mate < 4u; mate++) {
                uint word = packFloat2x16(joinedSums(sums[g][mate]));
                words[mate] = mate == 0u ? word : subgroupShuffleXor(word, mate * apart);
            }
            // From the order of mates to that of members, which is that of the rows.
            words = mix(words, words.yxwz, bvec4(member & 1u));
            words = mix(words, words.zwxy, bvec4(member & 2u));
            [[unroll]] for (uint i = 0u; i < 4u; i++) {
                result.e[m / 2u + 4u * g + i] = unpackFloat2x16(words[i]);
            }
        }
    }
    return result;
}

Result productOfHalves(Pairs x, uvec2 at, uint stride) {
    if (!BY_ROWS) {
        return halvesByColumns(x, at, stride);
    }
#if HAS_TEAMS
    if (INPUTS % 8u == 0u && OUTPUTS % 8u == 0u) {
        bool isFull = subgroupBallotBitCount(subgroupBallot(true)) == gl_SubgroupSize;
        bool isShared = subgroupAllEqual(uvec3(at, stride));
        if (isFull && isShared && gl_SubgroupSize >= 4u) {
            return halvesInTeams(x, at, stride);
        }
    }
#endif
    return halvesByRows(x, at, stride);
}

Result multiplyHalves(Input v, uvec2 at, uint stride
#if HAS_BIAS
                      , uvec2 biasAt
#endif
) {
    Result result = productOfHalves(pairsOf(v), at, stride);
#if HAS_BIAS
    const uint EACH = 16u / BIAS_BYTES;
    UNROLL for (uint first = 0u; first < OUTPUTS; first += EACH) {
        uvec4 chunk = biasChunk(biasAt, 0u, 0u, first / EACH);
        [[unroll]] for (uint i = 0u; i < EACH; i += 2u) {
            if (first + i < OUTPUTS) {
                result.e[(first + i) / 2u] += f16vec2(biasIn(chunk, i), biasIn(chunk, i + 1u));
            }
        }
    }
#endif
    return result;
}
