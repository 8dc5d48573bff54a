"""Objects that a tenant or a newer version has stored, and quotas that refuse the operator's own."""

import contextlib
import json
import socket
import ssl
import sys

import pytest

from devtools.cluster.manifests import YEARLY, cronjob, policy
from devtools.cluster.stand_in import StandInKubelet
from devtools.cluster.waiting import wait_for
from runreceipt.admission.server import LARGE_WAITING
from runreceipt.model import crds, names
from runreceipt.model.lease import RECORD
from tests.support.runs import Run

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("odd-objects")]

LATER = {"later": {"list": [1, "two"]}}


def newer(schema):
    """The schema of a later version: every object has the field `later`, and every enum the value `Later`."""
    if "enum" in schema:
        schema["enum"].append("Later")
    for part in (*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])):
        newer(part)
    if "properties" in schema:
        anything = {"x-kubernetes-preserve-unknown-fields": True}
        schema["properties"]["later"] = {"type": "object", **anything}


@pytest.fixture(scope="module")
def plane(module_control_plane):
    plane = module_control_plane()
    for definition in crds.definitions():
        newer(definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"])
        plane.kube.apply(definition)
    plane.operator.start()
    return plane


@pytest.fixture
def kube(plane):
    yield plane.kube.new_namespace()
    plane.operator.process.require_running()


def guarded(name="job", **settings):
    return cronjob(name, schedule=YEARLY, guard=True, settings={"on-locked": "Wait", **settings})


def running(kube, manifest):
    run, kubelet = Run(kube, manifest), StandInKubelet(kube)
    pod = kubelet.start(kubelet.pod_of(run.job))
    run.shows(reason="Started")
    return run, lambda: kubelet.finish(pod)


def action(kube, **spec):
    body = {"apiVersion": names.API_VERSION, "kind": "RunAction", "metadata": {"generateName": "ask-"}}
    spec = {"action": "Acknowledge", "receipt": "none", "reason": "a test", **spec}
    return kube.create(body | {"spec": spec})["metadata"]["name"]


def blocked(kube):
    events = wait_for(lambda: kube.list("events", fields="reason=OperatorBlocked"))
    assert {(event["type"], event["involvedObject"]["kind"]) for event in events} == {("Warning", "CronJob")}
    return events[0]["message"]


def parts_of(receipt):
    status = receipt["status"]
    nested = (status["hold"], status["lock"]["owner"], status["attempts"][0], status["settings"][0])
    return receipt, receipt["spec"], status, *nested


def test_unknown_fields_survive_a_run(plane, kube):
    run, finish = running(kube, guarded(**{"duplicate-key": "{date}", "queue": "q"}))
    [key], [lease] = kube.list("sideeffects"), kube.list("leases")

    receipt = run.receipt
    for part in (*parts_of(receipt), key["spec"], key["status"]):
        part |= LATER
    plane.operator.kill()
    try:
        for stored in (receipt, key):  # a spec cannot be changed in place
            kube.delete(stored["kind"], stored["metadata"]["name"])
            kube.create(stored | {"metadata": {field: stored["metadata"][field] for field in ("name", "labels")}})
        record = json.dumps(json.loads(lease["metadata"]["annotations"][RECORD]) | LATER)
        kube.patch("leases", lease["metadata"]["name"], {"metadata": {"annotations": {RECORD: record}}})
    finally:
        plane.operator.start()
    finish()

    status = run.shows(phase="Succeeded")
    assert status["attempts"][0]["exitCode"] == 0
    wait_for(lambda: kube.list("sideeffects")[0]["status"]["state"] == "Committed")
    wait_for(lambda: not kube.list("leases")[0]["spec"].get("holderIdentity"))
    [key], [lease] = kube.list("sideeffects"), kube.list("leases")
    parts = [*parts_of(run.receipt), key["spec"], key["status"], json.loads(lease["metadata"]["annotations"][RECORD])]
    assert [part.get("later") for part in parts] == [LATER["later"]] * len(parts)


def test_unknown_fields_survive_in_policies_and_actions(kube):
    kube.create(policy("RunPolicy", "own", mode="Later", defaults={"queue": "from-policy"}, **LATER))
    wait_for(lambda: kube.get("runpolicies", "own")["status"])
    kube.patch("runpolicies", "own", {"status": LATER}, subresource="status")
    run = Run(kube, guarded())
    wait_for(lambda: kube.get("runpolicies", "own")["status"]["matched"] == 1)
    stored = kube.get("runpolicies", "own")
    assert (stored["spec"]["mode"], stored["spec"]["later"], stored["status"]["later"]) == (
        "Later",
        *[LATER["later"]] * 2,
    )
    assert wait_for(lambda: run.receipt)["spec"]["queue"] == "from-policy"

    unknown, known = action(kube, action="Later"), action(kube, **LATER)
    wait_for(lambda: kube.get("runactions", known)["status"])
    assert kube.get("runactions", known)["spec"]["later"] == LATER["later"]
    assert "status" not in kube.get("runactions", unknown)


def test_a_receipt_in_an_unknown_phase_keeps_its_lock_and_is_left_as_it_is(kube):
    holder, finish = running(kube, guarded())
    name = holder.receipt["metadata"]["name"]
    stored = kube.patch("runreceipts", name, {"status": {"phase": "Later"}})
    assert "status.phase is 'Later'" in blocked(kube)
    finish()
    wait_for(lambda: kube.get("jobs", holder.job)["status"]["succeeded"])

    waiter = Run(kube, "job")
    waiter.shows(phase="Waiting", reason="LockHeld", lock__owner__runId=name)
    assert [r for r in kube.receipts() if r["status"]["jobName"] == holder.job] == [stored]
    assert name in kube.kubectl("receipts", "timeline", "job", "-o", "json").stdout

    kube.delete("runreceipts", name)  # the way out
    holder.shows(phase="Succeeded")
    waiter.shows(phase="Running")


def test_an_unknown_value_that_decides_nothing_stops_nothing(kube):
    run, finish = running(kube, guarded())
    kube.patch("runreceipts", run.receipt["metadata"]["name"], {"status": {"tookOverFrom": {"state": "Later"}}})
    finish()
    run.shows(phase="Succeeded", tookOverFrom__state="Later")
    assert len(kube.receipts()) == 1


def test_a_key_in_an_unknown_state_is_not_free(kube):
    first, finish = running(kube, guarded(**{"duplicate-key": "{date}", "queue": "q"}))
    finish()
    wait_for(lambda: kube.list("sideeffects")[0]["status"]["state"] == "Committed")
    first.shows(phase="Succeeded")
    stored = kube.patch("sideeffects", kube.list("sideeffects")[0]["metadata"]["name"], {"status": {"state": "Later"}})
    second = Run(kube, "job")
    second.shows(reason="KeyHeld")
    assert (kube.pods_of(second.job), kube.list("sideeffects")) == ([], [stored])


@pytest.mark.parametrize(
    "resource", ["runreceipts.runreceipt.dev", "leases.coordination.k8s.io", "sideeffects.runreceipt.dev"]
)
def test_a_full_quota_is_shown_on_the_cronjob(kube, resource):
    full = {f"count/{resource}": "0"}
    kube.create({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "full"}, "spec": {"hard": full}})
    kube.patch("resourcequotas", "full", {"status": {"hard": full, "used": full}}, subresource="status")
    run = Run(kube, guarded(**{"duplicate-key": "{date}", "queue": "q"}))
    assert "quota" in blocked(kube) and resource in blocked(kube)
    assert kube.get("jobs", run.job)["spec"]["suspend"]
    kube.delete("resourcequotas", "full")
    run.shows(phase="Running")


