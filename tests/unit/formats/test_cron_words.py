import pytest

from runreceipt.formats import cron
from runreceipt.formats.cron_words import describe


@pytest.mark.parametrize(
    ("schedule", "words"),
    [
        ("* * * * *", "every minute"),
        ("@every 90m", "every 1h30m"),
        ("@weekly", "at 00:00, on Sundays"),
        ("@yearly", "at 00:00, on day 1 of the month in January"),
        ("0,30 6,18 * * *", "at 06:00, 06:30, 18:00 and 18:30, every day"),
        ("*/20 9-17 * * 1,6", "at minutes 0, 20 and 40 of hours 9-17, on Mondays and Saturdays"),
        ("5 * * 12 *", "at minute 5 of every hour, every day in December"),
        ("0 0 13 * FRI", "at 00:00, on Fridays and also on day 13 of the month"),
        ("0 0 13 * 0-6", "at 00:00, every day"),
    ],
)
def test_a_schedule_in_words(schedule, words):
    assert describe(cron.parse(schedule, "UTC")) == words
