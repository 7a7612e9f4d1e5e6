// Integers, and each float32 as the shortest decimal that reads back as the same float32.
#include "numbers.h"

enum { LEAST_POWER = -31, GREATEST_POWER = 45 };

u32 small_numbers[1000];
// The first 64 bits of each power of ten, rounded up.
static u64 powers[GREATEST_POWER - LEAST_POWER + 1];

static u8 *put_digits(u8 *to, u64 value) {
    if (value < EIGHT_DIGITS) return put_few_digits(to, value);
    to = put_digits(to, value / EIGHT_DIGITS);
    store64(to, digits_of(value % EIGHT_DIGITS) | ZEROS);
    return to + 8;
}

u8 *put_large_integer(u8 *to, i64 value) {
    *to = '-';
    return put_digits(to + (value < 0), value < 0 ? -(u64)value : (u64)value);
}

static u64 leading_bits(__uint128_t above, __uint128_t below) {
    while (above >= 2 * below) below *= 2;
    while (above < below) above *= 2;
    u64 bits = 0;
    for (int i = 0; i < 64; i++, above *= 2) {
        bits = 2 * bits + (above >= below);
        if (above >= below) above -= below;
    }
    return bits + (above != 0);
}

__attribute__((constructor)) static void prepare(void) {
    for (int value = 0; value < 1000; value++) {
        u8 text[8];
        u32 size = put_digits(text, value) - text;
        small_numbers[value] = load32(text) | size << 24;
    }
    __uint128_t fives = 1;  // The twos in a power of ten only shift its bits.
    for (int power = 0; power <= GREATEST_POWER; power++, fives *= 5) {
        powers[power - LEAST_POWER] = leading_bits(fives, 1);
        if (-power >= LEAST_POWER) powers[-power - LEAST_POWER] = leading_bits(1, fives);
    }
}

// The whole part of the product, made odd if there is a fraction, so that it compares rightly.
INLINE u32 scaled(u64 power, u32 value) {
    __uint128_t product = (__uint128_t)power * value;
    return (u32)(product >> 64) | ((u32)(product >> 32) > 1);
}

// Giulietti's "Schubfach" method. Scaled so that one to ten integers round to this float, the
// answer is the multiple of ten among them if there is one, and else the nearest.
static u32 shortest(u32 bits, int *exponent) {
    u32 field = bits >> 23, fraction = bits & 0x7FFFFF;
    u32 significand = field ? fraction | 1 << 23 : fraction;
    int binary = (field ? (int)field : 1) - 150;
    bool is_lopsided = !fraction && field > 1, is_odd = significand & 1;
    // These factors are log10(2), log10(4/3) and log2(10) in fixed point.
    int decimal = *exponent = (binary * 1262611 - (is_lopsided ? 524031 : 0)) >> 22;
    int shift = binary + (-decimal * 1741647 >> 19) + 1;
    u64 power = powers[-decimal - LEAST_POWER];
    // All in quarters.
    u32 low = scaled(power, (4 * significand - 2 + is_lopsided) << shift) + is_odd;
    u32 value = scaled(power, 4 * significand << shift);
    u32 high = scaled(power, (4 * significand + 2) << shift) - is_odd;
    for (u32 step = value >= 40 ? 10 : 1; step; step /= 10) {
        u32 under = value / (4 * step) * step, over = under + step;
        if ((low <= 4 * under) != (4 * over <= high)) return low <= 4 * under ? under : over;
    }
    u32 under = value / 4, middle = 4 * under + 2;
    return under + (value > middle || (value == middle && under % 2));
}

INLINE u8 *put_word(u8 *to, const char *word) {
    return put_bytes(to, (const u8 *)word, strlen(word));
}

// A float always has a point or an exponent, so that it is not read back as an integer.
u8 *put_float(u8 *to, u32 bits) {
    u32 magnitude = bits & INT32_MAX;
    if (magnitude > 0x7F800000) return put_word(to, "\"NaN\"");
    if (magnitude == 0x7F800000) return put_word(to, bits >> 31 ? "\"-Infinity\"" : "\"Infinity\"");
    *to = '-';
    to += bits >> 31;
    if (!magnitude) return put_word(to, "0.0");
    int exponent;
    u8 digits[48] = {0};
    int count = put_digits(digits, shortest(magnitude, &exponent)) - digits;
    int whole = count + exponent;
    while (digits[count - 1] == '0') count--;
    if (whole < -5 || whole > 13) {
        to[0] = digits[0], to[1] = '.';
        to = count > 1 ? put_bytes(to + 2, digits + 1, count - 1) : to + 1;
        return put_integer(put_word(to, whole > 0 ? "e+" : "e"), whole - 1);
    }
    memset(to, '0', 16);
    if (whole <= 0) return to[1] = '.', put_bytes(to + 2 - whole, digits, count);
    put_bytes(to, digits, count < whole ? count : whole);
    to[whole] = '.';
    return count > whole ? put_bytes(to + whole + 1, digits + whole, count - whole)
                         : to + whole + 2;
}
