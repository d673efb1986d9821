"""The fitted numbers, and the file that holds them."""

import hashlib
import logging
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from types import MappingProxyType

import msgspec
import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from groupwatch.activity.gnn import GraphNetwork
from groupwatch.activity.schema import SCHEMA, Schema, UnknownNameError, align
from groupwatch.errors import SettingsError
from groupwatch.labels import UNNAMED
from groupwatch.records import Floats

log = logging.getLogger(__name__)

VERSION = "4"  # of the format. A feature or a label that changes its meaning takes a new name instead.
FILE_NAME = "activity.safetensors"
SHIPPED_FOLDER = Path(str(resources.files("groupwatch_models") / "weights"))

VERSION_KEY = "groupwatch_activity"
# Tensors of bytes, because safetensors writes several metadata keys in any order.
SCHEMA_KEY = "schema"  # JSON
CHECKSUM_KEY = "sha256"  # of all other tensors
SECTOR_BYTES = 512


@dataclass(frozen=True, slots=True)
class UnaryNetworks:
    """The networks that look at an observation."""

    bond: GraphNetwork  # apart or together, for a pair
    action: GraphNetwork
    exercise: GraphNetwork  # one of EXERCISE_ACTIVITIES, or another
    social: GraphNetwork  # which other


@dataclass(frozen=True, slots=True)
class Weights:
    """Laid out as SCHEMA says, whatever their file held."""

    unary: UnaryNetworks
    interaction: GraphNetwork
    ssvm: Floats
    group_confidence: Floats  # for each label, a logistic model of whether it is right
    scene_confidence: Floats

    @classmethod
    def of(cls, networks: dict[str, GraphNetwork], *tables: Floats) -> "Weights":
        """From the networks by their names, and the rest in order."""
        unary = UnaryNetworks(**{name: network for name, network in networks.items() if name != "interaction"})
        return cls(unary, networks["interaction"], *tables)

    def networks(self) -> dict[str, GraphNetwork]:
        return {name: getattr(self if name == "interaction" else self.unary, name) for name in SCHEMA.networks}


def load_weights(path: Path | None) -> Weights:
    """The weights in a file that `groupwatch train` wrote, or the shipped ones."""
    path = path or SHIPPED_FOLDER / FILE_NAME
    if not path.is_file():
        raise SettingsError(f"{path}: no such weights file; name the {FILE_NAME} that `groupwatch train` wrote")
    try:
        with safe_open(path, "numpy") as file:
            version = (file.metadata() or {}).get(VERSION_KEY)
            if version is None:
                raise SettingsError(f"{path} holds some other model, not weights from `groupwatch train`")
            if version not in _READERS:
                raise SettingsError(f"{path} has weights of version {version}, not {VERSION}; run `groupwatch train`")
            tensors, schema = _READERS[version]({name: file.get_tensor(name) for name in list(file.keys())})
        weights = _assemble(align(tensors, schema))
    except OSError as error:
        raise SettingsError(f"{path} cannot be read: {error}") from error
    except UnknownNameError as error:
        raise SettingsError(
            f"{path} was fitted with {str(error)!r}, which this version lacks; upgrade, or run `groupwatch train`"
        ) from error
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise SettingsError(f"{path} is damaged, or not a weights file from `groupwatch train` ({error})") from error
    if lacking := ", ".join(sorted(SCHEMA.labels() - schema.labels() - {UNNAMED.name})):
        log.warning("%s was fitted without %s, so that is never reported; run `groupwatch train`", path, lacking)
    return weights


def encode_weights(weights: Weights) -> bytes:
    tensors = {name: getattr(weights, name) for name in ("ssvm", "group_confidence", "scene_confidence")}
    for name, network in weights.networks().items():
        tensors |= {f"{name}.{depth}": layer for depth, layer in enumerate(network.layers)}
    return encode_tensors(tensors, SCHEMA)


def encode_tensors(tensors: dict[str, Floats], schema: Schema) -> bytes:
    stored = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}
    stored[SCHEMA_KEY] = np.frombuffer(msgspec.json.encode(schema), np.uint8)
    return save(stored | {CHECKSUM_KEY: np.frombuffer(_digest(stored), np.uint8)}, {VERSION_KEY: VERSION})


def _read_with_schema(stored: dict[str, Floats]) -> tuple[dict[str, Floats], Schema]:
    tensors = _verified(stored)
    schema = msgspec.json.decode(tensors.pop(SCHEMA_KEY).tobytes(), type=Schema)
    return tensors, schema


def _read_version_2(stored: dict[str, Floats]) -> tuple[dict[str, Floats], Schema]:
    """All such files had one schema, which they left unsaid. Those of the first release have no checksum either."""
    schema = msgspec.json.decode((SHIPPED_FOLDER / "version-2-schema.json").read_bytes(), type=Schema)
    if CHECKSUM_KEY in stored:
        return _verified(stored), schema
    for name in sorted(stored):
        # Layers start from random numbers, so a sector of zeros in one is a disk's doing.
        if name.partition(".")[0] in schema.networks and bytes(SECTOR_BYTES) in stored[name].tobytes():
            raise ValueError(f"a part of {name} is zeroed")
    return stored, schema


_READERS = MappingProxyType({"2": _read_version_2, "3": _read_with_schema, "4": _read_with_schema})


def _verified(stored: dict[str, Floats]) -> dict[str, Floats]:
    """Without the checksum."""
    tensors = dict(stored)
    if CHECKSUM_KEY not in tensors or tensors.pop(CHECKSUM_KEY).tobytes() != _digest(tensors):
        raise ValueError("its checksum is wrong")
    return tensors


def _digest(tensors: dict[str, Floats]) -> bytes:
    digest = hashlib.sha256()
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype.str} {tensor.shape}".encode() + tensor.tobytes())
    return digest.digest()


def _assemble(tensors: dict[str, Floats]) -> Weights:
    networks = {
        name: GraphNetwork(tuple(tensors[f"{name}.{depth}"].astype(np.float32) for depth in range(signature.depth + 1)))
        for name, signature in SCHEMA.networks.items()
    }
    return Weights.of(networks, tensors["ssvm"], tensors["group_confidence"], tensors["scene_confidence"])
