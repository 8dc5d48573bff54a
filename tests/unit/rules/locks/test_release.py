"""Freeing a lock whose holder was stopped."""

from devtools.cluster.manifests import YEARLY
from devtools.simulation import workloads
from devtools.simulation.world import finished
from runreceipt.model.builtin.batch import Job
from runreceipt.model.builtin.pods import Pod
from runreceipt.model.lease import Lease
from runreceipt.rules.facts import Step
from runreceipt.rules.reconcile.plan import plan
from tests.support.gate_story import GateStory


def test_a_waiter_that_frees_the_lease_before_the_stopped_holder_does_still_learns_whom_it_displaced():
    story = GateStory()
    story.guarded("holder", YEARLY, {"lock": "db", "stale-after": "1m", "takeover": "WhenStale"}, takes=3600)
    story.guarded("rival", YEARLY, {"lock": "db"})
    story.by_hand("holder", "stuck")
    story.until("18:05:00").by_hand("rival", "next")
    workloads.end_pod(story.world, story.world.get(Pod, "stuck-pod"), 137)
    while story.world.get(Job, "stuck"):  # the holder's reconcile stalls once it has deleted its Job
        story.replica.hear()
        for write in next_writes(story):
            story.world.write(write)
    assert story.world.all(Lease)[0].record.holder.job == "stuck"
    del story.runs["holder"]
    story.settle()
    assert story.of_job("next").status.took_over_from.run_id == story.of_job("stuck").name


def next_writes(story):
    replica = story.replica
    return finished(replica.drive(lambda uncached: Step([], plan(replica.snapshot("holder", uncached)).writes)))
