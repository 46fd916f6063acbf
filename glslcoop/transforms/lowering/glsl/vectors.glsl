// Cooperative vectors. A Vector holds COUNT numbers of the type T, and AT(v, i) is one of them.
// If it IS_PAIRED, its array holds `f16vec2`. Those move whole where they can: a half that is picked out by a loop's
// counter can make NVIDIA's driver keep the array in memory, even when the loop is unrolled.
// Vectors, biases and the lines of row-major and column-major matrices all start at multiples of 16 bytes.

Vector loadVector(uvec2 at) {
    const uint EACH = 16u / SIZE;
    const uint CHUNKS = HAS_VIEWS * (COUNT / EACH);
    Vector v;
#if HAS_VIEWS
    UNROLL for (uint c = 0u; c < CHUNKS; c++) {
        uvec4 chunk = get16(at, c);
#if IS_PAIRED
        [[unroll]] for (uint i = 0u; i < 4u; i++) {
            v.e[4u * c + i] = toPack(chunk[i]);
        }
#else
        [[unroll]] for (uint i = 0u; i < EACH; i++) {
            v.e[c * EACH + i] = elementOfChunk(chunk, i);
        }
#endif
    }
#endif
    if (CHUNKS * EACH < COUNT) {
        UNROLL for (uint i = CHUNKS * EACH; i < COUNT; i++) {
            AT(v, i) = readElement(at, i);
        }
    }
    return v;
}

void storeVector(uvec2 at, Vector v) {
#if HAS_VIEWS || SIZE >= CELL
    const uint EACH = 16u / SIZE;
    const uint CHUNKS = HAS_VIEWS * (COUNT / EACH);
#if HAS_VIEWS
    UNROLL for (uint c = 0u; c < CHUNKS; c++) {
        uvec4 chunk = uvec4(0u);
#if IS_PAIRED
        [[unroll]] for (uint i = 0u; i < 4u; i++) {
            chunk[i] = toWord(v.e[4u * c + i]);
        }
#else
        [[unroll]] for (uint i = 0u; i < EACH; i++) {
            chunk = chunkWith(chunk, i, v.e[c * EACH + i]);
        }
#endif
        set16(at, c, chunk);
    }
#endif
    if (CHUNKS * EACH < COUNT) {
        UNROLL for (uint i = CHUNKS * EACH; i < COUNT; i++) {
            writeElement(at, i, AT(v, i));
        }
    }
#else
    const uint EACH = CELL / SIZE;
    UNROLL for (uint first = 0u; first < COUNT; first += EACH) {
        uint count = min(COUNT - first, EACH);
        uvec2 bits = uvec2(0u);
        [[unroll]] for (uint i = 0u; i < count; i++) {
            bits = insertedBits(bits, bitsOf(AT(v, first + i)), i * SIZE, SIZE);
        }
        writeCellStart(at, first / EACH, bits, count * SIZE);
    }
#endif
}

void accumulateVector(uvec2 at, Vector v) {
    [[dont_unroll]] for (uint first = 0u; first < COUNT; first += PER_WORD) {
        Terms terms = Terms(0);
        [[unroll]] for (uint j = 0u; j < PER_WORD; j++) {
            terms[j] = Sum(AT(v, min(first + j, COUNT - 1u)));
        }
        addToWord(at, first / PER_WORD, terms, COUNT - first);
    }
}

// The optimal layouts have no gaps, so there the whole matrix counts as one line.
void accumulateOuterProduct(uvec2 at, uint stride, Column column, Row row) {
    const uint LENGTH = (BY_ROWS ? 1u : ROWS) * (BY_COLUMNS ? 1u : COLUMNS);
    [[dont_unroll]] for (uint line = 0u; line < ROWS * COLUMNS / LENGTH; line++) {
        [[dont_unroll]] for (uint first = 0u; first < LENGTH; first += PER_WORD) {
            Terms terms = Terms(0);
            [[unroll]] for (uint j = 0u; j < PER_WORD; j++) {
                uint i = line * LENGTH + min(first + j, LENGTH - 1u);
                uint y = BY_COLUMNS ? i % ROWS : i / COLUMNS;
                uint x = BY_COLUMNS ? i / ROWS : i % COLUMNS;
                terms[j] = Sum(AT(column, y)) * Sum(AT(row, x));
            }
            addToWord(at, line * (stride / 4u) + first / PER_WORD, terms, LENGTH - first);
        }
    }
}

