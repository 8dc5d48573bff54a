"""When a cause that a receipt has stored gives way, and when it stays."""

from collections.abc import Sequence

from runreceipt.model.builtin.pods import Pod
from runreceipt.model.receipt import Cause
from runreceipt.rules.causes.messages import same_fault
from runreceipt.rules.causes.reasons import Stage, prevents_start, row_of

_FROM_EVENTS = ("PostStartHook", "ProbeFailed")


def is_overcome(cause: Cause, pods: Sequence[Pod]) -> bool:
    """True if the run has been seen to get past what held it up. A failure stays while the Job retries."""
    stage = row_of(cause).stage
    pod = next((pod for pod in pods if pod.name == cause.pod), None)
    if not cause.pod:
        return bool(pods)
    if prevents_start(cause) and any(other.fully_started for other in pods[-1:]):
        return True
    if pod is None or stage == Stage.RUN:
        return False
    if stage == Stage.STOP:
        # A preemption can be called off, and a pod can turn out to have ended just before it was deleted.
        untouched = not (pod.metadata.deletion_timestamp or pod.disruption or pod.status.reason)
        return cause.reason != "StillRunning" and (untouched or pod.finished_before_grace_period)
    if stage == Stage.SCHEDULE:
        return bool(pod.spec.node_name)
    if cause.reason == "NodeSilent":
        return bool(pod.all_containers)
    if cause.container in pod.spec.helpers or cause.reason == "NotStarted":
        return pod.work_began
    return any(container.executions for container in pod.all_containers if cause.container in ("", container.name))


def choose(stored: Cause | None, found: Cause | None, *, winding_down: bool = False) -> Cause | None:
    """Between a stored cause that is not overcome, and what the checks find now."""
    if stored is None or found is None:
        return found or stored
    if (stored.reason, stored.pod, stored.container) == (found.reason, found.pod, found.container):
        if prevents_start(found):
            # Each try has slightly different words, and each change would cost a write.
            return stored if not found.message or same_fault(stored.message, found.message) else found
        return found
    if stored.pod != found.pod and winding_down and prevents_start(stored):
        return stored  # a pod that is being deleted stops showing its fault, which leaves an older pod's on view
    if stored.pod != found.pod or stored.reason == "NotStarted":
        return found
    before, after = row_of(stored).stage, row_of(found).stage
    if after == Stage.STOP and (prevents_start(stored) or found.reason == "PodDeleted"):
        return stored  # that is how the pod ended, not why the run was in trouble
    if after == Stage.RUN and (before == Stage.STOP or stored.reason in _FROM_EVENTS):
        return found if found.reason == "OutOfMemory" else stored
    return found
