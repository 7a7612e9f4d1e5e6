"""With TensorFlow warm, prints the seconds for each record: of the loop that people write, of our
check, and of our check on a file where half the records fail. Usage: checking.py GOOD HALF_BAD
"""

import sys
import time

from with_tensorflow import WIDE_SPEC, parsed

import tfrbrowse

LOOP_RECORDS = 5_000


def checked(path: str, failing_share: float) -> float:
    started = time.perf_counter()
    report = tfrbrowse.check(path, WIDE_SPEC)
    seconds = time.perf_counter() - started
    assert report.failed == report.checked * failing_share, report
    return seconds / report.checked


if __name__ == "__main__":
    good, half_bad = sys.argv[1:]
    rows = iter(parsed(good, WIDE_SPEC))
    next(rows)
    started = time.perf_counter()
    for _ in range(LOOP_RECORDS):
        next(rows)
    print((time.perf_counter() - started) / LOOP_RECORDS, checked(good, 0), checked(half_bad, 0.5))
