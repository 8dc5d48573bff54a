"""What a CronJob's gauges say. They rest on stored objects, so every replica gives the same."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from runreceipt.model.effect import EffectState
from runreceipt.model.receipt import Lock, LockState, Phase, Reason, RunReceipt, TakeoverState, Trigger, WindowCost
from runreceipt.rules.receipts import outcomes
from runreceipt.rules.snapshot import Snapshot

STALE_LOCK_KEPT = "stale-lock-kept"
HARMLESS_CONTENTION = "harmless-contention"
# Nobody is woken for a hold that the CronJob's own next slot will take over within this time.
TAKEOVER_SOON = timedelta(minutes=15)
# How long a reading holds if it rests on another CronJob's objects.
FOREIGN_SECONDS = 1
TAKEOVERS_COUNT_FOR = timedelta(hours=24)
# A CronJob that has succeeded since its last takeover has recovered once this much time has passed too.
TAKEOVERS_CALM = timedelta(hours=1)

# Name, without the prefix: help, and the labels beyond namespace and cronjob.
GAUGES = {
    "lock_age_seconds": ("How long the holder has held the lock.", ("lock", "source")),
    "lock_stale_threshold_seconds": ("The limit that the hold is judged against.", ("lock", "source")),
    "lock_stale": (
        "1 if the hold is stale, is not about to be taken over and is not acknowledged.",
        ("lock", "source"),
    ),
    "blocked_by_stale_lock": ("1 if the CronJob holds a stale lock, or is kept from running by one.", ()),
    "open_escalations": ("Receipts that say Escalate and still need a person.", ("rule", "window_cost")),
    "effects_in_doubt": ("Side effects with no known outcome.", ()),
    "effects_in_doubt_acknowledged": ("Those of them whose run's receipt is acknowledged.", ()),
    "last_success_timestamp_seconds": ("When the last successful run ended.", ()),
    "success_overdue": ("1 if there has been no success for two slots plus stale-after.", ()),
    "success_overdue_acknowledged": ("1 if that is acknowledged, or a stuck run has only just been cleared.", ()),
    "success_overdue_harmless": ("1 if only harmless contention has kept it from running.", ()),
    "recent_takeovers": ("Takeovers in the last 24 hours, unless acknowledged or recovered from.", ()),
    "trouble_predates_install": ("1 if all trouble of this kind is older than the installation.", ("trouble",)),
    "cronjob_suspended": ("1 if the CronJob is suspended.", ()),
}

# When each run was taken over, and its name.
Takeovers = frozenset[tuple[datetime, str]]


class Sample(NamedTuple):
    name: str
    value: float
    labels: tuple[str, ...] = ()
    # Set for an age, which goes on growing from that time with no new reading.
    since: datetime | None = None


def read(snapshot: Snapshot, remembered: Takeovers = frozenset()) -> list[Sample]:
    """The gauges. They hold until `snapshot.next_wake`, or until the CronJob's own objects or its policies change."""
    success = outcomes.last_success(snapshot.receipts)
    unserved = [r for r in snapshot.receipts if success is None or r.status.slots.last > success.status.slots.last]
    escalations = _escalations(snapshot)
    samples = [
        *_locks(snapshot, unserved),
        *_open(snapshot, escalations),
        *_doubts(snapshot),
        *_overdue(snapshot, unserved),
        *_takeovers(snapshot, remembered, success),
    ]
    if snapshot.cronjob is None and not any(sample.value for sample in samples):
        return []
    if success:
        samples.append(Sample("last_success_timestamp_seconds", outcomes.ended(success).timestamp()))
    if snapshot.cronjob and snapshot.cronjob.spec.suspend:
        samples.append(Sample("cronjob_suspended", 1))
    return samples


def _predates(snapshot: Snapshot, trouble: str, receipts: Sequence[RunReceipt]) -> Iterator[Sample]:
    installed = snapshot.known.installed_at
    if receipts and all(r.status.predates_install or (r.final and outcomes.ended(r) < installed) for r in receipts):
        yield Sample("trouble_predates_install", 1, (trouble,))


def _is_stale(receipt: RunReceipt) -> bool:
    return receipt.status.lock is not None and receipt.status.lock.state == LockState.STALE


def _heals_soon(snapshot: Snapshot, lock: Lock) -> bool:
    if lock.takeover != TakeoverState.ALLOWED or snapshot.cronjob is None or snapshot.cronjob.spec.suspend:
        return False
    slot = snapshot.next_slot(snapshot.now)
    if slot is None or snapshot.interval is None:
        return False
    snapshot.wake_at(slot)
    return snapshot.interval <= TAKEOVER_SOON and snapshot.reached_or_wake(slot - TAKEOVER_SOON)


def _needs_a_person(receipt: RunReceipt) -> bool:
    return _is_stale(receipt) and receipt.status.rule == STALE_LOCK_KEPT and not receipt.status.acknowledged


