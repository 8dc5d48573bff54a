"""The line of runs that wait for a lock. All the seats of a lock share one."""

from datetime import timedelta

from runreceipt.model import names
from runreceipt.model.lease import Lease
from runreceipt.model.receipt import (
    HoldMode,
    Reason,
    RunReceipt,
)
from runreceipt.rules.receipts import made_up
from runreceipt.rules.snapshot import Snapshot

# How long a free lock is kept for the run at the front. One that cannot take it must not block the rest.
TURN = timedelta(seconds=10)
ONE_SEAT = "Its CronJob already has a seat, and its concurrencyPolicy allows it only one"


def _place(receipt: RunReceipt) -> tuple[object, ...]:
    hold, slot = receipt.status.hold, receipt.spec.scheduled_at
    behind_live_slots = made_up.made_for(receipt) == made_up.MadeFor.BACKFILL
    return behind_live_slots, (hold and hold.queued_since) or slot, slot, receipt.key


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


def must_leave_it(snapshot: Snapshot, receipt: RunReceipt, free: list[Lease]) -> bool:
    """Whether the free seats are all kept, for a short time, for runs that are ahead in line."""

    def could_take_one(waiter: RunReceipt) -> bool:
        owner = waiter.status.lock.owner if waiter.status.lock else None
        sibling = snapshot.known.receipt(*owner.key) if owner and owner.cron_job == waiter.spec.cron_job else None
        return bool(waiter.status.job_uid) and not (
            sibling and sibling.holds_lock and waiter.status.message == ONE_SEAT
        )

    ahead = [r for r in waiters(snapshot, free[0].id) if _place(r) < _place(receipt) and could_take_one(r)]
    freed = [
        lease.record.released_at or lease.created
        for lease in free
        if lease.record.released_at or names.seat_number(lease.id) > 1
    ]
    return len(ahead) >= len(free) and bool(freed) and not snapshot.reached_or_wake(max(freed) + TURN)
