"""What `guard --dry-run` says of the runs that the operator recorded before the guard was on."""

import pytest

from devtools.simulation.timeline import Timeline
from devtools.simulation.world import NAMESPACE
from runreceipt.model.builtin.batch import CronJob, Job
from runreceipt.model.policy import RunPolicy
from runreceipt.rules.audit import would_wait
from runreceipt.rules.audit.inventory import Inventory, subjects
from tests.support.gate_story import GateStory

DB = {"lock": "db"}


def told(story, name, *others, receipts=True):
    world = story.world
    inventory = Inventory(
        world.all(CronJob),
        policies=world.all(RunPolicy),
        jobs=world.all(Job),
        receipts=story.receipts() if receipts else [],
    )
    fleet = list(subjects(inventory, "UTC", world.now))
    subject = next(one for one in fleet if one.cronjob.name == name)
    joining = {(NAMESPACE, one) for one in (name, *others)}
    return list(would_wait.told(subject, would_wait.replay(subject, fleet, joining, world.now)))


def evening(*, guard=False, until="18:59:30", **settings):
    """`load` runs for 3 minutes from :00, :20 and :40. `report` starts at :01, :11, :21 and so on."""
    story = Timeline()
    story.add("load", "*/20 * * * *", takes=180, settings=DB, guard=guard)
    story.add("report", "1/10 * * * *", takes=30, settings=DB | settings)
    return story.until(until)


def test_it_says_how_many_runs_would_have_waited_and_for_whom():
    story = evening()
    assert told(story, "report", "load") == [
        "3 of 6 recorded would have waited: 3 for load",
        "the longest wait is 2m, at 2026-12-24 18:01 UTC",
        "for 3 of the 6 only the slot and duration remain, so an on-time start is assumed",
    ]
    assert told(story, "load", "report") == [
        "0 of 3 recorded would have waited",
        "3 of report would have had to wait because of this CronJob",
    ]


def test_the_count_is_what_the_guard_then_does():
    guarded = Timeline()
    guarded.add("load", "*/20 * * * *", takes=180, settings=DB, guard=True)
    guarded.add("report", "1/10 * * * *", takes=30, settings=DB, guard=True)
    runs = guarded.until("18:29:30").receipts("report")
    waited = sum(receipt.status.waited_for is not None for receipt in runs)
    assert waited and told(evening(until="18:29:30"), "report", "load")[0].startswith(f"{waited} of {len(runs)} ")


def test_a_cronjob_that_stays_unguarded_makes_nobody_wait():
    lines = told(evening(), "report")
    assert (lines[0], lines[-1][-17:]) == ("0 of 6 recorded would have waited", "guarded too: load")
    assert told(evening(guard=True), "report")[0].startswith("3 of 6 ")


@pytest.mark.parametrize(
    ("settings", "line"),
    [
        ({"on-locked": "Skip"}, "3 of 6 recorded would have been skipped: 3 for load"),
        ({"window": "1m"}, "3 of them would have been skipped when the window of 1m closed"),
        ({"lock": "other"}, "0 of 6 recorded would have waited"),
    ],
)
def test_the_settings_decide(settings, line):
    assert line in told(evening(**settings), "report", "load")


def test_runs_that_overlap_each_other_wait_only_under_allow():
    story = Timeline()
    story.add("allow", takes=90, settings=DB, concurrency_policy="Allow")
    story.add("forbid", takes=90)
    story.until("18:09:10")
    assert told(story, "allow")[0] == "9 of 10 recorded would have waited: 9 for its own earlier run"
    assert told(story, "forbid")[0].startswith("0 of ")


def test_of_two_that_start_together_one_waits():
    story = Timeline()
    for name in "ab":
        story.add(name, settings=DB)
    story.until("18:00:30")
    assert [told(story, name, "a", "b")[0][:6] for name in "ab"] == ["0 of 1", "1 of 1"]


@pytest.mark.parametrize("capacity", [1, 3, 5])
def test_as_many_wait_as_the_guard_makes_wait_for_a_seat(capacity):
    def five(guard):
        story = GateStory()
        story.policy(locks={"db": {"capacity": capacity}})
        for name in "abcde":
            story.add(name, "0 18 * * *", takes=60, settings=DB, guard=guard)
        return story.until("18:00:30")

    observed = five(guard=False)
    predicted = sum(told(observed, name, *"abcde")[0].startswith("1 of 1") for name in "abcde")
    assert predicted == 5 - capacity == sum(r.status.reason == "LockHeld" for r in five(guard=True).receipts())


@pytest.mark.parametrize(("concurrency", "count"), [("Allow", "0 of 2"), ("Forbid", "1 of 2")])
def test_a_cronjob_that_forbids_overlap_has_one_seat(concurrency, count):
    story = GateStory()
    story.policy(locks={"db": {"capacity": 3}})
    story.add("feed", "0 18 * * *", takes=60, settings=DB, concurrency_policy=concurrency)
    story.until("18:00:10").by_hand("feed", "again")
    assert told(story.until("18:00:20"), "feed")[0].startswith(count)


def test_with_no_receipts_the_jobs_are_read():
    assert told(evening(until="18:02:00"), "report", "load", receipts=False)[0].startswith("1 of 1 ")
    assert told(evening(until="17:59:50"), "report")[0].startswith("none is recorded yet")
