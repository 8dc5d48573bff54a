"""/guard: hold a guarded CronJob's new Job at the gate, and add the sidecar.

It fails closed. An error here refuses the Job, and the CronJob controller tries again.
"""

import functools
from collections.abc import Mapping
from typing import Any

import kopf
import msgspec

from runreceipt.admission import forecast
from runreceipt.certificates.rotation import Certificates
from runreceipt.kube.cache import Cache
from runreceipt.kube.client import ApiError, Client
from runreceipt.kube.store import Store
from runreceipt.kube.watch import Watch
from runreceipt.kube.watch_one import WatchOne
from runreceipt.model import names
from runreceipt.model.builtin.batch import CronJob, Job
from runreceipt.model.builtin.cluster import LimitRange, Service
from runreceipt.model.config import Config
from runreceipt.model.settings import Settings
from runreceipt.rules.guard import eligibility, inject
from runreceipt.rules.settings import effective

Json = dict[str, Any]

SERVICE_PORT = "https"


class Guard:
    def __init__(self, config: Config, client: Client, cache: Cache, certs: Certificates) -> None:
        self._config, self._client, self._cache, self._certs = config, client, cache, certs
        self._service = WatchOne(client, Service, config.namespace, config.name)
        self._limit_ranges = Store[LimitRange](namespace=lambda found: (found.namespace,))
        self.watches: list[Watch[Any]] = []
        if config.guard:
            self.watches.append(Watch(client, LimitRange, self._limit_ranges))
            self.watches += [] if config.advertise else [self._service.watch]

    async def handle(self, *, body: kopf.Body, patch: kopf.Patch, warnings: list[str], **_: Any) -> None:
        try:
            result = await self._decide(dict(body), warnings)
        except ApiError as error:
            raise kopf.AdmissionError(f"runreceipt cannot guard this Job yet, so try again: {error}", 503) from error
        patch.fns.append(functools.partial(_become, result))

    async def _decide(self, body: Json, warnings: list[str]) -> Json:
        job = msgspec.convert(body, Job)
        owner = job.metadata.controller("CronJob")
        if owner is None:
            return eligibility.unmarked(body)
        cronjob = self._cache.cronjobs.get(job.namespace, owner.name)
        manual = names.SCHEDULED_AT not in job.metadata.annotations
        if manual or cronjob is None or cronjob.uid != owner.uid or not self._errs_on_the_safe_side(job, cronjob):
            cronjob = await self._client.get(CronJob, job.namespace, owner.name)
        if cronjob is not None and cronjob.uid != owner.uid:
            cronjob = None
        if not (self._config.guard and eligibility.holds(job, cronjob)):
            return eligibility.released(body, job, cronjob)
        if cronjob is None:
            # Its CronJob has just been deleted. It waits for the garbage collector, and does not run unprotected.
            return inject.guard(eligibility.unmarked(body), None, locked=True)
        chosen = self._settings(job, cronjob)
        if manual:
            warnings += await forecast.skips(job, cronjob, chosen, client=self._client, cache=self._cache)
        return inject.guard(
            eligibility.unmarked(body),
            self._sidecar() if chosen.sidecar and self._config.sidecar_image else None,
            locked=eligibility.locked(cronjob, chosen),
            limit_ranges=[
                item
                for found in self._limit_ranges.find("namespace", job.namespace)
                for item in found.spec.limits or ()
            ],
        )

    def _errs_on_the_safe_side(self, job: Job, cached: CronJob) -> bool:
        """Whether the Job would be safe even if this copy were out of date."""
        chosen = self._settings(job, cached)
        return chosen.sidecar and eligibility.locked(cached, chosen) and not cached.spec.job_template.spec.suspend

    def _settings(self, job: Job, cronjob: CronJob) -> Settings:
        return effective.resolve(
            cronjob.metadata.annotations,
            {**cronjob.spec.job_template.metadata.annotations, **job.metadata.annotations},
            self._cache.governing(cronjob.namespace, cronjob.metadata.labels),
            parallelism=job.spec.parallelism,
        )

    def _sidecar(self) -> inject.Sidecar:
        generation = self._certs.serving
        return inject.Sidecar(
            image=self._config.sidecar_image,
            pull_policy=self._config.sidecar_pull_policy,
            operator=self._config.advertise or address(self._service.current),
            ca=generation.ca,
            server_name=generation.server_name,
            resources=self._config.sidecar_resources,
        )


def address(service: Service | None) -> str:
    """HOST:PORT, by IP, because a pod need not have cluster DNS."""
    ports = [port["port"] for port in service.spec.ports if port.get("name") == SERVICE_PORT] if service else []
    if service is None or not ports or service.spec.cluster_ip in ("", "None"):
        message = f"runreceipt's Service is missing, or has no cluster IP and port named {SERVICE_PORT} for the sidecar"
        raise kopf.AdmissionError(message, 503)
    host = service.spec.cluster_ip
    return f"[{host}]:{ports[0]}" if ":" in host else f"{host}:{ports[0]}"


def _become(result: Json, body: Any) -> None:
    body.update(_whole_lists(result, body))


def _whole_lists(new: Any, old: Any) -> Any:
    """Changed lists become tuples, which kopf's JSON patch replaces in one step and does not compare item by item."""
    if isinstance(new, dict) and isinstance(old, Mapping):
        return {key: _whole_lists(value, old.get(key)) for key, value in new.items()}
    return tuple(new) if isinstance(new, list) and new != old else new
