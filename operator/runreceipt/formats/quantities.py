"""Kubernetes resource quantities, such as `250m` and `64Mi`."""

import re
from decimal import Decimal

_FORM = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?)([numkMGTPE]|[KMGTPE]i)?")
_DECIMAL = dict(zip("num_kMGTPE", range(-9, 19, 3), strict=True))


def parse(quantity: str | float) -> Decimal:
    match = _FORM.fullmatch(str(quantity).strip())
    if match is None:
        raise ValueError(f"{quantity!r} is not a resource quantity")
    number, unit = Decimal(match[1]), match[2] or "_"
    if unit.endswith("i"):
        return number * Decimal(1024) ** ("KMGTPE".index(unit[0]) + 1)
    return number.scaleb(_DECIMAL[unit])
