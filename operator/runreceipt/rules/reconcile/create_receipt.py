"""Giving each Job and each empty slot its receipt, strictly in slot order, so that a crash leaves no hole behind."""

from msgspec.structs import replace

from runreceipt.model import names
from runreceipt.model.receipt import Condition, RunReceipt, Sidecar, Trigger
from runreceipt.model.workload import Job
from runreceipt.rules import intent, progress, slots
from runreceipt.rules.case import Case
from runreceipt.rules.facts import Write
from runreceipt.rules.verdict import amend, second


def _covering(case: Case, job: Job) -> list[RunReceipt]:
    return [
        r
        for r in case.receipts
        if job.slot is not None
        and r.spec.trigger == Trigger.SCHEDULE
        and r.spec.cron_job_uid == job.cronjob_uid
        and r.status.slots.first <= job.slot <= r.status.slots.last
    ]


def _needs_receipt(case: Case, job: Job) -> bool:
    outcome = job.outcome
    if any(r.status.job_uid == job.uid for r in case.receipts):
        return False
    if outcome and outcome.last_transition_time and outcome.last_transition_time < case.known.installed_at:
        return False
    if case.known.accounted_for(job.uid) or (job.held and any(r.final for r in _covering(case, job))):
        # Its receipt may have been folded or pruned after its deletion, which this replica has yet to hear of.
        current = case.fresh.one(Job, job.namespace, job.name)
        return current is not None and current.uid == job.uid
    return True


def _zone_mismatch(case: Case, job: Job) -> tuple[Condition, ...]:
    cronjob, schedule, slot = case.cronjob, case.schedule, job.slot
    if not (cronjob and schedule and slot and slots.zone_is_assumed(case)) or schedule.fires_at(slot):
        return ()
    if cronjob.metadata.generation > 1 and job.created <= cronjob.edited("schedule", "time_zone"):
        return ()  # it was made under another schedule
    message = (
        f"The CronJob controller starts this CronJob off its schedule as read in {schedule.zone.key}."
        " Set the chart value controllerTimeZone to the controller's zone, or set spec.timeZone."
    )
    now = second(case.now)
    return (Condition(type="ZoneMismatch", status="True", reason="OffGrid", message=message, last_transition_time=now),)


def _open(case: Case, job: Job) -> list[Write]:
    settings, slot, gated = case.settings_of(job), job.slot, job.gate is not None
    covering = _covering(case, job)
    finals = [r for r in covering if r.final]
    stored = next((r for r in covering if not r.final and not r.status.job_uid), None)
    if stored is None:
        taken = slot is None or covering or case.known.receipt(job.namespace, job.name)
        name = names.with_suffix(job.name, job.uid) if taken else job.name
        stored = intent.blank_receipt(case, name, job.cronjob_uid, slot or job.created, settings, None if slot else job)
    hold = intent.wanted_hold(case, settings, gated=gated)
    receipt = amend(
        stored,
        job_name=job.name,
        job_uid=job.uid,
        guarded=gated,
        hold=hold and replace(hold, queued_since=intent.oldest_unserved(case, slot) if slot else job.created),
        dry_run_lease="" if gated else intent.named_lease(case, settings),
        sidecar=Sidecar() if job.has_sidecar else None,
        supersedes=finals[-1].name if finals else "",
        predates_install=job.created < case.known.installed_at,
        settings=settings.chosen,
        conditions=intent.conditions(settings, case.now) + _zone_mismatch(case, job),
    )
    return progress.advance(case, stored, receipt)


def open_next(case: Case) -> list[Write]:
    jobs = sorted(
        (job for job in case.jobs if _needs_receipt(case, job)), key=lambda job: (job.slot or job.created, job.created)
    )
    if not jobs:
        return slots.open_next(case, None) or []
    job = jobs[0]
    if job.slot is not None and (earlier := slots.open_next(case, job.slot)) is not None:
        return earlier
    return _open(case, job)
