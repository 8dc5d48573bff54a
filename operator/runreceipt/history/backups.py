"""Backing up and restoring SQLite's database while the service runs.

Each copy passes through a file beside the database, since the pod has nowhere else to write.
"""

import logging
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

log = logging.getLogger(__name__)


def _restored(file: Path) -> Path:
    return file.with_name(f"restored-{file.name}")


def _connect(file: Path, options: str) -> "closing[sqlite3.Connection]":
    return closing(sqlite3.connect(f"{file.resolve().as_uri()}?{options}", uri=True))


def back_up(file: Path, output: BinaryIO) -> None:
    with tempfile.TemporaryDirectory(dir=file.parent) as directory:
        copy = Path(directory) / "backup"
        with _connect(file, "mode=rw") as database:
            # So that the copy too can give the space of deleted rows back.
            database.execute("PRAGMA auto_vacuum = INCREMENTAL")
            database.execute("VACUUM INTO ?", (str(copy),))
        with copy.open("rb") as reader:
            shutil.copyfileobj(reader, output)


def restore(file: Path, backup: BinaryIO) -> None:
    """Check the backup, and leave it for the service's next start. Raises ValueError."""
    with tempfile.TemporaryDirectory(dir=file.parent) as directory:
        copy = Path(directory) / "backup"
        with copy.open("wb") as writer:
            shutil.copyfileobj(backup, writer)
        try:
            with _connect(copy, "immutable=1") as database:
                (verdict,) = database.execute("PRAGMA quick_check").fetchone()
                database.execute("SELECT version_num FROM alembic_version, receipts LIMIT 1")
        except sqlite3.Error as error:
            verdict = str(error)
        if verdict != "ok":
            raise ValueError(f"this is not a whole backup of history, so nothing was changed: {verdict}")
        copy.replace(_restored(file))


def take_restored(file: Path) -> None:
    """Call it before the database is opened."""
    if _restored(file).exists():
        for suffix in ("-wal", "-shm"):
            file.with_name(file.name + suffix).unlink(missing_ok=True)
        _restored(file).replace(file)
        log.warning("replaced the database with the restored backup")
