"""An upgrade from the previous release in mid-run, and a rollback that leaves the new CRDs in place, as GitOps does.

All the stories share one rollout; tests/support/rollout.py says how. To put something more in flight, add a `@story`.
"""

import json
import os
import re
import sys
import time
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
import yaml

from devtools.cluster import chart, tools
from devtools.cluster.kube import timestamp
from devtools.cluster.manifests import EVERY_MINUTE, custom_resource, daily, policy
from devtools.cluster.operators import fetch
from devtools.cluster.places import ROOT
from devtools.cluster.releases import PREVIOUS
from devtools.cluster.retries import retry
from devtools.cluster.shell import run
from devtools.cluster.waiting import wait_for
from runreceipt.rules.gate import spread
from tests.support import rollout
from tests.support.rollout import Step
from tests.support.runs import PATIENCE, Run, Slot, guarded, jobless, ledger, observed, pick, states

STORIES = []
LOCKED = {"lock": "db", "queue": "feed"}
DAY = timedelta(days=1)
KEEP_JOBS = {"successfulJobsHistoryLimit": 100, "failedJobsHistoryLimit": 100}
POST = """post() { receipt once "$1" -- wget -qO- --post-data= "$WORLD/posts/$1"; }; set -e; """


def story(function):
    STORIES.append(function)
    return function


class Named(Run):
    """A manual Job whose creation is repeated if it meets a replica that is just being replaced."""

    def _start(self, cronjob, name):
        # A Job that is skipped is deleted at once, so it is read back only if the answer to its creation was lost.
        job = retry(lambda: self.kube.manual_job(cronjob, name), done_if=(409,)) or self.kube.get("jobs", name)
        return name, job["metadata"]["uid"]

    @property
    def sidecar_image(self):
        return self.pod["spec"]["initContainers"][0]["image"]


def one_receipt_each(kube, jobs):
    assert sorted(receipt["status"]["jobName"] for receipt in kube.receipts()) == sorted(jobs)


@story
def a_holder_keeps_its_lock_and_a_waiter_its_place(site):
    """Each Job stays in the room until it is let out, and then posts through its sidecar."""
    kube, world = site.kube, site.world
    script = POST + 'room; receipt stage posting; post "$JOB"; receipt handoff fencingToken'
    kube.create(guarded("job", script, world, settings=LOCKED, spec=KEEP_JOBS))
    first = Named(kube, "job", name="first")
    world.await_arrival("first")
    second = Named(kube, "job", name="second")
    second.shows(phase="Waiting", reason="LockHeld")

    yield Step.UPGRADED
    third = Named(kube, "job", name="third")
    third.shows(phase="Waiting", reason="LockHeld")
    assert world.is_inside("first") and world.visitors == ["first"]
    assert re.search(r"db +Live", site.old_plugin("locks"))
    world.open("first")
    world.await_arrival("second")
    world.open("second")
    world.await_arrival("third")
    for ended in (first, second):
        assert ended.succeeds()["stages"][-1]["name"] == "posting"
    fourth = Named(kube, "job", name="fourth")
    fourth.shows(phase="Waiting", reason="LockHeld")

    yield Step.ROLLED_BACK
    assert world.is_inside("third") and "fourth" not in world.visitors
    world.open("third")
    world.open("fourth")
    for ended in (third, fourth):
        assert ended.succeeds()["stages"][-1]["name"] == "posting"
    runs = (first, second, third, fourth)
    # So the old sidecar has worked against the new operator, and the new sidecar against the old one.
    assert [one.sidecar_image for one in runs] == [site.old_image] * 2 + [site.new_image] * 2
    assert world.met == []
    assert world.visitors == world.posts == [one.job for one in runs]
    assert all(earlier < later for earlier, later in pairwise(int(one.output().split()[-1]) for one in runs))
    one_receipt_each(kube, world.visitors)


