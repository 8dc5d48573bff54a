"""How a run ended. A receipt turns final only once the run's pods have, so a final receipt frees its lock."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from runreceipt.model import names
from runreceipt.model.effect import EffectKind, SideEffect
from runreceipt.model.receipt import LockState, Phase, Reason, Refusal, RunReceipt, RunRef, Trigger, TurnedAway
from runreceipt.rules import intent, ledger, pods, reported, standing
from runreceipt.rules.case import Case
from runreceipt.rules.facts import Write, save
from runreceipt.rules.run import Run
from runreceipt.rules.verdict import amend, second, store, unwitnessed


def close(case: Case, receipt: RunReceipt, phase: Phase, reason: str, at: datetime | None = None) -> RunReceipt:
    status, at = receipt.status, second(at or case.now)
    hold = status.hold and replace(
        status.hold, wanted_until=None, released_at=at if receipt.holding else status.hold.released_at
    )
    # The slot that replaces a waiter is its retry, though it has only just begun.
    after = max(status.slots.last, at if status.let_go_at else status.slots.last)
    retry = None if phase == Phase.SUCCEEDED or reason == Reason.SUSPENDED else case.next_slot(after)
    earlier = [r for r in case.receipts if r.status.slots.last <= status.slots.last and r.key != receipt.key]
    past = standing.history([*earlier, receipt])
    return amend(receipt, phase=phase, reason=str(reason), finished_at=at, next_retry_at=retry, hold=hold, history=past)


def _turned_away(run: Run, receipt: RunReceipt) -> TurnedAway | None:
    """A refusal decides the outcome, unless the workload was tried again after it."""
    away = receipt.status.sidecar.turned_away if receipt.status.sidecar else None
    if away is None:
        return None
    starts = [
        c.state.terminated.started_at
        for pod in run.pods
        for c in pod.status.container_statuses
        if c.restart_count and c.state.terminated
    ]
    if any(tried.pod == away.pod and tried.exit_code != 0 for tried in run.attempts):
        starts += [tried.started_at for tried in run.attempts if tried.pod != away.pod]
    return None if any(start and start > away.at for start in starts) else away


def _successor(run: Run, deleted_at: datetime) -> RunRef | None:
    """The newer slot for which the CronJob controller deleted this Job."""
    case, spec = run.case, run.stored.spec
    if case.cronjob is None or case.cronjob.spec.concurrency_policy != "Replace" or spec.trigger == Trigger.MANUAL:
        return None
    newer = (r for r in case.receipts if r.spec.trigger == Trigger.SCHEDULE and r.spec.scheduled_at > spec.scheduled_at)
    if found := next(newer, None):
        return found.ref
    slot = case.next_slot(spec.scheduled_at)  # its Job may not have been created yet
    if slot is None or slot > deleted_at + timedelta(seconds=1) or case.cronjob.spec.suspend:
        return None
    return RunRef(namespace=case.namespace, run_id=intent.job_name(case.name, slot), cron_job=case.name)


def _outcome(run: Run, receipt: RunReceipt) -> RunReceipt:
    case, status, outcome = run.case, receipt.status, run.outcome
    completed = outcome is not None and outcome.type == "Complete"
    at = outcome.last_transition_time if outcome else None
    away = _turned_away(run, receipt)
    if away is None and status.sidecar:
        receipt = amend(receipt, sidecar=replace(status.sidecar, turned_away=None))
    if status.stop and status.stop.confirmed and not completed:
        return close(case, receipt, Phase.DISPLACED, status.stop.reason)
    receipt = amend(receipt, stop=None, displaced_by=None)
    if away and (completed or away.how != Refusal.UNANSWERED):
        lock = reported.external_lock(case, receipt, run.settings, run.spec) or status.lock
        reason = Reason.LOCK_UNANSWERED if away.how == Refusal.UNANSWERED else Reason.CLEAN_LOCK_SKIP
        return close(case, amend(receipt, lock=lock), Phase.SKIPPED, reason, at)
    if outcome is not None:
        if completed:
            return close(case, receipt, Phase.SUCCEEDED, Reason.COMPLETED, at)
        return close(
            case,
            amend(receipt, message=outcome.message[: pods.MESSAGE_LIMIT]),
            Phase.FAILED,
            outcome.reason or "Failed",
            at,
        )
    if receipt.holding and status.lock:
        receipt = amend(receipt, lock=replace(status.lock, state=LockState.ABANDONED, stale_reason=None, detail=""))
    if run.gone is None or not run.gone.seen:
        return close(case, unwitnessed(receipt), Phase.UNKNOWN, Reason.JOB_LOST)
    if successor := _successor(run, run.gone.at):
        return close(case, amend(receipt, displaced_by=successor), Phase.DISPLACED, Reason.REPLACED)
    return close(case, receipt, Phase.FAILED if status.let_go_at else Phase.MISSED, Reason.JOB_DELETED)


def finish(run: Run, receipt: RunReceipt) -> list[Write]:
    case, writes = run.case, []
    if receipt.status.sidecar is not None:
        for pod in run.pods:
            if words := pods.last_words(pod):
                receipt = reported.merged(receipt, pod.name, words, case.now)
        if run.settings.queue or receipt.status.effects:
            by_name = {pod.name: pod for pod in run.pods}
            claims = []
            for claim in case.fresh.labelled(SideEffect, case.namespace, names.JOB_UID, receipt.status.job_uid):
                if claim.spec.kind == EffectKind.EFFECT:
                    pod_of_claim = by_name.get(claim.status.pod)
                    claims.append(
                        ledger.reconciled(claim, pod_of_claim, case.now, run_over=True) if claim.unsettled else claim
                    )
                    writes += [save(claims[-1])] if claims[-1] is not claim else []
            if claims:
                receipt = amend(receipt, effects=ledger.tally(claims))
    if run.pods_unseen:
        receipt = unwitnessed(receipt)
    return writes + store(run.stored, _outcome(run, receipt), case.now)
