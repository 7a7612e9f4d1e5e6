"""The language of --records and --exclude: numbers, slices, and @FILE for a file of them."""

import os
import re
from bisect import bisect_left
from collections.abc import Iterator

from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.errors import UsageError, os_cause

_NUMBER = r"\s*(-?\d[\d_]{0,24})?\s*"
_TERM = re.compile(rf"{_NUMBER}(:{_NUMBER}(?::{_NUMBER})?)?")
_EVERY = range(2**62)


def spelt_out(text: str, option: str) -> str:
    """With the contents of each file in place of its name."""
    if "@" not in text:
        return text
    terms = (term.strip() for term in text.split(","))
    return ",".join(_from_file(t[1:], option) if t.startswith("@") else t for t in terms)


def files_named(*lists: str | None) -> tuple[str, ...]:
    terms = (term.strip() for text in lists if text for term in text.split(","))
    return tuple(term[1:] for term in terms if term.startswith("@"))


def parse_records(text: str, option: str = "--records") -> list[int | slice]:
    return [_term(term, option) for term in spelt_out(text, option).split(",")]


def record_numbers(terms: list[int | slice], dataset: Dataset) -> Iterator[int]:
    """In the order given. Only a number that counts from the end waits for the whole index."""
    for term in terms:
        if isinstance(term, int):
            number = term if term >= 0 else term + dataset.count()
            if number < 0 or not dataset.reach(number):
                raise UsageError(
                    f"There is no record {term}: the data has {dataset.known:,}, numbered from 0."
                )
            yield number
        else:
            for number in _range(term, dataset):
                if not dataset.reach(number):
                    break
                yield number


def count_listed(terms: list[int | slice], dataset: Dataset) -> int | None:
    """At most how many records the terms name. None if that would take the whole index."""
    is_bounded = all(isinstance(term, int) or (term.stop or -1) > 0 for term in terms)
    if not (dataset.complete or is_bounded):
        return None
    every = range(dataset.known) if dataset.complete else _EVERY
    return sum(1 if isinstance(term, int) else len(every[term]) for term in terms)


class Excluded:
    """The numbers of --exclude, without a list of all that its slices cover."""

    def __init__(self, text: str | None, dataset: Dataset) -> None:
        terms = [] if text is None else parse_records(text, "--exclude")
        singles: list[int | slice] = [term for term in terms if isinstance(term, int)]
        self._singles = sorted(record_numbers(singles, dataset))
        runs = (_range(term, dataset) for term in terms if isinstance(term, slice))
        self._runs = [run if run.step > 0 else run[::-1] for run in runs]

    def among(self, start: int, stop: int) -> set[int]:
        found: set[int] = set()
        for numbers in self._singles, *self._runs:
            found.update(numbers[bisect_left(numbers, start) : bisect_left(numbers, stop)])
        return found


def _range(term: slice, dataset: Dataset) -> range:
    is_from_end = min(term.start or 0, term.stop or 0, term.step or 0) < 0
    return (range(dataset.count()) if is_from_end else _EVERY)[term]


def _term(term: str, where: str) -> int | slice:
    match = _TERM.fullmatch(term)
    if not match or not term.strip():
        raise UsageError(
            f"{where}: cannot read '{term[:60]}'. Give numbers and slices, as in 0:10,42,-1."
        )
    start, stop, step = (int(n.replace("_", "")) if n else None for n in match.group(1, 3, 4))
    if step == 0:
        raise UsageError(f"{where}: the step of '{term}' is zero. Use another step.")
    if stop is not None and start is not None and 0 <= stop < start and (step or 1) > 0:
        raise UsageError(f"{where}: '{term}' ends before it starts. Write {stop}:{start}.")
    if match[2]:
        return slice(start, stop, step)
    assert start is not None
    return start


def _from_file(path: str, option: str) -> str:
    terms = []
    try:
        with open(os.path.expanduser(path), encoding="utf-8-sig", errors="replace") as lines:
            for number, line in enumerate(lines, 1):
                for term in filter(None, map(str.strip, line.partition("#")[0].split(","))):
                    _term(term, f"{option}: {path}, line {number}")
                    terms.append(term)
    except OSError as error:
        raise UsageError(f"{option}: {path}: {os_cause(error)}. Check the name.") from error
    return ",".join(terms) or "0:0"
