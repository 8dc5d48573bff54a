"""Freezes, spreads, retries, backfills and seats, as the pages show them."""

import pytest

from devtools.simulation.timeline import at
from runreceipt.model.backfill import RunBackfill
from runreceipt.model.freeze import ClusterRunFreeze, RunFreeze
from tests.support.archived_story import ArchivedStory
from tests.support.gate_story import GateStory


@pytest.fixture
def story():
    return GateStory()


def test_a_freeze_shows_who_and_why_while_it_lasts_and_on_the_run_that_waited(story, tmp_path):
    story.guarded("feed", "*/20 * * * *")
    story.add("unguarded", "*/20 * * * *")
    story.put(RunFreeze, "upgrade", until=at("18:25:00"), reason="new database", requestedBy="ada")
    story.put(ClusterRunFreeze, "theirs", until=at("19:00:00"), reason="a secret", cronJobs=["elsewhere"])
    site = ArchivedStory(story.until("18:05:00"), tmp_path)
    banner = "Frozen until Dec 24, 18:25 UTC by ada: new database (RunFreeze upgrade)"
    for url in ("/", "/cronjobs/news/feed"):
        assert banner in site.read(url).text and "a secret" not in site.read(url).text
    assert "Frozen: starts at 18:25:00" in site.read("/cronjobs/news/feed").text
    assert "Frozen" not in site.read("/cronjobs/news/unguarded").text
    story.until("18:30:00")
    site.catch_up()
    assert "Frozen until" not in site.read("/").text
    for url in ("/cronjobs/news/feed", "/receipts/news/feed-29968940"):
        assert (
            "Waited for a freeze: RunFreeze upgrade by ada, until 2026-12-24 18:25:00 UTC: new" in site.read(url).text
        )


def test_a_coming_slot_starts_when_the_page_said(story, tmp_path):
    story.guarded("extract", "0 * * * *", {"spread": "20m"})
    story.guarded("load", "0 * * * *", {"after": "extract"})
    site = ArchivedStory(story, tmp_path)
    promised = [site.read(f"/cronjobs/news/{name}").text for name in ("extract", "load")]
    (start,) = (line[:8] for line in story.until("18:30:00").started("extract"))
    assert start != "18:00:00" and f"Spread: starts at {start}" in promised[0]
    assert f"Upstream pending: starts at {start}" in promised[1]


def test_a_slot_that_a_retry_made_up_counts_as_a_success(story, tmp_path):
    story.guarded("feed", "0 * * * *", {"retry": "2", "idempotent": "true"}, exits=1)
    story.until("18:00:06").runs["feed"] = 5, 0
    site = ArchivedStory(story.until("18:30:00"), tmp_path)
    text = site.read("/cronjobs/news/feed").text
    assert "retry for the slot 2026-12-24 18:00:00 UTC" in text
    assert "Succeeded 100% 1 of 1 slots, 1 made up" in text and "Dec 100%" in text
    assert "1 failed; 1 made up later" in site.read("/report").text


def test_a_backfill_shows_its_progress_and_who_asked(story, tmp_path):
    story.guarded("feed", "0 * * * *", {"work": "Publish"}, takes=600, starting_deadline_seconds=60)
    story.scheduling = False
    story.until("20:30:00")
    span = {"from": at("18:00:00"), "to": at("20:00:00")}
    story.put(RunBackfill, "outage", cronJob="feed", reason="the outage", requestedBy="ada", **span)
    text = ArchivedStory(story.until("20:45:00"), tmp_path).read("/cronjobs/news/feed").text
    assert f"Running: Dec 24, 18:00 to Dec 24, 20:00. {story.world.get(RunBackfill, 'outage').status.message}" in text
    assert "By ada, 15m ago: the outage" in text and "backfill for the slot 2026-12-24 19:00:00 UTC" in text


def test_the_seats_of_a_lock_share_one_page(story, tmp_path):
    story.policy(locks={"db": {"capacity": 2}})
    for name in "abc":
        story.guarded(name, "0 * * * *", {"lock": "db"}, takes=600)
    site = ArchivedStory(story.until("18:05:00"), tmp_path)
    page = site.read("/locks")
    assert page.rows == ["runreceipt-lock-db"] * 2
    assert "seat 1 of 2" in page.text and "seat 2 of 2" in page.text
    story.until("18:30:00")
    site.catch_up()
    page = site.read("/locks/news/runreceipt-lock-db")
    assert {f"../../cronjobs/news/{name}" for name in "abc"} <= set(page.links)
    assert "1 wait, 10m in all" in page.text
