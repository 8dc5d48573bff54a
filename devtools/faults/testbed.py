"""What a fault has to work with: the cluster's containers, its packet filter, and its operator's replicas."""

import os
import signal
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from devtools.cluster.kube import Kube, Object
from devtools.cluster.node import Cluster
from devtools.cluster.operators import ChartOperator
from devtools.cluster.postgresql import PostgreSQL
from devtools.cluster.retries import retry
from devtools.cluster.shell import run
from devtools.cluster.waiting import wait_for
from devtools.faults.evidence import Evidence
from devtools.faults.fleet import Fleet
from devtools.faults.recorder import Recorder

PROBE_SECONDS = 150


class NoEffect(Exception):
    """Nothing shows that the fault took effect, so it is not counted."""


class Process:
    """A container's first process. It is found through the cluster's own /proc, so it is never anyone else's."""

    def __init__(self, cluster: Cluster, container: Object) -> None:
        task = container["containerID"].rpartition("/")[2]
        pids = dict(line.split()[:2] for line in cluster.ctr("tasks", "list").splitlines())
        self.directory = Path(f"/proc/{cluster.init.require_running()}/root/proc/{pids[task]}")

    def send(self, number: signal.Signals) -> None:
        handle = os.open(self.directory, os.O_RDONLY)
        try:
            signal.pidfd_send_signal(handle, number)
        finally:
            os.close(handle)

    def kill(self) -> None:
        self.send(signal.SIGKILL)
        wait_for(lambda: not self.directory.exists(), 30, what="a killed process to end")

    @contextmanager
    def frozen(self) -> Iterator[None]:
        self.send(signal.SIGSTOP)
        try:
            yield
        finally:
            if self.directory.exists():
                self.send(signal.SIGCONT)

    def open_ports(self) -> set[int]:
        """The local ports of its pod's established TCP connections."""
        rows = [line.split() for line in (self.directory / "net/tcp").read_text().splitlines()[1:]]
        return {int(row[1].partition(":")[2], 16) for row in rows if row[3] == "01"}


@dataclass
class Replica:
    name: str
    ip: str
    restarts: int
    process: Process


@dataclass
class Testbed:
    cluster: Cluster
    operator: ChartOperator
    fleet: Fleet
    recorder: Recorder
    evidence: Evidence
    # Within a namespace that has a CronJob called `probe`, whose Jobs make no pod.
    probes: Kube
    # The history service's database, if that is a server of its own.
    database: PostgreSQL | None = None

    @property
    def kube(self) -> Kube:
        return self.cluster.kube

    def leader_name(self) -> str:
        lease = self.kube.get("leases", f"{self.operator.name}-leader", self.operator.namespace)
        return str(lease["spec"].get("holderIdentity", ""))

    def replicas(self) -> list[Replica]:
        """Both of them, once they are ready, the leader first."""

        def ready() -> list[Replica]:
            pods = [pod for pod in retry(self.operator.pods) if "deletionTimestamp" not in pod["metadata"]]
            leader = retry(self.leader_name)
            pods.sort(key=lambda pod: not leader.startswith(pod["metadata"]["name"]))
            assert len(pods) == 2 and leader.startswith(pods[0]["metadata"]["name"])
            assert all(pod["status"]["containerStatuses"][0]["ready"] for pod in pods)
            return [self._replica(pod) for pod in pods]

        return wait_for(ready, 180, what="two ready replicas, one of them leading", every=1)

    def _replica(self, pod: Object) -> Replica:
        (container,) = pod["status"]["containerStatuses"]
        process = Process(self.cluster, container)
        assert process.directory.exists()
        return Replica(pod["metadata"]["name"], pod["status"]["podIP"], container["restartCount"], process)

    def probe(self, since: float, record: list[float]) -> float:
        """Create a Job, and record the seconds until it has a receipt, which only a working leader writes.

        If it gets none, that is the operator's failure and not the fault's: the time waited is recorded all the same.
        """
        name = f"probe-{uuid.uuid4().hex[:6]}"
        retry(lambda: self.probes.manual_job("probe", name), done_if=(409,))
        with suppress(AssertionError):
            wait_for(lambda: name in [r["status"].get("jobName") for r in retry(self.probes.receipts)], PROBE_SECONDS)
        record.append(seconds := time.time() - since)
        retry(lambda: self.probes.delete("jobs", name), done_if=(404,))
        return seconds

    def inside(self, *argv: object) -> str:
        return run(*self.cluster.enter, *argv).stdout

    @contextmanager
    def filtering(self, chain: str, *rules: str) -> Iterator["Filter"]:
        """Rules in the packet filter of the cluster's own network namespace, for the length of the block."""
        found = Filter(self, chain, f"fault-{uuid.uuid4().hex[:8]}")
        added = []
        try:
            for rule in rules:
                words = ["-m", "comment", "--comment", found.label, *rule.split()]
                self.inside("iptables", "--wait", "--insert", chain, *words)
                added.append(words)
            yield found
        finally:
            for words in added:
                self.inside("iptables", "--wait", "--delete", chain, *words)


@dataclass
class Filter:
    testbed: Testbed
    chain: str
    label: str

    def packets(self) -> int:
        listed = self.testbed.inside("iptables", "--wait", "--list", self.chain, "--numeric", "--verbose", "--exact")
        return sum(int(line.split()[0]) for line in listed.splitlines() if self.label in line)
