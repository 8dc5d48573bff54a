"""Answers to a sidecar's reports and lock requests. Any replica gives them."""

from datetime import timedelta

from msgspec.structs import replace

from runreceipt.model.lease import Lease
from runreceipt.model.protocol import (
    PLACE_SECONDS,
    Error,
    Grant,
    LockRequest,
    Refused,
    Report,
    ReportReply,
    ReportRequest,
    Verdict,
)
from runreceipt.model.receipt import HoldMode, Phase, Reason, Refusal, RunReceipt, Sidecar, TurnedAway
from runreceipt.model.workload import JobSpec, Pod
from runreceipt.rules import handoff, leases, locks, pods, reported, settings
from runreceipt.rules.case import Case
from runreceipt.rules.facts import Step, save
from runreceipt.rules.verdict import amend, conclude, second, store

RENEW_AFTER = timedelta(seconds=10)
PLACE = timedelta(seconds=PLACE_SECONDS)


def refuse(error: Error, message: str) -> Step:
    return Step([], Refused(error=error, message=message))


def revocation(receipt: RunReceipt | None) -> Step | None:
    """The refusal for a run that may start nothing new."""
    stop = receipt.status.stop if receipt else None
    if receipt is None:
        return refuse(Error.UNAVAILABLE, "this run's receipt is being written again")
    if receipt.final or (stop and stop.confirmed):
        return refuse(Error.REVOKED, f"run {receipt.name} has been stopped or has ended")
    return refuse(Error.UNAVAILABLE, "a takeover of this run is being considered") if stop else None


def _heard(case: Case, receipt: RunReceipt, pod: Pod, report: Report) -> RunReceipt:
    receipt = reported.merged(receipt, pod.name, report, case.now)
    status, sidecar = receipt.status, receipt.status.sidecar or Sidecar()
    receipt = amend(receipt, sidecar=replace(sidecar, heard_at=sidecar.heard_at or second(case.now)))
    job, lock = case.known.job(status.job_uid), status.lock
    if receipt.holding and lock and lock.owner and status.stages and not lock.external:
        lock = replace(lock, owner=replace(lock.owner, stage=status.stages[-1].name))
    return reported.with_lock(case, receipt, lock, settings.restore(status.settings), job.spec if job else JobSpec())


def _interrupted(case: Case, receipt: RunReceipt, pod: Pod, report: Report) -> bool:
    """Whether an earlier attempt of this run started and did not succeed."""
    attempts = {tried.pod: tried for tried in receipt.status.attempts}
    for other in case.known.pods_of(receipt.status.job_uid):
        gone = case.known.gone(other.uid)
        attempts[other.name] = pods.attempt(other, attempts.get(other.name), gone.at if gone else None, case.now)
    own = attempts.pop(pod.name, None)
    if any(
        a.started_at and (a.gone_at or (a.finished_at and (a.exit_code != 0 or a.reason != "Completed")))
        for a in attempts.values()
    ):
        return True
    if report.progress_at is None and (own is None or own.started_at is None):
        return False
    # A restarted container asks at once, sooner than a watch can tell of the restart.
    containers = pods.user_containers(case.fresh.one(Pod, pod.namespace, pod.name) or pod)
    return any(
        c.restart_count or ((end := c.state.terminated or c.last_state.terminated) and end.exit_code)
        for c in containers
    )


def report(case: Case, receipt: RunReceipt, pod: Pod, request: ReportRequest) -> Step:
    status = receipt.status
    if not receipt.final:
        after = _heard(case, receipt, pod, request.report)
        if after.status != status and (writes := store(receipt, after, case.now)):
            return Step(writes)
    lease = case.known.lease(status.hold.lease) if status.hold and receipt.holding else None
    if lease and leases.names_run(lease, receipt) and case.due((lease.spec.renew_time or lease.created) + RENEW_AFTER):
        return Step([save(leases.renewed(lease, case.now))])
    handed = None
    if request.want_handoff:
        handed = handoff.handoff(case, receipt, interrupted=_interrupted(case, receipt, pod, request.report))
    return Step([], ReportReply(revoked=receipt.final or bool(status.stop and status.stop.confirmed), handoff=handed))


