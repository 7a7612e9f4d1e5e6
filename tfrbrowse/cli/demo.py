from dataclasses import dataclass

from tfrbrowse.display.report import Report
from tfrbrowse.operations.request import Request, Watcher
from tfrbrowse.options import flag, path


@dataclass(frozen=True, kw_only=True)
class Demo(Request[Report]):
    """Write sample files of every kind and open them."""

    dir: str | None = path("DIR", "Write the files here, and open nothing.")
    force: bool = flag("Replace files of the same names.", needs=("dir",))

    def perform(self, watcher: Watcher) -> Report:
        from tempfile import TemporaryDirectory

        from tfrbrowse.demo import write_demo

        if self.dir is not None:
            watcher.notify(f"Wrote {len(write_demo(self.dir, self.force))} files to {self.dir}")
            return Report()
        from tfrbrowse.tui.launch import launch, require_terminal

        require_terminal()
        with TemporaryDirectory(prefix="tfrbrowse-demo-") as temporary:
            launch(
                [
                    path
                    for path in write_demo(temporary)
                    if ".tfrecord" in path and "robot" not in path
                ]
            )
        return Report()
