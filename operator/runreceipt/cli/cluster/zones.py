"""The time zone that a CronJob's schedule is read in."""

from collections.abc import Iterable, Sequence
from functools import cache

from runreceipt.cli.cluster import installs
from runreceipt.cli.session import Session
from runreceipt.model.builtin.batch import CronJob
from runreceipt.model.receipt import RunReceipt


def names_of(session: Session, cronjobs: Iterable[CronJob], receipts: Sequence[RunReceipt]) -> list[str]:
    """For a CronJob with no timeZone, its latest receipt has the zone, since a tenant may not read the operator's."""
    latest = {r.spec.cron_job_uid: r.spec.time_zone for r in sorted(receipts, key=lambda r: r.created)}
    assumed = cache(lambda: installs.controller_zone(session))
    return [cronjob.spec.time_zone or latest.get(cronjob.uid) or assumed() for cronjob in cronjobs]
