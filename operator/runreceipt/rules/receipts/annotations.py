"""A receipt's annotations hold what must survive release 0.1.0, which drops the status fields that it does not know."""

from collections.abc import Mapping
from datetime import datetime

from msgspec.structs import replace

from runreceipt.model.receipt import RunReceipt


def annotated(receipt: RunReceipt, annotations: Mapping[str, str]) -> RunReceipt:
    if annotations.items() <= receipt.metadata.annotations.items():
        return receipt
    return replace(
        receipt, metadata=replace(receipt.metadata, annotations={**receipt.metadata.annotations, **annotations})
    )


def time_in(receipt: RunReceipt, annotation: str) -> datetime | None:
    text = receipt.metadata.annotations.get(annotation)
    return datetime.fromisoformat(text) if text else None
