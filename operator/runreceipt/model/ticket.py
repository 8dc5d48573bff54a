"""The HistoryTicket: how the plugin proves to the history service who its user is."""

from collections.abc import Mapping
from typing import Annotated, ClassVar

from runreceipt.model.base import Object, Resource, Shape, doc
from runreceipt.model.names import API_VERSION


class User(Shape, kw_only=True):
    username: Annotated[str, doc("The user's name.")]
    uid: Annotated[str, doc("The user's UID.")] = ""
    groups: Annotated[tuple[str, ...], doc("The user's groups.")] = ()
    extra: Annotated[Mapping[str, tuple[str, ...]], doc("What else the authenticator said about the user.")] = {}


class TicketSpec(Shape, kw_only=True):
    secret_hash: Annotated[
        str, doc("The SHA-256, in hex, of a secret that only its creator knows.", pattern="^[0-9a-f]{64}$")
    ]
    user: Annotated[User | None, doc("The authenticated user. A webhook sets it, whatever was sent.")] = None


class HistoryTicket(Object, kw_only=True):
    """Proves its creator's identity to the history service, which deletes it on first use or after a minute."""

    resource: ClassVar[Resource] = Resource(API_VERSION, "HistoryTicket", "historytickets")
    spec: Annotated[TicketSpec, doc("The proof.")]
