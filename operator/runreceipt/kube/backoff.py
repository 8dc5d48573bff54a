"""How long to wait before trying again."""

import random
from typing import NamedTuple


class Backoff(NamedTuple):
    """The wait doubles with each failure in a row, from `first` up to `longest` seconds."""

    first: float
    longest: float

    def after(self, failures: int) -> float:
        """A random half is taken off at most, so that those who failed together do not all come back together."""
        return min(self.first * 2.0 ** min(failures - 1, 32), self.longest) * random.uniform(0.5, 1)
