"""CPU per watched object through kopf, through the kubernetes client's models, and through our own watch.

Each watcher is a process of its own: `python -m devtools.bench.watchers WAY KUBECONFIG COUNT`.
"""

import asyncio
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack

import kopf
from kubernetes.aio import client as official
from kubernetes.aio import watch as official_watch

from devtools.bench import seed
from devtools.bench.figures import Figure
from devtools.bench.fleet import fleet
from devtools.cluster.places import ROOT
from runreceipt.app.framework import Framework
from runreceipt.kube.client import PAGE, Client
from runreceipt.kube.store import Store
from runreceipt.kube.watch import Watch
from runreceipt.model.builtin.batch import Job

Heard = Callable[[], None]


async def through_kopf(client: Client, heard: Heard) -> None:
    framework = Framework(client, "bench")
    registry, settings = framework.registry, framework.settings
    settings.watching.chunk_size = PAGE

    @kopf.on.event("batch/v1", "jobs", registry=registry)
    async def event(**_: object) -> None:
        heard()

    await kopf.operator(registry=registry, settings=settings, standalone=True, clusterwide=True)


async def through_models(client: Client, heard: Heard) -> None:
    jobs = official.BatchV1Api(official.ApiClient(client.configuration))
    async for _ in official_watch.Watch().stream(jobs.list_job_for_all_namespaces):  # type: ignore[no-untyped-call]
        heard()


async def through_ours(client: Client, heard: Heard) -> None:
    store = Store[Job]()
    store.listeners.append(lambda old, new: heard())
    await Watch(client, Job, store).run()


WAYS = {"ours": through_ours, "kopf": through_kopf, "models": through_models}


async def count_cpu(way: str, kubeconfig: str, count: int) -> None:
    """Say when the first object has come, which pays for every import, and then what each further one cost."""
    times: list[float] = []

    def heard() -> None:
        times.append(time.process_time())
        if len(times) == 1:
            print("watching", flush=True)
        elif len(times) == count + 1:
            print((times[-1] - times[1]) / (count - 1), flush=True)
            os._exit(0)

    await WAYS[way](await Client.connect(in_cluster=False, kubeconfig=kubeconfig), heard)


def watchers(size: int) -> Iterator[Figure]:
    first, *rest = seed.copies(min(size, 1000), ["jobs"])
    with fleet(0) as made, ExitStack() as stack:
        made.plane.controller_manager.kill()  # it would collect Jobs that have no CronJob
        seed.store(made.plane, [first])
        outputs = []
        for way in WAYS:
            argv = [sys.executable, "-m", __name__, way, str(made.plane.kubeconfig), str(len(rest))]
            process = stack.enter_context(subprocess.Popen(argv, cwd=ROOT, stdout=subprocess.PIPE, text=True))
            stack.callback(process.kill)
            assert process.stdout
            process.stdout.readline()
            outputs.append(process.stdout)
        seed.store(made.plane, rest)
        ours, with_kopf, with_models = (float(output.readline()) * 10**6 for output in outputs)
    beside = f"{len(rest):,} guarded Jobs of {len(first[1]) / 1024:.1f} KiB"
    yield Figure("CPU per watched object, our watch and store", ours, "us", None, beside)
    for name, cost in (("kopf's on.event", with_kopf), ("the kubernetes client's models", with_models)):
        yield Figure(f"CPU per watched object, {name}", cost, "us", None, f"{cost / ours:.1f} x ours")


if __name__ == "__main__":
    asyncio.run(count_cpu(sys.argv[1], sys.argv[2], int(sys.argv[3])))
