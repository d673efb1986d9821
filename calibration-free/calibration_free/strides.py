"""The strides that the plane is fitted to: a bounded sample that spreads over people, the picture and time."""

import math
import random
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

# One person's box, and their box again some seconds later.
STRIDE = np.dtype([("person", "i8"), ("time", "f8"), ("seconds", "f8"), ("boxes", "f8", (2, 4)), ("rank", "f8")])
Strides = NDArray[Any]

MAX_STRIDES = 2400
MAX_STRIDES_PER_PERSON = 10
MIN_MOVE = 0.3  # box heights from a person's last stride, since someone who stands tells nothing new
CELL = 0.125  # picture widths
FADING_S = 3 * 3600.0  # a person who came this much earlier is e times less likely to be kept
GONE_S = 60.0


@dataclass(slots=True)
class _Person:
    rank: float
    seen: float
    strides: int = 0
    place: complex = complex(math.inf)


class Sampler:
    """Picks the strides that tell something new, and draws lots for how long each person's are kept."""

    def __init__(self) -> None:
        self._people: dict[int, _Person] = {}
        self._lots = random.Random(0)

    def rank(self, time: float) -> float:
        """Keeping the highest ranks is a reservoir sample whose weights fade with age."""
        return time / FADING_S - math.log(self._lots.expovariate(1) + 1e-12)

    def meet_again(self) -> None:
        """For when the view may have changed."""
        self._people.clear()

    def pick(self, strides: Strides, time: float) -> tuple[Strides, NDArray[np.bool_]]:
        """Those worth keeping, and whether each is its person's first."""
        self._people = {number: person for number, person in self._people.items() if time - person.seen < GONE_S}
        rows, ranks, first = [], [], []
        ends = strides["boxes"][:, 1].tolist()
        for row, (number, (x, y, _, height)) in enumerate(zip(strides["person"].tolist(), ends, strict=True)):
            if not (person := self._people.get(number)):
                person = self._people[number] = _Person(self.rank(time), time)
            person.seen = time
            if person.strides < MAX_STRIDES_PER_PERSON and abs(complex(x, y) - person.place) > MIN_MOVE * height:
                rows.append(row)
                ranks.append(person.rank)
                first.append(not person.strides)
                person.strides, person.place = person.strides + 1, complex(x, y)
        picked = strides[rows]
        picked["rank"] = ranks
        return picked, np.array(first, bool)


def thinned(strides: Strides) -> Strides:
    """At most MAX_STRIDES. The lowest ranks go first, from the parts of the picture that hold the most."""
    if len(strides) <= MAX_STRIDES:
        return strides
    column, row = np.floor(strides["boxes"][:, 1, :2] / CELL).T
    cells = 1000 * row + column
    order = np.lexsort((-strides["rank"], cells))
    place_in_cell = np.arange(len(order)) - np.searchsorted(cells[order], cells[order])
    return strides[np.sort(order[np.argsort(place_in_cell, kind="stable")[:MAX_STRIDES]])]
