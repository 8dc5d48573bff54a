"""Incidents and unsent messages in the database. A message is stored in the transaction that decides to send it."""

import logging
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

import sqlalchemy as sa
from msgspec.structs import replace

from runreceipt.history.notify import incidents as rules
from runreceipt.history.notify import messages
from runreceipt.history.notify.destinations import Route
from runreceipt.history.notify.incidents import Incident
from runreceipt.history.notify.messages import Message
from runreceipt.history.store.encoding import pack, seconds, unpack
from runreceipt.history.store.schema import incidents, outbox
from runreceipt.rules.troubles.trouble import Trouble

log = logging.getLogger(__name__)

# Messages wait until none has come for QUIET, but no longer than GATHER, so that a storm can become one digest.
QUIET = timedelta(seconds=10)
GATHER = timedelta(minutes=1)
DIGEST_FROM = 4
# A message that its destination refuses would otherwise hold up the later ones for ever.
GIVE_UP_AFTER = timedelta(days=1)


class Letter(NamedTuple):
    row: int
    message: Message


def record(
    connection: sa.Connection,
    present: Sequence[tuple[Trouble, Route]],
    destinations: Collection[str],
    now: datetime,
    url: str = "",
) -> dict[str, int]:
    """Bring the incidents up to date. Returns the number of unsent messages of each destination that has any."""
    for table in (incidents, outbox):
        connection.execute(table.delete().where(table.c.destination.not_in(list(destinations))))
    stored = {(r.destination, r.key): unpack(Incident, r.body) for r in connection.execute(sa.select(incidents))}
    outcome = rules.advance(stored, present, now, url=url)
    for destination, key in (key for key in stored if outcome.incidents.get(key) != stored[key]):
        connection.execute(incidents.delete().filter_by(destination=destination, key=key))
    for (destination, key), incident in outcome.incidents.items():
        if stored.get((destination, key)) != incident:
            connection.execute(incidents.insert().values(destination=destination, key=key, body=pack(incident)))
    for destination, message in outcome.messages:
        connection.execute(outbox.insert().values(destination=destination, created_at=seconds(now), body=pack(message)))
    counts = connection.execute(sa.select(outbox.c.destination, sa.func.count()).group_by(outbox.c.destination))
    return {destination: count for destination, count in counts}  # noqa: C416


def take(connection: sa.Connection, destination: str, now: datetime, url: str = "") -> Letter | None:
    """The message to send now, if any. It stays in the outbox until `sent`."""
    rows = connection.execute(sa.select(outbox).filter_by(destination=destination).order_by(outbox.c.id)).all()
    if not rows:
        return None
    first, message = rows[0], unpack(Message, rows[0].body)
    if message.attempted:
        if first.created_at > seconds(now - GIVE_UP_AFTER):
            return Letter(first.id, message)
        log.error("giving up on a notification", extra={"destination": destination, "id": message.id})
        sent(connection, Letter(first.id, message))
        return take(connection, destination, now, url)
    if rows[-1].created_at > seconds(now - QUIET) and first.created_at > seconds(now - GATHER):
        return None
    if len(rows) >= DIGEST_FROM:
        message = messages.digest([unpack(Message, row.body) for row in rows], url=url)
        connection.execute(outbox.delete().filter_by(destination=destination).where(outbox.c.id > first.id))
    message = replace(message, attempted=True)
    connection.execute(outbox.update().filter_by(id=first.id).values(body=pack(message), created_at=seconds(now)))
    return Letter(first.id, message)


def sent(connection: sa.Connection, letter: Letter) -> None:
    connection.execute(outbox.delete().filter_by(id=letter.row))
