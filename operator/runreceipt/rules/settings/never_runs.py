"""A CronJob that Kubernetes accepts and will never start. `audit` and the judgement both ask here."""

from datetime import datetime
from typing import NamedTuple

from runreceipt.formats import cron
from runreceipt.formats.durations import show
from runreceipt.model.builtin.batch import CronJob

CHECK = "never-runs"


class Fault(NamedTuple):
    message: str
    fix: str


def find(cronjob: CronJob, schedule: cron.Schedule, now: datetime) -> Fault | None:
    deadline = cronjob.spec.starting_deadline_seconds
    if schedule.after(now) is None and not cronjob.spec.suspend:
        fix = "mend spec.schedule, or set spec.suspend if it is only run by hand"
        return Fault(f"no date matches the schedule {cronjob.spec.schedule!r}", fix)
    if deadline is not None and deadline < (schedule.every.total_seconds() if schedule.every else 1):
        fix = f"raise it above {show(schedule.every) if schedule.every else '10'}, or remove it"
        return Fault(f"no slot can start within startingDeadlineSeconds: {deadline}", fix)
    return None
