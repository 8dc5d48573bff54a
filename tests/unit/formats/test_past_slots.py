"""The latest slot at or before a time."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from runreceipt.formats import cron
from runreceipt.formats.past_slots import at_or_before


@pytest.mark.parametrize("text", ["* * * * *", "0 3,4 * * *", "30 1 * * *", "*/5 9 1 * *", "0 0 29 2 *"])
def test_it_is_a_slot_and_the_next_is_still_to_come(text):
    schedule, rng = cron.parse(text, "America/New_York"), random.Random(7)
    for _ in range(20):
        moment = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=rng.randrange(365 * 86400))
        slot = at_or_before(schedule, moment)
        assert schedule.fires_at(slot)
        assert slot <= moment < schedule.after(slot)
        assert at_or_before(schedule, slot) == slot


@pytest.mark.parametrize("text", ["0 0 31 2 *", "@every 1h"])
def test_some_schedules_have_none(text):
    assert at_or_before(cron.parse(text, "UTC"), datetime(2026, 1, 1, tzinfo=UTC)) is None
