"""Other people's CronJobs. Some are privileged, so they go to a control plane with no node, where no pod can run."""

import yaml

from devtools.cluster.kube import ApiError
from runreceipt.model import names
from runreceipt.rules.guard.inject import on_windows
from tests.support.runs import pod_spec

ENFORCE = "pod-security.kubernetes.io/enforce"
LEVELS = ("restricted", "baseline", "privileged")


def corpus(directory):
    for path in sorted(directory.glob("*.yaml")):
        documents = [d for d in yaml.safe_load_all(path.read_text()) if d and d.get("kind") == "CronJob"]
        for number, cronjob in enumerate(documents):
            cronjob["metadata"].pop("namespace", None)
            # The older versions are no longer served, but had the same fields.
            cronjob["apiVersion"] = "batch/v1"
            yield f"c{path.stem}-{number}", cronjob


def prepare(kube, cronjob):
    """Create what admission looks up for this CronJob's pods."""
    pod = pod_spec(cronjob)
    if account := pod.get("serviceAccountName") or pod.get("serviceAccount"):
        kube.apply({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": account}})
    if (priority := pod.get("priorityClassName")) and not kube.find("priorityclasses", priority):
        kind = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass"}
        kube.create({**kind, "metadata": {"name": priority}, "value": 1})


def create(kube, cronjob):
    """As `kubectl apply --validate=false` would: the API server drops the fields that it does not know."""
    return kube.request("POST", kube.path("cronjobs"), cronjob)


def level_met(probes, cronjob):
    template = cronjob["spec"]["jobTemplate"]["spec"]["template"]
    metadata = {"name": "probe", "annotations": template.get("metadata", {}).get("annotations", {})}
    for level, kube in probes.items():
        prepare(kube, cronjob)
        try:
            kube.create(
                {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}, dry_run=True
            )
        except ApiError as error:
            assert "violates PodSecurity" in error.message
        else:
            return level
    raise AssertionError("the privileged level refuses nothing")


def is_gated(cronjob):
    template = cronjob["spec"]["jobTemplate"]
    return not template["spec"].get("suspend") and names.KUEUE_QUEUE not in template["metadata"].get("labels", {})


def test_every_cronjob_gets_receipts_and_guarded_a_pod_at_its_own_level(shared_dir, control_plane, wait_for):
    plane = control_plane(controller_flags=["--kube-api-qps=200", "--kube-api-burst=200"])
    plane.operator.start()
    assert plane.kube.list("nodes") == []
    probes = {level: plane.kube.new_namespace(level, {ENFORCE: level}) for level in LEVELS}

    accepted, levels = [], set()
    for name, manifest in corpus(shared_dir / "corpus"):
        observed = plane.kube.new_namespace(name)
        try:
            cronjob = create(observed, manifest)
        except ApiError as error:
            assert "runreceipt" not in error.message
            continue
        level = level_met(probes, cronjob)
        levels.add(level)
        guarded = plane.kube.new_namespace(name, {ENFORCE: level, names.GUARD: "true"})
        create(guarded, manifest)
        for kube in (observed, guarded):
            prepare(kube, cronjob)
            kube.manual_job(cronjob["metadata"]["name"], "by-hand")
        observed.start_latest_slot(cronjob["metadata"]["name"])
        accepted.append((cronjob, observed, guarded))
    assert len(accepted) >= 30
    assert levels == set(LEVELS)

    def accounted_for(kube):
        jobs = {job["metadata"]["uid"] for job in kube.list("jobs")}
        return jobs and jobs <= {receipt["status"].get("jobUID") for receipt in kube.receipts()}

    for cronjob, observed, guarded in accepted:
        for kube in (observed, guarded):
            wait_for(lambda kube=kube: accounted_for(kube), what=f"a receipt for each Job in {kube.namespace}")
        assert not any(names.GATE in job["metadata"].get("labels", {}) for job in observed.list("jobs"))
        assert (names.GATE in guarded.get("jobs", "by-hand")["metadata"]["labels"]) == is_gated(cronjob)
        if is_gated(cronjob):
            pod = wait_for(lambda kube=guarded: kube.list("pods")[0], what=f"a pod in {guarded.namespace}")["spec"]
            first = [container["name"] for container in pod.get("initContainers", ())][:1]
            assert (first == [names.SIDECAR]) != on_windows(pod), guarded.namespace
