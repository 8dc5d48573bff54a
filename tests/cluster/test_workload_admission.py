"""Guarding changes nothing in the admitted pod but our own container, volumes and variables.

Every Job and pod here is a server-side dry run. Nothing is stored, so no privileged manifest can run.
"""

import copy
import re

import pytest
import yaml

from devtools.cluster.kube import ApiError
from devtools.cluster.manifests import YEARLY, cronjob
from devtools.cluster.waiting import wait_for
from runreceipt.model import names
from runreceipt.rules.guard.inject import on_windows

LEVELS = ("restricted", "baseline", "privileged")


def guard_with(kube):
    """Returns a function that gives a pod template as the webhook leaves it."""
    owner = kube.create(cronjob("owner", schedule=YEARLY, guard=True))
    reference = {"apiVersion": "batch/v1", "kind": "CronJob", "name": "owner", "uid": owner["metadata"]["uid"]}
    metadata = {"name": "job", "labels": {names.GUARD: "true"}, "ownerReferences": [reference | {"controller": True}]}

    def guard(template):
        job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": {"template": template}}
        return {**template, "spec": kube.create(job, dry_run=True)["spec"]["template"]["spec"]}

    return guard


def admit(kube, template):
    metadata = {"name": "pod", "annotations": template.get("metadata", {}).get("annotations", {})}
    return kube.create(
        {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}, dry_run=True
    )


def containers(pod):
    return [*pod["spec"].get("initContainers", ()), *pod["spec"]["containers"]]


def token_owner(pod):
    """The user to whom the kubelet gives a projected token: the one that all containers share, or nobody."""
    of_pod = pod["spec"].get("securityContext", {}).get("runAsUser")
    users = {container.get("securityContext", {}).get("runAsUser", of_pod) for container in containers(pod)}
    return users.pop() if len(users) == 1 else None


def default_container(pod):
    annotations = pod["metadata"].get("annotations", {})
    return annotations.get("kubectl.kubernetes.io/default-container", pod["spec"]["containers"][0]["name"])


def their_part(pod):
    """The pod's spec without what we add, and without the token volume, whose name is random."""

    def drop_ours(parent, field):
        ours = re.compile(r"runreceipt|RUNRECEIPT_|kube-api-access-")
        parent[field] = [item for item in parent.get(field, ()) if not ours.match(item["name"])]

    pod = copy.deepcopy(pod)
    for field in ("initContainers", "volumes"):
        drop_ours(pod["spec"], field)
    for container in containers(pod):
        for field in ("env", "volumeMounts"):
            drop_ours(container, field)
    return pod["spec"]


def as_the_workload_sees_it(pod):
    return {
        "class": pod["status"]["qosClass"],
        "user": token_owner(pod),
        "default container": default_container(pod),
        "spec": their_part(pod),
    }


def corpus_templates(kube, directory):
    """The pod templates of the manifests that the API server accepts, without their references to other objects."""
    for path in sorted(directory.glob("*.yaml")):
        for document in yaml.safe_load_all(path.read_text()):
            if document and document.get("kind") == "CronJob":
                document |= {"apiVersion": "batch/v1", "metadata": {"name": "corpus"}}
                try:
                    accepted = kube.request("POST", kube.path("cronjobs"), document, dryRun="All")
                except ApiError as error:
                    assert "runreceipt" not in error.message
                    continue
                template = accepted["spec"]["jobTemplate"]["spec"]["template"]
                for field in ("serviceAccount", "serviceAccountName", "priorityClassName", "runtimeClassName"):
                    template["spec"].pop(field, None)
                yield path.name, template


def test_every_manifest_of_the_corpus_keeps_its_class_user_level_and_default_container(shared_dir, kube, new_namespace):
    probes = {level: new_namespace({"pod-security.kubernetes.io/enforce": level}) for level in LEVELS}

    def admitted(template):
        for level, probe in probes.items():
            try:
                return {"level": level, **as_the_workload_sees_it(admit(probe, template))}
            except ApiError as error:
                assert "violates PodSecurity" in error.message
        raise AssertionError("the privileged level refuses nothing")

    guard, seen = guard_with(kube), []
    for name, template in corpus_templates(kube, shared_dir / "corpus"):
        plain, guarded = admitted(template), guard(template)
        assert (names.SIDECAR in [c["name"] for c in containers(guarded)]) != on_windows(template["spec"]), name
        assert admitted(guarded) == plain, name
        seen.append(plain)
    assert len(seen) >= 30
    assert {plain["level"] for plain in seen} == set(LEVELS)
    assert {plain["class"] for plain in seen} == {"BestEffort", "Burstable", "Guaranteed"}


