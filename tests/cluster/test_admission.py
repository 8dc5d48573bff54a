"""The webhooks, as the API server calls them."""

import json
import re

import pytest
import yaml

from devtools.cluster.kube import ApiError
from devtools.cluster.manifests import NOWHERE, YEARLY, job_of
from tests.support import manual

GUARD, GATE = "runreceipt.dev/guard", "runreceipt.dev/gate"


def sidecars(job):
    return [one for one in job["spec"]["template"]["spec"].get("initContainers", ()) if one["name"] == "runreceipt"]


def gate(job):
    return job["metadata"]["labels"].get(GATE), job["spec"]["suspend"], len(sidecars(job))


HELD, UNTOUCHED = ("held", True, 1), (None, False, 0)


def test_which_jobs_the_guard_holds(kube, new_namespace, cronjob, wait_for):
    plain, labelled = (kube.create(cronjob(name, schedule=YEARLY, guard=name == "b")) for name in "ab")
    assert gate(kube.create(job_of(plain), dry_run=True)) == UNTOUCHED
    assert gate(kube.create(job_of(labelled), dry_run=True)) == HELD
    assert gate(kube.create(job_of(plain, labels={GUARD: "True"}), dry_run=True)) == HELD

    guarded = new_namespace({GUARD: "true"})
    owner = guarded.create(cronjob(schedule=YEARLY))
    assert gate(guarded.create(job_of(owner), dry_run=True)) == HELD
    assert gate(guarded.create(job_of(owner, labels={GUARD: "false"}), dry_run=True)) == UNTOUCHED
    ownerless = job_of(owner)
    del ownerless["metadata"]["ownerReferences"]
    assert gate(guarded.create(ownerless, dry_run=True)) == UNTOUCHED


def test_a_job_that_someone_else_starts_is_left_alone_and_loses_a_copied_grant(kube, cronjob):
    owner = kube.create(cronjob(schedule=YEARLY, guard=True))
    copied = {"runreceipt.dev/fencing-token": "7", "note": "kept"}
    for labels, spec in (
        ({}, {"suspend": True}),
        ({"kueue.x-k8s.io/queue-name": "batch"}, {}),
        ({}, {"managedBy": "example.com/batch"}),
    ):
        job = kube.create(job_of(owner, labels=labels | {GATE: "open"}, annotations=copied, **spec), dry_run=True)
        assert gate(job) == (None, spec.get("suspend", False), 0)
        assert job["metadata"]["annotations"] == {"note": "kept"}


def test_only_a_scheduled_job_loses_its_managed_fields(kube, cronjob):
    owner = kube.create(cronjob(schedule=YEARLY, guard=True))
    slot = {"batch.kubernetes.io/cronjob-scheduled-timestamp": "2026-01-01T00:00:00Z"}
    scheduled = kube.create(job_of(owner, "job-29453760", annotations=slot), dry_run=True)
    assert (gate(scheduled), "managedFields" in scheduled["metadata"]) == (HELD, False)
    assert kube.create(job_of(owner), dry_run=True)["metadata"]["managedFields"]


def test_a_job_that_passes_the_guard_twice_is_the_same(kube, cronjob):
    owner = kube.create(cronjob(schedule=YEARLY, guard=True, env={"A": "b"}))
    once = kube.create(job_of(owner), dry_run=True)
    pod = once["spec"]["template"]["spec"]
    twice = kube.create(job_of(owner, labels={GATE: "held"}, suspend=True, template={"spec": pod}), dry_run=True)
    assert gate(twice) == HELD
    assert twice["spec"]["template"]["spec"] == pod


