import asyncio
from datetime import UTC, datetime, timedelta

import msgspec
import pytest
from msgspec.structs import replace

from devtools.cluster import manifests
from runreceipt.controllers.policies import Tally
from runreceipt.kube.cache import Cache
from runreceipt.model.builtin.batch import CronJob, CronJobStatus
from runreceipt.model.config import Config
from runreceipt.model.policy import ClusterRunPolicy, RunPolicy, Selector
from runreceipt.model.settings import Retention
from runreceipt.rules.settings import effective, policies, policy_status, policy_webhooks

GUARD = "runreceipt.dev/guard"
NOW = datetime(2026, 12, 24, 18, tzinfo=UTC)
EVERYTHING = {"guarded": True, "deadline": True, "noOverlap": True}


def local(name="local", namespace="news", **spec):
    return msgspec.convert({"metadata": {"namespace": namespace, "name": name, "uid": name}, "spec": spec}, RunPolicy)


def shared(name="shared", **spec):
    return msgspec.convert({"metadata": {"name": name, "uid": name, "generation": 1}, "spec": spec}, ClusterRunPolicy)


def cronjob(**options):
    return msgspec.convert(manifests.cronjob(**options), CronJob)


def term(operator, *values, key="tier"):
    return {"matchExpressions": [{"key": key, "operator": operator, "values": values}]}


@pytest.mark.parametrize(
    ("selector", "matches"),
    [
        ({}, [True, True, True]),
        ({"matchLabels": {"tier": "gold"}}, [True, False, False]),
        (term("In", "gold", "tin"), [True, True, False]),
        (term("NotIn", "gold"), [False, True, True]),
        (term("Exists"), [True, True, False]),
        (term("DoesNotExist"), [False, False, True]),
        ({"matchLabels": {"tier": "gold"}} | term("NotIn", "gold"), [False, False, False]),
    ],
)
def test_selectors_mean_what_they_do_in_kubernetes(selector, matches):
    parsed = msgspec.convert(selector, Selector)
    for spelling in (parsed, Selector(match_expressions=tuple(policies.terms(parsed)))):
        assert [policies.selects(spelling, labels) for labels in ({"tier": "gold"}, {"tier": "tin"}, {})] == matches


def test_governing_is_the_namespaces_own_then_the_clusters_each_by_name():
    every = [
        shared("a"),
        local("z"),
        local("y"),
        local("elsewhere", "sport"),
        local("unselected", selector=term("Exists")),
        shared("other-team", namespaceSelector={"matchLabels": {"team": "sport"}}),
        shared("b", namespaceSelector={"matchLabels": {"team": "news"}}),
    ]
    for order in (every, every[::-1]):
        assert [one.name for one in policies.governing("news", {"team": "news"}, {}, order)] == ["y", "z", "a", "b"]


def test_locks_are_granted_by_namespace_alone():
    grant = shared(
        namespaceSelector=term("Exists", key="team"),
        selector=term("Exists"),
        clusterLocks=["DB"],
        enforce={"work": "Publish"},
    )
    asks = {"runreceipt.dev/lock": "cluster/db"}
    governing = policies.governing("news", {"team": "news"}, {}, [grant])
    assert [(one.name, one.value) for one in effective.resolve(asks, {}, governing).chosen] == [("lock", "cluster/db")]
    assert policy_status.examine(cronjob(), {"team": "news"}, governing) == {}
    assert effective.resolve(
        asks, {}, policies.governing("news", {}, {"tier": "gold", "team": "news"}, [grant])
    ).problems


def test_each_retention_limit_comes_from_the_first_policy_that_sets_it():
    governing = (
        local(retention={"neverRan": 0, "troubleFor": "soon"}),
        shared(retention={"neverRan": 50, "recent": 7, "troubleFor": "2 days"}),
    )
    expected = Retention(recent=7, never_ran=0, trouble=5, trouble_for=timedelta(days=2))
    assert policies.retention(governing, Retention(trouble=5)) == expected


@pytest.mark.parametrize(
    ("namespace", "template", "expected"),
    [
        (None, None, False),
        ("true", None, True),
        (None, "True", True),
        ("true", "FALSE", False),
        ("false", "true", True),
        ("true", "no", True),
        ("yes", "yes", False),
    ],
)
def test_guarded(namespace, template, expected):
    assert policies.guarded(*({GUARD: value} if value else {} for value in (namespace, template))) is expected


def test_violations_name_their_fix():
    strict = local(require=EVERYTHING)
    assert policies.violations(cronjob(concurrency="Allow"), False, strict) == [
        'must be guarded: label its jobTemplate runreceipt.dev/guard: "true"',
        "must have a deadline: set spec.jobTemplate.spec.activeDeadlineSeconds",
        "must not overlap itself: set spec.concurrencyPolicy to Forbid or Replace",
    ]
    assert policies.violations(cronjob(job={"activeDeadlineSeconds": 60}), True, strict) == []
    assert policies.violations(cronjob(concurrency="Allow"), False, local(require={})) == []


@pytest.mark.parametrize("job", [{"suspend": True}, {"managedBy": "example.com/batch"}])
def test_a_cronjob_whose_jobs_pass_the_gate_is_not_guarded(job):
    [found] = policies.violations(cronjob(job=job), True, local(require={"guarded": True}))
    assert "never gated" in found


