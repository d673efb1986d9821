"""Decides how much work to give up when the machine cannot keep up, and when to take it on again."""

WINDOW_S = 2.0
MOST_MISSED = 0.05  # of a window's frames, late or skipped
STRAINED_WINDOWS = 2  # one is a hiccup
FIRST_CALM_S, LONGEST_CALM_S = 10.0, 320.0


class Shedder:
    """Goes a level at a time. Each recovery that fails doubles the calm that the next one needs."""

    def __init__(self, levels: int) -> None:
        self.level = 0
        self._levels = levels
        self._window_start = self._calm_since = 0.0
        self._number_at_start = self._on_time = self._strained = 0
        self._calm_s = FIRST_CALM_S
        self._recovered_at: float | None = None

    def count(self, number: int, time: float, *, late: bool) -> None:
        self._on_time += not late
        if time - self._window_start < WINDOW_S:
            return
        missed = 1 - self._on_time / (number - self._number_at_start)
        self._window_start, self._number_at_start, self._on_time = time, number, 0
        self._strained = self._strained + 1 if missed > MOST_MISSED else 0
        if self._strained >= STRAINED_WINDOWS:
            if self._recovered_at is not None:
                failed = time - self._recovered_at < FIRST_CALM_S
                self._calm_s = min(2 * self._calm_s, LONGEST_CALM_S) if failed else FIRST_CALM_S
            self.level = min(self.level + 1, self._levels)
            self._strained, self._calm_since, self._recovered_at = 0, time, None
        elif self.level and not self._strained and time - self._calm_since >= self._calm_s:
            self.level -= 1
            self._calm_since = self._recovered_at = time
