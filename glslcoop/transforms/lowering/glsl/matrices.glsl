// Cooperative matrices. shapes.py explains how one is distributed: this invocation is number LANE of a grid, DOWN by
// ACROSS, and the array `e` of its Matrix holds a block, HEIGHT by WIDTH. The matrix is EXACT if no block has padding.
// Where there is a second matrix, the names for it start with `A_`, `B_` or `R_`.

// The row and column of one of this invocation's slots.
uvec2 placeOf(uint slot) {
    return uvec2(LANE / ACROSS * HEIGHT + slot / WIDTH, LANE % ACROSS * WIDTH + slot % WIDTH);
}

bool isInMatrix(uvec2 place) {
    return EXACT || (place.x < ROWS && place.y < COLUMNS);
}

// The lane and the slot that hold an element. Padding is taken for the nearest element.
uvec2 holderOf(uint row, uint column) {
    row = min(row, ROWS - 1u);
    column = min(column, COLUMNS - 1u);
    return uvec2(row / HEIGHT * ACROSS + column / WIDTH, row % HEIGHT * WIDTH + column % WIDTH);
}

// The rows and columns of this invocation's block that are not padding.
uvec2 heldSize() {
    uvec2 corner = min(placeOf(0u), uvec2(ROWS, COLUMNS));
    return min(uvec2(ROWS, COLUMNS) - corner, uvec2(HEIGHT, WIDTH));
}

// `length()` and `m[i]` skip the padding, so that they meet each element once.
uint heldCount() {
    return EXACT ? SLOTS : heldSize().x * heldSize().y;
}

uint heldSlot(uint i) {
    if (EXACT) {
        return i;
    }
    uint width = max(heldSize().y, 1u);
    return min(i / width * WIDTH + i % width, SLOTS - 1u);
}

uvec2 heldPlace(uint i) {
    return placeOf(heldSlot(i));
}

// Loads and stores. `stride` counts bytes. Tiles start, and their lines follow, at multiples of 16 bytes or of a line.

// How many numbers of the type T lie before an element.
uint indexInTile(uvec2 place, uint stride) {
#if MAY_BE_BLOCKED
    // ARM's layouts: blocks of 4 rows by 16 bytes, and groups of blocks that take turns word by word.
    if (LAYOUT >= ROW_BLOCKED) {
        uint group = max(stride / ELEMENT, 1u);
        uint byte = place.y * SIZE;
        uvec2 blocks = uvec2(ROWS + 3u, COLUMNS * SIZE + 15u) / uvec2(4u, 16u);
        uvec2 own = uvec2(place.x / 4u, byte / 16u);
        uint block = LAYOUT == ROW_BLOCKED ? own.x * blocks.y + own.y : own.y * blocks.x + own.x;
        uint word = place.x % 4u * 4u + byte % 16u / 4u;
        return (((block / group * 16u + word) * group + block % group) * 4u + byte % 4u) / SIZE;
    }
#endif
    return BY_COLUMNS ? place.y * (stride / SIZE) + place.x : place.x * (stride / SIZE) + place.y;
}

Matrix loadMatrix(uvec2 at, uint stride) {
    Matrix m;
#if HAS_VIEWS && !MAY_BE_BLOCKED && !BY_FIRST_LANE
    // A block's lines are read in chunks of up to 16 bytes.
    const uint RUN = (BY_COLUMNS ? HEIGHT : WIDTH) * SIZE;
    const uint CHUNK = 4u << (uint(RUN % 8u == 0u) + uint(RUN % 16u == 0u));
    const uint EACH = CHUNK / SIZE;
    if (EXACT && RUN % 4u == 0u) {
        uvec2 corner = BY_COLUMNS ? placeOf(0u).yx : placeOf(0u);
        uint start = corner.x * (stride / CHUNK) + corner.y / EACH;
        UNROLL for (uint line = 0u; line < (BY_COLUMNS ? WIDTH : HEIGHT); line++) {
            UNROLL for (uint c = 0u; c < RUN / CHUNK; c++) {
                uvec4 chunk = readChunk(at, start + line * (stride / CHUNK) + c, CHUNK);
                [[unroll]] for (uint i = 0u; i < EACH; i++) {
                    uint along = c * EACH + i;
                    m.e[BY_COLUMNS ? along * WIDTH + line : line * WIDTH + along] = elementOfChunk(chunk, i);
                }
            }
        }
        return m;
    }
#endif
    UNROLL for (uint slot = 0u; slot < SLOTS; slot++) {
        uvec2 place = placeOf(slot);
        m.e[slot] = readHeld(isInMatrix(place), at, indexInTile(place, stride), ofBits(uvec2(0u)));
    }
    return m;
}

