"""Slots that a later Job made up, and what such a Job's success counts for.

All of it is kept in annotations, which release 0.1.0 writes back unchanged.
"""

from collections.abc import Iterator
from datetime import datetime
from enum import StrEnum

import msgspec
from msgspec.structs import replace

from runreceipt.formats import cron
from runreceipt.model import names
from runreceipt.model.action import RunAction
from runreceipt.model.base import Shape
from runreceipt.model.receipt import RunReceipt
from runreceipt.rules.receipts.annotations import annotated, time_in


class MadeFor(StrEnum):
    # `rerun NAME`, which the runbooks advise. Its success counts as a run at that time would.
    RERUN = "Rerun"
    # `rerun NAME --slot`. This and the next two count at the time of their slot.
    RERUN_SLOT = "RerunSlot"
    RETRY = "Retry"
    BACKFILL = "Backfill"


class Range(Shape, kw_only=True):
    """Consecutive slots of one receipt that have been made up."""

    first: datetime
    last: datetime
    count: int
    # The run that made up the last of them.
    run_id: str


_ranges = msgspec.json.Decoder(tuple[Range, ...])


def rerun_job_name(cronjob: str, action: RunAction) -> str:
    """At most 52 characters, since an Indexed Job's pods add their index to it within a limit of 63."""
    return f"{cronjob[:37].rstrip('-.')}-rerun-{action.uid[:8]}"


def short_name(cronjob: str) -> str:
    """The start of the name of a retry's or a backfill's Job, which no other CronJob shares."""
    return cronjob if len(cronjob) <= 37 else f"{cronjob[:30].rstrip('-.')}-{names.digest(cronjob, length=6)}"


def named_slot(receipt: RunReceipt) -> datetime | None:
    """The slot that a Manual receipt's Job ran for, if it named one."""
    return time_in(receipt, names.SLOT)


def slot_of(receipt: RunReceipt) -> datetime:
    """The slot that the workload is told."""
    return named_slot(receipt) or receipt.spec.scheduled_at


def is_lock_only(receipt: RunReceipt) -> bool:
    """The Job shared the CronJob's lock and did other work, so it is no run of the CronJob."""
    return names.LOCK_ONLY in receipt.metadata.annotations


def made_for(receipt: RunReceipt) -> str:
    """Empty unless the operator created the run's Job."""
    return receipt.metadata.annotations.get(names.MADE_FOR, "")


def counts_at_its_slot(receipt: RunReceipt) -> bool:
    return made_for(receipt) not in ("", MadeFor.RERUN)


def is_behind(receipt: RunReceipt) -> bool:
    """It made up one slot after a newer slot had come. Its success says nothing about the time since."""
    if not counts_at_its_slot(receipt) or not receipt.spec.schedule:
        return False
    following = cron.parse(receipt.spec.schedule, receipt.spec.time_zone).after(slot_of(receipt))
    return following is not None and following <= (receipt.status.let_go_at or receipt.spec.scheduled_at)


def slots(receipt: RunReceipt, after: datetime | None = None) -> Iterator[datetime]:
    """The slots that a receipt covers, oldest first, or only those later than `after`."""
    first, last = receipt.status.slots.first, receipt.status.slots.last
    slot: datetime | None = first
    if after is not None and after >= first:
        slot = _following(receipt, after) if after < last else None
    while slot is not None and slot <= last:
        yield slot
        slot = _following(receipt, slot) if slot < last else None


def _following(receipt: RunReceipt, slot: datetime) -> datetime | None:
    return cron.parse(receipt.spec.schedule, receipt.spec.time_zone).after(slot)


def covers(receipt: RunReceipt, slot: datetime) -> bool:
    span = receipt.status.slots
    if slot in (span.first, span.last):
        return True
    return span.first < slot < span.last and cron.parse(receipt.spec.schedule, receipt.spec.time_zone).fires_at(slot)


def ranges(receipt: RunReceipt) -> tuple[Range, ...]:
    """The slots of this receipt that have been made up, oldest first."""
    text = receipt.metadata.annotations.get(names.MADE_UP)
    return _ranges.decode(text) if text else ()


def range_of(receipt: RunReceipt, slot: datetime) -> Range | None:
    return next((found for found in ranges(receipt) if found.first <= slot <= found.last), None)


def all_made_up(receipt: RunReceipt) -> bool:
    return sum(found.count for found in ranges(receipt)) >= receipt.status.slots.count


def with_ranges(receipt: RunReceipt, more: tuple[Range, ...]) -> RunReceipt:
    """Ranges that touch become one, so a long backfill leaves a short annotation."""
    if not more:
        return receipt
    merged: list[Range] = []
    for found in sorted((*ranges(receipt), *more), key=lambda found: found.first):
        if merged and _following(receipt, merged[-1].last) == found.first:
            merged[-1] = replace(found, first=merged[-1].first, count=merged[-1].count + found.count)
        else:
            merged.append(found)
    return annotated(receipt, {names.MADE_UP: msgspec.json.encode(merged).decode()})
