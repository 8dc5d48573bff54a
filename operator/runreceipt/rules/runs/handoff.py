"""What a run is told about those before it."""

from datetime import datetime
from itertools import accumulate, islice, takewhile

import msgspec

from runreceipt.model.effect import EffectKind, EffectState
from runreceipt.model.receipt import Phase, RunReceipt, Trigger
from runreceipt.model.sidecar_protocol import MAX_HANDOFF_ITEMS, Handoff
from runreceipt.rules.receipts import made_up, outcomes
from runreceipt.rules.receipts.decision_table import handed_action
from runreceipt.rules.snapshot import Snapshot

NOT_RUN = (Phase.WAITING, Phase.SKIPPED, Phase.MISSED, Phase.UNKNOWN)
# The handoff travels in an annotation, and a Job whose annotations pass 256 KiB could not be resumed.
KEY_BYTES = 64 * 1024
# Where only a part of a folded receipt is owed, its slots are counted one by one, up to this many.
MOST_COUNTED = 20_000


def must_reread(snapshot: Snapshot, receipt: RunReceipt) -> bool:
    displaced = receipt.status.took_over_from
    debt = outcomes.unpaid(snapshot.known.receipts_in(receipt.namespace, receipt.spec.queue))
    return receipt.status.handed_must_reread or debt is not None or (displaced is not None and displaced.started)


def _skipped(others: list[RunReceipt], before: datetime) -> tuple[tuple[datetime, ...], int]:
    """The first of the slots that have not run since the last success and were not made up, and their number."""
    since = max((r.spec.scheduled_at for r in others if outcomes.settles_earlier_slots(r)), default=None)
    listed: list[datetime] = []
    count = 0
    for receipt in others:
        if receipt.spec.trigger != Trigger.SCHEDULE or receipt.status.phase not in NOT_RUN:
            continue
        span, done = receipt.status.slots, made_up.ranges(receipt)
        owed = (
            slot
            for slot in takewhile(lambda slot: slot < before, made_up.slots(receipt, since))
            if not any(found.first <= slot <= found.last for found in done)
        )
        if span.last < before and (since is None or since < span.first):
            count += span.count - sum(found.count for found in done)
            listed += islice(owed, MAX_HANDOFF_ITEMS - len(listed))
        else:
            part = list(islice(owed, MOST_COUNTED))
            count += len(part)
            listed += part[: MAX_HANDOFF_ITEMS - len(listed)]
    return tuple(listed), count


def _that_fit(keys: list[str]) -> tuple[str, ...]:
    sizes = accumulate(len(msgspec.json.encode(key)) for key in keys)
    return tuple(key for key, size in zip(keys, sizes, strict=True) if size <= KEY_BYTES)


def handoff(snapshot: Snapshot, receipt: RunReceipt, *, interrupted: bool = False) -> Handoff:
    """`interrupted`: an earlier attempt of this same run started and did not succeed."""
    others = [r for r in snapshot.receipts if r.key != receipt.key and not made_up.is_lock_only(r)]
    success = outcomes.last_success(others)
    skipped, skipped_count = _skipped(others, made_up.slot_of(receipt))
    previous = max((r for r in others if r.final), key=outcomes.ended, default=None)
    unsettled = snapshot.known.unsettled_in(receipt.namespace, receipt.spec.queue)
    doubts = sorted(
        effect.spec.key
        for effect in unsettled
        if effect.status.state == EffectState.IN_DOUBT and effect.spec.kind == EffectKind.EFFECT
    )
    displaced = receipt.status.took_over_from
    cause = (displaced.stale_reason or displaced.state) if displaced else None
    return Handoff(
        run_id=receipt.name,
        slot=made_up.slot_of(receipt),
        queue=receipt.spec.queue,
        duplicate_key=receipt.spec.duplicate_key,
        last_success=outcomes.ended(success) if success else None,
        fencing_token=receipt.status.hold.fencing_token if receipt.status.hold and receipt.holds_lock else None,
        must_reread=interrupted or must_reread(snapshot, receipt),
        previous_next_action=handed_action(previous, snapshot.now) if previous else None,
        skipped_slots=skipped,
        skipped_count=skipped_count,
        keys_in_doubt=_that_fit(doubts[:MAX_HANDOFF_ITEMS]),
        in_doubt_count=len(doubts),
        took_over=cause.value if cause else None,
    )
