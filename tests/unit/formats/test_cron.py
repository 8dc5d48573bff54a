import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from croniter import croniter

from runreceipt.formats.cron import ScheduleError, parse


def at(text):
    return datetime.fromisoformat(text if text[4] == "-" else f"2026-{text}").replace(tzinfo=UTC)


def slots(schedule, zone, start, count):
    found = [start]
    for _ in range(count):
        found.append(parse(schedule, zone).after(found[-1]))
    return found[1:]


# What robfig/cron v3.0.1, the controller's library, answers.
@pytest.mark.parametrize(
    ("schedule", "zone", "after", "first", "second"),
    [
        ("30 2 * * *", "America/New_York", "03-07 07:30", "03-09 06:30", "03-10 06:30"),
        ("30 1 * * *", "America/New_York", "11-01 04:00", "11-01 05:30", "11-01 06:30"),
        ("30 2 * * *", "Europe/Berlin", "10-24 12:00", "10-25 00:30", "10-25 01:30"),
        ("@daily", "America/Santiago", "09-05 04:00", "09-07 03:00", "09-08 03:00"),
        ("0 12 * * 0", "America/Santiago", "09-04 12:00", "09-06 15:00", "09-13 15:00"),
        ("0 12 * * 5", "Africa/Cairo", "04-22 12:00", "05-01 09:00", "05-08 09:00"),
        ("0 3 * * *", "Australia/Lord_Howe", "10-03 00:00", "10-04 16:00", "10-05 16:00"),
        ("0 9 * * *", "Australia/Lord_Howe", "04-04 00:00", "04-05 22:30", "04-06 22:30"),
        ("0 * * * *", "Asia/Kathmandu", "01-01 00:00", "01-01 00:15", "01-01 01:15"),
        ("0 0 13 * 5", "UTC", "01-09 00:00", "01-13 00:00", "01-16 00:00"),
        ("0 0 */2 * 1", "UTC", "01-09 00:00", "01-11 00:00", "01-12 00:00"),
        ("0 0 */1 * 1", "UTC", "01-09 00:00", "01-12 00:00", "01-19 00:00"),
        ("0 0 1-31 * 1", "UTC", "01-09 00:00", "01-10 00:00", "01-11 00:00"),
        ("5/20 * * * *", "UTC", "01-01 00:45", "01-01 01:05", "01-01 01:25"),
        ("*/45 * * * *", "UTC", "01-01 00:00", "01-01 00:45", "01-01 01:00"),
        ("0 0 29 2 *", "UTC", "01-01 00:00", "2028-02-29 00:00", "2032-02-29 00:00"),
        ("@weekly", "Asia/Tokyo", "01-01 00:00", "01-03 15:00", "01-10 15:00"),
        ("@every 90m", "America/New_York", "03-08 06:10:17", "03-08 07:40:17", "03-08 09:10:17"),
        ("0 */2 * * *", "America/New_York", "03-08 04:59", "03-08 05:00", "03-08 08:00"),
    ],
)
def test_slots_are_the_controllers(schedule, zone, after, first, second):
    assert slots(schedule, zone, at(after), 2) == [at(first), at(second)]
    assert parse(schedule, zone).interval(at(after)) == at(second) - at(first)
    assert parse(schedule, zone).fires_at(at(first))


@pytest.mark.parametrize(
    ("odd", "plain"),
    [
        ("? ? ? ? ?", "* * * * *"),
        ("?/2 * * * *", "*/2 * * * *"),
        ("0 0 ? * MON", "0 0 * * 1"),
        ("0 0 5,* * 1", "0 0 * * 1"),
        ("0 0 1 jAn-Mar sun", "0 0 1 1-3 0"),
        ("0 0 * * 1/2", "0 0 * * 1,3,5"),
        ("*/90 * * * *", "0 * * * *"),
        ("1,,2 * * * *", "1,2 * * * *"),
        ("+5 007 * * *", "5 7 * * *"),
        ("*-5 * * * *", "* * * * *"),
        ("5-5 5-5/2 * * *", "5 5 * * *"),
        ("  0\t3  * * * \n", "0 3 * * *"),
        ("@yearly", "0 0 1 1 *"),
        ("@annually", "0 0 1 1 *"),
        ("@monthly", "0 0 1 * *"),
        ("@weekly", "0 0 * * 0"),
        ("@daily", "0 0 * * *"),
        ("@midnight", "0 0 * * *"),
        ("@hourly", "0 * * * *"),
    ],
)
def test_odd_spellings(odd, plain):
    assert slots(odd, "UTC", at("01-01 00:00"), 40) == slots(plain, "UTC", at("01-01 00:00"), 40)


