"""Catches a misspelt --keys, which would otherwise give empty records without a word."""

from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.dataset.sampling import Sample
from tfrbrowse.dataset.source import Stored
from tfrbrowse.errors import UsageError
from tfrbrowse.formats.contract import Notify
from tfrbrowse.records.keys import KeyFilter, nearest_key
from tfrbrowse.records.record import Record


def check_keys(keys: KeyFilter, dataset: Dataset, notify: Notify) -> None:
    if not dataset.reach(0):
        return
    head = dataset.entry(0).content
    names = _names(head.payload) if isinstance(head, Stored) else set()
    sample = Sample(dataset)
    for payload in sample if keys.unmatched(names) else ():
        names |= _names(payload)
    for pattern in keys.unmatched(names):
        nearest = nearest_key(pattern, names)
        advice = f"Did you mean '{nearest}'?" if nearest else "`tfrbrowse schema` lists them."
        if sample.exhaustive:
            raise UsageError(f"No key matches '{pattern}'. {advice}")
        notify(f"No key in a sample of the records matches '{pattern}'. {advice}")


def _names(payload: bytes) -> set[str]:
    record = Record(payload)
    return {*record.context, *record.sequence}
