"""Asking for a lock, and giving it back."""

from datetime import timedelta
from typing import NamedTuple

from msgspec.structs import replace

from runreceipt.model.lease import Lease
from runreceipt.model.receipt import (
    Displacement,
    Hold,
    HoldMode,
    Lock,
    LockState,
    Phase,
    Reason,
    RunReceipt,
    RunRef,
)
from runreceipt.model.settings import Takeover
from runreceipt.rules.facts import Write, save
from runreceipt.rules.locks import leases
from runreceipt.rules.receipts.decision_table import may_have_started
from runreceipt.rules.receipts.verdict import aged, amend, second, store
from runreceipt.rules.settings import effective, policies
from runreceipt.rules.snapshot import Snapshot

# How long a free lock is kept for the run at the front. One that cannot take it must not block the rest.
TURN = timedelta(seconds=10)
# How long a grant may stand in the Lease alone before it counts as one that nobody collected.
UNCOLLECTED = timedelta(seconds=30)


class Answer(NamedTuple):
    writes: list[Write]
    # The receipt with its grant, to be stored after the writes.
    granted: RunReceipt | None = None
    # The lock, if it is in the way.
    seen: Lock | None = None
    # It is about to be free, so a run that would skip should wait instead.
    soon: bool = False


def waiters(snapshot: Snapshot, lease: str) -> list[RunReceipt]:
    """The runs and slots that want a lock, first in line first."""

    def wants(receipt: RunReceipt) -> bool:
        hold = receipt.status.hold
        if hold is None or receipt.holds_lock:
            return False
        if hold.wanted_until is not None:
            return not snapshot.reached_or_wake(hold.wanted_until)
        return hold.mode == HoldMode.BEFORE_START and receipt.status.reason == Reason.LOCK_HELD

    return sorted(filter(wants, snapshot.known.claimants(lease)), key=_place)


def _place(receipt: RunReceipt) -> tuple[object, ...]:
    hold, slot = receipt.status.hold, receipt.spec.scheduled_at
    return (hold and hold.queued_since) or slot, slot, receipt.key


def seen_by(receipt: RunReceipt, holder: RunReceipt, snapshot: Snapshot) -> Lock:
    """The holder's own account of its lock: its settings alone decide what is stale."""
    lock, hold = holder.status.lock, holder.status.hold
    if lock is None or lock.external or (lock.owner is None and not holder.holds_lock):
        name, since = hold.name if hold else holder.spec.cron_job, holder.status.let_go_at
        lock = Lock(name=name, owner=holder.ref, state=LockState.LIVE, held_since=since)
    if lock.owner and lock.owner.namespace != receipt.namespace:  # what its pods say is that namespace's business
        lock = replace(lock, detail="")
    return aged(lock, receipt, min(snapshot.now, holder.status.finished_at or snapshot.now))


def with_grant(receipt: RunReceipt, token: int, displaced: Displacement | None, snapshot: Snapshot) -> RunReceipt:
    status = receipt.status
    assert status.hold is not None
    before, now = status.lock.owner if status.lock else None, second(snapshot.now)
    if before is not None and before.key != receipt.key:
        receipt = amend(receipt, waited_for=replace(before, stage=""))
    hold = replace(status.hold, granted_at=now, fencing_token=token, released_at=None, wanted_until=None)
    lock = Lock(name=hold.name, owner=receipt.ref, state=LockState.LIVE, held_since=now, fencing_token=token)
    return amend(receipt, hold=hold, lock=lock, took_over_from=displaced or status.took_over_from)


def without_grant(receipt: RunReceipt) -> RunReceipt:
    assert receipt.status.hold is not None
    return amend(receipt, hold=replace(receipt.status.hold, granted_at=None, fencing_token=None), lock=None)


def _running_without_it(snapshot: Snapshot, lease: str) -> RunReceipt | None:
    """A run that started before its CronJob was guarded, or was given this lock. It counts as the lock's holder."""
    for run in snapshot.known.dry_runs(lease):
        if not run.final and run.status.let_go_at:
            theirs = snapshot.about(run.namespace, run.spec.cron_job)
            if theirs.cronjob is not None and policies.ungated(theirs.cronjob, theirs.guarded) is None:
                return run
    return None


