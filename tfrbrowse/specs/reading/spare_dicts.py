"""Dicts of features that no parser is seen to be given."""

from collections.abc import Iterator
from typing import Any

from tfrbrowse.codec.spec import STEPS, FeatureSpec
from tfrbrowse.specs.reading.following.interpreter import Use
from tfrbrowse.specs.reading.values import Parse, Table, holds_features, options_of

_MOST = 100


def spare_uses(every: list[Table], uses: list[Use]) -> list[Use]:
    """An imported file's dicts count only if the script has nothing else."""
    tables = [table for table in every if holds_features(table)]
    own = [table for table in tables if not table.is_imported]
    tables = (own if own or uses else tables)[-_MOST:]
    used = [table for use in uses for table in use.tables]
    return list(
        _guessed_uses([table for table in tables if not _is_part(table, used, tables)], every)
    )


def _is_part(table: Table, used: list[Table], tables: list[Table]) -> bool:
    """Whether its features went into a larger dict, or into one that a parser was given."""
    larger = [other for other in tables if len(other) > len(table)]
    return any(
        all(any(form is value for form in _forms(other.get(key))) for key, value in table.items())
        for other in used + larger
    )


def _forms(value: Any) -> list[Any]:
    return [value, *options_of(value)]


def _guessed_uses(tables: list[Table], every: list[Table]) -> Iterator[Use]:
    """For dicts that no parser is given, their names say which are context and sequence."""

    def is_context(table: Table) -> bool:
        return "context" in table.name.lower() or "ctx" in table.name.lower()

    def is_lists(table: Table) -> bool:
        kinds = {value.kind for value in table.values() if isinstance(value, FeatureSpec)}
        says_so = any(word in table.name.lower() for word in ("seq", "feature_list"))
        has_partner = any(is_context(other) and other.owners == table.owners for other in every)
        if is_context(table) or not says_so:
            return has_partner and not is_context(table) and kinds == {STEPS}
        return has_partner or STEPS in kinds or table.name.lower().startswith("sequence_")

    contexts = [table for table in tables if is_context(table)]
    paired = set()
    for lists in filter(is_lists, tables):
        near = [table for table in contexts if table.owners == lists.owners]
        plain = [table for table in tables if table.owners == lists.owners and not is_lists(table)]
        context = min(near or plain, key=lambda table: abs(table.line - lists.line), default=None)
        paired |= {id(lists), id(context)}
        yield Use(Parse(context, lists, True), lists.line, lists.owners)
    for table in tables:
        if id(table) not in paired:
            yield Use(
                Parse(table, None, table.name == "context_features"), table.line, table.owners
            )
