"""A form with a field for each option of a request, made from the options' declarations."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, VerticalGroup, VerticalScroll
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Checkbox, Input, Label, OptionList, Select

from tfrbrowse.expressions import completion
from tfrbrowse.options import Option
from tfrbrowse.tui.panes.prompt import Completer

#: What a field holds. An option that repeats has a list, which may contain blanks.
Typed = str | bool | list[str]
#: Labels for the options whose names say little without their command.
_LABELS = {"output": "file", "to": "format"}
_MOST_COMPLETIONS = 20


def rows_of(options: Iterable[Option]) -> list[list[Option]]:
    """A row for each option. One that needs another joins that one's row, a flag's if it can."""
    rows: list[list[Option]] = []
    for option in options:
        # An option that repeats has rows of its own.
        needed = [row for row in rows if row[0].name in option.needs and row[0].kind != "many"]
        if needed and option.kind != "many":
            min(needed, key=lambda row: row[0].kind != "flag").append(option)
        else:
            rows.append([option])
    return rows


def as_typed(value: object) -> Typed:
    """An option's value as its field holds it."""
    if isinstance(value, tuple | list):
        return [str(item) for item in value]
    return value if isinstance(value, bool) else "" if value is None else str(value)


def as_given(option: Option, typed: Typed) -> object:
    """What a field holds as the option's value: None if it is blank."""
    if isinstance(typed, list):
        return [item.strip() for item in typed if item.strip()] or None
    if isinstance(typed, bool) or not typed.strip():
        return True if typed is True else None
    return int(typed) if option.kind == "count" else typed.strip()


class Form(VerticalScroll, can_focus=False, inherit_bindings=False):
    """Each field has its option's name as a class."""

    BINDINGS = [Binding("up", "row(-1)"), Binding("down", "row(1)")]
    DEFAULT_CSS = """
    Form {
        height: auto;
        scrollbar-size-vertical: 1;
        .row { height: 1; }
        .row > Label { padding: 0 1 0 2; color: $text-muted; }
        .row > Label.first { width: 13; padding: 0; color: $text; }
        .row > Tick { margin-left: 2; }
        .row > Tick.first { margin-left: 13; }
        .row > Tick.unlabelled { width: 4; margin-left: 0; }
        .row > Field { width: 1fr; }
        .row > Field.leading { width: 3fr; }
        .row > Field.number { width: 9; }
        .row > Field > .input--placeholder { color: $foreground 35%; text-style: italic; }
        .row > Field:focus, .row > Menu:focus > SelectCurrent { background: $primary 35%; }
    }
    """

    def __init__(
        self,
        rows: Sequence[Sequence[Option]],
        values: Mapping[str, Typed],
        changed: Callable[[str, Typed], None],
        choice_titles: Mapping[str, str] | None = None,
    ) -> None:
        """`changed` is told the name of an option, and what its field now holds."""
        super().__init__()
        self._rows, self._values, self._changed = rows, values, changed
        self._choice_titles = choice_titles or {}
        #: The names of the keys and groups, which fields complete. Change it in place.
        self.names: list[str] = []
        #: By option: its label and fields. A query would miss those still being mounted.
        self._widgets: dict[str, list[Widget]] = {}

    def compose(self) -> ComposeResult:
        for first, *others in self._rows:
            if first.kind == "many":
                texts = [*filter(None, self._texts(first)), ""]
                rows = [self._repeated_row(first, text) for text in texts]
                yield VerticalGroup(*rows, id=f"{first.name}-rows")
            else:
                widgets = self._widgets_for(first, is_first=True)
                for option in others:
                    widgets += self._widgets_for(option, is_first=False)
                yield Horizontal(*widgets, classes="row")

    def show(self, values: Mapping[str, Typed]) -> None:
        """For options that follow from others."""
        with self.prevent(Input.Changed, Select.Changed):
            for name, value in values.items():
                field = self._widgets.get(name, [None])[-1]
                if isinstance(field, Menu | Field):
                    field.value = str(value)

    def offer_only(self, applies: Callable[[str], bool]) -> None:
        for name, widgets in self._widgets.items():
            for widget in widgets:
                widget.display = applies(name)
        for row in self.query(".row"):
            shown = [widget for widget in row.children if widget.display]
            row.display = bool(shown)
            for widget in shown:
                widget.set_class(widget is shown[0], "first")

    def advice(self) -> str:
        """A line of help for the field that has the focus."""
        focused = self.screen.focused
        if isinstance(focused, Field):
            return focused.advice()
        return focused.option.help if isinstance(focused, Tick | Menu) else ""

    def action_row(self, step: int) -> None:
        rows = [row for row in self.query(".row") if row.children and row.display]
        place = next(place for place, row in enumerate(rows) if row.has_focus_within)
        row = rows[(place + step) % len(rows)]
        next(widget for widget in row.children if widget.focusable).focus()

    async def on_input_changed(self, event: Input.Changed) -> None:
        assert isinstance(event.input, Field)
        option = event.input.option
        texts = [field.value for field in self._widgets[option.name] if isinstance(field, Field)]
        if option.kind == "many" and texts[-1]:
            # Keys that are typed ahead wait meanwhile, and so can reach the new row.
            await self.query_one(f"#{option.name}-rows").mount(self._repeated_row(option, ""))
        self._changed(option.name, texts if option.kind == "many" else texts[0])

    def on_checkbox_changed(self, event: Checkbox.Changed) -> None:
        assert isinstance(event.checkbox, Tick)
        self._changed(event.checkbox.option.name, event.value)

    def on_select_changed(self, event: Select.Changed) -> None:
        assert isinstance(event.select, Menu)
        self._changed(event.select.option.name, str(event.value))

    def _texts(self, option: Option) -> list[str]:
        value = self._values.get(option.name, "")
        return value if isinstance(value, list) else [str(value)]

    def _widgets_for(self, option: Option, is_first: bool) -> list[Widget]:
        name = _label(option)
        label = Label(name, classes="first" if is_first else "")
        widgets: list[Widget]
        if option.kind == "flag":
            tick = Tick(option, "" if is_first else name, bool(self._values.get(option.name)))
            widgets = [label, tick] if is_first else [tick]
        elif option.kind == "choice":
            widgets = [label, Menu(option, self._texts(option)[0], self._choice_titles)]
        else:
            field = Field(option, self._texts(option)[0], self.names)
            widgets = [label, field.set_class(is_first, "leading")]
        self._widgets[option.name] = list(widgets)
        return widgets

    def _repeated_row(self, option: Option, text: str) -> Widget:
        widgets = self._widgets.setdefault(option.name, [])
        label = Label("" if widgets else _label(option), classes="first")
        field = Field(option, text, self.names)
        if widgets:
            field.placeholder = "and another"
        widgets += label, field
        return Horizontal(label, field, classes="row")


