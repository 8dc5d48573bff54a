"""How far a slot's retries have come, as its own receipt records it."""

from enum import StrEnum

import msgspec

from runreceipt.model import names
from runreceipt.model.base import Shape
from runreceipt.model.receipt import RunReceipt
from runreceipt.rules.receipts import made_up
from runreceipt.rules.receipts.annotations import annotated


class State(StrEnum):
    # The next retry is due at the receipt's nextRetryAt.
    DUE = "Due"
    # The Job in `job` is about to be created, waits at the gate, or runs.
    UNDERWAY = "Underway"
    SUCCEEDED = "Succeeded"
    GIVEN_UP = "GivenUp"


class Retries(Shape, kw_only=True):
    state: str
    limit: int
    made: int = 0
    # The Job of the latest retry.
    job: str = ""
    # Why they were given up, as the end of a sentence.
    because: str = ""


_decoder = msgspec.json.Decoder(Retries)


def of(receipt: RunReceipt) -> Retries | None:
    text = receipt.metadata.annotations.get(names.RETRIES)
    return _decoder.decode(text) if text else None


def recorded(receipt: RunReceipt, retries: Retries) -> RunReceipt:
    return annotated(receipt, {names.RETRIES: msgspec.json.encode(retries).decode()})


def pending(receipt: RunReceipt) -> bool:
    """The slot has a retry left, so it has not failed yet."""
    found = of(receipt)
    return found is not None and found.state in (State.DUE, State.UNDERWAY)


def succeeded(receipt: RunReceipt) -> bool:
    found = of(receipt)
    return found is not None and found.state == State.SUCCEEDED


def is_retry(receipt: RunReceipt) -> bool:
    return made_up.made_for(receipt) == made_up.MadeFor.RETRY
