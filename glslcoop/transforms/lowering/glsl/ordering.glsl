// A matrix store must follow the earlier loads and stores of the same memory, which may have given its elements to
// other invocations. Either it waits at a barrier, or all those accesses are made BY_FIRST_LANE, in program order.
// So all lanes make these calls together, and say whether an access is wanted.

void awaitEarlierTransfers() {
#if !BY_FIRST_LANE
    AWAIT(STORAGE);
#endif
}

// Whether this invocation is to make an access for another lane.
bool actsFor(uint lane, bool isWanted) {
    bool laneWants = subgroupShuffle(isWanted, lane);
    return laneWants && LANE == 0u;
}

T readHeld(bool isWanted, uvec2 at, uint i, T otherwise) {
#if BY_FIRST_LANE
    T value = otherwise;
    [[dont_unroll]] for (uint lane = 0u; lane < LANES; lane++) {
        uint index = subgroupShuffle(i, lane);
        T found = exchange(actsFor(lane, isWanted) ? readElement(at, index) : ofBits(uvec2(0u)), 0u);
        if (isWanted && lane == LANE) {
            value = found;
        }
    }
    return value;
#else
    return isWanted ? readElement(at, i) : otherwise;
#endif
}

void writeHeld(bool isWanted, uvec2 at, uint i, T value) {
#if BY_FIRST_LANE
    [[dont_unroll]] for (uint lane = 0u; lane < LANES; lane++) {
        uint index = subgroupShuffle(i, lane);
        T given = exchange(value, lane);
        if (actsFor(lane, isWanted)) {
            writeElement(at, index, given);
        }
    }
#else
    if (isWanted) {
        writeElement(at, i, value);
    }
#endif
}

void writeHeldCell(bool isWanted, uvec2 at, uint i, uvec2 bits, uint size) {
#if BY_FIRST_LANE
    [[dont_unroll]] for (uint lane = 0u; lane < LANES; lane++) {
        uvec2 indexAndSize = subgroupShuffle(uvec2(i, size), lane);
        uvec2 given = subgroupShuffle(bits, lane);
        if (actsFor(lane, isWanted)) {
            writeCellStart(at, indexAndSize.x, given, indexAndSize.y);
        }
    }
#else
    if (isWanted) {
        writeCellStart(at, i, bits, size);
    }
#endif
}
