"""The seats of a lock whose capacity is above 1. Each seat is a Lease, under the same protocol as any lock's."""

from msgspec.structs import replace

from runreceipt.model import names
from runreceipt.model.receipt import Hold, HoldMode
from runreceipt.rules.snapshot import Snapshot


def capacity(snapshot: Snapshot, hold: Hold) -> int:
    """A CronJob's own lock always has one seat."""
    own = hold.lease == names.own_lease(snapshot.namespace, snapshot.name)
    return 1 if own else snapshot.known.capacity(snapshot.namespace, hold.name)


def seats_of(snapshot: Snapshot, hold: Hold) -> list[Hold]:
    first = names.first_seat(hold.lease)
    return [replace(hold, lease=names.seat_lease(first, seat)) for seat in range(1, capacity(snapshot, hold) + 1)]


def one_seat_lock(snapshot: Snapshot, hold: Hold) -> Hold | None:
    """A Forbid or Replace CronJob holds at most one seat, so its run takes the CronJob's own Lease with a seat.

    Two leaders could give two seats to two of its runs, but only one of them can win this Lease.
    """
    cronjob = snapshot.cronjob
    if cronjob is None or cronjob.spec.concurrency_policy == "Allow" or hold.mode == HoldMode.WITNESS:
        return None
    own = names.own_lease(snapshot.namespace, snapshot.name)
    return Hold(name=snapshot.name, lease=own, mode=hold.mode) if capacity(snapshot, hold) > 1 else None