def both(cpu, memory):
    return {"cpu": cpu, "memory": memory}


def shaped(*resources, init=None, **pod):
    spec = {"restartPolicy": "Never", **pod}
    spec["containers"] = [{"name": f"c{n}", "image": "work", "resources": one} for n, one in enumerate(resources)]
    spec["initContainers"] = [{"name": "setup", "image": "work", "resources": init}] if init else []
    return {"spec": spec}


ONE = both("1", "1Gi")
HALF = both("500m", "512Mi")
SHAPES = {
    "no resources": shaped({}),
    "requests only": shaped({"requests": both("100m", "128Mi")}),
    "a memory limit only": shaped({"limits": {"memory": "512Mi"}}),
    "burstable": shaped({"requests": HALF, "limits": ONE}),
    "guaranteed": shaped({"limits": ONE}),
    "two halves": shaped({"limits": HALF}, {"limits": HALF}),
    "a large init container": shaped({"limits": HALF}, init={"limits": ONE}),
}
POD_LEVEL_SHAPES = {
    "pod-level limits": shaped({}, resources={"limits": ONE}),
    "pod-level and guaranteed": shaped({"limits": ONE}, resources={"requests": ONE, "limits": ONE}),
    "pod-level and burstable": shaped({"requests": HALF}, resources={"requests": HALF, "limits": ONE}),
}
DEFAULTS = {"type": "Container", "default": HALF}
NAMESPACES = {
    "nothing": [],
    "equal defaults": [DEFAULTS],
    "unequal defaults": [DEFAULTS | {"defaultRequest": both("100m", "128Mi")}],
    "a default for storage": [{"type": "Container", "default": {"ephemeral-storage": "1Gi"}}],
    "a container maximum": [{"type": "Container", "max": ONE}],
    "a pod maximum with room": [{"type": "Pod", "max": both("1100m", "1080Mi")}],
    "a pod maximum with no room": [DEFAULTS, {"type": "Pod", "max": ONE}],
    "a pod ratio": [{"type": "Pod", "maxLimitRequestRatio": both("2", "2")}],
    "a container minimum and ratio": [DEFAULTS | {"min": both("50m", "100Mi"), "maxLimitRequestRatio": both("2", "2")}],
}


@pytest.mark.parametrize("namespace", NAMESPACES)
@pytest.mark.parametrize(
    "shapes",
    [
        pytest.param(SHAPES, id="containers"),
        pytest.param(POD_LEVEL_SHAPES, id="pod-level", marks=pytest.mark.since_kubernetes("1.34")),
    ],
)
def test_a_pod_that_its_namespace_admits_is_admitted_guarded_in_the_same_class(kube, shapes, namespace):
    limits = NAMESPACES[namespace]
    kube.create({"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "limits"}, "spec": {"limits": limits}})
    guard, compared = guard_with(kube), 0
    for shape, template in shapes.items():
        # Where every container must request something, the sidecar cannot share a pod-level request that is all spent.
        if "minimum" in namespace and shape.startswith("pod-level and"):
            continue
        try:
            plain = as_the_workload_sees_it(admit(kube, template))
        except ApiError as error:
            assert re.search("usage per|limit to request ratio|aggregate container", error.message), error.message
            continue
        # With no room for a limit, the sidecar has none, and so the pod cannot be Guaranteed.
        full = shape in ("guaranteed", "two halves", "a large init container") and "no room" in namespace
        expected = plain | {"class": "Burstable"} if full else plain

        def same(template=template, expected=expected, shape=shape):
            try:
                assert as_the_workload_sees_it(admit(kube, guard(template))) == expected, shape
            except ApiError as error:
                raise AssertionError(f"{shape}: {error}") from None
            return True

        # The operator learns of the LimitRange from a watch.
        wait_for(same, 30)
        compared += 1
    assert compared
