"""Adding what a sidecar reports to its run's receipt. Reports are cumulative, so merging one twice is harmless."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from runreceipt.model.builtin.batch import JobSpec
from runreceipt.model.receipt import (
    MAX_READ_IDS,
    MAX_READ_KINDS,
    MAX_STAGES,
    Effects,
    Lock,
    LockState,
    Reads,
    Refusal,
    RefusedCall,
    RunReceipt,
    RunRef,
    Sidecar,
    Stage,
    StaleReason,
    TurnedAway,
)
from runreceipt.model.settings import Settings
from runreceipt.model.sidecar_protocol import Report
from runreceipt.rules.receipts import outcomes
from runreceipt.rules.receipts.verdict import aged, amend, second
from runreceipt.rules.snapshot import Snapshot

# A report's ages were measured before it travelled. Erring early errs towards a reread.
IN_FLIGHT = timedelta(seconds=0.5)


def outdated(receipt: RunReceipt, pod: str, report: Report) -> bool:
    sidecar = receipt.status.sidecar
    return sidecar is not None and sidecar.pod == pod and report.sequence < sidecar.sequence


def _reads(before: tuple[Reads, ...], report: Report) -> list[Reads]:
    merged = {reads.kind: reads for reads in before}
    for new in report.reads:
        old = merged.get(new.kind, Reads(kind=new.kind))
        ids = tuple(dict.fromkeys(old.ids + new.ids))
        omitted = max(old.omitted, new.omitted, len(ids) - MAX_READ_IDS)
        merged[new.kind] = Reads(kind=new.kind, ids=ids[:MAX_READ_IDS], omitted=omitted)
    return list(merged.values())


def _turned_away(before: TurnedAway | None, pod: str, report: Report) -> TurnedAway | None:
    away = report.turned_away
    if before is not None and before.pod != pod and (away is None or away.at < before.at):
        return before
    if away is None:
        return None
    return TurnedAway(how=away.how, at=away.at, pod=pod, lock=away.lock, owner=away.owner, age_seconds=away.age_seconds)


def _refused_call(before: RefusedCall | None, pod: str, report: Report) -> RefusedCall | None:
    refused = report.refused_call
    if before is not None and before.pod != pod and (refused is None or refused.at < before.at):
        return before
    return RefusedCall(error=refused.error, message=refused.message, at=refused.at, pod=pod) if refused else None


def merged(receipt: RunReceipt, pod: str, report: Report, now: datetime) -> RunReceipt:
    status, sidecar = receipt.status, receipt.status.sidecar or Sidecar()
    if sidecar.pod == pod and report.sequence <= sidecar.sequence:
        return receipt
    if report.progress_at is None and (sidecar.pod != pod or sidecar.progress_at is None):
        # A malformed call is no progress, and can still be why the run fails.
        refused = _refused_call(sidecar.refused_call, pod, report)
        # No sequence is stored yet, so a report with no refusal may be an older one that arrives late.
        if refused in (None, sidecar.refused_call):
            return receipt
        return amend(receipt, sidecar=replace(sidecar, refused_call=refused))
    stages = sorted({(s.at, s.name) for s in status.stages} | {(s.at, s.name) for s in report.stages})
    reads = _reads(status.reads, report)
    ago = report.first_read_seconds_ago
    effects = status.effects or Effects()
    counted = replace(
        effects,
        begun=max(effects.begun, report.begun),
        committed=max(effects.committed, report.committed),
        aborted=max(effects.aborted, report.aborted),
    )
    return amend(
        receipt,
        stages=tuple(Stage(name=name, at=at) for at, name in stages[-MAX_STAGES:]),
        stages_omitted=max(status.stages_omitted, report.stages_omitted, len(stages) - MAX_STAGES),
        reads=tuple(reads[:MAX_READ_KINDS]),
        reads_omitted=max(status.reads_omitted, report.reads_omitted, len(reads) - MAX_READ_KINDS),
        effects=counted if counted.begun else None,
        sidecar=replace(
            sidecar,
            pod=pod,
            sequence=report.sequence,
            # By our clock: a node's may be wrong, and this one can get a run stopped.
            progress_at=second(now),
            first_read_at=sidecar.first_read_at or (None if ago is None else now - timedelta(seconds=ago) - IN_FLIGHT),
            read_unlocked=sidecar.read_unlocked or report.read_unlocked,
            mutated_before_lock=sidecar.mutated_before_lock or report.mutated_before_lock,
            turned_away=_turned_away(sidecar.turned_away, pod, report),
            refused_call=_refused_call(sidecar.refused_call, pod, report),
        ),
    )


def with_lock(
    snapshot: Snapshot, receipt: RunReceipt, ours: Lock | None, settings: Settings, job: JobSpec
) -> RunReceipt:
    """An open receipt shows the workload's own lock in place of ours, unless ours is the one in trouble."""
    if ours is not None and ours.external:
        ours = None
    stuck = receipt.holds_lock and ours is not None and ours.state == LockState.STALE
    return amend(receipt, lock=ours if stuck else external_lock(snapshot, receipt, settings, job) or ours)


def external_lock(snapshot: Snapshot, receipt: RunReceipt, settings: Settings, job: JobSpec) -> Lock | None:
    """The workload's own lock, if one turned it away, judged by this CronJob's threshold."""
    away = receipt.status.sidecar.turned_away if receipt.status.sidecar else None
    if away is None or away.how != Refusal.OWN_LOCK:
        return None
    threshold, source = outcomes.stale_threshold(settings, job, snapshot.interval, snapshot.receipts)
    lock = Lock(
        name=away.lock,
        external=True,
        owner=RunRef(run_id=away.owner) if away.owner else None,
        stale_threshold_seconds=int(threshold.total_seconds()),
        stale_threshold_source=source,
    )
    if away.age_seconds is None:
        return lock
    age = timedelta(seconds=away.age_seconds)
    state, reason = (LockState.STALE, StaleReason.TOO_OLD) if age > threshold else (LockState.LIVE, None)
    at = second(away.at)
    return aged(replace(lock, held_since=at - age, state=state, stale_reason=reason), receipt, at)
