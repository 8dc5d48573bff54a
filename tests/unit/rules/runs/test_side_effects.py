"""What becomes of a key when its run is not seen to end, and when it is restored from a backup."""

from datetime import timedelta

import msgspec
import pytest
from msgspec.structs import replace

from devtools.simulation import workloads
from devtools.simulation.timeline import Timeline, at
from runreceipt.model import names
from runreceipt.model.builtin.batch import Job
from runreceipt.model.builtin.pods import Pod
from runreceipt.model.effect import SideEffect

KEYED = {"duplicate-key": "{date}"}


def running(**settings):
    story = Timeline()
    story.add("digest", "0 * * * *", takes=600, guard=True, settings=KEYED | settings)
    return story.until("18:01:00")


def key_state(story):
    [key] = story.world.all(SideEffect)
    return key.status.state


@pytest.mark.parametrize(
    ("settings", "state", "next_slot"),
    [({}, "InDoubt", "Waiting KeyHeld"), ({"idempotent": "true"}, "Aborted", "Running Started")],
)
def test_a_key_whose_run_ended_unseen_is_in_doubt_unless_the_work_is_idempotent(settings, state, next_slot):
    story = running(**settings)
    for obj in (*story.world.all(Pod), *story.world.all(Job)):
        story.world.remove(obj)
    story.restart()
    [lost] = story.until("18:10:00").receipts()
    assert (lost.status.phase, key_state(story)) == ("Unknown", state)
    assert (lost.status.window_cost == "DuplicateRisk") is (state == "InDoubt")
    assert next_slot in story.until("19:01:00").told()[-1]


@pytest.mark.parametrize(("code", "state"), [(143, "Aborted"), (0, "InDoubt")])
def test_the_key_of_a_deleted_job_is_freed_only_if_its_pod_was_seen_to_fail(code, state):
    story = running()
    story.world.remove(story.world.all(Job)[0])
    story.settle()
    workloads.end_pod(story.world, story.world.all(Pod)[0], code)
    assert key_state(story.until("18:10:00")) == state


def test_a_run_that_fails_frees_its_key():
    story = running()
    workloads.end_pod(story.world, story.world.all(Pod)[0], 1)
    assert key_state(story.until("18:10:00")) == "Aborted"


def expiring(**span):
    return {names.EXPIRES: str(int((at("18:00:00") + timedelta(**span)).timestamp()))}


@pytest.mark.parametrize(
    ("labels", "state"),
    [
        (expiring(hours=1) | {names.STATE: "Committed"}, "Committed"),
        (expiring(hours=1) | {names.STATE: "Aborted"}, "InDoubt"),
        ({names.UNSETTLED: "true", names.STATE: "Attempted"}, "InDoubt"),
        (expiring(days=20), "Committed"),
        (expiring(hours=20), "InDoubt"),
        ({names.EXPIRES: "soon"}, "InDoubt"),
        ({}, "InDoubt"),
    ],
)
def test_a_key_that_is_restored_without_its_status_is_never_free(labels, state):
    metadata = {"name": "key", "labels": labels, "creationTimestamp": "2026-12-24T18:00:00Z"}
    key = msgspec.convert({"metadata": metadata, "spec": {"queue": "q", "key": "k", "kind": "Effect"}}, SideEffect)
    assert key.status.state == state
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(key), type=SideEffect) == key
    assert replace(key, spec=key.spec) == key
