"""What receipts add to the API server's memory and to etcd."""

from collections.abc import Iterator

import urllib3

from devtools.bench import process_usage, seed
from devtools.bench.figures import Figure
from devtools.bench.fleet import fleet
from devtools.cluster.control_plane import ControlPlane
from devtools.cluster.operators import Metrics


def _kibibytes(plane: ControlPlane) -> tuple[float, float, float]:
    """The API server's resident memory and live heap, and etcd's database."""
    plane.kube.list("runreceipts")
    resident = process_usage.mebibytes(plane.api_server) * 1024
    for _ in range(2):  # Go's pools are emptied by the second collection
        plane.kube.request("GET", "/debug/pprof/heap", gc=1)
    heap = Metrics([plane.kube.request("GET", "/metrics")]).sum("go_memstats_heap_alloc_bytes")
    database = urllib3.request("POST", f"{plane.etcd_url}/v3/maintenance/status", body="{}").json()["dbSizeInUse"]
    return resident, heap / 1024, int(database) / 1024


def footprint(size: int) -> Iterator[Figure]:
    count = size * seed.RECEIPTS_EACH
    with fleet(0) as made:
        seed.restore(made.plane, [])
        before = _kibibytes(made.plane)
        seed.restore(made.plane, seed.copies(size, ["runreceipts"]))
        after = _kibibytes(made.plane)
    names = ("the API server's resident memory", "the API server's live heap", "etcd")
    for name, without, with_them in zip(names, before, after, strict=True):
        beside = f"{with_them / 1024:.0f} MiB with {count:,} receipts; {without / 1024:.0f} MiB without"
        yield Figure(f"A receipt adds to {name}", (with_them - without) / count, "KiB", None, beside)
