"""The run's OnRequest lock, and skips for a lock of the workload's own."""

import contextlib
import threading
import time
from collections.abc import Iterator

from runreceipt_sidecar import log
from runreceipt_sidecar.caller import Caller, Gone
from runreceipt_sidecar.errors import HELD, UNREACHABLE, Json, Refused
from runreceipt_sidecar.handoff import HandoffFile
from runreceipt_sidecar.operator_client import insist
from runreceipt_sidecar.relay import Relay
from runreceipt_sidecar.state import State, count
from runreceipt_sidecar.store import Store

POLL_SECONDS = 1


class Locks:
    def __init__(self, store: Store, relay: Relay, handoff: HandoffFile, patience: float) -> None:
        self._store = store
        self._relay = relay
        self._handoff = handoff
        self._patience = patience
        # Two callers' requests could overtake each other, and leave the two sides at odds over who has the lock.
        self._turn = threading.Lock()

    def acquire(self, wait: float, caller: Caller) -> Json:
        deadline = time.monotonic() + wait
        while not self._turn.acquire(timeout=POLL_SECONDS):
            caller.pause(0)
        try:
            return self._acquire(deadline, caller)
        finally:
            self._turn.release()

    @contextlib.contextmanager
    def reading_a_request(self) -> Iterator[None]:
        """A malformed request is still a run that asked for its lock and did not get it."""
        try:
            yield
        except Refused as refusal:
            self._wanted(refusal.error)
            raise

    def _wanted(self, error: str = UNREACHABLE) -> None:
        """From here until a grant the run cannot pass for a success, whether it dies or says `|| exit 0`."""
        with self._store.change() as state:
            if state.grant is None:
                state.no_lock, state.no_lock_error = {"how": "Unanswered", "at": log.now()}, error
                state.mutated_before_lock |= state.mutated_unlocked

    def _acquire(self, deadline: float, caller: Caller) -> Json:
        self._wanted()
        try:
            grant = self._ask(deadline, caller)
        except Refused as refusal:
            if refusal.error == HELD:
                self._record_skip(refusal)
            else:
                log.warning("lock not granted", error=refusal.error, cause=str(refusal))
                self._wanted(refusal.error)
            raise
        with self._store.change() as state:
            state.grant = grant
            state.grant_must_reread |= grant["mustReread"]
            state.no_lock = None
        self._handoff.publish()
        log.info("lock granted", **grant)
        return grant

    def _ask(self, deadline: float, caller: Caller) -> Json:
        waiting = False

        def attempt(timeout: float) -> Json:
            nonlocal waiting
            waiting = time.monotonic() < deadline
            return self._relay.send("/v1/lock", timeout, waiting=waiting)

        while True:
            try:
                return insist(attempt, max(self._patience, deadline - time.monotonic()), caller.pause)
            except Refused as refusal:
                if refusal.error != HELD or not waiting:
                    raise
                if caller.gone(max(0, min(POLL_SECONDS, deadline - time.monotonic()))):
                    self._record_skip(refusal)
                    raise Gone from None

    def _record_skip(self, refusal: Refused) -> None:
        with self._store.change() as state:
            state.grant = None
            state.no_lock, state.no_lock_error = {"how": "Refused", "at": log.now()}, HELD
            count(state.skips, (refusal.details.get("verdict") or {}).get("reason") or _reason(state))
        log.info("lock refused", error=refusal.error, cause=str(refusal))
        self._relay.flush()

    def release(self) -> Json:
        """It never fails for want of the operator: the lock is given back at the end of the run in any case."""
        with self._turn:
            with self._store.change() as state:
                state.grant = None
            try:
                insist(lambda timeout: self._relay.send("/v1/unlock", timeout), self._relay.brief())
            except Refused as refusal:
                if refusal.error != UNREACHABLE:
                    raise
                return {"released": False}
        return {"released": True}

    def skip(self, lock: str, owner: str, age: float | None) -> Json:
        away: Json = {"how": "OwnLock", "at": log.now(), "lock": lock, "owner": owner}
        if age is not None:
            away["ageSeconds"] = round(age)
        with self._store.change() as state:
            if state.own_lock is None:
                count(state.skips, _reason(state))
            state.own_lock = away
            state.mutated_before_lock |= state.mutated_unlocked
        log.info("skipped for the workload's own lock", lock=lock, owner=owner)
        self._relay.flush()
        return {}


def _reason(state: State) -> str:
    return "DirtyLockSkip" if state.read_unlocked else "CleanLockSkip"
