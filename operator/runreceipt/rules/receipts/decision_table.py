"""The decision table. The docs and `kubectl receipts explain` print it from here."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple

from runreceipt.model.receipt import (
    LockState,
    Mutation,
    NextAction,
    Phase,
    ReadState,
    Reason,
    Refusal,
    RunReceipt,
    TakeoverState,
    WindowCost,
)
from runreceipt.model.settings import Work

ON_TIME = timedelta(seconds=10)
LOCK_SKIPS = (Reason.CLEAN_LOCK_SKIP, Reason.DIRTY_LOCK_SKIP, Reason.LOCK_UNANSWERED)


class Findings(NamedTuple):
    """What the table asks about a run."""

    work: Work = Work.QUEUE
    mutated_before_lock: bool = False
    left_doubt: bool = False
    blind_takeover: bool = False
    excused: bool = False
    window_missed: bool = False
    on_time: bool = False
    stale_lock_kept: bool = False
    invalid_setting: bool = False
    dirty_skip: bool = False
    interrupted: bool = False
    has_run: bool = False
    live_lock_refused: bool = False


class CostRow(NamedTuple):
    cost: WindowCost
    when: str
    matches: Callable[[Findings], bool]


class RuleRow(NamedTuple):
    rule: str
    when: str
    action: NextAction
    matches: Callable[[Findings, WindowCost], bool]


COSTS = (
    CostRow(
        WindowCost.DUPLICATE_RISK,
        "it began a side effect before getting the lock that it asked for; or it, or the holder it displaced, ended"
        " with a side effect in doubt; or it took over by WhenStale from a holder that had started, reported nothing"
        " and is not idempotent",
        lambda f: f.mutated_before_lock or f.left_doubt or f.blind_takeover,
    ),
    CostRow(WindowCost.NONE, "it was suspended, or its duplicate key had already succeeded", lambda f: f.excused),
    CostRow(
        WindowCost.MISSED_PUBLISH_WINDOW,
        "Publish work that had not started when its window closed, or that ended without success and has no retry"
        " inside it",
        lambda f: f.work == Work.PUBLISH and f.window_missed,
    ),
    CostRow(
        WindowCost.NONE,
        "it is Maintenance; or it was let go within 10 s of its slot and has not failed",
        lambda f: f.work == Work.MAINTENANCE or f.on_time,
    ),
    CostRow(WindowCost.DELAY_ONLY, "otherwise", lambda _: True),
)

RULES = (
    RuleRow(
        "stale-lock-kept",
        "the lock that it holds or wants is stale and was not taken over",
        NextAction.ESCALATE,
        lambda f, _: f.stale_lock_kept,
    ),
    RuleRow("invalid-setting", "it was skipped for a bad setting", NextAction.ESCALATE, lambda f, _: f.invalid_setting),
    RuleRow(
        "duplicate-risk",
        "the cost is DuplicateRisk",
        NextAction.ESCALATE,
        lambda _, cost: cost == WindowCost.DUPLICATE_RISK,
    ),
    RuleRow(
        "missed-window",
        "the cost is MissedPublishWindow",
        NextAction.ESCALATE,
        lambda _, cost: cost == WindowCost.MISSED_PUBLISH_WINDOW,
    ),
    RuleRow(
        "dirty-skip",
        "it read work, or may have, before the lock turned it away",
        NextAction.REBUILD_STATE,
        lambda f, _: f.dirty_skip,
    ),
    RuleRow(
        "interrupted-work",
        "it failed or was displaced after starting; or it took over from a holder that had started, and has not yet"
        " succeeded",
        NextAction.REBUILD_STATE,
        lambda f, _: f.interrupted,
    ),
    RuleRow(
        "work-delayed",
        "it has not run, and the cost is DelayOnly",
        NextAction.RETRY_LATER,
        lambda f, cost: not f.has_run and cost == WindowCost.DELAY_ONLY,
    ),
    RuleRow(
        "harmless-contention",
        "a live lock turned it away at no cost",
        NextAction.LEAVE_LOCK,
        lambda f, _: f.live_lock_refused,
    ),
    RuleRow("nothing-owed", "otherwise", NextAction.NONE, lambda *_: True),
)


class Decision(NamedTuple):
    cost: CostRow
    rule: RuleRow
    must_reread: bool


def decide(found: Findings) -> Decision:
    """First match wins, in both tables."""
    cost = next(row for row in COSTS if row.matches(found))
    rule = next(row for row in RULES if row.matches(found, cost.cost))
    return Decision(cost, rule, found.dirty_skip or found.interrupted or cost.cost == WindowCost.DUPLICATE_RISK)


def turned_away(receipt: RunReceipt) -> bool:
    """A lock has refused the run for good. An open request may still be answered."""
    if receipt.final:
        return receipt.status.reason in LOCK_SKIPS
    away = receipt.status.sidecar.turned_away if receipt.status.sidecar else None
    return away is not None and away.how != Refusal.UNANSWERED


def may_have_started(receipt: RunReceipt) -> bool:
    status = receipt.status
    reported = status.sidecar is not None and status.sidecar.progress_at is not None
    return reported or status.started_at is not None or status.mutation != Mutation.NOT_ATTEMPTED


def _window_missed(receipt: RunReceipt, unsuccessful: bool, now: datetime) -> bool:
    closes, status = receipt.spec.window_closes_at, receipt.status
    if closes is None or status.reason == Reason.ZONE_UNCONFIRMED:  # there may have been no slot at all
        return False
    if unsuccessful:
        return status.next_retry_at is None or status.next_retry_at >= closes
    started = status.started_at or (status.let_go_at if may_have_started(receipt) else None)
    return started > closes if started else now >= closes


def _stale_lock_kept(receipt: RunReceipt, refused: bool) -> bool:
    lock = receipt.status.lock
    if lock is None or lock.state != LockState.STALE or lock.takeover == TakeoverState.UNDERWAY:
        return False
    if refused:  # an open slot that may take the lock over is about to
        return receipt.final or lock.takeover is None
    return receipt.holds_lock


def findings(receipt: RunReceipt, now: datetime) -> Findings:
    """Read the table's questions off a receipt."""
    status = receipt.status
    away = turned_away(receipt)
    refused = away or status.reason == Reason.LOCK_HELD
    succeeded = status.phase == Phase.SUCCEEDED
    unsuccessful = away or (receipt.final and not succeeded)
    started = may_have_started(receipt)
    displaced = status.took_over_from
    lost = status.phase == Phase.UNKNOWN and status.let_go_at is not None
    return Findings(
        work=receipt.spec.work,
        mutated_before_lock=status.sidecar is not None and status.sidecar.mutated_before_lock,
        left_doubt=(receipt.final and status.effects is not None and status.effects.in_doubt > 0)
        or (displaced is not None and displaced.keys_in_doubt > 0),
        blind_takeover=displaced is not None and displaced.blind,
        excused=status.reason in (Reason.SUSPENDED, Reason.DUPLICATE),
        window_missed=_window_missed(receipt, unsuccessful, now),
        on_time=status.let_go_at is not None
        and status.let_go_at - receipt.spec.scheduled_at <= ON_TIME
        and not unsuccessful,
        stale_lock_kept=_stale_lock_kept(receipt, refused),
        invalid_setting=status.reason == Reason.INVALID_SETTING,
        dirty_skip=away and status.read_before_lock != ReadState.NOT_READ,
        interrupted=(started and (lost or status.phase in (Phase.FAILED, Phase.DISPLACED)))
        or (displaced is not None and displaced.started and not succeeded),
        has_run=not away and (started or not receipt.final) and status.let_go_at is not None,
        live_lock_refused=refused and status.lock is not None and status.lock.state == LockState.LIVE,
    )


def judge(receipt: RunReceipt, now: datetime) -> Decision:
    return decide(findings(receipt, now))
