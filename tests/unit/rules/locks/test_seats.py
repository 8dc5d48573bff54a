"""Locks with several seats."""

import pytest

from devtools.cluster.manifests import YEARLY
from runreceipt.model import names
from runreceipt.model.lease import Lease
from runreceipt.model.policy import ClusterRunPolicy
from tests.support.gate_story import GateStory

DB = {"lock": "db"}


def fleet(count, capacity=3, settings=DB, takes=60):
    story = GateStory()
    story.policy(locks={"DB": {"capacity": capacity}})
    for number in range(count):
        story.guarded(f"job{number}", "0 18 * * *", settings, takes=takes)
    return story


def running(story):
    return [receipt for receipt in story.receipts() if receipt.holds_lock]


def test_ten_cronjobs_run_three_at_a_time_and_leave_no_seat_held():
    story = fleet(10).until("18:00:30")
    assert "All 3 seats are taken" in story.receipts()[-1].status.summary
    for lease in story.world.all(Lease):
        story.world.remove(lease)
    story.restart()
    story.until("18:10:00")
    assert ([line[:8] for line in story.started()], story.peak) == (
        ["18:00:00"] * 3 + ["18:01:00"] * 3 + ["18:02:00"] * 3 + ["18:03:00"],
        3,
    )
    assert [lease.name for lease in story.world.all(Lease) if lease.record.holder] == []


def test_raising_the_capacity_wakes_waiters_and_lowering_it_stops_nobody():
    story = fleet(8, capacity=2, takes=600).until("18:01:00")
    story.policy(locks={"db": {"capacity": 4}})
    assert len(running(story.until("18:02:00"))) == 4
    story.policy(locks={"db": {"capacity": 1}})
    assert len(running(story.until("18:03:00"))) == 4
    assert len(running(story.until("18:10:30"))) == 2, "two later seats are still held, so no seat is granted"
    assert len(running(story.until("18:12:00"))) == 1


@pytest.mark.parametrize(("concurrency", "at_once"), [("Forbid", 1), ("Replace", 1), ("Allow", 3)])
def test_a_cronjob_that_forbids_overlap_holds_one_seat_and_blocks_no_other(concurrency, at_once):
    story = GateStory()
    story.policy(locks={"db": {"capacity": 4}})
    story.guarded("feed", YEARLY, DB, takes=60, concurrency_policy=concurrency)
    story.guarded("other", YEARLY, DB, takes=1)
    for number in range(3):
        story.by_hand("feed", f"run{number}")
    assert len(running(story)) == at_once
    story.by_hand("other", "other")
    assert story.started("other") == ["17:59:30 other"]
    assert len(story.until("18:05:00").started("run")) == 3


def test_one_waiter_takes_over_from_one_stale_holder():
    story = fleet(3, settings=DB | {"stale-after": "5m", "takeover": "WhenStale"}, takes=3600)
    story.guarded("late", "10 18 * * *", DB)
    story.until("18:10:20")
    assert [receipt.status.stop is not None for receipt in story.receipts()[:3]].count(True) == 1


@pytest.mark.parametrize(
    ("lock", "own", "shared", "seats"),
    [
        ("db", {"locks": {"db": {"capacity": 3}}, "selector": {"matchLabels": {"a": "b"}}}, {}, 3),
        ("db", {"locks": {"db": {"capacity": 3}}}, {"locks": {"db": {"capacity": 2}}}, 2),
        ("db", {"locks": {"db": {"capacity": 3}}}, {"enforce": {"lock": "db"}}, 1),
        ("db", {"locks": {"bd": {"capacity": 3}}}, {}, 1),
        ("cluster/db", {"locks": {"cluster/db": {"capacity": 3}}}, {}, 1),
        (
            "cluster/db",
            {},
            {"locks": {"cluster/db": {"capacity": 5}}, "namespaceSelector": {"matchLabels": {"a": "b"}}},
            5,
        ),
    ],
)
def test_who_sets_a_capacity(lock, own, shared, seats):
    story = GateStory()
    story.policy(**own)
    story.put(ClusterRunPolicy, "shared", **shared)
    story.replica.hear()
    assert story.replica.cache.capacity("news", lock) == seats


@pytest.mark.parametrize(
    "lock", ["db", "seat2-db", "db-seat2", "cluster/db", "cluster/seat2-db", "runreceipt-lockseat2-db"]
)
def test_no_locks_name_gives_the_lease_of_another_locks_seat(lock):
    first = names.named_lease("news", lock, "system")
    second = names.seat_lease(first, 2)
    assert (names.first_seat(first), names.seat_number(first)) == (first, 1)
    assert (names.first_seat(second), names.seat_number(second), second != first) == (first, 2, True)
