// What one walk over some records found: their keys, and where each feature lies.
#pragma once

#include "wire.h"

enum { EXAMPLE, SEQUENCE_EXAMPLE, UNUSUAL_FORM };

typedef struct {
    Span name;
    // The latest record that had it, and the key that came next there.
    i64 row;
    u32 follower;
    // Its place when sorted: the context by name, then the feature lists by name.
    u32 rank;
    bool has_steps;
} Key;

// One key of one record. For a feature list, the body is its steps, and the count is theirs.
typedef struct {
    u32 key : 30, kind : 2;
    u32 start, size, count;
} Entry;

typedef struct {
    Frames frames;
    u8 *forms;
    // Record i has entries[firsts[i]] up to entries[firsts[i + 1]]. An unusual one has none.
    i64 *firsts;
    Entry *entries;
    i64 entry_room;
    Key *keys;
    u32 key_count;
    // A hash table of one more than each key's number. It is never over half full.
    u32 *slots, slot_count;
    u64 seed;
} Survey;

INLINE Cell cell_of(const Entry *entry, const u8 *payload) {
    const u8 *at = payload + entry->start;
    return (Cell){{at, at + entry->size}, entry->count, entry->kind};
}

// Room to sort the entries of any one record. Free it after use.
INLINE u64 *new_order(const Survey *survey) { return calloc(2 * (u64)survey->key_count + 1, 8); }

// Counts the record's wanted entries (with no `wanted`, all), and sorts them into `order`.
i64 sort_entries(const Survey *survey, i64 row, const u8 *wanted, u64 *order);

INLINE const Entry *sorted_entry(const Survey *survey, i64 row, const u64 *order, i64 place) {
    return survey->entries + survey->firsts[row] + (u32)order[place];
}

int compare_keys(const Key *one, const Key *other);
