// CRC-32C: by the CPU's instruction where it has one, and by tables elsewhere.
#include "kernel.h"

#if defined(__x86_64__) && !defined(PORTABLE)
#include <cpuid.h>

static bool cpu_has_crc(void) {
    unsigned a, b, c, d;
    return __get_cpuid(1, &a, &b, &c, &d) && (c & bit_SSE4_2);
}

INLINE u64 cpu_word(u64 crc, u64 word) {
    __asm__ volatile("crc32q %1, %0" : "+r"(crc) : "r"(word));
    return crc;
}

#elif defined(__aarch64__) && (defined(__linux__) || defined(__APPLE__)) && !defined(PORTABLE)
#ifdef __linux__
#include <sys/auxv.h>

static bool cpu_has_crc(void) { return getauxval(AT_HWCAP) & 1 << 7; }  // HWCAP_CRC32
#else
static bool cpu_has_crc(void) { return true; }
#endif

INLINE u64 cpu_word(u64 crc, u64 word) {
    __asm__ volatile(".arch_extension crc\n\tcrc32cx %w0, %w0, %x1" : "+r"(crc) : "r"(word));
    return crc;
}

#else
static bool cpu_has_crc(void) { return false; }
INLINE u64 cpu_word(u64 crc, u64 word) { return crc ^ word; }  // Never reached.
#endif

static bool has_instruction;
// tables[n][b] is the register after the byte b and then n zeros.
static u32 tables[8][256];

__attribute__((constructor)) static void prepare(void) {
    has_instruction = cpu_has_crc();
    for (u32 byte = 0; byte < 256; byte++) {
        u32 crc = byte;
        for (int bit = 0; bit < 64; bit++) {
            crc = crc >> 1 ^ (crc & 1 ? 0x82F63B78 : 0);
            if (bit % 8 == 7) tables[bit / 8][byte] = crc;
        }
    }
}

// Fewer than eight bytes. The look-ups do not wait for each other.
INLINE u32 tail(u64 crc, const u8 *at, int size) {
    u32 sum = crc >> 8 * size;
    for (int i = 0; i < size; i++) sum ^= tables[size - 1 - i][(u8)(crc >> 8 * i) ^ at[i]];
    return sum;
}

INLINE u32 advance(u64 crc, const u8 *at, i64 size) {
    if (has_instruction)
        for (; size >= 8; size -= 8, at += 8) crc = cpu_word(crc, load64(at));
    for (; size >= 8; size -= 8, at += 8) {
        u64 word = load64(at) ^ crc;
        crc = 0;
        for (int i = 0; i < 8; i++) crc ^= tables[7 - i][(u8)(word >> 8 * i)];
    }
    return tail(crc, at, size);
}

INLINE u32 masked(u32 crc) { return (crc >> 15 | crc << 17) + 0xA282EAD8; }

// The plain CRC of these bytes, after bytes whose CRC was `before`.
EXPORT i64 tfr_crc32c(const u8 *data, i64 size, i64 before) {
    return (u32)~advance((u32)~before, data, size);
}

u32 checksum(const u8 *data, i64 size) { return masked(~advance(UINT32_MAX, data, size)); }

// The instruction takes three cycles and can start in every one, so three cost as much as one.
void three_checksums(const Span spans[3], u32 found[3]) {
    i64 shared = has_instruction ? size_of(spans[0]) : 0, done = 0;
    for (int i = 1; i < 3; i++)
        if (size_of(spans[i]) < shared) shared = size_of(spans[i]);
    u64 crcs[3] = {UINT32_MAX, UINT32_MAX, UINT32_MAX};
    for (; done + 8 <= shared; done += 8) {
        crcs[0] = cpu_word(crcs[0], load64(spans[0].at + done));
        crcs[1] = cpu_word(crcs[1], load64(spans[1].at + done));
        crcs[2] = cpu_word(crcs[2], load64(spans[2].at + done));
    }
    for (int i = 0; i < 3; i++)
        found[i] = masked(~advance(crcs[i], spans[i].at + done, size_of(spans[i]) - done));
}
