"""Where the harness keeps things, and how several runs share those places."""

import fcntl
import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "runreceipt"


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def state_dir() -> Path:
    """The home of this user's cluster: one per checkout, unless RUNRECEIPT_DEV_DIR names another."""
    return Path(os.environ.get("RUNRECEIPT_DEV_DIR") or CACHE / "state" / digest(str(ROOT))).resolve()


@contextmanager
def locked(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
