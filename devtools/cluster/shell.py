"""Running a program to its end, and telling the user what is going on."""

import shlex
import subprocess
import sys
from typing import Any


class HarnessError(Exception):
    """A failure whose message is all that the user needs."""


def say(message: str) -> None:
    print(f"==> {message}", file=sys.stderr, flush=True)


def run(*argv: object, check: bool = True, **options: Any) -> subprocess.CompletedProcess[str]:
    """Run quietly; the output is in the result, or in the error."""
    words = [str(word) for word in argv]
    result = subprocess.run(words, capture_output=True, text=True, **options)
    if check and result.returncode:
        output = (result.stdout + result.stderr)[-6000:]
        raise HarnessError(f"{shlex.join(words)} exited with {result.returncode}:\n{output}")
    return result