def _label(option: Option) -> str:
    return _LABELS.get(option.name) or option.long_flag.removeprefix("--").replace("-", " ")


class Field(Input):
    """A line of text. Its option's metavar says what Tab completes: keys, or an expression."""

    BINDINGS = [Binding("tab", "complete", show=False)]

    def __init__(self, option: Option, text: str, names: list[str]) -> None:
        is_count = option.kind == "count"
        super().__init__(
            text,
            option.metavar or "",
            restrict=r"\d{0,18}" if is_count else None,
            suggester=Completer(self._completed),
            classes=f"{option.name} number" if is_count else option.name,
            compact=True,
            select_on_focus=False,
        )
        self.option, self._names = option, names

    def advice(self) -> str:
        text = self.value[: self.cursor_position]
        word, choices = self._choices(text)
        if choices and word not in choices:
            return "Tab: " + "  ".join(choices[:_MOST_COMPLETIONS])
        return completion.signature(text) or self.option.help

    def action_complete(self) -> None:
        if self.cursor_at_end and (text := self._completed(self.value)):
            self.value, self.cursor_position = text, len(text)
        else:
            self.screen.focus_next()

    def _completed(self, text: str) -> str | None:
        return completion.completed(text, *self._choices(text))

    def _choices(self, text: str) -> tuple[str, list[str]]:
        """The word that is being typed, and what it may become."""
        metavar = self.option.metavar or ""
        # In KEY=EXPR and GROUP: EXPR, the expression starts after the sign.
        if metavar == "EXPR" or (metavar.endswith("EXPR") and re.search("[=:]", text)):
            return completion.choices(text, self._names)
        takes_names = metavar.startswith(("KEY", "OLD", "LIST", "GROUP"))
        word = re.split(r",\s*", text)[-1] if takes_names else ""
        return word, [name for name in self._names if word and name.startswith(word)]


class Tick(Checkbox):
    """A check box that shows its state without colour."""

    DEFAULT_CSS = """
    Tick { background: transparent; }
    Tick:focus { background: $primary 35%; text-style: bold; }
    """

    def __init__(self, option: Option, label: str, value: bool) -> None:
        super().__init__(label, value, classes=option.name, compact=True)
        self.set_class(not label, "unlabelled")
        self.option = option

    def render(self) -> Content:
        box = ("[x] ", "bold $text-accent") if self.value else ("[ ] ", "dim")
        return Content.assemble(box, self.label)


class Menu(Select[str]):
    # Textual's own paging crashes if the key comes before the list has been laid out.
    BINDINGS = [
        Binding("pageup", "jump(0)", priority=True),
        Binding("pagedown", "jump(-1)", priority=True),
    ]

    def __init__(self, option: Option, value: str, titles: Mapping[str, str]) -> None:
        choices = [(titles.get(choice, choice), choice) for choice in option.choices]
        if value not in option.choices:
            choices.insert(0, ("as usual", value))
        super().__init__(choices, value=value, allow_blank=False, compact=True, classes=option.name)
        self.styles.width = max(len(title) for title, _ in choices) + len(" ▼  ")
        self.option = option

    def action_jump(self, index: int) -> None:
        choices = self.query_one(OptionList)
        choices.highlighted = index % choices.option_count
