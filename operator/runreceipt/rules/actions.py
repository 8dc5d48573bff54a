"""What a RunAction does. Each can be carried out twice with no harm, since its result is written last."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any, ClassVar

from msgspec.structs import replace

from runreceipt.formats import cron
from runreceipt.model import names
from runreceipt.model.action import Action, ActionPhase, ActionStatus, RunAction
from runreceipt.model.base import Meta, Object, Owner, Resource
from runreceipt.model.builtin.batch import CronJob, Job
from runreceipt.model.effect import EffectState, SideEffect
from runreceipt.model.receipt import Acknowledgement, Phase, Reason, RunReceipt, Stop, Trigger
from runreceipt.rules.facts import Known, Uncached, Write, save
from runreceipt.rules.locks import leases
from runreceipt.rules.receipts.verdict import amend, second, store
from runreceipt.rules.runs import receipt_spec, side_effects
from runreceipt.rules.snapshot import Snapshot

RELEASE_PATIENCE = timedelta(minutes=15)


class WholeCronJob(Object, kw_only=True):
    resource: ClassVar[Resource] = CronJob.resource
    spec: dict[str, Any]


class WholeJob(Object, kw_only=True):
    resource: ClassVar[Resource] = Job.resource
    spec: dict[str, Any]


def _result(action: RunAction, phase: ActionPhase, message: str, now: datetime, job: str = "") -> list[Write]:
    status = ActionStatus(phase=phase, message=message, finished_at=second(now), job=job)
    return [Write("status", replace(action, status=status))]


def _done(action: RunAction, message: str, now: datetime, job: str = "") -> list[Write]:
    return _result(action, ActionPhase.SUCCEEDED, message, now, job)


def refused(action: RunAction, message: str, now: datetime) -> list[Write]:
    return _result(action, ActionPhase.FAILED, message, now)


def _acknowledge(snapshot: Snapshot, action: RunAction, receipt: RunReceipt) -> list[Write]:
    if before := receipt.status.acknowledged:
        return _done(action, f"{receipt.name} is acknowledged by {before.by}.", snapshot.now)
    noted = Acknowledgement(by=action.spec.requested_by, at=second(snapshot.now), reason=action.spec.reason)
    return [save(amend(receipt, acknowledged=noted))]


def _release(snapshot: Snapshot, action: RunAction, receipt: RunReceipt) -> list[Write]:
    status, spec, now = receipt.status, action.spec, snapshot.now
    if receipt.final:
        if (
            status.hold
            and leases.names_run(snapshot.known.lease(status.hold.lease), receipt)
            and not snapshot.reached_or_wake(action.created + RELEASE_PATIENCE)
        ):
            return []
        if (status.finished_at and status.finished_at >= action.created - timedelta(seconds=1)) or status.stop:
            return _done(
                action,
                f"{receipt.name} has ended" + (f" and lock {status.hold.name} is free." if status.hold else "."),
                now,
            )
        return refused(action, f"{receipt.name} had already ended, and holds nothing.", now)
    if not (receipt.holds_lock or status.let_go_at):
        owner = f" The lock's owner is {status.lock.owner.run_id}." if status.lock and status.lock.owner else ""
        return refused(action, f"{receipt.name} is not running and holds no lock.{owner}", now)
    stop = status.stop
    if stop is None or not stop.confirmed:
        stop = Stop(reason=Reason.RELEASED.value, revoked_at=second(now), confirmed=True, by=spec.requested_by)
    if spec.force and not stop.force:
        stop = replace(stop, force=True, by=spec.requested_by)
    if stop != status.stop:
        return store(receipt, amend(receipt, stop=stop), now)
    stuck = (
        status.lock is not None
        and status.lock.detail
        and status.lock.takeover is None
        and status.reason == Reason.STOPPING
    )
    if (stuck and not spec.force) or snapshot.reached_or_wake(action.created + RELEASE_PATIENCE):
        detail = status.lock.detail if status.lock and status.lock.detail else "Its pods have not ended"
        return refused(action, f"{detail}. Once you are sure that it no longer runs, release it with force.", now)
    return []


def _is_slot_of(receipt: RunReceipt, slot: datetime) -> bool:
    slots = receipt.status.slots
    if slot in (slots.first, slots.last):
        return True
    return slots.first < slot < slots.last and cron.parse(receipt.spec.schedule, receipt.spec.time_zone).fires_at(slot)


def _rerun(snapshot: Snapshot, action: RunAction, receipt: RunReceipt) -> list[Write]:
    now, slot = snapshot.now, action.spec.slot or receipt.status.slots.last
    name = f"{snapshot.name[:48].rstrip('-.')}-rerun-{action.uid[:8]}"
    if snapshot.uncached.read(Job, snapshot.namespace, name):
        return _done(action, f"Created Job {name} for slot {receipt_spec.instant(slot)}.", now, name)
    if not receipt.final:
        return refused(action, f"{receipt.name} is still {receipt.status.phase.value}, and may yet run.", now)
    if receipt.status.phase == Phase.SUCCEEDED or receipt.status.reason == Reason.DUPLICATE:
        return refused(action, f"The work of {receipt.name} has already succeeded.", now)
    if slot.tzinfo is None or not _is_slot_of(receipt, slot):
        return refused(action, f"{receipt.name} does not cover the slot {slot.isoformat()}.", now)
    if receipt.spec.trigger == Trigger.MANUAL and (job := snapshot.known.job(receipt.status.job_uid)):
        slot = job.annotated_time(names.SLOT) or slot  # a rerun of a rerun
    elif receipt.spec.trigger == Trigger.MANUAL and receipt.spec.duplicate_key != receipt.status.job_uid:
        # Going by its creation would spend the key of another slot.
        lost = f"The Job of {receipt.name} is gone, and only that showed its slot. Rerun the slot's own receipt."
        return refused(action, lost, now)
    # A Job may be too new to have a receipt. One that was skipped has a final one, and is about to be deleted.
    over = {r.status.job_uid for r in snapshot.receipts if r.final}
    earlier = [
        job.name
        for job in snapshot.jobs
        if job.annotated_time(names.SLOT) == slot
        and (job.outcome.type == "Complete" if job.outcome else job.uid not in over)
    ]
    earlier += [
        r.name
        for r in snapshot.receipts
        if r.spec.duplicate_key == receipt_spec.instant(slot) and (not r.final or r.status.phase == Phase.SUCCEEDED)
    ]
    if earlier:
        return refused(action, f"{earlier[0]} is running that slot, or has succeeded at it.", now)
    cronjob = snapshot.uncached.read(WholeCronJob, snapshot.namespace, snapshot.name)
    if cronjob is None:
        return refused(action, f"CronJob {snapshot.name} no longer exists.", now)
    template = cronjob.spec["jobTemplate"]
    given = template.get("metadata", {})
    metadata = Meta(
        name=name,
        namespace=snapshot.namespace,
        labels=given.get("labels", {}),
        annotations={
            **given.get("annotations", {}),
            names.INSTANTIATE: "manual",
            names.SLOT: receipt_spec.instant(slot),
        },
        owner_references=(
            Owner(api_version="batch/v1", kind="CronJob", name=snapshot.name, uid=cronjob.uid, controller=True),
        ),
    )
    return [Write("create", WholeJob(metadata=metadata, spec=template["spec"]))]


def _resolve(uncached: Uncached, action: RunAction, now: datetime) -> list[Write]:
    spec = action.spec
    assert spec.resolution is not None, "the CRD requires it"
    effect = uncached.read(SideEffect, action.namespace, names.effect_name(spec.queue, spec.key))
    if effect is None:
        return refused(action, f"Queue {spec.queue} has no such key.", now)
    status = effect.status
    if status.state == EffectState.IN_DOUBT:
        if status.attempted_at > action.created + timedelta(seconds=1):
            return refused(action, "The key was begun again after this request was made.", now)
        return [save(side_effects.resolved(effect, spec.resolution, spec.requested_by, now))]
    if status.state == side_effects.outcome_of(spec.resolution):
        return _done(action, f"The key is {status.state.value}.", now)
    return refused(action, f"The key is {status.state.value} by {status.run_id}, not in doubt.", now)


ON_RECEIPT: dict[Action, Callable[[Snapshot, RunAction, RunReceipt], list[Write]]] = {
    Action.ACKNOWLEDGE: _acknowledge,
    Action.RELEASE: _release,
    Action.RERUN: _rerun,
}


def carry_out(
    known: Known, uncached: Uncached, action: RunAction, stamped_since: datetime | None, now: datetime
) -> list[Write]:
    """The next writes for an action with no result. With none, it is waiting for a run to stop."""
    if stamped_since is None or action.created < stamped_since or not action.spec.requested_by:
        return refused(action, "It was created while no webhook recorded who asked. Create it again.", now)
    if action.spec.action == Action.RESOLVE:
        return _resolve(uncached, action, now)
    receipt = known.receipt(action.namespace, action.spec.receipt) or uncached.read(
        RunReceipt, action.namespace, action.spec.receipt
    )
    if receipt is None:
        return refused(action, f"Namespace {action.namespace} has no receipt {action.spec.receipt}.", now)
    return ON_RECEIPT[action.spec.action](
        Snapshot(known, uncached, action.namespace, receipt.spec.cron_job, now), action, receipt
    )