def _holds(snapshot: Snapshot, unserved: Sequence[RunReceipt]) -> Iterator[tuple[RunReceipt, Lock, bool]]:
    """Each hold that this CronJob answers for, and whether it needs a person."""
    for receipt in snapshot.receipts:
        if receipt.holds_lock and (lock := receipt.status.lock) and not lock.external:
            yield receipt, lock, _needs_a_person(receipt) and not _heals_soon(snapshot, lock)
    # A lock of the workload's own has no holder that we can see, so the last run that it turned away stands in.
    reports = [(r, r.status.lock) for r in unserved if r.status.lock and r.status.lock.external and snapshot.cronjob]
    accepted = {(lock.name, lock.owner) for r, lock in reports if r.status.acknowledged}
    for receipt, lock in {lock.name: (r, lock) for r, lock in reports}.values():
        if _is_stale(receipt):
            yield receipt, lock, _needs_a_person(receipt) and (lock.name, lock.owner) not in accepted


def _locks(snapshot: Snapshot, unserved: Sequence[RunReceipt]) -> Iterator[Sample]:
    holds = list(_holds(snapshot, unserved))
    # Unguarded Jobs can hold one lock together. The worst of them speaks for it.
    holds.sort(
        key=lambda hold: (hold[2], not hold[0].status.predates_install, snapshot.now - _since(snapshot, hold[1]))
    )
    for _, lock, alarming in {hold[1].name: hold for hold in holds}.values():
        labels = lock.name, lock.stale_threshold_source.value if lock.stale_threshold_source else ""
        yield Sample("lock_age_seconds", age(_since(snapshot, lock), snapshot.now), labels, lock.held_since)
        if lock.stale_threshold_seconds is not None:
            yield Sample("lock_stale_threshold_seconds", lock.stale_threshold_seconds, labels)
        yield Sample("lock_stale", alarming, labels)
    yield from _predates(snapshot, "StaleLock", [receipt for receipt, _, alarming in holds if alarming])
    if any(_blocks(receipt, alarming) for receipt, _, alarming in holds) or _behind_stale_lock(snapshot, unserved):
        yield Sample("blocked_by_stale_lock", 1)


def _blocks(holder: RunReceipt, alarming: bool = False) -> bool:
    """This silences other alerts, so a hold that gives way to the next slot counts only if it has its own."""
    return alarming or (_is_stale(holder) and holder.status.lock is not None and holder.status.lock.takeover is None)


def age(since: datetime, now: datetime) -> float:
    return max(0.0, (now - since).total_seconds())


def _since(snapshot: Snapshot, lock: Lock) -> datetime:
    return lock.held_since or snapshot.now - timedelta(seconds=lock.observed_age_seconds or 0)


def _behind_stale_lock(snapshot: Snapshot, unserved: Sequence[RunReceipt]) -> bool:
    """By the holder's receipt as it is now: a waiter's own shows the lock only as it last saw it."""
    locks = [r.status.lock for r in unserved if r.status.lock and not r.status.lock.external]
    owners = [snapshot.known.receipt(*key) for key in {lock.owner.key for lock in locks if lock.owner}]
    running = [owner for owner in owners if owner and not owner.final]
    if any((owner.namespace, owner.spec.cron_job) != (snapshot.namespace, snapshot.name) for owner in running):
        snapshot.wake_in(FOREIGN_SECONDS)
    return any(owner.holds_lock and _blocks(owner) for owner in running)


def _escalations(snapshot: Snapshot) -> list[RunReceipt]:
    unsettled = snapshot.known.unsettled_of(snapshot.namespace, snapshot.name)
    for displaced in filter(None, (receipt.status.took_over_from for receipt in snapshot.receipts)):
        if theirs := snapshot.known.unsettled_of(displaced.namespace, displaced.cron_job):
            unsettled = unsettled + theirs
            snapshot.wake_in(FOREIGN_SECONDS)
    found = outcomes.open_escalations(snapshot.receipts, unsettled)
    # Deleting a CronJob gives up its slots. It does not end its running Jobs, or undo what they may have done twice.
    return [r for r in found if snapshot.cronjob or not r.final or r.status.window_cost == WindowCost.DUPLICATE_RISK]


def _open(snapshot: Snapshot, escalations: Sequence[RunReceipt]) -> Iterator[Sample]:
    for labels, count in Counter((r.status.rule, r.status.window_cost.value) for r in escalations).items():
        yield Sample("open_escalations", count, labels)
    for cost in (WindowCost.MISSED_PUBLISH_WINDOW, WindowCost.DUPLICATE_RISK):
        yield from _predates(snapshot, cost.value, [r for r in escalations if r.status.window_cost == cost])


def _doubts(snapshot: Snapshot) -> Iterator[Sample]:
    claims = [effect.status for effect in snapshot.known.unsettled_of(snapshot.namespace, snapshot.name)]
    doubts = [claim for claim in claims if claim.state == EffectState.IN_DOUBT]
    yield Sample("effects_in_doubt", len(doubts))
    if not doubts:
        return
    # Times are stored to the second. An acknowledgement does not cover what its run began afterwards.
    seen = {r.name: r.status.acknowledged.at + timedelta(seconds=1) for r in snapshot.receipts if r.status.acknowledged}
    unseen = [claim for claim in doubts if claim.run_id not in seen or claim.attempted_at >= seen[claim.run_id]]
    yield Sample("effects_in_doubt_acknowledged", len(doubts) - len(unseen))
    if unseen and all(claim.attempted_at < snapshot.known.installed_at for claim in unseen):
        yield Sample("trouble_predates_install", 1, ("EffectInDoubt",))


