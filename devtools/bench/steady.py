"""The operator's memory and CPU while runs come and go."""

import statistics
import time
from collections.abc import Iterator
from typing import NamedTuple

from devtools.bench import pods, process_usage
from devtools.bench.event_times import ReceiptTimes
from devtools.bench.figures import Figure
from devtools.bench.fleet import Fleet, fleet
from devtools.cluster.watch import watching

SCRAPE_SECONDS = 30
SOAK_RUNS_A_MINUTE = 100


class Cost(NamedTuple):
    size: int
    mebibytes: float
    cpu_per_run: float


def cost(made: Fleet, runs: int) -> Cost:
    """From the slot until each run has succeeded and its oldest receipt and Job are gone."""
    process, receipts = made.operator.process, ReceiptTimes()
    with pods.running(made.kube), watching(made.kube, "runreceipts", receipts):
        slot = made.make_due(made.spread(runs))
        time.sleep(max(0, slot - 0.5 - time.time()))
        before = process_usage.cpu_seconds(process)
        receipts.succeeded.wait(runs, "runs to succeed")
        process_usage.wait_quiet(process)
    used = process_usage.cpu_seconds(process) - before
    made.scrape()
    return Cost(made.size, process_usage.mebibytes(process), used / runs)


def growth(large: Fleet) -> Iterator[Figure]:
    runs = min(200, large.size // 10)
    many = cost(large, runs)
    with fleet(large.size // 10, audit=True) as small:
        small.start_operator()
        few = cost(small, runs)
    yield Figure(
        "Operator memory per added CronJob",
        (many.mebibytes - few.mebibytes) * 1024 / (many.size - few.size),
        "KiB",
        20,
        f"{many.mebibytes:.1f} MiB at {many.size:,}; {few.mebibytes:.1f} MiB at {few.size:,}",
    )
    yield Figure(
        f"Operator CPU per run, {many.size:,} against {few.size:,}",
        many.cpu_per_run / few.cpu_per_run,
        "x",
        1.2,
        f"{many.cpu_per_run * 1000:.1f} ms against {few.cpu_per_run * 1000:.1f} ms, over {runs} runs each",
    )


def soak(size: int, minutes: int) -> Iterator[Figure]:
    with fleet(0) as empty:
        empty.start_operator()
        baseline = process_usage.mebibytes(empty.operator.process)
    each = min(SOAK_RUNS_A_MINUTE, size // minutes)
    with fleet(size) as made:
        made.start_operator()
        process, receipts, samples = made.operator.process, ReceiptTimes(), []
        numbers = made.spread(each * minutes)
        with pods.running(made.kube), watching(made.kube, "runreceipts", receipts):
            start = made.make_due(*(numbers[minute::minutes] for minute in range(minutes)))
            for tick in range(1, minutes * 60 // SCRAPE_SECONDS + 1):
                time.sleep(max(0, start + tick * SCRAPE_SECONDS - time.time()))
                made.scrape()
                samples.append(process_usage.mebibytes(process))
            receipts.succeeded.wait(len(numbers), "runs to succeed")
        peak = process_usage.mebibytes(process, "VmHWM")
    quarters = [statistics.median(samples[n * len(samples) // 4 : (n + 1) * len(samples) // 4]) for n in range(4)]
    yield Figure(
        f"Operator memory at {size:,}, peak from its start through a {minutes}-minute soak",
        peak,
        "MiB",
        200,
        f"{baseline:.1f} MiB with no CronJobs; {len(numbers):,} runs, and a scrape every {SCRAPE_SECONDS} s",
    )
    yield Figure(
        "Its growth from the soak's second quarter to the last",
        (quarters[3] / quarters[1] - 1) * 100,
        "%",
        2,
        f"medians of the quarters: {', '.join(f'{quarter:.1f}' for quarter in quarters)} MiB",
    )
