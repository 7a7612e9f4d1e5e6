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
        if (fates[row] != AS_STORED)
            size = put_record(runs, row, wanted, fates[row] == BARE, out + used, room - used);
        else if ((size = stored->bounds[row + 1] - stored->bounds[row]) > room - used)
            size = NO_ROOM;
        else
            memcpy(out + used, stored->data + stored->bounds[row], size);
        bounds[row + 1] = used + size;
    }
    free(runs[0].order), free(runs[1].order);
    return size < 0 ? size : bounds[count];
}

// As tfr_rebuild, with key i named names[name_bounds[i]] up to names[name_bounds[i + 1]].
EXPORT i64 tfr_rename(const Survey *survey, const u8 *names, const i64 *name_bounds,
                      const Frames *stored, const u8 *fates, i64 *bounds, u8 *out, i64 room) {
    // Other threads may be reading the survey, so a copy takes the new names.
    Survey renamed = *survey;
    if (!(renamed.keys = malloc((survey->key_count + 1) * sizeof(Key)))) return NO_MEMORY;
    for (u32 i = 0; i < survey->key_count; i++) {
        renamed.keys[i] = survey->keys[i];
        renamed.keys[i].name = (Span){names + name_bounds[i], names + name_bounds[i + 1]};
    }
    i64 size = NO_MEMORY;
    if (rank_keys(&renamed))
        size = tfr_rebuild(&renamed, NULL, NULL, stored, fates, bounds, out, room);
    free(renamed.keys);
    return size;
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
