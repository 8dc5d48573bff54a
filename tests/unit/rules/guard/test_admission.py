"""What the webhooks decide. tests/cluster/test_admission.py shows the API server acting on it."""

import copy

import kopf
import msgspec
import pytest

from devtools.cluster import manifests
from runreceipt.admission.guard import address
from runreceipt.model.builtin.batch import CronJob, Job
from runreceipt.model.builtin.cluster import Service
from runreceipt.model.policy import ClusterRunPolicy
from runreceipt.rules.guard import eligibility
from runreceipt.rules.settings import validation

GUARD, GATE = "runreceipt.dev/guard", "runreceipt.dev/gate"
GOLD = {"matchLabels": {"tier": "gold"}}


def cronjob(labels=None, template_labels=None, pod_metadata=None, **options):
    body = manifests.cronjob(**options)
    body["metadata"]["labels"] = labels or {}
    template = body["spec"]["jobTemplate"]
    template["metadata"]["labels"] |= template_labels or {}
    template["spec"]["template"]["metadata"] = pod_metadata or {}
    return msgspec.convert(body, CronJob)


def shared(**spec):
    return msgspec.convert({"metadata": {"name": "rules"}, "spec": spec}, ClusterRunPolicy)


def under(namespace_labels=None, **spec):
    return validation.Context(namespace_labels or {}, [shared(**spec)])


def test_only_a_new_fault_is_refused():
    old = cronjob(settings={"work": "Publsh", "lok": "a"})
    assert [len(part) for part in validation.of_settings(old, None, under())] == [1, 1]
    assert validation.of_settings(cronjob(settings={"work": "Publsh", "lok": "b"}), old, under()) == ([], [])
    [refusal] = validation.of_settings(cronjob(settings={"work": "Publsh", "window": "5"}), old, under()).refusals
    assert refusal.startswith("runreceipt.dev/window")


def test_a_change_to_the_spec_can_make_an_annotation_bad():
    asking = {"lock-mode": "OnRequest"}
    found = validation.of_settings(cronjob(settings=asking, job={"parallelism": 2}), cronjob(settings=asking), under())
    assert ["parallel pods" in refusal for refusal in found.refusals] == [True]


def test_a_policys_bad_value_is_not_held_against_a_cronjob():
    found = validation.of_settings(cronjob(), None, under(defaults={"work": "Publsh"}))
    assert (found.refusals, len(found.warnings)) == ([], 1)


def test_an_outranked_annotation_gets_a_warning_unless_it_agrees():
    context = under(enforce={"window": "1h30m"}, defaults={"work": "Queue"})
    assert validation.of_settings(cronjob(settings={"window": "90m", "work": "Publish"}), None, context) == ([], [])
    assert validation.of_settings(cronjob(settings={"window": "2h"}), None, context).warnings == [
        "runreceipt.dev/window on the CronJob: ignored, because ClusterRunPolicy rules enforces 1h30m"
    ]
    assert validation.of_settings(cronjob(settings={"window": "soon"}), None, context).refusals


@pytest.mark.parametrize(
    ("options", "warning"),
    [
        ({"labels": {GUARD: "true"}}, "does nothing on the CronJob"),
        ({"pod_metadata": {"labels": {GUARD: "true"}}}, "does nothing on the pod template"),
        ({"template_labels": {GUARD: "yes"}}, 'write "true" or "false"'),
        ({"settings": {"guard": "true"}}, "does nothing as an annotation"),
        ({"labels": {"runreceipt.dev/lock": "a"}}, "does nothing as a label"),
        ({"pod_metadata": {"annotations": {"runreceipt.dev/lock": "a"}}}, "does nothing on the pod template"),
    ],
)
def test_what_is_in_the_wrong_place_gets_a_warning(options, warning):
    found = validation.of_settings(cronjob(**options), None, under())
    assert (found.refusals, [warning in one for one in found.warnings]) == ([], [True])


def test_the_same_metadata_in_every_place_is_fine():
    pod = {"labels": {GUARD: "true"}, "annotations": {"runreceipt.dev/lock": "a"}}
    everywhere = cronjob(labels={GUARD: "true"}, guard=True, settings={"lock": "a"}, pod_metadata=pod)
    assert validation.of_settings(everywhere, None, under()) == ([], [])


@pytest.mark.parametrize(("mode", "counts"), [("Audit", [0, 0]), ("Warn", [0, 1]), ("Deny", [1, 0])])
def test_the_mode_says_what_a_violation_gets(mode, counts):
    context = under(mode=mode, require={"deadline": True})
    assert [len(part) for part in validation.of_requirements(cronjob(), None, context)] == counts
    assert validation.of_requirements(cronjob(spec={"suspend": True}), cronjob(), context) == ([], [])