def _due_after(snapshot: Snapshot, since: datetime) -> datetime | None:
    """Two slots plus stale-after. A learned one takes the gap between those slots, so that the answer never moves."""
    assert snapshot.cronjob is not None
    first = snapshot.next_slot(since)
    second = snapshot.next_slot(first) if first else None
    if first is None or second is None:
        return None
    job = snapshot.cronjob.spec.job_template.spec
    return second + outcomes.stale_threshold(snapshot.settings, job, second - first, snapshot.receipts)[0]


def _owed_since(snapshot: Snapshot) -> datetime:
    """The last success or duplicate skip, or else creation, installation, resume or a change of schedule."""
    cronjob = snapshot.cronjob
    assert cronjob is not None
    times = [
        cronjob.created,
        snapshot.known.installed_at,
        snapshot.known.rescheduled_at(cronjob.uid) or cronjob.created,
    ]
    times += [
        outcomes.ended(r)
        for r in snapshot.receipts
        if r.status.phase == Phase.SUCCEEDED or r.status.reason in (Reason.DUPLICATE, Reason.SUSPENDED)
    ]
    # A replica that did not see the schedule change can tell from the receipts.
    scheduled = [r for r in snapshot.receipts if r.spec.trigger == Trigger.SCHEDULE and r.spec.schedule]
    if earlier := [r.status.slots.last for r in scheduled if r.spec.schedule != cronjob.spec.schedule]:
        later = [r.status.slots.first for r in scheduled if r.status.slots.first > earlier[-1]]
        times.append(min([cronjob.edited("schedule"), *later]))
    return max(times)


def _was_cleared(snapshot: Snapshot, receipt: RunReceipt) -> bool:
    """A person stopped this run, or it lost its slot to another CronJob's stale lock."""
    owner = receipt.status.lock.owner if receipt.status.lock else None
    foreign = (
        owner is not None
        and owner.cron_job
        and (owner.namespace, owner.cron_job) != (snapshot.namespace, snapshot.name)
    )
    stopped = receipt.status.reason in (Reason.RELEASED, Reason.JOB_DELETED)
    return receipt.final and (stopped or (bool(foreign) and receipt.status.rule == STALE_LOCK_KEPT))


def _overdue(snapshot: Snapshot, unserved: Sequence[RunReceipt]) -> Iterator[Sample]:
    cronjob, installed = snapshot.cronjob, snapshot.known.installed_at
    if cronjob is None:
        return
    since = _owed_since(snapshot)
    due = None if cronjob.spec.suspend else _due_after(snapshot, since)
    if due is None or not snapshot.reached_or_wake(due):
        yield Sample("success_overdue", 0)
        return
    yield Sample("success_overdue", 1)
    accepted = any(r.status.acknowledged and r.status.acknowledged.at >= due for r in snapshot.receipts)
    # Whoever was paged for a stuck run is not paged again before the next one has had its chance.
    cleared = max((outcomes.ended(r) for r in unserved if _was_cleared(snapshot, r)), default=None)
    chance = _due_after(snapshot, cleared) if cleared else None
    yield Sample(
        "success_overdue_acknowledged", accepted or (chance is not None and not snapshot.reached_or_wake(chance))
    )
    if {r.status.rule for r in unserved if r.final and outcomes.ended(r) > since} == {HARMLESS_CONTENTION}:
        yield Sample("success_overdue_harmless", 1)
    before = _due_after(snapshot, cronjob.status.last_successful_time or cronjob.created)
    if since == installed and before is not None and before <= installed:
        yield Sample("trouble_predates_install", 1, ("SuccessOverdue",))


def takeovers(receipts: Iterable[RunReceipt], remembered: Takeovers, now: datetime) -> Takeovers:
    """Those that still count. A replica remembers them, since a run that never started is soon pruned."""
    found, since = set(remembered), now - TAKEOVERS_COUNT_FOR
    for receipt in receipts:
        if receipt.final and receipt.status.reason == Reason.TAKEN_OVER:
            found.add((outcomes.ended(receipt), receipt.name))
        if receipt.status.acknowledged:
            since = max(since, receipt.status.acknowledged.at)
    return frozenset(takeover for takeover in found if takeover[0] > since)


def _takeovers(snapshot: Snapshot, remembered: Takeovers, success: RunReceipt | None) -> Iterator[Sample]:
    times = [at for at, _ in takeovers(snapshot.receipts, remembered, snapshot.now)]
    if not times or snapshot.cronjob is None:
        return
    snapshot.wake_at(min(times) + TAKEOVERS_COUNT_FOR)
    if not (success and outcomes.ended(success) > max(times) and snapshot.reached_or_wake(max(times) + TAKEOVERS_CALM)):
        yield Sample("recent_takeovers", len(times))
