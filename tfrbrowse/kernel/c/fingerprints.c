// 128 bits for each record, equal where its keys and their values are, in whichever order.
//
// Each entry is hashed under a secret that SipHash-1-3 draws from its key's name, and the hashes
// are added up. Nothing is sorted or copied. Without the seed, no one can make two sums agree.
#include "survey.h"

typedef unsigned __int128 u128;

INLINE u64 turned(u64 word, int bits) { return word << bits | word >> (64 - bits); }

INLINE void sip_round(u64 v[4]) {
    v[0] += v[1], v[1] = turned(v[1], 13) ^ v[0], v[0] = turned(v[0], 32);
    v[2] += v[3], v[3] = turned(v[3], 16) ^ v[2];
    v[0] += v[3], v[3] = turned(v[3], 21) ^ v[0];
    v[2] += v[1], v[1] = turned(v[1], 17) ^ v[2], v[2] = turned(v[2], 32);
}

INLINE void absorb(u64 v[4], u64 word) { v[3] ^= word, sip_round(v), v[0] ^= word; }

INLINE u64 squeezed(u64 v[4]) {
    sip_round(v), sip_round(v), sip_round(v);
    return v[0] ^ v[1] ^ v[2] ^ v[3];
}

// The bytes lie in a frame, so at least eight can be read before their end.
INLINE u128 sip_hash(u128 secret, Span bytes) {
    u64 low = secret, high = secret >> 64, size = size_of(bytes);
    u64 v[4] = {low ^ 0x736F6D6570736575, high ^ 0x646F72616E646F6D ^ 0xEE,
                low ^ 0x6C7967656E657261, high ^ 0x7465646279746573};
    for (; size_of(bytes) >= 8; bytes.at += 8) absorb(v, load64(bytes.at));
    absorb(v, size << 56 | (size_of(bytes) ? short_word(bytes) : 0));
    v[2] ^= 0xEE;
    low = squeezed(v);
    v[1] ^= 0xDD;
    return (u128)squeezed(v) << 64 | low;
}

// Most values are one small number. Those are only multiplied by their secret, a universal hash.
// Two such factors differ below bit 35, so the sums agree for one secret in 2^93 at most.
INLINE u128 hash_of(u128 secret, Span body) {
    if (!size_of(body) || size_of(body) > 4) return sip_hash(secret, body);
    return secret * (short_word(body) << 3 | size_of(body));
}

// Of the wanted keys. With `tells_forms`, a SequenceExample with no feature lists is no Example.
EXPORT i64 tfr_fingerprints(const Survey *survey, const u8 *wanted, i64 tells_forms,
                            const u8 *seed, u8 *out) {
    // For each key, a secret for each of the four kinds of feature.
    u128 first, (*secrets)[4] = malloc((survey->key_count + 1) * sizeof *secrets);
    if (!secrets) return NO_MEMORY;
    memcpy(&first, seed, sizeof first);
    for (u32 number = 0; number < survey->key_count; number++) {
        const Key *key = survey->keys + number;
        for (int kind = 0; kind < 4; kind++)
            secrets[number][kind] = sip_hash(first + 4 * key->has_steps + kind, key->name);
    }
    for (i64 row = 0; row < survey->frames.count; row++) {
        const u8 *payload = payload_of(&survey->frames, row).at;
        u128 sum = tells_forms && survey->forms[row] == SEQUENCE_EXAMPLE;
        for (i64 place = survey->firsts[row]; place < survey->firsts[row + 1]; place++) {
            const Entry *entry = survey->entries + place;
            if (wanted[entry->key])
                sum += hash_of(secrets[entry->key][entry->kind], cell_of(entry, payload).body);
        }
        memcpy(out + sizeof sum * row, &sum, sizeof sum);
    }
    free(secrets);
    return 0;
}
