"""Giving each Job and each empty slot its receipt, strictly in slot order, so that a crash leaves no hole behind."""

from msgspec.structs import replace

from runreceipt.model import names
from runreceipt.model.builtin.batch import Job
from runreceipt.model.receipt import Condition, RunReceipt, Sidecar, Trigger
from runreceipt.rules.facts import Write
from runreceipt.rules.receipts.verdict import amend, second
from runreceipt.rules.reconcile import empty_slots, track_job
from runreceipt.rules.runs import receipt_spec
from runreceipt.rules.snapshot import Snapshot


def _covering(snapshot: Snapshot, job: Job) -> list[RunReceipt]:
    return [
        r
        for r in snapshot.receipts
        if job.slot is not None
        and r.spec.trigger == Trigger.SCHEDULE
        and r.spec.cron_job_uid == job.cronjob_uid
        and r.status.slots.first <= job.slot <= r.status.slots.last
    ]


def _needs_receipt(snapshot: Snapshot, job: Job) -> bool:
    outcome = job.outcome
    if any(r.status.job_uid == job.uid for r in snapshot.receipts):
        return False
    if outcome and outcome.last_transition_time and outcome.last_transition_time < snapshot.known.installed_at:
        return False
    if snapshot.known.accounted_for(job.uid) or (job.at_gate and any(r.final for r in _covering(snapshot, job))):
        # Its receipt may have been folded or pruned after its deletion, which this replica has yet to hear of.
        current = snapshot.uncached.read(Job, job.namespace, job.name)
        return current is not None and current.uid == job.uid
    return True


def _zone_mismatch(snapshot: Snapshot, job: Job) -> tuple[Condition, ...]:
    cronjob, schedule, slot = snapshot.cronjob, snapshot.schedule, job.slot
    if not (cronjob and schedule and slot and empty_slots.zone_is_assumed(snapshot)) or schedule.fires_at(slot):
        return ()
    if cronjob.metadata.generation > 1 and job.created <= cronjob.edited("schedule", "time_zone"):
        return ()  # it was made under another schedule
    message = (
        f"The CronJob controller starts this CronJob off its schedule as read in {schedule.zone.key}."
        " Set the chart value controllerTimeZone to the controller's zone, or set spec.timeZone."
    )
    now = second(snapshot.now)
    return (Condition(type="ZoneMismatch", status="True", reason="OffGrid", message=message, last_transition_time=now),)


def _open(snapshot: Snapshot, job: Job) -> list[Write]:
    settings, slot, gated = snapshot.settings_of(job), job.slot, job.gate is not None
    covering = _covering(snapshot, job)
    finals = [r for r in covering if r.final]
    stored = next((r for r in covering if not r.final and not r.status.job_uid), None)
    if stored is None:
        taken = slot is None or covering or snapshot.known.receipt(job.namespace, job.name)
        name = names.with_suffix(job.name, job.uid) if taken else job.name
        stored = receipt_spec.blank_receipt(
            snapshot, name, job.cronjob_uid, slot or job.created, settings, None if slot else job
        )
    hold = receipt_spec.wanted_hold(snapshot, settings, gated=gated)
    receipt = amend(
        stored,
        job_name=job.name,
        job_uid=job.uid,
        guarded=gated,
        hold=hold and replace(hold, queued_since=receipt_spec.oldest_unserved(snapshot, slot) if slot else job.created),
        dry_run_lease="" if gated else receipt_spec.named_lease(snapshot, settings),
        sidecar=Sidecar() if job.has_sidecar else None,
        supersedes=finals[-1].name if finals else "",
        predates_install=job.created < snapshot.known.installed_at,
        settings=settings.chosen,
        conditions=receipt_spec.conditions(settings, snapshot.now) + _zone_mismatch(snapshot, job),
    )
    return track_job.advance(snapshot, stored, receipt)


def open_next(snapshot: Snapshot) -> list[Write]:
    jobs = sorted(
        (job for job in snapshot.jobs if _needs_receipt(snapshot, job)),
        key=lambda job: (job.slot or job.created, job.created),
    )
    if not jobs:
        return empty_slots.open_next(snapshot, None) or []
    job = jobs[0]
    if job.slot is not None and (earlier := empty_slots.open_next(snapshot, job.slot)) is not None:
        return earlier
    return _open(snapshot, job)
