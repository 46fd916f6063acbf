// Numbers of the type T, which has SIZE bytes, and their bits.
//
// A Word is a `uint`, or a `uvec2` for a 64-bit T. It holds PER_WORD numbers, and a Pack is the same bits as a vector
// of T. Only words are shuffled, so the device needs no subgroup operations on narrow types.

T partOf(Word word, uint i) {
#if PER_WORD == 1
    return toPack(word);
#elif SIZE == 1
    return ofByte(uint8_t(word >> (8u * i)));  // NVIDIA's driver can lose a byte that is taken out of a Pack
#else
    return toPack(word)[i];
#endif
}

Word withPart(Word word, uint i, T value) {
#if PER_WORD == 1
    return toWord(value);
#else
    Pack pack = toPack(word);
    pack[i] = value;
    return toWord(pack);
#endif
}

// Zeros fill the rest.
uvec2 bitsOf(T value) {
#if SIZE == 8
    return toWord(value);
#else
    return uvec2(withPart(0u, 0u, value), 0u);
#endif
}

T ofBits(uvec2 bits) {
    return partOf(Word(bits), 0u);
}

// A chunk is up to 16 bytes that one instruction moves.
T elementOfChunk(uvec4 chunk, uint i) {
#if SIZE == 8
    return toPack(uvec2(chunk[2u * i], chunk[2u * i + 1u]));
#else
    return partOf(chunk[i / PER_WORD], i % PER_WORD);
#endif
}

uvec4 chunkWith(uvec4 chunk, uint i, T value) {
#if SIZE == 8
    uvec2 bits = toWord(value);
    chunk[2u * i] = bits.x;
    chunk[2u * i + 1u] = bits.y;
#else
    chunk[i / PER_WORD] = withPart(chunk[i / PER_WORD], i % PER_WORD, value);
#endif
    return chunk;
}

uvec4 filledChunk(T value) {
    uvec4 chunk = uvec4(0u);
    [[unroll]] for (uint i = 0u; i < 16u / SIZE; i++) {
        chunk = chunkWith(chunk, i, value);
    }
    return chunk;
}

// Puts a value of `size` bytes into zero bits, `offset` bytes in.
uvec2 insertedBits(uvec2 bits, uvec2 value, uint offset, uint size) {
    if (size == 8u) {
        return value;
    }
    bits[offset / 4u] |= value.x << (offset % 4u * 8u);
    return bits;
}

// The formats that a cooperative vector's matrix may hold. None of them needs a feature of the device.

float floatOfE4M3(uint bits) {
    uint magnitude = bits & 0x7Fu;
    float value = magnitude < 8u ? float(magnitude) / 512.0 : uintBitsToFloat((magnitude << 20) + (120u << 23));
    uint nan = magnitude == 0x7Fu ? 0x7FC00000u : 0u;
    return uintBitsToFloat(floatBitsToUint(value) | nan | ((bits & 0x80u) << 24));
}

float floatOfE5M2(uint bits) {
    uint magnitude = bits & 0x7Fu;
    float value = magnitude < 4u ? float(magnitude) / 65536.0 : unpackHalf2x16(magnitude << 8).x;
    return uintBitsToFloat(floatBitsToUint(value) | ((bits & 0x80u) << 24));
}

float floatOfDouble(uvec2 bits) {
    int exponent = int((bits.y >> 20) & 0x7FFu) - 1023;
    uint fraction = ((bits.y & 0xFFFFFu) << 3) | (bits.x >> 29);
    uint magnitude = exponent < -126 ? 0u : ((uint(exponent + 127) << 23) | fraction) + ((bits.x >> 28) & 1u);
    if (exponent > 127) {
        magnitude = exponent == 1024 && (fraction | bits.x) != 0u ? 0x7FC00000u : 0x7F800000u;
    }
    return uintBitsToFloat(magnitude | (bits.y & 0x80000000u));
}

// To the nearest number with `digits` bits of fraction, ties to even. What is too large becomes `largest`.
float roundedToSmallFloat(float x, int digits, int leastExponent, float largest) {
    float limited = abs(x) > largest ? sign(x) * largest : x;  // `clamp` might lose a NaN
    int exponent = max(int((floatBitsToUint(limited) >> 23) & 0xFFu) - 127, leastExponent);
    exponent = min(exponent, 126) - digits;
    return roundEven(limited * intBitsToFloat((127 - exponent) << 23)) * intBitsToFloat((127 + exponent) << 23);
}
