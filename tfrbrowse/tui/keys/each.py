"""Turns the table into a row for each step or object, as --each gives, and back."""

from dataclasses import replace

from tfrbrowse.description.model import Description
from tfrbrowse.display.drawing.visuals import step_groups
from tfrbrowse.errors import UsageError
from tfrbrowse.pipeline.selection import Selection
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.model.matches import unordered
from tfrbrowse.tui.model.ranges import RangeSet


def toggle(browser: Browser) -> None:
    state = browser.state
    group = None if state.edits.each else _group_to_split(state.description, browser.key)
    # The records stay, but a filter or a sort is about the keys as they were.
    matches = state.matches
    is_narrowed = group and matches and not unordered(matches.selection).is_as_stored
    if matches and is_narrowed and not matches.complete:
        raise UsageError("The filter is still running. Wait for it, or clear it with Esc.")
    number, records = state.number or 0, RangeSet()
    records.update(matches.numbers if matches and is_narrowed else ())
    state.unlink_selection()
    state.show(None)
    browser.edit(replace(state.edits, each=group))
    if matches and is_narrowed:
        browser.narrow(Selection(records=str(records) or "0:0"), f"of {matches.label}")
    state.go_to(number)


def _group_to_split(description: Description, key: FeatureKey | None) -> str:
    """That of the key under the cursor, or else the likeliest."""
    names = [description[key].group] if key else []
    names += [group.name for group in step_groups(description)]
    names += [boxes.group for boxes in description.boxes] + list(description.groups)
    if name := next(filter(None, names), None):
        return name
    raise UsageError("No keys run in parallel here. v puts a key in a group.")
