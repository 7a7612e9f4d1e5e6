"""--patch. Planning holds the whole file against the data, so a job is refused before it writes."""

import os
import shlex
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.codec.patch import Correction, Patch, Unfit
from tfrbrowse.content.small_files import read_bytes
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.dataset.sampling import sample_schema
from tfrbrowse.errors import DataError
from tfrbrowse.pipeline.stages.key_search import KnownKeys
from tfrbrowse.pipeline.stages.stage import Stage, Tally
from tfrbrowse.records.keys import nearest_key
from tfrbrowse.records.record import SECTIONS, Dtype, FeatureKey, Record
from tfrbrowse.records.schema import Schema

#: A worker gets the stage anew with each portion, and parses the file only once.
_parsed = lru_cache(maxsize=1)(Patch.parse)


@dataclass(frozen=True)
class ApplyPatch(Stage):
    keeps_count = False
    needs_numbers = True

    path: str
    text: bytes
    #: The keys' dtypes in the stored records, for a corrected record that lacks its key.
    dtypes: dict[FeatureKey, Dtype]
    #: Of the corrected records.
    schema: Schema
    notices: list[str]

    @classmethod
    def plan(cls, path: str, known: KnownKeys) -> "ApplyPatch":
        # The check reads every corrected record, so the browser's tasks share it.
        latest: dict[Hashable, ApplyPatch] = known.dataset.remembered(ApplyPatch, dict)
        version = _version_of(path)
        if version not in latest:
            latest.clear()
            latest[version] = cls._checked_against(known.dataset, path)
        stage, stored = latest[version], known.schema
        known.notices += stage.notices
        known.schema = Schema()
        known.schema.merge(stored)
        known.schema.merge(stage.schema)
        return stage

    @classmethod
    def _checked_against(cls, dataset: Dataset, path: str) -> "ApplyPatch":
        text, stored = read_bytes(path), sample_schema(dataset)
        patch = _parsed(text, path)
        changes_values = any(line.put or line.cut for line in patch.corrections)
        stage = (cls if changes_values else _OnlyRemove)(
            path, text, dtypes_in(stored), Schema(), []
        )
        known_names = {*stored.context, *stored.sequence}
        for _, corrections in sorted(patch.by_record.items()):
            payload = stage._stored(dataset, corrections[0])
            if (corrected := stage._corrected(payload, corrections)) is not None:
                stage.schema.add(Record(corrected))
                stage.notices.extend(stage._new_keys(payload, corrections, known_names))
        return stage

    @property
    def label(self) -> str:
        return f"--patch {shlex.quote(self.path)}"

    def __call__(self, chunk: Chunk, tally: Tally) -> Chunk:
        by_record = _parsed(self.text, self.path).by_record
        numbers = chunk.numbers or []
        if by_record.keys().isdisjoint(numbers):
            return chunk
        changed, kept = {}, []
        for row, number in enumerate(numbers):
            if number in by_record:
                corrected = self._corrected(chunk.keyed[row], by_record[number])
                if corrected is None:
                    continue
                if corrected != chunk.keyed[row]:
                    changed[row] = corrected
            kept.append(row)
        tally[self.label, "changed"] += len(changed)
        if changed:
            chunk = replace(chunk.as_examples(), content=chunk.keyed.replaced(changed))
        return chunk.take(kept) if len(kept) < len(chunk) else chunk

    def _stored(self, dataset: Dataset, correction: Correction) -> bytes:
        number = correction.record
        if not dataset.reach(number):
            raise self._refusal(
                correction, f"the data has {dataset.known:,} records, numbered from 0"
            )
        payload = dataset.payload(number)
        if payload is None:
            raise self._refusal(correction, "it is damaged; delete the line, and --skip-damaged")
        return payload

    def _corrected(self, stored: bytes, corrections: list[Correction]) -> bytes | None:
        """None for a record that is removed."""
        payload = stored
        for correction in corrections:
            if not correction.fits(stored):
                cause = "its fingerprint differs, so this is not the record that was corrected"
                raise self._refusal(correction, f"{cause}. Give the same files in the same order")
            try:
                payload = correction.applied(payload, self.dtypes)
            except Unfit as error:
                raise self._refusal(correction, str(error)) from None
        return None if any(correction.remove for correction in corrections) else payload

    def _new_keys(
        self, stored: bytes, corrections: list[Correction], known_names: set[str]
    ) -> Iterator[str]:
        """A notice for each key that is new to the data, since it may be misspelt."""
        for correction in corrections:
            for name in sorted(correction.put.keys() - known_names):
                if all(key.name != name for key in Record(stored).keys()):  # noqa: SIM118
                    nearest = nearest_key(name, known_names)
                    advice = f" Did you mean {nearest}?" if nearest else ""
                    yield f"{self.path}, line {correction.line}: {name} is a new key.{advice}"
                known_names.add(name)

    def _refusal(self, correction: Correction, cause: str) -> DataError:
        return DataError(
            f"{self.path}, line {correction.line}: record {correction.record}: {cause}."
        )


class _OnlyRemove(ApplyPatch):
    """Messages that are no Examples then stay the messages that they are."""

    changes_records = False


def dtypes_in(schema: Schema) -> dict[FeatureKey, Dtype]:
    """The commonest dtype of each key that has any."""
    return {
        FeatureKey(section, name): dtype
        for section in SECTIONS
        for name, feature in getattr(schema, section).items()
        for dtype, _ in reversed(feature.dtypes.most_common())
        if dtype
    }


def _version_of(path: str) -> Hashable:
    """Changes when the browser saves. A pipe's does not, since it can be read only once."""
    local_path = os.path.expanduser(path)
    if not os.path.isfile(local_path):
        return path
    status = os.stat(local_path)
    return path, status.st_ino, status.st_mtime_ns, status.st_size
