"""A watch of the benchmark's own, which notes when things happen."""

import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress

import msgspec
import urllib3

from devtools.cluster.kube import ALL, Kube, Object
from devtools.cluster.waiting import wait_for

METADATA = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"


def connections(kube: Kube) -> urllib3.PoolManager:
    here = kube.kubeconfig.parent
    return urllib3.PoolManager(
        maxsize=8, ca_certs=here / "ca.crt", cert_file=str(here / "admin.crt"), key_file=str(here / "admin.key")
    )


@contextmanager
def watching(kube: Kube, kind: str, heard: Callable[[str, Object], None], *, whole: bool = True) -> Iterator[None]:
    """Call `heard` with each change from now on. Metadata alone costs the API server less than whole objects."""
    path = kube.path(kind, namespace=ALL)
    version = kube.request("GET", path, limit=1)["metadata"]["resourceVersion"]
    pool, done = connections(kube), threading.Event()

    def follow(version: str) -> None:
        while not done.is_set():
            url = f"{kube.server}{path}?watch=true&allowWatchBookmarks=true&timeoutSeconds=60&resourceVersion={version}"
            headers = {"Accept": "application/json" if whole else METADATA}
            with suppress(urllib3.exceptions.HTTPError):
                for line in pool.request("GET", url, headers=headers, preload_content=False):
                    if done.is_set():
                        return
                    event = msgspec.json.decode(line)
                    version = event["object"]["metadata"]["resourceVersion"]
                    if event["type"] != "BOOKMARK":
                        heard(event["type"], event["object"])

    threading.Thread(target=follow, args=[version], daemon=True).start()
    try:
        yield
    finally:
        done.set()


class Times(dict[Hashable, float]):
    """When each thing was first seen."""

    def note(self, key: Hashable) -> None:
        self.setdefault(key, time.time())

    def wait(self, count: int, what: str, timeout: float = 600) -> None:
        wait_for(lambda: len(self) >= count, timeout, what=f"{count} {what}")


class JobTimes:
    def __init__(self) -> None:
        self.created, self.resumed = Times(), Times()

    def __call__(self, change: str, job: Object) -> None:
        meta = job["metadata"]
        if change == "ADDED":
            self.created.note(meta["uid"])
        if meta["uid"] in self.created and meta.get("labels", {}).get("runreceipt.dev/gate") == "open":
            self.resumed.note(meta["uid"])


class ReceiptTimes:
    """By the UID of the receipt's Job."""

    def __init__(self) -> None:
        self.written, self.succeeded = Times(), Times()

    def __call__(self, change: str, receipt: Object) -> None:
        if change != "DELETED" and (job := receipt["status"].get("jobUID")):
            self.written.note(job)
            if receipt["status"]["phase"] == "Succeeded":
                self.succeeded.note(job)
