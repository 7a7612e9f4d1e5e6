"""The stage: an episode, a picture, a sound or a plot on the whole screen. What has steps plays."""

from dataclasses import replace
from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.timer import Timer

from tfrbrowse.description.groups import Group
from tfrbrowse.display.drawing.drawing import Drawing, Framing
from tfrbrowse.display.drawing.visuals import Visual
from tfrbrowse.errors import TfrbrowseError, UsageError
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.chooser import Chooser
from tfrbrowse.tui.content import graphics
from tfrbrowse.tui.content.canvas import PacedCanvas, in_the_middle
from tfrbrowse.tui.content.controls import Controls
from tfrbrowse.tui.content.gallery import Gallery
from tfrbrowse.tui.content.scenes import Scene, Scenes, Shot
from tfrbrowse.tui.content.viewer import Viewer
from tfrbrowse.tui.dialog import FullScreen
from tfrbrowse.tui.model.playback import Playback

#: Drawing the next record waits this long, so as not to slow the painting of this one.
_DRAW_AHEAD_SECONDS = 0.1
#: Faster playback drops steps. No terminal shows more frames than this.
_MOST_FRAMES_A_SECOND = 30
_CHANNELS = ("red", "green", "blue")


class StageScreen(FullScreen[None]):
    """It follows the browser's cursor from record to record, and moves it."""

    BINDINGS = [
        Binding("space", "play", "Play or pause; with one frame, the next record"),
        Binding("l,right", "step(1)", "Next step, frame or box; in a plot, scroll"),
        Binding("h,left", "step(-1)", "The one before"),
        Binding("L,pagedown", "step(10)", "Ten ahead"),
        Binding("H,pageup", "step(-10)", "Ten back"),
        Binding("home", "digit(0)", "First step"),
        Binding("end,dollar_sign", "digit(10)", "Last step"),
        *(Binding(str(digit), f"digit({digit})") for digit in range(10)),
        Binding("colon", "ask_step", "Go to a step; 1 to 9 go to that tenth"),
        Binding("plus,equals_sign", "more(1)", "Play faster; in a plot, zoom in"),
        Binding("minus", "more(-1)", "Play slower; in a plot, zoom out"),
        Binding("less_than_sign", "mark_first", "Mark the first step to keep"),
        Binding("greater_than_sign", "mark_last", "Mark the last step to keep"),
        Binding("enter", "enter", "Trim to the marks; without marks, show the value"),
        Binding("j,down,right_square_bracket,n", "record(1)", "Next record"),
        Binding("k,up,left_square_bracket,p", "record(-1)", "Previous record"),
        Binding("tab", "visual(1)", "Next camera, picture or plot", priority=True),
        Binding("shift+tab", "visual(-1)", "The one before", priority=True),
        Binding("b", "boxes", "Hide or show the boxes"),
        Binding("m", "masks", "Show or hide the mask"),
        Binding("c", "contrast", "Next contrast stretch of bands; 1, 2 and 3 choose the bands"),
        Binding("g", "gallery", "Gallery"),
        Binding("i", "close"),
    ]
    DEFAULT_CSS = """
    StageScreen {
        #stage { height: 1fr; align: center middle; }
        #graphic { width: auto; height: auto; display: none; }
    }
    """

    def __init__(self, browser: Browser, visual: Visual, item: int | None = None) -> None:
        """`item` is the step, frame or box to open at."""
        super().__init__("")
        self._state, self._visual = browser.state, visual
        self._scenes = Scenes(browser.state, visual)
        self.playback = Playback()
        self._framing = Framing()
        if item is not None and visual.has_steps:
            self.playback.go_to(item)
        else:
            self._framing = Framing(box=item)
        self._shot: Shot | None = None
        self._scene: Scene | None = None
        self._direction = 1
        self._ticker: Timer | None = None
        self._canvas = PacedCanvas(self.redraw, self._tick)
        self._controls = Controls(browser.state, self.playback, self._go_to)
        self._room = Container(id="stage")

    @property
    def drawing(self) -> Drawing:
        return self._scene.drawing if self._scene else Drawing()

    @property
    def _kind(self) -> str | None:
        return self._scene.visual.kind if self._scene and self._scene.visual else None

    @property
    def _group(self) -> Group | None:
        """That of the steps in view."""
        visual = self._scene and self._scene.visual
        key = visual and visual.has_steps and visual.nodes[0].key
        return self._state.description.group_of(key) if key else None

    def body(self) -> ComposeResult:
        with self._room:
            yield self._canvas
            if self._state.graphics:
                yield graphics.image_widget(self._state.graphics)
        yield self._controls

    def on_resize(self) -> None:
        # Behind a graphics protocol's picture, the canvas is hidden and hears of no resize.
        self.call_after_refresh(self.redraw)

    def on_screen_suspend(self) -> None:
        self.playback.pause()

    def on_unmount(self) -> None:
        self._state.item = None

    def on_mouse_scroll_down(self) -> None:
        self.action_record(1)

    def on_mouse_scroll_up(self) -> None:
        self.action_record(-1)

    # Playing

    def action_play(self) -> None:
        if self._scene and self.drawing.step_count == 1:
            self.action_record(1)
            return
        if self.playback.is_playing:
            self.playback.pause()
        else:
            self.playback.play()
        self._restart_ticker()

    def action_step(self, steps: int) -> None:
        framing, boxes = self._framing, self.drawing.box_count
        if self._kind in ("plot", "sound"):
            self._reframe(replace(framing, scroll=max(0, framing.scroll + steps)))
        elif self._scene and self.drawing.step_count == 1:
            # Before the first box and after the last, none stands out.
            box = ((boxes if framing.box is None else framing.box) + steps) % (boxes + 1)
            self._reframe(replace(framing, box=None if box == boxes else box, boxes=True))
        else:
            self.playback.pause()
            self._go_to(self.playback.step + steps)

    def action_digit(self, digit: int) -> None:
        if not self.drawing.bands:
            self._go_to(round(self.playback.last_step * digit / 10))
        elif 1 <= digit <= len(_CHANNELS):
            chooser = Chooser[str](
                f"The band to show as {_CHANNELS[digit - 1]}", self.drawing.bands
            )
            self.app.push_screen(chooser, partial(self._show_band, digit - 1))

    def action_ask_step(self) -> None:
        if self.drawing.step_count > 1:
            chooser = Chooser[int]("Go to a step", range(self.drawing.step_count))
            self.app.push_screen(chooser, self._go_to)

    def action_more(self, notches: int) -> None:
        if self._kind in ("plot", "sound"):
            zoom, scroll = self._framing.zoom, self._framing.scroll
            scroll = scroll * 2 if notches > 0 else scroll // 2
            self._reframe(replace(self._framing, zoom=max(0, zoom + notches), scroll=scroll))
        else:
            self.playback.change_speed(notches)
            self._restart_ticker()

    def _go_to(self, step: int | None) -> None:
        if step is not None:
            self.playback.go_to(step)
            self.redraw()

    def _restart_ticker(self) -> None:
        if self._ticker:
            self._ticker.stop()
        if self.playback.is_playing:
            seconds = 1 / min(self.playback.rate, _MOST_FRAMES_A_SECOND)
            self._ticker = self.set_interval(seconds, self._tick)
        self.redraw()

    def _tick(self) -> None:
        """A new frame is drawn only when the terminal has the last one."""
        is_waiting = self._canvas.is_behind or not (self._scene and self._scene.shot == self._shot)
        if self.playback.is_playing and not is_waiting:
            self.playback.advance()
            self.redraw()
        elif self._ticker and not self.playback.is_playing:
            self._ticker.stop()

    # Trimming

    def action_mark_first(self) -> None:
        self.playback.mark_first()
        self.redraw()

    def action_mark_last(self) -> None:
        self.playback.mark_last()
        self.redraw()

    def action_enter(self) -> None:
        visual = self._scene and self._scene.visual
        if self.playback.is_marked:
            self.playback.pause()
            self._trim(self.playback.kept)
        elif visual:
            node = visual.nodes[0]
            node = replace(node, key=None, group=self._group) if visual.kind == "episode" else node
            self.app.push_screen(Viewer(self.browser, node, self.playback.step), self._go_to)

    def _trim(self, kept: range) -> None:
        if self._group is None:
            raise UsageError(
                "These frames are in no group, so they cannot be trimmed. v names one."
            )
        from tfrbrowse.tui.corrections.items import trim  # It needs Arrow.

        trim(self.browser, self._group.name, kept[0], kept[-1])
        self.playback.load_another(0)
        self.browser.sync()
        self.redraw()

    # Choosing what to see

    def action_record(self, rows: int) -> None:
        self._direction = rows
        self._state.move_by(rows)
        self.redraw()

    def action_visual(self, places: int) -> None:
        if self._scene and self._scene.visual:
            visuals = self._scene.visuals
            now = self._visual if self._visual in visuals else self._scene.visual
            self._visual = visuals[(visuals.index(now) + places) % len(visuals)]
            self._reframe(replace(self._framing, zoom=0, scroll=0))

    def action_boxes(self) -> None:
        self._reframe(replace(self._framing, boxes=not self._framing.boxes))

    def action_masks(self) -> None:
        self._reframe(replace(self._framing, masks=not self._framing.masks))

    def action_contrast(self) -> None:
        self._reframe(replace(self._framing, contrast=self._framing.contrast + 1))

    def action_gallery(self) -> None:
        visuals = [self._visual, *(self._scene.visuals if self._scene else ())]
        if visual := next((visual for visual in visuals if visual.has_thumbnail), None):
            self.app.push_screen(Gallery(self.browser, visual, self._framing))

    def _show_band(self, channel: int, band: str | None) -> None:
        if band:
            bands = list(self.drawing.framing.bands)
            bands[channel] = band
            self._reframe(replace(self._framing, bands=tuple(bands)))

    def _reframe(self, framing: Framing) -> None:
        self._framing = framing
        self.redraw()

    # Drawing

    def redraw(self) -> None:
        state, size = self._state, self._room.size
        if state.row_id is None or not (size.area and self.is_current):
            return
        if self._shot and self._shot.row_id != state.row_id:
            self.playback.load_another(self._step_in_another_record())
            self._framing = replace(self._framing, box=None)
        self._controls.redraw()
        self.show_hints(self._hints())
        state.item = self.playback.step if self.drawing.step_count > 1 else self._framing.box

        surface = replace(self._canvas.surface, width=size.width, height=size.height)
        if state.graphics:
            surface = replace(surface, cell_pixels=graphics.cell_pixels())
        framing = replace(self._framing, step=self.playback.step)
        shot = Shot(state.row_id, state.loader.version, self._visual, surface, framing)
        if shot != self._shot:
            self._shot = shot
            work = partial(self._scenes.scene, shot)
            self.browser.tasks.start(work, self._show, failed=self._failed, slot=self)

    def _step_in_another_record(self) -> int:
        """An episode is watched from its start, while a plane is compared with the same plane."""
        return 0 if self._group or self.playback.is_playing else self.playback.step

    def _show(self, scene: Scene) -> None:
        drawing, is_latest = scene.drawing, scene.shot == self._shot
        self._scene = self._controls.scene = scene
        self._controls.noun = "step" if self._group else "frame"
        if is_latest:
            self._framing = replace(drawing.framing, step=0, bands=self._framing.bands)
            self._follow_length(drawing)
        # A new title repaints the whole frame, so the record's number goes in the caption.
        self.retitle(scene.visual.name if scene.visual else "")
        if self._state.graphics:
            graphic = self.query_one("#graphic")
            graphic.image = drawing.image  # type: ignore[attr-defined]
            graphic.display, self._canvas.display = bool(drawing.image), not drawing.image
        if drawing.lines or drawing.image:
            self._canvas.show(in_the_middle(drawing.lines, scene.shot.surface))
        else:
            self._canvas.complain("; ".join(drawing.problems))
        self.redraw()
        if is_latest and drawing.step_count == 1:
            self.set_timer(_DRAW_AHEAD_SECONDS, partial(self._draw_ahead, scene.shot))

    def _follow_length(self, drawing: Drawing) -> None:
        """A plot has no steps, and leaves the step as it is for the next camera."""
        if drawing.step_count > 1:
            self.playback.count = drawing.step_count
            self.playback.step = drawing.framing.step
        else:
            self.playback.pause()

    def _failed(self, error: TfrbrowseError) -> None:
        self.playback.pause()
        self._canvas.complain(error)

    def _draw_ahead(self, shown: Shot) -> None:
        row = self._state.row + self._direction
        current = self._state.current
        is_wanted = shown == self._shot and not (current and current.is_huge)
        if is_wanted and self.is_active and 0 <= row < self._state.row_count:
            shot = shown._replace(row_id=self._state.id_at(row))
            work = partial(self._scenes.scene, shot)
            self.browser.tasks.start(work, failed=lambda error: None, slot=self)

    def _hints(self) -> list[tuple[str, str]]:
        """The most useful first, since a narrow screen has no room for the last."""
        drawing, playback, scene = self.drawing, self.playback, self._scene
        has_steps, is_plot = drawing.step_count > 1, self._kind in ("plot", "sound")
        applying = {
            ("Enter", "trim"): has_steps and playback.is_marked,
            ("Space", "play"): has_steps and not playback.is_playing,
            ("Space", "pause"): playback.is_playing,
            ("h l", self._controls.noun): has_steps,
            ("j k", "record"): True,
            ("1 2 3", "bands"): drawing.bands,
            ("c", "contrast"): drawing.bands,
            ("+ -", "zoom"): is_plot,
            ("h l", "scroll"): is_plot and drawing.framing.zoom,
            ("h l", "box"): drawing.box_count and not has_steps,
            ("< >", "trim"): has_steps and self._group,
            ("+ -", "speed"): has_steps,
            ("m", "mask"): drawing.has_masks,
            ("Tab", "next view"): scene and len(scene.visuals) > 1,
            ("b", "boxes"): drawing.box_count,
            ("0-9", "jump"): has_steps,
            ("g", "gallery"): scene and any(visual.has_thumbnail for visual in scene.visuals),
        }
        return [hint for hint, applies in applying.items() if applies]
