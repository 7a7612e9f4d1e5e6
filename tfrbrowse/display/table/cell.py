"""One cell of the table, which says less than the tree does and says it sooner."""

from collections.abc import Mapping

from tfrbrowse.content.kinds.vocabulary import Vocabulary
from tfrbrowse.description.groups import Boxes
from tfrbrowse.description.model import Description
from tfrbrowse.display.boxes import boxes_text
from tfrbrowse.display.cells import cell_text
from tfrbrowse.display.prose import is_prose, joined, unpadded
from tfrbrowse.display.safe import safe
from tfrbrowse.records.record import Feature, FeatureKey, Record

#: None is the column of payloads that are no Example.
ColumnKey = FeatureKey | Boxes | None
WIDTH = 26
WIDEST = 100


def table_cell(
    record: Record,
    key: ColumnKey,
    description: Description,
    vocabularies: Mapping[str, Vocabulary],
    full: bool,
) -> str:
    """Text may run past `WIDTH`, for a table with room to spare. `full` keeps every digit.

    `vocabularies` are those that have been loaded, by their paths.
    """
    if isinstance(key, Boxes):
        return boxes_text(record, key, description)
    if key is None:
        return cell_text(record, None, WIDEST, description)
    feature = record.context.get(key.name) if key.section == "context" else None
    vocabulary = vocabularies.get(description.vocabulary_of(key) or "")
    text = None
    if feature and feature.dtype == "int64" and description[key].kind == "tokens" and vocabulary:
        ids = unpadded(feature.values[:WIDEST], vocabulary, description, record, key)
        text = _decoded(ids, len(feature.values), vocabulary)
    elif feature and not full and is_prose(feature, description.meaning(key)):
        text = _several_texts(feature)
    if text:
        return safe(text, WIDEST)
    is_one_string = feature and feature.dtype == "bytes" and len(feature.values) == 1
    width = WIDEST if full or is_one_string else WIDTH
    return cell_text(record, key, width, description, brief=not full)


def _decoded(ids: list[int], stored_count: int, vocabulary: Vocabulary) -> str | None:
    if not ids or not all(map(vocabulary.has, ids)):
        return None
    text = vocabulary.decode([ids])[0]
    return f"{text}…" if stored_count > len(ids) == WIDEST else text


def _several_texts(feature: Feature) -> str | None:
    """One sentence that repeats, or a list of words; None for anything else."""
    if len(feature.values) < 2:
        return None
    starts = [value[: 4 * WIDEST].decode(errors="replace") for value in feature.values[:WIDEST]]
    if len(set(starts)) == 1 and len(starts) == len(feature.values):
        return f"{len(starts):,} × {starts[0]}"
    return None if any(" " in start for start in starts) else joined(starts)
