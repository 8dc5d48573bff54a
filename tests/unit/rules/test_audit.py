import io
import json
import random
import sys
from datetime import UTC, datetime

import msgspec
import pytest
import yaml

from devtools.cluster.manifests import cronjob
from runreceipt.cli.main import main
from runreceipt.model.builtin.batch import CronJob
from runreceipt.rules.audit import Inventory, findings

GUARD = "runreceipt.dev/guard"
HOUR = {"activeDeadlineSeconds": 3600}


def sound(name="job", **changes):
    return cronjob(name, **{"schedule": "0 12 * * *", "job": HOUR} | changes)


def with_metadata(body, *path, **metadata):
    node = body
    for step in path:
        node = node[step]
    node["metadata"] = node.get("metadata", {}) | metadata
    return body


def other(kind, name="it", version="runreceipt.dev/v1alpha1", metadata=None, **fields):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name, **(metadata or {})}, **fields}


@pytest.fixture
def audit(tmp_path, capsys, monkeypatch):
    """Audits documents, or raw bytes. There is no kubectl to be found, so nothing can reach a cluster."""
    monkeypatch.setenv("PATH", str(tmp_path))

    def run(*documents, flags=()):
        raw = documents and isinstance(documents[0], bytes)
        (tmp_path / "in.yaml").write_bytes(documents[0] if raw else yaml.safe_dump_all(documents).encode())
        code = main(["audit", "-f", str(tmp_path / "in.yaml"), "-o", "json", *flags])
        report = json.loads(capsys.readouterr().out)
        assert code == (2 if report["errors"] else 1 if report["items"] else 0)
        assert all(item["fix"] for item in report["items"])
        return report

    return run


def checks(report):
    assert not report["errors"]
    return [item["check"] for item in report["items"]]


PUBLISH = {"work": "Publish", "window": "15m"}
POD = ("spec", "jobTemplate", "spec", "template")
NEW_YORK = {"timeZone": "America/New_York"}


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (sound(), []),
        (sound(job={}), ["forbid-without-deadline"]),
        (sound(job={}, spec={"startingDeadlineSeconds": 60}), ["forbid-without-deadline"]),
        (sound(job={}, concurrency="Replace"), []),
        (sound(job={}, settings={"stale-after": "1h"}), ["forbid-without-deadline"]),
        (sound(job={}, settings={"stale-after": "1h", "takeover": "WhenStale"}), []),
        (sound(concurrency="forbid"), ["invalid-concurrency"]),
        (sound(settings=PUBLISH), ["stale-after-exceeds-window"]),
        (sound(settings=PUBLISH | {"stale-after": "1h"}), ["stale-after-exceeds-window"]),
        (sound(settings=PUBLISH | {"stale-after": "15m"}), []),
        (sound(settings={"work": "Publish"}), []),
        (sound(settings={"work": "publish"}, spec={"startingDeadlineSeconds": 60}), ["stale-after-exceeds-window"]),
        (sound(settings={"window": "15m"}), []),
        (sound(settings=PUBLISH, concurrency="Allow"), []),
        (sound(guard=True), []),
        (with_metadata(sound(), labels={GUARD: "true"}), ["guard-misplaced"]),
        (with_metadata(sound(guard=True), labels={GUARD: "true"}), []),
        (with_metadata(sound(), annotations={GUARD: "true"}), ["guard-misplaced"]),
        (with_metadata(sound(), *POD, labels={GUARD: "true"}), ["guard-misplaced"]),
        (with_metadata(sound(), *POD, annotations={GUARD: "true"}), ["guard-misplaced"]),
        (with_metadata(sound(), "spec", "jobTemplate", labels={GUARD: "yes"}), ["guard-misplaced"]),
        (with_metadata(sound(guard=True), namespace="kube-system"), ["guard-misplaced"]),
        (sound(settings={"stale-after": "soon"}), ["invalid-setting"]),
        (sound(settings={"stale-afer": "1h"}), ["ignored-setting"]),
        (sound(settings={"lock": "cluster/db"}), []),
        (sound(schedule="30 2 * * *", spec=NEW_YORK), ["dst-skip"]),
        (sound(schedule="30 1 * * *", spec=NEW_YORK), ["dst-repeat"]),
        (sound(schedule="30 1 * * *", spec=NEW_YORK, guard=True, settings={"duplicate-key": "{date}"}), []),
        (sound(schedule="30 1 * * *", spec=NEW_YORK, settings={"duplicate-key": "{date}"}), ["dst-repeat"]),
        (sound(schedule="30 2 * * *", spec={"timeZone": "Europe/Berlin"}), ["dst-skip", "dst-repeat"]),
        (sound(schedule="0 9 * * *", spec={"timeZone": "Australia/Lord_Howe"}), ["dst-skip"]),
        (sound(schedule="30 2 * * 1-5", spec=NEW_YORK), []),
        (sound(schedule="30 3 * * *", spec=NEW_YORK), []),
        (sound(schedule="*/5 * * * *", spec=NEW_YORK), []),
        (sound(schedule="30 2 * * *"), []),
        (sound(schedule="0 0 * * 7"), ["invalid-schedule"]),
        (sound(schedule="TZ=UTC 0 0 * * *"), ["invalid-schedule"]),
        (sound(spec={"timeZone": "CEST"}), ["invalid-schedule"]),
        (sound(schedule="0 0 31 2 *"), ["never-runs"]),
        (sound(schedule="0 0 31 2 *", spec={"suspend": True}), []),
        (sound(schedule="@every 1h", spec={"startingDeadlineSeconds": 60}), ["never-runs"]),
        (sound() | {"apiVersion": "batch/v1beta1"}, ["removed-api"]),
    ],
)
def test_each_check_and_its_near_misses(audit, body, expected):
    assert checks(audit(body)) == expected


