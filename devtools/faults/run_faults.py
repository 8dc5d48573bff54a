"""Faults that hit the runs. Each returns what showed that it took effect."""

import ssl
import time
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import ExitStack, contextmanager
from random import Random

from devtools.cluster.kube import Object
from devtools.cluster.retries import retry
from devtools.cluster.waiting import wait_for
from devtools.faults.evidence import Attempt
from devtools.faults.fleet import GRACE_SECONDS, Style, style_of
from devtools.faults.testbed import NoEffect, Process, Testbed

OPERATOR_PORT = 9443


@contextmanager
def _victim(testbed: Testbed, dice: Random, *, doomed: bool = False) -> Iterator[Attempt]:
    """A run that is kept inside its lock, at work or in the middle of a post, while a rival waits for that lock."""
    fleet = testbed.fleet

    def fits(attempt: Attempt) -> bool:
        brief = style_of(attempt.lock) not in (Style.HANGS, Style.LONG)
        return brief and (attempt.namespace == fleet.doomed) == doomed and not attempt.told_to_stop

    with testbed.recorder.trap("work" if doomed else dice.choice(("work", "post")), fits) as caught:
        if doomed:
            fleet.start_by_hand(fleet.shared_lock, fleet.doomed)
        for _ in range(12):
            if wait([caught], 8).done:
                break
            if not doomed:
                fleet.start_by_hand(dice.choice([k for k in testbed.evidence.locks if style_of(k) == Style.PLAIN]))
        else:
            raise NoEffect("no run came by")
        fleet.start_by_hand(caught.result().lock)
        yield caught.result()


def _death(victim: Attempt) -> str:
    began = time.time()
    wait_for(lambda: victim.gone, GRACE_SECONDS + 90, what=f"{victim.pod} to be killed")
    return f"{victim.pod} lingered for {victim.gone - began:.0f} s inside {victim.lock}, and was killed"


def kill_sidecar(testbed: Testbed, dice: Random) -> str:
    with _victim(testbed, dice) as victim:

        def sidecar() -> Object:
            pod = retry(lambda: testbed.kube.get("pods", victim.pod, victim.namespace))
            if "initContainers" not in pod["spec"]:
                raise NoEffect("the pod has no sidecar")
            return pod["status"]["initContainerStatuses"][0]

        wait_for(lambda: Process(testbed.cluster, sidecar()), 60).kill()
        if dice.random() < 0.5:
            wait_for(lambda: sidecar()["restartCount"], 60)
            return f"the sidecar of {victim.pod} died, and was restarted before the run went on"
    return f"the sidecar of {victim.pod} died, and the run went on at once"


def evict_pod(testbed: Testbed, dice: Random) -> str:
    with _victim(testbed, dice) as victim:
        testbed.evidence.evicted_pods.append(victim.pod)
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": victim.pod}}
        path = testbed.kube.path("pods", victim.pod, victim.namespace, "eviction")
        retry(lambda: testbed.kube.request("POST", path, eviction), done_if=(404,))
        return _death(victim)


def force_delete_pod(testbed: Testbed, dice: Random) -> str:
    with _victim(testbed, dice) as victim:
        testbed.evidence.force_deleted_pods.append(victim.pod)
        retry(lambda: testbed.kube.delete("pods", victim.pod, victim.namespace, grace=0), done_if=(404,))
        return _death(victim)


def delete_running_job(testbed: Testbed, dice: Random) -> str:
    with _victim(testbed, dice) as victim:
        testbed.evidence.deleted_job_uids.append(victim.job_uid)
        retry(lambda: testbed.kube.delete("jobs", victim.job, victim.namespace), done_if=(404,))
        return _death(victim)


def delete_namespace(testbed: Testbed, dice: Random) -> str:
    with _victim(testbed, dice, doomed=True) as victim:
        testbed.fleet.delete_doomed()
        try:
            return f"{victim.namespace} was deleted; {_death(victim)}"
        finally:
            testbed.fleet.renew_doomed()


def delete_held_lease(testbed: Testbed, dice: Random) -> str:
    with _victim(testbed, dice) as victim:
        place = testbed.fleet.lease_of(victim.lock, testbed.operator.namespace)
        lease = retry(lambda: testbed.kube.find("leases", *place))
        if not lease or victim.job not in lease["spec"].get("holderIdentity", ""):
            raise NoEffect(f"no Lease names {victim.job}")
        retry(lambda: testbed.kube.delete("leases", *place), done_if=(404,))
        time.sleep(dice.uniform(6, 10))  # long enough for a rival that was wrongly let go to start
        return f"{place[0]} was deleted while {victim.pod} held it"


def cut_pods_off(testbed: Testbed, dice: Random) -> str:
    """Only what pods send is forwarded, so the API server still reaches the webhooks."""
    with ExitStack() as stack:
        with _victim(testbed, dice):
            dropped = stack.enter_context(testbed.filtering("FORWARD", f"-p tcp --dport {OPERATOR_PORT} -j DROP"))
        time.sleep(dice.uniform(5, 15))
        if not (packets := dropped.packets()):
            raise NoEffect("no pod called the operator")
    return f"{packets} packets from pods to the operator were dropped"


def rotate_certificates(testbed: Testbed, dice: Random) -> str:
    """It has taken effect once every replica shows the API server another certificate."""
    place = f"{testbed.operator.name}-tls", testbed.operator.namespace

    def served() -> set[str]:
        pods = [pod for pod in retry(testbed.operator.pods) if "deletionTimestamp" not in pod["metadata"]]
        try:
            return {ssl.get_server_certificate((p["status"]["podIP"], OPERATOR_PORT), timeout=3) for p in pods}
        except OSError as error:
            raise ConnectionError(error) from None

    before = wait_for(served)
    rotate = {"metadata": {"annotations": {"runreceipt.dev/rotate": "now"}}}
    retry(lambda: testbed.kube.patch("secrets", place[0], rotate, place[1]))
    wait_for(lambda: (now := served()) and not now & before, what="a new certificate", every=1)
    return "both replicas serve a new certificate"


FAULTS = (
    kill_sidecar,
    evict_pod,
    force_delete_pod,
    delete_running_job,
    delete_namespace,
    delete_held_lease,
    cut_pods_off,
    rotate_certificates,
)
