"""Stale holders: which are stopped, which are not, and that none overlaps its successor."""

import uuid

import pytest

from devtools.cluster.manifests import BUSYBOX, EVERY_MINUTE
from devtools.cluster.stand_in import StandInKubelet
from devtools.faults.testbed import Process
from tests.support.runs import Cable, Run, Slot, guarded, jobless, observed, pick, shown, states

pytestmark = [pytest.mark.pods, pytest.mark.slow]

FEED = {"lock": "feed", "queue": "feed"}
KEPT = {"lock__state": "Stale", "nextAction": "Escalate", "rule": "stale-lock-kept"}


def rival(kube, world):
    return Run(kube, guarded("rival", "receipt handoff mustReread; room", world, settings=FEED))


def takes_over(successor, holder, world, stale_reason):
    """The successor's final status, after checking that each receipt names the other."""
    world.await_arrival(successor.job)
    world.open(successor.job)
    status = successor.succeeds()
    assert world.met == []
    assert pick(status["tookOverFrom"], "runId", "staleReason") == (holder.receipt["spec"]["runId"], stale_reason)
    stopped = holder.shows(phase="Displaced", reason="TakenOver")
    assert stopped["displacedBy"]["runId"] == successor.receipt["spec"]["runId"]
    assert status["hold"]["fencingToken"] > stopped["hold"]["fencingToken"]
    assert holder.kube.find("jobs", holder.job) is None
    return status


@pytest.fixture
def other_node(kube):
    """A Node with no room for pods, and no kubelet but the test."""
    kubelet = StandInKubelet(kube, f"other-{uuid.uuid4().hex[:6]}")
    yield kubelet
    for pod in kube.list("pods"):
        kube.delete("pods", pod["metadata"]["name"], grace=0)
    kube.delete("nodes", kubelet.node)


@pytest.mark.parametrize("level", [observed, guarded])
def test_scenario_1_an_image_that_does_not_exist(kube, wait_for, operator_metrics, level):
    cronjob = level("job", "true", schedule=EVERY_MINUTE, image="localhost/none:1", settings={"start-timeout": "10s"})
    holder = Slot(kube, cronjob)
    blocked = shown(lambda: jobless(kube)[0], lock__owner__runId=holder.job, lock__staleReason="CannotStart", **KEPT)
    assert blocked["mutation"] == holder.shows(**KEPT)["mutation"] == "NotAttempted"
    wait_for(lambda: "localhost/none:1" in holder.status["summary"])

    good_tag = {"op": "replace", "path": "/spec/jobTemplate/spec/template/spec/containers/0/image", "value": BUSYBOX}
    opt_in = {"op": "add", "path": "/metadata/annotations/runreceipt.dev~1takeover", "value": "WhenSafe"}
    kube.patch("cronjobs", "job", [good_tag, opt_in])
    holder.shows(phase="Displaced", reason="TakenOver", mustReread=False)
    kube.patch("cronjobs", "job", {"metadata": {"annotations": {"runreceipt.dev/start-timeout": None}}})
    status = Slot(kube, "job", after=holder).shows(phase="Succeeded", tookOverFrom__runId=holder.job, mustReread=False)
    assert "handedMustReread" not in status
    counted = {"namespace": kube.namespace, "stale_reason": "CannotStart"}
    assert operator_metrics().sum("runreceipt_stale_takeovers_total", **counted) == 1


def test_scenario_2_a_pod_that_hangs_in_terminating(kube, other_node):
    cronjob = observed(
        "job",
        "true",
        settings={"takeover": "WhenStale"},
        job={"activeDeadlineSeconds": 5},
        pod={"nodeName": other_node.node, "terminationGracePeriodSeconds": 1},
        schedule=EVERY_MINUTE,
    )
    holder = Slot(kube, cronjob)
    pod = other_node.start(other_node.pod_of(holder.job))

    def blocked():
        other_node.set_ready(True)
        return jobless(kube)[0]

    status = shown(blocked, phase="Skipped", lock__owner__runId=holder.job, **KEPT)
    assert f"Pod {pod['metadata']['name']} has not ended" in status["summary"]
    assert "stop" not in holder.shows(phase="Running", **KEPT)
    assert len(kube.list("jobs")) == 1
    other_node.finish(pod, exit_code=137)
    holder.shows(phase="Failed", reason="DeadlineExceeded")
    assert "tookOverFrom" not in Slot(kube, "job", after=holder).status


def test_a_holder_that_ignores_sigterm_and_reported_nothing(kube, world, operator_metrics):
    settings = FEED | {"takeover": "WhenStale", "stale-after": "10s"}
    holder = Run(kube, guarded("holder", "room", world, settings=settings, pod={"terminationGracePeriodSeconds": 20}))
    world.await_arrival(holder.job)
    # Nobody wants the lock yet, so it is left alone.
    assert "stop" not in holder.shows(lock__takeover="Allowed", **KEPT)
    successor = rival(kube, world)
    status = takes_over(successor, holder, world, "TooOld")
    assert holder.status["attempts"][0]["exitCode"] == 137
    assert pick(status, "windowCost", "nextAction") == ("DuplicateRisk", "Escalate")
    assert successor.output() == "true\n"
    counted = {"namespace": kube.namespace, "cronjob": "holder", "stale_reason": "TooOld"}
    assert operator_metrics().sum("runreceipt_stale_takeovers_total", **counted) == 1


