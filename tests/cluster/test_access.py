"""What one pod or tenant cannot do to another, and the limits on what a pod may send."""

import json
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from devtools.cluster.caller import Caller, token_for
from devtools.cluster.kube import ApiError, timestamp
from devtools.cluster.manifests import NOWHERE
from devtools.cluster.waiting import wait_for
from runreceipt.model.sidecar_protocol import MAX_BODY_BYTES
from tests.support.runs import Run, guarded, ledger, observed, pick

ASKS = {"queue": "feed", "lock": "feed", "lock-mode": "OnRequest"}
NOW = timestamp(datetime.now(UTC))
HELLO = {"report": {}}


def pending(kube, name="job", level=guarded, **settings):
    """A run whose pod exists and never starts, so that the test alone speaks for it."""
    run = Run(kube, level(name, "true", settings=settings, pod=NOWHERE))
    wait_for(lambda: run.pod)
    return run


def stage(name, **extra):
    return {"report": {"sequence": 1, "progressAt": NOW, "stages": [{"name": name, "at": NOW}], **extra}, **extra}


def claim(key, claim_id="c-1"):
    return {"key": key, "claimId": claim_id, "claimTry": 1, "at": NOW}


def test_a_pod_speaks_only_for_its_own_run(kube):
    own, other = pending(kube, "own", queue="feed"), pending(kube, "other", queue="feed")
    with Caller(kube, own.pod) as caller, Caller(kube, other.pod) as owner:
        naming = {"runId": other.receipt["spec"]["runId"], "pod": other.pod["metadata"]["name"], "job": other.job}
        assert caller.post("/v1/report", stage("forged", **naming))[0] == 200
        assert [entry["name"] for entry in own.status["stages"]] == ["forged"]
        assert "stages" not in other.status

        assert owner.post("/v1/effects/begin", claim("post"))[1]["state"] == "Attempted"
        settlement = {"key": "post", "claimId": "c-1"}
        assert caller.post("/v1/effects/settle", settlement | {"state": "Committed"})[0] == 422
        caller.post("/v1/effects/settle", settlement | {"state": "Aborted"})
        assert caller.post("/v1/effects/resolve", {"key": "post", "resolution": "NotHappened"})[0] == 409
        assert pick(ledger(kube)["post"], "state", "cronJob") == ("Attempted", "other")


def test_a_pod_cannot_use_another_namespaces_keys(kube, new_namespace):
    elsewhere = new_namespace()
    ours, theirs = pending(kube, queue="feed"), pending(elsewhere, queue="feed")
    with Caller(kube, ours.pod) as caller, Caller(elsewhere, theirs.pod) as owner:
        name = owner.post("/v1/effects/begin", claim("post"))[1]["name"]
        owner.post("/v1/effects/settle", {"name": name, "claimId": "c-1", "state": "Committed", "result": "secret"})
        for target in (name, f"../../{elsewhere.namespace}/sideeffects/{name}"):
            status, answer = caller.post("/v1/effects/settle", {"name": target, "claimId": "c-1", "state": "Committed"})
            assert status in (400, 422)
            assert "secret" not in json.dumps(answer)
        begun = caller.post("/v1/effects/begin", claim("post") | {"namespace": elsewhere.namespace})[1]
        assert pick(begun, "state", "result") == ("Attempted", None)
    assert pick(ledger(elsewhere)["post"], "state", "result") == ("Committed", "secret")


def test_a_cluster_lock_needs_a_grant(kube, new_namespace, cluster_policy):
    lock = f"cluster/{kube.namespace}"
    cluster_policy(new_namespace(), clusterLocks=[kube.namespace])
    with pytest.raises(ApiError, match="grant"):
        kube.create(guarded("job", "true", settings={"lock": lock}))
    kube.create(guarded("job", "true", pod=NOWHERE))
    by_hand = Run(kube, "job", annotations={"runreceipt.dev/lock": lock})
    assert pick(by_hand.end(), "phase", "reason") == ("Skipped", "InvalidSetting")

    asking = pending(kube, "asking", **ASKS)
    with Caller(kube, asking.pod) as caller:
        assert caller.post("/v1/lock", HELLO | {"lock": lock, "name": lock})[0] == 200
    assert asking.status["hold"]["lease"] == f"{kube.namespace}/runreceipt-lock-feed"
    assert kube.find("leases", f"runreceipt-cluster-{kube.namespace}", "runreceipt-system") is None


