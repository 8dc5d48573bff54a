"""Polling, for conditions that a real cluster reaches in its own time."""

import inspect
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def wait_for(condition: Callable[[], T | None], timeout: float = 120, *, what: str = "", every: float = 0.5) -> T:
    """Return the condition's first true result.

    A failed assertion, a missing key, item or object, and a refused connection all mean "not yet".
    """
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    pause = 0.05
    while True:
        cause = None
        try:
            if result := condition():
                return result
        except (AssertionError, LookupError, ConnectionError) as error:
            cause = error
        if time.monotonic() > deadline:
            last = repr(cause if cause else result)
            raise AssertionError(f"waited {timeout:g} s for {what or _source(condition)}; last saw {last}") from cause
        time.sleep(pause)
        pause = min(every, pause * 2)


def _source(condition: Callable[[], object]) -> str:
    try:
        return inspect.getsource(condition).strip()
    except (OSError, TypeError):
        return repr(condition)
