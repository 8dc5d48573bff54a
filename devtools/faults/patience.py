"""The suite's own requests, which have to get through the faults that it injects."""

from collections.abc import Callable, Container
from typing import TypeVar

from devtools.cluster.kube import ApiError
from devtools.cluster.waiting import wait_for

T = TypeVar("T")


def insist(request: Callable[[], T], *, done_if: Container[int] = (), timeout: float = 120) -> T | None:
    """Repeat a request while the API server or a webhook is away. `done_if` has the refusals that a repeat may get."""

    def answered() -> list[T | None]:
        try:
            return [request()]
        except ApiError as error:
            if error.status in done_if:
                return [None]
            raise ConnectionError(str(error)) from error

    return wait_for(answered, timeout, what="the API server to take a request", every=1)[0]
