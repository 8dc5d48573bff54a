"""The first schema. A released migration never changes: add another."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _id() -> sa.Column[int]:
    return sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True)


def _texts(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text, nullable=False) for name in names]


def _numbers(*names: str, nullable: bool = False) -> list[sa.Column[int]]:
    return [sa.Column(name, sa.BigInteger, nullable=nullable) for name in names]


def _body() -> sa.Column[bytes]:
    return sa.Column("body", sa.LargeBinary, nullable=False)


def upgrade() -> None:
    op.create_table("state", sa.Column("name", sa.Text, primary_key=True), *_texts("value"))

    op.create_table("namespaces", _id(), *_texts("uid", "name"), *_numbers("gone_at", nullable=True))
    op.create_index("namespaces_by_uid", "namespaces", ["uid"], unique=True)

    op.create_table(
        "cronjobs",
        _id(),
        *_numbers("namespace_id"),
        *_texts("name", "team", "uid", "schedule", "time_zone", "lock", "lease"),
        *_numbers("latest_slot", "successes_dropped_until", "all_dropped_until"),
    )
    op.create_index("cronjobs_by_name", "cronjobs", ["namespace_id", "name"], unique=True)

    op.create_table(
        "receipts",
        _id(),
        *_numbers("cronjob_id"),
        *_texts("name"),
        *_numbers("first_slot", "last_slot"),
        sa.Column("manual", sa.Boolean, nullable=False),
        sa.Column("kind", sa.SmallInteger, nullable=False),
        *_texts("phase"),
        sa.Column("lease", sa.Text),
        *_numbers("ended_at"),
        sa.Column("superseded", sa.Text),
        _body(),
    )
    op.create_index("receipts_by_name", "receipts", ["name", "cronjob_id", "first_slot"], unique=True)
    op.create_index("receipts_by_cronjob", "receipts", ["cronjob_id", "last_slot", "id"])
    op.create_index("receipts_by_kind", "receipts", ["kind", "last_slot"])
    has_lease = sa.text("lease IS NOT NULL")
    columns = ["lease", "ended_at", "first_slot"]
    op.create_index("receipts_by_lease", "receipts", columns, sqlite_where=has_lease, postgresql_where=has_lease)

    op.create_table(
        "totals",
        sa.Column("cronjob_id", sa.BigInteger, primary_key=True),
        sa.Column("day", sa.Integer, primary_key=True),
        *_numbers("succeeded", "failed", "displaced", "missed", "skipped", "excused", "unknown", "not_archived"),
        *_numbers("made_up", "on_time", "timed", "run_seconds", "longest_seconds", "lock_seconds"),
        *_numbers("manual_runs", "retries", "interventions"),
        sqlite_with_rowid=False,
    )

    op.create_table(
        "actions",
        _id(),
        *_numbers("namespace_id", "at"),
        *_texts("name", "receipt"),
        *_numbers("cronjob_id", "slot", nullable=True),
        _body(),
    )
    op.create_index("actions_by_name", "actions", ["namespace_id", "name", "at"], unique=True)
    op.create_index("actions_by_slot", "actions", ["cronjob_id", "slot"])

    op.create_table(
        "logs",
        _id(),
        *_numbers("namespace_id", "at"),
        *_texts("job_uid", "pod", "container"),
        sa.Column("restart", sa.Integer, nullable=False),
        sa.Column("has_text", sa.Boolean, nullable=False),
        _body(),
    )
    op.create_index("logs_by_job", "logs", ["job_uid", "pod", "container", "restart"], unique=True)
    op.create_index("logs_by_time", "logs", ["at"])

    op.create_table(
        "incidents",
        sa.Column("destination", sa.Text, primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        _body(),
    )
    op.create_table("outbox", _id(), *_texts("destination"), *_numbers("created_at"), _body())
