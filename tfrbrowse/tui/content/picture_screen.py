"""The picture or plot of a value, which follows the cursor from record to record."""

from dataclasses import replace
from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.content import Content
from textual.widgets import Static

from tfrbrowse.display.drawing.visuals import visual_nodes, visual_of
from tfrbrowse.display.safe import safe
from tfrbrowse.display.trees.node import Node
from tfrbrowse.display.trees.nodes import key_node
from tfrbrowse.errors import UsageError
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.content import graphics
from tfrbrowse.tui.content.canvas import Canvas
from tfrbrowse.tui.content.drawing import Drawing, Framing
from tfrbrowse.tui.content.gallery import Gallery
from tfrbrowse.tui.content.opaque import OpaqueDialog
from tfrbrowse.tui.content.viewed_value import Request, Scene, Subject
from tfrbrowse.tui.content.viewer import Viewer

#: Drawing ahead waits this long, or it would compete with the painting of the picture in view.
_PAINT_SECONDS = 0.1


def show_visual(browser: Browser, node: Node | None = None) -> None:
    """Of the value under the cursor, or if that has none, the record's first."""
    current = browser.state.current
    node = node or browser.node
    frame = 0
    if node and node.record and node.key:
        whole = key_node(node.record, node.key, browser.state.description)
        if whole and (visual_of(whole) == "picture" or not visual_of(node)):
            node, frame = whole, node.position if visual_of(whole) == "picture" else 0
    if current and not (node and visual_of(node)):
        node = next(iter(visual_nodes(current.nodes)), None)
    if current is None or node is None:
        raise UsageError("This record has no image and no list to plot. v says what a key holds.")
    browser.push_screen(Look(browser, Subject(browser.state, node, current.entry.number), frame))


def show_value(browser: Browser, node: Node) -> None:
    """An encoded picture is drawn, and any other value is shown in full."""
    if node.meaning and node.meaning.kind == "image" and node.meaning.shape:
        show_visual(browser, node)
    else:
        browser.push_screen(Viewer(browser, node, partial(show_visual, browser)))


def show_gallery(browser: Browser) -> None:
    current = browser.state.current
    nodes = [browser.node, *visual_nodes(current.nodes)] if current else []
    key = next((n.key for n in nodes if n and n.key and visual_of(n) == "picture"), None)
    if key is None:
        raise UsageError("This record has no image. v says what a key holds.")

    def opened(chosen: bool | None) -> None:
        if chosen:
            browser.push_screen(Look(browser, Subject(browser.state, Node("", key=key))))

    browser.push_screen(Gallery(browser, key), opened)


