"""The picture, text or plot of the record under the cursor, drawn once the cursor rests."""

from functools import partial
from typing import TYPE_CHECKING

from textual.timer import Timer

from tfrbrowse.display.drawing.drawing import Surface
from tfrbrowse.display.drawing.visuals import Rank
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.tui.content.canvas import Canvas
from tfrbrowse.tui.model.current import Current
from tfrbrowse.tui.shell.host import Host
from tfrbrowse.tui.timers import SureTimers

if TYPE_CHECKING:
    from tfrbrowse.tui.content.glance import Glance

#: Longer than the gap between the repeats of a held key.
_REST_SECONDS = 0.2


class Preview(Canvas, SureTimers):
    def __init__(self, host: Host) -> None:
        super().__init__(host.sync)
        self.id, self.border_title = "preview", "5 Preview"
        self.is_wanted = True
        #: Of the first record that had anything, so that the panes do not jump with the cursor.
        self.kind: str | None = None
        self._host, self._state = host, host.state
        self._rest: Timer | None = None
        self._place: tuple[object, ...] = ()
        self._has_looked = False

    def follow(self, key: FeatureKey | None) -> None:
        state, current = self._state, self._state.current
        if current and not self._has_looked:
            # At once, so that the first paint has the panes in their places.
            self._has_looked, self.kind = True, _leading_kind(current)
        place = (state.row_id, current and current.version, key, self.size, state.view)
        if place == self._place or not self.screen.is_active:
            return
        self._place = place
        if self._rest:
            self._rest.stop()
        if not state.is_reading:
            self._rest = self.set_timer(_REST_SECONDS, partial(self._draw, key))

    def on_unmount(self) -> None:
        self._host.tasks.drop(self)

    def _draw(self, key: FeatureKey | None) -> None:
        host, current = self._host, self._state.current
        if current is None:
            self.show([])
        elif not self.kind and (kind := _leading_kind(current)):
            self.kind = kind
            host.sync()
        elif self.display and self.size.area:
            work = partial(self._glance, current, key, self.surface)
            show = partial(self._show, self._place)
            host.tasks.start(work, show, failed=self.complain, slot=self)

    def _glance(self, current: Current, key: FeatureKey | None, surface: Surface) -> "Glance":
        from tfrbrowse.tui.content.glance import glance

        return glance(f"#{current.id}", current.visuals, key, self._state.description, surface)

    def _show(self, place: tuple[object, ...], made: "Glance") -> None:
        if place == self._place:
            self.show(*made)


def _leading_kind(current: Current) -> str | None:
    """What the room for the preview depends on: "picture", "text" or "plot"."""
    rank = current.visuals[0].rank if current.visuals else Rank.ON_REQUEST
    if rank == Rank.ON_REQUEST:
        return None
    return (
        "picture" if rank <= Rank.MASK else "text" if rank in (Rank.TEXT, Rank.TOKENS) else "plot"
    )
