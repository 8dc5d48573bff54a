"""CSV that is safe to open in a spreadsheet."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from typing import TextIO

import msgspec

from runreceipt.views.text import visible

_FORMULA = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def cell(value: object) -> str:
    """A spreadsheet takes what starts with `'` for text, and would run what starts with `=`."""
    plain = msgspec.to_builtins(value)
    text = visible("" if plain is None else str(plain).lower() if isinstance(plain, bool) else str(plain))
    return f"'{text}" if text.lstrip().startswith(_FORMULA) and isinstance(plain, str) else text


def write(stream: TextIO, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    writer = csv.writer(stream, quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([cell(row.get(column)) for column in columns] for row in rows)
    stream.flush()
