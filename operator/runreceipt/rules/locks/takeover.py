"""Stopping a holder: revoke, look at its claims, call it off or confirm, and only then touch the Job."""

from msgspec.structs import replace

from runreceipt.model import names
from runreceipt.model.effect import EffectKind, SideEffect
from runreceipt.model.receipt import Hold, Reason, RunReceipt, Stop, TakeoverState
from runreceipt.model.settings import Takeover
from runreceipt.rules.facts import Write
from runreceipt.rules.locks import line, seats
from runreceipt.rules.receipts.verdict import amend, second
from runreceipt.rules.runs.job_state import Run


def _successors(run: Run, hold: Hold) -> list[RunReceipt]:
    """The runs that this holder keeps waiting, first in line first."""
    snapshot = run.snapshot

    def is_behind_it(other: RunReceipt) -> bool:
        owner = other.status.lock.owner if other.status.lock else None
        return other.status.reason == Reason.LOCK_HELD and owner is not None and owner.key == run.stored.key

    waiters = line.waiters(snapshot, hold.lease)
    if seats.capacity(snapshot, hold) > 1:  # one waiter is no reason to stop every stale holder
        waiters = [
            r for r in waiters if r.status.lock and r.status.lock.owner and r.status.lock.owner.key == run.stored.key
        ]
    # A newer slot waits for a retry even where it has no lock of its own.
    return waiters or [r for r in snapshot.receipts if not r.final and is_behind_it(r)]


def _wanted(run: Run, hold: Hold) -> bool:
    snapshot = run.snapshot
    if _successors(run, hold):
        return True
    # A slot of an @every schedule has no receipt until its Job appears, and this Job keeps it from appearing.
    cronjob, every = snapshot.cronjob, snapshot.schedule.every if snapshot.schedule else None
    if cronjob is None or every is None or cronjob.spec.suspend or cronjob.spec.concurrency_policy != "Forbid":
        return False
    return snapshot.reached_or_wake((cronjob.status.last_schedule_time or cronjob.created) + every)


def _has_open_claim(run: Run) -> bool:
    """A claim is stored before it looks for a revocation, so this list, made after one, misses none that go ahead."""
    claims = run.snapshot.uncached.list_labelled(SideEffect, run.snapshot.namespace, names.JOB_UID, run.job_uid)
    return any(claim.unsettled and claim.spec.kind == EffectKind.EFFECT for claim in claims)


def consider(run: Run, receipt: RunReceipt) -> RunReceipt:
    """The holder's receipt with the next stage of a takeover, if one is due."""
    status = receipt.status
    hold, lock, stop = status.hold, status.lock, status.stop
    if stop is not None and stop.confirmed:
        return receipt
    if not (receipt.holds_lock and hold and lock and lock.takeover and _wanted(run, hold)):
        return _called_off(receipt) if stop else receipt
    underway = replace(lock, takeover=TakeoverState.UNDERWAY)
    if stop is None:
        revoked = Stop(reason=Reason.TAKEN_OVER.value, revoked_at=second(run.snapshot.now))
        return amend(receipt, stop=revoked, lock=underway)
    careful = run.settings.takeover == Takeover.WHEN_SAFE and not run.settings.idempotent
    if careful and (not run.reread_pods() or _has_open_claim(run)):
        return _called_off(receipt)
    successor = next((waiter.ref for waiter in _successors(run, hold)), None)
    return amend(receipt, stop=replace(stop, confirmed=True), lock=underway, displaced_by=successor)


def _called_off(receipt: RunReceipt) -> RunReceipt:
    lock = receipt.status.lock
    return amend(receipt, stop=None, lock=lock and replace(lock, takeover=None))


def suspend(run: Run) -> list[Write]:
    """Unlike deleting it, this keeps the Job, which is the evidence, until its pods have ended."""
    stop, job = run.stored.status.stop, run.job
    if stop is None or not stop.confirmed:
        return []
    if job is None or run.ending or job.spec.suspend:
        return [Write("delete", pod) for pod in run.orphans]  # no controller is left to stop them
    return [Write("patch", job, {"spec": {"suspend": True}})]
