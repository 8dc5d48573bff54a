"""One run of the suite: start the fleet, inject faults until the goal is reached, and let things settle."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from random import Random

from devtools.cluster import manifests
from devtools.cluster.kube import ApiError, Object
from devtools.cluster.node import Cluster
from devtools.cluster.operators import ChartOperator
from devtools.cluster.shell import HarnessError, say
from devtools.cluster.waiting import wait_for
from devtools.faults import operator_faults, run_faults, verdict
from devtools.faults.evidence import Evidence, Fault
from devtools.faults.fleet import Fleet
from devtools.faults.recorder import Recorder
from devtools.faults.stage import NoEffect, Stage
from devtools.faults.witness import note_job, note_receipt, watching

Injector = Callable[[Stage, Random], str]

# The two lanes run side by side, so a run is also hit while the operator is in trouble.
LANES = (operator_faults.FAULTS, run_faults.FAULTS)
KINDS = {fault.__name__.replace("_", "-"): fault for lane in LANES for fault in lane}
SETTLE_SECONDS = 300


def run(
    cluster: Cluster,
    operator: ChartOperator,
    goal: verdict.Goal,
    *,
    seed: int,
    locks: int,
    seconds: float,
    guard: bool = True,
) -> Evidence:
    """Call it inside the cluster's network. No new fault begins after `seconds`, whether or not the goal is reached."""
    evidence = Evidence()
    with ExitStack() as stack:
        recorder = stack.enter_context(Recorder(evidence, seed))
        fleet = Fleet(cluster.kube, evidence, recorder.port, guard=guard)
        stack.callback(fleet.delete)
        probes = cluster.kube.new_namespace("faults-probe")
        stack.callback(probes.delete, "namespaces", probes.namespace)
        probes.create(manifests.cronjob("probe", schedule=manifests.YEARLY, job={"parallelism": 0}))
        for kind, note in (("jobs", note_job), ("runreceipts", note_receipt)):
            stack.enter_context(watching(cluster, kind, partial(_note, fleet, partial(note, evidence))))
        fleet.create(locks)
        for lock in evidence.locks:  # there is work at once, and not only from the next minute on
            fleet.start_by_hand(lock)
        stage = Stage(cluster, operator, fleet, recorder, evidence, probes)
        _inject(stage, goal, seed, time.time() + seconds)
        _settle(stage)
    return evidence


def _note(fleet: Fleet, note: Callable[[Object, bool], None], obj: Object, deleted: bool) -> None:
    if obj["metadata"]["namespace"] in fleet.namespaces:
        note(obj, deleted)


def _inject(stage: Stage, goal: verdict.Goal, seed: int, deadline: float) -> None:
    aborted = threading.Event()

    def over() -> bool:
        done = verdict.effective(stage.evidence)
        reached = verdict.runs(stage.evidence) >= goal.runs and done.total() >= goal.faults
        return aborted.is_set() or time.time() > deadline or (reached and all(done[kind] for kind in goal.kinds))

    def lane(kinds: Sequence[str]) -> None:
        order = Random(f"{seed} {kinds}")
        while kinds:
            for kind in order.sample(kinds, len(kinds)):
                if aborted.wait(order.uniform(1, 4)) or over():
                    return
                _attempt(stage, kind, Random(order.random()))

    with ThreadPoolExecutor() as pool:
        lanes = [pool.submit(lane, [kind for kind in goal.kinds if KINDS[kind] in faults]) for faults in LANES]
        try:
            for running in lanes:
                running.result()
        finally:
            aborted.set()


def _attempt(stage: Stage, kind: str, dice: Random) -> None:
    began, evidence = time.time(), stage.evidence
    try:
        took_effect, proof = True, KINDS[kind](stage, dice)
    except (NoEffect, AssertionError, ApiError, HarnessError, OSError) as error:
        took_effect, proof = False, f"NOT COUNTED: {error}"
    evidence.faults.append(Fault(kind, began, time.time() - began, took_effect, proof))
    progress = f"{verdict.runs(evidence)} runs, {verdict.effective(evidence).total()} faults"
    say(f"{time.strftime('%T', time.localtime(began))} [{progress}] {kind}: {proof}")


def _settle(stage: Stage) -> None:
    """Start nothing more but one run for each lock. What is still unsettled when patience ends is in the verdict."""
    say("Letting the last runs and slots settle")
    evidence = stage.evidence
    stage.recorder.winding_down = True
    stage.fleet.suspend()
    evidence.faults_ended = time.time()
    for lock in evidence.locks:
        stage.fleet.start_by_hand(lock)

    def settled() -> bool:
        running = any(not (job.finished or job.deleted) for job in list(evidence.jobs.values()))
        return not (running or verdict.stuck_locks(evidence) or verdict.miscounted(evidence))

    with suppress(AssertionError):
        wait_for(settled, SETTLE_SECONDS, every=2)
