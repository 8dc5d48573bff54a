"""Carries the fields that this version does not know from a read to the write that follows it.

There are three versions of a piece of JSON: as it was `stored`, as this version `read` it, and as it is to be
`written`. Whatever the write did not change goes back as it was stored.
"""

from typing import Any


def differences(stored: Any, read: Any) -> tuple[Any, Any]:
    """Both without the fields on which they agree. `carry` needs no more."""
    if not (isinstance(stored, dict) and isinstance(read, dict)):
        return stored, read
    pairs = {key: differences(value, read[key]) for key, value in stored.items() if key in read and value != read[key]}
    unknown = {key: value for key, value in stored.items() if key not in read}
    return unknown | {key: pair[0] for key, pair in pairs.items()}, {key: pair[1] for key, pair in pairs.items()}


def carry(stored: Any, read: Any, written: Any) -> Any:
    """`written`, with all that the read left out. A field or list item that the write removes takes its parts along."""
    if isinstance(stored, dict) and isinstance(read, dict) and isinstance(written, dict):
        unknown = {key: value for key, value in stored.items() if key not in read}
        return unknown | {
            key: carry(stored[key], read[key], value) if key in stored and key in read else value
            for key, value in written.items()
        }
    if isinstance(stored, list) and isinstance(read, list) and isinstance(written, list) and len(stored) == len(read):
        origins = _origins(read, written)
        return [
            carry(stored[origins[at]], read[origins[at]], item) if at in origins else item
            for at, item in enumerate(written)
        ]
    return stored if written == read else written


def _origins(read: list[Any], written: list[Any]) -> dict[int, int]:
    """Where each written item was in the list that was read: an equal item, or else one with the same first field."""
    origins: dict[int, int] = {}
    for identity in (_itself, _first_field):
        for at, item in enumerate(written):
            same = (was for was, old in enumerate(read) if identity(old) == identity(item))
            if (
                at not in origins
                and (was := next((was for was in same if was not in origins.values()), None)) is not None
            ):
                origins[at] = was
    return origins


def _itself(item: Any) -> Any:
    return item


def _first_field(item: Any) -> Any:
    """A list's items begin with what names them: an attempt with its pod, a condition with its type."""
    return next(iter(item.items()), None) if isinstance(item, dict) else item
