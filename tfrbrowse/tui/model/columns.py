"""The columns of the table: one for each key that has been seen, the most useful first."""

from collections.abc import Callable, Iterable

from tfrbrowse.description.groups import Boxes
from tfrbrowse.description.model import Description
from tfrbrowse.display.safe import safe
from tfrbrowse.display.table.cell import WIDEST, WIDTH, ColumnKey
from tfrbrowse.display.table.order import ColumnRank, column_ranks
from tfrbrowse.display.table.titles import short_titles
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.storage.locations.paths import natural_key

#: None stands for the payloads that are no Example.
Key = FeatureKey | None
_TEXT_WIDTH = 34


class Columns:
    def __init__(self, shown_at_first: Callable[[str], bool] | None = None) -> None:
        self.hidden: set[Key] = set()
        self.fitted: set[ColumnKey] = set()
        self._shown_at_first = shown_at_first
        self._current: ColumnKey = None
        self._moved = False
        self.forget()

    def forget(self) -> None:
        """The records may have other keys from now on."""
        #: In natural order.
        self.every: list[Key] = []
        self.shown: list[ColumnKey] = []
        self.boxes: Boxes | None = None
        self._known: set[Key] = set()
        self._leading: set[Key] = set()
        self._description: Description | None = None
        self._ranks: dict[FeatureKey, ColumnRank] = {}
        self._titles: dict[str, str] = {}

    @property
    def position(self) -> int:
        """Of the column under the cursor, among those shown."""
        return self.shown.index(self._current) if self._moved and self._current in self.shown else 0

    @property
    def current(self) -> ColumnKey:
        return self.shown[self.position] if self.shown else None

    @property
    def current_keys(self) -> tuple[FeatureKey, ...]:
        """Those that the column under the cursor shows."""
        current = self.current
        return current.all_keys if isinstance(current, Boxes) else (current,) if current else ()

    def title(self, key: ColumnKey) -> str:
        if key is None or isinstance(key, Boxes):
            return "boxes" if key else "payload"
        name = key.name if key in self.fitted else self._titles.get(key.name, key.name)
        return safe(name[-200:]) + ("[]" if key.section == "sequence" else "")

    def width_limit(self, key: ColumnKey) -> int:
        if key is None or key in self.fitted:
            return WIDEST
        return (
            _TEXT_WIDTH
            if self._rank(key) in (ColumnRank.TEXT, ColumnRank.TOKENS, ColumnRank.BOXES)
            else WIDTH
        )

    def add(self, keys: Iterable[Key]) -> None:
        new = set(keys) - self._known
        if not new:
            return
        self._known |= new
        self.every = sorted(self._known, key=_natural)
        self._titles = short_titles({key.name for key in self.every if key})
        if wanted := self._shown_at_first:
            self.hidden |= {key for key in new if key and not wanted(key.name)}
        self.hide(self.hidden)

    def follow(self, description: Description) -> None:
        """Orders the columns by what the keys are."""
        if description is self._description:
            return
        self._description, self._ranks = description, column_ranks(description)
        before, self.boxes = self.boxes, next(iter(description.boxes), None)
        if before and self._current == before:
            self._current = self.boxes
        self.hide(self.hidden)

    def enter_file(self, keys: set[Key]) -> None:
        """The cursor is now in another file, on a record with these keys."""
        self.add(keys)
        before, self._leading = self.shown, keys
        self.hide(self.hidden)
        self._moved &= self.shown == before

    def move_to(self, position: int) -> None:
        if self.shown:
            self._current = self.shown[max(0, min(position, len(self.shown) - 1))]
            self._moved = True

    def move_to_end(self) -> None:
        self.move_to(len(self.shown) - 1)

    def reveal(self, key: Key) -> None:
        self.add([key])
        self.hide(self.hidden - {key})
        self.move_to(self.shown.index(key))

    def hide(self, hidden: set[Key]) -> None:
        """Hide exactly these."""
        position, self.hidden = self.position, hidden
        shown: list[ColumnKey] = [key for key in self.every if key not in hidden]
        if self.boxes and not hidden.issuperset(self.boxes.keys):
            shown.append(self.boxes)
        self.shown = sorted(shown, key=lambda key: (self._is_foreign(key), self._rank(key)))
        if self._moved and self._current not in self.shown:
            self.move_to(position)

    def _rank(self, key: ColumnKey) -> ColumnRank:
        if key is None or isinstance(key, Boxes):
            return ColumnRank.BOXES if key else ColumnRank.DETAIL
        return self._ranks.get(key, ColumnRank.VALUE)

    def _is_foreign(self, key: ColumnKey) -> bool:
        # Shards share their keys. Only among unlike files do this file's keys go first.
        own = key.keys[0] if isinstance(key, Boxes) else key
        return 0 < 2 * len(self._leading) < len(self._known) and own not in self._leading


def _natural(key: Key) -> tuple[object, ...]:
    return (key.section, natural_key(key.name)) if key else ("~",)