@pytest.mark.parametrize(
    ("schedule", "cause"),
    [
        ("", "5 fields"),
        ("* * * *", "has 4"),
        ("0 * * * * *", "has 6"),
        (" @daily", "5 fields"),
        ("0 0 * * 7", "day of week must be 0 to 6"),
        ("0 0 * * 1-7", "day of week"),
        ("0 0 L * *", "day of month"),
        ("0 0 15W * *", "day of month"),
        ("0 0 0 * *", "day of month"),
        ("0 0 * * 1#2", "day of week"),
        ("H * * * *", "minute"),
        ("60 * * * *", "minute"),
        ("-5 * * * *", "minute"),
        ("1-2-3 * * * *", "minute"),
        ("1_0 * * * *", "minute"),
        ("\u0665 * * * *", "minute"),
        ("0 24 * * *", "hour"),
        ("0 0 1 13 *", "month"),
        ("0 22-2 * * *", "backwards"),
        ("0 0 * * FRI-SUN", "backwards"),
        ("0 0 * * MONDAY", "sun to sat"),
        ("*/0 * * * *", "step"),
        ("*/ * * * *", "step"),
        ("*/2/2 * * * *", "step"),
        ("@reboot", "@every"),
        ("@DAILY", "@daily"),
        ("@daily ", "@daily"),
        ("@every 1d", "duration"),
        ("@every 5", "duration"),
        ("@every ", "duration"),
        ("@every 1h 30m", "duration"),
        ("@every 9999999h", "292 years"),
        ("TZ=Mars/Olympus 0 0 * * *", "time zone"),
        ("TZ=UTC", "5 fields"),
    ],
)
def test_refusals_name_the_cause(schedule, cause):
    with pytest.raises(ScheduleError, match=cause):
        parse(schedule, "UTC")


@pytest.mark.parametrize("zone", ["", "Local", "+02:00", "europe/berlin", "Europe", "../UTC", "/etc/localtime", "a\0"])
def test_unknown_zones(zone):
    with pytest.raises(ScheduleError, match="unknown time zone"):
        parse("* * * * *", zone)


@pytest.mark.parametrize("zone", ["EST", "US/Eastern", "Etc/GMT+5"])
def test_old_zone_names(zone):
    assert parse("0 0 * * *", zone).after(at("01-01 00:00")) == at("01-01 05:00")


@pytest.mark.parametrize("schedule", ["TZ=Asia/Tokyo 0 0 * * *", "CRON_TZ=Asia/Tokyo  @daily "])
def test_a_prefix_beats_the_zone(schedule):
    parsed = parse(schedule, "Europe/Berlin")
    assert (parsed.zone, parsed.zone_in_text) == (ZoneInfo("Asia/Tokyo"), True)
    assert parsed.after(at("01-01 00:00")) == at("01-01 15:00")
    assert not parse("@daily", "Asia/Tokyo").zone_in_text


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("1h30m", 5400), ("1.5h", 5400), (".5m", 30), ("2900ms", 2), ("1us", 1), ("0", 1), ("-5m", 1), ("+20s", 20)],
)
def test_every_is_whole_seconds(text, seconds):
    schedule = parse(f"@every {text}", "UTC")
    assert schedule.every == timedelta(seconds=seconds)
    assert schedule.after(at("01-01 00:00:07.9")) == at("01-01 00:00:07") + timedelta(seconds=seconds)


@pytest.mark.parametrize("schedule", ["0 0 31 2 *", "0 0 30 2 *", "0 0 31 4,6 *", ", * * * *", "0 0 * * ,"])
def test_schedules_that_never_fire(schedule):
    assert parse(schedule, "UTC").after(at("01-01 00:00")) is None
    assert parse(schedule, "UTC").interval(at("01-01 00:00")) is None


def test_an_impossible_date_still_fires_on_its_weekday():
    assert parse("0 0 31 2 1", "UTC").after(at("01-01 00:00")) == at("02-02 00:00")


def test_the_search_ends_after_five_years():
    assert parse("0 0 29 2 *", "UTC").after(at("2096-03-01 00:00")) is None


def test_a_date_that_a_zone_dropped_does_not_hold_the_search():
    assert parse("0 12 31 * *", "Pacific/Apia").after(at("2011-12-28 00:00")) == at("2011-12-30 22:00")


