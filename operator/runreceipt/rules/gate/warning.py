"""What the person who creates a Job by hand is told about it. The gate decides; this asks the same checks early."""

from collections.abc import Mapping
from typing import Any

from runreceipt.model.builtin.batch import Job, WholeCronJob
from runreceipt.model.settings import OnLocked, Settings
from runreceipt.rules.gate import checks
from runreceipt.rules.gate.findings import Candidate, Finding, Skip, Wait
from runreceipt.rules.guard import eligibility
from runreceipt.rules.receipts.verdict import amend, second
from runreceipt.rules.receipts.waits import WAITS
from runreceipt.rules.runs import receipt_spec
from runreceipt.rules.snapshot import Snapshot

SKIPPED = "this Job will be skipped"


def warnings(snapshot: Snapshot, job: Job, job_spec: Mapping[str, Any]) -> list[str]:
    """For a manual Job that the webhook has just held."""
    if snapshot.cronjob is None:
        return []
    settings, now = snapshot.settings_of(job), second(snapshot.now)
    receipt = receipt_spec.blank_receipt(snapshot, job.name, snapshot.cronjob.uid, now, settings, job)
    if not job.cronjob_uid:
        whole = snapshot.uncached.read(WholeCronJob, snapshot.namespace, snapshot.name)
        if whole is None or not eligibility.does_the_same_work(job_spec, whole.spec):
            receipt = receipt_spec.as_lock_only(receipt, job)
    receipt = amend(receipt, hold=snapshot.lock_of(settings, gated=True))
    result = checks.run_chain(Candidate(snapshot, job, receipt, settings))
    return result.warnings + _about(result.finding, settings)


def _about(found: Finding | None, settings: Settings) -> list[str]:
    if isinstance(found, Skip):
        return [f"{SKIPPED}: {found.warning}"] if found.warning else []
    if not isinstance(found, Wait):
        return []
    skips = settings.on_locked == OnLocked.SKIP and WAITS[found.reason].contention
    if skips and found.lock and (owner := found.lock.owner):
        held = f"lock {found.lock.name} stays held by {owner.namespace}/{owner.run_id}"
        return [f"{SKIPPED} if {held}, because on-locked is Skip"]
    return [f"{SKIPPED if skips else 'this Job will wait'}: {found.warning}"] if found.warning else []
