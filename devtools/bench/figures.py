"""A measured figure, beside its baseline and its target."""

import math
from collections.abc import Iterable
from typing import NamedTuple


class Figure(NamedTuple):
    name: str
    value: float
    unit: str
    # The most that it may be. None for a figure that is only published.
    target: float | None
    beside: str

    @property
    def missed(self) -> bool:
        return self.target is not None and not self.value <= self.target

    def __str__(self) -> str:
        verdict = "" if self.target is None else "MISS" if self.missed else "ok"
        target = "" if self.target is None else f" (target: at most {self.target:.4g} {self.unit})"
        return f"{verdict:4} {self.name}: {self.value:.4g} {self.unit}{target}\n       {self.beside}"


def p99(values: Iterable[float]) -> float:
    ordered = sorted(values)
    return ordered[math.ceil(0.99 * len(ordered)) - 1]
