"""The parts of a CronJob and a Job that the rules read."""

from datetime import UTC, datetime, timedelta
from typing import ClassVar

from msgspec import field

from runreceipt.model import names
from runreceipt.model.base import Meta, Object, Resource, Shape
from runreceipt.model.builtin.common import JobMeta, KubeCondition, TemplateMeta, condition, only_read_keys
from runreceipt.model.builtin.pods import PodSpec


class Mark(Shape):
    """A field's presence in managedFields."""


class SpecMarks(Shape, kw_only=True):
    schedule: Mark | None = field(default=None, name="f:schedule")
    time_zone: Mark | None = field(default=None, name="f:timeZone")
    suspend: Mark | None = field(default=None, name="f:suspend")


class Marks(Shape, kw_only=True):
    spec: SpecMarks | None = field(default=None, name="f:spec")


class Edit(Shape, kw_only=True):
    time: datetime | None = None
    fields_v1: Marks | None = None


class CronJobMeta(Meta, kw_only=True):
    managed_fields: tuple[Edit, ...] = ()

    def __post_init__(self) -> None:
        self.annotations = only_read_keys(self.annotations)
        self.managed_fields = tuple(e for e in self.managed_fields if e.fields_v1 and e.fields_v1.spec)


class PodTemplate(Shape, kw_only=True):
    metadata: TemplateMeta | None = None
    spec: PodSpec = field(default_factory=PodSpec)


class JobSpec(Shape, kw_only=True):
    suspend: bool = False
    parallelism: int = 1
    active_deadline_seconds: int | None = None
    managed_by: str = ""
    template: PodTemplate = field(default_factory=PodTemplate)


class JobTemplate(Shape, kw_only=True):
    metadata: TemplateMeta = field(default_factory=TemplateMeta)
    spec: JobSpec = field(default_factory=JobSpec)


class CronJobSpec(Shape, kw_only=True):
    schedule: str
    time_zone: str | None = None
    concurrency_policy: str = "Allow"
    starting_deadline_seconds: int | None = None
    suspend: bool = False
    job_template: JobTemplate = field(default_factory=JobTemplate)


class CronJobStatus(Shape, kw_only=True):
    last_schedule_time: datetime | None = None
    last_successful_time: datetime | None = None


class CronJob(Object, kw_only=True):
    resource: ClassVar[Resource] = Resource("batch/v1", "CronJob", "cronjobs")
    metadata: CronJobMeta
    spec: CronJobSpec
    status: CronJobStatus = field(default_factory=CronJobStatus)

    def edited(self, *fields: str) -> datetime:
        """The latest time at which any of these fields of `SpecMarks` can have been set."""
        times = [
            edit.time
            for edit in self.metadata.managed_fields
            if edit.time and edit.fields_v1 and any(getattr(edit.fields_v1.spec, name) for name in fields)
        ]
        return max(times, default=self.created)


class JobStatus(Shape, kw_only=True):
    start_time: datetime | None = None
    active: int = 0
    terminating: int = 0
    succeeded: int = 0
    failed: int = 0
    conditions: tuple[KubeCondition, ...] = ()


class Job(Object, kw_only=True):
    resource: ClassVar[Resource] = Resource("batch/v1", "Job", "jobs")
    metadata: JobMeta
    spec: JobSpec = field(default_factory=JobSpec)
    status: JobStatus = field(default_factory=JobStatus)

    @property
    def outcome(self) -> KubeCondition | None:
        return condition(self.status.conditions, "Complete") or condition(self.status.conditions, "Failed")

    @property
    def decided(self) -> bool:
        """Its controller has settled the outcome, and is only waiting for its pods to end."""
        return any(condition(self.status.conditions, kind) for kind in ("FailureTarget", "SuccessCriteriaMet"))

    @property
    def cronjob_uid(self) -> str:
        owner = self.metadata.controller("CronJob")
        return owner.uid if owner else ""

    def annotated_time(self, annotation: str) -> datetime | None:
        try:
            moment = datetime.fromisoformat(self.metadata.annotations.get(annotation, "").strip())
            return moment.astimezone(UTC) if moment.tzinfo and 1970 < moment.year < 9000 else None
        except ValueError:
            return None

    @property
    def slot(self) -> datetime | None:
        """None for a Job that was made by hand."""
        slot = None if names.INSTANTIATE in self.metadata.annotations else self.annotated_time(names.SCHEDULED_AT)
        created = self.metadata.creation_timestamp
        return None if slot and created and slot > created + timedelta(minutes=1) else slot

    @property
    def gate(self) -> str | None:
        return self.metadata.labels.get(names.GATE)

    @property
    def at_gate(self) -> bool:
        """The webhook suspended it, and nobody has resumed it."""
        return self.gate == names.HELD and self.spec.suspend and self.status.start_time is None

    @property
    def has_sidecar(self) -> bool:
        return self.gate is not None and self.spec.template.spec.sidecar is not None
