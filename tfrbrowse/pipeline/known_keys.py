"""Catches a misspelt key in an option, which would otherwise pass without a word."""

from tfrbrowse.content.options import ViewOptions
from tfrbrowse.errors import UsageError
from tfrbrowse.pipeline.stages import planning
from tfrbrowse.pipeline.stages.planning import EditedData
from tfrbrowse.records.keys import KeyFilter, advice_on_key
from tfrbrowse.records.record import Record


def require_keys(option: str, keys: KeyFilter, data: EditedData, is_vital: bool = True) -> None:
    """`option` starts the message.

    With no match at all, a vital option would empty every record, so all the data is searched.
    """
    dataset = data.dataset
    if not data.selection.changes_records and dataset.reach(0):
        first = Record(dataset.payload(0) or b"")
        if not keys.unmatched([*first.context, *first.sequence]):
            return
    from tfrbrowse.pipeline.stages.key_search import KnownKeys, UnknownKey

    def check(known: KnownKeys) -> None:
        missing = keys.unmatched(known.names) if known.schema.sampled else []
        for pattern in missing:
            if gone := next(filter(KeyFilter((pattern,)), known.gone), None):
                if not is_vital:
                    # Such an option also serves the edits that come before the key goes.
                    continue
                raise UsageError(
                    f"{option}There is no key '{gone}' by then: {known.gone[gone]}. "
                    "-k comes last, and can leave a key out of the output alone."
                )
            advice = advice_on_key(pattern, known.names)
            if not known.tolerates_unknown_key(is_vital and len(missing) == len(keys.patterns)):
                raise UnknownKey(f"{option}No key matches '{pattern}'. {advice}")
            known.notices.append(
                f"{option}No key in a sample of the records matches '{pattern}'. {advice}"
            )

    planning.after_edits(check, data)


def check_viewed_keys(view: ViewOptions, data: EditedData) -> None:
    for text in view.view_as:
        from tfrbrowse.description.language import parse_declaration

        pattern = parse_declaration(text).name
        try:
            require_keys("--as: ", KeyFilter((pattern,)), data, is_vital=False)
        except UsageError as unknown:
            data.notify(str(unknown))
