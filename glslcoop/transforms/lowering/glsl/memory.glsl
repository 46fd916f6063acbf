// Numbers of the type T in an array whose scalars are of the type Cell, which has CELL bytes. memory.py explains `at`.
// Buffers have views, so get4, get8, get16, set16 and setViewed move other sizes there.

uvec2 advanceAddress(uvec2 at, uint count, uint size) {
    uint high, low, carry;
    umulExtended(count, size, high, low);
    low = uaddCarry(at.x, low, carry);
    return uvec2(low, at.y + high + carry);
}

// 1, 2 or 4 bytes. `offset` is a multiple of `size`.
uint readBytes(uvec2 at, uint offset, uint size) {
    const uint UNIT = min(CELL, 4u);
    uint bits = 0u;
    [[unroll]] for (uint done = 0u; done < size; done += UNIT) {
        uint byte = offset + done;
        uint word = bitsOfCell(getCell(at, byte / CELL))[byte % CELL / 4u];
        bits |= bitfieldExtract(word, int(byte % UNIT * 8u), int(min(size, UNIT) * 8u)) << (done * 8u);
    }
    return bits;
}

// Chunk number `i`, where each has 4, 8 or 16 bytes. For buffers only.
uvec4 readChunk(uvec2 at, uint i, uint size) {
    if (size == 16u) {
        return get16(at, i);
    }
    return size == 8u ? get8(at, i).xyxy : uvec4(get4(at, i));
}

T readElement(uvec2 at, uint i) {
#if SAME_CELL
    return getCell(at, i);
#elif SIZE == CELL
    return ofBits(bitsOfCell(getCell(at, i)));
#elif SIZE == 8
    return ofBits(uvec2(readBytes(at, i * 8u, 4u), readBytes(at, i * 8u + 4u, 4u)));
#else
    return ofBits(uvec2(readBytes(at, i * SIZE, SIZE), 0u));
#endif
}

// Not for a T narrower than the cells of shared memory: a store of part of a cell would race with its neighbours.
void writeElement(uvec2 at, uint i, T value) {
#if SAME_CELL
    setCell(at, i, value);
#elif HAS_VIEWS && SIZE != CELL
    setViewed(at, i, value);
#else
    uvec2 bits = bitsOf(value);
    [[unroll]] for (uint byte = 0u; byte < SIZE; byte += CELL) {
        setCell(at, i * (SIZE / CELL) + byte / CELL, cellOfBits(uvec2(bits[byte / 4u] >> (byte % 4u * 8u), bits.y)));
    }
#endif
}

// Chunk number `i` of 16 bytes.
uvec4 readWholeChunk(uvec2 at, uint i) {
#if HAS_VIEWS
    return get16(at, i);
#else
    uvec4 chunk = uvec4(0u);
    [[unroll]] for (uint j = 0u; j < 16u / SIZE; j++) {
        chunk = chunkWith(chunk, j, readElement(at, i * (16u / SIZE) + j));
    }
    return chunk;
#endif
}

void writeWholeChunk(uvec2 at, uint i, uvec4 chunk) {
#if HAS_VIEWS
    set16(at, i, chunk);
#else
    [[unroll]] for (uint j = 0u; j < 16u / SIZE; j++) {
        writeElement(at, i * (16u / SIZE) + j, elementOfChunk(chunk, j));
    }
#endif
}

// The first `size` bytes of a cell, which no other invocation writes. `bits` has zeros after them.
void writeCellStart(uvec2 at, uint i, uvec2 bits, uint size) {
    if (size < CELL) {
        uvec2 kept = size < 4u ? uvec2(~0u << (size % 4u * 8u), ~0u) : uvec2(0u, ~0u << (size % 4u * 8u));
        bits |= bitsOfCell(getCell(at, i)) & kept;
    }
    setCell(at, i, cellOfBits(bits));
}

// Adds `count` terms to the numbers in one word, atomically.
void addToWord(uvec2 at, uint i, Terms terms, uint count) {
    bool adds = !IS_HELPER;  // a helper's atomics do nothing, so its loop would never end
#if HAS_SUBGROUPS
    // Mostly all invocations add to the same word. One of them then does it for the whole subgroup.
    if (subgroupAllEqual(uvec3(at, i))) {
        [[unroll]] for (uint j = 0u; j < PER_WORD; j++) {
            terms[j] = subgroupAdd(terms[j]);
        }
        adds = subgroupElect();
    }
#endif
    if (adds) {
        uint found = peek(at, i);
        uint expected;
        do {
            expected = found;
            uint sum = expected;
            [[unroll]] for (uint j = 0u; j < PER_WORD; j++) {
                if (j < count) {
                    sum = withPart(sum, j, T(Sum(partOf(expected, j)) + terms[j]));
                }
            }
            found = swap(at, i, sum, expected);
        } while (found != expected);
    }
}
