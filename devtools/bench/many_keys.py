"""One namespace holds 150,000 committed keys. A run of it ends, and the keys that have expired are removed."""

import json
import statistics
import time
import uuid
from collections.abc import Iterator

from devtools.bench import process_usage, seed
from devtools.bench.figures import Figure, median_of
from devtools.bench.fleet import fleet
from devtools.cluster.kube import Kube
from devtools.cluster.manifests import YEARLY, cronjob
from devtools.cluster.stand_in import StandInKubelet
from devtools.cluster.waiting import wait_for
from runreceipt.model import names

KEYS, EXPIRED, RUNS = 150_000, 100, 7
NAMESPACE, QUEUE = "many-keys", "mail"


def _key(number: int) -> seed.Entry:
    """The first few have expired."""
    name, at = names.effect_name(QUEUE, str(number)), "2026-01-01T00:00:00Z"
    job_uid, expires = str(uuid.UUID(int=number // 1000)), 1 if number < EXPIRED else int(time.time()) + 86400
    labels = {names.CRONJOB: "job", names.JOB_UID: job_uid, names.STATE: "Committed", names.EXPIRES: str(expires)}
    identity = {"name": name, "namespace": NAMESPACE, "uid": str(uuid.uuid4()), "creationTimestamp": at}
    claim = {"cronJob": "job", "runId": "earlier", "jobUID": job_uid, "claimId": "claim", "attemptedAt": at}
    stored = {
        "apiVersion": names.API_VERSION,
        "kind": "SideEffect",
        "metadata": identity | {"labels": labels},
        "spec": {"queue": QUEUE, "key": str(number), "kind": "Effect"},
        "status": claim | {"state": "Committed", "settledAt": at, "retentionSeconds": 86400},
    }
    return f"/registry/{names.GROUP}/sideeffects/{NAMESPACE}/{name}", json.dumps(stored)


def _end_of_run(kube: Kube, kubelet: StandInKubelet) -> float:
    """From the kubelet's report that the pod has ended until the lock is free."""
    pod = kubelet.start(kubelet.pod_of(kube.manual_job("job")["metadata"]["name"]))
    began = time.time()
    kubelet.finish(pod)
    wait_for(lambda: not kube.get("leases", "runreceipt-job-job")["spec"].get("holderIdentity"), every=0.01)
    return time.time() - began


def many_keys(rounds: int) -> Iterator[Figure]:
    with fleet(0) as made:
        plane, kube = made.plane, made.kube.within(NAMESPACE)
        plane.kube.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}})
        wait_for(lambda: kube.get("sa", "default"))
        kube.create(cronjob(schedule=YEARLY, guard=True, settings={"queue": QUEUE}))
        kubelet = StandInKubelet(kube)
        made.start_operator()
        bare = statistics.median(_end_of_run(kube, kubelet) for _ in range(rounds * RUNS))

        made.operator.stop()
        seed.restore(plane, map(_key, range(KEYS)))
        plane.controller_manager.start()
        wait_for(lambda: kube.request("GET", kube.path("sideeffects"), labelSelector="none", resourceVersion="0"), 600)
        process_usage.wait_quiet(plane.api_server, plane.controller_manager, share=0.3)
        made.operator.start()
        began = time.time()
        expired = [names.effect_name(QUEUE, str(number)) for number in range(EXPIRED)]
        wait_for(lambda: not any(kube.find("sideeffects", name) for name in expired), every=1)
        swept = time.time() - began

        def compare() -> Iterator[Figure]:
            ours = statistics.median(_end_of_run(kube, kubelet) for _ in range(RUNS))
            yield Figure(
                f"Ending a run beside {KEYS:,} keys", ours / bare, "x", 2, f"{ours:.3g} s against {bare:.3g} s"
            )

        yield from median_of(rounds, compare)
    yield Figure(f"Removing {EXPIRED} expired keys among them", swept, "s", None, "from when the operator is ready")
