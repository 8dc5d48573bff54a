"""Masking secrets in a log, and then cutting it to size. Patterns are RE2's, so their time is linear in the log's."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import re2

MAX_LINES = 200
MAX_BYTES = 16 * 1024
MASK = "[masked]"

_SECRET_NAME = (
    r"(?:passw(?:or)?d|passphrase|pwd|secret|token|credentials?|signature|(?:api|access|account|private)[-_]?key)"
)

# If a pattern has groups, only those are masked.
BUILT_IN = (
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(?:-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----|\z)",
    # A private key whose first line is no longer in the log.
    r"(?m:^[A-Za-z0-9+/=]+\r?\n)+-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----",
    r"(?i)[a-z][a-z0-9+.-]*://[^\s/:@]*:([^\s/]+)@",
    r"""(?i)(?:authorization|cookie)["']?[ \t]*[:=][ \t]*["']?([^\r\n"']+)""",
    r"(?i)\bbearer[ \t]+([a-z0-9._~+/=-]{16,})",
    rf"""(?i){_SECRET_NAME}(?:[-_]?key(?:[-_]?base)?)?\\?["']?[ \t]*(?:=>|[:=])[ \t]*"""
    r"""(?:\\?"([^"\r\n]*)"|'([^'\r\n]*)'|([^\s&"']+))""",
    rf"(?i)--[a-z-]*{_SECRET_NAME}[ \t]+([^\s-]\S*)",
    r"[?&]sig=([^\s&]+)",
    r"eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*",
    r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"\b(?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|[sr]k_live_|sk-|AIza|npm_|hvs\.)[A-Za-z0-9_-]{20,}",
    r"hooks\.slack\.com/services/(\S+)",
)


class Tail(NamedTuple):
    text: str
    truncated: bool


def compiled(pattern: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error.args[0]
        raise ValueError(f"{pattern!r} is not an RE2 pattern: {reason}") from None


class Masker:
    def __init__(self, patterns: Iterable[str] = ()) -> None:
        self._patterns = [compiled(pattern) for pattern in (*BUILT_IN, *patterns)]

    def mask(self, text: str) -> str:
        """Every pattern sees the original text, so that one match cannot hide another."""
        spans = [
            match.span(group)
            for pattern in self._patterns
            for match in pattern.finditer(text)
            for group in range(1, pattern.groups + 1) or (0,)
        ]
        pieces: list[str] = []
        done = 0
        for start, end in sorted(span for span in spans if span[0] < span[1]):
            if start > done or not pieces:
                pieces += [text[done:start], MASK]
            done = max(done, end)
        return "".join([*pieces, text[done:]])

    def tail(self, data: bytes, *, starts_midway: bool = False) -> Tail:
        """`starts_midway` says that the data may begin inside a line, and so inside a secret."""
        if starts_midway:
            line_end = data.find(b"\n", 0, len(data) // 2)
            data = data[line_end + 1 if line_end >= 0 else len(data) // 2 :]
        masked = self.mask(data.decode(errors="replace"))
        lines = masked.removesuffix("\n").split("\n")[-MAX_LINES:]
        kept = ("\n".join(lines) + "\n" * masked.endswith("\n")).encode()[-MAX_BYTES:].decode(errors="ignore")
        return Tail(kept, starts_midway or len(kept) < len(masked))
