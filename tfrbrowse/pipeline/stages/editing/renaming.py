"""--rename. All the renames happen at once, so two keys can change places."""

import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import combinations

import numpy as np

from tfrbrowse.codec.batch import Batch
from tfrbrowse.codec.building import batch_of
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.codec.decode import decode
from tfrbrowse.dataset.sampling import Sample
from tfrbrowse.errors import RowError, UsageError
from tfrbrowse.pipeline.stages.editing import rewriting
from tfrbrowse.pipeline.stages.key_search import KnownKeys
from tfrbrowse.pipeline.stages.stage import Stage, Tally
from tfrbrowse.records.record import SECTIONS
from tfrbrowse.records.schema import FeatureSchema


@dataclass(frozen=True)
class Rename(Stage):
    #: A key's own rule comes before any with a `*`, and among those the first that fits.
    rules: dict[str, str]

    @classmethod
    def plan(cls, texts: Collection[str], known: KnownKeys) -> "Rename":
        rules: dict[str, str] = {}
        for old, new in (_rule(text, known.names) for text in texts):
            if rules.setdefault(old, new) != new:
                raise UsageError(
                    f"--rename: {old} cannot be both {rules[old]} and {new}. Copy it with --put."
                )
            if not any(name == old or _pattern(old).fullmatch(name) for name in known.names):
                known.require(old, "--rename")
        stage, before = cls(rules), known.names
        stage._check_names(known)
        schema = replace(known.schema, context={}, sequence={})
        for key, feature in known.schema.items():
            features = getattr(schema, key.section)
            features.setdefault(stage.new_name(key.name), FeatureSchema()).merge(feature)
        known.schema = schema
        known.gone |= {n: f"--rename makes it {stage.new_name(n)}" for n in before - known.names}
        return stage

    @property
    def label(self) -> str:
        return " ".join(
            f"--rename {shlex.quote(f'{old}={new}')}" for old, new in self.rules.items()
        )

    def new_name(self, name: str) -> str:
        if name not in self._names:
            self._names[name] = next(self._by_patterns(name), name)
        return self._names[name]

    def __call__(self, chunk: Chunk, tally: Tally) -> Chunk:
        moved = rewriting.read(chunk, lambda name: self.new_name(name) != name, self.label, tally)
        targets = {self.new_name(key.name) for key, _ in moved.columns()}
        staying = chunk.decode(lambda name: name in targets and self.new_name(name) == name)
        for row, cause in self._clashes(moved, staying):
            raise RowError(row, cause)
        # Keys that take one name are in different records, so each record has one turn.
        for rows, part in self._turns(moved):
            sections = [
                {self.new_name(n): c for n, c in getattr(part, s).items()} for s in SECTIONS
            ]
            added = batch_of(part.size, sections[0], sections[1], part.is_sequence)
            keys = [key for key, _ in part.columns()]
            chunk = rewriting.rewritten(chunk, rows, keys, added, self.label, tally)
        return chunk

    def _turns(self, moved: Batch) -> Iterator[tuple[np.ndarray, Batch]]:
        """Some records at a time, with keys that all take different names."""
        rows, rivals = rewriting.having_any(moved), defaultdict(set)
        for key, _ in moved.columns():
            rivals[self.new_name(key.name)].add(key.name)
        contested = {name for names in rivals.values() if len(names) > 1 for name in names}
        while rows.any():
            first, left_out, turn = rows.argmax(), set(), rows
            for key, column in moved.only(contested.__contains__).columns():
                turn = turn & (column.present == column.present[first])
                left_out |= set() if column.present[first] else {key}
            context, sequence = (
                {n: c for n, c in getattr(moved, s).items() if (s, n) not in left_out}
                for s in SECTIONS
            )
            yield turn, replace(moved, context=context, sequence=sequence)
            rows = rows & ~turn

    @cached_property
    def _names(self) -> dict[str, str]:
        return dict(self.rules)

    def _by_patterns(self, name: str) -> Iterator[str]:
        for old, new in self.rules.items():
            if match := _pattern(old).fullmatch(name):
                *heads, tail = new.split("*")
                yield "".join(map(str.__add__, heads, match.groups())) + tail

    def _check_names(self, known: KnownKeys) -> None:
        """Two keys may take one name only if no record has both."""
        sources = defaultdict(list)
        for name in known.names:
            sources[self.new_name(name)].append(name)
        if "" in sources and sources[""] != [""]:
            raise UsageError(f"--rename would leave {max(sources[''])} with no name. Give it one.")
        if shared := {name for names in sources.values() if len(names) > 1 for name in names}:
            for payload in Sample(known.dataset):
                for _, cause in self._clashes(decode([payload], shared.__contains__)):
                    raise UsageError(cause)

    def _clashes(self, *batches: Batch) -> Iterator[tuple[int, str]]:
        sources = defaultdict(list)
        for key, column in (item for batch in batches for item in batch.columns()):
            sources[self.new_name(key.name)].append((key.name, column))
        for name, group in sources.items():
            for (one, first), (other, second) in combinations(group, 2):
                if one != other and (both := first.present & second.present).any():
                    advice = "Rename the other too, or overwrite it with --put and --drop."
                    yield (
                        int(np.argmax(both)),
                        f"--rename: {one} and {other} would both be named {name}. {advice}",
                    )


def _rule(text: str, names: Collection[str]) -> tuple[str, str]:
    splits = [(text[:i], text[i + 1 :]) for i, sign in enumerate(text) if sign == "="]
    splits += [(old.strip(), new.strip()) for old, new in splits[:1]]
    old, new = next(
        (split for split in splits if split[0] in names), splits[-1] if splits else ("", "")
    )
    if not new or not (old or old in names):
        raise UsageError(f"--rename: cannot read '{text}'. Write OLD=NEW, as in 'image/*=img/*'.")
    if old not in names and new.count("*") > old.count("*"):
        raise UsageError(f"--rename: {new} has more * than {old} has. Each takes what one matched.")
    return old, new


@cache
def _pattern(glob: str) -> re.Pattern[str]:
    return re.compile("(.*)".join(map(re.escape, glob.split("*"))), re.DOTALL)
