"""Making sure that the leader knows what the webhook knew about a Job.

Each kind has its own watch, so the leader can hear of a Job before it hears of the Job's CronJob, of an edit to that,
or of a new policy. The webhook therefore stamps a digest of the settings that it saw on the Job. Where the leader's
settings differ, one of the two is behind, and uncached reads settle which.
"""

from datetime import datetime, timedelta

from runreceipt.model import names
from runreceipt.model.builtin.batch import CronJob, Job
from runreceipt.model.builtin.cluster import Namespace
from runreceipt.model.policy import ClusterRunPolicy, RunPolicy
from runreceipt.rules.runs import receipt_spec
from runreceipt.rules.snapshot import Snapshot

# A webhook call takes at most 30 s. A stamp that is further from the Job's creation came from another Job.
ADMISSION = timedelta(seconds=60)


def _digest(snapshot: Snapshot, job: Job) -> str:
    settings = snapshot.settings_of(job)
    lock = snapshot.lock_of(settings, gated=True)
    return names.digest(
        snapshot.cronjob.uid if snapshot.cronjob else "",
        lock.lease if lock else "",
        *(f"{one.name}={one.value}" for one in settings.chosen),
        *(problem.name for problem in settings.problems),
        length=12,
    )


def stamp(snapshot: Snapshot, job: Job, at: datetime) -> str:
    return f"{receipt_spec.instant(at)} {_digest(snapshot, job)}"


def near(text: str, moment: datetime) -> datetime | None:
    """The time that the text gives, if it belongs to an admission at about that moment."""
    try:
        stamped = datetime.fromisoformat(text)
    except ValueError:
        return None
    return stamped if stamped.tzinfo and abs(stamped - moment) < ADMISSION else None


def requested_at(job: Job) -> datetime:
    """When a manual Job was created, by the clock that gave its pods their RUNRECEIPT_SLOT."""
    return near(job.metadata.annotations.get(names.ADMITTED, "").partition(" ")[0], job.created) or job.created


def matches(snapshot: Snapshot, job: Job) -> bool:
    stamped = job.metadata.annotations.get(names.ADMITTED, "").partition(" ")[2]
    return snapshot.cronjob is not None and stamped == _digest(snapshot, job)


def settings_are_current(snapshot: Snapshot) -> bool:
    """Read all that the settings rest on, uncached. The reads correct the cache, except for a deleted policy.

    While the cache still has such a policy, this is False and sets a wake-up.
    """
    uncached, namespace = snapshot.uncached, snapshot.namespace
    uncached.read(CronJob, namespace, snapshot.name)
    uncached.read(Namespace, "", namespace)
    listed = {policy.uid for policy in uncached.list_all(RunPolicy, namespace)}
    listed |= {policy.uid for policy in uncached.list_all(ClusterRunPolicy, "")}
    if all(policy.uid in listed for policy in snapshot.governing):
        return True
    snapshot.wake_in(1)
    return False
