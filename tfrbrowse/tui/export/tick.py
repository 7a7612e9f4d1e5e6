"""A check box that shows its state without colour."""

from textual.content import Content
from textual.widgets import Checkbox


class Tick(Checkbox):
    DEFAULT_CSS = """
    Tick { background: transparent; }
    Tick:focus { background: $primary 35%; text-style: bold; }
    """

    def __init__(self, label: str, value: bool, name: str) -> None:
        super().__init__(label, value, id=name, classes=name, compact=True)

    def render(self) -> Content:
        box = ("[x] ", "bold $text-accent") if self.value else ("[ ] ", "dim")
        return Content.assemble(box, self.label)
