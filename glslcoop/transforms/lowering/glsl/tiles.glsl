// Matrices held as tiles. tiles/distributions.py explains how: this subgroup is number MEMBER of a grid, DOWN by
// ACROSS, and the array `e` of its Matrix holds HEIGHT by WIDTH of the TILES that cover the matrix. The grid is EXACT
// if no subgroup has a tile that lies wholly outside. A Tile holds numbers of the type T, which may be wider than
// Component.

// The row and column, among the TILES, of one of this subgroup's slots.
uvec2 tileOf(uint slot) {
    return uvec2(slot / WIDTH * DOWN + MEMBER / ACROSS, slot % WIDTH * ACROSS + MEMBER % ACROSS);
}

bool isTileInMatrix(uint slot) {
    return EXACT || all(lessThan(tileOf(slot), TILES));
}

// The rows and columns of this subgroup's tiles that are not outside.
uvec2 heldTiles() {
    uvec2 members = uvec2(DOWN, ACROSS);
    return (TILES + members - 1u - tileOf(0u)) / members;
}

uint tileLength() {
    Tile tile;
    return uint(tile.length());
}

uint heldElements() {
    return heldCount() * tileLength();
}

uvec2 tileAndElement(uint i) {
    return uvec2(heldSlot(i / tileLength()), i % tileLength());
}

// `stride` counts the elements of the shader's array. moveTile counts its own, of which that has PER_ELEMENT.
Matrix transferTiles(uvec2 at,
#if STORES
                     Matrix m,
#endif
                     uint stride) {
#if STORES
    awaitEarlierTransfers();
#else
    Matrix m;
#endif
    stride *= PER_ELEMENT;
    UNROLL for (uint slot = 0u; slot < SLOTS; slot++) {
        uvec2 tile = tileOf(slot);
        uint start = BY_COLUMNS ? tile.y * TILE_COLUMNS * stride + tile.x * TILE_LENGTH
                                : tile.x * TILE_ROWS * stride + tile.y * TILE_LENGTH;
        if (isTileInMatrix(slot)) {
#if STORES
            moveTile(at, start, stride, m.e[slot]);
#else
            m.e[slot] = moveTile(at, start, stride);
#endif
        }
    }
    return m;
}

// Operations on each element. The ARGUMENTS of `operation` are parts of the PARAMETERS.

Matrix mapTiles(PARAMETERS) {
    Matrix m;
    UNROLL for (uint slot = 0u; slot < SLOTS; slot++) {
        m.e[slot] = operation(ARGUMENTS);
    }
    return m;
}

// Only the device knows which elements an invocation holds. It tells by loading a tile whose elements are their own
// numbers. The second highest bit is set in each, so that none is a denormal, which a load might flush.
Tile numberedTile() {
    for (uint i = LANE; i < LINES * LINE_CHUNKS; i += LANES) {
        uint first = i / LINE_CHUNKS * TILE_COLUMNS + i % LINE_CHUNKS * EACH;
        uvec4 chunk = uvec4(0u);
        [[unroll]] for (uint j = 0u; j < EACH; j++) {
            chunk = chunkWith(chunk, j, ofBits(uvec2((1u << (8 * SIZE - 2)) | (first + j), 0u)));
        }
        putChunk(uvec2(i / LINE_CHUNKS, i % LINE_CHUNKS), chunk);
    }
    awaitStaging();
    Tile numbers = stagedTile(uvec2(0u));
    awaitStaging();
    return numbers;
}

Matrix mapElements(PARAMETERS) {
    Matrix m = FIRST;
#if NUMBERS
    Tile numbers = numberedTile();
#endif
    UNROLL for (uint slot = 0u; slot < SLOTS; slot++) {
        if (isTileInMatrix(slot)) {
            UNROLL for (uint i = 0u; i < tileLength(); i++) {
#if NUMBERS
                uint number = bitsOf(numbers[i]).x % (TILE_ROWS * TILE_COLUMNS);
                uvec2 place = tileOf(slot) * uvec2(TILE_ROWS, TILE_COLUMNS);
                place += uvec2(number / TILE_COLUMNS, number % TILE_COLUMNS);
                if (IS_PADDED && (place.x >= ROWS || place.y >= COLUMNS)) {
                    continue;
                }
#endif
                m.e[slot][i] = T(operation(PLACE ARGUMENTS));
            }
        }
    }
    return m;
}

// Reductions along the lines of the panel (see panels.glsl). Pairs here count lines first, and then along them.

T combineHeld(T a, T b) {
    return T(combine(Component(a), Component(b)));
}

uint slotInLine(uint line, uint along, uint width) {
    return BY_COLUMNS ? along * width + line : line * width + along;
}

// The first COMBINED elements of a line of the panel become one, which then fills the start of that line.
void combineLine(uint line) {
    T value = elementOfChunk(getChunk(uvec2(line, 0u)), 0u);
    UNROLL for (uint c = 0u; c < LINE_CHUNKS; c++) {
        uvec4 chunk = getChunk(uvec2(line, c));
        [[unroll]] for (uint i = 0u; i < EACH; i++) {
            if (c + i > 0u && c * EACH + i < COMBINED) {
                value = combineHeld(value, elementOfChunk(chunk, i));
            }
        }
    }
    UNROLL for (uint c = 0u; c * EACH < oriented(uvec2(TILE_ROWS, TILE_COLUMNS)).y; c++) {
        putChunk(uvec2(line, c), filledChunk(value));
    }
}

// BATCH lines of slots at a time. The result goes to tiles outside the matrix too, for shaders that read `m[0]`.
R_Matrix reduceTiles(Matrix m) {
    uvec2 slots = oriented(uvec2(HEIGHT, WIDTH));
    uvec2 own = oriented(tileOf(0u));
    uint members = oriented(uvec2(DOWN, ACROSS)).x;
    R_Matrix result;
    UNROLL for (uint first = 0u; first < slots.x; first += BATCH) {
        UNROLL for (uint line = 0u; line < BATCH; line++) {
            if (isTileInMatrix(slotInLine(first + line, 0u, WIDTH))) {
                Tile tile = m.e[slotInLine(first + line, 0u, WIDTH)];
                UNROLL for (uint along = 1u; along < slots.y; along++) {
                    uint slot = slotInLine(first + line, along, WIDTH);
                    if (isTileInMatrix(slot)) {
                        UNROLL for (uint i = 0u; i < tileLength(); i++) {
                            tile[i] = combineHeld(tile[i], m.e[slot][i]);
                        }
                    }
                }
                stageTile(oriented(uvec2(line * members + own.x, own.y)), tile);
            }
        }
        awaitStaging();
        uint tiles = min(BATCH * members, oriented(TILES).x - first * members);
        for (uint line = LANE; line < tiles * oriented(uvec2(TILE_ROWS, TILE_COLUMNS)).x; line += LANES) {
            combineLine(line);
        }
        awaitStaging();
        UNROLL for (uint line = 0u; line < BATCH; line++) {
            Tile tile = stagedTile(oriented(uvec2(min(line * members + own.x, tiles - 1u), 0u)));
            UNROLL for (uint along = 0u; along < oriented(uvec2(R_HEIGHT, R_WIDTH)).y; along++) {
                result.e[slotInLine(first + line, along, R_WIDTH)] = tile;
            }
        }
        awaitStaging();
    }
    return result;
}