class Look(OpaqueDialog[None]):
    BINDINGS = [
        Binding("j,down,right_square_bracket,space,n", "step(1)"),
        Binding("k,up,left_square_bracket,p", "step(-1)"),
        Binding("l,right", "frame(1)"),
        Binding("h,left", "frame(-1)"),
        Binding("plus,equals_sign", "zoom(1)"),
        Binding("minus", "zoom(-1)"),
        Binding("b", "switch('boxes')"),
        Binding("m", "switch('masks')"),
        Binding("tab", "other(1)", priority=True),
        Binding("shift+tab", "other(-1)", priority=True),
        Binding("g", "gallery"),
        Binding("enter", "value"),
        Binding("i", "close"),
    ]
    DEFAULT_CSS = """
    Look {
        #stage { height: 1fr; align: center middle; }
        #graphic { width: auto; height: auto; display: none; }
        #caption { height: 1; text-align: center; text-wrap: nowrap; text-overflow: ellipsis; }
    }
    """

    def __init__(self, browser: Browser, subject: Subject, frame: int = 0) -> None:
        super().__init__("")
        self._state = browser.state
        self._subject = subject
        self._wanted: Request | None = None
        self._direction = 1
        self._shown: Node | None = None
        self._framing = Framing(frame)
        self.drawing = Drawing()
        self._canvas, self._caption = Canvas(self._redraw), Static(id="caption")
        self._stage = Container(id="stage")
        self._hints: list[tuple[str, str]] = []
        self._title = ""

    def body(self) -> ComposeResult:
        with self._stage:
            yield self._canvas
            if self._state.graphics:
                yield graphics.image_widget(self._state.graphics)
        yield self._caption

    def on_resize(self) -> None:
        self.call_after_refresh(self._redraw)

    def on_screen_resume(self) -> None:
        self._redraw()

    def on_mouse_scroll_down(self) -> None:
        self.action_step(1)

    def on_mouse_scroll_up(self) -> None:
        self.action_step(-1)

    def action_step(self, records: int) -> None:
        self._direction = records
        self._state.move_to(self._state.row + records)
        self._redraw()

    def action_frame(self, step: int) -> None:
        self._reframe(frame=max(0, min(self._framing.frame + step, self.drawing.frames - 1)))

    def action_zoom(self, step: int) -> None:
        if self._shown and visual_of(self._shown) == "plot":
            frame = self.drawing.frame * 2 if step > 0 else self.drawing.frame // 2
            self._reframe(zoom=max(0, self.drawing.zoom + step), frame=frame)

    def action_switch(self, layer: str) -> None:
        self._reframe(**{layer: not getattr(self._framing, layer)})

    def action_other(self, step: int) -> None:
        current = self._state.current
        if current and (nodes := visual_nodes(current.nodes)):
            shown = self._shown and (self._shown.key, self._shown.value)
            same = [i for i, n in enumerate(nodes) if shown and _is_same(n, *shown)]
            node = nodes[(same[0] + step) % len(nodes) if same else 0]
            self._subject = Subject(self._state, node, current.entry.number)
            self._reframe(frame=0, zoom=0)

    def action_gallery(self) -> None:
        if self._shown and self._shown.key and visual_of(self._shown) == "picture":
            self.app.push_screen(Gallery(self.browser, self._shown.key))

    def action_value(self) -> None:
        if self._shown:
            self.app.push_screen(
                Viewer(self.browser, self._shown, partial(show_visual, self.browser))
            )

    def _reframe(self, **changes: object) -> None:
        self._framing = replace(self._framing, **changes)  # type: ignore[arg-type]
        self._redraw()

    def _redraw(self) -> None:
        number, size = self._state.number, self._stage.size
        if number is not None and size.area and self is self.app.screen:
            self._wanted = Request(number, (size.width, size.height), self._framing)
            work = partial(self._subject.scene, self._wanted)
            self.browser.tasks.start(work, self._show, failed=self._canvas.complain, slot=self)

    def _draw_ahead(self, shown: Request) -> None:
        row = self._state.row + self._direction
        if shown == self._wanted and 0 <= row < self._state.row_count and self.is_attached:
            request = shown._replace(number=self._state.number_at(row))
            work = partial(self._subject.prepare, request, self.app.console)
            self.browser.tasks.start(work, slot=self)

    def _show(self, scene: Scene) -> None:
        request, self._shown, drawing, labels = scene
        self.drawing = drawing
        self.set_timer(_PAINT_SECONDS, partial(self._draw_ahead, request))
        # A new title repaints the whole frame, so the record's number goes in the caption.
        if self._shown and self._shown.label != self._title:
            self._title = self._shown.label
            self.retitle(self._title)
        if self._state.graphics:
            graphic = self.query_one("#graphic")
            graphic.image = drawing.image  # type: ignore[attr-defined]
            graphic.display, self._canvas.display = bool(drawing.image), not drawing.image
        number = f"#{request.number:,}  "
        parts = [Content.assemble((number, "bold"), (drawing.caption, "$text-muted"))]
        if drawing.strips or drawing.image:
            self._canvas.show(drawing.strips)
            parts += (Content.styled(f"! {text}", "bold $text-error") for text in drawing.problems)
        else:
            self._canvas.say("! " + "; ".join(drawing.problems))
        for name, text in labels.items():
            parts.append(Content.assemble((f"{safe(name, 40)} ", "$text-primary"), text))
        self._caption.update(Content("   ").join(parts), layout=False)
        hints = [("j k", "record"), *drawing.hints, ("Tab", "key"), ("Esc", "close")]
        if hints != self._hints:
            self._hints = hints
            self.show_hints(hints)


def _is_same(node: Node, key: object, value: object) -> bool:
    return node.key == key and (key is not None or node.value == value)
