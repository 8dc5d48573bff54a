"""A lock with several seats, judged by who was in the room together."""

from datetime import datetime, timedelta

import pytest

from devtools.cluster.manifests import policy
from tests.support.gate_runs import FULL_SIZE, await_counted, crowds, replace_leader_at_full_size, size, worker
from tests.support.runs import PATIENCE, Run

pytestmark = [pytest.mark.pods, pytest.mark.slow]

CRONJOBS, SEATS = size((5, 2), (10, 3))
DB = {"lock": "db"}


def resize(kube, capacity):
    await_counted(kube, kube.apply(policy("RunPolicy", "seats", locks={"db": {"capacity": capacity}})))


def holders(kube):
    return {lease["spec"].get("holderIdentity") for lease in kube.list("leases")} - {None, ""}


def test_never_more_than_its_capacity_through_deleted_leases_and_a_resize_each_way(kube, world, environment, wait_for):
    resize(kube, SEATS)
    first = Run(kube, worker("job-0", "room", world, settings=DB))
    world.await_arrival(first.job)
    sibling = Run(kube, "job-0")
    assert "already has a seat" in sibling.shows(reason="LockHeld")["message"]
    others = [Run(kube, worker(f"job-{n}", "room", world, settings=DB)) for n in range(1, CRONJOBS)]
    runs, limits = {run.job: run for run in (first, sibling, *others)}, {}

    def inside():
        return [name for name in world.visitors if world.is_inside(name)]

    def settles(count, capacity):
        """That many are in the room, and the operator has told the rest to wait."""

        def settled():
            receipts = [receipt["status"] for receipt in kube.receipts()]
            running = {status["jobName"] for status in receipts if status["phase"] == "Running"}
            assert {status["reason"] for status in receipts if status["phase"] == "Waiting"} <= {"LockHeld"}
            return len(receipts) == len(runs) and running == set(inside()) and len(running) == count

        wait_for(settled, PATIENCE, what=f"{count} runs in the room")
        limits.update({name: capacity for name in world.visitors if name not in limits})

    def let_out_the_newest():
        name = inside()[-1]
        world.open(name)
        status = runs[name].end()
        assert status["phase"] == "Succeeded"
        return datetime.fromisoformat(status["finishedAt"])

    settles(SEATS, SEATS)
    seated = holders(kube)
    kube.kubectl("delete", "leases", "--all", "--wait=false")
    replace_leader_at_full_size(environment)
    wait_for(lambda: holders(kube) == seated)
    freed = let_out_the_newest()
    settles(SEATS, SEATS)
    if FULL_SIZE:
        assert datetime.fromisoformat(runs[inside()[-1]].status["letGoAt"]) - freed <= timedelta(seconds=10)

    resize(kube, SEATS + 1)
    settles(SEATS + 1, SEATS + 1)

    resize(kube, SEATS - 1)
    for left in (SEATS, SEATS - 1):  # nobody is stopped, and nobody is let in
        let_out_the_newest()
        settles(left, SEATS - 1)
    let_out_the_newest()
    settles(SEATS - 1, SEATS - 1)

    resize(kube, SEATS)
    for name in runs:
        world.open(name)
    assert [run.end()["phase"] for run in runs.values()] == ["Succeeded"] * len(runs)
    assert sorted(world.visitors) == sorted(runs)
    assert {name: crowd for name, crowd in crowds(world).items() if crowd > limits.get(name, SEATS)} == {}
    assert (first.job, sibling.job) not in world.met
    wait_for(lambda: not holders(kube))


def test_a_takeover_frees_the_stale_seat_and_no_other(kube, world):
    resize(kube, SEATS)
    healthy = [Run(kube, worker(f"healthy-{n}", "room", world, settings=DB)) for n in range(SEATS - 1)]
    hung = Run(kube, worker("hung", "room", world, settings=DB | {"stale-after": "10s", "takeover": "WhenStale"}))
    for run in (*healthy, hung):
        world.await_arrival(run.job)
    successor = Run(kube, worker("successor", "room", world, settings=DB))
    world.await_arrival(successor.job)

    stopped = hung.shows(phase="Displaced", reason="TakenOver")
    assert successor.status["hold"]["lease"] == stopped["hold"]["lease"]
    assert {other for other, name in world.met if name == successor.job} == {run.job for run in healthy}
    for run in (*healthy, successor):
        world.open(run.job)
        assert run.end()["phase"] == "Succeeded"