def nested(depth):
    fields = {}
    for _ in range(depth):
        fields = {"f:a": fields}
    return [{"manager": "odd", "operation": "Update", "fieldsType": "FieldsV1", "fieldsV1": fields}]


ODD = {
    "escapes": lambda job: job["spec"]["template"]["spec"]["containers"][0].update(
        env=[{"name": "TEXT", "value": "&" * 1_300_000}]
    ),
    "labels": lambda job: job["metadata"]["labels"].update({f"{names.PREFIX}label-{n}": "" for n in range(10_000)}),
    "nesting": lambda job: job["metadata"].update(managedFields=[nested(3000)[0] | {"apiVersion": "batch/v1"}]),
}


@pytest.fixture
def deep_json():
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(20_000)
    yield
    sys.setrecursionlimit(limit)


@pytest.mark.parametrize("make_odd", ODD.values(), ids=ODD)
def test_any_job_that_the_api_server_stores_is_guarded_like_another(kube, make_odd, deep_json):
    kube.create(guarded())
    job = kube.job_of("job", "odd")
    make_odd(job)
    stored = kube.create(job)
    assert len(json.dumps(stored)) > 20_000
    wait_for(lambda: not kube.get("jobs", "odd")["spec"]["suspend"])
    Run(kube, "job").shows(phase="Waiting", reason="LockHeld")
    kube.request("DELETE", kube.path("jobs"), propagationPolicy="Background")


def test_a_deeply_nested_action_stops_no_other(kube, deep_json):
    odd = action(kube)
    wait_for(lambda: kube.get("runactions", odd)["status"])
    fields = [nested(3000)[0] | {"apiVersion": names.API_VERSION}]
    stored = kube.patch("runactions", odd, {"metadata": {"managedFields": fields}})
    assert len(json.dumps(stored)) > 20_000
    later = action(kube)
    wait_for(lambda: kube.get("runactions", later)["status"], 60)
    kube.delete("runactions", odd)


def test_large_reviews_wait_in_a_short_line_and_hold_up_no_small_one(plane, kube):
    kube.create(guarded())
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    with contextlib.ExitStack() as stack:
        address = ("127.0.0.1", plane.operator.port)
        callers = [
            stack.enter_context(tls.wrap_socket(socket.create_connection(address, 60)))
            for _ in range(LARGE_WAITING + 2)
        ]
        for caller in callers:  # none of them sends its body
            caller.sendall(b"POST /guard HTTP/1.1\r\nHost: operator\r\nContent-Length: 5000000\r\n\r\n")
            caller.setblocking(False)

        def answers():
            for caller in callers:
                with contextlib.suppress(ssl.SSLWantReadError):
                    heard.append(caller.recv(4096)[:12])
            return heard

        heard = []
        wait_for(lambda: b"HTTP/1.1 429" in answers())
        Run(kube, "job").shows(phase="Running")
        wait_for(lambda: b"HTTP/1.1 408" in answers())
