"""The next writes for one CronJob. The caller makes them and asks again, until there are none."""

from collections.abc import Callable, Container, Iterator
from datetime import datetime
from functools import partial
from typing import NamedTuple

from runreceipt.model.receipt import HoldMode, RunReceipt
from runreceipt.rules import intent, keeping, leases, ledger, locks, opening, progress, slots
from runreceipt.rules.case import Case
from runreceipt.rules.facts import Write


class Plan(NamedTuple):
    # Names the matter that the writes are about, so that one that keeps failing does not hold up the others.
    matter: str
    writes: list[Write]
    wake_at: datetime | None = None


def _tidy(case: Case, receipt: RunReceipt) -> list[Write]:
    """After a final receipt: delete a Job that was skipped or stopped, and only then free the lock."""
    status = receipt.status
    job = case.known.job(status.job_uid)
    if job is not None and not job.outcome and not job.metadata.deletion_timestamp and (job.held or status.stop):
        return [Write("delete", job)]
    return locks.release(case, receipt)


def _keep_leases(case: Case) -> list[Write]:
    """Have each needed Lease ready before a run asks for it, and remove those that nothing needs."""
    own = intent.wanted_hold(case, case.settings, gated=case.guarded) if case.cronjob else None
    holds = [own] if own and case.config.guard else []
    holds += [r.status.hold for r in case.receipts if r.status.hold and not r.final]
    for hold in holds:
        if hold.mode != HoldMode.WITNESS and (writes := leases.prepare(case, hold)):
            return writes
    return [
        Write("delete", lease)
        for lease in case.known.leases_kept_by(case.namespace, case.name)
        if (own is None or lease.id != own.lease) and lease.record.holder is None and not case.known.claimants(lease.id)
    ]


def _matters(case: Case) -> Iterator[tuple[str, Callable[[], list[Write]]]]:
    """In order: what has ended is settled before anything new is judged against it."""
    yield "ledger", partial(ledger.tend, case)
    for receipt in case.receipts:
        if receipt.final:
            yield receipt.name, partial(_tidy, case, receipt)
    for receipt in case.receipts:
        if not receipt.final:
            yield receipt.name, partial(progress.advance if receipt.status.job_uid else slots.advance, case, receipt)
            yield f"{receipt.name} lock", partial(locks.release, case, receipt)
    yield "new receipt", partial(opening.open_next, case)
    yield "leases", partial(_keep_leases, case)
    yield "folding", partial(keeping.fold, case)
    yield "pruning", partial(keeping.prune, case)


def plan(case: Case, set_aside: Container[str] = ()) -> Plan:
    for matter, decide in _matters(case):
        if matter not in set_aside and (writes := decide()):
            return Plan(matter, writes)
    return Plan("", [], case.wake_at)
