"""What one more Job costs the operator, beside a pile of its CronJob's Jobs that never end."""

import time
from collections.abc import Iterator

from devtools.bench import process_usage
from devtools.bench.figures import Figure
from devtools.bench.fleet import Fleet
from devtools.cluster import manifests
from devtools.cluster.kube import Kube
from devtools.cluster.stand_in import StandInKubelet
from devtools.cluster.waiting import wait_for

FEW, MANY, MORE = 10, 100, 5


def _start(kube: Kube, kubelet: StandInKubelet, count: int) -> None:
    for job in [kube.manual_job("hung") for _ in range(count)]:
        kubelet.start(kubelet.pod_of(job["metadata"]["name"]))


def _cost(made: Fleet, hung: int) -> float:
    """CPU seconds for each of a few more Jobs, from its creation until the operator has noted its start."""
    kube, process = made.kube.new_namespace("hung"), made.operator.process
    kubelet = StandInKubelet(kube)
    kube.create(manifests.cronjob("hung", schedule=manifests.YEARLY, concurrency="Allow"))
    _start(kube, kubelet, hung)
    wait_for(lambda: [bool(r["status"].get("startedAt")) for r in kube.receipts()] == [True] * hung, every=1)
    process_usage.wait_quiet(process)
    before = process_usage.cpu_seconds(process)
    for _ in range(MORE):
        _start(kube, kubelet, 1)
        time.sleep(1)
    used = process_usage.cpu_seconds(process) - before
    assert [bool(r["status"].get("startedAt")) for r in kube.receipts()] == [True] * (hung + MORE)
    return used / MORE


def one_more(made: Fleet) -> Iterator[Figure]:
    few, many = _cost(made, FEW), _cost(made, MANY)
    beside = f"{many * 1000:.0f} ms of the operator's CPU against {few * 1000:.0f} ms, in means of {MORE}"
    yield Figure(f"One more Job beside {MANY} hung ones, against beside {FEW}", many / few, "x", 2, beside)
