"""The labels that groupwatch publishes. An activity is one row of ACTIVITY_TABLE, and the rest follows from it.

No order here has a meaning, because weights are matched by name. The settings import this, so it needs no numpy.
"""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from types import MappingProxyType
from typing import Literal, get_args

Action = Literal["standing", "walking", "running"]
ACTIONS: tuple[Action, ...] = get_args(Action)

NO_INTERACTION = "none"
STRANGER_INTERACTIONS = ("approaching", "leaving", "passing_by")
GROUP_INTERACTIONS = (  # these spread from pair to pair
    "facing_each_other",
    "standing_in_a_row",
    "standing_side_by_side",
    "walking_side_by_side",
    "walking_in_file",
    "running_side_by_side",
    "running_in_file",
    "dancing_together",
)
INTERACTIONS = (NO_INTERACTION, *STRANGER_INTERACTIONS, *GROUP_INTERACTIONS)


@dataclass(frozen=True, slots=True)
class Activity:
    name: str
    action: Action | None  # of those who take part; None if it may be any
    _: KW_ONLY
    # "exercise" sees motion alone: the clips of its activities have no facing, and a network would learn that.
    network: Literal["exercise", "social"] = "social"
    groups_do: str | None = None  # makes it an activity of the scene alone, in which each group does this
    stationary: bool = False  # done on the spot, so it is told from other such activities over a longer time
    in_transit: bool = False  # on a road, it is road_crossing
    has_hosts: bool = False  # those who are joined or left take part too, though they stand
    min_people: int = 2  # in view, for the scene to be called so
    phrase: str | None = None  # in "6 people have been ...", if not the name

    # Training
    interactions: tuple[str, str] | None = None  # of two members in file, and abreast, where a clip labels no pairs
    sample_weight: float = 1.0  # under 1 if it is rarer before a fixed camera than in the clips


# What fits no other row, as a fight does. It is published as null.
UNNAMED = Activity("unnamed", None, network="exercise", min_people=1, sample_weight=0.6)

ACTIVITY_TABLE = (
    Activity(
        "jogging",
        "running",
        network="exercise",
        min_people=1,
        interactions=("running_in_file", "running_side_by_side"),
        sample_weight=0.6,
    ),
    Activity(
        "chasing", "running", network="exercise", interactions=("running_in_file", "running_in_file"), sample_weight=0.6
    ),
    Activity(
        "dancing",
        None,
        network="exercise",
        stationary=True,
        interactions=("dancing_together", "dancing_together"),
        sample_weight=0.05,
    ),
    UNNAMED,
    Activity(
        "waiting",
        "standing",
        stationary=True,
        min_people=1,
        interactions=("standing_side_by_side", "standing_side_by_side"),
    ),
    Activity("queuing", "standing", stationary=True, interactions=("standing_in_a_row", "standing_in_a_row")),
    Activity("talking", "standing", stationary=True, interactions=("facing_each_other", "facing_each_other")),
    Activity(
        "walking", "walking", in_transit=True, min_people=1, interactions=("walking_in_file", "walking_side_by_side")
    ),
    Activity("crossing", "walking", groups_do="walking", in_transit=True, phrase="crossing each other's paths"),
    Activity("gathering", "walking", groups_do="walking", has_hosts=True),
    Activity("dismissal", "walking", groups_do="walking", has_hosts=True, phrase="dispersing"),
)
# No network tells these two. A zone that is marked as a road does, and a detector that has weighed the evidence itself.
ROAD_CROSSING = Activity("road_crossing", "walking", phrase="crossing the road")
SCATTERING = Activity("scattering", "running")

PUBLISHED_ACTIVITIES: Mapping[str, Activity] = MappingProxyType(
    {row.name: row for row in (*ACTIVITY_TABLE, ROAD_CROSSING, SCATTERING) if row is not UNNAMED}
)
ACTIVITIES = tuple(row.name for row in ACTIVITY_TABLE)
GROUP_ACTIVITIES = tuple(row.name for row in ACTIVITY_TABLE if not row.groups_do)
SCENE_ONLY_ACTIVITIES = tuple(row.name for row in ACTIVITY_TABLE if row.groups_do)
EXERCISE_ACTIVITIES = tuple(row.name for row in ACTIVITY_TABLE if row.network == "exercise")
SOCIAL_ACTIVITIES = tuple(row.name for row in ACTIVITY_TABLE if row.network == "social")
TRANSIT_ACTIVITIES = tuple(row.name for row in ACTIVITY_TABLE if row.in_transit)


def activities_with(action: Action) -> tuple[str, ...]:
    return tuple(row.name for row in ACTIVITY_TABLE if row.action == action)
