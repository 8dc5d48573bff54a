"""When a pod that was force-deleted can be said to have ended."""

from datetime import timedelta

import pytest

from devtools.simulation.timeline import Timeline
from runreceipt.model.base import Meta
from runreceipt.model.builtin.batch import Job
from runreceipt.model.builtin.pods import Pod
from runreceipt.model.lease import LeaseSpec, NodeHeartbeat


def beat(story, ago):
    before = story.world.get(NodeHeartbeat, "node", "kube-node-lease")
    metadata = before.metadata if before else Meta(name="node", namespace="kube-node-lease")
    story.world.put(NodeHeartbeat(metadata=metadata, spec=LeaseSpec(renew_time=story.world.now - ago)))


@pytest.mark.parametrize("alive", [True, False])
def test_a_node_that_shows_ready_must_also_have_a_heartbeat_from_after_the_grace_period(alive):
    story = Timeline()
    story.add("work", "0 18 * * *", takes=3600, guard=True)
    beat(story.until("18:01:00"), timedelta(seconds=5))
    for obj in (*story.world.all(Pod), *story.world.all(Job)):
        story.world.remove(obj)
    story.until("18:02:30")
    assert story.receipts()[0].holds_lock
    if alive:
        beat(story, timedelta(seconds=5))
    assert story.until("18:03:00").receipts()[0].holds_lock is not alive