@story
def the_lock_changes_hands_while_replicas_are_replaced(site):
    """Every Job offers its own key and the previous Job's, so only the ledger keeps a key to one post."""
    kube, world = site.kube, site.world
    script = POST + 'post "run-$((${JOB#run-} - 1))"; post "$JOB"; room'
    kube.create(guarded("job", script, world, settings=LOCKED, spec=KEEP_JOBS))
    runs = [Named(kube, "job", name="run-1")]
    world.await_arrival("run-1")

    def hand_over():
        holder, waiter = runs[-1], Named(kube, "job", name=f"run-{len(runs) + 1}")
        runs.append(waiter)
        waiter.shows(phase="Waiting")
        time.sleep(2)  # a waiter that was wrongly resumed would now join the holder in the room
        world.open(holder.job)
        world.await_arrival(waiter.job)

    for step, image in ((Step.UPGRADING, site.new_image), (Step.ROLLING_BACK, site.old_image)):
        yield step
        deadline = time.monotonic() + PATIENCE
        hand_over()
        while not site.is_served_by(image):
            assert time.monotonic() < deadline, "the replicas were not replaced"
            hand_over()

    yield Step.ROLLED_BACK
    world.open(runs[-1].job)
    jobs = [one.job for one in runs]
    assert [one.end()["phase"] for one in runs] == ["Succeeded"] * len(runs)
    assert (world.met, world.visitors, world.posts) == ([], jobs, ["run-0", *jobs])
    one_receipt_each(kube, jobs)


# It posts the keys in $KEYS. The answer to the post of a key named `lost-...` never reaches it.
PUBLISHER = """if True:
    import json, os, urllib.request
    from runreceipt_client import InDoubt, run

    def post(key):
        answer = urllib.request.urlopen(f"{os.environ['WORLD']}/posts/{key}", b"").read().decode()
        if key.startswith("lost"):
            raise ConnectionResetError
        return answer

    keys = json.load(urllib.request.urlopen(os.environ["WORLD"] + "/drafts"))
    run.read("draft", keys)
    seen = {"handed": sorted(run.handoff().keys_in_doubt), "refused": []}
    with run.lock(wait="2m"):
        for key in keys:
            try:
                run.once(key, lambda: post(key))
            except InDoubt:
                seen["refused"].append(key)
            except ConnectionResetError:
                pass
    print(json.dumps(seen))
"""


@story
def keys_stay_committed_or_in_doubt_for_the_released_client(site):
    kube, world = site.kube, site.world
    released_client = {"image": site.old_image, "command": ["python3", "-c", PUBLISHER]}
    kube.create(guarded("job", "", world, settings=LOCKED | {"lock-mode": "OnRequest"}, **released_client))

    def publish(name, *keys):
        """The keys that the run was handed as in doubt, and those that it was refused."""
        world.drafts += keys
        publisher = Named(kube, "job", name=name)
        publisher.succeeds()
        return pick(json.loads(publisher.output()), "handed", "refused")

    assert publish("before", "done-1", "lost-1", "lost-2") == ([], [])
    assert states(kube) == {"done-1": "Committed", "lost-1": "InDoubt", "lost-2": "InDoubt"}
    committed = ledger(kube)["done-1"]

    yield Step.UPGRADED
    assert publish("upgraded", "done-2", "lost-3") == (["lost-1", "lost-2"],) * 2
    listed = json.loads(site.old_plugin("effects", "--in-doubt", "-o", "json"))["items"]
    assert sorted(effect["spec"]["key"] for effect in listed) == ["lost-1", "lost-2", "lost-3"]
    site.old_plugin("resolve", "lost-1", "happened", "--reason=it is on the site")

    yield Step.ROLLED_BACK
    assert publish("rolled-back", "done-3") == (["lost-2", "lost-3"],) * 2
    assert world.posts == ["done-1", "lost-1", "lost-2", "done-2", "lost-3", "done-3"]
    assert states(kube) == dict.fromkeys(world.posts, "Committed") | {"lost-2": "InDoubt", "lost-3": "InDoubt"}
    assert ledger(kube)["done-1"] == committed


@story
def a_duplicate_key_stays_spent(site):
    kube, world = site.kube, site.world
    # In this zone it is about noon, so the date holds for the length of the test.
    noon = {"timeZone": f"Etc/GMT{datetime.now(UTC).hour - 12:+}"}
    for name in ("old", "new"):
        script = f'wget -qO- --post-data= "$WORLD/posts/{name}"'
        kube.create(guarded(name, script, world, settings={"duplicate-key": "{date}"}, spec=noon))

    def is_skipped(cronjob, name):
        return pick(Named(kube, cronjob, name=name).end(), "phase", "reason") == ("Skipped", "Duplicate")

    Named(kube, "old", name="old-1").succeeds()
    yield Step.UPGRADED
    assert is_skipped("old", "old-2")
    Named(kube, "new", name="new-1").succeeds()
    yield Step.ROLLED_BACK
    assert is_skipped("old", "old-3") and is_skipped("new", "new-2")
    assert world.posts == ["old", "new"]


