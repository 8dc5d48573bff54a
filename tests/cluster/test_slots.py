"""Slots for which Kubernetes makes no Job, or makes one late."""

from datetime import datetime

import pytest

from devtools.cluster.manifests import EVERY_MINUTE, daily, next_minute
from tests.support.runs import Slot, jobless, observed, pick, shown

pytestmark = [pytest.mark.pods, pytest.mark.slow]


def quota(kube, wait_for, hard):
    kube.create({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "tight"}, "spec": {"hard": hard}})
    wait_for(lambda: kube.get("quota", "tight")["status"]["hard"])


def test_scenario_4_a_quota_refuses_the_job(kube, wait_for):
    quota(kube, wait_for, {"count/jobs.batch": "0"})
    kube.create(observed("job", "true", schedule=daily(next_minute()), spec={"startingDeadlineSeconds": 20}))
    status = shown(lambda: jobless(kube)[0], phase="Missed", reason="CreateFailed", rule="keeps-failing")
    assert "exceeded quota: tight" in status["summary"]
    assert pick(status, "readBeforeLock", "mutation") == ("NotRead", "NotAttempted")


def test_scenario_4_a_quota_refuses_the_pods(kube, wait_for):
    quota(kube, wait_for, {"pods": "0"})
    holder = Slot(kube, observed("job", "true", schedule=EVERY_MINUTE, settings={"start-timeout": "5s"}))
    stale = {"lock__state": "Stale", "lock__staleReason": "CannotStart", "nextAction": "Escalate"}
    status = shown(lambda: jobless(kube)[0], lock__owner__runId=holder.job, cause__reason="Quota", **stale)
    assert "exceeded quota: tight" in status["summary"]
    assert holder.shows(**stale)["mutation"] == "NotAttempted"


def test_scenario_7_a_slot_that_starts_late_has_one_receipt(kube, world, wait_for, operator_metrics):
    long = Slot(kube, observed("job", "room", world, schedule=EVERY_MINUTE))
    world.await_arrival(long.job)

    def waiting():
        """A slot that has waited for 12 s or more, and has 20 s or more left."""
        receipt = kube.receipts()[-1]
        slot = datetime.fromisoformat(receipt["spec"]["scheduledAt"])
        return receipt["status"]["reason"] == "LockHeld" and 12 < (datetime.now(slot.tzinfo) - slot).seconds < 40

    wait_for(waiting)
    before = kube.receipts()[-1]
    assert pick(before["status"], "phase", "windowCost", "nextAction") == ("Waiting", "DelayOnly", "RetryLater")
    world.open(long.job)
    late = Slot(kube, "job", after=long)
    world.open(late.job)
    late.shows(phase="Succeeded", windowCost="DelayOnly", nextAction="None", waitedFor__runId=long.job)
    same_slot = [r for r in kube.receipts() if r["spec"]["scheduledAt"] == before["spec"]["scheduledAt"]]
    assert [r["metadata"]["uid"] for r in same_slot] == [before["metadata"]["uid"]]
    assert not operator_metrics().max("runreceipt_open_escalations", namespace=kube.namespace)


def test_scenarios_8_and_24_skips_behind_a_long_run_are_clean_and_fold(kube, world, operator_metrics):
    """One CronJob's run is long by design. The other's outlasts its starting deadline, and may be taken over."""
    holder = Slot(kube, observed("long", "room", world, schedule=EVERY_MINUTE))
    hasty = observed(
        "hasty",
        "room",
        world,
        schedule=EVERY_MINUTE,
        settings={"takeover": "WhenStale"},
        job={"activeDeadlineSeconds": 7200},
    )
    kept = Slot(kube, hasty)
    kube.patch("cronjobs", "hasty", {"spec": {"startingDeadlineSeconds": 30}})

    status = shown(lambda: jobless(kube, "long")[0], phase="Skipped", reason="CleanLockSkip", slots__count=2)
    assert pick(status, "windowCost", "nextAction", "rule") == ("DelayOnly", "RetryLater", "work-delayed")
    assert pick(status, "readBeforeLock", "mutation", "mustReread") == ("NotRead", "NotAttempted", False)
    assert status["nextRetryAt"] > status["slots"]["last"] > status["slots"]["first"]
    lock = status["lock"]
    assert pick(lock["owner"], "namespace", "runId", "pod") == (
        kube.namespace,
        holder.job,
        holder.pod["metadata"]["name"],
    )
    assert pick(lock, "name", "state", "olderThanWindow", "takeoverRule") == ("long", "Live", True, "WhenAbandoned")
    assert pick(lock, "staleThresholdSeconds", "staleThresholdSource") == (3600, "Learned")
    assert lock["observedAgeSeconds"] > 60
    assert lock["fencingToken"] == holder.status["hold"]["fencingToken"]
    assert holder.job in status["summary"]

    shown(lambda: jobless(kube, "hasty")[0], phase="Skipped", lock__state="Live", lock__staleThresholdSeconds=7265)
    assert "stop" not in kept.status
    assert world.is_inside(kept.job)
    metrics, own = operator_metrics(), {"namespace": kube.namespace}
    assert metrics.max("runreceipt_lock_stale", **own) == 0
    assert metrics.max("runreceipt_lock_age_seconds", **own) > 60
    assert not metrics.max("runreceipt_open_escalations", **own)
    assert metrics.sum("runreceipt_skips_total", cronjob="long", reason="CleanLockSkip", **own) >= 2


def test_a_hung_job_escalates_once(kube, world, wait_for, operator_metrics):
    holder = Slot(kube, observed("job", "room", world, schedule=EVERY_MINUTE, settings={"stale-after": "10s"}))
    stale = {"lock__state": "Stale", "lock__staleReason": "TooOld", "nextAction": "Escalate", "rule": "stale-lock-kept"}
    shown(lambda: jobless(kube)[0], phase="Skipped", lock__owner__runId=holder.job, **stale)
    holder.shows(phase="Running", **stale)
    assert len(wait_for(lambda: kube.list("events", fields="reason=Escalate"))) == 1
    assert operator_metrics().max("runreceipt_lock_stale", namespace=kube.namespace, cronjob="job") == 1
    assert world.is_inside(holder.job)
