"""Where the panes go: side by side on a large terminal, one at a time on a small one."""

import math

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.screen import Screen
from textual.widget import Widget

from tfrbrowse.errors import UsageError
from tfrbrowse.tui.lines import Lines
from tfrbrowse.tui.panes.bars import StatusBar, TitleBar
from tfrbrowse.tui.panes.pane import Pane
from tfrbrowse.tui.panes.preview import PreviewPane
from tfrbrowse.tui.panes.prompt import Prompt
from tfrbrowse.tui.panes.record import RecordTree
from tfrbrowse.tui.panes.schema import SchemaList
from tfrbrowse.tui.panes.table import TablePane
from tfrbrowse.tui.shell.hints import HintBar
from tfrbrowse.tui.shell.host import Host

_SPLIT_FROM = (110, 28)
_PICTURE_FROM = (76, 16)
#: A pane's border and heading.
_FRAME = 3
_NARROWEST_TREE = 46
_MANY_COLUMNS = 8


class MainScreen(Screen[None], inherit_bindings=False):
    AUTO_FOCUS = "#table"
    DEFAULT_CSS = """
    MainScreen {
        overflow: hidden hidden;
        #body, #upper, #table { height: 1fr; }
        #left { width: 1fr; }
        #spec { height: 2fr; }
        #table, #record, #schema, #spec, #preview {
            border: round $foreground 25%;
            border-title-color: $foreground 60%;
        }
        #table:focus, #record:focus, #schema:focus, #spec:focus-within {
            border: round $primary;
            border-title-color: $text-primary;
            border-title-style: bold;
        }
        &.one-pane #table, &.one-pane #record, &.one-pane #schema, &.one-pane #spec {
            border: none !important;
            height: 1fr;
        }
        &.one-pane #preview { border: none; border-left: solid $foreground 25%; }
        &.spec-alone .aside { display: none; }
        #title, #status { height: 1; }
        #status { background: $panel; }
    }
    """

    def __init__(self, host: Host) -> None:
        super().__init__()
        self._host = host
        self.table: TablePane = TablePane(host)
        self.record: RecordTree = RecordTree(host)
        self.schema = SchemaList(host)
        self.preview = PreviewPane(host)
        self.panes: dict[str, Widget] = {}
        for pane in self.table, self.record, self.schema:
            self._add(pane)
        self.hints = HintBar((), host.hint_clicked)
        self.prompt = Prompt(host, self.hints)
        self._bars = [TitleBar(host), StatusBar(host, self.prompt), self.hints]
        self._left = Vertical(self.table, self.schema, id="left")
        self._right = Vertical(self.record, self.preview, id="right")
        self._upper = Horizontal(self._left, self._right, id="upper")
        self._body = Vertical(self._upper, id="body")
        self.pane_name = "table"
        self.zoomed = False
        self._lower_pane = "schema"
        #: These only grow, so that the panes keep still as the cursor moves.
        self._tree_width = self._tree_height = 0
        self._needs: tuple[object, ...] = ()

    @property
    def shows_one_pane(self) -> bool:
        width, height = self.app.size
        return self.zoomed or width < _SPLIT_FROM[0] or height < _SPLIT_FROM[1]

    @property
    def may_preview(self) -> bool:
        """A small terminal's table already shows text and series, but not a picture."""
        if not self.shows_one_pane:
            return bool(self.preview.kind) and self._lower_pane == "schema"
        width, height = self.app.size
        has_room = width >= _PICTURE_FROM[0] and height >= _PICTURE_FROM[1] and not self.zoomed
        return has_room and self.pane_name == "table" and self.preview.kind == "picture"

    @property
    def _has_no_keys(self) -> bool:
        return self.table.state.columns.every == [None]

    def compose(self) -> ComposeResult:
        self.place_panes()
        yield from (self._bars[0], self._body, *self._bars[1:], self.prompt)

    def open_pane(self, name: str) -> None:
        self.pane_name = name
        if name in ("schema", "spec"):
            self._lower_pane = name
        self.place_panes()
        pane_now = self.panes[name]
        if isinstance(pane_now, Lines):
            self.set_focus(pane_now)
        else:
            pane_now.call_after_refresh(pane_now.focus)

    def add_pane(self, pane: Widget) -> None:
        self._add(pane)
        self._body.mount(pane)

    def neighbour(self, step: int) -> str:
        """The name of the pane after the current one, or before it."""
        names = list(self.panes)
        return names[(names.index(self.pane_name) + step) % len(names)]

    def toggle_zoom(self) -> None:
        self.zoomed = not self.zoomed
        self.place_panes()

    def toggle_preview(self) -> None:
        if not self.may_preview:
            raise UsageError("There is nothing to preview here, or no room. i shows a picture.")
        self.preview.is_wanted = not self.preview.is_wanted
        self.place_panes()

    def place_panes(self) -> None:
        one = self.shows_one_pane
        shown = {self.pane_name} if one else {"table", "record", self._lower_pane}
        self.set_class(one, "one-pane")
        self.set_class(shown == {"spec"}, "spec-alone")
        if self.pane_name != "schema" and self._has_no_keys:
            shown.discard("schema")
        for name, pane in self.panes.items():
            pane.display = name in shown
        self.preview.display = self.preview.is_wanted and self.may_preview
        self._left.display = bool(shown & {"table", "schema"})
        self._upper.display = shown != {"spec"}
        self._right.display = "record" in shown or self.preview.display
        self._share_room(one)

    def redraw(self) -> None:
        self.record.catch_up()
        self.schema.catch_up()
        pane = self.panes[self.pane_name]
        if not self.zoomed:
            self.preview.follow(pane.key if isinstance(pane, Pane) else None)
        if self._needs != (needs := self._measured()):
            self._needs = needs
            self.place_panes()
        for lines in self.table, self.record, self.schema, *self._bars[:2]:
            lines.redraw()
        self.hints.show(self._host.hints())

    def on_resize(self) -> None:
        self.place_panes()

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        for name, pane in self.panes.items():
            if self.focused and pane in self.focused.ancestors_with_self:
                self.pane_name = name
        self._host.sync()

    def on_screen_resume(self) -> None:
        self._host.sync()

    def _compositor_refresh(self) -> None:
        """Textual renders the whole screen after a layout, even if `batch_update` discards that."""
        if self.app._batch_count:
            self.refresh()
        else:
            super()._compositor_refresh()

    def _measured(self) -> tuple[object, ...]:
        """What the sharing of room depends on."""
        state, tree = self.table.state, self.record
        # Coarsely, since each change repaints the screen.
        self._tree_width = max(self._tree_width, math.ceil(tree.natural_width / 12) * 12)
        self._tree_height = max(self._tree_height, tree.count, self.schema.count)
        rows = min(state.known, 200) if state.dataset.complete else 200
        tree_size = min(self._tree_width, 200), min(self._tree_height, 100)
        return *tree_size, rows, len(state.columns.every), self.schema.count, self.preview.kind

    def _share_room(self, one: bool) -> None:
        width, height = self.app.size.width, self.app.size.height - len(self._bars)
        state, beside = self.table.state, self.preview.display
        spare = height - state.known - _FRAME if state.dataset.complete else 0
        schema = min(max(2, self.schema.count) + _FRAME, max(height * 36 // 100, spare))
        self.schema.styles.height = "1fr" if one else schema
        # Where there are many columns and nothing to draw, the table has more use for the room.
        most = width * 3 // 7 if beside or len(state.columns.every) < _MANY_COLUMNS else width // 3
        right = most if beside else min(most, self._tree_width + _FRAME)
        self._right.styles.width = (
            max(_NARROWEST_TREE, right) if not one else width * 3 // 8 if beside else "1fr"
        )
        share = 0.6 if self.pane_name == "record" or self.preview.kind == "text" else 0.4
        tree = min(max(2, self._tree_height) + _FRAME, int(height * share))
        self.record.styles.height = tree if beside else "1fr"

    def _add(self, pane: Widget) -> None:
        name = str(pane.id)
        self.panes[name] = pane
        pane.border_title = f"{len(self.panes)} {name.title()}"
