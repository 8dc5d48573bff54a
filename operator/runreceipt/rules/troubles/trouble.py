"""What a trouble is."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from runreceipt.model.effect import SideEffect
from runreceipt.model.receipt import Cause, RunReceipt


class Kind(StrEnum):
    """In the order in which to deal with them. The alerts have these names in their `trouble` label."""

    STALE_LOCK = "StaleLock"
    EFFECT_IN_DOUBT = "EffectInDoubt"
    DUPLICATE_RISK = "DuplicateRisk"
    BLOCKED = "Blocked"
    UPSTREAM_FAILED = "UpstreamFailed"
    INVALID_SETTING = "InvalidSetting"
    MISSED_PUBLISH_WINDOW = "MissedPublishWindow"
    FAILING = "Failing"
    LOST_TO_FREEZE = "LostToFreeze"
    REPEATED_TAKEOVERS = "RepeatedTakeovers"
    # An open escalation under a rule that is newer than this code.
    ESCALATED = "Escalated"
    NEVER_RUNS = "NeverRuns"
    SUCCESS_OVERDUE = "SuccessOverdue"


class Severity(StrEnum):
    CRITICAL = "critical"
    WARNING = "warning"
    # No alert fires: another one speaks for this trouble, or it is about to end by itself.
    NOTICE = "notice"


# The `for` of each kind's alert. The other kinds have no alert.
ALERT_AFTER = {
    Kind.STALE_LOCK: timedelta(minutes=1),
    Kind.MISSED_PUBLISH_WINDOW: timedelta(minutes=1),
    Kind.DUPLICATE_RISK: timedelta(minutes=1),
    Kind.EFFECT_IN_DOUBT: timedelta(minutes=5),
    Kind.SUCCESS_OVERDUE: timedelta(minutes=5),
    Kind.REPEATED_TAKEOVERS: timedelta(minutes=1),
    Kind.FAILING: timedelta(minutes=1),
    Kind.LOST_TO_FREEZE: timedelta(minutes=1),
}


class Command(NamedTuple):
    """The words after `kubectl`. `last` are arguments that may start with `-`."""

    words: tuple[str, ...]
    namespace: str = ""
    last: tuple[str, ...] = ()


class Step(NamedTuple):
    text: str
    command: Command | None = None


@dataclass(frozen=True, kw_only=True)
class Trouble:
    namespace: str
    cronjob: str
    kind: Kind
    severity: Severity
    # When it began, as far as the receipts that are kept show. Pruning can move this forward.
    since: datetime
    # What is wrong, in one sentence. It quotes nothing that a workload printed, so it may leave the cluster.
    headline: str
    # The receipt that best shows the cause, in its `status.cause` and `status.summary`.
    receipt: RunReceipt | None
    # Acknowledging these receipts closes it.
    closed_by: tuple[RunReceipt, ...]
    # What to run next.
    steps: tuple[Step, ...] = ()
    lock: str = ""
    effects: tuple[SideEffect, ...] = ()

    @property
    def id(self) -> str:
        """The same for as long as the trouble lasts, whatever its severity."""
        return "/".join(filter(None, (self.namespace, self.cronjob, self.kind, self.lock)))

    def involves(self, receipt: RunReceipt) -> bool:
        return any(one is not None and one.key == receipt.key for one in (self.receipt, *self.closed_by))

    @property
    def cause(self) -> Cause | None:
        return self.receipt.status.cause if self.receipt else None

    @property
    def alert(self) -> str | None:
        return None if self.severity == Severity.NOTICE else f"RunReceipt{self.kind}"

    @property
    def alert_after(self) -> timedelta | None:
        """How long it must last before its alert fires."""
        return ALERT_AFTER[self.kind] if self.alert else None
