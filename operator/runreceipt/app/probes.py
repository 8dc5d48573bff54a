"""The plain HTTP port: metrics and probes."""

from collections.abc import Callable, Iterable
from typing import Any

from aiohttp import web
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4

from runreceipt.kube.watch import Watch
from runreceipt.metrics import Metrics


def application(
    metrics: Metrics, watches: Callable[[], Iterable[Watch[Any]]], ready: Callable[[], bool]
) -> web.Application:
    async def alive(_: web.Request) -> web.Response:
        dead = sorted(watch.kind.resource.plural for watch in watches() if not watch.alive)
        return (
            web.Response(status=503, text=f"dead watches: {', '.join(dead)}\n") if dead else web.Response(text="ok\n")
        )

    async def serving(request: web.Request) -> web.Response:
        return await alive(request) if ready() else web.Response(status=503, text="starting\n")

    async def scrape(_: web.Request) -> web.Response:
        return web.Response(body=await metrics.exposition(), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    app = web.Application()
    app.add_routes([web.get("/healthz", alive), web.get("/readyz", serving), web.get("/metrics", scrape)])
    return app
