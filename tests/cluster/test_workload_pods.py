"""The sidecar beside real pods of every shape."""

import json

import pytest

from devtools.cluster.manifests import BUSYBOX
from devtools.cluster.operators import Metrics, fetch
from runreceipt.model import names
from runreceipt.rules.guard.inject import METRICS_PORT_NAME
from tests.support.runs import RESTRICTED, Cable, Run, guarded, pick, states

pytestmark = pytest.mark.pods

QUEUE = {"queue": "feed"}


def test_a_running_pod_shows_its_stage_serves_metrics_and_hides_its_api(kube, world, wait_for):
    script = (
        "set -e; receipt once k -- true; receipt stage halfway; gate halfway; ! find /runreceipt -name token | grep ."
    )
    run = Run(kube, guarded("live", script, world, settings=QUEUE))
    world.await_arrival("halfway")
    wait_for(lambda: run.status["stages"][-1]["name"] == "halfway" and run.status["phase"] == "Running")

    address = wait_for(lambda: run.pod["status"]["podIP"])
    sidecar = run.pod["spec"]["initContainers"][0]
    (port,) = sidecar["ports"]
    assert port["name"] == METRICS_PORT_NAME
    metrics = Metrics([fetch(f"http://{address}:{port['containerPort']}/metrics")])
    assert metrics.max("runreceipt_sidecar_stage", stage="halfway") == 1
    assert metrics.sum("runreceipt_sidecar_effects_total", state="Committed") == 1
    with pytest.raises(ConnectionError, match="refused"):
        fetch(f"http://{address}:{json.loads(sidecar['env'][0]['value'])['apiPort']}/v1/handoff")

    def renewed():
        return kube.get("leases", "runreceipt-job-live")["spec"]["renewTime"]

    before = renewed()
    wait_for(lambda: renewed() > before)
    world.open("halfway")
    run.succeeds()
    assert run.sidecar["state"]["terminated"]["exitCode"] == 0
    assert "message" not in run.sidecar["state"]["terminated"]


def test_on_the_hosts_network_it_opens_no_port(kube):
    script = """
        set -e
        receipt once k -- echo sent
        echo "url=$RUNRECEIPT_URL"
        netstat -ltne | grep -c ':2874[12] ' || :
    """
    run = Run(kube, guarded("host", script, settings=QUEUE, pod={"hostNetwork": True}))
    run.succeeds()
    assert run.output() == "sent\nurl=\n0\n"


@pytest.mark.parametrize(
    "security", [{"runAsUser": 0}, {"runAsUser": 1000}, {"runAsUser": 1000, "runAsGroup": 2000, "fsGroup": 3000}]
)
def test_any_user_and_clashing_names(kube, security):
    setup = {"name": "setup", "image": BUSYBOX, "command": ["$(RUNRECEIPT_BIN)", "stage", "setup"]}
    work = {
        "name": names.SIDECAR,
        "securityContext": {"readOnlyRootFilesystem": True, "capabilities": {"drop": ["ALL"]}},
        "volumeMounts": [{"name": "runreceipt-shared", "mountPath": "/runreceipt", "readOnly": True}],
    }
    pod = {
        "securityContext": security,
        "automountServiceAccountToken": False,
        "initContainers": [setup],
        "volumes": [{"name": "runreceipt-shared", "emptyDir": {}}],
    }
    script = 'set -e; grep -q runId "$RUNRECEIPT_HANDOFF"; receipt once k -- true'
    status = Run(kube, guarded("odd", script, settings=QUEUE, pod=pod, container=work)).succeeds()
    assert ([stage["name"] for stage in status["stages"]], states(kube)) == (["setup"], {"k": "Committed"})
    assert status["attempts"][0]["container"] == names.SIDECAR


def test_scenario_18_the_sidecars_exit_code_matches_no_failure_policy(kube):
    rule = {"action": "FailJob", "onExitCodes": {"operator": "NotIn", "values": [1]}}
    job = {"backoffLimit": 1, "podFailurePolicy": {"rules": [rule]}}
    status = Run(kube, guarded("retried", "exit 1", job=job)).end()
    assert pick(status, "phase", "reason") == ("Failed", "BackoffLimitExceeded")
    assert [attempt["exitCode"] for attempt in status["attempts"]] == [1, 1]


def test_scenario_19_a_strict_namespace_with_no_way_to_the_operator(new_namespace, wait_for):
    kube = new_namespace({"pod-security.kubernetes.io/enforce": "restricted"})
    limits = {
        "type": "Container",
        "min": {"cpu": "50m", "memory": "100Mi"},
        "max": {"cpu": "300m", "memory": "200Mi"},
        "maxLimitRequestRatio": {"cpu": "3"},
    }
    hard = {f"{side}.{name}": most for side in ("requests", "limits") for name, most in (("cpu", 1), ("memory", "1Gi"))}
    for kind, spec in (("LimitRange", {"limits": [limits]}), ("ResourceQuota", {"hard": hard})):
        kube.create({"apiVersion": "v1", "kind": kind, "metadata": {"name": "strict"}, "spec": spec})
    wait_for(lambda: kube.get("resourcequotas", "strict")["status"]["used"])

    cable = Cable(21000)
    shape = {"pod": {"securityContext": {"sysctls": cable.sysctls}}, "container": {"securityContext": RESTRICTED}}
    with cable.cut():
        run = Run(kube, guarded("alone", 'cat "$RUNRECEIPT_HANDOFF"', **shape))
        status = run.succeeds()
    handoff = json.loads(run.output())
    assert pick(handoff, "runId", "fresh", "mustReread") == (run.receipt["spec"]["runId"], False, False)
    assert handoff["fencingToken"] == status["hold"]["fencingToken"]
    assert "heardAt" not in status["sidecar"]
    assert "never heard" in status["summary"]
    assert status["mutation"] == "Unknown"


def test_pod_level_resources(kube):
    resources = {"requests": {"cpu": "10m", "memory": "100Mi"}, "limits": {"cpu": "400m", "memory": "100Mi"}}
    work = {"resources": {"requests": resources["requests"]}}
    run = Run(kube, guarded("budget", "receipt stage fits", pod={"resources": resources}, container=work))
    assert run.succeeds()["stages"][0]["name"] == "fits"
    assert run.pod["spec"]["resources"] == resources


def test_a_killed_sidecar_loses_nothing(kube):
    script = """
        set -e
        receipt stage before
        receipt once k -- sh -c 'kill -9 "$(pidof runreceipt-sidecar)"; echo sent'
        receipt stage after
    """
    run = Run(kube, guarded("killed", script, settings=QUEUE, pod={"shareProcessNamespace": True}))
    status = run.succeeds()
    assert (run.sidecar["restartCount"], run.output()) == (1, "sent\n")
    assert ([stage["name"] for stage in status["stages"]], states(kube)) == (["before", "after"], {"k": "Committed"})
