"""A held Job: let it go, make it wait, or skip it. The decision is stored before the Job is touched."""

from datetime import timedelta

import msgspec

from runreceipt.model import names
from runreceipt.model.builtin.batch import Job
from runreceipt.model.effect import EffectKind, EffectState, SideEffect
from runreceipt.model.receipt import HoldMode, Phase, Reason, RunReceipt, Trigger
from runreceipt.model.settings import OnLocked
from runreceipt.rules.facts import Write, save
from runreceipt.rules.locks import grants, leases, staleness
from runreceipt.rules.receipts.verdict import amend, second, store
from runreceipt.rules.reconcile.finish import close
from runreceipt.rules.runs import handoff, side_effects
from runreceipt.rules.runs.job_state import Run

# A run must never go unprotected because one of these is misspelt.
PROTECTIVE = ("lock", "duplicate-key")
# The waiters note a new holder only after this long, so that their writes do not delay its start.
HANDOVER = timedelta(milliseconds=200)


def _give_up(run: Run, receipt: RunReceipt, phase: Phase, reason: Reason, message: str = "") -> list[Write]:
    return store(run.stored, close(run.snapshot, amend(receipt, message=message), phase, reason), run.snapshot.now)


def _needs_lock(receipt: RunReceipt) -> bool:
    hold = receipt.status.hold
    return hold is not None and hold.mode == HoldMode.BEFORE_START and not receipt.holds_lock


def _too_late(run: Run, receipt: RunReceipt, *, blocked: bool) -> bool:
    """A Job that nothing held up runs late, as it would unguarded, unless its window was set or it has a successor."""
    snapshot, spec = run.snapshot, receipt.spec
    if spec.trigger == Trigger.MANUAL or receipt.holds_lock:
        return False
    closed = spec.window_closes_at is not None and snapshot.reached_or_wake(spec.window_closes_at)
    if closed and (blocked or run.settings.window is not None):
        return True
    if any(job.slot is not None and job.slot > spec.scheduled_at for job in snapshot.jobs):
        return blocked or closed
    following = (
        snapshot.next_slot(spec.scheduled_at) if snapshot.cronjob and not snapshot.cronjob.spec.suspend else None
    )
    return blocked and following is not None and snapshot.reached_or_wake(following)


def _turn_away(run: Run, receipt: RunReceipt, message: str = "") -> list[Write]:
    if receipt.status.reason == Reason.LOCK_HELD:
        return _give_up(run, receipt, Phase.SKIPPED, Reason.CLEAN_LOCK_SKIP, message)
    if receipt.status.reason == Reason.KEY_HELD:
        return _give_up(run, receipt, Phase.SKIPPED, Reason.KEY_HELD, message)
    return _give_up(run, receipt, Phase.MISSED, Reason.WINDOW_CLOSED)


def _wait(run: Run, receipt: RunReceipt, *, soon: bool) -> list[Write]:
    if _too_late(run, receipt, blocked=True) or (run.settings.on_locked == OnLocked.SKIP and not soon):
        return _turn_away(run, receipt)
    if not run.snapshot.config.guard and not (soon and receipt.status.lock and receipt.status.lock.takeover is None):
        return _turn_away(run, receipt, "The guard was being drained")
    hold = receipt.status.hold
    lease = run.snapshot.known.lease(hold.lease) if hold and run.stored.status.reason == Reason.LOCK_HELD else None
    if lease and lease.spec.acquire_time and not run.snapshot.reached_or_wake(lease.spec.acquire_time + HANDOVER):
        return []
    return store(run.stored, receipt, run.snapshot.now)


def decide(run: Run, receipt: RunReceipt, job: Job) -> list[Write]:
    snapshot, settings, spec = run.snapshot, run.settings, receipt.spec
    if bad := [problem.message for problem in settings.problems if problem.name in PROTECTIVE]:
        return _give_up(run, receipt, Phase.SKIPPED, Reason.INVALID_SETTING, " ".join(bad))

    keyed = settings.duplicate_key is not None and spec.duplicate_key != job.uid
    key_name = names.duplicate_key_name(spec.queue, spec.duplicate_key)
    key = snapshot.uncached.read(SideEffect, snapshot.namespace, key_name) if keyed else None
    claimed = key is not None and key.unsettled and key.status.job_uid == job.uid
    if key is not None and key.status.state == EffectState.COMMITTED and not side_effects.expired(key, snapshot.now):
        done_by = f"It was run by {key.status.run_id}"
        return _give_up(run, amend(receipt, lock=None), Phase.SKIPPED, Reason.DUPLICATE, done_by)

    answer = grants.ask(snapshot, receipt) if _needs_lock(receipt) else grants.Answer([], receipt)
    if answer.seen is not None:
        blocked = amend(receipt, reason=Reason.LOCK_HELD.value, lock=answer.seen, message="")
        return _wait(run, blocked, soon=answer.soon)
    if answer.granted is None:
        return answer.writes
    if key is not None and key.unsettled and not claimed:
        owner = snapshot.known.receipt(snapshot.namespace, key.status.run_id)
        return _wait(run, amend(receipt, reason=Reason.KEY_HELD.value), soon=owner is None or owner.final)
    if _too_late(run, receipt, blocked=receipt.status.reason in (Reason.LOCK_HELD, Reason.KEY_HELD)):
        return _turn_away(run, receipt)

    writes, receipt = answer.writes, answer.granted
    if receipt.holds_lock:
        receipt = amend(receipt, lock=staleness.own_lock(run, receipt))
    receipt = amend(receipt, reason=Reason.STARTING.value, message="")
    if keyed and not claimed:
        if writes or not receipt.uid:  # a claim names a stored receipt, and comes after the lock
            return writes + store(run.stored, receipt, snapshot.now)
        now = second(snapshot.now)
        kind = EffectKind.DUPLICATE_KEY
        writes = [
            save(
                side_effects.claim(
                    snapshot, receipt, settings, key, kind=kind, key=spec.duplicate_key, claim_id=job.uid, at=now
                )
            )
        ]
    receipt = amend(
        receipt,
        phase=Phase.RUNNING,
        let_go_at=second(snapshot.now),
        handed_must_reread=handoff.must_reread(snapshot, receipt),
        lock=receipt.status.lock if receipt.holds_lock else None,
    )
    return writes + store(run.stored, receipt, snapshot.now)


def resume(run: Run, job: Job) -> list[Write]:
    """Carry out a stored decision to let the Job go."""
    snapshot, receipt = run.snapshot, run.stored
    annotations = {}
    if receipt.holds_lock and (hold := receipt.status.hold):
        confirmed = grants.confirmed(snapshot, receipt)
        if confirmed is None:
            return leases.prepare(snapshot, hold)
        if not confirmed:
            current = snapshot.uncached.read(Job, job.namespace, job.name)
            withdrawn = amend(grants.without_grant(receipt), phase=Phase.WAITING, let_go_at=None)
            return store(receipt, withdrawn, snapshot.now) if current and current.at_gate else []
        annotations[names.FENCING_TOKEN] = str(hold.fencing_token)
    spec: dict[str, object] = {"suspend": False}
    if job.has_sidecar:
        handed = msgspec.json.encode(handoff.handoff(snapshot, receipt)).decode()
        spec["template"] = {"metadata": {"annotations": {names.HANDOFF: handed}}}
    return [
        Write(
            "patch", job, {"metadata": {"labels": {names.GATE: names.OPEN}, "annotations": annotations}, "spec": spec}
        )
    ]
