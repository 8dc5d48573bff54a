"""Who is calling: the pod that a token is bound to, and how often it may call."""

import hashlib
import time
from collections import OrderedDict
from typing import NamedTuple

import msgspec

from runreceipt.kube.client import Client
from runreceipt.model import names
from runreceipt.model.base import Shape

REVIEWS = "/apis/authentication.k8s.io/v1/tokenreviews"
# How long a review stands. Whether the pod still exists is checked on every request.
TRUSTED_SECONDS = 300
REMEMBERED = 20_000


class Caller(NamedTuple):
    namespace: str
    pod: str
    pod_uid: str


class _User(Shape, kw_only=True):
    username: str = ""
    extra: dict[str, list[str]] = msgspec.field(default_factory=dict)


class _Outcome(Shape, kw_only=True):
    authenticated: bool = False
    audiences: tuple[str, ...] = ()
    user: _User = msgspec.field(default_factory=_User)


class _Review(Shape, kw_only=True):
    status: _Outcome


class Allowance:
    """A token bucket for each caller."""

    def __init__(self, per_second: float, burst: float) -> None:
        self._rate, self._burst = per_second, burst
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()

    def left(self, caller: str) -> float:
        tokens, at = self._buckets.get(caller, (self._burst, 0))
        return min(self._burst, tokens + (time.monotonic() - at) * self._rate)

    def take(self, caller: str) -> bool:
        left = self.left(caller)
        if left < 1:
            return False
        self._buckets[caller] = left - 1, time.monotonic()
        self._buckets.move_to_end(caller)
        while self.left(oldest := next(iter(self._buckets))) >= self._burst:  # a full bucket is as good as none
            del self._buckets[oldest]
            if not self._buckets:
                break
        return True


class Callers:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._reviewed: OrderedDict[bytes, tuple[Caller, float]] = OrderedDict()

    def remembered(self, token: str) -> Caller | None:
        now = time.monotonic()
        while self._reviewed and (len(self._reviewed) > REMEMBERED or next(iter(self._reviewed.values()))[1] < now):
            self._reviewed.popitem(last=False)
        found = self._reviewed.get(_digest(token))
        return found[0] if found else None

    async def review(self, token: str) -> Caller | None:
        """None unless the token is good, is for our audience and is bound to a pod."""
        asked = {"spec": {"token": token, "audiences": [names.AUDIENCE]}}
        outcome = msgspec.json.decode(await self._client.request("POST", REVIEWS, asked), type=_Review).status
        account = outcome.user.username.split(":")
        pod, uid = (outcome.user.extra.get(f"authentication.kubernetes.io/pod-{part}") for part in ("name", "uid"))
        if not (outcome.authenticated and names.AUDIENCE in outcome.audiences and pod and uid):
            return None
        if len(account) != 4 or account[:2] != ["system", "serviceaccount"]:
            return None
        caller = Caller(account[2], pod[0], uid[0])
        self._reviewed[_digest(token)] = caller, time.monotonic() + TRUSTED_SECONDS
        return caller


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()
