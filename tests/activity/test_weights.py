import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load, save

from groupwatch.activity.recogniser import Recogniser
from groupwatch.activity.schema import SCHEMA
from groupwatch.activity.weights import FILE_NAME, SHIPPED_FOLDER, encode_tensors, encode_weights, load_weights
from groupwatch.errors import SettingsError
from groupwatch.records import TRAIL_SAMPLES, TRAIL_STEP_S, Trails

SHIPPED = (SHIPPED_FOLDER / FILE_NAME).read_bytes()
TENSORS = {name: tensor for name, tensor in load(SHIPPED).items() if name not in ("schema", "sha256")}

# The first release's own file, and the same with the checksum that later ones of version 2 gave it.
VERSION_2 = (Path(__file__).parent / "data" / "weights-version-2.safetensors").read_bytes()
CHECKSUM = np.frombuffer(bytes.fromhex("2c8ddbe79a5f35a636d382ae3bfe8669a8a7ba312e5e3e696c6fe2a380eb67ef"), np.uint8)
VERSION_2_CHECKED = save(load(VERSION_2) | {"sha256": CHECKSUM}, {"groupwatch_activity": "2"})
VERSION_3 = (Path(__file__).parent / "data" / "weights-version-3.safetensors").read_bytes()


def altered(schema=SCHEMA, **tensors):
    return encode_tensors({name: it for name, it in (TENSORS | tensors).items() if it is not None}, schema)


def with_network(name, **changes):
    return replace(SCHEMA, networks=SCHEMA.networks | {name: replace(SCHEMA.networks[name], **changes)})


def opened(content, folder):
    (path := folder / "site.safetensors").write_bytes(content)
    return load_weights(path)


def fixed_scene(weights):
    """What is told of a queue of four, two who talk and two who walk by, from trails that no tracker touched."""
    start = np.array([*(-3 + 0.8 * np.arange(4) + 10j), 2 + 13j, 3.2 + 13j, -4 + 7j, -4 + 7.7j])
    facing, speed = np.array([-1, -1, -1, -1, 1, -1, 1, 1]) + 0j, np.array([0, 0, 0, 0, 0, 0, 1.3, 1.3])
    recogniser, ones = Recogniser(weights), np.ones(8)
    for now in np.arange(6) / 3:
        times = now - TRAIL_STEP_S * np.arange(TRAIL_SAMPLES)
        path = start[:, None] + speed[:, None] * times + 0.03 * np.exp(1j * np.outer(np.arange(11, 19), times))
        position = np.stack((path.real, path.imag), 2)
        boxes = np.dstack((100 * position, np.full(path.shape, 60.0), 1700 / path.imag))
        facings = np.stack((facing.real, facing.imag), 1)[:, None].repeat(TRAIL_SAMPLES, 1)
        told = recogniser.update(
            now, Trails(np.arange(8) + 1, 5 * ones, 0 * ones, ones > 0, position, boxes, facings, 0.0)
        )
    return told


def zeroed(content):
    return content[:65536] + bytes(32768) + content[65536 + 32768 :]


WRONG = {
    "empty": (b"", "damaged"),
    "cut short": (SHIPPED[:-100], "damaged"),
    "pickle": (pickle.dumps({"weights": [1.0]}), "not a weights file"),
    "report": (b'{"clips": 76, "objective": 0.4}', "not a weights file"),
    "another model": (save({"backbone.weight": np.ones(3)}), "some other model"),
    "another version": (save(load(SHIPPED), {"groupwatch_activity": "5"}), "version 5"),
    "missing table": (altered(ssvm=None), "ssvm"),
    "wrong shape": (altered(**{"bond.1": np.ones((3, 3), np.float32)}), "bond.1 should be"),
    "32 kB zeroed": (zeroed(SHIPPED), "checksum is wrong"),
    "checksum's name": (SHIPPED.replace(b"sha256", b"sha257"), "checksum is wrong"),
    "a name in the schema": (SHIPPED.replace(b"queuing", b"talking", 1), "checksum is wrong"),
    "version 2, zeroed": (zeroed(VERSION_2_CHECKED), "checksum is wrong"),
    "version 2, zeroed, without a checksum": (zeroed(VERSION_2), "is zeroed"),
    "version 2, checksum's name": (VERSION_2_CHECKED.replace(b"sha256", b"sha257"), "sha257"),
    "unknown label": (altered(with_network("bond", labels=("apart", "married"))), "fitted with 'married'.*upgrade"),
    "unknown feature": (
        altered(with_network("bond", node_features=("hat", *SCHEMA.networks["bond"].node_features[1:]))),
        "fitted with 'hat'",
    ),
    "another type": (SHIPPED.replace(b'"F32"', b'"I32"', 1), "checksum is wrong"),
    "not finite": (altered(ssvm=TENSORS["ssvm"] * np.nan), "finite"),
}


