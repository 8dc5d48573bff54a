"""Leader election. It only saves work: every write is a compare-and-swap, so two leaders would do no harm."""

import asyncio
import contextlib
import logging
import time
from datetime import datetime, timedelta

import msgspec
from msgspec.structs import replace

from runreceipt.kube.cache import Cache
from runreceipt.kube.client import ApiError, Client, Conflict
from runreceipt.kube.store import Store, version
from runreceipt.kube.watch import DEAD_AFTER_SECONDS, Watch
from runreceipt.model import names
from runreceipt.model.base import Meta, Owner
from runreceipt.model.builtin.cluster import Service
from runreceipt.model.config import Config
from runreceipt.model.lease import Lease, LeaseSpec, micro_time

log = logging.getLogger(__name__)

TERM_SECONDS = 10
RENEW_SECONDS = 3
# The leader stops this long before a rival may start.
MARGIN_SECONDS = 1

INSTALLED_AT = names.PREFIX + "installed-at"
# How the leader is set up, so that a drain run from outside serves the same namespaces.
CONFIG = names.PREFIX + "config"


def lease_name(config: Config) -> str:
    return f"{config.name}-leader"


def installed_at(lease: Lease) -> datetime:
    text = lease.metadata.annotations.get(INSTALLED_AT, "")
    with contextlib.suppress(ValueError):
        if (moment := datetime.fromisoformat(text)).tzinfo:
            return moment
    return lease.created


class Elector:
    def __init__(self, client: Client, cache: Cache, eligible: asyncio.Event) -> None:
        self._client, self._cache, self._config, self._eligible = client, cache, cache.config, eligible
        self._name = lease_name(cache.config)
        self._store: Store[Lease] = Store()
        self._store.listeners.append(self._on_change)
        self.watch = Watch(
            client, Lease, self._store, namespace=cache.config.namespace, fields=f"metadata.name={self._name}"
        )
        self._changed = asyncio.Event()
        self._leads_until = self._rival_until = 0.0
        self._heard = time.monotonic()
        # Since when this replica has been trying to lead, with nobody leading.
        self._failing_since: float | None = None
        client.on_rewind.append(self._on_rewind)

    @property
    def alive(self) -> bool:
        """False if nobody has led for a long time, although this replica has been trying."""
        return self._failing_since is None or time.monotonic() - self._failing_since < DEAD_AFTER_SECONDS

    def _on_rewind(self) -> None:
        self._leads_until = 0

    def leading(self) -> bool:
        return time.monotonic() < self._leads_until

    def _on_change(self, old: Lease | None, new: Lease | None) -> None:
        now, clock = time.monotonic(), self._cache.clock()
        if now - self._heard > TERM_SECONDS + RENEW_SECONDS:  # the API server, or this process, was away
            self._cache.serving_since = clock
        self._heard, self._failing_since = now, None
        if new is None or new.spec.holder_identity in ("", self._config.identity):
            self._rival_until = 0
        else:
            self._leads_until = 0
            # A term is timed by our own clock, but at first sight the rival's is all there is to go by.
            used = clock - new.spec.renew_time if old is None and new.spec.renew_time else timedelta()
            self._rival_until = now + TERM_SECONDS - max(0, used.total_seconds())
        if new is not None:
            self._cache.installed_at = installed_at(new)
        if not self.leading():
            self._changed.set()

    async def run(self) -> None:
        while True:
            await self.watch.synced.wait()
            await self._eligible.wait()
            self._changed.clear()
            wait = self._rival_until - time.monotonic()
            if wait <= 0:
                wait = await self._claim()
                self._changed.clear()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), wait)

    async def _claim(self) -> float:
        began, config = time.monotonic(), self._config
        cached = self._store.get(config.namespace, self._name)
        self._failing_since = self._failing_since or began
        try:
            async with asyncio.timeout(TERM_SECONDS):
                try:
                    lease = self._held(cached or await self._blank())
                    self._learn(cached, await (self._client.update(lease) if cached else self._client.create(lease)))
                except Conflict:
                    if current := await self._client.get(Lease, config.namespace, self._name):
                        self._learn(cached, current)
                    elif cached:
                        self._store.remove(cached)
                    return 0.1
        except (ApiError, TimeoutError) as error:
            log.warning("cannot claim the leader's Lease", extra={"error": repr(error)})
            return 1
        if not (self._eligible.is_set() and self.watch.synced.is_set()):
            return 0.1
        was_leading, self._leads_until = self.leading(), began + TERM_SECONDS - MARGIN_SECONDS
        if not was_leading:
            log.info("leading", extra={"identity": config.identity})
            for callback in self._cache.on_lead:
                callback()
        return RENEW_SECONDS

    def _learn(self, cached: Lease | None, current: Lease) -> None:
        """This Lease changes every few seconds, so it is the first object to show that etcd was restored."""
        if cached is not None and version(current) < version(cached):
            self._client.rewound()
        self._store.put(current)

    async def _blank(self) -> Lease:
        """The Service owns it, so that an uninstall forgets the time of installation."""
        config = self._config
        service = await self._client.get(Service, config.namespace, config.name)
        owners = (Owner(api_version="v1", kind="Service", name=service.name, uid=service.uid),) if service else ()
        return Lease(
            metadata=Meta(
                name=self._name,
                namespace=config.namespace,
                labels={names.LEADER: config.name},
                annotations={INSTALLED_AT: self._cache.installed_at.isoformat()},
                owner_references=owners,
            )
        )

    def _held(self, lease: Lease) -> Lease:
        now, identity = micro_time(self._cache.clock()), self._config.identity
        spec = lease.spec
        if spec.holder_identity != identity:
            spec = LeaseSpec(holder_identity=identity, acquire_time=now, lease_transitions=spec.lease_transitions + 1)
        annotations = {**lease.metadata.annotations, CONFIG: msgspec.json.encode(self._config).decode()}
        spec = replace(spec, renew_time=now, lease_duration_seconds=TERM_SECONDS)
        return replace(lease, spec=spec, metadata=replace(lease.metadata, annotations=annotations))

    async def resign(self) -> None:
        """Let a standby take over at once. Call it after `run` has been cancelled."""
        lease = self._store.get(self._config.namespace, self._name)
        if lease is not None and self.leading():
            self._leads_until = 0
            with contextlib.suppress(ApiError, TimeoutError):
                vacated = replace(lease, spec=replace(lease.spec, holder_identity=""))
                await asyncio.wait_for(self._client.update(vacated), RENEW_SECONDS)