void storeMatrix(uvec2 at, Matrix m, uint stride) {
    awaitEarlierTransfers();
    UNROLL for (uint slot = 0u; slot < SLOTS; slot++) {
        uvec2 place = placeOf(slot);
        writeHeld(isInMatrix(place), at, indexInTile(place, stride), m.e[slot]);
    }
}

// A store to shared memory whose cells are wider than T. Each invocation takes GATHERED cells and collects their parts.

// The line of a cell, and the place of its first element in that line.
uvec2 startOfCell(uint i) {
    const uint EACH = CELL / SIZE;
    const uint CELLS = ((BY_COLUMNS ? ROWS : COLUMNS) + EACH - 1u) / EACH;
    uint cell = LANE * GATHERED + i;
    return uvec2(cell / CELLS, cell % CELLS * EACH);
}

uvec2 originInCell(uint i, uint part) {
    uvec2 start = startOfCell(i);
    return BY_COLUMNS ? holderOf(start.y + part, start.x) : holderOf(start.x, start.y + part);
}

void storeMatrixInCells(uvec2 at, Matrix m, uint stride) {
    const uint EACH = CELL / SIZE;
    const uint LENGTH = BY_COLUMNS ? ROWS : COLUMNS;
    awaitEarlierTransfers();
    uvec2 bits[GATHERED];
    for (uint part = 0u; part < EACH; part++) {
        Gathered parts = gather(m, part);
        for (uint i = 0u; i < GATHERED; i++) {
            uvec2 value = startOfCell(i).y + part < LENGTH ? bitsOf(parts.e[i]) : uvec2(0u);
            bits[i] = insertedBits(part == 0u ? uvec2(0u) : bits[i], value, part * SIZE, SIZE);
        }
    }
    for (uint i = 0u; i < GATHERED; i++) {
        uvec2 start = startOfCell(i);
        uint cell = indexInTile(BY_COLUMNS ? start.yx : start, stride) / EACH;
        writeHeldCell(start.x < (BY_COLUMNS ? COLUMNS : ROWS), at, cell, bits[i], (LENGTH - start.y) * SIZE);
    }
}

// Products: Matrix is the type of `c` and of the result, and T its component. Products are added up in the type Sum.

T saturatedSum(T c, Sum sum) {
    Magnitude addend = Magnitude(Sum(c));
    if (sum >= Sum(0)) {
        return Magnitude(sum) > Magnitude(Sum(MOST)) - addend ? MOST : T(addend + Magnitude(sum));
    }
    return Magnitude(-sum) > addend - Magnitude(Sum(LEAST)) ? LEAST : T(addend + Magnitude(sum));
}

Sums firstSums(Matrix c) {
    Sums sums;
    UNROLL for (uint slot = 0u; slot < SLOTS; slot++) {
        sums.e[slot] = SATURATES == 1 ? Sum(0) : Sum(c.e[slot]);
    }
    return sums;
}

Matrix finishedSums(Sums sums, Matrix c) {
    UNROLL for (uint slot = 0u; slot < SLOTS; slot++) {
#if SATURATES
        c.e[slot] = saturatedSum(c.e[slot], sums.e[slot]);
#else
        c.e[slot] = T(sums.e[slot]);
#endif
    }
    return c;
}

