"""The variables that tell a workload which slot it runs for, with or without the sidecar."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, tzinfo
from typing import Any

from runreceipt.rules.guard import inject

Json = dict[str, Any]

SLOT = "RUNRECEIPT_SLOT"
DATE = "RUNRECEIPT_DATE"


def with_slot(job_spec: Mapping[str, Any], slot: datetime, zone: tzinfo) -> Json:
    """The Job's spec with both variables in every container. They come first, so that `$(NAME)` can use them."""
    ours = [
        {"name": SLOT, "value": f"{slot.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"},
        {"name": DATE, "value": slot.astimezone(zone).date().isoformat()},
    ]

    def with_ours(container: Json) -> Json:
        if inject.is_sidecar(container):  # the webhook's second call finds it there, and must change nothing
            return container
        theirs = [variable for variable in container.get("env") or () if variable.get("name") not in (SLOT, DATE)]
        return container | {"env": ours + theirs}

    template = job_spec.get("template") or {}
    pod = template.get("spec") or {}
    changed = {field: [*map(with_ours, pod[field])] for field in ("initContainers", "containers") if pod.get(field)}
    return {**job_spec, "template": template | {"spec": pod | changed}}


def slots_in(job_spec: Mapping[str, Any]) -> Iterator[str]:
    """The values of RUNRECEIPT_SLOT that a Job's containers already have."""
    for container in ((job_spec.get("template") or {}).get("spec") or {}).get("containers") or ():
        yield from (
            variable.get("value", "") for variable in container.get("env") or () if variable.get("name") == SLOT
        )
