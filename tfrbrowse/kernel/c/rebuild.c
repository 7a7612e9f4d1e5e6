// Records put together again from their entries, with keys sorted, left out or added.
#include "survey.h"

// What is to become of a record. A bare one has no feature_lists field unless it has such a key.
enum { AS_STORED, REBUILT, BARE };

// One record's entries, in order.
typedef struct {
    const Survey *survey;
    i64 row, count, next;
    u64 *order;
} Run;

static const Key *next_key(const Run *run) {
    if (run->next == run->count) return NULL;
    return run->survey->keys + sorted_entry(run->survey, run->row, run->order, run->next)->key;
}

static i64 value_size(const Key *key, const Entry *entry) {
    return key->has_steps ? entry->size : feature_size(entry->kind, entry->size);
}

// Sorts a record's entries, and adds their sizes to those of the context and the feature lists.
static void start_run(Run *run, i64 row, const u8 *wanted, i64 sizes[2]) {
    run->row = row, run->next = 0;
    run->count = run->survey ? sort_entries(run->survey, row, wanted, run->order) : 0;
    for (i64 place = 0; place < run->count; place++) {
        const Entry *entry = sorted_entry(run->survey, row, run->order, place);
        const Key *key = run->survey->keys + entry->key;
        sizes[key->has_steps] += entry_size(size_of(key->name), value_size(key, entry));
    }
}

static u8 *put_map(u8 *to, Run runs[2], bool has_steps) {
    for (;;) {
        const Key *ours = next_key(runs), *added = next_key(runs + 1);
        bool is_added = added && (!ours || compare_keys(added, ours) < 0);
        const Key *key = is_added ? added : ours;
        if (!key || key->has_steps != has_steps) return to;
        Run *run = runs + is_added;
        const Entry *entry = sorted_entry(run->survey, run->row, run->order, run->next++);
        to = put_entry_head(to, key->name, value_size(key, entry));
        to = put_feature_head(to, entry->kind, entry->size);
        to = put_bytes(to, payload_of(&run->survey->frames, run->row).at + entry->start,
                       entry->size);
    }
}

static i64 put_record(Run runs[2], i64 row, const u8 *wanted, bool is_bare, u8 *frame, i64 room) {
    i64 sizes[2] = {0, 0};
    start_run(runs, row, wanted, sizes);
    start_run(runs + 1, row, NULL, sizes);
    bool has_lists = sizes[1] || (!is_bare && runs->survey->forms[row] == SEQUENCE_EXAMPLE);
    i64 size = field_size(sizes[0]) + (has_lists ? field_size(sizes[1]) : 0);
    if (size > MAX_PAYLOAD) return TOO_LONG;
    if (size + OVERHEAD > room) return NO_ROOM;
    u8 *to = put_map(put_head(frame + HEADER, FIELD_1, sizes[0]), runs, false);
    if (has_lists) put_map(put_head(to, FIELD_2, sizes[1]), runs, true);
    seal(frame, size);
    return size + OVERHEAD;
}

static i64 copy_record(const Frames *stored, i64 row, u8 *frame, i64 room) {
    i64 size = stored->bounds[row + 1] - stored->bounds[row];
    if (size > room) return NO_ROOM;
    memcpy(frame, stored->data + stored->bounds[row], size);
    return size;
}

// Writes frames and their bounds, and returns their size. `added` may be null.
EXPORT i64 tfr_rebuild(const Survey *survey, const u8 *wanted, const Survey *added,
                       const Frames *stored, const u8 *fates, i64 *bounds, u8 *out, i64 room) {
    i64 count = survey->frames.count, size = bounds[0] = 0;
    if (!frames_fit(stored) || stored->count != count || (added && added->frames.count != count))
        return BAD_ARGUMENT;
    Run runs[2] = {{survey, 0, 0, 0, new_order(survey)}, {added, 0, 0, 0, NULL}};
    if (!runs->order || (added && !(runs[1].order = new_order(added)))) size = NO_MEMORY;
    for (i64 row = 0; row < count && size >= 0; row++) {
        i64 used = bounds[row];
        if (fates[row] == AS_STORED)
            size = copy_record(stored, row, out + used, room - used);
        else
            size = put_record(runs, row, wanted, fates[row] == BARE, out + used, room - used);
        bounds[row + 1] = used + size;
    }
    free(runs[0].order), free(runs[1].order);
    return size < 0 ? size : bounds[count];
}

