"""The pauses between the tries of a repeated request. The sidecar uses them too."""

from __future__ import annotations

import random
from collections.abc import Iterator


def pauses(first: float, longest: float) -> Iterator[float]:
    """Seconds that double up to `longest`. Each is cut by up to half, so that callers do not all return together."""
    pause = first
    while True:
        yield pause * random.uniform(0.5, 1)
        pause = min(longest, pause * 2)
