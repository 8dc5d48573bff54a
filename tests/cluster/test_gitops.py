"""docs/how-to/gitops.md and examples/gitops/."""

from datetime import timedelta

import pytest
import yaml
from lupa import lua51

from devtools.cluster import chart
from devtools.cluster.manifests import YEARLY, cronjob
from devtools.cluster.places import ROOT
from tests.support import manual

EXAMPLES = ROOT / "examples" / "gitops"
KEY = "resource.customizations.health.batch_CronJob"
SCRIPT = yaml.safe_load((EXAMPLES / "argocd-cm.yaml").read_text())["data"][KEY]
EARLIER, LATER = "2026-12-24T17:00:05Z", "2026-12-24T18:00:00Z"
NO_SUCCESS = {"lastScheduleTime": LATER, "lastSuccessfulTime": EARLIER}


def health(obj, script=SCRIPT):
    """Argo CD runs Lua 5.1 without most of its libraries. Here the script gets `obj` and nothing else."""
    lua = lua51.LuaRuntime()
    run = lua.eval("function(script, obj) return setfenv(assert(loadstring(script)), {obj = obj})() end")
    return dict(run(script, lua.table_from(obj, recursive=True)))


def in_news(status, label=None, **spec):
    obj = cronjob("feed", spec=spec) | ({"status": status} if status else {})
    obj["metadata"]["namespace"] = "news"
    if label is None:
        del obj["spec"]["jobTemplate"]["metadata"]
    else:
        obj["spec"]["jobTemplate"]["metadata"]["labels"] = {"runreceipt.dev/guard": label}
    return obj


@pytest.mark.parametrize(
    ("obj", "alone", "in_a_guarded_namespace"),
    [
        (in_news(None), "Healthy", "Healthy"),
        (in_news({"lastScheduleTime": LATER, "lastSuccessfulTime": LATER}), "Healthy", "Healthy"),
        (in_news(NO_SUCCESS | {"active": [{"name": "feed-1"}]}), "Healthy", "Healthy"),
        (in_news(NO_SUCCESS, suspend=True), "Healthy", "Healthy"),
        (in_news(NO_SUCCESS), "Degraded", "Healthy"),
        (in_news({"lastScheduleTime": LATER}), "Degraded", "Healthy"),
        (in_news(NO_SUCCESS, "true"), "Healthy", "Healthy"),
        (in_news(NO_SUCCESS, "True"), "Healthy", "Healthy"),
        (in_news(NO_SUCCESS, "false"), "Degraded", "Degraded"),
        (in_news(NO_SUCCESS, "maybe"), "Degraded", "Healthy"),
    ],
)
def test_the_health_check(obj, alone, in_a_guarded_namespace):
    listed = SCRIPT.replace("guardedNamespaces = {}", 'guardedNamespaces = {["news"] = true}')
    assert (health(obj)["status"], health(obj, listed)["status"]) == (alone, in_a_guarded_namespace)


@pytest.mark.pods
def test_a_real_skip_is_healthy_and_a_real_unguarded_failure_is_not(kube, wait_for):
    def settled(name):
        found = kube.get("cronjobs", name)
        ended = kube.receipts(name)[0]["status"]["finishedAt"] and found["status"]["lastScheduleTime"]
        return ended and not found["status"].get("active") and found

    kube.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "argocd-cm"}, "data": {"url": "kept"}})
    patch, webhook, held = manual.kubectl_arguments("docs/how-to/gitops.md")
    kube.kubectl(*({"argocd": kube.namespace, patch[-1]: ROOT / patch[-1]}.get(word, word) for word in patch))
    assert kube.get("configmaps", "argocd-cm")["data"] == {"url": "kept", KEY: SCRIPT}

    guarded = {"schedule": YEARLY, "guard": True, "pod": {"nodeSelector": {"example.com/no-such-node": "true"}}}
    kube.create(cronjob("index", settings={"lock": "feed"}, **guarded))
    kube.create(cronjob("tidy", settings={"lock": "feed", "on-locked": "Skip", "work": "Maintenance"}, **guarded))
    kube.create(cronjob("broken", "exit 1", schedule=YEARLY))
    holder = kube.manual_job("index")["metadata"]["name"]
    wait_for(lambda: kube.pods_of(holder))
    for name in ("tidy", "broken"):
        kube.start_latest_slot(name, timedelta(days=367))
    wait_for(lambda: kube.receipts("tidy")[0]["status"]["rule"] == "harmless-contention")
    explain = f"kubectl receipts explain tidy -n {kube.namespace}"
    skipped = {"status": "Healthy", "message": f"The last slot was skipped, or failed. See: {explain}"}
    assert health(wait_for(lambda: settled("tidy"))) == skipped
    assert health(wait_for(lambda: settled("broken")))["status"] == "Degraded"

    # While the guard is on, the checks before a removal say to wait.
    waiter = kube.manual_job("index")["metadata"]["name"]
    assert "runreceipt-guard" in kube.kubectl(*webhook).stdout
    assert waiter in kube.kubectl(*held).stdout


def test_the_application_renders_keeps_its_crds_and_loses_only_the_guard_when_that_is_turned_off():
    spec = yaml.safe_load((EXAMPLES / "application.yaml").read_text())["spec"]
    assert ROOT / spec["source"]["path"] == chart.CHART
    helm = spec["source"]["helm"]

    def render(values):
        documents = chart.render(values, name=helm["releaseName"], namespace=spec["destination"]["namespace"])
        return {(document["kind"], document["metadata"]["name"]): document for document in documents}

    on, off = render(helm["valuesObject"]), render(helm["valuesObject"] | {"guard": {"enabled": False}})
    assert on.keys() - off.keys() == {("MutatingWebhookConfiguration", "runreceipt-guard")}
    assert "--no-guard" in off["Deployment", "runreceipt"]["spec"]["template"]["spec"]["containers"][0]["args"]
    (keeping,) = manual.yaml_blocks("docs/how-to/gitops.md")
    crds = [document for (kind, _), document in on.items() if kind == "CustomResourceDefinition"]
    assert [crd["metadata"]["annotations"] for crd in crds] == [keeping] * len(list((ROOT / "crds").glob("*.yaml")))
    assert "caBundle" not in str([document for (kind, _), document in on.items() if "Webhook" in kind])
