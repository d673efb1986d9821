import contextlib
import resource
import sqlite3
import threading
from time import monotonic

import pytest

from edge.delivery import outbox as module
from edge.delivery.courier import Courier
from edge.delivery.outbox import Letter, Outbox
from edge.errors import GroupwatchError
from tests.rig import until


def letters(first, last, size=0):
    return [Letter("topic", b"%d" % k + b" " * size, f"e{k}", False) for k in range(first, last)]


def numbers(parcels):
    return [int(parcel.payload) for parcel in parcels]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "outbox.sqlite"


@contextlib.contextmanager
def full_disk():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_only_what_was_acknowledged_is_gone_after_a_restart(path):
    outbox = Outbox(path, 100)
    outbox.update(letters(0, 5), [])
    outbox.update([], outbox.take(4)[1:3])
    outbox.close()
    outbox = Outbox(path, 100)
    outbox.update(letters(5, 6), [])
    assert (outbox.waiting, numbers(outbox.take(10))) == (4, [0, 3, 4, 5])


def test_open_episodes_are_remembered_even_with_no_broker(path):
    outbox = Outbox(path, 100, delivers=False)
    outbox.update([Letter("t", b"a starts", "a", True), Letter("t", b"b starts", "b", True)], [])
    outbox.update([Letter("t", b"a ends", "a", False), Letter("t", b"b changes", "b", True)], [])
    outbox.close()
    outbox = Outbox(path, 100)
    assert (outbox.left_open, outbox.waiting) == ([b"b changes"], 0)


def test_past_the_limit_the_oldest_are_dropped_and_counted(path):
    outbox = Outbox(path, 1000)
    for start in range(0, 50_000, 500):
        outbox.update(letters(start, start + 500, size=300), [])
    assert (outbox.lost, numbers(outbox.take(2000))) == (49_000, list(range(49_000, 50_000)))
    outbox.close()
    assert path.stat().st_size < 1_000_000


def test_on_a_full_disk_letters_go_on_in_order_and_are_stored_later(path, monkeypatch):
    monkeypatch.setattr(module, "KEPT_IN_MEMORY", 5)
    monkeypatch.setattr(module.log, "disabled", True)
    outbox = Outbox(path, 100)
    outbox.update(letters(0, 2), [])
    with full_disk():
        outbox.update(letters(2, 8), [])
        problem, taken = outbox.problem, outbox.take(4)
        outbox.update([], taken)
    assert "cannot be written" in problem
    assert (outbox.lost, numbers(taken), outbox.waiting) == (1, [0, 1, 3, 4], 3)
    outbox.update([], [])
    assert outbox.problem is None
    outbox.close()
    assert numbers(Outbox(path, 100).take(10)) == [5, 6, 7]


def test_it_opens_on_a_full_disk(path, monkeypatch):
    monkeypatch.setattr(module.log, "disabled", True)
    with full_disk():
        outbox = Outbox(path, 100)
        outbox.update(letters(0, 2), [])
    assert outbox.problem and numbers(outbox.take(5)) == [0, 1]


def another_format(path):
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 99")


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(path.read_bytes()[:5000]),
        lambda path: path.write_bytes(path.read_bytes()[:50]),
        lambda path: path.write_bytes(b"nonsense" * 1000),
        another_format,
    ],
)
def test_a_file_that_cannot_be_read_is_set_aside(path, damage, caplog):
    outbox = Outbox(path, 1000)
    outbox.update(letters(0, 500, size=100), [])
    outbox.close()
    damage(path)
    damaged = path.read_bytes()
    outbox = Outbox(path, 1000)
    outbox.update(letters(7, 8), [])
    assert (outbox.problem, outbox.only_in_memory, numbers(outbox.take(5))) == (None, 0, [7])
    assert path.with_name("outbox.sqlite.damaged").read_bytes() == damaged
    assert "outbox.sqlite.damaged" in caplog.text


def test_two_services_cannot_share_an_outbox(path):
    with contextlib.closing(Outbox(path, 100)), pytest.raises(GroupwatchError, match="another groupwatch"):
        Outbox(path, 100)


def test_a_stalled_disk_holds_up_nobody_and_nothing_is_passed_on_before_it_is_stored(path, monkeypatch):
    outbox, disk, passed_on = Outbox(path, 100), threading.Event(), []
    update = outbox.update
    monkeypatch.setattr(outbox, "update", lambda *changes: disk.wait() and update(*changes))
    courier = Courier(outbox, None, passed_on.append)
    for letter in letters(0, 3):
        courier.post([letter])
    assert (passed_on, courier.waiting) == ([], 3)
    disk.set()
    until(lambda: passed_on == letters(0, 3))
    courier.close(monotonic() + 30)
