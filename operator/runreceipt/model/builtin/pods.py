"""The parts of a Pod that the rules read."""

from datetime import datetime
from typing import ClassVar

from msgspec import field

from runreceipt.model import names
from runreceipt.model.base import Object, Resource, Shape
from runreceipt.model.builtin.common import JobMeta, KubeCondition


class Container(Shape, kw_only=True):
    name: str
    restart_policy: str = ""


class PodSpec(Shape, kw_only=True):
    node_name: str = ""
    termination_grace_period_seconds: int = 30
    init_containers: tuple[Container, ...] = ()

    @property
    def sidecar(self) -> str | None:
        """The name of the injected container."""
        native = [container.name for container in self.init_containers if container.restart_policy == "Always"]
        return next((name for name in (names.SPARE_SIDECAR, names.SIDECAR) if name in native), None)


class StateDetail(Shape, kw_only=True):
    started_at: datetime | None = None
    finished_at: datetime | None = None
    exit_code: int | None = None
    reason: str = ""
    message: str = ""


class ContainerState(Shape, kw_only=True):
    waiting: StateDetail | None = None
    running: StateDetail | None = None
    terminated: StateDetail | None = None


class ContainerStatus(Shape, kw_only=True):
    name: str
    restart_count: int = 0
    state: ContainerState = field(default_factory=ContainerState)
    last_state: ContainerState = field(default_factory=ContainerState)


class PodStatus(Shape, kw_only=True):
    phase: str = "Pending"
    reason: str = ""
    message: str = ""
    conditions: tuple[KubeCondition, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()

    def __post_init__(self) -> None:
        self.conditions = tuple(c for c in self.conditions if c.type in ("PodScheduled", "DisruptionTarget"))


class Pod(Object, kw_only=True):
    resource: ClassVar[Resource] = Resource("v1", "Pod", "pods")
    metadata: JobMeta
    spec: PodSpec = field(default_factory=PodSpec)
    status: PodStatus = field(default_factory=PodStatus)
