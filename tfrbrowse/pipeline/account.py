"""What a job did: records in and out, and how many each step changed, added or removed."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from tfrbrowse.display.values import counted

_FATES = ("changed", "added", "removed", "packed", "made")


@dataclass
class Account:
    out: int = 0
    #: By each step's label, in order: how many records met each fate, or earned each remark.
    steps: dict[str, Counter[str]] = field(default_factory=dict)
    #: By the label of each --near step: rows of a record that it removed, and of its match.
    pairs: dict[str, Iterable[Sequence[int]]] = field(default_factory=dict)

    @property
    def read(self) -> int:
        fates = sum(self.steps.values(), Counter[str]())
        return self.out + fates["removed"] + fates["packed"] - fates["added"] - fates["made"]

    def begin(self, labels: Iterable[str]) -> None:
        """A job may make several passes, and the last one through a step speaks for it."""
        self.steps.update({label: Counter() for label in labels})

    def add(self, tally: Mapping[tuple[str, str], int]) -> None:
        for (label, fate), records in tally.items():
            fates = self.steps.setdefault(label, Counter())
            fates[fate] += records
            # Only the balance is kept, since the two depend on where the chunks were cut.
            both = min(fates["added"], fates["removed"])
            if both:
                fates.subtract({"added": both, "removed": both})

    def remove(self, label: str, records: int) -> None:
        """For a whole stage, which takes records out after a pass has counted them."""
        self.steps[label] = Counter(removed=records)
        self.out -= records

    def pack(self, label: str, records: int, rows: int) -> None:
        self.steps[label] = Counter(packed=records, made=rows)
        self.out += rows - records

    def include(self, other: "Account") -> None:
        """Adds the account of the same steps on other records."""
        self.out += other.out
        for label, pairs in other.pairs.items():
            self.pairs[label] = [*self.pairs.get(label, ()), *pairs]
        for label, fates in other.steps.items():
            self.add({(label, fate): records for fate, records in fates.items()})

    def remarks(self, labels: Iterable[str]) -> Iterator[str]:
        for label in labels:
            for remark, records in self.steps[label].items():
                if records and remark not in _FATES:
                    yield f"{label}: {counted(records, 'record')} {remark}."

    def lines(self) -> Iterator[str]:
        yield f"{counted(self.read, 'record')} in, {self.out:,} out."
        for label, fates in self.steps.items():
            done = ", ".join(f"{fates[fate]:,} {fate}" for fate in _FATES if fates[fate])
            if not label.startswith("--keys "):
                yield f"  {label}: {done or 'no change'}"