@pytest.mark.parametrize(
    ("time", "fires"), [("00:05", True), ("00:06", False), ("00:05:01", False), ("00:05:00.5", False)]
)
def test_fires_at(time, fires):
    assert parse("*/5 * * * *", "UTC").fires_at(at(f"01-01 {time}")) is fires


@pytest.mark.parametrize(
    "schedule",
    [
        *("* * * * *", "*/5 * * * *", "7/15 * * * *", "*/5 0-23 1-31 * 1", "@every 1h", "0 0 31 2 *"),
        *("*/10 * * * *", "*/30 * * * *", "@hourly", "* 1-23 * * *", "* * 1-30 * *", "* * * * 1-6", "* * * 2-12 *"),
    ],
)
def test_zone_matters_when_an_offset_moves_a_slot(schedule):
    def sample(zone):
        starts = [at("01-01 00:00") + timedelta(hours=n) for n in range(0, 24 * 40, 5)]
        return [parse(schedule, zone).after(start) for start in starts]

    moved = any(sample(zone) != sample("UTC") for zone in ("Asia/Kathmandu", "Asia/Kolkata", "America/Denver"))
    assert parse(schedule, "UTC").zone_matters is moved


def random_schedule(rng):
    def item(low, high):
        first = rng.randint(low, high - 1)
        last = rng.randint(first + 1, high)
        return rng.choice([f"{first}", f"{first}-{last}", f"{first}-{last}/{rng.randint(2, 5)}"])

    def field(low, high):
        items = ",".join(item(low, high) for _ in range(rng.randint(1, 2)))
        return rng.choice(["*", "*", f"*/{rng.randint(2, high)}", items])

    # Weekdays stop short of the whole week, which croniter takes for `*` and the controller does not.
    return " ".join([field(0, 59), field(0, 23), field(1, 28), field(1, 12), field(0, 5)])


def test_croniter_agrees_in_utc():
    rng = random.Random(1)
    for _ in range(400):
        schedule = random_schedule(rng)
        start = at("01-01 00:00") + timedelta(seconds=rng.randrange(3 * 365 * 86400))
        theirs = croniter(schedule, start)
        assert slots(schedule, "UTC", start, 6) == [theirs.get_next(datetime) for _ in range(6)], (schedule, start)


@pytest.mark.parametrize(
    ("zone", "change"),
    [
        ("America/New_York", "03-08 07:00"),
        ("America/New_York", "11-01 06:00"),
        ("Europe/London", "03-29 01:00"),
        ("Europe/Berlin", "10-25 01:00"),
    ],
)
def test_an_ordinary_clock_change_fires_whenever_the_clock_matches(zone, change):
    rng = random.Random(2)
    minutes = [at(change) + timedelta(minutes=n) for n in range(-1500, 1500, 5)]
    for _ in range(40):
        minute, hours = rng.randrange(0, 60, 5), rng.sample(range(6), rng.randint(1, 3))
        local = ((t, t.astimezone(ZoneInfo(zone))) for t in minutes)
        expected = [t for t, clock in local if clock.minute == minute and clock.hour in hours]
        schedule = f"{minute} {','.join(map(str, hours))} * * *"
        assert slots(schedule, zone, minutes[0] - timedelta(seconds=1), len(expected)) == expected


@pytest.mark.parametrize(
    ("zone", "change"),
    [("Pacific/Chatham", "04-04 14:00"), ("Australia/Lord_Howe", "04-04 15:00"), ("America/Havana", "11-01 05:00")],
)
def test_a_slot_is_always_later_than_its_origin(zone, change):
    for hour in range(5):
        for minutes in range(-120, 120, 7):
            start = at(change) + timedelta(minutes=minutes)
            assert start < parse(f"*/10 {hour} * * *", zone).after(start) < start + timedelta(days=3)


def test_junk_is_refused_or_steps_forward():
    rng = random.Random(3)
    pieces = [*"**??,,--//0123456789+. \t\0\x1c\u00b2\ud800", "9" * 5000, "mon", "DEC", "@", "h", "ms", "=", "L"]
    start, accepted = at("01-01 00:00"), 0
    for _ in range(6000):
        words = ["".join(rng.choices(pieces, k=rng.randint(1, 4))) if rng.random() < 0.3 else "*" for _ in range(5)]
        junk = "".join(rng.choices(pieces, k=3))
        text = rng.choice([" ".join(words), " ".join(words), f"@every {junk}", f"TZ={junk} @daily", junk])
        try:
            slot = parse(text, "America/Santiago").after(start)
        except ScheduleError:
            continue
        accepted += 1
        assert slot is None or slot > start, text
    assert 300 < accepted < 3000