def test_dst_findings_name_the_day():
    body = msgspec.convert(sound(schedule="30 1,2 * * *"), CronJob)
    skip, repeat = findings(Inventory([body]), "America/New_York", datetime(2026, 1, 1, tzinfo=UTC))
    assert "02:30 slot on 2026-03-08" in skip.message
    assert "01:30 slot twice on 2026-11-01" in repeat.message


def test_the_controllers_zone_is_a_flag(audit):
    assert checks(audit(sound(schedule="30 2 * * *"), flags=["--controller-time-zone=US/Eastern"])) == ["dst-skip"]


def test_another_holder_of_the_lock_can_cost_the_window(audit):
    publisher = sound("publish", settings=PUBLISH | {"lock": "feed", "stale-after": "5m"})
    slow = {"lock": "feed", "stale-after": "1h"}
    elsewhere = with_metadata(sound("elsewhere", settings=slow), namespace="other")
    (item,) = audit(publisher, sound("index", settings=slow), elsewhere)["items"]
    assert (item["name"], item["check"]) == ("publish", "stale-after-exceeds-window")
    assert "below 15m on index" in item["fix"]


@pytest.mark.parametrize(("ended", "expected"), [("00:04:59", []), ("00:07:00", ["outlasts-interval"])])
def test_runs_that_outlast_their_interval(audit, ended, expected):
    owner = {"apiVersion": "batch/v1", "kind": "CronJob", "name": "job", "uid": "u", "controller": True}
    done = {"type": "Complete", "status": "True", "lastTransitionTime": f"2026-01-01T{ended}Z"}
    status = {"startTime": "2026-01-01T00:00:00Z", "conditions": [done]}
    job = other("Job", version="batch/v1", metadata={"ownerReferences": [owner]}, status=status)
    assert checks(audit(sound(schedule="*/5 * * * *"), job)) == expected


def test_policies_and_namespaces_in_the_files_apply(audit):
    selector = {"matchLabels": {"tier": "prod"}}
    rule = other("ClusterRunPolicy", "strict", spec={"namespaceSelector": selector, "require": {"guarded": True}})

    def namespace(**labels):
        return other("Namespace", "default", "v1", {"labels": labels})

    assert checks(audit(rule, namespace(), sound())) == []
    assert checks(audit(rule, namespace(tier="prod", **{GUARD: "true"}), sound())) == []
    (item,) = audit(rule, namespace(tier="prod"), sound())["items"]
    assert (item["check"], item["fix"]) == ("policy-violation", f'label its jobTemplate {GUARD}: "true"')
    assert checks(audit(rule, sound(settings={"lock": "cluster/db"}))) == ["invalid-setting"]
    assert checks(audit(other("RunPolicy", spec={"defaults": {"work": "Publsh"}}))) == ["invalid-policy"]
    assert checks(audit(other("Namespace", "a", "v1", {"annotations": {GUARD: "true"}}))) == ["guard-misplaced"]


RISKY = sound(job={})
TEXT = yaml.safe_dump(RISKY)
BARE = {key: value for key, value in RISKY.items() if key not in ("kind", "apiVersion")}


@pytest.mark.parametrize(
    "data",
    [
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        f"---\n# nothing\n---\nkind: ConfigMap\ndata: {{a: =, b: 2026-13-45}}\n---\n{TEXT}...\n".encode(),
        TEXT.replace("  annotations: {}", "  annotations:\n  creationTimestamp: null").encode(),
        json.dumps(RISKY, indent="\t").encode(),
        json.dumps({"apiVersion": "v1", "kind": "List", "items": [None, RISKY]}).encode(),
        json.dumps({"apiVersion": "batch/v1", "kind": "CronJobList", "items": [BARE]}).encode(),
        yaml.safe_dump_all([other("CronJob", version="batch.volcano.sh/v1alpha1"), RISKY]).encode(),
        json.dumps(sound(job={}, env={"GREETING": "\U0001f44b"})).encode(),
        f"{json.dumps(other('ConfigMap', version='v1'))}\n{json.dumps(RISKY, indent=2)}\n".encode(),
    ],
    ids=range(10),
)
def test_files_as_tools_write_them(audit, data):
    report = audit(data)
    assert (report["cronJobs"], checks(report)) == (1, ["forbid-without-deadline"])


