"""The chain of checks that a held Job must pass. Each is named for what it finds, and the first finding decides.

A check writes nothing, so the gate and the warning at `kubectl create job` can both ask it. A new reason to wait is
one check here, one entry in `receipts.waits.WAITS`, and one row in the manual's page on the gate.
"""

from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from runreceipt.model import names
from runreceipt.model.builtin.batch import CronJob, Job
from runreceipt.model.effect import EffectState, SideEffect
from runreceipt.model.receipt import HoldMode, Lock, Reason, RunReceipt
from runreceipt.model.settings import Settings
from runreceipt.rules.facts import Write, save
from runreceipt.rules.locks import grants
from runreceipt.rules.runs import side_effects
from runreceipt.rules.settings.policies import NEED_THE_GUARD
from runreceipt.rules.snapshot import Snapshot


class Candidate(NamedTuple):
    """A held Job, with its receipt as the gate would store it."""

    snapshot: Snapshot
    job: Job
    receipt: RunReceipt
    settings: Settings


class Wait(NamedTuple):
    reason: Reason
    message: str = ""
    # The lock, if that is what is in the way.
    lock: Lock | None = None
    # When the wait ends by itself. None if only a change to another object can end it.
    until: datetime | None = None
    # What is in the way is about to go, so even a run that would skip should wait.
    soon: bool = False
    # What the person who creates a manual Job is told.
    warning: str = ""


class Skip(NamedTuple):
    reason: Reason
    message: str = ""
    warning: str = ""


class Prepare(NamedTuple):
    """The check cannot answer until these writes are made."""

    writes: list[Write]


Finding = Wait | Skip | Prepare


def cronjob_is_gone(run: Candidate) -> Finding | None:
    """A Job never starts under settings that nobody has read."""
    snapshot, cronjob, owner = run.snapshot, run.snapshot.cronjob, run.job.cronjob_uid
    if owner and (cronjob is None or cronjob.uid != owner):
        snapshot.uncached.read(CronJob, snapshot.namespace, snapshot.name)  # if it exists, the next snapshot has it
        return Wait(Reason.CRONJOB_GONE)  # the garbage collector is about to delete the Job, or to orphan it
    # An orphaned Job goes on under the settings in its receipt, if its CronJob was there to give them.
    return Skip(Reason.CRONJOB_GONE) if cronjob is None and not run.receipt.spec.schedule else None


def setting_is_bad(run: Candidate) -> Finding | None:
    """A run must never go unprotected because a setting that protects it is misspelt."""
    bad = " ".join(problem.message for problem in run.settings.problems if problem.name in NEED_THE_GUARD)
    return Skip(Reason.INVALID_SETTING, bad, warning=bad) if bad else None


def has_key(run: Candidate) -> bool:
    return run.settings.duplicate_key is not None and run.receipt.spec.duplicate_key != run.job.uid


def read_key(run: Candidate) -> SideEffect | None:
    """The latest claim on the run's duplicate key, uncached."""
    spec = run.receipt.spec
    name = names.duplicate_key_name(spec.queue, spec.duplicate_key)
    return run.snapshot.uncached.read(SideEffect, run.snapshot.namespace, name) if has_key(run) else None


def key_has_succeeded(run: Candidate) -> Finding | None:
    key = read_key(run)
    if key is None or key.status.state != EffectState.COMMITTED or side_effects.expired(key, run.snapshot.now):
        return None
    return Skip(
        Reason.DUPLICATE,
        f"It was run by {key.status.run_id}" if key.status.run_id else "The key was restored from a backup",
        warning=f"its duplicate key {key.spec.key!r} has already succeeded."
        f' To run it anyway, create it with the annotation {names.OVERRIDE_KEY}: "true"',
    )


def needs_lock(receipt: RunReceipt) -> bool:
    hold = receipt.status.hold
    return hold is not None and hold.mode == HoldMode.BEFORE_START and not receipt.holds_lock


def lock_is_held(run: Candidate) -> Finding | None:
    if not needs_lock(run.receipt):
        return None
    answer = grants.ask(run.snapshot, run.receipt)
    if answer.seen is not None:
        return Wait(Reason.LOCK_HELD, lock=answer.seen, soon=answer.soon)
    return Prepare(answer.writes) if answer.granted is None else None


def key_is_held(run: Candidate) -> Finding | None:
    """Another run is working on the key, or left it in doubt."""
    key, snapshot = read_key(run), run.snapshot
    if key is None or not key.unsettled or key.status.job_uid == run.job.uid:
        return None
    if key.read_only:
        return Wait(Reason.KEY_HELD, f"The key is left as it is, because {key.read_only}")
    if key.status.state == EffectState.ATTEMPTED:
        owner = snapshot.known.receipt(snapshot.namespace, key.status.run_id)
        return Wait(Reason.KEY_HELD, soon=owner is None or owner.final)
    if names.UNSETTLED not in key.metadata.labels:  # it was restored, and only a key with this label is watched
        return Prepare([save(side_effects.settled(key, EffectState.IN_DOUBT, snapshot.now))])
    who = f"{key.status.run_id} may have done the work" if key.status.run_id else "it was restored from a backup"
    doubt = f"The key is in doubt, because {who}. Settle it with kubectl receipts resolve"
    return Wait(Reason.KEY_HELD, doubt, warning=f"its duplicate key {key.spec.key!r} is in doubt, because {who}")


CHAIN: tuple[Callable[[Candidate], Finding | None], ...] = (
    cronjob_is_gone,
    setting_is_bad,
    key_has_succeeded,
    lock_is_held,
    key_is_held,
)


def first_finding(run: Candidate) -> Finding | None:
    """None if the Job may start."""
    return next((found for check in CHAIN if (found := check(run)) is not None), None)
