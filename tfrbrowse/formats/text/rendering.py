"""The text of one chunk, made in a worker."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tfrbrowse.codec import arrays
from tfrbrowse.codec.batch import ARROW_TYPES, Batch
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.content.kinds.vocabulary import ListVocabulary, Vocabulary, load_vocabulary
from tfrbrowse.description.conventions import segment_ids_key
from tfrbrowse.errors import RowError
from tfrbrowse.formats.text import ctrl
from tfrbrowse.formats.text import tokens as token_text
from tfrbrowse.records.record import Dtype

DOCUMENT_END = " ¶".encode()


class TextColumn(NamedTuple):
    key: str
    #: The path of the vocabulary, for a key of token ids.
    vocabulary: str | None
    #: The key that marks this one's padding, and the value that it has there.
    padding_mask: tuple[str, int] | None = None


@dataclass(frozen=True)
class TextWork:
    columns: tuple[TextColumn, ...]
    hide_padding: bool
    sequence_len: int | None

    def lines(self, chunk: Chunk) -> tuple[bytes, Counter[str]]:
        """A line for each record, and a count of what the user should be told of."""
        tally: Counter[str] = Counter()
        breaks = b"\n\r\t" if len(self.columns) > 1 else b"\n\r"
        cells = []
        for column in self.columns:
            texts = self._texts(chunk, column, tally)
            joined = b"".join(texts)
            if any(byte in joined for byte in breaks):
                texts = [_escaped(text, breaks, tally) for text in texts]
            cells.append(texts)
        rows = cells[0] if len(cells) == 1 else map(b"\t".join, zip(*cells, strict=True))
        return b"\n".join([*rows, b""]), tally

    def passage(self, chunk: Chunk) -> ctrl.Passage | None:
        column = self.columns[0]
        values = _Values(chunk.batch, column.key)
        values.refuse(~values.present, "is absent. Choose another key with --key")
        vocabulary = load_vocabulary(column.vocabulary or "", "ctrl")
        assert isinstance(vocabulary, ListVocabulary)
        return ctrl.passage(self._ids(chunk.batch, column, vocabulary)[0], vocabulary)

    def _texts(self, chunk: Chunk, column: TextColumn, tally: Counter[str]) -> list[bytes]:
        values = _Values(chunk.batch, column.key)
        tally["absent"] += int((~values.present).sum())
        if column.vocabulary and "int64" in values.dtypes:
            vocabulary = load_vocabulary(column.vocabulary)
            if packed := _packed_texts(chunk, column.key, vocabulary):
                return packed
            ids, offsets = self._ids(chunk.batch, column, vocabulary)
            if vocabulary.padding is None:
                tally["padded"] += token_text.zero_padded(ids, offsets)
            return token_text.row_texts(ids, offsets, vocabulary)
        strings, offsets = values.only("bytes", "For token ids, give --vocab FILE")
        spaced = arrays.grouped(arrays.concatenated(strings, b" "), offsets)
        texts = [text[:-1] for text in spaced.to_pylist()]
        for row, text in enumerate(texts):
            try:
                text.decode()
            except UnicodeDecodeError:
                cause = "is not UTF-8 text. Choose keys with -k, or use `convert --to files`."
                raise RowError(row, f"{column.key} {cause}") from None
        return texts

    def _ids(
        self, batch: Batch, column: TextColumn, vocabulary: Vocabulary
    ) -> tuple[np.ndarray, np.ndarray]:
        """All the ids end to end, and the offset at which each record's start."""
        values = _Values(batch, column.key)
        numbers, offsets = values.only("int64", "Choose a key that holds token ids")
        if self.sequence_len is not None:
            lengths = np.diff(offsets)
            wrong = lengths != self.sequence_len
            found = f"has {lengths[wrong.argmax()]:,} ids, not {self.sequence_len:,}"
            values.refuse(wrong, f"{found}. Correct --sequence_len, or leave it out")
        ids = arrays.number_parts(numbers)
        if self.hide_padding:
            if column.padding_mask:
                is_kept = ~_is_marked(batch, column.padding_mask, offsets)
                ids, offsets = ids[is_kept], arrays.offsets_of(is_kept)[offsets]
            ids, offsets = token_text.unpadded(ids, offsets, vocabulary)
        token_text.check_ids(ids, offsets, vocabulary)
        return ids, offsets


