"""What the receipts of a long line of waiters say, and how often they are written."""

from collections import Counter

import pytest

from devtools.simulation.timeline import Timeline
from runreceipt.model.receipt import RunReceipt
from runreceipt.rules.locks.line import FAR_BACK


def line_of(waiters, **settings):
    story = Timeline()
    for number in range(waiters + 1):
        story.add(f"user-{number:02}", "0 18 * * *", takes=20, guard=True, settings={"lock": "db", **settings})
    return story


def holders_named(story):
    return [r.status.lock.owner and r.status.lock.owner.cron_job for r in story.receipts() if not r.final]


@pytest.mark.parametrize("waiters", [10, 25])
def test_the_writes_of_a_receipt_do_not_grow_with_the_line(waiters):
    story = line_of(waiters).until("18:12:00")
    assert {receipt.status.phase for receipt in story.receipts()} == {"Succeeded"}
    assert max(Counter(receipt.name for receipt, _ in story.world.changes[RunReceipt]).values()) <= 12
    assert [r.status.waited_for.cron_job for r in story.receipts()[1:]] == [f"user-{n:02}" for n in range(waiters)]


def test_a_run_that_is_far_back_never_names_a_holder_that_has_ended():
    story = line_of(5)
    assert holders_named(story.until("18:00:10")) == ["user-00"] * 6
    assert holders_named(story.until("18:00:30")) == ["user-01"] * 3 + [None] * 2
    assert story.receipts()[-1].status.summary == f"Waiting: lock db held. {FAR_BACK}."


def test_every_waiter_shows_a_stale_holder():
    story = line_of(5, **{"stale-after": "1m", "takeover": "Never"})
    story.runs["user-01"] = 86400, 0
    assert holders_named(story.until("18:03:00")) == ["user-01"] * 5
    assert {receipt.status.lock.state for receipt in story.receipts()[1:]} == {"Stale"}


def test_a_run_that_gives_up_far_back_names_the_holder_of_that_moment():
    last = line_of(6, window="50s").until("18:00:55").receipts()[-1]
    assert (last.status.phase, last.status.lock.owner.cron_job, last.status.message) == ("Skipped", "user-02", "")
