// Operations that move the elements of a matrix between invocations. The names are those of matrices.glsl.

// What another lane gives to this call.
T exchange(T value, uint lane) {
#if IN_SUBGROUP
    return partOf(subgroupShuffle(withPart(Word(0u), 0u, value), lane), 0u);
#else
    scratch[LANE] = withPart(Word(0u), 0u, value);
    barrier();
    Word word = scratch[lane];
    barrier();
    return partOf(word, 0u);
#endif
}

// Any GATHERED elements for each invocation. ORIGIN(i, turn) gives the lane and the slot of each.
Gathered gather(Matrix m, uint turn) {
    Gathered result;
#if IN_SUBGROUP
    // A shuffle takes the same slot from every lane, so there is a round for each slot that some lane wants.
    for (uint i = 0u; i < GATHERED; i++) {
        uvec2 origin = ORIGIN(i, turn);
        uint wanted = origin.y;
        Word word = Word(0u);
        for (uint slot = subgroupMin(wanted); slot != ~0u; slot = subgroupMin(wanted)) {
            Word offered = subgroupShuffle(withPart(Word(0u), 0u, m.e[slot]), origin.x);
            word = mix(word, offered, Choice(wanted == slot));
            wanted = wanted == slot ? ~0u : wanted;
        }
        result.e[i] = partOf(word, 0u);
    }
#else
    for (uint first = 0u; first < SLOTS; first += BATCH) {
        for (uint slot = first; slot < min(first + BATCH, SLOTS); slot++) {
            scratch[(slot - first) * LANES + LANE] = withPart(Word(0u), 0u, m.e[slot]);
        }
        barrier();
        for (uint i = 0u; i < GATHERED; i++) {
            uvec2 origin = ORIGIN(i, turn);
            if (origin.y - first < BATCH) {
                result.e[i] = partOf(scratch[(origin.y - first) * LANES + origin.x], 0u);
            }
        }
        barrier();
    }
#endif
    return result;
}

uvec2 placeInResult(uint slot) {
    return uvec2(LANE / ACROSS * R_HEIGHT + slot / R_WIDTH, LANE % ACROSS * R_WIDTH + slot % R_WIDTH);
}

uvec2 originOfTransposed(uint slot, uint turn) {
    uvec2 place = placeInResult(slot);
    return holderOf(place.y, place.x);
}

uvec2 originInSquare(uint slot, uint corner) {
    uvec2 place = placeInResult(slot);
    return holderOf(2u * place.x + corner / 2u, 2u * place.y + corner % 2u);
}

// Reductions. `combine` never sees padding, and its first operand is always the earlier one.

R_Matrix reduceSquares(Matrix m) {
    Gathered result = gather(m, 0u);
    for (uint corner = 1u; corner < 4u; corner++) {
        Gathered next = gather(m, corner);
        UNROLL for (uint slot = 0u; slot < R_SLOTS; slot++) {
            result.e[slot] = combine(result.e[slot], next.e[slot]);
        }
    }
    return result;
}

// Combines the values of the first `count` of the lanes that lie `step` apart, and gives all of them the result.
// This lane is number `position` of those.
T combinedOverLanes(T value, uint position, uint step, uint count, bool isWanted) {
    for (uint distance = 1u; distance < count; distance *= 2u) {
        bool takes = position % (2u * distance) == 0u && position + distance < count;
        T other = exchange(value, takes ? LANE + distance * step : LANE);
        if (takes && isWanted) {
            value = combine(value, other);
        }
    }
    return exchange(value, LANE - position * step);
}

T combinedRow(Matrix m, uint y) {
    uvec2 held = EXACT ? uvec2(HEIGHT, WIDTH) : heldSize();
    T value = m.e[y * WIDTH];
    UNROLL for (uint x = 1u; x < WIDTH; x++) {
        if (y < held.x && x < held.y) {
            value = combine(value, m.e[y * WIDTH + x]);
        }
    }
    return combinedOverLanes(value, LANE % ACROSS, 1u, (COLUMNS + WIDTH - 1u) / WIDTH, y < held.x);
}

