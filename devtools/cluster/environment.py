"""The cluster of `./dev up`: a whole node for root, and a control plane with a local operator for anyone else."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from devtools.cluster import chart, history, images, tools
from devtools.cluster.control_plane import ControlPlane
from devtools.cluster.node import Cluster
from devtools.cluster.operators import REPOSITORY, ChartOperator, LocalOperator
from devtools.cluster.places import locked, state_dir
from devtools.cluster.shell import HarnessError, say

# Many tests share this controller manager, and should not queue behind its default 20 requests a second.
SHARED_RATE = ("--kube-api-qps=100", "--kube-api-burst=200")


class Environment:
    def __init__(self, directory: Path | None = None) -> None:
        self.directory = directory or state_dir()
        self.plane: ControlPlane
        self.operator: ChartOperator | LocalOperator
        if tools.is_root():
            self.plane = Cluster(self.directory / "cluster")
            self.operator = ChartOperator(self.plane)
        else:
            self.plane = ControlPlane(self.directory / "cluster")
            self.operator = LocalOperator(self.plane)

    @property
    def has_node(self) -> bool:
        return isinstance(self.plane, Cluster)

    def up(
        self,
        *,
        install: bool = True,
        wait: bool = True,
        audit: bool = False,
        values: chart.Values | None = None,
        with_history: bool = False,
    ) -> None:
        """The history service needs a node, and is left out without one."""
        tools.ensure_kubernetes()
        if self.has_node:
            tools.ensure_debian(tools.NODE_PACKAGES)
        image = self._build()
        say("Starting Kubernetes" if self.has_node else "Starting a control plane alone: running pods needs root")
        self.plane.up(controller_flags=SHARED_RATE, audit=audit)
        if with_history and isinstance(self.plane, Cluster):
            with self.entered():
                history.provide_volume(self.plane)
            values = {**history.ON, **(values or {})}
        if install:
            self._deploy(image, wait, values)
        elif image and isinstance(self.plane, Cluster):
            self.plane.load(image, f"{REPOSITORY}:dev")

    def redeploy(self, *, wait: bool = True) -> None:
        self._require_up()
        self._deploy(self._build(), wait, None)

    def down(self) -> None:
        with locked(self.directory / "throwaway" / "lock"):
            _sweep(self.directory / "throwaway")
        for private in self.directory.glob("private/*"):
            type(self.plane)(private).down()
        self.plane.down()

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Make this cluster the one that this thread, and any command that it runs, talks to."""
        self._require_up()
        before = dict(os.environ)
        os.environ.update(
            KUBECONFIG=str(self.plane.kubeconfig),
            KUBECACHEDIR=str(self.plane.directory / "cache"),
            RUNRECEIPT_DEV_DIR=str(self.directory),
        )
        # A proxy cannot reach into the cluster, and Helm's own variables would outrank the kubeconfig.
        for name in before:
            if name.lower() in ("http_proxy", "https_proxy", "all_proxy") or name.startswith("HELM_KUBE"):
                del os.environ[name]
        try:
            with ExitStack() as stack:
                if isinstance(self.plane, Cluster):
                    stack.enter_context(self.plane.network())
                yield
        finally:
            os.environ.clear()
            os.environ.update(before)

    @property
    def is_entered(self) -> bool:
        return os.environ.get("KUBECONFIG") == str(self.plane.kubeconfig)

    def _require_up(self) -> None:
        if not self.plane.is_up:
            raise HarnessError(f"No cluster is up in {self.directory}. Start one with ./dev up")
        tools.ensure_kubernetes()

    def _build(self) -> images.Image | None:
        if not self.has_node:
            return None
        say("Building the operator's image")
        return images.operator()

    def _deploy(self, image: images.Image | None, wait: bool, values: chart.Values | None) -> None:
        with self.entered():
            if isinstance(self.operator, ChartOperator):
                say("Installing the chart")
                self.operator.deploy(image, values)
            else:
                say("Starting the operator as a local process")
                self.operator.stop()
                self.operator.install(values).process.start()
            if wait:
                self.operator.wait_ready()
                if isinstance(self.plane, Cluster):
                    history.wait_ready(self.plane)


@contextmanager
def throwaway() -> Iterator[Environment]:
    """An environment apart from that of `./dev up`, erased when the block ends. Call its `up`."""
    home = state_dir() / "throwaway"
    with ExitStack() as stack:
        with locked(home / "lock"):
            _sweep(home)
            directory = Path(tempfile.mkdtemp(dir=home))
            stack.enter_context(locked(directory / "in-use"))
        try:
            yield Environment(directory)
        finally:
            say("Taking the cluster down")
            _erase(directory)


def _sweep(home: Path) -> None:
    """Erase the throwaway environments whose owners were killed, which is when their lock is free."""
    for claim in list(home.glob("*/in-use")):
        with suppress(BlockingIOError, FileNotFoundError), claim.open() as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            _erase(claim.parent)


def _erase(directory: Path) -> None:
    Environment(directory).down()
    shutil.rmtree(directory)
