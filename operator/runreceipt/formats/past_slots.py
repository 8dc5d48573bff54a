"""Looking back through a schedule, which can itself only step forward."""

from datetime import datetime, timedelta

from runreceipt.formats.cron import Schedule


def at_or_before(schedule: Schedule, moment: datetime) -> datetime | None:
    """The latest slot that is not after `moment`. None for @every, and if there was none in the 8 years before."""
    if schedule.every:
        return None

    def any_within(seconds: int) -> datetime | None:
        slot = schedule.after(moment - timedelta(seconds=seconds))
        return slot if slot is not None and slot <= moment else None

    none_within, some_within = 0, 60
    while not any_within(some_within):
        none_within, some_within = some_within, some_within * 2
        if some_within > 2**28:
            return None
    while some_within - none_within > 60:
        middle = (none_within + some_within) // 2
        none_within, some_within = (none_within, middle) if any_within(middle) else (middle, some_within)
    slot = any_within(some_within)
    while slot is not None and (following := schedule.after(slot)) is not None and following <= moment:
        slot = following
    return slot
