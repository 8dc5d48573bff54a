"""One CronJob at one instant: the facts that every rule about it starts from."""

from datetime import datetime, timedelta
from functools import cached_property

from runreceipt.model.policy import Policy
from runreceipt.model.settings import Settings
from runreceipt.model.workload import Job
from runreceipt.rules import cron, policy, settings, standing
from runreceipt.rules.facts import Fresh, Known


class Case:
    def __init__(self, known: Known, fresh: Fresh, namespace: str, name: str, now: datetime) -> None:
        self.known, self.fresh, self.now = known, fresh, now
        self.config = known.config
        self.namespace, self.name = namespace, name
        self.cronjob = known.cronjob(namespace, name)
        self.receipts = standing.in_order(known.receipts_of(namespace, name))
        # The first time at which the passing of time alone can change a decision.
        self.wake_at: datetime | None = None

    def due(self, moment: datetime) -> bool:
        """Whether that time has come. If not, the case is to be looked at again when it does."""
        if moment <= self.now:
            return True
        self.wake_at = min(moment, self.wake_at or moment)
        return False

    def look_again(self, seconds: float) -> None:
        """For evidence that no watch delivers."""
        self.due(self.now + timedelta(seconds=seconds))

    @cached_property
    def jobs(self) -> list[Job]:
        return self.known.jobs_of(self.namespace, self.name)

    @cached_property
    def governing(self) -> tuple[Policy, ...]:
        return self.known.governing(self.namespace, self.cronjob.metadata.labels if self.cronjob else {})

    @cached_property
    def schedule(self) -> cron.Schedule | None:
        """None where the CronJob controller would make no Job either."""
        if self.cronjob is None:
            return None
        spec = self.cronjob.spec
        try:
            return cron.parse(spec.schedule, spec.time_zone or self.config.controller_time_zone)
        except cron.ScheduleError:
            return None

    def next_slot(self, after: datetime) -> datetime | None:
        return self.schedule.after(after) if self.schedule else None

    @cached_property
    def interval(self) -> timedelta | None:
        return self.schedule.interval(self.now) if self.schedule else None

    @cached_property
    def guarded(self) -> bool:
        labels = self.cronjob.spec.job_template.metadata.labels if self.cronjob else {}
        return self.cronjob is not None and policy.guarded(self.known.namespace_labels(self.namespace), labels)

    @property
    def exclusive(self) -> bool:
        return self.cronjob is not None and self.cronjob.spec.concurrency_policy != "Allow"

    @cached_property
    def settings(self) -> Settings:
        """For a slot that has no Job."""
        return self.settings_of(None)

    def settings_of(self, job: Job | None) -> Settings:
        """A Job's own annotations stand where the jobTemplate's would; later edits to that still reach it."""
        own = self.cronjob.metadata.annotations if self.cronjob else {}
        template = self.cronjob.spec.job_template if self.cronjob else None
        annotations = template.metadata.annotations if template else {}
        spec = job.spec if job else template.spec if template else None
        if job is not None:
            copied = job.metadata.annotations
            annotations = {**annotations, **copied} if job.slot is None else {**copied, **annotations}
        return settings.resolve(own, annotations, self.governing, parallelism=spec.parallelism if spec else 1)
