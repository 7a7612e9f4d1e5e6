// From columns in Arrow's layout to frames: one pass to measure each record, and one to write it.
#include "wire.h"

// An Arrow large_list array. Byte strings are text_bounds[i] up to text_bounds[i + 1] of `values`.
typedef struct {
    const u8 *valid;  // A bitmap that starts at `first_bit`, or null if every cell is valid.
    i64 first_bit;
    const i64 *offsets;  // Null if the key never has this kind.
    const u8 *values;
    i64 value_count;
    const i64 *text_bounds;
    i64 text_size;
} Lists;

typedef struct {
    const u8 *name;
    i64 name_size;
    // The records that have the key, in rising order. Null for all.
    const i64 *rows;
    i64 row_count;
    // Whether the cells, or the steps, are given for those records only.
    i64 is_sparse;
    // Null for a context key.
    const i64 *steps;
    i64 cell_count;
    Lists lists[KINDS - 1];
} Column;

// The values from `first` up to `stop` of one of a column's lists, and their size when encoded.
typedef struct {
    u32 kind;
    i64 first, stop, size;
} Values;

// The size is negative if the offsets do not fit the buffers.
INLINE Values values_of(const Column *column, i64 cell) {
    for (u32 kind = INT64; kind; kind--) {
        const Lists *lists = column->lists + kind - 1;
        i64 bit = lists->first_bit + cell;
        if (!lists->offsets || (lists->valid && !(lists->valid[bit / 8] >> bit % 8 & 1))) continue;
        Values found = {kind, lists->offsets[cell], lists->offsets[cell + 1], 0};
        if (found.first < 0 || found.stop < found.first || found.stop > lists->value_count)
            return (Values){.size = BAD_ARGUMENT};
        if (kind == FLOAT) found.size = 4 * (found.stop - found.first);
        for (i64 i = found.first; kind == INT64 && i < found.stop; i++)
            found.size += varint_size(load64(lists->values + 8 * i));
        for (i64 i = found.first; kind == BYTES && i < found.stop; i++) {
            i64 start = lists->text_bounds[i], end = lists->text_bounds[i + 1];
            if (start < 0 || end < start || end > lists->text_size)
                return (Values){.size = BAD_ARGUMENT};
            found.size += field_size(end - start);
        }
        return found;
    }
    return (Values){0};
}

INLINE u8 *put_number(u8 *to, u64 value) {
    if (value >> 21) return put_varint(to, value);
    // Whether a token id takes one, two or three bytes is a branch that could not be foreseen.
    int last = (value > 0x7F) + (value > 0x3FFF);
    to[last > 0] = value >> 7 | 0x80;
    to[0] = value | 0x80;
    to[last] = value >> 7 * last;
    return to + last + 1;
}

INLINE u8 *put_feature(u8 *to, const Column *column, Values values) {
    if (!values.size) return put_feature_head(to, values.kind, 0);
    const Lists *lists = column->lists + values.kind - 1;
    to = put_feature_head(to, values.kind, values.size);
    if (values.kind == FLOAT) return put_bytes(to, lists->values + 4 * values.first, values.size);
    for (i64 i = values.first; i < values.stop; i++) {
        if (values.kind == BYTES) {
            i64 start = lists->text_bounds[i], size = lists->text_bounds[i + 1] - start;
            to = put_head(to, FIELD_1, size);
            if (size) to = put_bytes(to, lists->values + start, size);
            continue;
        }
        to = put_number(to, load64(lists->values + 8 * i));
    }
    return to;
}

// Returns the size of one record's entry, which it writes too if there is a `to`.
static i64 encode_entry(const Column *column, i64 place, u8 *to) {
    Span name = {column->name, column->name + column->name_size};
    if (!column->steps) {
        if (place >= column->cell_count) return BAD_ARGUMENT;
        Values values = values_of(column, place);
        if (values.size < 0) return BAD_ARGUMENT;
        i64 size = feature_size(values.kind, values.size);
        if (to) put_feature(put_entry_head(to, name, size), column, values);
        return entry_size(size_of(name), size);
    }
    i64 first = column->steps[place], stop = column->steps[place + 1], size = 0;
    if (first < 0 || stop > column->cell_count) return BAD_ARGUMENT;
    for (i64 cell = first; cell < stop; cell++) {
        Values values = values_of(column, cell);
        if (values.size < 0) return BAD_ARGUMENT;
        size += field_size(feature_size(values.kind, values.size));
    }
    if (to) to = put_entry_head(to, name, size);
    for (i64 cell = first; to && cell < stop; cell++) {
        Values values = values_of(column, cell);
        to = put_head(to, FIELD_1, feature_size(values.kind, values.size));
        to = put_feature(to, column, values);
    }
    return entry_size(size_of(name), size);
}

