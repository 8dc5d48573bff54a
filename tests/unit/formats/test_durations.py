from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runreceipt.formats import durations

seeded = settings(derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    "text", ["90m", "1h30m", "1h 30m", " 1H30M ", "1.5h", "1.5 Hours", "5400s", "30m1h", "1 hr 30 mins", "90 minutes"]
)
def test_every_spelling_means_the_same(text):
    assert durations.parse(text) == timedelta(minutes=90)


@pytest.mark.parametrize(
    "text",
    ["", "90", "m", "-5m", "1h30", "5 months", "500ms", "1e3s", "1,5h", "\u0665m", "PT5M", "5m" * 40, "9" * 60 + "w"],
)
def test_what_would_be_a_guess_is_refused(text):
    with pytest.raises(ValueError, match=r"not a duration|longer than the limit"):
        durations.parse(text)


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(-3, "0s"), (0, "0s"), (59.9, "59s"), (3000, "50m"), (5415, "1h30m"), (86460, "1d"), (90000, "1d1h")],
)
def test_show_gives_the_two_largest_units(seconds, text):
    assert durations.show(seconds) == text


@seeded
@given(st.text() | st.text("0123456789. wdhms-"))
def test_any_text_is_a_duration_in_range_or_a_value_error(text):
    try:
        span = durations.parse(text)
    except ValueError:
        return
    assert timedelta(0) <= span <= durations.LONGEST
    assert span.microseconds == 0


@seeded
@given(st.integers(0, int(durations.LONGEST.total_seconds())))
def test_what_is_shown_reads_back_nearly_whole(seconds):
    assert seconds * 0.95 <= durations.parse(durations.show(seconds)).total_seconds() <= seconds
