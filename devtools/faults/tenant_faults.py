"""One namespace strains the operator, which must go on serving the others. Each returns what showed the strain."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from random import Random

from devtools.cluster import manifests
from devtools.cluster.kube import Kube
from devtools.cluster.retries import retry
from devtools.cluster.waiting import wait_for
from devtools.faults.testbed import Testbed

AMPERSANDS = 850_000  # the API server writes each as six bytes of JSON
HUNG_JOBS = 100


@contextmanager
def _tenant(testbed: Testbed) -> Iterator[Kube]:
    """A namespace of its own. No other fault kills a replica meanwhile, so one that ends has crashed."""
    replicas = testbed.replicas()
    kube = retry(lambda: testbed.kube.new_namespace("faults-tenant"))
    try:
        yield kube
    finally:
        retry(lambda: kube.delete("namespaces", kube.namespace), done_if=(404, 409))
        time.sleep(2)  # the operator hears of the deletions too
        testbed.evidence.crashes += [replica.name for replica in replicas if not replica.process.directory.exists()]


def _neighbour_wait(testbed: Testbed) -> float:
    return testbed.probe(time.time(), testbed.evidence.neighbour_waits)


def create_huge_job(testbed: Testbed, dice: Random) -> str:
    """One such Job that a CronJob owns, and one that nothing owns. Both are suspended, and then changed a few times."""
    with _tenant(testbed) as kube:
        owner = kube.create(manifests.cronjob("huge", schedule=manifests.YEARLY, job={"suspend": True}))
        owner["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"][0]["env"] = [
            {"name": "HUGE", "value": "&" * AMPERSANDS}
        ]
        jobs = [manifests.job_of(owner, name) for name in ("owned", "unowned")]
        del jobs[1]["metadata"]["ownerReferences"]
        for job in dice.sample(jobs, 2):
            kube.create(job)
            for change in range(3):
                kube.patch("jobs", job["metadata"]["name"], {"metadata": {"labels": {"change": str(change)}}})
        size = len(kube.stream(kube.path("jobs", "owned")).data)
        seconds = _neighbour_wait(testbed)
    return f"two Jobs of {size / 10**6:.1f} MB as JSON were stored; another namespace waited {seconds:.1f} s"


def pile_up_hung_jobs(testbed: Testbed, dice: Random) -> str:
    """An `Allow` CronJob whose pods no node takes. The neighbour asks while the pile grows, and once it is whole."""
    with _tenant(testbed) as kube:
        guard = testbed.fleet.is_guarded and dice.random() < 0.5
        hung = manifests.cronjob(
            "hung", schedule=manifests.YEARLY, concurrency="Allow", guard=guard, pod=manifests.NOWHERE
        )
        owner = kube.create(hung)
        waits = []
        for numbers in (range(HUNG_JOBS), [HUNG_JOBS]):
            for number in numbers:
                retry(partial(kube.create, manifests.job_of(owner, f"hung-{number}")), done_if=(409,))
            waits.append(_neighbour_wait(testbed))
            wait_for(lambda: len(kube.list("pods")) >= HUNG_JOBS, what="the hung Jobs' pods", every=2)
        pile = f"{len(kube.list('jobs'))} {'guarded' if guard else 'observed'} Jobs hung"
    return f"{pile}; another namespace waited at most {max(waits):.1f} s"


FAULTS = (create_huge_job, pile_up_hung_jobs)
