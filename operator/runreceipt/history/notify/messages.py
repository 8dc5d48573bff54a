"""What a notification says. No I/O.

Chat services each have their own markup, and their own way to mention everyone. So a message holds only characters
that none of them acts on, and never a log or a termination message.
"""

import re
from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum

from runreceipt.formats import durations
from runreceipt.model import names
from runreceipt.model.base import Shape
from runreceipt.rules.causes import reasons
from runreceipt.rules.troubles.advice import ours
from runreceipt.rules.troubles.trouble import Severity, Trouble
from runreceipt.views.text import clock, command_line, plural

STEPS_SHOWN = 5
DIGEST_LINES = 30
LONGEST_LINE = 400
_UNSAFE = re.compile(r"[^A-Za-z0-9 .,:;=/'\"()+_-]|://")


class Tone(StrEnum):
    """The values are Apprise's."""

    FAILURE = "failure"
    WARNING = "warning"
    SUCCESS = "success"


class Message(Shape, kw_only=True):
    # A repeat of the message has the same one.
    id: str
    title: str
    body: str
    tone: Tone
    # It may have arrived, so it must not become part of a digest.
    attempted: bool = False

    @property
    def text(self) -> str:
        return f"{self.body}\n\nMessage id: {self.id}"


def plain(text: str) -> str:
    return _UNSAFE.sub("?", text[:LONGEST_LINE])


def _id(*parts: str) -> str:
    return names.digest(*parts, length=12)


def _link(url: str, namespace: str, cronjob: str) -> list[str]:
    return [f"{url.rstrip('/')}/cronjobs/{namespace}/{cronjob}"] if url else []


def opened(
    trouble: Trouble, since: datetime, *, blocked: int = 0, unknown: Sequence[str] = (), url: str = ""
) -> Message:
    """`blocked` is the number of other CronJobs that wait behind it. `unknown` is as in `Route`."""
    lines = [plain(trouble.headline)]
    if trouble.cause:
        lines.append(plain(f"Cause: {reasons.headline(trouble.cause)}."))
    if blocked:
        lines.append(f"It blocks {plural(blocked, 'other CronJob')}.")
    lines += [f"Since {clock(trouble.since)}.", ""]
    lines += ["To see why:", command_line(ours(trouble.namespace, "explain", trouble.cronjob))]
    steps = [(step.text, command_line(step.command)) if step.command else (step.text,) for step in trouble.steps]
    # A command must be exact, so one that cannot be shown as it is is left to `explain`.
    lines += [line for step in steps[:STEPS_SHOWN] if all(plain(line) == line for line in step) for line in step]
    lines += _link(url, trouble.namespace, trouble.cronjob)
    if unknown:
        lines += [
            "",
            plain(f"Its setting notify names {', '.join(unknown)}, which is no destination for its namespace."),
        ]
    return Message(
        id=_id(trouble.id, since.isoformat()),
        title=f"{trouble.namespace}/{trouble.cronjob}: {trouble.kind} ({trouble.severity})",
        body="\n".join(lines),
        tone=Tone.FAILURE if trouble.severity == Severity.CRITICAL else Tone.WARNING,
    )


def ended(trouble_id: str, opening: Message, since: datetime, now: datetime, *, url: str = "") -> Message:
    namespace, cronjob, kind, *_ = trouble_id.split("/")
    headline = opening.body.partition("\n")[0]
    lines = [f"This trouble is over or acknowledged, after {durations.show(now - since)}.", f"It was: {headline}"]
    lines += [f"This ends message {opening.id}.", *_link(url, namespace, cronjob)]
    title = f"{namespace}/{cronjob}: {kind} has ended"
    return Message(id=_id(opening.id, "ended"), title=title, body="\n".join(lines), tone=Tone.SUCCESS)


def digest(messages: Sequence[Message], *, url: str = "") -> Message:
    over = sum(message.tone == Tone.SUCCESS for message in messages)
    counts = {"began": len(messages) - over, "ended": over}
    tones = list(Tone)
    worst_first = sorted(messages, key=lambda message: tones.index(message.tone))
    lines = [f"- {message.title} (id {message.id})" for message in worst_first[:DIGEST_LINES]]
    if len(messages) > DIGEST_LINES:
        lines.append(f"- and {len(messages) - DIGEST_LINES} more")
    lines += ["", "To see what is wrong now:", "kubectl receipts -A", *([url] if url else [])]
    return Message(
        id=_id(*(message.id for message in messages)),
        title="CronJobs: " + ", ".join(f"{plural(n, 'trouble')} {what}" for what, n in counts.items() if n),
        body="\n".join(lines),
        tone=worst_first[0].tone,
    )
