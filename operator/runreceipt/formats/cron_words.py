"""A schedule in plain words."""

import calendar
from collections.abc import Collection, Sequence
from itertools import groupby

from runreceipt.formats import cron
from runreceipt.formats.durations import show

_MOST_TIMES_LISTED = 6


def describe(schedule: cron.Schedule) -> str:
    """When the schedule fires, such as `at 18:00, on Tuesdays and also on days 1-7 of the month`."""
    if schedule.every:
        return f"every {show(schedule.every)}"
    return ", ".join(filter(None, (_times(schedule), _dates(schedule))))


def listed(words: Sequence[str]) -> str:
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else "".join(words)


def _numbers(noun: str, values: Collection[int]) -> str:
    """Three or more consecutive values are written as a range."""
    parts: list[str] = []
    for _, pairs in groupby(enumerate(sorted(values)), key=lambda pair: pair[1] - pair[0]):
        run = [str(value) for _, value in pairs]
        parts += [f"{run[0]}-{run[-1]}"] if len(run) > 2 else run
    return f"{noun}{'s' if len(values) > 1 else ''} {listed(parts)}"


def _times(schedule: cron.Schedule) -> str:
    minutes, hours = schedule.minutes, schedule.hours
    if len(minutes) * len(hours) <= _MOST_TIMES_LISTED:
        return "at " + listed([f"{hour:02}:{minute:02}" for hour in hours for minute in minutes])
    if len(minutes) == 60:
        return "every minute" if len(hours) == 24 else f"every minute of {_numbers('hour', hours)}"
    return f"at {_numbers('minute', minutes)} of {'every hour' if len(hours) == 24 else _numbers('hour', hours)}"


def _dates(schedule: cron.Schedule) -> str:
    # The calendar module starts its week on Monday, and cron on Sunday.
    weekdays = listed([f"{calendar.day_name[day - 1]}s" for day in sorted(schedule.weekdays)])
    days = f"{_numbers('day', schedule.days)} of the month"
    any_date, any_weekday = len(schedule.days) == 31, len(schedule.weekdays) == 7
    if (any_date or any_weekday) if schedule.either_day else (any_date and any_weekday):
        on = "" if (len(schedule.hours), len(schedule.months)) == (24, 12) else "every day"
    elif schedule.either_day:
        on = f"on {weekdays} and also on {days}"
    else:
        on = f"on {weekdays if any_date else days}"
    months = listed([calendar.month_name[month] for month in sorted(schedule.months)])
    return on if len(schedule.months) == 12 else f"{on} in {months}"
