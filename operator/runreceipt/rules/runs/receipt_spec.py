"""What a slot or a Job was meant to do: a receipt's spec, and the lock that the run needs."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from runreceipt.model import names
from runreceipt.model.base import Meta
from runreceipt.model.builtin.batch import Job
from runreceipt.model.receipt import (
    Condition,
    Hold,
    HoldMode,
    Mutation,
    NextAction,
    Phase,
    ReadState,
    ReceiptSpec,
    ReceiptStatus,
    RunReceipt,
    Slots,
    Trigger,
    WindowCost,
)
from runreceipt.model.settings import Settings, Work
from runreceipt.rules.receipts import outcomes, retries
from runreceipt.rules.receipts.decision_table import LOCK_SKIPS
from runreceipt.rules.receipts.verdict import second
from runreceipt.rules.settings.effective import flag, render_key
from runreceipt.rules.snapshot import Snapshot


def instant(moment: datetime) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"


def job_name(cronjob: str, slot: datetime) -> str:
    return f"{cronjob}-{int(slot.timestamp()) // 60}"


def duplicate_key(settings: Settings, slot: datetime, zone: ZoneInfo, *, manual_job: Job | None = None) -> str:
    """A manual Job is held to the key that the user set, unless it overrides it or names the slot that it reruns."""
    if manual_job is not None:
        rerun = manual_job.named_slot
        if flag(manual_job.metadata.annotations.get(names.OVERRIDE_KEY)) or not (rerun or settings.duplicate_key):
            return manual_job.uid
        slot = rerun or slot
    return render_key(settings.duplicate_key, slot, zone) if settings.duplicate_key else instant(slot)


def start_deadline(snapshot: Snapshot, slot: datetime) -> datetime | None:
    seconds = snapshot.cronjob.spec.starting_deadline_seconds if snapshot.cronjob else None
    return None if seconds is None else slot + timedelta(seconds=min(seconds, 10**9))


def conditions(settings: Settings, now: datetime) -> tuple[Condition, ...]:
    if not settings.problems:
        return ()
    message = " ".join(problem.message for problem in settings.problems)[:1024]
    return (
        Condition(
            type="InvalidSetting", status="True", reason="BadValue", message=message, last_transition_time=second(now)
        ),
    )


def blank_receipt(
    snapshot: Snapshot, name: str, cronjob_uid: str, slot: datetime, settings: Settings, manual_job: Job | None = None
) -> RunReceipt:
    """A receipt that is not stored yet, with no verdict."""
    zone = snapshot.zone
    # startingDeadlineSeconds is often 100, which would leave no time for a spread, an upstream or a retry.
    waits_by_design = snapshot.guarded and bool(settings.spread or settings.after or settings.retry)
    deadline = None if waits_by_design else start_deadline(snapshot, slot)
    closes = slot + settings.window if settings.window else deadline or snapshot.next_slot(slot)
    named_slot = manual_job.named_slot if manual_job else None
    return RunReceipt(
        metadata=Meta(
            name=name,
            namespace=snapshot.namespace,
            labels={names.CRONJOB: snapshot.name},
            annotations={names.SLOT: instant(named_slot)} if named_slot else {},
        ),
        spec=ReceiptSpec(
            cron_job=snapshot.name,
            cron_job_uid=cronjob_uid,
            run_id=name,
            trigger=Trigger.MANUAL if manual_job else Trigger.SCHEDULE,
            scheduled_at=slot.astimezone(UTC),
            window_closes_at=None if manual_job else closes,
            queue=settings.queue or snapshot.name,
            work=settings.work,
            duplicate_key=duplicate_key(settings, slot, zone, manual_job=manual_job),
            schedule=snapshot.cronjob.spec.schedule if snapshot.cronjob else "",
            time_zone=zone.key if snapshot.schedule else "",
        ),
        status=ReceiptStatus(
            phase=Phase.WAITING,
            reason="",
            summary="",
            read_before_lock=ReadState.NOT_READ,
            mutation=Mutation.NOT_ATTEMPTED,
            window_cost=WindowCost.NONE,
            must_reread=False,
            next_action=NextAction.NONE,
            rule="",
            slots=Slots(first=slot, last=slot, count=1),
            settings=settings.chosen,
            history=outcomes.history(snapshot.receipts),
            conditions=conditions(settings, snapshot.now),
        ),
    )


def hold_for(snapshot: Snapshot, receipt: RunReceipt, settings: Settings) -> Hold | None:
    """The lock of a guarded run. A retry with none takes its CronJob's own, so that it can be judged stale."""
    hold = snapshot.lock_of(settings, gated=True)
    if hold is None and retries.is_retry(receipt):
        return Hold(
            name=snapshot.name, lease=names.own_lease(snapshot.namespace, snapshot.name), mode=HoldMode.BEFORE_START
        )
    return hold


def lease_not_taken(snapshot: Snapshot, settings: Settings, hold: Hold | None) -> str:
    """The Lease that a run would wait for if it were guarded and started now, unless that is the one it has."""
    wanted = snapshot.lock_of(settings, gated=True)
    return wanted.lease if wanted and not (hold and names.first_seat(hold.lease) == wanted.lease) else ""


def as_lock_only(receipt: RunReceipt, job: Job) -> RunReceipt:
    """For a Job that shares the CronJob's lock and does other work. It has no key, and a skip costs nothing."""
    annotations = {**receipt.metadata.annotations, names.LOCK_ONLY: "true"}
    annotations.pop(names.SLOT, None)
    spec = replace(receipt.spec, duplicate_key=job.uid, work=Work.MAINTENANCE)
    return replace(receipt, metadata=replace(receipt.metadata, annotations=annotations), spec=spec)


def oldest_unserved(snapshot: Snapshot, slot: datetime) -> datetime:
    """A CronJob keeps its place in line from slot to slot, or a frequent one would never reach the front."""
    since = slot
    for receipt in reversed(snapshot.receipts):
        hold = receipt.status.hold
        if receipt.spec.trigger == Trigger.MANUAL or receipt.spec.scheduled_at >= slot:
            continue
        if hold is None or hold.granted_at or (receipt.final and receipt.status.reason not in LOCK_SKIPS):
            break
        since = min(since, hold.queued_since or receipt.spec.scheduled_at)
    return since