def ask(snapshot: Snapshot, receipt: RunReceipt) -> Answer:
    """Try for the lock. A grant counts only once it is stored in the receipt and then `confirmed`."""
    hold = receipt.status.hold
    assert hold is not None
    if writes := leases.prepare(snapshot, hold) or release(snapshot, receipt):
        return Answer(writes)
    lease = snapshot.known.lease(hold.lease)
    assert lease is not None
    record = lease.record
    holders = [r for r in snapshot.known.claimants(hold.lease) if r.holds_lock and r.key != receipt.key]
    if holders:
        holder = next((r for r in holders if leases.names_run(lease, r)), holders[0])
        seen, job = seen_by(receipt, holder, snapshot), snapshot.known.job(holder.status.job_uid)
        ending = job is None or job.outcome is not None or snapshot.known.gone(job.uid) is not None
        return Answer([], seen=seen, soon=seen.takeover is not None or (ending and seen.state != LockState.STALE))
    if record.holder is None and (running := _running_without_it(snapshot, hold.lease)):
        snapshot.wake_in(15)  # nothing else would tell this run if that CronJob ceased to be guarded
        return Answer([], seen=replace(seen_by(receipt, running, snapshot), name=hold.name, takeover=None))
    if record.holder is not None:
        if leases.names_run(lease, receipt):  # granted just before a crash
            return Answer([], with_grant(receipt, record.holder.token, record.displaced, snapshot))
        return _behind_lease(snapshot, receipt, hold, lease)
    ahead = [r for r in waiters(snapshot, hold.lease) if r.status.job_uid and _place(r) < _place(receipt)]
    if ahead and record.released_at and not snapshot.reached_or_wake(record.released_at + TURN):
        return Answer([], seen=receipt.status.lock or Lock(name=hold.name, state=LockState.FREE), soon=True)
    token = leases.next_token(lease, snapshot.now)
    granted = with_grant(receipt, token, record.displaced, snapshot)
    return Answer([save(leases.taken(lease, receipt, token, snapshot.now))], granted)


def _behind_lease(snapshot: Snapshot, receipt: RunReceipt, hold: Hold, lease: Lease) -> Answer:
    """The Lease names a run that is not known to hold the lock: it is just starting, just ending, or lost."""
    holder = lease.record.holder
    assert holder is not None
    known = snapshot.known.receipt(*holder.key)
    if (known is None or known.final) and (writes := leases.free_if_orphaned(snapshot, lease)):
        return Answer(writes)
    before = receipt.status.lock
    if known is not None and before is not None and before.owner is not None and before.owner.key == holder.key:
        return Answer([], seen=before, soon=True)
    owner = RunRef(namespace=holder.namespace, run_id=holder.run_id, cron_job=holder.cron_job)
    since = second(lease.spec.acquire_time or snapshot.now)
    seen = Lock(name=hold.name, owner=owner, state=LockState.LIVE, held_since=since, fencing_token=holder.token)
    return Answer([], seen=aged(seen, receipt, snapshot.now), soon=known is not None)


def confirmed(snapshot: Snapshot, receipt: RunReceipt) -> bool | None:
    """Whether an uncached Lease bears out the grant in this receipt. None while the Lease is being rebuilt."""
    hold = receipt.status.hold
    assert hold is not None
    lease = snapshot.uncached.read(Lease, *leases.split(hold.lease))
    if lease is None or not lease.record.verified:
        return None
    holder = lease.record.holder
    return holder is not None and leases.names_run(lease, receipt) and holder.token == hold.fencing_token


def _displacement(snapshot: Snapshot, receipt: RunReceipt, lease: str) -> Displacement | None:
    status, lock = receipt.status, receipt.status.lock
    abandoned = lock is not None and lock.state == LockState.ABANDONED
    if status.reason != Reason.TAKEN_OVER and not (
        (abandoned or status.phase == Phase.DISPLACED) and waiters(snapshot, lease)
    ):
        return None
    started = may_have_started(receipt)
    reported = status.sidecar is not None and status.sidecar.progress_at is not None
    forced = status.reason == Reason.TAKEN_OVER and lock is not None and lock.takeover_rule == Takeover.WHEN_STALE
    return Displacement(
        namespace=receipt.namespace,
        run_id=receipt.name,
        cron_job=receipt.spec.cron_job,
        state=lock.state if lock else None,
        stale_reason=lock.stale_reason if lock else None,
        started=started,
        keys_in_doubt=status.effects.in_doubt if status.effects else 0,
        blind=forced and started and not reported and not effective.restore(status.settings).idempotent,
    )


def release(snapshot: Snapshot, receipt: RunReceipt) -> list[Write]:
    """Free the Lease, once the receipt says that the run is done with it."""
    hold = receipt.status.hold
    lease = snapshot.known.lease(hold.lease) if hold and not receipt.holds_lock else None
    if hold is None or lease is None or not leases.names_run(lease, receipt):
        return []
    holder = lease.record.holder
    assert holder is not None
    if receipt.final:
        return [save(leases.freed(lease, snapshot.now, _displacement(snapshot, receipt, hold.lease)))]
    if hold.released_at is not None and holder.token == hold.fencing_token:
        return [save(leases.freed(lease, snapshot.now))]
    if hold.mode == HoldMode.ON_REQUEST and snapshot.reached_or_wake(
        (lease.spec.acquire_time or snapshot.now) + UNCOLLECTED
    ):
        # Going through the receipt makes this and a late collection exclude each other.
        dropped = replace(hold, fencing_token=holder.token, released_at=second(snapshot.now))
        return store(receipt, amend(receipt, hold=dropped), snapshot.now)
    return []
