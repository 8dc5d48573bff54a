"""What to show when a cluster test fails."""

import yaml

from devtools.cluster.kube import ApiError, Kube


def describe(kube: Kube, operator_log: str) -> str:
    """A namespace's receipts, Jobs, pods and warnings, and what the operator said about it."""
    lines = [kube.kubectl("get", "rr,cronjobs,jobs,pods,leases", check=False).stdout]
    lines.append(kube.kubectl("get", "events", "--field-selector=type=Warning", check=False).stdout[-3000:])
    for receipt in kube.receipts()[-4:]:
        shown = {"name": receipt["metadata"]["name"], "spec": receipt["spec"], "status": receipt.get("status")}
        lines.append(yaml.safe_dump(shown, default_flow_style=None, sort_keys=False, width=160))
    for pod in kube.list("pods")[-4:]:
        for container in (*pod["spec"].get("initContainers", ()), *pod["spec"]["containers"]):
            try:
                log = kube.logs(pod["metadata"]["name"], container["name"])
            except ApiError:  # it has not started, or there is no kubelet
                continue
            lines.append(f"log of {pod['metadata']['name']}, container {container['name']}:\n{log[-1500:]}")
    said = [line for line in operator_log.splitlines() if kube.namespace in line]
    lines += ["the operator's log:", *(line[:3000] for line in said[-30:])]
    return "\n".join(lines)
