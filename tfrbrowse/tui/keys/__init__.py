"""What each key of the main screen does: a module for each heading of the help.

Dialogs and viewers are imported inside the functions that open them. Most of them need NumPy or
Arrow, which would double the time to the first paint.
"""

from tfrbrowse.tui.action import Keymap
from tfrbrowse.tui.keys import (
    arranging,
    correcting,
    exporting,
    finding,
    general,
    moving,
    reloading,
    seeing,
    selecting,
    workbench,
)

KEYMAP = Keymap(
    groups=[
        seeing.KEYS,
        finding.KEYS,
        selecting.KEYS,
        exporting.KEYS,
        correcting.KEYS,
        moving.KEYS,
        arranging.KEYS,
        workbench.KEYS,
        reloading.KEYS,
        general.KEYS,
    ],
    footers={
        "table": [
            correcting.list_corrections,
            seeing.view,
            seeing.gallery,
            seeing.each,
            seeing.tokens,
            exporting.edit,
            moving.open_line,
            finding.filter_records,
            correcting.change_value,
            exporting.export,
            finding.audit,
            seeing.align,
            finding.search,
            selecting.select,
            finding.statistics,
            finding.sort,
            moving.go_to,
        ],
        "record": [
            seeing.view,
            moving.open_line,
            correcting.change_value,
            correcting.correct_boxes,
            moving.page_or_fold,
            moving.next_record,
            exporting.copy_value,
            moving.find_key,
            exporting.export,
        ],
        "schema": [
            seeing.view_as,
            moving.open_line,
            finding.statistics,
            finding.frequencies,
            moving.find_key,
            arranging.hide_column,
            exporting.export,
        ],
    },
)
