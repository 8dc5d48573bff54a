"""Durations as people write and read them."""

import re
from datetime import timedelta

UNITS = {"w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1}
SPELLINGS = {
    **dict.fromkeys(("w", "wk", "week", "weeks"), "w"),
    **dict.fromkeys(("d", "day", "days"), "d"),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), "h"),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), "m"),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), "s"),
}
LONGEST = timedelta(days=3650)
_PART = re.compile(r"(\d+(?:\.\d+)?)\s*([a-z]+)\s*", re.ASCII)


def parse(text: str) -> timedelta:
    """Read `90m`, `1h30m` or `1.5 Hours`, in whole seconds. A bare number is refused: its unit would be a guess."""
    cleaned = text.strip().lower()
    parts = _PART.findall(cleaned) if len(cleaned) <= 64 else []
    if not parts or _PART.sub("", cleaned) or any(unit not in SPELLINGS for _, unit in parts):
        raise ValueError(f"{text[:64]!r} is not a duration: write a number and a unit, such as 90s, 15m, 1h30m or 2d")
    seconds = sum(float(number) * UNITS[SPELLINGS[unit]] for number, unit in parts)
    if seconds > LONGEST.total_seconds():
        raise ValueError(f"{text!r} is longer than the limit of {LONGEST.days}d")
    return timedelta(seconds=round(seconds))


def show(span: timedelta | float) -> str:
    """The two largest units, such as `50m` or `1h30m`."""
    seconds = max(0, int(span.total_seconds() if isinstance(span, timedelta) else span))
    days, seconds = divmod(seconds, 86400)
    hours, seconds = divmod(seconds, 3600)
    minutes, seconds = divmod(seconds, 60)
    parts = [(days, "d"), (hours, "h"), (minutes, "m"), (seconds, "s")]
    first = next((index for index, (number, _) in enumerate(parts) if number), 3)
    return "".join(f"{number}{unit}" for number, unit in parts[first : first + 2] if number) or "0s"
