"""Listeners for a watch, which note when things happen."""

import time
from collections.abc import Hashable

from devtools.cluster.kube import Object
from devtools.cluster.waiting import wait_for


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
