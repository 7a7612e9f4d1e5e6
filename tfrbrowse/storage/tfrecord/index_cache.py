"""Keeps what indexing found for the next run, and decides how much of it still holds."""

from array import array
from dataclasses import astuple

from tfrbrowse.storage import cache
from tfrbrowse.storage.compression.seek_points import SeekPoint, SeekPoints
from tfrbrowse.storage.locations.files import InputFile, Stamp
from tfrbrowse.storage.tfrecord.framing import crc32c
from tfrbrowse.storage.tfrecord.pages import PageTable
from tfrbrowse.storage.tfrecord.scanning import Damage

#: A smaller local file is indexed as fast as its entry would be read.
LEAST_BYTES = 1 << 20
_SPOTS, _SPOT_BYTES = 32, 4096


def recall(file: InputFile, *, strict: bool) -> PageTable | None:
    """With `strict`, only what was found in the file as it is now."""
    stamp = _stamp(file)
    entry = stamp and cache.load(stamp.identity)
    if not stamp or not entry:
        return None
    facts, (pages, *windows) = entry
    is_unchanged = (facts["version"], facts["size"]) == (stamp.version, file.size)
    has_grown = facts["spots"] is not None and (file.size or 0) > facts["size"]
    is_inherited = facts["inherited"] or not facts["settled"] or not is_unchanged
    if not (is_unchanged or has_grown) or (strict and is_inherited) or (packed := pages()) is None:
        return None

    numbers = array("q", packed)
    table = PageTable(
        facts["compression"],
        SeekPoints(file.size),
        firsts=numbers[: len(numbers) // 2],
        offsets=numbers[len(numbers) // 2 :],
        damage={index: Damage(*fields) for index, fields in facts["damage"]},
        complete=is_unchanged and facts["complete"],
        inherited=is_inherited,
    )
    table.points.points = [
        SeekPoint(offset, stored, bits, window)
        for (offset, stored, bits), window in zip(facts["points"], windows, strict=True)
    ]
    if has_grown:
        if _spots(file, table) != facts["spots"]:
            return None
        # What looked cut short may be whole by now, so indexing goes on from a page before it.
        end = max(1, table.page_of(min(table.damage, default=table.known)))
        del table.firsts[end:], table.offsets[end:]
        table.damage.clear()
    return table


def remember(file: InputFile, table: PageTable) -> bool:
    """Whether it is in the cache now. If so, the windows are read from there in future."""
    stamp = _stamp(file)
    if not stamp:
        return False
    points = [point for point in table.points.points if isinstance(point.packed, bytes)]
    can_grow = table.compression == "none" and not file.remote
    facts = {
        "version": stamp.version,
        "size": file.size,
        "settled": stamp.settled,
        "inherited": table.inherited,
        "compression": table.compression,
        "known": table.known,
        "complete": table.complete,
        "damage": [(index, astuple(damage)) for index, damage in table.damage.items()],
        "points": [point[:3] for point in points],
        "spots": _spots(file, table) if can_grow else None,
    }
    windows = [point.packed for point in points if isinstance(point.packed, bytes)]
    blobs = cache.save(stamp.identity, facts, [(table.firsts + table.offsets).tobytes(), *windows])
    if blobs:
        moved = zip(points, blobs[1:], strict=True)
        table.points.points = [point._replace(packed=blob) for point, blob in moved]
    return bool(blobs)


def forget(file: InputFile) -> None:
    if stamp := _stamp(file):
        cache.forget(stamp.identity)


def _stamp(file: InputFile) -> Stamp | None:
    is_worth_it = file.remote or (file.size or 0) >= LEAST_BYTES
    return file.stamp if is_worth_it and cache.is_on() else None


def _spots(file: InputFile, table: PageTable) -> int:
    """A checksum of the bytes that end a few pages. It tells a grown file from a rewritten one."""
    ends_from_last = table.offsets[:0:-1]
    checksum = 0
    for end in ends_from_last[:: len(table.offsets) // _SPOTS + 1]:
        start = max(0, end - _SPOT_BYTES)
        checksum = crc32c(file.read_at(start, end - start), checksum)
    return checksum
