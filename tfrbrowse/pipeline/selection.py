"""The options that say which records and keys a command works on, and in which order.

A new whole stage needs its own file, its option here, and a line in `Planner.steps`.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from tfrbrowse.options import count, flag, listed, many, path, text
from tfrbrowse.pipeline.stages.options import Edits
from tfrbrowse.records.keys import KeyFilter


def _all_of(filters: Sequence[str]) -> str:
    return filters[0] if len(filters) == 1 else " and ".join(f"({part})" for part in filters)


@dataclass(frozen=True, kw_only=True)
class Selection(Edits):
    heading = "Selection"

    records: str | None = listed(
        "Numbers and slices: 0:10,42,-1; or @FILE, one a line.", "-r", when_empty="0:0"
    )
    exclude: str | None = listed("Leave out these records, written as for -r.")
    where: str | None = text("EXPR", "A filter: 'label == 3 and len(ids) > 8'.", "-w", join=_all_of)
    not_in: Collection[str] = many("PATH", "Leave out records that this other data has too.")
    unique: bool = flag("Keep the first of each set of equal records.")
    near: bool = flag("Also match near copies of pictures and texts.", needs=("unique", "not_in"))
    identity: str | None = listed(
        "The keys that make two records equal; all by default.", needs=("unique", "not_in")
    )
    sample: int | None = count("Draw N records uniformly at random.")
    sort: str | None = listed(
        "A stable sort: 'user, time'. Records with no value come last.",
        metavar="EXPR",
        excludes=("shuffle",),
    )
    descending: bool = flag("Sort from the largest down.", needs=("sort",))
    shuffle: bool = flag("Shuffle all the records, uniformly.")
    pack_tokens: str | None = text("KEY=LENGTH", "Pack documents of token ids into full rows.")
    seed: int = count(
        "The seed of --sample, --shuffle and splits; 0 by default.",
        default=0,
        needs=("sample", "shuffle", "split_into"),
    )
    limit: int | None = count("Stop after N matches.", "-n")
    keys: str | None = listed("Only these keys: 'label,image/*'.", "-k")
    skip_damaged: bool = flag("Go on past damage, and say what was skipped.")
    temp_dir: str | None = path("DIR", "For spill files; by default, beside the output.")

    @property
    def key_filter(self) -> KeyFilter | None:
        return None if self.keys is None else KeyFilter.parse(self.keys)

    @property
    def changes_records(self) -> bool:
        return super().changes_records or bool(self.pack_tokens)

    @property
    def keeps_count(self) -> bool:
        return super().keeps_count and not self.pack_tokens

    @property
    def remaking_option(self) -> str | None:
        """The option, if any, after which a record number no longer names just one record."""
        given = {"--each": self.each, "--map": self.map, "--pack-tokens": self.pack_tokens}
        return next((option for option, value in given.items() if value), None)

    def gives_key(self, name: str) -> bool:
        return super().gives_key(name) and (self.key_filter is None or self.key_filter(name))

    @property
    def takes_every_record(self) -> bool:
        choices = self.records, self.exclude, self.where, self.limit, self.sample
        leaves_some_out = any(choice is not None for choice in choices)
        return self.keeps_count and not (leaves_some_out or self.unique or self.not_in)

    @property
    def is_arranged(self) -> bool:
        """Whether a stage must see every record before it gives any."""
        return bool(self.unique or self.not_in or self.sort or self.shuffle or self.pack_tokens)

    @property
    def is_as_stored(self) -> bool:
        """Whether every record comes, unchanged and in its order. Keys may still be chosen."""
        return self.takes_every_record and not (self.changes_records or self.is_arranged)

    @property
    def mends(self) -> bool:
        """Whether the job ends with an account of its steps."""
        return self.changes_records or self.is_arranged or self.exclude is not None