// For each k, a block needs a column of `a` from a lane in its row of the grid, and a row of `b` from a lane in its
// column. All lanes want the same slots, so the indices are constants. One word carries STEP values of k.
Matrix multiplyInSubgroup(A_Matrix a, B_Matrix b, Matrix c) {
    const uint ALL = A_WIDTH | B_HEIGHT | A_COLUMNS | FACTORS_PER_WORD;
    const uint STEP = ALL & ~(ALL - 1u);
    Sums sums = firstSums(c);
    UNROLL_DEPTH for (uint k = 0u; k < A_COLUMNS; k += STEP) {
        uint laneOfA = LANE / ACROSS * ACROSS + k / A_WIDTH;
        uint laneOfB = k / B_HEIGHT * ACROSS + LANE % ACROSS;
        B_Word columns[WIDTH];
        UNROLL for (uint x = 0u; x < WIDTH; x++) {
            B_Word own = B_Word(0u);
            [[unroll]] for (uint s = 0u; s < STEP; s++) {
                own = withB(own, s, b.e[(k % B_HEIGHT + s) * WIDTH + x]);
            }
            columns[x] = subgroupShuffle(own, laneOfB);
        }
        UNROLL for (uint y = 0u; y < HEIGHT; y++) {
            A_Word own = A_Word(0u);
            [[unroll]] for (uint s = 0u; s < STEP; s++) {
                own = withA(own, s, a.e[y * A_WIDTH + k % A_WIDTH + s]);
            }
            A_Word row = subgroupShuffle(own, laneOfA);
            UNROLL for (uint x = 0u; x < WIDTH; x++) {
#if USES_DOT
                sums.e[y * WIDTH + x] += Sum(dotPacked4x8EXT(A_BYTES(row), B_BYTES(columns[x])));
#else
                [[unroll]] for (uint s = 0u; s < STEP; s++) {
                    sums.e[y * WIDTH + x] += Sum(partOfA(row, s)) * Sum(partOfB(columns[x], s));
                }
#endif
            }
        }
    }
    return finishedSums(sums, c);
}

// BATCH columns of `a` and rows of `b` at a time go through shared memory. Here a Word holds one Sum.
Matrix multiplyInWorkgroup(A_Matrix a, B_Matrix b, Matrix c) {
    const uint LINE = HEIGHT * DOWN + WIDTH * ACROSS + PADDING;
    uint top = LANE / ACROSS * HEIGHT;
    uint left = HEIGHT * DOWN + LANE % ACROSS * WIDTH;
    Sums sums = firstSums(c);
    for (uint first = 0u; first < A_COLUMNS; first += BATCH) {
        UNROLL for (uint x = 0u; x < A_WIDTH; x++) {
            uint k = LANE % ACROSS * A_WIDTH + x - first;
            if (k < BATCH) {
                UNROLL for (uint y = 0u; y < HEIGHT; y++) {
                    scratch[k * LINE + top + y] = wordOfSum(Sum(a.e[y * A_WIDTH + x]));
                }
            }
        }
        UNROLL for (uint y = 0u; y < B_HEIGHT; y++) {
            uint k = LANE / ACROSS * B_HEIGHT + y - first;
            if (k < BATCH) {
                UNROLL for (uint x = 0u; x < WIDTH; x++) {
                    scratch[k * LINE + left + x] = wordOfSum(Sum(b.e[y * WIDTH + x]));
                }
            }
        }
        barrier();
        uint count = A_COLUMNS % BATCH == 0u ? BATCH : min(A_COLUMNS - first, BATCH);
        for (uint k = 0u; k < count; k++) {
            Sum row[WIDTH];
            UNROLL for (uint x = 0u; x < WIDTH; x++) {
                row[x] = sumOfWord(scratch[k * LINE + left + x]);
            }
            UNROLL for (uint y = 0u; y < HEIGHT; y++) {
                Sum factor = sumOfWord(scratch[k * LINE + top + y]);
                UNROLL for (uint x = 0u; x < WIDTH; x++) {
                    sums.e[y * WIDTH + x] += factor * row[x];
                }
            }
        }
        barrier();
    }
    return finishedSums(sums, c);
}
