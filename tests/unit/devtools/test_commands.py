"""`./dev test` runs no other command of `./dev` in full, so a change to the product could break one unnoticed."""

import importlib

import pytest

from devtools.__main__ import DELEGATED


@pytest.mark.parametrize("name", sorted(DELEGATED.keys() - {"test"}))
def test_the_command_loads_and_explains_itself(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        importlib.import_module(DELEGATED[name][1]).main(["--help"])
    assert f"usage: ./dev {name}" in capsys.readouterr().out
