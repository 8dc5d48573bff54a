"""Requests that have to get through while the API server or a webhook is being restarted."""

from collections.abc import Callable, Container
from typing import TypeVar, overload

from devtools.cluster.kube import ApiError
from devtools.cluster.waiting import wait_for

T = TypeVar("T")


@overload
def retry(request: Callable[[], T]) -> T: ...
@overload
def retry(request: Callable[[], T], *, done_if: Container[int]) -> T | None: ...
def retry(request: Callable[[], T], *, done_if: Container[int] = ()) -> T | None:
    """Repeat a request until it is accepted. A status in `done_if` means that an earlier try has taken effect."""

    def answered() -> list[T | None]:
        try:
            return [request()]
        except ApiError as error:
            if error.status in done_if:
                return [None]
            raise ConnectionError(str(error)) from error

    return wait_for(answered, what="the API server to accept a request", every=1)[0]
