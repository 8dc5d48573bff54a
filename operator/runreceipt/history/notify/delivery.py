"""Sending one message through Apprise. It blocks."""

import logging
import re

from runreceipt.history.notify.messages import Message

SEND_SECONDS = 30


def _silence() -> None:
    """Their log lines can hold a URL, and a URL holds the destination's secret."""
    for name in ("apprise", "urllib3", "requests"):
        logger = logging.getLogger(name)
        logger.propagate = False
        if not logger.handlers:
            logger.addHandler(logging.NullHandler())


def understood(url: str) -> bool:
    import apprise  # 20 MiB, which an install without destinations does not need

    _silence()
    return apprise.Apprise.instantiate(url.strip()) is not None


def send(url: str, message: Message) -> str:
    """Why it failed, in words that quote neither the URL nor the reply. Empty if it was delivered."""
    import apprise

    _silence()
    asset = apprise.AppriseAsset(app_id="runreceipt", app_desc="runreceipt", async_mode=False)
    notifier = apprise.Apprise(url.strip(), asset=asset)
    with notifier.notify(
        message.text, message.title, message.tone.value, body_format="text", timeout=SEND_SECONDS
    ) as result:
        if result:
            return ""
        said = " ".join(entry.message for entry in result.logs())
        if status := re.search(r"error=([1-5][0-9][0-9])\b", said):
            return f"it answered with the HTTP status {status[1]}"
        if result.timeout_count:
            return f"it did not answer within {SEND_SECONDS} s"
        return "it could not be reached" if "connection error" in said.lower() else "it did not take the message"
