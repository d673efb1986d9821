"""Who is near whom, and how each such pair stands and moves. No feature depends on which of the two comes first."""

import math

import numpy as np

from groupwatch.activity.gnn import Features
from groupwatch.activity.motion import Vectors
from groupwatch.kernel import kernel
from groupwatch.records import Floats, Ints

NEIGHBOURS = 9  # each person is paired with the nearest few, so that work grows with the head count, not its square
MAX_PAIR_DISTANCE_M = 20.0

PAIR_FEATURES = (
    "distance",
    "velocity_gap",
    "slower_speed",
    "closing",
    "faster_speed",
    "sideways_gap",
    "height_gap",
    "mean_distance",
    "sideways_scatter",
    "latest_velocity_gap",
    "lasting_velocity_gap",
    "latest_closing",
    "lasting_closing",
    "same_heading",
    "least_heading_toward",
    "most_heading_toward",
    "in_file",
    "abreast",
    "time_to_nearest",
    "distance_at_nearest",
    "paths_cross",
    "lingering",
    "parting",
    "off_course",
)
PAIR_GAZE_FEATURES = tuple(
    f"{when}_{name}"
    for when in ("recent", "lasting")
    for name in ("same_gaze", "least_gaze_toward", "most_gaze_toward", "gaze_in_row", "gaze_abreast")
)
CROWD_FEATURES = ("chain_gap", "least_excess", "most_excess", "crowding", "head_count", "shared_time", "age_gap")


@kernel
def find_pairs(place: Vectors) -> Ints:
    """Rows (a, b) with a < b, in rising order."""
    count = len(place)
    linked = np.zeros((count, count), np.bool_)
    nearest, squared = np.empty(NEIGHBOURS + 1, np.int64), np.empty(NEIGHBOURS + 1)
    for a in range(count):
        found = 0
        for b in range(count):
            apart = (place[a].real - place[b].real) ** 2 + (place[a].imag - place[b].imag) ** 2
            if a != b and apart < (MAX_PAIR_DISTANCE_M**2 if found < NEIGHBOURS else squared[NEIGHBOURS - 1]):
                slot = found
                while slot and squared[slot - 1] > apart:
                    nearest[slot], squared[slot] = nearest[slot - 1], squared[slot - 1]
                    slot -= 1
                nearest[slot], squared[slot] = b, apart
                found = min(found + 1, NEIGHBOURS)
        for b in nearest[:found]:
            linked[min(a, b), max(a, b)] = True
    flat = np.flatnonzero(linked)
    pairs = np.empty((len(flat), 2), np.int64)
    for row in range(len(flat)):
        pairs[row, 0], pairs[row, 1] = divmod(flat[row], count)
    return pairs


@kernel
def describe_pairs(pairs: Ints, place: Vectors, velocity: Vectors, position: Floats, boxes: Floats) -> Features:
    features = np.empty((len(pairs), len(PAIR_FEATURES)), np.float32)
    for row in range(len(pairs)):
        a, b = pairs[row, 0], pairs[row, 1]
        offset = place[b] - place[a]
        line = _unit(offset)
        sight = _unit(place[a] + place[b])
        latest, drift, lasting = (
            velocity[b, 0] - velocity[a, 0],
            velocity[b, 1] - velocity[a, 1],
            velocity[b, 2] - velocity[a, 2],
        )
        speed_a, speed_b = length_of(velocity[a, 1]), length_of(velocity[b, 1])
        same, least, most, in_file, abreast = _bearings(_heading(velocity[a, 1]), _heading(velocity[b, 1]), line)
        mean_distance, scatter = _history(position, a, b, sight)
        until = -_dot(offset, drift) / (_dot(drift, drift) + 0.1)
        miss = length_of(offset + drift * until)
        soon = min(-_dot(offset, latest) / (_dot(latest, latest) + 0.01), 8.0)
        values = (
            math.log(0.3 + length_of(offset)),
            math.log(0.15 + length_of(drift)),
            math.log(0.3 + min(speed_a, speed_b)),
            _squash(-_dot(drift, line)),
            math.log(0.3 + max(speed_a, speed_b)),
            math.log(0.3 + abs(_dot(offset, sight * 1j))),
            math.sqrt(abs(boxes[a, 0, 3] - boxes[b, 0, 3]) / (boxes[a, 0, 3] + boxes[b, 0, 3])),
            math.log(0.3 + mean_distance),
            math.log(0.05 + scatter),
            math.log(0.15 + length_of(latest)),
            math.log(0.1 + length_of(lasting)),
            _squash(-_dot(latest, line)),
            _squash(-_dot(lasting, line)),
            same,
            least,
            most,
            in_file,
            abreast,
            _squash(until / 3),
            math.log(0.5 + miss),
            max(-same, 0.0) / (1 + (miss / 4) ** 4) / (1 + (until / 4) ** 4),
            1 / (1 + (length_of(offset) / 2) ** 4) / (1 + (max(speed_a, speed_b) / 0.5) ** 4),
            math.log((0.5 + length_of(offset)) / (0.5 + mean_distance)),
            math.log(0.4 + min(length_of(offset + latest * max(soon, 0.0)), 4.0)),
        )
        for column in range(len(values)):
            features[row, column] = values[column]
    return features


