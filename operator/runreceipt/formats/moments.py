"""Dates and times as people type them. One with no zone of its own is read in a zone that the caller gives."""

import re
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

_NEAR_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}
_MOMENT = re.compile(
    r"(?:(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)|(?P<near>yesterday|today|tomorrow))?"
    r"(?:(?:^|t|\s+)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?)?"
    r"\s*(?P<zone>z|utc|gmt|[+-]\d\d(?::?[0-5]\d)?|(?<=\s)[a-z]+/[\w/+-]+)?",
    re.ASCII,
)
_FORMS = "write 2026-12-24, '2026-12-24 18:00', 2026-12-24T18:00Z, 18:00 or yesterday"
_DAY, _SECOND = timedelta(days=1), timedelta(seconds=1)


class Moment(NamedTuple):
    """A whole day if it has no `clock`. With neither a day nor a clock, it is now."""

    # A date, or a number of days from today.
    day: date | int | None = None
    clock: time | None = None
    zone: tzinfo | None = None

    def bounds(self, zone: tzinfo, now: datetime) -> tuple[datetime, datetime]:
        """Its first and last second, in UTC. A time that a change of clocks repeats has both of its instants.

        Raises ValueError for a time that a change of clocks skips.
        """
        if self.day is None and self.clock is None:
            return now.replace(microsecond=0), now.replace(microsecond=0)
        zone = self.zone or zone
        day = self.day if isinstance(self.day, date) else now.astimezone(zone).date() + (self.day or 0) * _DAY
        if self.clock is None:
            start, end = (datetime.combine(one, time(), zone).astimezone(UTC) for one in (day, day + _DAY))
            return start, end - _SECOND
        first, last = (datetime.combine(day, self.clock.replace(fold=fold), zone).astimezone(UTC) for fold in (0, 1))
        if first > last:
            raise ValueError(f"{day} has no {self.clock:%H:%M} in {zone}, because the clocks go forward")
        return first, last


def _zone(text: str) -> tzinfo:
    if text in ("z", "utc", "gmt"):
        return UTC
    if text[0] in "+-":
        offset = timedelta(hours=int(text[1:3]), minutes=int(text[3:].lstrip(":") or 0))
        if offset >= _DAY:
            raise ValueError("an offset is less than 24 hours")
        return timezone(-offset if text[0] == "-" else offset)
    name = next((name for name in available_timezones() if name.lower() == text), None)
    if name is None:
        raise ValueError("its zone is not an IANA name such as Europe/Berlin")
    return ZoneInfo(name)


def parse(text: str) -> Moment:
    """Only dates that begin with the year are read, since 01/02/2026 is two different days."""
    cleaned = text.strip().lower()
    if cleaned == "now":
        return Moment()
    found = _MOMENT.fullmatch(cleaned) if len(cleaned) <= 100 else None
    if found is None or not (found["year"] or found["near"] or found["hour"]):
        raise ValueError(f"{text[:100]!r} is not a date or a time: {_FORMS}")
    try:
        if found["year"] and not 1970 <= int(found["year"]) <= 2999:
            raise ValueError("the year must be from 1970 to 2999")
        day = date(*map(int, found.group("year", "month", "day"))) if found["year"] else _NEAR_DAYS.get(found["near"])
        clock = time(int(found["hour"]), int(found["minute"]), int(found["second"] or 0)) if found["hour"] else None
        return Moment(day, clock, _zone(found["zone"]) if found["zone"] else None)
    except ValueError as error:
        raise ValueError(f"{text!r} is not a date or a time: {error}") from None
