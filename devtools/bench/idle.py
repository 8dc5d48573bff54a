"""With nothing due: what the operator uses and asks for, and how fast a lock changes hands."""

import itertools
import statistics
import time
from collections import Counter
from collections.abc import Iterator

from devtools.bench import process_usage
from devtools.bench.event_times import JobTimes, Times
from devtools.bench.figures import Figure, p99
from devtools.bench.fleet import Fleet, requests_of_operator
from devtools.bench.steady import SCRAPE_SECONDS
from devtools.cluster import manifests
from devtools.cluster.kube import Kube, Object
from devtools.cluster.stand_in import StandInKubelet
from devtools.cluster.waiting import wait_for
from devtools.cluster.watch import watching

LOCKS, HANDOVERS_EACH, PAUSE_SECONDS = 10, 10, 0.5


def at_rest(made: Fleet) -> Iterator[Figure]:
    process, api_server, seconds = made.operator.process, made.plane.api_server, 2 * SCRAPE_SECONDS
    made.scrape()
    began, before, api_before = time.time(), process_usage.cpu_seconds(process), process_usage.cpu_seconds(api_server)
    scraping = 0.0
    for _ in range(seconds // SCRAPE_SECONDS):
        time.sleep(SCRAPE_SECONDS)
        scraping -= process_usage.cpu_seconds(process)
        made.scrape()
        scraping += process_usage.cpu_seconds(process)
    took, used = time.time() - began, process_usage.cpu_seconds(process) - before
    yield Figure(
        f"Operator CPU with nothing due, at {made.size:,}, scraped every {SCRAPE_SECONDS} s",
        100 * used / took,
        "% of a core",
        1,
        f"{100 * (used - scraping) / took:.2f}% without the scrapes;"
        f" the API server used {100 * (process_usage.cpu_seconds(api_server) - api_before) / took:.1f}%",
    )
    verbs = Counter(request["verb"] for request in requests_of_operator(made.plane, began))
    yield Figure(
        f"Its gets and lists in those {seconds} s",
        verbs["get"] + verbs["list"],
        "requests",
        0,
        f"all that it sent: {dict(verbs)}",
    )


def _bare_writes(kube: Kube) -> list[float]:
    """A handover takes three writes in a row: the Lease, the receipt and the Job."""
    lease = kube.create({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": "bare"}})
    times = []
    for turn in range(LOCKS * HANDOVERS_EACH):
        began = time.time()
        for step in range(3):
            lease = kube.replace(lease | {"spec": {"holderIdentity": f"{turn}-{step}"}})
        times.append(time.time() - began)
    return times


def handover(made: Fleet) -> Iterator[Figure]:
    kube = made.kube.new_namespace("handover")
    kubelet, jobs, released = StandInKubelet(kube), JobTimes(), Times()
    lines: dict[str, list[Object]] = {}
    holders: dict[str, str] = {}

    def lease_changed(_: str, lease: Object) -> None:
        name, holder = lease["metadata"]["name"], lease["spec"].get("holderIdentity", "")
        if holders.get(name) and holders[name] != holder:
            released.note(holders[name].partition("/")[2].rpartition("-")[0])
        holders[name] = holder

    def running(line: list[Object]) -> Object:
        return wait_for(lambda: [job for job in line if job["metadata"]["uid"] in jobs.resumed])[0]

    with watching(kube, "jobs", jobs, metadata_only=True), watching(kube, "leases", lease_changed):
        for lock in (f"lock-{number}" for number in range(LOCKS)):
            names = [f"{lock}-user-{number}" for number in range(HANDOVERS_EACH + 1)]
            for name in names:
                kube.create(manifests.cronjob(name, schedule=manifests.YEARLY, guard=True, settings={"lock": lock}))
            lines[lock] = [kube.manual_job(name) for name in names]
        process_usage.wait_quiet(made.operator.process, made.plane.api_server, share=0.2)
        order: dict[str, list[Object]] = {lock: [] for lock in lines}
        for _ in range(HANDOVERS_EACH + 1):
            for lock, line in lines.items():
                order[lock].append(job := running(line))
                line.remove(job)
                kubelet.finish(kubelet.pod_of(job["metadata"]["name"]))
                time.sleep(PAUSE_SECONDS)
    waits = [
        jobs.resumed[following["metadata"]["uid"]] - released[job["metadata"]["name"]]
        for line in order.values()
        for job, following in itertools.pairwise(line)
    ]
    yield Figure(
        f"Lock released to next Job resumed, p99 of {len(waits)}, at {made.size:,}",
        p99(waits) * 1000,
        "ms",
        150,
        f"median {statistics.median(waits) * 1000:.0f} ms;"
        f" three bare writes in a row, p99: {p99(_bare_writes(kube)) * 1000:.0f} ms",
    )
