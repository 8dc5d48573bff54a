import copy
import json
from dataclasses import replace
from decimal import Decimal

import pytest

from runreceipt.formats import quantities
from runreceipt.model import names
from runreceipt.rules.guard.inject import API_PORT, Sidecar, guard

SIDECAR = Sidecar(image="rr:1", pull_policy="Never", operator="10.0.0.9:8443", ca="PEM", server_name="ca-1")


def job(container=None, **pod):
    containers = [{"name": "work", "image": "work:1", **(container or {})}]
    return {"metadata": {"name": "j"}, "spec": {"template": {"spec": {"containers": containers, **pod}}}}


def guarded(container=None, sidecar=SIDECAR, limit_ranges=(), **pod):
    """The guarded pod. Every case also shows that the input is left alone, and that a second pass changes nothing."""
    given = job(container, **pod)
    before = copy.deepcopy(given)
    result = guard(given, sidecar, locked=False, limit_ranges=limit_ranges)
    assert given == before
    assert guard(result, sidecar, locked=False, limit_ranges=limit_ranges) == result
    return result["spec"]["template"]["spec"]


def env(container):
    return {entry["name"]: entry["value"] for entry in container["env"]}


def config(pod):
    return json.loads(env(pod["initContainers"][0])["RUNRECEIPT_CONFIG"])


@pytest.mark.parametrize("locked", [True, False])
def test_the_gate_alone_leaves_the_pod_as_it_was(locked):
    result = guard(job(), None, locked=locked)
    assert result["metadata"]["labels"] == {names.GATE: names.HELD}
    assert result["spec"] == {
        **job()["spec"],
        "suspend": True,
        **({"podReplacementPolicy": "Failed"} if locked else {}),
    }


def test_the_sidecar_is_first_and_alone_has_the_token():
    pod = guarded({"env": [{"name": "R", "value": "$(RUNRECEIPT_BIN)"}]}, initContainers=[{"name": "setup"}])
    sidecar, setup = pod["initContainers"]
    assert (sidecar["name"], sidecar["restartPolicy"]) == (names.SIDECAR, "Always")
    (token,) = [volume["name"] for volume in pod["volumes"] if names.AUDIENCE + '"' in json.dumps(volume)]
    mounting = [c["name"] for c in (sidecar, setup, *pod["containers"]) if token in json.dumps(c["volumeMounts"])]
    assert mounting == [names.SIDECAR]
    assert env(setup)["RUNRECEIPT_BIN"] == "/runreceipt/bin/receipt"
    assert pod["containers"][0]["env"][-1]["name"] == "R"


def test_names_paths_and_ports_that_are_taken_are_avoided():
    theirs = {
        "name": names.SIDECAR,
        "volumeMounts": [{"name": "runreceipt-shared", "mountPath": "//runreceipt/data/"}],
        "volumeDevices": [{"name": "disk", "devicePath": "/runreceipt-2"}],
        "ports": [{"containerPort": API_PORT}],
    }
    pod = guarded(theirs, volumes=[{"name": "runreceipt-shared", "emptyDir": {}}])
    work = pod["containers"][0]
    assert pod["initContainers"][0]["name"] == names.SPARE_SIDECAR
    assert work["volumeMounts"][1] == {"name": "runreceipt-shared-2", "mountPath": "/runreceipt-3"}
    assert env(work)["RUNRECEIPT_HANDOFF"] == "/runreceipt-3/handoff.json"
    assert env(work)["RUNRECEIPT_URL"] == f"http://127.0.0.1:{config(pod)['apiPort']}" != f"http://127.0.0.1:{API_PORT}"


def test_a_second_pass_keeps_other_webhooks_work_and_connects_their_containers():
    first = guard(job(), SIDECAR, locked=True)
    template = first["spec"]["template"]
    template["metadata"] = {"annotations": {names.HANDOFF: "{}"}}
    template["spec"]["initContainers"][0]["image"] = "mirror/rr:1"
    template["spec"]["initContainers"].insert(0, {"name": "secrets"})
    template = guard(first, replace(SIDECAR, ca="NEW"), locked=True)["spec"]["template"]
    sidecar, secrets = template["spec"]["initContainers"]
    assert (sidecar["image"], config(template["spec"])["ca"]) == ("mirror/rr:1", "NEW")
    assert "RUNRECEIPT_BIN" in env(secrets)
    assert (len(template["spec"]["volumes"]), template["metadata"]["annotations"]) == (3, {})


