"""The rows of the edit dialog: a field for each option, with completion."""

import re
from collections import defaultdict
from collections.abc import Callable

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, VerticalGroup, VerticalScroll
from textual.suggester import Suggester
from textual.widget import Widget
from textual.widgets import Checkbox, Input, Label, Select

from tfrbrowse.expressions import completion
from tfrbrowse.operations.convert import Convert
from tfrbrowse.tui.edit.draft import EVERY_RECORD, Draft
from tfrbrowse.tui.export.menu import Menu
from tfrbrowse.tui.export.tick import Tick

_HELP = {name: option.help for name, option in Convert.options().items()}
_HELP["output"] = "The new file, whose name tells its format. The input is never changed."
#: Each row's title, and its options with their placeholders. One with none is a check box.
_ROWS: list[tuple[str, dict[str, str | None]]] = [
    ("Drop", {"drop": "KEY,image/*"}),
    ("Remove", {"unique": None, "identity": "all keys", "not_in": "PATH", "exclude": "3,10:20"}),
    ("Order", {"shuffle": None, "seed": "0", "sort": "EXPR", "descending": None}),
    ("Split", {"split_into": "train=0.8,val=0.2", "stratify": "KEY", "group": "KEY"}),
    ("File", {"output": "", "shard_size": "200MB"}),
]
_LABELS = {"identity": "by", "drop": "", "split_into": "", "output": ""}
_TAKE_KEYS = ("rename", "put", "drop", "identity", "stratify", "group")


class Field(Input):
    BINDINGS = [Binding("tab", "complete", show=False)]

    def __init__(self, option: str, value: str, placeholder: str, names: list[str]) -> None:
        super().__init__(
            value, placeholder, classes=option, compact=True, select_on_focus=False,
            restrict=r"\d{0,18}" if option == "seed" else None,
        )  # fmt: skip
        self.option, self._names = option, names
        self.suggester = _Completer(self.completed)

    def choices(self, text: str) -> tuple[str, list[str]]:
        """The word that is being typed, and what it may become."""
        if self.option == "sort" or (self.option == "put" and "=" in text):
            return completion.choices(text, self._names)
        word = re.split(r",\s*", text)[-1] if self.option in _TAKE_KEYS else ""
        return word, [name for name in self._names if word and name.startswith(word)]

    def completed(self, text: str) -> str | None:
        return completion.completed(text, *self.choices(text))

    def advice(self) -> str:
        text = self.value[: self.cursor_position]
        word, fitting = self.choices(text)
        if fitting and word not in fitting:
            return "Tab: " + "  ".join(fitting[:20])
        return completion.signature(text) or _HELP[self.option]

    def action_complete(self) -> None:
        if self.cursor_at_end and (text := self.completed(self.value)):
            self.value, self.cursor_position = text, len(text)
        else:
            self.screen.focus_next()


class _Completer(Suggester):
    def __init__(self, complete: Callable[[str], str | None]) -> None:
        super().__init__(use_cache=False, case_sensitive=True)
        self._complete = complete

    async def get_suggestion(self, value: str) -> str | None:
        return self._complete(value)


class Form(VerticalScroll, can_focus=False, inherit_bindings=False):
    BINDINGS = [Binding("up", "row(-1)"), Binding("down", "row(1)")]
    DEFAULT_CSS = """
    Form {
        height: auto;
        max-height: 55%;
        scrollbar-size-vertical: 1;
        .row { height: 1; }
        .row > Label { padding: 0 1; color: $text-muted; }
        .row > .title { width: 8; padding: 0; color: $text; text-style: bold; }
        .row > Field { width: 1fr; }
        .row > Field > .input--placeholder { color: $foreground 35%; text-style: italic; }
        .row > Field:focus, .row > Menu:focus > SelectCurrent { background: $primary 35%; }
        .row > .output, .row > .split_into { width: 3fr; }
        .row > .seed, .row > .shard_size { width: 7; }
        .row > .descending { margin-left: 1; }
        .row > Menu { width: 26; }
    }
    """

    def __init__(self, draft: Draft, changed: Callable[[], None]) -> None:
        super().__init__(id="form")
        self.draft = draft
        #: What the fields complete. It is changed in place.
        self.names: list[str] = []
        self._draft_changed = changed
        #: By option. A query would miss those that are still being mounted.
        self._fields: dict[str, list[Field]] = defaultdict(list)

    def compose(self) -> ComposeResult:
        draft = self.draft
        for option in "rename", "put":
            with VerticalGroup(id=f"{option}-rows"):
                for number, text in enumerate([*filter(None, draft.options[option]), ""]):
                    yield self._repeated(option, text, is_first=not number)
        for title, options in _ROWS:
            parts = (part for option in options.items() for part in self._parts(*option))
            yield _row(title, *parts)
        if len(scopes := draft.scopes) > 1:
            draft.scope = draft.scope if draft.scope in scopes else EVERY_RECORD
            yield _row("Records", Menu("scope", [(name, name) for name in scopes], draft.scope))

    def advice(self) -> str:
        focused = self.screen.focused
        return (
            focused.advice()
            if isinstance(focused, Field)
            else _HELP.get(getattr(focused, "id", ""), "")
        )

    def on_input_changed(self, event: Input.Changed) -> None:
        assert isinstance(event.input, Field)
        option, draft = event.input.option, self.draft
        values = [field.value for field in self._fields[option]]
        if option == "not_in":
            draft.set(option, [*values, *draft.options[option][1:]])
        else:
            draft.set(option, values if option in ("rename", "put") else values[0])
        if option in ("rename", "put") and values[-1]:
            self.query_one(f"#{option}-rows").mount(self._repeated(option, "", is_first=False))
        with self.prevent(Input.Changed):
            self._fields["output"][0].value = draft.output
        self._draft_changed()

    def on_checkbox_changed(self, event: Checkbox.Changed) -> None:
        self.draft.set(str(event.checkbox.id), event.value)
        self._draft_changed()

    def on_select_changed(self, event: Select.Changed) -> None:
        self.draft.scope = str(event.value)
        self._draft_changed()

    def action_row(self, step: int) -> None:
        rows = [row for row in self.query(".row") if row.children]
        place = next(place for place, row in enumerate(rows) if row.has_focus_within)
        next(one for one in rows[(place + step) % len(rows)].children if one.focusable).focus()

    def _repeated(self, option: str, text: str, is_first: bool) -> Widget:
        example = {"rename": "OLD=NEW", "put": "KEY=EXPR"}[option]
        field = self._field(option, text, example if is_first else "and another")
        return _row(option.title() * is_first, field)

    def _parts(self, option: str, placeholder: str | None) -> list[Widget]:
        label, value = _LABELS.get(option, option.replace("_", " ")), self.draft.options.get(option)
        if placeholder is None:
            return [Tick(label, bool(value), option)]
        value = self.draft.output if option == "output" else value
        text = "".join(value[:1]) if isinstance(value, list) else str(value or "")
        field = self._field(option, text, placeholder)
        return [Label(label), field] if label else [field]

    def _field(self, option: str, text: str, placeholder: str) -> Field:
        self._fields[option].append(Field(option, text, placeholder, self.names))
        return self._fields[option][-1]


def _row(title: str, *parts: Widget) -> Horizontal:
    return Horizontal(Label(title, classes="title"), *parts, classes="row")
