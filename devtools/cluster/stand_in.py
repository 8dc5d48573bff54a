"""Playing the kubelet on a control plane: the pod statuses that a real one would report."""

from datetime import UTC, datetime

from devtools.cluster.kube import Kube, Object, timestamp
from devtools.cluster.waiting import wait_for


class StandInKubelet:
    """Each method takes a pod, binds it to this Node if need be, and returns it as stored."""

    def __init__(self, kube: Kube, node: str = "stand-in") -> None:
        self.kube = kube
        self.node = node
        kube.apply({"apiVersion": "v1", "kind": "Node", "metadata": {"name": node}})
        self.set_ready(True)

    def set_ready(self, ready: bool) -> None:
        """False is how an unreachable node looks."""
        status = "True" if ready else "Unknown"
        condition = {"type": "Ready", "status": status, "lastHeartbeatTime": _now(), "lastTransitionTime": _now()}
        self.kube.patch("nodes", self.node, {"status": {"conditions": [condition]}}, subresource="status")

    def pod_of(self, job: str, timeout: float = 120) -> Object:
        """Wait for a pod of the Job that has not ended."""

        def unfinished() -> Object:
            return [p for p in self.kube.pods_of(job) if p["status"]["phase"] in ("Pending", "Running")][-1]

        return wait_for(unfinished, timeout, what=f"a pod of Job {job}")

    def stall(self, pod: Object, reason: str = "ImagePullBackOff", message: str = "") -> Object:
        return self._report(self._bound(pod), "Pending", {"waiting": {"reason": reason, "message": message}})

    def start(self, pod: Object) -> Object:
        return self._report(self._bound(pod), "Running", {"running": {"startedAt": _now()}})

    def finish(self, pod: Object, exit_code: int = 0, message: str = "") -> Object:
        """End its containers. A pod that is being deleted then goes, as it does under a real kubelet."""
        pod = self._bound(pod)
        earlier = pod["status"].get("containerStatuses", [{}])[0].get("state", {})
        ended = {
            "exitCode": exit_code,
            "reason": "Error" if exit_code else "Completed",
            "message": message,
            "startedAt": earlier.get("running", {}).get("startedAt", _now()),
            "finishedAt": _now(),
        }
        pod = self._report(pod, "Failed" if exit_code else "Succeeded", {"terminated": ended})
        if "deletionTimestamp" in pod["metadata"]:
            self.kube.delete("pods", pod["metadata"]["name"], pod["metadata"]["namespace"], grace=0)
        return pod

    def _bound(self, pod: Object) -> Object:
        name, namespace = pod["metadata"]["name"], pod["metadata"]["namespace"]
        pod = self.kube.get("pods", name, namespace)
        if not pod["spec"].get("nodeName"):
            binding = {"metadata": {"name": name}, "target": {"kind": "Node", "name": self.node}}
            self.kube.request("POST", self.kube.path("pods", name, namespace, "binding"), binding)
        return pod

    def _report(self, pod: Object, phase: str, state: Object) -> Object:
        done = {"terminated": {"exitCode": 0, "reason": "Completed", "startedAt": _now(), "finishedAt": _now()}}

        def describe(container: Object, state: Object) -> Object:
            running = "running" in state
            identity = {"name": container["name"], "image": container["image"], "imageID": ""}
            return identity | {"state": state, "ready": running, "started": running, "restartCount": 0}

        def init_state(container: Object) -> Object:
            is_sidecar = container.get("restartPolicy") == "Always"
            return {"running": {"startedAt": _now()}} if is_sidecar and "terminated" not in state else done

        status = {
            "phase": phase,
            "startTime": pod["status"].get("startTime", _now()),
            "containerStatuses": [describe(c, state) for c in pod["spec"]["containers"]],
            "initContainerStatuses": [describe(c, init_state(c)) for c in pod["spec"].get("initContainers", ())],
        }
        meta = pod["metadata"]
        return self.kube.patch("pods", meta["name"], {"status": status}, meta["namespace"], subresource="status")


def _now() -> str:
    return timestamp(datetime.now(UTC))
