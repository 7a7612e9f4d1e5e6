"""The picture, text or plot of the record under the cursor, drawn once the cursor rests."""

from functools import partial

from tfrbrowse.display.drawing.drawing import Line, Surface
from tfrbrowse.display.drawing.visuals import Rank
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.tui.content.canvas import Canvas
from tfrbrowse.tui.model.current import Current
from tfrbrowse.tui.shell.host import Host

#: Longer than the gap between the repeats of a held key.
_REST_SECONDS = 0.2


class PreviewPane(Canvas):
    def __init__(self, host: Host) -> None:
        super().__init__("preview")
        self.border_title = "5 Preview"
        self.is_wanted = True
        #: Of the first record that had anything, so that the panes do not jump with the cursor.
        self.kind: str | None = None
        self._state = host.state
        #: Everything that the last drawing depended on.
        self._drawn_for: tuple[object, ...] = ()

    def follow(self, key: FeatureKey | None) -> None:
        state, current = self._state, self._state.current
        if current and not self.kind:
            self.kind = _leading_kind(current)
        wanted = state.row_id, current and current.version, key, state.view, self.display
        if wanted == self._drawn_for or not self.screen.is_active:
            return
        self._drawn_for = wanted
        if current and self.display:
            self.paint(partial(self._glance, current, key), _REST_SECONDS)
        elif state.is_reading:
            self.stop_painting()
        else:
            self.paint(lambda surface: [])

    def _glance(self, current: Current, key: FeatureKey | None, surface: Surface) -> list[Line]:
        from tfrbrowse.tui.content.glance import glance

        name, visuals = f"#{current.id}", current.visuals
        if current.is_huge and visuals and not visuals[0].has_steps:
            # Drawing one huge value takes several copies of it, so that waits to be asked for.
            return [[(f" {name} is large. i draws it, and Enter opens it.", "")]]
        return glance(name, visuals, key, self._state.description, surface)


def _leading_kind(current: Current) -> str | None:
    """What the room for the preview depends on: "picture", "text" or "plot"."""
    rank = current.visuals[0].rank if current.visuals else Rank.ON_REQUEST
    if rank == Rank.ON_REQUEST:
        return None
    if rank <= Rank.MASK:
        return "picture"
    return "text" if rank in (Rank.TEXT, Rank.TOKENS) else "plot"