def test_only_a_live_guarded_pods_token_for_our_audience_is_taken(kube):
    run, unguarded = pending(kube), pending(kube, "unguarded", observed)
    pod = run.pod
    tokens = {
        "none": "",
        "not a token": "hello",
        "for the API server": token_for(kube, pod, "https://kubernetes.default.svc"),
        "bound to no pod": token_for(kube, pod, bound=False),
        "of a pod with no sidecar": token_for(kube, unguarded.pod),
    }
    for what, token in tokens.items():
        with Caller(kube, pod, token) as caller:
            assert caller.post("/v1/report", stage("forged"))[0] == 401, what
    assert "stages" not in run.status

    unused = token_for(kube, pod)
    with Caller(kube, pod) as known, Caller(kube, pod, unused) as new:
        assert known.post("/v1/report", HELLO)[0] == 200
        kube.delete("pods", pod["metadata"]["name"])
        for caller in (known, new):
            wait_for(lambda caller=caller: caller.post("/v1/report", HELLO)[0] == 401, every=2)


def test_a_tenant_cannot_get_anothers_job_stopped(kube, new_namespace, cluster_policy):
    tenant = new_namespace()
    shared = {"lock": f"cluster/{kube.namespace}"}
    cluster_policy(kube, tenant, clusterLocks=[kube.namespace])
    victim = wait_for_grant(kube, shared)
    run_id = victim.shows(phase="Running")["lock"]["owner"]["runId"]

    impatient = {"takeover": "WhenStale", "stale-after": "1s", "start-timeout": "1s", "idempotent": "true"}
    waiter = Run(tenant, guarded("job", "true", settings=shared | impatient))
    waiter.shows(reason="LockHeld", lock__state="Live", lock__takeoverRule="WhenAbandoned")

    # A Job of the tenant's that names the victim's CronJob as its owner, and a Lease that names the victim as holder.
    copy = kube.job_of("job", victim.job)
    copy["metadata"]["annotations"] |= {f"runreceipt.dev/{name}": value for name, value in impatient.items()}
    tenant.create(copy)
    lease = kube.get("leases", f"runreceipt-cluster-{kube.namespace}", "runreceipt-system")
    tenant.create(lease | {"metadata": {key: lease["metadata"][key] for key in ("name", "labels", "annotations")}})

    def release(receipt):
        spec = {"action": "Release", "receipt": receipt, "force": True, "reason": "in my way"}
        return {"apiVersion": "runreceipt.dev/v1alpha1", "kind": "RunAction", "metadata": {"name": "go"}, "spec": spec}

    with pytest.raises(ApiError, match="422"):
        tenant.create(release(f"../{kube.namespace}/{run_id}"))
    tenant.create(release(run_id))
    assert wait_for(lambda: tenant.get("runactions", "go")["status"])["phase"] == "Failed"

    assert "stop" not in victim.shows(phase="Running", lock__state="Live")
    assert not kube.get("jobs", victim.job)["spec"]["suspend"]
    assert waiter.status["phase"] == "Waiting"


def wait_for_grant(kube, settings):
    """One replica may hear of a policy a moment after the other."""

    def accepted():
        try:
            return kube.create(guarded("job", "true", settings=settings, pod=NOWHERE))
        except ApiError:
            return None

    wait_for(accepted)
    return Run(kube, "job")


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b" " * (MAX_BODY_BYTES + 1), 413, f"at most {MAX_BODY_BYTES} bytes"),
        (b'{"report": {}, "x": ' + b"[" * 100_000 + b"]" * 100_000 + b"}", 400, "recursion"),
        (stage("s" * 129), 400, "length <= 128"),
        ({"report": {"reads": [{"kind": "draft", "ids": ["d"] * 51}]}}, 400, "length <= 50"),
        (b'{"report": ', 400, "truncated"),
        (b'{"report": {"stages": [{"name": "\xff"}]}}', 400, "UTF-8"),
    ],
    ids=["size", "nesting", "string", "list", "cut short", "encoding"],
)
def test_a_request_past_a_limit_is_refused_with_its_cause(kube, body, status, cause):
    with Caller(kube, pending(kube).pod) as caller:
        code, answer = caller.post("/v1/report", body)
        assert code == status
        assert cause in answer["message"]
        assert caller.post("/v1/report", stage("s" * 128))[0] == 200


def test_a_noisy_pod_is_refused_and_the_others_get_their_locks(kube):
    noisy, quiet = pending(kube, "noisy", **ASKS | {"lock": "other"}).pod, pending(kube, "quiet", **ASKS).pod
    done, answers = threading.Event(), Counter()

    def flood():
        with Caller(kube, noisy) as caller:
            while not done.is_set():
                answers[caller.post("/v1/lock", HELLO)[0]] += 1

    with ThreadPoolExecutor(24) as threads, Caller(kube, quiet) as caller:
        floods = [threads.submit(flood) for _ in range(24)]
        try:
            wait_for(lambda: answers[429])
            assert [caller.post(path, HELLO)[0] for path in ("/v1/lock", "/v1/unlock") * 2] == [200] * 4
        finally:
            done.set()
    assert [running.result() for running in floods]
    assert set(answers) <= {200, 429, 503}
