"""What a run is told about those before it."""

from datetime import datetime
from itertools import accumulate

import msgspec

from runreceipt.formats import cron
from runreceipt.model.effect import EffectState
from runreceipt.model.receipt import Phase, RunReceipt, Trigger
from runreceipt.model.sidecar_protocol import MAX_HANDOFF_ITEMS, Handoff
from runreceipt.rules.receipts import outcomes
from runreceipt.rules.snapshot import Snapshot

NOT_RUN = (Phase.WAITING, Phase.SKIPPED, Phase.MISSED, Phase.UNKNOWN)
# The handoff travels in an annotation, and a Job whose annotations pass 256 KiB could not be resumed.
KEY_BYTES = 64 * 1024


def must_reread(snapshot: Snapshot, receipt: RunReceipt) -> bool:
    displaced = receipt.status.took_over_from
    debt = outcomes.unpaid(snapshot.known.receipts_in(receipt.namespace, receipt.spec.queue))
    return receipt.status.handed_must_reread or debt is not None or (displaced is not None and displaced.started)


def _first_slots(receipt: RunReceipt, limit: int) -> list[datetime]:
    slots = [receipt.status.slots.first]
    while len(slots) < min(limit, receipt.status.slots.count):
        following = cron.parse(receipt.spec.schedule, receipt.spec.time_zone).after(slots[-1])
        assert following is not None, "a folded receipt covers slots of its own schedule"
        slots.append(following)
    return slots[:limit]


def _that_fit(keys: list[str]) -> tuple[str, ...]:
    sizes = accumulate(len(msgspec.json.encode(key)) for key in keys)
    return tuple(key for key, size in zip(keys, sizes, strict=True) if size <= KEY_BYTES)


def handoff(snapshot: Snapshot, receipt: RunReceipt, *, interrupted: bool = False) -> Handoff:
    """`interrupted`: an earlier attempt of this same run started and did not succeed."""
    others = [r for r in snapshot.receipts if r.key != receipt.key]
    success = outcomes.last_success(others)
    skipped = [
        r
        for r in others
        if r.spec.trigger == Trigger.SCHEDULE
        and r.status.phase in NOT_RUN
        and r.status.slots.last < receipt.spec.scheduled_at
        and (success is None or r.status.slots.first > success.spec.scheduled_at)
    ]
    slots: list[datetime] = []
    for one in skipped:
        slots += _first_slots(one, MAX_HANDOFF_ITEMS - len(slots))
    previous = max((r for r in others if r.final), key=outcomes.ended, default=None)
    unsettled = snapshot.known.unsettled_in(receipt.namespace, receipt.spec.queue)
    doubts = sorted(effect.spec.key for effect in unsettled if effect.status.state == EffectState.IN_DOUBT)
    displaced = receipt.status.took_over_from
    cause = (displaced.stale_reason or displaced.state) if displaced else None
    return Handoff(
        run_id=receipt.name,
        slot=receipt.spec.scheduled_at,
        queue=receipt.spec.queue,
        duplicate_key=receipt.spec.duplicate_key,
        last_success=outcomes.ended(success) if success else None,
        fencing_token=receipt.status.hold.fencing_token if receipt.status.hold and receipt.holds_lock else None,
        must_reread=interrupted or must_reread(snapshot, receipt),
        previous_next_action=previous.status.next_action if previous else None,
        skipped_slots=tuple(slots),
        skipped_count=sum(one.status.slots.count for one in skipped),
        keys_in_doubt=_that_fit(doubts[:MAX_HANDOFF_ITEMS]),
        in_doubt_count=len(doubts),
        took_over=cause.value if cause else None,
    )
