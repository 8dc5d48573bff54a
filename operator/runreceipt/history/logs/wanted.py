"""Which of a pod's logs are to be read. No I/O."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from runreceipt.model.builtin.pods import Pod, StateDetail


class Wanted(NamedTuple):
    container: str
    restart: int
    # The container is still stopping, and its pod will be gone as soon as it has.
    follow: bool = False
    previous: bool = False
    exit_code: int | None = None
    ended_at: datetime | None = None


def _ran(end: StateDetail) -> bool:
    """The kubelet also reports an end for a container that it lost, or could not start. Neither has a log."""
    return end.started_at is not None and end.started_at.year > 1970


def wanted(pod: Pod) -> Iterator[Wanted]:
    stopped = pod.metadata.deletion_timestamp is not None
    # The kubelet stops native sidecars at the end of every run, so their exit codes say nothing then.
    sidecars = {container.name for container in pod.spec.init_containers if container.restart_policy == "Always"}
    for status in (*pod.status.init_container_statuses, *pod.status.container_statuses):
        name, count, state = status.name, status.restart_count, status.state
        if name == pod.spec.sidecar:
            continue
        if (before := status.last_state.terminated) and before.exit_code and _ran(before):
            # The count rises only when the container starts again.
            restart = count if state.waiting else count - 1
            yield Wanted(name, restart, previous=True, exit_code=before.exit_code, ended_at=before.finished_at)
        if name in sidecars:
            continue
        if state.running and stopped:
            yield Wanted(name, count, follow=True)
        elif (end := state.terminated) and end.exit_code and _ran(end):
            yield Wanted(name, count, exit_code=end.exit_code, ended_at=end.finished_at)
