import sys

import pytest

from devtools.cluster.places import ROOT
from devtools.cluster.shell import run

PARENT = """if True:
    import os, signal, subprocess, sys
    from devtools.cluster.shell import unignore_signals_in_children

    number = signal.Signals["SIG" + sys.argv[1]]
    unignore_signals_in_children()
    os.kill(os.getpid(), number)
    print(subprocess.run(["sh", "-c", f"ulimit -c 0; kill -{number:d} $$"]).returncode == -number)
"""


@pytest.mark.parametrize("name", ["INT", "QUIT", "HUP"])
def test_a_signal_that_the_suite_ignores_still_ends_its_children(name):
    ignoring = ("sh", "-c", f'trap "" {name}; exec "$@"', "sh")
    assert run(*ignoring, sys.executable, "-c", PARENT, name, cwd=ROOT).stdout == "True\n"
