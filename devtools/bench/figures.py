"""A measured figure, beside its baseline and its target."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from devtools.cluster.shell import say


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


def median_of(rounds: int, measure: Callable[[], Iterable[Figure]]) -> Iterator[Figure]:
    """Measure that many times. Of each figure, give the round with the median value, and the range of all rounds."""
    measured = []
    for number in range(1, rounds + 1):
        measured.append(list(measure()))
        if number < rounds:  # a later round may fail
            say(f"Round {number}: " + "; ".join(f"{one.name} {one.value:.4g} {one.unit}" for one in measured[-1]))
    for same in zip(*measured, strict=True):
        ordered = sorted(same, key=lambda figure: figure.value)
        median = ordered[rounds // 2]
        spread = f"median of {rounds} rounds, from {ordered[0].value:.4g} to {ordered[-1].value:.4g}; in that round: "
        yield median._replace(beside=spread * (rounds > 1) + median.beside)


def p99(values: Iterable[float]) -> float:
    ordered = sorted(values)
    return ordered[math.ceil(0.99 * len(ordered)) - 1]
