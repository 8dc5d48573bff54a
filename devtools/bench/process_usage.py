"""What a process uses, read from /proc."""

import os
import time
from pathlib import Path

from devtools.cluster.component import Component
from devtools.cluster.shell import HarnessError


def cpu_seconds(process: Component) -> float:
    fields = Path(f"/proc/{process.require_running()}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def mebibytes(process: Component, field: str = "VmRSS") -> float:
    """Resident memory; its peak is `VmHWM`."""
    status = Path(f"/proc/{process.require_running()}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) / 1024


def wait_quiet(*processes: Component, share: float = 0.05, seconds: float = 2, timeout: float = 600) -> float:
    """Wait until they use less than that share of a core for that long. Returns when the quiet began."""
    samples: list[tuple[float, float]] = []
    deadline = time.time() + timeout
    while (now := time.time()) < deadline:
        samples.append((now, sum(map(cpu_seconds, processes))))
        earlier = [sample for sample in samples if sample[0] <= now - seconds]
        if earlier and samples[-1][1] - earlier[-1][1] < share * seconds:
            return earlier[-1][0]
        time.sleep(0.2)
    raise HarnessError(f"{', '.join(p.name for p in processes)} did not come to rest in {timeout:g} s")
