"""One CronJob's pile of hung Jobs."""

import random

import pytest
from msgspec.structs import replace

from devtools.simulation import workloads
from devtools.simulation.timeline import Timeline
from runreceipt.model.builtin.batch import CronJob, Job
from runreceipt.model.builtin.pods import Pod
from runreceipt.model.receipt import MAX_OVERLAPS, RunReceipt
from runreceipt.rules.reconcile import plan, track_job


@pytest.mark.parametrize("hung", [15, 30])
def test_one_more_job_beside_many_hung_ones_rewrites_no_other_receipt(hung):
    story = Timeline()
    story.add("hangs", takes=86400, concurrency_policy="Allow")
    story.until(f"18:{hung - 1}:30")
    before = len(story.world.changes[RunReceipt])
    newest = story.until(f"18:{hung}:30").receipts()[-1]
    assert {receipt.name for receipt, _ in story.world.changes[RunReceipt][before:]} == {newest.name}
    assert (len(newest.status.overlapped_with), newest.status.overlaps_omitted) == (MAX_OVERLAPS, hung - MAX_OVERLAPS)


def _pile(seed):
    """Every version of every receipt, while Jobs pile up and are disturbed."""
    chance, story = random.Random(seed), Timeline()
    world = story.world
    story.add("hangs", takes=86400, concurrency_policy="Allow", guard=seed % 2 == 0)
    for minute in range(26):
        story.until(f"18:{minute:02}:{chance.randrange(5, 55):02}")
        pod = chance.choice([pod for pod in world.all(Pod) if workloads.is_live(pod)])
        match chance.randrange(8) if minute > MAX_OVERLAPS else None:
            case 0:
                workloads.end_pod(world, pod, chance.randrange(2))
            case 1:
                workloads.terminate(world, pod)
            case 2:
                world.remove(pod)
            case 3:
                world.remove(chance.choice(world.all(Job)))
            case 4:
                cronjob = world.get(CronJob, "hangs")
                annotations = {"runreceipt.dev/start-timeout": f"{minute}m"}
                world.put(replace(cronjob, metadata=replace(cronjob.metadata, annotations=annotations)))
    story.until("18:30:00")
    return [(receipt.name, receipt.status) for receipt, _ in world.changes[RunReceipt]]


@pytest.mark.parametrize("seed", range(4))
def test_passing_over_unchanged_runs_changes_no_write(seed, monkeypatch):
    looks, advance = [], track_job.advance
    monkeypatch.setattr(track_job, "advance", lambda *args: looks.append(1) or advance(*args))
    writes, sparing = _pile(seed), len(looks)
    monkeypatch.setattr(plan, "CROWD", 1000)
    assert _pile(seed) == writes
    assert sparing < len(looks) - sparing
