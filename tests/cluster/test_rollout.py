"""`guard`, `unguard` and `audit` against the real operator."""

import json

from devtools.cluster.manifests import NOWHERE, YEARLY, policy

GUARD, CRONJOB = "runreceipt.dev/guard", "runreceipt.dev/cronjob"


def receipts(kube, *args, code=0):
    done = kube.kubectl("receipts", *args, check=False)
    assert done.returncode == code, done.stdout + done.stderr
    return done


def template(kube, name):
    metadata = kube.get("cronjobs", name)["spec"]["jobTemplate"]["metadata"]
    return metadata.get("labels", {}) | metadata.get("annotations", {})


def test_a_dry_run_counts_the_runs_that_would_have_waited_and_unguard_undoes_guard(kube, cronjob, wait_for):
    for name in ("load", "report"):
        kube.create(cronjob(name, schedule=YEARLY, settings={"lock": "db"}, pod=NOWHERE))
        kube.manual_job(name, f"{name}-1")
    wait_for(lambda: sum("letGoAt" in receipt["status"] for receipt in kube.receipts()) == 2)
    before = kube.get("cronjobs", "report")["spec"]

    out = receipts(kube, "guard", "load", "report", "--dry-run").stdout
    assert "1 of 1 recorded would have waited: 1 for load" in out
    assert template(kube, "report") == {}

    assert receipts(kube, "guard", "report").stderr == ""
    assert template(kube, "report") == {GUARD: "true", CRONJOB: "report"}
    receipts(kube, "unguard", "report", "--dry-run")
    assert GUARD in template(kube, "report")

    assert "nothing enforces the setting lock" in receipts(kube, "unguard", "report").stderr
    assert kube.get("cronjobs", "report")["spec"] == before
    kube.manual_job("report", "report-2")
    assert not kube.get("jobs", "report-2")["spec"]["suspend"]
    assert receipts(kube, "unguard", "report").stdout == "cronjob/report is not guarded\n"


def test_a_whole_namespace_and_a_cronjob_that_leaves_it(kube, cronjob):
    for name in ("plain", "leaver", "labelled"):
        kube.create(cronjob(name, schedule=YEARLY, guard=name == "labelled"))
    receipts(kube, "guard")
    assert template(kube, "plain") == {CRONJOB: "plain"}

    assert "opts out" in receipts(kube, "unguard", "leaver").stdout
    assert template(kube, "leaver") == {GUARD: "false"}

    assert "still guards labelled" in receipts(kube, "unguard").stderr
    assert GUARD not in kube.get("namespaces", kube.namespace)["metadata"]["labels"]
    assert template(kube, "plain") == {}
    assert template(kube, "labelled") == {GUARD: "true", CRONJOB: "labelled"}


def test_unguard_changes_nothing_if_a_policy_refuses_one(kube, cronjob, wait_for):
    for name in ("free", "required"):
        kube.create(cronjob(name, schedule=YEARLY, guard=True))
    kube.kubectl("label", "cronjob", "required", "tier=prod")
    kube.create(
        policy("RunPolicy", "p", mode="Deny", require={"guarded": True}, selector={"matchLabels": {"tier": "prod"}})
    )
    wait_for(lambda: kube.kubectl("receipts", "unguard", "required", "--dry-run", check=False).returncode == 1)
    wait_for(lambda: kube.get("runpolicies", "p")["status"])
    assert "must be guarded" in receipts(kube, "unguard", "free", "required", code=1).stderr
    assert template(kube, "free") == template(kube, "required") == {GUARD: "true"}


def test_audit_reads_advice_and_acceptances_from_the_cluster(kube, cronjob):
    accepted = {"audit-accept": "forbid-without-deadline: it is watched"}
    kube.create(cronjob("lossy", schedule=YEARLY, settings=accepted, pod={"restartPolicy": "OnFailure"}))
    report = json.loads(receipts(kube, "audit", "-o", "json").stdout)
    assert [item["check"] for item in report["advice"] + report["accepted"]] == ["logs-lost", "forbid-without-deadline"]
    receipts(kube, "audit", "--fail-on", "info", code=1)
