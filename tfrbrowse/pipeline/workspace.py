"""What the passes of one job share."""

import os
from collections import defaultdict
from collections.abc import Hashable

from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.pipeline.planning import Planner
from tfrbrowse.pipeline.sources import Source
from tfrbrowse.pipeline.spilling.spill import SpillArea
from tfrbrowse.pipeline.stages.stage import Step
from tfrbrowse.storage.spool import local_folder


class Workspace:
    def __init__(self) -> None:
        #: Where the output is written, and how large it will be if that is known.
        self.output_folder: str | None = None
        self.output_bytes = 0
        #: The data of --not-in and --against, by its paths. A pipe could not be opened twice.
        self.other_datasets: dict[tuple[str, ...], Dataset] = {}
        #: The first of each set of equal planners, and its steps once it has planned them.
        self.planners: dict[Planner, Planner] = {}
        self.steps: dict[Planner, list[Step]] = {}
        #: For each selection, what its whole stages gave.
        self.done: defaultdict[Hashable, dict[tuple[str, ...], Source]] = defaultdict(dict)
        self._areas: dict[str, SpillArea] = {}

    def spill_area(self, temp_dir: str | None) -> SpillArea:
        home = os.path.expanduser(temp_dir or "") or self.output_folder or local_folder(None)
        if home not in self._areas:
            reserved_bytes = self.output_bytes if home == self.output_folder else 0
            self._areas[home] = SpillArea(home, reserved_bytes)
        return self._areas[home]

    def clear(self) -> None:
        """Removes the spill files. Otherwise they go when the job is forgotten."""
        self.done.clear()
        while self._areas:
            _, area = self._areas.popitem()
            area.clear()
