"""The unit of bulk work: some intact records, and where they came from."""

from array import array
from collections.abc import Collection, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import TYPE_CHECKING, Any

from tfrbrowse.caching import unlocked_cached_property
from tfrbrowse.codec.payloads import Payloads, integers
from tfrbrowse.codec.survey import BARE, REBUILT, Wanted, survey_of
from tfrbrowse.records.keys import KeyFilter
from tfrbrowse.records.record import FeatureKey, Record
from tfrbrowse.records.schema import Schema

if TYPE_CHECKING:
    import numpy as np

    from tfrbrowse.codec.batch import Batch
    from tfrbrowse.codec.messages.layout import Layout


@dataclass(frozen=True, eq=False)
class Chunk:
    """Made from payloads or from a Batch, and gives the other form when asked."""

    #: A list of payloads is kept as Payloads.
    content: "Sequence[bytes] | Batch"
    _: KW_ONLY
    #: In a text format, the line that each record starts on.
    lines: Sequence[int] | None = None
    #: In a TFRecord file, the uncompressed byte that each frame starts at.
    offsets: Sequence[int] | None = None
    #: Each record's position in the piece of the file that was read. Reading the piece sets it.
    rows: Sequence[int] = ()
    #: The number in the dataset of row 0, where it is known.
    first_number: int | None = None
    #: The position of its file among the dataset's sources, where it is known.
    source: int | None = None
    #: The chosen keys. They are applied late, since reading only those is faster.
    keys: KeyFilter | None = None
    engine: str = "kernel"
    #: Where the payloads are other messages: how they give their keys.
    layout: "Layout | None" = None

    def __post_init__(self) -> None:
        if isinstance(self.content, Sequence):
            object.__setattr__(self, "content", Payloads.of(self.content))

    def __getstate__(self) -> dict[str, Any]:
        """Without the other forms, which are quicker made again than sent."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __len__(self) -> int:
        return self._given_batch.size if self._given_batch else len(self.stored)

    @property
    def _given_batch(self) -> "Batch | None":
        """The content, if the chunk was made from columns."""
        return None if isinstance(self.content, Sequence) else self.content

    @property
    def numbers(self) -> list[int] | None:
        """Each record's number in the dataset, for a stage that says it `needs_numbers`.

        None for records that were drawn only for a look at the data.
        """
        first = self.first_number
        return None if first is None else [first + row for row in self.rows]

    @unlocked_cached_property
    def stored(self) -> Payloads:
        """With every key, chosen or not."""
        if isinstance(self.content, Sequence):
            return Payloads.of(self.content)
        from tfrbrowse.codec.encode import encoded

        return encoded(self.content)

    @unlocked_cached_property
    def keyed(self) -> Payloads:
        """`stored`, with other messages as the Examples that their fields make."""
        return self.stored if self.layout is None else self.layout.keyed(self.stored)

    def as_examples(self) -> "Chunk":
        """Whoever changes records, or needs their bytes to be Examples, starts from this."""
        return self if self.layout is None else replace(self, content=self.keyed, layout=None)

    @property
    def holds_messages(self) -> bool:
        """Whether `chosen` gives other messages, as they were stored."""
        return self.layout is not None and self.keys is None

    @unlocked_cached_property
    def chosen(self) -> Payloads:
        """The stored bytes, untouched unless keys are chosen."""
        if self.keys is None:
            return self.stored
        survey = survey_of(self.keyed)
        return survey.rebuilt(survey.mask(self.keys))

    @unlocked_cached_property
    def payloads(self) -> list[bytes]:
        """`chosen`, each as an object of its own."""
        return list(self.chosen)

    @unlocked_cached_property
    def batch(self) -> "Batch":
        """The chosen keys, by column."""
        return self.decode(self.keys)

    def records(self) -> list[Record]:
        return [Record(payload) for payload in self.as_examples().chosen]

    def decode(self, wanted: Wanted) -> "Batch":
        """Any keys, whether or not they are among the chosen."""
        if batch := self._given_batch:
            return batch if wanted is None else batch.only(wanted)
        from tfrbrowse.codec.decode import decode

        return decode(self.keyed, wanted, self.engine)

    def schema(self, wanted: Wanted = None) -> Schema:
        """Of the `wanted` keys; by default, of the chosen."""
        wanted = wanted or self.keys
        if self._given_batch:
            return self.decode(wanted).schema()
        return survey_of(self.keyed).schema(wanted)

    def singles(self, name: str) -> "array[int] | array[float] | None":
        """As `Survey.singles`, to spare the import of NumPy. None where that is loaded anyway."""
        if self._given_batch or self.engine == "tensorflow":
            return None
        return survey_of(self.keyed).singles(name)

    def other_rows(self) -> list[int]:
        """The records that are neither Example nor SequenceExample."""
        return sorted((self._given_batch or survey_of(self.keyed)).other)

    def identities(self, keys: Wanted = None) -> "np.ndarray":
        """Two uint64 for each record, equal where all its keys, or these `keys`, are equal.

        The order of keys and the encoding make no difference. Floats are compared by their bits.
        A record of neither kind has no keys to choose from, and is compared whole.
        """
        import numpy as np

        survey = survey_of(self.keyed)
        canonical = survey.rebuilt(survey.mask(keys), REBUILT if keys is None else BARE)
        return np.frombuffer(canonical.digests(), np.uint64).reshape(-1, 2)

    def fingerprints(self, keys: Wanted, seed: bytes) -> "np.ndarray":
        """As `identities`, and several times as fast, but comparable only under one random seed."""
        import numpy as np

        bits = survey_of(self.stored).fingerprints(keys, seed)
        return np.frombuffer(bits, np.uint64).reshape(-1, 2)

    def take(self, positions: "Sequence[int] | np.ndarray") -> "Chunk":
        """These records, in this order."""
        return replace(self.becoming(self.stored.take(positions), positions), layout=self.layout)

    def becoming(
        self, content: "Sequence[bytes] | Batch", positions: "Sequence[int] | np.ndarray"
    ) -> "Chunk":
        """Other records in place of these. `positions` says which of these each was made from."""
        made_from = integers(positions)

        def pick(values: Sequence[int] | None) -> list[int] | None:
            return [values[i] for i in made_from] if values is not None and len(values) else None

        lines, offsets, rows = pick(self.lines), pick(self.offsets), pick(self.rows)
        return replace(
            self, content=content, lines=lines, offsets=offsets, rows=rows or (), layout=None
        )

    def spliced(
        self, rows: "np.ndarray", without: Collection[FeatureKey], added: "Batch"
    ) -> "Chunk":
        """Each flagged record loses the keys `without`, which include all of `added`'s, and gains
        its row of `added`. Its keys come out sorted. The other records keep their bytes.
        """
        survey, dropped = survey_of(self.keyed), set(without)
        mask = bytes([key not in dropped for key in survey.keys])
        more = survey_of(Chunk(added).stored)
        rebuilt = survey.rebuilt(mask, rows.astype(bool).tobytes(), more)
        return replace(self, content=rebuilt, layout=None)
