"""The sidecar's requests and limits: they keep the pod's QoS class, and fit the namespace's LimitRanges.

An amount of 0 stands for "none", as it does for the kubelet and for the QoS class. Writing the 0 out is how a
container declines a LimitRange's default.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

from runreceipt.formats import quantities

Json = dict[str, Any]

# The CPU limit is high for so idle a process because it decides how long the workload waits for it to start.
BURSTABLE = {"requests": {"cpu": "10m", "memory": "32Mi"}, "limits": {"cpu": "500m", "memory": "64Mi"}}
GUARANTEED = {"cpu": "200m", "memory": "64Mi"}
# With a lower limit than this the sidecar would start too slowly, or be killed.
LEAST_LIMIT = {"cpu": "50m", "memory": "48Mi"}
QOS_RESOURCES = ("cpu", "memory")
SIDES = ("requests", "limits")
NONE = Decimal(0)


class Amounts(NamedTuple):
    """Of one resource."""

    request: Decimal
    limit: Decimal


@dataclass(frozen=True)
class Bounds:
    """What a namespace's LimitRanges of one type say about one resource."""

    least: Decimal
    most: Decimal
    ratio: Decimal | None
    default: Amounts

    @classmethod
    def of(cls, limit_ranges: Sequence[Mapping[str, Any]], kind: str, resource: str) -> "Bounds":
        def values(field: str) -> list[Decimal]:
            maps = [item.get(field) or {} for item in limit_ranges if item.get("type") == kind]
            return [quantities.parse(amounts[resource]) for amounts in maps if resource in amounts]

        return cls(
            least=max(values("min"), default=NONE),
            most=min(values("max"), default=Decimal("Infinity")),
            ratio=min(values("maxLimitRequestRatio"), default=None),
            # Among several defaults Kubernetes takes any one, so this counts on the largest.
            default=Amounts(max(values("defaultRequest"), default=NONE), max(values("default"), default=NONE)),
        )

    @property
    def need_a_limit(self) -> bool:
        """Whether a limit of 0 would be refused."""
        return bool(self.least or self.ratio)


def resources(
    pod: Mapping[str, Any], configured: Mapping[str, Any] | None, limit_ranges: Sequence[Mapping[str, Any]]
) -> Json:
    """The sidecar's `resources`, for a pod that does not have the sidecar yet."""
    wanted = _wanted(pod, configured, limit_ranges)
    defaulted = [name for item in limit_ranges for name in item.get("defaultRequest") or ()]
    result: dict[str, Json] = {"requests": {}, "limits": {}}
    for resource in dict.fromkeys([*QOS_RESOURCES, *defaulted, *(n for side in SIDES for n in wanted.get(side) or ())]):
        bounds = Bounds.of(limit_ranges, "Container", resource)
        request, limit = _fit(pod, resource, _amounts(wanted, resource), bounds, limit_ranges)
        # A ResourceQuota demands that every container names an amount, if only 0.
        named = [all(resource in _side(c.get("resources"), side) for c in _containers(pod)) for side in SIDES]
        quota_may_apply = resource in QOS_RESOURCES and not _has_pod_level(pod)
        if request or limit or bounds.default.request or (named[0] and quota_may_apply):
            result["requests"][resource] = _quantity(resource, request)
        if limit or bounds.default.limit or (named[1] and quota_may_apply and not request):
            result["limits"][resource] = _quantity(resource, limit)
    return {side: amounts for side, amounts in result.items() if amounts}


def implied_pod_requests(pod: Mapping[str, Any], sidecar: Mapping[str, Any]) -> Json:
    """The pod-level requests that must be written out once the pod has a sidecar with these resources.

    A pod-level request defaults to the pod-level limit only while no container names a request of its own.
    """
    return {
        resource: limit
        for resource, limit in _side(pod.get("resources"), "limits").items()
        if resource in _side(sidecar, "requests")
        and resource not in _side(pod.get("resources"), "requests")
        and not any(resource in _side(c.get("resources"), side) for c in _containers(pod) for side in SIDES)
    }


