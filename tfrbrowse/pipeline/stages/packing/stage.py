"""The stage. A first pass cuts the documents into windows, and a second packs each window alone.

Windows are cut by counting tokens, so the rows are the same on any number of workers.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.codec.lengths import Lengths
from tfrbrowse.description.conventions import positions_key, segment_ids_key
from tfrbrowse.description.key import KeyDescription
from tfrbrowse.description.model import Description
from tfrbrowse.display.values import counted
from tfrbrowse.errors import DataError, OriginError, RowError, UsageError
from tfrbrowse.pipeline.runner import Stream
from tfrbrowse.pipeline.spilling.segments import Rows, Segment, Spilled, runs, total
from tfrbrowse.pipeline.spilling.spill import Extract, Spill
from tfrbrowse.pipeline.stages.key_search import KnownKeys
from tfrbrowse.pipeline.stages.packing.keys import KeyCounts, KeyPlan, count_tokens
from tfrbrowse.pipeline.stages.packing.layout import lay_out
from tfrbrowse.pipeline.stages.packing.rows import lengths_key, packed_rows, refuse_padding
from tfrbrowse.pipeline.stages.whole import WholeStage

#: A window is large enough to give the layout a choice, and small enough to pack in memory.
_LEAST_WINDOW_TOKENS = 1 << 19
#: The last row of a window may be nearly empty. Among this many, that costs half a percent.
_LEAST_WINDOW_ROWS = 200
#: With longer rows a window has fewer than that, so that it stays within this many tokens.
_MOST_WINDOW_TOKENS = 1 << 23
_LONGEST_ROW = 1 << 22
_SAMPLE_SIZE = 200


@dataclass(frozen=True)
class Pack(WholeStage):
    key: str
    length: int
    #: What becomes of the keys of a sample. `arrange` decides again, from all the records.
    expected: KeyPlan
    #: The keys that mark padding, each with the value that it has there.
    masks: tuple[tuple[str, int], ...] = ()

    keeps_count = False
    changes_records = True

    @classmethod
    def plan(cls, text: str, known: KnownKeys) -> "Pack":
        key, _, length = (part.strip() for part in text.rpartition("="))
        if not (key and length.isdecimal() and 1 <= int(length) <= _LONGEST_ROW):
            raise UsageError(
                f"--pack-tokens {text} is not KEY=LENGTH, such as input_ids=2048, "
                f"with a length from 1 to {_LONGEST_ROW:,}."
            )
        known.require(key, "--pack-tokens")
        counts = KeyCounts()
        for chunk in known.sample(_SAMPLE_SIZE):
            # The first pass reports a record that cannot be packed, and says which it is.
            with suppress(RowError):
                counts.add(_Measure(key)(chunk)[1])
        description = known.description
        masks = tuple(
            (mask.name, 0 if description[mask].role == "padding_mask" else 1)
            for mask in description.with_role("padding_mask", "paddings")
        )
        return cls(key, int(length), counts.plan(key), masks)

    @property
    def label(self) -> str:
        return f"--pack-tokens {self.key}={self.length}"

    @property
    def new_keys(self) -> tuple[str, ...]:
        return self._keys_made_by(self.expected)

    def arrange(self, records: Stream) -> list[Segment]:
        windows = _Windows(
            min(max(_LEAST_WINDOW_TOKENS, _LEAST_WINDOW_ROWS * self.length), _MOST_WINDOW_TOKENS)
        )
        segments = records.segments(_Measure(self.key), windows.add)
        plan = self._checked(windows.keys.plan(self.key))
        packer = _Packer(self, plan, records.spill_area.spill())
        shares = list(_shares(segments, windows.sizes))
        packed = [segment for some in records.spread(packer, shares) for segment in some]
        records.account.pack(self.label, total(segments), total(packed))
        records.notify(self._summary(windows, total(segments), total(packed)))
        return packed

    def preview(self, chunk: Chunk) -> Chunk:
        plan = _Measure(self.key)(chunk)[1].plan(self.key)
        return replace(self, masks=()).packed(chunk, plan)[0]

    def packed(self, documents: Chunk, plan: KeyPlan) -> tuple[Chunk, np.ndarray]:
        """The rows, and the first document of each."""
        batch = documents.decode(None)
        for mask, mark in self.masks:
            refuse_padding(batch, self.key, mask, mark, plan)
        pieces = lay_out(batch.context[self.key].lengths(), self.length)
        firsts = pieces.documents[np.unique(pieces.rows, return_index=True)[1]]
        rows = packed_rows(batch, self.key, plan, pieces, self.length)
        return documents.becoming(rows, firsts), firsts

    def describe(self, description: Description) -> Description:
        """Values keep their meaning. Their shapes and groups were those of one document."""
        for key, known in description.keys.items():
            is_parallel = key.name in self.expected.parallel
            packed = KeyDescription(
                dtype=known.dtype,
                shape=(self.length if is_parallel else -1,),
                content=known.content if is_parallel or known.dtype == "bytes" else None,
                role=known.role if is_parallel else "feature",
                of=known.of if is_parallel else None,
                classes=known.classes,
                vocabulary=known.vocabulary,
            )
            description = description.with_key(key, packed)
        segment_ids, positions, *lengths = self.new_keys
        marks = KeyDescription(dtype="int64", shape=(self.length,), role="feature")
        description = description.with_key(positions, marks)
        description = description.with_key(
            segment_ids, replace(marks, role="segment_ids", of=self.key)
        )
        for name in lengths:
            description = description.with_key(name, replace(marks, shape=(-1,)))
        return description

    def _keys_made_by(self, plan: KeyPlan) -> tuple[str, ...]:
        lists = sorted(plan.dtypes.keys() - plan.parallel - plan.single)
        return segment_ids_key(self.key), positions_key(self.key), *map(lengths_key, lists)

    def _checked(self, plan: KeyPlan) -> KeyPlan:
        for name in sorted(plan.dtypes.keys() & self._keys_made_by(plan)):
            raise DataError(
                f"--pack-tokens makes the key '{name}', which the records have already. "
                "If they are not packed, --rename or --drop it."
            )
        return plan

    def _summary(self, windows: "_Windows", documents: int, rows: int) -> str:
        fill = windows.tokens / max(1, rows * self.length)
        summary = (
            f"--pack-tokens: {counted(windows.tokens, 'token')} fill {fill:.1%} "
            f"of {counted(rows, 'row')}."
        )
        if empty := documents - windows.keys.documents:
            summary += f" Left out {counted(empty, 'record')} with no tokens."
        return summary


@dataclass(frozen=True)
class _Measure:
    key: str
    releases_gil = True

    def __call__(self, chunk: Chunk) -> tuple[np.ndarray, KeyCounts]:
        lengths = Lengths(chunk.keyed)
        token_counts = count_tokens(lengths, self.key)
        return token_counts, KeyCounts.of(lengths, token_counts)


@dataclass
class _Windows:
    """Takes what was measured of each chunk, in order."""

    least_tokens: int
    #: The number of documents in each window. The last is still open.
    sizes: list[int] = field(default_factory=lambda: [0])
    keys: KeyCounts = field(default_factory=KeyCounts)
    tokens: int = 0
    _weight_of_last: int = 0

    def add(self, measured: tuple[np.ndarray, KeyCounts]) -> None:
        token_counts, keys = measured
        self.keys.add(keys)
        self.tokens += int(token_counts.sum())
        # An empty document weighs something too, or a window of them could have any size.
        weights = np.cumsum(np.maximum(token_counts, 1)) + self._weight_of_last
        while (last := int(np.searchsorted(weights, self.least_tokens))) < len(weights):
            self.sizes[-1] += last + 1
            self.sizes.append(0)
            weights = weights[last + 1 :] - weights[last]
        self.sizes[-1] += len(weights)
        self._weight_of_last = int(weights[-1]) if len(weights) else 0


@dataclass(frozen=True)
class _Share:
    """The windows that one task packs."""

    segments: list[Segment]
    window_sizes: list[int]

    @property
    def count(self) -> int:
        return sum(self.window_sizes)

    @property
    def stored_bytes(self) -> int:
        return sum(segment.stored_bytes for segment in self.segments)

    @property
    def is_brief(self) -> bool:
        return all(segment.is_brief for segment in self.segments)


def _shares(segments: list[Segment], window_sizes: list[int]) -> Iterator[_Share]:
    """Each task loads whole segments, so it takes at least as many documents as one holds."""
    typical_count = total(segments) / max(1, len(segments))
    groups: list[list[int]] = []
    for size in filter(None, window_sizes):
        if not groups or sum(groups[-1]) >= typical_count:
            groups.append([])
        groups[-1].append(size)
    for group, run in zip(groups, runs(segments, map(sum, groups)), strict=True):
        yield _Share(run, group)


@dataclass(frozen=True)
class _Packer:
    stage: Pack
    plan: KeyPlan
    spill: Spill
    releases_gil = True

    def __call__(self, share: _Share) -> list[Segment]:
        documents = Rows.joined([segment.load() for segment in share.segments])
        packed, start = [], 0
        for size in share.window_sizes:
            window = documents.cut(start, start + size)
            start += size
            try:
                rows, firsts = self.stage.packed(Chunk(window.payloads), self.plan)
            except RowError as error:
                raise OriginError(window.origins[error.row].tolist(), error.cause) from None
            if len(rows):
                path, (_, end) = self.spill.put(
                    [Rows(rows.stored, window.origins[firsts]).packed()]
                )
                packed.append(Segment(Spilled(Extract(path, 0, end)), len(rows), end))
        return packed
