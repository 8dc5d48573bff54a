"""Receipts gathered by CronJob, and the names by which people point at them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple

from runreceipt.formats.durations import show
from runreceipt.model.builtin.batch import CronJob
from runreceipt.model.effect import EffectState, SideEffect
from runreceipt.model.receipt import Lock, NextAction, RunReceipt, Trigger
from runreceipt.rules.receipts import outcomes
from runreceipt.rules.receipts.decision_table import RULES

_CRONJOB = ("cronjob", "cronjobs", "cj")
_RECEIPT = ("runreceipt", "runreceipts", "receipt", "rr", "job", "jobs")
_RANK = {row.rule: index for index, row in enumerate(RULES)}


@dataclass
class Account:
    """One CronJob's receipts, oldest first. `cronjob` is None if it is deleted or may not be read."""

    namespace: str
    name: str
    cronjob: CronJob | None
    receipts: list[RunReceipt]
    # Of the whole scope: a run answers for the one that it displaced, and a debt is its queue's.
    unsettled: Sequence[SideEffect] = ()
    debts: Sequence[RunReceipt] = ()
    deleted: bool = False

    @cached_property
    def escalations(self) -> list[RunReceipt]:
        return outcomes.open_escalations(self.receipts, self.unsettled)

    @cached_property
    def in_doubt(self) -> list[SideEffect]:
        own = (e for e in self.unsettled if (e.namespace, e.status.cron_job) == (self.namespace, self.name))
        return [effect for effect in own if effect.status.state == EffectState.IN_DOUBT]

    @cached_property
    def focus(self) -> RunReceipt | None:
        """The receipt that most needs attention."""
        if self.escalations:
            return max(
                self.escalations,
                key=lambda r: (not r.final, r.holds_lock, -_RANK.get(r.status.rule, 0), r.status.slots.last),
            )
        doubted = {effect.status.run_id for effect in self.in_doubt}
        ranked = [*self.receipts[-1:], *self.debts, *(r for r in self.receipts if r.name in doubted)]
        return ranked[-1] if ranked else None

    @property
    def next_action(self) -> NextAction:
        """What is still owed: an escalation that is closed, or a debt that is paid, asks for nothing."""
        if self.escalations or self.in_doubt:
            return NextAction.ESCALATE
        if self.debts:
            return NextAction.REBUILD_STATE
        latest = self.receipts[-1] if self.receipts else None
        if latest is None or latest.status.next_action == NextAction.ESCALATE:
            return NextAction.NONE
        paid = latest.final and latest.status.next_action == NextAction.REBUILD_STATE
        return NextAction.NONE if paid else latest.status.next_action


class Target(NamedTuple):
    account: Account
    # None if the name was the CronJob's.
    receipt: RunReceipt | None = None
    # Set if the name was that of one slot within a folded receipt.
    slot: datetime | None = None


def gather(
    receipts: Iterable[RunReceipt], cronjobs: Iterable[CronJob] | None, unsettled: Sequence[SideEffect] = ()
) -> list[Account]:
    by_cronjob: dict[tuple[str, str], list[RunReceipt]] = defaultdict(list)
    by_queue: dict[tuple[str, str], list[RunReceipt]] = defaultdict(list)
    for receipt in receipts:
        by_cronjob[receipt.namespace, receipt.spec.cron_job].append(receipt)
        by_queue[receipt.namespace, receipt.spec.queue].append(receipt)
    owed = {debt.key for queue in by_queue.values() if (debt := outcomes.unpaid(queue))}
    known = {cronjob.key: cronjob for cronjob in cronjobs or ()}
    accounts = []
    for key in sorted({*known, *by_cronjob, *((e.namespace, e.status.cron_job) for e in unsettled)}):
        own = _uncovered(outcomes.in_order(by_cronjob[key]))
        debts = [receipt for receipt in own if receipt.key in owed]
        accounts.append(Account(*key, known.get(key), own, unsettled, debts, cronjobs is not None and key not in known))
    return accounts


def _uncovered(receipts: list[RunReceipt]) -> list[RunReceipt]:
    """For a moment during a fold, a slot has both its own receipt and the one that now covers it."""
    folded = [r for r in receipts if r.status.slots.count > 1]
    return [
        r
        for r in receipts
        if r.status.let_go_at
        or r.status.supersedes
        or not any(f.status.slots.count > r.status.slots.count and covers(f, r.spec.scheduled_at) for f in folded)
        or r.spec.trigger == Trigger.MANUAL
    ]


def covers(receipt: RunReceipt, slot: datetime) -> bool:
    return receipt.spec.trigger == Trigger.SCHEDULE and receipt.status.slots.first <= slot <= receipt.status.slots.last


def matches(accounts: Sequence[Account], typed: str) -> list[Target]:
    """What a name stands for: `NAME`, `cronjob/NAME`, `rr/NAME`, a Job's name, or that of a slot since folded."""
    kind, _, name = typed.strip().lower().rpartition("/")
    kind = kind.partition(".")[0]
    found = [Target(a) for a in accounts if a.name == name] if kind in ("", *_CRONJOB) else []
    if found or kind not in ("", *_RECEIPT):
        return found
    found = [Target(a, r) for a in accounts for r in a.receipts if r.name == name]
    found = found or [Target(a, r) for a in accounts for r in a.receipts[::-1] if r.status.job_name == name][:1]
    cronjob, _, minutes = name.rpartition("-")
    if found or not (minutes.isascii() and minutes.isdigit() and len(minutes) == 8):
        return found
    slot = datetime.fromtimestamp(int(minutes) * 60, UTC)
    return [Target(a, r, slot) for a in accounts if a.name == cronjob for r in a.receipts if covers(r, slot)]


def lock_age(receipt: RunReceipt, lock: Lock, now: datetime) -> int | None:
    """An open receipt is not rewritten merely because its lock grew older."""
    if receipt.final or lock.held_since is None or lock.external:
        return lock.observed_age_seconds
    return max(0, int((now - lock.held_since).total_seconds()))


def summary(receipt: RunReceipt, now: datetime) -> str:
    """The receipt's summary, with the lock's age brought up to date."""
    text, lock = receipt.status.summary, receipt.status.lock
    age = lock_age(receipt, lock, now) if lock and lock.observed_age else None
    return text.replace(f" for {lock.observed_age}", f" for {show(age)}", 1) if lock and age is not None else text


def last_success(account: Account) -> datetime | None:
    success = outcomes.last_success(account.receipts)
    return outcomes.ended(success) if success else None