@pytest.mark.parametrize(
    ("concurrency", "settings", "replacement", "count"),
    [
        ("Allow", {}, "TerminatingOrFailed", 1),
        ("Allow", {"lock": "feed"}, "Failed", 1),
        ("Replace", {"sidecar": "False"}, "Failed", 0),
    ],
)
def test_settings_shape_the_job(kube, cronjob, concurrency, settings, replacement, count):
    owner = kube.create(cronjob(schedule=YEARLY, guard=True, concurrency=concurrency, settings=settings))
    job = kube.create(job_of(owner), dry_run=True)
    assert (job["spec"]["podReplacementPolicy"], *gate(job)) == (replacement, "held", True, count)


def test_the_sidecar_fits_the_namespaces_limit_range(kube, cronjob, wait_for):
    limits = {"limits": [{"type": "Container", "min": {"memory": "100Mi"}}]}
    kube.create({"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "floor"}, "spec": limits})
    owner = kube.create(cronjob(schedule=YEARLY, guard=True))

    def sidecar():
        return sidecars(kube.create(job_of(owner), dry_run=True))[0]

    wait_for(lambda: sidecar()["resources"]["requests"]["memory"] in ("100Mi", str(100 * 2**20)))
    config = json.loads(next(one["value"] for one in sidecar()["env"] if one["name"] == "RUNRECEIPT_CONFIG"))
    assert re.fullmatch(r"[\d.]+:\d+", config["operator"])
    assert re.fullmatch(r"[0-9a-f]{64}", config["fingerprint"])


def test_a_bad_value_is_refused_and_a_stray_name_is_warned_of(kube, cronjob):
    with pytest.raises(ApiError, match=r"runreceipt.dev/work on the CronJob: 'Publsh' .* the nearest is Publish"):
        kube.create(cronjob(schedule=YEARLY, settings={"work": "Publsh"}))
    with pytest.raises(ApiError, match="no ClusterRunPolicy grants cluster/ungranted"):
        kube.create(cronjob(schedule=YEARLY, settings={"lock": "cluster/ungranted"}))

    body = cronjob(schedule=YEARLY, settings={"staleAfter": "1h", "window": " 90 Min"})
    body["metadata"]["labels"] = {GUARD: "true"}
    assert kube.kubectl("apply", "-f", "-", input=json.dumps(body)).stderr.splitlines() == [
        f"Warning: the label {GUARD} does nothing on the CronJob: move it to spec.jobTemplate.metadata.labels",
        "Warning: runreceipt.dev/staleAfter is not a setting; the nearest is runreceipt.dev/stale-after",
    ]
    kube.patch("cronjobs", "job", {"spec": {"suspend": True}})
    assert kube.warnings == []


def test_the_largest_cronjob_is_judged(kube, cronjob):
    kube.create(cronjob(schedule=YEARLY, settings={"work": "Queue"}, env={"BIG": "x" * 900_000}))
    with pytest.raises(ApiError, match="limit of 200 characters"):
        kube.patch("cronjobs", "job", {"metadata": {"annotations": {"runreceipt.dev/queue": "q" * 200_000}}})


def test_the_manuals_cronjob_is_accepted_without_a_word(kube):
    [text] = manual.blocks("docs/reference/settings.md", "yaml")
    kube.create(yaml.safe_load(text), dry_run=True)
    assert kube.warnings == []


def test_a_manual_job_is_warned_of_a_held_lock(kube, cronjob, wait_for):
    owner = kube.create(
        cronjob(schedule=YEARLY, guard=True, settings={"lock": "feed", "on-locked": "Skip"}, pod=NOWHERE)
    )
    kube.manual_job("job", "first")
    assert kube.warnings == []
    [warning] = wait_for(lambda: kube.create(job_of(owner), dry_run=True) and kube.warnings)
    assert f"will be skipped if lock feed stays held by {kube.namespace}/first" in warning


@pytest.mark.pods
def test_a_manual_job_is_warned_of_a_key_that_has_succeeded(kube, cronjob, wait_for):
    owner = kube.create(cronjob(schedule=YEARLY, guard=True, settings={"duplicate-key": "{date}", "sidecar": "false"}))

    def warned():
        # The first Job earns the key. So does another, should the date change while this test runs.
        if not any(receipt["status"]["phase"] in ("Waiting", "Running") for receipt in kube.receipts()):
            kube.manual_job("job")
            return kube.warnings
        return None

    [warning] = wait_for(warned, every=2)
    assert re.search(r"will be skipped: its duplicate key '\d{4}-\d\d-\d\d' has already succeeded", warning)
    kube.create(job_of(owner, annotations={"runreceipt.dev/override-key": "True"}), dry_run=True)
    assert kube.warnings == []


def may(client, verb, resource, namespace=None):
    plural, _, subresource = resource.partition("/")
    asked = {"group": "runreceipt.dev", "resource": plural, "subresource": subresource, "verb": verb}
    spec = {"resourceAttributes": asked | {"namespace": client.namespace if namespace is None else namespace}}
    review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview", "metadata": {}, "spec": spec}
    return client.create(review)["status"]["allowed"]


def test_an_action_names_the_user_who_made_it(kube):
    editor = kube.with_role("editor@example.com", "edit")
    spec = {"action": "Acknowledge", "receipt": "none", "reason": "seen"}
    for name, claim in (("silent", {}), ("forged", {"requestedBy": "someone-else"})):
        body = {"apiVersion": "runreceipt.dev/v1alpha1", "kind": "RunAction", "metadata": {"name": name}}
        assert editor.create(body | {"spec": spec | claim})["spec"]["requestedBy"] == "editor@example.com"
    for client in (editor, kube):
        with pytest.raises(ApiError) as refusal:
            client.patch("runactions", "forged", {"spec": {"requestedBy": "someone-else"}})
        assert refusal.value.status == (403 if client is editor else 422)


@pytest.mark.parametrize("role", ["view", "edit", "admin"])
def test_what_a_namespaces_roles_allow(kube, role):
    user = kube.with_role(f"{role}@example.com", role)
    kinds = ("runreceipts", "sideeffects", "runactions", "runactions/status", "runpolicies", "clusterrunpolicies")
    writes = {
        (verb, kind) for verb in ("create", "update", "patch", "delete") for kind in kinds if may(user, verb, kind)
    }
    acting = {("create", "runactions")}
    governing = {(verb, "runpolicies") for verb in ("create", "update", "patch", "delete")}
    assert writes == {"view": set(), "edit": acting, "admin": acting | governing}[role]
    assert all(may(user, "list", kind) for kind in ("runreceipts", "sideeffects", "runactions", "runpolicies"))
    assert not may(user, "list", "runreceipts", "kube-system")


def test_when_it_cannot_read_the_operator_admits_cronjobs_and_refuses_guarded_jobs(control_plane, cronjob, wait_for):
    plane = control_plane()
    plane.operator.start()
    kube = plane.kube.new_namespace()
    owner = kube.create(cronjob(schedule=YEARLY, guard=True))
    bad = cronjob("bad", schedule=YEARLY, settings={"work": "Publsh"})

    def refusal(body):
        try:
            kube.create(body, dry_run=True)
        except ApiError as error:
            return error.message
        return ""

    wait_for(lambda: "the nearest is Publish" in refusal(bad) and not refusal(job_of(owner)))
    kube.delete("clusterrolebindings", "runreceipt-operator")
    wait_for(lambda: "runreceipt cannot guard this Job yet" in refusal(job_of(owner)))
    wait_for(lambda: not refusal(bad))
    assert kube.warnings == ["runreceipt could not check this object; the operator's log says why"]

    plane.operator.kill()
    assert "failed calling webhook" in refusal(job_of(owner))
    assert not refusal(bad)
    lines = [json.loads(line) for line in plane.operator.log().splitlines()]
    errors = {line["message"].partition(":")[0] for line in lines if line["level"] == "ERROR"}
    assert {"admitting an object that could not be checked", "Webhook 'guard' failed permanently"} <= errors
    assert not any("Publsh" in line["message"] or "settings" in line for line in lines)
