"""Running text: whether one value is any, and token ids or words as a line of it."""

from collections.abc import Sequence
from itertools import groupby

from tfrbrowse.content.kinds.vocabulary import Vocabulary, load_vocabulary
from tfrbrowse.content.meaning import Meaning
from tfrbrowse.description.model import Description
from tfrbrowse.display.safe import safe, safe_lines
from tfrbrowse.display.spans import Span
from tfrbrowse.display.values import counted
from tfrbrowse.records.record import Feature, FeatureKey, Record

#: Anything shorter is a name or a category.
_SHORTEST_PROSE, _FEWEST_WORDS = 16, 4
#: Some scripts put no spaces between words. This many bytes outside ASCII make a sentence.
_UNSPACED_BYTES = 20


def is_prose(feature: Feature, meaning: Meaning | None) -> bool:
    if not (meaning and meaning.kind in ("text", "json") and feature.dtype == "bytes"):
        return False
    start = b" ".join(value[:200] for value in feature.values[:20])
    words = sum(any(byte >= ord("A") for byte in word) for word in start.split())
    is_unspaced = sum(byte > 127 for byte in start) > _UNSPACED_BYTES
    return len(start) >= _SHORTEST_PROSE and (words >= _FEWEST_WORDS or is_unspaced)


def joined(words: list[str]) -> str:
    """Words, or the pieces that SentencePiece makes of them, as a line of text."""
    if any(word.startswith("▁") for word in words[:8]):
        return "".join(words).replace("▁", " ").strip()
    return " ".join(words)


def unpadded(
    ids: Sequence[int],
    vocabulary: Vocabulary,
    description: Description,
    record: Record | None,
    key: FeatureKey | None,
) -> list[int]:
    """`ids` are the first of a key's. Its padding mask tells padding that is the end token too."""
    mask = key and description.padding_mask_of(key)
    if record and mask:
        steps = (record.features(mask[0]) or [])[: len(ids)]
        marks = [mark for step in steps for mark in step.values[: len(ids)]]
        if len(marks) >= len(ids):
            ids = [token for token, mark in zip(ids, marks, strict=False) if mark != mask[1]]
    return vocabulary.unpadded(ids)


def record_text(
    record: Record,
    key: FeatureKey,
    description: Description,
    vocabulary: Vocabulary,
    most: int | None = None,
    hide_padding: bool = True,
) -> tuple[list[Span], str]:
    """As `token_spans`, of a key's first `most` ids. A packed row says where each document ends."""
    ids = _integers(record, key, most)
    segments = packed_segments(record, key, description, most)
    if len(segments) != len(ids) or not ids:
        shown = unpadded(ids, vocabulary, description, record, key) if hide_padding else ids
        return token_spans(shown, vocabulary)
    spans: list[Span] = []
    problems, start = [], 0
    is_cut = len(ids) == most
    for segment, run in groupby(segments):
        stop = start + len(list(run))
        if segment or not hide_padding:
            text, problem = token_spans(ids[start:stop], vocabulary)
            spans += text
            problems.append(problem)
        if segment and not (is_cut and stop == most):
            length = counted(stop - start, "token")
            spans.append((f"\n── end of document {segment}: {length}\n", "dim"))
        start = stop
    return spans, next(filter(None, problems), "")


def packed_segments(
    record: Record, key: FeatureKey, description: Description, most: int | None = None
) -> list[int]:
    """For each token of a packed row, the number of its document, or 0 for padding.

    It is empty for any other row. BERT's segment ids start at 0, and part a pair of sentences.
    """
    for marks in description.with_role("segment_ids", of=key):
        segments = _integers(record, marks, most)
        if segments and segments[0] > 0:
            return segments
    return []


def _integers(record: Record, key: FeatureKey, most: int | None) -> list[int]:
    steps = [step for step in (record.features(key) or [])[:most] if step.dtype == "int64"]
    return [number for step in steps for number in step.values[:most]][:most]


def token_spans(ids: Sequence[int], vocabulary: Vocabulary) -> tuple[list[Span], str]:
    """The text, which may have line breaks, and what is wrong with the ids, if anything.

    It goes on past ids that the vocabulary lacks.
    """
    if vocabulary.may_be_ctrl(max(ids, default=0)):
        vocabulary = load_vocabulary(vocabulary.path, "ctrl")
    spans, problem = [], ""
    for is_known, run in groupby(ids, vocabulary.has):
        part = list(run)
        if is_known:
            text = vocabulary.decode([part])[0]
            if vocabulary.kind == "CTRL":
                text = text.replace(" \n ", "\n").replace(" \n", "\n")
            spans.append((safe_lines(text), ""))
        else:
            spans.append((f" {' '.join(f'‹{token}›' for token in part)} ", "error"))
            problem = problem or safe(vocabulary.outside(part[0]))
    return spans, problem
