"""The sidecar's security context: as strict as the pod allows, and with no effect on the other containers."""

from collections.abc import Mapping, Sequence
from typing import Any

NON_ROOT = 65532


def security_context(pod: Mapping[str, Any], theirs: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """`theirs` are all of the pod's own containers."""
    of_pod = pod.get("securityContext") or {}

    def effective(field: str) -> list[Any]:
        own = [(container.get("securityContext") or {}).get(field) for container in theirs]
        return [of_pod.get(field) if value is None else value for value in own]

    def shared(field: str) -> int | None:
        values = set(effective(field))
        return values.pop() if len(values) == 1 else None

    # The kubelet gives a projected token to the containers' user only if all of them have the same one.
    user = shared("runAsUser")
    # Otherwise any user will do, and naming one would break where the cluster assigns them, as OpenShift does.
    if user is None and of_pod.get("runAsUser") == 0:
        user = NON_ROOT
    context: dict[str, Any] = {
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
        "readOnlyRootFilesystem": True,
        "runAsNonRoot": user != 0,
    }
    for field, value in (("runAsUser", user), ("runAsGroup", shared("runAsGroup"))):
        if value is not None and value != of_pod.get(field):
            context[field] = value

    # The `restricted` level needs a profile in every container, and OpenShift's `anyuid` allows one in none.
    confined = all((profile or {}).get("type", "Unconfined") != "Unconfined" for profile in effective("seccompProfile"))
    if confined and (of_pod.get("seccompProfile") or {}).get("type") != "RuntimeDefault":
        context["seccompProfile"] = {"type": "RuntimeDefault"}
    return context
