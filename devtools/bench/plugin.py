"""`kubectl receipts` against `kubectl get rr`, on one namespace of the fleet."""

import compileall
import statistics
import time
from collections.abc import Iterator

from devtools.bench import seed
from devtools.bench.figures import Figure
from devtools.bench.fleet import Fleet
from devtools.cluster.places import ROOT

ROUNDS = 7


def listing(made: Fleet) -> Iterator[Figure]:
    compileall.compile_dir(ROOT / "operator", quiet=1)  # as pip does when it installs the plugin
    kube = made.kube.within(seed.place(0)[0])
    times: dict[tuple[str, ...], list[float]] = {("receipts",): [], ("get", "rr"): []}
    for _ in range(ROUNDS):
        for command, taken in times.items():
            began = time.time()
            kube.kubectl(*command)
            taken.append(time.time() - began)
    ours, theirs = map(statistics.median, times.values())
    yield Figure(
        f"kubectl receipts on {len(kube.receipts()):,} receipts, beyond kubectl get rr",
        ours - theirs,
        "s",
        0.5,
        f"medians of {ROUNDS}: {ours:.2f} s against {theirs:.2f} s",
    )
