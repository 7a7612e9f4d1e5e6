from tfrbrowse.tui.action import Action, lazy

ACTIONS = [
    Action(
        "x ctrl+s",
        "export",
        "Export or convert the selection, else the record",
        lazy("export.dialog:open_export"),
        "export",
    )
]
