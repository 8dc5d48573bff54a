"""Running more pods than one node can: the kubelet's reports, and the call that each pod's sidecar makes."""

import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from devtools.cluster.caller import Caller
from devtools.cluster.kube import Kube, Object
from devtools.cluster.stand_in import StandInKubelet
from devtools.cluster.waiting import wait_for
from devtools.cluster.watch import watching

RUN_SECONDS = 2


def report(kube: Kube, pod: Object) -> None:
    """A sidecar's first report, with the pod's own token and on a connection of its own."""
    with Caller(kube, pod) as caller:
        wait_for(lambda: caller.post("/v1/report", {"report": {}, "wantHandoff": True})[0] == 200)


def run(kubelet: StandInKubelet, pod: Object) -> Object:
    report(kubelet.kube, pod)
    kubelet.start(pod)
    time.sleep(RUN_SECONDS)
    return kubelet.finish(pod)


@contextmanager
def running(kube: Kube) -> Iterator[None]:
    """Run each new pod to success."""
    kubelet = StandInKubelet(kube)
    runs: list[Future[object]] = []
    with ThreadPoolExecutor(32) as threads:

        def heard(change: str, pod: Object) -> None:
            if change == "ADDED":
                runs.append(threads.submit(lambda: bool(run(kubelet, pod))))

        with watching(kube, "pods", heard):
            yield
    for ended in runs:
        ended.result()