@story
def every_slot_is_in_one_receipt(site):
    kube, world = site.kube, site.world
    script = 'wget -qO- --post-data= "$WORLD/posts/$JOB"'
    made = kube.create(guarded("job", script, world, schedule=EVERY_MINUTE, concurrency="Allow"))

    def minute(text):
        return int(datetime.fromisoformat(text).timestamp()) // 60

    yield Step.ROLLED_BACK
    first, last = minute(made["metadata"]["creationTimestamp"]) + 1, int(time.time()) // 60
    wait_for(lambda: minute(kube.get("cronjobs", "job")["status"]["lastScheduleTime"]) >= last)
    kube.patch("cronjobs", "job", {"spec": {"suspend": True}})

    def accounted_for():
        found = [receipt["status"] for receipt in kube.receipts()]
        assert not [status["summary"] for status in found if status["phase"] in ("Waiting", "Running")]
        spans = [range(minute(status["slots"]["first"]), minute(status["slots"]["last"]) + 1) for status in found]
        assert [slot for span in spans for slot in span if first <= slot <= last] == list(range(first, last + 1))
        assert sorted(world.posts) == [status["jobName"] for status in found if status["phase"] == "Succeeded"]
        return True

    wait_for(accounted_for, PATIENCE)
    assert world.posts
    assert [status["summary"] for status in jobless(kube) if status["reason"] != "Suspended"] == []


@story
def the_released_plugin_reads_and_acts(site):
    kube, world = site.kube, site.world
    kube.create(observed("failing", "exit 3", schedule="0 0 * * *", settings={"work": "Publish"}))
    kube.create(guarded("hung", "room", world, settings=LOCKED))
    hung = Named(kube, "hung", name="hung-1")
    world.await_arrival("hung-1")

    yield Step.UPGRADED
    kube.start_latest_slot("failing")
    failed = wait_for(lambda: [r for r in kube.receipts("failing") if r["status"]["phase"] == "Failed"], PATIENCE)
    name = failed[0]["metadata"]["name"]
    rows = {row["cronJob"]: row for row in json.loads(site.old_plugin("-o", "json"))["items"]}
    assert rows["failing"]["openEscalations"] == [name]
    assert name in site.old_plugin("explain", "failing")
    assert name in site.old_plugin("export", "-o", "csv")
    assert "lock db" in site.old_plugin("timeline")
    assert "FAIL" not in site.old_plugin("doctor")
    site.old_plugin("ack", "failing", "--reason=seen")
    assert kube.get("runreceipts", name)["status"]["acknowledged"]["by"] == "admin"
    again = re.search(r"Created Job (\S+)", site.old_plugin("rerun", name, "--reason=once more"))[1]
    site.old_plugin("release", "db", "--reason=it hangs")
    assert hung.end()["phase"] == "Displaced" and not world.is_inside("hung-1")
    wait_for(lambda: kube.pods_of(again)[0]["status"]["phase"] == "Failed", PATIENCE)


@story
def a_failure_outlives_the_rollback(site):
    """The released operator and plugin meet a receipt that has this version's fields."""
    yield Step.UPGRADED
    failed = Run(site.kube, observed("job", "exit 3"))
    assert failed.end()["phase"] == "Failed"
    yield Step.ROLLED_BACK
    assert "exited 3" in site.old_plugin("explain", "job")
    later = Named(site.kube, "job", name="later")
    assert (later.end()["phase"], failed.status["phase"]) == ("Failed", "Failed")
    one_receipt_each(site.kube, [failed.job, later.job])


@story
def the_audit_log_and_the_metrics_keep_their_names(site):
    def metric_types():
        pages = "".join(map(fetch, site.operator.metrics_urls()))
        return set(re.findall(r"^# TYPE (runreceipt_.*)", pages, re.MULTILINE))

    def audited():
        lines = [json.loads(line) for line in site.operator.log().splitlines() if site.kube.namespace in line]
        return [line for line in lines if line["logger"] == "runreceipt.audit"]

    released = metric_types()
    site.kube.create(observed("job", "true"))
    yield Step.UPGRADED
    assert released and released - metric_types() == set()
    Named(site.kube, "job", name="audited").end()
    (line,) = wait_for(audited)
    assert (line["message"], line["receipt"]["status"]["jobName"]) == ("receipt", "audited")


