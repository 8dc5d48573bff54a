"""One namespace holds 250 Jobs of 1 MB. The operator restarts, and another namespace runs a guarded Job."""

import functools
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import yaml

from devtools.bench import process_usage
from devtools.bench.figures import Figure
from devtools.bench.fleet import Fleet, fleet
from devtools.cluster.kube import Kube
from devtools.cluster.manifests import YEARLY, cronjob
from devtools.cluster.places import ROOT
from devtools.cluster.waiting import wait_for
from runreceipt.formats import quantities
from runreceipt.model import names

JOBS, JOB_BYTES = 250, 1_000_000
STARTS = 10


class Restart(NamedTuple):
    ready_seconds: float
    start_seconds: float
    peak_mebibytes: float


def _create(kube: Kube, number: int, *, owned: bool) -> None:
    """Most have their bulk where the operator does not look. Some have it in labels, or in text that JSON escapes."""
    job = kube.job_of("huge", f"huge-{number}")
    job["spec"]["suspend"] = True
    if not owned:
        del job["metadata"]["ownerReferences"]
    if number % 10 == 0:
        job["metadata"]["labels"] = {f"{names.PREFIX}label-{n}": "x" * 63 for n in range(JOB_BYTES // 125)}
    else:
        text = ("&" if number % 10 == 1 else "x") * JOB_BYTES
        job["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": "TEXT", "value": text}]
    kube.create(job)


def _start(kube: Kube) -> float:
    began, name = time.time(), kube.manual_job("job")["metadata"]["name"]
    wait_for(lambda: not kube.get("jobs", name)["spec"]["suspend"], every=0.05)
    return time.time() - began


def _restart(made: Fleet, neighbour: Kube) -> Restart:
    """The neighbour's Jobs start as soon as the replica is ready, while it is still busy with the large ones."""
    operator = made.operator
    process_usage.wait_quiet(made.plane.api_server, made.plane.controller_manager, share=0.2)
    began = time.time()
    operator.start()
    ready = time.time() - began
    start = statistics.median(_start(neighbour) for _ in range(STARTS))
    process_usage.wait_quiet(operator.process)
    peak = process_usage.mebibytes(operator.process, "VmHWM")
    operator.stop()
    return Restart(ready, start, peak)


def huge_jobs(_size: int) -> Iterator[Figure]:
    values = yaml.safe_load((ROOT / "charts/runreceipt/values.yaml").read_text())
    limit = float(quantities.parse(values["resources"]["limits"]["memory"])) / 2**20
    with fleet(0) as made:
        tenant, neighbour = made.kube.new_namespace("tenant"), made.kube.new_namespace("neighbour")
        tenant.create(cronjob("huge", schedule=YEARLY, concurrency="Allow"))
        neighbour.create(cronjob(schedule=YEARLY, concurrency="Allow", guard=True))
        bare = _restart(made, neighbour)
        for owned in (False, True):
            with ThreadPoolExecutor(2) as threads:
                list(threads.map(functools.partial(_create, tenant, owned=owned), range(JOBS)))
            found = _restart(made, neighbour)
            if owned:
                assert len(tenant.receipts()) == JOBS, "the operator has left out some of the Jobs"
            name = f"Beside {JOBS} Jobs of 1 MB with {'a' if owned else 'no'} CronJob"
            for what, unit, target, value, without in (
                ("peak memory in a restart", "MiB", limit, found.peak_mebibytes, bare.peak_mebibytes),
                ("a restart is ready", "s", 120, found.ready_seconds, bare.ready_seconds),
                (
                    "another namespace's Job starts",
                    "s",
                    bare.start_seconds + 1,
                    found.start_seconds,
                    bare.start_seconds,
                ),
            ):
                yield Figure(f"{name}: {what}", value, unit, target, f"{without:.3g} {unit} without them")
            for number in () if owned else range(JOBS):
                tenant.delete("jobs", f"huge-{number}")
