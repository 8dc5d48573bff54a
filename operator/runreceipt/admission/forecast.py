"""Tell whoever starts a Job by hand that it will be skipped. The gate decides; this only looks ahead."""

import logging
from datetime import UTC, datetime

from runreceipt.formats import cron
from runreceipt.kube.cache import Cache
from runreceipt.kube.client import ApiError, Client
from runreceipt.model import names
from runreceipt.model.builtin.batch import CronJob, Job
from runreceipt.model.effect import EffectState, SideEffect
from runreceipt.model.settings import LockMode, OnLocked, Settings
from runreceipt.rules.guard import eligibility
from runreceipt.rules.runs import receipt_spec
from runreceipt.rules.settings.policies import NEED_THE_GUARD

log = logging.getLogger(__name__)

SKIPPED = "this Job will be skipped"


async def skips(job: Job, cronjob: CronJob, settings: Settings, *, client: Client, cache: Cache) -> list[str]:
    if bad := [problem.message for problem in settings.problems if problem.name in NEED_THE_GUARD]:
        return [f"{SKIPPED}: {message}" for message in bad]
    try:
        key = await _succeeded_key(job, cronjob, settings, client, cache)
    except (ApiError, cron.ScheduleError) as error:
        log.warning("cannot look up a duplicate key", extra={"namespace": job.namespace, "error": str(error)})
        key = None
    if key is not None:
        return [
            f"{SKIPPED}: its duplicate key {key!r} has already succeeded."
            f' To run it anyway, create it with the annotation {names.OVERRIDE_KEY}: "true"'
        ]
    if settings.on_locked is OnLocked.SKIP and settings.lock_mode is LockMode.BEFORE_START:
        return _held(cronjob, settings, cache)
    return []


async def _succeeded_key(job: Job, cronjob: CronJob, settings: Settings, client: Client, cache: Cache) -> str | None:
    if settings.duplicate_key is None:
        return None
    zone = cron.parse(cronjob.spec.schedule, cronjob.spec.time_zone or cache.config.controller_time_zone).zone
    key = receipt_spec.duplicate_key(settings, datetime.now(UTC), zone, manual_job=job)
    # A Job that overrides the key runs under its own UID.
    if key == job.uid:
        return None
    claim = await client.get(SideEffect, job.namespace, names.duplicate_key_name(settings.queue or cronjob.name, key))
    return key if claim and claim.status.state is EffectState.COMMITTED else None


def _held(cronjob: CronJob, settings: Settings, cache: Cache) -> list[str]:
    if not eligibility.locked(cronjob, settings):
        return []
    if settings.lock:
        lease_id = names.named_lease(cronjob.namespace, settings.lock, cache.config.namespace)
    else:
        lease_id = names.own_lease(cronjob.namespace, cronjob.name)
    lease = cache.leases.get(*lease_id.split("/"))
    if lease is None or (holder := lease.record.holder) is None:
        return []
    return [
        f"{SKIPPED} if lock {settings.lock or cronjob.name} stays held by {holder.namespace}/{holder.run_id},"
        " because on-locked is Skip"
    ]
