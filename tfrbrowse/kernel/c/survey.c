// Checks every byte of each record's structure, once. The other parts work from what it found.
#include "survey.h"

enum { MOST_KEYS = 1 << 29, FIRST_SLOTS = 128 };

INLINE bool is_key(const Key *key, Span name, bool has_steps) {
    i64 size = size_of(name);
    if (size != size_of(key->name) || key->has_steps != has_steps) return false;
    if (RARELY(size > 16 || !size)) return !memcmp(key->name.at, name.at, size);
    if (size <= 8) return short_word(key->name) == short_word(name);
    return load64(key->name.at) == load64(name.at) &&
           load64(key->name.end - 8) == load64(name.end - 8);
}

// The seed is random, so that no file can be made to fill one run of slots.
static u32 *slot_of(const Survey *survey, Span name, bool has_steps) {
    u64 hash = survey->seed + size_of(name);
    for (Span rest = name; size_of(rest); rest.at += size_of(rest) < 8 ? size_of(rest) : 8) {
        u64 word = size_of(rest) < 8 ? short_word(rest) : load64(rest.at);
        __uint128_t product = (__uint128_t)(hash ^ word) * 0x9E3779B97F4A7C15;
        hash = (u64)product ^ (u64)(product >> 64);
    }
    for (;; hash++) {
        u32 *slot = survey->slots + (hash & (survey->slot_count - 1));
        if (!*slot || is_key(survey->keys + *slot - 1, name, has_steps)) return slot;
    }
}

static bool grow_keys(Survey *survey) {
    u32 slot_count = survey->slot_count ? 2 * survey->slot_count : FIRST_SLOTS;
    Key *keys = slot_count <= MOST_KEYS ? realloc(survey->keys, slot_count / 2 * sizeof *keys) : 0;
    if (!keys) return false;
    survey->keys = keys;
    free(survey->slots);
    if (!(survey->slots = calloc(survey->slot_count = slot_count, sizeof(u32)))) return false;
    for (u32 number = 0; number < survey->key_count; number++)
        *slot_of(survey, keys[number].name, keys[number].has_steps) = number + 1;
    return true;
}

static i64 key_number(Survey *survey, Span name, bool has_steps) {
    if (survey->key_count == survey->slot_count / 2 && !grow_keys(survey)) return NO_MEMORY;
    u32 *slot = slot_of(survey, name, has_steps);
    if (!*slot) {
        if (!is_utf8(name)) return UNUSUAL;
        survey->keys[survey->key_count] = (Key){name, -1, 0, 0, has_steps};
        *slot = ++survey->key_count;
    }
    return *slot - 1;
}

static bool grow_entries(Survey *survey) {
    Entry *entries = realloc(survey->entries, 2 * survey->entry_room * sizeof *entries);
    if (entries) survey->entries = entries, survey->entry_room *= 2;
    return entries;
}

// Returns the number of entries so far. `latest` is the key before, which foretells the next.
INLINE i64 read_map(Survey *survey, i64 row, Span map, bool has_steps, i64 used, u32 *latest) {
    const u8 *payload = payload_of(&survey->frames, row).at;
    Key *keys = survey->keys;
    while (map.at < map.end) {
        Span name, value;
        Cell cell, step;
        if (has_steps) {
            if (!take_entry(&map, &name, &value)) return UNUSUAL;
            for (cell = (Cell){value, 0, NO_KIND}; value.at < value.end; cell.count++)
                if (!take_step(&value, &step)) return UNUSUAL;
        } else if (!take_feature(&map, &name, &cell)) {
            return UNUSUAL;
        }
        i64 key = keys[*latest].follower;
        if (RARELY(!is_key(keys + key, name, has_steps))) {
            if ((key = key_number(survey, name, has_steps)) < 0) return key;
            keys = survey->keys;
            keys[*latest].follower = key;
        }
        if (keys[key].row == row) return UNUSUAL;
        keys[ *latest = key].row = row;
        if (RARELY(used == survey->entry_room) && !grow_entries(survey)) return NO_MEMORY;
        survey->entries[used++] =
            (Entry){key, cell.kind, cell.body.at - payload, size_of(cell.body), cell.count};
    }
    return used;
}

static i64 read_record(Survey *survey, i64 row, u32 *latest_key) {
    Span rest = payload_of(&survey->frames, row), map;
    i64 used = survey->firsts[row];
    u32 latest = *latest_key;
    survey->forms[row] = EXAMPLE;
    if (take_field(&rest, FIELD_1, &map)) used = read_map(survey, row, map, false, used, &latest);
    if (used >= 0 && take_field(&rest, FIELD_2, &map)) {
        survey->forms[row] = SEQUENCE_EXAMPLE;
        used = read_map(survey, row, map, true, used, &latest);
    }
    *latest_key = latest;
    return used >= 0 && rest.at < rest.end ? UNUSUAL : used;
}

