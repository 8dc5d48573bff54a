"""Running a program to its end, and telling the user what is going on."""

import shlex
import signal
import subprocess
import sys
from typing import Any


class HarnessError(Exception):
    """A failure whose message is all that the user needs."""


def say(message: str) -> None:
    print(f"==> {message}", file=sys.stderr, flush=True)


def unignore_signals_in_children() -> None:
    """A shell's background job ignores SIGINT and SIGQUIT, and nohup ignores SIGHUP. So would all that we start.

    A handler that does nothing has the same effect on this process, and a child gets the default action instead.
    """
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def run(*argv: object, check: bool = True, **options: Any) -> subprocess.CompletedProcess[str]:
    """Run quietly; the output is in the result, or in the error."""
    words = [str(word) for word in argv]
    result = subprocess.run(words, capture_output=True, text=True, **options)
    if check and result.returncode:
        output = (result.stdout + result.stderr)[-6000:]
        raise HarnessError(f"{shlex.join(words)} exited with {result.returncode}:\n{output}")
    return result
