"""Our slots against the real CronJob controller's. Backdating lastScheduleTime makes it start its latest slot."""

import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from devtools.cluster.kube import ApiError, timestamp
from runreceipt.formats.cron import ScheduleError, parse

DAY = timedelta(days=1)
# Clock changes by day, at midnight, by half an hour, and across an hour's boundary.
CHANGING = ("America/New_York", "Europe/Berlin", "America/Santiago", "Africa/Cairo", "Australia/Lord_Howe")
CHANGING += ("Pacific/Chatham", "America/Havana")
ZONES = ("UTC", "Asia/Kathmandu", "Etc/GMT+5", "Pacific/Kiritimati", *CHANGING)
ODD = (
    *("0 0 13 * 5", "0 0 */2 * 1", "0 0 */1 * 1", "0 0 1-31 * 1", "0 0 5,* * 1", "? 3 ? * MON", "5/20 4 * * *"),
    *("*/90 1,,2 * * *", "+5 *-5 * jan-MAR *", "0 3,4 * * *", "0 0 29 2 *", "0 0 * * 1/2", "@weekly", "@monthly"),
)


def around_clock_changes(now):
    """Yearly schedules, so that their latest slot is on the day of the change, unless the change loses it."""
    for name in CHANGING:
        zone = ZoneInfo(name)
        hours = (now.replace(minute=0, second=0) - timedelta(hours=n) for n in range(48, 366 * 24))
        for after in hours:
            before = after - timedelta(hours=1)
            old, new = (moment.astimezone(zone).utcoffset() for moment in (before, after))
            if old != new:
                affected = after + min(old, new)
                yield f"{affected.minute} {affected.hour} {affected.day} {affected.month} *", name
                noon = after + new + timedelta(hours=2)
                yield f"0 12 {noon.day} {noon.month} *", name


def seeded(count):
    rng = random.Random(1)

    def field(low, high):
        first = rng.randint(low, high)
        return rng.choice(["*", f"{first}", f"{first}/{rng.randint(1, 9)}", f"{low},{first}-{high}", f"*/{first + 1}"])

    for _ in range(count):
        yield f"{rng.randrange(60)} {field(0, 23)} {field(1, 28)} {field(1, 12)} {field(0, 6)}", rng.choice(ZONES)


def last_two(schedule, now):
    for days in (2, 40, 400, 1200, 3300):
        slots = [now - days * DAY]
        while (slot := schedule.after(slots[-1])) and slot <= now:
            slots.append(slot)
        if len(slots) > 2:
            return slots[-2:]
    raise AssertionError("the schedule has not fired twice")


def test_the_controller_starts_the_slot_that_we_compute(kube, cronjob, wait_for):
    now = datetime.now(UTC).replace(microsecond=0)
    cases = [*around_clock_changes(now), *zip(ODD, ZONES * 2, strict=False), *seeded(25), ("@every 90m7s", "UTC")]
    assert len(cases) > 60
    expected = {}
    for number, (text, zone) in enumerate(cases):
        schedule, name = parse(text, zone), f"case{number}"
        # From the slot before: the controller's look-back can miss the latest of many uneven ones.
        origin, latest = last_two(schedule, now)
        # The Jobs are born suspended, so no pod is made.
        spec = {"timeZone": zone, "suspend": True}
        kube.create(cronjob(name, schedule=text, concurrency="Allow", spec=spec, job={"suspend": True}))
        kube.patch("cronjobs", name, {"status": {"lastScheduleTime": timestamp(origin)}}, subresource="status")
        kube.patch("cronjobs", name, {"spec": {"suspend": False}})
        expected[name] = (text, zone, latest, schedule.after(latest))

    def started():
        first = {}
        for job in sorted(kube.list("jobs"), key=lambda job: job["metadata"]["creationTimestamp"]):
            meta = job["metadata"]
            slot = datetime.fromisoformat(meta["annotations"]["batch.kubernetes.io/cronjob-scheduled-timestamp"])
            first.setdefault(meta["ownerReferences"][0]["name"], slot.astimezone(UTC))
        assert not [case for name, case in expected.items() if name not in first], "the controller has no such slot"
        return first

    theirs = wait_for(started, every=2)
    # A newer slot may have come due during the test.
    assert [(case, theirs[name]) for name, case in expected.items() if theirs[name] not in case[2:]] == []


def test_the_api_server_accepts_what_we_accept(kube, cronjob):
    rng = random.Random(2)
    pieces = [*"***?,-/0123567+", "mon", "DEC", "L", "#", "31", "60"]
    texts = [*ODD, "0 0 * * 7", "0 22-2 * * *", "@DAILY", "@daily ", " @daily", "@every 1d", "@every 0", "@every -1.5h"]
    texts += ["@every .s", "@every 1.m", "@every 2562048h", "0 0 31 2 *", " 0\t0 * * * ", "* * * * * *", ", * * * *"]
    for _ in range(150):
        fields = ["*"] * 5
        fields[rng.randrange(5)] = "".join(rng.choices(pieces, k=rng.randint(1, 4)))
        texts.append(" ".join(fields))
    zones = ("Local", "+02:00", "EST", "US/Eastern", "europe/berlin", "Europe")
    verdicts = {}
    for text, zone in [*((text, "UTC") for text in texts), *(("@daily", zone) for zone in zones)]:
        try:
            ours = bool(parse(text, zone))
        except ScheduleError:
            ours = False
        try:
            theirs = bool(kube.create(cronjob(schedule=text, spec={"timeZone": zone}), dry_run=True))
        except ApiError as error:
            assert error.status == 422
            theirs = False
        verdicts[text, zone] = ours, theirs
    assert {case: pair for case, pair in verdicts.items() if pair[0] != pair[1]} == {}
    assert 40 < sum(ours for ours, _ in verdicts.values()) < len(verdicts) - 40
