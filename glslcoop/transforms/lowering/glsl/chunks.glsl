// Matrices held as chunks of 16 bytes, as they lie in memory. The array `e` of a Matrix has PER_PANEL for each panel
// (see panels.glsl), of which the last may be spare unless the share is EVEN. Memory is addressed as in tensors.glsl.

// The line of this invocation's chunk number `i`, and which chunk of the line that is.
uvec2 chunkInPanel(uint i) {
    const uint LINES_AT_ONCE = LANES / LINE_CHUNKS;
    if (LANES % LINE_CHUNKS != 0u) {
        return uvec2((i * LANES + LANE) / LINE_CHUNKS, (i * LANES + LANE) % LINE_CHUNKS);
    }
    uint line = LANE / LINE_CHUNKS;
    if ((LINE_CHUNKS == 2u || LINE_CHUNKS == 4u) && LINES_AT_ONCE % 8u == 0u) {
        // Eight lanes store together. With an odd stride, lines this far apart put them into different banks.
        const uint TOGETHER = max(8u / LINE_CHUNKS, 1u);
        line = line / 8u * 8u + line % TOGETHER * LINE_CHUNKS + line % 8u / TOGETHER;
    }
    return uvec2(i * LINES_AT_ONCE + line, LANE % LINE_CHUNKS);
}

// Likewise in the whole matrix.
uvec2 chunkInMatrix(uint slot) {
    uint panel = slot / PER_PANEL;
    return uvec2(panel / PANELS_ALONG * LINES, panel % PANELS_ALONG * LINE_CHUNKS) + chunkInPanel(slot % PER_PANEL);
}

// The row and column of element `i` of a chunk. Those of a spare chunk are outside the matrix.
uvec2 placeInChunk(uint slot, uint i) {
    bool isSpare = !EVEN && chunkInPanel(slot % PER_PANEL).x >= LINES;
    return isSpare ? uvec2(ROWS, COLUMNS) : oriented(chunkInMatrix(slot) * uvec2(1u, EACH) + uvec2(0u, i));
}

// The memory of a plain load or store, as a tensor. `stride` counts the ELEMENTs of the array.
Layout layoutOfTile(uint stride) {
    uint line = ELEMENT >= SIZE ? stride * (ELEMENT / SIZE) : stride / max(SIZE / ELEMENT, 1u);
    Layout t;
    t.block = uint[2](1u, 1u);
    t.size = t.span = uint[2](ROWS, COLUMNS);
    t.stride = LIES_BY_COLUMNS ? uint[2](1u, line) : uint[2](line, 1u);
    t.offset = int[2](0, 0);
    t.padding = 0u;
    return t;
}

// The general way, for any layout and view. The loop stays rolled, and an index that is no constant would take the
// array out of registers. So the chunks move up by one at each turn.
Matrix transferChunksByElements(uvec2 at, Matrix m, Layout t VIEW_PARAMETER) {
    [[dont_unroll]] for (uint slot = 0u; slot < SLOTS; slot++) {
        uvec4 given = m.e[0];
        uvec4 chunk = uvec4(0u);
        UNROLL for (uint i = 0u; i < EACH; i++) {
            T value = transferElement(at, elementOfChunk(given, i), placeInChunk(slot, i), t VIEW_ARGUMENT);
            chunk = chunkWith(chunk, i, value);
        }
        UNROLL for (uint next = 1u; next < SLOTS; next++) {
            m.e[next - 1u] = m.e[next];
        }
        m.e[SLOTS - 1u] = chunk;
    }
    return m;
}

// Mostly the matrix is a *window* of the tensor: its rows count along the ROW_AXIS, and its columns along the
// COLUMN_AXIS. One of these is the CHUNK_AXIS, along which the lines run, and the other is the LINE_AXIS.

Coordinates placeInSpan(uvec2 place) {
    Coordinates inSpan;
    [[unroll]] for (int d = 0; d < DIMENSIONS; d++) {
        inSpan[d] = 0u;
    }
    inSpan[ROW_AXIS] = place.x;
    inSpan[COLUMN_AXIS] = place.y;
    return inSpan;
}

bool isInTensor(Layout t, uvec2 place) {
    Coordinates inSpan = placeInSpan(place);
    bool isInside = true;
    [[unroll]] for (int d = 0; d < DIMENSIONS; d++) {
        int coordinate = int(inSpan[d]) + t.offset[d];
        isInside = isInside && coordinate >= 0 && uint(coordinate) < t.size[d];
    }
    return MODE == UNDEFINED || isInside;
}

