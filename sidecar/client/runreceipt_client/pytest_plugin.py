"""The `runreceipt` fixture. pytest loads this module by itself wherever the client is installed."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from runreceipt_client.testing import FakeSidecar


@pytest.fixture
def runreceipt(monkeypatch: pytest.MonkeyPatch) -> Iterator[FakeSidecar]:
    """A stand-in for the sidecar, which `run`, `receipt` and RUNRECEIPT_URL reach for the length of the test."""
    # Imported late: it needs Unix sockets, and a test run that never uses it must not.
    from runreceipt_client.testing import FakeSidecar

    with FakeSidecar() as sidecar:
        for name, value in sidecar.environment.items():
            monkeypatch.setenv(name, value)
        # A refused lock installs a hook, which is undone with the rest.
        monkeypatch.setattr(sys, "excepthook", sys.excepthook)
        yield sidecar
