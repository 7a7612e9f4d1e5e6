// Generates records, harms some, and gives them to every entry of the kernel, in buffers of exactly
// the size needed so that AddressSanitizer sees any step outside. Usage: fuzz SEED ROUNDS [SECONDS]
#include <stdio.h>
#include <time.h>

#include "blake2b.c"
#include "columns.c"
#include "csv.c"
#include "encode.c"
#include "fingerprints.c"
#include "frames.c"
#include "rebuild.c"
#include "survey.c"
#include "unpack.c"
#include "words.c"

i64 tfr_json(const Survey *, const u8 *wanted, i64 scalars, i64 *bounds, u8 *out, i64 room);

#define CHECK(claim) \
    ((claim) ? 0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #claim), abort(), 0))
#define NEW(type, count) ((type *)kept(sizeof(type) * (count)))

enum { ROOM = 1 << 20, MOST_RECORDS = 12 };

static u64 state;
static void *allocations[1 << 14];
static int allocation_count;
static i64 usual, unusual;

static u64 any(void) {
    state += 0xA0761D6478BD642F;
    __uint128_t product = (__uint128_t)state * (state ^ 0xE7037ED1A0B428DB);
    return (u64)product ^ (u64)(product >> 64);
}

static i64 below(i64 limit) { return any() % limit; }
static i64 mostly_small(i64 limit) { return below(below(12) ? 4 : limit); }
static void *kept(i64 size) { return allocations[allocation_count++] = malloc(size); }

static u8 *close_field(u8 *start, u8 *end, u8 tag) {
    i64 size = end - start;
    memmove(start + field_size(size) - size, start, size);
    return put_head(start, tag, size) + size;
}

static u8 *some_text(u8 *to, i64 count) {
    static const char *parts[] = {"a",  "b", "long name", "\"", "\n",
                                  "\1", "é", "\u202e",    "😀", "\xff"};
    for (i64 variety = below(4) ? 3 : 9 + below(2); count--;) {
        const char *part = parts[below(variety)];
        to = put_bytes(to, (const u8 *)part, strlen(part));
    }
    return to;
}

static u8 *some_feature(u8 *start) {
    u8 *to = start, kind = below(KINDS);
    for (i64 count = kind ? mostly_small(60) : 0; count--;) {
        if (kind == BYTES) to = close_field(to, some_text(to, mostly_small(30)), FIELD_1);
        if (kind == FLOAT) store32(to, any()), to += 4;
        if (kind == INT64) to = put_varint(to, any() >> below(64));
    }
    if (kind != BYTES && to > start) to = close_field(start, to, FIELD_1);
    return kind ? close_field(start, to, kind << 3 | 2) : to;
}

// Harm done here leaves the lengths around it right, and so reaches the inner parsers.
static u8 *harmed(u8 *start, u8 *end, i64 one_in) {
    static const u8 telling[] = {0, 1, 2, 8, 0x0A, 0x12, 0x1A, 0x22, 0x7F, 0x80, 0x81, 0xFF};
    while (end > start && !below(one_in)) {
        u8 *at = start + below(end - start);
        i64 run = 1 + mostly_small(12), how = below(4);
        if (how == 0) end = at;
        if (how == 1) *at += below(2) ? 1 : -1;
        if (how == 2) memmove(at + run, at, end - at), end += run;
        if (how >= 2)
            memset(at, below(4) ? telling[below(sizeof telling)] : any(), how == 2 ? run : 1);
    }
    return end;
}

static u8 *some_map(u8 *start, bool has_steps) {
    u8 *to = start;
    for (i64 count = mostly_small(40), odds = 20 * count + 20; count--;) {
        u8 *entry = to, *value;
        to = some_text(to, mostly_small(20));
        if (below(odds) > 4) to += sprintf((char *)to, "%d", (int)count);
        to = value = close_field(entry, to, FIELD_1);
        if (!has_steps) to = harmed(to, some_feature(to), odds);
        for (i64 steps = has_steps ? below(5) : 0; steps--;)
            to = close_field(to, harmed(to, some_feature(to), odds), FIELD_1);
        to = close_field(entry, harmed(entry, close_field(value, to, FIELD_2), odds), FIELD_1);
    }
    return close_field(start, harmed(start, to, 20), has_steps ? FIELD_2 : FIELD_1);
}

static Frames some_frames(i64 count) {
    static u8 made[MOST_RECORDS * ROOM];
    i64 *bounds = NEW(i64, count + 1);
    u64 first = state;
    bounds[0] = 0;
    for (i64 row = 0; row < count; row++) {
        u8 *start = made + bounds[row] + HEADER, *to = start;
        u64 afterwards = any();
        if (!below(4)) state = first;  // The same keys again, as in real data.
        if (below(8)) to = some_map(to, false);
        if (!below(3)) to = some_map(to, true);
        state = afterwards;
        to = harmed(start, to, 10);
        bounds[row + 1] = to + FOOTER - made;
    }
    Frames frames = {memcpy(NEW(u8, bounds[count]), made, bounds[count]), bounds[count], bounds,
                     count};
    CHECK(!tfr_seal(&frames));
    return frames;
}

static void try_frames(Frames frames) {
    u8 *copy = memcpy(NEW(u8, frames.size + 4096), frames.data, frames.size);
    i64 size = harmed(copy, copy + frames.size, 3) - copy, room = size / OVERHEAD + 1;
    Frames found = {memcpy(NEW(u8, size), copy, size), size, NEW(i64, room), 0};
    found.count = tfr_walk(found.data, size, size, (i64 *)found.bounds, room);
    CHECK(tfr_check(&found, NEW(u8, found.count)) >= 0);
    CHECK(!tfr_check(&frames, NEW(u8, frames.count)));
    CHECK(!tfr_ill_wrapped(&found, NEW(u8, found.count)));
    CHECK(!tfr_digests(&found, NEW(u8, 16 * found.count)));
    CHECK(tfr_find_header(found.data + size / 2, size - size / 2) >= 0);
    i64 rows[2] = {below(found.count + 2) - 1, below(found.count + 1)}, bounds[3];
    i64 which[2] = {0, below(4) - 1};
    Frames parts[2] = {found, frames};
    if ((size = tfr_take(parts, 2, which, rows, 2, bounds, NULL, 0)) >= 0)
        CHECK(tfr_take(parts, 2, which, rows, 2, bounds, NEW(u8, size), size) == size);
    for (i64 row = 0; row < frames.count; row++) {
        Span payload = payload_of(&frames, row);
        room = below(below(2) ? 40 : 4000), size = size_of(payload);
        Unpacked out = {room,
                        0,
                        0,
                        0,
                        0,
                        NEW(u8, room),
                        NEW(u32, room),
                        NEW(i64, room),
                        NEW(u32, room),
                        NEW(u32, room)};
        tfr_unpack(memcpy(NEW(u8, size), payload.at, size), size, &out);
    }
}

static Survey *surveyed(Frames frames) {
    Survey *survey;
    CHECK(tfr_survey(&frames, NEW(u8, frames.count), any(), &survey) >= 0);
    return survey;
}

// Unusual records come out empty, since the survey has no entries for them.
static Frames rebuilt(const Survey *survey, const u8 *wanted, const Survey *added) {
    i64 count = survey->frames.count, *bounds = NEW(i64, count + 1), size = NO_ROOM;
    u8 *fates = memset(NEW(u8, count), REBUILT, count), *out = NULL;
    for (i64 room = below(300); size == NO_ROOM; room = 2 * room + 1)
        size = tfr_rebuild(survey, wanted, added, &survey->frames, fates, bounds,
                           out = NEW(u8, room), room);
    CHECK(size >= 0);
    u8 *all = memset(NEW(u8, survey->key_count), 1, survey->key_count);
    CHECK(!tfr_fingerprints(survey, all, 1, memset(NEW(u8, 16), 7, 16), NEW(u8, 16 * count)));
    return (Frames){memcpy(NEW(u8, size), out, size), size, bounds, count};
}

static Column column_of(const Key *key, Columns all, Cursor start, Cursor end) {
    i64 rows = end.records - start.records, cells = end.cells - start.cells;
    Column column = {
        key->name.at, size_of(key->name), all.rows + start.records, rows, true, NULL, cells, {{0}}};
    if (key->has_steps) {
        i64 *steps = NEW(i64, rows + 1);
        for (i64 i = steps[0] = 0; i < rows; i++)
            steps[i + 1] = steps[i] + all.steps[start.records + i];
        column.steps = steps;
    }
    const void *values[] = {all.text, all.floats + start.floats, all.integers + start.integers};
    for (u32 kind = BYTES; kind < KINDS; kind++) {
        i64 *offsets = NEW(i64, cells + 1);
        u8 *valid = memset(NEW(u8, (cells + 7) / 8), 0, (cells + 7) / 8);
        for (i64 i = offsets[0] = 0; i < cells; i++) {
            bool is_valid = all.kinds[start.cells + i] == kind;
            valid[i / 8] |= is_valid << i % 8;
            offsets[i + 1] = offsets[i] + is_valid * all.lengths[start.cells + i];
        }
        column.lists[kind - 1] = (Lists){valid,          0,
                                         offsets,        values[kind - 1],
                                         offsets[cells], all.text_bounds + start.texts,
                                         end.text_bytes};
    }
    return column;
}

// Decoding to columns and encoding those gives the same bytes as copying the entries does.
static void try_columns(const Survey *survey, const u8 *wanted, Frames expected) {
    i64 keys = survey->key_count, count = expected.count, width = 0;
    Tally *tallies = NEW(Tally, keys);
    Cursor *starts = NEW(Cursor, keys + 1);
    tfr_tally(survey, wanted, tallies);
    tfr_lay_out(survey, wanted, tallies, starts);
    Cursor total = starts[keys];
    Columns all = {NEW(i64, total.records), NEW(i64, total.records),   NEW(u8, total.cells),
                   NEW(i64, total.cells),   NEW(i64, 2 * total.cells), NEW(i64, total.integers),
                   NEW(u32, total.floats),  NEW(i64, total.texts + 1), NEW(u8, total.text_bytes)};
    tfr_fill(survey, wanted, memcpy(NEW(Cursor, keys), starts, keys * sizeof *starts), &all);
    i64 room = below(survey->frames.size + 1);
    tfr_as_steps(survey, all.bodies, total.cells, 1 + below(3), NEW(u8, room), room);
    tfr_singles(survey, below(keys + 1), NEW(u8, 8 * count));

    Column *columns = NEW(Column, keys);
    for (i64 rank = 0; rank < keys; rank++)
        for (i64 key = 0; key < keys; key++)
            if (survey->keys[key].rank == rank && wanted[key])
                columns[width++] = column_of(survey->keys + key, all, starts[key], starts[key + 1]);
    u8 *is_sequence = NEW(u8, count);
    for (i64 row = 0; row < count; row++) is_sequence[row] = survey->forms[row] == SEQUENCE_EXAMPLE;
    i64 *sizes = NEW(i64, 2 * count), *bounds = NEW(i64, count + 1);
    CHECK(tfr_measure(columns, width, is_sequence, count, sizes, bounds) == expected.size);
    Frames frames = {NEW(u8, expected.size), expected.size, bounds, count};
    CHECK(!tfr_encode(columns, width, is_sequence, count, sizes, bounds, (u8 *)frames.data));
    CHECK(!tfr_seal(&frames) && !memcmp(frames.data, expected.data, frames.size));
}

static void try_records(Frames frames) {
    Survey *survey = surveyed(frames), *added = surveyed(some_frames(frames.count));
    i64 keys = survey->key_count, *bounds = NEW(i64, frames.count + 1), size = NO_ROOM;
    u8 *wanted = NEW(u8, keys);
    for (i64 key = 0; key < keys; key++) wanted[key] = below(5) ? VALUES | SHAPE : 0;
    for (i64 row = 0; row < frames.count; row++)
        ++*(survey->forms[row] == UNUSUAL_FORM ? &unusual : &usual);
    tfr_keys(survey, NEW(i64, 3 * keys));
    for (i64 room = below(400); size == NO_ROOM; room += 1 + below(room + 1))
        size = tfr_json(survey, wanted, below(2), bounds, NEW(u8, room), room);
    CHECK(size >= 0);
    rebuilt(survey, wanted, added);
    Frames chosen = rebuilt(survey, wanted, NULL);
    try_columns(survey, wanted, chosen);
    Survey *again = surveyed(chosen);
    CHECK(!memchr(again->forms, UNUSUAL_FORM, chosen.count));
    tfr_forget(survey), tfr_forget(added), tfr_forget(again);
}

static void try_csv(void) {
    i64 width = 1 + below(3), rows = below(4), size = below(24);
    u8 *text = NEW(u8, size);
    for (i64 i = 0; i < size; i++) text[i] = "019-,,\n\n\rx"[below(10)];
    i64 *values = NEW(i64, width * rows);
    i64 found = tfr_csv_integers(text, size, ',', width, rows, values, NEW(u8, width));
    CHECK(!found || found == rows);
}

static void try_words(void) {
    i64 count = below(4), size = below(40), room = below(20), *bounds = NEW(i64, count + 1);
    u8 *text = NEW(u8, size);
    for (i64 i = 0; i < size; i++) text[i] = below(3) ? any() : ' ';
    for (i64 i = 0; i <= count; i++) bounds[i] = (i ? bounds[i - 1] : 0) + below(15) - 1;
    u64 *words = NEW(u64, room);
    i64 *ends = memset(NEW(i64, count + 1), 0, sizeof(i64));
    i64 found = tfr_words(text, size, bounds, count, words, room, ends + 1);
    u32 *factors = memset(NEW(u32, SIGNATURE_BYTES), any(), SIGNATURE_BYTES * sizeof(u32));
    u8 *signatures = NEW(u8, count * SIGNATURE_BYTES);
    CHECK(found < 0 || tfr_minhash(words, found, ends, count, factors, signatures) == count);
}

int main(int count, char **arguments) {
    CHECK(count >= 3);
    i64 seed = atoll(arguments[1]), rounds = atoll(arguments[2]), round = 0;
    time_t deadline = time(NULL) + (count > 3 ? atoll(arguments[3]) : 1 << 30);
    for (state = seed; round < rounds && time(NULL) < deadline; round++) {
        Frames frames = some_frames(below(MOST_RECORDS));
        try_frames(frames);
        try_records(frames);
        try_csv();
        try_words();
        while (allocation_count) free(allocations[--allocation_count]);
    }
    printf("%lld rounds, %lld usual records, %lld unusual\n", (long long)round, (long long)usual,
           (long long)unusual);
}
