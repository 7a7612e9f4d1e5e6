"""The datasets of a folder, each with a line on what it holds, over a look at its first record."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from rich.cells import cell_len
from textual.app import ComposeResult
from textual.binding import Binding

from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.description.inference import infer
from tfrbrowse.description.model import Description
from tfrbrowse.display.drawing.drawing import Line, Surface
from tfrbrowse.display.drawing.visuals import Rank, Visual, visuals_of
from tfrbrowse.display.meaning_text import meaning_text
from tfrbrowse.display.safe import safe
from tfrbrowse.display.spans import Span, fit, fit_ends
from tfrbrowse.display.trees.nodes import record_nodes
from tfrbrowse.display.trees.tree_text import tree_lines
from tfrbrowse.display.values import counted, size_text
from tfrbrowse.errors import TfrbrowseError
from tfrbrowse.formats.options import ReadOptions
from tfrbrowse.pipeline.job import Job
from tfrbrowse.records.record import HUGE_BYTES, Record
from tfrbrowse.tui.content.canvas import Canvas
from tfrbrowse.tui.content.glance import glance
from tfrbrowse.tui.lines import CursorLines
from tfrbrowse.tui.model.datasets import Choice
from tfrbrowse.tui.shell.overlay import Overlay

#: Up to this size, counting a dataset's records takes no time that one would notice.
_COUNTED_BYTES = 64 << 20
_SAMPLED_RECORDS, _SAMPLED_BYTES = 20, 4 << 20
_WIDEST_TITLE = 44
_NAMED_KEYS = 8
_SIZES_FROM_WIDTH = 100
#: With the frame and the hints. In fewer, a picture would show too little.
_LINES_FOR_A_PREVIEW = 11


@dataclass(frozen=True)
class Glimpse:
    count: str = ""
    size: str = ""
    note: str = ""


class DatasetList(Overlay[Choice]):
    HINTS = (("j k", "move"), ("Enter", "open"), ("q", "quit"))
    BINDINGS = [Binding("ctrl+c", "close", priority=True)]
    DEFAULT_CSS = "DatasetList Canvas { margin-top: 1; }"

    def __init__(self, title: str, choices: Sequence[Choice], last: Choice | None) -> None:
        """The cursor starts on `last`."""
        super().__init__(title)
        self._list = _Datasets(choices, self._preview, self.dismiss)
        self._list.move_to(choices.index(last) if last else 0)
        self._canvas = Canvas()

    def body(self) -> ComposeResult:
        yield self._list
        yield self._canvas

    def on_mount(self) -> None:
        self._summarise(0)
        self._preview()

    def on_resize(self) -> None:
        lines = self._list.count + self._list.HEADING_LINES
        self._canvas.display = self.app.size.height - lines >= _LINES_FOR_A_PREVIEW
        self._list.styles.height = lines if self._canvas.display else "1fr"

    def _preview(self) -> None:
        self._canvas.paint(partial(_look_at, self._list.choices[self._list.cursor]))

    def _summarise(self, place: int) -> None:
        """One at a time, from this one down."""

        def show(summary: Glimpse) -> None:
            self._list.summaries[place] = summary
            self._list.redraw()
            self._summarise(place + 1)

        if place < self._list.count and self.is_attached:
            self._list.base_app.tasks.start(partial(_summary_of, self._list.choices[place]), show)


class _Datasets(CursorLines):
    HEADING_LINES = 1

    def __init__(
        self,
        choices: Sequence[Choice],
        moved: Callable[[], None],
        chosen: Callable[[Choice], object],
    ) -> None:
        super().__init__()
        self.choices, self._moved, self._chosen = choices, moved, chosen
        self.summaries = [Glimpse()] * len(choices)
        widest = max(len("dataset"), *(cell_len(safe(choice.title)) for choice in choices))
        self._title_width = min(_WIDEST_TITLE, widest)

    @property
    def count(self) -> int:
        return len(self.choices)

    def heading(self, width: int, shown: range) -> list[list[Span]]:
        spans = self._spans("  dataset", Glimpse("records", "size", "what it holds"), width)
        return [[(fit("".join(text for text, _ in spans), width + 1), "heading")]]

    def line(self, index: int, width: int) -> list[Span]:
        choice, summary = self.choices[index], self.summaries[index]
        title = fit_ends(safe(choice.title), self._title_width)
        summary = replace(summary, note=choice.note or summary.note)
        return self._spans(f"{'›' if index == self.cursor else ' '} {title}", summary, width)

    def _spans(self, title: str, summary: Glimpse, width: int) -> list[Span]:
        size = f"{summary.size:>7}  " if width >= _SIZES_FROM_WIDTH else ""
        return [
            (fit(title, self._title_width + 2), "key strong"),
            (f" {summary.count:>8}  {size}", "dim"),
            (safe(summary.note), ""),
        ]

    def moved(self) -> None:
        super().moved()
        self._moved()

    def activate(self) -> None:
        self._chosen(self.choices[self.cursor])


def _opened(choice: Choice) -> tuple[Dataset, list[Record], Description]:
    """With its first few records, unless reading those would take long."""
    dataset = Dataset(choice.paths, ReadOptions(split=choice.split))
    is_quick = dataset.sources[0].format == "tfrecord" or _is_small(dataset)
    records: list[Record] = []
    size = 0
    for number in range(_SAMPLED_RECORDS if is_quick else 0):
        if size > _SAMPLED_BYTES or not dataset.reach(number):
            break
        payload = dataset.payload(number) or b""
        size += len(payload)
        if 0 < len(payload) <= HUGE_BYTES:
            records.append(Record(payload))
    return dataset, records, infer(Job(dataset).declared, records) if records else Description()


def _is_small(dataset: Dataset) -> bool:
    return not dataset.sources[0].file.remote and (dataset.stored_bytes or 0) <= _COUNTED_BYTES


def _summary_of(choice: Choice) -> Glimpse:
    try:
        dataset, records, description = _opened(choice)
        summary = Glimpse(size=size_text(dataset.stored_bytes or 0))
        summary = replace(summary, count=f"{dataset.count():,}") if _is_small(dataset) else summary
    except TfrbrowseError as error:
        return Glimpse(note=f"! {error}")
    if not records:
        return summary
    visuals = visuals_of(record_nodes(records[0], description), description)
    return replace(summary, note=_in_words(visuals, description))


def _in_words(visuals: list[Visual], description: Description) -> str:
    """Such as "JPEG 320x240, boxes, masks; 12 keys: caption, label, …"."""
    parts = []
    for visual in [visual for visual in visuals if visual.rank < Rank.PLOT][:1]:
        key = visual.nodes[0].key
        meaning = meaning_text(description.meaning(key)) if key else ""
        if visual.kind == "episode":
            cameras = sum(description[node.key].is_picture for node in visual.nodes if node.key)
            parts.append(f"episodes with {counted(cameras, 'camera')}" if cameras else "series")
        else:
            parts.append("satellite bands" if visual.kind == "bands" else meaning or visual.kind)
    extras = {"boxes": description.boxes, "masks": description.masks}
    parts += (name for name, found in extras.items() if found)
    names = [key.name for key in description]
    keys = f"{counted(len(names), 'key')}: {', '.join(names[:_NAMED_KEYS])}"
    keys += ", …" if len(names) > _NAMED_KEYS else ""
    return "; ".join(filter(None, [", ".join(parts), keys if names else "no Examples"]))


def _look_at(choice: Choice, surface: Surface) -> list[Line]:
    _, records, description = _opened(choice)
    if not records:
        return []
    visuals = visuals_of(record_nodes(records[0], description), description)
    if visuals and visuals[0].rank < Rank.PLOT:
        return glance("#0", visuals, None, description, surface, play_hint="")
    lines = islice(tree_lines(records[0], description), surface.height)
    return [[(fit(f" {line}", surface.width), "")] for line in lines]
