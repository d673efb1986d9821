"""Turns wavering sightings into episodes with one start and one end.

An episode belongs to people, not to a group id, so it outlives a regrouping. It starts when enough evidence has added
up, and ends after a long silence.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from groupwatch.events.records import Event, EventType, Interruption, Sighting
from groupwatch.labels import SCATTERING, SCENE_ONLY_ACTIVITIES

# Each second of a sighting adds its confidence less DOUBT to the evidence; each second without one takes FADE away.
DOUBT = 0.5
FADE = 0.5
ENOUGH = 0.5  # for an episode to start
MAX_STEP_S = 0.5  # a gap between frames is no evidence

ENDED_S = 8.0  # of silence, which counts for more while the same people surely do something else
FLEETING_ENDED_S = 1.5  # for what groups do with each other, which is over in a few seconds
CONTRADICTION = 5.0
REST_S = 5.5  # after an end, before the same people can start the same again
MEMBER_S = 6.0  # someone who is missed for longer has left the episode


@dataclass(slots=True, eq=False)
class Episode:
    since: float
    seen: float
    latest: Sighting
    people: dict[int, float]  # who took part lately, and when last
    evidence: float = 0
    silence: float = 0
    not_before: float = -math.inf
    number: int | None = None  # None until started

    def see(self, time: float, sighting: Sighting) -> None:
        if self.number is None and not self.evidence:
            self.since = time
        self.seen, self.latest, self.silence = time, sighting, 0
        self.people = {person: seen for person, seen in self.people.items() if time - seen <= MEMBER_S}
        self.people.update(dict.fromkeys(sighting.members, time))


class ActivityWatch:
    def __init__(self, numbers: Iterator[int]) -> None:
        self._numbers = numbers
        self._episodes: list[Episode] = []  # those that have started come first
        self._time = 0.0

    @property
    def ongoing(self) -> list[Episode]:
        return [episode for episode in self._episodes if episode.number is not None]

    def step(self, time: float, sightings: Sequence[Sighting]) -> list[Event]:
        elapsed, self._time = min(time - self._time, MAX_STEP_S), time
        shares = self._share_out(time, [sighting for sighting in sightings if sighting.activity])
        busy = {person: sighting.confidence for sighting in sightings for person in sighting.members}
        events, kept = [], []
        for episode in self._episodes:
            activity = episode.latest.activity
            enough = 0 if activity == SCATTERING.name else ENOUGH  # its detector has weighed the evidence
            ended_s = FLEETING_ENDED_S if activity in SCENE_ONLY_ACTIVITIES else ENDED_S
            if episode in shares:
                episode.see(time, _joined(shares[episode]))
                episode.evidence = max(episode.evidence + elapsed * (episode.latest.confidence - DOUBT), 0)
            else:
                otherwise = fmean(busy.get(person, 0) for person in episode.latest.members)
                episode.silence += elapsed * (1 + CONTRADICTION * otherwise**2)
                episode.evidence = max(min(episode.evidence, enough) - elapsed * FADE, 0)

            if (
                episode.number is None
                and episode in shares
                and episode.evidence >= enough
                and time >= episode.not_before
            ):
                episode.number = next(self._numbers)
                events.append(_event("activity.started", episode))
            elif episode.number is not None and max(episode.silence, time - episode.seen) > ended_s:
                events.append(_event("activity.ended", episode))
                episode = Episode(time, time, episode.latest, episode.people, not_before=time + REST_S)
            if episode.number is not None or episode.evidence or time < episode.not_before:
                kept.append(episode)
        self._episodes = sorted(kept, key=lambda episode: episode.number is None)
        return sorted(events, key=lambda event: event.type != "activity.ended")

    def interrupt(self, reason: Interruption) -> list[Event]:
        events = [_event("activity.ended", episode, reason) for episode in self.ongoing]
        self._episodes = []
        return events

    def _share_out(self, time: float, sightings: Sequence[Sighting]) -> dict[Episode, list[Sighting]]:
        """Gives each sighting to the oldest episode of its activity that has one of its people, or to a new one."""
        rank_of = {
            (episode.latest.activity, person): rank
            for rank, episode in reversed(list(enumerate(self._episodes)))
            for person in episode.people
        }
        shares: dict[Episode, list[Sighting]] = {}
        for sighting in sightings:
            keys = [(sighting.activity, person) for person in sighting.members]
            rank = min((rank_of[key] for key in keys if key in rank_of), default=len(self._episodes))
            if rank == len(self._episodes):
                self._episodes.append(Episode(time, time, sighting, {}))
                rank_of.update(dict.fromkeys(keys, rank))
            shares.setdefault(self._episodes[rank], []).append(sighting)
        return shares


def _joined(sightings: list[Sighting]) -> Sighting:
    if len(sightings) == 1:
        return sightings[0]
    members = tuple(sorted({person for sighting in sightings for person in sighting.members}))
    zones = tuple(dict.fromkeys(zone for sighting in sightings for zone in sighting.zones))
    return Sighting(sightings[0].activity, members, max(sighting.confidence for sighting in sightings), None, zones)


def _event(kind: EventType, episode: Episode, reason: Interruption | None = None) -> Event:
    assert episode.number is not None
    seen = episode.latest
    return Event(
        kind,
        episode.number,
        seen.members,
        episode.since,
        episode.seen - episode.since,
        seen.group,
        seen.activity,
        seen.confidence,
        seen.zones,
        interrupted=reason,
    )