def test_a_frozen_holder_that_wakes_up_can_post_nothing(kube, world, environment, wait_for):
    script = """
        post() { receipt once "$1" -- wget -qO- --post-data= "$WORLD/posts/$1"; }
        post first
        room &
        gate frozen
        post second
        gate "exit-$?"
    """
    settings = FEED | {"takeover": "WhenSafe", "progress-timeout": "5s"}
    holder = Run(kube, guarded("holder", script, world, settings=settings, pod={"terminationGracePeriodSeconds": 30}))
    world.await_arrival("frozen")
    world.await_arrival(holder.job)
    with wait_for(lambda: Process(environment.plane, holder.pod["status"]["containerStatuses"][0])).frozen():
        world.open("frozen")
        successor = rival(kube, world)
        holder.shows(stop__confirmed=True)
    world.await_arrival("exit-77")
    status = takes_over(successor, holder, world, "NoProgress")
    assert world.posts == ["first"]
    assert status["nextAction"] == "None"
    assert successor.output() == "true\n"


def test_when_safe_waits_for_an_open_side_effect(kube, world):
    script = 'receipt once post -- wget -qO- "$WORLD/gate/posting"; room'
    holder = Run(kube, guarded("holder", script, world, settings=FEED | {"takeover": "WhenSafe", "stale-after": "5s"}))
    world.await_arrival("posting")
    successor = rival(kube, world)
    successor.shows(reason="LockHeld", **KEPT)
    assert "stop" not in holder.status
    world.open("posting")
    status = takes_over(successor, holder, world, "TooOld")
    assert states(kube) == {"post": "Committed"}
    assert status["nextAction"] == "None"


def test_when_stale_hands_on_the_key_that_it_left_in_doubt(kube, world):
    script = 'receipt once post -- wget -qO- "$WORLD/room/$JOB"'
    holder = Run(kube, guarded("holder", script, world, settings=FEED | {"takeover": "WhenStale", "stale-after": "5s"}))
    world.await_arrival(holder.job)
    successor = Run(kube, guarded("rival", "receipt handoff keysInDoubt; room", world, settings=FEED))
    status = takes_over(successor, holder, world, "TooOld")
    assert successor.output() == "post\n"
    assert pick(status, "windowCost", "rule") == ("DuplicateRisk", "duplicate-risk")
    assert holder.status["effects"]["keysInDoubt"] == ["post"]


def test_a_deleted_job_abandons_its_lock_once_its_pod_has_ended(kube, world):
    holder = Run(kube, guarded("holder", "room", world, settings=FEED, pod={"terminationGracePeriodSeconds": 15}))
    world.await_arrival(holder.job)
    successor = rival(kube, world)
    successor.shows(reason="LockHeld")
    kube.delete("jobs", holder.job)
    world.await_arrival(successor.job)
    assert world.met == []
    successor.shows(tookOverFrom__state="Abandoned", handedMustReread=True, nextAction="RebuildState")
    holder.shows(phase="Failed", reason="JobDeleted", lock__state="Abandoned")


def test_a_silent_holder_escalates_and_is_not_stopped(kube, world, wait_for):
    cable = Cable(21200)
    options = {"settings": FEED | {"takeover": "WhenStale"}, "pod": {"securityContext": {"sysctls": cable.sysctls}}}
    holder = Run(kube, guarded("holder", "room", world, **options))
    world.await_arrival(holder.job)
    wait_for(lambda: holder.status["sidecar"]["heardAt"])
    waiter = rival(kube, world)
    with cable.cut():
        waiter.shows(lock__staleReason="Silent", **KEPT)
    waiter.shows(lock__state="Live", nextAction="RetryLater")
    assert "stop" not in holder.status
    assert world.is_inside(holder.job)


def test_a_holder_on_an_unreachable_node_is_not_taken_over(kube, world, other_node):
    settings = FEED | {"takeover": "WhenStale", "stale-after": "5s"}
    holder = Run(kube, guarded("holder", "true", settings=settings, pod={"nodeName": other_node.node}))
    other_node.start(other_node.pod_of(holder.job))
    other_node.set_ready(False)
    waiter = rival(kube, world)
    unreachable = f"Pod {holder.pod['metadata']['name']} has not ended: its node {other_node.node} is unreachable"
    waiter.shows(phase="Waiting", lock__detail=unreachable, **KEPT)
    assert "stop" not in holder.status

    # Deleting the Job and forcing its pod out says nothing about what runs there.
    pod = holder.pod["metadata"]["name"]
    kube.delete("jobs", holder.job)
    kube.delete("pods", pod, grace=0)
    waiter.shows(phase="Waiting", lock__staleReason="TooOld", lock__detail=unreachable, **KEPT)
    holder.shows(phase="Running", reason="Stopping")
    assert world.visitors == []

    taint = {"key": "node.kubernetes.io/out-of-service", "effect": "NoExecute"}
    kube.patch("nodes", other_node.node, {"spec": {"taints": [taint]}})
    world.await_arrival(waiter.job)