def test_the_shipped_weights_survive_a_round_trip_and_are_small():
    assert encode_weights(load_weights(None)) == SHIPPED
    assert len(SHIPPED) < 1_000_000


@pytest.mark.parametrize("content", [VERSION_2, VERSION_2_CHECKED], ids=["without a checksum", "with one"])
def test_version_2_opens_whole(content, tmp_path):
    weights = opened(content, tmp_path)
    migrated, old = load(encode_weights(weights)), load(VERSION_2)
    for name, tensor in old.items():
        assert np.isin(tensor, migrated[name]).all(), name
    assert_sane(weights)


def test_version_3_opens_whole(tmp_path):
    weights = opened(VERSION_3, tmp_path)
    migrated = load(encode_weights(weights))
    for name, tensor in load(VERSION_3).items():
        assert name in ("schema", "sha256") or np.isin(tensor, migrated[name]).all(), name
    assert_sane(weights)


def assert_sane(weights):
    """The figures are what the code of version 2 gave. A group's surroundings now take a little off."""
    told = fixed_scene(weights)
    assert [(it.members, it.activity, it.confidence) for it in (*told.groups, told.scene)] == [
        ((1, 2, 3, 4), "queuing", pytest.approx(0.99, abs=0.05)),
        ((5, 6), "talking", pytest.approx(0.89, abs=0.2)),
        ((7, 8), "walking", pytest.approx(1, abs=0.02)),
        ((1, 2, 3, 4), "queuing", pytest.approx(0.65, abs=0.01)),
    ]
    assert [it.kind for it in told.interactions] == ["standing_in_a_row"] * 6 + ["facing_each_other"]


def test_rows_and_columns_are_matched_by_name(tmp_path):
    social = SCHEMA.networks["social"]
    schema = with_network("social", node_features=social.node_features[::-1], labels=social.labels[::-1])
    schema = replace(schema, ssvm=SCHEMA.ssvm[::-1], scene_confidence=SCHEMA.scene_confidence[::-1])
    backwards = {name: TENSORS[name][::-1] for name in ("ssvm", "scene_confidence")}
    backwards["social.0"] = np.vstack((TENSORS["social.0"][-2::-1], TENSORS["social.0"][-1:]))
    backwards["social.3"] = TENSORS["social.3"][:, ::-1]
    assert encode_weights(opened(altered(schema, **backwards), tmp_path)) == SHIPPED


def test_a_feature_that_the_file_lacks_is_ignored(tmp_path):
    action = SCHEMA.networks["action"]
    schema = with_network("action", node_features=action.node_features[1:], edge_features=action.edge_features[:-1])
    fewer = {"action.0": TENSORS["action.0"][1:], "action.1": np.delete(TENSORS["action.1"], -2, 0)}
    nodes, edges = opened(altered(schema, **fewer), tmp_path).unary.action.layers[:2]
    assert not nodes[0].any() and np.array_equal(nodes[1:], fewer["action.0"])
    assert not edges[-2].any() and np.array_equal(np.delete(edges, -2, 0), fewer["action.1"])


def test_no_flipped_bit_changes_the_weights_unnoticed(tmp_path):
    random, path = np.random.default_rng(0), tmp_path / "site.safetensors"
    for place in [*random.integers(2000, size=150), *random.integers(len(SHIPPED), size=50)]:
        content = bytearray(SHIPPED)
        content[place] ^= 1 << int(random.integers(8))
        path.write_bytes(content)
        with pytest.raises(SettingsError):
            load_weights(path)


@pytest.mark.parametrize("case", WRONG)
def test_a_wrong_file_is_refused_in_one_line(case, tmp_path):
    content, cause = WRONG[case]
    with pytest.raises(SettingsError, match=rf"^\S*site.safetensors .*{cause}.*$"):
        opened(content, tmp_path)


def test_a_folder_is_answered_with_the_name_of_the_file(tmp_path):
    with pytest.raises(SettingsError, match=FILE_NAME):
        load_weights(tmp_path)