// Key i gets the name from text[bounds[i]] up to text[bounds[i + 1]], unless that is empty.
typedef struct {
    const u8 *text;
    const i64 *bounds;
} Names;

INLINE Span new_name(Names names, const Entry *entry) {
    return (Span){names.text + names.bounds[entry->key], names.text + names.bounds[entry->key + 1]};
}

// The keys stay in their order, so all that lies between two new names is copied at once.
static i64 put_renamed(const Survey *survey, i64 row, Names names, u8 *frame, i64 room) {
    const Entry *first = survey->entries + survey->firsts[row];
    const Entry *last = survey->entries + survey->firsts[row + 1];
    Span payload = payload_of(&survey->frames, row), rest = payload, maps[2] = {{0}, {0}};
    bool has[2] = {take_field(&rest, FIELD_1, maps), false};
    has[1] = take_field(&rest, FIELD_2, maps + 1);
    i64 sizes[2] = {size_of(maps[0]), size_of(maps[1])};
    for (const Entry *entry = first; entry < last; entry++) {
        if (!size_of(new_name(names, entry))) continue;
        const Key *key = survey->keys + entry->key;
        i64 value = value_size(key, entry);
        sizes[key->has_steps] += entry_size(size_of(new_name(names, entry)), value) -
                                 entry_size(size_of(key->name), value);
    }
    i64 size = has[0] * field_size(sizes[0]) + has[1] * field_size(sizes[1]);
    if (size > MAX_PAYLOAD) return TOO_LONG;
    if (size + OVERHEAD > room) return NO_ROOM;
    u8 *to = frame + HEADER;
    for (int has_steps = 0; has_steps < 2; has_steps++) {
        if (!has[has_steps]) continue;
        const u8 *from = maps[has_steps].at;
        to = put_head(to, has_steps ? FIELD_2 : FIELD_1, sizes[has_steps]);
        for (const Entry *entry = first; entry < last; entry++) {
            const Key *key = survey->keys + entry->key;
            if (!size_of(new_name(names, entry)) || key->has_steps != has_steps) continue;
            const u8 *end = payload.at + entry->start + entry->size;
            i64 value = value_size(key, entry);
            to = put_bytes(to, from, end - entry_size(size_of(key->name), value) - from);
            to = put_entry_head(to, new_name(names, entry), value);
            from = end - value;
        }
        to = put_bytes(to, from, maps[has_steps].end - from);
    }
    seal(frame, size);
    return size + OVERHEAD;
}

// As tfr_rebuild, with new names for some keys of the flagged records.
EXPORT i64 tfr_rename(const Survey *survey, const u8 *text, const i64 *text_bounds,
                      const Frames *stored, const u8 *flags, i64 *bounds, u8 *out, i64 room) {
    i64 count = survey->frames.count, size = bounds[0] = 0;
    if (!frames_fit(stored) || stored->count != count) return BAD_ARGUMENT;
    Names names = {text, text_bounds};
    for (i64 row = 0; row < count && size >= 0; row++) {
        i64 used = bounds[row];
        size = flags[row] ? put_renamed(survey, row, names, out + used, room - used)
                          : copy_record(stored, row, out + used, room - used);
        bounds[row + 1] = used + size;
    }
    return size < 0 ? size : bounds[count];
}

// Flags the records that have any of the wanted keys.
EXPORT i64 tfr_having(const Survey *survey, const u8 *wanted, u8 *flags) {
    for (i64 row = 0; row < survey->frames.count; row++) {
        i64 entry = survey->firsts[row], end = survey->firsts[row + 1];
        while (entry < end && !wanted[survey->entries[entry].key]) entry++;
        flags[row] = entry < end;
    }
    return 0;
}