// Products. Memory and the input are interpreted AS a component type, such as F16, which may be specialized.

// The bytes from 16 × `c` on of a line of LENGTH numbers, with zeros past its end.
uvec4 chunkOfLine(uvec2 at, uint stride, uint line, uint c) {
    const uint BYTES = LENGTH * AS_BYTES;
    const uint UNIT = AS_BYTES < 4u ? AS_BYTES : 4u;
    uint step = TIGHT ? BYTES : stride;
    if (BYTES % 16u == 0u) {
        return get16(at, line * (step / 16u) + c);
    }
    if (!TIGHT && c < BYTES / 16u) {
        return get16(at, line * (step / 16u) + c);
    }
    uvec4 chunk = uvec4(0u);
    [[unroll]] for (uint byte = 0u; byte < 16u; byte += UNIT) {
        if (c * 16u + byte < BYTES) {
            chunk[byte / 4u] |= readBytes(at, line * step + c * 16u + byte, UNIT) << (byte % 4u * 8u);
        }
    }
    return chunk;
}

Sum numberInChunk(uvec4 chunk, uint i) {
    const int BITS = AS_BYTES < 4u ? int(AS_BYTES) * 8 : 32;
    uint word = chunk[i * AS_BYTES / 4u];
    int shift = int(i * AS_BYTES % 4u * 8u);
    uint bits = bitfieldExtract(word, shift, BITS);
    if (AS == F16) {
#if SUMS_HALVES
        return unpackFloat2x16(word)[i % 2u];
#else
        return Sum(unpackHalf2x16(word)[i % 2u]);
#endif
    } else if (AS == F32 || AS == BF16) {
        return Sum(uintBitsToFloat(bits << (32 - BITS)));
    } else if (AS == E4M3) {
        return Sum(floatOfE4M3(bits));
    } else if (AS == E5M2) {
        return Sum(floatOfE5M2(bits));
    } else if (AS == F64) {
        return Sum(floatOfDouble(uvec2(word, chunk[2u * i + 1u])));
    }
#if SUMS_FLOATS
    if (AS_BYTES == 8u) {
        uint high = chunk[2u * i + 1u];
        float upper = AS_SIGNED ? float(int(high + (word >> 31))) : float(high) + float(word >> 31);
        return Sum(upper * 4294967296.0 + float(int(word)));
    }
#endif
    return AS_SIGNED ? Sum(bitfieldExtract(int(word), shift, BITS)) : Sum(bits);
}

// One number of the input, rounded to nearest and saturated as its interpretation asks.
Sum interpretedInput(In x) {
    const uint BITS = AS_BYTES < 4u ? AS_BYTES * 8u : 32u;
    const bool IS_NARROW_SIGNED = AS_SIGNED && AS_BYTES < 8u;
    const uint MOST = ~0u >> (32u - BITS + uint(IS_NARROW_SIGNED));
    const int LEAST = AS_SIGNED ? -1 << (BITS - 1u) : 0;
    if (AS_INTEGER) {
#if FROM_FLOAT
        float whole = isnan(float(x)) ? 0.0 : roundEven(float(x));
        if (whole < 0.0) {
            return Sum(int(max(whole, float(LEAST))));
        }
        return whole >= float(MOST) ? Sum(MOST) : Sum(uint(whole));
#elif FROM_SIGNED
        return int(x) < 0 ? Sum(max(int(x), LEAST)) : Sum(min(uint(x), MOST));
#else
        return Sum(min(uint(x), MOST));
#endif
    } else if (AS == E4M3) {
        return Sum(roundedToSmallFloat(float(x), 3, -6, 448.0));
    } else if (AS == E5M2) {
        return Sum(roundedToSmallFloat(float(x), 2, -14, 57344.0));
    } else if (AS == BF16) {
        return Sum(roundedToSmallFloat(float(x), 7, -119, 3.3895314e38));
    } else if (AS == F16) {
        return Sum(unpackHalf2x16(packHalf2x16(vec2(float(x), 0.0))).x);
    }
    return Sum(x);
}

