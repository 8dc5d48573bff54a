"""The harness's own promises, on which the other tests rest."""

import ipaddress
import json
from urllib.parse import urlsplit

import pytest
import yaml

from devtools.cluster.kube import ApiError
from devtools.cluster.manifests import PYTHON, YEARLY
from devtools.cluster.stand_in import StandInKubelet


def test_manual_job_is_what_kubectl_would_create(kube, cronjob):
    manifest = cronjob(schedule=YEARLY, job={"suspend": True})
    manifest["spec"]["jobTemplate"]["metadata"] = {"labels": {"a": "b"}, "annotations": {"c": "d"}}
    kube.create(manifest)
    ours = kube.manual_job("job")
    theirs = json.loads(kube.kubectl("create", "job", "theirs", "--from=cronjob/job", "--output=json").stdout)
    for field in ("labels", "annotations", "ownerReferences"):
        assert ours["metadata"][field] == theirs["metadata"][field]


def test_the_kubeconfig_names_no_other_machine(environment):
    """Outside `./dev run`, any address but a loopback one would be looked for on the user's own network."""
    (cluster,) = yaml.safe_load(environment.plane.kubeconfig.read_text())["clusters"]
    assert ipaddress.ip_address(urlsplit(cluster["cluster"]["server"]).hostname).is_loopback


def test_impersonation_drops_the_administrators_rights(kube):
    with pytest.raises(ApiError, match=r'403.*"nobody"'):
        kube.as_user("nobody").list("pods")


@pytest.mark.pods
def test_the_image_runs_under_any_uid_with_its_bytecode(kube, cronjob, wait_for):
    script = """
import os, sys, http.server, ssl, runreceipt_client, runreceipt_sidecar
cached = [getattr(module, "__cached__", None) for module in sys.modules.values()]
print(os.getuid(), [path for path in cached if path and not os.path.exists(path)])
"""
    user = {"securityContext": {"runAsUser": 12345, "readOnlyRootFilesystem": True}}
    kube.create(cronjob(schedule=YEARLY, image=PYTHON, command=["python3", "-c", script], container=user))
    job = kube.manual_job("job")["metadata"]["name"]
    wait_for(lambda: kube.pods_of(job)[0]["status"]["phase"] in ("Succeeded", "Failed"))
    assert kube.logs(kube.pods_of(job)[0]["metadata"]["name"]) == "12345 []\n"


def test_a_private_control_plane_runs_a_slot_across_a_restart(control_plane, cronjob, wait_for):
    plane = control_plane(audit=True, controller_env={"TZ": "Asia/Kathmandu"})
    kube = plane.kube.new_namespace()
    kubelet = StandInKubelet(kube)
    kube.create(cronjob(schedule="0 * * * *"))
    kube.start_latest_slot("job")
    job = wait_for(lambda: kube.list("jobs")[0])["metadata"]["name"]
    assert int(job.removeprefix("job-")) % 60 == 15  # the hour in Kathmandu
    pod = kubelet.start(kubelet.pod_of(job))

    plane.api_server.kill()
    with pytest.raises(ConnectionError):
        kube.list("jobs")
    plane.api_server.start()
    plane.wait_ready()

    kubelet.finish(pod)
    wait_for(lambda: kube.get("jobs", job)["status"]["completionTime"])
    assert any(event["verb"] == "create" and event["requestURI"].endswith("/jobs") for event in plane.audit_events())
