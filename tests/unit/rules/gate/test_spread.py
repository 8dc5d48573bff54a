"""The offsets of `spread`."""

from collections import Counter
from datetime import timedelta

from devtools.simulation.timeline import at
from runreceipt.rules.gate.spread import start_time
from tests.support.gate_story import GateStory

SLOT, TEN_MINUTES = at("18:00:00"), timedelta(minutes=10)


def test_many_cronjobs_start_evenly():
    minutes = Counter(start_time(("news", f"job-{n}"), TEN_MINUTES, SLOT).minute for n in range(2000))
    assert sorted(minutes) == list(range(10))
    assert 150 < min(minutes.values()) <= max(minutes.values()) < 250


def test_an_offset_never_passes_half_the_window_or_half_the_time_to_the_next_slot():
    starts = [start_time(("news", f"job-{n}"), TEN_MINUTES, SLOT, at("18:30:00"), at("18:02:00")) for n in range(200)]
    assert at("18:00:55") < max(starts) < at("18:01:00")


def test_the_offset_is_the_same_for_every_slot_survives_a_restart_and_is_no_delay():
    story = GateStory()
    story.guarded("feed", "0 * * * *", {"spread": "20m"}, starting_deadline_seconds=100)
    due = start_time(("news", "feed"), timedelta(minutes=20), SLOT)
    assert due > at("18:01:40"), "the offset should pass startingDeadlineSeconds"
    assert story.until("18:00:05").told() == ["18:00 x1 Waiting Spread None None"]
    assert f"{due:%H:%M:%S} UTC" in story.receipts()[0].status.summary
    story.restart()
    assert [moment for moment, _ in story.until("19:30:00").starts] == [due, due + timedelta(hours=1)]
    assert story.told()[0] == "18:00 x1 Succeeded Completed None None"
    story.by_hand("feed", "now")
    assert story.started("now") == ["19:30:00 now"]
