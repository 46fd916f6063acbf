// Tensor layouts and views of DIMENSIONS dimensions, and the loads and stores that go through them.

Tensor withDimensions(Tensor t, Values sizes) {
    uint stride = 1u;
    [[unroll]] for (int d = DIMENSIONS - 1; d >= 0; d--) {
        t.size[d] = sizes[d];
        t.stride[d] = stride;
#if IS_VIEW
        stride *= sizes[d];
#else
        t.span[d] = sizes[d];
        t.offset[d] = 0;
        stride *= (sizes[d] + t.block[d] - 1u) / t.block[d];
#endif
    }
    return t;
}

Tensor sliced(Tensor t, Values offsetsAndSpans) {
    [[unroll]] for (int d = 0; d < DIMENSIONS; d++) {
        t.offset[d] += int(offsetsAndSpans[2 * d]);
        t.span[d] = offsetsAndSpans[2 * d + 1];
    }
    return t;
}

Tensor withField(Tensor t, Values values) {
    t.FIELD = values;
    return t;
}

// Whether the view lets an element through, and if so, its index in the layout's span.
bool indexInSpan(Layout t, View v, uvec2 place, out uint index) {
    index = 0u;
    uvec2 offset = uvec2(v.clip[0], v.clip[2]);
    if (any(lessThan(place, offset)) || any(greaterThanEqual(place - offset, uvec2(v.clip[1], v.clip[3])))) {
        return false;
    }
    uint rest = (place.x - offset.x) * min(COLUMNS, v.clip[3]) + place.y - offset.y;
    if (!HAS_SIZES) {
        uint stride = 1u;
        [[unroll]] for (int d = min(VIEW_DIMENSIONS, DIMENSIONS) - 1; d >= 0; d--) {
            v.size[d] = t.span[d];
            v.stride[d] = stride;
            stride *= t.span[d];
        }
    }
    [[unroll]] for (int d = VIEW_DIMENSIONS - 1; d >= 0; d--) {
        uint axis = AXES[d];
        index += rest % v.size[axis] * v.stride[axis];
        rest /= v.size[axis];
    }
    return true;
}

// `%` is undefined for negative operands.
uint wrappedCoordinate(int coordinate, uint period) {
    return coordinate >= 0 ? uint(coordinate) % period : period - 1u - uint(-1 - coordinate) % period;
}

// Whether a place in the span is in the tensor, and if so, where.
bool findAt(Layout t, Coordinates inSpan, out uint element, out Coordinates block, out Coordinates inBlock) {
    bool isInside = true;
    element = 0u;
    [[unroll]] for (int d = DIMENSIONS - 1; d >= 0; d--) {
        int coordinate = int(inSpan[d]) + t.offset[d];
        uint size = t.size[d];
        uint c = uint(coordinate);
        if (MODE == UNDEFINED) {
        } else if (MODE == CONSTANT || STORES == 1) {
            isInside = isInside && coordinate >= 0 && c < size;
        } else if (MODE == CLAMP_TO_EDGE) {
            c = min(uint(max(coordinate, 0)), size - 1u);
        } else if (MODE == REPEAT) {
            c = wrappedCoordinate(coordinate, size);
        } else {
            c = wrappedCoordinate(coordinate, max(2u * size - 2u, 1u));
            c = c < size ? c : 2u * size - 2u - c;
        }
        block[d] = c / t.block[d];
        inBlock[d] = c % t.block[d];
        element += block[d] * t.stride[d];
    }
    return isInside;
}

// Likewise for an index of the span.
bool findInTensor(Layout t, uint index, out uint element, out Coordinates block, out Coordinates inBlock) {
    Coordinates inSpan;
    [[unroll]] for (int d = DIMENSIONS - 1; d >= 0; d--) {
        inSpan[d] = index % t.span[d];
        index /= t.span[d];
    }
    return findAt(t, inSpan, element, block, inBlock);
}

// Loads a block whose rows each lie whole, unclamped and aligned in one line of the tensor. Says whether this one does.
bool loadedInChunks(uvec2 at, inout Matrix m, Layout t) {
    const uint LAST = DIMENSIONS - 1;
    const uint RUN = WIDTH * SIZE;
    const uint CHUNK = 4u << (uint(RUN % 8u == 0u) + uint(RUN % 16u == 0u));
    const uint EACH = CHUNK / SIZE;
    if (!EXACT || RUN % 4u != 0u) {
        return false;
    }
    bool fits = t.block[LAST] == 1u && t.stride[LAST] == 1u && t.span[LAST] % WIDTH == 0u && at.x % CHUNK == 0u;
    uint starts[HEIGHT];
    UNROLL for (uint y = 0u; y < HEIGHT; y++) {
        uvec2 place = placeOf(y * WIDTH);
        uint index = place.x * COLUMNS + place.y;
        Coordinates block, inBlock;
        bool isInside = findInTensor(t, index, starts[y], block, inBlock);
        int first = int(index % t.span[LAST]) + t.offset[LAST];
        bool isUnclamped = MODE == UNDEFINED || (first >= 0 && uint(first) + WIDTH <= t.size[LAST]);
        fits = fits && isInside && isUnclamped && starts[y] % EACH == 0u;
    }
    if (fits) {
        UNROLL for (uint y = 0u; y < HEIGHT; y++) {
            UNROLL for (uint c = 0u; c < RUN / CHUNK; c++) {
                uvec4 chunk = readChunk(at, starts[y] / EACH + c, CHUNK);
                [[unroll]] for (uint i = 0u; i < EACH; i++) {
                    m.e[y * WIDTH + c * EACH + i] = elementOfChunk(chunk, i);
                }
            }
        }
    }
    return fits;
}

// Loads or stores the element at a row and column. `value` is what the matrix has there, before and after.
T transferElement(uvec2 at, T value, uvec2 place, Layout t VIEW_PARAMETER) {
    uint index = place.x * COLUMNS + place.y;
    uint element = 0u;
    bool isMoved = false;
    if (!isInMatrix(place)) {
        value = ofBits(uvec2(0u));
#if HAS_VIEW
    } else if (indexInSpan(t, v, place, index)) {
#else
    } else {
#endif
        Coordinates block, inBlock;
        isMoved = findInTensor(t, index, element, block, inBlock);
        if (!isMoved) {
            value = ofBits(uvec2(t.padding, 0u));
#if DECODES
        } else {
            value = decode(blockAt(at, element), block, inBlock);
#endif
        }
    }
#if STORES
    writeHeld(isMoved, at, element, value);
#elif !DECODES
    value = readHeld(isMoved, at, element, value);
#endif
    return value;
}

Matrix transferTensor(uvec2 at, Matrix m, Layout t VIEW_PARAMETER) {
#if STORES
    awaitEarlierTransfers();
#elif HAS_VIEWS && !HAS_VIEW && !DECODES && !BY_FIRST_LANE
    if (loadedInChunks(at, m, t)) {
        return m;
    }
#endif
    UNROLL for (uint slot = 0u; slot < SLOTS; slot++) {
        m.e[slot] = transferElement(at, m.e[slot], placeOf(slot), t VIEW_ARGUMENT);
    }
    return m;
}
