// What every part of the kernel shares. Python owns each buffer that crosses the boundary.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__ || UINTPTR_MAX != UINT64_MAX
#error "tfrbrowse needs a 64-bit little-endian machine, as TensorFlow does"
#endif

#define EXPORT __attribute__((visibility("default")))
#define INLINE static inline __attribute__((always_inline))
#define RARELY(condition) __builtin_expect(!!(condition), 0)

typedef uint8_t u8;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int64_t i64;

// A function that can fail returns one of these in place of a count.
enum { NO_ROOM = -1, NO_MEMORY = -2, BAD_ARGUMENT = -3, TOO_LONG = -4, UNUSUAL = -5 };

enum { HEADER = 12, FOOTER = 4, OVERHEAD = HEADER + FOOTER, MAX_PAYLOAD = INT32_MAX };

typedef struct {
    const u8 *at, *end;
} Span;

// Frame i is data[bounds[i]] up to data[bounds[i + 1]].
typedef struct {
    const u8 *data;
    i64 size;
    const i64 *bounds;
    i64 count;
} Frames;

INLINE i64 size_of(Span span) { return span.end - span.at; }

INLINE u32 load32(const void *from) {
    u32 word;
    memcpy(&word, from, 4);
    return word;
}

INLINE u64 load64(const void *from) {
    u64 word;
    memcpy(&word, from, 8);
    return word;
}

INLINE void store32(void *to, u32 word) { memcpy(to, &word, 4); }
INLINE void store64(void *to, u64 word) { memcpy(to, &word, 8); }

// As memcpy, without the cost of a call for the short runs that keys and numbers are.
INLINE u8 *put_bytes(u8 *to, const u8 *from, i64 size) {
    if (size > 32) {
        memcpy(to, from, size);
    } else if (size >= 16) {
        memcpy(to, from, 16);
        memcpy(to + size - 16, from + size - 16, 16);
    } else if (size >= 8) {
        store64(to, load64(from));
        store64(to + size - 8, load64(from + size - 8));
    } else if (size >= 4) {
        store32(to, load32(from));
        store32(to + size - 4, load32(from + size - 4));
    } else if (size) {
        to[0] = from[0], to[size / 2] = from[size / 2], to[size - 1] = from[size - 1];
    }
    return to + size;
}

// Only for frames that `frames_fit` has passed.
INLINE Span payload_of(const Frames *frames, i64 row) {
    const u8 *data = frames->data;
    return (Span){data + frames->bounds[row] + HEADER, data + frames->bounds[row + 1] - FOOTER};
}

// frames.c
bool frames_fit(const Frames *frames);
EXPORT i64 tfr_seal(const Frames *frames);

// crc.c
u32 checksum(const u8 *data, i64 size);
void three_checksums(const Span spans[3], u32 found[3]);

// Whether the text is UTF-8 is told one character at a time: its width, or 0 if it is not.
INLINE int utf8_width(const u8 *at, const u8 *end) {
    u8 lead = *at;
    if (lead < 0x80) return 1;
    int width = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    if (lead < 0xC2 || lead > 0xF4 || end - at < width) return 0;
    // The second byte rules out overlong forms, surrogates and what lies past U+10FFFF.
    u8 low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    u8 high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    if (at[1] < low || at[1] > high) return 0;
    for (int i = 2; i < width; i++)
        if ((at[i] & 0xC0) != 0x80) return 0;
    return width;
}

INLINE bool is_utf8(Span text) {
    for (int width; text.at < text.end; text.at += width)
        if (!(width = utf8_width(text.at, text.end))) return false;
    return true;
}
