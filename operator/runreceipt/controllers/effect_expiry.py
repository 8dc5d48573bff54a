"""Deletes settled side effects once their retention has passed. They are too many to watch."""

import asyncio
import contextlib
import logging
from collections.abc import Callable

from runreceipt.kube.cache import Cache
from runreceipt.kube.client import ApiError, Client, Conflict
from runreceipt.model import names
from runreceipt.model.effect import SideEffect

log = logging.getLogger(__name__)

SWEEP_SECONDS = 3600


async def run(client: Client, cache: Cache, leading: Callable[[], bool]) -> None:
    elected = asyncio.Event()
    cache.on_lead.append(elected.set)
    while True:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(elected.wait(), SWEEP_SECONDS)
        elected.clear()
        cache.forget_unwanted()
        try:
            if leading():
                await _sweep(client, cache)
        except ApiError as error:
            log.warning("cannot remove expired side effects", extra={"error": str(error)})


async def _sweep(client: Client, cache: Cache) -> None:
    async for page in client.pages(SideEffect, labels=f"{names.EXPIRES}<{int(cache.clock().timestamp())}"):
        for effect in page.items:
            if cache.active(effect.namespace):
                with contextlib.suppress(Conflict):
                    await client.delete(effect)