def test_no_port_on_the_hosts_network():
    pod = guarded(hostNetwork=True)
    assert "ports" not in pod["initContainers"][0]
    assert not {"apiPort", "metricsPort"} & config(pod).keys()
    assert "RUNRECEIPT_URL" not in env(pod["containers"][0])


def affinity(operator, *values, key="kubernetes.io/os"):
    terms = [{"matchExpressions": [{"key": key, "operator": operator, "values": list(values)}]}]
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
    return {"affinity": {"nodeAffinity": required}}


@pytest.mark.parametrize(
    ("pod", "injected"),
    [
        ({"os": {"name": "windows"}}, False),
        ({"nodeSelector": {"beta.kubernetes.io/os": "windows"}}, False),
        ({"nodeSelector": {"node.kubernetes.io/windows-build": "10.0.20348"}}, False),
        (affinity("In", "linux", "windows"), False),
        (affinity("NotIn", "linux"), False),
        (affinity("NotIn", "windows"), True),
        (affinity("In", "windows", key="theme"), True),
        ({"os": {"name": "linux"}, **affinity("In", "linux", "windows")}, True),
        ({"affinity": None, "nodeSelector": None, "volumes": None, "initContainers": None}, True),
    ],
)
def test_windows_pods_get_no_sidecar(pod, injected):
    assert ("initContainers" in guarded(**pod)) == injected


@pytest.mark.parametrize(("pod_user", "ours"), [(0, 65532), (1000, None), (None, None)])
def test_a_user_is_named_only_in_a_root_pod(pod_user, ours):
    security = guarded(securityContext={"runAsUser": pod_user})["initContainers"][0]["securityContext"]
    assert (security["runAsNonRoot"], security.get("runAsUser")) == (True, ours)


def both(cpu, memory):
    return {"cpu": cpu, "memory": memory}


@pytest.mark.parametrize(
    ("given", "requests", "limits"),
    [
        ({}, both("10m", "32Mi"), both("500m", "64Mi")),
        ({"container": {"resources": {"limits": both(1, "1Gi")}}}, both("200m", "64Mi"), both("200m", "64Mi")),
        ({"resources": {"limits": {"cpu": "100m"}}}, {"memory": "32Mi"}, {"memory": "64Mi"}),
        ({"sidecar": replace(SIDECAR, resources={"requests": {"cpu": "1m"}})}, {"cpu": "1m"}, None),
        (
            {"limit_ranges": [{"type": "Container", "min": {"memory": "100M"}, "max": {"cpu": "0.2"}}]},
            both("10m", "100000000"),
            both("200m", "100000000"),
        ),
        (
            {
                "limit_ranges": [
                    {"type": "Container", "maxLimitRequestRatio": both(3, 2)},
                    {"type": "Pod", "min": both(9, 9)},
                ]
            },
            both("167m", "32Mi"),
            both("500m", "64Mi"),
        ),
    ],
)
def test_resources_fit_the_pod_and_its_namespace(given, requests, limits):
    resources = guarded(**given)["initContainers"][0]["resources"]
    assert (resources["requests"], resources.get("limits")) == (requests, limits)


def test_the_termination_message_gets_its_share():
    assert config(guarded())["messageBytes"] == 3072
    assert config(guarded(initContainers=[{"name": f"c{n}"} for n in range(8)]))["messageBytes"] == 1024


@pytest.mark.parametrize(
    ("text", "value"), [("250m", "0.25"), ("1.5Ki", 1536), ("2E", 2 * 10**18), ("2e3", 2000), (".5", "0.5"), (3, 3)]
)
def test_quantities(text, value):
    assert quantities.parse(text) == Decimal(value)