@kernel
def describe_gazes(pairs: Ints, place: Vectors, gaze: Vectors) -> Features:
    features = np.empty((len(pairs), len(PAIR_GAZE_FEATURES)), np.float32)
    for row in range(len(pairs)):
        a, b = pairs[row, 0], pairs[row, 1]
        line = _unit(place[b] - place[a])
        for when in range(2):
            values = _bearings(gaze[a, when], gaze[b, when], line)
            for column in range(len(values)):
                features[row, when * len(values) + column] = values[column]
    return features


@kernel
def describe_crowd(pairs: Ints, place: Vectors, velocity: Vectors, age: Floats, presence: Floats) -> Features:
    """What sets a pair apart from those around it: two metres is close in an empty square and far in a crowd."""
    count = len(place)
    gap, nearest, crowding = np.empty(len(pairs)), np.full(count, np.inf), np.zeros(count)
    for row in range(len(pairs)):
        a, b = pairs[row, 0], pairs[row, 1]
        distance = length_of(place[b] - place[a])
        gap[row] = 0.3 + distance + 2 * length_of(velocity[b, 1] - velocity[a, 1])
        for one, other in ((a, b), (b, a)):
            nearest[one] = min(nearest[one], gap[row])
            crowding[one] += presence[other] / (1 + (distance / 3) ** 2)
    chain = _chain_gaps(count, pairs, gap)
    head_count = math.log(1 + min(presence.sum(), 40.0))
    features = np.empty((len(pairs), len(CROWD_FEATURES)), np.float32)
    for row in range(len(pairs)):
        a, b = pairs[row, 0], pairs[row, 1]
        values = (
            math.log(chain[a, b]),
            math.log(gap[row] / max(nearest[a], nearest[b])),
            math.log(gap[row] / min(nearest[a], nearest[b])),
            math.log(1 + crowding[a] + crowding[b]),
            head_count,
            _squash(min(age[a], age[b]) / 4),
            _squash(abs(age[a] - age[b]) / 2),
        )
        for column in range(len(values)):
            features[row, column] = values[column]
    return features


@kernel
def _chain_gaps(count: int, pairs: Ints, gap: Floats) -> Floats:
    """The widest gap on the best chain of people between two. It is small between the ends of a queue."""
    widest = np.empty((count, count))
    first, following = np.arange(count), np.full(count, -1)  # each chain is a linked list
    for row in np.argsort(gap):
        kept, joined = first[pairs[row, 0]], first[pairs[row, 1]]
        if kept == joined:
            continue
        one = last = kept
        while one >= 0:
            other = joined
            while other >= 0:
                widest[one, other] = widest[other, one] = gap[row]
                first[other], other = kept, following[other]
            last, one = one, following[one]
        following[last] = joined
    return widest


@kernel
def _history(position: Floats, a: int, b: int, sight: complex) -> tuple[float, float]:
    """The mean distance, and the scatter of the offset across the line of sight, where a camera measures best."""
    samples, distance, total, squares = 0, 0.0, 0.0, 0.0
    for sample in range(0, position.shape[1], 4):
        offset = complex(
            position[b, sample, 0] - position[a, sample, 0], position[b, sample, 1] - position[a, sample, 1]
        )
        if not math.isfinite(offset.real + offset.imag):
            break
        across = _dot(offset, sight * 1j)
        samples, distance, total, squares = (
            samples + 1,
            distance + length_of(offset),
            total + across,
            squares + across**2,
        )
    samples = max(samples, 1)
    return distance / samples, math.sqrt(max(squares / samples - (total / samples) ** 2, 0.0))


@kernel
def _bearings(a: complex, b: complex, line: complex) -> tuple[float, float, float, float, float]:
    """For two directions: their likeness, the less and the more that one points at the other, in file, abreast."""
    a_toward, b_toward, common = _dot(a, line), -_dot(b, line), (a + b) / 2
    in_file, abreast = _dot(common, line) ** 2, _dot(common, line * 1j) ** 2
    return _dot(a, b), min(a_toward, b_toward), max(a_toward, b_toward), in_file, abreast


@kernel
def _heading(velocity: complex) -> complex:
    """A unit vector for someone who walks, and next to nothing for someone who stands."""
    return velocity * (1 / math.sqrt(_dot(velocity, velocity) + 0.2))


@kernel
def _squash(value: float) -> float:
    return value / math.sqrt(1 + value * value)


@kernel
def _dot(a: complex, b: complex) -> float:
    return a.real * b.real + a.imag * b.imag


@kernel
def length_of(vector: complex) -> float:
    return math.sqrt(_dot(vector, vector))


@kernel
def _unit(vector: complex) -> complex:
    return vector * (1 / (length_of(vector) + 1e-9))
