import os
from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass, replace

from tfrbrowse.display.report import Report
from tfrbrowse.operations.request import Paths, Reading, Watcher, set_option
from tfrbrowse.options import arguments, choice, path
from tfrbrowse.pipeline.job import Job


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
        from tfrbrowse.tui.launch import launch, launch_from_list, pick_file
        from tfrbrowse.tui.model.datasets import Choice, choices_in
        from tfrbrowse.tui.model.state import Settings

        paths = self.path_list or tuple(filter(None, [pick_file()]))
        if not paths:
            return Report()
        settings = Settings(self.view, self.graphics, self.spec, tuple(self.set))
        # What is said of reading a folder as one does not apply if it is shown as a list.
        notices: list[str] = []
        job = self.job(paths, watcher._replace(notify=notices.append))
        counts_records = self.selection.records or self.selection.exclude or self.selection.patch

        def job_of(choice: Choice) -> Job:
            return self.job(choice.paths, watcher, replace(self.read, split=choice.split))

        if not counts_records and (choices := choices_in(job.dataset)):
            launch_from_list(
                os.getcwd() if paths[0] == "." else paths[0], choices, job_of, settings
            )
            return Report()
        for notice in notices:
            watcher.notify(notice)
        job.dataset.notify = watcher.notify
        launch(replace(job, notify=watcher.notify), settings)
        return Report()
