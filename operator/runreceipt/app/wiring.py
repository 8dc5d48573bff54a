"""Wires one replica together and runs it under kopf."""

import asyncio
import asyncio.sslproto
import gc
import logging
import signal
from typing import Any

import kopf
from aiohttp import web

from runreceipt.admission import server as admission
from runreceipt.app import probes
from runreceipt.certificates.rotation import Certificates
from runreceipt.controllers import effect_expiry, policies
from runreceipt.controllers.actions import Actions
from runreceipt.controllers.audit_log import AuditLog
from runreceipt.controllers.cronjobs import CronJobs
from runreceipt.kube.cache import Cache
from runreceipt.kube.client import Client
from runreceipt.kube.driver import Driver
from runreceipt.kube.informers import Informers
from runreceipt.kube.leader import Elector
from runreceipt.metrics import Metrics
from runreceipt.model import names
from runreceipt.model.config import Config
from runreceipt.sidecar_api.server import Reports

log = logging.getLogger(__name__)

TLS_RECORD_BYTES = 16 * 1024


def kopf_setup(client: Client) -> tuple[kopf.OperatorRegistry, kopf.OperatorSettings]:
    """kopf, set up to write nothing of its own and to share the client's credentials."""
    registry, settings = kopf.OperatorRegistry(), kopf.OperatorSettings()
    settings.posting.enabled = False
    settings.scanning.disabled = True
    settings.persistence.finalizer = names.PREFIX + "never-set"
    settings.watching.server_timeout = 50
    settings.watching.chunk_size = 500
    settings.queueing.idle_timeout = 0.1

    @kopf.on.login(registry=registry)
    async def login(**_: Any) -> kopf.ConnectionInfo:
        found = client.configuration
        scheme, _space, token = (await client.authorization() or "").partition(" ")
        return kopf.ConnectionInfo(
            server=found.host,
            ca_path=found.ssl_ca_cert,
            insecure=not found.verify_ssl,
            scheme=scheme or None,
            token=token or None,
            certificate_path=found.cert_file,
            private_key_path=found.key_file,
            proxy_url=found.proxy,
        )

    return registry, settings


async def serve(client: Client, config: Config) -> None:
    cache = Cache(config)
    informers, driver, certs = Informers(client, cache), Driver(client, cache), Certificates(client, config)
    elector = Elector(client, cache, informers.synced)
    metrics = Metrics(
        cache,
        leading=elector.leading,
        synced=informers.synced.is_set,
        certificate_expiry=lambda: certs.expires_at if certs.ready.is_set() else None,
    )
    audit_log = AuditLog(client, cache, metrics)
    driver.on_written.append(audit_log.written)
    cronjobs = CronJobs(driver, metrics, elector.leading)
    cronjobs.listen()
    actions = Actions(driver, metrics, elector.leading, lambda: certs.actions_since)

    registry, settings = kopf_setup(client)
    actions.register(registry)
    routes = Reports(driver).routes()
    server = admission.install(
        registry, settings, config=config, client=client, cache=cache, certs=certs, routes=routes
    )
    watches = [*informers.watches.values(), elector.watch, *certs.watches, *server.watches]
    plain = web.AppRunner(probes.application(metrics, lambda: watches, server.listening.is_set), access_log=None)
    await plain.setup()
    await web.TCPSite(plain, config.bind, config.metrics_port).start()

    async def framework() -> None:
        await informers.synced.wait()
        await certs.ready.wait()
        cache.serving_since = cache.clock()
        gc.freeze()  # the collector need never walk the imports or the first listing again
        # Each running sidecar keeps a connection open. asyncio would give each 256 KiB, which only the listing needs.
        asyncio.sslproto.SSLProtocol.max_size = TLS_RECORD_BYTES
        log.info("serving", extra={"cronjobs": len(cache.cronjobs), "receipts": len(cache.receipts)})
        # Left to name itself, kopf would look up a user that the image need not have.
        identity: Any = config.identity
        await kopf.operator(registry=registry, settings=settings, identity=identity, standalone=True, clusterwide=True)

    work = [
        informers.run(),
        certs.run(),
        elector.watch.run(),
        elector.run(),
        audit_log.run(),
        cronjobs.queue.run(),
        actions.queue.run(),
        effect_expiry.run(client, cache, elector.leading),
        policies.run(config=config, client=client, cache=cache, certs=certs, leading=elector.leading),
    ]
    tasks = [asyncio.create_task(coroutine) for coroutine in work]
    tasks.append(main := asyncio.create_task(framework()))
    for number in (signal.SIGTERM, signal.SIGINT):  # until kopf takes them over
        asyncio.get_running_loop().add_signal_handler(number, main.cancel)
    try:
        # None of them ends of itself. If one does, a restart is the safe answer.
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            if not task.cancelled():
                task.result()
    finally:
        for task in tasks:
            task.cancel()
        await elector.resign()
        await server.close()
        await plain.cleanup()