def _granted(case: Case, receipt: RunReceipt, pod: Pod, report: Report) -> Step:
    hold, sidecar = receipt.status.hold, receipt.status.sidecar
    assert hold is not None and hold.fencing_token is not None
    overtaken = False
    if hold.mode == HoldMode.ON_REQUEST:
        confirmed = locks.confirmed(case, receipt)
        if confirmed is None:
            return Step(
                leases.prepare(case, hold), Refused(error=Error.UNAVAILABLE, message="the Lease is being rebuilt")
            )
        if not confirmed:
            return Step(store(receipt, locks.without_grant(receipt), case.now))
        lease = case.fresh.one(Lease, *leases.split(hold.lease))
        assert lease is not None
        # A Lease made after the read cannot say who came before it.
        last_held = lease.record.released_at or lease.created
        overtaken = sidecar is not None and sidecar.first_read_at is not None and last_held > sidecar.first_read_at
    reread = overtaken or handoff.must_reread(case, receipt) or _interrupted(case, receipt, pod, report)
    return Step([], Grant(fencing_token=hold.fencing_token, must_reread=reread))


def _verdict(case: Case, receipt: RunReceipt) -> Verdict:
    """What the receipt would say if the run ended now."""
    retry = case.next_slot(case.now)
    status = conclude(
        amend(receipt, phase=Phase.SKIPPED, reason=Reason.CLEAN_LOCK_SKIP.value, next_retry_at=retry), case.now
    ).status
    return Verdict(
        reason=status.reason,
        summary=status.summary,
        window_cost=status.window_cost,
        next_action=status.next_action,
        rule=status.rule,
        must_reread=status.must_reread,
        lock=status.lock,
        next_retry_at=retry,
    )


def _current(case: Case, receipt: RunReceipt) -> RunReceipt | None:
    return case.fresh.one(RunReceipt, receipt.namespace, receipt.name)


def lock(case: Case, cached: RunReceipt, pod: Pod, request: LockRequest) -> Step:
    stored = _current(case, cached)
    if refusal := revocation(stored):
        return refusal
    assert stored is not None
    if reported.outdated(stored, pod.name, request.report):
        return refuse(Error.UNAVAILABLE, "a later request has overtaken this one")
    receipt = _heard(case, stored, pod, request.report)
    hold = receipt.status.hold
    if stored.holding:
        return (
            _granted(case, stored, pod, request.report)
            if receipt.status == stored.status or not (writes := store(stored, receipt, case.now))
            else Step(writes)
        )
    if hold is None or hold.mode != HoldMode.ON_REQUEST:
        return refuse(Error.NOT_ALLOWED, "this run has no lock to ask for: set runreceipt.dev/lock-mode to OnRequest")
    answer = locks.ask(case, receipt)
    if answer.granted is not None:
        return Step(answer.writes + store(stored, answer.granted, case.now))
    if answer.seen is None:
        return Step(answer.writes)

    receipt = amend(receipt, lock=answer.seen)
    if request.waiting or answer.soon:
        keeps_place = hold.wanted_until is not None and hold.wanted_until > case.now + PLACE / 2
        receipt = amend(receipt, hold=hold if keeps_place else replace(hold, wanted_until=second(case.now + PLACE)))
    else:
        assert receipt.status.sidecar is not None
        before = receipt.status.sidecar.turned_away
        away = TurnedAway(how=Refusal.REFUSED, at=before.at if before else second(case.now), pod=pod.name)
        receipt = amend(
            receipt, hold=replace(hold, wanted_until=None), sidecar=replace(receipt.status.sidecar, turned_away=away)
        )
    if writes := store(stored, receipt, case.now):
        return Step(writes)
    if answer.soon and not request.waiting:
        return refuse(Error.UNAVAILABLE, f"lock {hold.name} is changing hands")
    verdict = _verdict(case, receipt)
    return Step([], Refused(error=Error.HELD, message=verdict.summary, verdict=verdict))


def unlock(case: Case, cached: RunReceipt, pod: Pod, request: ReportRequest) -> Step:
    stored = _current(case, cached)
    if stored is None or reported.outdated(stored, pod.name, request.report):
        return refuse(Error.UNAVAILABLE, "a later request has overtaken this one")
    hold = stored.status.hold
    if hold is None or hold.mode != HoldMode.ON_REQUEST or stored.final:
        return Step([], {})  # a BeforeStart lock is held until the run ends
    if stored.holding and not (stored.status.stop and stored.status.stop.confirmed):
        given_back = replace(hold, released_at=second(case.now))
        receipt = amend(_heard(case, stored, pod, request.report), hold=given_back, stop=None)
        return Step(store(stored, receipt, case.now))
    return Step(locks.release(case, stored), {})
