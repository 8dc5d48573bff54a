"""What the built-in kinds share: their conditions, and metadata that keeps only the keys that the rules read."""

from collections.abc import Mapping
from datetime import datetime

from runreceipt.model import names
from runreceipt.model.base import Meta, Owner, Shape

_READ = (names.PREFIX, names.SCHEDULED_AT, names.INSTANTIATE, names.KUEUE_QUEUE, names.CONTROLLER_UID)
_NONE: Mapping[str, str] = {}


def only_read_keys(pairs: Mapping[str, str]) -> Mapping[str, str]:
    return {key: value for key, value in pairs.items() if key.startswith(_READ)} or _NONE


class JobMeta(Meta, kw_only=True):
    deletion_grace_period_seconds: int | None = None

    def __post_init__(self) -> None:
        self.annotations, self.labels = only_read_keys(self.annotations), only_read_keys(self.labels)

    @property
    def cronjob_owner(self) -> Owner | None:
        """Some "run now" buttons make the CronJob an owner without making it the controller."""
        owners = (o for o in self.owner_references if o.kind == "CronJob" and o.api_version.startswith("batch/"))
        return self.controller("CronJob") or next(owners, None)

    @property
    def job_uid(self) -> str:
        """A pod's Job. An orphaning delete removes the owner reference and leaves the label."""
        owner = self.controller("Job")
        return owner.uid if owner else self.labels.get(names.CONTROLLER_UID, "")


class TemplateMeta(Shape, kw_only=True):
    labels: Mapping[str, str] = {}
    annotations: Mapping[str, str] = {}

    def __post_init__(self) -> None:
        self.annotations, self.labels = only_read_keys(self.annotations), only_read_keys(self.labels)


class KubeCondition(Shape, kw_only=True):
    type: str
    status: str
    reason: str = ""
    message: str = ""
    last_transition_time: datetime | None = None


def condition(conditions: tuple[KubeCondition, ...], kind: str) -> KubeCondition | None:
    """The condition of that type, if it is true."""
    for found in conditions:
        if found.type == kind and found.status == "True":
            return found
    return None
