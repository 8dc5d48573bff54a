"""What a Job's pods show: when they ran, how they ended, and whether they have."""

from datetime import datetime

import msgspec

from runreceipt.model.builtin.common import condition
from runreceipt.model.builtin.pods import ContainerStatus, Pod, StateDetail
from runreceipt.model.receipt import Attempt
from runreceipt.model.sidecar_protocol import Report
from runreceipt.rules.receipts.verdict import second

MESSAGE_LIMIT = 512


def user_containers(pod: Pod) -> list[ContainerStatus]:
    status = pod.status
    return [c for c in status.init_container_statuses if c.name != pod.spec.sidecar] + list(status.container_statuses)


def _executions(container: ContainerStatus) -> list[StateDetail]:
    """The times that it really ran: the kubelet also reports containers that never did as terminated."""
    states = (container.last_state.terminated, container.state.terminated, container.state.running)
    return [s for s in states if s and s.started_at and s.started_at.year > 1970]


def has_ended(pod: Pod) -> bool:
    unbound = not pod.spec.node_name and pod.metadata.deletion_timestamp is not None
    return unbound or pod.status.phase in ("Succeeded", "Failed")


def attempt(pod: Pod, before: Attempt | None, gone_at: datetime | None, now: datetime) -> Attempt:
    containers = user_containers(pod)
    runs = [run for container in containers for run in _executions(container)]
    starts = [run.started_at for run in runs if run.started_at] + (
        [before.started_at] if before and before.started_at else []
    )
    main = {container.name for container in pod.status.container_statuses}
    exits = [(c.name, end) for c in containers if (end := c.state.terminated or c.last_state.terminated)]
    # A failure tells more than a success, and the work's own exit more than a helper's that was stopped after it.
    name, end = max(
        exits,
        key=lambda e: (bool(e[1].exit_code) and pod.status.phase != "Succeeded", e[0] in main),
        default=("", None),
    )
    finished = before.finished_at if before else None
    if finished is None and (has_ended(pod) or (gone_at and not pod.spec.node_name)):
        finished = max((run.finished_at for run in runs if run.finished_at), default=second(now))
    disruption = condition(pod.status.conditions, "DisruptionTarget")
    return Attempt(
        pod=pod.name,
        node=pod.spec.node_name,
        started_at=min(starts, default=None),
        finished_at=finished,
        gone_at=(before and before.gone_at) or (second(gone_at) if gone_at and not finished else None),
        container=name,
        exit_code=end.exit_code if end else None,
        restarts=sum(container.restart_count for container in containers),
        reason=pod.status.reason or (disruption.reason if disruption else "") or (end.reason if end else ""),
        message=((end.message if end else "") or pod.status.message).strip()[:MESSAGE_LIMIT],
    )


def why_not_started(pods: list[Pod]) -> str:
    for pod in reversed(pods):
        for container in (*pod.status.init_container_statuses, *pod.status.container_statuses):
            waiting = container.state.waiting
            if waiting and waiting.reason != "PodInitializing":
                return f"Container {container.name} is waiting: {waiting.reason}. {waiting.message}"[:MESSAGE_LIMIT]
        for found in pod.status.conditions:
            if found.type == "PodScheduled" and found.status == "False":
                return f"Pod {pod.name} is not scheduled: {found.message}"[:MESSAGE_LIMIT]
    return ""


def what_lingers(pods: list[Pod]) -> str:
    for pod in pods:
        if has_ended(pod):
            continue
        if pod.metadata.deletion_timestamp:
            return f"Pod {pod.name} is terminating and has not ended"
        running = [c.name for c in pod.status.container_statuses if c.state.running]
        exited = [c.name for c in pod.status.container_statuses if c.state.terminated]
        if running and exited:
            return f"Container {', '.join(running)} keeps pod {pod.name} alive after {', '.join(exited)} exited"
    return ""


def outlived_claim(pod: Pod, claimed_at: datetime) -> bool:
    """Whether every container that could have made a claim at that time has ended since."""

    def ended_since(container: ContainerStatus) -> bool:
        # The kubelet's times are whole seconds. Within the claim's own second, only a crash counts.
        return any(
            run.finished_at
            and (run.finished_at > claimed_at or (run.exit_code and run.finished_at >= second(claimed_at)))
            for run in _executions(container)
        )

    def ran_then(container: ContainerStatus) -> bool:
        running = container.state.running
        return running is not None and (running.started_at is None or running.started_at <= claimed_at)

    containers = user_containers(pod)
    return any(map(ended_since, containers)) and not any(ran_then(c) and not ended_since(c) for c in containers)


def termination_report(pod: Pod) -> Report | None:
    """What the sidecar could not send, from its termination message."""
    for container in pod.status.init_container_statuses:
        if container.name == pod.spec.sidecar and (end := container.state.terminated) and end.message:
            try:
                return msgspec.json.decode(end.message, type=Report)
            except msgspec.DecodeError:  # the kubelet's own words, or a message that it cut short
                return None
    return None