// The same for the commonest entry, one integer under a short key. For any other it returns 0.
INLINE i64 encode_single(const Column *column, i64 place, u8 *to) {
    const Lists *lists = column->lists + INT64 - 1;
    if (!lists->offsets || lists->valid || column->steps || column->name_size > 100) return 0;
    if (place >= column->cell_count) return 0;
    i64 first = lists->offsets[place], key = column->name_size;
    if (first < 0 || first >= lists->value_count || lists->offsets[place + 1] != first + 1)
        return 0;
    u64 value = load64(lists->values + 8 * first), body = varint_size(value);
    if (to) {
        store32(to, 0x0A000A | (key + 8 + body) << 8 | key << 24);
        to = put_bytes(to + 4, column->name, key);
        u64 head = integers_head(body);
        memcpy(to, &head, 6);
        put_number(to + 6, value);
    }
    return key + 10 + body;
}

// Moves on each record's two marks, for the context and the feature lists, past its entries.
INLINE i64 encode_columns(const Column *columns, i64 width, const u8 *is_sequence, i64 count,
                          i64 *marks, u8 *out) {
    i64 *done = calloc(width + 1, sizeof *done), failure = done ? 0 : NO_MEMORY;
    // A few records at a time stay in the cache, but rare keys would be visited in vain.
    i64 tile = width <= 1024 ? 64 : count;
    for (i64 stop = tile; stop - tile < count && tile && !failure; stop += tile) {
        for (i64 number = 0; number < width && !failure; number++) {
            const Column column = columns[number];
            i64 i = done[number];
            for (; i < column.row_count && !failure; i++) {
                i64 row = column.rows ? column.rows[i] : i, size = BAD_ARGUMENT;
                if (row >= stop && row < count) break;
                if (row >= 0 && row < count) {
                    if (column.steps && !is_sequence[row]) continue;
                    i64 *mark = marks + 2 * row + (column.steps != NULL);
                    i64 place = column.is_sparse ? i : row;
                    u8 *to = out ? out + *mark : NULL;
                    size = encode_single(&column, place, to);
                    if (!size) size = encode_entry(columns + number, place, to);
                    *mark += size;
                }
                if (size < 0) failure = size;
            }
            done[number] = i;
        }
    }
    free(done);
    return failure;
}

// Gives the bounds of the frames to be, and two sizes for each, which tfr_encode takes.
EXPORT i64 tfr_measure(const Column *columns, i64 width, const u8 *is_sequence, i64 count,
                       i64 *sizes, i64 *bounds) {
    memset(sizes, 0, 2 * count * sizeof *sizes);
    i64 failure = encode_columns(columns, width, is_sequence, count, sizes, NULL);
    bounds[0] = 0;
    for (i64 row = 0; row < count && !failure; row++) {
        i64 lists = is_sequence[row] ? field_size(sizes[2 * row + 1]) : 0;
        i64 size = field_size(sizes[2 * row]) + lists;
        if (size > MAX_PAYLOAD) return TOO_LONG;
        bounds[row + 1] = bounds[row] + size + OVERHEAD;
    }
    return failure ? failure : bounds[count];
}

// Writes the payloads of the same columns within those bounds. tfr_seal then frames them.
EXPORT i64 tfr_encode(const Column *columns, i64 width, const u8 *is_sequence, i64 count,
                      i64 *sizes, const i64 *bounds, u8 *out) {
    for (i64 row = 0; row < count; row++) {
        i64 *pair = sizes + 2 * row, context_size = pair[0];
        u8 *context = put_head(out + bounds[row] + HEADER, FIELD_1, context_size);
        pair[0] = context - out;
        if (is_sequence[row]) pair[1] = put_head(context + context_size, FIELD_2, pair[1]) - out;
    }
    return encode_columns(columns, width, is_sequence, count, sizes, out);
}
