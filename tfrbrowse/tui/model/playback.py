"""Where an episode or a clip stands, how fast it plays, and which steps are marked to keep."""

import time
from collections.abc import Callable

#: In steps a second. Most robot data is recorded at between 3 and 30.
_RATES = (1, 2, 5, 10, 20, 30, 60, 120)
_USUAL_RATE = 10


class Playback:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.clock = clock
        self.step = 0
        #: None until a drawing has told it.
        self.count: int | None = None
        self.rate = _USUAL_RATE
        #: The steps that a trim would start and end with.
        self.first_mark: int | None = None
        self.last_mark: int | None = None
        #: While it plays: the step at which it started, and when.
        self._start: tuple[int, float] | None = None

    @property
    def is_playing(self) -> bool:
        return self._start is not None

    @property
    def last_step(self) -> int:
        return (self.count or 1) - 1

    @property
    def kept(self) -> range:
        """The steps between the marks."""
        last = self.last_step if self.last_mark is None else self.last_mark
        return range(self.first_mark or 0, last + 1)

    @property
    def is_marked(self) -> bool:
        return len(self.kept) <= self.last_step

    def go_to(self, step: int) -> None:
        self.step = max(0, step if self.count is None else min(step, self.last_step))
        if self.is_playing:
            self._start = self.step, self.clock()

    def play(self) -> None:
        """From the end, it starts over."""
        self._start = self.step, self.clock()
        if self.step >= self.last_step:
            self.go_to(0)

    def pause(self) -> None:
        self._start = None

    def change_speed(self, notches: int) -> None:
        self.rate = _RATES[max(0, min(_RATES.index(self.rate) + notches, len(_RATES) - 1))]
        self.go_to(self.step)

    def advance(self) -> None:
        """To the step that is due by the clock. Those that there was no time for are dropped."""
        if self._start and self.count:
            step, started = self._start
            self.step = min(step + round((self.clock() - started) * self.rate), self.last_step)
            if self.step == self.last_step:
                self.pause()

    def mark_first(self) -> None:
        """Marking the same step again takes the mark away."""
        self.first_mark = None if self.first_mark == self.step else self.step
        if not self.kept:
            self.last_mark = None

    def mark_last(self) -> None:
        self.last_mark = None if self.last_mark == self.step else self.step
        if not self.kept:
            self.first_mark = None

    def load_another(self, step: int) -> None:
        """Its length is not known yet, and the marks were for the one before."""
        self.count = self.first_mark = self.last_mark = None
        self.go_to(step)
