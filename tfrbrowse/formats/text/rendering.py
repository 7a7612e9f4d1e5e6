"""The text of one chunk, made in a worker."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow as pa

from tfrbrowse.codec import arrays
from tfrbrowse.codec.batch import ARROW_TYPES
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.content.kinds.vocabulary import ListVocabulary, Vocabulary, load_vocabulary
from tfrbrowse.content.options import ViewOptions
from tfrbrowse.description.conventions import segment_ids_key
from tfrbrowse.errors import RowError
from tfrbrowse.formats.text import ctrl
from tfrbrowse.formats.text import tokens as token_text
from tfrbrowse.records.record import Dtype

DOCUMENT_END = " ¶".encode()


@dataclass(frozen=True)
class TextWork:
    keys: tuple[str, ...]
    view: ViewOptions
    sequence_len: int | None

    def lines(self, chunk: Chunk) -> tuple[bytes, Counter[str]]:
        tally: Counter[str] = Counter()
        breaks = b"\n\r\t" if len(self.keys) > 1 else b"\n\r"
        columns = []
        for key in self.keys:
            texts = self._texts(_Values(chunk, key), tally)
            joined = b"".join(texts)
            if any(byte in joined for byte in breaks):
                texts = [_escaped(text, breaks, tally) for text in texts]
            columns.append(texts)
        rows = columns[0] if len(columns) == 1 else map(b"\t".join, zip(*columns, strict=True))
        return b"\n".join([*rows, b""]), tally

    def passage(self, chunk: Chunk) -> ctrl.Passage | None:
        values = _Values(chunk, self.keys[0])
        values.refuse(~values.present, "is absent. Choose another key with --key")
        vocabulary = load_vocabulary(self.view.vocab or "", "ctrl")
        assert isinstance(vocabulary, ListVocabulary)
        return ctrl.passage(self._ids(values, vocabulary)[0], vocabulary)

    def _texts(self, values: "_Values", tally: Counter[str]) -> list[bytes]:
        tally["absent"] += int((~values.present).sum())
        if self.view.vocab and "int64" in values.dtypes:
            vocabulary = load_vocabulary(self.view.vocab)
            if values.segments is not None:
                return _packed_texts(values, values.segments, vocabulary)
            ids, offsets = self._ids(values, vocabulary)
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
                raise RowError(row, f"{values.name} {cause}") from None
        return texts

    def _ids(self, values: "_Values", vocabulary: Vocabulary) -> tuple[np.ndarray, np.ndarray]:
        numbers, offsets = values.only("int64", "Choose a key that holds token ids")
        if self.sequence_len is not None:
            lengths = np.diff(offsets)
            wrong = lengths != self.sequence_len
            found = f"has {lengths[wrong.argmax()]:,} ids, not {self.sequence_len:,}"
            values.refuse(wrong, f"{found}. Correct --sequence_len, or leave it out")
        ids = arrays.number_parts(numbers)
        if self.view.hide_padding:
            ids, offsets = token_text.unpadded(ids, offsets, vocabulary)
        token_text.check_ids(ids, offsets, vocabulary)
        return ids, offsets


class _Values:
    """One key's values by record. The steps of a feature list run together."""

    def __init__(self, chunk: Chunk, name: str) -> None:
        self._chunk, self.batch, self.name = chunk, chunk.batch, name
        self._column = self.batch.context.get(self.name) or self.batch.sequence.get(self.name)
        self.present = self._column.present if self._column else np.zeros(self.batch.size, bool)
        self.dtypes = list(self._column.cells) if self._column else []

    @cached_property
    def segments(self) -> np.ndarray | None:
        """If these are packed rows, the number of each token's document, or 0 for padding."""
        name = segment_ids_key(self.name)
        marks = self._chunk.decode(name.__eq__).context.get(name)
        if not (marks and self._column and list(marks.cells) == ["int64"]):
            return None
        numbers, offsets = arrays.list_parts(marks.cells["int64"])
        segments = arrays.number_parts(numbers)
        is_parallel = np.array_equal(np.diff(offsets), self._column.lengths())
        # The segment ids of a pair of sentences start at 0.
        is_packed = is_parallel and segments[offsets[:-1][np.diff(offsets) > 0]].all()
        return segments if is_packed else None

    def only(self, wanted: Dtype, advice: str) -> tuple[pa.Array, np.ndarray]:
        found = pa.nulls(0, ARROW_TYPES[wanted]), np.zeros(self.batch.size + 1, np.int64)
        for dtype, cells in self._column.cells.items() if self._column else ():
            values, offsets = arrays.list_parts(cells)
            if self._column and self._column.steps is not None:
                offsets = offsets[self._column.steps]
            if dtype == wanted:
                found = values, offsets
            else:
                self.refuse(np.diff(offsets) > 0, f"holds {dtype} values. {advice}")
        return found

    def refuse(self, rows: np.ndarray, cause: str) -> None:
        if rows.any():
            raise RowError(int(rows.argmax()), f"{self.name} {cause}.")


def _packed_texts(values: _Values, segments: np.ndarray, vocabulary: Vocabulary) -> list[bytes]:
    """Each document is decoded alone and ends in a mark. Padding is left out."""
    numbers, offsets = values.only("int64", "Choose a key that holds token ids")
    is_token = segments > 0
    ids, segments = arrays.number_parts(numbers)[is_token], segments[is_token]
    offsets = arrays.offsets_of(is_token)[offsets]
    token_text.check_ids(ids, offsets, vocabulary)
    bounds = np.union1d(offsets, np.flatnonzero(np.diff(segments)) + 1)
    documents = [text + DOCUMENT_END for text in token_text.row_texts(ids, bounds, vocabulary)]
    firsts = np.searchsorted(bounds, offsets).tolist()
    return [b" ".join(documents[start:stop]) for start, stop in pairwise(firsts)]


def _escaped(text: bytes, breaks: bytes, tally: Counter[str]) -> bytes:
    escaped = text
    for byte in breaks:
        escaped = escaped.replace(bytes([byte]), chr(byte).encode("unicode_escape"))
    tally["escaped"] += escaped != text
    return escaped