@story
def the_rollback_leaves_the_new_crds(site):
    def installed():
        return {crd["metadata"]["name"]: (crd["metadata"]["uid"], crd["spec"]) for crd in site.kube.list("crd")}

    yield Step.UPGRADED
    upgraded = installed()
    for path in ROOT.glob("crds/*.yaml"):
        wanted = yaml.load(path.read_text(), yaml.CSafeLoader)
        served = upgraded[wanted["metadata"]["name"]][1]
        assert served["versions"][0]["schema"] == wanted["spec"]["versions"][0]["schema"]
    yield Step.ROLLED_BACK
    assert installed() == upgraded


# What a rollback loses, as docs/how-to/upgrade.md lists it


def job_names(kube):
    return sorted(job["metadata"]["name"] for job in kube.list("jobs"))


@story
def a_running_retry_finishes_and_no_more_are_made(site):
    """The slot's own Job fails at once. Its retry stays in the room, and then fails too."""
    kube, world = site.kube, site.world
    yield Step.UPGRADED
    # So many retries make the pauses as short as they can be: 10 s, and then 20 s.
    settings = LOCKED | {"retry": "10", "work": "Publish", "window": "1h"}
    script = "case $JOB in *-r[0-9]*) room;; esac; exit 1"
    today = daily(datetime.now(UTC))
    slot = Slot(kube, guarded("job", script, world, schedule=today, settings=settings, spec=KEEP_JOBS))
    retry_job = f"{slot.job}-r1"
    world.await_arrival(retry_job)
    kube.create(guarded("rival", "room", world, settings=LOCKED))
    rival = Named(kube, "rival", name="rival-1")
    rival.shows(phase="Waiting", reason="LockHeld")

    yield Step.ROLLED_BACK
    assert world.is_inside(retry_job) and world.visitors == [retry_job]
    world.open(retry_job)
    world.open(rival.job)
    rival.succeeds()
    time.sleep(25)  # the second retry would have come
    assert (world.met, job_names(kube)) == ([], [slot.job, retry_job, rival.job])
    assert [receipt["status"]["phase"] for receipt in kube.receipts("job")] == ["Failed", "Failed"]
    assert slot.status["nextAction"] != "Escalate"


@story
def a_second_seats_holder_finishes_and_the_lock_has_one_seat_again(site):
    kube, world = site.kube, site.world
    yield Step.UPGRADED
    kube.create(policy("RunPolicy", "seats", locks={"db": {"capacity": 2}}))
    wait_for(lambda: kube.get("runpolicies", "seats")["status"])
    kube.create(guarded("job", "room", world, concurrency="Allow", settings=LOCKED, spec=KEEP_JOBS))
    holders = {}
    for name in ("first", "second"):
        holder = Named(kube, "job", name=name)
        world.await_arrival(name)
        holders[holder.status["hold"]["lease"].partition("/")[2]] = holder
    on_seat_1 = holders.pop("runreceipt-lock-db")
    ((second_lease, on_seat_2),) = holders.items()
    third = Named(kube, "job", name="third")
    third.shows(phase="Waiting", reason="LockHeld")

    yield Step.ROLLED_BACK
    assert world.is_inside("first") and world.is_inside("second") and "third" not in world.visitors
    world.open(on_seat_1.job)
    world.await_arrival("third")
    fourth = Named(kube, "job", name="fourth")
    world.open(on_seat_2.job)
    on_seat_2.succeeds()
    # 0.1.0 frees that seat, and then deletes its Lease, which none of its locks uses.
    wait_for(lambda: not (kube.find("leases", second_lease) or {"spec": {}})["spec"].get("holderIdentity"))
    time.sleep(5)  # with two seats, the fourth would now start
    assert pick(fourth.status, "phase", "reason") == ("Waiting", "LockHeld")
    world.open("third")
    world.open("fourth")
    for ended in (on_seat_1, third, fourth):
        ended.succeeds()
    assert world.met == [("first", "second"), (on_seat_2.job, "third")]
    one_receipt_each(kube, ["first", "second", "third", "fourth"])


