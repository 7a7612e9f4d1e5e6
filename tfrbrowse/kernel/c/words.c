// The fingerprints of text: a hash of each word, and the MinHash of a set of hashes.
#include "kernel.h"

enum { SIGNATURE_BYTES = 128 };

INLINE bool rises_within(const i64 *bounds, i64 count, i64 size) {
    for (i64 row = 0; row < count; row++)
        if (bounds[row] > bounds[row + 1]) return false;
    return bounds[0] >= 0 && bounds[count] <= size;
}

// A byte of a word in lower case, or 0 for one that separates words. Python has replaced the
// punctuation that is not ASCII.
INLINE u8 folded(u8 byte) {
    if (byte >= 0x80 || (u8)(byte - '0') < 10) return byte;
    return (u8)((byte | 0x20) - 'a') < 26 ? byte | 0x20 : 0;
}

// Hashes (FNV-1a) the words of `count` texts. Those of text i end at words[ends[i]].
EXPORT i64 tfr_words(const u8 *text, i64 size, const i64 *bounds, i64 count, u64 *words, i64 room,
                     i64 *ends) {
    if (!rises_within(bounds, count, size)) return BAD_ARGUMENT;
    i64 found = 0;
    for (i64 row = 0; row < count; ends[row++] = found) {
        for (const u8 *at = text + bounds[row], *end = text + bounds[row + 1]; at < end;) {
            if (!folded(*at)) {
                at++;
                continue;
            }
            u64 hash = 0xCBF29CE484222325;
            for (u8 byte; at < end && (byte = folded(*at)); at++)
                hash = (hash ^ byte) * 0x100000001B3;
            if (found == room) return NO_ROOM;
            words[found++] = hash;
        }
    }
    return found;
}

// For each of `count` sets, and each odd factor, a byte that stands for the least product.
EXPORT i64 tfr_minhash(const u64 *members, i64 size, const i64 *bounds, i64 count,
                       const u32 *factors, u8 *signatures) {
    if (!rises_within(bounds, count, size)) return BAD_ARGUMENT;
    for (i64 row = 0; row < count; row++) {
        int32_t least[SIGNATURE_BYTES];
        for (int i = 0; i < SIGNATURE_BYTES; i++) least[i] = INT32_MAX;
        for (i64 at = bounds[row]; at < bounds[row + 1]; at++) {
            u32 member = members[at] >> 32;
            for (int i = 0; i < SIGNATURE_BYTES; i++) {
                int32_t product = (int32_t)(member * factors[i]);
                least[i] = product < least[i] ? product : least[i];
            }
        }
        for (int i = 0; i < SIGNATURE_BYTES; i++)
            *signatures++ = (u32)least[i] * 0x9E3779B1u >> 24;
    }
    return count;
}
