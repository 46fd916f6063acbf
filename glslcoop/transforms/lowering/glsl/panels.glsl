// A matrix passes through shared memory as PANELS rectangles, one at a time. A panel has LINES lines of LENGTH
// elements, which are LINE_CHUNKS chunks of EACH. It begins START chunks into the array STAGED, whose elements have
// STAGED_SIZE bytes, and its lines lie STRIDE chunks apart. Whoever uses that array leaves it free at the end.

void awaitStaging() {
    AWAIT(gl_StorageSemanticsShared);
}

// From a row and a column to a line and a place along it, or back.
uvec2 oriented(uvec2 pair) {
    return BY_COLUMNS ? pair.yx : pair;
}

// The row and column at which a panel starts.
uvec2 cornerOf(uint panel) {
    return oriented(uvec2(panel / PANELS_ALONG * LINES, panel % PANELS_ALONG * LENGTH));
}

// `at` is a line, and a chunk of it.
void putChunk(uvec2 at, uvec4 chunk) {
    uint i = START + at.x * STRIDE + at.y;
#if STAGED_SIZE == 16
    STAGED[i] = chunk;
#else
    STAGED[2u * i] = chunk.xy;
    STAGED[2u * i + 1u] = chunk.zw;
#endif
}

uvec4 getChunk(uvec2 at) {
    uint i = START + at.x * STRIDE + at.y;
#if STAGED_SIZE == 16
    return STAGED[i];
#else
    return uvec4(STAGED[2u * i], STAGED[2u * i + 1u]);
#endif
}

// The element of the array, and the word of it, that hold a row and column of the panel.
uvec2 wordInPanel(uvec2 place) {
    uint word = (START + oriented(place).x * STRIDE) * 4u + oriented(place).y / PER_WORD;
    return uvec2(word / (STAGED_SIZE / 4u), word % (STAGED_SIZE / 4u));
}

void putWord(uvec2 place, uint word) {
    STAGED[wordInPanel(place).x][wordInPanel(place).y] = word;
}

// Zeros for the words past the rows and columns that are COVERED by what is put.
void clearOutside(uint panel) {
    if (ALL_PANELS != COVERED) {
        for (uint i = LANE; i < LINES * LINE_CHUNKS * 4u; i += LANES) {
            uvec2 place = oriented(uvec2(i / (LINE_CHUNKS * 4u), i % (LINE_CHUNKS * 4u) * PER_WORD));
            if (any(greaterThanEqual(cornerOf(panel) + place, COVERED))) {
                putWord(place, 0u);
            }
        }
    }
}

Target restaged(Source from) {
    Target to;
    UNROLL for (uint panel = 0u; panel < PANELS; panel++) {
        put(from, panel);
        awaitStaging();
        get(to, panel);
        awaitStaging();
    }
    return to;
}

// Tiles, with the names of tiles.glsl. `tile` is a row and a column among those of the panel.

uint startOfTile(uvec2 tile) {
    const uint UNITS = 16u / STAGED_SIZE;
    uvec2 size = oriented(uvec2(TILE_ROWS, TILE_COLUMNS));
    return START * UNITS + oriented(tile).x * (size.x * STRIDE * UNITS) + oriented(tile).y * (size.y * SIZE / STAGED_SIZE);
}

void stageTile(uvec2 tile, Tile value) {
    coopMatStore(value, STAGED, startOfTile(tile), STRIDE * 16u / STAGED_SIZE, ORDER);
}

Tile stagedTile(uvec2 tile) {
    Tile value;
    coopMatLoad(value, STAGED, startOfTile(tile), STRIDE * 16u / STAGED_SIZE, ORDER);
    return value;
}

// Where the subgroups share out a panel evenly, the answer is the same for all, and a constant once loops are unrolled.
// For a tile outside the matrix, it finds the nearest inside.
bool findTileInPanel(uint slot, uint panel, out uvec2 tile) {
    uvec2 members = uvec2(DOWN, ACROSS);
    uvec2 count = oriented(uvec2(LINES, LENGTH)) / uvec2(TILE_ROWS, TILE_COLUMNS);
    uvec2 corner = cornerOf(panel) / uvec2(TILE_ROWS, TILE_COLUMNS);
    tile = (EXACT ? tileOf(slot) : min(tileOf(slot), TILES - 1u)) - corner;
    uvec2 ofFirstMember = uvec2(slot / WIDTH, slot % WIDTH) * members - corner;
    uvec2 tested = mix(tile, ofFirstMember, equal(count % members, uvec2(0u)));
    return all(lessThan(tested, count));
}

void putTiles(Matrix m, uint panel) {
    clearOutside(panel);
    UNROLL for (uint slot = 0u; slot < SLOTS; slot++) {
        uvec2 tile;
        if (findTileInPanel(slot, panel, tile) && isTileInMatrix(slot)) {
            stageTile(tile, m.e[slot]);
        }
    }
}

void getTiles(inout Matrix m, uint panel) {
    UNROLL for (uint slot = 0u; slot < SLOTS; slot++) {
        uvec2 tile;
        if (findTileInPanel(slot, panel, tile)) {
            m.e[slot] = stagedTile(tile);
        }
    }
}

// Blocks, with the names of matrices.glsl. They are put by rows, and are whole words wide.

// For padding, it finds the nearest element. So after a reduction, every invocation's `m[0]` is the result.
bool findInPanel(uint slot, uint panel, out uvec2 place) {
    place = (EXACT ? placeOf(slot) : min(placeOf(slot), uvec2(ROWS, COLUMNS) - 1u)) - cornerOf(panel);
    return PANELS == 1u || all(lessThan(oriented(place), uvec2(LINES, LENGTH)));
}

void putBlocks(Matrix m, uint panel) {
    clearOutside(panel);
    UNROLL for (uint slot = 0u; slot < SLOTS; slot += PER_WORD) {
        uvec2 place;
        if (findInPanel(slot, panel, place) && isInMatrix(placeOf(slot))) {
            uint word = 0u;
            [[unroll]] for (uint i = 0u; i < PER_WORD; i++) {
                if (isInMatrix(placeOf(slot + i))) {
                    word = withPart(word, i, m.e[slot + i]);
                }
            }
            putWord(place, word);
        }
    }
}

void getBlocks(inout Matrix m, uint panel) {
    UNROLL for (uint slot = 0u; slot < SLOTS; slot++) {
        uvec2 place;
        if (findInPanel(slot, panel, place)) {
            uvec2 word = wordInPanel(place);
            m.e[slot] = partOf(STAGED[word.x][word.y], (EXACT ? slot : place.y) % PER_WORD);
        }
    }
}

R_Matrix convertedBlocks(Matrix m) {
    R_Matrix result;
    UNROLL for (uint slot = 0u; slot < SLOTS; slot++) {
        result.e[slot] = R(m.e[slot]);
    }
    return result;
}

// Chunks, with the names of chunks.glsl.

void putChunks(Matrix m, uint panel) {
    UNROLL for (uint i = 0u; i < PER_PANEL; i++) {
        if (EVEN || chunkInPanel(i).x < LINES) {
            putChunk(chunkInPanel(i), m.e[panel * PER_PANEL + i]);
        }
    }
}

void getChunks(inout Matrix m, uint panel) {
    UNROLL for (uint i = 0u; i < PER_PANEL; i++) {
        m.e[panel * PER_PANEL + i] = EVEN || chunkInPanel(i).x < LINES ? getChunk(chunkInPanel(i)) : uvec4(0u);
    }
}
