"""Chooses the records of a sample that inference is to study.

Inference takes a step in Python for each key of each record. So of wide records it gets only
some, and the kernel makes sure that no key is lost with the others.
"""

import random
from collections.abc import Iterable, Iterator

from tfrbrowse.codec.survey import survey_of
from tfrbrowse.kernel.library import flagged
from tfrbrowse.records.record import HUGE_BYTES, Record
from tfrbrowse.storage.tfrecord.scanning import BLOCK_BYTES

#: So many features of the first block are studied, half as many of the second, and so on.
_FEATURES = 16_000
_FEWEST_RECORDS_OF_A_BLOCK = 8
#: A feature list costs about as much to study as this many context features.
_FEATURES_TO_A_LIST = 5


def studied_records(payloads: Iterable[bytes]) -> Iterator[Record]:
    """In their order. Every key is in one of them."""
    met: set[str] = set()
    for number, block in enumerate(blocks(payloads), start=1):
        first = Record(block[0])
        width = len(first.context) + _FEATURES_TO_A_LIST * len(first.sequence)
        count = max(_FEWEST_RECORDS_OF_A_BLOCK, _FEATURES // number // max(1, width))
        if count >= len(block):
            yield first
            yield from map(Record, block[1:])
        else:
            yield from _some_of(block, count, met)


def blocks(payloads: Iterable[bytes]) -> Iterator[list[bytes]]:
    """A huge payload is a block by itself, so that it need not be copied for the kernel."""
    block: list[bytes] = []
    size = 0
    for payload in payloads:
        if block and (size > BLOCK_BYTES or len(payload) > HUGE_BYTES):
            yield block
            block, size = [], 0
        block.append(payload)
        size += len(payload)
    if block:
        yield block


def _some_of(block: list[bytes], count: int, met: set[str]) -> list[Record]:
    """`count` records, and any that bring a key that is not among those `met` so far."""
    # A fixed stride would fall in step with data that repeats, such as labels in rotation.
    rows = random.Random(0).sample(range(len(block)), count)
    chosen = {row: Record(block[row]) for row in rows}
    for record in chosen.values():
        met.update(record.names())
    survey = survey_of(block)
    for row in flagged(survey.having(survey.mask(lambda name: name not in met))):
        record = Record(block[row])
        if not met.issuperset(record.names()):
            met.update(record.names())
            chosen[row] = record
    return [chosen[row] for row in sorted(chosen)]
