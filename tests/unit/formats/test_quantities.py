from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runreceipt.formats import quantities


@pytest.mark.parametrize(
    ("text", "value"), [("250m", "0.25"), ("64Mi", 2**26), ("1.5G", 15 * 10**8), ("1e3", 1000), ("2E", 2 * 10**18)]
)
def test_values(text, value):
    assert quantities.parse(text) == Decimal(value)


@settings(derandomize=True, deadline=None, database=None)
@given(st.text() | st.text("0123456789.+-eEiKMmk"))
def test_any_text_is_a_finite_number_or_a_value_error(text):
    try:
        number = quantities.parse(text)
    except ValueError:
        return
    assert number.is_finite()
