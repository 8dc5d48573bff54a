"""The plain HTTP port: metrics and probes."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from aiohttp import web
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4

from runreceipt.kube.leader import Elector
from runreceipt.kube.watch import Watch
from runreceipt.kube.workqueue import WorkQueue
from runreceipt.metrics import Metrics

# Every request has a time limit, so a worker that is busy for longer than this will never be done.
STUCK_AFTER_SECONDS = 600


def faults(watches: Iterable[Watch[Any]], elector: Elector, queues: Iterable[WorkQueue]) -> Iterator[str]:
    """Why this replica cannot make progress. Nothing that one namespace does is among the reasons."""
    if dead := sorted(watch.kind.resource.plural for watch in watches if not watch.alive):
        yield f"dead watches: {', '.join(dead)}"
    if not elector.alive:
        yield "there is no leader, and this replica cannot become one"
    if any(queue.stuck_seconds > STUCK_AFTER_SECONDS for queue in queues):
        yield "every worker is stuck"


def application(metrics: Metrics, faults: Callable[[], Iterable[str]], ready: Callable[[], bool]) -> web.Application:
    async def alive(_: web.Request) -> web.Response:
        found = "; ".join(faults())
        return web.Response(status=503, text=f"{found}\n") if found else web.Response(text="ok\n")

    async def serving(request: web.Request) -> web.Response:
        return await alive(request) if ready() else web.Response(status=503, text="starting\n")

    async def scrape(_: web.Request) -> web.Response:
        return web.Response(body=await metrics.exposition(), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    app = web.Application()
    app.add_routes([web.get("/healthz", alive), web.get("/readyz", serving), web.get("/metrics", scrape)])
    return app
