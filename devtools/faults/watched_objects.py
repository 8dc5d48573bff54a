"""Watches of the suite's own, which owe nothing to the operator's."""

import json
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime

import urllib3

from devtools.cluster.control_plane import ControlPlane
from devtools.cluster.kube import ALL, ApiError, Object
from devtools.faults.evidence import Evidence, Job, Receipt

Listener = Callable[[Object, bool], None]


@contextmanager
def watching(plane: ControlPlane, kind: str, listener: Listener) -> Iterator[None]:
    """Call `listener(object, deleted)` for every change. After a gap it gets what a new list shows instead."""
    here, path, stop = plane.directory, plane.kube.path(kind, namespace=ALL), threading.Event()
    files = {"ca_certs": here / "ca.crt", "cert_file": here / "admin.crt", "key_file": here / "admin.key"}
    pool = urllib3.PoolManager(retries=False, timeout=30, **{name: str(file) for name, file in files.items()})
    known: dict[str, Object] = {}

    def take(obj: Object, deleted: bool) -> None:
        known[obj["metadata"]["uid"]] = obj
        if deleted:
            del known[obj["metadata"]["uid"]]
        if not stop.is_set():
            listener(obj, deleted)

    def relist() -> str:
        listed = plane.kube.request("GET", path)
        for uid in known.keys() - {item["metadata"]["uid"] for item in listed["items"]}:
            take(known[uid], True)
        for item in listed["items"]:
            take(item, False)
        return listed["metadata"]["resourceVersion"]

    def follow() -> None:
        version = ""
        while not stop.is_set():
            with suppress(urllib3.exceptions.HTTPError, ConnectionError, ApiError, json.JSONDecodeError):
                version = version or relist()
                url = f"{plane.kube.server}{path}?watch=1&timeoutSeconds=20&resourceVersion={version}"
                for line in pool.request("GET", url, preload_content=False):
                    event = json.loads(line)
                    if event.get("type", "ERROR") == "ERROR":
                        version = ""
                        break
                    take(event["object"], event["type"] == "DELETED")
                    version = event["object"]["metadata"]["resourceVersion"]
            time.sleep(0.2)

    threading.Thread(target=follow, daemon=True).start()
    try:
        yield
    finally:
        stop.set()


def note_job(evidence: Evidence, obj: Object, deleted: bool) -> None:
    meta = obj["metadata"]
    job = evidence.jobs.setdefault(meta["uid"], Job(meta["namespace"], meta["name"], meta["uid"]))
    ends = {c["type"] for c in obj["status"].get("conditions", ()) if c["status"] == "True"}
    job.finished, job.suspended, job.deleted = bool(ends & {"Complete", "Failed"}), obj["spec"]["suspend"], deleted
    job.interrupted |= job.resumed and not job.finished and (job.suspended or deleted)
    job.resumed |= not job.suspended


def note_receipt(evidence: Evidence, obj: Object, deleted: bool) -> None:
    meta, spec, status = obj["metadata"], obj["spec"], obj["status"]
    first, last = (int(datetime.fromisoformat(status["slots"][end]).timestamp()) for end in ("first", "last"))
    evidence.receipts[meta["uid"]] = Receipt(
        namespace=meta["namespace"],
        name=meta["name"],
        cronjob=spec["cronJob"],
        scheduled=spec["trigger"] == "Schedule",
        first=first,
        last=last,
        count=status["slots"]["count"],
        phase=status["phase"],
        reason=status["reason"],
        job_uid=status.get("jobUID", ""),
        resumed="letGoAt" in status,
        supersedes=status.get("supersedes", ""),
        deleted=deleted,
    )
