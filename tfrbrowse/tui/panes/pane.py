"""What the three panes share."""

from tfrbrowse.records.record import FeatureKey
from tfrbrowse.tui.lines import CursorLines
from tfrbrowse.tui.shell.host import Host


class Pane(CursorLines):
    HEADING_LINES = 1

    def __init__(self, host: Host, id: str) -> None:
        super().__init__(id)
        self.browser, self.state = host, host.state

    @property
    def key(self) -> FeatureKey | None:
        """The key under the cursor."""
        raise NotImplementedError

    def reveal(self, key: FeatureKey) -> None:
        raise NotImplementedError

    def moved(self) -> None:
        self.browser.sync()