// Whether the matrix is a window, in which each chunk is aligned, and lies whole inside the tensor or outside it.
bool movesInChunks(uvec2 at, Layout t VIEW_PARAMETER) {
    uint misfit = (t.span[COLUMN_AXIS] ^ COLUMNS) | uint(t.span[ROW_AXIS] < ROWS) | uint(t.offset[CHUNK_AXIS]) % EACH;
#if HAS_VIEW && TAKES_MATRIX
    misfit |= v.clip[0] | v.clip[2] | uint(v.clip[1] < ROWS) | uint(v.clip[3] < COLUMNS);
#endif
#if !DECODES
    misfit |= at.x % 16u;
    [[unroll]] for (int d = 0; d < DIMENSIONS; d++) {
        misfit |= (t.block[d] ^ 1u) | (d == CHUNK_AXIS ? t.stride[d] ^ 1u : t.stride[d] % EACH);
    }
#endif
    bool isWhole = isInTensor(t, uvec2(0u)) && isInTensor(t, uvec2(ROWS, COLUMNS) - 1u);
    bool endsAtChunk = (MODE == CONSTANT || STORES == 1) && t.size[CHUNK_AXIS] % EACH == 0u;
    return misfit == 0u && (isWhole || endsAtChunk);
}

// The chunks before one of the window. Offsets may be negative, so each is scaled before they are added.
uint indexOfChunk(Layout t, uint slot) {
    uint index = uint(t.offset[CHUNK_AXIS] >> findLSB(EACH));
    [[unroll]] for (int d = 0; d < DIMENSIONS; d++) {
        index += d == CHUNK_AXIS ? 0u : uint(t.offset[d]) * (t.stride[d] / EACH);
    }
    return index + chunkInMatrix(slot).x * (t.stride[LINE_AXIS] / EACH) + chunkInMatrix(slot).y;
}

// Where blocks hold whole chunks, the driver is shown that the elements share one, so that it reads their scale once.
uvec4 decodedChunk(uvec2 at, Layout t, uint slot) {
    uvec4 chunk = uvec4(0u);
    uint element;
    Coordinates block, inBlock;
    findAt(t, placeInSpan(placeInChunk(slot, 0u)), element, block, inBlock);
    uint first = inBlock[CHUNK_AXIS] & ~(EACH - 1u);
#ifdef DECODED
    if (t.block[CHUNK_AXIS] % EACH == 0u) {
        UNROLL for (uint i = 0u; i < EACH; i += DECODED) {
            inBlock[CHUNK_AXIS] = first | i;
            Decoded values = decodeVector(blockAt(at, element), block, inBlock);
            [[unroll]] for (uint j = 0u; j < DECODED; j++) {
                chunk = chunkWith(chunk, i + j, values[j]);
            }
        }
        return chunk;
    }
#endif
    UNROLL for (uint i = 0u; i < EACH; i++) {
        if (t.block[CHUNK_AXIS] % EACH == 0u) {
            inBlock[CHUNK_AXIS] = first | i;
        } else {
            findAt(t, placeInSpan(placeInChunk(slot, i)), element, block, inBlock);
        }
        chunk = chunkWith(chunk, i, decode(blockAt(at, element), block, inBlock));
    }
    return chunk;
}

Matrix transferWindow(uvec2 at, Matrix m, Layout t) {
    UNROLL for (uint slot = 0u; slot < SLOTS; slot++) {
        uvec2 place = placeInChunk(slot, 0u);
        bool isMoved = isInMatrix(place) && isInTensor(t, place);
#if STORES
        if (isMoved) {
            writeWholeChunk(at, indexOfChunk(t, slot), m.e[slot]);
        }
#else
        m.e[slot] = isInMatrix(place) ? filledChunk(ofBits(uvec2(t.padding, 0u))) : uvec4(0u);
        if (isMoved) {
#if DECODES
            m.e[slot] = decodedChunk(at, t, slot);
#else
            m.e[slot] = readWholeChunk(at, indexOfChunk(t, slot));
#endif
        }
#endif
    }
    return m;
}

Matrix transferChunks(uvec2 at,
#if TAKES_MATRIX
                      Matrix m,
#endif
                      Layout t VIEW_PARAMETER) {
#if STORES
    awaitEarlierTransfers();
#elif !TAKES_MATRIX
    Matrix m;
    UNROLL for (uint slot = 0u; slot < SLOTS; slot++) {
        m.e[slot] = uvec4(0u);
    }
#endif
#if HAS_WINDOW
    if (movesInChunks(at, t VIEW_ARGUMENT)) {
        return transferWindow(at, m, t);
    }
#endif
    return transferChunksByElements(at, m, t VIEW_ARGUMENT);
}
