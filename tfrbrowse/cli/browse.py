from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass

from tfrbrowse.display.report import Report
from tfrbrowse.operations.request import Paths, Reading, Watcher, set_option
from tfrbrowse.options import arguments, choice, path


@dataclass(frozen=True)
class Browse(Reading[Report]):
    """Open the browser. The word `browse` may be left out; with no path, a file picker opens."""

    #: The dialogs start from these.
    always_used = ("seed", "identity")

    paths: Paths = arguments("[PATH]...", required=False)
    _: KW_ONLY
    spec: str | None = path("FILE", "Open this parse spec in the workbench.")
    set: Collection[str] = set_option()
    graphics: str | None = choice(["kitty", "sixel"], "Draw pictures with this protocol.")

    def perform(self, watcher: Watcher) -> Report:
        from tfrbrowse.tui.launch import launch, require_terminal, take_terminal
        from tfrbrowse.tui.model.state import Settings

        paths = self.path_list
        if not paths:
            require_terminal()
            take_terminal()
            from tfrbrowse.tui.picker import Picker

            if (chosen := Picker().run()) is None:
                return Report()
            paths = (chosen,)
        settings = Settings(self.view, self.graphics, self.spec, tuple(self.set))
        launch(self.job(paths, watcher), settings)
        return Report()
