"""The colours and captions that the picture and the map share."""

from groupwatch.delivery.wording import spoken
from groupwatch.records import ActivityResult, Group, People

Colour = tuple[int, int, int]  # BGR


def colour(rgb: str) -> Colour:
    red, green, blue = bytes.fromhex(rgb.removeprefix("#"))
    return blue, green, red


def css(bgr: Colour) -> str:
    return f"#{bytes(bgr[::-1]).hex()}"


def blend(one: Colour, other: Colour) -> Colour:
    return (one[0] + other[0]) // 2, (one[1] + other[1]) // 2, (one[2] + other[2]) // 2


GROUND = colour("#161b22")
INK = colour("#0d1117")
PAPER = colour("#f0f3f6")
FAINT = colour("#8b949e")
ALONE = colour("#d7dde4")
ZONE = colour("#79c0ff")
ROAD = colour("#ff9b8e")
LINE = colour("#ffe066")
GROUPS = [colour(rgb) for rgb in ("#ffa94d", "#38d9a9", "#f783ac", "#4dabf7", "#c0eb75", "#b197fc", "#ffd43b")]


def group_colour(group: Group) -> Colour:
    return GROUPS[(group.id - 1) % len(GROUPS)]


def person_colours(people: People, activity_result: ActivityResult) -> list[Colour]:
    grouped = {member: group_colour(group) for group in activity_result.groups for member in group.members}
    rows = zip(people.ids.tolist(), people.lifeless.tolist(), strict=True)
    return [FAINT if lifeless else grouped.get(person, ALONE) for person, lifeless in rows]


def caption(group: Group) -> str:
    return f"{len(group.members)} {spoken(group.activity or 'together')}"
