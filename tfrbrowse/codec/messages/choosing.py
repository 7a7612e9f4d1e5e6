"""Tells from the first payloads of a dataset whether they are other messages, and which."""

from collections import Counter
from collections.abc import Iterator, Sequence

from tfrbrowse.codec.messages.layout import INNER_CONTEXT, INNER_ITEMS, Layout
from tfrbrowse.codec.survey import survey_of
from tfrbrowse.content.options import ViewOptions
from tfrbrowse.errors import DataError

#: So many payloads are enough to tell Examples, and so many to learn the fields of other messages.
_FIRST_LOOK, _SAMPLE = 16, 256
_SAMPLE_BYTES = 8 << 20


def layout_of(runs: Iterator[Sequence[bytes]], view: ViewOptions) -> Layout | None:
    """None for Examples, for which only the first of the `runs` of payloads is read."""
    first = next(runs, None)
    if first is None:
        return None
    schema = survey_of(first[:_FIRST_LOOK]).schema()
    has_inner_examples = schema.context.keys() == {INNER_CONTEXT, INNER_ITEMS}
    if schema.kind != "other" and not has_inner_examples and not view.message:
        return None
    sample = list(first[:_SAMPLE])
    while len(sample) < _SAMPLE and sum(map(len, sample)) < _SAMPLE_BYTES:
        if (run := next(runs, None)) is None:
            break
        sample += run[: _SAMPLE - len(sample)]
    return _layout_of_sample(sample, view, has_inner_examples)


def _layout_of_sample(
    sample: list[bytes], view: ViewOptions, has_inner_examples: bool
) -> Layout | None:
    from tfrbrowse.codec.messages.fields import MessageFields, NamedType
    from tfrbrowse.codec.messages.guessing import guess_type
    from tfrbrowse.codec.messages.ranking import RankingLists
    from tfrbrowse.content.detection import recognised
    from tfrbrowse.content.kinds.protos import EXAMPLE_LIST
    from tfrbrowse.description.declaring import declare

    if view.message:
        named = NamedType(view.message, declare(view).descriptor_set)
    elif has_inner_examples:
        return RankingLists(is_in_example=True)
    else:
        meanings = (recognised(payload) for payload in sample[:_FIRST_LOOK])
        votes = Counter(meaning and (meaning.kind, meaning.format) for meaning in meanings)
        kind, name = votes.most_common(1)[0][0] or (None, None)
        if kind is None or (kind == "text" and _start_like_messages(sample)):
            guessed = guess_type(sample)
            return MessageFields.learnt_from(guessed, sample) if guessed else None
        if kind != "message" or not name:
            # A picture, a tensor or a text is one value, and has no fields.
            return None
        named = NamedType(name)
    if named.name == EXAMPLE_LIST:
        return RankingLists()
    layout = MessageFields.learnt_from(named, sample)
    if layout is None:
        raise DataError(f"The payloads are no {named.name}. Check --message.")
    return layout


def _start_like_messages(sample: list[bytes]) -> bool:
    """A message of one string looks like a text that starts with a line break."""
    return all(payload.startswith(b"\n") for payload in sample)
