"""Which slots a backfill covers, and which of them it leaves out. The operator and `rerun --dry-run` both ask here."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import islice, takewhile

from runreceipt.formats import cron
from runreceipt.model.backfill import MOST_SLOTS
from runreceipt.model.receipt import Reason, RunReceipt, Trigger, WindowCost
from runreceipt.rules.receipts import made_up, outcomes, retries

# Why a slot is left out. `again` overrides all but the first three.
LEFT_OUT = {
    "Open": "it is still waiting or running",
    "RetryLeft": "it has a retry left",
    "BeingMadeUp": "another Job is making it up",
    "Succeeded": "it succeeded",
    "Duplicate": "its duplicate key had already succeeded",
    "MadeUp": "it has been made up",
    "DuplicateRisk": "some of its work may already be done",
    "NotKnown": "it has no receipt, so its outcome is not known",
    "Cancelled": "the backfill was cancelled",
}


def _on_schedule(schedule: cron.Schedule, after: datetime) -> Iterator[datetime]:
    slot = None if schedule.every else schedule.after(after)
    while slot is not None:
        yield slot
        slot = schedule.after(slot)


def between(schedule: cron.Schedule, receipts: Sequence[RunReceipt], first: datetime, last: datetime) -> list[datetime]:
    """The schedule's slots in the range, and those that receipts show under an earlier schedule.

    Raises ValueError if there are more than the limit.
    """
    before = first - timedelta(microseconds=1)
    sources = [_on_schedule(schedule, before)]
    sources += [made_up.slots(receipt, before) for receipt in receipts if receipt.spec.trigger == Trigger.SCHEDULE]
    found: set[datetime] = set()
    for source in sources:
        found.update(islice(takewhile(lambda slot: slot <= last, source), MOST_SLOTS + 1))
        if len(found) > MOST_SLOTS:
            raise ValueError(f"The range has more than {MOST_SLOTS} slots. Make it up in parts.")
    return sorted(found)


def why_left_out(receipts: Sequence[RunReceipt], slot: datetime, *, again: bool) -> str:
    """A key of `LEFT_OUT`, or empty if the slot is to be run."""
    own = [r for r in receipts if r.spec.trigger == Trigger.SCHEDULE and made_up.covers(r, slot)]
    runs = [r for r in receipts if made_up.named_slot(r) == slot]
    newest = max((r.status.slots.last for r in receipts if r.spec.trigger == Trigger.SCHEDULE), default=None)
    always = {
        # A slot that has only just come may not have its receipt yet.
        "Open": any(not r.final for r in own) or (newest is not None and slot > newest),
        "RetryLeft": any(map(retries.pending, own)),
        "BeingMadeUp": any(not r.final for r in runs),
    }
    unless_again = {
        "Succeeded": any(map(outcomes.is_success, own)),
        "Duplicate": any(r.status.reason == Reason.DUPLICATE for r in own),
        "MadeUp": any(made_up.range_of(r, slot) for r in own) or any(map(outcomes.is_success, runs)),
        "DuplicateRisk": any(r.status.window_cost == WindowCost.DUPLICATE_RISK for r in (*own, *runs)),
        "NotKnown": not own,
    }
    return next((reason for reason, found in (always | ({} if again else unless_again)).items() if found), "")
