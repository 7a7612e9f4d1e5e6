"""The two lines under the stage: the timeline, and what is known of the record in view."""

from collections.abc import Callable

from rich.cells import cell_len
from textual import events

from tfrbrowse.display.safe import safe
from tfrbrowse.display.spans import Span, clipped, runs
from tfrbrowse.tui.content.scenes import Scene
from tfrbrowse.tui.lines import Lines
from tfrbrowse.tui.model.playback import Playback
from tfrbrowse.tui.model.state import State


class Controls(Lines):
    DEFAULT_CSS = "Controls { height: 2; }"

    def __init__(self, state: State, playback: Playback, go_to: Callable[[int], None]) -> None:
        """`go_to` is given the step that was clicked."""
        super().__init__()
        self._state, self._playback, self._go_to = state, playback, go_to
        self.scene: Scene | None = None
        #: What one position of the timeline is called.
        self.noun = "step"
        self._track = range(0)

    def draw(self, width: int, height: int) -> list[list[Span]]:
        if self.scene is None:
            return []
        row_id, drawing = self.scene.shot.row_id, self.scene.drawing
        heading = [("● ", "mark")] if row_id.number in self._state.selected else []
        heading.append((f"#{row_id}", "strong"))
        caption = [(f"  {drawing.caption}".rstrip(), "dim")]
        notes = [(f"  ! {problem}", "error") for problem in drawing.problems]
        if not (drawing.lines or drawing.image):
            notes = []  # They stand in place of the picture.
        for name, text in self.scene.labels.items():
            notes += (f"  {safe(name, 40)} ", "key"), (text, "")
        if drawing.step_count > 1:
            return [self._timeline(width), _centred(heading + notes + caption, width)]
        self._track = range(0)
        return [_centred(heading + caption, width), _centred(notes, width)]

    def _timeline(self, width: int) -> list[Span]:
        playback = self._playback
        count = f"{playback.last_step + 1:,}"
        place = f"{self.noun} {playback.step:,} of {count}"
        widest = len(f"{self.noun} {count} of {count}")
        left = f"{'▶' if playback.is_playing else '‖'} {place:{widest}} "
        right = f" {playback.rate:>3}/s"
        if playback.is_marked:
            right += f"  keep {playback.kept[0]:,}–{playback.kept[-1]:,}"
        self._track = range(len(left), max(len(left) + 2, width - len(right)))
        cells = [self._track_cell(column) for column in range(len(self._track))]
        track = runs(cells)
        return [(left, "strong"), *track, (right, "mark" if playback.is_marked else "dim")]

    def _track_cell(self, column: int) -> Span:
        playback = self._playback
        scale = (len(self._track) - 1) / max(1, playback.last_step)
        cursor = round(playback.step * scale)
        if column == cursor:
            return "●", "mark"
        if not round(playback.kept.start * scale) <= column <= round(playback.kept[-1] * scale):
            return "╌", "error"
        return ("━", "key") if column < cursor else ("─", "dim")

    def on_click(self, event: events.Click) -> None:
        if event.y == 0 and event.x in self._track:
            share = self._track.index(event.x) / (len(self._track) - 1)
            self._go_to(round(share * self._playback.last_step))


def _centred(spans: list[Span], width: int) -> list[Span]:
    spare = max(0, width - sum(cell_len(text) for text, _ in spans))
    return clipped([(" " * (spare // 2), ""), *spans], width)
