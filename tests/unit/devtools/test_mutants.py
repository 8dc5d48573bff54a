"""The cheap half of `./dev mutants`, so that a rewritten rule cannot leave its mutant behind unnoticed."""

import pytest

from devtools.cluster.places import ROOT
from devtools.mutants import main
from devtools.mutants.catalogue import MUTANTS
from devtools.mutants.mutant import StaleMutant


@pytest.mark.parametrize("mutant", MUTANTS, ids=lambda mutant: mutant.name)
def test_each_mutant_still_applies_and_its_test_exists(mutant):
    assert mutant.old != mutant.new
    compile(mutant.applied(main.PACKAGE), mutant.file, "exec")
    file, _, test = mutant.test.partition("::")
    assert f"def {test.partition('[')[0]}(" in (ROOT / file).read_text()


def test_the_names_differ():
    assert len({mutant.name for mutant in MUTANTS}) == len(MUTANTS)


@pytest.mark.parametrize("change", [{"old": "no such code"}, {"old": "return"}, {"file": "moved.py"}])
def test_a_mutant_with_no_single_target_is_an_error(change):
    with pytest.raises(StaleMutant):
        MUTANTS[0]._replace(**change).applied(main.PACKAGE)


def test_only_a_failed_assertion_counts_as_caught(capsys):
    real = next(mutant for mutant in MUTANTS if mutant.name == "token-from-clock")
    harmless = real._replace(name="harmless", new=f"(0 + {real.old})")
    crashing = real._replace(name="crashing", new="no_such_name")
    before = (main.PACKAGE / real.file).read_bytes()
    assert main.judge([real, harmless, crashing], jobs=1) == 1
    verdicts = {tuple(line.split()[:2]) for line in capsys.readouterr().out.splitlines()}
    assert {("token-from-clock", "caught"), ("harmless", "SURVIVED"), ("crashing", "BROKE")} <= verdicts
    assert (main.PACKAGE / real.file).read_bytes() == before
