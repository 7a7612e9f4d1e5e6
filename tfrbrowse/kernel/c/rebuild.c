// Records put together again from their entries, with keys sorted, left out or added.
#include "survey.h"

// What is to become of a record. A bare one has no feature_lists field unless it has such a key.
enum { AS_STORED, REBUILT, BARE };

// One record's entries, in order.
typedef struct {
    const Survey *survey;
    u64 *order;
    // Each entry as it is stored. It has but one encoding, so it is copied whole.
    Span *entries;
    i64 row, count;
    // How many of them are in the context.
    i64 context_count;
} Run;

INLINE i64 value_size(const Key *key, const Entry *entry) {
    return key->has_steps ? entry->size : feature_size(entry->kind, entry->size);
}

INLINE const Key *key_at(const Run *run, i64 place) {
    return run->survey->keys + sorted_entry(run->survey, run->row, run->order, place)->key;
}

static bool open_run(Run *run, const Survey *survey) {
    *run = (Run){.survey = survey};
    if (!survey) return true;
    run->order = new_order(survey);
    run->entries = malloc((survey->key_count + 1) * sizeof(Span));
    return run->order && run->entries;
}

// Sorts a record's entries, and adds their sizes to those of the context and the feature lists.
static void start_run(Run *run, i64 row, const u8 *wanted, i64 sizes[2]) {
    if (!run->survey) return;
    const u8 *payload = payload_of(&run->survey->frames, row).at;
    const Entry *entries = run->survey->entries + run->survey->firsts[row];
    const Key *keys = run->survey->keys;
    i64 count = sort_entries(run->survey, row, wanted, run->order);
    i64 list_count = 0, list_bytes = 0, all_bytes = 0;
    for (i64 place = 0; place < count; place++) {
        const Entry *entry = entries + (u32)run->order[place];
        const Key *key = keys + entry->key;
        const u8 *end = payload + entry->start + entry->size;
        i64 size = entry_size(size_of(key->name), value_size(key, entry));
        run->entries[place] = (Span){end - size, end};
        all_bytes += size;
        if (key->has_steps) list_count++, list_bytes += size;
    }
    sizes[0] += all_bytes - list_bytes, sizes[1] += list_bytes;
    run->row = row, run->count = count, run->context_count = count - list_count;
}

// The first place from `low` up to `high` whose key does not come before `key`.
static i64 place_for(const Run *run, const Key *key, i64 low, i64 high) {
    while (low < high) {
        i64 middle = (low + high) / 2;
        if (compare_keys(key_at(run, middle), key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

INLINE u8 *put_entries(u8 *to, const Span *entries, i64 first, i64 stop) {
    for (i64 i = first; i < stop; i++) to = put_bytes(to, entries[i].at, size_of(entries[i]));
    return to;
}

// The context or the feature lists, with the added entries in their places among ours.
static u8 *put_map(u8 *to, const Run *ours, const Run *added, bool has_steps) {
    i64 done = has_steps ? ours->context_count : 0;
    i64 stop = has_steps ? ours->count : ours->context_count;
    i64 added_stop = has_steps ? added->count : added->context_count;
    for (i64 i = has_steps ? added->context_count : 0; i < added_stop; i++) {
        i64 place = place_for(ours, key_at(added, i), done, stop);
        to = put_entries(to, ours->entries, done, place);
        to = put_entries(to, added->entries, i, i + 1);
        done = place;
    }
    return put_entries(to, ours->entries, done, stop);
}

static i64 put_record(Run *ours, Run *added, i64 row, const u8 *wanted, bool is_bare, u8 *frame,
                      i64 room) {
    i64 sizes[2] = {0, 0};
    start_run(ours, row, wanted, sizes);
    start_run(added, row, NULL, sizes);
    bool has_lists = sizes[1] || (!is_bare && ours->survey->forms[row] == SEQUENCE_EXAMPLE);
    i64 size = field_size(sizes[0]) + (has_lists ? field_size(sizes[1]) : 0);
    if (size > MAX_PAYLOAD) return TOO_LONG;
    if (size + OVERHEAD > room) return NO_ROOM;
    u8 *to = put_map(put_head(frame + HEADER, FIELD_1, sizes[0]), ours, added, false);
    if (has_lists) put_map(put_head(to, FIELD_2, sizes[1]), ours, added, true);
    return size + OVERHEAD;
}

// Frames the payloads that were written, and returns their size.
static i64 sealed(u8 *out, const i64 *bounds, i64 count) {
    i64 failure = tfr_seal(&(Frames){out, bounds[count], bounds, count});
    return failure ? failure : bounds[count];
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
    Run ours = {0}, more = {0};
    if (!open_run(&ours, survey) || !open_run(&more, added)) size = NO_MEMORY;
    for (i64 row = 0; row < count && size >= 0; row++) {
        i64 used = bounds[row];
        if (fates[row] == AS_STORED)
            size = copy_record(stored, row, out + used, room - used);
        else
            size = put_record(&ours, &more, row, wanted, fates[row] == BARE, out + used, room - used);
        bounds[row + 1] = used + size;
    }
    free(ours.order), free(ours.entries), free(more.order), free(more.entries);
    return size < 0 ? size : sealed(out, bounds, count);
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
    return size < 0 ? size : sealed(out, bounds, count);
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
