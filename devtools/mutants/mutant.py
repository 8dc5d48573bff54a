"""One safety rule, the edit that removes it, and the test that must then fail."""

import ast
from pathlib import Path
from typing import NamedTuple


class StaleMutant(Exception):
    """The source no longer has exactly one place that the mutant would change."""


class Mutant(NamedTuple):
    name: str
    rule: str
    # Within operator/runreceipt.
    file: str
    # Both are matched against the source as `ast.unparse` writes it, so that line breaks and comments do not matter:
    # single quotes, and one line for each statement.
    old: str
    new: str
    # A pytest node id.
    test: str

    def applied(self, package: Path) -> str:
        """The text of its file with the rule removed."""
        path = package / self.file
        source = ast.unparse(ast.parse(path.read_text())) if path.is_file() else ""
        if (count := source.count(self.old)) != 1:
            raise StaleMutant(
                f"mutant {self.name}: {self.file} has {self.old!r} {count} times, and must have it once."
                " If the rule was rewritten or moved, update devtools/mutants/catalogue.py"
            )
        return source.replace(self.old, self.new)