BOMB = "".join(f"  k{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: [", "in.yaml:2: not YAML"),
        ("a: {{ .Values.b }}\n{{- end }}", "render it first"),
        ("just words", "not a Kubernetes manifest"),
        ("\0", "not text"),
        ("[" * 100_000, "nest"),
        (f"{TEXT}x:\n  k0: &a0 [1]\n{BOMB}", "aliases expand"),
        (f"{TEXT}x: &a [*a]", "aliases expand"),
        (TEXT.replace("labels: {}", f"labels: {{{GUARD}: true}}"), "put the value in quotes"),
        (TEXT.replace("schedule:", "schedul:"), "missing required field `schedule`"),
        (TEXT.replace("kind: CronJob", "kind: Cronjob"), "write CronJob"),
        (TEXT.replace("kind: CronJob", ""), "has no kind"),
        (TEXT.replace("kind: CronJob", "kind: CronJobs"), "write CronJob or Job"),
        (TEXT.replace("  name: job", "  name:"), "no metadata.name"),
        (TEXT.replace("  name: job", "\tname: job"), r"near '\tname: job'"),
        (TEXT.replace("apiVersion: ", "apiVersion:\xa0"), r"near 'apiVersion:\xa0batch/v1'"),
        ("", "no manifest in the input"),
        ("---\n# nothing\n", "no manifest in the input"),
    ],
    ids=range(17),
)
def test_bad_files_are_errors_that_name_the_cause(audit, text, cause):
    (error,) = audit(text.encode())["errors"]
    assert cause in error


def test_manifests_with_no_cronjob_are_clean(audit):
    for body in (other("ConfigMap", version="v1"), {"apiVersion": "v1", "kind": "List", "items": []}):
        assert audit(body) == {"cronJobs": 0, "items": [], "errors": []}


def test_one_bad_document_costs_no_other(audit):
    report = audit({"kind": "CronJob"}, RISKY)
    assert (len(report["errors"]), report["cronJobs"], report["items"][0]["file"][-9:]) == (1, 1, "in.yaml:3")


def test_standard_input_directories_and_missing_files(tmp_path, capsys, monkeypatch):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep" / "a.YML").write_text(TEXT)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(TEXT.encode())))
    assert main(["audit", "-f", "-", "-f", str(tmp_path), "-R"]) == 1
    out = capsys.readouterr().out
    assert "stdin:1" in out and "a.YML:1" in out and out.endswith("2 CronJobs audited: 2 findings.\n")
    assert main(["audit", "-f", str(tmp_path), str(tmp_path / "none.yaml")]) == 2
    assert [line.split(" ", 2)[2] for line in capsys.readouterr().err.splitlines()] == [
        "holds no .yaml, .yml, .json file; -R looks deeper",
        "No such file or directory",
    ]


def test_no_value_crashes_it(audit):
    rng = random.Random(1)
    junk = [None, "", "\x1b[2J", -1, 0, 10**30, -(10**30), 1.5, True, [], [[]], {}, {1: 2}]

    def mangled(node):
        if rng.random() < 0.04:
            return rng.choice(junk)
        return {key: mangled(value) for key, value in node.items()} if isinstance(node, dict) else node

    body = sound(guard=True, settings={"work": "Publish"}, spec=NEW_YORK | {"startingDeadlineSeconds": 60})
    report = audit(*(mangled(body) for _ in range(400)))
    assert report["cronJobs"] > 80 and len(report["errors"]) > 80


def test_the_corpus_is_read_whole(shared_dir, capsys):
    files = sorted((shared_dir / "corpus").glob("*.yaml"))
    documents = [d for file in files for d in yaml.safe_load_all(file.read_text()) if d and d["kind"] == "CronJob"]
    assert main(["audit", "-f", str(shared_dir / "corpus"), "-o", "json"]) == 1
    report = json.loads(capsys.readouterr().out)
    unbounded = [
        d["metadata"]["name"]
        for d in documents
        if d["spec"].get("concurrencyPolicy") == "Forbid"
        and "activeDeadlineSeconds" not in d["spec"]["jobTemplate"]["spec"]
    ]
    assert (report["errors"], report["cronJobs"]) == ([], len(documents))
    assert [item["name"] for item in report["items"] if item["check"] == "forbid-without-deadline"] == unbounded