def _wanted(
    pod: Mapping[str, Any], configured: Mapping[str, Any] | None, limit_ranges: Sequence[Mapping[str, Any]]
) -> Mapping[str, Any]:
    """What keeps the pod's QoS class. That class decides the order of eviction, and whether CPUs are pinned."""
    if not _has_pod_level(pod):
        theirs = [
            _amounts(container.get("resources"), resource, Bounds.of(limit_ranges, "Container", resource).default)
            for container in _containers(pod)
            for resource in QOS_RESOURCES
        ]
        if not any(request or limit for request, limit in theirs):
            return {}
        if all(limit and request == limit for request, limit in theirs):
            equal = {**GUARANTEED, **_side(configured, "limits")}
            return {"requests": equal, "limits": equal}
    return configured or BURSTABLE


def _fit(
    pod: Mapping[str, Any], resource: str, wanted: Amounts, bounds: Bounds, limit_ranges: Sequence[Mapping[str, Any]]
) -> Amounts:
    """Move one resource's amounts into what the pod's own figures and the LimitRanges allow."""
    request, limit = wanted
    pod_level = [resource in _side(pod.get("resources"), side) for side in SIDES]
    if any(pod_level):
        # The containers' sum may not pass the pod's own figure, so the sidecar shares that.
        pod_limit = _amounts(pod.get("resources"), resource).limit
        request, limit = NONE, min(limit, pod_limit or limit) if bounds.need_a_limit else NONE
    # A limit of 0 allows no request, so a container with a request cannot decline the default limit.
    if bounds.need_a_limit or request:
        limit = limit or bounds.default.limit or bounds.least
    limit = min(limit, bounds.most)

    if not pod_level[1]:
        whole = Bounds.of(limit_ranges, "Pod", resource)
        used = _pod_total(pod, resource, bounds.default)
        if limit > (room := whole.most - used.limit):
            workable = min(limit, quantities.parse(LEAST_LIMIT.get(resource, 0)))
            # With no room under the pod's maximum, a pod of another class is better than one that is refused.
            limit = room if room >= workable else workable if bounds.need_a_limit else NONE
            request = min(request, limit)
        request = max(NONE, min(request, whole.most - used.request))
        if whole.ratio and not pod_level[0]:
            request = max(request, (used.limit + limit) / whole.ratio - used.request)

    limit = limit and max(limit, bounds.least)
    request = max(request, bounds.least, limit / bounds.ratio if bounds.ratio else NONE)
    return Amounts(min(request, limit or bounds.most), limit)


def _pod_total(pod: Mapping[str, Any], resource: str, default: Amounts) -> Amounts:
    """The most that the pod's containers ask for at one time. Init containers run in turn, unless they are sidecars."""

    def peak(side: int) -> Decimal:
        running = highest = NONE
        for container in pod.get("initContainers") or ():
            amount = _amounts(container.get("resources"), resource, default)[side]
            highest = max(highest, running + amount)
            running += amount if container.get("restartPolicy") == "Always" else NONE
        main = (_amounts(c.get("resources"), resource, default)[side] for c in pod.get("containers") or ())
        return max(highest, sum(main, running))

    return Amounts(peak(0), peak(1))


def _amounts(given: Mapping[str, Any] | None, resource: str, default: Amounts = Amounts(NONE, NONE)) -> Amounts:  # noqa: B008
    """A container's amounts after admission: a missing request is its own limit, or else the namespace's default."""
    limit = _side(given, "limits").get(resource)
    request = _side(given, "requests").get(resource, limit)
    return Amounts(
        default.request if request is None else quantities.parse(request),
        default.limit if limit is None else quantities.parse(limit),
    )


def _side(given: Mapping[str, Any] | None, side: str) -> Mapping[str, Any]:
    return (given or {}).get(side) or {}


def _containers(pod: Mapping[str, Any]) -> Iterable[Mapping[str, Any]]:
    return [*(pod.get("initContainers") or ()), *(pod.get("containers") or ())]


def _has_pod_level(pod: Mapping[str, Any]) -> bool:
    return any(_side(pod.get("resources"), side) for side in SIDES)


def _quantity(resource: str, value: Decimal) -> str:
    if not value:
        return "0"
    if resource == "cpu":
        return f"{math.ceil(value * 1000)}m"
    return str(math.ceil(value)) if value % 2**20 else f"{int(value) // 2**20}Mi"
