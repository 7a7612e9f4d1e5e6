"""A drop-down list of a few choices."""

from textual.binding import Binding
from textual.widgets import OptionList, Select


class Menu(Select[str]):
    # Textual's own paging crashes if the key comes before the list has been laid out.
    BINDINGS = [
        Binding("pageup", "jump(0)", priority=True),
        Binding("pagedown", "jump(-1)", priority=True),
    ]

    def __init__(self, name: str, options: list[tuple[str, str]], value: str) -> None:
        super().__init__(
            options, value=value, allow_blank=False, compact=True, id=name, classes=name
        )

    def action_jump(self, index: int) -> None:
        choices = self.query_one(OptionList)
        choices.highlighted = index % choices.option_count
