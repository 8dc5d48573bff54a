"""The pages' addresses, relative to the root of the site. People bookmark them, so they never change."""

from urllib.parse import quote


def _path(*parts: str) -> str:
    return "/".join(quote(part, safe="") for part in parts)


def cronjob(namespace: str, name: str) -> str:
    return _path("cronjobs", namespace, name)


def receipt(namespace: str, name: str) -> str:
    return _path("receipts", namespace, name)


def lock(lease: str) -> str:
    """`lease` is `namespace/name`."""
    return _path("locks", *lease.split("/", 1))
