"""Many CronJobs due in one minute, guarded against plain, each on a control plane of its own."""

import time
from collections.abc import Iterator, Sequence

from devtools.bench import process_usage
from devtools.bench.event_times import JobTimes, ReceiptTimes
from devtools.bench.figures import Figure, p99
from devtools.bench.fleet import FAST, Fleet, fleet
from devtools.cluster.watch import watching


class Burst:
    def __init__(self, made: Fleet, count: int, *, guarded: bool) -> None:
        plane, self.jobs, self.receipts = made.plane, JobTimes(), ReceiptTimes()
        processes = [plane.api_server, plane.etcd, plane.controller_manager, *[made.operator.process] * guarded]
        slot = made.make_due(made.spread(count))
        with (
            watching(made.kube, "jobs", self.jobs, metadata_only=True),
            watching(made.kube, "runreceipts", self.receipts),
        ):
            time.sleep(max(0, slot - time.time()))
            before = {process: process_usage.cpu_seconds(process) for process in processes}
            awaited = self.jobs.resumed if guarded else self.jobs.created
            awaited.wait(count, "Jobs")
            used = {process.name: process_usage.cpu_seconds(process) - before[process] for process in processes}
            self.receipts.written.wait(count * guarded, "receipts")
        self.seconds = max(awaited.values()) - slot
        self.cpu = ", ".join(f"{name} {seconds:.1f}" for name, seconds in used.items())


def _compare(size: int, rate: Sequence[str], label: str, ratio: float, latency: float) -> Iterator[Figure]:
    count = min(size, 1000)
    with fleet(size, rate=rate) as made:
        for kind in ("mutatingwebhookconfigurations", "validatingwebhookconfigurations"):
            for configuration in made.kube.list(kind):
                made.kube.delete(kind, configuration["metadata"]["name"])
        plain = Burst(made, count, guarded=False)
    with fleet(size, rate=rate) as made:
        made.start_operator()
        ours = Burst(made, count, guarded=True)
        peak = process_usage.mebibytes(made.operator.process, "VmHWM")
    yield Figure(
        f"{count:,} of {size:,} CronJobs due at once, {label}",
        ours.seconds / plain.seconds,
        "x",
        ratio,
        f"last guarded Job resumed after {ours.seconds:.1f} s (CPU seconds: {ours.cpu}; operator's peak {peak:.0f} MiB)"
        f"; last plain Job created after {plain.seconds:.1f} s (CPU seconds: {plain.cpu})",
    )
    waits = [ours.receipts.written[uid] - created for uid, created in ours.jobs.created.items()]
    yield Figure(
        f"From a Job's event to its receipt, p99, {label}",
        p99(waits),
        "s",
        latency,
        f"median {sorted(waits)[len(waits) // 2]:.3f} s, longest {max(waits):.2f} s",
    )


def default_rate(size: int) -> Iterator[Figure]:
    return _compare(size, (), "at the controller manager's default rate", ratio=1.05, latency=1)


def fast(size: int) -> Iterator[Figure]:
    return _compare(size, FAST, "at 500 QPS", ratio=2.5, latency=2)
