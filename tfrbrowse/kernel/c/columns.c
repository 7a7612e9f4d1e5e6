// From a survey to columns: how much each key holds, and then its values, in Arrow's layout.
#include "survey.h"

// What is wanted of a key. One that has the same dtype and length throughout needs no shape.
enum { VALUES = 1, SHAPE = 2 };

typedef struct {
    i64 records, cells[KINDS], values[KINDS], text_bytes;
    i64 shortest, longest, fewest_steps, most_steps;
} Tally;

// Each holds key after key, in the order of their numbers.
typedef struct {
    // For each record that has the key: its row, and its number of steps.
    i64 *rows, *steps;
    // For each feature or step: its kind, its number of values, and where its body starts and ends.
    u8 *kinds;
    i64 *lengths, *bodies;
    // For each value. `text_bounds` has a zero before the first.
    i64 *integers;
    u32 *floats;
    i64 *text_bounds;
    u8 *text;
} Columns;

// How far into those a key has got, or how many of them there are.
typedef struct {
    i64 records, cells, integers, floats, texts, text_bytes;
} Cursor;

INLINE void tally_cell(Tally *tally, Cell cell) {
    tally->cells[cell.kind]++;
    tally->values[cell.kind] += cell.count;
    if (cell.count < tally->shortest) tally->shortest = cell.count;
    if (cell.count > tally->longest) tally->longest = cell.count;
    for (Span text; cell.kind == BYTES && take_field(&cell.body, FIELD_1, &text);)
        tally->text_bytes += size_of(text);
}

EXPORT i64 tfr_tally(const Survey *survey, const u8 *wanted, Tally *tallies) {
    for (u32 key = 0; key < survey->key_count; key++)
        tallies[key] = (Tally){.shortest = INT64_MAX, .fewest_steps = INT64_MAX};
    for (i64 row = 0; row < survey->frames.count; row++) {
        const u8 *payload = payload_of(&survey->frames, row).at;
        const Entry *end = survey->entries + survey->firsts[row + 1];
        for (const Entry *entry = survey->entries + survey->firsts[row]; entry < end; entry++) {
            if (!wanted[entry->key]) continue;
            Tally *tally = tallies + entry->key;
            Cell cell = cell_of(entry, payload), step;
            tally->records++;
            if (cell.kind || !survey->keys[entry->key].has_steps) {
                tally_cell(tally, cell);
                continue;
            }
            if (cell.count < tally->fewest_steps) tally->fewest_steps = cell.count;
            if (cell.count > tally->most_steps) tally->most_steps = cell.count;
            while (take_step(&cell.body, &step)) tally_cell(tally, step);
        }
    }
    return 0;
}

// Adds to `sizes` the bytes that each key takes in the records, as protobuf writes them.
EXPORT i64 tfr_sizes(const Survey *survey, i64 *sizes) {
    const Entry *end = survey->entries + survey->firsts[survey->frames.count];
    for (const Entry *entry = survey->entries; entry < end; entry++) {
        const Key *key = survey->keys + entry->key;
        i64 value = key->has_steps ? entry->size : feature_size(entry->kind, entry->size);
        sizes[entry->key] += entry_size(size_of(key->name), value);
    }
    return 0;
}

INLINE void fill_cell(const Columns *out, Cursor *at, u8 wanted, Cell cell, const u8 *data) {
    if (wanted & SHAPE) {
        out->kinds[at->cells] = cell.kind;
        out->lengths[at->cells] = cell.count;
        if (out->bodies) {
            out->bodies[2 * at->cells] = cell.body.at - data;
            out->bodies[2 * at->cells + 1] = cell.body.end - data;
        }
        at->cells++;
    }
    if (!(wanted & VALUES) || !cell.count) return;
    if (cell.kind == INT64) {
        i64 *to = out->integers + at->integers;
        at->integers += cell.count;
        for (u32 left = cell.count; left; left--) *to++ = take_varint(&cell.body);
    } else if (cell.kind == FLOAT) {
        put_bytes((u8 *)(out->floats + at->floats), cell.body.at, size_of(cell.body));
        at->floats += cell.count;
    } else {
        for (Span text; take_field(&cell.body, FIELD_1, &text);) {
            put_bytes(out->text + at->text_bytes, text.at, size_of(text));
            out->text_bounds[++at->texts] = at->text_bytes += size_of(text);
        }
    }
}