int compare_keys(const Key *one, const Key *other) {
    if (one->has_steps != other->has_steps) return one->has_steps - other->has_steps;
    i64 ours = size_of(one->name), theirs = size_of(other->name);
    int order = memcmp(one->name.at, other->name.at, ours < theirs ? ours : theirs);
    return order ? order : (ours > theirs) - (ours < theirs);
}

static int by_key(const void *one, const void *other) {
    return compare_keys(*(Key *const *)one, *(Key *const *)other);
}

static bool rank_keys(Survey *survey) {
    Key **sorted = malloc((survey->key_count + 1) * sizeof *sorted);
    if (!sorted) return false;
    for (u32 i = 0; i < survey->key_count; i++) sorted[i] = survey->keys + i;
    qsort(sorted, survey->key_count, sizeof *sorted, by_key);
    for (u32 i = 0; i < survey->key_count; i++) sorted[i]->rank = i;
    free(sorted);
    return true;
}

EXPORT i64 tfr_forget(Survey *survey) {
    if (survey)
        free(survey->firsts), free(survey->entries), free(survey->keys), free(survey->slots);
    free(survey);
    return 0;
}

// Returns the number of keys. The frames and `forms` must outlive the survey.
EXPORT i64 tfr_survey(const Frames *frames, u8 *forms, u64 seed, Survey **result) {
    if (!frames_fit(frames)) return BAD_ARGUMENT;
    Survey *survey = calloc(1, sizeof *survey);
    if (!survey) return NO_MEMORY;
    i64 guess = (frames->bounds[frames->count] - frames->bounds[0]) / 16 + 1;
    *survey = (Survey){.frames = *frames, .forms = forms, .seed = seed};
    survey->entry_room = guess < 1 << 19 ? guess : 1 << 19;
    survey->entries = malloc(survey->entry_room * sizeof(Entry));
    survey->firsts = calloc(frames->count + 1, sizeof(i64));
    i64 used = survey->entries && survey->firsts && grow_keys(survey) ? 0 : NO_MEMORY;
    // Until there is a first key, its place holds one that matches nothing.
    if (!used) survey->keys[0] = (Key){.name = {frames->data, frames->data + frames->size}};
    u32 latest = 0;
    for (i64 row = 0; row < frames->count && used != NO_MEMORY; row++) {
        if ((used = read_record(survey, row, &latest)) == UNUSUAL) forms[row] = UNUSUAL_FORM;
        survey->firsts[row + 1] = used < 0 ? survey->firsts[row] : used;
    }
    if (used == NO_MEMORY || !rank_keys(survey)) return tfr_forget(survey), NO_MEMORY;
    *result = survey;
    return survey->key_count;
}

// Three numbers for each key: where its name starts and ends, and whether it is a feature list.
EXPORT i64 tfr_keys(const Survey *survey, i64 *out) {
    for (const Key *key = survey->keys; key < survey->keys + survey->key_count; key++) {
        *out++ = key->name.at - survey->frames.data;
        *out++ = key->name.end - survey->frames.data;
        *out++ = key->has_steps;
    }
    return 0;
}

// Flags the payloads that are anything but field 1, field 2 or both, without looking inside.
EXPORT i64 tfr_ill_wrapped(const Frames *frames, u8 *flags) {
    if (!frames_fit(frames)) return BAD_ARGUMENT;
    for (i64 row = 0; row < frames->count; row++) {
        Span rest = payload_of(frames, row), map;
        take_field(&rest, FIELD_1, &map);
        take_field(&rest, FIELD_2, &map);
        flags[row] = rest.at < rest.end;
    }
    return 0;
}

static int by_number(const void *one, const void *other) {
    return (*(const u64 *)one > *(const u64 *)other) - (*(const u64 *)one < *(const u64 *)other);
}

i64 sort_entries(const Survey *survey, i64 row, const u8 *wanted, u64 *order) {
    const Entry *entries = survey->entries + survey->firsts[row];
    i64 total = survey->firsts[row + 1] - survey->firsts[row], count = 0, keys = survey->key_count;
    // A record with a fair share of the keys is sorted by dropping each into its place.
    bool is_dense = keys <= 16 * total;
    u64 *places = order + keys;
    for (i64 i = 0; i < total; i++) {
        if (wanted && !wanted[entries[i].key]) continue;
        u64 rank = survey->keys[entries[i].key].rank;
        *(is_dense ? places + rank : order + count++) = (rank + 1) << 32 | i;
    }
    if (!is_dense) qsort(order, count, sizeof *order, by_number);
    for (i64 rank = 0; is_dense && rank < keys; rank++) {
        order[count] = places[rank];
        count += places[rank] != 0;
        places[rank] = 0;
    }
    return count;
}
