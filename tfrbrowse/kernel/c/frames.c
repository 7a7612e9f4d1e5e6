// The frame around each record: a length, its checksum, the payload, its checksum.
#include "kernel.h"

bool frames_fit(const Frames *frames) {
    const i64 *bounds = frames->bounds;
    if (frames->count < 0 || bounds[0] < 0 || bounds[0] > frames->size) return false;
    for (i64 row = 0; row < frames->count; row++) {
        i64 start = bounds[row], end = bounds[row + 1];
        if (end > frames->size || end < start + OVERHEAD) return false;
        if (end - start - OVERHEAD > MAX_PAYLOAD) return false;
    }
    return true;
}

INLINE bool is_header(const u8 *at) { return checksum(at, 8) == load32(at + 8); }

// Counts the whole frames at the start of `data` that begin before `limit`, and gives their bounds.
EXPORT i64 tfr_walk(const u8 *data, i64 size, i64 limit, i64 *bounds, i64 room) {
    i64 count = 0, at = 0;
    if (room < 1) return NO_ROOM;
    bounds[0] = 0;
    while (at < limit && size - at >= OVERHEAD && is_header(data + at)) {
        u64 length = load64(data + at);
        if (length > (u64)(size - at - OVERHEAD) || length > MAX_PAYLOAD) break;
        if (++count == room) return NO_ROOM;
        bounds[count] = at += length + OVERHEAD;
    }
    return count;
}

// Where the first header of a length under 4 GiB starts, or `size` if there is none.
EXPORT i64 tfr_find_header(const u8 *data, i64 size) {
    for (i64 at = 0; at + HEADER <= size; at++)
        if (!load32(data + at + 4) && load32(data + at + 8) && is_header(data + at)) return at;
    return size;
}

// The checksums of up to three payloads, from `row` on. Returns how many there are.
static int next_checksums(const Frames *frames, i64 row, Span spans[3], u32 found[3]) {
    int count = frames->count - row < 3 ? frames->count - row : 3;
    for (int i = 0; i < 3; i++) spans[i] = payload_of(frames, i < count ? row + i : row);
    three_checksums(spans, found);
    return count;
}

// Sets wrong[row] to whether the payload's checksum is wrong, and counts those.
EXPORT i64 tfr_check(const Frames *frames, u8 *wrong) {
    if (!frames_fit(frames)) return BAD_ARGUMENT;
    i64 total = 0;
    for (i64 row = 0; row < frames->count; row += 3) {
        Span spans[3];
        u32 found[3];
        for (int i = 0, count = next_checksums(frames, row, spans, found); i < count; i++)
            total += wrong[row + i] = found[i] != load32(spans[i].end);
    }
    return total;
}

// Writes the header and the footer of each frame, whose payload is in place.
EXPORT i64 tfr_seal(const Frames *frames) {
    if (!frames_fit(frames)) return BAD_ARGUMENT;
    for (i64 row = 0; row < frames->count; row += 3) {
        Span spans[3];
        u32 found[3];
        for (int i = 0, count = next_checksums(frames, row, spans, found); i < count; i++) {
            u8 *frame = (u8 *)spans[i].at - HEADER;
            store64(frame, size_of(spans[i]));
            store32(frame + 8, checksum(frame, 8));
            store32((u8 *)spans[i].end, found[i]);
        }
    }
    return 0;
}

// Copies frame rows[i] of parts[which[i]] to `out`, for each i, and returns their size.
// With no `which` they all come from the first part. With no `out` it only measures.
EXPORT i64 tfr_take(const Frames *parts, i64 part_count, const i64 *which, const i64 *rows,
                    i64 count, i64 *bounds, u8 *out, i64 room) {
    i64 used = bounds[0] = 0;
    for (i64 i = 0; i < count; i++) {
        i64 part = which ? which[i] : 0;
        if (part < 0 || part >= part_count) return BAD_ARGUMENT;
        const Frames *frames = parts + part;
        if (rows[i] < 0 || rows[i] >= frames->count) return BAD_ARGUMENT;
        i64 start = frames->bounds[rows[i]], end = frames->bounds[rows[i] + 1];
        if (start < 0 || end < start || end > frames->size) return BAD_ARGUMENT;
        if (out && end - start > room - used) return NO_ROOM;
        if (out) memcpy(out + used, frames->data + start, end - start);
        bounds[i + 1] = used += end - start;
    }
    return used;
}

EXPORT i64 tfr_shift(i64 *numbers, i64 count, i64 by) {
    for (i64 i = 0; i < count; i++) numbers[i] += by;
    return 0;
}
