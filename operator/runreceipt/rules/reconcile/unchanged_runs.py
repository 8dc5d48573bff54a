"""Passing over the runs about which nothing has changed, so that a pile of hung Jobs does not slow each new one."""

from datetime import datetime
from typing import NamedTuple

from runreceipt.model.receipt import Phase, RunReceipt
from runreceipt.rules.facts import Write
from runreceipt.rules.reconcile import track_job
from runreceipt.rules.snapshot import Snapshot

# A CronJob with no more open receipts than this has each of them looked at every time.
CROWD = 4


class _Look(NamedTuple):
    """A look at a run that found nothing to write. It holds while the facts are the same, until its wake-up."""

    facts: tuple[object, ...]
    wake_at: datetime | None


def _facts(snapshot: Snapshot, receipt: RunReceipt) -> tuple[object, ...] | None:
    """All that `track_job.advance` reads from the cache for this run. None if it also reads other runs or a Lease."""
    status, known = receipt.status, snapshot.known
    if status.phase != Phase.RUNNING or status.hold or status.lock or (status.sidecar and status.sidecar.turned_away):
        return None
    job, pods = known.job(status.job_uid), known.pods_of(status.job_uid)
    if job is None or job.at_gate or known.gone(job.uid) or (status.started_at and not status.overlaps_omitted):
        return None
    return receipt, job, pods, [known.gone(pod.uid) for pod in pods], snapshot.cronjob, snapshot.governing


class UnchangedRuns:
    def __init__(self) -> None:
        self._looks: dict[tuple[str, str], _Look] = {}

    def forget(self, receipt: RunReceipt) -> None:
        self._looks.pop(receipt.key, None)

    def advance(self, snapshot: Snapshot, receipt: RunReceipt) -> list[Write]:
        """The same as `track_job.advance`."""
        facts, last = _facts(snapshot, receipt), self._looks.get(receipt.key)
        if facts is None:
            return track_job.advance(snapshot, receipt)
        if last and last.facts == facts and not (last.wake_at and snapshot.reached_or_wake(last.wake_at)):
            return []
        for_others, snapshot.next_wake = snapshot.next_wake, None
        writes = track_job.advance(snapshot, receipt)
        if not writes:
            self._looks[receipt.key] = _Look(facts, snapshot.next_wake)
        if for_others:
            snapshot.wake_at(for_others)
        return writes