@story
def a_running_backfill_job_finishes_and_no_more_are_made(site):
    kube, world = site.kube, site.world
    yield Step.UPGRADED
    script = 'wget -qO- --post-data= "$WORLD/posts/$RUNRECEIPT_DATE"; room'
    kube.create(guarded("job", script, world, spec={"timeZone": "UTC"}))
    three_slots = {"from": "2021-01-01T00:00:00Z", "to": "2023-01-01T00:00:00Z"}
    kube.create(custom_resource("RunBackfill", "fill", cronJob="job", reason="lost years", again=True, **three_slots))
    world.open(wait_for(lambda: world.visitors[0], PATIENCE))
    second = wait_for(lambda: world.visitors[1], PATIENCE)

    yield Step.ROLLED_BACK
    assert world.is_inside(second)
    world.open(second)
    wait_for(lambda: [r["status"]["phase"] for r in kube.receipts()] == ["Succeeded"] * 2, PATIENCE)
    time.sleep(10)  # the third Job would have come
    assert (world.posts, job_names(kube)) == (["2021-01-01", "2022-01-01"], world.visitors)
    # Its record is whole, for the next upgrade to go on from.
    slots = kube.get("runbackfills", "fill")["status"]["slots"]
    assert [entry.get("state", "Pending") for entry in slots] == ["Succeeded", "Running", "Pending"]


@story
def what_a_freeze_a_spread_or_an_upstream_held_is_started(site):
    kube, world = site.kube, site.world
    yield Step.UPGRADED
    now, script = datetime.now(UTC), 'wget -qO- --post-data= "$WORLD/posts/$JOB"'
    until = timestamp(now + timedelta(hours=2))
    kube.create(custom_resource("RunFreeze", "change", until=until, reason="a change", cronJobs=["frozen"]))
    wait_for(lambda: kube.get("runfreezes", "change")["status"]["observedGenerations"])
    kube.create(guarded("upstream", "true"))
    # The offset comes from the name. This one's is hours long.
    late = max((f"spread-{n}" for n in range(20)), key=lambda n: spread.start_time((kube.namespace, n), DAY, now))
    held = {
        reason: Slot(kube, guarded(name, script, world, schedule=daily(now), settings=settings))
        for reason, name, settings in (
            ("Frozen", "frozen", {}),
            ("Spread", late, {"spread": "10h"}),
            ("UpstreamPending", "downstream", {"after": "upstream"}),
        )
    }
    for reason, slot in held.items():
        slot.shows(phase="Waiting", reason=reason)
    assert world.posts == []

    yield Step.ROLLED_BACK
    for slot in held.values():
        slot.succeeds()
    assert sorted(world.posts) == sorted(slot.job for slot in held.values())


@pytest.fixture(scope="module")
def failures():
    return rollout.play(STORIES)


@pytest.mark.pods
@pytest.mark.slow
@pytest.mark.timeout(1500)
@pytest.mark.xdist_group("upgrade")
@pytest.mark.parametrize("story", STORIES)
def test_across_an_upgrade_and_a_rollback(failures, story):
    if failure := failures[story]:
        raise failure


# What needs no cluster


def test_the_chart_takes_every_released_value():
    values = yaml.safe_load((PREVIOUS.source / "charts/runreceipt/values.yaml").read_text())
    kinds = {document["kind"] for document in chart.render(values)}
    assert "Deployment" in kinds
    assert not kinds & {"PersistentVolumeClaim", "StatefulSet"}


def test_the_operator_takes_every_released_flag():
    tools.ensure_kubernetes()
    old = PREVIOUS.command("runreceipt-operator", "--help").stdout
    new = run("runreceipt-operator", "--help").stdout
    old_flags, new_flags = (set(re.findall(r"^  (--[\w-]+)", text, re.MULTILINE)) for text in (old, new))
    assert "--sidecar-image" in old_flags
    assert old_flags - new_flags == set()


def test_the_released_commands_run_the_released_code():
    assert os.fspath(PREVIOUS.source) in PREVIOUS.python("import runreceipt; print(runreceipt.__file__)").stdout


def test_the_documented_command_writes_the_crds(tmp_path):
    run(sys.executable, "-m", "runreceipt.model.crds", tmp_path)
    written, committed = ({p.name: p.read_text() for p in place.glob("*.yaml")} for place in (tmp_path, ROOT / "crds"))
    assert written == committed
    assert {path.name for path in PREVIOUS.source.glob("crds/*.yaml")} <= written.keys()
