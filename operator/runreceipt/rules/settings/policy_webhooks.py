"""The webhooks that bring the operator the CronJobs that a policy can refuse or warn about, and no others."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from runreceipt.model import names
from runreceipt.model.policy import ClusterRunPolicy, Expression, Mode, Policy
from runreceipt.rules.settings import policies

Json = dict[str, Any]

PATH = "/policies"
NAMESPACE_NAME = "kubernetes.io/metadata.name"
# Tenants write RunPolicies, and must not be able to grow the list until it cannot be stored. Past either limit, one
# webhook takes every CronJob of their namespaces.
MOST_SELECTORS = 20
MOST_SELECTOR_BYTES = 16 * 1024


def acts_on_apply(policy: Policy) -> bool:
    spec = policy.spec
    return (
        (spec.mode is not Mode.AUDIT and spec.require is not None)
        or policies.needs_the_guard(policy) is not None
        or (policies.binds(policy) and bool(policies.terms(spec.selector)))
    )


def webhooks(every: Iterable[Policy], model: Mapping[str, Any]) -> list[Json]:
    """`model` is the chart's webhook for settings: it says where the operator is, and which namespaces it serves."""
    scopes: set[tuple[str, str]] = set()
    namespaces: dict[str, set[str]] = defaultdict(set)
    for policy in every:
        # The API server would refuse the whole list for one selector that it cannot read.
        if not acts_on_apply(policy) or policies.selector_faults(policy):
            continue
        objects = _text(policies.terms(policy.spec.selector))
        if isinstance(policy, ClusterRunPolicy):
            scopes.add((_text(policies.terms(policy.spec.namespace_selector)), objects))
        else:
            namespaces[objects].add(policy.namespace)
    if len(namespaces) > MOST_SELECTORS or sum(map(len, namespaces)) > MOST_SELECTOR_BYTES:
        namespaces = {_text([]): set().union(*namespaces.values())}
    for objects, found in namespaces.items():
        scopes.add((_text([Expression(key=NAMESPACE_NAME, operator="In", values=tuple(sorted(found)))]), objects))

    client = dict(model["clientConfig"])
    if "service" in client:
        client["service"] = client["service"] | {"path": PATH}
    else:
        client["url"] = client["url"].rpartition("/")[0] + PATH
    shared = {key: value for key, value in model.items() if key != "matchConditions"} | {"clientConfig": client}
    return [
        shared
        | {
            "name": f"{names.digest(where, objects, length=12)}.policies.{names.GROUP}",
            "namespaceSelector": _narrow(model.get("namespaceSelector", {}), where),
            # It matches the old object too, so a change of labels that leaves the policy is seen.
            "objectSelector": _narrow({}, objects),
        }
        for where, objects in sorted(scopes)
    ]


def _text(terms: list[Expression]) -> str:
    return msgspec.json.encode(terms).decode()


def _narrow(selector: Json, terms: str) -> Json:
    expressions = [*selector.get("matchExpressions", ()), *json.loads(terms)]
    return selector | {"matchExpressions": expressions} if expressions else selector
