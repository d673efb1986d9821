"""Finds the people in a picture: shares pixels out among looks, runs the network on each, and joins the answers."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from groupwatch.errors import GroupwatchError
from groupwatch.perception.geometry import size_of
from groupwatch.perception.looks import SURVEY, Focus, Look, Tile
from groupwatch.perception.session import Network, Session
from groupwatch.records import Floats, Picture, Size
from groupwatch_models.builders.profiles import DetectorProfile

STRIDE = 32
PADDING = 114
NOISE = 0.1
DUPLICATE_IOU = 0.6
MAX_TILES = 4
SMALLEST_LOOK = 0.2  # of the network's usual pixels; on fewer, DETR falls apart
PERSON_HEIGHT = 0.088  # wanted in the input, as a share of the side of a square of the usual pixels
CROWDED_ZOOM = 2.5  # added to the scale when all stand on top of each other
MAX_ZOOM = 3.0  # over the scale at which the whole picture has the usual pixels


class NotANumberError(GroupwatchError):
    pass


@dataclass(frozen=True, slots=True)
class DetectorNetwork(Network):
    profile: DetectorProfile
    finds_keypoints: bool = False
    frugal: bool = False  # it is slow, so large people may be seen smaller than in a plain look at everything

    @property
    def usual_pixels(self) -> int:
        return self.usual[1] * self.usual[2]

    @property
    def takes_any_shape(self) -> bool:
        return self.smallest != self.largest


@dataclass(frozen=True, slots=True)
class Found:
    boxes: Floats  # (N, 4) best first
    scores: Floats  # (N,) on groupwatch's one scale
    keypoints: Floats | None  # (N, 17, 3) in input pixels
    pixels: int = 0  # that the network was given
    detail: float = 1.0  # the scale at which it saw people, over the one that was wanted


class Detector:
    def __init__(self, network: DetectorNetwork, session: Session) -> None:
        self._network, self._session = network, session

    def find(self, picture: Picture, focus: Focus = SURVEY, max_pixels: float = math.inf) -> Found:
        """The smallest look is taken even if it has more than `max_pixels`, and a survey may have twice as many."""
        max_pixels *= 2 if focus.regions is None else 1
        tiles = self._tiles(size_of(picture), focus, max_pixels)
        scales = [self._wanted_scale(size_of(picture), focus, tile) for tile in tiles]
        rooms = self._input_sizes(tiles, scales, max_pixels)
        rows = np.vstack([self._look(picture, *look) for look in zip(tiles, rooms, scales, strict=True)])
        rows = rows[list(cv2.dnn.NMSBoxes(rows[:, :4].tolist(), rows[:, 4].tolist(), 0, DUPLICATE_IOU))]
        keypoints = rows[:, 5:].reshape(-1, 17, 3) if self._network.finds_keypoints else None
        pixels, wanted = (sum(map(math.prod, sizes)) for sizes in (rooms, self._input_sizes(tiles, scales, math.inf)))
        return Found(rows[:, :4].copy(), rows[:, 4].copy(), keypoints, pixels, math.sqrt(pixels / wanted))

    def _wanted_scale(self, size: Size, focus: Focus, tile: Tile) -> float:
        side = math.sqrt(self._network.usual_pixels)
        plain = side / math.sqrt(size[0] * size[1])
        if not focus.person_height:
            return plain
        wanted_height = PERSON_HEIGHT * side * (1 + CROWDED_ZOOM * focus.crowding)
        wanted = min(wanted_height / (focus.person_height * tile.relative_height(focus)), MAX_ZOOM * plain)
        return wanted if self._network.frugal and not focus.searching else max(wanted, plain)

    def _tiles(self, size: Size, focus: Focus, max_pixels: float) -> list[Tile]:
        """Splits the picture for as long as a tile has too many people, or shows them much too small.

        A network of fixed shape would cost as much again for each tile.
        """
        network, tiles = self._network, [Tile.whole(size, focus)]
        most = min(MAX_TILES, max_pixels / (2 * SMALLEST_LOOK * network.usual_pixels))

        def strain(tile: Tile) -> float:
            if len(tile.people) < 2:
                return 0
            wanted = self._wanted_scale(size, focus, tile) ** 2 * float(tile.squeezed_size.prod())
            return max(len(tile.people) / network.profile.most_people, wanted / (2 * network.usual_pixels))

        while network.takes_any_shape and len(tiles) + 1 <= most:
            tiles.sort(key=strain)
            if strain(tiles[-1]) <= 1:
                break
            tiles += tiles.pop().halves(focus)
        return tiles

    def _input_sizes(self, tiles: list[Tile], scales: list[float], max_pixels: float) -> list[Size]:
        network = self._network
        if not network.takes_any_shape:
            return [(network.usual[2], network.usual[1])] * len(tiles)
        shapes = np.array([tile.squeezed_size for tile in tiles])
        pixels = np.minimum(np.square(scales) * shapes.prod(1), network.usual_pixels)
        pixels = np.maximum(pixels * min(max_pixels / pixels.sum(), 1), SMALLEST_LOOK * network.usual_pixels)
        granted = np.minimum(np.sqrt(pixels / shapes.prod(1)), network.largest[1] / shapes.max(1))
        sizes = np.maximum(np.rint(shapes * granted[:, None] / STRIDE).astype(int) * STRIDE, network.smallest[1])
        return [(width, height) for width, height in sizes.tolist()]

    def _look(self, picture: Picture, tile: Tile, room: Size, scale: float) -> Floats:
        """The network's rows for the tile's own people, with the camera's boxes and groupwatch's scores."""
        profile = self._network.profile
        scale = math.inf if self._network.takes_any_shape else scale  # that input was made to measure
        look = Look.at(picture, tile, room, scale, fill=profile.fit == "stretch")
        batch, (width, height) = self._session.batch((1, room[1], room[0], 3)), size_of(look.picture)
        left, top = offset = np.subtract(room, (width, height)) // 2 * (profile.fit == "centre")
        if (width, height) != room:
            batch[:] = PADDING
        batch[0, top : top + height, left : left + width] = look.picture
        rows = self._session.run(batch)[0].astype(np.float64)
        if np.isnan(rows[:, 4]).any():
            raise NotANumberError(f"the detector {self._network.name} answered with NaN")
        if profile.debias:
            profile.debias(rows, room[1])
        theirs, ours = np.transpose(profile.score_scale)
        rows[:, 4] = np.interp(rows[:, 4], theirs, ours)
        rows = rows[rows[:, 4] > NOISE]
        low, high = (look.to_camera(rows[:, :2] + side * rows[:, 2:4] / 2 - offset) for side in (-1, 1))
        rows[:, :2], rows[:, 2:4] = low, high - low
        return np.asarray(rows[(rows[:, 2:4] >= 1).all(1) & tile.owns(rows[:, :4])])
