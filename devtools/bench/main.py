"""`./dev bench`: print each figure beside its baseline and its target, and fail on a miss."""

import argparse
from collections.abc import Iterator

from devtools.bench import (
    burst,
    footprint,
    history,
    huge_jobs,
    idle,
    many_keys,
    node,
    noisy_neighbour,
    plugin,
    restart,
    scrape,
    steady,
    watchers,
)
from devtools.bench.figures import Figure
from devtools.bench.fleet import fleet

# Those of one group share a cluster, in this order.
ON_FLEET = {
    "cli": plugin.listing,
    "idle": idle.at_rest,
    "growth": steady.growth,
    "restart": restart.restart,
    "handover": idle.handover,
    "noise": noisy_neighbour.neighbour,
}
ON_NODE = {"start": node.start, "sidecar": node.sidecar, "writes": node.writes}
ALONE = {
    "burst": burst.default_rate,
    "fast-burst": burst.fast,
    "watchers": watchers.watchers,
    "footprint": footprint.footprint,
    "scrape": scrape.scrape,
    "history": history.measure,
    "many-keys": many_keys.many_keys,
    "huge-jobs": huge_jobs.huge_jobs,
}
NAMES = [*ON_FLEET, *ON_NODE, *ALONE, "soak"]


def measure(names: list[str], size: int, minutes: int) -> Iterator[Figure]:
    if on_fleet := [ON_FLEET[name] for name in ON_FLEET if name in names]:
        with fleet(size, audit=True) as made:
            made.start_operator()
            for of_fleet in on_fleet:
                yield from of_fleet(made)
    if on_node := [ON_NODE[name] for name in ON_NODE if name in names]:
        with node.cluster() as plane:
            for of_node in on_node:
                yield from of_node(plane)
    for name, alone in ALONE.items():
        if name in names:
            yield from alone(size)
    if "soak" in names:
        yield from steady.soak(size, minutes)


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="./dev bench", description="See docs/reference/performance.md.")
    parser.add_argument("names", nargs="*", type=str.lower, metavar="NAME", help=f"{', '.join(NAMES)} (default: all)")
    parser.add_argument("--size", type=int, default=5000, help="how many CronJobs (default: %(default)s)")
    parser.add_argument("--minutes", type=int, default=20, help="the length of the soak (default: %(default)s)")
    args = parser.parse_intermixed_args(argv)
    if unknown := [name for name in args.names if name not in NAMES]:
        parser.error(f"no benchmark is called {unknown[0]}; choose from {', '.join(NAMES)}")
    if args.size < 20 or not 2 <= args.minutes <= args.size:
        parser.error("--size must be at least 20, and --minutes between 2 and the size")
    missed = []
    for figure in measure(args.names or NAMES, args.size, args.minutes):
        print(figure, flush=True)
        missed += [figure.name] * figure.missed
    print("".join(f"\nMissed: {name}" for name in missed) or "\nNo target was missed.")
    return 1 if missed else 0
