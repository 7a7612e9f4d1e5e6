import os
from dataclasses import dataclass

from tfrbrowse.display.report import Report
from tfrbrowse.operations.request import Request, Watcher
from tfrbrowse.options import flag, path


@dataclass(frozen=True, kw_only=True)
class Demo(Request[Report]):
    """Write sample files of every kind and list them."""

    dir: str | None = path("DIR", "Write the files here, and open nothing.")
    force: bool = flag("Replace files of the same names.", needs=("dir",))

    def perform(self, watcher: Watcher) -> Report:
        from tempfile import TemporaryDirectory

        from tfrbrowse.demo import TOUR, write_demo

        if self.dir is not None:
            watcher.notify(f"Wrote {len(write_demo(self.dir, self.force))} files to {self.dir}")
            return Report()
        from tfrbrowse.dataset.dataset import Dataset
        from tfrbrowse.formats.options import ReadOptions
        from tfrbrowse.pipeline.job import Job
        from tfrbrowse.tui.launch import launch_from_list, require_terminal
        from tfrbrowse.tui.model.datasets import Choice
        from tfrbrowse.tui.model.state import Settings

        def job_of(choice: Choice) -> Job:
            return Job(Dataset(choice.paths, ReadOptions(split=choice.split)))

        require_terminal()
        with TemporaryDirectory(prefix="tfrbrowse-demo-") as folder:
            write_demo(folder)
            choices = [
                Choice(name, (os.path.join(folder, name),), split, note)
                for name, split, note in TOUR
            ]
            launch_from_list("tfrbrowse demo", choices, job_of, Settings())
        return Report()
