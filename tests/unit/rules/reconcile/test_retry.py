"""The setting `retry`."""

import pytest

from devtools.simulation import workloads
from runreceipt.model.builtin.batch import Job
from runreceipt.model.builtin.pods import Pod
from runreceipt.rules.receipts import outcomes
from tests.support.gate_story import GateStory

DAILY, PUBLISH = "0 18 * * *", {"work": "Publish", "window": "1h", "retry": "2", "duplicate-key": "{date}"}


def failing(settings=PUBLISH, schedule=DAILY, **options):
    story = GateStory()
    story.guarded("feed", schedule, settings, exits=1, **options)
    return story


def slot(story):
    return story.receipts("feed")[0]


def paging(story):
    return [receipt.name for receipt in outcomes.open_escalations(story.receipts("feed"), [])]


def test_a_slot_that_fails_is_retried_under_its_own_key_and_window_and_pages_nobody():
    story = failing().until("18:01:00")
    assert (slot(story).status.rule, f"{slot(story).status.next_retry_at:%H:%M:%S}", paging(story)) == (
        "retry-pending",
        "18:03:50",
        [],
    )
    story.runs["feed"] = 5, 0
    story.restart()
    assert story.until("19:30:00").started() == ["18:00:00 feed-29968920", "18:03:50 feed-29968920-r1"]
    first, retry = story.receipts()
    assert (first.status.phase, first.status.rule, first.status.window_cost, paging(story)) == (
        "Failed",
        "retried",
        "DelayOnly",
        [],
    )
    assert (retry.spec.duplicate_key, retry.spec.window_closes_at) == (
        first.spec.duplicate_key,
        first.spec.window_closes_at,
    )
    assert (retry.status.handed_must_reread, outcomes.last_success(story.receipts())) == (True, retry)


def test_the_pause_grows_and_the_slot_pages_when_its_last_retry_fails():
    story = failing().until("18:11:00")
    assert paging(story) == []
    assert [line[:8] for line in story.until("19:30:00").started()] == ["18:00:00", "18:03:50", "18:11:25"]
    assert (paging(story), slot(story).status.rule) == (["feed-29968920"], "missed-window")
    assert "retried 2 times, and not again, because that is its limit" in slot(story).status.summary


@pytest.mark.parametrize(("held_for", "rule"), [(120, "retried"), (7200, "missed-window")])
def test_a_slot_that_a_lock_refuses_is_retried_and_pages_if_it_never_gets_it(held_for, rule):
    story = GateStory()
    story.guarded("holder", "0 0 1 1 *", {"lock": "db", "stale-after": "3h"}, takes=held_for)
    story.by_hand("holder", "long")
    story.guarded("feed", DAILY, PUBLISH | {"lock": "db", "on-locked": "Skip"})
    assert (slot(story.until("19:30:00")).status.rule, len(paging(story))) == (rule, int(rule != "retried"))


def test_a_retry_runs_once_though_its_job_is_deleted_as_it_ends():
    story = failing(PUBLISH | {"retry": "1"}).until("18:05:06")
    story.until("18:05:10")
    for job in story.world.all(Job):
        story.world.remove(job)
    story.restart()
    assert len(story.until("19:30:00").started()) == 2


@pytest.mark.parametrize("why", ["suspended", "deleted Job", "no time"])
def test_what_is_never_retried(why):
    story = failing(PUBLISH | ({"window": "30s"} if why == "no time" else {}), takes=25).until("18:00:10")
    if why == "suspended":
        workloads.edit_cronjob(story.world, "feed", suspend=True)
    elif why == "deleted Job":
        story.world.remove(story.world.all(Job)[0])
    assert (len(story.until("19:30:00").started()), paging(story)) == (1, ["feed-29968920"])


def test_a_newer_slot_waits_for_a_running_retry_though_its_cronjob_has_no_lock():
    story = failing({"retry": "1"}, "*/10 * * * *", concurrency_policy="Allow").until("18:00:10")
    story.runs["feed"] = 700, 0
    waiter = story.until("18:10:30").receipts()[-1].status
    assert (waiter.reason, waiter.lock.owner.run_id.startswith("feed-29968920-r1")) == ("LockHeld", True)
    assert (story.until("18:15:00").started()[-1], story.peak) == ("18:13:00 feed-29968930", 1)


def test_a_retry_that_hangs_is_taken_over_for_the_next_slot():
    settings = {"retry": "1", "stale-after": "5m", "takeover": "WhenStale"}
    story = failing(settings, "*/10 * * * *", concurrency_policy="Allow").until("18:00:10")
    story.runs["feed"] = 7200, 0
    story.until("18:10:05")
    workloads.end_pod(story.world, story.world.get(Pod, "feed-29968920-r1-pod"), 143)
    assert story.until("18:11:00").of_job("feed-29968920-r1").status.reason == "TakenOver"
    assert (story.started()[-1][9:], story.peak) == ("feed-29968930", 1)


def test_a_retry_that_still_waits_is_given_up_for_the_next_slot():
    story = failing({"retry": "3", "lock": "db"}, "*/10 * * * *").until("18:00:10")
    story.guarded("holder", "0 0 1 1 *", {"lock": "db"}, takes=700)
    story.by_hand("holder", "long")
    assert story.until("18:11:55").started("feed") == ["18:00:00 feed-29968920", "18:11:50 feed-29968930"]