@pytest.mark.parametrize(
    ("spec", "refused"),
    [
        ({"enforce": {"work": "Queue"}}, True),
        ({"mode": "Deny", "require": {"noOverlap": True}}, True),
        ({"mode": "Warn", "require": {"noOverlap": True}, "defaults": {"work": "Queue"}}, False),
    ],
)
def test_a_cronjob_cannot_be_relabelled_out_of_a_policy_that_binds_it(spec, refused):
    context, gold = under(selector=GOLD, clusterLocks=["db"], **spec), cronjob(labels={"tier": "gold"})
    assert bool(validation.of_requirements(cronjob(), gold, context).refusals) is refused
    assert validation.of_requirements(gold, cronjob(), context).refusals == []
    assert validation.of_requirements(cronjob(labels={"a": "b"}), cronjob(), context).refusals == []


def test_a_policy_with_an_old_fault_can_be_edited():
    broken = {"defaults": {"work": "Publsh"}}
    assert len(validation.of_policy(shared(**broken), None).refusals) == 1
    assert validation.of_policy(shared(mode="Warn", **broken), shared(**broken)) == ([], [])


@pytest.mark.parametrize(
    "options",
    [
        {"template_labels": {GUARD: "false"}},
        {"template_labels": {"kueue.x-k8s.io/queue-name": "q"}},
        {"job": {"suspend": True}},
        {"job": {"managedBy": "example.com/batch"}},
    ],
)
def test_no_way_out_of_the_guard_escapes_an_enforced_lock(options):
    assert validation.of_requirements(cronjob(**options), None, under({GUARD: "true"}, enforce={"lock": "db"})).refusals
    assert validation.of_requirements(cronjob(**options), cronjob(guard=True), under(enforce={"lock": "db"})).refusals
    assert not validation.of_requirements(cronjob(**options), None, under(enforce={"lock": "db"})).refusals
    assert not validation.of_requirements(
        cronjob(**options), None, under({GUARD: "true"}, enforce={"work": "Queue"})
    ).refusals


def job(labels, **spec):
    pod = {"metadata": {"annotations": {"runreceipt.dev/handoff": "{}", "a": "b"}}}
    annotations = {"runreceipt.dev/fencing-token": "7", "runreceipt.dev/override-key": "true"}
    return {"metadata": {"labels": labels, "annotations": annotations}, "spec": {"template": pod, **spec}}


@pytest.mark.parametrize(
    ("body", "template_suspended", "held", "suspended_if_released"),
    [
        (job({}), False, True, False),
        (job({GATE: "open"}), False, True, False),
        (job({GATE: "held"}, suspend=True), False, True, False),
        (job({}, managedBy="kubernetes.io/job-controller"), False, True, False),
        (job({}, suspend=True), False, False, True),
        (job({GATE: "open"}, suspend=True), False, False, True),
        (job({GATE: "held"}, suspend=True), True, False, True),
        (job({GATE: "held", "kueue.x-k8s.io/queue-name": "q"}, suspend=True), False, False, True),
        (job({GATE: "held"}, suspend=True, managedBy="example.com/batch"), False, False, False),
    ],
)
def test_which_jobs_are_held(body, template_suspended, held, suspended_if_released):
    before, parsed, owner = (
        copy.deepcopy(body),
        msgspec.convert(body, Job),
        cronjob(job={"suspend": template_suspended}),
    )
    assert eligibility.holds(parsed, owner) is held
    released = eligibility.released(body, parsed, owner)
    assert released["spec"].get("suspend", False) is suspended_if_released
    assert GATE not in released["metadata"]["labels"]
    assert released["metadata"]["annotations"] == {"runreceipt.dev/override-key": "true"}
    assert released["spec"]["template"]["metadata"]["annotations"] == {"a": "b"}
    assert body == before


def service(ip):
    ports = [{"name": "metrics", "port": 8080}, {"name": "https", "port": 443}]
    return msgspec.convert({"metadata": {}, "spec": {"clusterIP": ip, "ports": ports}}, Service)


def test_the_sidecars_address_is_the_services_ip():
    assert [address(service(ip)) for ip in ("10.0.0.7", "fd00::7")] == ["10.0.0.7:443", "[fd00::7]:443"]
    for unusable in (None, service("None")):
        with pytest.raises(kopf.AdmissionError, match="no cluster IP"):
            address(unusable)