R_Matrix reduceRows(Matrix m) {
    R_Matrix result;
    UNROLL for (uint y = 0u; y < HEIGHT; y++) {
        T value = combinedRow(m, y);
        UNROLL for (uint x = 0u; x < R_WIDTH; x++) {
            result.e[y * R_WIDTH + x] = value;
        }
    }
    return result;
}

R_Matrix reduceColumns(Matrix m) {
    uvec2 held = EXACT ? uvec2(HEIGHT, WIDTH) : heldSize();
    R_Matrix result;
    UNROLL for (uint x = 0u; x < WIDTH; x++) {
        T value = m.e[x];
        UNROLL for (uint y = 1u; y < HEIGHT; y++) {
            if (y < held.x && x < held.y) {
                value = combine(value, m.e[y * WIDTH + x]);
            }
        }
        value = combinedOverLanes(value, LANE / ACROSS, ACROSS, (ROWS + HEIGHT - 1u) / HEIGHT, x < held.y);
        UNROLL for (uint y = 0u; y < R_HEIGHT; y++) {
            result.e[y * WIDTH + x] = value;
        }
    }
    return result;
}

R_Matrix reduceAll(Matrix m) {
    uvec2 held = EXACT ? uvec2(HEIGHT, WIDTH) : heldSize();
    T value = m.e[0];
    UNROLL for (uint slot = 1u; slot < SLOTS; slot++) {
        if (slot / WIDTH < held.x && slot % WIDTH < held.y) {
            value = combine(value, m.e[slot]);
        }
    }
    value = combinedOverLanes(value, LANE % ACROSS, 1u, (COLUMNS + WIDTH - 1u) / WIDTH, held.x > 0u);
    value = combinedOverLanes(value, LANE / ACROSS, ACROSS, (ROWS + HEIGHT - 1u) / HEIGHT, true);
    R_Matrix result;
    UNROLL for (uint slot = 0u; slot < R_SLOTS; slot++) {
        result.e[slot] = value;
    }
    return result;
}

Matrix perElement(Matrix m MORE_PARAMETERS) {
    UNROLL for (uint slot = 0u; slot < SLOTS; slot++) {
        uvec2 place = placeOf(slot);
        if (isInMatrix(place)) {
            m.e[slot] = operation(place.x, place.y, m.e[slot] MORE_ARGUMENTS);
        }
    }
    return m;
}

// Qualcomm's conversions: invocation i has line i of the matrix, which is a column if BY_COLUMNS, as an array.

uvec2 originInLine(uint i, uint turn) {
    return BY_COLUMNS ? holderOf(i, LANE) : holderOf(LANE, i);
}

uvec2 originInArrays(uint slot, uint turn) {
    uvec2 place = min(placeInResult(slot), uvec2(R_ROWS, R_COLUMNS) - 1u);
    return BY_COLUMNS ? place.yx : place;
}

// The same bytes as an array of another type.
Target bitcastArray(Source from) {
    const uint WORDS = (TARGET_COUNT * SIZE + 3u) / 4u;
    uint words[WORDS];
    UNROLL for (uint i = 0u; i < TARGET_COUNT * SIZE / SOURCE_SIZE; i++) {
        uint w = i * SOURCE_SIZE / 4u;
        words[w] = withSource(i * SOURCE_SIZE % 4u == 0u ? 0u : words[w], i % (4u / SOURCE_SIZE), from[i]);
    }
    Target to;
    UNROLL for (uint i = 0u; i < TARGET_COUNT; i++) {
        to[i] = partOf(words[i / PER_WORD], i % PER_WORD);
    }
    return to;
}

Target subArray(Source from, int start) {
    Target to;
    UNROLL for (int i = 0; i < TARGET_COUNT; i++) {
        to[i] = from[start + i];
    }
    return to;
}
