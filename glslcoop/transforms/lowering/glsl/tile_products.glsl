// Products of tiles. The names are those of tiles.glsl, for `c` and the result.

// At subgroup scope, `a` is STEPS tiles wide.
Matrix multiplyTiles(A_Matrix a, B_Matrix b, Matrix c) {
    UNROLL for (uint k = 0u; k < STEPS; k++) {
        UNROLL for (uint slot = 0u; slot < SLOTS; slot++) {
            c.e[slot] = coopMatMulAdd(a.e[slot / WIDTH * STEPS + k], b.e[k * WIDTH + slot % WIDTH], c.e[slot] FLAGS);
        }
    }
    return c;
}

// At workgroup scope, the operands pass through shared memory in SLICES of STEPS tiles, each slice a panel of both.

void stageSlice(A_Matrix a, B_Matrix b, uint slice) {
    putA(a, slice);
    putB(b, slice);
    awaitStaging();
}

// A subgroup loads each tile that it needs once. For its tiles outside the matrix, it takes the nearest inside.
Matrix multiplySlice(Matrix c) {
    UNROLL for (uint k = 0u; k < STEPS; k++) {
        B_Tile columns[WIDTH];
        UNROLL for (uint x = 0u; x < WIDTH; x++) {
            columns[x] = tileOfB(uvec2(k, EXACT ? tileOf(x).y : min(tileOf(x).y, TILES.y - 1u)));
        }
        UNROLL for (uint y = 0u; y < HEIGHT; y++) {
            A_Tile row = tileOfA(uvec2(EXACT ? tileOf(y * WIDTH).x : min(tileOf(y * WIDTH).x, TILES.x - 1u), k));
            UNROLL for (uint x = 0u; x < WIDTH; x++) {
                c.e[y * WIDTH + x] = coopMatMulAdd(row, columns[x], c.e[y * WIDTH + x] FLAGS);
            }
        }
    }
    awaitStaging();
    return c;
}

Matrix multiplyBySlices(A_Matrix a, B_Matrix b, Matrix c) {
    UNROLL for (uint slice = 0u; slice < SLICES; slice++) {
        stageSlice(a, b, slice);
        c = multiplySlice(c);
    }
    return c;
}

// In a loop, the last slice waits until the loads of the next operands have started: see tiles/overlap.py.

Matrix multiplyLastSlice(Matrix c) {
    if (isStaged) {
        c = multiplySlice(c);
    }
    isStaged = false;
    return c;
}

Matrix multiplyAllButLastSlice(A_Matrix a, B_Matrix b, Matrix c) {
    c = multiplyLastSlice(c);
    stageSlice(a, b, 0u);
    UNROLL for (uint slice = 1u; slice < SLICES; slice++) {
        c = multiplySlice(c);
        stageSlice(a, b, slice);
    }
    isStaged = true;
    return c;
}

// Only the last addition may saturate, so the products are first summed by themselves.
Matrix multiplyTilesAndSaturate(A_Matrix a, B_Matrix b, Matrix c) {
    Matrix sums;
    UNROLL for (uint slot = 0u; slot < SLOTS; slot++) {
        sums.e[slot] = Tile(T(0));
    }
    sums = MULTIPLY(a, b, sums);
    UNROLL for (uint slot = 0u; slot < SLOTS; slot++) {
        if (isTileInMatrix(slot)) {
            UNROLL for (uint i = 0u; i < tileLength(); i++) {
                c.e[slot][i] = T(saturatedSum(Component(c.e[slot][i]), Sum(sums.e[slot][i])));
            }
        }
    }
    return c;
}