// Where each key's share of the columns starts, then how long they are. `tallies` is tfr_tally's.
EXPORT i64 tfr_lay_out(const Survey *survey, const u8 *wanted, const Tally *tallies,
                       Cursor *starts) {
    Cursor at = {0};
    for (u32 key = 0; key < survey->key_count; key++) {
        const Tally *tally = tallies + key;
        starts[key] = at;
        if (wanted[key] & SHAPE) {
            at.records += tally->records;
            for (int kind = 0; kind < KINDS; kind++) at.cells += tally->cells[kind];
        }
        if (wanted[key] & VALUES) {
            at.integers += tally->values[INT64], at.floats += tally->values[FLOAT];
            at.texts += tally->values[BYTES], at.text_bytes += tally->text_bytes;
        }
    }
    starts[survey->key_count] = at;
    return 0;
}

// The columns have the lengths that tfr_lay_out gave. Each cursor moves from its start to its end.
EXPORT i64 tfr_fill(const Survey *survey, const u8 *wanted, Cursor *cursors,
                    const Columns *columns) {
    const Columns out = *columns;
    const u8 *data = survey->frames.data;
    out.text_bounds[0] = 0;
    for (i64 row = 0; row < survey->frames.count; row++) {
        const u8 *payload = payload_of(&survey->frames, row).at;
        const Entry *end = survey->entries + survey->firsts[row + 1];
        for (const Entry *entry = survey->entries + survey->firsts[row]; entry < end; entry++) {
            u8 want = wanted[entry->key];
            if (!want) continue;
            Cursor *at = cursors + entry->key;
            Cell cell = cell_of(entry, payload), step;
            if (want & SHAPE) out.rows[at->records] = row, out.steps[at->records++] = cell.count;
            if (cell.kind || !survey->keys[entry->key].has_steps)
                fill_cell(&out, at, want, cell, data);
            else
                while (take_step(&cell.body, &step)) fill_cell(&out, at, want, step, data);
        }
    }
    return 0;
}

// Where every record has one number of one kind for this key: that kind, with the numbers in `out`.
EXPORT i64 tfr_singles(const Survey *survey, i64 key, u8 *out) {
    u32 kind = NO_KIND;
    for (i64 row = 0, place = 0; row < survey->frames.count; row++) {
        const Entry *entries = survey->entries + survey->firsts[row];
        i64 count = survey->firsts[row + 1] - survey->firsts[row];
        if (place >= count || entries[place].key != key)
            for (place = 0; place < count && entries[place].key != key;) place++;
        if (place == count) return NO_KIND;
        Cell cell = cell_of(entries + place, payload_of(&survey->frames, row).at);
        if (cell.count != 1 || cell.kind < FLOAT || (row && cell.kind != kind)) return NO_KIND;
        if ((kind = cell.kind) == INT64)
            store64(out + 8 * row, take_varint(&cell.body));
        else
            store32(out + 4 * row, load32(cell.body.at));
    }
    return kind;
}

// Writes bodies as the steps of a FeatureList, and returns its size.
EXPORT i64 tfr_as_steps(const Survey *survey, const i64 *bodies, i64 count, i64 kind, u8 *out,
                        i64 room) {
    u8 *to = out;
    for (i64 i = 0; i < count; i++) {
        i64 start = bodies[2 * i], end = bodies[2 * i + 1];
        if (start < 0 || end < start || end > survey->frames.size) return BAD_ARGUMENT;
        i64 feature = feature_size(kind, end - start);
        if (field_size(feature) > room - (to - out)) return NO_ROOM;
        to = put_feature_head(put_head(to, FIELD_1, feature), kind, end - start);
        to = put_bytes(to, survey->frames.data + start, end - start);
    }
    return to - out;
}