def _packed_texts(chunk: Chunk, key: str, vocabulary: Vocabulary) -> list[bytes] | None:
    """If the rows are packed, each document alone with a mark at its end, and no padding."""
    name = segment_ids_key(key)
    marks, mark_offsets = _Values(chunk.decode(name.__eq__), name).of_dtype("int64")
    numbers, offsets = _Values(chunk.batch, key).only("int64", "Choose a key that holds token ids")
    if not len(marks) or not np.array_equal(offsets, mark_offsets):
        return None
    segments = arrays.number_parts(marks)
    # The segment ids of a pair of sentences start at 0.
    if not segments[offsets[:-1][np.diff(offsets) > 0]].all():
        return None
    is_token = segments > 0
    ids, segments = arrays.number_parts(numbers)[is_token], segments[is_token]
    offsets = arrays.offsets_of(is_token)[offsets]
    token_text.check_ids(ids, offsets, vocabulary)
    bounds = np.union1d(offsets, np.flatnonzero(np.diff(segments)) + 1)
    documents = [text + DOCUMENT_END for text in token_text.row_texts(ids, bounds, vocabulary)]
    firsts = np.searchsorted(bounds, offsets).tolist()
    return [b" ".join(documents[start:stop]) for start, stop in pairwise(firsts)]


def _is_marked(batch: Batch, padding_mask: tuple[str, int], offsets: np.ndarray) -> np.ndarray:
    """For each id, whether its mask calls it padding. A mask of another length marks nothing."""
    name, padding_mark = padding_mask
    mask, lengths = _Values(batch, name), np.diff(offsets)
    is_marked = np.zeros(lengths.sum(), bool)
    for dtype in (dtype for dtype in mask.dtypes if dtype != "bytes"):
        marks, mask_offsets = mask.of_dtype(dtype)
        mask_lengths = np.diff(mask_offsets)
        fits = mask_lengths == lengths
        fitting_marks = arrays.number_parts(marks)[np.repeat(fits, mask_lengths)]
        is_marked[np.repeat(fits, lengths)] = fitting_marks == padding_mark
    return is_marked


class _Values:
    """One key's values by record. The steps of a feature list run together."""

    def __init__(self, batch: Batch, name: str) -> None:
        self._name, self._size = name, batch.size
        self._column = batch.context.get(name) or batch.sequence.get(name)
        self.present = self._column.present if self._column else np.zeros(batch.size, bool)
        self.dtypes = list(self._column.cells) if self._column else []

    def of_dtype(self, dtype: Dtype) -> tuple[pa.Array, np.ndarray]:
        """The values end to end, and the offset at which each record's start."""
        if not self._column or dtype not in self.dtypes:
            return pa.nulls(0, ARROW_TYPES[dtype]), np.zeros(self._size + 1, np.int64)
        values, offsets = arrays.list_parts(self._column.cells[dtype])
        return values, offsets if self._column.steps is None else offsets[self._column.steps]

    def only(self, wanted: Dtype, advice: str) -> tuple[pa.Array, np.ndarray]:
        """As `of_dtype`, but values of another dtype are refused."""
        for dtype in self.dtypes:
            if dtype != wanted:
                self.refuse(np.diff(self.of_dtype(dtype)[1]) > 0, f"holds {dtype} values. {advice}")
        return self.of_dtype(wanted)

    def refuse(self, rows: np.ndarray, cause: str) -> None:
        if rows.any():
            raise RowError(int(rows.argmax()), f"{self._name} {cause}.")


def _escaped(text: bytes, breaks: bytes, tally: Counter[str]) -> bytes:
    escaped = text
    for byte in breaks:
        escaped = escaped.replace(bytes([byte]), chr(byte).encode("unicode_escape"))
    tally["escaped"] += escaped != text
    return escaped