Factors factorsOf(Input v) {
    Factors x;
    UNROLL for (uint k = 0u; k < INPUTS; k++) {
        if (AS == S8PACKED) {
            x.e[k] = Sum(bitfieldExtract(int(AT(v, k / 4u)), int(k % 4u * 8u), 8));
        } else if (AS == U8PACKED) {
            x.e[k] = Sum(bitfieldExtract(uint(AT(v, k / 4u)), int(k % 4u * 8u), 8));
        } else {
            x.e[k] = interpretedInput(AT(v, k));
        }
    }
    return x;
}

Sums productOfNumbers(Input v, uvec2 at, uint stride) {
    const uint LINES = BY_ROWS ? OUTPUTS : INPUTS;
    const uint LENGTH = BY_ROWS ? INPUTS : OUTPUTS;
    const uint EACH = 16u / WEIGHT_BYTES;
    Factors x = factorsOf(v);
    Sums sums;
    UNROLL for (uint m = 0u; m < OUTPUTS; m++) {
        sums.e[m] = Sum(0);
    }
    for (uint line = 0u; line < LINES; line++) {
        UNROLL for (uint first = 0u; first < LENGTH; first += EACH) {
            uvec4 chunk = weightChunk(at, stride, line, first / EACH);
            [[unroll]] for (uint i = 0u; i < EACH; i++) {
                if (first + i < LENGTH) {
                    sums.e[BY_ROWS ? line : first + i] += weightIn(chunk, i) * x.e[BY_ROWS ? first + i : line];
                }
            }
        }
    }
    return sums;
}

// Four bytes at a time, where they lie along a row.
Sums productOfBytes(Input v, uvec2 at, uint stride) {
    if (!BY_ROWS) {
        return productOfNumbers(v, at, stride);
    }
    const uint WORDS = (INPUTS + 3u) / 4u;
    uint words[WORDS];
    if (AS == S8PACKED || AS == U8PACKED) {
        UNROLL for (uint w = 0u; w < WORDS; w++) {
            words[w] = uint(AT(v, w));
        }
    } else {
        Factors x = factorsOf(v);
        UNROLL for (uint k = 0u; k < INPUTS; k++) {
            words[k / 4u] = bitfieldInsert(k % 4u == 0u ? 0u : words[k / 4u], uint(x.e[k]), int(k % 4u * 8u), 8);
        }
    }
    Sums sums;
    for (uint m = 0u; m < OUTPUTS; m++) {
        int sum = 0;
        UNROLL for (uint first = 0u; first < WORDS; first += 4u) {
            uvec4 chunk = weightChunk(at, stride, m, first / 4u);
            [[unroll]] for (uint i = 0u; i < 4u; i++) {
                if (first + i < WORDS) {
                    sum += int(dotPacked4x8EXT(WEIGHT_WORD(chunk[i]), INPUT_WORD(words[first + i])));
                }
            }
        }
        sums.e[m] = sum;
    }
    return sums;
}

Result multiplyVector(Input v, uvec2 at, uint stride
#if HAS_BIAS
                      , uvec2 biasAt
#endif
) {
    Sums sums = PRODUCT(v, at, stride);
#if HAS_BIAS
    const uint EACH = 16u / BIAS_BYTES;
    UNROLL for (uint first = 0u; first < OUTPUTS; first += EACH) {
        uvec4 chunk = biasChunk(biasAt, 0u, 0u, first / EACH);
        [[unroll]] for (uint i = 0u; i < EACH; i++) {
            if (first + i < OUTPUTS) {
                sums.e[first + i] += biasIn(chunk, i);
            }
        }
    }
#endif
    Result result;
    UNROLL for (uint m = 0u; m < OUTPUTS; m++) {
        RESULT_AT(result, m) = Out(sums.e[m]);
    }
    return result;
}
