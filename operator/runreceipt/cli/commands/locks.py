"""`kubectl receipts locks`. It reads receipts, not Leases: a namespace's viewers may read only those."""

from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from runreceipt.cli.cluster import cronjobs
from runreceipt.cli.output import styles
from runreceipt.cli.output.listing import Json, View, fitted, tabulate
from runreceipt.cli.output.watch import show
from runreceipt.cli.session import Session
from runreceipt.cli.terminal import Span, Text
from runreceipt.formats import durations
from runreceipt.model.receipt import Lock, LockState, Reason, RunReceipt
from runreceipt.views.by_cronjob import Account
from runreceipt.views.text import run_name

_ORDER = (LockState.STALE, LockState.ABANDONED, LockState.LIVE, LockState.FREE)


class Held(NamedTuple):
    """One lock. `lock` is the holder's own account of it or, for a holder out of sight, a waiter's."""

    lease: str
    name: str
    lock: Lock | None
    waiters: list[RunReceipt]
    users: set[tuple[str, str]]

    @property
    def state(self) -> LockState:
        return (self.lock.state or LockState.LIVE) if self.lock else LockState.FREE

    @property
    def namespace(self) -> str:
        """The holder's, which for a cluster lock is not the Lease's."""
        return self.lock.owner.namespace if self.lock and self.lock.owner else min(self.users)[0]


def waits(receipt: RunReceipt, now: datetime) -> bool:
    hold = receipt.status.hold
    if hold is None or receipt.final or receipt.holds_lock:
        return False
    return hold.wanted_until > now if hold.wanted_until else receipt.status.reason == Reason.LOCK_HELD


def survey(found: list[Account], now: datetime) -> list[Held]:
    """Every lock that a receipt names, the worst first. Observed runs can overlap, so a lock can have two rows."""
    by_lease: dict[str, list[RunReceipt]] = defaultdict(list)
    for receipt in (receipt for account in found for receipt in account.receipts):
        if receipt.status.hold:
            by_lease[receipt.status.hold.lease].append(receipt)
    in_sight = {receipt.key for account in found for receipt in account.receipts}
    locks = []
    for lease, receipts in by_lease.items():
        name = next(r.status.hold.name for r in receipts if r.status.hold)
        waiters = sorted((r for r in receipts if waits(r, now)), key=_place)
        users = {(receipt.namespace, receipt.spec.cron_job) for receipt in receipts}
        holders = [_own(receipt, name) for receipt in receipts if receipt.holds_lock]
        seen = [lock for r in waiters if (lock := r.status.lock) and lock.owner and lock.owner.key not in in_sight]
        locks += [Held(lease, name, lock, waiters, users) for lock in holders or seen[-1:] or (None,)]
    return sorted(locks, key=lambda held: (_ORDER.index(held.state), not held.waiters, held.lease))


def _own(holder: RunReceipt, name: str) -> Lock:
    lock, hold = holder.status.lock, holder.status.hold
    if lock and lock.owner and not lock.external:
        return lock
    return Lock(name=name, owner=holder.ref, held_since=hold.granted_at if hold else None)


def _place(receipt: RunReceipt) -> tuple[datetime, datetime]:
    hold, slot = receipt.status.hold, receipt.spec.scheduled_at
    return (hold.queued_since if hold else None) or slot, slot


def run(session: Session) -> int:
    def selected(session: Session) -> View:
        # A lock that a selected CronJob waits for is shown with its holder, whoever that is.
        everyone = cronjobs.load(session, selected=False)
        chosen = {(a.namespace, a.name) for a in (cronjobs.load(session) if session.options.selector else everyone)}
        return build(session, [held for held in survey(everyone, session.now) if held.users & chosen])

    return show(session, selected)


def build(session: Session, locks: list[Held]) -> View:
    wide = session.options.output == "wide"
    items: list[Json] = []
    rows: list[list[Text]] = []
    for held in locks:
        lock = held.lock or Lock(name=held.name)
        here = held.namespace if session.options.all_namespaces else session.scope
        age = max(0, int((session.now - lock.held_since).total_seconds())) if lock.held_since else None
        limit = lock.stale_threshold_seconds
        items.append(
            {
                "name": held.name,
                "lease": held.lease,
                "state": held.state,
                "staleReason": lock.stale_reason,
                "holder": lock.owner,
                "heldSince": lock.held_since,
                "ageSeconds": age,
                "staleThresholdSeconds": limit,
                "staleThresholdSource": lock.stale_threshold_source,
                "takeoverRule": lock.takeover_rule,
                "fencingToken": lock.fencing_token,
                "waiters": [receipt.ref for receipt in held.waiters],
            }
        )
        row: list[Text] = [
            held.name,
            styles.state(held.state, lock.stale_reason),
            run_name(lock.owner, here) if lock.owner else "",
            "" if age is None else Span(durations.show(age), "alarm" if held.state == LockState.STALE else ""),
            "" if limit is None else durations.show(limit),
            lock.owner.stage if lock.owner else "",
        ]
        if wide:
            row += [lock.stale_threshold_source or "", lock.takeover_rule or "", lock.owner.pod if lock.owner else ""]
            row += [str(lock.fencing_token or ""), held.lease]
        rows.append([*row, ",".join(run_name(receipt.ref, here) for receipt in held.waiters)])
    header = ["LOCK", "STATE", "HOLDER", "AGE", "STALE-AFTER", "STAGE"]
    header += ["SOURCE", "TAKEOVER", "POD", "TOKEN", "LEASE"] if wide else []
    head, lines = tabulate(session, [*header, "WAITERS"], rows, [held.namespace for held in locks])
    foot: list[Text] = []
    if locks and locks[0].state == LockState.STALE and locks[0].lock and (owner := locks[0].lock.owner):
        command = session.command("receipts", "explain", owner.run_id, namespace=owner.namespace)
        foot = ["", [Span("Start with: ", "dim"), Span(command, "cyan")]]
    return View(items, head, fitted(session, lines), foot, f"No run has used a lock {session.where}.")
