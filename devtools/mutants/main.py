"""`./dev mutants`. The checkout is only read: each mutant is made in a copy of the package."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from devtools.cluster.places import ROOT
from devtools.mutants.catalogue import MUTANTS
from devtools.mutants.mutant import Mutant, StaleMutant

PACKAGE = ROOT / "operator" / "runreceipt"
LONGEST_SECONDS = 600


class Outcome(StrEnum):
    PASSED = "passed"
    # An assertion failed.
    FAILED = "failed"
    # The tests did not run, or ended in some other exception. That says nothing about the rule.
    BROKE = "broke"


class Result(NamedTuple):
    outcome: Outcome
    detail: str


def run_tests(source: Path, tests: Sequence[str]) -> Result:
    """Run the checkout's tests on the package in `source`, which comes before the installed one on the path."""
    report = source / "report.xml"
    report.unlink(missing_ok=True)
    script = (
        "import sys, pytest, runreceipt;"
        f"assert runreceipt.__file__.startswith({str(source)!r}), 'the copy was not imported';"
        "sys.exit(pytest.main(sys.argv[1:]))"
    )
    flags = ["-x", "-q", "--tb=short", "-p", "no:cacheprovider", f"--timeout={LONGEST_SECONDS}", f"--junitxml={report}"]
    done = subprocess.run(
        [sys.executable, "-c", script, *flags, *tests],
        cwd=ROOT,
        env=os.environ | {"PYTHONPATH": str(source)},
        capture_output=True,
        text=True,
    )
    output = (done.stdout + done.stderr)[-3000:]
    if done.returncode not in (0, 1) or not report.exists():
        return Result(Outcome.BROKE, output)
    results = ElementTree.parse(report)
    if done.returncode == 0:
        return Result(Outcome.PASSED if results.find(".//skipped") is None else Outcome.BROKE, output)
    failure = results.find(".//failure")
    message = "" if failure is None else failure.get("message", "")
    if message.startswith(("assert ", "AssertionError", "Failed: DID NOT")):
        return Result(Outcome.FAILED, message.splitlines()[0].removeprefix("AssertionError: ")[:100])
    return Result(Outcome.BROKE, output)


def try_mutant(mutant: Mutant, original: Path) -> Result:
    with tempfile.TemporaryDirectory(dir=original.parent) as directory:
        source = Path(directory)
        shutil.copytree(original / PACKAGE.name, source / PACKAGE.name)
        (source / PACKAGE.name / mutant.file).write_text(mutant.applied(original / PACKAGE.name))
        return run_tests(source, [mutant.test])


def judge(mutants: Sequence[Mutant], jobs: int) -> int:
    with tempfile.TemporaryDirectory(prefix="runreceipt-mutants-") as directory:
        original = Path(directory) / "original"
        shutil.copytree(PACKAGE, original / PACKAGE.name)
        try:
            for mutant in mutants:
                mutant.applied(original / PACKAGE.name)
        except StaleMutant as error:
            print(error)
            return 1
        baseline = run_tests(original, sorted({mutant.test for mutant in mutants}))
        if baseline.outcome != Outcome.PASSED:
            print(f"The tests do not pass with no rule removed, so a failure would show nothing:\n{baseline.detail}")
            return 1
        print("The tests pass with no rule removed.", flush=True)
        caught, width = 0, max(len(mutant.name) for mutant in mutants)
        with ThreadPoolExecutor(jobs) as pool:
            for mutant, result in zip(mutants, pool.map(lambda one: try_mutant(one, original), mutants), strict=True):
                caught += result.outcome == Outcome.FAILED
                verdict = {
                    Outcome.FAILED: f"caught    {result.detail}",
                    Outcome.PASSED: f"SURVIVED  {mutant.test} passes without the rule: {mutant.rule}",
                    Outcome.BROKE: f"BROKE     no assertion failed; mend the mutant or its test:\n{result.detail}",
                }
                print(f"{mutant.name:{width}}  {verdict[result.outcome]}", flush=True)
    print(f"{caught} of {len(mutants)} mutants were caught.")
    return 0 if caught == len(mutants) else 1


def main(argv: list[str]) -> int:
    by_name = {mutant.name: mutant for mutant in MUTANTS}
    parser = argparse.ArgumentParser(prog="./dev mutants", description="Show that a test fails for each safety rule.")
    parser.add_argument("names", nargs="*", metavar="MUTANT", help="only these mutants")
    parser.add_argument("--list", action="store_true", help="print each mutant with its rule and its test")
    parser.add_argument("-j", "--jobs", type=int, default=os.cpu_count() or 1, help="how many to try at once")
    options = parser.parse_args(argv)
    if unknown := [name for name in options.names if name not in by_name]:
        parser.error(f"there is no mutant {unknown[0]}: --list names them")
    mutants = [by_name[name] for name in options.names] or MUTANTS
    if options.list:
        print("\n".join(f"{mutant.name}\n  {mutant.rule}\n  {mutant.test}" for mutant in mutants))
        return 0
    return judge(mutants, max(options.jobs, 1))