def test_faults_name_the_field():
    broken = shared(
        defaults={"staleAfter": "1h", "work": "publish"},
        enforce={"takeover": "WhenSave"},
        retention={"troubleFor": "14"},
        selector=term("In"),
        namespaceSelector={"matchLabels": {"a b": "c d"}},
        clusterLocks=["cluster/db", "my_db"],
    )
    assert [fault.partition(":")[0] for fault in policies.faults(broken)] == [
        "spec.defaults.staleAfter",
        "spec.enforce.takeover",
        "spec.retention.troubleFor",
        "spec.selector",
        "spec.namespaceSelector",
        "spec.namespaceSelector",
        "spec.clusterLocks",
    ]
    assert policies.faults(shared(selector={"matchLabels": {"app.kubernetes.io/part-of": "", "A_b": "C.d"}})) == []


def test_status_counts_all_and_lists_the_first():
    findings = {("news", f"job-{number:02}"): "lacks" if number % 2 else "" for number in reversed(range(60))}
    status = policy_status.status(shared(), findings, None, NOW)
    assert (status.matched, status.violating, status.observed_generation) == (60, 30, 1)
    assert [one.cron_job for one in status.violations] == [f"job-{number:02}" for number in range(1, 40, 2)]
    assert policy_status.status(replace(shared(), status=status), findings, None, NOW + timedelta(hours=1)) is None


@pytest.mark.parametrize(
    ("counts", "winner"),
    [
        ({"a": 2, "b": 3}, "a"),
        ({"a": 0, "b": 3}, "b"),
        ({"a": 0, "b": 0}, "a"),
        ({"a": 2, None: 5}, None),
        ({None: 0, "a": 2}, None),
    ],
)
def test_installations_do_not_take_turns_at_a_status(counts, winner):
    stored, writes = shared(), []
    for round_ in range(3):
        for part, count in counts.items():
            if status := policy_status.status(stored, {("news", str(n)): "" for n in range(count)}, part, NOW):
                stored = replace(stored, status=status)
                writes.append(round_)
    assert set(writes) == {0}
    assert stored.status.matched == counts[winner]
    assert [one.message for one in stored.status.conditions[1:]] == (
        [f"Counts only the namespaces that {winner} serves."] if winner else []
    )


MODEL = {
    "name": "settings.runreceipt.dev",
    "clientConfig": {"service": {"name": "runreceipt", "path": "/settings"}, "caBundle": "Q0E="},
    "namespaceSelector": {"matchLabels": {"shard": "a"}},
    "matchConditions": [{"name": "mentions-runreceipt"}],
}


def test_policies_that_refuse_nothing_need_no_webhook():
    quiet = [shared(require=EVERYTHING), shared(mode="Deny"), local(defaults={"lock": "a"}, enforce={"work": "Queue"})]
    assert policy_webhooks.webhooks(quiet, MODEL) == []


def test_one_webhook_serves_every_namespace_with_the_same_selector_and_a_broken_policy_is_left_out():
    deny = {"mode": "Deny", "require": EVERYTHING}
    every = [local(namespace="sport", **deny), local(enforce={"lock": "a"}), shared(selector=term("In"), **deny)]
    [hook] = policy_webhooks.webhooks(every, MODEL)
    assert hook | {"name": ""} == {
        "name": "",
        "clientConfig": {"service": {"name": "runreceipt", "path": "/policies"}, "caBundle": "Q0E="},
        "namespaceSelector": {
            "matchLabels": {"shard": "a"},
            "matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "In", "values": ["news", "sport"]}],
        },
        "objectSelector": {},
    }


@pytest.mark.parametrize(("policies", "values"), [(500, 1), (2, 5000)])
def test_tenants_cannot_swell_the_list_of_webhooks(policies, values):
    every = [
        local(namespace=f"team-{n % 2}", enforce={"work": "Queue"}, selector=term("In", *[f"v{n}"] * values))
        for n in range(policies)
    ]
    [hook] = policy_webhooks.webhooks(every, MODEL)
    assert hook["objectSelector"] == {}
    assert hook["namespaceSelector"]["matchExpressions"][0]["values"] == ["team-0", "team-1"]


def test_the_tally_wakes_only_for_what_a_policy_reads():
    cache, wakes = Cache(Config()), []
    tally = Tally(cache.config, cache, lambda: wakes.append(1))
    cache.cronjobs.listeners.append(tally.on_cronjob)
    cache.cluster_policies.listeners.append(tally.on_policy)

    def stored(obj, version):
        return replace(obj, metadata=replace(obj.metadata, resource_version=str(version)))

    def after(change, obj, version):
        wakes.clear()
        change(stored(obj, version))
        asyncio.run(tally.recount())
        return bool(wakes), {uid: [bool(text) for text in found.values()] for uid, found in tally.findings.items()}

    strict, ran = shared(require={"noOverlap": True}), CronJobStatus(last_schedule_time=NOW)
    assert after(cache.cronjobs.put, cronjob(), 1) == (False, {})
    assert after(cache.cluster_policies.put, strict, 2) == (True, {"shared": [False]})
    assert after(cache.cronjobs.put, replace(cronjob(), status=ran), 3) == (False, {"shared": [False]})
    assert after(cache.cronjobs.put, cronjob(concurrency="Allow"), 4) == (True, {"shared": [True]})
    assert after(cache.cluster_policies.remove, strict, 5) == (True, {})
