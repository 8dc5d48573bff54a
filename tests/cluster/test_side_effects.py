"""Side effects in real pods, judged by what the outside world recorded."""

import json

import pytest

from devtools.cluster.manifests import PYTHON
from runreceipt.model.sidecar_protocol import MAX_KEYS_PER_RUN
from tests.support.local_pod import ODD_TEXTS
from tests.support.runs import EXAMPLES, Cable, Run, example, guarded, ledger, pick, pod_spec, states

pytestmark = pytest.mark.pods

QUEUE = {"queue": "feed"}
DRAFTS = ["d-1", "d-2", "d-3"]


def publisher(kube, world):
    code = {name: (EXAMPLES / name).read_text() for name in ("publisher.py", "feed.py")}
    kube.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "publisher"}, "data": code})
    cronjob = example("publisher")
    cronjob["spec"]["jobTemplate"]["spec"]["backoffLimit"] = 0
    pod_spec(cronjob)["containers"][0]["env"][0]["value"] = world.url
    return cronjob


@pytest.mark.parametrize(
    ("trap", "posted", "resolution"),
    [("drafts", [], None), ("before d-2", ["d-1"], "NotHappened"), ("after d-2", ["d-1", "d-2"], "Happened")],
)
def test_a_killed_publisher_never_posts_twice(kube, world, wait_for, trap, posted, resolution):
    world.drafts, world.trap = DRAFTS, trap
    first = Run(kube, publisher(kube, world))
    world.await_arrival(trap)
    wait_for(lambda: first.status["startedAt"])
    # As a container's first process, Python ignores SIGTERM, so this ends in SIGKILL.
    kube.delete("pods", first.pod["metadata"]["name"], grace=1)
    status = first.end()
    assert (status["phase"], status["mustReread"], world.posts) == ("Failed", True, posted)
    if resolution:
        assert states(kube) == {"d-1": "Committed", "d-2": "InDoubt"}
        assert status["effects"]["keysInDoubt"] == ["d-2"]
        assert pick(status, "windowCost", "nextAction") == ("DuplicateRisk", "Escalate")
    else:
        assert (states(kube), status["nextAction"]) == ({}, "RebuildState")

    reads = world.draft_reads
    assert Run(kube, "publisher").succeeds()["handedMustReread"]
    assert (world.posts, world.draft_reads - reads) == (DRAFTS, 2)
    assert states(kube) == dict.fromkeys(DRAFTS, "Committed")
    if resolution == "Happened":
        assert ledger(kube)["d-2"]["resolution"] == resolution


def test_the_publisher_posts_any_key_once_and_reads_once_when_nothing_is_owed(kube, world):
    world.drafts = [*ODD_TEXTS, "nul\0", "🔑" * 256]
    assert Run(kube, publisher(kube, world)).succeeds()["reads"] == [{"kind": "draft", "ids": world.drafts}]
    Run(kube, "publisher").succeeds()
    assert (world.posts, world.draft_reads) == (world.drafts, 2)
    results = {key: status["result"] for key, status in ledger(kube).items()}
    assert results == {key: f"post-{number}" for number, key in enumerate(world.drafts, 1)}


def test_odd_keys_from_a_shell(kube):
    keys = [*ODD_TEXTS, "🔑" * 512]
    env = {f"K{number}": key.replace("$", "$$") for number, key in enumerate(keys)}
    script = "set -e\n" + "".join(f'receipt once "${name}" -- printf "<%s>" "${name}"\n' for name in env)
    Run(kube, guarded("odd", script, env=env, settings=QUEUE)).succeeds()
    assert {key: status["result"] for key, status in ledger(kube).items()} == {key: f"<{key}>" for key in keys}


def test_scenario_23_a_restart_after_an_unknown_outcome(kube, world, wait_for):
    script = """
        set -e
        for key in d-1 d-2 d-3; do
          receipt once $key --verify '
            wget -q -O /dev/null "$WORLD/gate/verify"
            wget -q -O - "$WORLD/posts" | grep -q "$RUNRECEIPT_KEY"
          ' -- wget -q -O - --post-data x "$WORLD/posts/$key"
        done
    """
    world.trap = "after d-2"
    world.open("after d-2")
    restarted = {"pod": {"restartPolicy": "OnFailure"}, "job": {"backoffLimit": 3}}
    run = Run(kube, guarded("restarted", script, world, settings=QUEUE, **restarted))
    world.await_arrival("verify")
    assert (states(kube), world.posts) == ({"d-1": "Committed", "d-2": "InDoubt"}, ["d-1", "d-2"])
    world.open("verify")
    status = run.succeeds()
    assert (states(kube), world.posts) == (dict.fromkeys(DRAFTS, "Committed"), DRAFTS)
    assert (status["attempts"][0]["restarts"], status["effects"]) == (1, {"begun": 3, "committed": 3})
    assert status["nextAction"] == "None"


def test_a_claim_by_http_is_in_doubt_once_its_container_has_restarted(kube):
    program = """if True:
        import os, sys, urllib.error, urllib.request
        try:
            urllib.request.urlopen(os.environ["RUNRECEIPT_URL"] + "/v1/effects", b'{"key": "k"}')
        except urllib.error.HTTPError as refusal:
            print(refusal.code)
        else:
            sys.exit(1)
    """
    restarted = {"pod": {"restartPolicy": "OnFailure"}, "job": {"backoffLimit": 3}}
    run = Run(kube, guarded("http", "", image=PYTHON, command=["python3", "-c", program], settings=QUEUE, **restarted))
    assert pick(run.succeeds(), "windowCost", "nextAction") == ("DuplicateRisk", "Escalate")
    assert (run.output(), states(kube)) == ("412\n", {"k": "InDoubt"})


def test_a_commit_that_cannot_be_sent_arrives_in_the_termination_message(kube, world):
    cable = Cable(21100)
    script = """receipt once k -- sh -c 'wget -q -O /dev/null "$WORLD/gate/posting"; echo id-7'; receipt stage last"""
    run = Run(kube, guarded("cut", script, world, settings=QUEUE, pod={"securityContext": {"sysctls": cable.sysctls}}))
    world.await_arrival("posting")
    with cable.cut():
        world.open("posting")
        status = run.succeeds()
    assert json.loads(run.sidecar["state"]["terminated"]["message"])["unsent"][0]["state"] == "Committed"
    assert pick(ledger(kube)["k"], "state", "result") == ("Committed", "id-7")
    assert pick(status, "effects", "nextAction") == ({"begun": 1, "committed": 1}, "None")
    assert status["stages"][-1]["name"] == "last"


def test_the_limit_on_keys_per_run(kube):
    # Ten thousand real keys would take minutes, so the sidecar is restarted on a state that has counted nearly all.
    script = f"""
        receipt once first -- true
        sidecar=$(pidof runreceipt-sidecar)
        kill -STOP $sidecar
        sed -i 's/"Attempted":1,/"Attempted":{MAX_KEYS_PER_RUN - 1},/' /proc/$sidecar/root/runreceipt/state/state.json
        kill -KILL $sidecar
        for key in last beyond; do receipt once $key -- true; echo $?; done 2>&1
    """
    pod = {"shareProcessNamespace": True, "securityContext": {"runAsUser": 1000, "runAsGroup": 1000}}
    run = Run(kube, guarded("many", script, settings=QUEUE, pod=pod))
    run.succeeds()
    allowed, message, refused = run.output().splitlines()
    assert (allowed, refused) == ("0", "65")
    assert str(MAX_KEYS_PER_RUN) in message.replace(",", "")
    assert states(kube) == {"first": "Committed", "last": "Committed"}
